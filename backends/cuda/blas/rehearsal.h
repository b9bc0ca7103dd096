/* cuBLASLt loads a kernel at its first launch, which can take tens of milliseconds. A rehearsal gets that over with. */
#ifndef SINTER_CUDA_BLAS_REHEARSAL_H
#define SINTER_CUDA_BLAS_REHEARSAL_H

#include "cuda/blas/library.h"

/* Runs the algorithm on a small product of the same layout, on memory and a stream of its own, if it can. */
void blas_rehearse(backend_device *device, const blas_recipe *recipe, const blas_offer *offer);

#endif
