/* Antialiased resizing: one axis at a time, with each result a weighted mean of the samples under a filter that
 * widens as the picture shrinks. At 8 bits it rounds where Pillow does, since published models were measured on
 * Pillow's pixels and a logit shows a difference of one level. */
#include "io/image/picture.h"

#include <math.h>
#include <stdlib.h>

static int weight_bits(bool deep) { return deep ? 30 : 22; }

/* Keys's cubic with a = -0.5, or the triangle. */
static double filter_at(sn_image_filter filter, double x) {
  x = fabs(x);
  if (filter == SN_IMAGE_BILINEAR) return x < 1 ? 1 - x : 0;
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

/* For each result along an axis, `room` numbers: its first sample, how many it has, and their fixed-point weights. */
typedef struct {
  int32_t *numbers;
  int64_t room;
} tap_table;

enum { FIRST, COUNT, WEIGHTS };

static tap_table taps_for(int64_t from, int64_t to, sn_image_filter filter, bool deep) {
  double scale = (double)from / (double)to, spread = fmax(scale, 1), narrowing = 1 / spread;
  double reach = (filter == SN_IMAGE_BICUBIC ? 2 : 1) * spread, one = (double)(1 << weight_bits(deep));
  tap_table taps = {.room = WEIGHTS + 2 * (int64_t)ceil(reach) + 1};
  taps.numbers = io_allocate((size_t)(to * taps.room), sizeof *taps.numbers);
  for (int64_t i = 0; taps.numbers && i < to; i++) {
    double centre = ((double)i + 0.5) * scale, total = 0;
    int32_t first = (int32_t)fmax(centre - reach + 0.5, 0), end = (int32_t)fmin(centre + reach + 0.5, (double)from);
    int32_t *tap = taps.numbers + i * taps.room;
    tap[FIRST] = first;
    tap[COUNT] = end - first;
    for (int32_t at = first; at < end; at++) total += filter_at(filter, (at - centre + 0.5) * narrowing);
    for (int32_t at = first; at < end; at++)
      tap[WEIGHTS + at - first] = (int32_t)lround(filter_at(filter, (at - centre + 0.5) * narrowing) / total * one);
  }
  return taps;
}

/* The samples are [outer, from, inner], and become [outer, to, inner]. */
typedef struct {
  int64_t outer, from, to, inner;
} axis_view;

/* Inlined, so that each depth gets a loop without a test of it. */
__attribute__((always_inline)) static inline void apply(const void *in, void *out, axis_view axis, tap_table taps,
                                                        bool deep) {
  int64_t written = 0;
  for (int64_t line = 0; line < axis.outer; line++)
    for (const int32_t *tap = taps.numbers; tap < taps.numbers + axis.to * taps.room; tap += taps.room)
      for (int64_t i = 0; i < axis.inner; i++) {
        int64_t sum = 1 << (weight_bits(deep) - 1), at = (line * axis.from + tap[FIRST]) * axis.inner + i;
        for (int32_t k = 0; k < tap[COUNT]; k++)
          sum += (int64_t)tap[WEIGHTS + k] * sample_at(in, deep, at + k * axis.inner);
        uint32_t level = sum < 0 ? 0 : (uint32_t)(sum >> weight_bits(deep));
        set_sample(out, deep, written++, level < brightest(deep) ? level : brightest(deep));
      }
}

/* Changes the height or the width, not both. */
static sn_status resize_axis(picture *p, int64_t height, int64_t width, sn_image_filter filter) {
  axis_view axis = width != p->width ? (axis_view){p->channels * height, p->width, width, 1}
                                     : (axis_view){p->channels, p->height, height, width};
  if (axis.from == axis.to) return SN_OK;
  picture resized = {NULL, height, width, p->channels, p->deep};
  tap_table taps = taps_for(axis.from, axis.to, filter, p->deep);
  sn_status status = taps.numbers ? picture_allocate(&resized) : SN_ERROR_MEMORY;
  if (status == SN_OK) {
    if (p->deep)
      apply(p->samples, resized.samples, axis, taps, true);
    else
      apply(p->samples, resized.samples, axis, taps, false);
    free(p->samples);
    *p = resized;
  }
  free(taps.numbers);
  return status;
}

/* Colours are multiplied by alpha while they are averaged, so that one that cannot be seen does not bleed. */
static void weigh_by_alpha(picture *p, bool undo) {
  int64_t area = p->height * p->width, colours = p->channels - 1;
  uint32_t white = brightest(p->deep);
  for (int64_t c = 0; c < colours && has_alpha(p->channels); c++)
    for (int64_t i = 0; i < area; i++) {
      uint32_t value = sample_at(p->samples, p->deep, c * area + i);
      uint32_t alpha = sample_at(p->samples, p->deep, colours * area + i);
      if (!undo) value = scaled_by(value, alpha, p->deep);
      if (undo && alpha) value = value < alpha ? white * value / alpha : white;
      set_sample(p->samples, p->deep, c * area + i, value);
    }
}

sn_status picture_resize(picture *p, int64_t height, int64_t width, sn_image_filter filter) {
  if (height == p->height && width == p->width) return SN_OK;
  weigh_by_alpha(p, false);
  /* The order shows in the rounding, so it is that of Pillow 13. It also keeps the picture between the two steps no
   * larger than the first or the last. */
  bool down_first = height < p->height && p->height - height > 2 * (p->width - width);
  sn_status status = resize_axis(p, down_first ? height : p->height, down_first ? p->width : width, filter);
  if (status == SN_OK) status = resize_axis(p, height, width, filter);
  if (status == SN_OK) weigh_by_alpha(p, true);
  return status;
}
