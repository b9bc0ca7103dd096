/* The gradients of views, slices, joins and indexing. */
#include "autodiff/rules.h"
#include "ops/shape/view.h"

GRADIENT(reshape) { rule_give(step, 0, as_shape(step->gradient, rule_shape(step, 0))); }
GRADIENT(expand) { rule_give(step, 0, step->gradient); }
GRADIENT(flip) { rule_give(step, 0, sn_flip(step->gradient, axes_listed(*(const axis_set *)step->attributes))); }

GRADIENT(roll) {
  const int64_t *axis_and_shift = step->attributes;
  rule_give(step, 0, sn_roll(step->gradient, (int)axis_and_shift[0], -axis_and_shift[1]));
}

GRADIENT(permute) {
  const sn_dims *order = step->attributes;
  sn_dims inverse = *order;
  for (int i = 0; i < order->count; i++) inverse.at[order->at[i]] = i;
  rule_give(step, 0, sn_permute(step->gradient, inverse));
}

/* The same view of the positions says where each element came from. Windows may overlap, so the gradients add. */
GRADIENT(strided) {
  const strided_view *view = step->attributes;
  sn_dims shape = rule_shape(step, 0), flat = SN_DIMS(shape_elements(&view->shape));
  int64_t count = shape_elements(&shape);
  sn_tensor *positions = record_iota(sn_device_of(step->gradient), shape, index_dtype(count));
  sn_tensor *sources = as_shape(record_view(positions, view->shape, view->strides, view->offset), flat);
  sn_tensor *g = as_shape(step->gradient, flat);
  rule_give(step, 0, as_shape(scatter_in_range(zeros_shaped(g, SN_DIMS(count)), 0, sources, g, true), shape));
}

GRADIENT(slice) {
  const span *part = step->attributes;
  rule_give_slice(step, 0, step->gradient, part->axis, part->start, part->step);
}

GRADIENT(slice_add) {
  if (rule_wants(step, 1)) rule_give(step, 1, take_span(step->gradient, *(const span *)step->attributes));
  rule_give(step, 0, step->gradient);
}

GRADIENT(slice_assign) {
  sn_tensor *g = step->gradient;
  span part = *(const span *)step->attributes;
  if (rule_wants(step, 1)) rule_give(step, 1, take_span(g, part));
  if (rule_wants(step, 0)) rule_give(step, 0, put_span(g, part, zeros_shaped(g, rule_shape(step, 1)), false));
}

static int axis_of(const rule_step *step) { return *(const int *)step->attributes; }

GRADIENT(cat) {
  int64_t start = 0;
  for (size_t i = 0; i < step->past->input_count; i++) {
    int64_t length = rule_shape(step, i).at[axis_of(step)];
    if (rule_wants(step, i)) rule_give(step, i, narrowed(step->gradient, axis_of(step), length ? start : 0, length));
    start += length;
  }
}

GRADIENT(gather) { rule_give_gathered(step, 0, step->gradient, axis_of(step), rule_input(step, 1)); }

GRADIENT(scatter_add) {
  if (rule_wants(step, 2)) rule_give(step, 2, gather_in_range(step->gradient, axis_of(step), rule_input(step, 1)));
  rule_give(step, 0, step->gradient);
}

GRADIENT(scatter) {
  sn_tensor *g = step->gradient, *index = rule_input(step, 1);
  if (rule_wants(step, 2)) rule_give(step, 2, gather_in_range(g, axis_of(step), index));
  if (rule_wants(step, 0))
    rule_give(step, 0, scatter_in_range(g, axis_of(step), index, zeros_shaped(g, rule_shape(step, 2)), false));
}
