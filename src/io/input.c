#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Below this a copy costs less than a mapping, of which a process may have only some tens of thousands. */
#define SMALLEST_MAPPING ((uint64_t)1 << 20)
#define FIRST_PIECE ((uint64_t)1 << 20)
#define LARGEST_PIECE ((uint64_t)1 << 30)

sn_status input_open(input_file *file, const char *path) {
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  *file = (input_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat about;
  if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0) return io_system_error("open");
  if (S_ISDIR(about.st_mode)) return sn_fail(SN_ERROR_FILE, "it is a folder, not a file");
  if (!S_ISREG(about.st_mode)) return sn_fail(SN_ERROR_FILE, "it is not a regular file");
  file->size = (uint64_t)about.st_size;
  file->stamp = stamp_of(&about);
  return SN_OK;
}

void input_close(input_file *file) {
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

sn_status input_changed(void) { return sn_fail(SN_ERROR_FILE, "it changed while it was being read"); }

sn_status input_read(const input_file *file, uint64_t offset, void *out, uint64_t size) {
  uint64_t done = 0;
  while (done < size) {
    ssize_t got = pread(file->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return io_system_error("read");
    if (got > 0) done += (uint64_t)got;
  }
  if (!same_stamp(file->stamp, stamp_of_open(file->descriptor))) return input_changed();
  return done == size ? SN_OK : sn_fail(SN_ERROR_FILE, "cut off at byte %" PRIu64, offset + done);
}

/* Filling fresh memory costs more in page faults than in copying,
 * unless the pages are huge, which they can be only between multiples of their size. */
char *input_room(uint64_t size) {
  enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
  void *bytes;
  if (posix_memalign(&bytes, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, size + 1) != 0) {
    io_out_of_memory(size + 1);
    return NULL;
  }
#ifdef MADV_HUGEPAGE
  if (size >= HUGE_PAGE) (void)madvise(bytes, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#endif
  ((char *)bytes)[size] = 0;
  return bytes;
}

typedef struct {
  const input_file *file;
  uint64_t offset, size;
  char *out;
  pthread_t thread;
  bool started;
  sn_status status;
} share;

static void *read_share(void *context) {
  share *s = context;
  s->status = input_read(s->file, s->offset, s->out, s->size);
  return NULL;
}

static uint64_t usable_cores(void) {
#ifdef CPU_COUNT
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return (uint64_t)CPU_COUNT(&cores);
#endif
  return 1;
}

/* One core cannot copy a cached file as fast as memory allows. A share whose thread fails, or cannot start, is read by
 * the caller, which then has the error. */
static sn_status read_in_shares(const input_file *file, uint64_t offset, char *out, uint64_t size) {
  enum { MOST_SHARES = 4, SMALLEST_SHARE = 2 << 20 };
  uint64_t count = size / SMALLEST_SHARE, cores = count > 1 ? usable_cores() : 1;
  if (count > cores) count = cores;
  if (count > MOST_SHARES) count = MOST_SHARES;
  if (count < 2) return input_read(file, offset, out, size);
  share shares[MOST_SHARES];
  sigset_t all, old; /* the host's signals are not for these threads, which inherit the mask */
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  for (uint64_t i = 0; i < count; i++) {
    uint64_t start = size / count * i;
    shares[i] = (share){file, offset + start, i + 1 < count ? size / count : size - start, .out = out + start};
    shares[i].started = i > 0 && pthread_create(&shares[i].thread, NULL, read_share, &shares[i]) == 0;
  }
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  sn_status status = SN_OK;
  for (share *s = shares; s < shares + count; s++) {
    if (s->started) pthread_join(s->thread, NULL);
    if (status == SN_OK && (!s->started || s->status != SN_OK)) status = input_read(file, s->offset, s->out, s->size);
  }
  return status;
}

char *input_copy(const input_file *file, uint64_t offset, uint64_t size) {
  char *bytes = input_room(size);
  if (bytes && read_in_shares(file, offset, bytes, size) == SN_OK) return bytes;
  free(bytes);
  return NULL;
}

char *input_read_all(const char *path, uint64_t limit, size_t *size) {
  input_file file;
  sn_status status = input_open(&file, path);
  if (status == SN_OK && file.size > limit)
    status = sn_fail(SN_ERROR_FILE, "it has %" PRIu64 " bytes, and the limit is %" PRIu64, file.size, limit);
  char *bytes = status == SN_OK ? input_copy(&file, 0, file.size) : NULL;
  *size = file.size;
  input_close(&file);
  return bytes;
}

typedef struct {
  void *start;
  size_t length;
} mapping;

static void unmap(void *context) {
  mapping *m = context;
  munmap(m->start, m->length);
  free(m);
}

sn_tensor *input_tensor(sn_device *device, const input_file *file, uint64_t offset, sn_dims shape, sn_dtype dtype,
                        bool may_map) {
  uint64_t bytes;
  if (io_byte_size(shape, dtype, &bytes) != SN_OK) return NULL;
  if (may_map && bytes >= SMALLEST_MAPPING && dtype != SN_BOOL && offset % sn_dtype_size(dtype) == 0 &&
      io_is_cpu(device)) {
    mapping *m = io_allocate(1, sizeof *m);
    if (!m) return NULL;
    uint64_t lead = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    m->length = lead + bytes;
    m->start = mmap(NULL, m->length, PROT_READ, MAP_PRIVATE, file->descriptor, (off_t)(offset - lead));
    if (m->start != MAP_FAILED) return io_checked(sn_wrap(device, (char *)m->start + lead, shape, dtype, unmap, m));
    free(m); /* some file systems cannot map */
  }
  char *buffer = input_copy(file, offset, bytes);
  return buffer ? io_tensor_from_buffer(device, buffer, shape, dtype) : NULL;
}

static sn_status read_from_file(input_stream *stream, void *out, size_t size, size_t *got) {
  uint64_t left = stream->size - stream->position;
  *got = size < left ? size : left;
  return input_read(stream->source, stream->position, out, *got);
}

input_stream stream_of_file(input_file *file) {
  return (input_stream){.read = read_from_file, .source = file, .size = file->size};
}

static sn_status advance(input_stream *stream, void *out, size_t size, size_t *got) {
  *got = 0;
  sn_status status = stream->read(stream, out, size, got);
  stream->position += *got;
  return status;
}

sn_status stream_read_header(input_stream *stream, void *out, size_t size) {
  size_t got;
  sn_status status = advance(stream, out, size, &got);
  if (status != SN_OK || got == size) return status;
  if (stream->position == 0) return sn_fail(SN_ERROR_FILE, "it is empty");
  return sn_fail(SN_ERROR_FILE, "cut off in the header, at byte %" PRIu64, stream->position);
}

static sn_status wrong_length(uint64_t needed, uint64_t found) {
  if (found > needed)
    return sn_fail(SN_ERROR_FILE, "damaged: it goes on after the %" PRIu64 " bytes of data that its header declares",
                   needed);
  return sn_fail(SN_ERROR_FILE, "cut off: the header declares %" PRIu64 " bytes of data, but there are %" PRIu64,
                 needed, found);
}

/* A compressed stream can claim any size, so its buffer grows only as data really arrives. */
static sn_status read_rest(input_stream *stream, uint64_t bytes, char **buffer) {
  uint64_t done = 0;
  size_t got;
  do {
    uint64_t piece = stream->compressed ? done + FIRST_PIECE : LARGEST_PIECE;
    if (piece > LARGEST_PIECE) piece = LARGEST_PIECE;
    if (piece > bytes - done) piece = bytes - done;
    char *grown = realloc(*buffer, done + piece + 1);
    if (!grown) return io_out_of_memory(done + piece + 1);
    *buffer = grown;
    sn_status status = advance(stream, grown + done, piece, &got);
    if (status != SN_OK) return status;
    done += got;
    if (got < piece) return wrong_length(bytes, done);
  } while (done < bytes);
  /* Reading on to the end also makes a compressed stream verify its checksum. */
  sn_status status = advance(stream, *buffer + bytes, 1, &got);
  return status == SN_OK && got ? wrong_length(bytes, bytes + 1) : status;
}

sn_tensor *stream_read_tensor(sn_device *device, input_stream *stream, sn_dims shape, sn_dtype dtype, bool big_endian) {
  uint64_t bytes;
  sn_status status = io_byte_size(shape, dtype, &bytes);
  if (status == SN_OK && stream->size != UINT64_MAX && stream->size - stream->position != bytes)
    status = wrong_length(bytes, stream->size - stream->position);
  if (status == SN_OK && stream->compressed && bytes > IO_MAX_DECOMPRESSED)
    status = sn_fail(SN_ERROR_FILE, "it would decompress to %" PRIu64 " bytes, and the limit is 64 GiB", bytes);
  char *buffer = NULL;
  if (status != SN_OK || read_rest(stream, bytes, &buffer) != SN_OK) {
    free(buffer);
    return NULL;
  }
  if (big_endian) io_swap_bytes(buffer, bytes, sn_dtype_size(dtype) / (sn_dtype_is_complex(dtype) ? 2 : 1));
  return io_tensor_from_buffer(device, buffer, shape, dtype);
}

static sn_tensor *read_raw(sn_device *device, const input_file *file, sn_dtype dtype, bool may_map) {
  size_t size = sn_dtype_size(dtype);
  if (size == 0)
    sn_fail(SN_ERROR_DTYPE, "load_raw: %d is not a dtype", (int)dtype);
  else if (file->size % size)
    sn_fail(SN_ERROR_FILE, "cut off: %" PRIu64 " bytes are no whole number of %s values", file->size,
            sn_dtype_name(dtype));
  else
    return input_tensor(device, file, 0, SN_DIMS((int64_t)(file->size / size)), dtype, may_map);
  return NULL;
}

static sn_tensor *load_raw(sn_device *device, const char *path, sn_dtype dtype, bool may_map) {
  if (io_check_load("load_raw", device, path) != SN_OK) return io_tensor_result(NULL, NULL);
  input_file file;
  sn_tensor *x = input_open(&file, path) == SN_OK ? read_raw(device, &file, dtype, may_map) : NULL;
  input_close(&file);
  return io_tensor_result(x, path);
}

sn_tensor *sn_load_raw(sn_device *device, const char *path, sn_dtype dtype) {
  return load_raw(device, path, dtype, false);
}

sn_tensor *sn_load_raw_mapped(sn_device *device, const char *path, sn_dtype dtype) {
  return load_raw(device, path, dtype, true);
}
