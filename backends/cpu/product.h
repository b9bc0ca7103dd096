/* Matrix products on the vector units, and the pieces of them that attention is also made of. */
#ifndef SINTER_CPU_PRODUCT_H
#define SINTER_CPU_PRODUCT_H

#include "base/memory.h"
#include "cpu/isa.h"
#include "interface/problems.h"

/* Strides are in elements. */
typedef struct {
  char *at;
  sn_dtype dtype;
  int64_t row, column;
} matrix_view;

static inline matrix_view view_from(matrix_view view, int64_t row, int64_t column) {
  view.at += (row * view.row + column * view.column) * (int64_t)dtype_size(view.dtype);
  return view;
}

static inline matrix_view view_transposed(matrix_view view) {
  return (matrix_view){view.at, view.dtype, view.column, view.row};
}

/* A tile of sums fills three quarters of the registers. Its width is that of a packed panel of b. */
enum { TILE_HEIGHT = 6 };
#define PANEL_VECTORS(registers) ((registers) / 8)

/* Memory that will soon be wanted. A tile asks for `share` cache lines of it before each SEGMENT_DEPTH steps, so that
 * it arrives while the sums are made. A tile that asked for more at once would stall. */
enum { MOST_WISHES = 8, SEGMENT_DEPTH = 16, LINE_BYTES = 64 };
typedef struct {
  struct {
    const char *at;
    int64_t step, rows, bytes, asked;
  } parts[MOST_WISHES];
  int count;
  int64_t share;
} wish_list;

/* What is added last is asked for first. A view with no dense axis is left out. */
static inline void wish_for(wish_list *list, matrix_view view, int64_t rows, int64_t columns) {
  bool by_rows = view.column == 1;
  if ((!by_rows && view.row != 1) || rows <= 0 || columns <= 0) return;
  int64_t size = (int64_t)dtype_size(view.dtype);
  __auto_type part = &list->parts[list->count++];
  part->at = view.at, part->step = (by_rows ? view.row : view.column) * size, part->asked = 0;
  part->rows = by_rows ? rows : columns, part->bytes = (by_rows ? columns : rows) * size;
  if (part->step == part->bytes) part->bytes *= part->rows, part->rows = 1;
}

/* Spreads the wishes over a product with that many rows, panels of b and steps of depth. */
static inline void pace_wishes(wish_list *list, int64_t rows, int64_t panels, int64_t depth) {
  int64_t lines = 0;
  for (int i = 0; i < list->count; i++) lines += list->parts[i].rows * divide_up(list->parts[i].bytes, LINE_BYTES);
  list->share = divide_up(lines, max_i64(1, divide_up(rows, TILE_HEIGHT) * panels * divide_up(depth, SEGMENT_DEPTH)));
}

/* c = start + a b, in the table's element type. `start` is NULL for zeros, or c itself, or has stride 0 for a bias. The
 * rows of b can be read up to a whole vector. */
typedef struct {
  int64_t rows, columns, depth;
  const void *a, *b, *start;
  void *c;
  int64_t a_row, a_column, b_row, start_row, c_row;
  int64_t b_panel;   /* from one panel of a tile's width to the next; 0 if they lie side by side */
  bool a_in_strips;  /* it is packed, a tile's height at a time, and its strides hold within a strip */
  bool a_is_far;     /* its rows are dense, and unlikely to be in the cache */
  wish_list *wishes; /* may be NULL */
} block_product;

/* A matmul cut into tasks: for each batch, a grid of pieces of the result, and perhaps of the depth. */
typedef struct {
  matmul_problem problem;
  bool is_thin;
  bool is_swapped; /* `problem` is the transpose of the one asked for */
  thin_problem thin;
  int64_t piece_rows, piece_columns, piece_depth, row_pieces, column_pieces, depth_pieces;
  int64_t thread_scratch, scratch; /* bytes for each thread, and in all */
  int64_t panels, packed_bytes;    /* of all of b; 0 if a packed copy would be of no use */
  int threads;
} product_schedule;

typedef struct {
  const product_schedule *schedule;
  char *a, *b, *bias, *out, *scratch;
  char *packed_b; /* optional: what pack_b made. It changes no bit of the result */
} product_run;

typedef struct {
  /* Converts to the element type, and fills each row with zeros up to a whole vector. */
  void (*pack)(void *to, int64_t to_row, matrix_view from, int64_t rows, int64_t columns);
  void (*unpack)(matrix_view to, const void *from, int64_t from_row, int64_t rows, int64_t columns);
  void (*multiply)(const block_product *block);
  /* Adds x [vectors, depth] times the transpose of `matrix` [length, depth] to out [vectors, length]. */
  void (*add_thin)(void *out, int64_t out_row, const void *x, int64_t x_row, matrix_view matrix, int64_t vectors,
                   int64_t length, int64_t depth);
  /* Fills the rest of a schedule that has its problem and threads. */
  void (*schedule)(product_schedule *schedule);
  void (*run)(product_run *run);
  /* The most scratch that any schedule on that many threads takes. */
  int64_t (*most_scratch)(int threads);
  /* Fills the run's `packed_b`. */
  void (*pack_b)(product_run *run);
} product_loops;

/* The first also serves f16 and bf16. */
extern const product_loops ISA_VERSIONS(products_f32), ISA_VERSIONS(products_f64);

/* Of the result, over the whole batch. */
static inline int64_t conv_positions(const conv_problem *p) {
  int64_t positions = p->batch;
  for (int axis = 0; axis < p->axes; axis++) positions *= p->out[axis];
  return positions;
}

/* Each channel is a group of its own. */
static inline bool conv_is_depthwise(const conv_problem *p) {
  return p->steps.groups > 1 && p->in_channels == p->steps.groups && p->out_channels == p->steps.groups;
}

/* It is a matmul of the positions' channels. */
static inline bool conv_is_pointwise(const conv_problem *p) {
  for (int axis = 0; axis < p->axes; axis++)
    if (p->window[axis] != 1 || p->steps.stride[axis] != 1 || p->steps.padding[axis] != 0) return false;
  return p->steps.groups == 1;
}

/* OpenMP ends the threads that a smaller team leaves out, so work goes to all of them or to one. */
static inline int threads_for_products(int threads, double multiplications) {
  return multiplications < 4e5 ? 1 : threads;
}

static inline bool matmul_is_thin(const matmul_problem *problem) {
  return min_i64(problem->m, problem->n) <= THIN_MOST_VECTORS;
}

/* A thin product waits for memory, so each of its multiplications takes longer. */
static inline int threads_for_matmul(int threads, const matmul_problem *problem) {
  return threads_for_products(threads, matmul_work(problem) * (matmul_is_thin(problem) ? 4 : 1));
}

/* So does a depthwise convolution. */
static inline int threads_for_conv(int threads, const conv_problem *problem) {
  return threads_for_products(threads, conv_work(problem) * (conv_is_depthwise(problem) ? 2 : 1));
}

#endif
