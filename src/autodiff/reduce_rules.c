/* The gradients of reductions, softmax and scans. */
#include "autodiff/rules.h"
#include "ops/elementwise/formula.h"
#include "ops/reduction/reduce.h"
#include "ops/shape/view.h"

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

GRADIENT(softmax) {
  sn_tensor *g = widened(step->gradient), *y = widened(rule_output(step));
  rule_give(step, 0, sn_mul(y, sn_sub(g, row_sums(step, sn_mul(g, y)))));
}

GRADIENT(log_softmax) {
  sn_tensor *g = widened(step->gradient), *y = widened(rule_output(step));
  rule_give(step, 0, sn_sub(g, sn_mul(sn_exp(y), row_sums(step, g))));
}

GRADIENT(cumsum) {
  const scan_direction *scan = step->attributes;
  rule_give(step, 0, sn_cumsum(step->gradient, scan->axis, !scan->reverse, scan->inclusive));
}

/* Element i of axis 1 becomes element i + distance, or 0 past the end. */
static sn_tensor *from_ahead(sn_tensor *x, int64_t distance) {
  return sn_pad(x, SN_DIMS(-distance, 0), SN_DIMS(distance, 0), SN_PAD_CONSTANT, 0);
}

/* Runs `gradient`, written for an inclusive forward scan along the middle of three axes, for any scan. */
static void give_for_scan(rule_step *step, sn_tensor *(*gradient)(sn_tensor *x, sn_tensor *g, int64_t length)) {
  const scan_direction *scan = step->attributes;
  sn_dims shape = rule_shape(step, 0), around = shape_around(&shape, scan->axis),
          flipped = scan->reverse ? SN_DIMS(1) : SN_SCALAR;
  if (shape_elements(&shape) == 0) {
    rule_give(step, 0, step->gradient);
    return;
  }
  sn_tensor *x = sn_flip(as_shape(wide_input(step), around), flipped);
  sn_tensor *g = sn_flip(as_shape(widened(step->gradient), around), flipped);
  if (!scan->inclusive) g = from_ahead(g, 1);
  rule_give(step, 0, as_shape(sn_flip(gradient(x, g, around.at[1]), flipped), shape));
}

/* The gradient of x[i] is the product of those before it times s[i], where s[i] = g[i] + x[i + 1] s[i + 1]. Solving
 * that by doubling divides by nothing, so zeros are right at every order. */
static sn_tensor *running_product_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  sn_tensor *link = from_ahead(x, 1);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    g = sn_add(g, sn_mul(link, from_ahead(g, reach)));
    if (2 * reach < length) link = sn_mul(link, from_ahead(link, reach));
  }
  return sn_mul(sn_cumprod(x, 1, false, false), g);
}

/* Each result's gradient goes to the latest element that set or equalled the record. */
static sn_tensor *running_max_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  x = sn_detach(x);
  if (tensor_failed(x)) return x;
  sn_tensor *is_record = sn_logical_or(sn_equal(x, sn_cummax(x, 1, false, true)), sn_isnan(x));
  sn_tensor *holder = sn_cummax(only_where(is_record, positions_along(sn_device_of(x), 3, 1, length)), 1, false, true);
  return scatter_in_range(sn_zeros_like(g), 1, holder, g, true);
}

static sn_tensor *running_min_gradient(sn_tensor *x, sn_tensor *g, int64_t length) {
  return running_max_gradient(sn_neg(x), g, length);
}

GRADIENT(cumprod) { give_for_scan(step, running_product_gradient); }
GRADIENT(cummax) { give_for_scan(step, running_max_gradient); }
GRADIENT(cummin) { give_for_scan(step, running_min_gradient); }
