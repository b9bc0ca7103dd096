/* For tests that need files: a scratch folder to work in, and ways to fill it. */
#ifndef SINTER_TESTS_SCRATCH_H
#define SINTER_TESTS_SCRATCH_H

#include "support/ops.h"
#include "support/training.h"

/* A test that runs in a scope of its own, with an empty folder as its working directory. */
int scratch_begin(void **state);
int scratch_end(void **state);
#define scratch_test(function) cmocka_unit_test_setup_teardown(function, scratch_begin, scratch_end)

/* Skips the test unless the library was built with the dependency: "Jansson", "zlib", "libzip", "libjpeg-turbo",
 * "libspng", "libwebp", "LAPACKE", "libsndfile", "libmpg123", "libcurl" or "DLPack". */
void require_library(const char *name);
bool has_library(const char *name);

/* The folders on the way are made. */
void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
/* From malloc, with a zero byte after it. `size` may be NULL. */
char *read_bytes(const char *path, size_t *size);
/* Makes the file an old one. The clock of file times ticks too slowly to tell apart two writes in one test. */
void backdate(const char *path);
bool same_files(const char *a, const char *b);
/* Without "." and "..". */
size_t count_files(const char *folder);

/* Collects the process's standard output and error in a file, until the second call, which asserts that it is empty.
 * Put no assertion in between, since its message would be lost. */
void silence_begin(void);
void silence_end(void);

/* u8 values. It is gzipped if the path ends in .gz. */
void write_idx(const char *path, sn_dims shape, const uint8_t *values);

typedef enum { PNG_GREY = 0, PNG_RGB = 2, PNG_PALETTE = 3, PNG_GREY_ALPHA = 4, PNG_RGBA = 6 } png_kind;
/* Eight bits a value, interleaved. Colour i of the palette is (i, 2 i, 255 - i). Needs zlib. */
void write_png(const char *path, png_kind kind, int height, int width, const uint8_t *values);
void write_deep_png(const char *path, png_kind kind, int height, int width, const uint16_t *values);

#endif
