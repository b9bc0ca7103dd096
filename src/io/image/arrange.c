/* From a decoder's interleaved pixels to upright planes with the channels and the depth that the caller wants. */
#include "io/image/picture.h"

#include <stdlib.h>

sn_status picture_allocate(picture *p) {
  p->samples = io_allocate((size_t)(p->height * p->width), (size_t)p->channels << p->deep);
  return p->samples ? SN_OK : SN_ERROR_MEMORY;
}

/* The stored index of the first sample of the upright pixel (y, x) is first + y * down + x * across. */
typedef struct {
  int64_t first, down, across;
} upright_walk;

static upright_walk walk_of(const picture *stored, int orientation) {
  static const bool from_the_right[9] = {[2] = true, [3] = true, [7] = true, [8] = true};
  static const bool from_the_bottom[9] = {[3] = true, [4] = true, [6] = true, [7] = true};
  int64_t column = stored->channels, row = stored->width * column, first = 0;
  if (from_the_right[orientation]) first += (stored->width - 1) * column, column = -column;
  if (from_the_bottom[orientation]) first += (stored->height - 1) * row, row = -row;
  return lies_on_its_side(orientation) ? (upright_walk){first, column, row} : (upright_walk){first, row, column};
}

/* The usual case, where no value changes. */
static void copy_row(const picture *from, int64_t at, int64_t step, picture *to, int64_t y) {
  int64_t width = to->width;
  for (int c = 0; c < to->channels; c++) {
    const uint8_t *in = (const uint8_t *)from->samples + at + c;
    uint8_t *out = (uint8_t *)to->samples + (c * to->height + y) * width;
    for (int64_t x = 0; x < width; x++) out[x] = in[x * step];
  }
}

/* The pixel at `at` as red, green, blue and alpha. White stays white when the depth changes. Narrowing keeps the high
 * byte, as Pillow does for colour. */
static void read_pixel(const picture *p, int64_t at, bool deep, uint32_t *rgba) {
  enum { WIDENING = UINT16_MAX / UINT8_MAX };
  for (int c = 0; c < 3; c++) rgba[c] = sample_at(p->samples, p->deep, at + (p->channels > 2 ? c : 0));
  rgba[3] = has_alpha(p->channels) ? sample_at(p->samples, p->deep, at + p->channels - 1) : brightest(p->deep);
  for (int c = 0; c < 4 && deep != p->deep; c++) rgba[c] = deep ? rgba[c] * WIDENING : rgba[c] >> 8;
}

static void convert_row(const picture *from, int64_t at, int64_t step, picture *to, int64_t y) {
  uint32_t white = brightest(to->deep), pixel[4];
  for (int64_t x = 0; x < to->width; x++) {
    read_pixel(from, at + x * step, to->deep, pixel);
    for (int c = 0; c < 3 && !has_alpha(to->channels) && pixel[3] != white; c++)
      pixel[c] = white - scaled_by(white - pixel[c], pixel[3], to->deep);
    if (to->channels <= 2) {
      /* 0.299 R + 0.587 G + 0.114 B, in 16 bits of fraction as Pillow has it */
      pixel[0] = (19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + (1 << 15)) >> 16;
      pixel[1] = pixel[3];
    }
    for (int c = 0; c < to->channels; c++)
      set_sample(to->samples, to->deep, (c * to->height + y) * to->width + x, pixel[c]);
  }
}

sn_status picture_arrange(picture *p, int orientation, int channels, bool deep) {
  bool turned = lies_on_its_side(orientation);
  picture planes = {NULL, turned ? p->width : p->height, turned ? p->height : p->width, channels, deep};
  if (picture_allocate(&planes) != SN_OK) return SN_ERROR_MEMORY;
  upright_walk walk = walk_of(p, orientation);
  bool plain = channels == p->channels && !deep && !p->deep;
  for (int64_t y = 0; y < planes.height; y++)
    (plain ? copy_row : convert_row)(p, walk.first + y * walk.down, walk.across, &planes, y);
  free(p->samples);
  *p = planes;
  return SN_OK;
}
