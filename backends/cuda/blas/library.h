/* The calls of cuBLASLt: describing a product, asking for algorithms, and running one. */
#ifndef SINTER_CUDA_BLAS_LIBRARY_H
#define SINTER_CUDA_BLAS_LIBRARY_H

#include "cuda/program/tuning.h"
#include "interface/problems.h"

#include <cublasLt.h>

/* cuBLASLt is column-major, so it computes the transposed result as b^T a^T: its first matrix is the operand b. */
enum { BLAS_FIRST, BLAS_SECOND, BLAS_RESULT, BLAS_BIAS, BLAS_OPERANDS, BLAS_MATRICES = BLAS_BIAS };

typedef struct {
  matmul_problem problem;
  int64_t alignments[BLAS_OPERANDS]; /* of the first elements */
  int64_t tf32, adds;
} blas_recipe;

/* How a matrix lies, as cuBLASLt sees it: `lines` of `length` neighbouring elements. */
typedef struct {
  int64_t length, lines, leading, batch_stride;
  int64_t alignment; /* of every line, in bytes, up to 16 */
  bool transposed;
} blas_layout;

blas_layout blas_layout_of(const blas_recipe *recipe, int matrix);

typedef struct {
  blas_recipe recipe;
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t description;
  cublasLtMatrixLayout_t layouts[BLAS_MATRICES];
} blas_product;

typedef cublasLtMatmulHeuristicResult_t blas_algorithm;

/* An algorithm as other products may take it. The library's check does not promise that one will run, and one that
 * splits the depth among blocks may leave some with no part of another depth. So that serves only its own. */
typedef struct {
  cublasLtMatmulAlgo_t algorithm;
  int64_t depth; /* 0 if it serves any */
} blas_offer;

blas_offer blas_offer_of(const blas_product *product, const blas_algorithm *algorithm);

static inline bool blas_offer_suits(const blas_offer *offer, const matmul_problem *problem) {
  return !offer->depth || offer->depth == problem->k;
}

/* `product` starts as zero, and is cleared also after a failure. */
sn_status blas_describe(backend_device *device, const blas_recipe *recipe, blas_product *product);
void blas_clear(blas_product *product);
size_t blas_version(void);

/* The library's best guesses, up to `*count`, that need no more than that much scratch. There may be none. */
sn_status blas_suggest(const blas_product *product, int64_t room, blas_algorithm *algorithms, int *count);
/* Whether an algorithm that was found for other sizes of the same alignments serves, within that much scratch. */
bool blas_adopt(const blas_product *product, const blas_offer *offer, int64_t room, blas_algorithm *adopted);
/* The addresses are in the order of the enum above. */
sn_status blas_run(const blas_product *product, const blas_algorithm *algorithm, const CUdeviceptr *addresses,
                   CUdeviceptr scratch, CUstream stream);

#endif
