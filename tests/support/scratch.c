#include "support/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#ifdef SINTER_HAS_ZLIB
#include <zlib.h>
#endif

static char scratch_folder[PATH_MAX];
static char first_folder[PATH_MAX];

int scratch_begin(void **state) {
  test_device(); /* opened first, since it may skip the program or look for a plug-in by a relative path */
  setenv("HF_HUB_OFFLINE", "1", 1); /* also when run by hand, the tool must not fetch a model */
  const char *base = getenv("TMPDIR");
  (void)snprintf(scratch_folder, sizeof scratch_folder, "%s/sinter-test-XXXXXX", base && *base == '/' ? base : "/tmp");
  if (!getcwd(first_folder, sizeof first_folder) || !mkdtemp(scratch_folder) || chdir(scratch_folder) != 0) return -1;
  return test_begin_scope(state);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
  (void)about, (void)kind, (void)walk;
  return remove(path);
}

int scratch_end(void **state) {
  return test_end_scope(state) || chdir(first_folder) || nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool has_library(const char *name) {
  static const char present[] = ""
#ifdef SINTER_HAS_JANSSON
                                " Jansson"
#endif
#ifdef SINTER_HAS_ZLIB
                                " zlib"
#endif
#ifdef SINTER_HAS_ZIP
                                " libzip"
#endif
#ifdef SINTER_HAS_TURBOJPEG
                                " libjpeg-turbo"
#endif
#if defined(SINTER_HAS_SPNG) && defined(SINTER_HAS_ZLIB)
                                " libspng"
#endif
#ifdef SINTER_HAS_WEBP
                                " libwebp"
#endif
#ifdef SINTER_HAS_LAPACKE
                                " LAPACKE"
#endif
#ifdef SINTER_HAS_SNDFILE
                                " libsndfile"
#endif
#ifdef SINTER_HAS_MPG123
                                " libmpg123"
#endif
#ifdef SINTER_CAN_PULL
                                " libcurl"
#endif
#ifdef SINTER_HAS_DLPACK
                                " DLPack"
#endif
      ;
  return strstr(present, name) != NULL;
}

void require_library(const char *name) {
  if (has_library(name)) return;
  print_message("Sinter was built without %s\n", name);
  skip();
}

void write_bytes(const char *path, const void *bytes, size_t size) {
  for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
    mkdir(folder, 0777);
  }
  unlink(path); /* truncating makes some file systems wait for the disk */
  FILE *file = fopen(path, "wb");
  assert_non_null(file);
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

void write_text(const char *path, const char *text) { write_bytes(path, text, strlen(text)); }

char *read_bytes(const char *path, size_t *size) {
  struct stat about = {0};
  if (stat(path, &about) != 0) fail_test("%s does not exist", path);
  char *bytes = calloc((size_t)about.st_size + 1, 1);
  FILE *file = fopen(path, "rb");
  assert_true(bytes && file);
  assert_int_equal(fread(bytes, 1, (size_t)about.st_size, file), about.st_size);
  (void)fclose(file);
  if (size) *size = (size_t)about.st_size;
  return bytes;
}

void backdate(const char *path) { assert_int_equal(utime(path, &(struct utimbuf){1, 1}), 0); }

bool same_files(const char *a, const char *b) {
  size_t sizes[2];
  char *first = read_bytes(a, &sizes[0]);
  char *second = read_bytes(b, &sizes[1]);
  bool same = sizes[0] == sizes[1] && memcmp(first, second, sizes[0]) == 0;
  free(first);
  free(second);
  return same;
}

size_t count_files(const char *folder) {
  size_t count = 0;
  DIR *listing = opendir(folder);
  assert_non_null(listing);
  while (listing && readdir(listing)) count++;
  if (listing) closedir(listing);
  return count - 2;
}

static uint8_t *put_big_endian(uint8_t *at, uint64_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) *at++ = (uint8_t)(value >> shift);
  return at;
}

static int usual_output, usual_error;

