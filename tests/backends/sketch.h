/* Builds a kernel and its data by hand, runs it on the back ends under test, and compares them with the twin. */
#ifndef SINTER_TESTS_SKETCH_H
#define SINTER_TESTS_SKETCH_H

#include "support/test.h"

#include "backends/twin.h"
#include "base/memory.h"

typedef struct {
  const backend *table;
  backend_device *device;
} subject;

/* A group's set-up and tear-down. The subjects are the CPU with each instruction set that it has, or only the one that
 * SINTER_CPU_ISA names, or the plug-in that SINTER_TEST_DEVICE names. */
int open_subjects(void **state);
int close_subjects(void **state);
/* NULL past the last. */
const subject *subject_at(size_t index);
/* Whether it is a number that the subjects may take for zero. An edge value is then zero in its place. */
bool subjects_may_flush(sn_dtype dtype, scalar value);

enum { SKETCH_SLOTS = KERNEL_MAX_OPERANDS + 1, SKETCH_SCALARS = 16 };

typedef struct {
  char name[96]; /* for messages */
  kernel job;
  operand operands[KERNEL_MAX_OPERANDS];
  instruction instructions[KERNEL_MAX_INSTRUCTIONS];
  size_t slot_count, scalar_count;
  slot_info slots[SKETCH_SLOTS];
  sn_dtype slot_dtypes[SKETCH_SLOTS];
  void *memory[SKETCH_SLOTS];
  scalar scalars[SKETCH_SCALARS];
  uint64_t seed;
  bool repeated;  /* runs after a copy of itself on other slots, whose prepared state it may share; see kernel.twin */
  bool any_order; /* runs without SN_OPTION_DETERMINISTIC */
  /* A float may be off by relative * |expected| + absolute. With both 0 it must have the same bits, or both be NaN. */
  double relative, absolute;
} sketch;

/* Where elements lie. Zero-initialized, it is row-major over all the axes. */
typedef struct {
  axis_set omitted; /* stride 0 */
  axis_set flipped; /* a negative stride */
  int rotation;     /* the innermost axis is this many before the last */
  int spacing;      /* unused elements after each element */
  int margin;       /* unused elements before the first, and after each run of the innermost axis */
  int index_range;  /* for an operand with an index: how many values that takes */
} layout;

typedef enum {
  FILL_SMALL, /* whole numbers from -4 to 4, whose sums are exact in any order */
  FILL_SIGNS, /* 1 and -1 */
  FILL_REAL,  /* between -4 and 4 */
  FILL_EDGES, /* limits, zeros, infinities, NaN, and numbers next to those where rounding or a formula changes */
  FILL_BITS
} filling;

sketch *sketch_begin(sn_dims sizes, axis_set reduced, const char *format, ...) SN_PRINTF(3, 4);
/* From 0 to below `bound`. */
int64_t sketch_random(sketch *draft, int64_t bound);
scalar sketch_value(sketch *draft, sn_dtype dtype, filling fill);
/* A new operand in a slot of its own. */
int sketch_operand(sketch *draft, sn_dtype dtype, layout where, filling fill);
/* Element `index` of an operand's slot. */
void sketch_set(sketch *draft, int source, int64_t index, scalar value);

/* Each adds an instruction and gives its number. */
int sketch_constant(sketch *draft, sn_dtype dtype, scalar value);
int sketch_scalar(sketch *draft, sn_dtype dtype, scalar value);
int sketch_position(sketch *draft, sn_dtype dtype, layout where);
int sketch_load(sketch *draft, int source, int index);
int sketch_input(sketch *draft, sn_dtype dtype, layout where, filling fill);
/* An input of numbers from 0 to below `range`. */
int sketch_indices(sketch *draft, sn_dtype dtype, layout where, int range);
int sketch_convert(sketch *draft, operation op, int value, sn_dtype dtype);
/* Unused arguments are NO_ARGUMENT. */
int sketch_compute(sketch *draft, operation op, int a, int b, int c);
#define sketch_unary(draft, op, a) sketch_compute(draft, op, a, NO_ARGUMENT, NO_ARGUMENT)
#define sketch_binary(draft, op, a, b) sketch_compute(draft, op, a, b, NO_ARGUMENT)
/* An arg reduction gives i64. */
int sketch_reduce(sketch *draft, reduction kind, int value);
void sketch_store(sketch *draft, instruction_kind kind, int source, int index, int value);
/* Stores to a new operand, once for each row if the value holds for its row. Gives the operand. */
int sketch_output(sketch *draft, int value, layout where);

/* Fills `results` with a copy of each slot after a run; sketch_free_results releases them. */
void sketch_run(const sketch *draft, const subject *on, void **results);
void sketch_free_results(const sketch *draft, void **results);
void sketch_free(sketch *draft);
/* Every slot, with its unused elements, must be as the twin leaves it, on every subject. Frees the sketch. */
void sketch_check(sketch *draft);

#endif
