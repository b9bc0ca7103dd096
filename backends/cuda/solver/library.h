/* cuSOLVER, and the routines of cuBLAS that it lacks. Both are opened on first use, and each device has one handle of
 * each. */
#ifndef SINTER_CUDA_SOLVER_LIBRARY_H
#define SINTER_CUDA_SOLVER_LIBRARY_H

#include "cuda/program/runner.h"

#include <cusolverDn.h>

#define IN_BOTH_PRECISIONS(X, prefix, name) X(prefix##S##name) X(prefix##D##name)
#define WITH_BUFFER_SIZE(X, name)                                                                                      \
  IN_BOTH_PRECISIONS(X, cusolverDn, name) IN_BOTH_PRECISIONS(X, cusolverDn, name##_bufferSize)
/* clang-format off */
#define SOLVER_FUNCTIONS(X) \
  X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnSetStream) IN_BOTH_PRECISIONS(X, cusolverDn, potrfBatched) \
  WITH_BUFFER_SIZE(X, getrf) WITH_BUFFER_SIZE(X, potrf) WITH_BUFFER_SIZE(X, geqrf) WITH_BUFFER_SIZE(X, orgqr) \
  WITH_BUFFER_SIZE(X, gesvd) WITH_BUFFER_SIZE(X, syevd)
#define CLASSIC_BLAS_FUNCTIONS(X) \
  X(cublasCreate) X(cublasDestroy) X(cublasSetStream) IN_BOTH_PRECISIONS(X, cublas, trsm) \
  IN_BOTH_PRECISIONS(X, cublas, trsmBatched) IN_BOTH_PRECISIONS(X, cublas, getrfBatched)
/* clang-format on */

typedef struct {
  SOLVER_FUNCTIONS(LIBRARY_FIELD)
  CLASSIC_BLAS_FUNCTIONS(LIBRARY_FIELD)
} solver_functions;

/* Filled by the first solver_lock. */
extern solver_functions solver;

typedef struct {
  cusolverDnHandle_t handle;
  cublasHandle_t blas;
  CUevent last_use;
  pthread_mutex_t lock;
} solver_part;

/* Quick, and loads nothing. */
bool solver_is_installed(void);
/* Takes the handles for this thread. */
sn_status solver_lock(backend_device *device, solver_part **part);
void solver_unlock(solver_part *part);
/* Around the launches on a stream, with the lock held. The second must follow, whatever the first gives; it returns
 * `status`, or its own failure. */
sn_status solver_begin(solver_part *part, CUstream stream);
sn_status solver_end(solver_part *part, CUstream stream, sn_status status);

sn_status solver_check(cusolverStatus_t status, const char *call);
sn_status solver_check_blas(cublasStatus_t status, const char *call);

/* Calls the routine for f64 if `wide`, and otherwise for f32. Arrays are given as void pointers. */
#define SOLVER(part, wide, name, ...)                                                                                  \
  solver_check((wide) ? solver.cusolverDnD##name((part)->handle, __VA_ARGS__)                                          \
                      : solver.cusolverDnS##name((part)->handle, __VA_ARGS__),                                         \
               "cuSOLVER's " #name)
#define SOLVER_BLAS(part, wide, name, ...)                                                                             \
  solver_check_blas((wide) ? solver.cublasD##name((part)->blas, __VA_ARGS__)                                           \
                           : solver.cublasS##name((part)->blas, __VA_ARGS__),                                          \
                    "cuBLAS's " #name)

#endif
