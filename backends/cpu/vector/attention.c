/* Tiled attention, forward and backward. A panel of queries lies across the vector lanes and meets the keys a block at
 * a time, so the softmax needs no sums across lanes, and keys and values need no transposing. */
#include "cpu/vector/attention_parts.h"

enum { PANEL = WIDE == 16 ? 64 : 32, KEY_BLOCK = 96, MOST_WISHED_KEYS = 256, WISHED_LINES = 3 };

/* The keys that each query of a panel sees, those that any does, and those that all do. */
typedef struct {
  i32 firsts[PANEL], ends[PANEL];
  key_range any, all;
} panel_sight;

/* Names that end in _t are transposed: each row is a PANEL of queries. */
typedef struct {
  f32 *keys, *values, *queries_t, *weights_t, *result_t;
  f32 *queries, *gradient, *gradient_t, *score_gradient_t, *dropped_t, *slopes_t, *key_sums,
      *value_sums; /* for backward */
  int64_t key_row, value_row;
  panel_sight *sight;
  wish_list *wishes;
} tiled_scratch;

static tiled_scratch scratch_for(const attention_problem *p, arena *memory) {
  tiled_scratch s = {.key_row = round_up(p->width, WIDE), .value_row = round_up(p->value_width, WIDE)};
  int64_t block = (int64_t)KEY_BLOCK * PANEL;
  s.keys = carve(memory, p->keys * s.key_row);
  s.values = carve(memory, p->keys * s.value_row);
  s.queries_t = carve(memory, p->width * PANEL);
  s.weights_t = carve(memory, block);
  s.result_t = carve(memory, max_i64(p->width, p->value_width) * PANEL);
  s.queries = carve(memory, max_i64(s.key_row, s.value_row) * PANEL);
  s.sight = (panel_sight *)carve(memory, sizeof(panel_sight) / sizeof(f32));
  if (!p->backward) return s;
  if (p->options.soft_cap != 0) s.slopes_t = carve(memory, block);
  s.gradient = carve(memory, s.value_row * PANEL);
  s.gradient_t = carve(memory, p->value_width * PANEL);
  s.score_gradient_t = carve(memory, block);
  s.dropped_t = carve(memory, block);
  s.key_sums = carve(memory, p->keys * s.key_row);
  s.value_sums = carve(memory, p->keys * s.value_row);
  return s;
}

static void pack_keys(const attention_head *at, const tiled_scratch *s) {
  const attention_problem *p = at->problem;
  for (int64_t key = 0; key < at->keys;) {
    key_stretch next = stretch_of(at, (key_range){key, at->keys});
    PRODUCTS.pack(s->keys + key * s->key_row, s->key_row, rows_of(at, ATTENTION_K, next.row), next.count, p->width);
    PRODUCTS.pack(s->values + key * s->value_row, s->value_row, rows_of(at, ATTENTION_V, next.row), next.count,
                  p->value_width);
    key += next.count;
  }
}

static void pack_panel(f32 *to, matrix_view from, const score_block *block, int64_t width) {
  PRODUCTS.pack(to, PANEL, view_transposed(from), width, block->queries);
}

/* Heads lie interleaved in memory, so their rows are too short for the processor to see them coming. */
static void wish_rows(const attention_head *at, attention_role role, int64_t row, int64_t rows,
                      const tiled_scratch *s) {
  const attention_problem *p = at->problem;
  bool of_values =
      role == ATTENTION_V || role == ATTENTION_V_GRADIENT || role == ATTENTION_OUT || role == ATTENTION_OUT_GRADIENT;
  wish_for(s->wishes, rows_of(at, role, row), rows, of_values ? p->value_width : p->width);
}

static void wish_panel(const attention_head *at, attention_role role, int64_t query, const tiled_scratch *s) {
  wish_rows(at, role, query, min_i64(PANEL, at->problem->queries - query), s);
}

static void wish_keys(const attention_head *at, attention_role keys, attention_role values, const tiled_scratch *s) {
  if (at->run->pages) return;
  wish_rows(at, values, 0, min_i64(at->keys, MOST_WISHED_KEYS), s);
  wish_rows(at, keys, 0, min_i64(at->keys, MOST_WISHED_KEYS), s);
}

