/* The inner loops of matrix products, for the element type REAL. */
#include "cpu/product.h"
#include "cpu/vector/halves.h"

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#define load JOIN(load_, REAL)
#define store JOIN(store_, REAL)
#define splat JOIN(splat_, REAL)
#define multiply_add JOIN(fma_, REAL)
#define UNROLL _Pragma("GCC unroll 16")

typedef REAL real;
typedef JOIN(v, REAL) vector;
typedef REAL quad __attribute__((vector_size(4 * sizeof(REAL))));

enum {
  WIDE = LANES(real),
  TILE_ROWS = TILE_HEIGHT,
  TILE_VECTORS = PANEL_VECTORS(SIMD_REGISTERS),
  TILE_COLUMNS = TILE_VECTORS * WIDE
};

/* Calls function(dtype, ...) with the dtype as a constant. */
#if READS_HALVES
#define FOR_DTYPE(dtype, function, ...)                                                                                \
  ((dtype) == SN_F16    ? function(SN_F16, __VA_ARGS__)                                                                \
   : (dtype) == SN_BF16 ? function(SN_BF16, __VA_ARGS__)                                                               \
                        : function(SN_F32, __VA_ARGS__))
#else
#define FOR_DTYPE(dtype, function, ...) function(REAL_DTYPE, __VA_ARGS__)
#endif

SIMD_INLINE real read_one(sn_dtype dtype, const char *from, int64_t index) {
  if (dtype == REAL_DTYPE) return ((const real *)from)[index];
  u16 half = ((const u16 *)from)[index];
  return dtype == SN_F16 ? f16_to_f32(half) : bf16_to_f32(half);
}

SIMD_INLINE vector read_vector(sn_dtype dtype, const char *from, int64_t index) {
#if READS_HALVES
  if (dtype == SN_F16) return load_f16_as_f32((const u16 *)from + index);
  if (dtype == SN_BF16) return load_bf16_as_f32((const u16 *)from + index);
#endif
  (void)dtype;
  return load((const real *)from + index);
}

SIMD_INLINE void write_one(sn_dtype dtype, char *to, int64_t index, real value) {
  if (dtype == REAL_DTYPE)
    ((real *)to)[index] = value;
  else
    ((u16 *)to)[index] = dtype == SN_F16 ? f32_to_f16((f32)value) : f32_to_bf16((f32)value);
}

SIMD_INLINE void write_vector(sn_dtype dtype, char *to, int64_t index, vector value) {
#if READS_HALVES
  if (dtype == SN_F16) store_f32_as_f16((u16 *)to + index, value);
  if (dtype == SN_BF16) store_f32_as_bf16((u16 *)to + index, value);
#endif
  if (dtype == REAL_DTYPE) store((real *)to + index, value);
}

/* Four rows of `to` from four columns of `from`, four elements long. */
SIMD_INLINE void transpose_quads(real *to, int64_t to_row, const real *from, int64_t from_row) {
  quad in[4];
  UNROLL for (int i = 0; i < 4; i++) memcpy(&in[i], from + i * from_row, sizeof(quad));
  quad low[2], high[2];
  UNROLL for (int64_t i = 0; i < 2; i++) {
    quad a = in[2 * i], b = in[2 * i + 1];
    low[i] = (quad){a[0], b[0], a[1], b[1]};
    high[i] = (quad){a[2], b[2], a[3], b[3]};
  }
  quad out[4] = {{low[0][0], low[0][1], low[1][0], low[1][1]},
                 {low[0][2], low[0][3], low[1][2], low[1][3]},
                 {high[0][0], high[0][1], high[1][0], high[1][1]},
                 {high[0][2], high[0][3], high[1][2], high[1][3]}};
  UNROLL for (int i = 0; i < 4; i++) memcpy(to + i * to_row, &out[i], sizeof(quad));
}

