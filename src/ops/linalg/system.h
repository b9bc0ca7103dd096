/* The right-hand side of a x = b. Along the batch axes where `a` is broadcast, it becomes more columns for the same
 * matrix, so that no matrix is repeated, factored twice or given a gradient for each repeat. */
#ifndef SINTER_OPS_SYSTEM_H
#define SINTER_OPS_SYSTEM_H

#include "ops/linalg/factors.h"

typedef struct {
  sn_tensor *b;  /* [count, rows, all the columns] */
  sn_dims shape; /* of the solution, as matrices */
  sn_dims order; /* of that shape's axes inside: those of a's batch, the rows, and the rest */
  bool of_vectors;
} right_side;

/* Takes the call's second input. A `b` that has a's shape without its last axis holds vectors if `batched_vectors`. */
bool check_right_side(const op_call *call, const matrices *m, bool batched_vectors, right_side *side);
/* `x` is [count, a's columns, all the columns]. */
sn_tensor *as_solution(const right_side *side, sn_tensor *x);

#endif
