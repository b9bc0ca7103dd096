#include "files.h"

#include <limits.h>
#include <sinter/sinter.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_BYTES = 256 << 20 };

char *formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = length < 0 ? NULL : malloc((size_t)length + 1);
  if (!text) {
    sn_fail(SN_ERROR_MEMORY, "out of memory for a name");
    return NULL;
  }
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

bool folder_has(const char *folder, const char *name) {
  char path[PATH_MAX];
  int length = snprintf(path, sizeof path, "%s/%s", folder, name);
  return length > 0 && (size_t)length < sizeof path && access(path, F_OK) == 0;
}

char *tokenizer_file(const char *path) {
  if (!*path || !folder_has(path, ".")) return formatted("%s", path);
  bool has_only_gguf = !folder_has(path, "tokenizer.json") && folder_has(path, "tokenizer.gguf");
  return formatted("%s/tokenizer.%s", path, has_only_gguf ? "gguf" : "json");
}

char *read_whole_file(const char *path, size_t *size) {
  struct stat about;
  if (stat(path, &about) == 0 && about.st_size > MAX_FILE_BYTES) {
    sn_fail(SN_ERROR_FILE, "%s: it is larger than the limit of %d MiB", path, MAX_FILE_BYTES >> 20);
    return NULL;
  }
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return NULL;
  sn_tensor *file = sn_load_raw(cpu, path, SN_U8);
  *size = (size_t)sn_element_count(file);
  char *bytes = sn_check(file) == SN_OK ? malloc(*size + 1) : NULL;
  if (!bytes && sn_check(file) == SN_OK) sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", path);
  if (bytes && sn_read(file, bytes, *size, SN_U8) != SN_OK) {
    free(bytes);
    bytes = NULL;
  }
  sn_release(file);
  sn_device_close(cpu);
  return bytes;
}

file_stamp config_stamp(const char *folder) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/config.json", folder);
  return stamp_at(path);
}

sn_status check_same_config(const char *folder, file_stamp before) {
  if (same_stamp(before, config_stamp(folder))) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: the model changed while it was being read", folder);
}
