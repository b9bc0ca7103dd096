/* Differentiable arithmetic with constants, for ops and their rules. Equal formulas record equal nodes, which merge. */
#ifndef SINTER_OPS_FORMULA_H
#define SINTER_OPS_FORMULA_H

#include "ops/record/compose.h"

static inline sn_tensor *times(sn_tensor *x, double factor) { return sn_mul(x, constant_like(x, factor)); }
static inline sn_tensor *over(sn_tensor *x, double divisor) { return sn_div(x, constant_like(x, divisor)); }
static inline sn_tensor *plus(sn_tensor *x, double term) { return sn_add(x, constant_like(x, term)); }
static inline sn_tensor *one_minus(sn_tensor *x) { return sn_sub(constant_like(x, 1), x); }
static inline sn_tensor *is_zero(sn_tensor *x) { return apply_constant(OP_EQUAL, x, 0); }
static inline sn_tensor *only_where(sn_tensor *condition, sn_tensor *x) {
  return sn_where(condition, x, constant_like(x, 0));
}
static inline sn_tensor *zero_where(sn_tensor *condition, sn_tensor *x) {
  return sn_where(condition, constant_like(x, 0), x);
}
static inline sn_tensor *one_where(sn_tensor *condition, sn_tensor *x) {
  return sn_where(condition, constant_like(x, 1), x);
}

#endif
