#include "data.h"

#include "onnx/table.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Tensors may share external bytes, as tied weights do, but a small file cannot stand for a huge model that way. */
enum { MOST_READS_OF_A_BYTE = 4 };

/* `field` holds the elements where there is no raw_data; it is 0 for a type that Sinter lacks. */
static const struct {
  const char *name;
  uint64_t field;
  sn_dtype dtype;
} types[] = {{.name = "undefined"},
             {"float", FLOAT_DATA, SN_F32},
             {"uint8", INT32_DATA, SN_U8},
             {"int8", INT32_DATA, SN_I8},
             {"uint16", INT32_DATA, SN_U16},
             {"int16", INT32_DATA, SN_I16},
             {"int32", INT32_DATA, SN_I32},
             {"int64", INT64_DATA, SN_I64},
             {.name = "string"},
             {"bool", INT32_DATA, SN_BOOL},
             {"float16", INT32_DATA, SN_F16},
             {"double", DOUBLE_DATA, SN_F64},
             {"uint32", UINT64_DATA, SN_U32},
             {"uint64", UINT64_DATA, SN_U64},
             {.name = "complex64"},
             {.name = "complex128"},
             {"bfloat16", INT32_DATA, SN_BF16},
             {.name = "float8e4m3fn"},
             {.name = "float8e4m3fnuz"},
             {.name = "float8e5m2"},
             {.name = "float8e5m2fnuz"},
             {.name = "uint4"},
             {.name = "int4"},
             {.name = "float4e2m1"},
             {.name = "float8e8m0"},
             {.name = "uint2"},
             {.name = "int2"},
             {.name = "float6e2m3"},
             {.name = "float6e3m2"}};

bool onnx_dtype(int64_t data_type, sn_dtype *dtype) {
  if (data_type < 0 || data_type >= (int64_t)(sizeof types / sizeof *types))
    return !sn_fail(SN_ERROR_UNSUPPORTED, "the data type %" PRId64 " is unknown", data_type);
  if (!types[data_type].field)
    return !sn_fail(SN_ERROR_UNSUPPORTED, "the data type %s is not supported", types[data_type].name);
  *dtype = types[data_type].dtype;
  return true;
}

int onnx_data_type(sn_dtype dtype) {
  for (int i = 0; i < (int)(sizeof types / sizeof *types); i++)
    if (types[i].field && types[i].dtype == dtype) return i;
  return 0;
}

bool proto_describe_tensor(const proto_tensor *tensor, sn_dims *shape, sn_dtype *dtype) {
  proto_integers dims = tensor->dims;
  if (!onnx_dtype(tensor->data_type, dtype)) return false;
  if (tensor->segment.end) return !sn_fail(SN_ERROR_UNSUPPORTED, "segments are not supported");
  if (dims.count > SN_MAX_RANK)
    return !sn_fail(SN_ERROR_UNSUPPORTED, "it has %zu axes, and the limit is %d", dims.count, SN_MAX_RANK);
  *shape = (sn_dims){(int)dims.count, {0}};
  int64_t count = 1;
  for (size_t i = 0; i < dims.count; i++) {
    int64_t size = shape->at[i] = dims.at[i];
    if (size < 0 || size > (INT64_C(1) << 48) / count)
      return !sn_fail(SN_ERROR_FILE, "its size %" PRId64 " is negative or too large", size);
    count *= size ? size : 1;
  }
  return true;
}

/* The elements in the file are a matrix, whose transpose is wanted. To take them as they lie, it has one row. */
typedef struct {
  uint64_t rows, columns, size, bytes;
} layout;

static uint8_t *allocate_elements(uint64_t bytes) {
  uint8_t *elements = aligned_alloc(64, bytes / 64 * 64 + 64);
  if (!elements) sn_fail(SN_ERROR_MEMORY, "out of host memory for %" PRIu64 " bytes", bytes);
  return elements;
}

