/* Moving elements between memory and a tile: strided and transposing copies, gathers and scatters. */
#include "cpu/vector/tile.h"

/* Each transposes a square of 4-byte elements. */
SIMD_INLINE void transpose_4(char *to, int64_t to_stride, const char *from, int64_t from_stride) {
  typedef u32 four __attribute__((vector_size(16)));
  four rows[4];
  UNROLLED for (int i = 0; i < 4; i++) memcpy(&rows[i], from + i * from_stride, sizeof(four));
  const four low[2] = {{rows[0][0], rows[1][0], rows[0][1], rows[1][1]},
                       {rows[2][0], rows[3][0], rows[2][1], rows[3][1]}};
  const four high[2] = {{rows[0][2], rows[1][2], rows[0][3], rows[1][3]},
                        {rows[2][2], rows[3][2], rows[2][3], rows[3][3]}};
  const four columns[4] = {{low[0][0], low[0][1], low[1][0], low[1][1]},
                           {low[0][2], low[0][3], low[1][2], low[1][3]},
                           {high[0][0], high[0][1], high[1][0], high[1][1]},
                           {high[0][2], high[0][3], high[1][2], high[1][3]}};
  UNROLLED for (int i = 0; i < 4; i++) memcpy(to + i * to_stride, &columns[i], sizeof(four));
}

SIMD_INLINE void transpose_8(char *to, int64_t to_stride, const char *from, int64_t from_stride) {
  UNROLLED for (int half = 0; half < 2; half++) {
    if (half) to += 4 * to_stride, from += 16;
#if defined(SIMD_AVX512) || defined(SIMD_AVX2)
    __m256 rows[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      rows[i] = _mm256_loadu2_m128((const f32 *)(from + (i + 4) * from_stride), (const f32 *)(from + i * from_stride));
    }
    __m256 low[2] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
    __m256 high[2] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    _mm256_storeu_ps((f32 *)to, _mm256_shuffle_ps(low[0], low[1], 0x44));
    _mm256_storeu_ps((f32 *)(to + to_stride), _mm256_shuffle_ps(low[0], low[1], 0xee));
    _mm256_storeu_ps((f32 *)(to + 2 * to_stride), _mm256_shuffle_ps(high[0], high[1], 0x44));
    _mm256_storeu_ps((f32 *)(to + 3 * to_stride), _mm256_shuffle_ps(high[0], high[1], 0xee));
#else
    transpose_4(to, to_stride, from, from_stride);
    transpose_4(to + 16, to_stride, from + 4 * from_stride, from_stride);
#endif
  }
}

SIMD_INLINE void transpose_squares(char *to, int64_t to_stride, int to_lines, const char *from, int64_t from_stride,
                                   int from_lines, int side) {
  for (int next_i = 0; next_i < to_lines; next_i += side) {
    int i = next_i + side <= to_lines ? next_i : to_lines - side;
    for (int next_j = 0; next_j < from_lines; next_j += side) {
      int j = next_j + side <= from_lines ? next_j : from_lines - side;
      if (side == 8)
        transpose_8(to + i * to_stride + 4 * j, to_stride, from + j * from_stride + 4 * i, from_stride);
      else
        transpose_4(to + i * to_stride + 4 * j, to_stride, from + j * from_stride + 4 * i, from_stride);
    }
  }
}

/* Line i of `to` gets element i of every line of `from`. The last squares overlap their neighbours. */
static void transpose_words(char *to, int64_t to_stride, int to_lines, const char *from, int64_t from_stride,
                            int from_lines) {
  if (to_lines >= 8 && from_lines >= 8)
    transpose_squares(to, to_stride, to_lines, from, from_stride, from_lines, 8);
  else
    transpose_squares(to, to_stride, to_lines, from, from_stride, from_lines, 4);
}

static bool try_transposing(const grid *to, const grid *from, int rows, int width) {
  if (rows < 4 || width < 4) return false;
  if (to->column_stride == 4 && from->row_stride == 4)
    transpose_words(to->at, to->row_stride, rows, from->at, from->column_stride, width);
  else if (to->row_stride == 4 && from->column_stride == 4)
    transpose_words(to->at, to->column_stride, width, from->at, from->row_stride, rows);
  else
    return false;
  return true;
}

