/* LoRA adapters as llama.cpp has them: one GGUF file, with "LAYER.weight.lora_a" and ".lora_b" for each layer. The rows
 * of the second matrix are the layer's, and so have GGUF's order. */
#include "language/gguf.h"

#include <stdlib.h>
#include <string.h>

enum { DOWN, UP, MATRICES };
static const char *const peft_endings[MATRICES] = {".lora_A.weight", ".lora_B.weight"};
static const char *const gguf_endings[MATRICES] = {".weight.lora_a", ".weight.lora_b"};

/* Which matrix the name is of, or MATRICES. `weight` becomes the name of the layer's own. */
static int split_name(const char *name, const char *const endings[MATRICES], weight_name *weight) {
  size_t length = strlen(name);
  for (int matrix = 0; matrix < MATRICES && length < sizeof weight->text; matrix++) {
    size_t ending = strlen(endings[matrix]);
    if (length < ending || strcmp(name + length - ending, endings[matrix]) != 0) continue;
    *weight = name_of("%.*s.weight", (int)(length - ending), name);
    return matrix;
  }
  return MATRICES;
}

static sn_status convert(const gguf_names *names, const char *name, sn_tensor *x, bool to_gguf, sn_dict *to) {
  weight_name weight, other;
  int matrix = split_name(name, to_gguf ? peft_endings : gguf_endings, &weight);
  const gguf_layer *layer = matrix < MATRICES ? gguf_translate(names, weight.text, to_gguf, &other) : NULL;
  if (!layer)
    return sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is no LoRA matrix of a linear layer of this model", name);
  if (sn_check(x) != SN_OK) return sn_last_status();
  if (!sn_dtype_is_float(sn_dtype_of(x)) || sn_rank(x) != 2)
    return sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is not a matrix of F32, F16 or BF16", name);
  if (matrix == UP && layer->paired_heads && sn_size(x, 0) % (2 * layer->paired_heads))
    return sn_fail(SN_ERROR_FILE, "the tensor \"%s\" does not have the rows of this model's heads", name);
  weight_name converted = name_of("%s%.*s%s", to_gguf ? "" : PEFT_PREFIX, (int)(strlen(other.text) - strlen(".weight")),
                                  other.text, (to_gguf ? gguf_endings : peft_endings)[matrix]);
  return sn_dict_set(to, converted.text, sn_cast(matrix == UP ? gguf_reorder_rows(layer, x, to_gguf) : x, SN_F32));
}

sn_status gguf_save_adapter(const decoder *model, const sn_dict *tensors, double alpha, const char *path) {
  const char *architecture = gguf_architecture(model);
  const sn_gguf_text texts[] = {{architecture, strlen(architecture)}, {"adapter", 7}, {"lora", 4}};
  const sn_gguf_value values[] = {{"general.architecture", SN_GGUF_TEXT, .count = 1, .texts = &texts[0]},
                                  {"general.type", SN_GGUF_TEXT, .count = 1, .texts = &texts[1]},
                                  {"adapter.type", SN_GGUF_TEXT, .count = 1, .texts = &texts[2]},
                                  {"adapter.lora.alpha", SN_GGUF_F32, .count = 1, .numbers = &alpha}};
  gguf_names names;
  gguf_name_decoder(model, &names);
  sn_dict *converted = sn_dict_new();
  sn_status status = converted ? SN_OK : sn_last_status();
  for (size_t i = 0; status == SN_OK && i < sn_dict_count(tensors); i++) {
    const char *name = sn_dict_name(tensors, i);
    status = convert(&names, name + strlen(PEFT_PREFIX), sn_dict_get(tensors, name), true, converted);
  }
  if (status == SN_OK) status = sn_save_gguf(path, values, sizeof values / sizeof *values, converted);
  sn_dict_release(converted);
  return status;
}

static void expect_text(gguf_keys *k, const char *key, const char *expected) {
  if (strcmp(gguf_text(k, key, NULL), expected) != 0)
    gguf_refuse(k, key, SN_ERROR_FILE, name_of("an adapter for this model has \"%s\"", expected).text);
}

/* Without an alpha the update is not scaled. */
static sn_status read_adapter(const decoder *model, const sn_gguf *file, sn_dict *to, int64_t *rank, double *scale) {
  gguf_keys k = gguf_keys_of(file);
  expect_text(&k, "general.type", "adapter");
  expect_text(&k, "adapter.type", "lora");
  expect_text(&k, "general.architecture", gguf_architecture(model));
  if (gguf_key(&k, "adapter.alora.invocation_tokens"))
    gguf_refuse(&k, "adapter.alora.invocation_tokens", SN_ERROR_UNSUPPORTED, "that is not supported");
  double alpha = gguf_real(&k, "adapter.lora.alpha", 0, 0, 1e9);
  gguf_names names;
  gguf_name_decoder(model, &names);
  const sn_gguf_tensor *t;
  for (size_t i = 0; k.status == SN_OK && (t = sn_gguf_tensor_at(file, i)); i++) {
    k.status = convert(&names, t->name, sn_gguf_read(file, sn_device_of(model->like), t->name), false, to);
    if (k.status == SN_OK && i == 0) *rank = t->shape.at[strstr(t->name, gguf_endings[DOWN]) ? 0 : 1];
  }
  *scale = alpha != 0 && *rank ? alpha / (double)*rank : 1;
  return k.status;
}

sn_dict *gguf_load_adapter(const decoder *model, const char *path, int64_t *rank, double *scale) {
  sn_gguf *file = sn_gguf_open(path);
  sn_dict *tensors = file ? sn_dict_new() : NULL;
  sn_status status = tensors ? read_adapter(model, file, tensors, rank, scale) : SN_OK;
  sn_gguf_close(file);
  if (status == SN_OK) return tensors;
  sn_dict_release(tensors);
  sn_fail(status, "%s: %s", path, sn_last_error());
  return NULL;
}
