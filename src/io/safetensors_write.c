/* The header keeps the dict's order. The data starts on a 64-byte boundary and goes from the widest dtype to the
 * narrowest, so every tensor is aligned and can be mapped. */
#include "io/output.h"
#include "io/safetensors.h"
#include "io/utf8.h"

#ifdef SINTER_HAS_JANSSON

#include <stdlib.h>
#include <string.h>

enum { WIDEST = 8, DATA_ALIGNMENT = 64 };

static size_t width_of(const sn_tensor *x) { return sn_dtype_size(sn_dtype_of(x)); }
static uint64_t bytes_of(const sn_tensor *x) { return (uint64_t)sn_element_count(x) * width_of(x); }

static sn_status check_text(const char *text) {
  if (utf8_is_valid(text, strlen(text))) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT, "\"%.200s\" is not UTF-8, which the format needs", text);
}

static sn_status describe_metadata(json_t *header, const sn_dict *dict) {
  if (!sn_dict_metadata_key(dict, 0)) return SN_OK;
  json_t *metadata = json_object();
  sn_status status = safetensors_set(header, SAFETENSORS_METADATA, metadata);
  for (size_t i = 0; status == SN_OK && sn_dict_metadata_key(dict, i); i++) {
    const char *key = sn_dict_metadata_key(dict, i);
    const char *value = sn_dict_metadata(dict, key);
    if (check_text(key) != SN_OK || check_text(value) != SN_OK) return SN_ERROR_ARGUMENT;
    status = safetensors_set(metadata, key, json_string(value));
  }
  return status;
}

static json_t *list_of(sn_dims sizes) {
  json_t *list = json_array();
  for (int i = 0; i < sizes.count; i++)
    if (json_array_append_new(list, json_integer(sizes.at[i])) != 0) {
      json_decref(list);
      return NULL;
    }
  return list;
}

static sn_status describe_tensor(json_t *header, const char *name, const sn_tensor *x, uint64_t begin) {
  if (strcmp(name, SAFETENSORS_METADATA) == 0)
    return sn_fail(SN_ERROR_ARGUMENT, "the format reserves the name " SAFETENSORS_METADATA);
  if (check_text(name) != SN_OK) return SN_ERROR_ARGUMENT;
  json_t *entry = json_object();
  sn_dims offsets = SN_DIMS((int64_t)begin, (int64_t)(begin + bytes_of(x)));
  sn_status status = safetensors_set(header, name, entry);
  if (status == SN_OK) status = safetensors_set(entry, "dtype", json_string(safetensors_dtype_name(sn_dtype_of(x))));
  if (status == SN_OK) status = safetensors_set(entry, "shape", list_of(sn_shape(x)));
  return status == SN_OK ? safetensors_set(entry, "data_offsets", list_of(offsets)) : status;
}

static char *header_text(const sn_dict *dict, size_t first, sn_tensor *const *tensors, size_t count, size_t *size) {
  uint64_t next[WIDEST + 1] = {0}; /* for each width, where its next tensor goes */
  for (size_t i = 0; i < count; i++) {
    if (!safetensors_dtype_name(sn_dtype_of(tensors[i]))) {
      sn_fail(SN_ERROR_DTYPE, "tensor \"%.200s\": the format has no %s: save its sn_view_as_real, or use npy",
              sn_dict_name(dict, first + i), sn_dtype_name(sn_dtype_of(tensors[i])));
      return NULL;
    }
    for (size_t width = 1; width < width_of(tensors[i]); width *= 2) next[width] += bytes_of(tensors[i]);
  }
  json_t *header = json_object();
  sn_status status = describe_metadata(header, dict);
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    status = describe_tensor(header, sn_dict_name(dict, first + i), tensors[i], next[width_of(tensors[i])]);
    next[width_of(tensors[i])] += bytes_of(tensors[i]);
  }
  char *text = status == SN_OK ? safetensors_print(header, JSON_COMPACT, size) : NULL;
  json_decref(header);
  return text;
}

static sn_status write_header(output_file *file, const char *text, size_t size) {
  char spaces[DATA_ALIGNMENT];
  memset(spaces, ' ', sizeof spaces);
  uint64_t length = (8 + size + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT - 8;
  if (length > SAFETENSORS_MAX_HEADER)
    return sn_fail(SN_ERROR_ARGUMENT, "the header needs %zu bytes, and the limit is %d", size, SAFETENSORS_MAX_HEADER);
  sn_status status = output_write(file, &length, sizeof length);
  if (status == SN_OK) status = output_write(file, text, size);
  return status == SN_OK ? output_write(file, spaces, length - size) : status;
}

static sn_status write_data(output_file *file, sn_tensor *const *tensors, size_t count) {
  sn_status status = SN_OK;
  for (size_t width = WIDEST; width > 0; width /= 2)
    for (size_t i = 0; i < count && status == SN_OK; i++) {
      if (width_of(tensors[i]) != width) continue;
      size_t size;
      char *bytes = io_tensor_bytes(tensors[i], 0, &size);
      status = bytes ? output_write(file, bytes, size) : sn_last_status();
      free(bytes);
    }
  return status;
}

static sn_status write_contents(output_file *file, const sn_dict *dict, size_t first, size_t count) {
  sn_tensor **tensors = (sn_tensor **)io_allocate(count, sizeof(sn_tensor *));
  if (!tensors) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) tensors[i] = sn_dict_get(dict, sn_dict_name(dict, first + i));
  size_t size = 0;
  char *text = sn_eval(tensors, count) == SN_OK ? header_text(dict, first, tensors, count, &size) : NULL;
  sn_status status = text ? write_header(file, text, size) : sn_last_status();
  if (status == SN_OK) status = write_data(file, tensors, count);
  for (size_t i = 0; i < count; i++) sn_release(tensors[i]);
  free(text);
  free((void *)tensors);
  return status;
}

sn_status safetensors_write(const char *path, const sn_dict *dict, size_t first, size_t end) {
  output_file file;
  sn_status status = output_open(&file, path);
  if (status == SN_OK) status = write_contents(&file, dict, first, end - first);
  return output_finish(&file, status);
}

#endif
