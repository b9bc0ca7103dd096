#include "cpu/conv_weight.h"

#include "cpu/threads.h"
#include "cpu/vector/patches.h"

enum { CHANNELS = 64 };

/* A chunk of positions has its patches and its gradient gathered together. */
typedef struct {
  _Alignas(64) f32 gradient[CHUNK][CHANNELS];
  patches inputs;
} chunk_scratch;

typedef struct {
  const conv_weight_schedule *schedule;
  const f32 *gradient, *x;
  f32 *out, *sums; /* sums are [shares, taps, sum_row] */
  chunk_scratch *chunks;
} weight_run;

static void sum_block(const weight_run *run, int64_t share, int64_t first_tap, int64_t channel, chunk_scratch *chunk) {
  const conv_weight_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  int64_t each = s->share_positions, end = min_i64((share + 1) * each, s->positions);
  int64_t channels = min_i64(CHANNELS, p->out_channels - channel);
  block_product block = {.rows = min_i64(s->block_taps, s->taps - first_tap),
                         .columns = round_up(channels, WIDE),
                         .a = chunk->inputs.at,
                         .a_row = 1,
                         .a_column = PATCH_ROW,
                         .b = chunk->gradient,
                         .b_row = CHANNELS,
                         .c = run->sums + (share * s->taps + first_tap) * s->sum_row + channel,
                         .c_row = s->sum_row,
                         .start_row = s->sum_row};
  for (int64_t position = share * each; position < end; position += CHUNK, block.start = block.c) {
    block.depth = min_i64(CHUNK, end - position);
    find_windows(p, position, block.depth, &chunk->inputs);
    gather_patches(p, run->x, first_tap, block.rows, &chunk->inputs);
    matrix_view gradient = {(char *)run->gradient, SN_F32, p->out_channels, 1};
    PRODUCTS.pack(chunk->gradient, CHANNELS, view_from(gradient, position, channel), block.depth, channels);
    PRODUCTS.multiply(&block);
  }
}

static void sum_blocks(void *context, int64_t begin, int64_t end, int thread) {
  const weight_run *run = context;
  const conv_weight_schedule *s = run->schedule;
  for (int64_t task = begin; task < end; task++) {
    int64_t rest = task / s->channel_blocks;
    sum_block(run, rest / s->tap_blocks, rest % s->tap_blocks * s->block_taps, task % s->channel_blocks * CHANNELS,
              &run->chunks[thread]);
  }
}

/* A task adds up the shares of one vector of taps, and transposes them into the result. */
static void finish_taps(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const weight_run *run = context;
  const conv_weight_schedule *s = run->schedule;
  for (int64_t tap = begin * WIDE; tap < end * WIDE; tap += WIDE) {
    f32 *sums = run->sums + tap * s->sum_row;
    int64_t taps = min_i64(WIDE, s->taps - tap);
    for (int64_t share = 1; share < s->shares; share++)
      for (int64_t i = 0; i < taps * s->sum_row; i += WIDE)
        store_f32(sums + i, load_f32(sums + i) + load_f32(sums + share * s->taps * s->sum_row + i));
    if (taps == WIDE)
      PRODUCTS.pack(run->out + tap, s->taps, (matrix_view){(char *)sums, SN_F32, 1, s->sum_row},
                    s->problem.out_channels, WIDE);
    else
      PRODUCTS.unpack((matrix_view){(char *)(run->out + tap), SN_F32, 1, s->taps}, sums, s->sum_row, taps,
                      s->problem.out_channels);
  }
}

static bool run_all(const conv_weight_schedule *s, const f32 *gradient, const f32 *x, f32 *out, void *scratch) {
  chunk_scratch *chunks = scratch;
  weight_run run = {s, gradient, x, out, (f32 *)(chunks + s->threads), chunks};
  parallel_for(s->threads, s->shares * s->tap_blocks * s->channel_blocks, sum_blocks, &run);
  parallel_for(s->threads, divide_up(s->taps, WIDE), finish_taps, &run);
  return true;
}

static bool make_schedule(conv_weight_schedule *s) {
  const conv_problem *p = &s->problem;
  if (p->dtype != SN_F32 || p->steps.groups != 1) return false;
  s->taps = p->in_channels * volume(p, p->window), s->positions = p->batch * volume(p, p->out);
  s->block_taps = round_up(divide_up(s->taps, divide_up(s->taps, MOST_TAPS)), WIDE);
  s->tap_blocks = divide_up(s->taps, s->block_taps);
  s->channel_blocks = divide_up(p->out_channels, CHANNELS);
  share_positions(s, CHUNK);
  s->sum_row = round_up(p->out_channels, WIDE);
  s->scratch_bytes =
      s->threads * (int64_t)sizeof(chunk_scratch) + s->shares * s->taps * s->sum_row * (int64_t)sizeof(f32);
  return true;
}

const conv_weight_loops SIMD_NAME(conv_weight) = {make_schedule, run_all};
