/* Layers with quantized weights, and converting a model to them and back. */
#include "nn/module.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  sn_quantized weight;
  sn_tensor *bias;
  bool allow_int8, gives_f32, fixed_scales;
} quantized_layer;

static sn_tensor *apply_quantized(const void *data, sn_tensor *x) {
  const quantized_layer *self = data;
  return sn_quantized_linear(x, self->weight, self->bias, &(sn_quantized_options){.allow_int8 = self->allow_int8});
}

static sn_tensor *quantized_linear_forward(sn_module *module, sn_tensor *x) {
  return apply_quantized(sn_module_data(module), x);
}

static sn_tensor *quantized_embedding_forward(sn_module *module, sn_tensor *x) {
  const quantized_layer *self = sn_module_data(module);
  sn_quantized weight = self->weight;
  if (!self->gives_f32 || !weight.scales) return sn_quantized_embedding(x, weight);
  weight.codes = sn_embedding(x, weight.codes, NULL);
  weight.scales = sn_cast(sn_embedding(x, weight.scales, NULL), SN_F32);
  weight.biases = sn_cast(sn_embedding(x, weight.biases, NULL), SN_F32);
  return sn_dequantize(weight);
}

static sn_status quantized_experts_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                           const void *settings) {
  (void)settings;
  const quantized_layer *self = sn_module_data(module);
  if (module_check_tensors(inputs, 2, 2, "the caller") != SN_OK) return sn_last_status();
  outputs[0] = sn_quantized_linear(inputs[0], self->weight, NULL,
                                   &(sn_quantized_options){.experts = inputs[1], .allow_int8 = self->allow_int8});
  return SN_OK;
}

const sn_quantized *quantized_layer_weight(const sn_module *module) {
  bool is_one = module_runs(module, quantized_linear_forward) || module_runs(module, quantized_embedding_forward) ||
                module_runs_many(module, quantized_experts_forward);
  return is_one ? &((quantized_layer *)sn_module_data(module))->weight : NULL;
}

const sn_quantized *quantized_linear_weight(const sn_module *module) {
  return module_runs(module, quantized_linear_forward) ? &((quantized_layer *)sn_module_data(module))->weight : NULL;
}

sn_quantized sn_module_quantized_weight(const sn_module *layer) {
  const sn_quantized *weight = quantized_layer_weight(layer);
  return weight ? *weight : (sn_quantized){0};
}

static sn_tensor *add_frozen(sn_module *module, const char *name, sn_tensor *value) {
  sn_tensor *parameter = sn_module_add_parameter(module, name, value);
  if (parameter && !sn_is_variable(value)) layer_check(module, sn_set_requires_grad(parameter, false));
  return parameter;
}

