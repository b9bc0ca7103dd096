/* The exact operations on floats. WGSL promises neither NaN, infinities, signed zeros nor correct rounding, and lets a
 * compiler reassociate. So classes and orders are read from the bits, and every result is joined by "or" with
 * `given.zero`, which the compiler cannot see through; two of "xor" would cancel. library.h explains the suffixes. */

alias bits_f32 = u32;
alias word_f32 = u32;
alias whole_f32 = i32;
const SIGN_f32 = 0x80000000u;
const INFINITE_f32 = 0x7f800000u;
const DIGITS_f32 = 23u;
const BIAS_f32 = 127i;

alias bits_f64 = vec2u;
alias word_f64 = u64;
alias whole_f64 = i64;
const SIGN_f64 = 0x8000000000000000lu;
const INFINITE_f64 = 0x7ff0000000000000lu;
const DIGITS_f64 = 52u;
const BIAS_f64 = 1023i;

fn join_halves(x: vec2u) -> u64 { return (u64(x.y) << 32u) | u64(x.x); }
fn split_halves(x: u64) -> vec2u { return vec2u(u32(x & 0xfffffffflu), u32(x >> 32u)); }

fn unpack_f32(x: u32) -> f32 { return bitcast<f32>(x); }
fn pack_f32(x: f32) -> u32 { return opaque(bitcast<u32>(x)); }
fn unpack_f64(x: vec2u) -> f64 { return bitcast<f64>(join_halves(x)); }
fn pack_f64(x: f64) -> vec2u { return split_halves(bitcast<u64>(x)) | vec2u(opaque(0u)); }

fn from_word_F(x: word_F) -> F { return bitcast<F>(x | word_F(given.zero)); }
/* `x` as it is rounded, before it meets the next operation. */
fn rounded_F(x: F) -> F { return from_word_F(bitcast<word_F>(x)); }
fn infinity_F() -> F { return from_word_F(INFINITE_F); }
fn nan_F() -> F { return from_word_F(INFINITE_F | (INFINITE_F >> 1u)); }

fn magnitude_F(x: F) -> word_F { return bitcast<word_F>(x) & (SIGN_F - 1); }
fn is_nan_F(x: F) -> bool { return magnitude_F(x) > INFINITE_F; }
fn is_finite_F(x: F) -> bool { return magnitude_F(x) < INFINITE_F; }
fn is_zero_F(x: F) -> bool { return magnitude_F(x) == 0; }
fn has_sign_F(x: F) -> bool { return bitcast<word_F>(x) >= SIGN_F; }
fn copy_sign_F(x: F, sign: F) -> F { return bitcast<F>(magnitude_F(x) | (bitcast<word_F>(sign) & SIGN_F)); }

fn neg_F(x: F) -> F { return bitcast<F>(bitcast<word_F>(x) ^ SIGN_F); }
fn abs_F(x: F) -> F { return bitcast<F>(magnitude_F(x)); }
fn add_F(x: F, y: F) -> F { return x + y; }
/* x - x is not always 0, so the compiler must not see that both are the same. */
fn sub_F(x: F, y: F) -> F { return x - bitcast<F>(bitcast<word_F>(y) ^ word_F(given.zero)); }
fn mul_F(x: F, y: F) -> F { return x * y; }

/* Integers in the order of the floats, with -0 just under +0. */
fn rank_F(x: F) -> whole_F { return bitcast<whole_F>(bitcast<word_F>(x) ^ select(word_F(0), SIGN_F - 1, has_sign_F(x))); }
fn larger_magnitude_F(x: F, y: F) -> word_F { return max(magnitude_F(x), magnitude_F(y)); }

fn equal_F(x: F, y: F) -> bool {
  let larger = larger_magnitude_F(x, y);
  return (larger == 0) | ((larger <= INFINITE_F) & (bitcast<word_F>(x) == bitcast<word_F>(y)));
}

