/* Language models from and to a folder of config.json and safetensors. */
#include "files.h"
#include "language/decoder.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/models/hub.h>
#include <stdlib.h>
#include <string.h>

#define MODEL_TYPES "gpt2|llama|mistral|qwen2"
static const struct {
  const char *type, *class_name;
  const architecture *kind;
} families[] = {{"gpt2", "\"GPT2LMHeadModel\"", &gpt2_architecture},
                {"llama", "\"LlamaForCausalLM\"", &llama_architecture},
                {"mistral", "\"MistralForCausalLM\"", &llama_architecture},
                {"qwen2", "\"Qwen2ForCausalLM\"", &llama_architecture}};

void read_activation(config *c, const char *key, const char *fallback, decoder *model) {
  static sn_tensor *(*const functions[])(sn_tensor *) = {sn_gelu_tanh, sn_gelu_tanh, sn_gelu,
                                                         sn_relu,      sn_silu,      sn_silu};
  model->activation = functions[config_choice(c, key, fallback, "gelu_new|gelu_pytorch_tanh|gelu|relu|silu|swish")];
}

/* One id or a list. What the config lacks stays as it is. */
static void read_special_tokens(config *c, sn_language_model_info *info) {
  info->begin_token = (int32_t)config_whole(c, "bos_token_id", info->begin_token, -1, INT32_MAX);
  if (!config_has(c, "eos_token_id")) return;
  bool is_list = config_has(c, "eos_token_id.0");
  info->end_token_count = 0;
  for (int i = 0; i == 0 || (is_list && config_has(c, name_of("eos_token_id.%d", i).text)); i++) {
    if (i == SN_MAX_END_TOKENS) {
      config_refuse(c, "eos_token_id", SN_ERROR_UNSUPPORTED, "more than 8 are not supported");
      return;
    }
    weight_name key = is_list ? name_of("eos_token_id.%d", i) : name_of("eos_token_id");
    info->end_tokens[info->end_token_count++] = (int32_t)config_whole(c, key.text, REQUIRED, -1, INT32_MAX);
  }
}

static sn_status read_generation_config(const char *folder, sn_language_model_info *info) {
  if (!folder || !folder_has(folder, "generation_config.json")) return SN_OK;
  config c = config_load(folder, "generation_config.json");
  read_special_tokens(&c, info);
  sn_status status = c.status;
  config_close(&c);
  return status;
}

static sn_status read_settings(config *c, const char *folder, decoder *model) {
  int family = config_choice(c, "model_type", NULL, MODEL_TYPES);
  model->kind = families[family].kind;
  model->info.model_type = families[family].type;
  model->info.begin_token = -1;
  model->kind->read_config(c, model);
  model->deviation = config_real(c, "initializer_range", 0.02, 0, 1e3);
  read_special_tokens(c, &model->info);
  if (config_has(c, "quantization_config.quant_method"))
    config_refuse(c, "quantization_config.quant_method", SN_ERROR_UNSUPPORTED, "only MLX's quantization is supported");
  config_choice(c, "quantization.mode", "affine", "affine");
  config_set(c, "architectures", name_of("[%s]", families[family].class_name).text);
  return c->status == SN_OK ? read_generation_config(folder, &model->info) : c->status;
}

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

/* Files of the model without its head have no prefix. */
static const char *prefix_in(const sn_dict *file, const architecture *kind) {
  for (size_t i = 0; i < sn_dict_count(file); i++) {
    const char *name = sn_dict_name(file, i);
    if (strncmp(name, kind->prefix, strlen(kind->prefix)) == 0) return kind->prefix;
    if (strncmp(name, MLX_PREFIX, strlen(MLX_PREFIX)) == 0) return MLX_PREFIX;
  }
  return "";
}

static void take_all(weight_source *source, config *c, decoder *model) {
  source->prefix = prefix_in(source->file, model->kind);
  model->kind->take_weights(source, c, model);
  source->prefix = "";
  if (model->tied)
    skip_weight(source, name_of("lm_head.weight"));
  else
    model->head = take_matrix(
        source,
        &(matrix_spec){"", model->info.width, {{"lm_head", model->info.vocabulary}}, .deviation = model->deviation});
  if (source->status == SN_OK && sn_dict_count(source->file))
    source->status =
        sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is no part of the %s model that the config describes",
                sn_dict_name(source->file, 0), model->info.model_type);
  model->quantized = source->has_quantized;
  if (source->status == SN_OK && source->options.bits && !model->quantized)
    source->status = sn_fail(SN_ERROR_ARGUMENT, "no matrix can be quantized: no row is whole groups of %d",
                             source->options.group_size);
}

static char *config_text_of(const decoder *model) { return (char *)&model->blocks[model->info.layers]; }

static sn_module *assemble(weight_source *source, config *c, const decoder *settings, const char *folder) {
  char *text = config_print(c);
  if (!text) return NULL;
  size_t size = sizeof *settings + (size_t)settings->info.layers * sizeof(block) + strlen(text) + 1;
  decoder *model = calloc(1, size);
  source->module = sn_module_begin(DECODER_KIND, decoder_forward);
  if (model && source->module) {
    *model = *settings;
    memcpy(config_text_of(model), text, strlen(text) + 1);
    sn_module_set_description(source->module, "%s", model->info.model_type);
    take_all(source, c, model);
  } else {
    source->status = sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
  }
  sn_status status = source->status;
  if (status != SN_OK && folder && c->status == SN_OK) sn_fail(status, "%s: %s", folder, sn_last_error());
  char cause[2048];
  (void)snprintf(cause, sizeof cause, "%s", sn_last_error());
  sn_module *module = sn_module_end(source->module, model, model ? size : 0);
  free(model);
  free(text);
  if (status != SN_OK) sn_fail(status, "%s", cause);
  if (status == SN_OK && module && sn_module_set_training(module, false) == SN_OK) return module;
  sn_module_release(module);
  return NULL;
}

