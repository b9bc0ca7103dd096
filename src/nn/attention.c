/* Multi-head attention. */
#include "nn/module.h"

#include <inttypes.h>

enum { QUERY, KEY, VALUE, INPUTS };

typedef struct {
  sn_tensor *joint_weight;    /* if all inputs have one width */
  sn_tensor *weights[INPUTS]; /* if not */
  sn_tensor *bias;
  sn_module *output;
  int64_t width, heads;
  double dropout;
} attention_layer;

/* The rows of a joint parameter for `count` inputs from `first`. */
static sn_tensor *rows_for(const attention_layer *self, sn_tensor *joint, int first, int count) {
  return joint && count < INPUTS ? sn_slice(joint, 0, first * self->width, (first + count) * self->width, 1) : joint;
}

/* Makes each input [batch, heads, length, head width]. Neighbours that are one tensor take one matmul. */
static void project(const attention_layer *self, sn_tensor *const inputs[INPUTS], sn_tensor *projected[INPUTS]) {
  for (int first = 0, count = 1; first < INPUTS; first += count) {
    for (count = 1; self->joint_weight && first + count < INPUTS && inputs[first + count] == inputs[first];) count++;
    sn_tensor *weight = self->joint_weight ? rows_for(self, self->joint_weight, first, count) : self->weights[first];
    sn_split(sn_linear(inputs[first], weight, rows_for(self, self->bias, first, count)), -1, NULL, (size_t)count,
             projected + first);
  }
  for (int i = 0; i < INPUTS; i++) {
    sn_dims shape = SN_DIMS(sn_size(inputs[i], 0), sn_size(inputs[i], 1), self->heads, self->width / self->heads);
    projected[i] = sn_transpose(sn_reshape(projected[i], shape), 1, 2);
  }
}

static sn_tensor *attend(const sn_module *module, sn_tensor *const inputs[INPUTS], const sn_attend_options *options) {
  const attention_layer *self = sn_module_data(module);
  sn_tensor *projected[INPUTS];
  project(self, inputs, projected);
  sn_attention_options settings = {.mask = options->mask,
                                   .key_lengths = options->key_lengths,
                                   .causal = options->causal,
                                   .window = options->window,
                                   .sequence_ids = options->sequence_ids,
                                   .dropout = sn_module_is_training(module) ? self->dropout : 0};
  sn_kv_cache *cache = options->caches ? options->caches[0] : NULL;
  if (options->caches && sn_kv_cache_append(cache, projected[KEY], projected[VALUE]) != SN_OK)
    return sn_last_error_tensor();
  sn_tensor *y = cache ? sn_kv_cache_attend(cache, projected[QUERY], &settings)
                       : sn_attention(projected[QUERY], projected[KEY], projected[VALUE], &settings);
  return sn_forward(self->output, sn_flatten(sn_transpose(y, 1, 2), 2, 3));
}

/* `settings` are sn_attend_options. A key that is left out is the query, and a value the key. */
static sn_status attention_forward(sn_module *module, sn_tensor *const *given, sn_tensor **outputs,
                                   const void *settings) {
  sn_attend_options options = OPTIONS_OR_DEFAULT(sn_attend_options, (const sn_attend_options *)settings);
  if (!RESERVED_IS_ZERO(options)) return sn_fail(SN_ERROR_ARGUMENT, "forward_attention: " RESERVED_TEXT);
  if (options.caches && options.key_lengths)
    return sn_fail(SN_ERROR_ARGUMENT, "forward_attention: the cache sets the key lengths");
  sn_tensor *inputs[INPUTS] = {given[QUERY]};
  for (int i = 0; i < INPUTS; i++) {
    if (i != QUERY) inputs[i] = given[i] ? given[i] : inputs[i - 1];
    if (sn_rank(inputs[i]) != 3)
      return sn_fail(SN_ERROR_SHAPE, "forward_attention: expected [batch, length, width], not %s",
                     nn_dims_words(sn_shape(inputs[i])).text);
  }
  outputs[0] = attend(module, inputs, &options);
  return SN_OK;
}

sn_tensor *sn_forward_attention(sn_module *module, sn_tensor *query, sn_tensor *key, sn_tensor *value,
                                const sn_attend_options *options) {
  if (sn_check(query) != SN_OK || sn_check(key) != SN_OK || sn_check(value) != SN_OK ||
      module_enter(module, module_runs_many(module, attention_forward), "forward_attention", "MultiheadAttention") !=
          SN_OK)
    return sn_last_error_tensor();
  sn_kv_cache *cache = options && options->caches ? options->caches[0] : NULL;
  int64_t cached = sn_kv_cache_length(cache);
  sn_tensor *y = module_first_output(module, (sn_tensor *[]){query, key, value}, INPUTS, options);
  if (sn_check(y) != SN_OK && sn_kv_cache_length(cache) > cached) sn_kv_cache_truncate(cache, cached);
  return y;
}

static sn_tensor *add_xavier(sn_module *module, const char *name, sn_device *device, int64_t out, int64_t in) {
  return layer_add_uniform(module, name, device, SN_DIMS(out, in), ((double)in + (double)out) / 6);
}

sn_module *sn_nn_attention(sn_device *device, int64_t width, int64_t heads, const sn_nn_attention_options *options) {
  sn_nn_attention_options settings = OPTIONS_OR_DEFAULT(sn_nn_attention_options, options);
  sn_module *module = sn_module_begin_many("MultiheadAttention", attention_forward, INPUTS, 1);
  attention_layer self = {.width = width, .heads = heads, .dropout = settings.dropout};
  int64_t key_width = settings.key_width ? settings.key_width : width;
  int64_t value_width = settings.value_width ? settings.value_width : width;
  layer_require_reserved(module, settings);
  layer_require_probability(module, settings.dropout);
  if (!layer_require_at_least(module, "the width", width, 1) ||
      !layer_require(module, heads > 0 && width % heads == 0, "%" PRId64 " heads do not divide the width %" PRId64,
                     heads, width))
    return sn_module_end(module, NULL, 0);
  if (key_width == width && value_width == width) {
    self.joint_weight = add_xavier(module, "in_proj_weight", device, INPUTS * width, width);
  } else {
    self.weights[QUERY] = add_xavier(module, "q_proj_weight", device, width, width);
    self.weights[KEY] = add_xavier(module, "k_proj_weight", device, width, key_width);
    self.weights[VALUE] = add_xavier(module, "v_proj_weight", device, width, value_width);
  }
  if (!settings.no_bias) self.bias = layer_add_constant(module, "in_proj_bias", device, SN_DIMS(INPUTS * width), 0);
  sn_nn_linear_options linear = {.no_bias = settings.no_bias};
  self.output = sn_module_add(module, "out_proj", sn_nn_linear(device, width, width, &linear));
  if (self.output && !settings.no_bias)
    layer_check(module, layer_restart(module_read(self.output)->tensors[1].variable, 0));
  sn_module_set_description(module, "%" PRId64 ", heads %" PRId64, width, heads);
  return sn_module_end(module, &self, sizeof self);
}
