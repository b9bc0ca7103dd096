#include "ops/vision/taps.h"

sn_tensor *cubic_weight(sn_tensor *distance, double a) {
  sn_tensor *d = sn_abs(distance);
  sn_tensor *close = plus(sn_mul(sn_mul(plus(times(d, a + 2), -(a + 3)), d), d), 1);
  sn_tensor *distant = times(sn_mul(plus(d, -1), sn_square(plus(d, -2))), a);
  return sn_where(apply_constant(OP_LESS, d, 1), close,
                  zero_where(apply_binary(OP_LESS, constant_like(d, 2), d), distant));
}

taps taps_joined(taps outer, int64_t size, taps inner, sn_dtype dtype) {
  inner.index = as_dtype(inner.index, dtype);
  if (!outer.index) return inner;
  inner.index = apply_binary(OP_ADD, apply_constant(OP_MUL, outer.index, (double)size), inner.index);
  inner.weight = product_of(outer.weight, inner.weight);
  if (outer.inside) inner.inside = inner.inside ? apply_binary(OP_AND, outer.inside, inner.inside) : outer.inside;
  return inner;
}
