/* 3 x 3 convolutions by Winograd's F(2 x 2, 3 x 3) (Lavin and Gray, 2016): a tile of 2 x 2 results takes 16 products
 * for each pair of channels, and not 36. In one dimension, with inputs d and weights g,
 *
 *   m = (d0 - d2) g0,  (d1 + d2) (g0 + g1 + g2) / 2,  (d2 - d1) (g0 - g1 + g2) / 2,  (d1 - d3) g2
 *   y = m0 + m1 + m2,  m1 - m2 - m3
 *
 * Its differences can turn an infinity into NaN, so a result that is not finite is reported as unreliable. */
#ifndef SINTER_CPU_WINOGRAD_H
#define SINTER_CPU_WINOGRAD_H

#include "cpu/vector/patches.h"

#include <stdatomic.h>

#define FOR_4(i) _Pragma("GCC unroll 4") for (int64_t i = 0; i < 4; i++) /* NOLINT(bugprone-macro-parentheses) */

/* PADDING keeps rows and planes in different cache sets. */
enum { TERMS = 16, PADDING = 16 };

/* How many tiles cover the result; 0 if the problem is not for them. Their transforms must be small beside the
 * products, and few may hang over the edge. */
static inline int64_t count_tiles(const conv_problem *p) {
  if (p->axes != 2 || p->steps.groups != 1 || p->in_channels % WIDE || p->out_channels % WIDE) return 0;
  for (int axis = 0; axis < 2; axis++)
    if (p->window[axis] != 3 || p->steps.stride[axis] != 1 || p->steps.dilation[axis] != 1) return 0;
  int64_t tiles = p->batch * divide_up(p->out[0], 2) * divide_up(p->out[1], 2);
  bool repays = min_i64(p->in_channels, p->out_channels) >= 16 && tiles >= 12;
  return repays && 3 * tiles <= p->batch * volume(p, p->out) ? tiles : 0;
}

/* A tile's first result. */
typedef struct {
  int64_t image, y, x;
} tile;

static inline tile tile_at(const conv_problem *p, int64_t number) {
  int64_t across = divide_up(p->out[1], 2), down = divide_up(p->out[0], 2);
  return (tile){number / across / down, number / across % down * 2, number % across * 2};
}

SIMD_INLINE tile tile_after(const conv_problem *p, tile at) {
  if (at.x + 2 < p->out[1]) return (tile){at.image, at.y, at.x + 2};
  return at.y + 2 < p->out[0] ? (tile){at.image, at.y + 2, 0} : (tile){at.image + 1, 0, 0};
}

/* Wishes for the part of some images that the tiles from `first` to before `end` are the first to touch, a little
 * early. The images have these `sizes`, and `pixels` is a view of the channels wanted. */
static inline void wish_for_tiles(wish_list *list, const conv_problem *p, const int64_t *sizes, matrix_view pixels,
                                  int64_t first, int64_t end, int64_t channels) {
  int64_t reached[2];
  for (int i = 0; i < 2; i++) {
    const tile at = tile_at(p, i ? end : first);
    const int64_t lines = at.image * sizes[0] + min_i64(at.y + 1, sizes[0]) + 2;
    reached[i] = min_i64(lines * sizes[1] + min_i64(2 * at.x, 2 * sizes[1]), p->batch * volume(p, sizes));
  }
  wish_for(list, view_from(pixels, reached[0], 0), reached[1] - reached[0], channels);
}

SIMD_INLINE void spread_inputs(vf32 *d, int64_t step) {
  vf32 d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
  d[0] = d0 - d2, d[step] = d1 + d2, d[2 * step] = d2 - d1, d[3 * step] = d1 - d3;
}

/* For each term a plane, with a row of channels for each tile. */
typedef struct {
  f32 *at;
  int64_t tiles, channels, row, plane;
} terms;

/* The first factors of the products. `x` points at the first channel wanted, and `zeros` has as many. */
static inline void transform_inputs(const conv_problem *p, const f32 *x, tile at, const f32 *zeros, terms to) {
  for (int64_t left = to.tiles; left > 0; left--, at = tile_after(p, at), to.at += to.row) {
    const f32 *from[TERMS];
    FOR_4(i) FOR_4(j) {
      int64_t down = at.y + i - p->steps.padding[0], across = at.x + j - p->steps.padding[1];
      bool inside = (u64)down < (u64)p->in[0] && (u64)across < (u64)p->in[1];
      from[4 * i + j] = inside ? x + ((at.image * p->in[0] + down) * p->in[1] + across) * p->in_channels : zeros;
    }
    for (int64_t c = 0; c < to.channels; c += WIDE) {
      vf32 d[TERMS];
      FOR_4(i) FOR_4(j) d[4 * i + j] = load_f32(from[4 * i + j] + c);
      FOR_4(j) spread_inputs(d + j, 4);
      FOR_4(i) spread_inputs(d + 4 * i, 1);
      FOR_4(i) FOR_4(j) store_f32(to.at + (4 * i + j) * to.plane + c, d[4 * i + j]);
    }
  }
}

/* Given a sum of values that were each multiplied by 0, sets the flag unless all were finite. */
SIMD_INLINE void flag_unless_finite(vf32 zeros, atomic_bool *flag) {
  for (int lane = 0; lane < WIDE; lane++)
    if (zeros[lane] != 0) atomic_store_explicit(flag, true, memory_order_relaxed);
}

#endif
