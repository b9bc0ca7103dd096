/* The gradients of attention. With the weights P, the dropout factors D and the gradient G of the result O:
 *   centre = sum(G O);  dS = P (D (G V^T) - centre);  dQ = scale dS K;  dK = scale dS^T Q;  dV = (P D)^T G.
 * Under a soft cap, dS is multiplied by the cap's slope for dQ and dK.
 * A sink is a score whose value is zero, so its gradient is -centre times its weight.
 *
 * They are the results of a second composite op. That one has no rule, so higher derivatives use its composition. */
#include "ops/attention/attention.h"

typedef struct {
  attention_attributes forward;
  int64_t for_mask, for_sinks; /* those gradients are wanted */
} backward_attributes;

/* The result is the gradient of q, and these are the further results. */
enum { OF_K, OF_V, OF_MASK, OF_SINKS };

/* Both are [batch, heads, queries, 1]. */
static sn_tensor *sinks_gradient(sn_tensor *sink_weight, sn_tensor *centre) {
  return sn_neg(sn_sum(sn_mul(sink_weight, centre), SN_DIMS(0, 2, 3), false));
}

static sn_tensor *compose_backward(composite_call *call) {
  const backward_attributes *how = call->attributes;
  sn_dtype dtype = call->type.dtype;
  attention_terms terms = attention_compose(call);
  sn_tensor *gradient = attention_grouped(call, widened(call->inputs[ATTENTION_OUT_GRADIENT]));
  sn_tensor *dropped = attention_grouped(call, attention_drop(call, terms.weights));
  call->more[OF_V] = as_dtype(sn_matmul(sn_transpose(dropped, 2, 3), gradient), dtype);
  sn_tensor *pulls = attention_drop(call, attention_ungrouped(call, sn_matmul(gradient, sn_transpose(terms.v, 2, 3))));
  sn_tensor *centre = sn_sum(sn_mul(terms.weights, pulls), SN_DIMS(3), true);
  sn_tensor *of_scores = sn_mul(terms.weights, sn_sub(pulls, centre));
  sn_tensor *uncapped = terms.cap_slopes ? sn_mul(of_scores, terms.cap_slopes) : of_scores;
  sn_tensor *of_dots = attention_grouped(call, sn_mul_scalar(uncapped, how->forward.scale));
  sn_tensor *of_q = as_dtype(attention_ungrouped(call, sn_matmul(of_dots, terms.k)), dtype);
  call->more[OF_K] = as_dtype(sn_matmul(sn_transpose(of_dots, 2, 3), terms.q), dtype);
  if (how->for_mask) call->more[OF_MASK] = of_scores;
  if (how->for_sinks) call->more[OF_SINKS] = sinks_gradient(terms.sink_weight, centre);
  return of_q;
}

static sn_tensor *sinks_gradient_from_log_sum(const composite_call *call) {
  sn_tensor *const *inputs = call->inputs, *log_sum = inputs[ATTENTION_LOG_SUM];
  sn_tensor *products =
      sn_mul(widened(inputs[ATTENTION_OUT_GRADIENT]), widened(sn_transpose(inputs[ATTENTION_OUT], 1, 2)));
  sn_tensor *log_weight = sn_unsqueeze(inputs[ATTENTION_SINKS], 1);
  int64_t queries = call->type.shape.at[2];
  if (attention_splits_log_sum(call)) log_weight = sn_sub(log_weight, sn_slice(log_sum, 2, queries, SN_END, 1));
  log_weight = sn_sub(log_weight, sn_slice(log_sum, 2, 0, queries, 1));
  return sinks_gradient(sn_unsqueeze(sn_exp(log_weight), 3), sn_sum(products, SN_DIMS(3), true));
}

/* It needs what the forward kernel wrote. */
static sn_tensor *backward_kernel(composite_call *call) {
  const backward_attributes *how = call->attributes;
  if (!call->inputs[ATTENTION_OUT]) return NULL;
  sn_tensor *inputs[ATTENTION_LOG_SUM + 1];
  memcpy((void *)inputs, (const void *)call->inputs, sizeof inputs);
  inputs[ATTENTION_OUT_GRADIENT] = sn_transpose(inputs[ATTENTION_OUT_GRADIENT], 1, 2);
  tensor_type outputs[4] = {[3] = {shape_with(call->type.shape, 3, sn_size(inputs[ATTENTION_K], 2)), call->type.dtype}};
  for (int role = ATTENTION_Q; role <= ATTENTION_V; role++) {
    sn_dims shape = sn_shape(inputs[role]);
    outputs[role] = (tensor_type){SN_DIMS(shape.at[0], shape.at[2], shape.at[1], shape.at[3]), call->type.dtype};
  }
  named_call named = {KERNEL_ATTENTION_BACKWARD, {.attention = how->forward}, inputs, COUNT_OF(inputs), outputs, 3};
  named.attributes.attention.gives_scores = how->for_mask;
  named.output_count += (size_t)how->for_mask;
  sn_tensor *of_q = attention_record(&named, call->more);
  if (!of_q) return NULL;
  of_q = sn_transpose(of_q, 1, 2);
  for (int i = OF_K; i <= OF_V; i++) call->more[i] = sn_transpose(call->more[i], 1, 2);
  if (how->for_mask) call->more[OF_MASK] = widened(call->more[OF_MASK]);
  if (how->for_sinks) call->more[OF_SINKS] = sinks_gradient_from_log_sum(call);
  return of_q;
}

static const composite attention_backward = {.name = "attention",
                                             .input_count = ATTENTION_LOG_SUM + 1,
                                             .attribute_size = sizeof(backward_attributes),
                                             .type = like_first_input,
                                             .compose = compose_backward,
                                             .kernel = backward_kernel};

void attention_gradient(rule_step *step) {
  if (rule_shape(step, ATTENTION_K).at[2] == 0) {
    rule_give_zeros(step);
    return;
  }
  sn_tensor *inputs[ATTENTION_LOG_SUM + 1] = {[ATTENTION_OUT] = rule_input(step, ATTENTION_INPUT_COUNT),
                                              [ATTENTION_OUT_GRADIENT] = step->gradient,
                                              [ATTENTION_LOG_SUM] = rule_input(step, ATTENTION_INPUT_COUNT + 1)};
  for (size_t role = 0; role < ATTENTION_INPUT_COUNT; role++) inputs[role] = rule_input(step, role);
  backward_attributes how = {*(const attention_attributes *)step->attributes, rule_wants(step, ATTENTION_MASK),
                             rule_wants(step, ATTENTION_SINKS)};
  sn_tensor *more[COMPOSITE_MAX_MORE], *of_q = apply_composite(&attention_backward, inputs, &how, more);
  rule_give(step, ATTENTION_Q, of_q);
  if (tensor_failed(of_q)) return;
  rule_give(step, ATTENTION_K, more[OF_K]);
  rule_give(step, ATTENTION_V, more[OF_V]);
  if (how.for_mask) rule_give(step, ATTENTION_MASK, more[OF_MASK]);
  if (how.for_sinks) rule_give(step, ATTENTION_SINKS, more[OF_SINKS]);
}
