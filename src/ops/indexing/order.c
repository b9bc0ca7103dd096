/* Sorting and selecting along an axis. */
#include "ops/record/composite.h"

#include <math.h>

static tensor_type argsort_type(const composite_call *call) { return (tensor_type){sn_shape(call->inputs[0]), SN_I64}; }

static sn_tensor *argsort_kernel(composite_call *call) {
  const argsort_attributes *how = call->attributes;
  return record_named(&(named_call){KERNEL_ARGSORT, {.argsort = *how}, call->inputs, 1, &call->type, 1}, NULL);
}

/* The settings of topk begin with those of argsort. */
static op_description describe_order(const composite_call *call) {
  const argsort_attributes *how = call->attributes;
  return (op_description){"argsort", .attributes = {WHOLE_ATTRIBUTE("descending", how->descending)}};
}

/* Of each row of a matrix. Every back end has the kernel, so there is no composition. */
static const composite argsort = {.name = "argsort",
                                  .input_count = 1,
                                  .attribute_size = sizeof(argsort_attributes),
                                  .type = argsort_type,
                                  .kernel = argsort_kernel,
                                  .describe = describe_order};

typedef struct {
  argsort_attributes order;
  int64_t count;
} topk_settings;

static tensor_type topk_type(const composite_call *call) {
  const topk_settings *how = call->attributes;
  return (tensor_type){shape_with(sn_shape(call->inputs[0]), 1, how->count), SN_I64};
}

static sn_tensor *topk_kernel(composite_call *call) {
  const topk_settings *how = call->attributes;
  return record_named(&(named_call){KERNEL_TOPK, {.argsort = how->order}, call->inputs, 1, &call->type, 1}, NULL);
}

static sn_tensor *first_by_sorting(sn_tensor *rows, const topk_settings *how) {
  return narrowed(apply_composite(&argsort, &rows, &how->order, NULL), 1, 0, how->count);
}

/* The element of each of [rows, blocks, size] that would be sorted first. A maximum is NaN if any element is, as it
 * should be. The first in ascending order is NaN only if all are. */
static sn_tensor *block_leaders(sn_tensor *blocks, bool descending) {
  if (descending) return sn_max(blocks, SN_DIMS(2), false);
  if (!dtype_is_float(sn_dtype_of(blocks))) return sn_min(blocks, SN_DIMS(2), false);
  sn_tensor *missing = sn_isnan(blocks), *least = sn_min(sn_masked_fill(blocks, missing, INFINITY), SN_DIMS(2), false);
  return sn_masked_fill(least, sn_all(missing, SN_DIMS(2), false), NAN);
}

/* Below these, the further kernels cost more than the sort that they save. */
enum { SHORTEST_CUT_ROW = 1024, SMALLEST_BLOCK = 8 };

/* A row is cut into blocks. The first k elements lie in the k blocks whose leaders come first, or after the last whole
 * block, so only those and the leaders are sorted: about the root of k times the length each. The chosen blocks keep
 * their order, so that ties fall as in a stable sort. */
static sn_tensor *compose_topk(composite_call *call) {
  const topk_settings *how = call->attributes;
  sn_tensor *x = call->inputs[0];
  int64_t rows = sn_size(x, 0), length = sn_size(x, 1), size = 1;
  while (2 * size * size <= length / how->count) size *= 2;
  if (length < SHORTEST_CUT_ROW || size < SMALLEST_BLOCK) return first_by_sorting(x, how);
  int64_t whole = length / size * size;
  sn_tensor *blocks = as_shape(narrowed(x, 1, 0, whole), SN_DIMS(rows, length / size, size));
  sn_tensor *chosen = first_by_sorting(block_leaders(blocks, how->order.descending), how);
  chosen = record_gather(chosen, 1, apply_composite(&argsort, &chosen, &(argsort_attributes){false}, NULL));
  sn_device *device = sn_device_of(call->inputs[0]);
  sn_tensor *starts = apply_constant(OP_MUL, as_shape(chosen, SN_DIMS(rows, how->count, 1)), (double)size);
  sn_tensor *places = apply_binary(OP_ADD, starts, record_iota(device, SN_DIMS(size), SN_I64));
  places = as_shape(places, SN_DIMS(rows, how->count * size));
  if (whole < length) {
    sn_tensor *rest = apply_constant(OP_ADD, record_iota(device, SN_DIMS(length - whole), SN_I64), (double)whole);
    places = record_concat(TENSORS(places, broadcast_to(rest, SN_DIMS(rows, length - whole))), 1);
  }
  return record_gather(places, 1, first_by_sorting(record_gather(x, 1, places), how));
}

/* The first positions that argsort would give. */
static const composite topk = {.name = "topk",
                               .input_count = 1,
                               .attribute_size = sizeof(topk_settings),
                               .type = topk_type,
                               .compose = compose_topk,
                               .kernel = topk_kernel,
                               .describe = describe_order};

/* The first `*count`, or with `count` NULL all. */
static sn_tensor *sorted_positions(sn_tensor *x, int axis, const int64_t *count, bool descending) {
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis);
  topk_settings how = {{descending}, count && shape.count ? *count : around.at[1]};
  sn_tensor *rows =
      as_shape(sn_transpose(as_shape(sn_detach(x), around), 1, 2), SN_DIMS(around.at[0] * around.at[2], around.at[1]));
  sn_tensor *positions = how.count < around.at[1] ? apply_composite(&topk, &rows, &how, NULL)
                                                  : apply_composite(&argsort, &rows, &how.order, NULL);
  positions = sn_transpose(as_shape(positions, SN_DIMS(around.at[0], around.at[2], how.count)), 1, 2);
  return record_bounds(as_shape(positions, shape_with(shape, axis, how.count)), 0, max_i64(around.at[1] - 1, 0));
}

static bool begin_sort(op_call *call, int *axis) {
  return op_begin(call) && check_axis_or_scalar(call->name, axis, sn_rank(call->inputs[0]));
}

static int64_t length_of(sn_tensor *x, int axis) { return sn_rank(x) > 0 ? sn_size(x, axis) : 1; }

sn_tensor *sn_argsort(sn_tensor *x, int axis, bool descending) {
  op_call call = OP_CALL("argsort", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  return op_end(&call, sorted_positions(x, axis, NULL, descending));
}

sn_tensor *sn_argpartition(sn_tensor *x, int axis, int64_t kth) {
  op_call call = OP_CALL("argpartition", x);
  if (!begin_sort(&call, &axis)) return op_failed(&call);
  if (kth < -length_of(x, axis) || kth >= length_of(x, axis))
    return op_fail(&call, SN_ERROR_ARGUMENT, "argpartition: kth %" PRId64 " is out of range for axis %d of %s", kth,
                   axis, SHAPE_TEXT(sn_shape(x)));
  return op_end(&call, sorted_positions(x, axis, NULL, false));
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
  sn_tensor *positions = sorted_positions(x, axis, count, descending);
  if (sn_rank(x) == 0) return op_end(&call, op_also_return(&call, x, positions, indices));
  return op_end(&call, op_also_return(&call, gather_in_range(x, axis, positions), positions, indices));
}

sn_tensor *sn_sort(sn_tensor *x, int axis, bool descending) { return leading("sort", x, axis, NULL, descending, NULL); }

sn_tensor *sn_sort_with_indices(sn_tensor *x, int axis, bool descending, sn_tensor **indices) {
  return leading("sort_with_indices", x, axis, NULL, descending, indices);
}

sn_tensor *sn_topk(sn_tensor *x, int axis, int64_t k, bool largest, sn_tensor **indices) {
  return leading("topk", x, axis, &k, largest, indices);
}
