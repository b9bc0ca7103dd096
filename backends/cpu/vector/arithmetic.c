/* The element-wise operations, but for casts and the transcendental functions. Signed integers wrap by way of unsigned.
 */
#include "cpu/vector/tile.h"

/* From a chunk's comparison results to bools, and from one vector's worth of bools to a choice. */
#if defined(SIMD_AVX512)
SIMD_INLINE void store_bools(char *to, const vi32 *masks) {
  _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)(masks[0] & 1)));
}
SIMD_INLINE vu32 choose(const char *bools, vu32 a, vu32 b) {
  __m128i bytes = _mm_loadu_si128((const __m128i *)bools);
  return (vu32)_mm512_mask_blend_epi32(_mm_test_epi8_mask(bytes, bytes), (__m512i)b, (__m512i)a);
}
#elif defined(SIMD_AVX2)
SIMD_INLINE void store_bools(char *to, const vi32 *masks) {
  __m256i words = _mm256_packs_epi32((__m256i)masks[0], (__m256i)masks[1]);
  __m128i bytes = _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  _mm_storeu_si128((__m128i *)to, _mm_abs_epi8(_mm_shuffle_epi32(bytes, 0xd8)));
}
SIMD_INLINE vu32 choose(const char *bools, vu32 a, vu32 b) {
  vi32 unset = (vi32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)bools)) == 0;
  return (vu32)_mm256_blendv_ps((__m256)a, (__m256)b, (__m256)unset);
}
#endif

#define LANE_WHERE(T)                                                                                                  \
  LANE_LOOP_1(where_##T, T, u8, __extension__({                                                                        \
                T b = ((const T *)from_b)[lane], c = ((const T *)from_c)[lane];                                        \
                a ? b : c;                                                                                             \
              }))
#define LANE_COMPARISON(name, T, OPERATOR) LANE_LOOP_2(name##_##T, u8, T, a OPERATOR b)

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
CHUNK_LOOP(
    where_u32, u32, UNROLLED for (int lane = 0; lane < CHUNK; lane += LANES(u32)) {
      store_u32(to + 4 * lane, choose(from_a + lane, load_u32(from_b + 4 * lane), load_u32(from_c + 4 * lane)));
    })
#define WORD_COMPARISON(name, T, OPERATOR)                                                                             \
  CHUNK_LOOP(name##_##T, u8, {                                                                                         \
    vi32 masks[VECTORS_IN_CHUNK(T)];                                                                                   \
    UNROLLED for (int i = 0; i < VECTORS_IN_CHUNK(T); i++) {                                                           \
      masks[i] = load_##T(from_a + i * SIMD_BYTES) OPERATOR load_##T(from_b + i * SIMD_BYTES);                         \
    }                                                                                                                  \
    store_bools(to, masks);                                                                                            \
  })
#else
LANE_WHERE(u32)
#define WORD_COMPARISON LANE_COMPARISON
#endif
LANE_WHERE(u8)
LANE_WHERE(u64)

#define EQUALITIES(COMPARISON, T) COMPARISON(equal, T, ==) COMPARISON(not_equal, T, !=)
#define ORDERS(COMPARISON, T) COMPARISON(less, T, <) COMPARISON(less_equal, T, <=)
EQUALITIES(WORD_COMPARISON, f32)
EQUALITIES(WORD_COMPARISON, u32)
EQUALITIES(LANE_COMPARISON, f64)
EQUALITIES(LANE_COMPARISON, u64)
ORDERS(WORD_COMPARISON, f32)
ORDERS(WORD_COMPARISON, i32)
ORDERS(LANE_COMPARISON, f64)
ORDERS(LANE_COMPARISON, i64)
ORDERS(LANE_COMPARISON, u64)

