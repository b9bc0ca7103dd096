/* What a matrix product notes for its gradient rule. */
#ifndef SINTER_OPS_MATMUL_H
#define SINTER_OPS_MATMUL_H

#include "ops/record/compose.h"

typedef struct {
  bool transposed[2]; /* the operand is a transposed view, so its gradient is best laid out the same way */
} matmul_attributes;

/* The number of matrices in a shape of rank 2 or more. */
static inline int64_t batch_count(const sn_dims *shape) { return shape_elements_on(shape, all_axes(shape->count - 2)); }

#endif
