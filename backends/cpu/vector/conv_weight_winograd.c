/* The gradient of the weight by the tiles of winograd.h. Each term's gradient is a product over the tiles, and the
 * transforms of the result and of the weights are transposed. Here a tap is an input channel, and a position a tile. */
#include "cpu/conv_weight.h"
#include "cpu/vector/winograd.h"

enum { TILES = 48, CHANNELS = BLOCK_CHANNELS, ROW = CHANNELS + PADDING, PLANE = TILES * ROW + PADDING };

typedef struct {
  _Alignas(64) f32 inputs[TERMS * PLANE], gradients[TERMS * PLANE], zeros[CHANNELS];
} chunk_scratch;

/* The sums are [shares, TERMS, output channels, input channels]. */
static int64_t sum_plane(const conv_problem *p) { return p->out_channels * p->in_channels + PADDING; }

SIMD_INLINE void spread_gradients(vf32 *y, int64_t step) {
  vf32 first = y[0], second = y[step];
  y[step] = first + second, y[2 * step] = first - second, y[3 * step] = -second;
}

static void transform_gradients(const conv_problem *p, const f32 *gradient, tile at, const f32 *zeros, terms to) {
  int64_t channels = p->out_channels, line = p->out[1] * channels;
  for (int64_t left = to.tiles; left > 0; left--, at = tile_after(p, at), to.at += to.row) {
    bool has_right = at.x + 1 < p->out[1], has_below = at.y + 1 < p->out[0];
    const f32 *first = gradient + (at.image * p->out[0] + at.y) * line + at.x * channels;
    const f32 *right = has_right ? first + channels : zeros, *below = has_below ? first + line : zeros;
    const f32 *last = has_right && has_below ? below + channels : zeros;
    for (int64_t c = 0; c < to.channels; c += WIDE) {
      vf32 y[TERMS] = {load_f32(first + c), load_f32(right + c), [4] = load_f32(below + c), load_f32(last + c)};
      spread_gradients(y, 1), spread_gradients(y + 4, 1);
      FOR_4(j) spread_gradients(y + j, 4);
      FOR_4(i) FOR_4(j) store_f32(to.at + (4 * i + j) * to.plane + c, y[4 * i + j]);
    }
  }
}

static void sum_block(const conv_weight_call *run, const weight_block *at, void *scratch) {
  chunk_scratch *chunk = scratch;
  const conv_problem *p = &run->schedule->problem;
  const int64_t in = at->tap, out = at->channel, first = at->first, end = at->end;
  terms inputs = {chunk->inputs, 0, min_i64(CHANNELS, p->in_channels - in), ROW, PLANE};
  terms gradients = {chunk->gradients, 0, min_i64(CHANNELS, p->out_channels - out), ROW, PLANE};
  wish_list wishes;
  block_product block = {.wishes = &wishes,
                         .rows = gradients.channels,
                         .columns = inputs.channels,
                         .a_row = 1,
                         .a_column = ROW,
                         .b_row = ROW,
                         .c_row = p->in_channels,
                         .start_row = p->in_channels};
  memset(chunk->zeros, 0, sizeof chunk->zeros);
  for (int64_t number = first; number < end; number += TILES) {
    block.depth = inputs.tiles = gradients.tiles = min_i64(TILES, end - number);
    transform_inputs(p, run->x + in, tile_at(p, number), chunk->zeros, inputs);
    transform_gradients(p, run->gradient + out, tile_at(p, number), chunk->zeros, gradients);
    const int64_t next = number + block.depth, after = min_i64(next + TILES, end);
    wishes.count = 0;
    wish_for_tiles(&wishes, p, p->out, (matrix_view){(char *)(run->gradient + out), SN_F32, p->out_channels, 1}, next,
                   after, gradients.channels);
    wish_for_tiles(&wishes, p, p->in, (matrix_view){(char *)(run->x + in), SN_F32, p->in_channels, 1}, next, after,
                   inputs.channels);
    pace_wishes(&wishes, TERMS * block.rows, divide_up(block.columns, PANEL), block.depth);
    for (int64_t term = 0; term < TERMS; term++) {
      block.a = gradients.at + term * PLANE, block.b = inputs.at + term * PLANE;
      block.c = run->sums + (at->share * TERMS + term) * sum_plane(p) + out * p->in_channels + in;
      block.start = number == first ? NULL : block.c;
      PRODUCTS.multiply(&block);
    }
  }
}

SIMD_INLINE void gather_weights(vf32 *u, int64_t step) {
  vf32 sum = (u[step] + u[2 * step]) * 0.5F, difference = (u[step] - u[2 * step]) * 0.5F;
  u[0] += sum, u[step] = difference, u[2 * step] = sum + u[3 * step];
}

/* A task adds up the shares of one output channel, and turns its terms into weights. */
static void finish_channels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  conv_weight_call *run = context;
  const conv_problem *p = &run->schedule->problem;
  vf32 zero_if_finite = splat_f32(0);
  for (int64_t out = begin; out < end; out++)
    for (int64_t in = 0; in < p->in_channels; in += WIDE) {
      vf32 u[TERMS] = {0};
      const f32 *from = run->sums + out * p->in_channels + in;
      for (int64_t share = 0; share < run->schedule->shares; share++, from += TERMS * sum_plane(p))
        FOR_4(i) FOR_4(j) u[4 * i + j] += load_f32(from + (4 * i + j) * sum_plane(p));
      FOR_4(j) gather_weights(u + j, 4);
      for (int64_t i = 0; i < 3; i++) {
        gather_weights(u + 4 * i, 1);
        for (int64_t j = 0; j < 3; j++) {
          zero_if_finite += u[4 * i + j] * 0;
          store_f32(run->out + (out * 9 + 3 * i + j) * p->in_channels + in, u[4 * i + j]);
        }
      }
    }
  flag_unless_finite(zero_if_finite, &run->unreliable);
}

static bool make_schedule(conv_weight_schedule *s) {
  const conv_problem *p = &s->problem;
  s->positions = count_tiles(p);
  if (p->dtype != SN_F32 || p->steps.groups != 1 || s->positions < TILES) return false;
  s->block_taps = CHANNELS;
  s->tap_blocks = divide_up(p->in_channels, CHANNELS);
  share_positions(s, TILES);
  s->finishing_tasks = p->out_channels;
  s->thread_bytes = sizeof(chunk_scratch);
  s->sum_bytes = s->shares * TERMS * sum_plane(p) * (int64_t)sizeof(f32);
  return true;
}

const conv_weight_loops SIMD_NAME(conv_weight_winograd) = {make_schedule, sum_block, finish_channels};
