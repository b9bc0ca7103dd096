/* Casts, views, slices, gathers and the writes that mirror them. */
#include "export/ops.h"

#include <stdlib.h>

static wire cast(const export_step *s) { return step_operand(s, 0); }

static wire reshape(const export_step *s) {
  affine_list shape = step_shape(s);
  return write_reshape(s->w, step_input(s, 0), &shape);
}

static affine_list ones(int rank) {
  affine_list shape = {.count = rank};
  for (int i = 0; i < rank; i++) shape.at[i] = affine_of(1);
  return shape;
}

/* 0, 1, ... short of `length`, times `step`. */
static wire steps(graph_writer *w, affine length, affine step) {
  wire zero = write_whole(w, 0, SN_I64), one = write_whole(w, 1, SN_I64);
  wire range = write_op(w, "Range", zero, write_size(w, length), one);
  return affine_is(step, 1) ? range : write_op(w, "Mul", range, write_size(w, step));
}

static wire along_axis(graph_writer *w, wire vector, affine length, int rank, int axis) {
  affine_list shape = ones(rank);
  shape.at[axis] = length;
  return write_reshape(w, vector, &shape);
}

static wire cut(graph_writer *w, wire x, int64_t axis, affine start, affine end, int64_t step) {
  wire starts = write_sizes(w, &(affine_list){1, {start}}), ends = write_sizes(w, &(affine_list){1, {end}});
  wire axes = write_list(w, SN_DIMS(axis));
  return write_op(w, "Slice", x, starts, ends, axes, step == 1 ? (wire){0} : write_list(w, SN_DIMS(step)));
}

/* Views. */

static const int64_t *strides_in(const sn_captured_op *view) { return view->attributes[1].whole.at; }

/* Whether an axis of the view runs along the whole of an axis of its input, either way, at every batch size. */
static bool runs_along(const export_step *s, int axis, int input_axis) {
  for (size_t k = 0; k < s->p->capture_count; k++) {
    const sn_captured_op *view = &s->p->ops[k][s->place];
    const sn_dims *input = &s->p->ops[k][view->inputs[0]].shape;
    int64_t stride = strides_in(s->op)[axis] < 0 ? -1 : 1;
    for (int i = input_axis + 1; i < input->count; i++) stride *= input->at[i];
    if (view->shape.at[axis] != input->at[input_axis] || strides_in(view)[axis] != stride) return false;
  }
  return true;
}

static bool only_repeats(const export_step *s, int axis) {
  for (size_t k = 0; k < s->p->capture_count; k++)
    if (strides_in(&s->p->ops[k][s->place])[axis]) return false;
  return true;
}

/* Whether the view is the input with its axes in some order and direction, and with others that repeat it. Sets that
 * order. The input's axes of size 1 fill the places of the view's, as far as they go. */
static bool find_order(const export_step *s, const affine_list *input, const affine_list *shape, sn_dims *order) {
  unsigned used = 0;
  for (int axis = 0; axis < shape->count; axis++) {
    bool repeats = only_repeats(s, axis);
    int from = 0;
    while (from < input->count &&
           (used >> from & 1 || !(repeats ? affine_is(input->at[from], 1) : runs_along(s, axis, from))))
      from++;
    if (from == input->count && !repeats) return false;
    if (from < input->count) used |= 1U << (order->at[order->count++] = from);
  }
  for (int from = 0; from < input->count; from++) {
    if (used >> from & 1) continue;
    if (!affine_is(input->at[from], 1)) return false;
    order->at[order->count++] = from;
  }
  return true;
}

/* Any view is a gather from the row-major elements. */
static wire gathered_view(const export_step *s, const affine_list *shape) {
  affine_list strides = step_sizes(s, "strides");
  wire index = write_size(s->w, step_sizes(s, "offset").at[0]);
  for (int i = 0; i < shape->count; i++)
    index = write_op(s->w, "Add", index,
                     along_axis(s->w, steps(s->w, shape->at[i], strides.at[i]), shape->at[i], shape->count, i));
  return write_op(s->w, "Gather", write_op(s->w, "Reshape", step_input(s, 0), write_list(s->w, SN_DIMS(-1))), index);
}

