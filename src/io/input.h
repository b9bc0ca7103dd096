/* Reading files: at an offset, whole, mapped, or as a stream that may be compressed. */
#ifndef SINTER_IO_INPUT_H
#define SINTER_IO_INPUT_H

#include "io/common.h"
#include "text/file_stamp.h"

#define IO_MAX_DECOMPRESSED ((uint64_t)64 << 30)

typedef struct {
  int descriptor;
  uint64_t size;
  file_stamp stamp; /* from when it was opened */
} input_file;

/* Opens a regular file. It may be closed whatever the outcome. */
sn_status input_open(input_file *file, const char *path);
void input_close(input_file *file);
/* The failure of a reader whose file has changed. */
sn_status input_changed(void);
/* Reads exactly `size` bytes, and fails if the file has been written since it was opened. */
sn_status input_read(const input_file *file, uint64_t offset, void *out, uint64_t size);
/* Memory for free(), aligned for a tensor, with room for `size` bytes and a zero byte after them. NULL on failure. */
char *input_room(uint64_t size);
/* The same, filled from the file. */
char *input_copy(const input_file *file, uint64_t offset, uint64_t size);
/* A whole file of at most `limit` bytes, with a zero byte after it, in memory from malloc. NULL on failure. */
char *input_read_all(const char *path, uint64_t limit, size_t *size);
/* The tensor at `offset`, which the caller has checked to lie inside the file. NULL on failure. */
sn_tensor *input_tensor(sn_device *device, const input_file *file, uint64_t offset, sn_dims shape, sn_dtype dtype,
                        bool may_map);

typedef struct input_stream {
  /* Gives fewer than `size` bytes, which is at most 1 GiB, only at the end. */
  sn_status (*read)(struct input_stream *stream, void *out, size_t size, size_t *got);
  void *source;
  uint64_t position; /* kept by the functions below */
  uint64_t size;     /* of the whole stream; what a compressed one claims, or UINT64_MAX if it does not say */
  bool compressed;
} input_stream;

input_stream stream_of_file(input_file *file);
/* Reads exactly `size` bytes of a header. */
sn_status stream_read_header(input_stream *stream, void *out, size_t size);
/* Reads the values that must make up the rest of the stream. NULL on failure. */
sn_tensor *stream_read_tensor(sn_device *device, input_stream *stream, sn_dims shape, sn_dtype dtype, bool big_endian);

#endif
