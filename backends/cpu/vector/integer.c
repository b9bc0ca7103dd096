/* The loops of cpu/integer.h. Each lane stands for a column of the result, and takes one quad at a step. Sums are
 * unsigned, so that they may wrap around. */
#include "cpu/integer.h"

#include "cpu/vector/simd.h"

#define UNROLLED _Pragma("GCC unroll 8")

enum {
  WORDS = LANES(u32),
  TILE_ROWS = SIMD_PICK(6, 4, 6, 3),
  TILE_VECTORS = SIMD_PICK(4, 2, 2, 2),
  WIDTH = TILE_VECTORS * WORDS
};

/* The sums of the products of neighbouring 16-bit numbers. Each product fits in 16 bits. */
SIMD_INLINE vu32 pair_sums(vi16 a, vi16 b) {
  return (vu32)SIMD_PICK(_mm512_madd_epi16((__m512i)a, (__m512i)b), _mm256_madd_epi16((__m256i)a, (__m256i)b),
                         vpaddlq_s16(a * b), ((vi32)((vu32)(a * b) << 16) >> 16) + ((vi32)(a * b) >> 16));
}

/* Adds, in each lane, the four products of an unsigned byte of `a` and a signed one of `b`. AVX2's instruction for
 * that saturates, so there the bytes are widened. */
SIMD_INLINE vu32 add_quad(vu32 sum, vu32 a, vu32 b) {
#ifdef SIMD_AVX512
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return sum + pair_sums((vi16)((vu16)a & 0xff), (vi16)((vu16)b << 8) >> 8) +
         pair_sums((vi16)((vu16)a >> 8), (vi16)b >> 8);
#endif
}

SIMD_INLINE u32 copy_bytes(u8 *to, const u8 *from, int64_t stride, int64_t count, u8 flip) {
  u32 sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; i++) sum += to[i] = from[i * stride] ^ flip;
  return sum;
}

static void copy_rows(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const integer_run *run = context;
  const byte_matrix *a = &run->a;
  for (int64_t row = begin; row < end; row++) {
    u32 *to = run->rows + row * (run->quads + 2), zero = a->zeros[row * a->zero_stride] ^ a->flip;
    const u8 *from = a->at + row * a->outer;
    to[run->quads - 1] = 0;
    u32 sum = a->inner == 1 ? copy_bytes((u8 *)to, from, 1, run->k, a->flip)
                            : copy_bytes((u8 *)to, from, a->inner, run->k, a->flip);
    to[run->quads] = zero;
    to[run->quads + 1] = sum - zero * (u32)run->k;
  }
}

/* Puts one byte into each of `count` quads. */
SIMD_INLINE void add_bytes(u32 *quads, int shift, const u8 *from, int64_t stride, int64_t count, u8 flip) {
#pragma omp simd
  for (int64_t i = 0; i < count; i++) quads[i] |= (u32)(from[i * stride] ^ flip) << shift;
}

static void pack_panels(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const integer_run *run = context;
  const byte_matrix *b = &run->b;
  for (int64_t panel = begin; panel < end; panel++) {
    u32 *to = run->panels + panel * (run->quads + 1) * WIDTH, *sums = to + run->quads * WIDTH;
    int64_t columns = min_i64(WIDTH, run->n - panel * WIDTH);
    memset(to, 0, (size_t)(run->quads + 1) * WIDTH * sizeof *to);
    for (int64_t i = 0; i < run->k; i++) {
      const u8 *from = b->at + panel * WIDTH * b->outer + i * b->inner;
      if (b->outer == 1 && columns == WIDTH)
        add_bytes(to + i / 4 * WIDTH, (int)(i % 4 * 8), from, 1, WIDTH, b->flip);
      else
        add_bytes(to + i / 4 * WIDTH, (int)(i % 4 * 8), from, b->outer, columns, b->flip);
    }
    for (int64_t column = 0; column < WIDTH; column += WORDS) {
      vu32 sum = {0};
      for (int64_t quad = 0; quad < run->quads; quad++)
        sum = add_quad(sum, splat_u32(0x01010101), load_u32(to + quad * WIDTH + column));
      store_u32(sums + column, sum);
    }
  }
}

typedef struct {
  const u32 *quads;
  int64_t columns;
  u32 zeros[WIDTH];
} panel_view;

#define EACH_SUM(row, vector)                                                                                          \
  UNROLLED for (int64_t row = 0; (row) < rows; (row)++)                                                                \
      UNROLLED for (int64_t vector = 0; (vector) < TILE_VECTORS; (vector)++)

/* `rows` is a constant, so that the sums lie in registers. */
SIMD_INLINE void multiply_tile(const integer_run *run, const panel_view *b, const u32 *a, i32 *out, int64_t rows) {
  const int64_t quads = run->quads, stride = quads + 2, n = run->n;
  const u32 *across = b->quads;
  vu32 sums[TILE_ROWS][TILE_VECTORS];
  EACH_SUM(i, j) {
    sums[i][j] = -(load_u32(across + quads * WIDTH + j * WORDS) * a[i * stride + quads] +
                   load_u32(b->zeros + j * WORDS) * a[i * stride + quads + 1]);
  }
  for (int64_t quad = 0; quad < quads; quad++, across += WIDTH) {
    EACH_SUM(i, j) sums[i][j] = add_quad(sums[i][j], splat_u32(a[i * stride + quad]), load_u32(across + j * WORDS));
  }
  i32 edge[TILE_ROWS * WIDTH], *to = b->columns == WIDTH ? out : edge;
  const int64_t row_stride = to == out ? n : WIDTH;
  EACH_SUM(i, j) store_u32(to + i * row_stride + j * WORDS, sums[i][j]);
  for (int64_t i = 0; to == edge && i < rows; i++)
    memcpy(out + i * n, edge + i * WIDTH, (size_t)b->columns * sizeof *out);
}

static void multiply_rows(const integer_run *run, const panel_view *b, const u32 *a, i32 *out, int64_t rows) {
  UNROLLED for (int64_t height = 1; height <= TILE_ROWS; height++) {
    if (rows == height) multiply_tile(run, b, a, out, height);
  }
}

static void multiply(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const integer_run *run = context;
  const int64_t panels = divide_up(run->n, WIDTH);
  for (int64_t task = begin; task < end; task++) {
    int64_t panel = task % panels, column = panel * WIDTH, row = task / panels * INTEGER_TASK_ROWS;
    panel_view b = {.quads = run->panels + panel * (run->quads + 1) * WIDTH,
                    .columns = min_i64(WIDTH, run->n - column)};
    for (int64_t i = 0; i < b.columns; i++)
      b.zeros[i] = (u32)(i8)(run->b.zeros[(column + i) * run->b.zero_stride] ^ run->b.flip);
    /* The tiles are of nearly one height, since a low one waits for its loads. */
    int64_t last = min_i64(row + INTEGER_TASK_ROWS, run->m);
    for (int64_t tiles = divide_up(last - row, TILE_ROWS); tiles > 0; tiles--) {
      int64_t rows = divide_up(last - row, tiles);
      multiply_rows(run, &b, run->rows + row * (run->quads + 2), run->out + row * run->n + column, rows);
      row += rows;
    }
  }
}

const integer_loops SIMD_NAME(integer_products) = {WIDTH, copy_rows, pack_panels, multiply};