/* `rows` is a multiple of LONG, `columns` of 4, and the columns of `from` are dense. */
enum { LONG = WIDE < 4 ? 4 : WIDE };
SIMD_INLINE void pack_transposing(sn_dtype dtype, real *to, int64_t to_row, matrix_view from, int64_t rows,
                                  int64_t columns) {
  for (int64_t column = 0; column < columns; column += 4)
    for (int64_t row = 0; row < rows; row += LONG) {
      int64_t first = column * from.column + row;
      real widened[4][LONG];
      if (dtype != REAL_DTYPE) {
        UNROLL for (int i = 0; i < 4; i++) store(widened[i], read_vector(dtype, from.at, first + i * from.column));
      }
      const real *source = dtype == REAL_DTYPE ? (const real *)from.at + first : widened[0];
      UNROLL for (int i = 0; i < LONG; i += 4) {
        transpose_quads(to + (row + i) * to_row + column, to_row, source + i, dtype == REAL_DTYPE ? from.column : LONG);
      }
    }
}

SIMD_INLINE void pack_as(sn_dtype dtype, real *to, int64_t to_row, matrix_view from, int64_t rows, int64_t columns) {
  int64_t whole = columns / WIDE * WIDE, done_rows = 0, done_columns = 0;
  if (whole < columns)
    for (int64_t row = 0; row < rows; row++) store(to + row * to_row + whole, splat(0));
  if (from.column == 1) {
    done_rows = rows, done_columns = whole;
    for (int64_t row = 0; row < rows; row++)
      for (int64_t column = 0; column < whole; column += WIDE)
        store(to + row * to_row + column, read_vector(dtype, from.at, row * from.row + column));
  } else if (from.row == 1) {
    done_rows = rows / LONG * LONG, done_columns = columns / 4 * 4;
    pack_transposing(dtype, to, to_row, from, done_rows, done_columns);
  }
  for (int64_t row = done_columns == columns ? done_rows : 0; row < rows; row++)
    for (int64_t column = row < done_rows ? done_columns : 0; column < columns; column++)
      to[row * to_row + column] = read_one(dtype, from.at, row * from.row + column * from.column);
}

static void pack(void *to, int64_t to_row, matrix_view from, int64_t rows, int64_t columns) {
  FOR_DTYPE(from.dtype, pack_as, to, to_row, from, rows, columns);
}

SIMD_INLINE void unpack_as(sn_dtype dtype, matrix_view to, const real *from, int64_t from_row, int64_t rows,
                           int64_t columns) {
  int64_t whole = to.column == 1 ? columns / WIDE * WIDE : 0;
  for (int64_t row = 0; row < rows; row++, from += from_row) {
    for (int64_t column = 0; column < whole; column += WIDE)
      write_vector(dtype, to.at, row * to.row + column, load(from + column));
    for (int64_t column = whole; column < columns; column++)
      write_one(dtype, to.at, row * to.row + column * to.column, from[column]);
  }
}

static void unpack(matrix_view to, const void *from, int64_t from_row, int64_t rows, int64_t columns) {
  FOR_DTYPE(to.dtype, unpack_as, to, from, from_row, rows, columns);
}

/* A block of constant size, whose sums stay in registers. */
SIMD_INLINE void multiply_tile(int rows, int64_t vectors, const block_product *tile) {
  vector sums[TILE_ROWS][TILE_VECTORS];
  const real *a = tile->a, *b = tile->b, *start = tile->start;
  real *c = tile->c;
  int64_t a_row = tile->a_row, a_column = tile->a_column, b_row = tile->b_row;
  int64_t c_row = tile->c_row, start_row = tile->start_row;
  UNROLL for (int i = 0; i < rows; i++) {
    UNROLL for (int64_t j = 0; j < vectors; j++) {
      sums[i][j] = splat(0);
      __builtin_prefetch(c + i * c_row + j * WIDE, 1);
    }
  }
  _Pragma("GCC unroll 2") for (int64_t left = tile->depth; left > 0; left--, a += a_column, b += b_row) {
    vector across[TILE_VECTORS];
    UNROLL for (int64_t j = 0; j < vectors; j++) across[j] = load(b + j * WIDE);
    UNROLL for (int i = 0; i < rows; i++) {
      vector down = splat(a[i * a_row]);
      UNROLL for (int64_t j = 0; j < vectors; j++) sums[i][j] = multiply_add(down, across[j], sums[i][j]);
    }
  }
  UNROLL for (int i = 0; i < rows; i++) {
    UNROLL for (int64_t j = 0; j < vectors; j++) {
      store(c + i * c_row + j * WIDE, start ? load(start + i * start_row + j * WIDE) + sums[i][j] : sums[i][j]);
    }
  }
}

