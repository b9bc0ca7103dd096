/* The source that reads a quantized weight, for the kernels that multiply by one. */
#ifndef SINTER_CUDA_NAMED_CODES_H
#define SINTER_CUDA_NAMED_CODES_H

#include "base/weight_format.h"
#include "cuda/program/runner.h"
#include "interface/problems.h"

/* The bits of a code once a thread has loaded it. */
static inline int loaded_bits(int64_t format) { return is_block_format(format) ? 8 : (int)format; }

/* Appends kernels/codes.cu with its settings, and for blocks kernels/blocks.cu. */
void write_codes(script *source, const quantized_problem *problem, bool aligned);

#endif
