/* The CUDA source of one phase of a fused kernel, in terms of kernels/{arithmetic,teams}.cu. */
#ifndef SINTER_CUDA_FUSED_SOURCE_H
#define SINTER_CUDA_FUSED_SOURCE_H

#include "cuda/program/runner.h"
#include "emitter/schedule.h"

/* Sizes, strides, addresses and constants reach the kernel as 8-byte words, so that many kernels share one source. */
enum { MOST_WORDS = KERNEL_MAX_OPERANDS * (KERNEL_MAX_AXES + 2) + KERNEL_MAX_INSTRUCTIONS + 4 * KERNEL_MAX_AXES + 32 };

typedef enum {
  WORD_FIXED,   /* `value` */
  WORD_OPERAND, /* the address of operand number `value` */
  WORD_SCRATCH, /* the address of the scratch, plus `value` */
  WORD_SCALAR,  /* the scalar of instruction `value`; or that scalar's number, if there is a scalar block */
  WORD_SCALAR_BLOCK,
  WORD_START /* how the launch is ordered with the kernels before it */
} word_kind;

typedef struct {
  word_kind kind;
  uint64_t value;
} argument_word;

typedef ARRAY(argument_word) argument_words;

uint64_t resolve_word(argument_word word, const launch *at);

typedef struct {
  script source; /* of the function `fused` */
  argument_words words;
  int64_t shared_bytes, scratch_bytes;
} phase_source;

/* Adds to `written`. If memory runs out, its script has failed. The caller frees its words. */
void write_phase(const schedule *plan, const phase *part, phase_source *written);

/* The same for a kernel that goes through the result of kernels/product.cu, which is what its instruction `product`
 * loads. Its box is the result's, and any reduction is a sum of each column, left in scratch in `plan->splits` parts.
 * With `keeps` it also stores the product. */
void write_finish(const schedule *plan, int product, bool keeps, phase_source *written);

#endif
