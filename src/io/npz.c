/* A zip archive with a member NAME.npy for each array. */
#include "io/npy.h"
#include "io/output.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_ZIP
#include "io/zip_failure.h"

enum { LEVEL = 6 }; /* NumPy's; libzip defaults to 9, which is many times slower on numbers */

static sn_status npz_failure(zip_error_t *error) { return zip_failure(error, "an npz"); }

static sn_status read_from_member(input_stream *stream, void *out, size_t size, size_t *got) {
  while (*got < size) {
    zip_int64_t count = zip_fread(stream->source, (char *)out + *got, size - *got);
    if (count < 0) return npz_failure(zip_file_get_error(stream->source));
    if (count == 0) break;
    *got += (size_t)count;
  }
  return SN_OK;
}

static sn_status read_member(sn_dict *dict, sn_device *device, zip_t *archive, const zip_stat_t *about) {
  zip_file_t *member = zip_fopen_index(archive, about->index, 0);
  if (!member) return npz_failure(zip_get_error(archive));
  input_stream stream = {.read = read_from_member, .source = member, .size = about->size, .compressed = true};
  size_t length = strlen(about->name) - (io_ends_with(about->name, ".npy") ? strlen(".npy") : 0);
  char *name = io_format("%.*s", (int)length, about->name);
  sn_status status = name ? io_dict_take(dict, name, npy_read(device, &stream)) : SN_ERROR_MEMORY;
  free(name);
  zip_fclose(member);
  return status;
}

static sn_status read_members(sn_dict *dict, sn_device *device, zip_t *archive) {
  uint64_t count = (uint64_t)zip_get_num_entries(archive, 0);
  uint64_t allowance = IO_MAX_DECOMPRESSED;
  zip_stat_t about;
  for (uint64_t i = 0; i < count; i++) {
    if (zip_stat_index(archive, i, 0, &about) != 0) return npz_failure(zip_get_error(archive));
    if (about.size > allowance) return sn_fail(SN_ERROR_FILE, "it would decompress to more than the limit of 64 GiB");
    allowance -= about.size;
  }
  for (uint64_t i = 0; i < count; i++) {
    if (zip_stat_index(archive, i, 0, &about) != 0) return npz_failure(zip_get_error(archive));
    if (io_ends_with(about.name, "/")) continue;
    if (read_member(dict, device, archive, &about) != SN_OK) return io_blame(about.name);
  }
  return SN_OK;
}

static sn_status read_archive(sn_dict *dict, sn_device *device, const char *path) {
  input_file file;
  sn_status status = input_open(&file, path);
  if (status == SN_OK && file.size == 0) status = sn_fail(SN_ERROR_FILE, "it is empty");
  int code = ZIP_ER_OK;
  errno = 0;
  zip_t *archive = status == SN_OK ? zip_fdopen(file.descriptor, 0, &code) : NULL;
  if (archive) {
    file.descriptor = -1; /* now libzip's to close */
    status = read_members(dict, device, archive);
    zip_discard(archive);
  } else if (status == SN_OK) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    status = npz_failure(&error);
    zip_error_fini(&error);
  }
  input_close(&file);
  return status;
}

/* The caller frees `*bytes`, which libzip would free after some of its failures and not after others. */
static sn_status add_member(zip_t *archive, const sn_dict *dict, const char *name, bool compress, char **bytes) {
  sn_tensor *x = sn_dict_get(dict, name);
  size_t size;
  *bytes = npy_bytes(x, &size);
  sn_release(x);
  if (!*bytes) return io_blame(name);
  zip_source_t *source = zip_source_buffer(archive, *bytes, size, false);
  if (!source) return npz_failure(zip_get_error(archive));
  char *member = io_format("%s.npy", name);
  zip_int64_t index = member ? zip_file_add(archive, member, source, ZIP_FL_ENC_UTF_8) : -1;
  sn_status status = member ? SN_OK : SN_ERROR_MEMORY;
  free(member);
  if (index < 0) zip_source_free(source);
  if (status == SN_OK &&
      (index < 0 ||
       zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? LEVEL : 0) != 0))
    status = npz_failure(zip_get_error(archive));
  return status;
}

