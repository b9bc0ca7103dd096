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
/* Copies of a loop for each constant, and more unrolling, only slow down a build that checks every access. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SPECIALIZED static __attribute__((noinline))
#define UNROLL_DEPTH(pragma)
#else
#define SPECIALIZED SIMD_INLINE
#define UNROLL_DEPTH(pragma) _Pragma(pragma)
#endif

typedef REAL real;
typedef JOIN(v, REAL) vector;
typedef REAL quad __attribute__((vector_size(4 * sizeof(REAL))));

enum {
  WIDE = LANES(real),
  TILE_ROWS = TILE_HEIGHT,
  TILE_VECTORS = PANEL_VECTORS(SIMD_REGISTERS),
  TILE_COLUMNS = TILE_VECTORS * WIDE,
  LINE = 64 / sizeof(real) /* of the cache */
};

/* The elements from one packed strip of a to the next. The extra lines put their beginnings in different cache sets. */
static inline int64_t strip_size(int64_t depth) { return TILE_ROWS * (round_up(depth, 2 * LINE) + LINE / 2); }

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

/* Shuffles are cheap within 16 bytes, so a vector is treated as parts of that size. */
enum { PART = 16 / sizeof(real) };

#if SIMD_BYTES < 64
/* The parts lie `step` elements apart. */
SIMD_INLINE vector load_parts(const real *from, int64_t step) {
#if SIMD_BYTES == 32
  return (vector)_mm256_loadu2_m128((const float *)(from + step), (const float *)from);
#else
  (void)step;
  return load(from);
#endif
}
#endif

/* In each part, the elements of the first or of the second halves of a and b, in turns. */
#define PORTABLE_ZIP_f32(a, b, i) ((vector){(a)[2 * (i)], (b)[2 * (i)], (a)[2 * (i) + 1], (b)[2 * (i) + 1]})
#define PORTABLE_ZIP_f64(a, b, i) ((vector){(a)[i], (b)[i]})
#define X86_f32(name) name##_ps
#define X86_f64(name) name##_pd
SIMD_INLINE vector interleave(vector a, vector b, bool second) {
  if (second)
    return SIMD_PICK(JOIN(X86_, REAL)(_mm512_unpackhi)(a, b), JOIN(X86_, REAL)(_mm256_unpackhi)(a, b),
                     JOIN(vzip2q_, REAL)(a, b), JOIN(PORTABLE_ZIP_, REAL)(a, b, 1));
  return SIMD_PICK(JOIN(X86_, REAL)(_mm512_unpacklo)(a, b), JOIN(X86_, REAL)(_mm256_unpacklo)(a, b),
                   JOIN(vzip1q_, REAL)(a, b), JOIN(PORTABLE_ZIP_, REAL)(a, b, 0));
}

/* Transposes the small square in each part. */
SIMD_INLINE void transpose_parts(vector rows[PART]) {
  vector next[PART];
  UNROLL for (int round = 0; round < PART / 2; round++) {
    UNROLL for (int i = 0; i < PART; i++) next[i] = interleave(rows[i / 2], rows[(i + PART) / 2], i % 2);
    UNROLL for (int i = 0; i < PART; i++) rows[i] = next[i];
  }
}

/* A square of a vector's width. With AVX-512 it has more rows than a set of the cache has lines, so each is read once.
 */
