/* Gathers the input under a convolution's windows into the rows of a matrix. A tap is one input channel at one place of
 * the window. */
#ifndef SINTER_CPU_PATCHES_H
#define SINTER_CPU_PATCHES_H

#include "cpu/product.h"
#include "cpu/vector/simd.h"

#define PRODUCTS SIMD_NAME(products_f32)

/* The rows are padded against cache conflicts, and for the whole vector that ends a copy. */
enum {
  WIDE = LANES(f32),
  PANEL = PANEL_VECTORS(SIMD_REGISTERS) * WIDE,
  CHUNK = 96,
  MOST_TAPS = 288,
  PATCH_ROW = MOST_TAPS + 16
};

typedef struct {
  f32 at[CHUNK][PATCH_ROW];
  struct {
    int64_t offset, corner[3]; /* of the window's first element, which may lie in the padding; the last axis last */
  } windows[CHUNK];
  int64_t count;
} patches;

static inline int64_t volume(const conv_problem *p, const int64_t *sizes) {
  int64_t product = 1;
  for (int axis = 0; axis < p->axes; axis++) product *= sizes[axis];
  return product;
}

/* Chooses `count` output positions from `first`, counted across the batch. */
static inline void find_windows(const conv_problem *p, int64_t first, int64_t count, patches *chunk) {
  int64_t at[3] = {0}, image = first;
  for (int64_t axis = p->axes - 1; axis >= 0; axis--) at[axis] = image % p->out[axis], image /= p->out[axis];
  chunk->count = count;
  for (int64_t i = 0; i < count; i++) {
    int64_t offset = image, *corner = chunk->windows[i].corner;
    corner[0] = corner[1] = 0;
    for (int axis = 0; axis < p->axes; axis++) {
      corner[3 - p->axes + axis] = at[axis] * p->steps.stride[axis] - p->steps.padding[axis];
      offset = offset * p->in[axis] + corner[3 - p->axes + axis];
    }
    chunk->windows[i].offset = offset * p->in_channels;
    int64_t axis = p->axes - 1;
    for (; axis >= 0 && ++at[axis] == p->out[axis]; axis--) at[axis] = 0;
    image += axis < 0;
  }
}

/* Copies `length` taps that are neighbours in the input into the patches, from `column` on. */
static inline void gather_run(const conv_problem *p, const f32 *x, int64_t tap, int64_t length, int64_t column,
                              patches *chunk) {
  int64_t channels = p->in_channels, shift[3] = {0}, offset = tap % channels, rest = tap / channels, step = channels;
  u64 sizes[3] = {1, 1, 1};
  for (int64_t axis = p->axes - 1, place = 2; axis >= 0; axis--, place--) {
    shift[place] = rest % p->window[axis] * p->steps.dilation[axis], rest /= p->window[axis];
    offset += shift[place] * step, step *= p->in[axis];
    sizes[place] = (u64)p->in[axis];
  }
  int64_t line = (int64_t)sizes[2] * channels, start = shift[2] * channels + tap % channels;
  int64_t last_whole = p->batch * step - round_up(length, WIDE); /* from which whole vectors stay inside x */
  for (int64_t i = 0, count = chunk->count; i < count; i++) {
    const int64_t *corner = chunk->windows[i].corner;
    int64_t along = corner[2] * channels + start, from = chunk->windows[i].offset + offset;
    bool on_a_line = (u64)(corner[0] + shift[0]) < sizes[0] && (u64)(corner[1] + shift[1]) < sizes[1];
    f32 *to = &chunk->at[i][column];
    if (on_a_line && along >= 0 && along + length <= line && from <= last_whole) {
      for (int64_t c = 0; c < length; c += WIDE) {
        vf32 part = load_f32(x + from + c);
        __asm__("" : "+m"(*to)); /* keeps the compiler from calling memcpy for a few vectors */
        store_f32(to + c, part);
      }
      continue;
    }
    for (int64_t c = 0; c < length; c += WIDE) store_f32(to + c, splat_f32(0));
    if (!on_a_line) continue;
    for (int64_t c = max_i64(0, -along), end = min_i64(length, line - along); c < end; c++) to[c] = x[from + c];
  }
}

/* Fills the patches with `count` taps from `first`. */
static inline void gather_patches(const conv_problem *p, const f32 *x, int64_t first, int64_t count, patches *chunk) {
  int64_t run = p->in_channels * (p->steps.dilation[p->axes - 1] == 1 ? p->window[p->axes - 1] : 1);
  for (int64_t done = 0, length = 0; done < count; done += length) {
    length = min_i64(count - done, run - (first + done) % run);
    gather_run(p, x, first + done, length, done, chunk);
  }
}

#endif
