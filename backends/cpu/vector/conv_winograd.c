/* The forward convolution by the tiles of winograd.h. */
#include "cpu/conv_forward.h"
#include "cpu/vector/winograd.h"

/* Weights are packed as [panels, TERMS, input channels, PANEL]. */
enum { BLOCK_COLUMNS = 64, SUM_ROW = BLOCK_COLUMNS, FEW_TILES = 24, MANY_TILES = 66 };

static int64_t input_row(const conv_schedule *s) { return s->problem.in_channels + PADDING; }
static int64_t input_plane(const conv_schedule *s) { return s->piece_rows * input_row(s) + PADDING; }
static int64_t sum_plane(const conv_schedule *s) { return s->piece_rows * SUM_ROW + PADDING; }

SIMD_INLINE void spread_weights(vf32 *g, int64_t step) {
  vf32 ends = g[0] + g[2 * step], middle = g[step];
  g[3 * step] = g[2 * step];
  g[step] = (ends + middle) * 0.5F;
  g[2 * step] = (ends - middle) * 0.5F;
}

static void pack_panels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const conv_call *run = context;
  const conv_problem *p = &run->schedule->problem;
  const weight_view *w = &run->weight;
  int64_t plane = p->in_channels * PANEL;
  for (int64_t panel = begin; panel < end; panel++) {
    f32 *to = run->packed + panel * TERMS * plane;
    int64_t columns = min_i64(PANEL, p->out_channels - panel * PANEL);
    for (int64_t place = 0; place < 9; place++) {
      const f32 *from = w->at + panel * PANEL * w->out + place / 3 * w->window[0] + place % 3 * w->window[1];
      PRODUCTS.pack(to + (place / 3 * 4 + place % 3) * plane, PANEL, (matrix_view){(char *)from, SN_F32, w->in, w->out},
                    p->in_channels, columns);
    }
    for (int64_t at = 0; at < plane; at += WIDE) {
      if (at % PANEL >= columns) continue;
      vf32 g[TERMS];
      FOR_4(i) FOR_4(j) g[4 * i + j] = i < 3 && j < 3 ? load_f32(to + (4 * i + j) * plane + at) : splat_f32(0);
      FOR_4(i) spread_weights(g + 4 * i, 1);
      FOR_4(j) spread_weights(g + j, 4);
      FOR_4(i) FOR_4(j) store_f32(to + (4 * i + j) * plane + at, g[4 * i + j]);
    }
  }
}

SIMD_INLINE void gather_sums(vf32 *m, int64_t step) {
  m[0] += m[step] + m[2 * step];
  m[step] = (m[step] - m[2 * step]) - m[3 * step];
}

static void transform_sums(conv_call *run, tile at, int64_t count, int64_t column, int64_t columns, const f32 *sums) {
  const conv_problem *p = &run->schedule->problem;
  int64_t channels = p->out_channels, line = p->out[1] * channels, plane = sum_plane(run->schedule);
  vf32 zero_if_finite = splat_f32(0);
  for (; count > 0; count--, at = tile_after(p, at), sums += SUM_ROW) {
    f32 *to = run->out + (at.image * p->out[0] + at.y) * line + at.x * channels + column;
    bool has_right = at.x + 1 < p->out[1], has_below = at.y + 1 < p->out[0];
    for (int64_t c = 0; c < columns; c += WIDE) {
      vf32 m[TERMS], bias = run->bias ? load_f32(run->bias + column + c) : splat_f32(0);
      FOR_4(i) FOR_4(j) m[4 * i + j] = load_f32(sums + (4 * i + j) * plane + c);
      FOR_4(j) gather_sums(m + j, 4);
      gather_sums(m, 1), gather_sums(m + 4, 1);
      zero_if_finite += ((m[0] + m[1]) + (m[4] + m[5])) * 0;
      store_f32(to + c, m[0] + bias);
      if (has_right) store_f32(to + channels + c, m[1] + bias);
      if (has_below) store_f32(to + line + c, m[4] + bias);
      if (has_right && has_below) store_f32(to + line + channels + c, m[5] + bias);
    }
  }
  flag_unless_finite(zero_if_finite, &run->unreliable);
}

