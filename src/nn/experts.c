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

static sn_tensor *mixed(sn_tensor *y, sn_tensor *shares) {
  return sn_cast(sn_sum(sn_mul(y, sn_unsqueeze(shares, 2)), SN_DIMS(1), false), sn_dtype_of(y));
}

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
  outputs[0] = mixed(y, inputs[SHARES]);
  return SN_OK;
}

enum { GATE, UP, DOWN, STACKS };

typedef struct {
  sn_module *stacks[STACKS];
  sn_tensor *(*activation)(sn_tensor *x);
} quantized_layers;

static sn_tensor *through_stack(sn_module *stack, sn_tensor *x, sn_tensor *experts) {
  return module_first_output(stack, (sn_tensor *[]){x, experts}, 2, NULL);
}

static sn_tensor *through_stacks(const quantized_layers *self, sn_tensor *x, sn_tensor *experts) {
  sn_tensor *gate = self->activation(through_stack(self->stacks[GATE], x, experts));
  return through_stack(self->stacks[DOWN], sn_mul(gate, through_stack(self->stacks[UP], x, experts)), experts);
}

/* Sorts the choices into tiles of `height` rows, each of one expert, so that a matrix is decoded once for a tile and
 * not once for a token. An expert's last tile is filled up, so there is at most one more tile for each expert. */
static sn_tensor *through_tiles(const quantized_layers *self, sn_tensor *tokens, sn_tensor *given, int64_t experts,
                                int64_t height) {
  sn_device *device = sn_device_of(tokens);
  int64_t count = sn_element_count(given), tiles = count / height + experts, width = sn_size(tokens, 1);
  sn_tensor *choices = sn_flatten(given, 0, 1), *order = sn_argsort(choices, 0, false);
  sn_tensor *sizes = sn_bincount(choices, NULL, experts);
  sn_tensor *gaps = sn_remainder_scalar(sn_neg(sizes), (double)height), *gaps_before = sn_cumsum(gaps, 0, false, false);
  sn_tensor *places = sn_add(sn_argsort(order, 0, false), sn_index_select(gaps_before, 0, choices));
  sn_tensor *owners = sn_floor_div_scalar(sn_arange(device, 0, (double)count, 1, SN_I64), (double)sn_size(given, 1));
  sn_tensor *empty = sn_zeros(device, SN_DIMS(tiles * height), SN_I64);
  sn_tensor *rows = sn_index_select(tokens, 0, sn_scatter(empty, 0, places, owners));
  sn_tensor *of_tiles = sn_slice(sn_scatter(empty, 0, places, sn_cast(choices, SN_I64)), 0, 0, tiles * height, height);
  sn_tensor *y = through_stacks(self, sn_reshape(rows, SN_DIMS(tiles, height, width)), of_tiles);
  return sn_index_select(sn_flatten(y, 0, 1), 0, places);
}

static sn_status quantized_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                   const void *settings) {
  enum { LEAST_HEIGHT = 4, MOST_HEIGHT = 128 };
  (void)settings;
  const quantized_layers *self = sn_module_data(module);
  if (module_check_tensors(inputs, EXPERT_INPUTS, EXPERT_INPUTS, "the caller") != SN_OK) return sn_last_status();
  int64_t count = sn_size(inputs[CHOICES], 0), chosen = sn_size(inputs[CHOICES], 1), width = sn_size(inputs[TOKENS], 1);
  int64_t experts = sn_size(sn_module_quantized_weight(self->stacks[DOWN]).codes, 0), height = 1;
  while (height < MOST_HEIGHT && 4 * height * experts <= count * chosen) height *= 2;
  sn_tensor *y = height >= LEAST_HEIGHT
                     ? through_tiles(self, inputs[TOKENS], inputs[CHOICES], experts, height)
                     : through_stacks(self, sn_reshape(inputs[TOKENS], SN_DIMS(count, 1, 1, width)), inputs[CHOICES]);
  outputs[0] = mixed(sn_reshape(y, SN_DIMS(count, chosen, width)), inputs[SHARES]);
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

/* Sets `shape` to that of the gate's stack. */
static sn_module *join_stacks(sn_module *const stacks[STACKS], const sn_nn_mixture_options *options, sn_dims *shape) {
  static const char *const names[STACKS] = {"gate_proj", "up_proj", "down_proj"};
  sn_module *module = sn_module_begin_many("Experts", quantized_forward, EXPERT_INPUTS, 1);
  quantized_layers self = {.activation = options->activation ? options->activation : sn_silu};
  for (int i = 0; i < STACKS; i++) {
    self.stacks[i] = sn_module_add(module, names[i], stacks[i]);
    const sn_quantized *weight = self.stacks[i] ? quantized_layer_weight(self.stacks[i]) : NULL;
    sn_dims own = weight ? sn_quantized_shape(*weight) : SN_SCALAR;
    if (i == GATE) *shape = own;
    sn_dims expected = i == DOWN ? SN_DIMS(shape->at[0], shape->at[2], shape->at[1]) : *shape;
    if (layer_require(module, own.count == 3, "%s is no layer of quantized experts", names[i]))
      layer_require(module, nn_same_dims(own, expected), "%s stands for %s but should be %s", names[i],
                    nn_dims_words(own).text, nn_dims_words(expected).text);
  }
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_quantized_mixture(sn_module *router, sn_module *gate, sn_module *up, sn_module *down, int64_t chosen,
                                   const sn_nn_mixture_options *options) {
  sn_nn_mixture_options settings = OPTIONS_OR_DEFAULT(sn_nn_mixture_options, options);
  sn_module *module = sn_module_begin_many("MixtureOfExperts", mixture_forward, 1, 2);
  mixture self = {.gate = sn_module_add(module, "gate", router), .chosen = chosen, .raw_shares = settings.raw_shares};
  sn_dims shape = SN_SCALAR;
  self.experts = sn_module_add(module, "experts", join_stacks((sn_module *[]){gate, up, down}, &settings, &shape));
  self.width = shape.at[2];
  if (layer_is_sound(module) && layer_require_reserved(module, settings) &&
      layer_require_at_least(module, "width", self.width, 1) && layer_require_at_least(module, "chosen", chosen, 1) &&
      layer_require_at_least(module, "experts", shape.at[0], chosen)) {
    sn_dims expected = SN_DIMS(shape.at[0], self.width);
    layer_require(module, nn_same_dims(sn_shape(sn_module_matrix(self.gate, SN_F32)), expected),
                  "the router should be a linear layer of %s", nn_dims_words(expected).text);
  }
  sn_module_set_description(module, "%" PRId64 " of %" PRId64, chosen, shape.at[0]);
  return sn_module_end(module, &self, sizeof self);
}
