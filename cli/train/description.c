#include "train/description.h"

#include "text.h"
#include "train/settings.h"

#include <stdlib.h>

static bool note_numbers(sn_dict *dict, const char *key, sn_tensor *x) {
  enum { NUMBER_SIZE = 20 };
  size_t count = (size_t)sn_element_count(x);
  float *numbers = calloc(count + 1, sizeof *numbers + NUMBER_SIZE);
  if (!numbers) return sn_fail(SN_ERROR_MEMORY, "out of host memory") == SN_OK;
  char *text = (char *)(numbers + count), *end = text;
  bool ok = sn_read(x, numbers, count, SN_F32) == SN_OK;
  for (size_t i = 0; ok && i < count; i++) end += snprintf(end, NUMBER_SIZE, "%s%.9g", i ? " " : "", numbers[i]);
  ok = ok && sn_dict_set_metadata(dict, key, text) == SN_OK;
  free(numbers);
  return ok;
}

/* A folder's name need not be UTF-8, as metadata must. */
static bool note_class(sn_dict *dict, size_t index, const char *name) {
  char key[32], *escaped = NULL;
  (void)snprintf(key, sizeof key, "class.%zu", index);
  if (is_utf8(name)) return sn_dict_set_metadata(dict, key, name) == SN_OK;
  size_t size = 0;
  FILE *text = open_memstream(&escaped, &size);
  if (text) put_plain(text, name);
  sn_status status = text && fclose(text) == 0 ? sn_dict_set_metadata(dict, key, escaped)
                                               : sn_fail(SN_ERROR_MEMORY, "out of host memory");
  free(escaped);
  return status == SN_OK;
}

static const char *kind_of_input(const examples *data) {
  sn_field field = sn_dataset_field(data->train, 0);
  if (data->layout) return "rows";
  if (field.shape.count != 3 || field.shape.at[0] > 4) return "arrays";
  return field.dtype == SN_U8 ? "u8 images" : field.dtype == SN_U16 ? "u16 images" : "arrays";
}

sn_status describe_model(sn_dict *d, const char *hidden_layers, sn_dims shape, const examples *data,
                         const statistics *measured) {
  size_t classes = sn_dataset_class_count(data->named);
  bool ok =
      note(d, "sinter.predictor", "1") && note(d, "layers", "%s, linear %zu", hidden_layers, classes ? classes : 1) &&
      note(d, "input", "%s", kind_of_input(data)) && note(d, "input_shape", "%s", spell_shape(shape).text) &&
      (!data->drops_alpha || data->layout || note(d, "alpha", "dropped")) &&
      note_numbers(d, "input_mean", measured->mean) && note_numbers(d, "input_scale", measured->scale) &&
      (classes ||
       (note_real(d, "target_mean", measured->target_mean) && note_real(d, "target_scale", measured->target_scale)));
  for (size_t i = 0; i < classes && ok; i++) ok = note_class(d, i, sn_dataset_class_name(data->named, i));
  if (ok && data->layout) ok = sn_dict_merge(d, "table.", data->layout) == SN_OK;
  return ok ? SN_OK : sn_last_status();
}

sn_status save_model(const char *path, const sn_module *network, const sn_dict *description) {
  sn_dict *file = sn_module_state_dict(network);
  bool ok = file && note(file, "format", "pt") && sn_dict_merge(file, NULL, description) == SN_OK &&
            sn_save_safetensors(path, file) == SN_OK;
  sn_dict_release(file);
  return ok ? SN_OK : sn_last_status();
}
