/* Casts, by the rules of scalar_cast. */
#include "cpu/vector/halves.h"
#include "cpu/vector/tile.h"

#define CAST(IN, OUT) LANE_LOOP_1(IN##_as_##OUT, OUT, IN, a)
#define TO_BOOL(IN) LANE_LOOP_1(IN##_as_bool, u8, IN, a != 0)

/* `past` is the power of two above the highest value; unlike that value it is exact as a float. */
#define SATURATING(IN, OUT, lowest, highest, past)                                                                     \
  LANE_LOOP_1(IN##_as_##OUT, OUT, IN, a >= (IN)(past) ? (highest) : a > (IN)(lowest) ? (OUT)a : a == a ? (lowest) : 0)
#define FROM_FLOAT(IN)                                                                                                 \
  TO_BOOL(IN)                                                                                                          \
  SATURATING(IN, u16, 0, UINT16_MAX, 0x1p16)                                                                           \
  SATURATING(IN, u32, 0, UINT32_MAX, 0x1p32)                                                                           \
  SATURATING(IN, u64, 0, UINT64_MAX, 0x1p64)                                                                           \
  SATURATING(IN, i16, INT16_MIN, INT16_MAX, 0x1p15)                                                                    \
  SATURATING(IN, i32, INT32_MIN, INT32_MAX, 0x1p31)                                                                    \
  SATURATING(IN, i64, INT64_MIN, INT64_MAX, 0x1p63)
FROM_FLOAT(f32)
FROM_FLOAT(f64)
SATURATING(f64, u8, 0, UINT8_MAX, 0x1p8)
SATURATING(f64, i8, INT8_MIN, INT8_MAX, 0x1p7)
CAST(f32, f64)
CAST(f64, f32)

#define FROM_INTEGER(IN) TO_BOOL(IN) CAST(IN, u8) CAST(IN, u16) CAST(IN, u32) CAST(IN, u64) CAST(IN, f32) CAST(IN, f64)
FROM_INTEGER(i32)
FROM_INTEGER(i64)
CAST(u64, f32)
CAST(u64, f64)
CAST(u32, i64)
CAST(u16, i32)
CAST(i16, i32) /* NOLINT(bugprone-signed-char-misuse): the sign is meant to extend */
CAST(i8, i32)  /* NOLINT(bugprone-signed-char-misuse) */

#define WORD_LOOP(name, OUT, ...)                                                                                      \
  CHUNK_LOOP(                                                                                                          \
      name, OUT, UNROLLED for (int lane = 0; lane < CHUNK; lane += LANES(f32)) { __VA_ARGS__; })

SIMD_INLINE vi32 load_bytes(const char *from) {
#if defined(SIMD_AVX512)
  return (vi32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from));
#elif defined(SIMD_AVX2)
  return (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from));
#else
  return (vi32){(u8)from[0], (u8)from[1], (u8)from[2], (u8)from[3]};
#endif
}
WORD_LOOP(u8_as_i32, i32, store_i32(to + 4 * lane, load_bytes(from_a + lane)))
WORD_LOOP(u8_as_f32, f32, store_f32(to + 4 * lane, __builtin_convertvector(load_bytes(from_a + lane), vf32)))

/* The compiler does not vectorize SATURATING well for bytes, to which quantized models cast every activation. */
SIMD_INLINE void store_bytes(char *to, vf32 a, f32 lowest, f32 highest) {
  typedef u8 bytes __attribute__((vector_size(LANES(f32))));
  a = select_f32(a == a, a, splat_f32(0)); /* NOLINT(misc-redundant-expression): it finds NaN */
  a = select_f32(a > lowest, a, splat_f32(lowest));
  a = select_f32(a < highest, a, splat_f32(highest));
  vi32 whole = __builtin_convertvector(a, vi32);
#ifdef SIMD_AVX2
  __m256i lows = _mm256_shuffle_epi8((__m256i)whole, _mm256_set1_epi32(0x0c080400));
  bytes narrow =
      (bytes)_mm_cvtsi128_si64(_mm_unpacklo_epi32(_mm256_castsi256_si128(lows), _mm256_extracti128_si256(lows, 1)));
#else
  bytes narrow = __builtin_convertvector(whole, bytes);
#endif
  memcpy(to, &narrow, sizeof narrow);
}
WORD_LOOP(f32_as_u8, u8, store_bytes(to + lane, load_f32(from_a + 4 * lane), 0, UINT8_MAX))
WORD_LOOP(f32_as_i8, i8, store_bytes(to + lane, load_f32(from_a + 4 * lane), INT8_MIN, INT8_MAX))

#define HALF(T)                                                                                                        \
  WORD_LOOP(T##_as_f32, f32, store_f32(to + 4 * lane, load_##T##_as_f32((const u16 *)from_a + lane)))                  \
  WORD_LOOP(f32_as_##T, u16, store_f32_as_##T((u16 *)to + lane, load_f32(from_a + 4 * lane)))
HALF(f16)
HALF(bf16)

#define FLOAT_ROW(IN)                                                                                                  \
  [SN_BOOL] = IN##_as_bool, [SN_U8] = IN##_as_u8, [SN_U16] = IN##_as_u16, [SN_U32] = IN##_as_u32,                      \
  [SN_U64] = IN##_as_u64, [SN_I8] = IN##_as_i8, [SN_I16] = IN##_as_i16, [SN_I32] = IN##_as_i32, [SN_I64] = IN##_as_i64
#define INTEGER_ROW(BITS, IN)                                                                                          \
  [SN_BOOL] = BITS##_as_bool, [SN_U8] = BITS##_as_u8, [SN_U16] = BITS##_as_u16, [SN_U32] = BITS##_as_u32,              \
  [SN_U64] = BITS##_as_u64, [SN_I8] = BITS##_as_u8, [SN_I16] = BITS##_as_u16, [SN_I32] = BITS##_as_u32,                \
  [SN_I64] = BITS##_as_u64, [SN_F32] = IN##_as_f32, [SN_F64] = IN##_as_f64

const cast_loops SIMD_NAME(tile_casts) = {
    {[SN_BOOL] = {[SN_I32] = u8_as_i32, [SN_F32] = u8_as_f32},
     [SN_U8] = {[SN_I32] = u8_as_i32, [SN_F32] = u8_as_f32},
     [SN_U16] = {[SN_I32] = u16_as_i32},
     [SN_U32] = {[SN_I64] = u32_as_i64},
     [SN_U64] = {INTEGER_ROW(i64, u64)},
     [SN_I8] = {[SN_I32] = i8_as_i32},
     [SN_I16] = {[SN_I32] = i16_as_i32},
     [SN_I32] = {INTEGER_ROW(i32, i32)},
     [SN_I64] = {INTEGER_ROW(i64, i64)},
     [SN_F16] = {[SN_F32] = f16_as_f32},
     [SN_BF16] = {[SN_F32] = bf16_as_f32},
     [SN_F32] = {FLOAT_ROW(f32), [SN_F16] = f32_as_f16, [SN_BF16] = f32_as_bf16, [SN_F64] = f32_as_f64},
     [SN_F64] = {FLOAT_ROW(f64), [SN_F32] = f64_as_f32}}};
