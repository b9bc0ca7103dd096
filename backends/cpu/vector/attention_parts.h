/* What the forward, backward and decoding loops of attention share. */
#ifndef SINTER_CPU_ATTENTION_PARTS_H
#define SINTER_CPU_ATTENTION_PARTS_H

#include "cpu/attention.h"
#include "cpu/vector/elementary.h"

#define PRODUCTS SIMD_NAME(products_f32)

enum { WIDE = LANES(f32) };

/* One head of one batch row. */
typedef struct {
  const attention_run *run;
  const attention_problem *problem;
  int64_t batch, head;
  int64_t keys; /* in use */
} attention_head;

static inline attention_head head_of(const attention_run *run, int64_t batch, int64_t head) {
  const attention_problem *problem = &run->schedule->problem;
  const void *lengths = run->at[ATTENTION_LENGTHS];
  int64_t place = batch * problem->strides[ATTENTION_LENGTHS].batch, keys = problem->keys;
  if (lengths) keys = problem->wide_lengths ? ((const i64 *)lengths)[place] : ((const i32 *)lengths)[place];
  return (attention_head){run, problem, batch, head, max_i64(0, min_i64(keys, problem->keys))};
}

static inline int64_t heads_per_key_head(const attention_problem *problem) {
  return problem->heads / problem->key_heads;
}

/* The head's part of an operand, from `row` on. */
static inline matrix_view rows_of(const attention_head *at, attention_role role, int64_t row) {
  const attention_problem *problem = at->problem;
  const attention_strides *strides = &problem->strides[role];
  bool of_keys = role == ATTENTION_K || role == ATTENTION_V || role >= ATTENTION_K_GRADIENT;
  int64_t head = of_keys ? at->head / heads_per_key_head(problem) : at->head;
  matrix_view rows = {at->run->at[role], problem->dtype, strides->row, 1};
  if (role == ATTENTION_MASK) rows.dtype = problem->boolean_mask ? SN_BOOL : SN_F32, rows.column = strides->column;
  if (role == ATTENTION_LOG_SUM || role == ATTENTION_SINKS) rows.dtype = SN_F32;
  if (role == ATTENTION_RANGES) rows.dtype = SN_I32;
  rows.at += (at->batch * strides->batch + head * strides->head + row * strides->row) * (int64_t)dtype_size(rows.dtype);
  return rows;
}

/* The keys from `first` to before `end`. Either may lie on the wrong side of the other, and then there are none. */
typedef struct {
  int64_t first, end;
} key_range;

/* Keys that are neighbours in memory too. */
typedef struct {
  int64_t row, count; /* of k and v */
} key_stretch;

/* The longest that starts with the first of `keys`. */
static inline key_stretch stretch_of(const attention_head *at, key_range keys) {
  if (!at->run->pages) return (key_stretch){keys.first, keys.end - keys.first};
  const i32 *pages = at->run->pages + at->batch * at->problem->pages_stride;
  int64_t size = at->problem->options.page_size, first = keys.first / size, end = first + 1;
  while (end * size < keys.end && pages[end] == pages[end - 1] + 1) end++;
  return (key_stretch){pages[first] * size + keys.first % size, min_i64(keys.end, end * size) - keys.first};
}

/* Before the mask has its say. */
static inline key_range keys_seen_by(const attention_head *at, int64_t query) {
  const attention_problem *p = at->problem;
  key_range seen = {0, p->options.causal ? max_i64(0, at->keys - (p->queries - 1 - query)) : at->keys};
  if (!at->run->at[ATTENTION_RANGES]) return seen;
  const i32 *range = (const i32 *)rows_of(at, ATTENTION_RANGES, query).at;
  return (key_range){max_i64(0, range[0]), max_i64(0, min_i64(seen.end, range[1]))};
}

/* The least range that holds both. */
static inline key_range spanning(key_range a, key_range b) {
  if (a.first >= a.end || b.first >= b.end) return a.first < a.end ? a : b.first < b.end ? b : (key_range){0, 0};
  return (key_range){min_i64(a.first, b.first), max_i64(a.end, b.end)};
}

static inline f32 sink_of(const attention_head *at) {
  return at->run->at[ATTENTION_SINKS] ? *(f32 *)rows_of(at, ATTENTION_SINKS, 0).at : -INFINITY;
}

/* A thread's scratch as it is handed out, or only measured. */
typedef struct {
  char *memory;
  int64_t bytes;
  bool measuring;
} arena;

