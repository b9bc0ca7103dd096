/* Softmax and its logarithm. Halves are computed in f32. */
#include "ops/record/composite.h"

typedef struct {
  int64_t axes; /* an axis_set: one axis, or none at rank 0 */
  int64_t logarithm, dtype;
} softmax_attributes;

static tensor_type softmax_type(const composite_call *call) {
  const softmax_attributes *how = call->attributes;
  return (tensor_type){sn_shape(call->inputs[0]), (sn_dtype)how->dtype};
}

static sn_tensor *compose_softmax(composite_call *call) {
  const softmax_attributes *how = call->attributes;
  sn_dtype working = dtype_for_arithmetic(call->type.dtype);
  sn_tensor *x = widened(call->inputs[0]);
  sn_tensor *shifted = apply_binary(OP_SUB, x, record_reduce(REDUCE_MAX, x, (axis_set)how->axes, working));
  sn_tensor *weights = apply_unary(OP_EXP, shifted);
  sn_tensor *total = record_reduce(REDUCE_SUM, weights, (axis_set)how->axes, working);
  if (how->logarithm) return as_dtype(apply_binary(OP_SUB, shifted, apply_unary(OP_LOG, total)), call->type.dtype);
  /* The total is at least 1, so its reciprocal is safe, and saves a division an element. */
  sn_tensor *share = apply_binary(OP_DIV, constant_like(total, 1), total);
  return as_dtype(apply_binary(OP_MUL, weights, share), call->type.dtype);
}

static void softmax_gradient(rule_step *step) {
  const softmax_attributes *how = step->attributes;
  sn_dims axes = axes_listed((axis_set)how->axes);
  sn_tensor *g = widened(step->gradient), *y = widened(rule_output(step));
  if (how->logarithm)
    rule_give(step, 0, sn_sub(g, sn_mul(sn_exp(y), sn_sum(g, axes, true))));
  else
    rule_give(step, 0, sn_mul(y, sn_sub(g, sn_sum(sn_mul(g, y), axes, true))));
}

static op_description describe_softmax(const composite_call *call) {
  const softmax_attributes *how = call->attributes;
  if (!how->axes) return (op_description){0};
  return (op_description){how->logarithm ? "log_softmax" : "softmax",
                          .attributes = {{"axis", .whole = axes_listed((axis_set)how->axes)}}};
}

static const composite softmax = {.name = "softmax",
                                  .input_count = 1,
                                  .attribute_size = sizeof(softmax_attributes),
                                  .type = softmax_type,
                                  .compose = compose_softmax,
                                  .reverse = {softmax_gradient, SAVE_OUTPUT},
                                  .describe = describe_softmax};

static sn_tensor *normalize_along(const char *name, sn_tensor *x, int axis, bool logarithm) {
  op_call call = OP_CALL(name, x);
  if (!op_begin(&call) || !check_float(name, x) || !check_axis_or_scalar(name, &axis, sn_rank(x)))
    return op_failed(&call);
  softmax_attributes how = {only_axis(axis, sn_rank(x)), logarithm, autocast_raised_dtype(x)};
  return op_end(&call, apply_composite(&softmax, &x, &how, NULL));
}

sn_tensor *sn_softmax(sn_tensor *x, int axis) { return normalize_along("softmax", x, axis, false); }
sn_tensor *sn_log_softmax(sn_tensor *x, int axis) { return normalize_along("log_softmax", x, axis, true); }
