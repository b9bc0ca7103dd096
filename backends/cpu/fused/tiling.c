#include "cpu/fused/tiling.h"

#include "base/memory.h"
#include "cpu/threads.h"

#include <math.h>

enum {
  TILE_BYTES = 8192, /* the few tiles that neighbouring steps use fit the first-level cache */
  MOST_ROWS = 64,    /* bounds the run of a sum that is not pairwise */
  ENOUGH_TASKS = 32,
  LONGEST_TILE = 8192, /* elements */
  CACHE_LINE = 64
};

int instruction_arity(const instruction *code) {
  switch (code->kind) {
  case INSTRUCTION_COMPUTE: return operations[code->op].arity;
  case INSTRUCTION_LOAD:
  case INSTRUCTION_REDUCE: return 1;
  default: return instruction_stores(code) ? 2 : 0;
  }
}

static axis_set strided_axes(const operand *memory, int rank) {
  axis_set axes = 0;
  for (int axis = 0; axis < rank; axis++) axes |= (axis_set)(memory->strides[axis] != 0) << axis;
  return axes;
}

void find_varying_axes(const kernel *job, axis_set *varies) {
  const fused_kernel *fused = &job->fused;
  const axis_set all = (1U << fused->rank) - 1;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    varies[i] = instruction_has_operand(code) ? strided_axes(&job->operands[code->source], fused->rank) : 0;
    for (int k = 0; k < instruction_arity(code); k++)
      if (code->arguments[k] != NO_ARGUMENT) varies[i] |= varies[code->arguments[k]];
    if (code->kind == INSTRUCTION_REDUCE) varies[i] = all & ~fused->reduced;
    if (instruction_scatters(code)) varies[i] = all;
  }
}

typedef struct {
  const kernel *job;
  const axis_set *varies;
  axis_set serial;
  bool ordered; /* the serial axes must be taken in row-major order */
  int threads;
  int tile_elements;
} tiling_problem;

static int instruction_cost(const instruction *code) {
  if (code->kind == INSTRUCTION_COMPUTE) return operations[code->op].cost;
  return code->kind == INSTRUCTION_CONSTANT || code->kind == INSTRUCTION_SCALAR ? 0 : 1;
}

/* The costs below are rough counts of cycles. They only have to rank the tilings. */
static double access_cost(int64_t row_stride, int64_t column_stride, double size, double rows, double width) {
  double along = fabs((double)column_stride) * size, between = fabs((double)row_stride) * size;
  if (width == 1 || along == 0) return rows * width / 8;
  if (column_stride == 1) {
    double jump = rows > 1 && between <= width * size ? 0 : rows > 1 && between <= 1024 ? 6 : 40;
    double copying = (int)width % CHUNK ? 8 + width / 6 : 0;
    return rows * (jump + copying);
  }
  double lines = width * fmin(along / CACHE_LINE, 1) * (1 + (rows - 1) * fmin(between / CACHE_LINE, 1));
  bool squares = size == 4 && row_stride == 1 && rows >= 4 && width >= 4;
  return rows * width * (squares ? 0.4 : 1.2) + 2 * lines + (along > 1024 ? 20 * width : 0);
}

