/* The whole header is checked against the file's size before any tensor is loaded. */
#include "io/safetensors.h"

#ifdef SINTER_HAS_JANSSON

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static json_t *read_header(const input_file *file, uint64_t *data_start) {
  uint64_t length = 0;
  char start[9];
  if (file->size < sizeof start) {
    sn_fail(SN_ERROR_FILE, "cut off: it has only %" PRIu64 " bytes", file->size);
    return NULL;
  }
  if (input_read(file, 0, start, sizeof start) != SN_OK) return NULL;
  memcpy(&length, start, sizeof length);
  char *text = NULL;
  if (memcmp(start, "version h", sizeof start) == 0)
    sn_fail(SN_ERROR_FILE, "it is a Git LFS pointer, not the file itself: run git lfs pull");
  else if (!start[8] || !strchr("{ \t\r\n", start[8]))
    sn_fail(SN_ERROR_FILE, "not a safetensors file: no JSON header follows its first 8 bytes");
  else if (length > SAFETENSORS_MAX_HEADER)
    sn_fail(SN_ERROR_FILE, "the header claims %" PRIu64 " bytes, and the limit is %d", length, SAFETENSORS_MAX_HEADER);
  else if (length > file->size - 8)
    sn_fail(SN_ERROR_FILE, "cut off in the header, after %" PRIu64 " of its %" PRIu64 " bytes", file->size - 8, length);
  else
    text = io_allocate(length, 1);
  json_t *header =
      text && input_read(file, 8, text, length) == SN_OK ? safetensors_parse(text, length, "the header") : NULL;
  free(text);
  *data_start = 8 + length;
  return header;
}

static sn_status parse_sizes(const json_t *entry, const char *key, sn_dims *sizes) {
  const json_t *list = json_object_get(entry, key);
  if (!json_is_array(list)) return sn_fail(SN_ERROR_FILE, "\"%s\" is missing or not a list", key);
  if (json_array_size(list) > SN_MAX_RANK)
    return sn_fail(SN_ERROR_FILE, "\"%s\" has %zu entries, and the limit is %d", key, json_array_size(list),
                   SN_MAX_RANK);
  sizes->count = (int)json_array_size(list);
  for (int i = 0; i < sizes->count; i++) {
    const json_t *size = json_array_get(list, (size_t)i);
    sizes->at[i] = json_integer_value(size);
    if (!json_is_integer(size) || sizes->at[i] < 0)
      return sn_fail(SN_ERROR_FILE, "\"%s\" must hold whole numbers that are not negative", key);
  }
  return SN_OK;
}

static sn_status parse_dtype(const json_t *entry, sn_dtype *dtype) {
  const char *name = json_string_value(json_object_get(entry, "dtype"));
  if (!name) return sn_fail(SN_ERROR_FILE, "\"dtype\" is missing or not a string");
  for (*dtype = SN_BOOL; sn_dtype_size(*dtype); (*dtype)++)
    if (safetensors_dtype_name(*dtype) && strcmp(name, safetensors_dtype_name(*dtype)) == 0) return SN_OK;
  return sn_fail(SN_ERROR_UNSUPPORTED, "the dtype %.40s is not supported", name);
}

sn_status safetensors_entry(const json_t *entry, stored_tensor *t) {
  sn_dims offsets = {0};
  uint64_t bytes;
  if (parse_dtype(entry, &t->dtype) != SN_OK || parse_sizes(entry, "shape", &t->shape) != SN_OK ||
      parse_sizes(entry, "data_offsets", &offsets) != SN_OK || io_byte_size(t->shape, t->dtype, &bytes) != SN_OK)
    return sn_last_status();
  if (offsets.count != 2 || offsets.at[1] < offsets.at[0])
    return sn_fail(SN_ERROR_FILE, "\"data_offsets\" must be a start and an end");
  t->begin = (uint64_t)offsets.at[0];
  t->end = (uint64_t)offsets.at[1];
  if (t->end - t->begin == bytes) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "its shape and dtype need %" PRIu64 " bytes, but its offsets span %" PRIu64, bytes,
                 t->end - t->begin);
}

static sn_status parse_metadata(json_t *metadata, sn_dict *dict) {
  if (!json_is_object(metadata) && !json_is_null(metadata))
    return sn_fail(SN_ERROR_FILE, "damaged: the metadata is not a JSON object");
  const char *key;
  json_t *value;
  json_object_foreach(metadata, key, value) {
    if (!json_is_string(value)) return sn_fail(SN_ERROR_FILE, "damaged: the metadata \"%.200s\" is not a string", key);
    if (sn_dict_set_metadata(dict, key, json_string_value(value)) != SN_OK) return sn_last_status();
  }
  return SN_OK;
}

static sn_status parse_header(json_t *header, sn_dict *dict, stored_tensor *tensors, size_t *count) {
  const char *name;
  json_t *entry;
  json_object_foreach(header, name, entry) {
    if (strcmp(name, SAFETENSORS_METADATA) == 0) {
      if (parse_metadata(entry, dict) != SN_OK) return sn_last_status();
      continue;
    }
    tensors[*count] = (stored_tensor){.name = name};
    if (safetensors_entry(entry, &tensors[(*count)++]) != SN_OK)
      return sn_fail(sn_last_status(), "tensor \"%.200s\": %s", name, sn_last_error());
  }
  return SN_OK;
}

static int compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int by_offset(const void *left, const void *right) {
  const stored_tensor *a = left;
  const stored_tensor *b = right;
  return a->begin != b->begin ? compare(a->begin, b->begin) : compare(a->end, b->end);
}

/* The tensors must tile the data exactly, so a file cannot make us load more than its own size. */
static sn_status check_layout(stored_tensor *tensors, size_t count, uint64_t data_size) {
  qsort(tensors, count, sizeof *tensors, by_offset);
  uint64_t end = 0;
  for (size_t i = 0; i < count; i++) {
    if (tensors[i].begin != end)
      return sn_fail(SN_ERROR_FILE, "damaged: tensor \"%.200s\" %s", tensors[i].name,
                     tensors[i].begin < end ? "overlaps another" : "follows a gap in the data");
    end = tensors[i].end;
  }
  if (end == data_size) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: the header declares %" PRIu64 " bytes of data, but there are %" PRIu64,
                 end > data_size ? "cut off" : "damaged", end, data_size);
}

json_t *safetensors_header(const input_file *file, sn_dict *metadata, uint64_t *data_start) {
  json_t *header = read_header(file, data_start);
  stored_tensor *tensors = header ? io_allocate(json_object_size(header), sizeof *tensors) : NULL;
  size_t count = 0;
  bool sound = tensors && parse_header(header, metadata, tensors, &count) == SN_OK &&
               check_layout(tensors, count, file->size - *data_start) == SN_OK;
  free(tensors);
  json_object_del(header, SAFETENSORS_METADATA);
  if (sound) return header;
  json_decref(header);
  return NULL;
}

#endif