/* Stores result_t, by way of `queries`. */
static void unpack_panel(matrix_view to, const tiled_scratch *s, const score_block *block, int64_t width) {
  int64_t row = round_up(width, WIDE);
  PRODUCTS.pack(s->queries, row, (matrix_view){(char *)s->result_t, SN_F32, 1, PANEL}, block->queries, width);
  PRODUCTS.unpack(to, s->queries, row, block->queries, width);
}

/* A product whose b and c are transposed panels. */
static void multiply_panels(block_product product, const score_block *block) {
  product.columns = round_up(block->queries, WIDE), product.wishes = block->wishes;
  product.b_row = product.c_row = product.start_row = PANEL;
  PRODUCTS.multiply(&product);
}

/* out_t [keys, panel] = the block's rows of `matrix` [keys, width] times panel_t [width, panel]. */
static void project(f32 *out_t, const f32 *matrix, int64_t width, const f32 *panel_t, const score_block *block) {
  int64_t row = round_up(width, WIDE);
  block_product product = {.rows = block->keys, .depth = width, .a_row = row, .a_column = 1};
  product.a = matrix + block->key * row, product.b = panel_t, product.c = out_t;
  multiply_panels(product, block);
}

/* sums_t [width, panel] += the transpose of the block's rows of `matrix` times weights_t [keys, panel]. */
static void add_for_queries(f32 *sums_t, const f32 *matrix, int64_t width, const f32 *weights_t,
                            const score_block *block) {
  block_product product = {.rows = width, .depth = block->keys, .a_row = 1, .a_column = round_up(width, WIDE)};
  product.a = matrix + block->key * product.a_column, product.b = weights_t, product.start = product.c = sums_t;
  multiply_panels(product, block);
}

/* The block's rows of `sums` [keys, row] += weights_t [keys, panel] times `panel` [panel, row]. */
static void add_for_keys(f32 *sums, int64_t row, const f32 *weights_t, const f32 *panel, const score_block *block) {
  sums += block->key * row;
  PRODUCTS.multiply(&(block_product){.wishes = block->wishes,
                                     .rows = block->keys,
                                     .columns = row,
                                     .depth = block->queries,
                                     .a = weights_t,
                                     .a_row = PANEL,
                                     .a_column = 1,
                                     .b = panel,
                                     .b_row = row,
                                     .c = sums,
                                     .c_row = row,
                                     .start = sums,
                                     .start_row = row});
}

static void find_sight(const attention_head *at, const score_block *block, panel_sight *sight) {
  *sight = (panel_sight){.all.end = at->keys};
  for (int64_t i = 0; i < block->queries; i++) {
    key_range seen = keys_seen_by(at, block->query + i);
    sight->firsts[i] = (i32)seen.first, sight->ends[i] = (i32)seen.end;
    sight->any = spanning(sight->any, seen);
    sight->all = (key_range){max_i64(sight->all.first, seen.first), min_i64(sight->all.end, seen.end)};
  }
}

/* Packs the scaled queries of a panel, and returns its block, with no keys yet. */
static score_block begin_panel(const attention_head *at, int64_t query, const tiled_scratch *s) {
  const attention_problem *p = at->problem;
  score_block block = {s->weights_t, PANEL, query, min_i64(PANEL, p->queries - query), 0, 0, true, s->wishes};
  find_sight(at, &block, s->sight);
  block.key = s->sight->any.first;
  pack_panel(s->queries_t, rows_of(at, ATTENTION_Q, query), &block, p->width);
  scale_rows(s->queries_t, PANEL, p->width, block.queries, (f32)p->options.scale);
  memset(s->result_t, 0, (size_t)(p->backward ? p->width : p->value_width) * PANEL * sizeof(f32));
  return block;
}

static void hide_unseen(const score_block *block, const panel_sight *sight) {
  for (int64_t row = 0; row < block->keys; row++) {
    i32 key = (i32)(block->key + row);
    if (key >= sight->all.first && key < sight->all.end) continue;
    for (int64_t lane = 0; lane < block->queries; lane += WIDE) {
      f32 *scores = block->at + row * PANEL + lane;
      vi32 seen = (load_i32(sight->firsts + lane) <= key) & (load_i32(sight->ends + lane) > key);
      store_f32(scores, select_f32(seen, load_f32(scores), splat_f32(-INFINITY)));
    }
  }
}

