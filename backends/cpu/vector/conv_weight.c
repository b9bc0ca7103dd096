#include "cpu/conv_weight.h"

#include "cpu/threads.h"
#include "cpu/vector/simd.h"

#define PRODUCTS SIMD_NAME(products_f32)

/* A chunk of positions has its patches and its gradient gathered together. Their rows are padded against cache
 * conflicts. */
enum { WIDE = LANES(f32), CHUNK = 96, MOST_TAPS = 288, CHANNELS = 64, PATCH_ROW = MOST_TAPS + 16 };

typedef struct {
  f32 patches[CHUNK][PATCH_ROW], gradient[CHUNK][CHANNELS];
  struct {
    int64_t offset, corner[3]; /* of the window's first element, which may lie in the padding */
  } windows[CHUNK];
} chunk_scratch;

typedef struct {
  const conv_weight_schedule *schedule;
  const f32 *gradient, *x;
  f32 *out, *sums; /* sums are [shares, taps, sum_row] */
  chunk_scratch *chunks;
} weight_run;

static void find_windows(const conv_problem *p, int64_t first, int64_t count, chunk_scratch *chunk) {
  int64_t at[3] = {0}, image = first;
  for (int64_t axis = p->axes - 1; axis >= 0; axis--) at[axis] = image % p->out[axis], image /= p->out[axis];
  for (int64_t i = 0; i < count; i++) {
    int64_t offset = image;
    for (int axis = 0; axis < 3; axis++) {
      int64_t corner = chunk->windows[i].corner[axis] = at[axis] * p->steps.stride[axis] - p->steps.padding[axis];
      if (axis < p->axes) offset = offset * p->in[axis] + corner;
    }
    chunk->windows[i].offset = offset * p->in_channels;
    int64_t axis = p->axes - 1;
    for (; axis >= 0 && ++at[axis] == p->out[axis]; axis--) at[axis] = 0;
    image += axis < 0;
  }
}

/* Copies `length` taps, which are at one place of the window, into a column of the patches. */
static void gather(const weight_run *run, int64_t tap, int64_t length, int64_t count, int64_t column,
                   chunk_scratch *chunk) {
  const conv_problem *p = &run->schedule->problem;
  int64_t shift[3] = {0}, offset = tap % p->in_channels, rest = tap / p->in_channels, step = p->in_channels;
  u64 sizes[3] = {1, 1, 1};
  for (int64_t axis = p->axes - 1; axis >= 0; axis--) {
    shift[axis] = rest % p->window[axis] * p->steps.dilation[axis], rest /= p->window[axis];
    offset += shift[axis] * step, step *= p->in[axis];
    sizes[axis] = (u64)p->in[axis];
  }
  for (int64_t i = 0; i < count; i++) {
    const int64_t *corner = chunk->windows[i].corner;
    bool inside = (u64)(corner[0] + shift[0]) < sizes[0] && (u64)(corner[1] + shift[1]) < sizes[1] &&
                  (u64)(corner[2] + shift[2]) < sizes[2];
    const f32 *from = run->x + (inside ? chunk->windows[i].offset + offset : 0);
    vi32 keep = splat_i32(-(i32)inside);
    for (int64_t c = 0; c < length; c += WIDE) store_i32(&chunk->patches[i][column + c], load_i32(from + c) & keep);
  }
}

static void sum_block(const weight_run *run, int64_t share, int64_t first_tap, int64_t channel, chunk_scratch *chunk) {
  const conv_weight_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  int64_t each = s->share_positions, end = min_i64((share + 1) * each, s->positions);
  int64_t channels = min_i64(CHANNELS, p->out_channels - channel);
  block_product block = {.rows = min_i64(s->block_taps, s->taps - first_tap),
                         .columns = round_up(channels, WIDE),
                         .a = chunk->patches,
                         .a_row = 1,
                         .a_column = PATCH_ROW,
                         .b = chunk->gradient,
                         .b_row = CHANNELS,
                         .c = run->sums + (share * s->taps + first_tap) * s->sum_row + channel,
                         .c_row = s->sum_row,
                         .start_row = s->sum_row};
  for (int64_t position = share * each; position < end; position += CHUNK, block.start = block.c) {
    block.depth = min_i64(CHUNK, end - position);
    find_windows(p, position, block.depth, chunk);
    for (int64_t done = 0, length = 0; done < block.rows; done += length) {
      length = min_i64(block.rows - done, p->in_channels - (first_tap + done) % p->in_channels);
      gather(run, first_tap + done, length, block.depth, done, chunk);
    }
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
    for (int64_t share = 1; share < s->shares; share++)
      for (int64_t i = 0; i < WIDE * s->sum_row; i += WIDE)
        store_f32(sums + i, load_f32(sums + i) + load_f32(sums + share * s->taps * s->sum_row + i));
    PRODUCTS.pack(run->out + tap, s->taps, (matrix_view){(char *)sums, SN_F32, 1, s->sum_row}, s->problem.out_channels,
                  WIDE);
  }
}

static void run_all(const conv_weight_schedule *s, const f32 *gradient, const f32 *x, f32 *out, void *scratch) {
  chunk_scratch *chunks = scratch;
  weight_run run = {s, gradient, x, out, (f32 *)(chunks + s->threads), chunks};
  parallel_for(s->threads, s->shares * s->tap_blocks * s->channel_blocks, sum_blocks, &run);
  parallel_for(s->threads, s->taps / WIDE, finish_taps, &run);
}

static bool make_schedule(conv_weight_schedule *s) {
  const conv_problem *p = &s->problem;
  if (p->dtype != SN_F32 || p->steps.groups != 1 || p->in_channels % WIDE != 0) return false;
  s->taps = p->in_channels, s->positions = p->batch;
  for (int axis = 0; axis < p->axes; axis++) s->taps *= p->window[axis], s->positions *= p->out[axis];
  s->block_taps = round_up(divide_up(s->taps, divide_up(s->taps, MOST_TAPS)), WIDE);
  s->tap_blocks = divide_up(s->taps, s->block_taps);
  s->channel_blocks = divide_up(p->out_channels, CHANNELS);
  /* The fewest shares that leave the threads idle for under an eighth of the time. */
  int64_t blocks = s->tap_blocks * s->channel_blocks, shares = 1;
  while (8 * shares * blocks < 7 * round_up(shares * blocks, s->threads)) shares++;
  s->share_positions = max_i64(CHUNK, divide_up(s->positions, shares));
  s->shares = divide_up(s->positions, s->share_positions);
  s->sum_row = round_up(p->out_channels, WIDE);
  s->scratch_bytes =
      s->threads * (int64_t)sizeof(chunk_scratch) + s->shares * s->taps * s->sum_row * (int64_t)sizeof(f32);
  return true;
}

const conv_weight_loops SIMD_NAME(conv_weight) = {make_schedule, run_all};