static inline arena arena_of(const attention_run *run, int thread) {
  return (arena){.memory = run->scratch + thread * run->schedule->thread_scratch};
}

static inline f32 *carve(arena *from, int64_t count) {
  f32 *part = from->measuring ? NULL : (f32 *)(from->memory + from->bytes);
  from->bytes += round_up(count * (int64_t)sizeof(f32), MEMORY_ALIGNMENT);
  return part;
}

/* e^x for x up to a little over 0, to 2 ULP. What would be subnormal is 0, since products with it are slow. */
SIMD_INLINE vf32 weight_of(vf32 x) {
  const f32 rounder = 0x1.8p23F + 127; /* leaves the biased exponent in the low bits */
  vf32 shifted = fma_f32(x, splat_f32(1.44269504F), splat_f32(rounder)), twos = shifted - rounder;
  vf32 r = fma_f32(twos, splat_f32(-1.42860682e-6F), fma_f32(twos, splat_f32(-0.693145752F), x));
  vf32 sum = fma_f32(splat_f32(1.0F / 5040), r, splat_f32(1.0F / 720));
  sum = fma_f32(fma_f32(sum, r, splat_f32(1.0F / 120)), r, splat_f32(1.0F / 24));
  sum = fma_f32(fma_f32(sum, r, splat_f32(1.0F / 6)), r, splat_f32(0.5F));
  sum = fma_f32(fma_f32(sum, r, splat_f32(1)), r, splat_f32(1));
  return (vf32)((vi32)(sum * (vf32)((vu32)shifted << 23)) & ~(x < -80.0F));
}

/* A NaN in `b` is passed over here; its weight carries it into the result. */
SIMD_INLINE vf32 larger(vf32 a, vf32 b) {
  return SIMD_PICK(_mm512_max_ps(b, a), _mm256_max_ps(b, a), select_f32(b > a, b, a), select_f32(b > a, b, a));
}

/* What is subtracted from scores whose largest is `top`. */
SIMD_INLINE vf32 shift_for(vf32 top) { return select_f32(top == -INFINITY, splat_f32(0), top); }

/* Scores, or values that go with them, for a range of queries and keys. */
typedef struct {
  f32 *at;
  int64_t row; /* the stride */
  int64_t query, queries, key, keys;
  bool transposed;   /* a row is one key's, and not one query's */
  wish_list *wishes; /* for the products that it takes part in */
} score_block;

/* Caps a vector of scores in place, and returns the cap's slope there. */
SIMD_INLINE vf32 cap_scores(f32 *scores, f32 cap) {
  vf32 squashed = tanh_f32(load_f32(scores) / cap);
  store_f32(scores, squashed * cap);
  return fma_f32(-squashed, squashed, splat_f32(1));
}

SIMD_INLINE vi32 load_flags(const u8 *from) {
  return (vi32)SIMD_PICK(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from)),
                         _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from)),
                         ((vi32){from[0], from[1], from[2], from[3]}), ((vi32){from[0], from[1], from[2], from[3]}));
}

/* Turns a square of the mask round at a time, so that it meets transposed scores by whole vectors. */
static inline void apply_transposed_mask(matrix_view mask, const score_block *block) {
  f32 rows[WIDE][WIDE], columns[WIDE][WIDE];
  for (int64_t query = 0; query < block->queries; query += WIDE)
    for (int64_t done = 0; done < block->keys; done += WIDE) {
      const int64_t key = min_i64(done, block->keys - WIDE);
      for (int64_t i = 0; i < WIDE; i++) {
        const char *from = view_from(mask, min_i64(query + i, block->queries - 1), key).at;
        store_f32(rows[i], mask.dtype == SN_BOOL ? (vf32)load_flags((const u8 *)from) : load_f32(from));
      }
      PRODUCTS.pack(columns, WIDE, (matrix_view){(char *)rows, SN_F32, 1, WIDE}, WIDE, WIDE);
      for (int64_t i = done - key; i < WIDE; i++) {
        f32 *scores = block->at + (key + i) * block->row + query;
        store_f32(scores, mask.dtype == SN_BOOL
                              ? select_f32(load_i32(columns[i]) != 0, load_f32(scores), splat_f32(-INFINITY))
                              : load_f32(scores) + load_f32(columns[i]));
      }
    }
}

