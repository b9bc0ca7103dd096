/* Arithmetic on logarithms, where -infinity is an ordinary value: the logarithm of a probability of 0. */
#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

#include <math.h>

/* a - b, but 0 between equal infinities. */
static sn_tensor *gap(sn_tensor *a, sn_tensor *b) {
  return zero_where(sn_logical_and(sn_equal(a, b), sn_isinf(a)), sn_sub(a, b));
}

static sn_tensor *log_of_sum(sn_tensor *a, sn_tensor *b) {
  return sn_add(sn_maximum(a, b), sn_log1p(sn_exp(sn_neg(sn_abs(gap(a, b))))));
}

static sn_tensor *compose_logaddexp(composite_call *call) { return log_of_sum(call->inputs[0], call->inputs[1]); }

static void logaddexp_gradient(rule_step *step) {
  sn_tensor *lead = gap(rule_input(step, 0), rule_input(step, 1));
  if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(step->gradient, sn_sigmoid(lead)));
  if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(step->gradient, sn_sigmoid(sn_neg(lead))));
}

static const composite logaddexp = {.name = "logaddexp",
                                    .input_count = 2,
                                    .type = like_first_input,
                                    .compose = compose_logaddexp,
                                    .reverse = {logaddexp_gradient, SAVE_INPUTS}};

/* Sets `operands` to the call's two inputs in one shape and in f32 or f64, and `*dtype` to the result's. */
static bool begin_pair(op_call *call, sn_tensor *operands[2], sn_dtype *dtype) {
  sn_dims shape;
  if (!op_begin(call) || !check_broadcast(call->name, call->inputs, 2, &shape) ||
      !check_promotion(call->name, call->inputs, 2, dtype))
    return false;
  *dtype = real_dtype(*dtype);
  for (int i = 0; i < 2; i++)
    operands[i] = broadcast_to(as_dtype(call->inputs[i], dtype_for_arithmetic(*dtype)), shape);
  return true;
}

sn_tensor *sn_logaddexp(sn_tensor *a, sn_tensor *b) {
  op_call call = OP_CALL("logaddexp", a, b);
  sn_tensor *operands[2];
  sn_dtype dtype;
  if (!begin_pair(&call, operands, &dtype)) return op_failed(&call);
  return op_end(&call, as_dtype(apply_composite(&logaddexp, operands, NULL, NULL), dtype));
}

sn_tensor *sn_xlogy(sn_tensor *x, sn_tensor *y) {
  op_call call = OP_CALL("xlogy", x, y);
  sn_tensor *operands[2];
  sn_dtype dtype;
  if (!begin_pair(&call, operands, &dtype)) return op_failed(&call);
  x = operands[0], y = operands[1];
  sn_tensor *no_logarithm = sn_logical_or(apply_constant(OP_LESS_EQUAL, y, 0), sn_isinf(y));
  return op_end(&call, as_dtype(sn_mul(x, sn_log(one_where(sn_logical_and(is_zero(x), no_logarithm), y))), dtype));
}

/* Element i of axis 1 of three becomes element i - distance, or `fill` past an end. */
static sn_tensor *shifted(sn_tensor *x, int64_t distance, double fill) {
  return sn_pad(x, SN_DIMS(distance, 0), SN_DIMS(-distance, 0), SN_PAD_CONSTANT, fill);
}

/* By doubling. One shift for a whole row, as logsumexp has, would let the early elements underflow. */
static sn_tensor *compose_logcumsumexp(composite_call *call) {
  sn_tensor *y = call->inputs[0];
  for (int64_t reach = 1; reach < call->type.shape.at[1]; reach *= 2) y = log_of_sum(y, shifted(y, reach, -INFINITY));
  return y;
}

/* The gradient of x[i] is exp(x[i] - y[i]) times the sum of g[j] exp(y[i] - y[j]) from j = i on. As y never falls, no
 * exponent is positive. */
static void logcumsumexp_gradient(rule_step *step) {
  sn_tensor *x = rule_input(step, 0), *y = rule_output(step), *g = step->gradient;
  for (int64_t reach = 1; reach < rule_shape(step, 0).at[1]; reach *= 2)
    g = sn_add(g, sn_mul(sn_exp(gap(y, shifted(y, -reach, INFINITY))), shifted(g, -reach, 0)));
  rule_give(step, 0, zero_where(apply_constant(OP_EQUAL, x, -INFINITY), sn_mul(g, sn_exp(gap(x, y)))));
}

static const composite logcumsumexp = {.name = "logcumsumexp",
                                       .input_count = 1,
                                       .type = like_first_input,
                                       .compose = compose_logcumsumexp,
                                       .reverse = {logcumsumexp_gradient, SAVE_INPUTS | SAVE_OUTPUT}};

sn_tensor *sn_logcumsumexp(sn_tensor *x, int axis) {
  op_call call = OP_CALL("logcumsumexp", x);
  if (!op_begin(&call) || !check_axis_or_scalar(call.name, &axis, sn_rank(x))) return op_failed(&call);
  sn_dims shape = sn_shape(x);
  sn_dtype dtype = real_dtype(sn_dtype_of(x));
  x = as_shape(as_dtype(x, dtype_for_arithmetic(dtype)), shape_around(&shape, axis));
  return op_end(&call, as_dtype(as_shape(apply_composite(&logcumsumexp, &x, NULL, NULL), shape), dtype));
}
