/* Casts, from bits to bits. widen_X goes from a dtype to the one of its arithmetic, and narrow_X back. Between those,
 * the names end in the source. */

fn widen_i8(x: u32) -> u32 { return u32(i32(x << 24u) >> 24u); }
fn widen_i16(x: u32) -> u32 { return u32(i32(x << 16u) >> 16u); }
fn widen_u8(x: u32) -> u32 { return x; }
fn widen_u16(x: u32) -> u32 { return x; }
fn widen_u32(x: u32) -> vec2u { return vec2u(x, 0u); }
fn widen_bf16(x: u32) -> u32 { return x << 16u; }

fn widen_f16(x: u32) -> u32 {
  let magnitude = x & 0x7fffu;
  let normal = (magnitude << 13u) + select(0x38000000u, 0x70000000u, magnitude >= 0x7c00u);
  return select(normal, bitcast<u32>(f32(magnitude) * 0x1p-24f), magnitude < 0x400u) | ((x & 0x8000u) << 16u);
}

fn narrow_i8(x: u32) -> u32 { return x & 0xffu; }
fn narrow_i16(x: u32) -> u32 { return x & 0xffffu; }
fn narrow_u8(x: u32) -> u32 { return x & 0xffu; }
fn narrow_u16(x: u32) -> u32 { return x & 0xffffu; }
fn narrow_u32(x: vec2u) -> u32 { return x.x; }

fn narrow_bf16(x: u32) -> u32 {
  return select((x + 0x7fffu + ((x >> 16u) & 1u)) >> 16u, (x >> 16u) | 0x40u, (x & 0x7fffffffu) > INFINITE_f32);
}

/* Adding a half rounds a small number to the last place of f16's subnormals. */
fn narrow_f16(x: u32) -> u32 {
  let magnitude = x & 0x7fffffffu;
  let normal = min((magnitude - 0x38000000u + 0xfffu + ((magnitude >> 13u) & 1u)) >> 13u, 0x7c00u);
  let small = bitcast<u32>(bitcast<f32>(magnitude) + 0.5) - 0x3f000000u;
  let number = select(normal, small, magnitude < 0x38800000u);
  return select(number, 0x7e00u, magnitude > INFINITE_f32) | ((x >> 16u) & 0x8000u);
}

/* A float saturates to these before it is narrowed. */
fn saturate_i8(x: u32) -> u32 { return u32(clamp(i32(x), -128, 127)); }
fn saturate_i16(x: u32) -> u32 { return u32(clamp(i32(x), -32768, 32767)); }
fn saturate_u8(x: u32) -> u32 { return u32(clamp(i32(x), 0, 255)); }
fn saturate_u16(x: u32) -> u32 { return u32(clamp(i32(x), 0, 65535)); }
fn saturate_u32(x: vec2u) -> vec2u { return minimum_i64(maximum_i64(x, vec2u()), vec2u(0xffffffffu, 0u)); }

fn bool_from_T(x: bits_T) -> u32 { return u32(!is_zero_T(unpack_T(x))); }

fn i32_from_W(x: vec2u) -> u32 { return x.x; }
fn i64_from_i32(x: u32) -> vec2u { return vec2u(x, u32(i32(x) >> 31u)); }
fn u64_from_i32(x: u32) -> vec2u { return i64_from_i32(x); }
fn i64_from_u64(x: vec2u) -> vec2u { return x; }
fn u64_from_i64(x: vec2u) -> vec2u { return x; }

fn i32_from_F(bits: bits_F) -> u32 {
  let x = unpack_F(bits);
  let beyond = select(0x7fffffffu + u32(has_sign_F(x)), 0u, is_nan_F(x));
  return select(u32(i32(x)), beyond, exponent_F(x) >= 31);
}

fn as_pair_f32(x: u32) -> vec2u { return vec2u(x, 0u); }
fn as_pair_f64(x: u64) -> vec2u { return split_halves(x); }

/* The whole part of the magnitude, which is under 2^64. */
fn whole_part_F(x: F) -> vec2u {
  let exponent = exponent_F(x);
  let one = word_F(1) << DIGITS_F;
  let digits = as_pair_F((magnitude_F(x) & (one - 1)) | one);
  return select(shifted_down(shifted_up(digits, 63u - DIGITS_F), u32(63 - exponent)), vec2u(), exponent < 0);
}

fn i64_from_F(bits: bits_F) -> vec2u {
  let x = unpack_F(bits);
  let beyond = select(vec2u(0xffffffffu, 0x7fffffffu), vec2u(0u, 0x80000000u), has_sign_F(x));
  return select(select(negated_if(whole_part_F(x), has_sign_F(x)), beyond, exponent_F(x) >= 63), vec2u(), is_nan_F(x));
}

fn u64_from_F(bits: bits_F) -> vec2u {
  let x = unpack_F(bits);
  return select(select(whole_part_F(x), vec2u(0xffffffffu), exponent_F(x) >= 64), vec2u(), is_nan_F(x) | has_sign_F(x));
}

fn f32_from_i32(x: u32) -> u32 { return pack_f32(f32(i32(x))); }
fn f64_from_i32(x: u32) -> vec2u { return pack_f64(f64(i32(x))); }

/* The highest 32 bits, the last of which says whether any follow, round as the whole number does. */
fn f32_from_W(x: vec2u) -> u32 {
  let zeros = min(leading_zeros_wide(abs_W(x)), 63u);
  let top = shifted_up(abs_W(x), zeros);
  let magnitude = f32(top.y | u32(top.x != 0u)) * power_of_two_f32(32 - i32(zeros));
  return pack_f32(magnitude) | (u32(has_sign_W(x)) << 31u);
}

fn f64_from_i64(x: vec2u) -> vec2u { return pack_f64(f64(i32(x.y)) * 4294967296.0 + f64(x.x)); }
fn f64_from_u64(x: vec2u) -> vec2u { return pack_f64(f64(x.y) * 4294967296.0 + f64(x.x)); }

/* By way of the parts, since a GPU may flush f32's subnormals. */
fn f64_from_f32(bits: u32) -> vec2u {
  let x = unpack_f32(bits);
  let parts = parts_of_f32(x);
  let finite = (u64(u32(parts.exponent + 1022)) << 52u) + (u64(parts.digits) << 29u);
  let other = select(INFINITE_f64 | (u64(bits & 0x7fffffu) << 29u), 0lu, is_zero_f32(x));
  return split_halves(select(other, finite, is_finite_f32(x) & !is_zero_f32(x))) | vec2u(0u, bits & SIGN_f32);
}

fn f32_from_f64(bits: vec2u) -> u32 {
  let x = unpack_f64(bits);
  let digits = 0x2000000u | ((bits.y & 0xfffffu) << 5u) | (bits.x >> 27u) | u32((bits.x << 5u) != 0u);
  return select(bitcast<u32>(assemble_f32(digits, exponent_f64(x))), 0x7fc00000u, is_nan_f64(x)) | (bits.y & SIGN_f32);
}
