/* cuBLASLt's fast kernels for halves need lines that start and end on 16 bytes, and its others are about five times
 * slower. So a large product with other lines runs on padded copies in the scratch. */
#ifndef SINTER_CUDA_BLAS_PADDING_H
#define SINTER_CUDA_BLAS_PADDING_H

#include "cuda/program/runner.h"
#include "interface/problems.h"

enum { MATMUL_MOST_OPERANDS = 4 };

typedef struct {
  bool copied;
  int64_t lines, length, apart, padded_lines, padded_length;
  int64_t offset; /* of the copy in the scratch */
} padded_operand;

/* Zero-initialized, it pads nothing. */
typedef struct {
  device_function *function;
  int64_t bytes; /* at the start of the scratch */
  int count;
  padded_operand operands[MATMUL_MOST_OPERANDS];
} padding;

/* If padding pays, changes the problem and the alignments of a copy of the kernel's operands to those of the copies. */
sn_status padding_prepare(preparation *context, matmul_problem *problem, operand *operands, padding *made);
/* Copies the inputs, and gives the launch of the product on the copies and the rest of the scratch. */
sn_status padding_begin(const padding *pad, const launch *at, launch *product);
/* Copies the result back. */
sn_status padding_end(const padding *pad, const launch *at);

#endif
