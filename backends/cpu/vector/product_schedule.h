/* Whole matrix products for the element type REAL: how they are cut into tasks, and into blocks that fit the caches. */
#include "cpu/balance.h"
#include "cpu/vector/product_packing.h"

#include <math.h>

/* A strip of a, a tile high, stays in the first-level cache while a packed block of b streams from the second. */
enum {
  BLOCK_DEPTH = 256,
  BLOCK_COLUMNS = (SIMD_BYTES == 64 ? 2048 : 1024) / sizeof(real),
  NARROW_COLUMNS = 32, /* a block no wider is deeper, so that the rows of a are read in longer runs */
  NARROW_DEPTH = 1024,
  SWAPPED_ROWS = 128,
  FAR_BYTES = 256 << 10,         /* a b this large is unlikely to be in a near cache */
  SHORT_ROWS = 512,              /* with no more rows than this, the time to fetch such a b counts */
  PACKED_ROWS = 88 * TILE_ROWS,  /* the most of a that are packed at once */
  CLAIMED_PRODUCTS = 1 << 19,    /* what a thread takes on at a time, */
  PACKED_CLAIM = 16 * TILE_ROWS, /* or the rows if it must pack them, since that wants long runs */
  KEPT_ROWS = 384,               /* the most sums that are kept in scratch */
  KEPT_COLUMNS = 512,
  MOST_SHARED_BYTES = 4 << 20, /* of the sums for all but the first share of the depth */
  PAGE_BYTES = 4096,           /* between two threads' scratch, since prefetchers run on to the end of a page */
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

static bool reads_a_in_place(const matmul_problem *problem) {
  return problem->dtype == REAL_DTYPE && problem->a.column == 1;
}

/* Whether the result has to be converted or transposed from the sums. */
static bool unpacks_result(const product_schedule *schedule) {
  return schedule->problem.dtype != REAL_DTYPE || schedule->is_swapped;
}

/* Whether a piece's running sums are kept in scratch. Small ones that would lie beside another thread's are too. */
static bool keeps_sums(const product_schedule *schedule) {
  return unpacks_result(schedule) ||
         (schedule->column_pieces > 1 && schedule->piece_depth > BLOCK_DEPTH &&
          schedule->piece_rows * schedule->piece_columns <= (int64_t)KEPT_ROWS * KEPT_COLUMNS);
}

/* Whether a stage asks for the next one's block of b. Blocks are then half as large, so that two fit the cache, and
 * deep if that is the way that b lies. */
static bool fetches_b(const product_schedule *schedule) {
  const matmul_problem *p = &schedule->problem;
  return !schedule->is_swapped && schedule->piece_rows <= SHORT_ROWS &&
         p->k * p->n * (int64_t)dtype_size(p->dtype) >= FAR_BYTES;
}

static int64_t block_depth(const product_schedule *schedule) {
  if (schedule->is_swapped)
    return min_i64(NARROW_DEPTH, BLOCK_DEPTH * BLOCK_COLUMNS / 2 / schedule->piece_columns / 16 * 16);
  if (fetches_b(schedule) && schedule->problem.b.column != 1 && reads_a_in_place(&schedule->problem))
    return schedule->problem.m <= SWAPPED_ROWS ? NARROW_DEPTH : NARROW_DEPTH / 2;
  return schedule->piece_columns <= NARROW_COLUMNS && reads_a_in_place(&schedule->problem) ? NARROW_DEPTH : BLOCK_DEPTH;
}

static int64_t block_columns(const product_schedule *schedule) {
  const int64_t depth = max_i64(BLOCK_DEPTH, min_i64(schedule->problem.k, block_depth(schedule)));
  /* The gradient of a weight over a small batch is so shallow that a block may be twice as wide. */
  if (schedule->problem.a.column != 1 && schedule->problem.k <= BLOCK_DEPTH / 2 &&
      schedule->piece_columns <= 2 * BLOCK_COLUMNS)
    return 2 * BLOCK_COLUMNS;
  if (!fetches_b(schedule)) return BLOCK_COLUMNS;
  return max_i64(1, BLOCK_DEPTH * BLOCK_COLUMNS / 2 / depth / TILE_COLUMNS) * TILE_COLUMNS;
}

/* Where each part of a thread's scratch begins, in elements. The packed b is first. */
typedef struct {
  int64_t a, bias, sums, end;
} scratch_layout;

static scratch_layout layout_for(const product_schedule *schedule) {
  const matmul_problem *problem = &schedule->problem;
  int64_t depth = min_i64(problem->k, block_depth(schedule)),
          columns = min_i64(schedule->piece_columns, block_columns(schedule));
  int64_t packed_strips = reads_a_in_place(problem) ? 0 : divide_up(schedule->piece_rows, TILE_ROWS);
  scratch_layout at = {.a = columns / TILE_COLUMNS * panel_size(depth)};
  at.bias = at.a + round_up(packed_strips * strip_size(depth), LINE);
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
  const real *kept_b; /* NULL unless all of b is packed already */
  int64_t kept_panel, stages;
  bool unpacks, fetches_b;
  bool has_start; /* the sums begin as the bias, which differs from row to row */
} piece;

typedef struct {
  int64_t column, done, columns, depth;
} block_place;

static block_place place_of(const piece *part, int64_t stage) {
  int64_t column = stage % part->column_blocks * part->across, done = stage / part->column_blocks * part->deep;
  return (block_place){column, done, min_i64(part->across, part->columns - column),
                       min_i64(part->deep, part->depth - done)};
}

static const real *kept_block(const piece *part, block_place at) {
  return part->kept_b + at.column / TILE_COLUMNS * part->kept_panel + at.done * TILE_COLUMNS;
}

static void run_stage(const piece *part, const assignment *rows, bool has_a, work_share *own) {
  const block_place at = place_of(part, rows->stage);
  matrix_view to = at.done + at.depth == part->depth && !part->unpacks ? part->out : part->sums;
  block_product block = {.columns = at.columns, .depth = at.depth, .c_row = to.row};
  bool continues = at.done || part->has_start, packs_a = !has_a && !has_usable_rows(part->a);
  if (!continues && part->bias.at) {
    pack(part->packed_bias, 0, view_from(part->bias, 0, at.column), 1, at.columns);
    block.start = part->packed_bias;
  }
  if (part->kept_b)
    block.b = kept_block(part, at), block.b_row = TILE_COLUMNS, block.b_panel = part->kept_panel;
  else
    take_b(&block, view_from(part->b, at.done, at.column), part->packed_b, rows->end_row - rows->first_row);
  wish_list next_block;
  if (part->fetches_b && rows->stage + 1 < part->stages) {
    const block_place next = place_of(part, rows->stage + 1);
    next_block.count = 0, block.wishes = &next_block;
    if (part->kept_b)
      wish_for(&next_block, (matrix_view){(char *)kept_block(part, next), REAL_DTYPE, part->kept_panel, 1},
               divide_up(next.columns, TILE_COLUMNS), next.depth * TILE_COLUMNS);
    else
      wish_for(&next_block, view_from(part->b, next.done, next.column), next.depth, next.columns);
    pace_wishes(&next_block, rows->end_row - rows->first_row, divide_up(at.columns, TILE_COLUMNS), at.depth);
  }
  if (part->unpacks) block.columns = round_up(at.columns, WIDE);
  int64_t wanted = packs_a ? PACKED_CLAIM : round_up(divide_up(CLAIMED_PRODUCTS, at.columns * at.depth), ROW_UNIT);
  for (int64_t row = 0; (block.rows = claim_rows(own, wanted, &row)) > 0;) {
    int64_t place = part->column_blocks > 1 ? row / TILE_ROWS * strip_size(at.depth) : 0;
    take_a(&block, view_from(part->a, row, at.done), part->packed_a + place, has_a);
    block.c = view_from(to, row, at.column).at;
    if (continues) block.start = view_from(part->sums, row, at.column).at, block.start_row = part->sums.row;
    multiply(&block);
  }
}

/* The result for the first share of the depth, and otherwise sums that are added to it afterwards. */
static char *result_of_share(const product_run *run, int64_t share) {
  const product_schedule *schedule = run->schedule;
  if (!share) return run->out;
  return run->scratch + schedule->threads * schedule->thread_scratch + (share - 1) * share_bytes(schedule);
}

static piece piece_of(const product_run *run, int64_t task) {
  const product_schedule *s = run->schedule;
  const matmul_problem *p = &s->problem;
  int64_t column = task % s->column_pieces * s->piece_columns;
  int64_t row = task / s->column_pieces % s->row_pieces * s->piece_rows;
  int64_t sheet = task / s->column_pieces / s->row_pieces, batch = sheet % p->batch, share = sheet / p->batch;
  int64_t done = share * s->piece_depth;
  bool swapped = s->is_swapped;
  const matrix_strides result = {p->m * p->n, swapped ? 1 : p->n, swapped ? p->m : 1};
  piece part = {.a = view_from(batch_view(swapped ? run->b : run->a, p->dtype, &p->a, batch), row, done),
                .b = view_from(batch_view(swapped ? run->a : run->b, p->dtype, &p->b, batch), done, column),
                .out = view_from(batch_view(result_of_share(run, share), p->dtype, &result, batch), row, column),
                .rows = min_i64(s->piece_rows, p->m - row),
                .columns = min_i64(s->piece_columns, p->n - column),
                .depth = min_i64(s->piece_depth, p->k - done),
                .unpacks = unpacks_result(s),
                .fetches_b = fetches_b(s),
                .has_start = swapped && run->bias};
  if (run->bias && !share) part.bias = view_from((matrix_view){run->bias, p->dtype, swapped, !swapped}, row, column);
  part.kept_panel = panel_size(p->k);
  if (run->packed_b)
    part.kept_b = (const real *)run->packed_b + column / TILE_COLUMNS * part.kept_panel + done * TILE_COLUMNS;
  part.across = even_part(part.columns, block_columns(s), TILE_COLUMNS);
  part.deep = even_part(part.depth, block_depth(s), 16);
  part.column_blocks = divide_up(part.columns, part.across);
  part.stages = part.column_blocks * divide_up(part.depth, part.deep);
  return part;
}

static void give_scratch(piece *part, const product_schedule *schedule, real *scratch) {
  const scratch_layout places = layout_for(schedule);
  const matrix_view kept = {(char *)(scratch + places.sums), REAL_DTYPE, schedule->piece_columns, 1};
  part->packed_b = scratch, part->packed_a = scratch + places.a, part->packed_bias = scratch + places.bias;
  part->sums = keeps_sums(schedule) ? kept : part->out;
}

static void spread_bias(const piece *part) {
  for (int64_t row = 0; row < part->rows; row++)
    for (int64_t column = 0; column < part->columns; column += WIDE)
      store(view_from(part->sums, row, column).at, splat(((const real *)part->bias.at)[row]));
}

_Static_assert(ROW_UNIT % TILE_ROWS == 0, "claims begin where strips do");

static void run_piece(void *context, assignment rows, work_share *own, int thread) {
  const product_run *run = context;
  piece part = piece_of(run, rows.task);
  give_scratch(&part, run->schedule, (real *)(run->scratch + thread * run->schedule->thread_scratch));
  rows.end_row = min_i64(rows.end_row, part.rows);
  if (part.has_start) spread_bias(&part);
  for (int64_t first = rows.stage; rows.stage < part.stages; rows.stage++) {
    begin_stage(own, &rows, keeps_sums(run->schedule) ? 0 : part.stages);
    run_stage(&part, &rows, rows.stage > first && rows.stage % part.column_blocks, own);
  }
  if (part.unpacks) unpack(part.out, part.sums.at, part.sums.row, part.rows, part.columns);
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

static void pack_panels_of_b(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const product_run *run = context;
  const matmul_problem *p = &run->schedule->problem;
  pack_panels((real *)run->packed_b + begin * panel_size(p->k),
              view_from(batch_view(run->b, p->dtype, &p->b, 0), 0, begin * TILE_COLUMNS), p->k,
              min_i64(end * TILE_COLUMNS, p->n) - begin * TILE_COLUMNS);
}

static void pack_whole_b(product_run *run) {
  parallel_for(run->schedule->threads, run->schedule->panels, pack_panels_of_b, run);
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
  bool unpacks = unpacks_result(schedule);
  int64_t least_down = divide_up(problem->m, unpacks                     ? KEPT_ROWS
                                             : reads_a_in_place(problem) ? problem->m
                                                                         : PACKED_ROWS);
  int64_t least_across = unpacks ? divide_up(problem->n, KEPT_COLUMNS) : 1;
  int64_t most_deep = unpacks ? 1 : min_i64(schedule->threads, 1 + MOST_SHARED_BYTES / share_bytes(schedule));
  product_schedule tried = *schedule;
  double best = INFINITY;
  for (int64_t deep = 1; deep <= most_deep; deep *= 2)
    for (int64_t down = least_down; down < least_down + schedule->threads; down++)
      for (int64_t across = least_across; across < least_across + schedule->threads; across++) {
        cut_into(&tried, down, across, deep);
        if (cost_of(&tried) < best) best = cost_of(&tried), *schedule = tried;
      }
}

/* A few rows do not repay transposing a large b, such as a layer's weight, which costs as much as TRANSPOSING more
 * rows. In the transposed product it is read as it lies, but the rows are rounded up to whole vectors. */
static void swap_if_better(product_schedule *schedule) {
  enum { TRANSPOSING = 12 };
  const matmul_problem p = schedule->problem;
  const bool repays = p.m <= 16 || (p.m <= SWAPPED_ROWS && round_up(p.m, WIDE) + p.m / 16 < p.m + TRANSPOSING);
  schedule->is_swapped =
      p.dtype == REAL_DTYPE && p.b.row == 1 && p.b.column != 1 && repays && p.n >= min_i64(8 * p.m, 256) && p.k >= 64;
  if (!schedule->is_swapped) return;
  schedule->problem.m = p.n, schedule->problem.n = p.m;
  schedule->problem.a = (matrix_strides){p.b.batch, p.b.column, p.b.row};
  schedule->problem.b = (matrix_strides){p.a.batch, p.a.column, p.a.row};
}

/* Rows that would fill no vector of the transposed product take dot products with a weight's rows. */
static bool takes_dot_products(const matmul_problem *p, thin_problem *thin) {
  if (p->dtype != REAL_DTYPE || p->m > MOST_DOTTED || p->b.row != 1 || p->n < 8 * p->m || p->k < 128) return false;
  *thin =
      (thin_problem){p->m, p->n, p->k, false, p->a, {p->b.batch, p->b.column, 1}, {p->m * p->n, p->n, 1}, {0, 0, 1}};
  return true;
}

static void make_schedule(product_schedule *schedule) {
  const thin_problem *thin = &schedule->thin;
  int64_t elements = 0;
  schedule->is_thin = thin_problem_of(&schedule->problem, &schedule->thin);
  if (!schedule->is_thin) schedule->is_thin = takes_dot_products(&schedule->problem, &schedule->thin);
  if (schedule->is_thin) {
    int64_t sharing = divide_up(schedule->threads, schedule->problem.batch);
    schedule->piece_columns = even_part(divide_up(thin->length, sharing), THIN_LENGTH, 16);
    schedule->column_pieces = divide_up(thin->length, schedule->piece_columns);
    schedule->row_pieces = schedule->depth_pieces = 1;
    elements = thin->vectors * (schedule->piece_columns + thin_x_row(thin));
  } else {
    swap_if_better(schedule);
    choose_grid(schedule);
    elements = layout_for(schedule).end;
    const matmul_problem *p = &schedule->problem;
    schedule->panels = fetches_b(schedule) && p->dtype == REAL_DTYPE && !p->b.batch ? divide_up(p->n, TILE_COLUMNS) : 0;
    schedule->packed_bytes = schedule->panels * panel_size(p->k) * (int64_t)sizeof(real);
  }
  schedule->thread_scratch =
      round_up(elements * (int64_t)sizeof(real), MEMORY_ALIGNMENT) + (schedule->threads > 1 ? PAGE_BYTES : 0);
  schedule->scratch =
      schedule->threads * schedule->thread_scratch + (schedule->depth_pieces - 1) * share_bytes(schedule);
}

/* Each part of layout_for at its largest, by the limits in choose_grid. */
static int64_t most_scratch(int threads) {
  int64_t narrow = divide_up(NARROW_COLUMNS, TILE_COLUMNS) * panel_size(NARROW_DEPTH);
  int64_t packed_b = max_i64(narrow, 2 * BLOCK_COLUMNS / TILE_COLUMNS * panel_size(BLOCK_DEPTH / 2));
  int64_t packed_a = round_up(PACKED_ROWS / TILE_ROWS * strip_size(BLOCK_DEPTH), LINE);
  int64_t elements = max_i64(packed_b + packed_a + 2 * BLOCK_COLUMNS + (int64_t)KEPT_ROWS * KEPT_COLUMNS,
                             max_i64(THIN_MOST_VECTORS, MOST_DOTTED) * (THIN_LENGTH + THIN_DEPTH));
  int64_t each = round_up(elements * (int64_t)sizeof(real), MEMORY_ALIGNMENT) + PAGE_BYTES;
  return threads * each + (threads > 1 ? MOST_SHARED_BYTES : 0);
}

#define TABLE_NAME(name) SIMD_NAME(name)
const product_loops TABLE_NAME(JOIN(products_, REAL)) = {pack,          unpack,      multiply,     add_thin,
                                                         make_schedule, run_product, most_scratch, pack_whole_b};
