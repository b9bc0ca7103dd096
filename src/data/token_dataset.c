/* A file that is small enough is read once, so that nothing can change it. A larger one, which may not fit in memory,
 * stays open and is read window by window for as long as it keeps its stamp. */
#include "data/dataset.h"
#include "text/file_stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_HELD_BYTES = 64 << 20 };

typedef struct {
  sn_dtype dtype;
  int64_t length;
  char *held;     /* the whole file, or NULL */
  int descriptor; /* -1 if it is held */
  file_stamp stamp;
  char path[];
} tokens;

static int64_t id_at(const void *ids, sn_dtype dtype, int64_t at) {
  switch (dtype) {
  case SN_U8: return ((const uint8_t *)ids)[at];
  case SN_I8: return ((const int8_t *)ids)[at];
  case SN_U16: return ((const uint16_t *)ids)[at];
  case SN_I16: return ((const int16_t *)ids)[at];
  case SN_U32: return ((const uint32_t *)ids)[at];
  case SN_I32: return ((const int32_t *)ids)[at];
  default: return ((const int64_t *)ids)[at];
  }
}

static sn_status system_error(const tokens *t, const char *action) {
  return sn_fail(errno == ENOMEM ? SN_ERROR_MEMORY : SN_ERROR_FILE, "%s: cannot %s: %s", t->path, action,
                 strerrordesc_np(errno));
}

static sn_status read_unchanged(const tokens *t, size_t offset, char *out, size_t size) {
  size_t done = 0;
  while (done < size) {
    ssize_t got = pread(t->descriptor, out + done, size - done, (off_t)(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return system_error(t, "read");
    if (got > 0) done += (size_t)got;
  }
  if (done == size && same_stamp(t->stamp, stamp_of_open(t->descriptor))) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "%s: it has changed since the dataset was made", t->path);
}

static sn_status read_window(int64_t index, void *const *fields, void *context) {
  const tokens *t = context;
  size_t width = sn_dtype_size(t->dtype), offset = (size_t)(index * t->length) * width;
  char *fresh = t->held ? NULL : data_allocate((size_t)t->length + 1, width);
  const char *ids = t->held ? t->held + offset : fresh;
  if (!ids) return SN_ERROR_MEMORY;
  sn_status status = fresh ? read_unchanged(t, offset, fresh, ((size_t)t->length + 1) * width) : SN_OK;
  for (int64_t shift = 0; shift < 2; shift++)
    for (int64_t i = 0; i < t->length; i++) ((int64_t *)fields[shift])[i] = id_at(ids, t->dtype, i + shift);
  free(fresh);
  return status;
}

static void release_tokens(void *context) {
  tokens *t = context;
  if (t->descriptor >= 0) close(t->descriptor);
  free(t->held);
  free(t);
}

static int64_t token_count(const tokens *t) { return (int64_t)(t->stamp.size / sn_dtype_size(t->dtype)); }

static sn_status open_tokens(tokens *t) {
  if (!sn_dtype_is_integer(t->dtype))
    return sn_fail(SN_ERROR_DTYPE, "token_dataset: ids must be integers, not %s", sn_dtype_name(t->dtype));
  if (t->length < 1)
    return sn_fail(SN_ERROR_ARGUMENT, "token_dataset: length must be positive, not %" PRId64, t->length);
  struct stat about;
  t->descriptor = open(t->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* opening a named pipe would wait for a writer */
  if (t->descriptor < 0 || fstat(t->descriptor, &about) != 0) return system_error(t, "open");
  if (!S_ISREG(about.st_mode)) return sn_fail(SN_ERROR_FILE, "%s: it is not a regular file", t->path);
  t->stamp = stamp_of(&about);
  if (t->stamp.size % sn_dtype_size(t->dtype))
    return sn_fail(SN_ERROR_FILE, "%s: cut off: %" PRIu64 " bytes are no whole number of %s values", t->path,
                   t->stamp.size, sn_dtype_name(t->dtype));
  if (token_count(t) <= t->length)
    return sn_fail(SN_ERROR_FILE,
                   "%s: its %" PRId64 " tokens are too few for a window of %" PRId64 " and the one after", t->path,
                   token_count(t), t->length);
  if (t->stamp.size > MOST_HELD_BYTES) return SN_OK;
  if (!(t->held = data_allocate(t->stamp.size, 1)) || read_unchanged(t, 0, t->held, t->stamp.size) != SN_OK)
    return sn_last_status();
  close(t->descriptor);
  t->descriptor = -1;
  return SN_OK;
}

sn_dataset *sn_token_dataset(const char *path, sn_dtype dtype, int64_t length) {
  if (!path) return data_null_argument("token_dataset", "path");
  tokens *t = data_allocate(1, sizeof *t + strlen(path) + 1);
  if (!t) return NULL;
  *t = (tokens){.dtype = dtype, .length = length, .descriptor = -1};
  memcpy(t->path, path, strlen(path) + 1);
  if (open_tokens(t) != SN_OK) {
    release_tokens(t);
    return NULL;
  }
  sn_field window = {SN_DIMS(length), SN_I64};
  return sn_dataset_new(&(sn_dataset_source){.count = (token_count(t) - 1) / length,
                                             .field_count = 2,
                                             .fields = {window, window},
                                             .read = read_window,
                                             .release = release_tokens,
                                             .context = t});
}