SPECIALIZED void transpose_square(real *to, int64_t to_row, const real *from, int64_t from_row) {
#if SIMD_BYTES == 64
  vector rows[4][PART];
  UNROLL for (int group = 0; group < 4; group++) {
    UNROLL for (int i = 0; i < PART; i++) rows[group][i] = load(from + (group * PART + i) * from_row);
    transpose_parts(rows[group]);
  }
  UNROLL for (int i = 0; i < PART; i++) {
    UNROLL for (int odd = 0; odd < 2; odd++) {
#define EVERY_OTHER(a, b, odd)                                                                                         \
  ((odd) ? _mm512_shuffle_f32x4((__m512)(a), (__m512)(b), 0xdd) : _mm512_shuffle_f32x4((__m512)(a), (__m512)(b), 0x88))
      const __m512 low = EVERY_OTHER(rows[0][i], rows[1][i], odd), high = EVERY_OTHER(rows[2][i], rows[3][i], odd);
      store(to + (odd * PART + i) * to_row, (vector)EVERY_OTHER(low, high, false));
      store(to + ((odd + 2) * PART + i) * to_row, (vector)EVERY_OTHER(low, high, true));
    }
  }
#else
  UNROLL for (int first = 0; first < WIDE; first += PART) {
    vector rows[PART];
    UNROLL for (int i = 0; i < PART; i++) rows[i] = load_parts(from + i * from_row + first, PART * from_row);
    transpose_parts(rows);
    UNROLL for (int i = 0; i < PART; i++) store(to + (first + i) * to_row, rows[i]);
  }
#endif
}

/* The columns of `from` are dense, and at least a vector long. The last square may overlap the one before. */
SIMD_INLINE void pack_transposing(sn_dtype dtype, real *to, int64_t to_row, matrix_view from, int64_t rows,
                                  int64_t columns) {
  for (int64_t column = 0; column < columns; column += WIDE)
    for (int64_t next = 0; next < rows; next += WIDE) {
      int64_t row = min_i64(next, rows - WIDE), first = column * from.column + row;
      if (dtype == REAL_DTYPE && column + WIDE <= columns) {
        transpose_square(to + row * to_row + column, to_row, (const real *)from.at + first, from.column);
        continue;
      }
      real square[WIDE][WIDE];
      for (int i = 0; i < WIDE; i++)
        store(square[i], column + i < columns ? read_vector(dtype, from.at, first + i * from.column) : splat(0));
      transpose_square(to + row * to_row + column, to_row, square[0], WIDE);
    }
}

SPECIALIZED void pack_as(sn_dtype dtype, real *to, int64_t to_row, matrix_view from, int64_t rows, int64_t columns) {
  if (from.column != 1 && from.row == 1 && rows >= WIDE) {
    pack_transposing(dtype, to, to_row, from, rows, columns);
    return;
  }
  int64_t whole = columns / WIDE * WIDE, dense = from.column == 1 ? whole : 0;
  for (int64_t row = 0; row < rows; row++, to += to_row) {
    for (int64_t column = 0; column < dense; column += WIDE)
      store(to + column, read_vector(dtype, from.at, row * from.row + column));
    if (whole < columns) store(to + whole, splat(0));
    for (int64_t column = dense; column < columns; column++)
      to[column] = read_one(dtype, from.at, row * from.row + column * from.column);
  }
}

static void pack(void *to, int64_t to_row, matrix_view from, int64_t rows, int64_t columns) {
  FOR_DTYPE(from.dtype, pack_as, to, to_row, from, rows, columns);
}

SPECIALIZED void unpack_as(sn_dtype dtype, matrix_view to, const real *from, int64_t from_row, int64_t rows,
                           int64_t columns) {
  int64_t whole = to.column == 1 ? columns / WIDE * WIDE : 0;
  for (int64_t row = 0; row < rows; row++, from += from_row) {
    for (int64_t column = 0; column < whole; column += WIDE)
      write_vector(dtype, to.at, row * to.row + column, load(from + column));
    for (int64_t column = whole; column < columns; column++)
      write_one(dtype, to.at, row * to.row + column * to.column, from[column]);
  }
}

