/* The whole header is checked against the file's size before any tensor is loaded. */
#include "io/input.h"
#include "io/safetensors.h"

#ifdef SINTER_HAS_JANSSON

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *name;
  size_t place; /* in the header */
  sn_dims shape;
  sn_dtype dtype;
  uint64_t begin, end; /* from the start of the data */
} stored_tensor;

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
  for (*dtype = SN_BOOL; safetensors_dtype_name(*dtype); (*dtype)++)
    if (strcmp(name, safetensors_dtype_name(*dtype)) == 0) return SN_OK;
  return sn_fail(SN_ERROR_UNSUPPORTED, "the dtype %.40s is not supported", name);
}

static sn_status parse_entry(const json_t *entry, stored_tensor *t) {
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
    tensors[*count] = (stored_tensor){.name = name, .place = *count};
    if (parse_entry(entry, &tensors[(*count)++]) != SN_OK)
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

static int by_place(const void *a, const void *b) {
  return compare(((const stored_tensor *)a)->place, ((const stored_tensor *)b)->place);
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
  qsort(tensors, count, sizeof *tensors, by_place);
  if (end == data_size) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: the header declares %" PRIu64 " bytes of data, but there are %" PRIu64,
                 end > data_size ? "cut off" : "damaged", end, data_size);
}

sn_status safetensors_read(sn_dict *dict, sn_device *device, const char *path, bool may_map) {
  input_file file;
  uint64_t start = 0;
  json_t *header = input_open(&file, path) == SN_OK ? read_header(&file, &start) : NULL;
  stored_tensor *tensors = header ? io_allocate(json_object_size(header), sizeof *tensors) : NULL;
  size_t count = 0;
  sn_status status = tensors ? parse_header(header, dict, tensors, &count) : sn_last_status();
  if (tensors && status == SN_OK) status = check_layout(tensors, count, file.size - start);
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    const stored_tensor *t = &tensors[i];
    status = io_dict_take(dict, t->name, input_tensor(device, &file, start + t->begin, t->shape, t->dtype, may_map));
  }
  free(tensors);
  json_decref(header);
  input_close(&file);
  return status;
}

#endif