/* Takes over `archive`. `written` shows a failure of the file below it. */
static sn_status fill_archive(zip_t *archive, const sn_dict *dict, bool compress, const sn_status *written) {
  char **members = (char **)io_allocate(sn_dict_count(dict), sizeof(char *));
  sn_status status = members ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 0; i < sn_dict_count(dict) && status == SN_OK; i++)
    status = add_member(archive, dict, sn_dict_name(dict, i), compress, &members[i]);
  if (status == SN_OK && zip_close(archive) != 0)
    status = *written != SN_OK ? *written : npz_failure(zip_get_error(archive));
  if (status != SN_OK) zip_discard(archive);
  for (size_t i = 0; members && i < sn_dict_count(dict); i++) free(members[i]);
  free((void *)members);
  return status;
}

/* libzip writes through our file, because it does not sync the files that it makes. */
typedef struct {
  output_file *file;
  uint64_t end;
  sn_status status;
  zip_error_t error;
} archive_sink;

static zip_int64_t sink_result(archive_sink *sink, sn_status status, zip_uint64_t result) {
  if (sink->file->position > sink->end) sink->end = sink->file->position;
  if (status == SN_OK) return (zip_int64_t)result;
  sink->status = status;
  zip_error_set(&sink->error, ZIP_ER_WRITE, EIO);
  return -1;
}

static zip_int64_t serve_sink(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  archive_sink *sink = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_WRITE: return sink_result(sink, output_write(sink->file, data, size), size);
  case ZIP_SOURCE_TELL_WRITE: return (zip_int64_t)sink->file->position;
  case ZIP_SOURCE_SEEK_WRITE: {
    zip_int64_t position = zip_source_seek_compute_offset(sink->file->position, sink->end, data, size, &sink->error);
    if (position >= 0) sink->file->position = (uint64_t)position;
    return position < 0 ? -1 : 0;
  }
  case ZIP_SOURCE_ERROR: return zip_error_to_data(&sink->error, data, size);
  default: return 0; /* there is nothing to read, and output_finish commits */
  }
}

static sn_status write_archive(output_file *file, const sn_dict *dict, bool compress) {
  static const char empty_archive[22] = "PK\5\6"; /* which libzip would delete rather than write */
  if (sn_dict_count(dict) == 0) return output_write(file, empty_archive, sizeof empty_archive);
  archive_sink sink = {.file = file};
  zip_error_init(&sink.error);
  errno = 0;
  zip_source_t *source = zip_source_function_create(serve_sink, &sink, &sink.error);
  zip_t *archive = source ? zip_open_from_source(source, ZIP_TRUNCATE, &sink.error) : NULL;
  if (!archive) zip_source_free(source);
  sn_status status = archive ? fill_archive(archive, dict, compress, &sink.status) : npz_failure(&sink.error);
  zip_error_fini(&sink.error);
  return status;
}

#else

static sn_status read_archive(sn_dict *dict, sn_device *device, const char *path) {
  (void)dict, (void)device, (void)path;
  return io_library_missing("npz", "libzip");
}

static sn_status write_archive(output_file *file, const sn_dict *dict, bool compress) {
  (void)file, (void)dict, (void)compress;
  return io_library_missing("npz", "libzip");
}

#endif

sn_dict *sn_load_npz(sn_device *device, const char *path) {
  if (io_check_load("load_npz", device, path) != SN_OK) return NULL;
  sn_dict *dict = sn_dict_new();
  return io_dict_result(dict, dict ? read_archive(dict, device, path) : SN_ERROR_MEMORY, path);
}

sn_status sn_save_npz(const char *path, const sn_dict *dict, bool compress) {
  if (!path) return io_null_argument("save_npz", "path");
  if (sn_handle_check("dict", dict, "save_npz") != SN_OK) return SN_ERROR_ARGUMENT;
  output_file file;
  sn_status status = output_open(&file, path);
  return output_finish(&file, status == SN_OK ? write_archive(&file, dict, compress) : status);
}
