/* The matrix product, for the compositions of other ops. */
#ifndef SINTER_OPS_MATMUL_H
#define SINTER_OPS_MATMUL_H

#include "ops/record/compose.h"

/* [batch, m, k] times [batch, k, n] plus an optional [n], all of one dtype. Differentiable. */
sn_tensor *batched_product(sn_tensor *a, sn_tensor *b, sn_tensor *bias);
/* Whether `x` is a transposed view of what takes its gradient, which is then best laid out the same way. */
bool is_transposed(const sn_tensor *x);

#endif
