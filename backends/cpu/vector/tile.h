/* Ways to write a compute_loop, and what several of them share. */
#ifndef SINTER_CPU_TILE_H
#define SINTER_CPU_TILE_H

#include "cpu/fused/loops.h"
#include "cpu/vector/simd.h"

#define UNROLLED _Pragma("GCC unroll 16")
#define INDEPENDENT_LANES _Pragma("omp simd")

#ifndef FETCHES
#define FETCHES 1
#endif

SIMD_INLINE void fetch_ahead(const char *chunk, const lookahead *ahead, int64_t row, size_t size) {
  UNROLLED for (int i = 0; i < FETCHES; i++) {
    UNROLLED for (size_t line = 0; line < CHUNK * size; line += 64) {
      /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the operand's end */
      __builtin_prefetch((const void *)((uintptr_t)chunk + (ahead[i].distance + row * ahead[i].per_row) + line), 0, 2);
    }
  }
}

/* The body computes the chunk at `to` from those at `from_a` to `from_d`. */
#define CHUNK_LOOP(name, OUT, ...)                                                                                     \
  static void name(const view *views, int out, const int *inputs, int rows, int chunks, const lookahead *asked) {      \
    const lookahead ahead[MOST_FETCHES] = {asked[0], asked[1]};                                                        \
    view made = views[out], first = views[inputs[0]], second = views[inputs[1]], third = views[inputs[2]],             \
         fourth = views[inputs[3]];                                                                                    \
    for (int64_t row = 0; row < rows; row++) {                                                                         \
      char *to = made.at + row * made.row_stride, *end = to + (size_t)chunks * CHUNK * sizeof(OUT);                    \
      const char *from_a = first.at + row * first.row_stride, *from_b = second.at + row * second.row_stride,           \
                 *from_c = third.at + row * third.row_stride, *from_d = fourth.at + row * fourth.row_stride;           \
      do {                                                                                                             \
        fetch_ahead(to, ahead, row, sizeof(OUT));                                                                      \
        __VA_ARGS__                                                                                                    \
        from_a += first.chunk_stride, from_b += second.chunk_stride;                                                   \
        from_c += third.chunk_stride, from_d += fourth.chunk_stride;                                                   \
      } while ((to += CHUNK * sizeof(OUT)) != end);                                                                    \
    }                                                                                                                  \
  }

#define VECTORS_IN_CHUNK(T) (CHUNK / LANES(T))