#define RING(T)                                                                                                        \
  VECTOR_LOOP(neg_##T, T, -a)                                                                                          \
  VECTOR_LOOP(add_##T, T, a + b)                                                                                       \
  VECTOR_LOOP(sub_##T, T, a - b)                                                                                       \
  VECTOR_LOOP(mul_##T, T, (a) * (b))
RING(f32)
RING(f64)
RING(u32)
RING(u64)

#define EXTREMES(T)                                                                                                    \
  VECTOR_LOOP(larger_##T, T, maximum_##T(a, b))                                                                        \
  VECTOR_LOOP(smaller_##T, T, minimum_##T(a, b))
EXTREMES(f32)
EXTREMES(f64)
EXTREMES(i32)
EXTREMES(i64)
EXTREMES(u64)

#define FLOATS(T, SUFFIX)                                                                                              \
  VECTOR_LOOP(magnitude_##T, T, abs_##T(a))                                                                            \
  VECTOR_LOOP(div_##T, T, a / b)                                                                                       \
  LANE_LOOP_1(sqrt_##T, T, T, sqrt##SUFFIX(a))                                                                         \
  LANE_LOOP_1(round_##T, T, T, nearbyint##SUFFIX(a))                                                                   \
  LANE_LOOP_1(floor_##T, T, T, floor##SUFFIX(a))                                                                       \
  LANE_LOOP_1(ceil_##T, T, T, ceil##SUFFIX(a))                                                                         \
  LANE_LOOP_1(trunc_##T, T, T, trunc##SUFFIX(a))
FLOATS(f32, f)
FLOATS(f64, )

#define BITS(T)                                                                                                        \
  VECTOR_LOOP(not_##T, T, ~a)                                                                                          \
  VECTOR_LOOP(and_##T, T, (a) & (b))                                                                                   \
  VECTOR_LOOP(or_##T, T, a | b)                                                                                        \
  VECTOR_LOOP(xor_##T, T, a ^ b)                                                                                       \
  LANE_LOOP_2(shift_left_##T, T, T, b < 8 * sizeof(T) ? a << b : 0)
BITS(u32)
BITS(u64)
LANE_LOOP_1(not_u8, u8, u8, !a)
LANE_LOOP_2(and_u8, u8, u8, (a) & (b))
LANE_LOOP_2(or_u8, u8, u8, a | b)
LANE_LOOP_2(xor_u8, u8, u8, a ^ b)

static u64 power(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1) result *= base;
  return result;
}

/* f64 has the digits to truncate every quotient of i32 rightly, and unlike i32 it has a vector division. */
SIMD_INLINE i32 quotient_i32(i32 a, i32 b) { return (i32)((f64)a / (f64)b); }
SIMD_INLINE i64 quotient_i64(i64 a, i64 b) { return a / b; }

#define SIGNED(T, U)                                                                                                   \
  LANE_LOOP_1(magnitude_##T, U, T, a < 0 ? -(U)a : (U)a)                                                               \
  LANE_LOOP_2(div_##T, U, T, b == 0 ? 0 : b == -1 ? -(U)a : (U)quotient_##T(a, b))                                     \
  LANE_LOOP_2(fmod_##T, T, T, b == 0 || b == -1 ? 0 : a - quotient_##T(a, b) * b)                                      \
  LANE_LOOP_2(pow_##T, U, T, b >= 0 || a == 1 || a == -1 ? power((u64)a, (u64)b) : 0)                                  \
  LANE_LOOP_2(shift_right_##T, T, T, a >> ((U)b < 8 * sizeof(T) ? (U)b : 8 * (U)sizeof(T) - 1))
SIGNED(i32, u32)
SIGNED(i64, u64)
VECTOR_LOOP(magnitude_u64, u64, a)
LANE_LOOP_2(div_u64, u64, u64, b ? a / b : 0)
LANE_LOOP_2(fmod_u64, u64, u64, b ? a % b : 0)
LANE_LOOP_2(pow_u64, u64, u64, power(a, b))
LANE_LOOP_2(shift_right_u64, u64, u64, b < 64 ? a >> b : 0)

/* Two vectors of u64 as their low and their high words, in an order of lanes that join_words undoes. */
SIMD_INLINE void split_words(const char *from, vu32 *low, vu32 *high) {
  const vu64 first = load_u64(from), second = load_u64(from + SIMD_BYTES);
  *low = (vu32)((first & UINT32_MAX) | second << 32);
  *high = (vu32)(first >> 32 | (second & ~(u64)UINT32_MAX));
}

SIMD_INLINE void join_words(char *to, vu32 low, vu32 high) {
  store_u64(to, ((vu64)low & UINT32_MAX) | (vu64)high << 32);
  store_u64(to + SIMD_BYTES, (vu64)low >> 32 | ((vu64)high & ~(u64)UINT32_MAX));
}

/* Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011). */
SIMD_INLINE void threefry(char *to, const char *keys, const char *counters) {
  enum { VECTORS = VECTORS_IN_CHUNK(u32) };
  const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  vu32 low[VECTORS], high[VECTORS], key[3][VECTORS];
  UNROLLED for (int i = 0; i < VECTORS; i++) {
    split_words(keys + 2 * i * SIMD_BYTES, &key[0][i], &key[1][i]);
    split_words(counters + 2 * i * SIMD_BYTES, &low[i], &high[i]);
    key[2][i] = key[0][i] ^ key[1][i] ^ 0x1bd11bdaU;
    low[i] += key[0][i], high[i] += key[1][i];
  }
  _Pragma("GCC unroll 20") for (u32 turn = 0; turn < 20; turn++) {
    UNROLLED for (int i = 0; i < VECTORS; i++) {
      low[i] += high[i];
      high[i] = (high[i] << rotations[turn % 8] | high[i] >> (32 - rotations[turn % 8])) ^ low[i];
      if (turn % 4 != 3) continue;
      low[i] += key[(turn / 4 + 1) % 3][i];
      high[i] += key[(turn / 4 + 2) % 3][i] + (turn / 4 + 1);
    }
  }
  UNROLLED for (int i = 0; i < VECTORS; i++) join_words(to + 2 * i * SIMD_BYTES, low[i], high[i]);
}
CHUNK_LOOP(random_u64, u64, threefry(to, from_a, from_b);)

#define PART_add(x, y) ((x) + (y))
#define PART_sub(x, y) ((x) - (y))
#define PART_mul(x, y) ((x) * (y))
#define PART_div(x, y) ((x) / (y))
#define PART_none(x, y) (x)
#define EACH_RIGHT(X, root, left) X(root, left, add) X(root, left, sub) X(root, left, mul) X(root, left, none)
#define EACH_LEFT(X, root)                                                                                             \
  EACH_RIGHT(X, root, add) EACH_RIGHT(X, root, sub) EACH_RIGHT(X, root, mul) EACH_RIGHT(X, root, none)
#define EACH_TREE(X) EACH_LEFT(X, add) EACH_LEFT(X, sub) EACH_LEFT(X, mul) EACH_LEFT(X, div)
#define TREE(root, left, right)                                                                                        \
  VECTOR_LOOP(left##_##root##_##right, f32, PART_##root(PART_##left(a, b), PART_##right(c, d)))
EACH_TREE(TREE)

/* The servers that have AVX-512 are not known to gain by these. */
#ifdef SIMD_AVX2
SIMD_INLINE void stream_f32(void *to, vf32 value) { _mm256_stream_ps(to, value); }
#define STREAMING_TREE(root, left, right)                                                                              \
  STORING_LOOP(streaming_##left##_##root##_##right, f32, stream_f32, PART_##root(PART_##left(a, b), PART_##right(c, d)))
EACH_TREE(STREAMING_TREE)
static void end_streaming(void) { _mm_sfence(); }
#endif

#define CHOICES(T)                                                                                                     \
  VECTOR_LOOP(where_equal_##T, T, select_f32(a == b, (vf32)c, (vf32)d))                                                \
  VECTOR_LOOP(where_not_equal_##T, T, select_f32(a == b, (vf32)d, (vf32)c))                                            \
  VECTOR_LOOP(where_less_##T, T, select_f32(a < b, (vf32)c, (vf32)d))                                                  \
  VECTOR_LOOP(where_less_equal_##T, T, select_f32(a <= b, (vf32)c, (vf32)d))
CHOICES(f32)
CHOICES(i32)

VECTOR_LOOP(rectify, f32, rectify_f32(a))

#define ON_FLOATS(name) [SN_F32] = name##_f32, [SN_F64] = name##_f64
#define ON_BITS(name) [SN_I32] = name##_u32, [SN_I64] = name##_u64, [SN_U64] = name##_u64
#define ON_INTEGERS(name) [SN_I32] = name##_i32, [SN_I64] = name##_i64, [SN_U64] = name##_u64
#define ON_WORDS(name) [SN_F32] = name##_f32, [SN_I32] = name##_i32
enum { AT_add = PART_ADD, AT_sub = PART_SUB, AT_mul = PART_MUL, AT_div = PART_DIV, AT_none = PART_NONE };
#define TREE_ENTRY(root, left, right) [AT_##root][AT_##left][AT_##right] = left##_##root##_##right,
#define STREAMING_ENTRY(root, left, right) [AT_##root][AT_##left][AT_##right] = streaming_##left##_##root##_##right,

const arithmetic_loops SIMD_NAME(tile_arithmetic) = {
    .operations = {[OP_NEG] = {ON_FLOATS(neg), ON_BITS(neg)},
                   [OP_ABS] = {ON_FLOATS(magnitude), ON_INTEGERS(magnitude)},
                   [OP_NOT] = {ON_BITS(not ), [SN_BOOL] = not_u8},
                   [OP_SQRT] = {ON_FLOATS(sqrt)},
                   [OP_ROUND] = {ON_FLOATS(round)},
                   [OP_FLOOR] = {ON_FLOATS(floor)},
                   [OP_CEIL] = {ON_FLOATS(ceil)},
                   [OP_TRUNC] = {ON_FLOATS(trunc)},
                   [OP_ADD] = {ON_FLOATS(add), ON_BITS(add)},
                   [OP_SUB] = {ON_FLOATS(sub), ON_BITS(sub)},
                   [OP_MUL] = {ON_FLOATS(mul), ON_BITS(mul)},
                   [OP_DIV] = {ON_FLOATS(div), ON_INTEGERS(div)},
                   [OP_FMOD] = {ON_INTEGERS(fmod)},
                   [OP_POW] = {ON_INTEGERS(pow)},
                   [OP_MAXIMUM] = {ON_FLOATS(larger), ON_INTEGERS(larger)},
                   [OP_MINIMUM] = {ON_FLOATS(smaller), ON_INTEGERS(smaller)},
                   [OP_AND] = {ON_BITS(and), [SN_BOOL] = and_u8},
                   [OP_OR] = {ON_BITS(or), [SN_BOOL] = or_u8},
                   [OP_XOR] = {ON_BITS(xor), [SN_BOOL] = xor_u8},
                   [OP_SHIFT_LEFT] = {ON_BITS(shift_left)},
                   [OP_SHIFT_RIGHT] = {ON_INTEGERS(shift_right)},
                   [OP_EQUAL] = {ON_FLOATS(equal), ON_BITS(equal)},
                   [OP_NOT_EQUAL] = {ON_FLOATS(not_equal), ON_BITS(not_equal)},
                   [OP_LESS] = {ON_FLOATS(less), ON_INTEGERS(less)},
                   [OP_LESS_EQUAL] = {ON_FLOATS(less_equal), ON_INTEGERS(less_equal)},
                   [OP_RANDOM] = {[SN_U64] = random_u64},
                   [OP_WHERE] = {ON_BITS(where), [SN_BOOL] = where_u8, [SN_F32] = where_u32, [SN_F64] = where_u64}},
    .trees = {EACH_TREE(TREE_ENTRY)},
#ifdef SIMD_AVX2
    .streaming_trees = {EACH_TREE(STREAMING_ENTRY)},
    .end_streaming = end_streaming,
#endif
    .choices = {[OP_EQUAL] = {ON_WORDS(where_equal)},
                [OP_NOT_EQUAL] = {ON_WORDS(where_not_equal)},
                [OP_LESS] = {ON_WORDS(where_less)},
                [OP_LESS_EQUAL] = {ON_WORDS(where_less_equal)}},
    .rectify = rectify};
