/* Any convolution, as patches times weights that are packed as [groups, panels of a group, taps, a panel's row]. */
#include "cpu/conv_forward.h"
#include "cpu/vector/patches.h"

enum {
  BLOCK_PANELS = 256 / PANEL, /* their weights stay in the second-level cache while the rows pass */
  POINTWISE_ROWS = 40 * TILE_HEIGHT
};

/* The sizes of one group. */
typedef struct {
  int64_t inputs, outputs, taps, panels, row;
} group_sizes;

static group_sizes sizes_of(const conv_problem *p) {
  const int64_t inputs = p->in_channels / p->steps.groups, outputs = p->out_channels / p->steps.groups;
  return (group_sizes){inputs, outputs, inputs * volume(p, p->window), divide_up(outputs, PANEL),
                       min_i64(PANEL, round_up(outputs, WIDE))};
}

static void pack_panels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_call *run = context;
  const conv_problem *p = &run->schedule->problem;
  const group_sizes n = sizes_of(p);
  for (int64_t panel = begin; panel < end; panel++) {
    const int64_t channel = panel % n.panels * PANEL;
    for (int64_t place = 0; place < volume(p, p->window); place++) {
      const f32 *from = weights_at(run, panel / n.panels, place) + channel * run->weight.out;
      PRODUCTS.pack(run->packed + (panel * n.taps + place * n.inputs) * n.row, n.row,
                    (matrix_view){(char *)from, SN_F32, run->weight.in, run->weight.out}, n.inputs,
                    min_i64(PANEL, n.outputs - channel));
    }
  }
}

/* Multiplies some rows by the panels from `first` to before `end`, which are all of one group. */
static void run_panels(const conv_call *run, int64_t row, int64_t first, int64_t end, patches *chunk) {
  const conv_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  const group_sizes n = sizes_of(p);
  const bool in_place = conv_is_pointwise(p);
  const int64_t group = first / n.panels, step = divide_up(n.taps, divide_up(n.taps, MOST_TAPS));
  wish_list wishes;
  block_product block = {.rows = min_i64(s->piece_rows, s->rows - row),
                         .a_row = in_place ? n.inputs : PATCH_ROW,
                         .a_column = 1,
                         .b_row = n.row,
                         .b_panel = n.taps * n.row,
                         .c_row = p->out_channels,
                         .wishes = &wishes};
  for (int64_t tap = 0; tap < n.taps; tap += step) {
    block.depth = min_i64(step, n.taps - tap);
    block.a = in_place ? run->x + row * n.inputs + tap : chunk->at[0];
    if (!in_place) gather_patches(p, run->x, group, tap, block.depth, chunk);
    for (int64_t panel = first; panel < end; panel += BLOCK_PANELS) {
      const int64_t column = panel % n.panels * PANEL, channel = group * n.outputs + column;
      block.columns = min_i64(min_i64(BLOCK_PANELS, end - panel) * PANEL, n.outputs - column);
      block.a_is_far = in_place && panel == first;
      block.b = run->packed + (panel * n.taps + tap) * n.row;
      block.c = run->out + row * p->out_channels + channel;
      block.start = tap ? block.c : run->bias ? run->bias + channel : NULL;
      block.start_row = tap ? block.c_row : 0;
      const bool goes_across = panel + BLOCK_PANELS < end, goes_down = !goes_across && tap + step < n.taps;
      const int64_t next = goes_across ? panel + BLOCK_PANELS : goes_down ? first : end % s->panels;
      const int64_t next_tap = goes_across ? tap : goes_down ? tap + step : 0;
      wish_for_weights(&block, s->packed_bytes, run->packed + (next * n.taps + next_tap) * n.row,
                       min_i64(BLOCK_PANELS * PANEL, n.outputs - next % n.panels * PANEL),
                       min_i64(step, n.taps - next_tap));
      PRODUCTS.multiply(&block);
    }
  }
}

static void run_pieces(void *context, int64_t begin, int64_t end, int thread) {
  const conv_call *run = context;
  const conv_schedule *s = run->schedule;
  const int64_t piece_panels = s->piece_columns / PANEL, group_panels = sizes_of(&s->problem).panels;
  patches *chunk = (patches *)(run->scratch + thread * s->thread_scratch);
  for (int64_t task = begin; task < end; task++) {
    const int64_t row = task / s->column_pieces * s->piece_rows, first = task % s->column_pieces * piece_panels;
    const int64_t last = min_i64(first + piece_panels, s->panels);
    if (!conv_is_pointwise(&s->problem)) find_windows(&s->problem, row, min_i64(s->piece_rows, s->rows - row), chunk);
    for (int64_t panel = first, next = 0; panel < last; panel = next) {
      next = min_i64(last, round_up(panel + 1, group_panels));
      run_panels(run, row, panel, next, chunk);
    }
  }
}

static bool make_schedule(conv_schedule *s) {
  const conv_problem *p = &s->problem;
  const group_sizes n = sizes_of(p);
  s->rows = conv_positions(p), s->panels = p->steps.groups * n.panels;
  conv_choose_grid(s, conv_is_pointwise(p) ? POINTWISE_ROWS : CHUNK, PANEL);
  s->packed_bytes = s->panels * n.taps * n.row * (int64_t)sizeof(f32);
  s->thread_scratch = round_up(sizeof(patches), MEMORY_ALIGNMENT);
  return true;
}

const conv_method SIMD_NAME(conv_patches) = {make_schedule, pack_panels, run_pieces};
