#include "io/common.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

sn_status io_out_of_memory(uint64_t bytes) {
  sn_fail(SN_ERROR_MEMORY, "out of host memory: cannot allocate %" PRIu64 " bytes", bytes);
  return SN_ERROR_MEMORY;
}

void *io_allocate(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size ? size : 1);
  if (!memory) io_out_of_memory((uint64_t)count * size);
  return memory;
}

char *io_format(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = io_allocate(length < 0 ? PTRDIFF_MAX : (size_t)length + 1, 1);
  if (!text) return NULL;
  va_start(arguments, format);
  (void)vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

sn_status io_null_argument(const char *call, const char *argument) {
  return sn_fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", call, argument);
}

sn_status io_check_load(const char *call, const sn_device *device, const char *path) {
  return device && path ? SN_OK : io_null_argument(call, device ? "path" : "device");
}

sn_status io_check_reserved(const char *call, const uint64_t *reserved, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof *reserved; i++)
    if (reserved[i]) return sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields must be zero", call);
  return SN_OK;
}

sn_status io_library_missing(const char *what, const char *library) {
  return sn_fail(SN_ERROR_UNSUPPORTED, "%s is off: Sinter was built without %s", what, library);
}

sn_status io_system_error(const char *action) {
  int code = errno;
  const char *reason = strerrordesc_np(code); /* unlike strerror, the same in every locale */
  return sn_fail(code == ENOMEM ? SN_ERROR_MEMORY : SN_ERROR_FILE, "cannot %s: %s", action,
                 reason ? reason : "unknown error");
}

sn_status io_blame(const char *name) {
  char text[1024];
  (void)snprintf(text, sizeof text, "%s: %s", name ? name : "NULL", sn_last_error());
  for (char *c = text; *c; c++)
    if ((unsigned char)*c < ' ' || *c == 0x7f) *c = '?';
  return sn_fail(sn_last_status(), "%s", text);
}

sn_tensor *io_tensor_result(sn_tensor *x, const char *path) {
  if (x) return x;
  if (path) io_blame(path);
  return sn_last_error_tensor();
}

sn_dict *io_dict_result(sn_dict *dict, sn_status status, const char *path) {
  if (status == SN_OK) return dict;
  sn_dict_release(dict);
  if (path) io_blame(path);
  return NULL;
}

sn_tensor *io_checked(sn_tensor *x) {
  if (sn_check(x) == SN_OK) return x;
  sn_release(x);
  return NULL;
}

sn_status io_dict_take(sn_dict *dict, const char *name, sn_tensor *x) {
  sn_status status = x ? sn_dict_set(dict, name, x) : sn_last_status();
  sn_release(x);
  return status;
}

sn_status io_byte_size(sn_dims shape, sn_dtype dtype, uint64_t *bytes) {
  int64_t product = (int64_t)sn_dtype_size(dtype);
  bool empty = false;
  *bytes = 0;
  for (int i = 0; i < shape.count; i++) {
    if (shape.at[i] < 0) return sn_fail(SN_ERROR_FILE, "the shape has a negative size, %" PRId64, shape.at[i]);
    empty |= shape.at[i] == 0;
    if (shape.at[i] && __builtin_mul_overflow(product, shape.at[i], &product))
      return sn_fail(SN_ERROR_FILE, "the shape is too large: its size in bytes overflows 64 bits");
  }
  if (!empty) *bytes = (uint64_t)product;
  return SN_OK;
}

sn_tensor *io_tensor_from_buffer(sn_device *device, void *buffer, sn_dims shape, sn_dtype dtype) {
  uint64_t bytes;
  /* Files may hold any byte for true, while kernels count on 0 and 1. */
  if (dtype == SN_BOOL && io_byte_size(shape, dtype, &bytes) == SN_OK)
    for (uint8_t *value = buffer; bytes--; value++) *value = *value != 0;
  if (io_is_cpu(device)) return io_checked(sn_wrap(device, buffer, shape, dtype, free, buffer));
  sn_tensor *x = sn_from_data(device, buffer, shape, dtype);
  free(buffer);
  return io_checked(x);
}

char *io_tensor_bytes(sn_tensor *x, size_t room, size_t *size) {
  if (sn_check(x) != SN_OK) return NULL;
  size_t count = (size_t)sn_element_count(x);
  *size = room + count * sn_dtype_size(sn_dtype_of(x));
  char *bytes = io_allocate(*size, 1);
  if (bytes && sn_read(x, bytes + room, count, sn_dtype_of(x)) == SN_OK) return bytes;
  free(bytes);
  return NULL;
}

void io_swap_bytes(void *buffer, uint64_t bytes, size_t element_size) {
  if (element_size < 2) return;
  for (uint8_t *element = buffer; bytes >= element_size; bytes -= element_size, element += element_size)
    for (size_t low = 0, high = element_size - 1; low < high; low++, high--) {
      uint8_t byte = element[low];
      element[low] = element[high];
      element[high] = byte;
    }
}

bool io_is_cpu(const sn_device *device) { return strcmp(sn_device_name(device), "cpu") == 0; }

const char *io_file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool io_ends_with(const char *text, const char *ending) {
  size_t length = strlen(text);
  return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}
