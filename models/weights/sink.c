/* Layers are found by their paths, so a save also holds after one was quantized, replaced or given LoRA. */
#include "weights/sink.h"

#include <stdlib.h>
#include <string.h>

#define GENERATION_FILE "generation_config.json"

typedef struct {
  const model_sink *sink;
  sn_dict *dict;
  config settings;
  bool packed;        /* quantized matrices stay so, and the layout is MLX's */
  char *quantization; /* the config's object of that name, without its closing brace */
  int bits, group_size;
} saver;

static bool is_lora(const sn_module *layer) { return layer && strcmp(sn_module_kind(layer), "LoRA") == 0; }

/* An update of low rank can only be merged into floats, and a folder has no place for ggml's blocks. */
static bool stays_packed(const model_sink *sink) {
  bool quantized = false;
  for (size_t i = 0; i < sink->placements->count; i++) {
    const placement *where = &sink->placements->at[i];
    const sn_module *layer = where->is_layer ? sn_module_child(sink->root, where->path.text) : NULL;
    if (is_lora(layer)) return false;
    quantized |= layer && sn_module_quantized_weight(layer).scales;
  }
  return quantized;
}

static sn_tensor *part_of(const placement *where, sn_tensor *x) {
  if (where->member >= 0) x = sn_select(x, 0, where->member);
  return where->rows ? sn_slice(x, 0, where->start, where->start + where->rows, 1) : x;
}

static bool save(const saver *s, const char *name, const char *ending, sn_tensor *x) {
  return sn_dict_set(s->dict, name_of("%s%s", name, ending).text, sn_detach(x)) == SN_OK;
}

/* MLX's config gives one format for the model, and then lists the layers that have another. */
static bool note_format(saver *s, const char *name, sn_quantized q) {
  char *old = s->quantization;
  if (old && q.bits == s->bits && q.group_size == s->group_size) return true;
  if (old) {
    s->quantization = formatted("%s, \"%s\": {\"group_size\": %d, \"bits\": %d}", old, name, q.group_size, q.bits);
  } else {
    s->quantization = formatted("{\"group_size\": %d, \"bits\": %d", q.group_size, q.bits);
    s->bits = q.bits, s->group_size = q.group_size;
  }
  free(old);
  return s->quantization;
}

static weight_name published_name(const saver *s, const placement *where) {
  return name_of("%s%s", !where->in_body ? "" : s->packed ? MLX_PREFIX : s->sink->prefix, where->name.text);
}

static bool save_layer(saver *s, const placement *where) {
  weight_name name = published_name(s, where);
  const sn_module *layer = sn_module_child(s->sink->root, where->path.text);
  if (!layer) return false;
  if (where->has_bias && !save(s, name.text, ".bias",
                               part_of(where, sn_module_tensor(layer, is_lora(layer) ? "base_layer.bias" : "bias"))))
    return false;
  sn_quantized q = sn_module_quantized_weight(layer);
  bool packs = s->packed && !where->floats_only && q.scales;
  /* A quantized stack has two sets of places: MLX's for the whole of it packed, and transformers' for each member. */
  if (q.codes && sn_quantized_shape(q).count == 3 && packs == (where->member >= 0)) return true;
  if (packs) {
    return save(s, name.text, ".weight", part_of(where, q.codes)) &&
           save(s, name.text, ".scales", part_of(where, q.scales)) &&
           save(s, name.text, ".biases", part_of(where, q.biases)) && note_format(s, name.text, q);
  }
  sn_tensor *weight = part_of(where, sn_module_matrix(layer, s->sink->dtype));
  bool transposed = s->sink->transposed && where->is_linear && where->in_body && !s->packed;
  return save(s, name.text, ".weight", transposed ? sn_transpose(weight, 0, 1) : weight);
}

/* The linear layers go first, so that the format of most matrices becomes the config's general one. */
static bool gather_weights(saver *s) {
  const model_sink *sink = s->sink;
  for (int round = 0; round < 2; round++)
    for (const placement *where = sink->placements->at; where < sink->placements->at + sink->placements->count;
         where++) {
      if (where->is_linear != (round == 0) || (sink->left_out && strcmp(where->path.text, sink->left_out) == 0))
        continue;
      if (!(where->is_layer ? save_layer(s, where)
                            : save(s, published_name(s, where).text, "",
                                   part_of(where, sn_module_tensor(sink->root, where->path.text)))))
        return false;
    }
  return sn_dict_set_metadata(s->dict, "format", s->packed ? "mlx" : "pt") == SN_OK;
}

/* The config that the model came with, but for how its weights are now stored. */
static char *updated_config(saver *s) {
  config *c = &s->settings;
  sn_dtype dtype = s->sink->dtype;
  const char *spelled = dtype == SN_BF16 ? "\"bfloat16\"" : dtype == SN_F16 ? "\"float16\"" : "\"float32\"";
  char *quantization = s->quantization ? formatted("%s}", s->quantization) : NULL;
  if (s->quantization && !quantization) return NULL;
  config_set(c, "dtype", spelled);
  config_set(c, "torch_dtype", spelled);
  config_set(c, "quantization", quantization);
  if (config_has(c, "quantization_config")) config_set(c, "quantization_config", quantization);
  if (s->sink->tie_flag) config_set(c, "tie_word_embeddings", s->sink->tie_flag);
  free(quantization);
  return config_print(c);
}

static sn_status write_text(const char *folder, const char *name, const char *text) {
  char *path = formatted("%s/%s", folder, name);
  sn_status status = path ? sn_save_bytes(path, text, strlen(text)) : sn_last_status();
  free(path);
  return status;
}

static sn_status write_files(const char *folder, void *context) {
  saver *s = context;
  char *text = updated_config(s), *path = text ? formatted("%s/model.safetensors", folder) : NULL;
  sn_status status = path ? sn_save_safetensors(path, s->dict) : sn_last_status();
  if (text && status == SN_OK) status = write_text(folder, "config.json", text);
  if (status == SN_OK && s->sink->generation) status = write_text(folder, GENERATION_FILE, s->sink->generation);
  free(path);
  free(text);
  return status;
}

sn_status save_model(const model_sink *sink, const char *folder) {
  static const char *const stale[] = {GENERATION_FILE, NULL};
  saver s = {sink, .dict = sn_dict_new()};
  if (!s.dict) return sn_last_status();
  sn_scope *scope = plain_scope();
  s.packed = stays_packed(sink);
  s.settings = config_parse(sink->config, "the config");
  sn_status status = s.settings.status == SN_OK && gather_weights(&s)
                         ? sn_save_folder(folder, write_files, &s, sink->generation ? NULL : stale)
                         : sn_last_status();
  config_close(&s.settings);
  sn_scope_end(scope);
  sn_dict_release(s.dict);
  free(s.quantization);
  return status;
}
