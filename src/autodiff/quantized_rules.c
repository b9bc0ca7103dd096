/* The rule of products with quantized weights. */
#include "autodiff/rules.h"
#include "ops/quantized/quantized.h"

/* `terms` has one term for each element of the matrices that were used. */
static void give_to_groups(rule_step *step, size_t input, sn_tensor *terms, sn_tensor *experts) {
  sn_dims shape = rule_shape(step, input);
  if (experts) shape.at[0] = sn_size(experts, 0);
  sn_tensor *sums = as_shape(as_dtype(sn_sum(terms, SN_DIMS(1, 2), false), rule_dtype(step, input)), shape);
  if (experts)
    rule_give_gathered(step, input, sums, 0, as_shape(experts, SN_DIMS(shape.at[0], 1, 1)));
  else
    rule_give(step, input, sums);
}

/* The gradient of the values that the weight stands for, as a stack of matrices. */
static sn_tensor *gradient_of_values(const rule_step *step, const quantized_attributes *forward) {
  sn_dims shape = rule_shape(step, QUANTIZED_X);
  int64_t batch = forward->has_experts ? shape.at[0] : 1;
  int64_t m = forward->has_experts ? shape.at[1] : shape_elements_on(&shape, all_axes(shape.count - 1));
  sn_tensor *x = as_shape(rule_input(step, QUANTIZED_X), SN_DIMS(batch, m, shape.at[shape.count - 1]));
  sn_tensor *dy = as_shape(step->gradient, SN_DIMS(batch, m, sn_size(step->gradient, -1)));
  return widened(forward->transposed ? sn_matmul(sn_transpose(dy, 1, 2), x) : sn_matmul(sn_transpose(x, 1, 2), dy));
}

GRADIENT(quantized_product) {
  const quantized_attributes *forward = step->attributes;
  sn_quantized weight = {rule_input(step, QUANTIZED_CODES), rule_input(step, QUANTIZED_SCALES),
                         rule_input(step, QUANTIZED_BIASES), (int)forward->bits, (int)forward->group_size};
  sn_tensor *experts = rule_input(step, QUANTIZED_EXPERTS);
  if (rule_wants(step, QUANTIZED_BIAS)) rule_give(step, QUANTIZED_BIAS, step->gradient);
  if (rule_wants(step, QUANTIZED_X))
    rule_give(step, QUANTIZED_X,
              quantized_product(step->gradient, &weight, experts, NULL, !forward->transposed, false));
  if (!rule_wants(step, QUANTIZED_SCALES) && !rule_wants(step, QUANTIZED_BIASES)) return;

  sn_tensor *values = gradient_of_values(step, forward);
  if (experts) weight = quantized_rows(&weight, experts);
  sn_tensor *codes = sn_check(values) != SN_OK          ? values
                     : sn_check(weight.scales) != SN_OK ? weight.scales
                                                        : unpacked_codes(&weight, sn_dtype_of(values));
  values = tensor_failed(codes) ? codes : as_shape(values, sn_shape(codes));
  if (rule_wants(step, QUANTIZED_SCALES)) give_to_groups(step, QUANTIZED_SCALES, sn_mul(values, codes), experts);
  if (rule_wants(step, QUANTIZED_BIASES)) give_to_groups(step, QUANTIZED_BIASES, values, experts);
}
