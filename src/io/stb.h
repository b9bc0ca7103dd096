/* The calls into stb, whose code is compiled into stb.c alone and exports nothing. */
#ifndef SINTER_IO_STB_H
#define SINTER_IO_STB_H

#include "io/common.h"

/* Interleaved 8-bit pixels, from malloc. */
typedef struct {
  uint8_t *pixels;
  int height, width, channels;
} picture;

/* Finds the sizes of a PNG or JPEG image, and leaves `pixels` NULL. */
sn_status picture_measure(const uint8_t *bytes, int size, picture *out);
/* Converts to `channels`, which is 1 to 4. */
sn_status picture_decode(const uint8_t *bytes, int size, int channels, picture *out);
sn_status picture_resize(picture *image, int height, int width, sn_image_filter filter);

#endif
