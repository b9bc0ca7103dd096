/* LoRA adapters in PEFT's layout: adapter_config.json, and the two matrices of each layer under its published name.
 * A GGUF adapter is brought to and from that layout by gguf_adapter.c. */
#include "language/gguf.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG_FILE "adapter_config.json"
#define WEIGHTS_FILE "adapter_model.safetensors"

enum { DOWN, UP, MATRICES };
static const char *const matrix_names[MATRICES] = {"lora_A.weight", "lora_B.weight"};

typedef struct {
  const decoder *model;
  int64_t rank;
  double scale, dropout;
  sn_dict *tensors; /* by their names in the file when saving, and in the tree when loading */
  char *layers;     /* from malloc: a list of names */
} adapter;

static weight_name published_name(const adapter *a, const placement *where) {
  return name_of("%s%s", where->in_body ? a->model->kind->names->prefix : "", where->name.text);
}

static weight_name name_in_file(const adapter *a, const placement *where, int matrix) {
  return name_of(PEFT_PREFIX "%s.%s", published_name(a, where).text, matrix_names[matrix]);
}

static sn_status list_layer(adapter *a, const char *separator, const char *name) {
  char *old = a->layers;
  a->layers = formatted("%s%s%s", old ? old : "", old ? separator : "", name);
  free(old);
  return a->layers ? SN_OK : SN_ERROR_MEMORY;
}

/* Saving. The parts of a fused layer each get its first matrix, and their rows of the second. */

static sn_status gather_layer(adapter *a, const placement *where) {
  const sn_module *layer = sn_module_child(a->model->root, where->path.text);
  if (!layer || strcmp(sn_module_kind(layer), "LoRA") != 0) return SN_OK;
  sn_tensor *down = sn_module_tensor(layer, matrix_names[DOWN]), *up = sn_module_tensor(layer, matrix_names[UP]);
  if (!a->layers) a->rank = sn_size(down, 0), a->scale = sn_module_lora_scale(layer);
  if (a->rank != sn_size(down, 0) || a->scale != sn_module_lora_scale(layer))
    return sn_fail(SN_ERROR_UNSUPPORTED, "adapter_save: \"%s\" has another rank or alpha than the layers before it",
                   where->path.text);
  if (where->rows) up = sn_slice(up, 0, where->start, where->start + where->rows, 1);
  if (sn_dict_set(a->tensors, name_in_file(a, where, DOWN).text, sn_detach(down)) != SN_OK ||
      sn_dict_set(a->tensors, name_in_file(a, where, UP).text, sn_detach(up)) != SN_OK)
    return sn_last_status();
  return list_layer(a, "\", \"", published_name(a, where).text);
}

static sn_status write_files(const char *folder, void *context) {
  const adapter *a = context;
  /* The alpha is written in billionths, since printf's point depends on the locale. */
  char *draft = formatted(
      "{\"peft_type\": \"LORA\", \"task_type\": \"CAUSAL_LM\", \"r\": %" PRId64 ", \"lora_alpha\": %.0fe-9, "
      "\"fan_in_fan_out\": %s, \"target_modules\": [\"%s\"]}",
      a->rank, a->scale * (double)a->rank * 1e9, a->model->kind->names->transposed ? "true" : "false", a->layers);
  config c = draft ? config_parse(draft, CONFIG_FILE) : (config){.status = SN_ERROR_MEMORY};
  char *text = config_print(&c), *path = text ? formatted("%s/" CONFIG_FILE, folder) : NULL;
  char *weights = path ? formatted("%s/" WEIGHTS_FILE, folder) : NULL;
  sn_status status = text && weights ? sn_save_bytes(path, text, strlen(text)) : sn_last_status();
  if (status == SN_OK) status = sn_save_safetensors(weights, a->tensors);
  free(weights);
  free(path);
  free(text);
  config_close(&c);
  free(draft);
  return status;
}

static sn_status save(adapter *a, const char *folder) {
  const placement_list *list = &a->model->placements;
  for (size_t i = 0; i < list->count; i++)
    if (list->at[i].is_layer && gather_layer(a, &list->at[i]) != SN_OK) return sn_last_status();
  if (!a->layers) return sn_fail(SN_ERROR_ARGUMENT, "adapter_save: the model has no LoRA");
  if (sn_is_gguf(folder)) return gguf_save_adapter(a->model, a->tensors, a->scale * (double)a->rank, folder);
  if (sn_dict_set_metadata(a->tensors, "format", "pt") != SN_OK) return sn_last_status();
  return sn_save_folder(folder, write_files, a, NULL);
}

/* Loading. All is checked before the model changes. */

