/* A fused kernel as the CPU runs it: steps, each of which makes or consumes one tile of values.
 *
 * The steps lie in sections. The prologue runs once on each thread. Then each block runs, for each stage, a head and
 * then a body for each of its tiles: a head has what is the same for all the tiles of a block. */
#ifndef SINTER_CPU_FUSED_STEPS_H
#define SINTER_CPU_FUSED_STEPS_H

#include "cpu/device.h"
#include "cpu/fused/links.h"
#include "cpu/fused/tiling.h"

/* What a value varies along within a tile. One that varies by row alone lies along a single row, so that it too is
 * computed a vector at a time, and is spread before it meets one that varies by column. */
typedef enum { UNIFORM = 0, BY_COLUMN = 1, BY_ROW = 2, BY_BOTH = 3, TILE_SHAPE_COUNT } tile_shape;

typedef enum {
  STEP_COMPUTE,
  STEP_LOAD,
  STEP_GATHER, /* inputs: positions */
  STEP_POSITION,
  STEP_CONSTANT,
  STEP_SCALAR,
  STEP_SPREAD, /* makes a chunk of each element of a BY_ROW or UNIFORM input */
  STEP_RECALL, /* finds a tile that an earlier pass kept, or a reduction's result */
  STEP_REDUCE,
  STEP_STORE,
  STEP_SCATTER /* inputs: value, positions */
} step_kind;

enum { NO_STEP = -1, PROLOGUE = 0, MOST_STAGES = KERNEL_MAX_REDUCTIONS + 1 };
/* As triggers: never skipped. As a move: nothing is skipped, since triggers always hold NO_AXIS. */
#define ALL_AXES UINT32_MAX
enum { MOST_SECTIONS = 2 * MOST_STAGES + 1 };
static inline int head_section(int stage) { return 2 * stage + 1; }
static inline int body_section(int stage) { return 2 * stage + 2; }
static inline bool is_body(int section) { return section != PROLOGUE && section % 2 == 0; }

/* An operand as a step of some shape sees it. Strides are in bytes. */
typedef struct {
  const operand *memory;
  int64_t row_stride, column_stride;
} access;

/* What a computation fetches: the tile of an operand that lies `lead` bytes on from the present one. */
typedef struct {
  const operand *memory;
  int64_t lead, row_stride;
} fetch;

/* What a computation in f32 does, in the terms that a chain needs. Its inputs are a, b, c and d. */
typedef enum {
  FORMULA_NONE,      /* it has no links */
  FORMULA_TREE,      /* (a parts[0] b) op (c parts[1] d) */
  FORMULA_BINARY,    /* the maximum or minimum of a and b, or their comparison as 1 or 0 */
  FORMULA_FUNCTION,  /* op(a parts[0] b) */
  FORMULA_RECTIFIER, /* maximum(a, +0) */
  FORMULA_CHOICE,    /* where(a op b, c, d) */
  FORMULA_GATE       /* where(a, b, c), with the same a all along a row */
} formula_kind;

typedef struct {
  formula_kind kind;
  int op;
  tree_part parts[2];
} step_formula;

typedef struct {
  int first, count;
} link_range;

typedef struct {
  step_kind kind;
  tile_shape shape;
  int section;
  axis_set triggers;       /* the step is skipped unless the tile has moved along one of these */
  int size;                /* of an element */
  int number;              /* of the view that it sets; inputs are such numbers */
  int inputs[MOST_INPUTS]; /* NO_STEP where there is none; once placed, a computation repeats its first there */
  bool finds_positions;    /* a recall of an arg reduction's positions rather than its extremes */
  int source;              /* the scalar or the accumulator; for a recall the step that it repeats, or NO_STEP */
  bool borrows;            /* a load whose tile is whole chunks needs no copy */
  bool pinned;             /* its register is its own, since its tile must outlast the times that the step is skipped */
  bool kept;               /* each tile of the block has its own register */
  union {
    compute_loop *compute;
    indexed_loop *indexed;
    count_loop *count;
    scalar value;
  };
  access operand;
  access destination; /* if it has memory, a tile of whole chunks is made there and not in the register */
  int64_t offset, tile_bytes, row_stride, chunk_stride; /* the register, in a thread's scratch */
  compute_loop *streaming; /* if set, it serves in place of `compute` for aligned tiles of the destination */
  int cost, fetch_count, most_fetches; /* of a computation */
  fetch fetches[MOST_FETCHES];
  step_formula formula;
  /* The members of a chain are neighbours. Each only sets its view, and the last then runs the links of them all. */
  bool chained, ends_chain;
  bool is_inner; /* only its chain uses it, so its register holds one accumulator and not a tile */
  /* Of a chain's last member. The second list is for when the step `condition` is true, unless that is NO_STEP. */
  link_range links, open_links;
  int condition;
} step;