/* A few rows at a time, so that the matrix is never in memory twice. */
static bool copy_transposed(wire_file *file, uint64_t start, layout form, uint8_t *out) {
  uint64_t row_bytes = form.columns * form.size, step = form.rows < 16 ? 1 : form.rows < 256 ? form.rows / 16 : 16;
  uint8_t *rows = allocate_elements(step * row_bytes);
  bool sound = rows != NULL;
  for (uint64_t first = 0; sound && first < form.rows; first += step) {
    uint64_t count = form.rows - first < step ? form.rows - first : step;
    sound = wire_copy(file, (wire_span){start + first * row_bytes, start + (first + count) * row_bytes}, rows);
    for (uint64_t column = 0; sound && column < form.columns; column++) {
      uint8_t *to = out + (column * form.rows + first) * form.size;
      const uint8_t *from = rows + column * form.size;
      for (uint64_t i = 0; i < count; i++, to += form.size, from += row_bytes) {
        if (form.size == sizeof(float))
          memcpy(to, from, sizeof(float));
        else
          memcpy(to, from, form.size);
      }
    }
  }
  free(rows);
  return sound;
}

static uint8_t *read_raw(wire_file *file, wire_span raw, layout form) {
  if (raw.end - raw.at != form.bytes) {
    sn_fail(SN_ERROR_FILE, "its shape needs %" PRIu64 " bytes, and it has %" PRIu64, form.bytes, raw.end - raw.at);
    return NULL;
  }
  uint8_t *elements = allocate_elements(form.bytes);
  if (elements && (form.rows == 1 ? wire_copy(file, raw, elements) : copy_transposed(file, raw.at, form, elements)))
    return elements;
  free(elements);
  return NULL;
}

/* Counts the elements in float_data or its like, and stores those that `out` has room for. A half is there as bits. */
static uint64_t scan_listed(wire_file *file, const proto_tensor *tensor, layout form, uint8_t *out) {
  uint64_t number = types[tensor->data_type].field, count = 0;
  wire_type type = number == FLOAT_DATA ? WIRE_FIXED32 : number == DOUBLE_DATA ? WIRE_FIXED64 : WIRE_VARINT;
  wire_field field;
  for (wire_span rest = tensor->whole; wire_next_field(file, &rest, &field);) {
    if (field.number != number) continue;
    if (field.type != type && field.type != WIRE_BYTES)
      wire_damaged(file, field.bytes.at, "a field has the wrong type");
    for (uint64_t bits; wire_next_number(file, &field.bytes, type, &bits); count++)
      if (out && count < form.rows * form.columns)
        memcpy(out + (count % form.columns * form.rows + count / form.columns) * form.size, &bits, form.size);
  }
  return count;
}

static uint8_t *read_listed(wire_file *file, const proto_tensor *tensor, layout form) {
  /* An element takes at least a byte of the file, so a false shape allocates little. */
  uint64_t count = form.rows * form.columns;
  bool may_fit = count <= tensor->whole.end - tensor->whole.at;
  uint8_t *elements = may_fit ? allocate_elements(form.bytes) : NULL;
  if (may_fit && !elements) return NULL;
  uint64_t found = scan_listed(file, tensor, form, elements);
  if (file->status == SN_OK && found == count) return elements;
  if (file->status == SN_OK)
    sn_fail(SN_ERROR_FILE, "its shape needs %" PRIu64 " elements, and it has %" PRIu64, count, found);
  free(elements);
  return NULL;
}

static size_t folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (size_t)(slash - path) + 1 : 0;
}

/* Resolves `name` in the folder of `path`, into PATH_MAX bytes. */
static bool resolve_beside(const char *path, const char *name, char *resolved) {
  char joined[PATH_MAX];
  errno = ENAMETOOLONG;
  return snprintf(joined, sizeof joined, "%.*s%s", (int)folder_length(path), path, name) < (int)sizeof joined &&
         realpath(joined, resolved);
}

static bool lies_beside(const char *path, const char *resolved) {
  char folder[PATH_MAX];
  if (!resolve_beside(path, ".", folder)) return false;
  size_t length = strlen(folder);
  return length == 1 || (strncmp(resolved, folder, length) == 0 && resolved[length] == '/');
}

static bool climbs(const char *location) {
  for (const char *dots = location; (dots = strstr(dots, "..")); dots++)
    if ((dots == location || dots[-1] == '/') && (!dots[2] || dots[2] == '/')) return true;
  return false;
}

