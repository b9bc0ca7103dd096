/* Lowering: the instructions that compute some homed values in one loop, with the rest of their expressions inlined. */
#ifndef SINTER_PLAN_STRUCTURE_LOWER_H
#define SINTER_PLAN_STRUCTURE_LOWER_H

#include "plan/structure/planner.h"

/* The most values that an inlined expression may have, and the most operands, so that any one fits in a kernel. */
enum { EXPRESSION_MAX_SIZE = 96, EXPRESSION_MAX_OPERANDS = 20 };

typedef struct {
  int value;
  extent per;
  int result, index;  /* instructions; a write may have an index */
  access_map address; /* where a store would go */
} member;

typedef struct {
  int value; /* NONE for a position */
  access_map address;
  int64_t index_stride;
} source;

typedef struct {
  access_map address;
  int instruction, next;
} memo;

typedef struct lowering {
  /* The caller sets these. Lowering may split the box's axes and mark those that the members reduce. */
  space box;
  int member_count;
  member members[KERNEL_MAX_OPERANDS];

  int instruction_count, source_count, reduction_count, column_sum_count, memo_count;
  instruction instructions[KERNEL_MAX_INSTRUCTIONS];
  source sources[KERNEL_MAX_OPERANDS];
  memo memos[2 * KERNEL_MAX_INSTRUCTIONS];
  uint32_t round;
  follow_result trouble;
  int obstacle; /* after a failure: a view that would not be in the way if it were homed, or NONE */
} lowering;

/* Sets p->lowering to one value in a box of its own. */
void lowering_start_alone(planner *p, int id);
void lowering_start_group(planner *p, const group *members);
/* False if the members cannot share a kernel that has room to store them all. Adds no stores. */
bool lower(planner *p);
/* For the stores. Fills in `varies` and `stage`. */
int lowering_append(lowering *out, instruction step);
int lowering_source(lowering *out, int id, const access_map *address, int64_t index_stride);

/* The points that a value's own loop has. */
static inline int64_t value_points(const planner *p, int id) {
  const formula *is = &p->values.at[id].is;
  return value_elements(p, is->kind == VALUE_REDUCE ? is->inputs[0] : id);
}

#endif
