#include "ops/encoded/encoded.h"
#include "ops/shape/view.h"

static bool is_whole_axis(sn_tensor *x, span part) { return part.step == 1 && part.length == sn_size(x, part.axis); }

sn_tensor *take_span(sn_tensor *x, span part) {
  if (tensor_failed(x) || is_whole_axis(x, part)) return x;
  return record_history(record_slice(x, part.axis, part.start, part.step, part.length), RULE_SLICE, SAVE_NOTHING, &x, 1,
                        &part, sizeof part);
}

sn_tensor *put_span(sn_tensor *x, span part, sn_tensor *values, bool add) {
  return record_history(record_update(x, part.axis, part.start, part.step, values, add),
                        add ? RULE_SLICE_ADD : RULE_SLICE_ASSIGN, SAVE_NOTHING, TENSORS(x, values), &part, sizeof part);
}

/* Going down, the place before the first element is -1. */
static int64_t clamp_end(int64_t end, int64_t size, bool down) {
  if (end < 0) end += size;
  return down ? max_i64(min_i64(end, size - 1), -1) : max_i64(min_i64(end, size), 0);
}

static bool check_range(const char *op, const sn_dims *shape, sn_range range, span *part) {
  if (!check_axis(op, &range.axis, shape->count)) return false;
  if (range.step == 0) return refuse(SN_ERROR_ARGUMENT, "%s: the step along axis %d is 0", op, range.axis);
  bool down = range.step < 0;
  int64_t size = shape->at[range.axis], start = clamp_end(range.start, size, down),
          stop = clamp_end(range.stop, size, down);
  int64_t distance = down ? start - stop : stop - start, stride = down ? -max_i64(range.step, -INT64_MAX) : range.step;
  int64_t length = distance > 0 ? (distance - 1) / stride + 1 : 0;
  *part = (span){range.axis, length > 0 ? start : 0, length > 1 ? range.step : 1, length};
  return true;
}

typedef struct {
  size_t count;
  span parts[SN_MAX_RANK];
  sn_dims shape;
} region;

static bool check_region(const char *op, sn_tensor *x, const sn_range *ranges, size_t count, region *out) {
  if (count && !ranges) return refuse(SN_ERROR_ARGUMENT, "%s: ranges is NULL", op);
  out->shape = sn_shape(x);
  axis_set seen = 0;
  for (out->count = 0; out->count < count; out->count++) {
    span part;
    if (!check_range(op, &out->shape, ranges[out->count], &part)) return false;
    if (has_axis(seen, part.axis)) return refuse(SN_ERROR_SHAPE, "%s: axis %d has two ranges", op, part.axis);
    seen |= 1U << part.axis;
    out->shape.at[part.axis] = part.length;
    out->parts[out->count] = part;
  }
  return true;
}

static sn_tensor *read_region(const char *op, sn_tensor *x, const sn_range *ranges, size_t count) {
  MOVE_BY_PARTS(op, x, read_region(op, PART, ranges, count));
  op_call call = OP_CALL(op, x);
  region where;
  if (!op_begin(&call) || !check_region(op, x, ranges, count, &where)) return op_failed(&call);
  for (size_t i = 0; i < where.count; i++) x = take_span(x, where.parts[i]);
  return op_end(&call, x);
}

/* Each slice is written back into the larger one that it was cut from. Only the innermost write may add. */
static sn_tensor *write_region(const char *op, sn_tensor *x, const sn_range *ranges, size_t count, sn_tensor *values,
                               bool add) {
  sn_tensor *both[] = {x, values};
  RETURN_BY_PARTS(add ? is_complex(x) : is_encoded(x), op, both, 2,
                  write_region(op, PARTS[0], ranges, count, PARTS[1], add));
  op_call call = OP_CALL(op, x, values);
  region where;
  if (!op_begin(&call) || !check_region(op, x, ranges, count, &where) ||
      !check_broadcasts_to(op, "values", values, &where.shape))
    return op_failed(&call);
  sn_tensor *nested[SN_MAX_RANK] = {x};
  for (size_t i = 1; i < where.count; i++) nested[i] = take_span(nested[i - 1], where.parts[i - 1]);
  sn_tensor *result = broadcast_to(as_dtype(values, sn_dtype_of(x)), where.shape);
  for (size_t i = where.count; i-- > 0; add = false) result = put_span(nested[i], where.parts[i], result, add);
  return op_end(&call, result);
}