static double tile_cost(const tiling_problem *problem, const tiling *tiles, int rows, int width) {
  const fused_kernel *fused = &problem->job->fused;
  double total = 30;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    axis_set varies = problem->varies[code->kind == INSTRUCTION_REDUCE ? code->arguments[0] : i];
    bool by_row = has_axis(varies, tiles->row_axis), by_column = has_axis(varies, tiles->column_axis);
    int lines = by_row && by_column ? rows : 1, length = by_column ? width : by_row ? rows : 1;
    double cost = varies ? 20 : 0;
    if (code->kind == INSTRUCTION_LOAD || instruction_stores(code)) {
      const operand *memory = &problem->job->operands[code->source];
      int64_t row_stride = operand_stride(memory, tiles->row_axis);
      int64_t along = by_column ? operand_stride(memory, tiles->column_axis) : row_stride;
      if (code->arguments[0] != NO_ARGUMENT) {
        if (has_axis(problem->varies[code->arguments[0]], by_column ? tiles->column_axis : tiles->row_axis))
          along = row_stride = CACHE_LINE;
        else if (has_axis(problem->varies[code->arguments[0]], tiles->row_axis))
          row_stride = INT32_MAX;
      }
      cost += access_cost(row_stride, along, (double)dtype_size(memory->dtype), lines, length);
    } else if (varies) {
      cost += lines * (2.0 + 2.0 * instruction_cost(code) * (double)divide_up(length, CHUNK));
    }
    total += varies & tiles->serial.set ? cost : cost / (double)tiles->serial.length; /* once a block */
    if (code->kind == INSTRUCTION_REDUCE && has_axis(fused->reduced, tiles->column_axis))
      total += rows * (reduction_finds_position(code->op) ? 50 : 16);
  }
  return total;
}

static void plan_walk(tile_walk *walk, const tiling *tiles, int rank, axis_set axes) {
  *walk = (tile_walk){.length = 1};
  for (int axis = 0; axis < rank; axis++) {
    if (!has_axis(axes, axis) || tiles->extents[axis] == tiles->sizes[axis]) continue;
    walk->axes[walk->count++] = axis;
    walk->set |= 1U << axis;
    walk->length *= divide_up(tiles->sizes[axis], tiles->extents[axis]);
  }
}

static void cut_into_tasks(const tiling_problem *problem, tiling *tiles) {
  const fused_kernel *fused = &problem->job->fused;
  for (int axis = 0; axis <= NO_AXIS; axis++) tiles->extents[axis] = 1;
  tiles->extents[tiles->row_axis] = tiles->rows;
  tiles->extents[tiles->column_axis] = tiles->width;
  plan_walk(&tiles->blocks, tiles, fused->rank, ~problem->serial);
  plan_walk(&tiles->serial, tiles, fused->rank, problem->serial);
  /* A part has enough tiles to dwarf the merging of its results. */
  int64_t worthwhile = (int64_t)fmin(tiles->work / WORK_PER_THREAD, 2 * ENOUGH_TASKS) / tiles->blocks.length;
  bool split = fused->reduced && tiles->blocks.length < ENOUGH_TASKS;
  tiles->parts = split ? (int)max_i64(1, min_i64(worthwhile, tiles->serial.length / 8)) : 1;
}

static double tiling_cost(const tiling_problem *problem, const tiling *tiles) {
  const int64_t height = tiles->sizes[tiles->row_axis], length = tiles->sizes[tiles->column_axis];
  const int64_t row_counts[2] = {height / tiles->rows, height % tiles->rows != 0};
  const int64_t column_counts[2] = {length / tiles->width, length % tiles->width != 0};
  double total = 0;
  for (int last_row = 0; last_row <= row_counts[1]; last_row++)
    for (int last_column = 0; last_column <= column_counts[1]; last_column++)
      total += (double)(row_counts[last_row] * column_counts[last_column]) *
               tile_cost(problem, tiles, last_row ? (int)(height % tiles->rows) : tiles->rows,
                         last_column ? (int)(length % tiles->width) : tiles->width);
  total /= (double)(height * length);
  /* Only a scatter's tiling looks at the threads, since its results do not depend on the tiling. */
  if (problem->serial && !problem->job->fused.reduced)
    total /= (double)min_i64(tiles->blocks.length, threads_for(problem->threads, tiles->work));
  return total;
}

/* Whether tiles, then rows, then columns run through the serial axes in row-major order. */
static bool keeps_order(const tiling *tiles, axis_set serial) {
  if (has_axis(serial, tiles->column_axis)) {
    if (serial >> tiles->column_axis != 1) return false;
    if (has_axis(serial, tiles->row_axis) && tiles->width < tiles->sizes[tiles->column_axis]) return false;
    serial &= ~(1U << tiles->column_axis);
  }
  return !has_axis(serial, tiles->row_axis) || serial >> tiles->row_axis == 1;
}

