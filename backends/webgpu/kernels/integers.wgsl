/* Operations on bool, i32, i64 and u64. The wide ones are pairs of words, low first, so no adapter lacks them. */

alias bits_bool = u32;
fn unpack_bool(x: u32) -> bool { return x != 0u; }
fn pack_bool(x: bool) -> u32 { return u32(x); }
fn not_bool(x: bool) -> bool { return !x; }
fn and_bool(x: bool, y: bool) -> bool { return x & y; }
fn or_bool(x: bool, y: bool) -> bool { return x | y; }
fn xor_bool(x: bool, y: bool) -> bool { return x != y; }

alias bits_i32 = u32;
fn unpack_i32(x: u32) -> i32 { return bitcast<i32>(x); }
fn pack_i32(x: i32) -> u32 { return bitcast<u32>(x); }
fn is_nan_i32(x: i32) -> bool { return false; }
fn is_zero_i32(x: i32) -> bool { return x == 0; }
/* NVIDIA's compiler loses a negation that it can see in a maximum of three. */
fn neg_i32(x: i32) -> i32 { return (0 - x) ^ i32(given.zero); }
fn abs_i32(x: i32) -> i32 { return select(x, neg_i32(x), x < 0); }
fn not_i32(x: i32) -> i32 { return ~x; }
fn add_i32(x: i32, y: i32) -> i32 { return x + y; }
fn sub_i32(x: i32, y: i32) -> i32 { return x - y; }
fn mul_i32(x: i32, y: i32) -> i32 { return x * y; }
fn div_i32(x: i32, y: i32) -> i32 { return select(x / y, 0, y == 0); }
/* Vulkan leaves the remainder of a negative number undefined. */
fn fmod_i32(x: i32, y: i32) -> i32 { return select(x - x / y * y, 0, (y == 0) | (y == -1)); }
fn maximum_i32(x: i32, y: i32) -> i32 { return max(x, y); }
fn minimum_i32(x: i32, y: i32) -> i32 { return min(x, y); }
fn and_i32(x: i32, y: i32) -> i32 { return x & y; }
fn or_i32(x: i32, y: i32) -> i32 { return x | y; }
fn xor_i32(x: i32, y: i32) -> i32 { return x ^ y; }
fn shift_left_i32(x: i32, count: i32) -> i32 { return select(x << u32(count & 31), 0, u32(count) > 31u); }
fn shift_right_i32(x: i32, count: i32) -> i32 { return x >> min(u32(count), 31u); }
fn equal_i32(x: i32, y: i32) -> bool { return x == y; }
fn not_equal_i32(x: i32, y: i32) -> bool { return x != y; }
fn less_i32(x: i32, y: i32) -> bool { return x < y; }
fn less_equal_i32(x: i32, y: i32) -> bool { return x <= y; }

fn pow_i32(x: i32, y: i32) -> i32 {
  var power = 1;
  var square = x;
  for (var left = u32(y); left != 0u; left >>= 1u) {
    power *= select(1, square, (left & 1u) != 0u);
    square *= square;
  }
  return select(power, 0, (y < 0) & (abs_i32(x) != 1));
}

alias bits_W = vec2u;
fn unpack_W(x: vec2u) -> vec2u { return x; }
fn pack_W(x: vec2u) -> vec2u { return x; }
fn is_nan_W(x: vec2u) -> bool { return false; }
fn is_zero_W(x: vec2u) -> bool { return (x.x | x.y) == 0u; }
fn has_sign_i64(x: vec2u) -> bool { return x.y > 0x7fffffffu; }
fn has_sign_u64(x: vec2u) -> bool { return false; }
fn neg_W(x: vec2u) -> vec2u { return sub_W(vec2u(), x); }
fn negated_if(x: vec2u, negate: bool) -> vec2u { return select(x, neg_u64(x), negate); }
fn abs_W(x: vec2u) -> vec2u { return negated_if(x, has_sign_W(x)); }
fn not_W(x: vec2u) -> vec2u { return ~x; }
fn add_W(x: vec2u, y: vec2u) -> vec2u { return x + y + vec2u(0u, u32(x.x + y.x < x.x)); }
fn sub_W(x: vec2u, y: vec2u) -> vec2u { return x - y - vec2u(0u, u32(x.x < y.x)); }
fn and_W(x: vec2u, y: vec2u) -> vec2u { return x & y; }
fn or_W(x: vec2u, y: vec2u) -> vec2u { return x | y; }
fn xor_W(x: vec2u, y: vec2u) -> vec2u { return x ^ y; }
fn equal_W(x: vec2u, y: vec2u) -> bool { return all(x == y); }
fn not_equal_W(x: vec2u, y: vec2u) -> bool { return any(x != y); }
fn less_u64(x: vec2u, y: vec2u) -> bool { return select(x.y < y.y, x.x < y.x, x.y == y.y); }
fn less_i64(x: vec2u, y: vec2u) -> bool { return select(i32(x.y) < i32(y.y), x.x < y.x, x.y == y.y); }
fn less_equal_W(x: vec2u, y: vec2u) -> bool { return !less_W(y, x); }
fn maximum_W(x: vec2u, y: vec2u) -> vec2u { return select(x, y, less_W(x, y)); }
fn minimum_W(x: vec2u, y: vec2u) -> vec2u { return select(y, x, less_W(x, y)); }

