/* Ops that read or write where a tensor of indices, or a mask, says. */
#include "ops/encoded/encoded.h"
#include "ops/indexing/aggregate.h"
#include "ops/shape/view.h"
#include "runtime/pending.h"

static const aggregation_rule ADDING = {SN_AGGREGATE_SUM, true};

/* An optimizer writes to the rows of a sparse gradient in place, unless something still needs the old table. A look-up
 * that was fused into its users would, as long as a handle kept it pending. So it is stored where it is much smaller.
 */
static sn_tensor *stored_if_few(sn_tensor *x, sn_tensor *rows) {
  enum { LEAST_SHARE = 16 };
  if (!settings()->grad || !sn_is_variable(x) || !sn_requires_grad(x) || tensor_failed(rows) ||
      sn_element_count(rows) > sn_element_count(x) / LEAST_SHARE)
    return rows;
  if (pending_reserve(1) != SN_OK) return tensor_of_last_error();
  pending_add(tensor_value(rows), PENDING_ROWS);
  return rows;
}

sn_tensor *gather_in_range(sn_tensor *x, int axis, sn_tensor *index) {
  sn_tensor *picked = record_gather(x, axis, index);
  return record_history(axis == 0 ? stored_if_few(x, picked) : picked, RULE_GATHER, SAVE_OTHERS, TENSORS(x, index),
                        &axis, sizeof axis);
}

sn_tensor *scatter_in_range(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, bool add) {
  op_call call = OP_CALL("scatter", x, index, values);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  return op_end_with_rule(&call, record_scatter(x, axis, index, values, add), add ? RULE_SCATTER_ADD : RULE_SCATTER,
                          SAVE_INPUT(1), &axis, sizeof axis);
}

/* Of the values that overwrite one place, only the one that stays has a gradient. A GPU may keep any of them, so one is
 * chosen beforehand and the others write a copy of it. `how` is NULL to overwrite. */
static sn_tensor *write_in_range(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values,
                                 const aggregation_rule *how) {
  if (how) return aggregate_in_range(x, axis, index, values, *how);
  if (settings()->grad && sn_requires_grad(values) && sn_size(index, axis) > 1 && sn_element_count(values)) {
    sn_dims shape = sn_shape(index);
    sn_tensor *own = broadcast_to(positions_along(sn_device_of(index), shape.count, axis, shape.at[axis]), shape);
    sn_tensor *writers =
        record_scatter(zeros_shaped(own, shape_with(shape, axis, sn_size(x, axis))), axis, index, own, false);
    sn_tensor *chosen = record_gather(writers, axis, index);
    values = sn_where(apply_binary(OP_EQUAL, chosen, own), values, record_gather(values, axis, chosen));
  }
  return scatter_in_range(x, axis, index, values, false);
}

static bool check_write(const char *op, const sn_tensor *x, const aggregation_rule *how) {
  return !how || how == &ADDING || check_aggregation(op, x, how->kind);
}

static sn_tensor *at_least_vector(sn_tensor *x) { return sn_rank(x) > 0 ? x : as_shape(x, SN_DIMS(1)); }

static sn_dims vector_shape(sn_tensor *x) { return sn_rank(x) > 0 ? sn_shape(x) : SN_DIMS(1); }

/* The call's inputs are x, the index and perhaps values. */
static bool begin_indexing(op_call *call, int *axis) {
  sn_tensor *x = call->inputs[0], *index = call->inputs[1];
  if (!op_begin(call) || !check_axis_or_scalar(call->name, axis, sn_rank(x)) ||
      !check_integer(call->name, "index", index) ||
      (call->count > 2 && !check_same_dtype(call->name, x, call->inputs[2])))
    return false;
  return vector_shape(x).at[*axis] > 0 || sn_element_count(index) == 0 ||
         refuse(SN_ERROR_INDEX, "%s: every index is out of range for axis %d of %s", call->name, *axis,
                SHAPE_TEXT(sn_shape(x)));
}

static sn_tensor *checked_index(const op_call *call, int axis, sn_dims shape) {
  return as_shape(record_checked_index(call->name, call->inputs[1], vector_shape(call->inputs[0]).at[axis], true),
                  shape);
}