static tiling_problem state_problem(const kernel *job, const axis_set *varies, int threads, tiling *tiles) {
  const fused_kernel *fused = &job->fused;
  tiling_problem problem = {job, varies, fused->reduced, false, threads, TILE_BYTES / sizeof(float)};
  for (int axis = 0; axis <= NO_AXIS; axis++) tiles->sizes[axis] = axis < fused->rank ? fused->sizes[axis] : 1;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    double points = 1;
    for (int axis = 0; axis < fused->rank; axis++)
      if (has_axis(varies[i], axis) || code->kind == INSTRUCTION_REDUCE) points *= (double)fused->sizes[axis];
    tiles->work += points * instruction_cost(code);
    if (dtype_size(code->dtype) == 8 && varies[i] == (1U << fused->rank) - 1) problem.tile_elements = TILE_BYTES / 8;
    if (instruction_scatters(code))
      problem.serial |= varies[i] & ~strided_axes(&job->operands[code->source], fused->rank);
    problem.ordered |=
        instruction_scatters(code) || (code->kind == INSTRUCTION_REDUCE && reduction_finds_position(code->op));
  }
  return problem;
}

/* Tries each width for the two axes in `candidate`. */
static void try_widths(const tiling_problem *problem, tiling candidate, tiling *best, double *lowest) {
  const int64_t length = candidate.sizes[candidate.column_axis];
  const int64_t widths[] = {problem->tile_elements, length / CHUNK * CHUNK, 256, 128, 64, 32};
  for (size_t i = 0; i < COUNT_OF(widths); i++) {
    if (i && (widths[i] == 0 || widths[i] >= min_i64(length, problem->tile_elements))) continue;
    candidate.width = (int)min_i64(length, widths[i]);
    int64_t fitting = min_i64(problem->tile_elements / round_up(candidate.width, CHUNK), MOST_ROWS);
    if (fitting > CHUNK) fitting -= fitting % CHUNK;
    candidate.rows = (int)min_i64(candidate.sizes[candidate.row_axis], fitting);
    if (candidate.rows == 1 && candidate.row_axis != NO_AXIS) continue;
    if (problem->ordered && !keeps_order(&candidate, problem->serial)) continue;
    cut_into_tasks(problem, &candidate);
    double cost = tiling_cost(problem, &candidate);
    if (cost >= *lowest) continue;
    *lowest = cost;
    *best = candidate;
  }
}

tiling choose_tiling(const kernel *job, const axis_set *varies, int threads) {
  tiling candidate = {.row_axis = NO_AXIS, .column_axis = NO_AXIS, .rows = 1, .width = 1};
  const tiling_problem problem = state_problem(job, varies, threads, &candidate);
  cut_into_tasks(&problem, &candidate);
  tiling best = candidate;
  double lowest = INFINITY;
  for (int column_axis = job->fused.rank - 1; column_axis >= 0; column_axis--) {
    for (int row_axis = job->fused.rank - 1; row_axis >= 0; row_axis--) {
      candidate.column_axis = column_axis;
      candidate.row_axis = row_axis == column_axis ? NO_AXIS : row_axis;
      try_widths(&problem, candidate, &best, &lowest);
    }
  }
  return best;
}

void lengthen_tiles(tiling *tiles, int rank, int threads) {
  const int axis = tiles->row_axis == NO_AXIS ? tiles->column_axis : tiles->row_axis;
  const int64_t least_tiles = threads > 1 ? 8 * threads : 2;
  int *extent = tiles->row_axis == NO_AXIS ? &tiles->width : &tiles->rows;
  if (tiles->serial.set || (tiles->row_axis != NO_AXIS && tiles->sizes[tiles->column_axis] % CHUNK)) return;
  while (2 * tiles->rows * tiles->width <= LONGEST_TILE && 2 * *extent <= tiles->sizes[axis] / least_tiles)
    *extent *= 2;
  tiles->extents[axis] = *extent;
  plan_walk(&tiles->blocks, tiles, rank, tiles->blocks.set);
}
