/* A mixture of experts. The tokens' choices are sorted by expert, so that two grouped matmuls serve all the experts.
 * Nothing is read back, and no shape depends on the routing. */
#include "nn/module.h"

#include <inttypes.h>

/* Tokens [count, width]; their experts and those experts' shares, both [count, chosen]. */
enum { TOKENS, CHOICES, SHARES, EXPERT_INPUTS };

typedef struct {
  sn_tensor *gate_and_up, *down;
  sn_tensor *(*activation)(sn_tensor *x);
} expert_layers;

static sn_status experts_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                 const void *settings) {
  (void)settings;
  const expert_layers *self = sn_module_data(module);
  if (module_check_tensors(inputs, EXPERT_INPUTS, EXPERT_INPUTS, "the caller") != SN_OK) return sn_last_status();
  int64_t count = sn_size(inputs[CHOICES], 0), chosen = sn_size(inputs[CHOICES], 1);
  sn_tensor *choices = sn_flatten(inputs[CHOICES], 0, 1), *order = sn_argsort(choices, 0, false);
  sn_tensor *sizes = sn_bincount(choices, NULL, sn_size(self->down, 0)), *halves[2];
  sn_tensor *sorted = sn_index_select(inputs[TOKENS], 0, sn_floor_div_scalar(order, (double)chosen));
  sn_split(sn_grouped_matmul(sorted, sn_transpose(self->gate_and_up, 1, 2), sizes), 1, NULL, 2, halves);
  sn_tensor *y =
      sn_grouped_matmul(sn_mul(self->activation(halves[0]), halves[1]), sn_transpose(self->down, 1, 2), sizes);
  y = sn_reshape(sn_index_select(y, 0, sn_argsort(order, 0, false)), SN_DIMS(count, chosen, sn_size(self->down, 1)));
  outputs[0] = sn_cast(sn_sum(sn_mul(y, sn_unsqueeze(inputs[SHARES], 2)), SN_DIMS(1), false), sn_dtype_of(y));
  return SN_OK;
}

typedef struct {
  sn_module *gate, *experts;
  int64_t width, chosen;
  bool raw_shares;
} mixture;

/* Switch Transformers' loss: the number of experts times the sum of each one's load and mean probability multiplied. */
static sn_tensor *balancing_loss(sn_tensor *probabilities, sn_tensor *choices) {
  double tokens = (double)sn_size(probabilities, 0);
  int64_t experts = sn_size(probabilities, 1);
  sn_tensor *loads = sn_bincount(sn_flatten(choices, 0, 1), NULL, experts);
  sn_tensor *products = sn_mul(loads, sn_sum(probabilities, SN_DIMS(0), false));
  return sn_mul_scalar(sn_sum(products, SN_ALL_AXES, false), tokens > 0 ? (double)experts / (tokens * tokens) : 0);
}

static sn_status mixture_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                 const void *settings) {
  (void)settings;
  const mixture *self = sn_module_data(module);
  sn_tensor *x = inputs[0], *routed[EXPERT_INPUTS];
  if (sn_rank(x) == 0 || sn_size(x, -1) != self->width)
    return sn_fail(SN_ERROR_SHAPE, "MixtureOfExperts: expected [..., %" PRId64 "], not %s", self->width,
                   nn_dims_words(sn_shape(x)).text);
  routed[TOKENS] = sn_reshape(x, SN_DIMS(sn_element_count(x) / self->width, self->width));
  sn_tensor *scores = sn_forward(self->gate, routed[TOKENS]);
  sn_tensor *probabilities = sn_softmax(sn_dtype_of(scores) == SN_F64 ? scores : sn_cast(scores, SN_F32), 1);
  routed[SHARES] = sn_topk(probabilities, 1, self->chosen, true, &routed[CHOICES]);
  if (!self->raw_shares) routed[SHARES] = sn_div(routed[SHARES], sn_sum(routed[SHARES], SN_DIMS(1), true));
  outputs[0] = sn_reshape(module_first_output(self->experts, routed, EXPERT_INPUTS, NULL), sn_shape(x));
  outputs[1] = balancing_loss(probabilities, routed[CHOICES]);
  return SN_OK;
}

static sn_module *make_experts(sn_device *device, int64_t width, int64_t hidden, int64_t count,
                               const sn_nn_mixture_options *options) {
  sn_module *module = sn_module_begin_many("Experts", experts_forward, EXPERT_INPUTS, 1);
  expert_layers self = {.activation = options->activation ? options->activation : sn_silu};
  self.gate_and_up =
      layer_add_uniform(module, "gate_up_proj", device, SN_DIMS(count, 2 * hidden, width), (double)width);
  self.down = layer_add_uniform(module, "down_proj", device, SN_DIMS(count, width, hidden), (double)hidden);
  sn_module_set_description(module, "%" PRId64 " x %" PRId64 " -> %" PRId64 " -> %" PRId64, count, width, hidden,
                            width);
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_mixture_of_experts(sn_device *device, int64_t width, int64_t hidden, int64_t experts, int64_t chosen,
                                    const sn_nn_mixture_options *options) {
  sn_nn_mixture_options settings = OPTIONS_OR_DEFAULT(sn_nn_mixture_options, options);
  sn_module *module = sn_module_begin_many("MixtureOfExperts", mixture_forward, 1, 2);
  mixture self = {.width = width, .chosen = chosen, .raw_shares = settings.raw_shares};
  if (layer_require_reserved(module, settings) && layer_require_at_least(module, "width", width, 1) &&
      layer_require_at_least(module, "hidden", hidden, 1) && layer_require_at_least(module, "chosen", chosen, 1) &&
      layer_require_at_least(module, "experts", experts, chosen)) {
    self.gate =
        sn_module_add(module, "gate", sn_nn_linear(device, width, experts, &(sn_nn_linear_options){.no_bias = true}));
    self.experts = sn_module_add(module, "experts", make_experts(device, width, hidden, experts, &settings));
  }
  sn_module_set_description(module, "%" PRId64 " of %" PRId64, chosen, experts);
  return sn_module_end(module, &self, sizeof self);
}