static sn_status read_config(adapter *a, const char *folder) {
  static const char *const others[] = {"rank_pattern", "alpha_pattern", "layer_replication", "alora_invocation_tokens",
                                       "target_parameters"};
  config c = config_load(folder, CONFIG_FILE);
  config_choice(&c, "peft_type", NULL, "LORA");
  a->rank = config_whole(&c, "r", 8, 1, MAX_SIZE);
  a->scale = config_real(&c, "lora_alpha", 8, 1e-9, 1e9) /
             (config_flag(&c, "use_rslora", false) ? sqrt((double)a->rank) : (double)a->rank);
  a->dropout = config_real(&c, "lora_dropout", 0, 0, 1);
  config_expect_flag(&c, "use_dora", false);
  config_expect_flag(&c, "use_qalora", false);
  /* The other ways to start also change the base's weights. */
  if (config_peek_text(&c, "init_lora_weights"))
    config_choice(&c, "init_lora_weights", NULL, "gaussian|eva|orthogonal");
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    if (config_count(&c, others[i]) > 0) config_refuse(&c, others[i], SN_ERROR_UNSUPPORTED, "that is not supported");
  return config_finish(&c);
}

static sn_status match_layer(adapter *a, const placement *where, sn_dict *file) {
  if (!sn_dict_has(file, name_in_file(a, where, DOWN).text)) return SN_OK;
  if (where->rows)
    return sn_fail(SN_ERROR_ARGUMENT, "it adapts \"%s\", which this model has fused: load the model with `unfused`",
                   where->name.text);
  const sn_module *layer = sn_module_child(a->model->root, where->path.text);
  if (!layer) return sn_last_status();
  if (!strstr(sn_module_kind(layer), "Linear"))
    return sn_fail(SN_ERROR_ARGUMENT, "it adapts \"%s\", which is a %s and no linear layer", where->name.text,
                   sn_module_kind(layer));
  const sn_dims shapes[MATRICES] = {SN_DIMS(a->rank, where->columns),
                                    SN_DIMS(sn_size(sn_module_matrix(layer, SN_F32), 0), a->rank)};
  for (int i = 0; i < MATRICES; i++) {
    weight_name name = name_in_file(a, where, i);
    sn_tensor *x = sn_dict_get(file, name.text);
    if (sn_check(x) != SN_OK) return sn_last_status();
    if (!sn_dtype_is_float(sn_dtype_of(x)) || strcmp(spell_dims(sn_shape(x)).text, spell_dims(shapes[i]).text) != 0)
      return sn_fail(SN_ERROR_FILE, "the tensor \"%s\" is %s %s, but the model calls for floats %s", name.text,
                     sn_dtype_name(sn_dtype_of(x)), spell_dims(sn_shape(x)).text, spell_dims(shapes[i]).text);
    if (sn_dict_set(a->tensors, name_of("%s.%s", where->path.text, matrix_names[i]).text, x) != SN_OK)
      return sn_last_status();
    sn_dict_remove(file, name.text);
  }
  return list_layer(a, "|", where->path.text);
}

static sn_status match_layers(adapter *a, sn_dict *file) {
  const placement_list *list = &a->model->placements;
  for (size_t i = 0; i < list->count; i++)
    if (list->at[i].is_layer && match_layer(a, &list->at[i], file) != SN_OK) return sn_last_status();
  if (sn_dict_count(file))
    return sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is no LoRA matrix of a linear layer of this model",
                   sn_dict_name(file, 0));
  return a->layers ? SN_OK : sn_fail(SN_ERROR_FILE, "it holds no tensors");
}

static sn_status load(adapter *a, const char *folder) {
  bool is_gguf = sn_is_gguf(folder);
  if (!is_gguf && read_config(a, folder) != SN_OK) return sn_last_status();
  char *path = formatted("%s%s", folder, is_gguf ? "" : "/" WEIGHTS_FILE);
  sn_dict *file = !path     ? NULL
                  : is_gguf ? gguf_load_adapter(a->model, path, &a->rank, &a->scale)
                            : sn_load_safetensors(sn_device_of(a->model->like), path);
  sn_status status = file ? match_layers(a, file) : sn_last_status();
  if (file && status != SN_OK) sn_fail(status, "%s: %s", path, sn_last_error());
  sn_dict_release(file);
  free(path);
  sn_nn_lora_options options = {.alpha = a->scale * (double)a->rank, .dropout = a->dropout};
  if (status == SN_OK) status = sn_module_add_lora(a->model->root, a->layers, a->rank, &options);
  if (status != SN_OK) return status;
  return sn_module_load_state_dict(a->model->root, a->tensors, &(sn_load_options){.allow_missing = true});
}

static sn_status with_adapter(const sn_module *module, const char *folder, const char *call,
                              sn_status (*act)(adapter *, const char *)) {
  adapter a = {.model = decoder_of(module, call)};
  if (!a.model) return SN_ERROR_ARGUMENT;
  if (!folder) return sn_fail(SN_ERROR_ARGUMENT, "%s: the folder is NULL", call);
  if (!(a.tensors = sn_dict_new())) return sn_last_status();
  sn_scope *scope = plain_scope();
  sn_status status = act(&a, folder);
  sn_scope_end(scope);
  sn_dict_release(a.tensors);
  free(a.layers);
  return status;
}

sn_status sn_adapter_save(const sn_module *module, const char *folder) {
  return with_adapter(module, folder, "adapter_save", save);
}

sn_status sn_adapter_load(sn_module *module, const char *folder) {
  return with_adapter(module, folder, "adapter_load", load);
}
