/* A zip archive with a member NAME.npy for each array. */
#include "io/npy.h"
#include "io/output.h"

#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_ZIP
#include <zip.h>

enum { LEVEL = 6 }; /* NumPy's; libzip defaults to 9, which is many times slower on numbers */

static sn_status zip_failure(zip_error_t *error) {
  int code = zip_error_code_zip(error);
  if (code == ZIP_ER_MEMORY) return sn_fail(SN_ERROR_MEMORY, "out of host memory in libzip");
  if (code == ZIP_ER_NOZIP) return sn_fail(SN_ERROR_FILE, "cut off, or not an npz file: it has no zip directory");
  return sn_fail(SN_ERROR_FILE, "the zip archive is damaged or unusable: %s", zip_error_strerror(error));
}

static sn_status read_from_member(input_stream *stream, void *out, size_t size, size_t *got) {
  while (*got < size) {
    zip_int64_t count = zip_fread(stream->source, (char *)out + *got, size - *got);
    if (count < 0) return zip_failure(zip_file_get_error(stream->source));
    if (count == 0) break;
    *got += (size_t)count;
  }
  return SN_OK;
}

static sn_status read_member(sn_dict *dict, sn_device *device, zip_t *archive, const zip_stat_t *about) {
  zip_file_t *member = zip_fopen_index(archive, about->index, 0);
  if (!member) return zip_failure(zip_get_error(archive));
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
    if (zip_stat_index(archive, i, 0, &about) != 0) return zip_failure(zip_get_error(archive));
    if (about.size > allowance) return sn_fail(SN_ERROR_FILE, "it would decompress to more than the limit of 64 GiB");
    allowance -= about.size;
  }
  for (uint64_t i = 0; i < count; i++) {
    if (zip_stat_index(archive, i, 0, &about) != 0) return zip_failure(zip_get_error(archive));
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
  zip_t *archive = status == SN_OK ? zip_fdopen(file.descriptor, 0, &code) : NULL;
  if (archive) {
    file.descriptor = -1; /* now libzip's to close */
    status = read_members(dict, device, archive);
    zip_discard(archive);
  } else if (status == SN_OK) {
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    status = zip_failure(&error);
    zip_error_fini(&error);
  }
  input_close(&file);
  return status;
}

static sn_status add_member(zip_t *archive, const sn_dict *dict, const char *name, bool compress) {
  sn_tensor *x = sn_dict_get(dict, name);
  size_t size;
  char *bytes = npy_bytes(x, &size);
  sn_release(x);
  if (!bytes) return io_blame(name);
  zip_source_t *source = zip_source_buffer(archive, bytes, size, true);
  if (!source) {
    free(bytes);
    return zip_failure(zip_get_error(archive));
  }
  char *member = io_format("%s.npy", name);
  zip_int64_t index = member ? zip_file_add(archive, member, source, ZIP_FL_ENC_UTF_8) : -1;
  sn_status status = member ? SN_OK : SN_ERROR_MEMORY;
  free(member);
  if (index < 0) zip_source_free(source);
  if (status == SN_OK &&
      (index < 0 ||
       zip_set_file_compression(archive, index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? LEVEL : 0) != 0))
    status = zip_failure(zip_get_error(archive));
  return status;
}

/* Takes over `archive`. */
static sn_status fill_archive(zip_t *archive, const sn_dict *dict, bool compress) {
  sn_status status = SN_OK;
  for (size_t i = 0; i < sn_dict_count(dict) && status == SN_OK; i++)
    status = add_member(archive, dict, sn_dict_name(dict, i), compress);
  if (status == SN_OK && zip_close(archive) != 0) status = zip_failure(zip_get_error(archive));
  if (status != SN_OK) zip_discard(archive);
  return status;
}

static sn_status copy_out(output_file *file, zip_source_t *memory) {
  if (zip_source_open(memory) != 0) return zip_failure(zip_source_error(memory));
  enum { PIECE = 1 << 20 };
  char *piece = io_allocate(PIECE, 1);
  sn_status status = piece ? SN_OK : SN_ERROR_MEMORY;
  for (zip_int64_t count = 1; count > 0 && status == SN_OK;) {
    count = zip_source_read(memory, piece, PIECE);
    status = count < 0 ? zip_failure(zip_source_error(memory)) : output_write(file, piece, (size_t)count);
  }
  free(piece);
  zip_source_close(memory);
  return status;
}

/* The archive is built in memory, because libzip does not sync the files that it writes. */
static sn_status write_archive(output_file *file, const sn_dict *dict, bool compress) {
  static const char empty_archive[22] = "PK\5\6"; /* which libzip would delete rather than write */
  if (sn_dict_count(dict) == 0) return output_write(file, empty_archive, sizeof empty_archive);
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t *memory = zip_source_buffer_create(NULL, 0, false, &error);
  zip_t *archive = memory ? zip_open_from_source(memory, ZIP_TRUNCATE, &error) : NULL;
  if (archive) zip_source_keep(memory);
  sn_status status = archive ? fill_archive(archive, dict, compress) : zip_failure(&error);
  if (status == SN_OK) status = copy_out(file, memory);
  zip_source_free(memory);
  zip_error_fini(&error);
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
  if (!path || !dict) return io_null_argument("save_npz", path ? "dict" : "path");
  output_file file;
  sn_status status = output_open(&file, path);
  return output_finish(&file, status == SN_OK ? write_archive(&file, dict, compress) : status);
}
