/* Ops that build a tensor from copies and pieces of others. */
#include "ops/encoded/encoded.h"
#include "ops/shape/view.h"

static bool check_parts(const op_call *call) {
  return call->count > 0 || refuse(SN_ERROR_ARGUMENT, "%s: there are no tensors to join", call->name);
}

/* As in PyTorch, a tensor of shape [0] can be joined to any other, so that a loop may start from it. */
static bool fits_anywhere(const sn_tensor *x) { return sn_rank(x) == 1 && sn_size(x, 0) == 0; }

/* The parts after `leader` may differ from it only along `axis`, or with `axis` -1 not at all. */
static bool check_joint(const op_call *call, size_t leader, int axis) {
  sn_dims first = sn_shape(call->inputs[leader]), total = first;
  for (size_t i = leader + 1; i < call->count; i++) {
    if (axis >= 0 && fits_anywhere(call->inputs[i])) continue;
    sn_dims shape = sn_shape(call->inputs[i]), expected = axis < 0 ? first : shape_with(first, axis, shape.at[axis]);
    if (!shape_equal(&shape, &expected))
      return refuse(SN_ERROR_SHAPE, "%s: tensor %zu has shape %s, which does not fit the first, %s", call->name, i,
                    SHAPE_TEXT(shape), SHAPE_TEXT(first));
    if (axis < 0) continue;
    total.at[axis] += shape.at[axis];
    if (!check_shape(call->name, &total)) return false;
  }
  return true;
}

/* Casts the parts, and gives `shape` to all of them or to those that fit anywhere. */
static sn_tensor *joined(const op_call *call, int axis, sn_dims shape, bool for_all) {
  sn_dtype dtype;
  sn_tensor **parts = NULL;
  if (check_promotion(call->name, call->inputs, call->count, &dtype))
    parts = allocate(call->count, sizeof(sn_tensor *));
  if (!parts) return tensor_of_last_error();
  for (size_t i = 0; i < call->count; i++)
    parts[i] =
        as_dtype(for_all || fits_anywhere(call->inputs[i]) ? as_shape(call->inputs[i], shape) : call->inputs[i], dtype);
  sn_tensor *result = parts[0];
  if (call->count > 1)
    result = record_history(record_concat(parts, call->count, axis), RULE_CAT, SAVE_NOTHING, parts, call->count, &axis,
                            sizeof axis);
  free((void *)parts);
  return result;
}

sn_tensor *sn_cat(sn_tensor *const *parts, size_t count, int axis) {
  RETURN_BY_PARTS(any_encoded(parts, count), "cat", parts, count, sn_cat(PARTS, count, axis));
  op_call call = OP_CALL_LIST("cat", parts, count);
  if (!op_begin(&call) || !check_parts(&call)) return op_failed(&call);
  size_t leader = 0;
  while (leader + 1 < count && fits_anywhere(parts[leader])) leader++;
  if (fits_anywhere(parts[leader])) axis = 0;
  if (!check_axis(call.name, &axis, sn_rank(parts[leader])) || !check_joint(&call, leader, axis))
    return op_failed(&call);
  return op_end(&call, joined(&call, axis, shape_with(sn_shape(parts[leader]), axis, 0), false));
}

sn_tensor *sn_stack(sn_tensor *const *parts, size_t count, int axis) {
  RETURN_BY_PARTS(any_encoded(parts, count), "stack", parts, count, sn_stack(PARTS, count, axis));
  op_call call = OP_CALL_LIST("stack", parts, count);
  if (!op_begin(&call) || !check_parts(&call) || !check_room_for_axis(call.name, parts[0]) ||
      !check_axis(call.name, &axis, sn_rank(parts[0]) + 1) || !check_joint(&call, 0, -1))
    return op_failed(&call);
  sn_dims total = shape_inserted(sn_shape(parts[0]), axis, (int64_t)count), each = shape_with(total, axis, 1);
  if (!check_shape(call.name, &total)) return op_failed(&call);
  return op_end(&call, joined(&call, axis, each, true));
}

