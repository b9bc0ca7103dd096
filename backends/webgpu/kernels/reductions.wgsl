/* merge_REDUCTION joins two running states. That of an arg reduction is a value with its position. */

fn merge_sum_T(a: bits_T, b: bits_T) -> bits_T { return pack_T(add_T(unpack_T(a), unpack_T(b))); }
fn merge_prod_T(a: bits_T, b: bits_T) -> bits_T { return pack_T(mul_T(unpack_T(a), unpack_T(b))); }
fn merge_max_T(a: bits_T, b: bits_T) -> bits_T { return pack_T(maximum_T(unpack_T(a), unpack_T(b))); }
fn merge_min_T(a: bits_T, b: bits_T) -> bits_T { return pack_T(minimum_T(unpack_T(a), unpack_T(b))); }

alias placed_T = vec4u;
fn place_T(value: vec2u, position: u32) -> vec4u { return vec4u(position, 0u, value); }
fn placed_value_T(a: vec4u) -> vec2u { return a.zw; }

alias placed_f32 = vec2u;
fn place_f32(value: u32, position: u32) -> vec2u { return vec2u(position, value); }
fn placed_value_f32(a: vec2u) -> u32 { return a.y; }

alias placed_i32 = vec2u;
fn place_i32(value: u32, position: u32) -> vec2u { return vec2u(position, value); }
fn placed_value_i32(a: vec2u) -> u32 { return a.y; }

/* Whether `a` comes first. Equal values, and two NaNs, go by their positions. */
fn precedes_T(a: placed_T, b: placed_T, descending: bool, nan_first: bool) -> bool {
  let x = unpack_T(placed_value_T(a));
  let y = unpack_T(placed_value_T(b));
  let lower = less_T(x, y);
  let by_value = select(a.x < b.x, lower != descending, lower | less_T(y, x));
  return select(by_value, is_nan_T(x) == nan_first, is_nan_T(x) != is_nan_T(y));
}

fn merge_argmax_T(a: placed_T, b: placed_T) -> placed_T { return select(b, a, precedes_T(a, b, true, true)); }
fn merge_argmin_T(a: placed_T, b: placed_T) -> placed_T { return select(b, a, precedes_T(a, b, false, true)); }
