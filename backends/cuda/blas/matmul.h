/* Matmul through cuBLASLt, which is opened on first use. */
#ifndef SINTER_CUDA_BLAS_MATMUL_H
#define SINTER_CUDA_BLAS_MATMUL_H

#include "cuda/program/runner.h"
#include "interface/problems.h"

typedef struct blas_work blas_work;

/* `problem` is the kernel's, perhaps with a smaller batch. If it leaves out the kernel's bias, the product is added to
 * what the result holds. `*result` stays NULL if cuBLASLt has no algorithm for it. */
sn_status blas_prepare(preparation *context, const kernel *named, const matmul_problem *problem, blas_work **result);
/* NULL is fine. */
void blas_free(blas_work *work);
int64_t blas_scratch_bytes(const blas_work *work);
sn_status blas_launch(blas_work *work, const launch *at);
/* As a runner's `tune`. */
void blas_tune(blas_work *work, const launch *at, int64_t room);

#endif