/* `slopes` (optional) has the block's layout. */
static void apply_cap(const score_block *block, f32 cap, f32 *slopes) {
  for (int64_t row = 0; row < block->keys * PANEL; row += PANEL)
    for (int64_t place = row; place < row + block->queries; place += WIDE) {
      vf32 slope = cap_scores(block->at + place, cap);
      if (slopes) store_f32(slopes + place, slope);
    }
}

/* Moves on to the next keys that the panel sees and computes their scores. False if there are none. */
static bool next_scores(const attention_head *at, score_block *block, const tiled_scratch *s) {
  block->key += block->keys;
  block->keys = min_i64(KEY_BLOCK, s->sight->any.end - block->key);
  if (block->keys <= 0) return false;
  project(block->at, s->keys, at->problem->width, s->queries_t, block);
  if (at->problem->options.soft_cap != 0) apply_cap(block, (f32)at->problem->options.soft_cap, s->slopes_t);
  apply_mask(at, block);
  hide_unseen(block, s->sight);
  return true;
}

/* One step of the running softmax for a vector of queries: scores become weights, and earlier sums are rescaled. */
static void weigh(f32 *scores, int64_t keys, f32 *sums, int64_t width, vf32 *top, vf32 *total) {
  vf32 highest = *top, added = splat_f32(0);
  for (int64_t key = 0; key < keys; key++) highest = larger(highest, load_f32(scores + key * PANEL));
  vf32 shift = shift_for(highest), fade = weight_of(*top - shift);
  for (int64_t key = 0; key < keys; key++) {
    vf32 weights = weight_of(load_f32(scores + key * PANEL) - shift);
    store_f32(scores + key * PANEL, weights);
    added += weights;
  }
  for (int64_t i = 0; i < width; i++) store_f32(sums + i * PANEL, load_f32(sums + i * PANEL) * fade);
  *top = highest;
  *total = fma_f32(*total, fade, added);
}

static void forward_panel(const attention_head *at, int64_t query, const tiled_scratch *s) {
  int64_t width = at->problem->value_width;
  score_block block = begin_panel(at, query, s);
  vf32 tops[PANEL / WIDE], totals[PANEL / WIDE];
  for (int i = 0; i < PANEL / WIDE; i++)
    tops[i] = splat_f32(sink_of(at)), totals[i] = splat_f32(sink_of(at) != -INFINITY);
  while (next_scores(at, &block, s)) {
    for (int64_t lane = 0; lane < block.queries; lane += WIDE)
      weigh(block.at + lane, block.keys, s->result_t + lane, block.key > s->sight->any.first ? width : 0,
            &tops[lane / WIDE], &totals[lane / WIDE]);
    apply_dropout(at, &block, NULL);
    add_for_queries(s->result_t, s->values, width, block.at, &block);
  }
  for (int64_t lane = 0; lane < block.queries; lane += WIDE) {
    vf32 total = totals[lane / WIDE], factor = select_f32(total == 0, total, 1 / total);
    for (f32 *sums = s->result_t + lane; sums < s->result_t + width * PANEL; sums += PANEL)
      store_f32(sums, load_f32(sums) * factor);
  }
  for (int64_t i = 0; i < block.queries; i++)
    store_log_sum(at, query + i, tops[i / WIDE][i % WIDE], totals[i / WIDE][i % WIDE]);
  unpack_panel(rows_of(at, ATTENTION_OUT, query), s, &block, width);
}

typedef struct {
  attention_head at;
  int64_t query;
} panel_place;

/* Panels from the two ends take turns, so that under a causal mask each thread has as much to do. */
static panel_place forward_place(const attention_run *run, int64_t task) {
  const attention_problem *p = &run->schedule->problem;
  int64_t panels = divide_up(p->queries, PANEL), turn = task % panels;
  return (panel_place){head_of(run, task / panels / p->heads, task / panels % p->heads),
                       (turn % 2 ? panels - 1 - turn / 2 : turn / 2) * PANEL};
}

