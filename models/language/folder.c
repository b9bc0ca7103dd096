/* Language models from and to a folder of config.json, generation_config.json and safetensors, and from a GGUF file. */
#include "language/gguf.h"
#include "weights/sink.h"

#include <sinter/models/hub.h>
#include <stdlib.h>
#include <string.h>

static const family *const families[] = {&gpt2_family,  &llama_family,  &mistral_family, &mixtral_family, &qwen2_family,
                                         &qwen3_family, &gemma2_family, &gemma3_family,  &phi3_family};

static const family *read_family(config *c) {
  char types[160] = "";
  for (size_t i = 0; i < sizeof families / sizeof(const family *); i++)
    (void)snprintf(strchr(types, 0), sizeof types - strlen(types), "%s%s", i ? "|" : "", families[i]->type);
  return families[config_choice(c, "model_type", NULL, types)];
}

/* One id or a list. What the config lacks stays as it is. */
static void read_special_tokens(config *c, sn_language_model_info *info) {
  info->begin_token = (int32_t)config_whole(c, "bos_token_id", info->begin_token, -1, INT32_MAX);
  if (!config_has(c, "eos_token_id")) return;
  int64_t listed = config_count(c, "eos_token_id");
  if (listed > SN_MAX_END_TOKENS) {
    config_refuse(c, "eos_token_id", SN_ERROR_UNSUPPORTED, "more than 8 are not supported");
    return;
  }
  info->end_token_count = listed < 0 ? 1 : (int32_t)listed;
  for (int i = 0; i < info->end_token_count; i++) {
    weight_name key = listed < 0 ? name_of("eos_token_id") : name_of("eos_token_id.%d", i);
    info->end_tokens[i] = (int32_t)config_whole(c, key.text, REQUIRED, -1, INT32_MAX);
  }
}

static sn_status read_generation_config(const weight_source *source, const char *folder, decoder *model) {
  if (!source->gguf && (!folder || !folder_has(folder, "generation_config.json"))) return SN_OK;
  config c =
      source->gguf ? gguf_generation_config(source->gguf, folder) : config_load(folder, "generation_config.json");
  read_special_tokens(&c, &model->info);
  model->generation_text = config_print(&c);
  return config_finish(&c);
}

static sn_status read_settings(config *c, decoder *model) {
  model->kind = read_family(c);
  model->info.model_type = model->kind->type;
  model->deviation = model->output_deviation = config_real(c, "initializer_range", 0.02, 0, 1e3);
  model->kind->read_config(c, model);
  if (config_is_null(c, "bos_token_id")) model->info.begin_token = -1;
  if (config_is_null(c, "eos_token_id")) model->info.end_token_count = 0;
  read_special_tokens(c, &model->info);
  refuse_other_quantization(c);
  config_set(c, "architectures", name_of("[\"%s\"]", model->kind->class_name).text);
  model->config_text = config_print(c);
  return c->status;
}

/* With no folder the weights are random. */
static sn_module *build(weight_source *source, config *c, const char *folder, file_stamp stamp) {
  if (c->status != SN_OK) return NULL;
  decoder *model = calloc(1, sizeof *model);
  sn_status status = model ? read_settings(c, model) : sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
  if (model && status == SN_OK) status = read_generation_config(source, folder, model);
  if (model && status == SN_OK && source->gguf) gguf_name_decoder(model, source->names);
  if (status == SN_OK && folder)
    status = source->gguf ? source_outline_gguf(source) : source_open(source, folder, stamp);
  sn_module *module = NULL;
  if (model && status == SN_OK)
    module = build_decoder(source, model);
  else
    free_decoder(model);
  return module;
}

sn_module *sn_language_model_load(sn_device *device, const char *model, const sn_language_model_options *options) {
  weight_source source;
  if (source_begin(&source, "language_model_load", device, model, options) != SN_OK) return NULL;
  char *folder = sn_model_folder(model);
  if (!folder) return NULL;
  file_stamp stamp = config_stamp(folder);
  config c = {.status = sn_is_gguf(folder) ? source_open_gguf(&source, folder) : SN_OK};
  if (c.status == SN_OK)
    c = source.gguf ? gguf_language_config(source.gguf, folder) : config_load(folder, "config.json");
  sn_module *module = build(&source, &c, folder, stamp);
  source_close(&source);
  config_close(&c);
  free(folder);
  return module;
}

sn_module *sn_language_model_new(sn_device *device, const char *text, const sn_language_model_options *options) {
  weight_source source;
  if (source_begin(&source, "language_model_new", device, text, options) != SN_OK) return NULL;
  config c = config_parse(text, "the config");
  sn_module *module = build(&source, &c, NULL, (file_stamp){0});
  source_close(&source);
  config_close(&c);
  return module;
}

const sn_language_model_info *sn_language_model_info_of(const sn_module *module) {
  const decoder *model = decoder_of(module, "language_model_info_of");
  return model ? &model->info : NULL;
}

/* The head may have been replaced or given LoRA since it was tied. */
static bool is_still_tied(const decoder *model) {
  sn_scope *scope = sn_scope_begin();
  bool tied = model->tied && sn_module_child_count(model->head) == 0 &&
              sn_same_variable(sn_module_tensor(model->head, "weight"), sn_module_tensor(model->tokens, "weight"));
  sn_scope_end(scope);
  return tied;
}

sn_status sn_language_model_save(const sn_module *module, const char *folder) {
  const decoder *model = decoder_of(module, "language_model_save");
  if (!model) return SN_ERROR_ARGUMENT;
  if (!folder) return sn_fail(SN_ERROR_ARGUMENT, "language_model_save: the folder is NULL");
  bool tied = is_still_tied(model);
  model_sink sink = {.root = module,
                     .placements = &model->placements,
                     .dtype = dtype_of(model),
                     .prefix = model->kind->names->prefix,
                     .transposed = model->kind->names->transposed,
                     .left_out = tied ? HEAD_NAME : NULL,
                     .config = model->config_text,
                     .tie_flag = tied ? NULL : "false",
                     .generation = model->generation_text};
  return save_model(&sink, folder);
}
