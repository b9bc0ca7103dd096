/* Scans of several sequences at once. f32 sums and products run in f64, so that long ones do not stall. */
#include "cpu/scan.h"
#include "cpu/vector/tile.h"

#define PLUS(T, a, b) ((a) + (b))
#define TIMES(T, a, b) ((a) * (b))
#define LARGER(T, a, b) ((b) > (a) ? (b) : (a))
#define SMALLER(T, a, b) ((b) < (a) ? (b) : (a))

/* Of equal values only zeros differ in their bits: "and" gives +0 and "or" gives -0. */
#define FLOAT_EXTREME(name, T, BITS, BEYOND, JOIN)                                                                     \
  SIMD_INLINE T name##_##T(T a, T b) {                                                                                 \
    union {                                                                                                            \
      T value;                                                                                                         \
      BITS bits;                                                                                                       \
    } x = {a}, y = {b}, joined = {.bits = x.bits JOIN y.bits};                                                         \
    return a == b ? joined.value : (b BEYOND a) | (b != b) ? b : a;                                                    \
  }
FLOAT_EXTREME(larger, f32, u32, >, &)
FLOAT_EXTREME(larger, f64, u64, >, &)
FLOAT_EXTREME(smaller, f32, u32, <, |)
FLOAT_EXTREME(smaller, f64, u64, <, |)
#define FLOAT_LARGER(T, a, b) larger_##T(a, b)
#define FLOAT_SMALLER(T, a, b) smaller_##T(a, b)

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses */
#define SCAN(name, T, RUNNING, COMBINE, identity)                                                                      \
  SIMD_INLINE RUNNING name##_step(RUNNING before, T *to, const T *from, bool exclusive) {                              \
    RUNNING after = COMBINE(T, before, *from);                                                                         \
    *to = (T)(exclusive ? before : after);                                                                             \
    return after;                                                                                                      \
  }                                                                                                                    \
  static void name##_columns(const scan_job *shared) {                                                                 \
    const scan_job job = *shared;                                                                                      \
    RUNNING running[SCAN_COLUMNS];                                                                                     \
    for (int s = 0; s < job.sequences; s++) running[s] = identity;                                                     \
    for (int64_t i = 0; i < job.length; i++) {                                                                         \
      T *to = (T *)job.to + i * job.stride;                                                                            \
      const T *from = (const T *)job.from + i * job.stride;                                                            \
      if (job.exclusive) {                                                                                             \
        INDEPENDENT_LANES for (int s = 0; s < job.sequences; s++) running[s] =                                         \
            name##_step(running[s], to + s, from + s, true);                                                           \
      } else {                                                                                                         \
        INDEPENDENT_LANES for (int s = 0; s < job.sequences; s++) running[s] =                                         \
            name##_step(running[s], to + s, from + s, false);                                                          \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  /* Each step waits for the one before, so sequences take turns. */                                                   \
  SIMD_INLINE void name##_interleaved(scan_job job, int64_t first, int count) {                                        \
    RUNNING running[SCAN_ROWS] = {identity, identity, identity, identity};                                             \
    for (int64_t i = 0, at = first * job.spacing; i < job.length; i++, at += job.stride) {                             \
      UNROLLED for (int s = 0; s < count; s++) {                                                                       \
        int64_t element = at + s * job.spacing;                                                                        \
        running[s] = name##_step(running[s], (T *)job.to + element, (const T *)job.from + element, job.exclusive);     \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  static void name##_rows(const scan_job *job) {                                                                       \
    if (job->sequences == SCAN_ROWS)                                                                                   \
      name##_interleaved(*job, 0, SCAN_ROWS);                                                                          \
    else                                                                                                               \
      for (int s = 0; s < job->sequences; s++) name##_interleaved(*job, s, 1);                                         \
  }

/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): it loses track of the counter of an `omp simd` loop */
#define SUM_AND_PRODUCT(T, RUNNING) SCAN(sum_##T, T, RUNNING, PLUS, 0) SCAN(prod_##T, T, RUNNING, TIMES, 1)
SUM_AND_PRODUCT(f32, f64)
SUM_AND_PRODUCT(f64, f64)
SUM_AND_PRODUCT(u32, u32)
SUM_AND_PRODUCT(u64, u64)

#define EXTREMES(T, KIND, lowest, highest)                                                                             \
  SCAN(max_##T, T, T, KIND##LARGER, lowest) SCAN(min_##T, T, T, KIND##SMALLER, highest)
EXTREMES(f32, FLOAT_, -INFINITY, INFINITY)
EXTREMES(f64, FLOAT_, -INFINITY, INFINITY)
EXTREMES(i32, , INT32_MIN, INT32_MAX)
EXTREMES(i64, , INT64_MIN, INT64_MAX)
EXTREMES(u64, , 0, UINT64_MAX)
/* NOLINTEND(clang-analyzer-core.CallAndMessage) */

/* clang-format off */
#define BOTH(name) {name##_columns, name##_rows}
#define ROW(name, I32, I64) \
  {[SN_F32] = BOTH(name##_f32), [SN_F64] = BOTH(name##_f64), [SN_I32] = BOTH(name##_##I32), \
   [SN_I64] = BOTH(name##_##I64), [SN_U64] = BOTH(name##_u64)}
/* clang-format on */

const scan_loops SIMD_NAME(scanning) = {{[REDUCE_SUM] = ROW(sum, u32, u64),
                                         [REDUCE_PROD] = ROW(prod, u32, u64),
                                         [REDUCE_MAX] = ROW(max, i32, i64),
                                         [REDUCE_MIN] = ROW(min, i32, i64)}};
