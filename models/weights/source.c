/* The file that weights come from, and the tree that they go to. */
#include "weights/source.h"

#include "weights/quantization.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static sn_status check_options(const char *call, sn_language_model_options *options) {
  if (!all_zero(options->reserved, sizeof options->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields of the options must be zero", call);
  if (!options->dtype) options->dtype = SN_F32;
  if (options->dtype != SN_F32 && options->dtype != SN_BF16 && options->dtype != SN_F16)
    return sn_fail(SN_ERROR_DTYPE, "%s: dtype is %s, expected f32, bf16 or f16", call, sn_dtype_name(options->dtype));
  if (!options->group_size) options->group_size = 64;
  if (options->bits && !is_quantization(options->bits, options->group_size))
    return sn_fail(SN_ERROR_ARGUMENT,
                   "%s: %d bits in groups of %d: expected 2 to 6 or 8 bits, in groups of 32, 64 or 128", call,
                   options->bits, options->group_size);
  if (options->lora_rank < 0 || options->lora_rank > MAX_SIZE || !isfinite(options->lora_alpha))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: LoRA's rank is %" PRId64 " and its alpha %g, expected a size and a number",
                   call, options->lora_rank, options->lora_alpha);
  if (options->lora_rank) options->trainable = false;
  return SN_OK;
}

sn_status source_begin(weight_source *source, const char *call, sn_device *device, const char *model,
                       const sn_language_model_options *options) {
  *source =
      (weight_source){.device = device, .options = options ? *options : (sn_language_model_options){0}, .prefix = ""};
  if (!device || !model) return sn_fail(SN_ERROR_ARGUMENT, "%s: the %s is NULL", call, device ? "model" : "device");
  return check_options(call, &source->options);
}

sn_status source_open(weight_source *source, const char *folder, file_stamp stamp) {
  source->folder = folder;
  if ((source->stored = sn_safetensors_open(folder)) && check_same_config(folder, stamp) == SN_OK)
    source->file = sn_safetensors_outline(source->stored);
  return source->file ? SN_OK : sn_last_status();
}

void source_close(weight_source *source) {
  sn_dict_release(source->file);
  sn_safetensors_close(source->stored);
  sn_gguf_close(source->gguf);
  free(source->names);
  free(source->placements.at);
}

bool source_check(weight_source *source, sn_status status) {
  if (source->status == SN_OK && status != SN_OK) {
    source->status = status;
    (void)snprintf(source->cause, sizeof source->cause, "%s", sn_last_error());
  }
  return source->status == SN_OK;
}

bool source_has_prefix(const weight_source *source, const char *prefix) {
  for (size_t i = 0; i < sn_dict_count(source->file); i++)
    if (strncmp(sn_dict_name(source->file, i), prefix, strlen(prefix)) == 0) return true;
  return false;
}

weight_name source_full_name(const weight_source *source, const char *name) {
  return name_of("%s%s%s", source->prefix, source->stem.text, name);
}

bool source_has(const weight_source *source, const char *name) {
  return source->file && sn_dict_has(source->file, source_full_name(source, name).text);
}

void source_skip(weight_source *source, const char *name) {
  if (source->file) sn_dict_remove(source->file, source_full_name(source, name).text);
}

void source_skip_all(weight_source *source, const char *start) {
  weight_name full = source_full_name(source, start);
  for (size_t i = sn_dict_count(source->file); i-- > 0;)
    if (strncmp(sn_dict_name(source->file, i), full.text, strlen(full.text)) == 0)
      sn_dict_remove(source->file, name_of("%s", sn_dict_name(source->file, i)).text);
}

static sn_tensor *take_stored(weight_source *source, const char *name, sn_dims shape, bool packed) {
  if (!sn_dict_has(source->file, name))
    return sn_error(SN_ERROR_FILE, "the tensor \"%s\" is missing", source_stored_name(source, name).text);
  sn_tensor *x = sn_dict_get(source->file, name);
  sn_dict_remove(source->file, name);
  /* llama.cpp's tools drop a first axis of one. */
  if (source->gguf && sn_rank(x) + 1 == shape.count && shape.at[0] == 1) x = sn_unsqueeze(x, 0);
  if (sn_check(x) != SN_OK) return x;
  dims_text found = spell_dims(sn_shape(x)), expected = spell_dims(shape);
  sn_dtype dtype = sn_dtype_of(x);
  if (strcmp(found.text, expected.text) != 0 || !(packed ? dtype == SN_U32 : sn_dtype_is_float(dtype)))
    return sn_error(SN_ERROR_FILE, "the tensor \"%s\" is %s %s, but the config calls for %s %s",
                    source_stored_name(source, name).text, sn_dtype_name(dtype), found.text, packed ? "u32" : "floats",
                    expected.text);
  return source->gguf ? source_fetch_gguf(source, name, shape)
                      : sn_safetensors_read(source->stored, source->device, name);
}

