/* Linear and embedding layers. */
#include "nn/module.h"

#include <inttypes.h>

static sn_tensor *add_given(sn_module *module, const char *name, sn_tensor *value, sn_dims shape) {
  sn_tensor *added = sn_module_add_parameter(module, name, value);
  if (added)
    layer_require(module, nn_same_dims(sn_shape(added), shape), "the %s is %s but should be %s", name,
                  nn_dims_words(sn_shape(added)).text, nn_dims_words(shape).text);
  return added;
}

typedef struct {
  sn_tensor *weight, *bias;
  bool transposed;
} linear_layer;

static sn_tensor *apply_linear(const void *data, sn_tensor *x) {
  const linear_layer *self = data;
  if (!self->transposed) return sn_linear(x, self->weight, self->bias);
  sn_tensor *weight = sn_transpose(self->weight, 0, 1), *y = sn_linear(x, weight, self->bias);
  if (sn_check(weight) == SN_OK) sn_release(weight);
  return y;
}

static sn_tensor *linear_forward(sn_module *module, sn_tensor *x) { return apply_linear(sn_module_data(module), x); }

bool linear_is_transposed(const sn_module *module) {
  return module_runs(module, linear_forward) && ((const linear_layer *)sn_module_data(module))->transposed;
}

sn_tensor *linear_weight(const sn_module *module) {
  return module_runs(module, linear_forward) ? ((const linear_layer *)sn_module_data(module))->weight : NULL;
}

static sn_module *end_linear(sn_module *module, linear_layer self, int64_t in, int64_t out) {
  layer_set_direct(module, apply_linear);
  sn_module_set_description(module, "%" PRId64 " -> %" PRId64 "%s", in, out, self.bias ? "" : ", no bias");
  return sn_module_end(module, &self, sizeof self);
}

sn_module *linear_of(sn_tensor *weight, sn_tensor *bias) {
  sn_module *module = sn_module_begin("Linear", linear_forward);
  linear_layer self = {.weight = sn_module_add_parameter(module, "weight", weight)};
  if (bias) self.bias = sn_module_add_parameter(module, "bias", bias);
  return end_linear(module, self, sn_size(weight, 1), sn_size(weight, 0));
}

sn_module *sn_nn_linear(sn_device *device, int64_t in, int64_t out, const sn_nn_linear_options *options) {
  sn_nn_linear_options settings = OPTIONS_OR_DEFAULT(sn_nn_linear_options, options);
  sn_module *module = sn_module_begin("Linear", linear_forward);
  layer_require_reserved(module, settings);
  layer_require_at_least(module, "in", in, 0);
  layer_require_at_least(module, "out", out, 0);
  linear_layer self = {.transposed = settings.transposed};
  sn_dims shape = self.transposed ? SN_DIMS(in, out) : SN_DIMS(out, in);
  self.weight = settings.weight ? add_given(module, "weight", settings.weight, shape)
                                : layer_add_uniform(module, "weight", device, shape, (double)in);
  layer_require(module, !settings.bias || !settings.no_bias, "a bias is given with no_bias");
  if (settings.bias)
    self.bias = add_given(module, "bias", settings.bias, SN_DIMS(out));
  else if (!settings.no_bias)
    self.bias = layer_add_uniform(module, "bias", device, SN_DIMS(out), (double)in);
  return end_linear(module, self, in, out);
}

typedef struct {
  sn_tensor *weight;
  sn_embedding_options options;
} embedding_layer;

static sn_tensor *embedding_forward(sn_module *module, sn_tensor *x) {
  const embedding_layer *self = sn_module_data(module);
  return sn_embedding(x, self->weight, &self->options);
}

sn_tensor *embedding_weight(const sn_module *module) {
  return module_runs(module, embedding_forward) ? ((const embedding_layer *)sn_module_data(module))->weight : NULL;
}

static embedding_layer start_embedding(sn_module *module, sn_device *device, int64_t count, int64_t width,
                                       sn_nn_embedding_options settings) {
  layer_require_reserved(module, settings);
  layer_require_at_least(module, "width", width, 0);
  int64_t row = settings.padding_index;
  layer_require(module, settings.has_padding_index || row == 0, "padding_index needs has_padding_index");
  bool padded = layer_require_at_least(module, "count", count, 0) && settings.has_padding_index &&
                layer_require(module, row >= -count && row < count,
                              "the padding index %" PRId64 " is not among %" PRId64 " rows", row, count);
  if (padded && row < 0) row += count;
  embedding_layer self = {.options = {.has_padding_index = padded, .padding_index = row}};
  if (settings.weight) {
    self.weight = add_given(module, "weight", settings.weight, SN_DIMS(count, width));
  } else {
    sn_tensor *start = sn_normal(device, SN_DIMS(count, width), 0, 1, SN_F32, NULL);
    if (padded) start = sn_slice_assign(start, 0, row, row + 1, 1, sn_zeros(device, SN_SCALAR, SN_F32));
    self.weight = sn_module_add_parameter(module, "weight", start);
  }
  sn_module_set_description(module, "%" PRId64 ", %" PRId64, count, width);
  return self;
}

sn_module *sn_nn_embedding(sn_device *device, int64_t count, int64_t width, const sn_nn_embedding_options *options) {
  sn_module *module = sn_module_begin("Embedding", embedding_forward);
  embedding_layer self =
      start_embedding(module, device, count, width, OPTIONS_OR_DEFAULT(sn_nn_embedding_options, options));
  return sn_module_end(module, &self, sizeof self);
}

typedef struct {
  sn_tensor *weight;
  sn_embedding_bag_options options;
} bag_layer;

enum { INDICES, OFFSETS, SAMPLE_WEIGHTS, BAG_INPUTS };

static sn_status bag_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *settings) {
  (void)settings;
  bag_layer self = *(const bag_layer *)sn_module_data(module);
  self.options.sample_weights = inputs[SAMPLE_WEIGHTS];
  outputs[0] = sn_embedding_bag(inputs[INDICES], self.weight, inputs[OFFSETS], &self.options);
  return SN_OK;
}

sn_tensor *sn_forward_bags(sn_module *module, sn_tensor *indices, sn_tensor *offsets, sn_tensor *sample_weights) {
  if (module_enter(module, module_runs_many(module, bag_forward), "forward_bags", "an embedding bag") != SN_OK)
    return sn_last_error_tensor();
  return module_first_output(module, (sn_tensor *[]){indices, offsets, sample_weights}, BAG_INPUTS, NULL);
}

sn_module *sn_nn_embedding_bag(sn_device *device, int64_t count, int64_t width,
                               const sn_embedding_bag_options *options) {
  bag_layer self = {.options = OPTIONS_OR_DEFAULT(sn_embedding_bag_options, options)};
  sn_nn_embedding_options table = {.has_padding_index = self.options.has_padding_index,
                                   .padding_index = self.options.padding_index};
  sn_module *module = sn_module_begin_many("EmbeddingBag", bag_forward, BAG_INPUTS, 1);
  layer_require_reserved(module, self.options);
  layer_require(module, !self.options.sample_weights, "give sample_weights to sn_forward_bags");
  self.weight = start_embedding(module, device, count, width, table).weight;
  return sn_module_end(module, &self, sizeof self);
}