/* A link may also lead to the folder that the model's own link leads to, as all do in Hugging Face's cache. */
static bool resolve_location(const char *model, const char *location, char *resolved) {
  if (!location[0]) return !sn_fail(SN_ERROR_FILE, "its external data has no location");
  if (location[0] != '/' && !climbs(location)) {
    char real_model[PATH_MAX];
    if (!resolve_beside(model, location, resolved))
      return !sn_fail(SN_ERROR_FILE, "its external data %s: %s", location, strerror(errno));
    if (lies_beside(model, resolved) || (realpath(model, real_model) && lies_beside(real_model, resolved))) return true;
  }
  return !sn_fail(SN_ERROR_FILE, "its external data %s lies outside the model's folder", location);
}

static const char *external_text(const proto_tensor *tensor, const char *key) {
  for (size_t i = 0; i < tensor->external_data.count; i++)
    if (strcmp(tensor->external_data.at[i].key, key) == 0) return tensor->external_data.at[i].value;
  return "";
}

/* Leaves `*number` as it is if the key is absent. */
static bool external_number(const proto_tensor *tensor, const char *key, uint64_t *number) {
  const char *text = external_text(tensor, key);
  if (text[strspn(text, "0123456789")] || strlen(text) > 18)
    return !sn_fail(SN_ERROR_FILE, "the %s of its external data, \"%s\", is not a count of bytes", key, text);
  if (text[0]) *number = strtoull(text, NULL, 10);
  return true;
}

/* Adds to what has been read from a file, however its name was spelled. That is counted in 2^-24 of its size, from 1.
 */
static bool charge_read(proto_file *file, const char *resolved, uint64_t bytes, uint64_t file_size) {
  enum { WHOLE = 1 << 24 };
  size_t length = strlen(resolved);
  uint32_t before = names_find(&file->external_reads, resolved, length);
  uint32_t after = (before ? before : 1) + (bytes ? (uint32_t)ceil((double)bytes / (double)file_size * WHOLE) : 0);
  if (after > MOST_READS_OF_A_BYTE * WHOLE + WHOLE / 2)
    return !sn_fail(SN_ERROR_FILE, "tensors claim its bytes more than %d times over", MOST_READS_OF_A_BYTE);
  char *name = proto_allocate(file, length + 1, 1);
  return name && names_set(&file->external_reads, memcpy(name, resolved, length + 1), length, after);
}

static uint8_t *read_external(proto_file *file, const proto_tensor *tensor, layout form) {
  const char *location = external_text(tensor, "location");
  char resolved[PATH_MAX];
  uint64_t offset = 0, length = form.bytes;
  if (!resolve_location(file->path, location, resolved) || !external_number(tensor, "offset", &offset) ||
      !external_number(tensor, "length", &length))
    return NULL;
  wire_file data;
  uint8_t *elements = NULL;
  if (wire_open(&data, resolved) == SN_OK) {
    if (offset + length > data.stamp.size)
      sn_fail(SN_ERROR_FILE, "it ends at byte %" PRIu64 ", and the tensor at %" PRIu64, data.stamp.size,
              offset + length);
    else if (charge_read(file, resolved, length, data.stamp.size))
      elements = read_raw(&data, (wire_span){offset, offset + length}, form);
  }
  if (wire_check_unchanged(&data) != SN_OK) {
    free(elements);
    elements = NULL;
  }
  wire_close(&data);
  if (!elements) sn_fail(sn_last_status(), "its external data %s: %s", location, sn_last_error());
  return elements;
}

void *proto_read_elements(proto_file *file, const proto_tensor *tensor, bool transposed) {
  sn_dtype dtype = SN_F32;
  sn_dims shape = SN_SCALAR;
  if (!proto_describe_tensor(tensor, &shape, &dtype)) return NULL;
  uint64_t count = 1, size = sn_dtype_size(dtype);
  for (int i = 0; i < shape.count; i++) count *= (uint64_t)shape.at[i];
  uint64_t rows = transposed && count && shape.at[0] ? (uint64_t)shape.at[0] : 1;
  layout form = {rows, count / rows, size, count * size};
  uint8_t *elements = tensor->data_location  ? read_external(file, tensor, form)
                      : tensor->raw_data.end ? read_raw(&file->wire, tensor->raw_data, form)
                                             : read_listed(&file->wire, tensor, form);
  /* A file may hold any byte for true, while kernels count on 0 and 1. */
  for (uint64_t i = 0; elements && dtype == SN_BOOL && i < count; i++) elements[i] = elements[i] != 0;
  return elements;
}
