/* A magic string, a version, a length, a Python dict such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)},
 * and the values. */
#include "io/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_SIZE = 6, MAX_HEADER = 1 << 20, ALIGNMENT = 64, DTYPE_COUNT = SN_F8_E5M2 + 1 };

static const char *const type_codes[DTYPE_COUNT] = {
    [SN_BOOL] = "b1", [SN_U8] = "u1",  [SN_U16] = "u2", [SN_U32] = "u4",  [SN_U64] = "u8",
    [SN_I8] = "i1",   [SN_I16] = "i2", [SN_I32] = "i4", [SN_I64] = "i8",  [SN_F16] = "f2",
    [SN_F32] = "f4",  [SN_F64] = "f8", [SN_C64] = "c8", [SN_C128] = "c16"};

typedef struct {
  sn_dims shape;
  sn_dtype dtype;
  bool big_endian, fortran_order;
} npy_header;

static bool accept(const char **at, const char *token) {
  *at += strspn(*at, " \t\r\n");
  if (strncmp(*at, token, strlen(token)) != 0) return false;
  *at += strlen(token);
  return true;
}

static bool accept_string(const char **at, char *out, size_t size) {
  if (!accept(at, "'") && !accept(at, "\"")) return false;
  const char *end = strchr(*at, (*at)[-1]);
  if (!end) return false;
  (void)snprintf(out, size, "%.*s", (int)(end - *at), *at);
  *at = end + 1;
  return true;
}

static sn_status malformed(const char *at) {
  return sn_fail(SN_ERROR_FILE, "damaged: the header cannot be read from \"%.20s\" on", at);
}

static sn_status parse_type(const char **at, npy_header *header) {
  char text[32];
  if (accept(at, "[")) return sn_fail(SN_ERROR_UNSUPPORTED, "arrays of records are not supported");
  if (!accept_string(at, text, sizeof text)) return malformed(*at);
  header->big_endian = text[0] == '>';
  const char *code = text[0] && strchr("<>|=", text[0]) ? text + 1 : text;
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
    if (type_codes[dtype] && strcmp(code, type_codes[dtype]) == 0) {
      header->dtype = (sn_dtype)dtype;
      return SN_OK;
    }
  return sn_fail(
      SN_ERROR_UNSUPPORTED,
      "the dtype '%s' is not supported: only booleans, integers, and floats of up to 64 bits, real or complex, are",
      text);
}

static sn_status parse_order(const char **at, npy_header *header) {
  header->fortran_order = accept(at, "True");
  return header->fortran_order || accept(at, "False") ? SN_OK : malformed(*at);
}

static sn_status parse_shape(const char **at, npy_header *header) {
  header->shape.count = 0;
  if (!accept(at, "(")) return malformed(*at);
  while (!accept(at, ")")) {
    if (**at < '0' || **at > '9') return malformed(*at);
    if (header->shape.count == SN_MAX_RANK)
      return sn_fail(SN_ERROR_FILE, "it has more axes than the limit of %d", SN_MAX_RANK);
    int64_t size = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
      if (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, **at - '0', &size))
        return sn_fail(SN_ERROR_FILE, "the shape is too large: a size overflows 64 bits");
    header->shape.at[header->shape.count++] = size;
    accept(at, "L"); /* Python 2's long integers */
    if (!accept(at, ",") && **at != ')') return malformed(*at);
  }
  return SN_OK;
}

static sn_status parse_header(const char *at, npy_header *header) {
  static const struct {
    const char *key;
    sn_status (*parse)(const char **at, npy_header *header);
  } fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
  enum { FIELD_COUNT = sizeof fields / sizeof *fields };
  bool seen[FIELD_COUNT] = {false};
  if (!accept(&at, "{")) return malformed(at);
  while (!accept(&at, "}")) {
    const char *start = at;
    char key[32];
    if (!accept_string(&at, key, sizeof key) || !accept(&at, ":")) return malformed(start);
    int field = 0;
    while (field < FIELD_COUNT && strcmp(key, fields[field].key) != 0) field++;
    if (field == FIELD_COUNT) return malformed(start);
    if (fields[field].parse(&at, header) != SN_OK) return sn_last_status();
    seen[field] = true;
    if (!accept(&at, ",") && *at != '}') return malformed(at);
  }
  for (int field = 0; field < FIELD_COUNT; field++)
    if (!seen[field]) return sn_fail(SN_ERROR_FILE, "damaged: the header has no '%s'", fields[field].key);
  return SN_OK;
}

