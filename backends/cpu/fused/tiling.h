/* How a fused kernel's box is cut into tiles, and the tiles into tasks.
 *
 * A tile has rows along one axis and columns along another, and is one point thick along the rest. The serial axes are
 * those that are reduced or along which a scatter may collide. A block is all the tiles that differ only along them. */
#ifndef SINTER_CPU_FUSED_TILING_H
#define SINTER_CPU_FUSED_TILING_H

#include "cpu/fused/loops.h"
#include "interface/kernel.h"

/* An axis of size 1 that no operand has: the row axis of a tile with one row, and the column axis at rank 0. */
enum { NO_AXIS = KERNEL_MAX_AXES };

/* The axes along which tiles follow each other, outermost first. */
typedef struct {
  int count;
  int axes[KERNEL_MAX_AXES];
  axis_set set;
  int64_t length; /* the number of tiles */
} tile_walk;

typedef struct {
  int row_axis, column_axis;
  int rows, width;
  int64_t sizes[KERNEL_MAX_AXES + 1];
  int extents[KERNEL_MAX_AXES + 1]; /* of a whole tile */
  tile_walk blocks, serial;
  int parts;   /* above 1, each block is cut into this many tasks; it depends on the kernel alone, not on the threads */
  double work; /* in simple operations on single elements */
} tiling;

/* What the instructions of a kernel vary along. A reduction counts as varying along all the axes that it keeps. */
void find_varying_axes(const kernel *job, axis_set *varies);
tiling choose_tiling(const kernel *job, const axis_set *varies, int threads);
/* For a kernel that keeps no tile in the cache between its steps: makes the tiles larger, so that starting one
 * costs less. The axes along which they follow each other stay the same. */
void lengthen_tiles(tiling *tiles, int rank, int threads);

static inline int64_t operand_stride(const operand *memory, int axis) {
  return axis == NO_AXIS ? 0 : memory->strides[axis];
}

static inline bool instruction_scatters(const instruction *code) {
  return code->kind == INSTRUCTION_STORE_ADD || (code->kind == INSTRUCTION_STORE && code->arguments[0] != NO_ARGUMENT);
}

/* The entries of `arguments` that mean something; a load's or store's index among them may be NO_ARGUMENT. */
int instruction_arity(const instruction *code);

#endif
