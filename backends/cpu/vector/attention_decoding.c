/* Attention for a few queries. The heads that share a key head go through its keys and values together, in place. */
#include "cpu/vector/attention_parts.h"

typedef struct {
  f32 *queries, *scores, *sums;
  int64_t query_row, score_row, sum_row;
} decoding_scratch;

static decoding_scratch scratch_for(const attention_problem *p, arena *memory) {
  decoding_scratch s = {.query_row = round_up(p->width, WIDE),
                        .score_row = round_up(p->keys, WIDE),
                        .sum_row = round_up(p->value_width, WIDE)};
  s.queries = carve(memory, THIN_MOST_VECTORS * s.query_row);
  s.scores = carve(memory, THIN_MOST_VECTORS * s.score_row);
  s.sums = carve(memory, THIN_MOST_VECTORS * s.sum_row);
  return s;
}

/* Turns one query's scores for the keys of `span` into weights, and returns what their products with the values are to
 * be multiplied by. */
static f32 weigh(const attention_head *at, int64_t query, key_range span, f32 *scores) {
  score_block block = {scores, 0, query, 1, span.first, span.end - span.first, false, NULL};
  int64_t padded = round_up(block.keys, WIDE);
  f32 cap = (f32)at->problem->options.soft_cap;
  for (int64_t key = 0; cap != 0 && key < padded; key += WIDE) cap_scores(scores + key, cap);
  apply_mask(at, &block);
  key_range seen = keys_seen_by(at, query);
  for (int64_t key = 0; key < min_i64(seen.first - span.first, padded); key++) scores[key] = -INFINITY;
  for (int64_t key = max_i64(0, seen.end - span.first); key < padded; key++) scores[key] = -INFINITY;

  f32 sink = sink_of(at), top = -INFINITY;
  vf32 tops = splat_f32(sink), totals = splat_f32(0);
  for (int64_t key = 0; key < padded; key += WIDE) tops = larger(tops, load_f32(scores + key));
  for (int lane = 0; lane < WIDE; lane++) top = tops[lane] > top ? tops[lane] : top;
  vf32 shift = shift_for(splat_f32(top));
  for (int64_t key = 0; key < padded; key += WIDE) {
    vf32 weights = weight_of(load_f32(scores + key) - shift);
    store_f32(scores + key, weights);
    totals += weights;
  }
  f32 total = weight_of(sink - shift)[0];
  for (int lane = 0; lane < WIDE; lane++) total += totals[lane];
  store_log_sum(at, query, top, total);
  apply_dropout(at, &block, NULL);
  return total == 0 ? 0 : 1 / total;
}

/* Row r is query r % queries of head r / queries. */
static void decode(const attention_run *run, int64_t batch, int64_t first, int64_t rows, const decoding_scratch *s) {
  const attention_problem *p = &run->schedule->problem;
  attention_head heads[THIN_MOST_VECTORS];
  for (int64_t i = 0; i < THIN_MOST_VECTORS; i++) heads[i] = head_of(run, batch, (first + i % rows) / p->queries);
  f32 factors[THIN_MOST_VECTORS];
  key_range span = {0, 0};
  for (int64_t i = 0; i < rows; i++) span = spanning(span, keys_seen_by(&heads[i], (first + i) % p->queries));
  int64_t keys = span.end - span.first;
  for (int64_t i = 0; i < rows; i++) {
    PRODUCTS.pack(s->queries + i * s->query_row, 0, rows_of(&heads[i], ATTENTION_Q, (first + i) % p->queries), 1,
                  p->width);
    memset(s->scores + i * s->score_row, 0, (size_t)round_up(keys, WIDE) * sizeof(f32));
  }
  scale_rows(s->queries, s->query_row, rows, p->width, (f32)p->options.scale);
  for (int64_t done = 0; done < keys;) {
    key_stretch next = stretch_of(heads, (key_range){span.first + done, span.end});
    PRODUCTS.add_thin(s->scores + done, s->score_row, s->queries, s->query_row, rows_of(heads, ATTENTION_K, next.row),
                      rows, next.count, p->width);
    done += next.count;
  }
  for (int64_t i = 0; i < rows; i++)
    factors[i] = weigh(&heads[i], (first + i) % p->queries, span, s->scores + i * s->score_row);
  memset(s->sums, 0, (size_t)(rows * s->sum_row) * sizeof(f32));
  for (int64_t done = 0; done < keys;) {
    key_stretch next = stretch_of(heads, (key_range){span.first + done, span.end});
    PRODUCTS.add_thin(s->sums, s->sum_row, s->scores + done, s->score_row,
                      view_transposed(rows_of(heads, ATTENTION_V, next.row)), rows, p->value_width, next.count);
    done += next.count;
  }
  for (int64_t i = 0; i < rows; i++) {
    scale_rows(s->sums + i * s->sum_row, 0, 1, p->value_width, factors[i]);
    PRODUCTS.unpack(rows_of(&heads[i], ATTENTION_OUT, (first + i) % p->queries), s->sums + i * s->sum_row, 0, 1,
                    p->value_width);
  }
}

static int64_t rows_per_key_head(const attention_problem *p) { return heads_per_key_head(p) * p->queries; }

static void run_decoding(void *context, int64_t begin, int64_t end, int thread) {
  const attention_run *run = context;
  const attention_problem *p = &run->schedule->problem;
  arena memory = arena_of(run, thread);
  decoding_scratch scratch = scratch_for(p, &memory);
  int64_t rows = rows_per_key_head(p), parts = divide_up(rows, THIN_MOST_VECTORS);
  for (int64_t task = begin; task < end; task++) {
    int64_t done = task % parts * THIN_MOST_VECTORS, key_head = task / parts % p->key_heads;
    decode(run, task / parts / p->key_heads, key_head * rows + done, min_i64(THIN_MOST_VECTORS, rows - done), &scratch);
  }
}

void SIMD_NAME(schedule_decoding)(attention_schedule *schedule) {
  const attention_problem *p = &schedule->problem;
  schedule->run = run_decoding;
  schedule->tasks = p->batch * p->key_heads * divide_up(rows_per_key_head(p), THIN_MOST_VECTORS);
  arena measured = {.measuring = true};
  scratch_for(p, &measured);
  schedule->thread_scratch = measured.bytes;
}