void silence_begin(void) {
  (void)fflush(NULL);
  int log = open("printed", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  usual_output = dup(STDOUT_FILENO);
  usual_error = dup(STDERR_FILENO);
  assert_true(log >= 0 && usual_output >= 0 && usual_error >= 0);
  assert_true(dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 && !close(log));
}

void silence_end(void) {
  (void)fflush(NULL);
  assert_true(dup2(usual_output, STDOUT_FILENO) >= 0 && dup2(usual_error, STDERR_FILENO) >= 0);
  assert_true(!close(usual_output) && !close(usual_error));
  char *printed = read_bytes("printed", NULL);
  assert_string_equal(printed, "");
  free(printed);
}

void write_idx(const char *path, sn_dims shape, const uint8_t *values) {
  size_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= (size_t)shape.at[i];
  uint8_t *bytes = malloc(4 + 4 * SN_MAX_RANK + count);
  uint8_t *at = put_big_endian(bytes, 0x800 + shape.count);
  for (int i = 0; i < shape.count; i++) at = put_big_endian(at, (uint64_t)shape.at[i]);
  size_t size = (size_t)((uint8_t *)mempcpy(at, values, count) - bytes);
  write_bytes(path, bytes, size);
#ifdef SINTER_HAS_ZLIB
  if (strstr(path, ".gz")) {
    gzFile file = gzopen(path, "wb");
    assert_int_equal(gzwrite(file, bytes, (unsigned)size), size);
    assert_int_equal(gzclose(file), Z_OK);
  }
#endif
  free(bytes);
}

#ifdef SINTER_HAS_ZLIB
static uint8_t *put_chunk(uint8_t *at, const char *type, const void *data, size_t size) {
  uint8_t *checked = put_big_endian(at, size);
  at = mempcpy(mempcpy(checked, type, 4), data, size);
  return put_big_endian(at, crc32_z(0, checked, size + 4));
}

static void write_samples(const char *path, png_kind kind, int height, int width, const uint8_t *values, int bytes) {
  enum { MOST = 1 << 16 };
  static const int channels[] = {
      [PNG_GREY] = 1, [PNG_RGB] = 3, [PNG_PALETTE] = 1, [PNG_GREY_ALPHA] = 2, [PNG_RGBA] = 4};
  static uint8_t rows[MOST], packed[2 * MOST], file[3 * MOST];
  size_t row = (size_t)width * channels[kind] * bytes;
  assert_true(height * (row + 1) <= MOST);
  memset(rows, 0, height * (row + 1)); /* each row begins with its filter: none */
  for (size_t i = 0; i < height * row; i++) rows[i + i / row + 1] = values[i ^ (size_t)(bytes - 1)]; /* big-endian */
  uLongf packed_size = sizeof packed;
  assert_int_equal(compress(packed, &packed_size, rows, height * (row + 1)), Z_OK);
  uint8_t header[13] = {[8] = 8 * bytes, [9] = kind};
  put_big_endian(put_big_endian(header, width), height);
  uint8_t palette[256][3];
  for (int i = 0; i < 256; i++) memcpy(palette[i], (uint8_t[]){i, 2 * i, 255 - i}, 3);
  uint8_t *at = put_chunk(mempcpy(file, "\x89PNG\r\n\x1a\n", 8), "IHDR", header, sizeof header);
  if (kind == PNG_PALETTE) at = put_chunk(at, "PLTE", palette, sizeof palette);
  at = put_chunk(put_chunk(at, "IDAT", packed, packed_size), "IEND", "", 0);
  write_bytes(path, file, (size_t)(at - file));
}
#else
static void write_samples(const char *path, png_kind kind, int height, int width, const uint8_t *values, int bytes) {
  (void)path, (void)kind, (void)height, (void)width, (void)values, (void)bytes;
  require_library("zlib");
}
#endif

void write_png(const char *path, png_kind kind, int height, int width, const uint8_t *values) {
  write_samples(path, kind, height, width, values, 1);
}

void write_deep_png(const char *path, png_kind kind, int height, int width, const uint16_t *values) {
  write_samples(path, kind, height, width, (const uint8_t *)values, 2);
}