static sn_module *end_layer(sn_module *module, quantized_layer self, int rank) {
  sn_quantized *weight = &self.weight;
  sn_dims shape = sn_quantized_shape(*weight);
  if (!shape.count) layer_check(module, sn_last_status());
  int64_t rows = shape.at[0];
  layer_require(module, shape.count == rank, "the weight stands for %s but should be a %s", nn_dims_words(shape).text,
                rank == 2 ? "matrix" : "stack of matrices");
  weight->codes = sn_module_add_buffer(module, "weight", weight->codes);
  if (weight->scales) {
    weight->scales = (self.fixed_scales ? sn_module_add_buffer : add_frozen)(module, "scales", weight->scales);
    weight->biases = (self.fixed_scales ? sn_module_add_buffer : add_frozen)(module, "biases", weight->biases);
  }
  if (self.bias) self.bias = sn_module_add_parameter(module, "bias", self.bias);
  if (self.bias)
    layer_require(module, nn_same_dims(sn_shape(self.bias), SN_DIMS(rows)),
                  "the bias is %s but should be [%" PRId64 "]", nn_dims_words(sn_shape(self.bias)).text, rows);
  if (weight->scales)
    sn_module_set_description(module, "%s, %d bits in groups of %d", nn_dims_words(shape).text, weight->bits,
                              weight->group_size);
  else if (layer_is_sound(module))
    sn_module_set_description(module, "%s, %s", nn_dims_words(shape).text,
                              sn_weight_format_describe(weight->bits).name);
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_nn_quantized_linear(sn_quantized weight, sn_tensor *bias, const sn_nn_quantized_linear_options *options) {
  sn_nn_quantized_linear_options settings = OPTIONS_OR_DEFAULT(sn_nn_quantized_linear_options, options);
  sn_module *module = sn_module_begin("QuantizedLinear", quantized_linear_forward);
  layer_require_reserved(module, settings);
  layer_set_direct(module, apply_quantized);
  return end_layer(
      module,
      (quantized_layer){weight, bias, .allow_int8 = settings.allow_int8, .fixed_scales = settings.fixed_scales != 0},
      2);
}

sn_module *sn_nn_quantized_experts(sn_quantized weight, const sn_nn_quantized_linear_options *options) {
  sn_nn_quantized_linear_options settings = OPTIONS_OR_DEFAULT(sn_nn_quantized_linear_options, options);
  sn_module *module = sn_module_begin_many("QuantizedExperts", quantized_experts_forward, 2, 1);
  layer_require_reserved(module, settings);
  return end_layer(
      module, (quantized_layer){weight, .allow_int8 = settings.allow_int8, .fixed_scales = settings.fixed_scales != 0},
      3);
}

sn_module *sn_nn_quantized_embedding_with(sn_quantized weight, const sn_nn_quantized_embedding_options *options) {
  sn_nn_quantized_embedding_options settings = OPTIONS_OR_DEFAULT(sn_nn_quantized_embedding_options, options);
  sn_module *module = sn_module_begin("QuantizedEmbedding", quantized_embedding_forward);
  layer_require_reserved(module, settings);
  return end_layer(
      module,
      (quantized_layer){.weight = weight, .gives_f32 = settings.f32_rows, .fixed_scales = settings.fixed_scales}, 2);
}

sn_module *sn_nn_quantized_embedding(sn_quantized weight) { return sn_nn_quantized_embedding_with(weight, NULL); }

/* Each of these layers has its weight as the tensor "weight", and tied layers share that variable. */
typedef struct {
  const char *call;
  bool (*chooses)(const module_walk *walk, const tensor_visit *weight, const void *settings);
  /* `tied` is the replacement of an earlier layer with the same weight, or NULL. */
  sn_module *(*replacement)(sn_module *layer, const sn_module *tied, const void *settings);
  const void *settings;
} conversion;

static sn_module *layer_of(const module_walk *walk, const tensor_visit *tensor) {
  return walk->modules[tensor->visit].module;
}

static bool is_chosen(const module_walk *walk, size_t first, const conversion *how) {
  for (size_t i = first; i < walk->tensor_count; i++)
    if (walk->tensors[i].first == first && !how->chooses(walk, &walk->tensors[i], how->settings)) return false;
  return true;
}

/* A layer that stands in several places of the tree gets one replacement. */
static bool is_repeated(const module_walk *walk, size_t at) {
  const tensor_visit *tensor = &walk->tensors[at];
  for (size_t i = tensor->first; i < at; i++)
    if (walk->tensors[i].first == tensor->first && layer_of(walk, &walk->tensors[i]) == layer_of(walk, tensor))
      return true;
  return false;
}

static sn_status make_replacements(const module_walk *walk, const conversion *how, sn_module **replacements) {
  size_t count = 0;
  for (size_t i = 0; i < walk->tensor_count; i++) {
    size_t first = walk->tensors[i].first;
    if (first == i ? !is_chosen(walk, i, how) : !replacements[first] || is_repeated(walk, i)) continue;
    sn_module *layer = layer_of(walk, &walk->tensors[i]);
    replacements[i] = how->replacement(layer, replacements[first], how->settings);
    if (!replacements[i]) return sn_last_status();
    module_set_mode(replacements[i], sn_module_is_training(layer));
    count++;
  }
  return count ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "%s: found no layer to convert", how->call);
}

