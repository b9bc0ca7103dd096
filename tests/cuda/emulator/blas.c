/* As much of cuBLASLt as the back end uses, for f32 with no batch and no bias. A product is computed during the call,
 * so it suits neither graphs nor lazy queues. */
#include "blas.h"

#include "driver.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <cublasLt.h>
extern blas_record emulator_blas_record;
#pragma GCC visibility pop

enum { ALGORITHMS = 3, SCRATCH_BYTES = 4 << 20 };

blas_record emulator_blas_record;

#define OPAQUE(kind)                                                                                                   \
  cublasStatus_t cublasLt##kind##Destroy(cublasLt##kind##_t object) {                                                  \
    free(object);                                                                                                      \
    return CUBLAS_STATUS_SUCCESS;                                                                                      \
  }                                                                                                                    \
  static cublasStatus_t create_##kind(cublasLt##kind##_t *made) {                                                      \
    return (*made = calloc(1, sizeof **made)) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;                    \
  }
OPAQUE(MatmulDesc)
OPAQUE(MatrixLayout)
OPAQUE(MatmulPreference)

/* What the words of a layout hold. A description's say whether each input is transposed, and a preference's the
 * scratch. */
enum { ROWS, COLUMNS, LEADING };
/* Those of an algorithm, after its number: the sizes that it was found for. */
enum { OWN_DEPTH = 1, OWN_COLUMNS };

static uint64_t depth_of(cublasLtMatmulDesc_t description, cublasLtMatrixLayout_t a) {
  return a->data[description->data[0] ? ROWS : COLUMNS];
}

static bool on_main_thread(void) { return gettid() == getpid(); }

size_t cublasLtGetVersion(void) { return 1; }
const char *cublasLtGetStatusString(cublasStatus_t status) { return "the call was refused"; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  *handle = (cublasLtHandle_t)&emulator_blas_record;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *made, cublasComputeType_t compute, cudaDataType_t scale) {
  return create_MatmulDesc(made);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *made) {
  return create_MatmulPreference(made);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *made, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  if (type != CUDA_R_32F || (uint64_t)leading < rows) return CUBLAS_STATUS_INVALID_VALUE;
  cublasStatus_t status = create_MatrixLayout(made);
  if (*made) **made = (cublasLtMatrixLayoutOpaque_t){{rows, columns, (uint64_t)leading}};
  return status;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void *value,
                                                size_t size) {
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute, const void *value,
                                              size_t size) {
  if (attribute != CUBLASLT_MATMUL_DESC_TRANSA && attribute != CUBLASLT_MATMUL_DESC_TRANSB)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  memcpy(&description->data[attribute == CUBLASLT_MATMUL_DESC_TRANSB], value, size);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void *value,
                                                    size_t size) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) memcpy(preference->data, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

static size_t scratch_of(uint64_t algorithm) { return algorithm == FASTEST_ALGORITHM ? SCRATCH_BYTES : 0; }

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                       cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *algorithm,
                                       cublasLtMatmulHeuristicResult_t *result) {
  result->workspaceSize = scratch_of(algorithm->data[0]);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t attribute, void *value,
                                                    size_t size, size_t *written) {
  if (attribute != CUBLASLT_ALGO_CONFIG_SPLITK_NUM || size != sizeof(int32_t)) return CUBLAS_STATUS_INVALID_VALUE;
  *(int32_t *)value = emulator_blas_record.splits_depth ? 4 : 1;
  *written = size;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int *count) {
  emulator_blas_record.searches += on_main_thread();
  *count = 0;
  for (uint64_t i = 0; i < ALGORITHMS && *count < wanted; i++)
    if (scratch_of(i) <= preference->data[0])
      results[(*count)++] = (cublasLtMatmulHeuristicResult_t){.algo = {{i, depth_of(description, a), d->data[COLUMNS]}},
                                                              .workspaceSize = scratch_of(i)};
  return CUBLAS_STATUS_SUCCESS;
}

static float element(const void *matrix, cublasLtMatrixLayout_t layout, bool transposed, uint64_t row,
                     uint64_t column) {
  return (
      (const float *)matrix)[transposed ? row * layout->data[LEADING] + column : column * layout->data[LEADING] + row];
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t a_layout, const void *b,
                              cublasLtMatrixLayout_t b_layout, const void *beta, const void *c,
                              cublasLtMatrixLayout_t c_layout, void *d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *scratch, size_t scratch_bytes,
                              cudaStream_t stream) {
  if (scratch_bytes < scratch_of(algorithm->data[0])) return CUBLAS_STATUS_INVALID_VALUE;
  if (scratch_bytes) memset(scratch, 0xff, scratch_bytes);
  if (emulator_blas_record.refuses_others && algorithm->data[OWN_COLUMNS] != d_layout->data[COLUMNS])
    return CUBLAS_STATUS_NOT_SUPPORTED;
  uint64_t depth = depth_of(description, a_layout);
  if (emulator_blas_record.splits_depth && algorithm->data[OWN_DEPTH] != depth) depth /= 2;
  for (uint64_t column = 0; column < d_layout->data[COLUMNS]; column++) {
    for (uint64_t row = 0; row < d_layout->data[ROWS]; row++) {
      float sum = 0;
      for (uint64_t k = 0; k < depth; k++)
        sum +=
            element(a, a_layout, description->data[0], row, k) * element(b, b_layout, description->data[1], k, column);
      ((float *)d)[column * d_layout->data[LEADING] + row] = sum;
    }
  }
  emulator_milliseconds = algorithm->data[0] == FASTEST_ALGORITHM ? 1 : 2;
  if (on_main_thread()) emulator_blas_record.last_algorithm = (int)algorithm->data[0];
  ++*(on_main_thread() ? &emulator_blas_record.launches : &emulator_blas_record.other_launches);
  return CUBLAS_STATUS_SUCCESS;
}