/* Copies of the whole axis, or of each of its elements. */
static sn_tensor *copies(const char *op, sn_tensor *x, int axis, int64_t count, bool of_elements) {
  if (tensor_failed(x) || count == 1) return x;
  sn_dims shape = sn_shape(x), around = shape_around(&shape, axis), result = shape;
  if (count < 0 || __builtin_mul_overflow(shape.at[axis], count, &result.at[axis]))
    return tensor_fail(SN_ERROR_SHAPE, "%s: cannot make %" PRId64 " copies along axis %d of %s", op, count, axis,
                       SHAPE_TEXT(shape));
  if (!check_shape(op, &result)) return tensor_of_last_error();
  if (shape.at[axis] == 0) return x;
  int place = of_elements ? 2 : 1;
  return as_shape(broadcast_to(as_shape(x, shape_inserted(around, place, 1)), shape_inserted(around, place, count)),
                  result);
}

sn_tensor *sn_tile(sn_tensor *x, sn_dims counts) {
  MOVE_BY_PARTS("tile", x, sn_tile(PART, counts));
  op_call call = OP_CALL("tile", x);
  if (!op_begin(&call) || !check_shape(call.name, &counts)) return op_failed(&call);
  sn_dims shape = sn_shape(x);
  while (shape.count < counts.count) shape = shape_inserted(shape, 0, 1);
  x = as_shape(x, shape);
  for (int back = 1; back <= counts.count; back++)
    x = copies(call.name, x, shape.count - back, counts.at[counts.count - back], false);
  return op_end(&call, x);
}

sn_tensor *sn_repeat(sn_tensor *x, int axis, int64_t count) {
  MOVE_BY_PARTS("repeat", x, sn_repeat(PART, axis, count));
  op_call call = OP_CALL("repeat", x);
  if (!op_begin(&call) || !check_axis_or_scalar(call.name, &axis, sn_rank(x))) return op_failed(&call);
  return op_end(&call, copies(call.name, sn_rank(x) ? x : as_shape(x, SN_DIMS(1)), axis, count, true));
}

/* A lookup rather than two slices, whose sizes would make a new plan for each shift. */
sn_tensor *sn_roll(sn_tensor *x, int axis, int64_t shift) {
  MOVE_BY_PARTS("roll", x, sn_roll(PART, axis, shift));
  op_call call = OP_CALL("roll", x);
  if (!op_begin_with_rule(&call) || !check_axis_or_scalar(call.name, &axis, sn_rank(x))) return op_failed(&call);
  int64_t size = sn_size(x, axis);
  shift = size ? (shift % size + size) % size : 0;
  sn_tensor *rolled = x;
  if (size > 1) {
    sn_dtype dtype = index_dtype(size);
    sn_tensor *from = apply_binary(OP_SUB, positions_along(call.device, sn_rank(x), axis, size),
                                   record_scalar(call.device, SN_SCALAR, scalar_from_integer(shift, dtype), dtype));
    sn_tensor *wrap = apply_where(apply_constant(OP_LESS, from, 0),
                                  record_constant(call.device, SN_SCALAR, scalar_from_integer(size, dtype), dtype),
                                  constant_like(from, 0));
    rolled = record_gather(x, axis, apply_binary(OP_ADD, from, wrap));
  }
  int64_t axis_and_shift[] = {axis, shift};
  return op_end_with_rule(&call, rolled, RULE_ROLL, SAVE_NOTHING, axis_and_shift, sizeof axis_and_shift);
}

static sn_tensor *border(sn_tensor *x, int axis, int64_t count, bool in_front, sn_pad_mode mode, double value) {
  sn_dims shape = shape_with(sn_shape(x), axis, count);
  int64_t last = sn_size(x, axis) - 1;
  switch (mode) {
  case SN_PAD_REFLECT: return take_span(x, (span){axis, in_front ? count : last - 1, -1, count});
  case SN_PAD_REPLICATE: return broadcast_to(narrowed(x, axis, in_front ? 0 : last, 1), shape);
  case SN_PAD_CIRCULAR: return narrowed(x, axis, in_front ? last + 1 - count : 0, count);
  default: return sn_full(sn_device_of(x), shape, value, sn_dtype_of(x));
  }
}