static sn_status convert(sn_module *model, const conversion *how) {
  module_walk walk;
  sn_status status = module_walk_begin(model, how->call, &walk);
  if (status != SN_OK) return status;
  sn_scope *scope = nn_plain_scope();
  sn_module **replacements = (sn_module **)nn_allocate(walk.tensor_count, sizeof(sn_module *));
  status = replacements ? make_replacements(&walk, how, replacements) : SN_ERROR_MEMORY;
  for (size_t i = 0; replacements && i < walk.tensor_count; i++) {
    if (status == SN_OK && replacements[i]) module_exchange(layer_of(&walk, &walk.tensors[i]), replacements[i]);
    sn_module_release(replacements[i]);
  }
  for (size_t i = 0; i < walk.module_count; i++) atomic_store(&module_of(walk.modules[i].module)->evaluated, false);
  free((void *)replacements);
  sn_scope_end(scope);
  module_walk_end(&walk);
  return status;
}

typedef struct {
  int bits, group_size;
  sn_module_quantize_options options;
} quantization;

static bool chooses_plain(const module_walk *walk, const tensor_visit *tensor, const void *settings) {
  const quantization *how = settings;
  const module_visit *visit = &walk->modules[tensor->visit];
  const sn_tensor *weight =
      linear_weight(visit->module) ? linear_weight(visit->module) : embedding_weight(visit->module);
  bool transposed = linear_is_transposed(visit->module);
  return weight == tensor->variable && sn_size(weight, !transposed) % how->group_size == 0 &&
         transposed == linear_is_transposed(layer_of(walk, &walk->tensors[tensor->first])) &&
         !is_lora_matrix(walk->modules[visit->parent].module, visit->module) &&
         (!how->options.names || name_matches(how->options.names, visit->path)) &&
         !(how->options.except && name_matches(how->options.except, visit->path));
}

static sn_module *quantized_replacement(sn_module *layer, const sn_module *tied, const void *settings) {
  const quantization *how = settings;
  const module_body *body = module_read(layer);
  sn_quantized weight =
      tied ? ((const quantized_layer *)sn_module_data(tied))->weight
           : sn_quantize(sn_module_matrix(layer, sn_dtype_of(body->tensors[0].variable)), how->bits, how->group_size);
  if (embedding_weight(layer)) return sn_nn_quantized_embedding(weight);
  return sn_nn_quantized_linear(weight, body->tensor_count > 1 ? body->tensors[1].variable : NULL,
                                &(sn_nn_quantized_linear_options){.allow_int8 = how->options.allow_int8});
}

sn_status sn_module_quantize(sn_module *model, int bits, int group_size, const sn_module_quantize_options *options) {
  quantization how = {bits, group_size, OPTIONS_OR_DEFAULT(sn_module_quantize_options, options)};
  if (!RESERVED_IS_ZERO(how.options)) return sn_fail(SN_ERROR_ARGUMENT, "module_quantize: " RESERVED_TEXT);
  if (group_size != 32 && group_size != 64 && group_size != 128)
    return sn_fail(SN_ERROR_ARGUMENT, "module_quantize: group_size is %d, expected 32, 64 or 128", group_size);
  return convert(model, &(conversion){"module_quantize", chooses_plain, quantized_replacement, &how});
}

static bool chooses_quantized(const module_walk *walk, const tensor_visit *tensor, const void *settings) {
  (void)settings;
  const sn_quantized *weight = quantized_layer_weight(layer_of(walk, tensor));
  return weight && weight->codes == tensor->variable && sn_quantized_shape(*weight).count == 2;
}

static sn_module *plain_replacement(sn_module *layer, const sn_module *tied, const void *settings) {
  (void)settings;
  const quantized_layer *self = sn_module_data(layer);
  sn_tensor *weight =
      tied ? module_read(tied)->tensors[0].variable
           : sn_module_matrix(layer,
                              self->gives_f32 || !self->weight.scales ? SN_F32 : sn_dtype_of(self->weight.scales));
  if (sn_check(weight) != SN_OK) return NULL;
  sn_device *device = sn_device_of(weight);
  int64_t rows = sn_size(weight, 0), columns = sn_size(weight, 1);
  if (!quantized_linear_weight(layer))
    return sn_nn_embedding(device, rows, columns, &(sn_nn_embedding_options){.weight = weight});
  return linear_of(weight, self->bias);
}

sn_status sn_module_dequantize(sn_module *model) {
  return convert(model, &(conversion){"module_dequantize", chooses_quantized, plain_replacement, NULL});
}
