/* The median and quantiles, which sort the axis and pick from it. */
#include "ops/elementwise/formula.h"

static bool begin_statistic(op_call *call, int *axis) {
  sn_tensor *x = call->inputs[0];
  if (!op_begin(call) || !check_axis_or_scalar(call->name, axis, sn_rank(x))) return false;
  return sn_rank(x) == 0 || sn_size(x, *axis) > 0 ||
         refuse(SN_ERROR_SHAPE, "%s: axis %d of %s is empty", call->name, *axis, SHAPE_TEXT(sn_shape(x)));
}

sn_tensor *sn_median(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices) {
  op_call call = OP_CALL("median", x);
  if (!begin_statistic(&call, &axis))
    return op_end(&call, op_also_return(&call, tensor_of_last_error(), NULL, indices));
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis),
          reduced = shape_reduced(shape, 1U << axis, keepdims);
  x = as_shape(x, around);
  int64_t middle = (around.at[1] - 1) / 2;
  sn_tensor *position = sn_slice(sn_argsort(x, 1, false), 1, middle, middle + 1, 1), *missing = sn_isnan(x);
  position = sn_where(sn_any(missing, SN_DIMS(1), true), sn_argmax(missing, 1, true), position);
  return op_end(&call, op_also_return(&call, as_shape(gather_in_range(x, 1, position), reduced),
                                      as_shape(position, reduced), indices));
}

/* The bounds keep the read safe where `q` is wrong, or the position was rounded past the end. */
static sn_tensor *at_position(sn_tensor *sorted, sn_tensor *position) {
  return gather_in_range(sorted, 1, sn_clamp(as_dtype(position, SN_I64), 0, (double)(sn_size(sorted, 1) - 1)));
}

static sn_tensor *between(sn_tensor *sorted, sn_tensor *position, sn_quantile_method method) {
  sn_tensor *below = apply_unary(OP_FLOOR, position), *above = apply_unary(OP_CEIL, position);
  switch (method) {
  case SN_QUANTILE_LOWER: return at_position(sorted, below);
  case SN_QUANTILE_HIGHER: return at_position(sorted, above);
  case SN_QUANTILE_NEAREST: return at_position(sorted, apply_unary(OP_ROUND, position));
  case SN_QUANTILE_MIDPOINT: return sn_lerp_scalar(at_position(sorted, below), at_position(sorted, above), 0.5);
  case SN_QUANTILE_LINEAR: break;
  }
  sn_tensor *weight = as_dtype(sn_sub(position, below), sn_dtype_of(sorted));
  return sn_lerp(at_position(sorted, below), at_position(sorted, above), weight);
}

sn_tensor *sn_quantile(sn_tensor *x, sn_tensor *q, int axis, sn_quantile_method method, bool keepdims) {
  op_call call = OP_CALL("quantile", x, q);
  if (!begin_statistic(&call, &axis) || !check_float(call.name, x) || !check_float(call.name, q))
    return op_failed(&call);
  if ((unsigned)method > SN_QUANTILE_MIDPOINT)
    return op_fail(&call, SN_ERROR_ARGUMENT, "quantile: %d is not a method", (int)method);
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis),
          reduced = shape_reduced(shape, 1U << axis, keepdims);
  if (sn_rank(q) > 1 || reduced.count + sn_rank(q) > SN_MAX_RANK)
    return op_fail(&call, SN_ERROR_SHAPE, "quantile: q of shape %s does not fit %s", SHAPE_TEXT(sn_shape(q)),
                   SHAPE_TEXT(shape));
  if (sn_rank(q)) reduced = shape_inserted(reduced, 0, sn_size(q, 0));
  sn_tensor *valid = sn_logical_and(sn_greater_equal_scalar(q, 0), sn_less_equal_scalar(q, 1));
  /* An f32 q is multiplied in f32, so that a tenth of ten is 1, for as long as f32 can name each position. */
  q = around.at[1] > 1 << 24 ? as_dtype(q, widest_float(call.device)) : widened(q);
  sn_tensor *sorted = sn_sort(widened(as_shape(x, around)), 1, false),
            *last = constant_like(q, (double)(around.at[1] - 1));
  sn_tensor *position = sn_mul(as_shape(q, SN_DIMS(1, sn_element_count(q), 1)), last);
  position = sn_where(sn_isnan(sn_slice(sorted, 1, -1, SN_END, 1)), last, position);
  sn_tensor *result = as_shape(sn_transpose(between(sorted, position, method), 0, 1), reduced);
  return op_end(&call, sn_require(as_dtype(result, sn_dtype_of(x)), valid, "quantile: q must be from 0 to 1"));
}
