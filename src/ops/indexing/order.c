/* Sorting and selecting along an axis, all by way of argsort. */
#include "ops/record/composite.h"

static tensor_type argsort_type(const composite_call *call) { return (tensor_type){sn_shape(call->inputs[0]), SN_I64}; }

static sn_tensor *argsort_kernel(composite_call *call) {
  const argsort_attributes *how = call->attributes;
  return record_named(&(named_call){KERNEL_ARGSORT, {.argsort = *how}, call->inputs, 1, &call->type, 1}, NULL);
}

/* Of each row of a matrix. Every back end has the kernel, so there is no composition. */
static const composite argsort = {.name = "argsort",
                                  .input_count = 1,
                                  .attribute_size = sizeof(argsort_attributes),
                                  .type = argsort_type,
                                  .kernel = argsort_kernel};

static sn_tensor *sorted_positions(sn_tensor *x, int axis, bool descending) {
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis);
  sn_tensor *rows =
      as_shape(sn_transpose(as_shape(sn_detach(x), around), 1, 2), SN_DIMS(around.at[0] * around.at[2], around.at[1]));
  sn_tensor *positions = apply_composite(&argsort, &rows, &(argsort_attributes){descending}, NULL);
  positions = as_shape(positions, SN_DIMS(around.at[0], around.at[2], around.at[1]));
  return record_bounds(as_shape(sn_transpose(positions, 1, 2), shape), 0, max_i64(around.at[1] - 1, 0));
}

static bool begin_sort(op_call *call, int *axis) {
  return op_begin(call) && check_axis_or_scalar(call->name, axis, sn_rank(call->inputs[0]));
}

static int64_t length_of(sn_tensor *x, int axis) { return sn_rank(x) > 0 ? sn_size(x, axis) : 1; }

sn_tensor *sn_argsort(sn_tensor *x, int axis, bool descending) {
  op_call call = OP_CALL("argsort", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  return op_end(&call, sorted_positions(x, axis, descending));
}

sn_tensor *sn_argpartition(sn_tensor *x, int axis, int64_t kth) {
  op_call call = OP_CALL("argpartition", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  if (kth < -length_of(x, axis) || kth >= length_of(x, axis))
    return op_fail(&call, SN_ERROR_ARGUMENT, "argpartition: kth %" PRId64 " is out of range for axis %d of %s", kth,
                   axis, SHAPE_TEXT(sn_shape(x)));
  return op_end(&call, sorted_positions(x, axis, false));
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
  sn_tensor *positions = sorted_positions(x, axis, descending);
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