sn_tensor *sn_slice(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step) {
  return read_region("slice", x, &(sn_range){axis, start, stop, step}, 1);
}

sn_tensor *sn_slice_axes(sn_tensor *x, const sn_range *ranges, size_t count) {
  return read_region("slice_axes", x, ranges, count);
}

sn_tensor *sn_slice_assign(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step, sn_tensor *values) {
  return write_region("slice_assign", x, &(sn_range){axis, start, stop, step}, 1, values, false);
}

sn_tensor *sn_slice_add(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step, sn_tensor *values) {
  return write_region("slice_add", x, &(sn_range){axis, start, stop, step}, 1, values, true);
}

sn_tensor *sn_slice_axes_assign(sn_tensor *x, const sn_range *ranges, size_t count, sn_tensor *values) {
  return write_region("slice_axes_assign", x, ranges, count, values, false);
}

sn_tensor *sn_select(sn_tensor *x, int axis, int64_t index) {
  MOVE_BY_PARTS("select", x, sn_select(PART, axis, index));
  op_call call = OP_CALL("select", x);
  sn_dims shape = sn_shape(x);
  if (!op_begin(&call) || !check_axis(call.name, &axis, shape.count)) return op_failed(&call);
  int64_t size = shape.at[axis];
  if (index < -size || index >= size)
    return op_fail(&call, SN_ERROR_INDEX, "select: index %" PRId64 " is out of range for axis %d of %s", index, axis,
                   SHAPE_TEXT(shape));
  return op_end(
      &call, as_shape(narrowed(x, axis, index < 0 ? index + size : index, 1), shape_reduced(shape, 1U << axis, false)));
}

static bool check_split(const sn_dims *shape, int axis, const int64_t *sizes, size_t count) {
  int64_t left = shape->at[axis];
  if (!sizes) {
    return (count > 0 && (size_t)left % count == 0) ||
           refuse(SN_ERROR_SHAPE, "split: axis %d of %s does not divide into %zu equal parts", axis, SHAPE_TEXT(*shape),
                  count);
  }
  for (size_t i = 0; i < count; i++) {
    if (sizes[i] < 0 || sizes[i] > left)
      return refuse(SN_ERROR_SHAPE, "split: part %zu, of size %" PRId64 ", does not fit axis %d of %s", i, sizes[i],
                    axis, SHAPE_TEXT(*shape));
    left -= sizes[i];
  }
  return left == 0 || refuse(SN_ERROR_SHAPE, "split: the sizes leave %" PRId64 " over of axis %d of %s", left, axis,
                             SHAPE_TEXT(*shape));
}

sn_status sn_split(sn_tensor *x, int axis, const int64_t *sizes, size_t count, sn_tensor **parts) {
  if (!parts) return fail(SN_ERROR_ARGUMENT, "split: parts is NULL");
  op_call call = OP_CALL("split", x);
  sn_dims shape = sn_shape(x);
  if (!op_begin_encoded(&call) || !check_axis(call.name, &axis, shape.count) ||
      !check_split(&shape, axis, sizes, count))
    return op_end_with_list(&call, error_status(), parts, count);
  int64_t start = 0;
  for (size_t i = 0; i < count; i++) {
    int64_t length = sizes ? sizes[i] : shape.at[axis] / (int64_t)count;
    parts[i] = encoded_as(narrowed(carrier_of(x), axis, length ? start : 0, length), sn_dtype_of(x));
    start += length;
  }
  return op_end_with_list(&call, SN_OK, parts, count);
}