static void run_pieces(void *context, int64_t begin, int64_t end, int thread) {
  conv_call *run = context;
  const conv_schedule *s = run->schedule;
  const conv_problem *p = &s->problem;
  f32 *inputs = (f32 *)(run->scratch + thread * s->thread_scratch), *sums = inputs + TERMS * input_plane(s);
  f32 *zeros = memset(sums + TERMS * sum_plane(s), 0, (size_t)p->in_channels * sizeof(f32));
  wish_list wishes;
  block_product block = {.wishes = &wishes,
                         .depth = p->in_channels,
                         .a_row = input_row(s),
                         .a_column = 1,
                         .b_row = PANEL,
                         .b_panel = TERMS * p->in_channels * PANEL,
                         .c_row = SUM_ROW};
  for (int64_t task = begin; task < end; task++) {
    int64_t row = task / s->column_pieces * s->piece_rows, first = task % s->column_pieces * s->piece_columns;
    int64_t last = min_i64(first + s->piece_columns, p->out_channels);
    block.rows = min_i64(s->piece_rows, s->rows - row);
    if (task == begin || first == 0)
      transform_inputs(p, run->x, tile_at(p, row), zeros,
                       (terms){inputs, block.rows, p->in_channels, input_row(s), input_plane(s)});
    for (int64_t column = first; column < last; column += BLOCK_COLUMNS) {
      block.columns = min_i64(BLOCK_COLUMNS, last - column);
      /* Where the weights stay near, it is the results and the next task's inputs that would be waited for. */
      const bool weights_stay = s->packed_bytes <= 2 * NEAR_BYTES;
      wishes.count = 0;
      if (weights_stay) {
        const int64_t next = row + block.rows;
        if (column == 0)
          wish_for_tiles(&wishes, p, p->in, (matrix_view){(char *)run->x, SN_F32, p->in_channels, 1}, next,
                         next + s->piece_rows, p->in_channels);
        wish_for_tiles(&wishes, p, p->out, (matrix_view){(char *)(run->out + column), SN_F32, p->out_channels, 1}, row,
                       next, block.columns);
        pace_wishes(&wishes, TERMS * block.rows, divide_up(block.columns, PANEL), block.depth);
      }
      for (int64_t term = 0; term < TERMS; term++) {
        block.a = inputs + term * input_plane(s);
        block.b = run->packed + (column * TERMS + term * PANEL) * p->in_channels;
        block.c = sums + term * sum_plane(s);
        const bool turns = term + 1 == TERMS; /* to the next columns, or to the next task's first */
        const int64_t next = !turns ? column : column + BLOCK_COLUMNS < p->out_channels ? column + BLOCK_COLUMNS : 0;
        if (!weights_stay)
          wish_for_weights(&block, s->packed_bytes,
                           run->packed + (next * TERMS + (turns ? 0 : term + 1) * PANEL) * p->in_channels,
                           min_i64(BLOCK_COLUMNS, p->out_channels - next), block.depth);
        PRODUCTS.multiply(&block);
      }
      transform_sums(run, tile_at(p, row), block.rows, column, block.columns, sums);
    }
  }
}

static bool make_schedule(conv_schedule *s) {
  const conv_problem *p = &s->problem;
  s->rows = count_tiles(p);
  if (!s->rows) return false;
  s->packed_bytes = TERMS * p->in_channels * round_up(p->out_channels, PANEL) * (int64_t)sizeof(f32);
  s->panels = divide_up(p->out_channels, PANEL);
  /* Few tiles stay in the second-level cache; weights that come from farther off are worth sharing among more. */
  conv_choose_grid(s, s->packed_bytes <= 1 << 20 ? FEW_TILES : MANY_TILES, PANEL);
  int64_t floats = TERMS * (input_plane(s) + sum_plane(s)) + p->in_channels;
  s->thread_scratch = round_up(floats * (int64_t)sizeof(f32), MEMORY_ALIGNMENT);
  return true;
}

const conv_method SIMD_NAME(conv_winograd) = {make_schedule, pack_panels, run_pieces};