/* The index may be smaller than `x`, and along `free_axis` of any size. */
static bool check_covers(const char *op, const char *what, sn_tensor *x, sn_tensor *index, int free_axis) {
  sn_dims outer = vector_shape(x), inner = vector_shape(index);
  bool fits = outer.count == inner.count;
  for (int i = 0; fits && i < outer.count; i++) fits = i == free_axis || inner.at[i] <= outer.at[i];
  return fits || refuse(SN_ERROR_SHAPE, "%s: an index of shape %s does not fit %s of shape %s", op,
                        SHAPE_TEXT(sn_shape(index)), what, SHAPE_TEXT(sn_shape(x)));
}

static sn_tensor *corner(sn_tensor *x, const sn_dims *shape, int free_axis) {
  x = at_least_vector(x);
  for (int i = 0; i < shape->count; i++)
    if (i != free_axis) x = narrowed(x, i, 0, shape->at[i]);
  return x;
}

sn_tensor *sn_gather(sn_tensor *x, int axis, sn_tensor *index) {
  MOVE_BY_PARTS("gather", x, sn_gather(PART, axis, index));
  op_call call = OP_CALL("gather", x, index);
  if (!begin_indexing(&call, &axis) || !check_covers(call.name, "x", x, index, axis)) return op_failed(&call);
  sn_dims shape = vector_shape(index);
  return op_end(&call, as_shape(gather_in_range(corner(x, &shape, axis), axis, checked_index(&call, axis, shape)),
                                sn_shape(index)));
}

static sn_tensor *scatter(const char *op, sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values,
                          const aggregation_rule *how) {
  op_call call = OP_CALL(op, x, index, values);
  if (!begin_indexing(&call, &axis) || !check_write(op, x, how) || !check_covers(op, "x", x, index, axis) ||
      (sn_rank(values) > 0 && !check_covers(op, "values", values, index, -1)))
    return op_failed(&call);
  sn_dims shape = vector_shape(index), whole = vector_shape(x);
  values = sn_rank(values) > 0 ? corner(values, &shape, -1) : broadcast_to(values, shape);
  sn_tensor *result = write_in_range(corner(x, &shape, axis), axis, checked_index(&call, axis, shape), values, how);
  sn_range ranges[SN_MAX_RANK];
  size_t count = 0;
  for (int i = 0; i < shape.count; i++)
    if (i != axis && shape.at[i] < whole.at[i]) ranges[count++] = (sn_range){i, 0, shape.at[i], 1};
  return op_end(&call, count ? sn_slice_axes_assign(x, ranges, count, result) : as_shape(result, sn_shape(x)));
}

sn_tensor *sn_scatter(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values) {
  return scatter("scatter", x, axis, index, values, NULL);
}

sn_tensor *sn_scatter_add(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values) {
  return scatter("scatter_add", x, axis, index, values, &ADDING);
}

sn_tensor *sn_scatter_reduce(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, sn_aggregation aggregation,
                             bool include_self) {
  return scatter("scatter_reduce", x, axis, index, values, &(aggregation_rule){aggregation, include_self});
}

typedef struct {
  sn_dims shape; /* x's, with the index's axes in place of the indexed one */
  sn_dims flat;  /* the same with those axes merged */
  sn_dims index; /* the index as one line along that axis */
} selection;

static bool check_selection(const op_call *call, int axis, selection *out) {
  sn_tensor *x = call->inputs[0], *index = call->inputs[1];
  sn_dims own = vector_shape(x), inserted = vector_shape(index);
  if (own.count - 1 + inserted.count > SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: an index of shape %s into %s would pass rank %d", call->name,
                  SHAPE_TEXT(inserted), SHAPE_TEXT(own), SN_MAX_RANK);
  out->shape = shape_reduced(own, 1U << axis, false);
  for (int i = 0; i < inserted.count; i++) out->shape = shape_inserted(out->shape, axis + i, inserted.at[i]);
  if (sn_rank(x) == 0 && sn_element_count(index) == 1) out->shape = SN_SCALAR;
  out->flat = shape_with(own, axis, sn_element_count(index));
  out->index = shape_reduced(out->flat, ~(1U << axis), true);
  return check_shape(call->name, &out->shape);
}

