/* The gradients of attention. With the weights P, the dropout factors D and the gradient G of the result O:
 *   centre = sum(G O);  dS = P (D (G V^T) - centre);  dQ = scale dS K;  dK = scale dS^T Q;  dV = (P D)^T G.
 * A sink is a score whose value is zero, so its gradient is -centre times its weight. */
#include "autodiff/rules.h"
#include "ops/attention/attention.h"

/* Both are [batch, heads, queries, 1]. */
static void give_to_sinks(rule_step *step, sn_tensor *sink_weight, sn_tensor *centre) {
  rule_give(step, ATTENTION_SINKS, sn_neg(sn_sum(sn_mul(sink_weight, centre), SN_DIMS(0, 2, 3), false)));
}

static bool give_by_kernel(rule_step *step, attention_inputs inputs) {
  sn_tensor *results[3];
  inputs.at[ATTENTION_OUT_GRADIENT] = sn_transpose(step->gradient, 1, 2);
  named_call call = attention_call(KERNEL_ATTENTION_BACKWARD, &inputs);
  call.output_count = 3;
  for (size_t i = 0; i < 3; i++) {
    sn_dims shape = rule_shape(step, i);
    call.outputs[i].shape = SN_DIMS(shape.at[0], shape.at[2], shape.at[1], shape.at[3]);
    call.outputs[i].dtype = rule_dtype(step, i);
  }
  if (!record_named(&call, results)) return false;
  for (size_t i = 0; i < 3; i++)
    if (rule_wants(step, i)) rule_give(step, i, sn_transpose(results[i], 1, 2));
  if (!rule_wants(step, ATTENTION_SINKS)) return true;
  sn_tensor *products = sn_mul(widened(step->gradient), widened(sn_transpose(inputs.at[ATTENTION_OUT], 1, 2)));
  sn_tensor *log_weight = sn_unsqueeze(inputs.at[ATTENTION_SINKS], 1), *log_sum = inputs.at[ATTENTION_LOG_SUM];
  int64_t queries = sn_size(step->gradient, 2);
  if (attention_splits_log_sum(&inputs)) log_weight = sn_sub(log_weight, sn_slice(log_sum, 2, queries, SN_END, 1));
  log_weight = sn_sub(log_weight, sn_slice(log_sum, 2, 0, queries, 1));
  give_to_sinks(step, sn_unsqueeze(sn_exp(log_weight), 3), sn_sum(products, SN_DIMS(3), true));
  return true;
}

static void give_by_composition(rule_step *step, const attention_inputs *inputs) {
  attention_terms terms = attention_compose(inputs);
  sn_tensor *gradient = attention_grouped(inputs, widened(step->gradient));
  if (rule_wants(step, ATTENTION_V)) {
    sn_tensor *dropped = attention_grouped(inputs, attention_drop(inputs, terms.weights));
    rule_give(step, ATTENTION_V, sn_matmul(sn_transpose(dropped, 2, 3), gradient));
  }
  sn_tensor *pulls =
      attention_drop(inputs, attention_ungrouped(inputs, sn_matmul(gradient, sn_transpose(terms.v, 2, 3))));
  sn_tensor *centre = sn_sum(sn_mul(terms.weights, pulls), SN_DIMS(3), true);
  sn_tensor *of_scores = sn_mul(terms.weights, sn_sub(pulls, centre));
  sn_tensor *of_dots = attention_grouped(inputs, sn_mul_scalar(of_scores, inputs->options.scale));
  if (rule_wants(step, ATTENTION_Q))
    rule_give(step, ATTENTION_Q, attention_ungrouped(inputs, sn_matmul(of_dots, terms.k)));
  if (rule_wants(step, ATTENTION_K)) rule_give(step, ATTENTION_K, sn_matmul(sn_transpose(of_dots, 2, 3), terms.q));
  if (rule_wants(step, ATTENTION_MASK)) rule_give(step, ATTENTION_MASK, of_scores);
  if (rule_wants(step, ATTENTION_SINKS)) give_to_sinks(step, terms.sink_weight, centre);
}

GRADIENT(attention) {
  attention_inputs inputs = {.options = *(const attention_attributes *)step->attributes};
  sn_tensor *same_everywhere = NULL; /* an error, or the zero that an empty sum gives */
  if (!sn_element_count(step->gradient) || !rule_shape(step, ATTENTION_K).at[2])
    same_everywhere = constant_like(step->gradient, 0);
  for (size_t role = 0; role < ATTENTION_INPUT_COUNT; role++) {
    inputs.at[role] = rule_input(step, role);
    if (inputs.at[role] && tensor_failed(inputs.at[role])) same_everywhere = inputs.at[role];
  }
  if (same_everywhere) {
    for (size_t role = 0; role <= ATTENTION_SINKS; role++) rule_give(step, role, same_everywhere);
    return;
  }
  bool kernel_serves = inputs.at[ATTENTION_OUT] && !sn_grad_enabled() && !rule_wants(step, ATTENTION_MASK);
  if (!kernel_serves || !give_by_kernel(step, inputs)) give_by_composition(step, &inputs);
}
