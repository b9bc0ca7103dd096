/* Spreading vectors over grids and along diagonals. */
#include "ops/elementwise/formula.h"

static bool check_grid(const op_call *call, sn_tensor *const *grids, sn_dims *shape) {
  if (!grids || call->count < 1 || call->count > SN_MAX_RANK)
    return refuse(SN_ERROR_ARGUMENT, "meshgrid: needs 1 to %d vectors, and room for as many grids", SN_MAX_RANK);
  for (size_t i = 0; i < call->count; i++) {
    const sn_tensor *x = call->inputs[i];
    if (sn_rank(x) > 1) return refuse(SN_ERROR_SHAPE, "meshgrid: %s is not a vector", SHAPE_TEXT(sn_shape(x)));
    shape->at[shape->count++] = sn_element_count(x);
  }
  return check_shape(call->name, shape);
}

sn_status sn_meshgrid(sn_tensor *const *vectors, size_t count, sn_tensor **grids) {
  op_call call = OP_CALL_LIST("meshgrid", vectors, count);
  sn_dims shape = SN_SCALAR;
  if (!op_begin(&call) || !check_grid(&call, grids, &shape))
    return op_end_with_list(&call, error_status(), grids, count);
  for (size_t i = 0; i < count; i++)
    grids[i] = broadcast_to(as_shape(vectors[i], shape_reduced(shape, ~(1U << i), true)), shape);
  return op_end_with_list(&call, SN_OK, grids, count);
}

static sn_tensor *on_diagonal(op_call *call, int64_t offset) {
  sn_tensor *x = call->inputs[0];
  int axis = -1;
  if (!check_axis(call->name, &axis, sn_rank(x)) || !check_room_for_axis(call->name, x)) return op_failed(call);
  if (offset < -SHAPE_MAX_ELEMENTS || offset > SHAPE_MAX_ELEMENTS)
    return op_fail(call, SN_ERROR_SHAPE, "%s: offset %" PRId64 " is too large", call->name, offset);
  int64_t above = max_i64(offset, 0), under = max_i64(-offset, 0), size = sn_size(x, axis) + above + under;
  sn_dims shape = shape_inserted(shape_with(sn_shape(x), axis, size), axis, size);
  if (!check_shape(call->name, &shape)) return op_failed(call);
  sn_tensor *by_column = sn_unsqueeze(sn_pad(x, SN_DIMS(above), SN_DIMS(under), SN_PAD_CONSTANT, 0), -2);
  sn_tensor *offsets = sn_sub(positions_along(call->device, 2, 1, size), positions_along(call->device, 2, 0, size));
  return op_end(call, only_where(sn_equal_scalar(offsets, (double)offset), by_column));
}

sn_tensor *sn_diag_embed(sn_tensor *x, int64_t offset) {
  op_call call = OP_CALL("diag_embed", x);
  return op_begin(&call) ? on_diagonal(&call, offset) : op_failed(&call);
}

sn_tensor *sn_diag(sn_tensor *x, int64_t offset) {
  op_call call = OP_CALL("diag", x);
  if (!op_begin(&call)) return op_failed(&call);
  if (sn_rank(x) == 1) return on_diagonal(&call, offset);
  if (sn_rank(x) == 2) return op_end(&call, sn_diagonal(x, 0, 1, offset));
  return op_fail(&call, SN_ERROR_SHAPE, "diag: %s is neither a vector nor a matrix", SHAPE_TEXT(sn_shape(x)));
}