/* Sums go through levels, each of which takes in SUM_RUN results of the level below before it is passed on. */
enum { SUM_RUN_BITS = 5, SUM_RUN = 1 << SUM_RUN_BITS };

typedef struct {
  int stage; /* of the body that feeds it */
  reduce_loop *reduce;
  compute_loop *combine;
  merge_loop *merge; /* in place of `combine`, for an arg reduction */
  int size, position_size;
  int elements;
  int levels;
  int64_t offset, level_bytes; /* the positions follow the last level */
  int64_t result_bytes, shared_offset;
} accumulator;

typedef struct {
  const kernel *job;
  const move_loops *moves;
  const link_loops *link_table;
  tiling tiles;
  int stage_count;
  ARRAY(step) steps;
  ARRAY(chain_link) links;
  int section_starts[MOST_SECTIONS + 1];
  int accumulator_count;
  accumulator accumulators[KERNEL_MAX_REDUCTIONS];
  int64_t position_strides[KERNEL_MAX_AXES + 1]; /* row-major among the reduced axes */
  int threads;
  bool is_far;                 /* the plan touches more memory than the caches hold */
  int64_t thread_bytes;        /* the views, then the registers */
  int64_t part_bytes;          /* of the results that each part of a block leaves for the merge */
  void (*end_streaming)(void); /* set if results that it does not read again go round the caches */
} tile_program;

/* Fills in `tiles`, `steps` and `accumulators`, in the order of their making. */
sn_status compile_steps(const backend_device *device, tile_program *code);
/* Orders the steps by section and gives each its place. */
sn_status place_steps(tile_program *code);
/* Whether the kernel touches more memory than the threads' caches are likely to hold. */
bool outgrows_caches(const kernel *job, int threads);
bool plan_outgrows_caches(const program *whole);
/* Once they are placed, gives the computations their fetches. */
void plan_fetches(tile_program *code);

/* Moves the members of each chain together and marks them, in steps that are ordered by section. False if there is
 * none. */
bool find_chains(const tile_program *code, step *steps, int count);
/* Once the steps have their fetches, fills in `links`. */
sn_status link_chains(tile_program *code);

/* The views of what the members of chains fetch follow those of the steps. */
static inline int fetch_view(const tile_program *code, const step *member, int which) {
  return (int)code->steps.count + MOST_FETCHES * member->number + which;
}

/* A step may be skipped if it does not depend on the axis that moves most often in its section. */
static inline bool runs_for_every_tile(const tiling *tiles, const step *current) {
  const tile_walk *walk = is_body(current->section) ? &tiles->serial : &tiles->blocks;
  return current->section == PROLOGUE || current->kept || current->destination.memory || walk->count == 0 ||
         has_axis(current->triggers, walk->axes[walk->count - 1]);
}

/* One thread's state. */
typedef struct {
  const tile_program *code;
  const operand *operands; /* of the kernel that runs, which may be a twin of the one that `code` was made for */
  const bindings *bound;
  char *scratch;
  int64_t origin[KERNEL_MAX_AXES + 1]; /* of the tile */
  int64_t tile;                        /* how many this pass has done */
  bool skips_stores;
} tile_cursor;

/* `moved` has the axes along which the tile has moved since the section last ran. */
void run_section(const tile_cursor *cursor, int section, axis_set moved);

#endif