sn_tensor *source_take(weight_source *source, const char *name, sn_dims shape, bool packed) {
  sn_tensor *x = take_stored(source, name, shape, packed);
  return source->gguf ? source_floats_of_gguf(source, name, x) : x;
}

sn_quantized source_take_blocks(weight_source *source, const char *name, sn_dims shape) {
  return (sn_quantized){.codes = take_stored(source, name, shape, false), .bits = source_format_of(source, name)};
}

sn_tensor *source_read(weight_source *source, const char *name, sn_dims shape) {
  return sn_cast(source_take(source, source_full_name(source, name).text, shape, false), source->options.dtype);
}

void source_set(weight_source *source, sn_module *layer, const char *name, sn_tensor *value) {
  if (source->status == SN_OK && source_check(source, sn_eval(&value, 1)))
    source_check(source, sn_variable_reset(sn_module_tensor(layer, name), value));
}

void source_place(weight_source *source, placement where) {
  placement_list *list = &source->placements;
  if (source->status != SN_OK) return;
  if (list->count == list->capacity) {
    placement *grown = realloc(list->at, (2 * list->capacity + 64) * sizeof *grown);
    if (!grown) {
      source_check(source, sn_fail(SN_ERROR_MEMORY, "out of host memory for a model"));
      return;
    }
    *list = (placement_list){grown, list->count, 2 * list->capacity + 64};
  }
  where.name = name_of("%s%s", source->stem.text, where.name.text);
  where.path = name_of("%s%s", source->stem.text, where.path.text);
  where.in_body = source->in_body;
  list->at[list->count++] = where;
}

sn_module *source_add(weight_source *source, const char *name, sn_module *layer) {
  if (!source_check(source, layer ? SN_OK : sn_last_status())) {
    sn_module_release(layer);
    return NULL;
  }
  sn_module *added = sn_module_add(source->parent, name, layer);
  if (!added) source_check(source, sn_fail(SN_ERROR_MEMORY, "out of host memory for the layer \"%s\"", name));
  return added;
}

void source_begin_tree(weight_source *source, sn_module *root) {
  source->root = source->parent = root;
  if (!root) source_check(source, sn_fail(SN_ERROR_MEMORY, "out of host memory for a model"));
}

bool source_own(weight_source *source, void *object, void (*release)(void *object)) {
  if (sn_module_own(source->root, object, release)) return true;
  source_check(source, sn_fail(SN_ERROR_MEMORY, "out of host memory for a model"));
  return false;
}

sn_tensor *source_add_marker(weight_source *source) {
  return sn_module_add_unsaved_buffer(source->root, "like", sn_zeros(source->device, SN_SCALAR, source->options.dtype));
}

void source_begin_block(weight_source *source, sn_module *block, weight_name name) {
  source->parent = block;
  source->stem = name_of("%s.", name.text);
  if (!block) source_check(source, sn_fail(SN_ERROR_MEMORY, "out of host memory for a model"));
}

sn_module *source_end_block(weight_source *source, const void *data, size_t size) {
  sn_module *block = sn_module_end(source->parent, data, size);
  weight_name name = name_of("%.*s", (int)strlen(source->stem.text) - 1, source->stem.text);
  source->parent = source->root;
  source->stem.text[0] = '\0';
  return source_add(source, name.text, block);
}