/* The two may be the same bytes, but do not overlap otherwise. */
SIMD_INLINE void copy_bytes(char *to, const char *from, int64_t bytes) {
  if (bytes < SIMD_BYTES) {
    memmove(to, from, (size_t)bytes);
    return;
  }
  for (int64_t at = 0; at < bytes - SIMD_BYTES; at += SIMD_BYTES) store_u8(to + at, load_u8(from + at));
  store_u8(to + bytes - SIMD_BYTES, load_u8(from + bytes - SIMD_BYTES));
}

#define AT(T, first, stride, i) (*(T *)((first) + (i) * (stride)))

/* Runs `line` once for a row that shares one position, and `element` for each element of any other. */
#define INDEXED_LOOP(name, to_stride, from_stride, line, ...)                                                          \
  static void name(const grid *to_grid, const grid *from_grid, const indexing *index, int rows, int width) {           \
    const grid to = *to_grid, from = *from_grid, positions = index->positions;                                         \
    const int64_t stride = index->stride;                                                                              \
    for (int64_t row = 0; row < rows; row++) {                                                                         \
      for (int64_t column = 0; column < (positions.column_stride ? width : 1); column++) {                             \
        int64_t position = AT(i64, positions.at + row * positions.row_stride, positions.column_stride, column);        \
        char *target = to.at + (row * to.row_stride + column * to.column_stride + position * (to_stride));             \
        char *source = from.at + (row * from.row_stride + column * from.column_stride + position * (from_stride));     \
        if (positions.column_stride)                                                                                   \
          __VA_ARGS__;                                                                                                 \
        else                                                                                                           \
          line(target, to.column_stride, source, from.column_stride, width);                                           \
      }                                                                                                                \
    }                                                                                                                  \
  }

