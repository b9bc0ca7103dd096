/* Ops that only change how a tensor's elements are addressed. */
#include "ops/shape/view.h"

#include "ops/encoded/encoded.h"

/* Fills in a size of -1. */
static bool check_new_shape(const sn_dims *old, sn_dims *shape) {
  sn_dims given = *shape;
  int open = -1;
  for (int i = 0; i < shape->count && i < SN_MAX_RANK && open < 0; i++)
    if (shape->at[i] == -1) open = i;
  if (open >= 0) shape->at[open] = 1;
  if (!check_shape("reshape", shape))
    return open >= 0 && refuse(SN_ERROR_SHAPE, "reshape: %s is not a shape with one size left open", SHAPE_TEXT(given));
  int64_t count = shape_elements(old), known = shape_elements(shape);
  if (open >= 0 && known > 0) shape->at[open] = count / known;
  return (shape_elements(shape) == count && (open < 0 || known > 0)) ||
         refuse(SN_ERROR_SHAPE, "reshape: cannot make %s from %s", SHAPE_TEXT(given), SHAPE_TEXT(*old));
}

sn_tensor *sn_reshape(sn_tensor *x, sn_dims dims) {
  MOVE_BY_PARTS("reshape", x, sn_reshape(PART, dims));
  op_call call = OP_CALL("reshape", x);
  if (!op_begin(&call) || !check_new_shape(&tensor_value(x)->shape, &dims)) return op_failed(&call);
  return op_end(&call, as_shape(x, dims));
}

sn_tensor *sn_flatten(sn_tensor *x, int first, int last) {
  MOVE_BY_PARTS("flatten", x, sn_flatten(PART, first, last));
  op_call call = OP_CALL("flatten", x);
  sn_dims shape = sn_shape(x);
  if (!op_begin(&call) || !check_axis_or_scalar(call.name, &first, shape.count) ||
      !check_axis_or_scalar(call.name, &last, shape.count))
    return op_failed(&call);
  if (first > last)
    return op_fail(&call, SN_ERROR_SHAPE, "flatten: the first axis, %d, is after the last, %d", first, last);
  axis_set merged = all_axes(last + 1) & ~all_axes(first);
  return op_end(&call, as_shape(x, shape_inserted(shape_reduced(shape, merged, false), first,
                                                  shape_elements_on(&shape, merged))));
}

sn_tensor *sn_squeeze(sn_tensor *x, sn_dims axes) {
  MOVE_BY_PARTS("squeeze", x, sn_squeeze(PART, axes));
  op_call call = OP_CALL("squeeze", x);
  sn_dims shape = sn_shape(x);
  axis_set dropped;
  if (!op_begin(&call) || !check_axes(call.name, &axes, shape.count, &dropped)) return op_failed(&call);
  for (int i = 0; i < shape.count; i++)
    if (shape.at[i] != 1) dropped &= ~(1U << i);
  return op_end(&call, as_shape(x, shape_reduced(shape, dropped, false)));
}

sn_tensor *sn_unsqueeze(sn_tensor *x, int axis) {
  MOVE_BY_PARTS("unsqueeze", x, sn_unsqueeze(PART, axis));
  op_call call = OP_CALL("unsqueeze", x);
  if (!op_begin(&call) || !check_room_for_axis(call.name, x) || !check_axis(call.name, &axis, sn_rank(x) + 1))
    return op_failed(&call);
  return op_end(&call, as_shape(x, shape_inserted(sn_shape(x), axis, 1)));
}

static strided_view whole_view(sn_tensor *x) {
  sn_dims shape = sn_shape(x);
  return (strided_view){shape, shape_strides(&shape), 0};
}

static sn_tensor *end_permuted(op_call *call, sn_tensor *x, const sn_dims *order) {
  strided_view whole = whole_view(x), view = whole;
  bool moved = false;
  for (int i = 0; i < order->count; i++) {
    view.shape.at[i] = whole.shape.at[order->at[i]];
    view.strides.at[i] = whole.strides.at[order->at[i]];
    moved |= order->at[i] != i;
  }
  return op_end_with_rule(call, moved ? record_view(x, view.shape, view.strides, 0) : x, RULE_PERMUTE, SAVE_NOTHING,
                          order, sizeof *order);
}

sn_tensor *sn_permute(sn_tensor *x, sn_dims dims) {
  MOVE_BY_PARTS("permute", x, sn_permute(PART, dims));
  op_call call = OP_CALL("permute", x);
  int rank = sn_rank(x);
  axis_set listed;
  if (!op_begin_with_rule(&call) || !check_axes(call.name, &dims, rank, &listed)) return op_failed(&call);
  if (dims.count != rank)
    return op_fail(&call, SN_ERROR_SHAPE, "permute: %s does not list each axis of %s", SHAPE_TEXT(dims),
                   SHAPE_TEXT(sn_shape(x)));
  for (int i = 0; i < rank; i++) dims.at[i] += dims.at[i] < 0 ? rank : 0;
  return end_permuted(&call, x, &dims);
}

static bool begin_with_two_axes(op_call *call, int *a, int *b) {
  int rank = sn_rank(call->inputs[0]);
  return op_begin_with_rule(call) && check_axis_or_scalar(call->name, a, rank) &&
         check_axis_or_scalar(call->name, b, rank);
}

