#include "io/stb.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef SINTER_HAS_STB

/* stb does not give a reason for every allocation that fails, so errno carries it. */
static inline void *noted(void *memory) {
  if (!memory) errno = ENOMEM;
  return memory;
}

#define STBI_MALLOC(size) noted(calloc(1, size)) /* zeroed: a damaged JPEG leaves tables and pixels unset */
#define STBI_REALLOC(memory, size) noted(realloc(memory, size))
#define STBI_FREE(memory) free(memory)

/* Built from the headers rather than linked: the shared library's asserts abort, and it parses formats we do not need.
 */
#ifndef __clang_analyzer__
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_STATIC
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#endif
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STBI_ASSERT(condition) ((void)0)
#define STBIR_ASSERT(condition) ((void)0)
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

static sn_status failure(void) {
  const char *reason = stbi_failure_reason();
  if (errno == ENOMEM) return sn_fail(SN_ERROR_MEMORY, "out of host memory while decoding");
  if (!reason || !*reason || strcmp(reason, "unknown image type") == 0) reason = "bad header";
  return sn_fail(SN_ERROR_FILE, "the image is damaged or of a kind that is not supported: %s", reason);
}

sn_status picture_measure(const uint8_t *bytes, int size, picture *out) {
  *out = (picture){0};
  errno = 0;
  return stbi_info_from_memory(bytes, size, &out->width, &out->height, &out->channels) ? SN_OK : failure();
}

sn_status picture_decode(const uint8_t *bytes, int size, int channels, picture *out) {
  errno = 0;
  out->pixels = stbi_load_from_memory(bytes, size, &out->width, &out->height, &out->channels, channels);
  out->channels = channels;
  return out->pixels ? SN_OK : failure();
}

sn_status picture_resize(picture *image, int height, int width, sn_image_filter filter) {
  uint8_t *pixels = io_allocate((size_t)height * width, image->channels);
  if (!pixels) return SN_ERROR_MEMORY;
  if (!stbir_resize_uint8_generic(image->pixels, image->width, image->height, 0, pixels, width, height, 0,
                                  image->channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                  filter == SN_IMAGE_BICUBIC ? STBIR_FILTER_CATMULLROM : STBIR_FILTER_TRIANGLE,
                                  STBIR_COLORSPACE_LINEAR, NULL)) {
    free(pixels);
    return sn_fail(SN_ERROR_MEMORY, "out of host memory while resizing");
  }
  free(image->pixels);
  *image = (picture){pixels, height, width, image->channels};
  return SN_OK;
}

#else

sn_status picture_measure(const uint8_t *bytes, int size, picture *out) {
  (void)bytes, (void)size, (void)out;
  return io_library_missing("reading images", "stb");
}

sn_status picture_decode(const uint8_t *bytes, int size, int channels, picture *out) {
  (void)bytes, (void)size, (void)channels;
  return picture_measure(NULL, 0, out);
}

sn_status picture_resize(picture *image, int height, int width, sn_image_filter filter) {
  (void)height, (void)width, (void)filter;
  return picture_measure(NULL, 0, image);
}

#endif