static void run_forward(void *context, int64_t begin, int64_t end, int thread) {
  const attention_run *run = context;
  const attention_problem *p = &run->schedule->problem;
  arena memory = arena_of(run, thread);
  tiled_scratch s = scratch_for(p, &memory);
  wish_list wishes = {.share = WISHED_LINES};
  s.wishes = &wishes;
  int64_t tasks_per_key_head = divide_up(p->queries, PANEL) * heads_per_key_head(p);
  for (int64_t task = begin; task < end; task++) {
    panel_place now = forward_place(run, task), next = forward_place(run, min_i64(task + 1, end - 1));
    if (task == begin || task % tasks_per_key_head == 0) pack_keys(&now.at, &s);
    wishes.count = 0;
    if ((task + 1) % tasks_per_key_head == 0) wish_keys(&next.at, ATTENTION_K, ATTENTION_V, &s);
    wish_panel(&next.at, ATTENTION_Q, next.query, &s);
    wish_panel(&now.at, ATTENTION_OUT, now.query, &s);
    forward_panel(&now.at, now.query, &s);
  }
}

/* With the weights P, the dropout factors D and the gradient G of the result O:
 *   dV = (P D)^T G;  dS = P (D (G V^T) - sum(G O));  dQ = scale dS K;  dK = scale dS^T Q.
 * Under a soft cap, dS is multiplied by the cap's slope. */
static void backward_block(const attention_head *at, const score_block *block, const f32 *log_sums, const f32 *centres,
                           const tiled_scratch *s) {
  const attention_problem *p = at->problem;
  f32 *weights = block->at, *dropped = p->options.drop_below ? s->dropped_t : weights;
  project(s->score_gradient_t, s->values, p->value_width, s->gradient_t, block);
  for (int64_t lane = 0; lane < block->queries; lane += WIDE)
    for (int64_t place = lane; place < block->keys * PANEL; place += PANEL)
      store_f32(weights + place, weight_of(load_f32(weights + place) - load_f32(log_sums + lane)));
  if (dropped != weights) {
    score_block copy = *block;
    copy.at = memcpy(dropped, weights, (size_t)block->keys * PANEL * sizeof(f32));
    apply_dropout(at, &copy, s->score_gradient_t);
  }
  for (int64_t lane = 0; lane < block->queries; lane += WIDE)
    for (int64_t place = lane; place < block->keys * PANEL; place += PANEL) {
      f32 *gradient = s->score_gradient_t + place;
      store_f32(gradient, load_f32(weights + place) * (load_f32(gradient) - load_f32(centres + lane)));
    }
  for (int64_t lane = 0; s->slopes_t && lane < block->queries; lane += WIDE)
    for (int64_t place = lane; place < block->keys * PANEL; place += PANEL)
      store_f32(s->score_gradient_t + place, load_f32(s->score_gradient_t + place) * load_f32(s->slopes_t + place));
  add_for_keys(s->value_sums, s->value_row, dropped, s->gradient, block);
  add_for_keys(s->key_sums, s->key_row, s->score_gradient_t, s->queries, block);
  add_for_queries(s->result_t, s->keys, p->width, s->score_gradient_t, block);
}

static void subtract_tops(const score_block *block, const f32 *tops) {
  for (int64_t lane = 0; lane < block->queries; lane += WIDE)
    for (f32 *scores = block->at + lane; scores < block->at + block->keys * PANEL; scores += PANEL)
      store_f32(scores, load_f32(scores) - load_f32(tops + lane));
}

