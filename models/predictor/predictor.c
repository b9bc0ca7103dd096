/* Makes a predictor from its description, which docs/cli.md sets out. */
#include "predictor/predictor.h"

#include "common.h"
#include "text/plain_locale.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define KIND "Predictor"
#define LAYOUT_PREFIX "table."
#define MOST_INPUTS 0x1p31

static sn_status damaged(const char *key) {
  return sn_fail(SN_ERROR_FILE, "the model's description is damaged: \"%s\" is missing or wrong", key);
}

static const char *text_of(const sn_dict *description, const char *key) {
  const char *text = sn_dict_metadata(description, key);
  return text ? text : "";
}

/* Finite numbers with spaces or commas between them, perhaps in brackets. Gives how many, or 0 if it is not that. */
static size_t parse_numbers(const char *text, double *numbers, size_t room) {
  locale_t before = plain_locale_begin();
  size_t count = 0;
  for (char *end; *(text += strspn(text, "[, ]")) && count < room; text = end) {
    numbers[count] = strtod(text, &end);
    if (end == text || !isfinite(numbers[count++])) break;
  }
  plain_locale_end(before);
  return *text ? 0 : count;
}

static sn_status read_shape(const sn_dict *description, sn_dims *shape) {
  double sizes[SN_MAX_RANK - 1], elements = 1;
  shape->count = (int)parse_numbers(text_of(description, "input_shape"), sizes, SN_MAX_RANK - 1);
  for (int i = 0; i < shape->count; i++) {
    if (sizes[i] < 1 || (elements *= sizes[i]) > MOST_INPUTS) return damaged("input_shape");
    shape->at[i] = (int64_t)sizes[i];
  }
  return shape->count ? SN_OK : damaged("input_shape");
}

/* One number for each channel or feature. A checkpoint has them as a tensor; a model's file, whose tensors are the
 * weights alone, as text. */
static sn_tensor *statistic(sn_device *device, const sn_dict *description, const char *key, sn_dims shape) {
  for (int i = 1; i < shape.count; i++) shape.at[i] = 1;
  if (sn_dict_has(description, key))
    return sn_to_device(sn_cast(sn_reshape(sn_dict_get(description, key), shape), SN_F32), device);
  const char *text = text_of(description, key);
  size_t count = (size_t)shape.at[0];
  if (count > strlen(text)) return sn_error(damaged(key), "%s", sn_last_error());
  double *numbers = calloc(count + 1, sizeof(double) + sizeof(float));
  if (!numbers) return sn_error(SN_ERROR_MEMORY, "out of host memory");
  float *rounded = (float *)(numbers + count);
  bool ok = parse_numbers(text, numbers, count) == count || damaged(key) == SN_OK;
  for (size_t i = 0; ok && i < count; i++) rounded[i] = (float)numbers[i];
  sn_tensor *x = ok ? sn_from_data(device, rounded, shape, SN_F32) : sn_last_error_tensor();
  free(numbers);
  return x;
}

static sn_status read_target(const sn_dict *description, predictor *p) {
  char key[64];
  (void)snprintf(key, sizeof key, LAYOUT_PREFIX "column.%.20s.offset", text_of(description, LAYOUT_PREFIX "target"));
  if (sn_dict_metadata(description, key) && !parse_numbers(text_of(description, key), &p->target_offset, 1))
    return damaged(key);
  if (!parse_numbers(text_of(description, "target_mean"), &p->target_mean, 1)) return damaged("target_mean");
  bool ok = parse_numbers(text_of(description, "target_scale"), &p->target_scale, 1) && p->target_scale > 0;
  return ok ? SN_OK : damaged("target_scale");
}

static const char *class_name(const sn_dict *description, size_t index) {
  char key[32];
  (void)snprintf(key, sizeof key, "class.%zu", index);
  return sn_dict_metadata(description, key);
}

static sn_status read_settings(const sn_dict *description, predictor *p) {
  const char *version = text_of(description, PREDICTOR_VERSION_KEY), *input = text_of(description, "input");
  if (!*version) return damaged(PREDICTOR_VERSION_KEY);
  if (strcmp(version, "1") != 0)
    return sn_fail(SN_ERROR_UNSUPPORTED, "the model has format version %.20s, and this Sinter reads version 1",
                   version);
  if (read_shape(description, &p->info.input_shape) != SN_OK) return SN_ERROR_FILE;
  p->info.takes_rows = strcmp(input, "rows") == 0;
  p->image_dtype = strcmp(input, "u8 images") == 0 ? SN_U8 : strcmp(input, "u16 images") == 0 ? SN_U16 : 0;
  p->drops_alpha = strcmp(text_of(description, "alpha"), "dropped") == 0;
  if (p->image_dtype ? p->info.input_shape.count != 3 || p->info.input_shape.at[0] > 4
                     : !p->info.takes_rows && strcmp(input, "arrays") != 0)
    return damaged("input");
  while (class_name(description, p->info.class_count)) p->info.class_count++;
  return p->info.class_count ? SN_OK : read_target(description, p);
}

