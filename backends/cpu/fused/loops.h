/* The loops that the steps of a fused kernel call. vector/ has them for each instruction set. */
#ifndef SINTER_CPU_FUSED_LOOPS_H
#define SINTER_CPU_FUSED_LOOPS_H

#include "base/operation.h"
#include "cpu/isa.h"

/* Arithmetic works on whole chunks of this many elements, so no loop has a tail that could round differently. */
enum { CHUNK = 16 };

/* Rows of chunks. Strides are in bytes. A value that is the same along a row is one chunk of equal elements with a
 * `chunk_stride` of 0, so one loop serves every way to broadcast. */
typedef struct {
  char *at;
  int64_t row_stride, chunk_stride;
} view;

enum { MOST_INPUTS = 4 };

/* With each chunk that it makes, a loop asks the cache for the memory `distance + row * per_row` bytes from that chunk.
 * Those of function_loops do so for MOST_FETCHES of these, and the others for the first. Zeros cost nothing. */
typedef struct {
  uintptr_t distance, per_row;
} lookahead;

enum { MOST_FETCHES = 2 };

/* Computes views[out] from the views that `inputs` numbers, which it may overwrite if they have its element size. */
typedef void compute_loop(const view *views, int out, const int *inputs, int rows, int chunks, const lookahead *ahead);

/* The operations of a tree. A branch is one of the first three, or PART_NONE for just its first input. */
typedef enum { PART_ADD, PART_SUB, PART_MUL, PART_DIV, PART_NONE = PART_DIV, PART_COUNT } tree_part;

/* After `operations` come loops that do the work of several, with the same roundings. */
typedef struct {
  compute_loop *operations[OPERATION_COUNT][DTYPE_COUNT];  /* by the dtype of the last argument */
  compute_loop *trees[PART_COUNT][PART_COUNT][PART_COUNT]; /* [root][left][right]: (a left b) root (c right d) in f32 */
  /* The same with stores that go round the caches, to rows that are aligned to a chunk; NULL where that does not pay.
   * Other threads see such stores only after end_streaming. */
  compute_loop *streaming_trees[PART_COUNT][PART_COUNT][PART_COUNT];
  void (*end_streaming)(void);
  compute_loop *choices[OPERATION_COUNT][DTYPE_COUNT]; /* where(a compared with b, c, d), of 4-byte c and d */
  compute_loop *rectify;                               /* maximum(a, +0) in f32 */
} arithmetic_loops;

/* The functions of <math.h> that are not in arithmetic_loops. */
typedef struct {
  compute_loop *operations[OPERATION_COUNT][DTYPE_COUNT];
  compute_loop *exp_of_difference; /* exp(a - b) in f32 */
} function_loops;

/* By the dtypes from and to. Where there is none, a cast to f32 (for a half) or to dtype_for_arithmetic comes first. */
typedef struct {
  compute_loop *casts[DTYPE_COUNT][DTYPE_COUNT];
} cast_loops;

/* Rows of single elements. Strides are in bytes. */
typedef struct {
  char *at;
  int64_t row_stride, column_stride;
} grid;

/* Each element in memory lies further on by its i64 in `positions` times `stride` bytes. */
typedef struct {
  grid positions;
  int64_t stride;
} indexing;

typedef void copy_loop(const grid *to, const grid *from, int rows, int width);
/* Takes the elements in row-major order. */
typedef void indexed_loop(const grid *to, const grid *from, const indexing *index, int rows, int width);
/* Fills chunk r of `to` with element r of `from`. */
typedef void spread_loop(char *to, const char *from, int rows);
/* Element (r, c) is first + r * per_row + c * per_column. */
typedef void count_loop(const view *out, int64_t first, int64_t per_row, int64_t per_column, int rows, int chunks);

typedef struct {
  copy_loop *copy;
  spread_loop *spread;
  void (*clear_last_chunks)(const view *rows_of, int rows, int chunks);
  indexed_loop *gather, *scatter;
} sized_moves;

typedef struct {
  sized_moves by_size[9];
  indexed_loop *scatter_add[DTYPE_COUNT];
  count_loop *count[DTYPE_COUNT];
} move_loops;

/* One tile to take into a running reduction. */
typedef struct {
  view input;
  int rows, width;
  bool first;         /* the results hold nothing yet */
  bool rows_reduced;  /* all rows go into one result */
  char *results;      /* one for each row or just one (across); a row of them for each row or just one row (down) */
  char *positions;    /* for an arg reduction, laid out like the results */
  int64_t pitch;      /* the elements from one row of results to the next */
  int64_t position;   /* of the tile's first element among the reduced axes */
  int64_t row_length; /* what the next row adds to that, if rows are reduced */
} reduce_job;

typedef void reduce_loop(const reduce_job *job);
/* Takes in the extremes that were found at later positions. */
typedef void merge_loop(char *results, char *positions, const char *later, const char *later_positions, int count);

/* `across` reduces each row; `down` keeps the columns apart. An arg reduction's results are those of max or min. */
typedef struct {
  reduce_loop *across, *down;
  merge_loop *merge;
} reducer;

/* The last index is whether positions are i64 rather than i32. */
typedef struct {
  reducer reducers[REDUCTION_COUNT][DTYPE_COUNT][2];
} reduce_loops;

extern const arithmetic_loops ISA_VERSIONS(tile_arithmetic);
extern const function_loops ISA_VERSIONS(tile_functions);
extern const cast_loops ISA_VERSIONS(tile_casts);
extern const move_loops ISA_VERSIONS(tile_moves);
extern const reduce_loops ISA_VERSIONS(tile_reductions);

#endif
