/* Any convolution, as patches times weights that are packed as [panels, taps, PANEL]. */
#include "cpu/conv_forward.h"
#include "cpu/vector/patches.h"

static int64_t taps_of(const conv_problem *p) { return p->in_channels * volume(p, p->window); }

static void pack_panels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_call *run = context;
  const conv_problem *p = &run->schedule->problem;
  f32 *to = run->packed + begin * taps_of(p) * PANEL;
  for (int64_t channel = begin * PANEL; channel < end * PANEL; channel += PANEL)
    for (int64_t place = 0; place < volume(p, p->window); place++, to += p->in_channels * PANEL) {
      const f32 *from = run->weight.at + channel * run->weight.out;
      for (int64_t axis = p->axes - 1, rest = place; axis >= 0; rest /= p->window[axis--])
        from += rest % p->window[axis] * run->weight.window[axis];
      PRODUCTS.pack(to, PANEL, (matrix_view){(char *)from, SN_F32, run->weight.in, run->weight.out}, p->in_channels,
                    min_i64(PANEL, p->out_channels - channel));
    }
}

static void run_piece(const conv_call *run, int64_t row, int64_t first, patches *chunk) {
  enum { BLOCK_COLUMNS = 128 }; /* their weights stay in the second-level cache while the rows pass */
  const conv_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  int64_t taps = taps_of(p), step = divide_up(taps, divide_up(taps, MOST_TAPS));
  int64_t end = min_i64(first + s->piece_columns, p->out_channels);
  block_product block = {.rows = min_i64(s->piece_rows, s->rows - row),
                         .a = chunk->at,
                         .a_row = PATCH_ROW,
                         .a_column = 1,
                         .b_row = PANEL,
                         .b_panel = taps * PANEL,
                         .c_row = p->out_channels};
  find_windows(p, row, block.rows, chunk);
  for (int64_t tap = 0; tap < taps; tap += step) {
    block.depth = min_i64(step, taps - tap);
    gather_patches(p, run->x, tap, block.depth, chunk);
    for (int64_t column = first; column < end; column += BLOCK_COLUMNS) {
      block.columns = min_i64(BLOCK_COLUMNS, end - column);
      block.b = run->packed + column * taps + tap * PANEL;
      block.c = run->out + row * p->out_channels + column;
      block.start = tap ? block.c : run->bias ? run->bias + column : NULL;
      block.start_row = tap ? block.c_row : 0;
      PRODUCTS.multiply(&block);
    }
  }
}

static void run_pieces(void *context, int64_t begin, int64_t end, int thread) {
  const conv_call *run = context;
  const conv_schedule *s = run->schedule;
  for (int64_t task = begin; task < end; task++)
    run_piece(run, task / s->column_pieces * s->piece_rows, task % s->column_pieces * s->piece_columns,
              (patches *)(run->scratch + thread * s->thread_scratch));
}

static bool make_schedule(conv_schedule *s) {
  const conv_problem *p = &s->problem;
  s->rows = p->batch * volume(p, p->out);
  conv_choose_grid(s, CHUNK, PANEL);
  s->packed_bytes = s->panels * PANEL * taps_of(p) * (int64_t)sizeof(f32);
  s->thread_scratch = round_up(sizeof(patches), MEMORY_ALIGNMENT);
  return true;
}

const conv_method SIMD_NAME(conv_patches) = {make_schedule, pack_panels, run_pieces};
