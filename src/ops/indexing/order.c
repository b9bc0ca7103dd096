/* Ops that run along an axis in a kernel of their own: scans and sorting. */
#include "ops/reduction/reduce.h"

static sn_tensor *record_along(const char *op, named_call *named, sn_tensor *x, sn_dtype dtype) {
  if (tensor_failed(x)) return x;
  named->input_count = named->output_count = 1;
  named->inputs[0] = x;
  named->outputs[0].shape = sn_shape(x);
  named->outputs[0].dtype = dtype;
  sn_tensor *result = NULL;
  if (record_named(named, &result)) return result;
  return tensor_fail(SN_ERROR_UNSUPPORTED, "%s: %s cannot run it on %s of shape %s", op,
                     sn_device_name(sn_device_of(x)), dtype_name(sn_dtype_of(x)), SHAPE_TEXT(sn_shape(x)));
}

static sn_tensor *scan(const char *op, reduction kind, rule gradient, sn_tensor *x, scan_direction direction) {
  op_call call = OP_CALL(op, x);
  sn_dims shape = sn_shape(x);
  if (!op_begin_with_rule(&call) || !check_axis_or_scalar(op, &direction.axis, shape.count)) return op_failed(&call);
  bool extreme = kind == REDUCE_MAX || kind == REDUCE_MIN;
  sn_dtype dtype = extreme ? sn_dtype_of(x) : total_dtype(sn_dtype_of(x));
  sn_dtype working = dtype == SN_BOOL ? SN_I32 : dtype_for_arithmetic(dtype);
  named_call named = {.kind = KERNEL_SCAN};
  named.attributes.scan = (scan_attributes){kind, direction.reverse, !direction.inclusive};
  sn_tensor *result =
      record_along(op, &named, as_shape(as_dtype(x, working), shape_around(&shape, direction.axis)), working);
  /* The working dtype's extreme, which an exclusive scan starts with, would wrap in a narrower integer. */
  if (extreme && !direction.inclusive && working != dtype && !dtype_is_float(dtype))
    result = apply_constant(kind == REDUCE_MAX ? OP_MAXIMUM : OP_MINIMUM, result,
                            scalar_to_double(reduction_identity(kind, dtype), dtype));
  unsigned save = kind == REDUCE_SUM ? SAVE_NOTHING : SAVE_INPUTS;
  return op_end_with_rule(&call, as_dtype(as_shape(result, shape), dtype), gradient, save, &direction,
                          sizeof direction);
}

sn_tensor *sn_cumsum(sn_tensor *x, int axis, bool reverse, bool inclusive) {
  return scan("cumsum", REDUCE_SUM, RULE_CUMSUM, x, (scan_direction){axis, reverse, inclusive});
}

sn_tensor *sn_cumprod(sn_tensor *x, int axis, bool reverse, bool inclusive) {
  return scan("cumprod", REDUCE_PROD, RULE_CUMPROD, x, (scan_direction){axis, reverse, inclusive});
}

sn_tensor *sn_cummax(sn_tensor *x, int axis, bool reverse, bool inclusive) {
  return scan("cummax", REDUCE_MAX, RULE_CUMMAX, x, (scan_direction){axis, reverse, inclusive});
}

sn_tensor *sn_cummin(sn_tensor *x, int axis, bool reverse, bool inclusive) {
  return scan("cummin", REDUCE_MIN, RULE_CUMMIN, x, (scan_direction){axis, reverse, inclusive});
}

static sn_tensor *sorted_positions(const char *op, sn_tensor *x, int axis, bool descending) {
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis);
  named_call named = {.kind = KERNEL_ARGSORT};
  named.attributes.argsort.descending = descending;
  sn_tensor *rows =
      as_shape(sn_transpose(as_shape(sn_detach(x), around), 1, 2), SN_DIMS(around.at[0] * around.at[2], around.at[1]));
  sn_tensor *positions =
      as_shape(record_along(op, &named, rows, SN_I64), SN_DIMS(around.at[0], around.at[2], around.at[1]));
  return record_bounds(as_shape(sn_transpose(positions, 1, 2), shape), 0, max_i64(around.at[1] - 1, 0));
}

static bool begin_sort(op_call *call, int *axis) {
  return op_begin(call) && check_axis_or_scalar(call->name, axis, sn_rank(call->inputs[0]));
}

static int64_t length_of(sn_tensor *x, int axis) { return sn_rank(x) > 0 ? sn_size(x, axis) : 1; }

sn_tensor *sn_argsort(sn_tensor *x, int axis, bool descending) {
  op_call call = OP_CALL("argsort", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  return op_end(&call, sorted_positions(call.name, x, axis, descending));
}

sn_tensor *sn_argpartition(sn_tensor *x, int axis, int64_t kth) {
  op_call call = OP_CALL("argpartition", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  if (kth < -length_of(x, axis) || kth >= length_of(x, axis))
    return op_fail(&call, SN_ERROR_ARGUMENT, "argpartition: kth %" PRId64 " is out of range for axis %d of %s", kth,
                   axis, SHAPE_TEXT(sn_shape(x)));
  return op_end(&call, sorted_positions(call.name, x, axis, false));
}

/* The first `*count` in order, or with `count` NULL all. */
static sn_tensor *leading(const char *op, sn_tensor *x, int axis, const int64_t *count, bool descending,
                          sn_tensor **indices) {
  op_call call = OP_CALL(op, x);
  bool valid = begin_sort(&call, &axis);
  if (valid && count && (*count < 0 || *count > length_of(x, axis)))
    valid = refuse(SN_ERROR_ARGUMENT, "%s: k %" PRId64 " is out of range for axis %d of %s", op, *count, axis,
                   SHAPE_TEXT(sn_shape(x)));
  if (!valid) return op_end(&call, op_also_return(&call, tensor_of_last_error(), NULL, indices));
  sn_tensor *positions = sorted_positions(op, x, axis, descending);
  if (sn_rank(x) == 0) return op_end(&call, op_also_return(&call, x, positions, indices));
  if (count) positions = record_bounds(sn_slice(positions, axis, 0, *count, 1), 0, max_i64(sn_size(x, axis) - 1, 0));
  return op_end(&call, op_also_return(&call, gather_in_range(x, axis, positions), positions, indices));
}

sn_tensor *sn_sort(sn_tensor *x, int axis, bool descending) { return leading("sort", x, axis, NULL, descending, NULL); }

sn_tensor *sn_sort_with_indices(sn_tensor *x, int axis, bool descending, sn_tensor **indices) {
  return leading("sort_with_indices", x, axis, NULL, descending, indices);
}

sn_tensor *sn_topk(sn_tensor *x, int axis, int64_t k, bool largest, sn_tensor **indices) {
  return leading("topk", x, axis, &k, largest, indices);
}
