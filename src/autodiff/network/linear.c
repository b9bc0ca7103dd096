/* The rules of linear maps and convolutions. */
#include "autodiff/rules.h"
#include "ops/network/convolution.h"

GRADIENT(linear) {
  sn_dims shape = rule_shape(step, 0), weight = rule_shape(step, 1);
  int64_t count = shape_elements_on(&shape, all_axes(shape.count - 1));
  sn_tensor *rows = as_shape(step->gradient, SN_DIMS(count, weight.at[0]));
  /* The sum comes first, so that it can join the kernel that makes the gradient. */
  if (rule_wants(step, 2)) rule_give(step, 2, step->gradient);
  if (rule_wants(step, 1))
    rule_give(step, 1,
              sn_matmul(sn_transpose(rows, 0, 1), as_shape(rule_input(step, 0), SN_DIMS(count, weight.at[1]))));
  /* The input's gradient comes last, next to the kernel that reads it, so that a back end can join the two. */
  if (rule_wants(step, 0)) rule_give(step, 0, as_shape(sn_matmul(rows, rule_input(step, 1)), shape));
}

GRADIENT(convolution) {
  const convolution *forward = step->attributes;
  if (rule_wants(step, CONV_BIAS)) {
    axis_set others = all_axes(FIRST_SPATIAL_AXIS + forward->all.axes) & ~2U;
    rule_give(step, CONV_BIAS, sn_sum(step->gradient, axes_listed(others), false));
  }
  for (conv_role role = CONV_X; role <= CONV_Y; role++) {
    if (!rule_wants(step, role)) continue;
    conv_role other = CONV_X + CONV_WEIGHT + CONV_Y - role - forward->result;
    sn_tensor *operands[CONV_ROLE_COUNT] = {NULL};
    operands[forward->result] = step->gradient;
    operands[other] = rule_input(step, other);
    convolution backward = *forward;
    backward.result = role;
    rule_give(step, role, convolve("conv", &backward, operands));
  }
}
