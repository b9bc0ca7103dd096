/* The matrix product, for the compositions of other ops. */
#ifndef SINTER_OPS_MATMUL_H
#define SINTER_OPS_MATMUL_H

#include "ops/record/compose.h"
#include "ops/record/composite.h"

/* [batch, m, k] times [batch, k, n] plus an optional [n], all of one dtype. Differentiable. */
sn_tensor *batched_product(sn_tensor *a, sn_tensor *b, sn_tensor *bias);
/* Whether `x` is a transposed view of what takes its gradient, which is then best laid out the same way. */
bool is_transposed(const sn_tensor *x);
/* Whether the shapes suit sn_matmul. Gives them as those of matrices, and the shape that their batches broadcast to. */
bool check_product(const char *op, sn_tensor *a, sn_tensor *b, sn_dims *left, sn_dims *right, sn_dims *batch);
/* The shape rule of a product of the first two inputs, which have rank 2 or more. */
tensor_type matmul_type(const composite_call *call);

#endif
