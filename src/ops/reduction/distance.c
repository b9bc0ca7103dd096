/* Distances between all pairs of rows. They come from the differences, since a matrix product loses the digits of rows
 * that lie close together. The differences are fused into the sums, in the rule too, and so are never stored. */
#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

#include <math.h>

/* The inputs are [..., m, 1, width] and [..., 1, n, width], and the result keeps a last axis of 1. */
static tensor_type distance_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[0]);
  sn_dims other = sn_shape(call->inputs[1]);
  (void)shape_broadcast(&type.shape, &other, &type.shape);
  type.shape.at[type.shape.count - 1] = 1;
  return type;
}

static sn_tensor *compose_distance(composite_call *call) {
  const double *order = call->attributes;
  return sn_norm(sn_sub(call->inputs[0], call->inputs[1]), SN_DIMS(-1), *order, true);
}

static sn_tensor *slope_of_norm(sn_tensor *difference, sn_tensor *norm, double order) {
  if (order == 0) return times(sn_sign(difference), 0);
  if (order == 1) return sn_sign(difference);
  if (isinf(order)) return only_where(sn_equal(sn_abs(difference), norm), sn_sign(difference));
  sn_tensor *share = sn_div(difference, one_where(is_zero(norm), norm));
  if (order == 2) return share;
  return sn_mul(sn_sign(share), sn_pow_scalar(one_where(is_zero(share), sn_abs(share)), order - 1));
}

static void distance_gradient(rule_step *step) {
  const double *order = step->attributes;
  sn_tensor *slope = slope_of_norm(sn_sub(rule_input(step, 0), rule_input(step, 1)), rule_output(step), *order);
  if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(slope, step->gradient));
  if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(slope, sn_neg(step->gradient)));
}

static const composite distance = {.name = "cdist",
                                   .input_count = 2,
                                   .attribute_size = sizeof(double),
                                   .type = distance_type,
                                   .compose = compose_distance,
                                   .reverse = {distance_gradient, SAVE_INPUTS | SAVE_OUTPUT}};

sn_tensor *sn_cdist(sn_tensor *a, sn_tensor *b, double order) {
  op_call call = OP_CALL("cdist", a, b);
  if (!op_begin(&call) || !check_float(call.name, a) || !check_same_dtype(call.name, a, b) ||
      !check_room_for_axis(call.name, a) || !check_room_for_axis(call.name, b))
    return op_failed(&call);
  if (!(order >= 0)) return op_fail(&call, SN_ERROR_ARGUMENT, "cdist: the order is %g, not 0 or more", order);
  if (sn_rank(a) < 2 || sn_rank(b) < 2 || sn_size(a, -1) != sn_size(b, -1))
    return op_fail(&call, SN_ERROR_SHAPE, "cdist: %s and %s are not rows of one width", SHAPE_TEXT(sn_shape(a)),
                   SHAPE_TEXT(sn_shape(b)));
  sn_tensor *rows[] = {sn_unsqueeze(widened(a), -2), sn_unsqueeze(widened(b), -3)};
  sn_dims pairs;
  if (sn_check(rows[0]) != SN_OK || sn_check(rows[1]) != SN_OK || !check_broadcast(call.name, rows, 2, &pairs))
    return op_failed(&call);
  if (sn_size(a, -1) == 0) order = 1; /* every order gives 0, but some norms refuse an empty axis */
  sn_tensor *distances = sn_squeeze(apply_composite(&distance, rows, &order, NULL), SN_DIMS(-1));
  return op_end(&call, as_dtype(distances, autocast_raised_dtype(a)));
}
