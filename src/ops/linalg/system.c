#include "ops/linalg/system.h"

static bool is_batch_of_vectors(const matrices *m, const sn_dims *shape) {
  sn_dims vectors = shape_inserted(m->batch, m->batch.count, m->rows);
  return shape_equal(shape, &vectors);
}

static sn_dims order_inside(const matrices *m, const sn_dims *batch) {
  axis_set joined = 1U << (batch->count + 1);
  for (int axis = 0, own = m->batch.count - batch->count; axis < batch->count; axis++, own++)
    if (own < 0 || m->batch.at[own] == 1) joined |= 1U << axis;
  sn_dims order = axes_listed(all_axes(batch->count + 2) & ~joined), rest = axes_listed(joined);
  for (int i = 0; i < rest.count; i++) order.at[order.count++] = rest.at[i];
  return order;
}

bool check_right_side(const op_call *call, const matrices *m, bool batched_vectors, right_side *side) {
  sn_tensor *a = call->inputs[0], *b = call->inputs[1];
  sn_dims shape = sn_shape(b), batch;
  side->of_vectors = shape.count == 1 || (batched_vectors && is_batch_of_vectors(m, &shape));
  if (side->of_vectors) shape = shape_inserted(shape, shape.count, 1);
  if (shape.count < 2 || shape.at[shape.count - 2] != m->rows)
    return refuse(SN_ERROR_SHAPE, "%s: a and b differ in their rows: %s and %s", m->op, SHAPE_TEXT(sn_shape(a)),
                  SHAPE_TEXT(sn_shape(b)));
  sn_dims own = shape_reduced(shape, 3U << (shape.count - 2), false);
  if (!shape_broadcast(&m->batch, &own, &batch))
    return refuse(SN_ERROR_SHAPE, "%s: batch sizes do not broadcast: %s and %s", m->op, SHAPE_TEXT(sn_shape(a)),
                  SHAPE_TEXT(sn_shape(b)));
  const bool raised = m->under_autocast && m->dtype == SN_F32 && dtype_is_half(sn_dtype_of(b));
  if (!raised && !check_same_dtype(m->op, m->a, b)) return false;

  sn_dims whole =
      shape_inserted(shape_inserted(batch, batch.count, m->rows), batch.count + 1, shape.at[shape.count - 1]);
  side->shape = shape_with(whole, batch.count, m->columns);
  if (!check_shape(m->op, &whole) || !check_shape(m->op, &side->shape)) return false;
  side->order = order_inside(m, &batch);
  int64_t columns = 1;
  for (int i = side->order.count - 1; side->order.at[i] != batch.count; i--) columns *= whole.at[side->order.at[i]];
  if (columns && max_i64(m->rows, m->columns) > INT32_MAX / columns)
    return refuse(SN_ERROR_SHAPE, "%s: one matrix of %s would have more than the limit of %d elements of b or x: %s",
                  m->op, SHAPE_TEXT(sn_shape(a)), INT32_MAX, SHAPE_TEXT(sn_shape(b)));
  b = sn_permute(broadcast_to(as_shape(as_dtype(b, m->dtype), shape), whole), side->order);
  side->b = as_shape(b, SN_DIMS(m->count, m->rows, columns));
  return sn_check(side->b) == SN_OK;
}

sn_tensor *as_solution(const right_side *side, sn_tensor *x) {
  sn_dims inside = side->shape, back = side->order;
  for (int i = 0; i < side->order.count; i++) {
    inside.at[i] = side->shape.at[side->order.at[i]];
    back.at[side->order.at[i]] = i;
  }
  x = sn_permute(as_shape(x, inside), back);
  return side->of_vectors ? sn_squeeze(x, SN_DIMS(-1)) : x;
}