fn leading_zeros_wide(x: vec2u) -> u32 { return select(countLeadingZeros(x.y), 32u + countLeadingZeros(x.x), x.y == 0u); }

fn whole_product(x: u32, y: u32) -> vec2u {
  let first = (x >> 16u) * (y & 0xffffu) + (((x & 0xffffu) * (y & 0xffffu)) >> 16u);
  let second = (x & 0xffffu) * (y >> 16u) + (first & 0xffffu);
  return vec2u(x * y, (x >> 16u) * (y >> 16u) + (first >> 16u) + (second >> 16u));
}

fn mul_W(x: vec2u, y: vec2u) -> vec2u { return whole_product(x.x, y.x) + vec2u(0u, x.x * y.y + x.y * y.x); }

/* These two take counts under 64. */
fn shifted_up(x: vec2u, count: u32) -> vec2u {
  let part = count & 31u;
  return select(vec2u(x.x << part, (x.y << part) | ((x.x >> 1u) >> (31u - part))), vec2u(0u, x.x << part), count > 31u);
}

fn shifted_down(x: vec2u, count: u32) -> vec2u {
  let part = count & 31u;
  return select(vec2u((x.x >> part) | ((x.y << 1u) << (31u - part)), x.y >> part), vec2u(x.y >> part, 0u), count > 31u);
}

fn shifts_all_out(count: vec2u) -> bool { return (count.y != 0u) | (count.x > 63u); }
fn shift_left_W(x: vec2u, count: vec2u) -> vec2u {
  return select(shifted_up(x, count.x), vec2u(), shifts_all_out(count));
}

fn shift_right_W(x: vec2u, count: vec2u) -> vec2u {
  let fill = vec2u(0u - u32(has_sign_W(x)));
  return fill ^ select(shifted_down(x ^ fill, count.x), vec2u(), shifts_all_out(count));
}

/* The quotient and then the remainder of unsigned numbers; both 0 for a divisor of 0. */
fn divide_wide(x: vec2u, y: vec2u) -> vec4u {
  if is_zero_u64(y) { return vec4u(); }
  if (x.y | y.y) == 0u { return vec4u(x.x / y.x, 0u, x.x % y.x, 0u); }
  var quotient = vec2u();
  var rest = x;
  for (var place = i32(leading_zeros_wide(y)) - i32(leading_zeros_wide(x)); place >= 0; place--) {
    let part = shifted_up(y, u32(place));
    let fits = !less_u64(rest, part);
    rest = select(rest, sub_u64(rest, part), fits);
    quotient = shifted_up(quotient, 1u) | vec2u(u32(fits), 0u);
  }
  return vec4u(quotient, rest);
}

fn div_W(x: vec2u, y: vec2u) -> vec2u { return negated_if(divide_wide(abs_W(x), abs_W(y)).xy, has_sign_W(x ^ y)); }
fn fmod_W(x: vec2u, y: vec2u) -> vec2u { return negated_if(divide_wide(abs_W(x), abs_W(y)).zw, has_sign_W(x)); }

fn pow_W(x: vec2u, y: vec2u) -> vec2u {
  var power = vec2u(1u, 0u);
  var square = x;
  for (var left = y; !is_zero_W(left); left = shifted_down(left, 1u)) {
    power = select(power, mul_W(power, square), (left.x & 1u) != 0u);
    square = mul_W(square, square);
  }
  return select(power, vec2u(), has_sign_W(y) & not_equal_W(abs_W(x), vec2u(1u, 0u)));
}

fn threefry_round(x: vec2u, by: u32) -> vec2u {
  let low = x.x + x.y;
  return vec2u(low, ((x.y << by) | (x.y >> (32u - by))) ^ low);
}

fn threefry_rounds(x: vec2u, by: vec4u) -> vec2u {
  return threefry_round(threefry_round(threefry_round(threefry_round(x, by.x), by.y), by.z), by.w);
}

fn random_u64(key: vec2u, counter: vec2u) -> vec2u {
  let keys = vec3u(key, key.x ^ key.y ^ 0x1bd11bdau);
  let even = vec4u(13u, 15u, 26u, 6u);
  let odd = vec4u(17u, 29u, 16u, 24u);
  var x = threefry_rounds(counter + keys.xy, even) + keys.yz + vec2u(0u, 1u);
  x = threefry_rounds(x, odd) + keys.zx + vec2u(0u, 2u);
  x = threefry_rounds(x, even) + keys.xy + vec2u(0u, 3u);
  x = threefry_rounds(x, odd) + keys.yz + vec2u(0u, 4u);
  return threefry_rounds(x, even) + keys.zx + vec2u(0u, 5u);
}