/* The columns of `to` are dense, and at least a vector long. The last square may overlap the one before. */
static void unpack_transposing(matrix_view to, const real *from, int64_t from_row, int64_t rows, int64_t columns) {
  real square[WIDE][WIDE];
  for (int64_t column = 0; column < columns; column += WIDE)
    for (int64_t next = 0; next < rows; next += WIDE) {
      const int64_t row = min_i64(next, rows - WIDE), count = min_i64(WIDE, columns - column);
      real *corner = (real *)view_from(to, row, column).at;
      transpose_square(count == WIDE ? corner : square[0], count == WIDE ? to.column : WIDE,
                       from + row * from_row + column, from_row);
      for (int64_t i = 0; i < count % WIDE; i++) store(corner + i * to.column, load(square[i]));
    }
}

static void unpack(matrix_view to, const void *from, int64_t from_row, int64_t rows, int64_t columns) {
  if (to.dtype == REAL_DTYPE && to.column != 1 && to.row == 1 && rows >= WIDE && from_row >= round_up(columns, WIDE))
    unpack_transposing(to, from, from_row, rows, columns);
  else
    FOR_DTYPE(to.dtype, unpack_as, to, from, from_row, rows, columns);
}

/* A row of tiles. `ahead` is the next strip of a, which is only prefetched: `ahead_share` rows by each tile. */
typedef struct {
  const real *a, *b, *start, *ahead;
  real *c;
  int64_t tiles, start_row, c_row, b_panel, ahead_row, ahead_share;
} strip;

typedef void strip_loop(const block_product *block, const strip *at);

typedef struct {
  int64_t a_row, a_column, b_row;
} tile_strides;

SIMD_INLINE void add_products(int rows, int vectors, const real *a, int64_t a_row, const real *b,
                              vector sums[TILE_ROWS][TILE_VECTORS]) {
  vector across[TILE_VECTORS];
  UNROLL for (int64_t j = 0; j < vectors; j++) across[j] = load(b + j * WIDE);
  UNROLL for (int i = 0; i < rows; i++) {
    vector down = splat(a[i * a_row]);
    UNROLL for (int j = 0; j < vectors; j++) sums[i][j] = multiply_add(down, across[j], sums[i][j]);
  }
}

/* A block of constant size, whose sums stay in registers. */
SIMD_INLINE void multiply_tile(int rows, int vectors, bool unroll_far, tile_strides by, int64_t depth, const real *a,
                               const real *b, vector sums[TILE_ROWS][TILE_VECTORS]) {
  /* Unrolled by hand, these loops make GCC spill sums. */
  if (unroll_far) { /* NOLINT(bugprone-branch-clone): the pragmas differ */
    UNROLL_DEPTH("GCC unroll 8")
    for (; depth > 0; depth--, a += by.a_column, b += by.b_row) add_products(rows, vectors, a, by.a_row, b, sums);
  } else {
    UNROLL_DEPTH("GCC unroll 2")
    for (; depth > 0; depth--, a += by.a_column, b += by.b_row) add_products(rows, vectors, a, by.a_row, b, sums);
  }
}

/* Keeps the compiler from holding a register for each row's address through the loop over the depth. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

SPECIALIZED void grant_wishes(wish_list *list) {
  for (int64_t share = list->share; share > 0 && list->count;) {
    __auto_type part = &list->parts[list->count - 1];
    int64_t asked = part->asked;
    for (; asked < part->bytes && share > 0; asked += LINE_BYTES, share--) __builtin_prefetch(part->at + asked, 0, 2);
    part->asked = asked < part->bytes ? asked : 0;
    if (asked < part->bytes) return;
    if (--part->rows)
      part->at += part->step;
    else
      list->count--;
  }
}

/* The rows of a strip are too short for the processor to see them coming, so each tile asks for some of the next's. */
SPECIALIZED void ask_ahead(const strip *at, int64_t tile, int64_t begin, int64_t end) {
  int64_t first = tile * at->ahead_share, last = min_i64(first + at->ahead_share, TILE_ROWS);
  for (int64_t row = first; row < last; row++)
    for (int64_t i = begin; i < end; i += LINE) __builtin_prefetch(at->ahead + row * at->ahead_row + i, 0, 2);
}

