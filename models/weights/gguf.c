/* A GGUF file as a source of weights. Its tensors are offered under their published names and in their published
 * order, so the code that builds a tree need not know of the format. */
#include "weights/source.h"

#include <stdlib.h>
#include <string.h>

const char *const gguf_rope_tensors[GGUF_ROPE_TENSOR_COUNT] = {"rope_freqs.weight", "rope_factors_short.weight",
                                                               "rope_factors_long.weight"};

static int format_named(const char *type) {
  enum { GGML_TYPES = 64 };
  for (int format = SN_GGML_TYPE; format < SN_GGML_TYPE + GGML_TYPES; format++)
    if (sn_weight_format_describe(format).name && strcmp(sn_weight_format_describe(format).name, type) == 0)
      return format;
  return 0;
}

static bool is_setting(const char *name) {
  for (int i = 0; i < GGUF_ROPE_TENSOR_COUNT; i++)
    if (strcmp(name, gguf_rope_tensors[i]) == 0) return true;
  return false;
}

static sn_status outline_tensor(weight_source *source, sn_device *cpu, const sn_gguf_tensor *t) {
  weight_name published;
  if (t->dtype == SN_U8 && !format_named(t->type))
    return sn_fail(SN_ERROR_UNSUPPORTED,
                   "the tensor \"%s\" is %s, which is not supported; the types are F32, F16, BF16, Q4_0, Q4_1, Q5_0, "
                   "Q5_1, Q8_0 and Q2_K to Q6_K",
                   t->name, t->type);
  if (!gguf_translate(source->names, t->name, false, &published))
    return sn_fail(SN_ERROR_UNSUPPORTED, "the tensor \"%s\" is no part of the model that its settings describe",
                   t->name);
  sn_tensor *stand_in = sn_zeros(cpu, t->shape, t->dtype == SN_U8 ? SN_F32 : t->dtype);
  sn_status status = sn_dict_set(source->file, published.text, stand_in);
  sn_release(stand_in);
  return status;
}

sn_status source_open_gguf(weight_source *source, const char *path) {
  source->folder = path;
  if (!(source->gguf = sn_gguf_open(path))) return sn_last_status();
  source->names = calloc(1, sizeof *source->names);
  return source->names ? SN_OK : sn_fail(SN_ERROR_MEMORY, "out of host memory for a model");
}

sn_status source_outline_gguf(weight_source *source) {
  sn_device *cpu = sn_device_open("cpu");
  sn_status status = cpu && (source->file = sn_dict_new()) ? SN_OK : sn_last_status();
  const sn_gguf_tensor *t;
  for (size_t i = 0; status == SN_OK && (t = sn_gguf_tensor_at(source->gguf, i)); i++)
    if (!is_setting(t->name)) status = outline_tensor(source, cpu, t);
  sn_device_close(cpu);
  return status == SN_OK ? SN_OK : sn_fail(status, "%s: %s", source->folder, sn_last_error());
}

weight_name source_stored_name(const weight_source *source, const char *name) {
  weight_name stored;
  return source->gguf && gguf_translate(source->names, name, true, &stored) ? stored : name_of("%s", name);
}

int source_format_of(const weight_source *source, const char *name) {
  const sn_gguf_tensor *t =
      source->gguf ? sn_gguf_tensor_of(source->gguf, source_stored_name(source, name).text) : NULL;
  return t && t->dtype == SN_U8 ? format_named(t->type) : 0;
}

sn_tensor *source_fetch_gguf(const weight_source *source, const char *name, sn_dims shape) {
  weight_name stored;
  const gguf_layer *layer = gguf_translate(source->names, name, true, &stored);
  if (!layer) return sn_error(SN_ERROR_FILE, "the tensor \"%s\" is missing", name);
  sn_weight_format_info blocks = sn_weight_format_describe(source_format_of(source, name));
  if (blocks.name && layer->paired_heads && shape.count < 2)
    return sn_error(SN_ERROR_UNSUPPORTED, "the bias \"%s\" is quantized, which is not supported", stored.text);
  if (blocks.name) {
    shape.at[shape.count - 1] /= blocks.block_values;
    shape.at[shape.count++] = blocks.block_bytes;
  }
  return gguf_reorder_rows(layer, sn_reshape(sn_gguf_read(source->gguf, source->device, stored.text), shape), false);
}

sn_tensor *source_floats_of_gguf(const weight_source *source, const char *name, sn_tensor *stored) {
  weight_name in_file;
  const gguf_layer *layer = gguf_translate(source->names, name, true, &in_file);
  int format = source_format_of(source, name);
  sn_tensor *x = format ? sn_dequantize((sn_quantized){.codes = stored, .bits = format}) : stored;
  return layer && layer->offset != 0 ? sn_add_scalar(sn_cast(x, SN_F32), -layer->offset) : x;
}
