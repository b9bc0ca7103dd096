#include "cpu/conv_weight.h"

#include "cpu/vector/patches.h"

enum { CHANNELS = BLOCK_CHANNELS };

/* A chunk of positions has its patches and its gradient gathered together. */
typedef struct {
  _Alignas(64) f32 gradient[CHUNK][CHANNELS];
  patches inputs;
} chunk_scratch;

/* The sums are [shares, taps, sum_row]. */
static void sum_block(const conv_weight_call *run, const weight_block *at, void *scratch) {
  chunk_scratch *chunk = scratch;
  const conv_weight_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  const int64_t channels = min_i64(CHANNELS, p->out_channels - at->channel);
  const bool packed_already = channels == p->out_channels && channels % WIDE == 0;
  const matrix_view gradient = {(char *)run->gradient, SN_F32, p->out_channels, 1};
  wish_list wishes;
  block_product block = {.wishes = &wishes,
                         .rows = min_i64(s->block_taps, s->taps - at->tap),
                         .columns = round_up(channels, WIDE),
                         .a = chunk->inputs.at,
                         .a_row = 1,
                         .a_column = PATCH_ROW,
                         .b_row = packed_already ? channels : CHANNELS,
                         .c = run->sums + (at->share * s->taps + at->tap) * s->sum_row + at->channel,
                         .c_row = s->sum_row,
                         .start_row = s->sum_row};
  for (int64_t position = at->first; position < at->end; position += CHUNK, block.start = block.c) {
    const matrix_view rows = view_from(gradient, position, at->channel);
    block.depth = min_i64(CHUNK, at->end - position);
    block.b = packed_already ? (void *)rows.at : chunk->gradient;
    find_windows(p, position, block.depth, &chunk->inputs);
    gather_patches(p, run->x, 0, at->tap, block.rows, &chunk->inputs);
    if (!packed_already) PRODUCTS.pack(chunk->gradient, CHANNELS, rows, block.depth, channels);
    const int64_t next = position + block.depth;
    wishes.count = 0;
    wish_for(&wishes, view_from(gradient, next, at->channel), min_i64(CHUNK, at->end - next), channels);
    pace_wishes(&wishes, block.rows, divide_up(block.columns, PANEL), block.depth);
    PRODUCTS.multiply(&block);
  }
}

/* A task adds up the shares of one vector of taps, and transposes them into the result. */
static void finish_taps(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_weight_call *run = context;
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

static bool make_schedule(conv_weight_schedule *s) {
  const conv_problem *p = &s->problem;
  if (p->dtype != SN_F32 || p->steps.groups != 1) return false;
  s->taps = p->in_channels * volume(p, p->window), s->positions = p->batch * volume(p, p->out);
  s->block_taps = round_up(divide_up(s->taps, divide_up(s->taps, MOST_TAPS)), WIDE);
  s->tap_blocks = divide_up(s->taps, s->block_taps);
  share_positions(s, CHUNK);
  s->sum_row = round_up(p->out_channels, WIDE);
  s->finishing_tasks = divide_up(s->taps, WIDE);
  s->thread_bytes = sizeof(chunk_scratch);
  s->sum_bytes = s->shares * s->taps * s->sum_row * (int64_t)sizeof(f32);
  return true;
}

const conv_weight_loops SIMD_NAME(conv_weight) = {make_schedule, sum_block, finish_taps};
