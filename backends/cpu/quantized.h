/* Products with quantized weights on the vector units. */
#ifndef SINTER_CPU_QUANTIZED_H
#define SINTER_CPU_QUANTIZED_H

#include "base/weight_format.h"
#include "cpu/product.h"

/* A task is a piece of the result of one of the batch. A thin product has all the rows in each piece. */
enum {
  PIECE_ROWS = 264,
  PIECE_COLUMNS = 64,
  THIN_PIECE_COLUMNS = 32,
  QUANTIZED_THIN_ROWS = 6,
  BLOCKS_LEAST_DEPTH = 128
};

typedef struct {
  const quantized_problem *problem;
  const product_loops *loops;
  char *x, *codes, *scales, *biases, *bias, *out;
  const int64_t *experts;
  char *shared, *scratch;
  int64_t thread_bytes;
} quantized_run;

/* One way to compute a product. The two functions are task_ranges over a quantized_run. */
typedef struct {
  /* The scratch for each row of x, which `prepare` fills, and the scratch of each thread. */
  void (*measure)(const quantized_problem *problem, int64_t *row_bytes, int64_t *thread_bytes);
  void (*prepare)(void *context, int64_t begin, int64_t end, int thread); /* over the rows of x; may be NULL */
  void (*multiply)(void *context, int64_t begin, int64_t end, int thread);
  int64_t piece_columns;
} quantized_method;

/* The thin ones take a transposed weight and up to QUANTIZED_THIN_ROWS rows, and so do those for blocks, which
 * also need rows of BLOCKS_LEAST_DEPTH. The panels take any format. Those in integers take a transposed
 * weight, and are all zeros for an instruction set without them; that of AVX-512 needs VNNI. */
extern const quantized_method ISA_VERSIONS(quantized_thin), ISA_VERSIONS(quantized_thin_int8);
extern const quantized_method ISA_VERSIONS(quantized_blocks), ISA_VERSIONS(quantized_blocks_int8);
extern const quantized_method ISA_VERSIONS(quantized_panels), ISA_VERSIONS(quantized_panels_int8);

#endif