/* With no folder the weights are random. */
static sn_module *build(weight_source *source, config *c, const char *folder, file_stamp stamp) {
  decoder settings = {0};
  if (c->status != SN_OK || read_settings(c, folder, &settings) != SN_OK) return NULL;
  if (folder && (source->stored = sn_safetensors_open(folder)) && check_same_config(folder, stamp) == SN_OK)
    source->file = sn_safetensors_outline(source->stored);
  sn_module *module = source->file || !folder ? assemble(source, c, &settings, folder) : NULL;
  sn_dict_release(source->file);
  sn_safetensors_close(source->stored);
  return module;
}

static sn_status open_source(weight_source *source, const char *call, sn_device *device, const char *text,
                             const sn_language_model_options *options) {
  *source = (weight_source){.device = device, .options = options ? *options : (sn_language_model_options){0}};
  if (!device || !text) return sn_fail(SN_ERROR_ARGUMENT, "%s: the %s is NULL", call, device ? "model" : "device");
  return check_options(call, &source->options);
}

sn_module *sn_language_model_load(sn_device *device, const char *model, const sn_language_model_options *options) {
  weight_source source;
  if (open_source(&source, "language_model_load", device, model, options) != SN_OK) return NULL;
  char *folder = sn_model_folder(model);
  if (!folder) return NULL;
  file_stamp stamp = config_stamp(folder);
  config c = config_load(folder, "config.json");
  sn_module *module = build(&source, &c, folder, stamp);
  config_close(&c);
  free(folder);
  return module;
}

sn_module *sn_language_model_new(sn_device *device, const char *text, const sn_language_model_options *options) {
  weight_source source;
  if (open_source(&source, "language_model_new", device, text, options) != SN_OK) return NULL;
  config c = config_parse(text, "the config");
  sn_module *module = build(&source, &c, NULL, (file_stamp){0});
  config_close(&c);
  return module;
}

const sn_language_model_info *sn_language_model_info_of(const sn_module *module) {
  const decoder *model = decoder_of(module, "language_model_info_of");
  return model ? &model->info : NULL;
}

static sn_status gather_weights(weight_sink *sink, const decoder *model) {
  bool transposed = model->kind->saves_transposed && !sink->packed;
  sink->prefix = sink->packed ? MLX_PREFIX : model->kind->prefix;
  bool ok = save_matrix(sink, &model->tokens, false) && save_matrix(sink, &model->positions, false);
  for (const block *b = model->blocks; ok && b < model->blocks + model->info.layers; b++)
    ok = save_norm(sink, &b->attention_norm) && save_matrix(sink, &b->qkv, transposed) &&
         save_matrix(sink, &b->output, transposed) && save_norm(sink, &b->feed_norm) &&
         save_matrix(sink, &b->up, transposed) && save_matrix(sink, &b->down, transposed);
  ok = ok && save_norm(sink, &model->final_norm);
  sink->prefix = "";
  if (!ok || !save_matrix(sink, &model->head, false)) return sn_last_status();
  return sn_dict_set_metadata(sink->dict, "format", sink->packed ? "mlx" : "pt");
}

/* The config that the model came with, but for how its weights are now stored. */
static char *updated_config(const decoder *model, const weight_sink *sink) {
  config c = config_parse(config_text_of(model), "the config");
  sn_dtype dtype = dtype_of(model);
  const char *spelled = dtype == SN_BF16 ? "\"bfloat16\"" : dtype == SN_F16 ? "\"float16\"" : "\"float32\"";
  config_set(&c, "dtype", spelled);
  config_set(&c, "torch_dtype", spelled);
  if (!sink->packed) {
    config_set(&c, "quantization", NULL);
    config_set(&c, "quantization_config", NULL);
  } else if (!config_has(&c, "quantization")) {
    config_set(&c, "quantization", name_of("{\"group_size\": %d, \"bits\": %d}", sink->group_size, sink->bits).text);
  }
  char *text = config_print(&c);
  config_close(&c);
  return text;
}

typedef struct {
  const decoder *model;
  const weight_sink *sink;
} model_files;

static sn_status write_files(const char *folder, void *context) {
  const weight_sink *sink = ((model_files *)context)->sink;
  const decoder *model = ((model_files *)context)->model;
  char *text = updated_config(model, sink);
  char *weights_path = text ? formatted("%s/model.safetensors", folder) : NULL;
  char *config_path = weights_path ? formatted("%s/config.json", folder) : NULL;
  sn_status status = config_path ? sn_save_safetensors(weights_path, sink->dict) : sn_last_status();
  if (text && status == SN_OK) status = sn_save_bytes(config_path, text, strlen(text));
  free(config_path);
  free(weights_path);
  free(text);
  return status;
}

sn_status sn_language_model_save(const sn_module *module, const char *folder) {
  const decoder *model = decoder_of(module, "language_model_save");
  if (!model) return SN_ERROR_ARGUMENT;
  if (!folder) return sn_fail(SN_ERROR_ARGUMENT, "language_model_save: the folder is NULL");
  weight_sink sink = {
      .dict = sn_dict_new(), .dtype = dtype_of(model), .packed = model->quantized && !model->blocks[0].qkv.lora_up};
  if (!sink.dict) return sn_last_status();
  sn_scope *scope = plain_scope();
  sn_status status = gather_weights(&sink, model);
  if (status == SN_OK) status = sn_save_folder(folder, write_files, &(model_files){model, &sink}, NULL);
  sn_scope_end(scope);
  sn_dict_release(sink.dict);
  return status;
}