static sn_status read_header(input_stream *stream, npy_header *header) {
  uint8_t start[MAGIC_SIZE + 2];
  if (stream_read_header(stream, start, sizeof start) != SN_OK) return sn_last_status();
  if (memcmp(start, MAGIC, MAGIC_SIZE) != 0)
    return sn_fail(SN_ERROR_FILE, "not an npy file: %s",
                   memcmp(start, "PK", 2) == 0 ? "it is a zip archive, perhaps npz" : "its magic string is missing");
  int version = start[MAGIC_SIZE];
  if (version < 1 || version > 3)
    return sn_fail(SN_ERROR_UNSUPPORTED, "npy version %d is not supported: 1 to 3 are", version);
  uint32_t length = 0;
  if (stream_read_header(stream, &length, version == 1 ? 2 : 4) != SN_OK) return sn_last_status();
  if (length > MAX_HEADER)
    return sn_fail(SN_ERROR_FILE, "the header claims %" PRIu32 " bytes, and the limit is %d", length, MAX_HEADER);
  char *text = io_allocate(length + 1, 1);
  sn_status status = text ? stream_read_header(stream, text, length) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = parse_header(text, header);
  free(text);
  return status;
}

sn_tensor *npy_read(sn_device *device, input_stream *stream) {
  npy_header header = {0};
  if (read_header(stream, &header) != SN_OK) return NULL;
  /* Fortran order is C order with the axes reversed. */
  sn_dims stored = header.shape;
  sn_dims axes = {.count = stored.count};
  for (int i = 0; header.fortran_order && i < axes.count; i++) {
    axes.at[i] = axes.count - 1 - i;
    stored.at[i] = header.shape.at[axes.at[i]];
  }
  sn_tensor *x = stream_read_tensor(device, stream, stored, header.dtype, header.big_endian);
  if (!x || !header.fortran_order) return x;
  sn_tensor *permuted = sn_permute(x, axes);
  sn_release(x);
  return io_checked(permuted);
}

char *npy_bytes(sn_tensor *x, size_t *size) {
  if (sn_check(x) != SN_OK) return NULL;
  sn_dtype dtype = sn_dtype_of(x);
  if (!type_codes[dtype]) {
    sn_fail(SN_ERROR_DTYPE, "NumPy has no %s: cast to f32, or save as safetensors", sn_dtype_name(dtype));
    return NULL;
  }
  char text[6 * ALIGNMENT]; /* enough for eight sizes of 19 digits */
  sn_dims shape = sn_shape(x);
  int length = snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                        sn_dtype_size(dtype) == 1 ? '|' : '<', type_codes[dtype]);
  for (int i = 0; i < shape.count; i++)
    length += snprintf(text + length, sizeof text - length, "%s%" PRId64, i ? ", " : "", shape.at[i]);
  length += snprintf(text + length, sizeof text - length, "%s), }", shape.count == 1 ? "," : "");
  const int prefix = MAGIC_SIZE + 4;
  int room = (prefix + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
  char *bytes = io_tensor_bytes(x, room, size);
  if (!bytes) return NULL;
  const uint8_t version_and_length[] = {1, 0, (room - prefix) & 0xff, (room - prefix) >> 8};
  memset(bytes, ' ', room);
  memcpy(bytes, MAGIC, MAGIC_SIZE); /* NOLINT(bugprone-not-null-terminated-result): bytes, not a string */
  memcpy(bytes + MAGIC_SIZE, version_and_length, sizeof version_and_length);
  memcpy(bytes + prefix, text, length);
  bytes[room - 1] = '\n';
  return bytes;
}

sn_tensor *sn_load_npy(sn_device *device, const char *path) {
  if (io_check_load("load_npy", device, path) != SN_OK) return io_tensor_result(NULL, NULL);
  input_file file;
  sn_status status = input_open(&file, path);
  input_stream stream = stream_of_file(&file);
  sn_tensor *x = status == SN_OK ? npy_read(device, &stream) : NULL;
  input_close(&file);
  return io_tensor_result(x, path);
}

sn_status sn_save_npy(const char *path, sn_tensor *x) {
  if (!path || !x) return io_null_argument("save_npy", path ? "x" : "path");
  size_t size;
  char *bytes = npy_bytes(x, &size);
  sn_status status = bytes ? sn_save_bytes(path, bytes, size) : io_blame(path);
  free(bytes);
  return status;
}