sn_module *source_end_tree(weight_source *source, const void *data, size_t size, const char *type,
                           const char *lora_names) {
  const sn_language_model_options *options = &source->options;
  if (source->status == SN_OK && sn_dict_count(source->file))
    source_check(source,
                 sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is no part of the %s model that the config describes",
                         source_stored_name(source, sn_dict_name(source->file, 0)).text, type));
  if (source->status == SN_OK && options->bits && !source->has_quantized)
    source_check(source, sn_fail(SN_ERROR_ARGUMENT, "no matrix can be quantized: no row is whole groups of %d",
                                 options->group_size));
  sn_module_set_description(source->root, "%s", type);
  sn_module *root = sn_module_end(source->root, data, size);
  if (source_check(source, root ? SN_OK : sn_last_status()) && !options->trainable)
    source_check(source, options->lora_rank ? sn_module_add_lora(root, lora_names, options->lora_rank,
                                                                 &(sn_nn_lora_options){.alpha = options->lora_alpha})
                                            : sn_module_set_frozen(root, NULL, true));
  if (source->status == SN_OK && source_check(source, sn_module_set_training(root, false))) return root;
  sn_module_release(root);
  sn_fail(source->status, "%s%s%s", source->folder ? source->folder : "", source->folder ? ": " : "", source->cause);
  return NULL;
}

static void take_norm_tensor(weight_source *source, sn_module *layer, const char *name, const char *part,
                             const char *old_spelling, int64_t width, double start) {
  weight_name own = name_of("%s.%s", name, part), old = name_of("%s.%s", name, old_spelling);
  if (source->status != SN_OK) return;
  source_set(source, layer, part,
             source->file ? source_read(source, source_has(source, old.text) ? old.text : own.text, SN_DIMS(width))
                          : sn_full(source->device, SN_DIMS(width), start, source->options.dtype));
  source_place(source, (placement){own, own, .member = -1});
}

sn_module *take_norm(weight_source *source, const char *name, int64_t width, norm_spec spec) {
  if (source->status != SN_OK) return NULL;
  sn_scope *scope = plain_scope();
  /* To the layers, an epsilon of zero means their default. */
  sn_nn_norm_options options = {.epsilon = fmax(spec.epsilon, DBL_MIN), .weight_offset = spec.weight_offset};
  sn_module *layer = source_add(
      source, name, (spec.centered ? sn_nn_layer_norm : sn_nn_rms_norm)(source->device, SN_DIMS(width), &options));
  take_norm_tensor(source, layer, name, "weight", "gamma", width, 1 - spec.weight_offset);
  if (spec.centered) take_norm_tensor(source, layer, name, "bias", "beta", width, 0);
  sn_scope_end(scope);
  return layer;
}

sn_tensor *take_parameter(weight_source *source, const char *name, sn_dims shape) {
  if (source->status != SN_OK) return NULL;
  sn_tensor *value = source_read(source, name, shape);
  return source_check(source, sn_eval(&value, 1)) ? sn_module_add_parameter(source->parent, name, value) : NULL;
}

sn_module *take_conv(weight_source *source, const char *name, int64_t in, int64_t out, sn_dims window,
                     const sn_nn_conv_options *options) {
  sn_module *layer =
      source->status == SN_OK ? source_add(source, name, sn_nn_conv(source->device, in, out, window, options)) : NULL;
  sn_scope *scope = plain_scope();
  for (int i = 0; source->status == SN_OK && i < 2; i++) {
    const char *part = i ? "bias" : "weight";
    source_set(source, layer, part,
               source_read(source, name_of("%s.%s", name, part).text, sn_shape(sn_module_tensor(layer, part))));
  }
  sn_scope_end(scope);
  return layer;
}

int64_t read_class_count(config *c) {
  int64_t named = config_count(c, "id2label");
  return config_whole(c, "num_labels", named > 0 ? named : 2, 1, MAX_SIZE);
}

void refuse_other_quantization(config *c) {
  if (config_has(c, "quantization_config.quant_method"))
    config_refuse(c, "quantization_config.quant_method", SN_ERROR_UNSUPPORTED, "only MLX's quantization is supported");
  config_choice(c, "quantization.mode", "affine", "affine");
}

activation_function *read_activation(config *c, const char *key, const char *fallback) {
  static activation_function *const functions[] = {sn_gelu_tanh, sn_gelu_tanh, sn_gelu, sn_relu, sn_silu, sn_silu};
  return functions[config_choice(c, key, fallback, "gelu_new|gelu_pytorch_tanh|gelu|relu|silu|swish")];
}
