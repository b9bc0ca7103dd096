/* IDX: two zero bytes, a type code, the rank, a 32-bit size for each axis, and the values, all big-endian. */
#include "io/input.h"

#include <string.h>

static sn_tensor *read_idx(sn_device *device, input_stream *stream) {
  static const struct {
    uint8_t code;
    sn_dtype dtype;
  } types[] = {{0x08, SN_U8}, {0x09, SN_I8}, {0x0b, SN_I16}, {0x0c, SN_I32}, {0x0d, SN_F32}, {0x0e, SN_F64}};
  const size_t type_count = sizeof types / sizeof *types;
  uint8_t magic[4];
  if (stream_read_header(stream, magic, sizeof magic) != SN_OK) return NULL;
  size_t type = 0;
  while (type < type_count && types[type].code != magic[2]) type++;
  if (magic[0] || magic[1] || type == type_count) {
    sn_fail(SN_ERROR_FILE, "not an IDX file: it begins with the bytes %02x %02x %02x %02x", magic[0], magic[1],
            magic[2], magic[3]);
    return NULL;
  }
  sn_dims shape = {.count = magic[3]};
  if (shape.count > SN_MAX_RANK) {
    sn_fail(SN_ERROR_FILE, "it has %d axes, and the limit is %d", shape.count, SN_MAX_RANK);
    return NULL;
  }
  for (int i = 0; i < shape.count; i++) {
    uint32_t size;
    if (stream_read_header(stream, &size, sizeof size) != SN_OK) return NULL;
    shape.at[i] = __builtin_bswap32(size);
  }
  return stream_read_tensor(device, stream, shape, types[type].dtype, true);
}

#ifdef SINTER_HAS_ZLIB
#include <zlib.h>

static sn_status read_from_gzip(input_stream *stream, void *out, size_t size, size_t *got) {
  int count = gzread(stream->source, out, (unsigned)size);
  *got = count > 0 ? (size_t)count : 0;
  int code;
  gzerror(stream->source, &code);
  if (code == Z_OK) return SN_OK;
  if (code == Z_ERRNO) return io_system_error("read");
  if (code == Z_MEM_ERROR) return sn_fail(SN_ERROR_MEMORY, "out of host memory while decompressing");
  return sn_fail(SN_ERROR_FILE, code == Z_BUF_ERROR ? "cut off: the gzip data ends too early"
                                                    : "damaged: the gzip data is invalid or fails its checksum");
}

static sn_tensor *read_gzipped(sn_device *device, input_file *file) {
  gzFile gzip = gzdopen(file->descriptor, "rb");
  if (!gzip) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory while opening gzip data");
    return NULL;
  }
  file->descriptor = -1; /* now zlib's to close */
  input_stream stream = {.read = read_from_gzip, .source = gzip, .size = UINT64_MAX, .compressed = true};
  sn_tensor *x = read_idx(device, &stream);
  gzclose_r(gzip);
  return x;
}
#else
static sn_tensor *read_gzipped(sn_device *device, input_file *file) {
  (void)device, (void)file;
  io_library_missing("gzip", "zlib");
  return NULL;
}
#endif

sn_tensor *sn_load_idx(sn_device *device, const char *path) {
  if (io_check_load("load_idx", device, path) != SN_OK) return io_tensor_result(NULL, NULL);
  input_file file;
  char magic[2] = {0};
  sn_tensor *x = NULL;
  if (input_open(&file, path) == SN_OK && input_read(&file, 0, magic, file.size < 2 ? 0 : 2) == SN_OK) {
    input_stream stream = stream_of_file(&file);
    x = memcmp(magic, "\x1f\x8b", 2) == 0 ? read_gzipped(device, &file) : read_idx(device, &stream);
  }
  input_close(&file);
  return io_tensor_result(x, path);
}