static void backward_panel(const attention_head *at, int64_t query, const tiled_scratch *s) {
  const attention_problem *p = at->problem;
  score_block block = {.queries = min_i64(PANEL, p->queries - query)};
  matrix_view gradient = rows_of(at, ATTENTION_OUT_GRADIENT, query);
  f32 log_sums[PANEL], tops[PANEL], centres[PANEL] = {0};
  PRODUCTS.pack(log_sums, 0, view_transposed(rows_of(at, ATTENTION_LOG_SUM, query)), 1, block.queries);
  if (splits_log_sum(p))
    PRODUCTS.pack(tops, 0, view_transposed(rows_of(at, ATTENTION_LOG_SUM, p->queries + query)), 1, block.queries);
  PRODUCTS.pack(s->gradient, s->value_row, gradient, block.queries, p->value_width);
  pack_panel(s->gradient_t, gradient, &block, p->value_width);
  pack_panel(s->result_t, rows_of(at, ATTENTION_OUT, query), &block, p->value_width);
  for (int64_t lane = 0; lane < block.queries; lane += WIDE) {
    vf32 sum = splat_f32(0);
    for (int64_t place = lane; place < p->value_width * PANEL; place += PANEL)
      sum = fma_f32(load_f32(s->gradient_t + place), load_f32(s->result_t + place), sum);
    store_f32(centres + lane, sum);
  }
  PRODUCTS.pack(s->queries, s->key_row, rows_of(at, ATTENTION_Q, query), block.queries, p->width);
  block = begin_panel(at, query, s);
  while (next_scores(at, &block, s)) {
    if (splits_log_sum(p)) subtract_tops(&block, tops);
    backward_block(at, &block, log_sums, centres, s);
  }
  scale_rows(s->result_t, PANEL, p->width, block.queries, (f32)p->options.scale);
  unpack_panel(rows_of(at, ATTENTION_Q_GRADIENT, query), s, &block, p->width);
}

/* What follows a panel: its own gradient, and the next panel of its head, or else the first of the head `after`. */
static void wish_backward(const attention_head *at, int64_t query, const attention_head *after,
                          const tiled_scratch *s) {
  bool last = query + PANEL >= at->problem->queries;
  s->wishes->count = 0;
  if (last) {
    wish_keys(after, ATTENTION_K, ATTENTION_V, s);
    wish_keys(at, ATTENTION_K_GRADIENT, ATTENTION_V_GRADIENT, s);
  }
  static const attention_role inputs[] = {ATTENTION_Q, ATTENTION_OUT, ATTENTION_OUT_GRADIENT};
  for (size_t i = 0; i < COUNT_OF(inputs); i++) wish_panel(last ? after : at, inputs[i], last ? 0 : query + PANEL, s);
  wish_panel(at, ATTENTION_Q_GRADIENT, query, s);
}

/* A task is one key head, whose gradients it alone adds to. */
static void run_backward(void *context, int64_t begin, int64_t end, int thread) {
  const attention_run *run = context;
  const attention_problem *p = &run->schedule->problem;
  arena memory = arena_of(run, thread);
  tiled_scratch s = scratch_for(p, &memory);
  wish_list wishes = {.share = WISHED_LINES};
  s.wishes = &wishes;
  int64_t group = heads_per_key_head(p);
  for (int64_t task = begin; task < end; task++) {
    attention_head first = head_of(run, task / p->key_heads, task % p->key_heads * group);
    pack_keys(&first, &s);
    memset(s.key_sums, 0, (size_t)(p->keys * s.key_row) * sizeof(f32));
    memset(s.value_sums, 0, (size_t)(p->keys * s.value_row) * sizeof(f32));
    for (attention_head at = first; at.head < first.head + group; at.head++) {
      int64_t next = min_i64(at.batch * p->heads + at.head + 1, p->batch * p->heads - 1);
      attention_head after = head_of(run, next / p->heads, next % p->heads);
      for (int64_t query = 0; query < p->queries; query += PANEL) {
        wish_backward(&at, query, &after, &s);
        backward_panel(&at, query, &s);
      }
    }
    scale_rows(s.key_sums, s.key_row, first.keys, p->width, (f32)p->options.scale);
    PRODUCTS.unpack(rows_of(&first, ATTENTION_K_GRADIENT, 0), s.key_sums, s.key_row, p->keys, p->width);
    PRODUCTS.unpack(rows_of(&first, ATTENTION_V_GRADIENT, 0), s.value_sums, s.value_row, p->keys, p->value_width);
  }
}

static void make_schedule(attention_schedule *schedule) {
  const attention_problem *p = &schedule->problem;
  if (!p->backward && p->queries <= THIN_MOST_VECTORS) {
    SIMD_NAME(schedule_decoding)(schedule);
    return;
  }
  schedule->run = p->backward ? run_backward : run_forward;
  schedule->tasks = p->batch * (p->backward ? p->key_heads : p->heads * divide_up(p->queries, PANEL));
  arena measured = {.measuring = true};
  scratch_for(p, &measured);
  schedule->thread_scratch = measured.bytes;
}

const attention_loops SIMD_NAME(attention) = {make_schedule};
