/* Whole matrix products for the element type REAL: how they are cut into tasks, and into blocks that fit the caches. */
#include "cpu/vector/product_blocks.h"

#include <math.h>

/* A strip of a, a tile high, stays in the first-level cache while a packed block of b streams from the second. The rows
 * of a packed a are a little longer than the block is deep, so that they fall into different cache sets. */
enum {
  BLOCK_ROWS = 8 * TILE_ROWS,
  BLOCK_DEPTH = 256,
  BLOCK_COLUMNS = (SIMD_BYTES == 64 ? 2048 : 1024) / sizeof(real),
  PACKED_A_ROW = BLOCK_DEPTH + 16,
  PACKED_B_CHUNK = 8,             /* rows of a row-major b that are packed across all panels before the next are */
  HALF_PIECE_ROWS = 384,          /* of the f32 sums that are kept for a result in halves */
  SMALL_B = 32768 / sizeof(real), /* elements that are read where they lie */
  THIN_LENGTH = 4096,
  THIN_DEPTH = 8192
};

typedef struct {
  real b[BLOCK_DEPTH * BLOCK_COLUMNS], a[BLOCK_ROWS * PACKED_A_ROW], bias[BLOCK_COLUMNS];
  real sums[]; /* for halves */
} block_scratch;

static matrix_view batch_view(char *at, int64_t dtype, const matrix_strides *strides, int64_t batch) {
  return (matrix_view){at + batch * strides->batch * (int64_t)dtype_size(dtype), dtype, strides->row, strides->column};
}

/* The size of the fewest equal parts, in multiples of `unit`, that are no larger than `most`. */
static int64_t even_part(int64_t whole, int64_t most, int64_t unit) {
  return round_up(divide_up(whole, divide_up(whole, most)), unit);
}

static void pack_panels(real *to, matrix_view b, int64_t depth, int64_t columns) {
  int64_t chunk = b.column == 1 ? PACKED_B_CHUNK : depth;
  for (int64_t row = 0; row < depth; row += chunk)
    for (int64_t column = 0; column < columns; column += TILE_COLUMNS)
      pack(to + column * depth + row * TILE_COLUMNS, TILE_COLUMNS, view_from(b, row, column),
           min_i64(chunk, depth - row), min_i64(TILE_COLUMNS, columns - column));
}

/* `block` lacks only its a. */
static void multiply_by_packed(block_product block, matrix_view a, real *packed) {
  block.a_column = 1;
  if (a.dtype == REAL_DTYPE && a.column == 1) {
    block.a = a.at, block.a_row = a.row, block.a_is_far = true;
    multiply(&block);
    return;
  }
  block.a = packed, block.a_row = PACKED_A_ROW;
  for (int64_t row = 0; row < block.rows; row += BLOCK_ROWS) {
    block_product strip = block;
    strip.rows = min_i64(BLOCK_ROWS, block.rows - row);
    strip.c = (real *)block.c + row * block.c_row;
    if (block.start) strip.start = (const real *)block.start + row * block.start_row;
    pack(packed, PACKED_A_ROW, view_from(a, row, 0), strip.rows, block.depth);
    multiply(&strip);
  }
}

/* At most BLOCK_COLUMNS of the result. */
static void run_columns(matrix_view a, matrix_view b, matrix_view bias, matrix_view out, block_product block,
                        block_scratch *scratch) {
  bool direct = out.dtype == REAL_DTYPE;
  int64_t depth = block.depth, step = even_part(depth, BLOCK_DEPTH, 16);
  bool in_place = direct && b.column == 1 && block.columns % WIDE == 0 && depth * b.row <= SMALL_B;
  block.b = scratch->b, block.b_row = TILE_COLUMNS;
  block.c = direct ? (real *)out.at : scratch->sums, block.c_row = direct ? out.row : BLOCK_COLUMNS;
  if (bias.at) {
    pack(scratch->bias, 0, bias, 1, block.columns);
    block.start = scratch->bias;
  }
  for (int64_t done = 0; done < depth; done += step) {
    block.depth = min_i64(step, depth - done);
    if (in_place) {
      block.b = view_from(b, done, 0).at, block.b_row = b.row;
    } else {
      block.b_panel = block.depth * TILE_COLUMNS;
      pack_panels(scratch->b, view_from(b, done, 0), block.depth, block.columns);
    }
    multiply_by_packed(block, view_from(a, 0, done), scratch->a);
    block.start = block.c, block.start_row = block.c_row;
  }
  if (!direct) unpack(out, scratch->sums, BLOCK_COLUMNS, block.rows, block.columns);
}

static void run_piece(const product_run *run, int64_t batch, int64_t row, int64_t first, block_scratch *scratch) {
  const matmul_problem *problem = &run->schedule->problem;
  matrix_view a = view_from(batch_view(run->a, problem->dtype, &problem->a, batch), row, 0);
  matrix_view b = batch_view(run->b, problem->dtype, &problem->b, batch), bias = {run->bias, problem->dtype, 0, 1};
  matrix_view out =
      batch_view(run->out, problem->dtype, &(matrix_strides){problem->m * problem->n, problem->n, 1}, batch);
  block_product block = {.rows = min_i64(run->schedule->piece_rows, problem->m - row), .depth = problem->k};
  int64_t end = min_i64(first + run->schedule->piece_columns, problem->n);
  int64_t step = even_part(end - first, BLOCK_COLUMNS, TILE_COLUMNS);
  for (int64_t column = first; column < end; column += step) {
    block.columns = min_i64(step, end - column);
    run_columns(a, view_from(b, 0, column), bias.at ? view_from(bias, 0, column) : bias, view_from(out, row, column),
                block, scratch);
  }
}