fn not_equal_F(x: F, y: F) -> bool { return !equal_F(x, y); }
fn less_F(x: F, y: F) -> bool { return (larger_magnitude_F(x, y) - 1 < INFINITE_F) & (rank_F(x) < rank_F(y)); }

fn less_equal_F(x: F, y: F) -> bool {
  let larger = larger_magnitude_F(x, y);
  return (larger == 0) | ((larger <= INFINITE_F) & (rank_F(x) <= rank_F(y)));
}

fn maximum_F(x: F, y: F) -> F { return select(y, x, is_nan_F(x) | (!is_nan_F(y) & (rank_F(x) > rank_F(y)))); }
fn minimum_F(x: F, y: F) -> F { return select(y, x, is_nan_F(x) | (!is_nan_F(y) & (rank_F(x) < rank_F(y)))); }

fn exponent_F(x: F) -> i32 { return i32(magnitude_F(x) >> DIGITS_F) - BIAS_F; }

fn trunc_F(x: F) -> F {
  let exponent = exponent_F(x);
  let fraction = ((word_F(1) << DIGITS_F) - 1) >> min(u32(exponent), DIGITS_F);
  return bitcast<F>(bitcast<word_F>(x) & select(~fraction, SIGN_F, exponent < 0));
}

/* One further from zero, if `x` had a fraction and `away` holds. */
fn step_out_F(x: F, away: bool) -> F {
  let whole = trunc_F(x);
  return select(whole, copy_sign_F(abs_F(whole) + 1.0, x), away & (magnitude_F(whole) != magnitude_F(x)));
}

fn floor_F(x: F) -> F { return step_out_F(x, has_sign_F(x)); }
fn ceil_F(x: F) -> F { return step_out_F(x, !has_sign_F(x)); }

fn round_F(x: F) -> F {
  let large = power_of_two_F(i32(DIGITS_F));
  return select(copy_sign_F(rounded_F(abs_F(x) + large) - large, x), x, exponent_F(x) >= i32(DIGITS_F));
}

fn power_of_two_F(exponent: i32) -> F { return bitcast<F>(word_F(u32(exponent + BIAS_F)) << DIGITS_F); }

/* x 2^exponent, for exponents up to twice the normal range. */
fn scale_F(x: F, exponent: i32) -> F {
  return rounded_F(x * power_of_two_F(exponent >> 1u)) * power_of_two_F(exponent - (exponent >> 1u));
}

fn leading_zeros_f32(x: u32) -> u32 { return countLeadingZeros(x); }
fn leading_zeros_f64(x: u64) -> u32 { return leading_zeros_wide(split_halves(x)); }

/* digits 2^(exponent - DIGITS), where the highest bit of `digits` is bit DIGITS. */
struct parts_F { digits: word_F, exponent: i32 }

fn normalized_F(digits: word_F, exponent: i32) -> parts_F {
  let shift = leading_zeros_F(digits) - leading_zeros_F(word_F(1) << DIGITS_F);
  return parts_F(digits << shift, exponent - i32(shift));
}

/* Of a finite number other than zero. */
fn parts_of_F(x: F) -> parts_F {
  let exponent = max(exponent_F(x), 1 - BIAS_F);
  return normalized_F(magnitude_F(x) - (word_F(u32(exponent + BIAS_F - 1)) << DIGITS_F), exponent);
}

/* The nearest float to parts whose digits have two more bits: one worth a half, then whether anything follows it. */
fn assemble_F(digits: word_F, exponent: i32) -> F {
  let shift = 2u + u32(clamp(1 - BIAS_F - exponent, 0, i32(DIGITS_F) + 3));
  let kept = (digits + (word_F(1) << (shift - 1u)) - 1 + ((digits >> shift) & 1)) >> shift;
  let biased = word_F(u32(clamp(exponent + BIAS_F - 1, 0, 2 * BIAS_F)));
  return bitcast<F>(min((biased << DIGITS_F) + kept, INFINITE_F));
}

/* Whether fma rounds once, which WGSL leaves open. */
fn fma_is_fused() -> bool {
  let x = from_word_f32(0x3f800800u);
  return pack_f32(fma(x, x, from_word_f32(0xbf801000u))) != 0u;
}

