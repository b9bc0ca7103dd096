/* Whole matrix products for the element type REAL: how they are cut into tasks, and into blocks that fit the caches. */
#include "cpu/balance.h"
#include "cpu/vector/product_blocks.h"

#include <math.h>

/* A strip of a, a tile high, stays in the first-level cache while a packed block of b streams from the second. */
enum {
  BLOCK_DEPTH = 256,
  BLOCK_COLUMNS = (SIMD_BYTES == 64 ? 2048 : 1024) / sizeof(real),
  PACKED_ROWS = 88 * TILE_ROWS, /* the most of a that are packed at once */
  CLAIMED_PRODUCTS = 1 << 19,
  PACKED_CLAIM = 16 * TILE_ROWS, /* that a thread takes on at a time */
  CHUNK_ROWS = 8,                /* dense rows that are packed from end to end before the next are */
  KEPT_ROWS = 384,               /* the most sums that are kept in scratch */
  KEPT_COLUMNS = 512,
  SMALL_B = 32768 / sizeof(real), /* elements that are read where they lie */
  MOST_SHARED_BYTES = 4 << 20,    /* of the sums for all but the first share of the depth */
  PAGE_BYTES = 4096,              /* between two threads' scratch, since prefetchers run on to the end of a page */
  THIN_LENGTH = 4096,
  THIN_DEPTH = 8192
};

static matrix_view batch_view(char *at, int64_t dtype, const matrix_strides *strides, int64_t batch) {
  return (matrix_view){at + batch * strides->batch * (int64_t)dtype_size(dtype), dtype, strides->row, strides->column};
}

/* The size of the fewest equal parts, in multiples of `unit`, that are no larger than `most`. */
static int64_t even_part(int64_t whole, int64_t most, int64_t unit) {
  return round_up(divide_up(whole, divide_up(whole, most)), unit);
}

/* Cuts dense rows into panels of `width`, which lie `panel` elements apart. Returns the columns done, which are whole
 * panels. */