#define SIZED_MOVES(T)                                                                                                 \
  SIMD_INLINE void copy_line_##T(char *to, int64_t to_stride, const char *from, int64_t from_stride, int width) {      \
    int64_t i = 0;                                                                                                     \
    if (to_stride == sizeof(T) && from_stride == sizeof(T)) {                                                          \
      copy_bytes(to, from, width *(int64_t)sizeof(T));                                                                 \
      return;                                                                                                          \
    }                                                                                                                  \
    if (to_stride == sizeof(T) && from_stride == 0)                                                                    \
      for (v##T same = splat_##T(*(const T *)from); i + LANES(T) <= width; i += LANES(T))                              \
        store_##T(to + i * to_stride, same);                                                                           \
    _Pragma("GCC unroll 4") for (; i < width; i++) AT(T, to, to_stride, i) = AT(const T, from, from_stride, i);        \
  }                                                                                                                    \
  static void copy_##T(const grid *to_grid, const grid *from_grid, int rows, int width) {                              \
    const grid to = *to_grid, from = *from_grid;                                                                       \
    if (sizeof(T) == 4 && to.column_stride != from.column_stride && try_transposing(&to, &from, rows, width)) return;  \
    for (int64_t row = 0; row < rows; row++)                                                                           \
      copy_line_##T(to.at + row * to.row_stride, to.column_stride, from.at + row * from.row_stride,                    \
                    from.column_stride, width);                                                                        \
  }                                                                                                                    \
  static void spread_##T(char *to, const char *from, int rows) {                                                       \
    for (int64_t row = 0; row < rows; row++) {                                                                         \
      v##T same = splat_##T(((const T *)from)[row]);                                                                   \
      UNROLLED for (int lane = 0; lane < CHUNK; lane += LANES(T)) {                                                    \
        memcpy((T *)to + row * CHUNK + lane, &same, CHUNK < LANES(T) ? CHUNK * sizeof(T) : sizeof same);               \
      }                                                                                                                \
    }                                                                                                                  \
  }                                                                                                                    \
  static void clear_##T(const view *rows_of, int rows, int chunks) {                                                   \
    for (int64_t row = 0; row < rows; row++)                                                                           \
      memset((T *)(rows_of->at + row * rows_of->row_stride) + (chunks - 1) * CHUNK, 0, CHUNK * sizeof(T));             \
  }                                                                                                                    \
  INDEXED_LOOP(gather_##T, 0, stride, copy_line_##T, *(T *)target = *(T *)source)                                      \
  INDEXED_LOOP(scatter_##T, stride, 0, copy_line_##T, *(T *)target = *(T *)source)
SIZED_MOVES(u8)
SIZED_MOVES(u16)
SIZED_MOVES(u32)
SIZED_MOVES(u64)

/* `sum` is an expression of a and b. */
#define SCATTER_ADD(name, T, sum)                                                                                      \
  SIMD_INLINE void add_one_##name(char *to, const char *from) {                                                        \
    T a = *(T *)to, b = *(const T *)from;                                                                              \
    *(T *)to = (T)(sum);                                                                                               \
  }                                                                                                                    \
  SIMD_INLINE void add_line_##name(char *to, int64_t to_stride, const char *from, int64_t from_stride, int width) {    \
    if (sizeof(T) >= 4 && to_stride == sizeof(T) && from_stride == sizeof(T)) {                                        \
      INDEPENDENT_LANES for (int i = 0; i < width; i++) add_one_##name(to + i * sizeof(T), from + i * sizeof(T));      \
    } else {                                                                                                           \
      for (int64_t i = 0; i < width; i++) add_one_##name(to + i * to_stride, from + i * from_stride);                  \
    }                                                                                                                  \
  }                                                                                                                    \
  INDEXED_LOOP(scatter_add_##name, stride, 0, add_line_##name, add_one_##name(target, source))
SCATTER_ADD(bool, u8, a | b)
SCATTER_ADD(u8, u8, a + b)
SCATTER_ADD(u16, u16, a + b)
SCATTER_ADD(u32, u32, a + b)
SCATTER_ADD(u64, u64, a + b)
SCATTER_ADD(f16, u16, f32_to_f16(f16_to_f32(a) + f16_to_f32(b)))
SCATTER_ADD(bf16, u16, f32_to_bf16(bf16_to_f32(a) + bf16_to_f32(b)))
SCATTER_ADD(f32, f32, a + b)
SCATTER_ADD(f64, f64, a + b)

#define COUNT(T, U)                                                                                                    \
  static void count_##T(const view *out, int64_t first, int64_t per_row, int64_t per_column, int rows, int chunks) {   \
    const view to = *out;                                                                                              \
    v##U start = (v##U)lane_numbers_##T() * (U)per_column + (U)first;                                                  \
    for (int64_t row = 0; row < rows; row++, start += (U)per_row) {                                                    \
      v##U numbers = start;                                                                                            \
      for (int i = 0; i < chunks * CHUNK; i += LANES(U), numbers += (U)per_column * LANES(U))                          \
        store_##U((U *)(to.at + row * to.row_stride) + i, numbers);                                                    \
    }                                                                                                                  \
  }
COUNT(i32, u32)
COUNT(i64, u64)

#define SIZED_ROW(T) [sizeof(T)] = {copy_##T, spread_##T, clear_##T, gather_##T, scatter_##T}
const move_loops SIMD_NAME(tile_moves) = {.by_size = {SIZED_ROW(u8), SIZED_ROW(u16), SIZED_ROW(u32), SIZED_ROW(u64)},
                                          .scatter_add = {[SN_BOOL] = scatter_add_bool,
                                                          [SN_U8] = scatter_add_u8,
                                                          [SN_U16] = scatter_add_u16,
                                                          [SN_U32] = scatter_add_u32,
                                                          [SN_U64] = scatter_add_u64,
                                                          [SN_I8] = scatter_add_u8,
                                                          [SN_I16] = scatter_add_u16,
                                                          [SN_I32] = scatter_add_u32,
                                                          [SN_I64] = scatter_add_u64,
                                                          [SN_F16] = scatter_add_f16,
                                                          [SN_BF16] = scatter_add_bf16,
                                                          [SN_F32] = scatter_add_f32,
                                                          [SN_F64] = scatter_add_f64},
                                          .count = {[SN_I32] = count_i32, [SN_I64] = count_i64}};
