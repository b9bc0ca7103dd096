/* How the operands of a matrix product are laid out for the inner loops. */
#include "cpu/vector/product_blocks.h"

enum {
  CHUNK_ROWS = 8, /* dense rows that are packed from end to end before the next are */
  /* An operand that spans so few elements is read where it lies, unless it is a b that many rows of a meet. */
  SMALL_SPAN = (SIMD_BYTES == 64 ? 128 << 10 : 32 << 10) / sizeof(real),
  FEW_ROWS = SIMD_BYTES == 64 ? 128 : 64
};

/* Cuts dense rows into panels of `width`, which lie `panel` elements apart. Returns the columns done, which are whole
 * panels. */
SPECIALIZED int64_t cut_rows(sn_dtype dtype, int width, real *to, int64_t panel, matrix_view from, int64_t rows,
                             int64_t columns) {
  const int read = (width + WIDE - 1) / WIDE * WIDE;
  int64_t panels = columns < read ? 0 : (columns - read) / width + 1, size = (int64_t)dtype_size(dtype);
  for (int64_t first = 0; first < rows; first += CHUNK_ROWS) {
    int64_t count = min_i64(CHUNK_ROWS, rows - first),
            ahead = first + count + CHUNK_ROWS <= rows ? CHUNK_ROWS * from.row * size : 0;
    for (int64_t i = 0; i < panels; i++) {
      real *at = to + i * panel + first * width;
      const char *source = from.at + (first * from.row + i * width) * size;
      for (int64_t left = count; left > 0; left--, at += width, source += from.row * size) {
        __builtin_prefetch(source + ahead, 0, 2);
        UNROLL for (int j = 0; j < read; j += WIDE) store(at + j, read_vector(dtype, source, j));
      }
    }
  }
  return panels * width;
}

static int64_t panel_size(int64_t depth) { return depth * TILE_COLUMNS + LINE; }

static void pack_panels(real *to, matrix_view b, int64_t depth, int64_t columns) {
  int64_t column =
      b.column == 1 ? FOR_DTYPE(b.dtype, cut_rows, TILE_COLUMNS, to, panel_size(depth), b, depth, columns) : 0;
  for (; column < columns; column += TILE_COLUMNS)
    pack(to + column / TILE_COLUMNS * panel_size(depth), TILE_COLUMNS, view_from(b, 0, column), depth,
         min_i64(TILE_COLUMNS, columns - column));
}

/* For an a whose columns are dense. */
SPECIALIZED void pack_strips_as(sn_dtype dtype, real *to, matrix_view a, int64_t rows, int64_t depth) {
  int64_t size = strip_size(depth);
  for (int64_t row = cut_rows(dtype, TILE_ROWS, to, size, view_transposed(a), depth, rows); row < rows; row++) {
    real *at = to + row / TILE_ROWS * size + row % TILE_ROWS;
    for (int64_t i = 0; i < depth; i++) at[i * TILE_ROWS] = read_one(dtype, a.at, row + i * a.column);
  }
}

static bool has_usable_rows(matrix_view view) { return view.dtype == REAL_DTYPE && view.column == 1; }

/* Gives the block its a. A copy goes to `packed`, unless it `is_there` from earlier columns. */
static void take_a(block_product *block, matrix_view a, real *packed, bool is_there) {
  block->a_is_far = is_there;
  if (has_usable_rows(a)) {
    block->a = a.at, block->a_row = a.row, block->a_column = 1, block->a_is_far = true;
  } else if (a.dtype == REAL_DTYPE && a.row == 1 && a.column > 0 && block->depth * a.column <= SMALL_SPAN) {
    block->a = a.at, block->a_row = 1, block->a_column = a.column, block->a_is_far = false;
  } else if (a.column == 1) {
    block->a = packed, block->a_row = strip_size(block->depth) / TILE_ROWS, block->a_column = 1;
    if (!is_there) pack(packed, block->a_row, a, block->rows, block->depth);
  } else {
    block->a = packed, block->a_row = 1, block->a_column = TILE_ROWS, block->a_in_strips = true;
    if (!is_there) FOR_DTYPE(a.dtype, pack_strips_as, packed, a, block->rows, block->depth);
  }
}

/* Gives the block its b, which `rows` rows of a will meet. */
static void take_b(block_product *block, matrix_view b, real *packed, int64_t rows) {
  if (has_usable_rows(b) && block->columns % WIDE == 0 && block->depth * b.row <= SMALL_SPAN && rows <= FEW_ROWS) {
    block->b = b.at, block->b_row = b.row, block->b_panel = 0;
  } else {
    block->b = packed, block->b_row = TILE_COLUMNS, block->b_panel = panel_size(block->depth);
    pack_panels(packed, b, block->depth, block->columns);
  }
}