static size_t pack(char *out, size_t at, const char *text) {
  if (out) memcpy(out + at, text, strlen(text) + 1);
  return at + strlen(text) + 1;
}

/* Writes the texts after the struct, or with `out` NULL only measures them. Returns the size of the whole. */
static size_t pack_texts(char *out, const sn_dict *description, size_t classes) {
  size_t at = sizeof(predictor) + classes * sizeof(char *);
  for (size_t i = 0; i < classes; i++) at = pack(out, at, class_name(description, i));
  const char *key;
  for (size_t i = 0; (key = sn_dict_metadata_key(description, i)); i++)
    if (strncmp(key, LAYOUT_PREFIX, strlen(LAYOUT_PREFIX)) == 0 && key[strlen(LAYOUT_PREFIX)])
      at = pack(out, pack(out, at, key + strlen(LAYOUT_PREFIX)), sn_dict_metadata(description, key));
  return pack(out, at, "");
}

static void point_at_texts(predictor *p) {
  const char *text = (const char *)(p->names + p->info.class_count);
  for (size_t i = 0; i < p->info.class_count; text += strlen(text) + 1) p->names[i++] = text;
  p->info.class_names = p->names;
  p->layout = text;
}

/* A CNN takes a row of features as the pixels of an image. */
static sn_tensor *forward(sn_module *module, sn_tensor *x) {
  const predictor *p = sn_module_data(module);
  sn_dims shape = p->info.input_shape;
  if (sn_rank(x) == 2 && shape.count == 3)
    x = sn_reshape(x, SN_DIMS(sn_size(x, 0), shape.at[0], shape.at[1], shape.at[2]));
  if (sn_check(x) != SN_OK) return x;
  sn_dims given = sn_shape(x);
  if (given.count != shape.count + 1 || memcmp(given.at + 1, shape.at, (size_t)shape.count * sizeof *shape.at) != 0)
    return sn_error(SN_ERROR_SHAPE, "predictor: the input is %s, expected a batch of %s", spell_dims(given).text,
                    spell_dims(shape).text);
  return sn_forward(p->network, sn_mul(sn_sub(sn_cast(x, SN_F32), p->mean), p->scale));
}

static sn_module *assemble(sn_device *device, const sn_dict *description, predictor *p, size_t size,
                           double most_weights) {
  sn_dims shape = p->info.input_shape;
  int64_t outputs = 0;
  sn_module *module = sn_module_begin(KIND, forward);
  p->network = sn_module_add(module, "network",
                             network_of(device, text_of(description, "layers"), shape, most_weights, &outputs));
  p->mean = sn_module_add_unsaved_buffer(module, "input_mean", statistic(device, description, "input_mean", shape));
  p->scale = sn_module_add_unsaved_buffer(module, "input_scale", statistic(device, description, "input_scale", shape));
  if ((size_t)outputs != (p->info.class_count ? p->info.class_count : 1))
    sn_module_fail(module, SN_ERROR_FILE, "the last layer has %zu outputs, but there are %zu classes", (size_t)outputs,
                   p->info.class_count);
  module = sn_module_end(module, p, size);
  if (module) point_at_texts(sn_module_data(module));
  return module;
}

sn_module *predictor_new(sn_device *device, const sn_dict *description, double most_weights) {
  predictor settings = {0};
  if (read_settings(description, &settings) != SN_OK) return NULL;
  size_t size = pack_texts(NULL, description, settings.info.class_count);
  predictor *p = calloc(1, size);
  if (!p) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory");
    return NULL;
  }
  *p = settings;
  pack_texts((char *)p, description, settings.info.class_count);
  sn_module *module = assemble(device, description, p, size, most_weights);
  free(p);
  return module;
}

sn_module *sn_predictor_new(sn_device *device, const sn_dict *description) {
  if (description && sn_handle_check("dict", description, "predictor_new") != SN_OK) return NULL;
  if (device && description) return predictor_new(device, description, INFINITY);
  sn_fail(SN_ERROR_ARGUMENT, "predictor_new: the %s is NULL", device ? "description" : "device");
  return NULL;
}

predictor *predictor_of(const sn_module *module, const char *call) {
  const char *kind = sn_module_kind(module);
  if (module && sn_handle_check("module", module, call) != SN_OK) return NULL;
  if (kind && strcmp(kind, KIND) == 0) return sn_module_data(module);
  sn_fail(SN_ERROR_ARGUMENT, "%s: expected a predictor, not %s", call, kind ? kind : "NULL");
  return NULL;
}

const sn_predictor_info *sn_predictor_info_of(const sn_module *module) {
  const predictor *p = predictor_of(module, "predictor_info_of");
  return p ? &p->info : NULL;
}