#define TILES_OF_HEIGHT(X, rows) X(rows, 1) X(rows, 2) IF_MANY_REGISTERS(X(rows, 3) X(rows, 4))
#define TILES(X)                                                                                                       \
  TILES_OF_HEIGHT(X, 1)                                                                                                \
  TILES_OF_HEIGHT(X, 2) TILES_OF_HEIGHT(X, 3) TILES_OF_HEIGHT(X, 4) TILES_OF_HEIGHT(X, 5) TILES_OF_HEIGHT(X, 6)
#if SIMD_REGISTERS == 32
#define IF_MANY_REGISTERS(text) text
#else
#define IF_MANY_REGISTERS(text)
#endif

#define X(rows, vectors)                                                                                               \
  static void multiply_##rows##_by_##vectors(const block_product *tile) { multiply_tile(rows, vectors, tile); }
TILES(X)
#undef X

#define X(rows, vectors) [(rows)-1][(vectors)-1] = multiply_##rows##_by_##vectors,
static void (*const tiles[TILE_ROWS][TILE_VECTORS])(const block_product *tile) = {TILES(X)};
#undef X

/* A tile that ends inside a vector goes through a buffer. */
static void multiply_ragged(block_product tile) {
  real sums[TILE_ROWS][TILE_COLUMNS], *c = tile.c;
  const real *start = tile.start;
  int64_t c_row = tile.c_row;
  tile.c = sums, tile.c_row = TILE_COLUMNS, tile.start = NULL;
  tiles[tile.rows - 1][tile.columns / WIDE](&tile);
  for (int64_t i = 0; i < tile.rows; i++)
    for (int64_t j = 0; j < tile.columns; j++)
      c[i * c_row + j] = start ? start[i * tile.start_row + j] + sums[i][j] : sums[i][j];
}

/* A strip's rows are too short for the processor to see them coming, so each tile asks for some of the next strip. */
SIMD_INLINE void prefetch_rows(const block_product *block, int64_t first, int64_t end) {
  for (int64_t row = first; row < min_i64(end, block->rows); row++)
    for (int64_t at = 0; at < block->depth; at += 64 / sizeof(real))
      __builtin_prefetch((const real *)block->a + row * block->a_row + at, 0, 2);
}

static void multiply(const block_product *block) {
  block_product tile = *block;
  int64_t b_panel = block->b_panel ? block->b_panel : TILE_COLUMNS;
  int64_t share = block->a_is_far ? divide_up(TILE_ROWS, divide_up(block->columns, TILE_COLUMNS)) : 0;
  for (int64_t row = 0; row < block->rows; row += tile.rows) {
    int64_t left = block->rows - row;
    /* One or two rows have too few sums to hide the latency, so they share with the tile before. */
    tile.rows = left <= TILE_ROWS ? left : left <= TILE_ROWS + 2 ? 4 : TILE_ROWS;
    tile.a = (const real *)block->a + row * block->a_row;
    for (int64_t column = 0, next = row + tile.rows; column < block->columns; column += TILE_COLUMNS, next += share) {
      if (block->a_is_far && next < row + tile.rows + TILE_ROWS) prefetch_rows(block, next, next + share);
      tile.columns = min_i64(TILE_COLUMNS, block->columns - column);
      tile.b = (const real *)block->b + column / TILE_COLUMNS * b_panel;
      tile.c = (real *)block->c + row * block->c_row + column;
      if (block->start) tile.start = (const real *)block->start + row * block->start_row + column;
      if (tile.columns % WIDE)
        multiply_ragged(tile);
      else
        tiles[tile.rows - 1][tile.columns / WIDE - 1](&tile);
    }
  }
}

typedef struct {
  real *out;
  const real *x;
  int64_t out_row, x_row, length, depth;
  matrix_view matrix;
} thin_block;

enum { THIN_SUMS = 8 };