/* An estimate of 25 bits leaves a remainder that fits 32, which corrects it. */
fn long_division_f32(x: f32, y: f32) -> f32 {
  let a = parts_of_f32(x);
  let b = parts_of_f32(y);
  let lower = u32(a.digits < b.digits);
  let reciprocal = 1.0 / f32(b.digits);
  let estimate = u32(f32(a.digits << lower) * reciprocal * 16777216.0);
  let left = bitcast<i32>((a.digits << (24u + lower)) - estimate * b.digits);
  let more = i32(floor(f32(left) * reciprocal + 0.5));
  let rest = left - more * i32(b.digits);
  let digits = u32(i32(estimate) + more - i32(rest < 0)) * 2u + u32(rest != 0);
  let quotient = bitcast<u32>(assemble_f32(digits, a.exponent - b.exponent - i32(lower)));
  let large = !is_finite_f32(x) | is_zero_f32(y);
  let small = !is_finite_f32(y) | is_zero_f32(x);
  let invalid = (large & small) | (larger_magnitude_f32(x, y) > INFINITE_f32);
  let magnitude = select(select(select(quotient, 0u, small), INFINITE_f32, large), 0x7fc00000u, invalid);
  return bitcast<f32>(magnitude | ((bitcast<u32>(x) ^ bitcast<u32>(y)) & SIGN_f32));
}

fn is_moderate_f32(x: f32) -> bool { return magnitude_f32(x) - 0x21800000u < 0x3c000000u; }

/* Between 2^-60 and 2^60, a refined reciprocal and one exact residual round correctly. */
fn div_f32(x: f32, y: f32) -> f32 {
  if fma_is_fused() & is_moderate_f32(y) & (is_moderate_f32(x) | is_zero_f32(x)) {
    let estimate = rounded_f32(1.0 / y);
    let reciprocal = fma(fma(-y, estimate, 1.0), estimate, estimate);
    let quotient = x * reciprocal;
    return copy_sign_f32(fma(fma(-y, quotient, x), reciprocal, quotient), quotient);
  }
  return long_division_f32(x, y);
}

fn div_f64(x: f64, y: f64) -> f64 { return x / bitcast<f64>(bitcast<u64>(y) ^ u64(given.zero)); }

fn sqrt_f32(x: f32) -> f32 {
  let a = parts_of_f32(x);
  let square = a.digits << u32(a.exponent & 1);
  let reciprocal = inverseSqrt(f32(square) * 33554432.0);
  let estimate = u32(f32(square) * 33554432.0 * reciprocal);
  let left = bitcast<i32>((square << 25u) - estimate * estimate);
  let root = u32(i32(estimate) + i32(floor(f32(left) * 0.5 * reciprocal + 0.5)));
  let rest = bitcast<i32>((square << 25u) - root * root);
  let digits = (root - u32(rest < 0) + 1u) >> 1u;
  let result = bitcast<f32>((u32((a.exponent >> 1u) + 126) << 23u) + digits);
  return select(select(select(x, result, is_finite_f32(x)), nan_f32(), has_sign_f32(x)), x, is_zero_f32(x));
}

fn sqrt_f64(x: f64) -> f64 { return select(select(sqrt(x), nan_f64(), has_sign_f64(x)), x, is_zero_f64(x)); }

fn fmod_F(x: F, y: F) -> F {
  if !is_finite_F(x) | is_nan_F(y) | is_zero_F(y) { return nan_F(); }
  if magnitude_F(x) < magnitude_F(y) { return x; }
  let a = parts_of_F(x);
  let b = parts_of_F(y);
  var rest = a.digits % b.digits;
  for (var left = a.exponent - b.exponent; left > 0; left -= 8) { rest = (rest << u32(min(left, 8))) % b.digits; }
  let result = normalized_F(rest, b.exponent);
  return copy_sign_F(select(assemble_F(result.digits << 2u, result.exponent), F(0.0), rest == 0), x);
}
