/* Reductions of one tile, along its rows or down its columns. */
#include "cpu/vector/tile.h"

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

/* Lane i gets lane i ^ distance. */
#ifdef __clang__
#define EXCHANGED(T, INDEX, x, distance)                                                                               \
  __extension__({                                                                                                      \
    v##T other = x;                                                                                                    \
    UNROLLED for (int lane = 0; lane < LANES(T); lane++) other[lane] = (x)[lane ^ (distance)];                         \
    other;                                                                                                             \
  })
#else
#define EXCHANGED(T, INDEX, x, distance) __builtin_shuffle(x, lane_numbers_##INDEX() ^ (distance))
#endif

/* The address of element `i` of a row. */
#define ELEMENT(T, row, input, i)                                                                                      \
  ((row) + (unsigned)(i) / CHUNK * (input).chunk_stride + (unsigned)(i) % CHUNK * sizeof(T))

/* The reduction of one row, in every lane. Four running vectors hide the operation's latency, and start afresh after a
 * short run to keep a sum's error small. */
#define ROW_REDUCTION(name, T, INDEX, COMBINE, identity)                                                               \
  SIMD_INLINE v##T name##_of_row(const char *row, view input, int width) {                                             \
    enum { RUNNING = 4, LONGEST_RUN = 16, ROUND = RUNNING * LANES(T) > CHUNK ? RUNNING * LANES(T) : CHUNK };           \
    const v##T neutral = splat_##T(identity);                                                                          \
    v##T all = neutral;                                                                                                \
    while (width >= ROUND) {                                                                                           \
      v##T running[RUNNING] = {neutral, neutral, neutral, neutral};                                                    \
      for (int run = 0; run < LONGEST_RUN && width >= ROUND;                                                           \
           run++, width -= ROUND, row += ROUND / CHUNK * input.chunk_stride) {                                         \
        UNROLLED for (int i = 0; i < ROUND / LANES(T); i++) {                                                          \
          running[i % RUNNING] = COMBINE(running[i % RUNNING], load_##T(ELEMENT(T, row, input, i * LANES(T))));        \
        }                                                                                                              \
      }                                                                                                                \
      all = COMBINE(all, COMBINE(COMBINE(running[0], running[1]), COMBINE(running[2], running[3])));                   \
    }                                                                                                                  \
    for (int i = 0; i < width; i += LANES(T))                                                                          \
      all =                                                                                                            \
          COMBINE(all, select_##T(lane_numbers_##INDEX() < width - i, load_##T(ELEMENT(T, row, input, i)), neutral));  \
    UNROLLED for (int distance = 8; distance > 0; distance /= 2) {                                                     \
      if (distance < LANES(T)) all = COMBINE(all, EXCHANGED(T, INDEX, all, distance));                                 \
    }                                                                                                                  \
    return all;                                                                                                        \
  }

/* The results past the last row are padding, which later steps compute on. */
SIMD_INLINE void clear_padding(char *results, const reduce_job *job, size_t size) {
  if (job->first && !job->rows_reduced) memset(results + (job->rows - 1) / CHUNK * CHUNK * size, 0, CHUNK * size);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define REDUCTION(name, T, INDEX, COMBINE, identity)                                                                   \
  ROW_REDUCTION(name, T, INDEX, COMBINE, identity) TILE_REDUCTION(name, T, COMBINE, identity)
#define TILE_REDUCTION(name, T, COMBINE, identity)                                                                     \
  static void name##_across(const reduce_job *shared) {                                                                \
    const reduce_job job = *shared;                                                                                    \
    clear_padding(job.results, &job, sizeof(T));                                                                       \
    v##T total = splat_##T(identity);                                                                                  \
    for (int64_t row = 0; row < job.rows; row++) {                                                                     \
      v##T value = name##_of_row(job.input.at + row * job.input.row_stride, job.input, job.width);                     \
      total = job.rows_reduced ? COMBINE(total, value) : value;                                                        \
      if (job.rows_reduced && row < job.rows - 1) continue;                                                            \
      T *result = (T *)job.results + (job.rows_reduced ? 0 : row);                                                     \
      *result = (job.first ? total : COMBINE(splat_##T(*result), total))[0];                                           \
    }                                                                                                                  \
  }                                                                                                                    \
  SIMD_INLINE void name##_take(T *results, const char *chunk, bool first) {                                            \
    EACH_VECTOR(T) {                                                                                                   \
      v##T before = first ? splat_##T(identity) : load_##T(results + i * LANES(T));                                    \
      store_##T(results + i * LANES(T), COMBINE(before, load_##T(chunk + i * SIMD_BYTES)));                            \
    }                                                                                                                  \
  }                                                                                                                    \
  static void name##_down(const reduce_job *shared) {                                                                  \
    const reduce_job job = *shared;                                                                                    \
    const int lines = job.rows_reduced ? 1 : job.rows, depth = job.rows_reduced ? job.rows : 1;                        \
    for (int64_t line = 0; line < lines; line++) {                                                                     \
      const char *chunk = job.input.at + line * job.input.row_stride;                                                  \
      T *results = (T *)job.results + line * job.pitch, *const end = results + job.width;                              \
      for (; depth == 1 && results < end; chunk += job.input.chunk_stride, results += CHUNK)                           \
        name##_take(results, chunk, job.first);                                                                        \
      for (; results < end; chunk += job.input.chunk_stride, results += CHUNK) {                                       \
        v##T totals[VECTORS_IN_CHUNK(T)];                                                                              \
        EACH_VECTOR(T) totals[i] = load_##T(chunk + i * SIMD_BYTES);                                                   \
        int64_t row = 1;                                                                                               \
        for (; row + 3 < depth; row += 4) { /* in pairs, for less rounding error and less waiting */                   \
          EACH_VECTOR(T)                                                                                               \
          totals[i] = COMBINE(totals[i], COMBINE(COMBINE(ROW_VECTOR(T, row), ROW_VECTOR(T, row + 1)),                  \
                                                 COMBINE(ROW_VECTOR(T, row + 2), ROW_VECTOR(T, row + 3))));            \
        }                                                                                                              \
        for (; row < depth; row++) {                                                                                   \
          EACH_VECTOR(T)                                                                                               \
          totals[i] = COMBINE(totals[i], ROW_VECTOR(T, row));                                                          \
        }                                                                                                              \
        name##_take(results, (const char *)totals, job.first);                                                         \
      }                                                                                                                \
    }                                                                                                                  \
  }
#define ROW_VECTOR(T, rows) load_##T(chunk + (rows)*job.input.row_stride + i * SIMD_BYTES)
#define EACH_VECTOR(T) UNROLLED for (int i = 0; i < VECTORS_IN_CHUNK(T); i++)

#define SUM_AND_PRODUCT(T, INDEX) REDUCTION(sum_##T, T, INDEX, PLUS, 0) REDUCTION(prod_##T, T, INDEX, TIMES, 1)
SUM_AND_PRODUCT(f32, i32)
SUM_AND_PRODUCT(f64, i64)
SUM_AND_PRODUCT(u32, i32)
SUM_AND_PRODUCT(u64, i64)

/* Whether `a` displaces `best`, which came earlier. Both take single elements and vectors. */
#define ABOVE(a, best) ((((a) <= (best)) == 0) & ((best) == (best)))
#define BELOW(a, best) ((((a) >= (best)) == 0) & ((best) == (best)))

/* The first position in a row of `value`, which is there; any NaN matches a NaN. */
#define FIND(T)                                                                                                        \
  static int find_##T(const char *row, view input, T value) {                                                          \
    int i = 0;                                                                                                         \
    for (;; i += LANES(T)) {                                                                                           \
      v##T x = load_##T(ELEMENT(T, row, input, i));                                                                    \
      if (any_lane((vi32)((x == value) | (x != x)))) break;                                                            \
    }                                                                                                                  \
    for (;; i++) {                                                                                                     \
      T x = *(const T *)ELEMENT(T, row, input, i);                                                                     \
      if (x == value || x != x) return i;                                                                              \
    }                                                                                                                  \
  }