SIMD_INLINE real sum_of_lanes(vector value) {
  real lanes[LONG] = {0};
  store(lanes, value);
  quad sum, next;
  memcpy(&sum, lanes, sizeof sum);
  UNROLL for (int i = 4; i < LONG; i += 4) {
    memcpy(&next, lanes + i, sizeof next);
    sum += next;
  }
  return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* The dot products of `count` dense rows of the matrix, `apart` rows apart, with each vector. */
SIMD_INLINE void add_dots(sn_dtype dtype, int vectors, int count, const thin_block *thin, int64_t row, int64_t apart) {
  vector sums[THIN_SUMS];
  const char *first = view_from(thin->matrix, row, 0).at;
  int64_t step = apart * thin->matrix.row, whole = thin->depth / WIDE * WIDE;
  UNROLL for (int i = 0; i < vectors * count; i++) sums[i] = splat(0);
  for (int64_t j = 0; j < whole; j += WIDE) {
    UNROLL for (int i = 0; i < count; i++) {
      vector weights = read_vector(dtype, first, i * step + j);
      UNROLL for (int v = 0; v < vectors; v++) {
        sums[i * vectors + v] = multiply_add(weights, load(thin->x + v * thin->x_row + j), sums[i * vectors + v]);
      }
    }
  }
  real *out = thin->out + row;
  UNROLL for (int i = 0; i < vectors * count; i++) {
    out[i % vectors * thin->out_row + i / vectors * apart] += sum_of_lanes(sums[i]);
  }
  for (int64_t j = whole; j < thin->depth; j++)
    for (int i = 0; i < vectors * count; i++)
      out[i % vectors * thin->out_row + i / vectors * apart] +=
          read_one(dtype, first, i / vectors * step + j) * thin->x[i % vectors * thin->x_row + j];
}

/* Adds `count` dense columns of the matrix, `apart` columns apart, each times its element of each vector. */
SIMD_INLINE void add_columns(sn_dtype dtype, int vectors, int count, const thin_block *thin, int64_t column,
                             int64_t apart) {
  vector factors[THIN_SUMS];
  const char *first = view_from(thin->matrix, 0, column).at;
  real *out = thin->out;
  int64_t step = apart * thin->matrix.column, whole = thin->length / WIDE * WIDE, out_row = thin->out_row;
  UNROLL for (int i = 0; i < vectors * count; i++) {
    factors[i] = splat(thin->x[i / count * thin->x_row + column + i % count * apart]);
  }
  for (int64_t i = 0; i < whole; i += WIDE) {
    UNROLL for (int v = 0; v < vectors; v++) {
      vector sum = splat(0);
      UNROLL for (int j = 0; j < count; j++) {
        sum = multiply_add(read_vector(dtype, first, j * step + i), factors[v * count + j], sum);
      }
      store(out + v * out_row + i, load(out + v * out_row + i) + sum);
    }
  }
  for (int64_t i = whole; i < thin->length; i++)
    for (int j = 0; j < vectors * count; j++)
      out[j / count * out_row + i] +=
          read_one(dtype, first, j % count * step + i) * thin->x[j / count * thin->x_row + column + j % count * apart];
}

/* The lines that are read together lie far apart, so that each is part of one long stream for the prefetcher. */
SIMD_INLINE void add_thin_of(sn_dtype dtype, int vectors, const thin_block *thin) {
  const int count = THIN_SUMS / vectors;
  if (thin->matrix.column == 1 && (thin->depth > 1 || thin->matrix.row != 1)) {
    int64_t apart = thin->length / count;
    for (int64_t row = 0; row < apart; row++) add_dots(dtype, vectors, count, thin, row, apart);
    for (int64_t row = apart * count; row < thin->length; row++) add_dots(dtype, vectors, 1, thin, row, 0);
  } else {
    int64_t apart = thin->depth / count;
    for (int64_t column = 0; column < apart; column++) add_columns(dtype, vectors, count, thin, column, apart);
    for (int64_t column = apart * count; column < thin->depth; column++)
      add_columns(dtype, vectors, 1, thin, column, 0);
  }
}

SIMD_INLINE void add_thin_as(sn_dtype dtype, int64_t vectors, const thin_block *thin) {
  if (vectors == 1) add_thin_of(dtype, 1, thin);
  if (vectors == 2) add_thin_of(dtype, 2, thin);
  if (vectors == 3) add_thin_of(dtype, 3, thin);
  if (vectors == 4) add_thin_of(dtype, 4, thin);
}

static void add_thin(void *out, int64_t out_row, const void *x, int64_t x_row, matrix_view matrix, int64_t vectors,
                     int64_t length, int64_t depth) {
  thin_block thin = {out, x, out_row, x_row, length, depth, matrix};
  FOR_DTYPE(matrix.dtype, add_thin_as, vectors, &thin);
}