sn_tensor *sn_index_select(sn_tensor *x, int axis, sn_tensor *index) {
  MOVE_BY_PARTS("index_select", x, sn_index_select(PART, axis, index));
  op_call call = OP_CALL("index_select", x, index);
  selection chosen;
  if (!begin_indexing(&call, &axis) || !check_selection(&call, axis, &chosen)) return op_failed(&call);
  return op_end(&call, as_shape(gather_in_range(at_least_vector(x), axis, checked_index(&call, axis, chosen.index)),
                                chosen.shape));
}

static sn_tensor *index_write(const char *op, sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values,
                              const aggregation_rule *how) {
  op_call call = OP_CALL(op, x, index, values);
  selection chosen;
  if (!begin_indexing(&call, &axis) || !check_selection(&call, axis, &chosen)) return op_failed(&call);
  if (!check_write(op, x, how)) return op_failed(&call);
  if (chosen.shape.count == 0) chosen.shape = chosen.flat;
  if (!check_broadcasts_to(op, "values", values, &chosen.shape)) return op_failed(&call);
  values = as_shape(broadcast_to(values, chosen.shape), chosen.flat);
  return op_end(
      &call, as_shape(write_in_range(at_least_vector(x), axis, checked_index(&call, axis, chosen.index), values, how),
                      sn_shape(x)));
}

sn_tensor *sn_index_assign(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values) {
  return index_write("index_assign", x, axis, index, values, NULL);
}

sn_tensor *sn_index_add(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values) {
  return index_write("index_add", x, axis, index, values, &ADDING);
}

sn_tensor *sn_index_reduce(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, sn_aggregation aggregation,
                           bool include_self) {
  return index_write("index_reduce", x, axis, index, values, &(aggregation_rule){aggregation, include_self});
}

/* The row-major positions where a mask holds. Each is written at its rank among them, and the rest to a spare place. */
static sn_tensor *true_positions(sn_tensor *mask) {
  int64_t size = sn_element_count(mask), count = 0;
  mask = as_shape(mask, SN_DIMS(size));
  sn_tensor *total = sn_sum(mask, SN_ALL_AXES, false), *ranks = sn_cumsum(mask, 0, false, false);
  if (sn_eval(TENSORS(mask, total)) != SN_OK || sn_read(total, &count, 1, SN_I64) != SN_OK)
    return tensor_of_last_error();
  sn_tensor *positions = record_iota(sn_device_of(mask), SN_DIMS(size), SN_I64);
  positions =
      record_scatter(zeros_shaped(positions, SN_DIMS(count + 1)), 0, apply_where(mask, ranks, total), positions, false);
  return narrowed(positions, 0, 0, count);
}

sn_tensor *sn_masked_select(sn_tensor *x, sn_tensor *mask) {
  op_call call = OP_CALL("masked_select", x, mask);
  sn_dims shape;
  if (!op_begin(&call) || !check_bool(call.name, "mask", mask) || !check_broadcast(call.name, call.inputs, 2, &shape))
    return op_failed(&call);
  sn_tensor *flat = as_shape(broadcast_to(x, shape), SN_DIMS(shape_elements(&shape)));
  return op_end(&call, gather_in_range(flat, 0, true_positions(broadcast_to(mask, shape))));
}

sn_tensor *sn_nonzero(sn_tensor *x) {
  op_call call = OP_CALL("nonzero", x);
  if (!op_begin(&call)) return op_failed(&call);
  sn_dims shape = sn_shape(x), strides = shape_strides(&shape);
  sn_tensor *positions = sn_unsqueeze(true_positions(as_dtype(x, SN_BOOL)), 1);
  sn_tensor *steps =
      apply_binary(OP_DIV, positions, sn_from_data(call.device, strides.at, SN_DIMS(shape.count), SN_I64));
  return op_end(&call, apply_binary(OP_FMOD, steps, sn_from_data(call.device, shape.at, SN_DIMS(shape.count), SN_I64)));
}
