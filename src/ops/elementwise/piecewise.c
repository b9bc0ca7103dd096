/* Activations and clean-ups that are a few ops in a row, and get their gradients from those. */
#include "ops/elementwise/formula.h"

#include <math.h>

/* Sets `*wide` to the call's one input in f32 or f64. */
static bool begin_float(op_call *call, sn_tensor **wide) {
  if (!op_begin(call) || !check_float(call->name, call->inputs[0])) return false;
  *wide = widened(call->inputs[0]);
  return true;
}

static sn_tensor *end_float(op_call *call, sn_tensor *result) {
  return op_end(call, as_dtype(result, sn_dtype_of(call->inputs[0])));
}

/* Unlike in sn_clamp, no gradient passes at a bound. */
static sn_tensor *between_bounds(const char *op, sn_tensor *x, double low, double high) {
  op_call call = OP_CALL(op, x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  if (!(low <= high)) return op_fail(&call, SN_ERROR_ARGUMENT, "%s: %g to %g is not a range", op, low, high);
  x = sn_masked_fill(x, sn_less_equal_scalar(x, low), low);
  return end_float(&call, sn_masked_fill(x, sn_greater_equal_scalar(x, high), high));
}

sn_tensor *sn_hard_tanh(sn_tensor *x, double low, double high) { return between_bounds("hard_tanh", x, low, high); }
sn_tensor *sn_relu6(sn_tensor *x) { return between_bounds("relu6", x, 0, 6); }

sn_tensor *sn_threshold(sn_tensor *x, double threshold, double value) {
  op_call call = OP_CALL("threshold", x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  return end_float(&call, sn_masked_fill(x, sn_less_equal_scalar(x, threshold), value));
}

/* The two numbers keep a mean of 0 and a variance of 1 from layer to layer. */
sn_tensor *sn_selu(sn_tensor *x) {
  op_call call = OP_CALL("selu", x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  return end_float(&call, times(sn_elu(x, 1.6732632423543772), 1.0507009873554805));
}

sn_tensor *sn_celu(sn_tensor *x, double alpha) {
  op_call call = OP_CALL("celu", x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  if (alpha == 0 || !isfinite(alpha)) return op_fail(&call, SN_ERROR_ARGUMENT, "celu: alpha cannot be %g", alpha);
  sn_tensor *positive = sn_greater_scalar(x, 0);
  return end_float(
      &call, sn_where(positive, x, sn_mul_scalar(sn_expm1(sn_div_scalar(zero_where(positive, x), alpha)), alpha)));
}

sn_tensor *sn_rrelu(sn_tensor *x, double low, double high, sn_generator *generator) {
  op_call call = OP_CALL("rrelu", x);
  if (!begin_float(&call, &x) || sn_check(x) != SN_OK) return op_failed(&call);
  if (!(low <= high) || !isfinite(high - low))
    return op_fail(&call, SN_ERROR_ARGUMENT, "rrelu: %g to %g is not a range", low, high);
  sn_tensor *slopes = sn_uniform(call.device, sn_shape(x), low, high, sn_dtype_of(x), generator);
  return end_float(&call, sn_mul(x, one_where(sn_greater_scalar(x, 0), slopes)));
}

sn_tensor *sn_softsign(sn_tensor *x) {
  op_call call = OP_CALL("softsign", x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  return end_float(&call, sn_div(x, plus(sn_abs(x), 1)));
}

sn_tensor *sn_tanh_shrink(sn_tensor *x) {
  op_call call = OP_CALL("tanh_shrink", x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  return end_float(&call, sn_sub(x, sn_tanh(x)));
}

static sn_tensor *shrink(const char *op, sn_tensor *x, double margin, bool soft) {
  op_call call = OP_CALL(op, x);
  if (!begin_float(&call, &x)) return op_failed(&call);
  if (!(margin >= 0)) return op_fail(&call, SN_ERROR_ARGUMENT, "%s: the margin is %g, not 0 or more", op, margin);
  sn_tensor *outside = soft ? sn_sub(x, sn_clamp(sn_detach(x), -margin, margin)) : x;
  return end_float(&call, zero_where(sn_less_equal_scalar(sn_abs(x), margin), outside));
}

sn_tensor *sn_hard_shrink(sn_tensor *x, double margin) { return shrink("hard_shrink", x, margin, false); }
sn_tensor *sn_soft_shrink(sn_tensor *x, double margin) { return shrink("soft_shrink", x, margin, true); }

sn_tensor *sn_softmin(sn_tensor *x, int axis) {
  op_call call = OP_CALL("softmin", x);
  if (!op_begin(&call) || !check_float(call.name, x) || !check_axis_or_scalar(call.name, &axis, sn_rank(x)))
    return op_failed(&call);
  return op_end(&call, sn_softmax(sn_neg(x), axis));
}

/* The bits before those of infinity are the largest finite value's. */
static double saturated(double value, sn_dtype dtype) {
  scalar largest = scalar_from_double(INFINITY, dtype);
  largest.u64--;
  return isfinite(value) ? copysign(fmin(fabs(value), scalar_to_double(largest, dtype)), value) : value;
}

sn_tensor *sn_nan_to_num(sn_tensor *x, double nan, double positive_infinity, double negative_infinity) {
  op_call call = OP_CALL("nan_to_num", x);
  if (!op_begin(&call)) return op_failed(&call);
  sn_dtype dtype = sn_dtype_of(x);
  if (!dtype_is_float(dtype)) return op_end(&call, x);
  sn_tensor *result = sn_masked_fill(x, sn_isnan(x), saturated(nan, dtype));
  result = sn_masked_fill(result, apply_constant(OP_EQUAL, x, INFINITY), saturated(positive_infinity, dtype));
  return op_end(&call,
                sn_masked_fill(result, apply_constant(OP_EQUAL, x, -INFINITY), saturated(negative_infinity, dtype)));
}