static wire view(const export_step *s) {
  affine_list input = step_input_shape(s, 0), shape = step_shape(s), distinct = shape;
  sn_dims order = {0};
  if (!find_order(s, &input, &shape, &order)) return gathered_view(s, &shape);
  bool moves = false, repeats = false, reshapes = input.count != shape.count;
  for (int i = 0; i < order.count; i++) moves |= order.at[i] != i;
  for (int i = 0; i < shape.count; i++) {
    if (only_repeats(s, i)) distinct.at[i] = affine_of(1);
    repeats |= !affine_same(distinct.at[i], shape.at[i]);
    reshapes = reshapes || !affine_same(distinct.at[i], input.at[order.at[i]]);
  }
  wire x = step_input(s, 0);
  if (moves) x = write_node(s->w, "Transpose", SETTINGS(LIST("perm", order)), &x, 1);
  if (reshapes) x = write_reshape(s->w, x, &distinct);
  for (int i = 0; i < shape.count; i++)
    if (strides_in(s->op)[i] < 0) x = cut(s->w, x, i, affine_of(-1), affine_of(-INT64_MAX), -1);
  return repeats ? write_op(s->w, "Expand", x, write_sizes(s->w, &shape)) : x;
}

/* Slices. */

static wire slice_positions(const export_step *s, affine length) {
  wire offsets = steps(s->w, length, step_sizes(s, "step").at[0]);
  return write_op(s->w, "Add", offsets, write_size(s->w, step_sizes(s, "start").at[0]));
}

/* Going down, the end may be -1, which Slice would count from the back. */
static wire slice(const export_step *s) {
  int64_t axis = step_whole(s, "axis");
  affine start = step_sizes(s, "start").at[0], step = step_sizes(s, "step").at[0], length = step_shape(s).at[axis];
  if (!step.slope && step.base > 0)
    return cut(s->w, step_input(s, 0), axis, start, affine_plus(start, length, step.base), step.base);
  return write_node(s->w, "Gather", SETTINGS(WHOLE("axis", axis)), WIRES(step_input(s, 0), slice_positions(s, length)));
}

static wire concat(const export_step *s) {
  wire *parts = calloc(s->op->input_count, sizeof *parts);
  if (!parts) writer_check(s->w, sn_fail(SN_ERROR_MEMORY, "out of host memory"));
  for (size_t i = 0; parts && i < s->op->input_count; i++) parts[i] = step_input(s, i);
  wire whole =
      write_node(s->w, "Concat", SETTINGS(WHOLE("axis", step_whole(s, "axis"))), parts, parts ? s->op->input_count : 0);
  free(parts);
  return whole;
}

/* Indices. Sinter's broadcast along the other axes, and ONNX's do not. */

static wire spread(graph_writer *w, wire index, const affine_list *shape) {
  return write_op(w, "Expand", index, write_sizes(w, shape));
}

static wire gather(const export_step *s) {
  int64_t axis = step_whole(s, "axis");
  affine_list index = step_input_shape(s, 1), shape = step_shape(s);
  bool is_vector = true;
  for (int i = 0; i < index.count; i++) is_vector = is_vector && (i == axis || affine_is(index.at[i], 1));
  wire picks = is_vector ? write_op(s->w, "Reshape", step_input(s, 1), write_list(s->w, SN_DIMS(-1)))
                         : spread(s->w, step_input(s, 1), &shape);
  return write_node(s->w, is_vector ? "Gather" : "GatherElements", SETTINGS(WHOLE("axis", axis)),
                    WIRES(step_input(s, 0), picks));
}

static wire scatter_at(const export_step *s, wire index, size_t values) {
  affine_list shape = step_input_shape(s, values);
  return write_node(
      s->w, "ScatterElements",
      SETTINGS(WHOLE("axis", step_whole(s, "axis")), TEXT("reduction", step_whole(s, "add") ? "add" : "none")),
      WIRES(step_input(s, 0), spread(s->w, index, &shape), step_input(s, values)));
}

static wire scatter(const export_step *s) { return scatter_at(s, step_input(s, 1), 2); }

static wire update(const export_step *s) {
  int64_t axis = step_whole(s, "axis");
  affine length = step_input_shape(s, 1).at[axis], size = step_shape(s).at[axis];
  if (step_whole(s, "add") || !affine_is(step_sizes(s, "step").at[0], 1))
    return scatter_at(s, along_axis(s->w, slice_positions(s, length), length, s->op->shape.count, (int)axis), 1);
  affine start = step_sizes(s, "start").at[0], end = affine_plus(start, length, 1);
  wire parts[3];
  size_t count = 0;
  if (!affine_is(start, 0)) parts[count++] = cut(s->w, step_input(s, 0), axis, affine_of(0), start, 1);
  parts[count++] = step_input(s, 1);
  if (!affine_same(end, size)) parts[count++] = cut(s->w, step_input(s, 0), axis, end, size, 1);
  return write_node(s->w, "Concat", SETTINGS(WHOLE("axis", axis)), parts, count);
}

const export_row export_movement[] = {{"cast", cast, NULL},       {"reshape", reshape, NULL}, {"view", view, NULL},
                                      {"slice", slice, NULL},     {"concat", concat, NULL},   {"gather", gather, NULL},
                                      {"scatter", scatter, NULL}, {"update", update, NULL},   {0}};
