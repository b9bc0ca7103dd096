/* The steps from an image file to a tensor: survey the container, decode, arrange the pixels, resize. */
#ifndef SINTER_IO_IMAGE_PICTURE_H
#define SINTER_IO_IMAGE_PICTURE_H

#include "io/common.h"

typedef struct {
  const uint8_t *at;
  size_t size;
} byte_span;

typedef struct {
  void *samples; /* from malloc; a decoder interleaves the channels, and picture_arrange gives each a plane */
  int64_t height, width;
  int channels; /* 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA */
  bool deep;    /* 16 bits a sample rather than 8 */
} picture;

typedef struct image_file image_file;

typedef struct {
  /* Fills in what the file says of itself, without decoding, and refuses a file that is cut off. */
  sn_status (*survey)(image_file *file);
  /* `out` starts as a copy of the file's `stored`. It may get more channels than that has. */
  sn_status (*decode)(const image_file *file, picture *out);
  /* The best that the format can compress, or 0 if it has no bound. */
  int64_t most_pixels_per_byte;
} image_format;

struct image_file {
  byte_span bytes;
  const image_format *format;
  picture stored;      /* without samples, and before it is turned upright */
  byte_span exif, xmp; /* empty if there is none */
  uint8_t *unpacked;   /* from malloc: what `exif` lies in, if the file does not hold it plainly */
  bool cmyk;
};

extern const image_format jpeg_format, png_format, webp_format;

/* EXIF's code, 1 to 8, for how the stored pixels lie. It is 1, upright, if the tag is absent or damaged. */
int image_orientation(const image_file *file);
/* The codes from 5 up exchange height and width. */
static inline bool lies_on_its_side(int orientation) { return orientation >= 5; }

/* Gives `p` zeroed samples for its sizes. */
sn_status picture_allocate(picture *p);
/* Turns a decoder's picture upright, converts it to `channels` and the depth, and makes planes of it. */
sn_status picture_arrange(picture *p, int orientation, int channels, bool deep);
/* Resizes a picture of planes. */
sn_status picture_resize(picture *p, int64_t height, int64_t width, sn_image_filter filter);

static inline bool has_alpha(int channels) { return channels % 2 == 0; }
static inline uint32_t brightest(bool deep) { return deep ? UINT16_MAX : UINT8_MAX; }

static inline uint32_t sample_at(const void *samples, bool deep, int64_t index) {
  return deep ? ((const uint16_t *)samples)[index] : ((const uint8_t *)samples)[index];
}

static inline void set_sample(void *samples, bool deep, int64_t index, uint32_t value) {
  if (deep)
    ((uint16_t *)samples)[index] = (uint16_t)value;
  else
    ((uint8_t *)samples)[index] = (uint8_t)value;
}

/* a * b / brightest, to the nearest level. */
static inline uint32_t scaled_by(uint32_t a, uint32_t b, bool deep) {
  return deep ? (a * b + UINT16_MAX / 2) / UINT16_MAX : (a * b + UINT8_MAX / 2) / UINT8_MAX;
}

/* An unsigned number of up to four bytes. */
static inline uint32_t number_at(const uint8_t *bytes, int count, bool big_endian) {
  uint32_t value = 0;
  for (int i = 0; i < count; i++) value = value << 8 | bytes[big_endian ? i : count - 1 - i];
  return value;
}

/* What follows `prefix` in `span`, or an empty span with no address if it does not begin so. */
byte_span span_after(byte_span span, const char *prefix, size_t length);
#define SPAN_AFTER(span, literal) span_after(span, literal, sizeof(literal) - 1)

#endif
