/* The operands of matmul, convolution and attention kernels, read into the terms that libraries take. Every field is 8
 * bytes wide, so that these can be keys of caches. Strides are in elements. */
#ifndef SINTER_INTERFACE_PROBLEMS_H
#define SINTER_INTERFACE_PROBLEMS_H

#include "interface/backend.h"

typedef struct {
  int64_t batch, row, column;
} matrix_strides;

/* The result is dense. A batch of matrices that share b and lie evenly is given as one tall matrix. */
typedef struct {
  int64_t dtype, batch, m, n, k, has_bias;
  matrix_strides a, b;
} matmul_problem;

matmul_problem matmul_problem_of(const kernel *named);
/* Multiplications. */
double matmul_work(const matmul_problem *problem);

enum { THIN_MOST_VECTORS = 4 };

/* A matmul that is bound by reading one of its matrices: out[v][i] = sum over j of x[v][j] * matrix[i][j], plus bias.
 * Either `matrix.row` or `matrix.column` is 1. */
typedef struct {
  int64_t vectors, length, depth; /* the ranges of v, i and j */
  int64_t swapped;                /* x is the operand b, and the matrix is a */
  matrix_strides x, matrix, out, bias;
} thin_problem;

/* False unless m or n is at most THIN_MOST_VECTORS. */
bool thin_problem_of(const matmul_problem *problem, thin_problem *thin);

/* The same for all three convolutions. Spatial axes past `axes` are zero. */
typedef struct {
  int64_t kind, dtype, axes, batch, in_channels, out_channels, has_bias;
  int64_t in[3], window[3], out[3];
  conv_attributes steps;
} conv_problem;

/* Which operands are the input, the weight and the output of the forward convolution, or their gradients. */
typedef struct {
  int x, weight, y;
} conv_places;

conv_places conv_places_of(const conv_problem *problem);
conv_problem conv_problem_of(const kernel *named);
/* Multiplications. */
double conv_work(const conv_problem *problem);

typedef enum {
  ATTENTION_Q,
  ATTENTION_K,
  ATTENTION_V,
  ATTENTION_MASK,
  ATTENTION_LENGTHS,
  ATTENTION_RANGES,
  ATTENTION_SINKS,
  ATTENTION_DROPOUT_KEY,
  ATTENTION_OUT,
  ATTENTION_OUT_GRADIENT,
  ATTENTION_LOG_SUM,
  ATTENTION_Q_GRADIENT,
  ATTENTION_K_GRADIENT,
  ATTENTION_V_GRADIENT,
  ATTENTION_SCORES_GRADIENT,
  ATTENTION_ROLE_COUNT
} attention_role;

enum { NO_OPERAND = -1 };

/* An axis of size 1 has stride 0. The key lengths use only `batch`, the sinks only `head`, the mask alone `column`. */
typedef struct {
  int64_t batch, head, row, column;
} attention_strides;

typedef struct {
  int64_t backward, dtype, batch, heads, key_heads, queries, keys, width, value_width;
  int64_t boolean_mask, wide_lengths;
  attention_attributes options;
  int64_t places[ATTENTION_ROLE_COUNT]; /* among the operands, or NO_OPERAND */
  attention_strides strides[ATTENTION_ROLE_COUNT];
  int64_t pages_place, pages_stride; /* likewise for the page table, and from one of its rows to the next */
} attention_problem;

attention_problem attention_problem_of(const kernel *named);

/* For each of the batch, m rows of x times one matrix. `words`, `groups` and `row_bytes` are those of one of the
 * matrix's `rows`; blocks have only the last. */
typedef struct {
  int64_t dtype, scale_dtype, batch, m, n, k, rows, words, groups, row_bytes;
  int64_t experts_operand; /* where it is, if there is one */
  quantized_attributes options;
} quantized_problem;

quantized_problem quantized_problem_of(const kernel *named);

#endif
