/* What the methods of quantized.h share: finding a task's operands, unpacking codes, and products of bytes. */
#ifndef SINTER_CPU_QUANTIZED_PARTS_H
#define SINTER_CPU_QUANTIZED_PARTS_H

#include "cpu/quantized.h"
#include "cpu/vector/simd.h"

#define UNROLLED _Pragma("GCC unroll 16")

/* BLOCK codes fill whole words at any width, lie in one group, and meet elements of x that are rounded together. */
enum { FLOATS = LANES(f32), BLOCK = 32 };

typedef struct {
  int64_t x_row, rows;     /* the first row is counted through the whole batch */
  int64_t column, columns; /* of the result */
  int64_t weight_row;      /* the first of the matrix, counted through all the experts */
} piece;

SIMD_INLINE piece piece_of(const quantized_run *run, int64_t task, int64_t width) {
  const quantized_problem *problem = run->problem;
  int64_t across = divide_up(problem->n, width), down = divide_up(problem->m, PIECE_ROWS);
  int64_t height = divide_up(problem->m, down), column = task % across * width;
  int64_t batch = task / across / down, row = task / across % down * height;
  return (piece){batch * problem->m + row, min_i64(height, problem->m - row), column,
                 min_i64(width, problem->n - column), run->experts ? run->experts[batch] * problem->rows : 0};
}

/* Each converts to f32 and fills up to a whole vector with zeros. */
SIMD_INLINE void read_floats(const quantized_run *run, f32 *to, char *from, int64_t dtype, int64_t first,
                             int64_t count) {
  run->loops->pack(to, 0, view_from((matrix_view){from, dtype, 0, 1}, 0, first), 1, count);
}

SIMD_INLINE void read_x(const quantized_run *run, f32 *to, int64_t row) {
  read_floats(run, to, run->x, run->problem->dtype, row * run->problem->k, run->problem->k);
}

SIMD_INLINE void read_bias(const quantized_run *run, f32 *to, const piece *at) {
  if (run->bias)
    read_floats(run, to, run->bias, run->problem->dtype, at->column, at->columns);
  else
    memset(to, 0, (size_t)round_up(at->columns, FLOATS) * sizeof *to);
}

SIMD_INLINE void write_piece(const quantized_run *run, const piece *at, const f32 *sums, int64_t sums_row) {
  matrix_view out = {run->out, run->problem->dtype, run->problem->n, 1};
  run->loops->unpack(view_from(out, at->x_row, at->column), sums, sums_row, at->rows, at->columns);
}

SIMD_INLINE const u8 *codes_of_row(const quantized_run *run, int64_t row) {
  return (const u8 *)run->codes + row * run->problem->row_bytes;
}

SIMD_INLINE int64_t group_size_of(const quantized_problem *problem) {
  return problem->groups ? problem->options.group_size : weight_format_of(problem->options.bits)->group_size;
}

/* A byte for each code, and the scale and the bias of each group, for codes that count from 0. */
typedef struct {
  u8 *codes;
  f32 *scales, *biases;
} unpacked_blocks;

/* Unpacks `count` values in whole blocks. `to` needs room for a multiple of BLOCKS_LEAST_DEPTH. */
void SIMD_NAME(unpack_block_format)(int64_t format, const u8 *from, int64_t count, unpacked_blocks to);

/* Cuts `bytes` from scratch memory. To count only, give any `base`. */
SIMD_INLINE void *carve(uintptr_t base, int64_t *used, int64_t bytes) {
  void *part = (void *)(base + (uintptr_t)*used); /* NOLINT(performance-no-int-to-ptr): the base may be no object */
  *used += round_up(bytes, MEMORY_ALIGNMENT);
  return part;
}

SIMD_INLINE f32 sum_lanes(vf32 value) {
  typedef f32 four __attribute__((vector_size(16)));
  union {
    vf32 whole;
    four parts[FLOATS / 4];
  } lanes = {value};
  UNROLLED for (int i = 1; i < FLOATS / 4; i++) lanes.parts[0] += lanes.parts[i];
  four half = lanes.parts[0] + __builtin_shufflevector(lanes.parts[0], lanes.parts[0], 2, 3, 2, 3);
  return half[0] + half[1];
}

/* Each 16 bytes are shuffled apart. The portable version needs all four bytes of a lane to come from one place. */
SIMD_INLINE vu32 shuffled(vu32 bytes, vu32 order) {
#if defined(SIMD_AVX512) || defined(SIMD_AVX2) || defined(SIMD_NEON)
  return (vu32)SIMD_PICK(_mm512_shuffle_epi8((__m512i)bytes, (__m512i)order),
                         _mm256_shuffle_epi8((__m256i)bytes, (__m256i)order), vqtbl1q_u8((vu8)bytes, (vu8)order), );
#else
  vu32 result = {0};
  UNROLLED for (int lane = 0; lane < FLOATS; lane++) result[lane] = ((vu8)bytes)[order[lane] & 15] * 0x01010101U;
  return result;
#endif
}