static bool check_borders(const sn_dims *shape, int axis, int64_t before, int64_t after, sn_pad_mode mode) {
  int64_t size = shape->at[axis], most = SHAPE_MAX_ELEMENTS;
  int64_t left = before < -size || after < -size ? -1 : size + min_i64(before, 0) + min_i64(after, 0);
  if (mode == SN_PAD_REFLECT) most = max_i64(size - 1, 0);
  if (mode == SN_PAD_CIRCULAR || (mode == SN_PAD_REPLICATE && size == 0)) most = left;
  return (before <= most && after <= most && left >= 0) ||
         refuse(SN_ERROR_SHAPE, "pad: this mode cannot add %" PRId64 " and %" PRId64 " to axis %d of %s", before, after,
                axis, SHAPE_TEXT(*shape));
}

static sn_tensor *pad_axis(sn_tensor *x, int axis, int64_t before, int64_t after, sn_pad_mode mode, double value) {
  if (tensor_failed(x) || (before == 0 && after == 0)) return x;
  sn_dims shape = sn_shape(x), padded = shape_with(shape, axis, before + shape.at[axis] + after);
  if (!check_shape("pad", &padded)) return tensor_of_last_error();
  sn_tensor *kept = sn_slice(x, axis, max_i64(-before, 0), shape.at[axis] + min_i64(after, 0), 1), *parts[3];
  /* As in PyTorch, only a circular border ignores what a negative count removes. */
  if (mode == SN_PAD_CIRCULAR) x = kept;
  size_t count = 0;
  if (before > 0) parts[count++] = border(x, axis, before, true, mode, value);
  parts[count++] = kept;
  if (after > 0) parts[count++] = border(x, axis, after, false, mode, value);
  return sn_cat(parts, count, axis);
}

sn_tensor *sn_pad(sn_tensor *x, sn_dims before, sn_dims after, sn_pad_mode mode, double value) {
  COMPUTE_BY_PARTS("pad", x, sn_pad(PART, before, after, mode, IS_IMAGINARY_PART ? 0 : value));
  op_call call = OP_CALL("pad", x);
  if (!op_begin(&call)) return op_failed(&call);
  int rank = sn_rank(x);
  if ((unsigned)mode > SN_PAD_CIRCULAR) return op_fail(&call, SN_ERROR_ARGUMENT, "pad: %d is not a mode", (int)mode);
  if (before.count != after.count || before.count < 0 || before.count > rank)
    return op_fail(&call, SN_ERROR_SHAPE, "pad: %s and %s are not counts for the last axes of %s", SHAPE_TEXT(before),
                   SHAPE_TEXT(after), SHAPE_TEXT(sn_shape(x)));
  sn_dims shape = sn_shape(x);
  for (int i = before.count - 1, axis = rank - 1; i >= 0; i--, axis--) {
    if (!check_borders(&shape, axis, before.at[i], after.at[i], mode)) return op_failed(&call);
    x = pad_axis(x, axis, before.at[i], after.at[i], mode, value);
  }
  return op_end(&call, x);
}

static sn_tensor *triangle(const char *op, sn_tensor *x, int64_t diagonal, bool lower) {
  op_call call = OP_CALL(op, x);
  if (!op_begin(&call)) return op_failed(&call);
  if (sn_rank(x) < 2)
    return op_fail(&call, SN_ERROR_SHAPE, "%s: needs two axes or more, not %s", op, SHAPE_TEXT(sn_shape(x)));
  int64_t rows = sn_size(x, -2), columns = sn_size(x, -1);
  sn_dtype dtype = index_dtype(rows + columns);
  scalar shift = scalar_from_integer(max_i64(min_i64(diagonal, columns), -rows), dtype);
  sn_tensor *edge = apply_binary(OP_ADD, record_iota(call.device, SN_DIMS(rows, 1), dtype),
                                 record_scalar(call.device, SN_SCALAR, shift, dtype));
  sn_tensor *column = record_iota(call.device, SN_DIMS(columns), dtype);
  sn_tensor *kept = lower ? apply_binary(OP_LESS_EQUAL, column, edge) : apply_binary(OP_LESS_EQUAL, edge, column);
  return op_end(&call, sn_where(kept, x, constant_like(x, 0)));
}

sn_tensor *sn_tril(sn_tensor *x, int64_t diagonal) { return triangle("tril", x, diagonal, true); }
sn_tensor *sn_triu(sn_tensor *x, int64_t diagonal) { return triangle("triu", x, diagonal, false); }