sn_tensor *sn_transpose(sn_tensor *x, int axis_a, int axis_b) {
  MOVE_BY_PARTS("transpose", x, sn_transpose(PART, axis_a, axis_b));
  op_call call = OP_CALL("transpose", x);
  if (!begin_with_two_axes(&call, &axis_a, &axis_b)) return op_failed(&call);
  sn_dims order = shape_with(shape_with(axes_listed(all_axes(sn_rank(x))), axis_a, axis_b), axis_b, axis_a);
  return end_permuted(&call, x, &order);
}

sn_tensor *sn_move_axis(sn_tensor *x, int from, int to) {
  MOVE_BY_PARTS("move_axis", x, sn_move_axis(PART, from, to));
  op_call call = OP_CALL("move_axis", x);
  if (!begin_with_two_axes(&call, &from, &to)) return op_failed(&call);
  sn_dims order = axes_listed(all_axes(sn_rank(x)) & ~(1U << from));
  if (sn_rank(x) > 0) order = shape_inserted(order, to, from);
  return end_permuted(&call, x, &order);
}

sn_tensor *sn_flip(sn_tensor *x, sn_dims dims) {
  MOVE_BY_PARTS("flip", x, sn_flip(PART, dims));
  op_call call = OP_CALL("flip", x);
  axis_set axes;
  if (!op_begin_with_rule(&call) || !check_axes(call.name, &dims, sn_rank(x), &axes)) return op_failed(&call);
  strided_view view = whole_view(x);
  for (int i = 0; i < view.shape.count; i++) {
    if (!has_axis(axes, i) || view.shape.at[i] == 0) continue;
    view.offset += (view.shape.at[i] - 1) * view.strides.at[i];
    view.strides.at[i] = -view.strides.at[i];
  }
  return op_end_with_rule(&call, record_view(x, view.shape, view.strides, view.offset), RULE_FLIP, SAVE_NOTHING, &axes,
                          sizeof axes);
}

sn_tensor *sn_expand(sn_tensor *x, sn_dims dims) {
  MOVE_BY_PARTS("expand", x, sn_expand(PART, dims));
  op_call call = OP_CALL("expand", x);
  sn_dims own = sn_shape(x);
  for (int back = 1; back <= own.count && back <= dims.count && dims.count <= SN_MAX_RANK; back++)
    if (dims.at[dims.count - back] == -1) dims.at[dims.count - back] = own.at[own.count - back];
  if (!op_begin(&call) || !check_shape(call.name, &dims) || !check_broadcasts_to(call.name, "x", x, &dims))
    return op_failed(&call);
  return op_end(&call, broadcast_to(x, dims));
}

/* Ends with `view` and a new last axis. */
static sn_tensor *end_strided(op_call *call, sn_tensor *x, strided_view view, int64_t size, int64_t stride) {
  view.strides = shape_inserted(view.strides, view.shape.count, stride);
  view.shape = shape_inserted(view.shape, view.shape.count, size);
  if (!check_shape(call->name, &view.shape)) return op_failed(call);
  return op_end_with_rule(call, record_view(x, view.shape, view.strides, view.offset), RULE_STRIDED, SAVE_NOTHING,
                          &view, sizeof view);
}

sn_tensor *sn_diagonal(sn_tensor *x, int axis_a, int axis_b, int64_t offset) {
  MOVE_BY_PARTS("diagonal", x, sn_diagonal(PART, axis_a, axis_b, offset));
  op_call call = OP_CALL("diagonal", x);
  if (!begin_with_two_axes(&call, &axis_a, &axis_b)) return op_failed(&call);
  if (axis_a == axis_b)
    return op_fail(&call, SN_ERROR_SHAPE, "diagonal: both axes are axis %d of %s", axis_a, SHAPE_TEXT(sn_shape(x)));
  strided_view whole = whole_view(x);
  int64_t rows = whole.shape.at[axis_a], columns = whole.shape.at[axis_b];
  offset = max_i64(min_i64(offset, columns), -rows);
  int64_t row = max_i64(-offset, 0), column = max_i64(offset, 0), length = min_i64(rows - row, columns - column);
  int64_t row_stride = whole.strides.at[axis_a], column_stride = whole.strides.at[axis_b];
  axis_set both = 1U << axis_a | 1U << axis_b;
  strided_view rest = {shape_reduced(whole.shape, both, false), shape_reduced(whole.strides, both, false),
                       row * row_stride + column * column_stride};
  return end_strided(&call, x, rest, length, row_stride + column_stride);
}

sn_tensor *sn_unfold(sn_tensor *x, int axis, int64_t size, int64_t step) {
  MOVE_BY_PARTS("unfold", x, sn_unfold(PART, axis, size, step));
  op_call call = OP_CALL("unfold", x);
  if (!op_begin_with_rule(&call) || !check_axis_or_scalar(call.name, &axis, sn_rank(x)) ||
      !check_room_for_axis(call.name, x))
    return op_failed(&call);
  strided_view view = whole_view(x);
  int64_t length = shape_elements_on(&view.shape, 1U << axis), stride = view.strides.at[axis];
  if (size < 0 || size > length || step < 1)
    return op_fail(&call, SN_ERROR_ARGUMENT,
                   "unfold: windows of size %" PRId64 " and step %" PRId64 " do not fit axis %d of %s", size, step,
                   axis, SHAPE_TEXT(view.shape));
  if (view.shape.count > 0) {
    view.shape.at[axis] = (length - size) / step + 1;
    view.strides.at[axis] *= min_i64(step, length);
  }
  return end_strided(&call, x, view, size, stride);
}