/* Eight codes lie in `bits` bytes. Three times, the upper half of each run of codes moves up to its own place. */
SIMD_INLINE void unpack_blocks(int bits, u8 *to, const u8 *from, int64_t blocks) {
  typedef u64 eights __attribute__((vector_size(BLOCK)));
  const u64 four = (1ULL << 4 * bits) - 1, two = ((1ULL << 2 * bits) - 1) * 0x100000001U;
  const u64 one = ((1ULL << bits) - 1) * 0x1000100010001U;
  for (; blocks > 0; blocks--, to += BLOCK, from += 4L * bits) {
    u64 words[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      int start = i * bits < 4 * bits - 8 ? i * bits : 4 * bits - 8; /* no read passes the block's end */
      memcpy(&words[i], from + start, sizeof(u64));
      words[i] >>= 8 * (i * bits - start);
    }
    eights codes = {words[0], words[1], words[2], words[3]};
    codes = (codes & four) | (codes >> 4 * bits & four) << 32;
    codes = (codes & two) | (codes >> 2 * bits & two) << 16;
    codes = (codes & one) | (codes >> bits & one) << 8;
    memcpy(to, &codes, BLOCK);
  }
}

/* `count` codes with a byte each: `buffer`, or `from` itself if they have that already. */
static inline const u8 *codes_as_bytes(int64_t bits, u8 *buffer, const u8 *from, int64_t count) {
  if (bits == 2) unpack_blocks(2, buffer, from, count / BLOCK);
  if (bits == 3) unpack_blocks(3, buffer, from, count / BLOCK);
  if (bits == 4) unpack_blocks(4, buffer, from, count / BLOCK);
  if (bits == 5) unpack_blocks(5, buffer, from, count / BLOCK);
  if (bits == 6) unpack_blocks(6, buffer, from, count / BLOCK);
  return bits == 8 ? from : buffer;
}

#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
#define HAS_INT8 1

/* add_products adds, in each lane, four products of a code of up to DIGIT_BITS bits and an element of x, and may be
 * used eight times in a row. total_of then gives the lanes' sums times 2^shift. AVX2 sums in 16 bits, so it takes a
 * wider code as two digits. */
#ifdef SIMD_AVX512
enum { DIGIT_BITS = 8 };
SIMD_INLINE vi32 add_products(vi32 partial, vu32 codes, vi32 x) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(partial) : "v"(codes), "v"(x));
  return partial;
}
SIMD_INLINE vi32 total_of(vi32 partial, int shift) { return partial << shift; }
#else
enum { DIGIT_BITS = 4 };
SIMD_INLINE vi32 add_products(vi32 partial, vu32 codes, vi32 x) {
  partial = (vi32)_mm256_add_epi16((__m256i)partial, _mm256_maddubs_epi16((__m256i)codes, (__m256i)x));
  __asm__("" : "+x"(partial)); /* or the compiler reorders the sums, and runs out of registers */
  return partial;
}
SIMD_INLINE vi32 total_of(vi32 partial, int shift) {
  return (vi32)_mm256_madd_epi16((__m256i)partial, _mm256_set1_epi16((i16)(1 << shift)));
}
#endif

/* Rounds BLOCK elements to multiples of the step that it returns, and adds the rounded values to `*sum`. Magnitudes are
 * compared as integers, so that a NaN wins and reaches the result. */
SIMD_INLINE f32 round_block(i8 *to, const f32 *x, f32 *sum) {
  i32 largest = 0, total = 0;
#pragma omp simd reduction(max : largest)
  for (int i = 0; i < BLOCK; i++) {
    i32 magnitude = ((const i32 *)x)[i] & INT32_MAX;
    largest = magnitude > largest ? magnitude : largest;
  }
  f32 step = f32_from_bits((u32)largest) / 127, inverse = step >= 0x1p-126F ? 1 / step : 0;
  i32 whole[BLOCK];
  UNROLLED for (int i = 0; i < BLOCK; i += FLOATS) {
    vf32 scaled = load_f32(x + i) * inverse;
    store_i32(whole + i, (vi32)SIMD_PICK(_mm512_cvtps_epi32(scaled), _mm256_cvtps_epi32(scaled), , ));
  }
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < BLOCK; i++) to[i] = (i8)whole[i], total += (i8)whole[i];
  *sum += step * (f32)total;
  return step;
}
#else
#define HAS_INT8 0
#endif

#endif
