/* As much of cuSOLVER and cuBLAS as the back end uses, on LAPACKE. It refuses what their manuals forbid, and fills all
 * the working memory that it asked for. Work is done during the call, so it does not suit lazy queues. */
#include <lapacke.h>
#include <math.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC visibility push(default)
#include <cusolverDn.h>
#pragma GCC visibility pop

#define COLUMNS LAPACK_COL_MAJOR
#define DEMAND(condition)                                                                                              \
  if (!(condition)) return CUSOLVER_STATUS_INVALID_VALUE

static int anything;

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
  *handle = (cusolverDnHandle_t)&anything;
  return CUSOLVER_STATUS_SUCCESS;
}
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) { return CUSOLVER_STATUS_SUCCESS; }
cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) { return CUSOLVER_STATUS_SUCCESS; }

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  *handle = (cublasHandle_t)&anything;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) { return CUBLAS_STATUS_SUCCESS; }

static int work_for(int m, int n) { return 3 * m * n + 5 * (m + n) + 1; }
static char triangle(cublasFillMode_t fill) { return fill == CUBLAS_FILL_MODE_UPPER ? 'U' : 'L'; }

static cusolverStatus_t answer(int *count, int m, int n) {
  *count = work_for(m, n);
  return CUSOLVER_STATUS_SUCCESS;
}