SIMD_INLINE void multiply_strip(int rows, int vectors, bool unroll_far, tile_strides by, const block_product *block,
                                const strip *at) {
  for (int64_t tile = 0; tile < at->tiles; tile++) {
    const bool wishes = block->wishes && block->wishes->count;
    const int64_t segment = wishes ? SEGMENT_DEPTH : at->ahead_share > 1 ? 2 * SEGMENT_DEPTH : block->depth;
    real *c = at->c + tile * TILE_COLUMNS;
    UNROLL for (int i = 0; i < rows; i++) {
      UNROLL for (int j = 0; j < vectors * WIDE; j += LINE) __builtin_prefetch(c + i * at->c_row + j, 1);
    }
    vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int i = 0; i < rows; i++) { UNROLL for (int j = 0; j < vectors; j++) sums[i][j] = splat(0); }
    const real *b = at->b + tile * at->b_panel;
    for (int64_t done = 0; done < block->depth; done += segment) {
      int64_t depth = min_i64(segment, block->depth - done);
      ask_ahead(at, tile, done, done + depth);
      if (wishes) grant_wishes(block->wishes);
      multiply_tile(rows, vectors, unroll_far, by, depth, at->a + done * by.a_column, b + done * by.b_row, sums);
    }
    OPAQUE(c);
    const real *start = at->start ? at->start + tile * TILE_COLUMNS : NULL;
    int64_t c_row = at->c_row, start_row = at->start_row;
    if (start) {
      UNROLL for (int i = 0; i < rows; i++, start += start_row) {
        OPAQUE(start);
        UNROLL for (int64_t j = 0; j < vectors; j++) sums[i][j] += load(start + j * WIDE);
      }
    }
    UNROLL for (int i = 0; i < rows; i++, c += c_row) {
      OPAQUE(c);
      UNROLL for (int64_t j = 0; j < vectors; j++) store(c + j * WIDE, sums[i][j]);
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
  static void multiply_##rows##_by_##vectors(const block_product *block, const strip *at) {                            \
    multiply_strip(rows, vectors, false, (tile_strides){block->a_row, block->a_column, block->b_row}, block, at);      \
  }
TILES(X)
#undef X

#define X(rows, vectors) [(rows)-1][(vectors)-1] = multiply_##rows##_by_##vectors,
static strip_loop *const strips[TILE_ROWS][TILE_VECTORS] = {TILES(X)};
#undef X

/* With constant strides the loop is little but loads and multiply-adds, which counts where two threads share a core. */
static void multiply_rows_by_panels(const block_product *block, const strip *at) {
  multiply_strip(TILE_ROWS, TILE_VECTORS, true, (tile_strides){block->a_row, 1, TILE_COLUMNS}, block, at);
}

static void multiply_strips_by_panels(const block_product *block, const strip *at) {
  multiply_strip(TILE_ROWS, TILE_VECTORS, true, (tile_strides){1, TILE_ROWS, TILE_COLUMNS}, block, at);
}

static void multiply_rows_by_rows(const block_product *block, const strip *at) {
  multiply_strip(TILE_ROWS, TILE_VECTORS, true, (tile_strides){block->a_row, 1, block->b_row}, block, at);
}

static strip_loop *loop_for(const block_product *block, int64_t rows) {
  if (rows == TILE_ROWS && block->b_row == TILE_COLUMNS) {
    if (block->a_in_strips) return multiply_strips_by_panels;
    if (block->a_column == 1) return multiply_rows_by_panels;
  }
  if (rows == TILE_ROWS && block->a_column == 1) return multiply_rows_by_rows;
  return strips[rows - 1][TILE_VECTORS - 1];
}

/* to = start + sums, for a row that ends inside a vector. `start` may be NULL. */
SIMD_INLINE void finish_row(real *to, const real *start, const real *sums, int64_t columns) {
  int64_t j = 0;
  for (; j + WIDE <= columns; j += WIDE) store(to + j, start ? load(start + j) + load(sums + j) : load(sums + j));
#ifdef SIMD_AVX512
  const __mmask64 bytes = ((__mmask64)1 << (size_t)(columns - j) * sizeof(real)) - 1;
  const vector last = start ? (vector)_mm512_maskz_loadu_epi8(bytes, start + j) + load(sums + j) : load(sums + j);
  _mm512_mask_storeu_epi8(to + j, bytes, (__m512i)last);
#else
  for (; j < columns; j++) to[j] = start ? start[j] + sums[j] : sums[j];
#endif
}

/* What is left of a strip after its whole tiles. If that ends inside a vector, it goes through a buffer. */
static void multiply_rest(const block_product *block, strip at, int64_t rows) {
  int64_t done = at.tiles * TILE_COLUMNS, columns = block->columns - done;
  real sums[TILE_ROWS][TILE_COLUMNS], *c = at.c + done;
  const real *start = at.start ? at.start + done : NULL;
  if (at.tiles) at.ahead_share = 0;
  at.b += at.tiles * at.b_panel, at.c = c, at.start = start, at.tiles = 1;
  if (columns % WIDE) at.c = sums[0], at.c_row = TILE_COLUMNS, at.start = NULL;
  strips[rows - 1][(columns - 1) / WIDE](block, &at);
  for (int64_t i = 0; i < rows && columns % WIDE; i++)
    finish_row(c + i * block->c_row, start ? start + i * at.start_row : NULL, sums[i], columns);
}

static void multiply(const block_product *block) {
  int64_t a_step = block->a_in_strips ? strip_size(block->depth) / TILE_ROWS : block->a_row;
  /* One tile of whole vectors, narrower than a panel, has no rest. */
  const bool is_narrow = block->columns > 0 && block->columns < TILE_COLUMNS && block->columns % WIDE == 0;
  strip at = {.b = block->b,
              .tiles = is_narrow ? 1 : block->columns / TILE_COLUMNS,
              .start_row = block->start_row,
              .c_row = block->c_row,
              .b_panel = block->b_panel ? block->b_panel : TILE_COLUMNS,
              .ahead_row = a_step};
  at.ahead_share = block->a_is_far ? divide_up(TILE_ROWS, max_i64(at.tiles, 1)) : 0;
  for (int64_t row = 0, rows = 0; row < block->rows; row += rows) {
    int64_t left = block->rows - row;
    /* One or two rows have too few sums to hide the latency, so they share with the strip before. */
    rows = left <= TILE_ROWS ? left : left <= TILE_ROWS + 2 && !block->a_in_strips ? 4 : TILE_ROWS;
    at.a = (const real *)block->a + row * a_step;
    at.ahead = at.a + rows * a_step;
    at.c = (real *)block->c + row * block->c_row;
    if (block->start) at.start = (const real *)block->start + row * block->start_row;
    if (is_narrow) {
      strips[rows - 1][block->columns / WIDE - 1](block, &at);
      continue;
    }
    if (at.tiles) loop_for(block, rows)(block, &at);
    if (block->columns % TILE_COLUMNS) multiply_rest(block, at, rows);
  }
}

typedef struct {
  real *out;
  const real *x;
  int64_t out_row, x_row, length, depth;
  matrix_view matrix;
} thin_block;

enum { THIN_SUMS = 8, LONG = WIDE < 4 ? 4 : WIDE };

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

SPECIALIZED void add_thin_as(sn_dtype dtype, int64_t vectors, const thin_block *thin) {
  if (vectors == 1) add_thin_of(dtype, 1, thin);
  if (vectors == 2) add_thin_of(dtype, 2, thin);
  if (vectors == 3) add_thin_of(dtype, 3, thin);
  if (vectors == 4) add_thin_of(dtype, 4, thin);
}

enum { DOT_VECTORS = 6, DOT_ROWS = SIMD_REGISTERS / 8, MOST_DOTTED = 3 * WIDE / 4 };

/* The dot products of DOT_ROWS rows with DOT_VECTORS vectors; past the last of either, that one is repeated. Meanwhile
 * it asks for `asked` rows from `ahead` on. */
static void add_tile_of_dots(const thin_block *thin, int64_t row, int64_t first, int64_t vectors, const real *ahead,
                             int64_t asked) {
  const real *rows[DOT_ROWS], *x[DOT_VECTORS];
  vector sums[DOT_VECTORS][DOT_ROWS];
  UNROLL for (int i = 0; i < DOT_ROWS; i++) rows[i] =
      (real *)view_from(thin->matrix, min_i64(row + i, thin->length - 1), 0).at;
  UNROLL for (int v = 0; v < DOT_VECTORS; v++) {
    x[v] = thin->x + min_i64(first + v, vectors - 1) * thin->x_row;
    UNROLL for (int i = 0; i < DOT_ROWS; i++) sums[v][i] = splat(0);
  }
  const int64_t whole = thin->depth / WIDE * WIDE, step = thin->matrix.row;
  for (int64_t j = 0; j < whole; j += WIDE) {
    vector weights[DOT_ROWS];
    UNROLL for (int i = 0; i < DOT_ROWS; i++) {
      if (i < asked) __builtin_prefetch(ahead + i * step + j, 0, 2);
      weights[i] = load(rows[i] + j);
    }
    UNROLL for (int v = 0; v < DOT_VECTORS; v++) {
      const vector factors = load(x[v] + j);
      UNROLL for (int i = 0; i < DOT_ROWS; i++) sums[v][i] = multiply_add(weights[i], factors, sums[v][i]);
    }
  }
  real totals[DOT_VECTORS][DOT_ROWS];
  UNROLL for (int v = 0; v < DOT_VECTORS; v++) {
    UNROLL for (int i = 0; i < DOT_ROWS; i++) totals[v][i] = sum_of_lanes(sums[v][i]);
  }
  for (int64_t j = whole; j < thin->depth; j++)
    for (int v = 0; v < DOT_VECTORS; v++)
      for (int i = 0; i < DOT_ROWS; i++) totals[v][i] += rows[i][j] * x[v][j];
  for (int64_t v = 0; v < min_i64(DOT_VECTORS, vectors - first); v++)
    for (int64_t i = 0; i < min_i64(DOT_ROWS, thin->length - row); i++)
      thin->out[(first + v) * thin->out_row + row + i] += totals[v][i];
}

/* For up to MOST_DOTTED vectors, and a matrix of the element type with dense rows. */
static void add_many_dots(const thin_block *thin, int64_t vectors) {
  const int64_t lead = 2 * DOT_ROWS, asked = vectors > DOT_VECTORS ? DOT_ROWS / 2 : DOT_ROWS;
  for (int64_t row = 0; row < thin->length; row += DOT_ROWS)
    for (int64_t first = 0, ahead = row + lead; first < vectors; first += DOT_VECTORS, ahead += asked) {
      const bool exists = ahead + asked <= thin->length;
      add_tile_of_dots(thin, row, first, vectors, (real *)view_from(thin->matrix, exists ? ahead : 0, 0).at,
                       exists ? asked : 0);
    }
}

static void add_thin(void *out, int64_t out_row, const void *x, int64_t x_row, matrix_view matrix, int64_t vectors,
                     int64_t length, int64_t depth) {
  thin_block thin = {out, x, out_row, x_row, length, depth, matrix};
  if ((int)MOST_DOTTED > THIN_MOST_VECTORS && vectors > THIN_MOST_VECTORS)
    add_many_dots(&thin, vectors);
  else
    FOR_DTYPE(matrix.dtype, add_thin_as, vectors, &thin);
}
