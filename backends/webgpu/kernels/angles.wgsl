/* Trigonometric functions and their inverses. */

/* quadrant pi / 2 + rest, with |rest| <= pi / 4. */
struct angle_F { quadrant: u32, rest: F }

/* Payne and Hanek's reduction: only a window of the digits of 2 / pi bears on x 2 / pi modulo 4. */
fn window_F(first: u32) -> vec3<word_F> {
  const WIDTH = (DIGITS_F + 31u) / 32u * 32u;
  let at = first / WIDTH;
  let shift = vec3u(first % WIDTH);
  var table = TWO_OVER_PI_F;
  let words = vec4(table[at], table[at + 1u], table[at + 2u], table[at + 3u]);
  return (words.xyz << shift) | ((words.yzw >> vec3u(1u)) >> (WIDTH - 1u - shift));
}

fn high_product_f32(x: u32, y: u32) -> u32 { return whole_product(x, y).y; }

fn high_product_f64(x: u64, y: u64) -> u64 {
  const LOW = 0xfffffffflu;
  let first = (x >> 32u) * (y & LOW) + (((x & LOW) * (y & LOW)) >> 32u);
  let second = (x & LOW) * (y >> 32u) + (first & LOW);
  return (x >> 32u) * (y >> 32u) + (first >> 32u) + (second >> 32u);
}

fn float_of_f32(x: u32) -> f32 { return f32(x); }
fn float_of_f64(x: u64) -> f64 { return unpack_f64(f64_from_u64(split_halves(x))); }

fn angle_of_F(x: F) -> angle_F {
  const WIDTH = (DIGITS_F + 31u) / 32u * 32u;
  let one = word_F(1) << DIGITS_F;
  let digits = (magnitude_F(x) & (one - 1)) | one;
  let window = window_F(u32(max(exponent_F(x), -1) + i32(WIDTH - DIGITS_F) - 2));
  let low = digits * window.y + high_product_F(digits, window.z);
  let high = digits * window.x + high_product_F(digits, window.y) + word_F(u32(low < digits * window.y));
  /* The two highest bits are the quadrant. A fraction past a half counts back from the next. */
  let back = (high << 2u) >= SIGN_F;
  let flip = select(word_F(0), ~word_F(0), back);
  let unit = power_of_two_F(-i32(WIDTH));
  let fraction = rounded_F(float_of_F((high ^ flip) & (~word_F(0) >> 2u)) + float_of_F(low ^ flip) * unit);
  let rest = fraction * (6.283185307179586 * unit);
  let small = abs_F(x) < 0.78;
  let quadrant = u32(high >> (WIDTH - 2u)) + u32(back);
  return angle_F(select(quadrant, 0u, small), rounded_F(select(select(rest, -rest, back), abs_F(x), small)));
}

fn sine_of_F(angle: angle_F, quadrants_on: u32) -> F {
  let quadrant = angle.quadrant + quadrants_on;
  let square = angle.rest * angle.rest;
  let sine = angle.rest + angle.rest * square * sin_series_F(square);
  let cosine = 1.0 + rounded_F(square * (square * cos_series_F(square) - 0.5));
  let result = select(sine, cosine, (quadrant & 1u) != 0u);
  return select(result, -result, (quadrant & 2u) != 0u);
}

/* For sin and tan: `result` is the value at |x|. */
fn periodic_F(result: F, x: F) -> F {
  return select(nan_F(), select(select(result, -result, has_sign_F(x)), x, exponent_F(x) < -30), is_finite_F(x));
}

fn sin_F(x: F) -> F { return periodic_F(sine_of_F(angle_of_F(x), 0u), x); }
fn cos_F(x: F) -> F { return select(nan_F(), sine_of_F(angle_of_F(x), 1u), is_finite_F(x)); }

fn tan_F(x: F) -> F {
  let angle = angle_of_F(x);
  return periodic_F(near_quotient_F(sine_of_F(angle, 0u), sine_of_F(angle, 1u)), x);
}

/* The angle is a number of eighths of a turn, plus or minus that of a tangent under a half. */
fn atan2_F(y: F, x: F) -> F {
  let steep = magnitude_F(y) > magnitude_F(x);
  let quotient = abs_F(div_F(select(y, x, steep), select(x, y, steep)));
  let tangent = select(select(quotient, F(1.0), magnitude_F(x) == magnitude_F(y)), F(0.0), is_zero_F(y));
  let far = tangent > 0.5;
  let t = select(tangent, (tangent - 1.0) / (tangent + 1.0), far);
  let small = rounded_F(t + t * (t * t) * atan_series_F(t * t));
  let octant = select(i32(far), 2 - i32(far), steep);
  let eighths = select(octant, 4 - octant, has_sign_F(x));
  let result = F(eighths) * 0.7853981633974483 + select(small, -small, steep != has_sign_F(x));
  let tiny = (eighths == 0) & (exponent_F(tangent) < -30);
  return select(copy_sign_F(select(result, tangent, tiny), y), nan_F(), is_nan_F(x) | is_nan_F(y));
}

fn atan_F(x: F) -> F { return atan2_F(x, rounded_F(F(1.0))); }
fn other_leg_F(x: F) -> F { return sqrt_F(rounded_F(1.0 - x) * rounded_F(1.0 + x)); }
fn asin_F(x: F) -> F { return atan2_F(x, other_leg_F(x)); }
fn acos_F(x: F) -> F { return atan2_F(other_leg_F(x), x); }