/* The expression is of the vectors a to d; those that it does not use are never loaded. */
#define VECTOR_LOOP(name, T, ...) STORING_LOOP(name, T, store_##T, __VA_ARGS__)
#define STORING_LOOP(name, T, STORE, ...)                                                                              \
  CHUNK_LOOP(                                                                                                          \
      name, T, UNROLLED for (int at = 0; at < CHUNK * (int)sizeof(T); at += SIMD_BYTES) {                              \
        v##T a = load_##T(from_a + at), b = load_##T(from_b + at), c = load_##T(from_c + at),                          \
             d = load_##T(from_d + at);                                                                                \
        (void)b, (void)c, (void)d;                                                                                     \
        STORE(to + at, (v##T)(__VA_ARGS__));                                                                           \
      })

/* The expression is of the single elements a and b, and the compiler vectorizes it where it can. */
#define LANE_LOOP_1(name, OUT, IN, ...)                                                                                \
  CHUNK_LOOP(                                                                                                          \
      name, OUT, INDEPENDENT_LANES for (int lane = 0; lane < CHUNK; lane++) {                                          \
        IN a = ((const IN *)from_a)[lane];                                                                             \
        ((OUT *)to)[lane] = (OUT)(__VA_ARGS__);                                                                        \
      })
#define LANE_LOOP_2(name, OUT, IN, ...)                                                                                \
  LANE_LOOP_1(name, OUT, IN, __extension__({                                                                           \
                IN b = ((const IN *)from_b)[lane];                                                                     \
                __VA_ARGS__;                                                                                           \
              }))

/* a if a > b, else b: what x86 has as one instruction. */
SIMD_INLINE vf32 greater_f32(vf32 a, vf32 b) {
  return SIMD_PICK(_mm512_max_ps(a, b), _mm256_max_ps(a, b), select_f32(a > b, a, b), select_f32(a > b, a, b));
}
SIMD_INLINE vf32 lesser_f32(vf32 a, vf32 b) {
  return SIMD_PICK(_mm512_min_ps(a, b), _mm256_min_ps(a, b), select_f32(a < b, a, b), select_f32(a < b, a, b));
}
SIMD_INLINE vf64 greater_f64(vf64 a, vf64 b) {
  return SIMD_PICK(_mm512_max_pd(a, b), _mm256_max_pd(a, b), select_f64(a > b, a, b), select_f64(a > b, a, b));
}
SIMD_INLINE vf64 lesser_f64(vf64 a, vf64 b) {
  return SIMD_PICK(_mm512_min_pd(a, b), _mm256_min_pd(a, b), select_f64(a < b, a, b), select_f64(a < b, a, b));
}

/* Taken in both orders, the two answers differ only for zeros of both signs and for NaN. Their "or" is then -0 or NaN,
 * which is the minimum; the maximum has the same bits but for the sign, which is their "and". */
#define FLOAT_EXTREMES(T, BITS)                                                                                        \
  SIMD_INLINE v##T minimum_##T(v##T a, v##T b) {                                                                       \
    return (v##T)((v##BITS)lesser_##T(a, b) | (v##BITS)lesser_##T(b, a));                                              \
  }                                                                                                                    \
  SIMD_INLINE v##T maximum_##T(v##T a, v##T b) {                                                                       \
    v##BITS one = (v##BITS)greater_##T(a, b), other = (v##BITS)greater_##T(b, a);                                      \
    return (v##T)((one | other) ^ ((one ^ other) & (v##BITS)splat_##T((T)-0.0)));                                      \
  }
#define INTEGER_EXTREMES(T)                                                                                            \
  SIMD_INLINE v##T minimum_##T(v##T a, v##T b) { return select_##T(a < b, a, b); }                                     \
  SIMD_INLINE v##T maximum_##T(v##T a, v##T b) { return select_##T(a > b, a, b); }
#ifdef SIMD_NEON
SIMD_INLINE vf32 minimum_f32(vf32 a, vf32 b) { return vminq_f32(a, b); }
SIMD_INLINE vf32 maximum_f32(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
SIMD_INLINE vf64 minimum_f64(vf64 a, vf64 b) { return vminq_f64(a, b); }
SIMD_INLINE vf64 maximum_f64(vf64 a, vf64 b) { return vmaxq_f64(a, b); }
#else
FLOAT_EXTREMES(f32, u32)
FLOAT_EXTREMES(f64, u64)
#endif
INTEGER_EXTREMES(i32)
INTEGER_EXTREMES(i64)
INTEGER_EXTREMES(u64)

SIMD_INLINE vf32 abs_f32(vf32 x) { return (vf32)((vu32)x & 0x7fffffffU); }
SIMD_INLINE vf64 abs_f64(vf64 x) { return (vf64)((vu64)x & UINT64_MAX >> 1); }

/* maximum(x, +0) */
SIMD_INLINE vf32 rectify_f32(vf32 x) { return (vf32)((vi32)x & ~(x <= 0)); }

/* Whether any lane of a comparison's result is true. */
SIMD_INLINE bool any_lane(vi32 mask) {
  return SIMD_PICK(_mm512_test_epi32_mask((__m512i)mask, (__m512i)mask), _mm256_movemask_ps((__m256)mask),
                   vmaxvq_u32((uint32x4_t)mask), (((vu64)mask)[0] | ((vu64)mask)[1])) != 0;
}

/* 0, 1, 2, ... */
SIMD_INLINE vi32 lane_numbers_i32(void) {
  static const i32 numbers[CHUNK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_i32(numbers);
}
SIMD_INLINE vi64 lane_numbers_i64(void) {
  static const i64 numbers[CHUNK / 2] = {0, 1, 2, 3, 4, 5, 6, 7};
  return load_i64(numbers);
}

#endif
