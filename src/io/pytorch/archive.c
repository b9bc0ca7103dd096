#include "io/pytorch/archive.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_ZIP
#include "io/zip_failure.h"

#include <pthread.h>

struct archive {
  pthread_mutex_t lock;
  zip_t *zip;
  char *folder; /* with its slash */
  /* libzip reads through our file, which notices a change. */
  const input_file *file;
  uint64_t size, position;
  sn_status status; /* of those reads */
  zip_error_t error;
};

static zip_int64_t serve_file(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  archive *a = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
  case ZIP_SOURCE_READ:
    if (size > a->size - a->position) size = a->size - a->position;
    if ((a->status = input_read(a->file, a->position, data, size)) != SN_OK) {
      zip_error_set(&a->error, ZIP_ER_READ, EIO);
      return -1;
    }
    a->position += size;
    return (zip_int64_t)size;
  case ZIP_SOURCE_TELL: return (zip_int64_t)a->position;
  case ZIP_SOURCE_SEEK: {
    zip_int64_t position = zip_source_seek_compute_offset(a->position, a->size, data, size, &a->error);
    if (position >= 0) a->position = (uint64_t)position;
    return position < 0 ? -1 : 0;
  }
  case ZIP_SOURCE_STAT: {
    zip_stat_t *about = data;
    zip_stat_init(about);
    about->size = a->size;
    about->valid = ZIP_STAT_SIZE;
    return sizeof *about;
  }
  case ZIP_SOURCE_ERROR: return zip_error_to_data(&a->error, data, size);
  default: return 0;
  }
}

static sn_status failure(const archive *a, zip_error_t *error) {
  return a->status != SN_OK ? a->status : zip_failure(error, "a PyTorch");
}

archive *records_open(const input_file *file) {
  archive *a = io_allocate(1, sizeof *a);
  if (!a) return NULL;
  *a = (archive){PTHREAD_MUTEX_INITIALIZER, .file = file, .size = file->size};
  zip_error_init(&a->error);
  errno = 0;
  zip_source_t *source = zip_source_function_create(serve_file, a, &a->error);
  if (source && !(a->zip = zip_open_from_source(source, ZIP_RDONLY, &a->error))) zip_source_free(source);
  const char *first = a->zip ? zip_get_name(a->zip, 0, ZIP_FL_ENC_RAW) : NULL,
             *slash = first ? strchr(first, '/') : NULL;
  if (!a->zip)
    failure(a, &a->error);
  else if ((a->folder = io_format("%.*s", slash ? (int)(slash + 1 - first) : 0, slash ? first : "")))
    return a;
  records_close(a);
  return NULL;
}

void records_close(archive *a) {
  if (!a) return;
  if (a->zip) zip_discard(a->zip);
  zip_error_fini(&a->error);
  pthread_mutex_destroy(&a->lock);
  free(a->folder);
  free(a);
}

bool records_find(archive *a, const char *folder, const char *name, archive_record *record) {
  char path[1024];
  zip_stat_t about;
  if (snprintf(path, sizeof path, "%s%s%s", a->folder, folder, name) >= (int)sizeof path ||
      zip_stat(a->zip, path, 0, &about) != 0)
    return false;
  *record = (archive_record){about.index, about.size, about.comp_method != ZIP_CM_STORE};
  return true;
}

/* The pieces are small enough to be still in the cache when their checksum is taken. */
static sn_status read_bytes(const archive *a, zip_file_t *member, char *out, uint64_t size) {
  enum { PIECE = 512 << 10 };
  for (uint64_t done = 0; done < size;) {
    zip_int64_t count = zip_fread(member, out + done, size - done < PIECE ? size - done : PIECE);
    if (count < 0) return failure(a, zip_file_get_error(member));
    if (count == 0) return sn_fail(SN_ERROR_FILE, "damaged: a record is shorter than the zip directory says");
    done += (uint64_t)count;
  }
  return SN_OK;
}

static sn_status skip_bytes(const archive *a, zip_file_t *member, const zip_stat_t *about, uint64_t size) {
  char skipped[16384];
  if (size && about->comp_method == ZIP_CM_STORE)
    return zip_fseek(member, (zip_int64_t)size, SEEK_SET) == 0 ? SN_OK : failure(a, zip_file_get_error(member));
  for (uint64_t piece; size; size -= piece)
    if (read_bytes(a, member, skipped, piece = size < sizeof skipped ? size : sizeof skipped) != SN_OK)
      return sn_last_status();
  return SN_OK;
}

static sn_status read_part(const archive *a, uint64_t index, uint64_t offset, char *out, uint64_t size) {
  zip_stat_t about;
  zip_file_t *member = zip_stat_index(a->zip, index, 0, &about) == 0 ? zip_fopen_index(a->zip, index, 0) : NULL;
  if (!member) return failure(a, zip_get_error(a->zip));
  sn_status status = skip_bytes(a, member, &about, offset);
  if (status == SN_OK) status = read_bytes(a, member, out, size);
  /* libzip verifies at the end of a record. PyTorch can be told to write no checksums, and then writes zeros. */
  if (status == SN_OK && size == about.size && about.crc && zip_fread(member, &(char){0}, 1) != 0)
    status = failure(a, zip_file_get_error(member));
  zip_fclose(member);
  return status;
}

char *records_read(archive *a, const input_file *file, uint64_t index, uint64_t offset, uint64_t size) {
  char *bytes = input_room(size);
  if (!bytes) return NULL;
  pthread_mutex_lock(&a->lock);
  a->file = file;
  a->status = SN_OK;
  errno = 0;
  sn_status status = read_part(a, index, offset, bytes, size);
  pthread_mutex_unlock(&a->lock);
  if (status == SN_OK) return bytes;
  free(bytes);
  return NULL;
}

#else

archive *records_open(const input_file *file) {
  (void)file;
  io_library_missing("PyTorch's format", "libzip");
  return NULL;
}

/* There is never an archive to give them. */
void records_close(archive *a) { (void)a; }

bool records_find(archive *a, const char *folder, const char *name, archive_record *record) {
  (void)a, (void)folder, (void)name, (void)record;
  return false;
}

char *records_read(archive *a, const input_file *file, uint64_t index, uint64_t offset, uint64_t size) {
  (void)a, (void)file, (void)index, (void)offset, (void)size;
  return NULL;
}

#endif