SIMD_INLINE int64_t cut_rows(sn_dtype dtype, int width, real *to, int64_t panel, matrix_view from, int64_t rows,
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
SIMD_INLINE void pack_strips_as(sn_dtype dtype, real *to, matrix_view a, int64_t rows, int64_t depth) {
  int64_t size = strip_size(depth);
  for (int64_t row = cut_rows(dtype, TILE_ROWS, to, size, view_transposed(a), depth, rows); row < rows; row++) {
    real *at = to + row / TILE_ROWS * size + row % TILE_ROWS;
    for (int64_t i = 0; i < depth; i++) at[i * TILE_ROWS] = read_one(dtype, a.at, row + i * a.column);
  }
}

static bool reads_a_in_place(const matmul_problem *problem) {
  return problem->dtype == REAL_DTYPE && problem->a.column == 1;
}

/* Gives the block its a. A copy goes to `packed`, unless it `is_there` from earlier columns. */
static void take_a(block_product *block, matrix_view a, real *packed, bool is_there) {
  block->a_is_far = is_there;
  if (a.dtype == REAL_DTYPE && a.column == 1) {
    block->a = a.at, block->a_row = a.row, block->a_column = 1, block->a_is_far = true;
  } else if (a.column == 1) {
    block->a = packed, block->a_row = strip_size(block->depth) / TILE_ROWS, block->a_column = 1;
    if (!is_there) pack(packed, block->a_row, a, block->rows, block->depth);
  } else {
    block->a = packed, block->a_row = 1, block->a_column = TILE_ROWS, block->a_in_strips = true;
    if (!is_there) FOR_DTYPE(a.dtype, pack_strips_as, packed, a, block->rows, block->depth);
  }
}

static void take_b(block_product *block, matrix_view b, real *packed) {
  if (b.dtype == REAL_DTYPE && b.column == 1 && block->columns % WIDE == 0 && block->depth * b.row <= SMALL_B) {
    block->b = b.at, block->b_row = b.row, block->b_panel = 0;
  } else {
    block->b = packed, block->b_row = TILE_COLUMNS, block->b_panel = panel_size(block->depth);
    pack_panels(packed, b, block->depth, block->columns);
  }
}

/* Whether a piece's running sums are kept in scratch: those of halves, and small ones that lie beside another thread's.
 */
static bool keeps_sums(const product_schedule *schedule) {
  return schedule->problem.dtype != REAL_DTYPE ||
         (schedule->column_pieces > 1 && schedule->piece_depth > BLOCK_DEPTH &&
          schedule->piece_rows * schedule->piece_columns <= KEPT_ROWS * KEPT_COLUMNS);
}

/* Where each part of a thread's scratch begins, in elements. The packed b is first. */
typedef struct {
  int64_t a, bias, sums, end;
} scratch_layout;

static scratch_layout layout_for(const product_schedule *schedule) {
  const matmul_problem *problem = &schedule->problem;
  int64_t depth = min_i64(problem->k, BLOCK_DEPTH), columns = min_i64(schedule->piece_columns, BLOCK_COLUMNS);
  scratch_layout at = {.a = columns / TILE_COLUMNS * panel_size(depth)};
  at.bias =
      at.a +
      (reads_a_in_place(problem) ? 0 : round_up(divide_up(schedule->piece_rows, TILE_ROWS) * strip_size(depth), LINE));
  at.sums = at.bias + columns;
  at.end = at.sums + (keeps_sums(schedule) ? schedule->piece_rows * schedule->piece_columns : 0);
  return at;
}

static int64_t share_bytes(const product_schedule *schedule) {
  const matmul_problem *problem = &schedule->problem;
  return round_up(problem->batch * problem->m * problem->n * (int64_t)sizeof(real), MEMORY_ALIGNMENT);
}

/* out = bias + a b, for a part of the whole product. A stage multiplies by one block of b. */
typedef struct {
  matrix_view a, b, bias, out, sums;
  int64_t rows, columns, depth;
  int64_t across, deep, column_blocks; /* the size of a block, and how many lie side by side */
  real *packed_a, *packed_b, *packed_bias;
} piece;

typedef struct {
  int64_t column, done, columns, depth;
} block_place;

static block_place place_of(const piece *part, int64_t stage) {
  int64_t column = stage % part->column_blocks * part->across, done = stage / part->column_blocks * part->deep;
  return (block_place){column, done, min_i64(part->across, part->columns - column),
                       min_i64(part->deep, part->depth - done)};
}

static void run_stage(const piece *part, const assignment *rows, bool has_a, work_share *own) {
  const block_place at = place_of(part, rows->stage);
  matrix_view to = at.done + at.depth == part->depth && part->out.dtype == REAL_DTYPE ? part->out : part->sums;
  block_product block = {.columns = at.columns, .depth = at.depth, .c_row = to.row};
  if (!at.done && part->bias.at) {
    pack(part->packed_bias, 0, view_from(part->bias, 0, at.column), 1, at.columns);
    block.start = part->packed_bias;
  }
  take_b(&block, view_from(part->b, at.done, at.column), part->packed_b);
  /* Packing wants long runs of a, and otherwise short claims leave more for a helper to take. */
  bool packs = !has_a && !(part->a.dtype == REAL_DTYPE && part->a.column == 1);
  int64_t wanted = packs ? PACKED_CLAIM : round_up(divide_up(CLAIMED_PRODUCTS, at.columns * at.depth), 2 * TILE_ROWS);
  for (int64_t row = 0; (block.rows = claim_rows(own, wanted, &row)) > 0;) {
    int64_t place = part->column_blocks > 1 ? row / TILE_ROWS * strip_size(at.depth) : 0;
    take_a(&block, view_from(part->a, row, at.done), part->packed_a + place, has_a);
    block.c = view_from(to, row, at.column).at;
    if (at.done) block.start = view_from(part->sums, row, at.column).at, block.start_row = part->sums.row;
    multiply(&block);
  }
}

/* The result for the first share of the depth, and otherwise sums that are added to it afterwards. */
static char *result_of_share(const product_run *run, int64_t share) {
  const product_schedule *schedule = run->schedule;
  if (!share) return run->out;
  return run->scratch + schedule->threads * schedule->thread_scratch + (share - 1) * share_bytes(schedule);
}

static piece piece_of(const product_run *run, int64_t task, real *scratch) {
  const product_schedule *s = run->schedule;
  const matmul_problem *p = &s->problem;
  int64_t column = task % s->column_pieces * s->piece_columns,
          row = task / s->column_pieces % s->row_pieces * s->piece_rows;
  int64_t sheet = task / s->column_pieces / s->row_pieces, batch = sheet % p->batch, share = sheet / p->batch;
  int64_t done = share * s->piece_depth;
  matrix_view out = batch_view(result_of_share(run, share), p->dtype, &(matrix_strides){p->m * p->n, p->n, 1}, batch);
  piece part = {.a = view_from(batch_view(run->a, p->dtype, &p->a, batch), row, done),
                .b = view_from(batch_view(run->b, p->dtype, &p->b, batch), done, column),
                .out = view_from(out, row, column),
                .rows = min_i64(s->piece_rows, p->m - row),
                .columns = min_i64(s->piece_columns, p->n - column),
                .depth = min_i64(s->piece_depth, p->k - done)};
  if (run->bias && !share) part.bias = view_from((matrix_view){run->bias, p->dtype, 0, 1}, 0, column);
  part.across = even_part(part.columns, BLOCK_COLUMNS, TILE_COLUMNS),
  part.deep = even_part(part.depth, BLOCK_DEPTH, 16);
  part.column_blocks = divide_up(part.columns, part.across);
  const scratch_layout places = layout_for(s);
  part.packed_b = scratch, part.packed_a = scratch + places.a, part.packed_bias = scratch + places.bias;
  part.sums =
      keeps_sums(s) ? (matrix_view){(char *)(scratch + places.sums), REAL_DTYPE, s->piece_columns, 1} : part.out;
  return part;
}

static void run_piece(void *context, assignment rows, work_share *own, int thread) {
  const product_run *run = context;
  const piece part = piece_of(run, rows.task, (real *)(run->scratch + thread * run->schedule->thread_scratch));
  int64_t stages = part.column_blocks * divide_up(part.depth, part.deep);
  rows.end_row = min_i64(rows.end_row, part.rows);
  for (int64_t first = rows.stage; rows.stage < stages; rows.stage++) {
    begin_stage(own, &rows, keeps_sums(run->schedule) ? 0 : stages);
    run_stage(&part, &rows, rows.stage > first && rows.stage % part.column_blocks, own);
  }
  if (part.out.dtype != REAL_DTYPE) unpack(part.out, part.sums.at, part.sums.row, part.rows, part.columns);
}

/* A task is a row of the result. */
static void add_shares(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const product_run *run = context;
  real *out = (real *)run->out;
  int64_t n = run->schedule->problem.n;
  for (int64_t share = 1; share < run->schedule->depth_pieces; share++) {
    const real *sums = (const real *)result_of_share(run, share);
    _Pragma("omp simd") for (int64_t i = begin * n; i < end * n; i++) out[i] += sums[i];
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

static void run_thin_pieces(void *context, int64_t begin, int64_t end, int thread) {
  const product_run *run = context;
  const product_schedule *schedule = run->schedule;
  for (int64_t task = begin; task < end; task++)
    run_thin_piece(run, task / schedule->column_pieces, task % schedule->column_pieces * schedule->piece_columns,
                   (real *)(run->scratch + thread * schedule->thread_scratch));
}

static int64_t task_count(const product_schedule *schedule) {
  return schedule->problem.batch * schedule->row_pieces * schedule->column_pieces * schedule->depth_pieces;
}

static void run_product(product_run *run) {
  const product_schedule *schedule = run->schedule;
  if (schedule->is_thin)
    parallel_for_balanced(schedule->threads, task_count(schedule), run_thin_pieces, run);
  else
    parallel_for_staged(schedule->threads, task_count(schedule), run_piece, run);
  if (schedule->depth_pieces > 1)
    parallel_for(schedule->threads, schedule->problem.batch * schedule->problem.m, add_shares, run);
}

static void cut_into(product_schedule *schedule, int64_t down, int64_t across, int64_t deep) {
  const matmul_problem *problem = &schedule->problem;
  schedule->piece_rows = round_up(divide_up(problem->m, down), 2);
  schedule->piece_columns = round_up(divide_up(problem->n, across), TILE_COLUMNS);
  schedule->piece_depth = round_up(divide_up(problem->k, deep), LINE);
  schedule->row_pieces = divide_up(problem->m, schedule->piece_rows);
  schedule->column_pieces = divide_up(problem->n, schedule->piece_columns);
  schedule->depth_pieces = divide_up(problem->k, schedule->piece_depth);
}

/* The work of the busiest thread, in products. Packing an element costs as much as PACKING of them, and taking a sum
 * from another thread MERGING. Threads that write the same rows prefetch each other's lines, as if each had SEAM more
 * columns. */
static double cost_of(const product_schedule *schedule) {
  const double PACKING = 20, SEAM = 32, MERGING = 48;
  double seam_share = keeps_sums(schedule) ? fmin(1, BLOCK_DEPTH / (double)schedule->piece_depth) : 1;
  double rows = (double)schedule->piece_rows, columns = (double)schedule->piece_columns;
  double beside = (reads_a_in_place(&schedule->problem) ? PACKING / 2.0 : PACKING) +
                  (schedule->column_pieces > 1 ? SEAM * seam_share : 0);
  double each = (rows + PACKING) * (columns + beside) * (double)schedule->piece_depth;
  if (schedule->depth_pieces > 1) each += MERGING * rows * columns;
  return (double)divide_up(task_count(schedule), schedule->threads) * each;
}

static void choose_grid(product_schedule *schedule) {
  const matmul_problem *problem = &schedule->problem;
  bool halves = problem->dtype != REAL_DTYPE;
  int64_t least_down = reads_a_in_place(problem) ? 1 : divide_up(problem->m, halves ? KEPT_ROWS : PACKED_ROWS);
  int64_t least_across = halves ? divide_up(problem->n, KEPT_COLUMNS) : 1;
  int64_t most_deep = halves ? 1 : min_i64(schedule->threads, 1 + MOST_SHARED_BYTES / share_bytes(schedule));
  product_schedule tried = *schedule;
  double best = INFINITY;
  for (int64_t deep = 1; deep <= most_deep; deep *= 2)
    for (int64_t down = least_down; down < least_down + schedule->threads; down++)
      for (int64_t across = least_across; across < least_across + schedule->threads; across++) {
        cut_into(&tried, down, across, deep);
        if (cost_of(&tried) < best) best = cost_of(&tried), *schedule = tried;
      }
}

static void make_schedule(product_schedule *schedule) {
  const thin_problem *thin = &schedule->thin;
  int64_t elements = 0;
  schedule->is_thin = thin_problem_of(&schedule->problem, &schedule->thin);
  if (schedule->is_thin) {
    int64_t sharing = divide_up(schedule->threads, schedule->problem.batch);
    schedule->piece_columns = even_part(divide_up(thin->length, sharing), THIN_LENGTH, 16);
    schedule->column_pieces = divide_up(thin->length, schedule->piece_columns);
    schedule->row_pieces = schedule->depth_pieces = 1;
    elements = thin->vectors * (schedule->piece_columns + thin_x_row(thin));
  } else {
    choose_grid(schedule);
    elements = layout_for(schedule).end;
  }
  schedule->thread_scratch =
      round_up(elements * (int64_t)sizeof(real), MEMORY_ALIGNMENT) + (schedule->threads > 1 ? PAGE_BYTES : 0);
  schedule->scratch =
      schedule->threads * schedule->thread_scratch + (schedule->depth_pieces - 1) * share_bytes(schedule);
}

#define TABLE_NAME(name) SIMD_NAME(name)
const product_loops TABLE_NAME(JOIN(products_, REAL)) = {pack, unpack, multiply, add_thin, make_schedule, run_product};
