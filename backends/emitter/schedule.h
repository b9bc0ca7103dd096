/* How a GPU's threads share the work of a fused kernel. Nothing here depends on a kernel language.
 *
 * Along the last axis a thread takes `lanes` neighbouring points at once. The axes are then cut in two: a position on
 * the kept axes is a row, and one on the looped axes is an item. A team of `members` threads goes through one row's
 * items, each member `unroll` items at a time, and `splits` blocks may share a row. So:
 *
 *   element-wise        one row, split over as many blocks as it takes
 *   reduction           the reduced axes are looped; one pass over the items for each stage
 *   ordered scatter     the axes along which stores may meet are looped, by a team of one
 *   transpose           the axis along which a load is contiguous is looped, and a block covers a square tile */
#ifndef SINTER_EMITTER_SCHEDULE_H
#define SINTER_EMITTER_SCHEDULE_H

#include "interface/backend.h"

enum { WARP = 32, MOST_PHASES = 2 * KERNEL_MAX_REDUCTIONS + 1, LONGEST_SUMMED_ROW = 4096 };

typedef struct {
  int processors;
  int largest_cluster; /* of blocks that can read each other's shared memory; 1 if none can */
  bool adds_vectors;   /* one atomic addition takes up to 16 bytes of f32 or halves */
} gpu_traits;

/* What a kernel language, or its compiler, asks for beyond that. Zero-initialized, it asks for nothing. */
typedef struct {
  int largest_block; /* a power of two from 128 up */
  int most_lanes;
  bool no_tiles;
  bool no_wide_float_atomics;
  /* Under this many points a launch costs more than the work, and compiling far more. So a kernel takes its shortest
   * form, which most sizes share. */
  int64_t plain_points;
} schedule_limits;

typedef enum {
  ACCESS_LANES,  /* one access for each lane */
  ACCESS_VECTOR, /* one access for all lanes */
  ACCESS_TILE    /* a load by way of a tile in shared memory */
} access_kind;

typedef struct {
  axis_set varies;
  access_kind access;
  bool in_loop;    /* it differs between a row's items */
  bool prefetched; /* a load issued for all of a thread's items before any is used */
  bool held;       /* a costly result that stays in registers for a later pass */
  bool read_back;  /* a store whose value later passes may load, in place of all that it is computed from */
  int depth;       /* the longest chain of prefetched loads that it needs, itself included */
} value_plan;

typedef struct {
  int rows, members; /* in a block; powers of two */
  bool rows_first;   /* neighbouring threads have neighbouring rows, rather than neighbouring items */
} block_shape;

/* Blocks that share a row and are no cluster cannot wait for each other. Each pass is then a launch of its own, which
 * leaves partial results in scratch for a further launch to merge, in a fixed order.
 *
 * With sums over the rows, each team takes many rows in turn and leaves its sums in scratch, for PHASE_SUMS to add. */
typedef enum { PHASE_WHOLE, PHASE_PASS, PHASE_MERGE, PHASE_SUMS } phase_kind;

typedef struct {
  phase_kind kind;
  int pass;
  block_shape block;
  int64_t blocks;
  int blocks_per_processor; /* that its registers must leave room for; 0 leaves that to the compiler */
} phase;

typedef struct {
  const kernel *work;
  const char *strategy;
  value_plan values[KERNEL_MAX_INSTRUCTIONS];
  bool reduces;
  int passes;
  int sums;     /* stores of sums over the rows */
  bool atomic;  /* stores that add may meet */
  bool ordered; /* stores may meet, and one thread takes those that do */
  bool plain;   /* see schedule_limits */
  bool wide;    /* positions need 64 bits */

  int lanes;
  axis_set looped;
  int64_t extents[KERNEL_MAX_AXES]; /* the sizes, the last one in groups of lanes and filled up to whole tiles */
  int64_t rows, items;

  block_shape block;
  int unroll;
  int64_t splits;
  bool clustered;
  bool resident; /* a thread has at most `unroll` items, so what it loads stays in registers for later passes */
  bool window;   /* one thread has the whole row, and the looped sizes are constants of the kernel */
  int tile;      /* its side, or 0 */

  int phase_count;
  phase phases[MOST_PHASES];
} schedule;

void schedule_kernel(schedule *plan, const program *code, const kernel *work, const gpu_traits *gpu);
void schedule_within(schedule *plan, const program *code, const kernel *work, const gpu_traits *gpu,
                     const schedule_limits *limits);

/* Whether a constant belongs in the source: only the compiler can turn an integer division or power into a few
 * multiplications. */
bool is_worth_a_literal(const fused_kernel *box, int value);

/* How many of `arguments` it has; a load's or store's first may still be NO_ARGUMENT. */
int argument_count(const instruction *step);

static inline axis_set schedule_kept_axes(const schedule *plan) {
  return (((axis_set)1 << plan->work->fused.rank) - 1) & ~plan->looped;
}

/* 1 for a value that is the same in every lane. */
int schedule_lanes(const schedule *plan, int value);

/* Adds to `needed` all that its instructions are computed from, back to the reductions and to what is `known`. */
void schedule_close(const schedule *plan, bool *needed, const bool *known);
/* Sets in `needed` the pass's stores, what it reduces, and all that they are computed from. */
void schedule_pass(const schedule *plan, int pass, bool *needed, const bool *known);
/* The size of a reduction's running state in one lane. */
int schedule_partial_bytes(const schedule *plan, int value);
/* The warps that one team is spread over. */
int block_groups(const block_shape *block);

#endif