static cusolverStatus_t finish(int outcome, int *info, void *work, size_t bytes) {
  if (bytes) memset(work, 0xff, bytes);
  *info = outcome;
  return outcome < 0 ? CUSOLVER_STATUS_INVALID_VALUE : CUSOLVER_STATUS_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define ROUTINES(P, p, T)                                                                                              \
  cusolverStatus_t cusolverDn##P##getrf_bufferSize(cusolverDnHandle_t h, int m, int n, T *a, int lda, int *count) {    \
    return answer(count, m, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##getrf(cusolverDnHandle_t h, int m, int n, T *a, int lda, T *work, int *pivots,       \
                                        int *info) {                                                                   \
    return finish(LAPACKE_##p##getrf_work(COLUMNS, m, n, a, lda, pivots), info, work, work_for(m, n) * sizeof(T));     \
  }                                                                                                                    \
  cublasStatus_t cublas##P##getrfBatched(cublasHandle_t h, int n, T *const a[], int lda, int *pivots, int *infos,      \
                                         int count) {                                                                  \
    for (size_t i = 0; i < (size_t)count; i++)                                                                         \
      infos[i] = LAPACKE_##p##getrf_work(COLUMNS, n, n, a[i], lda, pivots + i * n);                                    \
    return CUBLAS_STATUS_SUCCESS;                                                                                      \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrf_bufferSize(cusolverDnHandle_t h, cublasFillMode_t fill, int n, T *a, int lda,  \
                                                   int *count) {                                                       \
    return answer(count, n, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrf(cusolverDnHandle_t h, cublasFillMode_t fill, int n, T *a, int lda, T *work,    \
                                        int count, int *info) {                                                        \
    DEMAND(count >= work_for(n, n));                                                                                   \
    return finish(LAPACKE_##p##potrf_work(COLUMNS, triangle(fill), n, a, lda), info, work, count * sizeof(T));         \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##potrfBatched(cusolverDnHandle_t h, cublasFillMode_t fill, int n, T *a[], int lda,    \
                                               int *infos, int count) {                                                \
    for (int i = 0; i < count; i++) infos[i] = LAPACKE_##p##potrf_work(COLUMNS, triangle(fill), n, a[i], lda);         \
    return CUSOLVER_STATUS_SUCCESS;                                                                                    \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##geqrf_bufferSize(cusolverDnHandle_t h, int m, int n, T *a, int lda, int *count) {    \
    return answer(count, m, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##geqrf(cusolverDnHandle_t h, int m, int n, T *a, int lda, T *scales, T *work,         \
                                        int count, int *info) {                                                        \
    DEMAND(count >= work_for(m, n));                                                                                   \
    return finish(LAPACKE_##p##geqrf_work(COLUMNS, m, n, a, lda, scales, work, count), info, work, count * sizeof(T)); \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##orgqr_bufferSize(cusolverDnHandle_t h, int m, int n, int k, const T *a, int lda,     \
                                                   const T *scales, int *count) {                                      \
    return answer(count, m, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##orgqr(cusolverDnHandle_t h, int m, int n, int k, T *a, int lda, const T *scales,     \
                                        T *work, int count, int *info) {                                               \
    DEMAND(count >= work_for(m, n));                                                                                   \
    return finish(LAPACKE_##p##orgqr_work(COLUMNS, m, n, k, a, lda, scales, work, count), info, work,                  \
                  count * sizeof(T));                                                                                  \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##gesvd_bufferSize(cusolverDnHandle_t h, int m, int n, int *count) {                   \
    return answer(count, m, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##gesvd(cusolverDnHandle_t h, signed char left, signed char right, int m, int n, T *a, \
                                        int lda, T *values, T *u, int ldu, T *vt, int ldvt, T *work, int count,        \
                                        T *unconverged, int *info) {                                                   \
    DEMAND(m >= n && ldu >= m && ldvt >= n && count >= work_for(m, n));                                                \
    memset(unconverged, 0xff, (n - 1) * sizeof(T));                                                                    \
    return finish(LAPACKE_##p##gesvd_work(COLUMNS, left, right, m, n, a, lda, values, u, ldu, vt, ldvt, work, count),  \
                  info, work, count * sizeof(T));                                                                      \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##syevd_bufferSize(cusolverDnHandle_t h, cusolverEigMode_t mode,                       \
                                                   cublasFillMode_t fill, int n, const T *a, int lda, const T *values, \
                                                   int *count) {                                                       \
    return answer(count, n, n);                                                                                        \
  }                                                                                                                    \
  cusolverStatus_t cusolverDn##P##syevd(cusolverDnHandle_t h, cusolverEigMode_t mode, cublasFillMode_t fill, int n,    \
                                        T *a, int lda, T *values, T *work, int count, int *info) {                     \
    DEMAND(count >= work_for(n, n));                                                                                   \
    return finish(                                                                                                     \
        LAPACKE_##p##syevd(COLUMNS, mode == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N', triangle(fill), n, a, lda, values),  \
        info, work, count * sizeof(T));                                                                                \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trsm_v2(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill,                    \
                                    cublasOperation_t turn, cublasDiagType_t diagonal, int m, int n, const T *factor,  \
                                    const T *a, int lda, T *b, int ldb) {                                              \
    if (side != CUBLAS_SIDE_LEFT || *factor != 1 || ldb != m) return CUBLAS_STATUS_NOT_SUPPORTED;                      \
    int outcome = LAPACKE_##p##trtrs_work(COLUMNS, triangle(fill), turn == CUBLAS_OP_N ? 'N' : 'T',                    \
                                          diagonal == CUBLAS_DIAG_UNIT ? 'U' : 'N', m, n, a, lda, b, ldb);             \
    for (int i = 0; outcome > 0 && i < m * n; i++) b[i] = NAN;                                                         \
    return outcome < 0 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS;                                          \
  }                                                                                                                    \
  cublasStatus_t cublas##P##trsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t fill,                \
                                        cublasOperation_t turn, cublasDiagType_t diagonal, int m, int n,               \
                                        const T *factor, const T *const a[], int lda, T *const b[], int ldb,           \
                                        int count) {                                                                   \
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;                                                                     \
    for (int i = 0; i < count && !status; i++)                                                                         \
      status = cublas##P##trsm_v2(h, side, fill, turn, diagonal, m, n, factor, a[i], lda, b[i], ldb);                  \
    return status;                                                                                                     \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

ROUTINES(S, s, float)
ROUTINES(D, d, double)