/* Takes in one vector of values, all from the position `at`. Only positions as wide as the values make a vector. */
#define TAKE_VECTOR(T, P, COMBINE, DISPLACES, results, positions, x, at)                                               \
  do {                                                                                                                 \
    v##T best = load_##T(results);                                                                                     \
    __typeof__(best < best) wins = DISPLACES(x, best);                                                                 \
    store_##T(results, COMBINE(best, x));                                                                              \
    if (sizeof(P) == sizeof(T))                                                                                        \
      store_##P(positions, select_##P((v##P)wins, splat_##P(at), load_##P(positions)));                                \
    else if (any_lane((vi32)wins))                                                                                     \
      for (int lane = 0; lane < LANES(T); lane++) (positions)[lane] = wins[lane] ? (at) : (positions)[lane];           \
  } while (0)

#define ARG_REDUCTION(name, T, P, COMBINE, DISPLACES)                                                                  \
  static void arg##name##_##P##_across(const reduce_job *shared) {                                                     \
    const reduce_job job = *shared;                                                                                    \
    clear_padding(job.results, &job, sizeof(T));                                                                       \
    clear_padding(job.positions, &job, sizeof(P));                                                                     \
    for (int64_t row = 0; row < job.rows; row++) {                                                                     \
      const char *values = job.input.at + row * job.input.row_stride;                                                  \
      int64_t line = job.rows_reduced ? 0 : row, depth = row - line;                                                   \
      T value = name##_of_row(values, job.input, job.width)[0], *best = (T *)job.results + line;                       \
      const bool first = job.first && depth == 0, wins = first || DISPLACES(value, *best);                             \
      *best = first ? value : COMBINE(splat_##T(*best), splat_##T(value))[0];                                          \
      if (!wins) continue;                                                                                             \
      ((P *)job.positions)[line] = (P)(job.position + depth * job.row_length + find_##T(values, job.input, value));    \
    }                                                                                                                  \
  }                                                                                                                    \
  static void arg##name##_##P##_down(const reduce_job *shared) {                                                       \
    const reduce_job job = *shared;                                                                                    \
    for (int64_t row = 0; row < job.rows; row++) {                                                                     \
      const char *chunk = job.input.at + row * job.input.row_stride;                                                   \
      int64_t line = job.rows_reduced ? 0 : row, depth = row - line;                                                   \
      T *results = (T *)job.results + line * job.pitch;                                                                \
      P *positions = (P *)job.positions + line * job.pitch, at = (P)(job.position + depth);                            \
      for (int done = 0; done < job.width; done += CHUNK, chunk += job.input.chunk_stride) {                           \
        if (job.first && depth == 0) {                                                                                 \
          EACH_VECTOR(T) store_##T(results + done + i * LANES(T), load_##T(chunk + i * SIMD_BYTES));                   \
          EACH_VECTOR(P) store_##P(positions + done + i * LANES(P), splat_##P(at));                                    \
          continue;                                                                                                    \
        }                                                                                                              \
        EACH_VECTOR(T) {                                                                                               \
          v##T x = load_##T(chunk + i * SIMD_BYTES);                                                                   \
          TAKE_VECTOR(T, P, COMBINE, DISPLACES, results + done + i * LANES(T), positions + done + i * LANES(T), x,     \
                      at);                                                                                             \
        }                                                                                                              \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  static void arg##name##_##P##_merge(char *results, char *positions, const char *later, const char *later_positions,  \
                                      int count) {                                                                     \
    for (int i = 0; i < count; i++) {                                                                                  \
      T value = ((const T *)later)[i], *best = (T *)results + i;                                                       \
      if (DISPLACES(value, *best)) ((P *)positions)[i] = ((const P *)later_positions)[i];                              \
      *best = COMBINE(splat_##T(*best), splat_##T(value))[0];                                                          \
    }                                                                                                                  \
  }

/* NOLINTEND(bugprone-macro-parentheses) */

/* Without NEON, the exact extreme of two floats takes up to six instructions. One will do if there is no NaN, which
 * the row's sum would show, and the result is not a zero of either sign. */
#define QUICK_REDUCTION(name, T, INDEX, COMBINE, identity)                                                             \
  ROW_REDUCTION(exact_##name, T, INDEX, COMBINE, identity)                                                             \
  ROW_REDUCTION(rough_##name, T, INDEX, ROUGH_##COMBINE, identity)                                                     \
  SIMD_INLINE v##T name##_of_row(const char *row, view input, int width) {                                             \
    if (SIMD_PICK(true, true, false, true) && width >= 16 * LANES(T)) {                                                \
      const v##T rough = rough_##name##_of_row(row, input, width);                                                     \
      if (rough[0] != 0 && !isnan(sum_##T##_of_row(row, input, width)[0])) return rough;                               \
    }                                                                                                                  \
    return exact_##name##_of_row(row, input, width);                                                                   \
  }                                                                                                                    \
  TILE_REDUCTION(name, T, COMBINE, identity)
#define ROUGH_maximum_f32 greater_f32
#define ROUGH_minimum_f32 lesser_f32

#define EXTREMES(T, INDEX, lowest, highest, DEFINE)                                                                    \
  DEFINE(max_##T, T, INDEX, maximum_##T, lowest)                                                                       \
  DEFINE(min_##T, T, INDEX, minimum_##T, highest)                                                                      \
  FIND(T)                                                                                                              \
  ARG_REDUCTION(max_##T, T, i64, maximum_##T, ABOVE)                                                                   \
  ARG_REDUCTION(min_##T, T, i64, minimum_##T, BELOW)
/* NOLINTBEGIN(misc-redundant-expression): x == x is the test for NaN, and the integers share the code */
#pragma GCC diagnostic ignored "-Wtautological-compare"
EXTREMES(f32, i32, -INFINITY, INFINITY, QUICK_REDUCTION)
EXTREMES(f64, i64, -INFINITY, INFINITY, REDUCTION)
EXTREMES(i32, i32, INT32_MIN, INT32_MAX, REDUCTION)
EXTREMES(i64, i64, INT64_MIN, INT64_MAX, REDUCTION)
EXTREMES(u64, i64, 0, UINT64_MAX, REDUCTION)
ARG_REDUCTION(max_f32, f32, i32, maximum_f32, ABOVE)
ARG_REDUCTION(min_f32, f32, i32, minimum_f32, BELOW)
ARG_REDUCTION(max_i32, i32, i32, maximum_i32, ABOVE)
ARG_REDUCTION(min_i32, i32, i32, minimum_i32, BELOW)
/* NOLINTEND(misc-redundant-expression) */

/* clang-format off */
#define PLAIN(name) {{name##_across, name##_down, NULL}}
#define ARG(name) {name##_across, name##_down, name##_merge}
#define PLAIN_ROW(name, I32, I64) \
  {[SN_F32] = PLAIN(name##_f32), [SN_F64] = PLAIN(name##_f64), [SN_I32] = PLAIN(name##_##I32), \
   [SN_I64] = PLAIN(name##_##I64), [SN_U64] = PLAIN(name##_u64)}
#define ARG_ROW(name) \
  {[SN_F32] = {ARG(name##_f32_i32), ARG(name##_f32_i64)}, [SN_I32] = {ARG(name##_i32_i32), ARG(name##_i32_i64)}, \
   [SN_F64] = {[1] = ARG(name##_f64_i64)}, [SN_I64] = {[1] = ARG(name##_i64_i64)}, \
   [SN_U64] = {[1] = ARG(name##_u64_i64)}}
/* clang-format on */

const reduce_loops SIMD_NAME(tile_reductions) = {{[REDUCE_SUM] = PLAIN_ROW(sum, u32, u64),
                                                  [REDUCE_PROD] = PLAIN_ROW(prod, u32, u64),
                                                  [REDUCE_MAX] = PLAIN_ROW(max, i32, i64),
                                                  [REDUCE_MIN] = PLAIN_ROW(min, i32, i64),
                                                  [REDUCE_ARGMAX] = ARG_ROW(argmax),
                                                  [REDUCE_ARGMIN] = ARG_ROW(argmin)}};
