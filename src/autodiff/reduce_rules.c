/* The gradients of reductions. */
#include "autodiff/rules.h"
#include "ops/elementwise/formula.h"
#include "ops/reduction/reduce.h"

#include <math.h>

static axis_set axes_of(const rule_step *step) { return ((const reduce_attributes *)step->attributes)->axes; }
static double parameter_of(const rule_step *step) { return ((const reduce_attributes *)step->attributes)->parameter; }

/* The output or its gradient, with the reduced axes back as size 1. */
static sn_tensor *unreduced(const rule_step *step, sn_tensor *x) {
  return as_shape(x, shape_reduced(rule_shape(step, 0), axes_of(step), true));
}

static sn_tensor *wide_gradient(const rule_step *step) { return widened(unreduced(step, step->gradient)); }
static sn_tensor *wide_output(const rule_step *step) { return widened(unreduced(step, rule_output(step))); }
static sn_tensor *wide_input(const rule_step *step) { return widened(rule_input(step, 0)); }
static sn_tensor *row_sums(const rule_step *step, sn_tensor *x) { return sn_sum(x, axes_listed(axes_of(step)), true); }

GRADIENT(sum) { rule_give(step, 0, unreduced(step, step->gradient)); }

GRADIENT(mean) {
  sn_dims shape = rule_shape(step, 0);
  rule_give(step, 0, over(wide_gradient(step), (double)shape_elements_on(&shape, axes_of(step))));
}

/* The product of the others, without a division: along one axis, what comes before times what comes after. */
GRADIENT(prod) {
  sn_tensor *x = wide_input(step), *gradient = wide_gradient(step);
  sn_dims axes = axes_listed(axes_of(step));
  for (int i = 0; i < axes.count; i++) {
    int axis = (int)axes.at[i];
    gradient = sn_mul(gradient, sn_mul(sn_cumprod(x, axis, false, false), sn_cumprod(x, axis, true, false)));
    if (i + 1 < axes.count) x = sn_prod(x, SN_DIMS(axis), true);
  }
  rule_give(step, 0, gradient);
}

static sn_tensor *shared_among(const rule_step *step, sn_tensor *winners) {
  sn_tensor *gradient = wide_gradient(step), *weights = as_dtype(winners, sn_dtype_of(gradient));
  return sn_mul(sn_div(gradient, row_sums(step, weights)), weights);
}

GRADIENT(extreme) {
  rule_give(step, 0, shared_among(step, sn_equal(rule_input(step, 0), unreduced(step, rule_output(step)))));
}

static sn_tensor *deviations(const rule_step *step) {
  sn_tensor *x = wide_input(step);
  return sn_sub(x, sn_mean(x, axes_listed(axes_of(step)), true));
}

/* The gradient over the output, or 0 where that is 0. */
static sn_tensor *gradient_over_output(const rule_step *step) {
  sn_tensor *y = wide_output(step), *flat = is_zero(y);
  return zero_where(flat, sn_div(wide_gradient(step), one_where(flat, y)));
}

GRADIENT(var) { rule_give(step, 0, sn_mul(times(wide_gradient(step), 2 / parameter_of(step)), deviations(step))); }
GRADIENT(std) { rule_give(step, 0, sn_mul(over(gradient_over_output(step), parameter_of(step)), deviations(step))); }

static sn_tensor *norm_gradient(const rule_step *step, sn_tensor *x, double order) {
  if (order == 0) return constant_like(x, 0);
  if (order == 1) return sn_mul(wide_gradient(step), sn_sign(x));
  if (order == 2) return sn_mul(gradient_over_output(step), x);
  sn_tensor *y = wide_output(step), *size = sn_abs(x);
  if (isinf(order)) return sn_mul(shared_among(step, sn_logical_or(sn_equal(size, y), sn_isnan(x))), sn_sign(x));
  sn_tensor *flat = sn_logical_or(is_zero(x), is_zero(y));
  sn_tensor *slope = sn_pow_scalar(sn_div(one_where(flat, size), one_where(flat, y)), order - 1);
  return zero_where(flat, sn_mul(wide_gradient(step), sn_mul(sn_sign(x), slope)));
}

GRADIENT(norm) { rule_give(step, 0, norm_gradient(step, wide_input(step), parameter_of(step))); }

GRADIENT(logsumexp) {
  rule_give(step, 0, sn_mul(wide_gradient(step), sn_exp(sn_sub(wide_input(step), wide_output(step)))));
}