static int64_t thin_x_row(const thin_problem *thin) { return round_up(min_i64(thin->depth, THIN_DEPTH), WIDE); }

static void run_thin_piece(const product_run *run, int64_t batch, int64_t first, real *scratch) {
  const thin_problem *thin = &run->schedule->thin;
  int64_t dtype = run->schedule->problem.dtype, sums_row = run->schedule->piece_columns;
  int64_t length = min_i64(sums_row, thin->length - first);
  matrix_view x = batch_view(thin->swapped ? run->b : run->a, dtype, &thin->x, batch);
  matrix_view matrix = batch_view(thin->swapped ? run->a : run->b, dtype, &thin->matrix, batch);
  real *sums = scratch, *packed = scratch + thin->vectors * sums_row;
  if (run->bias)
    pack(sums, sums_row, view_from(batch_view(run->bias, dtype, &thin->bias, 0), 0, first), thin->vectors, length);
  else
    memset(sums, 0, (size_t)(thin->vectors * sums_row) * sizeof(real));
  for (int64_t done = 0; done < thin->depth; done += THIN_DEPTH) {
    int64_t depth = min_i64(THIN_DEPTH, thin->depth - done);
    pack(packed, thin_x_row(thin), view_from(x, 0, done), thin->vectors, depth);
    add_thin(sums, sums_row, packed, thin_x_row(thin), view_from(matrix, first, done), thin->vectors, length, depth);
  }
  unpack(view_from(batch_view(run->out, dtype, &thin->out, batch), 0, first), sums, sums_row, thin->vectors, length);
}

static void run_tasks(void *context, int64_t begin, int64_t end, int thread) {
  const product_run *run = context;
  const product_schedule *schedule = run->schedule;
  void *scratch = run->scratch + thread * schedule->thread_scratch;
  for (int64_t task = begin; task < end; task++) {
    int64_t column = task % schedule->column_pieces * schedule->piece_columns, rest = task / schedule->column_pieces;
    if (schedule->is_thin)
      run_thin_piece(run, rest, column, scratch);
    else
      run_piece(run, rest / schedule->row_pieces, rest % schedule->row_pieces * schedule->piece_rows, column, scratch);
  }
}

/* The grid whose busiest thread has the least to do, where packing an element costs as much as PACKING products. */
static void choose_grid(product_schedule *schedule) {
  enum { PACKING = 8 };
  const matmul_problem *problem = &schedule->problem;
  int64_t least_rows = problem->dtype == REAL_DTYPE ? 1 : divide_up(problem->m, HALF_PIECE_ROWS);
  double best = INFINITY;
  for (int64_t down = least_rows; down < least_rows + schedule->threads; down++)
    for (int64_t across = 1; across <= schedule->threads; across++) {
      int64_t rows = round_up(divide_up(problem->m, down), TILE_ROWS);
      int64_t columns = round_up(divide_up(problem->n, across), TILE_COLUMNS);
      int64_t pieces = problem->batch * divide_up(problem->m, rows) * divide_up(problem->n, columns);
      double cost =
          (double)divide_up(pieces, schedule->threads) * (double)(rows + PACKING) * ((double)columns + PACKING / 2.0);
      if (cost < best) best = cost, schedule->piece_rows = rows, schedule->piece_columns = columns;
    }
  schedule->row_pieces = divide_up(problem->m, schedule->piece_rows);
  schedule->column_pieces = divide_up(problem->n, schedule->piece_columns);
}

static void make_schedule(product_schedule *schedule) {
  const thin_problem *thin = &schedule->thin;
  int64_t bytes = sizeof(block_scratch);
  schedule->is_thin = thin_problem_of(&schedule->problem, &schedule->thin);
  if (schedule->is_thin) {
    int64_t sharing = divide_up(schedule->threads, schedule->problem.batch);
    schedule->piece_columns = even_part(divide_up(thin->length, sharing), THIN_LENGTH, 16);
    schedule->column_pieces = divide_up(thin->length, schedule->piece_columns);
    schedule->row_pieces = 1;
    bytes = thin->vectors * (schedule->piece_columns + thin_x_row(thin)) * (int64_t)sizeof(real);
  } else {
    choose_grid(schedule);
    if (schedule->problem.dtype != REAL_DTYPE) bytes += schedule->piece_rows * BLOCK_COLUMNS * (int64_t)sizeof(real);
  }
  schedule->thread_scratch = round_up(bytes, MEMORY_ALIGNMENT);
}

#define TABLE_NAME(name) SIMD_NAME(name)
const product_loops TABLE_NAME(JOIN(products_, REAL)) = {pack, unpack, multiply, add_thin, make_schedule, run_tasks};