static inline void apply_mask(const attention_head *at, const score_block *block) {
  if (!at->run->at[ATTENTION_MASK]) return;
  matrix_view mask = view_from(rows_of(at, ATTENTION_MASK, block->query), 0, block->key);
  if (block->transposed && mask.column == 1 && block->keys >= WIDE) {
    apply_transposed_mask(mask, block);
    return;
  }
  int64_t query_step = block->transposed ? 1 : block->row, key_step = block->transposed ? block->row : 1;
  for (int64_t query = 0; query < block->queries; query++) {
    const void *from = view_from(mask, query, 0).at;
    f32 *scores = block->at + query * query_step;
    if (mask.dtype == SN_BOOL)
      for (int64_t key = 0; key < block->keys; key++) {
        const f32 either[2] = {-INFINITY, scores[key * key_step]};
        scores[key * key_step] = either[((const u8 *)from)[key * mask.column] != 0];
      }
    else
      for (int64_t key = 0; key < block->keys; key++) scores[key * key_step] += ((const f32 *)from)[key * mask.column];
  }
}

/* OP_RANDOM of one counter. */
static inline u64 random_number(u64 key, u64 counter) {
  static const int turns[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  const u32 words[3] = {(u32)key, (u32)(key >> 32), 0x1bd11bdaU ^ (u32)key ^ (u32)(key >> 32)};
  u32 low = (u32)counter + words[0], high = (u32)(counter >> 32) + words[1];
#pragma GCC unroll 20
  for (u32 round = 0; round < 20; round++) {
    low += high;
    high = (high << turns[round % 8] | high >> (32 - turns[round % 8])) ^ low;
    u32 injection = round / 4 + 1;
    if (round % 4 == 3) low += words[injection % 3], high += words[(injection + 1) % 3] + injection;
  }
  return (u64)high << 32 | low;
}

/* The numbers that decide on the weights at these positions of a head; interface/named.h has the formula. */
SIMD_INLINE vu32 dropout_numbers(u64 seed, vu32 places) {
  vu32 x = (u32)seed + places * DROPOUT_STEP;
  x = (x ^ x >> 16) * DROPOUT_FIRST;
  return (x ^ x >> 15 ^ (u32)(seed >> 32)) * DROPOUT_SECOND;
}

/* Drops and scales the block, and alike `twin` (optional), which has the same layout. */
static inline void apply_dropout(const attention_head *at, const score_block *block, f32 *twin) {
  const attention_problem *p = at->problem;
  if (!p->options.drop_below) return;
  u64 seed = random_number(*(const u64 *)at->run->at[ATTENTION_DROPOUT_KEY], (u64)(at->batch * p->heads + at->head));
  u32 row_step = block->transposed ? 1 : (u32)p->keys, lane_step = block->transposed ? (u32)p->keys : 1;
  vu32 first = {0};
  for (u32 lane = 0; lane < WIDE; lane++) first[lane] = (u32)(block->query * p->keys + block->key) + lane * lane_step;
  int64_t rows = block->transposed ? block->keys : block->queries;
  int64_t lanes = block->transposed ? block->queries : block->keys;
  for (int64_t row = 0; row < rows; row++)
    for (int64_t lane = 0; lane < lanes; lane += WIDE) {
      vi32 kept =
          dropout_numbers(seed, first + ((u32)row * row_step + (u32)lane * lane_step)) >= (u32)p->options.drop_below;
      vf32 factor = (vf32)(kept & (vi32)splat_f32((f32)p->options.kept_scale));
      int64_t place = row * block->row + lane;
      store_f32(block->at + place, load_f32(block->at + place) * factor);
      if (twin) store_f32(twin + place, load_f32(twin + place) * factor);
    }
}

/* Each of the rows is padded to whole vectors. */
static inline void scale_rows(f32 *at, int64_t row, int64_t rows, int64_t columns, f32 factor) {
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j += WIDE) store_f32(at + i * row + j, load_f32(at + i * row + j) * factor);
}

/* Whether the log-sum-exp is kept in two terms; see interface/named.h. */
static inline bool splits_log_sum(const attention_problem *p) { return p->options.has_mask && !p->boolean_mask; }

static inline void store_log_sum(const attention_head *at, int64_t query, f32 top, f32 total) {
  f32 *log_sum = (f32 *)rows_of(at, ATTENTION_LOG_SUM, query).at;
  bool splits = splits_log_sum(at->problem);
  *log_sum = total == 0 ? INFINITY : (splits ? 0 : top) + logf(total);
  if (splits) log_sum[at->problem->queries] = total == 0 ? 0 : top;
}

void SIMD_NAME(schedule_decoding)(attention_schedule *schedule);

#endif
