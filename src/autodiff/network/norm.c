#include "ops/network/norm.h"
#include "autodiff/rules.h"

/* Whether a parameter has one value for each set of statistics, as in batch norm. */
static bool parameters_follow_statistics(const normalization *norm) {
  sn_dims reduced = shape_reduced(norm->shape, norm->axes, true);
  return shape_equal(&reduced, &norm->parameter_shape);
}

static void give_parameter(rule_step *step, size_t input, sn_tensor *terms) {
  const normalization *norm = step->attributes;
  int leading = norm->shape.count - norm->parameter_shape.count;
  axis_set axes = 0;
  for (int i = 0; i < norm->shape.count; i++)
    if (sn_size(terms, i) != 1 && (i < leading || norm->parameter_shape.at[i - leading] == 1)) axes |= 1U << i;
  rule_give(step, input, as_shape(axes ? sum_over(terms, axes) : terms, rule_shape(step, input)));
}

/* With g the gradient of `normal`, that of x is scale * (g - mean(g) - normal * mean(g * normal)). */
GRADIENT(normalization) {
  const normalization *norm = step->attributes;
  sn_tensor *gradient = widened(as_shape(step->gradient, norm->shape));
  norm_statistics statistics = statistics_of(norm, rule_input(step, NORM_X));
  sn_tensor *weight = norm_parameter(norm, rule_input(step, NORM_WEIGHT));
  sn_tensor *for_bias = gradient, *for_weight = NULL;

  if (rule_wants(step, NORM_X)) {
    /* Then the weight can stay outside the two sums, which are the parameters' gradients too. */
    bool shared_sums = parameters_follow_statistics(norm);
    sn_tensor *inner = shared_sums ? gradient : product_of(gradient, weight);
    sn_tensor *sum = norm->centered ? sum_over(inner, norm->axes) : NULL;
    sn_tensor *aligned = sum_over(sn_mul(inner, statistics.normal), norm->axes);
    if (sum) inner = sn_sub(inner, norm_average(norm, sum));
    inner = sn_sub(inner, sn_mul(statistics.normal, norm_average(norm, aligned)));
    sn_tensor *factor = shared_sums ? product_of(statistics.scale, weight) : statistics.scale;
    rule_give(step, NORM_X, as_shape(sn_mul(inner, factor), rule_shape(step, NORM_X)));
    if (shared_sums) {
      for_bias = sum;
      for_weight = aligned;
    }
  }
  if (rule_wants(step, NORM_WEIGHT))
    give_parameter(step, NORM_WEIGHT, for_weight ? for_weight : sn_mul(gradient, statistics.normal));
  if (rule_wants(step, NORM_BIAS)) give_parameter(step, NORM_BIAS, for_bias);
}
