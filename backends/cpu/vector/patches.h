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

/* These touch only the first `lanes` elements in memory. The other lanes load as zeros. */
SIMD_INLINE vf32 load_first_f32(const f32 *from, int lanes) {
  if (__builtin_constant_p(lanes) && lanes == WIDE) return load_f32(from);
#if defined(SIMD_AVX512)
  return _mm512_maskz_loadu_ps((__mmask16)((1U << lanes) - 1), from);
#elif defined(SIMD_AVX2)
  return _mm256_maskload_ps(from, (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < lanes));
#else
  return (vf32){from[0], lanes > 1 ? from[1] : 0, lanes > 2 ? from[2] : 0, lanes > 3 ? from[3] : 0};
#endif
}

SIMD_INLINE void store_first_f32(f32 *to, vf32 value, int lanes) {
#ifdef SIMD_AVX512
  if (!__builtin_constant_p(lanes)) {
    _mm512_mask_storeu_ps(to, (__mmask16)((1U << lanes) - 1), value);
    return;
  }
#endif
  memcpy(to, &value, (size_t)lanes * sizeof(f32));
}

/* Neighbouring windows along the last axis. */
typedef struct {
  int64_t count;
  int64_t offset, corner[3]; /* of the first one's first element, which may lie in the padding; the last axis last */
} window_line;

typedef struct {
  f32 at[CHUNK][PATCH_ROW];
  window_line lines[CHUNK];
  int64_t line_count;
} patches;

static inline int64_t volume(const conv_problem *p, const int64_t *sizes) {
  int64_t product = 1;
  for (int axis = 0; axis < p->axes; axis++) product *= sizes[axis];
  return product;
}

/* Chooses `count` output positions from `first`, counted across the batch. */
static inline void find_windows(const conv_problem *p, int64_t first, int64_t count, patches *chunk) {
  int64_t at[3] = {0}, image = first, last = p->axes - 1;
  for (int64_t axis = last; axis >= 0; axis--) at[axis] = image % p->out[axis], image /= p->out[axis];
  for (chunk->line_count = 0; count > 0; chunk->line_count++) {
    window_line *line = &chunk->lines[chunk->line_count];
    *line = (window_line){.count = min_i64(count, p->out[last] - at[last]), .offset = image};
    for (int axis = 0; axis <= last; axis++) {
      line->corner[2 - last + axis] = at[axis] * p->steps.stride[axis] - p->steps.padding[axis];
      line->offset = line->offset * p->in[axis] + line->corner[2 - last + axis];
    }
    line->offset *= p->in_channels;
    count -= line->count;
    at[last] = 0;
    int64_t axis = last - 1;
    for (; axis >= 0 && ++at[axis] == p->out[axis]; axis--) at[axis] = 0;
    image += axis < 0;
  }
}

/* Copies `length` elements from `along` on a line of the input that starts at x[start] and has `size` elements, with
 * zeros for those off its ends. It fills whole vectors, and reads them from no later than x[last_whole]. */
SIMD_INLINE void copy_from_line(f32 *to, const f32 *x, int64_t start, int64_t size, int64_t along, int64_t length,
                                int64_t last_whole) {
  if (along >= 0 && along + length <= size && start + along <= last_whole) {
    for (int64_t c = 0; c < length; c += WIDE) {
      __asm__("" : "+r"(c)); /* keeps the compiler from calling memcpy for a few vectors */
      store_f32(to + c, load_f32(x + (start + along + c)));
    }
    return;
  }
  for (int64_t c = 0; c < length; c += WIDE) store_f32(to + c, splat_f32(0));
  for (int64_t c = max_i64(0, -along), end = min_i64(length, size - along); c < end; c++) to[c] = x[start + along + c];
}

/* Copies `length` of a group's taps that are neighbours in the input into the patches, from `column` on. */
static inline void gather_run(const conv_problem *p, const f32 *x, int64_t group, int64_t tap, int64_t length,
                              int64_t column, patches *chunk) {
  const int64_t channels = p->in_channels, each = channels / p->steps.groups, channel = group * each + tap % each;
  int64_t shift[3] = {0}, offset = channel, rest = tap / each, step = channels;
  u64 sizes[3] = {1, 1, 1};
  for (int64_t axis = p->axes - 1, place = 2; axis >= 0; axis--, place--) {
    shift[place] = rest % p->window[axis] * p->steps.dilation[axis], rest /= p->window[axis];
    offset += shift[place] * step, step *= p->in[axis];
    sizes[place] = (u64)p->in[axis];
  }
  int64_t apart = p->steps.stride[p->axes - 1] * channels, last_whole = p->batch * step - round_up(length, WIDE);
  int64_t within = shift[2] * channels + channel;
  f32(*row)[PATCH_ROW] = chunk->at;
  for (const window_line *line = chunk->lines; line < chunk->lines + chunk->line_count; line++) {
    bool inside = (u64)(line->corner[0] + shift[0]) < sizes[0] && (u64)(line->corner[1] + shift[1]) < sizes[1];
    int64_t along = line->corner[2] * channels + within, start = line->offset + offset - along;
    int64_t size = inside ? (int64_t)sizes[2] * channels : 0;
    const int64_t last_short = length <= WIDE ? min_i64(size - length, last_whole - start) : -1;
    for (int64_t left = line->count; left > 0; left--, along += apart, row++) {
      /* The short runs of a first layer are one vector each. */
      for (; left > 1 && along >= 0 && along <= last_short; left--, along += apart, row++)
        store_f32(*row + column, load_f32(x + (start + along)));
      copy_from_line(*row + column, x, start, size, along, length, last_whole);
    }
  }
}

/* Fills the patches with `count` of a group's taps from `first`. */
static inline void gather_patches(const conv_problem *p, const f32 *x, int64_t group, int64_t first, int64_t count,
                                  patches *chunk) {
  const bool runs_on = p->steps.dilation[p->axes - 1] == 1 && p->steps.groups == 1;
  int64_t run = p->in_channels / p->steps.groups * (runs_on ? p->window[p->axes - 1] : 1);
  for (int64_t done = 0, length = 0; done < count; done += length) {
    length = min_i64(count - done, run - (first + done) % run);
    gather_run(p, x, group, first + done, length, done, chunk);
  }
}

/* Packed weights of no more bytes stay in a near cache. */
enum { NEAR_BYTES = 128 << 10 };

/* Has a block ask for the packed weights that come next, unless they stay near. */
static inline void wish_for_weights(const block_product *block, int64_t all_bytes, const f32 *next, int64_t columns,
                                    int64_t depth) {
  block->wishes->count = 0;
  if (all_bytes <= NEAR_BYTES) return;
  const int64_t width = min_i64(block->b_row, round_up(columns, WIDE));
  if (width < block->b_row)
    wish_for(block->wishes, (matrix_view){(char *)next, SN_F32, block->b_row, 1}, depth, width);
  else
    wish_for(block->wishes, (matrix_view){(char *)next, SN_F32, block->b_panel, 1}, divide_up(columns, PANEL),
             depth * width);
  pace_wishes(block->wishes, block->rows, divide_up(block->columns, PANEL), block->depth);
}

#endif
