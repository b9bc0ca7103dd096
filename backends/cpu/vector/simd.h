/* Vectors as wide as the instruction set's registers. Only the files in this folder include it. */
#ifndef SINTER_CPU_SIMD_H
#define SINTER_CPU_SIMD_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(SIMD_AVX512)
#include <immintrin.h>
#define SIMD_NAME(name) name##_avx512
#define SIMD_BYTES 64
#define SIMD_REGISTERS 32
#elif defined(SIMD_AVX2)
#include <immintrin.h>
#define SIMD_NAME(name) name##_avx2
#define SIMD_BYTES 32
#define SIMD_REGISTERS 16
#elif defined(SIMD_NEON)
#include <arm_neon.h>
#define SIMD_NAME(name) name##_neon
#define SIMD_BYTES 16
#define SIMD_REGISTERS 32
#else
#define SIMD_NAME(name) name##_portable
#define SIMD_BYTES 16
#define SIMD_REGISTERS 16
#endif

#define SIMD_INLINE static inline __attribute__((always_inline, unused))

typedef float f32;
typedef double f64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;

#define LANES(type) ((int)(SIMD_BYTES / sizeof(type)))

/* For each element type T: the vector vT; load_T and store_T, which need no alignment; splat_T; and select_T(mask, a,
 * b), where the mask is what a comparison of two vT gives. */
#define SIMD_TYPE(T, MASK)                                                                                             \
  typedef T v##T __attribute__((vector_size(SIMD_BYTES)));                                                             \
  SIMD_INLINE v##T load_##T(const void *from) {                                                                        \
    v##T value;                                                                                                        \
    memcpy(&value, from, sizeof value);                                                                                \
    return value;                                                                                                      \
  }                                                                                                                    \
  SIMD_INLINE void store_##T(void *to, v##T value) { memcpy(to, &value, sizeof value); }                               \
  SIMD_INLINE v##T splat_##T(T value) { return value - (v##T){0}; } /* x - 0 keeps -0, and x + 0 does not */           \
  SIMD_INLINE v##T select_##T(v##MASK mask, v##T a, v##T b) {                                                          \
    return (v##T)((mask & (v##MASK)a) | (~mask & (v##MASK)b));                                                         \
  }
SIMD_TYPE(i8, i8)
SIMD_TYPE(i16, i16)
SIMD_TYPE(i32, i32)
SIMD_TYPE(i64, i64)
SIMD_TYPE(u8, i8)
SIMD_TYPE(u16, i16)
SIMD_TYPE(u32, i32)
SIMD_TYPE(u64, i64)
SIMD_TYPE(f32, i32)
SIMD_TYPE(f64, i64)
#undef SIMD_TYPE

/* Picks among the spellings for AVX-512, AVX2, NEON and plain C. */
#if defined(SIMD_AVX512)
#define SIMD_PICK(avx512, avx2, neon, portable) avx512
#elif defined(SIMD_AVX2)
#define SIMD_PICK(avx512, avx2, neon, portable) avx2
#elif defined(SIMD_NEON)
#define SIMD_PICK(avx512, avx2, neon, portable) neon
#else
#define SIMD_PICK(avx512, avx2, neon, portable) portable
#endif

/* a * b + c, with one rounding in every set but the portable one. */
SIMD_INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) {
  return SIMD_PICK(_mm512_fmadd_ps(a, b, c), _mm256_fmadd_ps(a, b, c), vfmaq_f32(c, a, b), a * b + c);
}

SIMD_INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) {
  return SIMD_PICK(_mm512_fmadd_pd(a, b, c), _mm256_fmadd_pd(a, b, c), vfmaq_f64(c, a, b), a * b + c);
}

#endif
