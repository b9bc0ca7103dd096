/* The named kernels: work that a maker's library or a hand-written kernel does better than a fused one. Adding one
 * takes a row here, its attributes, and code in the back ends that want it; the planner needs no change. */
#ifndef SINTER_INTERFACE_NAMED_H
#define SINTER_INTERFACE_NAMED_H

#include <sinter/types.h>

/* What a named kernel asks of its operands' strides. The planner copies an input that does not comply, and has an
 * output that need not be dense written straight into a concatenation. */
typedef enum {
  LAYOUT_DENSE,   /* row-major */
  LAYOUT_ROWS,    /* the last axis has stride 1, or size 1; the other strides are not negative */
  LAYOUT_MATRIX,  /* of the last two axes one has stride 1 and the other at least that axis's size, as BLAS wants, also
                     where a size is 1; the other strides are not negative; an input of rank 1 is dense */
  LAYOUT_STRIDED, /* any strides that are not negative */
} operand_layout;

/* matmul: a [batch, m, k], b [batch, k, n], optional bias [n] -> [batch, m, n]. One dtype; halves accumulate in f32. A
 *   batch stride may be 0.
 * grouped_matmul: a [rows, k], b [groups, k, n], i64 ends [groups] -> [rows, n]. Each group is a run of rows, which is
 *   multiplied by its own matrix. The ends never fall, are not negative, and the last is `rows`.
 * grouped_outer: a [m, rows], b [rows, n], the same ends -> [groups, m, n], the product over each group's rows.
 * integer_matmul: a [m, k] and b [k, n], each of u8 or i8, and their zero points [m] and [n] in the same dtypes
 *   -> i32 [m, n], the exact product of the differences, modulo 2^32.
 * conv: x [batch, spatial..., in], weight [out, window..., in / groups], optional bias [out]
 *   -> y [batch, spatial..., out], with 1 to 3 spatial axes.
 * conv_input: dy, weight -> dx.
 * conv_weight: dy, x -> dweight.
 * scan: x [outer, length, inner] -> the same shape and dtype (one of dtype_for_arithmetic's, but not bool).
 * argsort: x [rows, length] of any dtype -> i64 positions. Stable in both directions; NaN is the largest; -0 equals +0.
 * topk: x [rows, length] of any dtype -> i64 [rows, k], the first k of argsort's positions. It has argsort's
 * attributes. recurrence: weight [gates * width, width], bias [gates * width], projected inputs [steps, batch, gates *
 * width], the start [parts, batch, width], then if the attributes call for it a bool mask [steps, batch] of the steps
 * that count
 *   -> states [parts * (steps + 1), batch, width], in which each part has its start and then its value after each step;
 *   and if the attributes call for it what the backward kernel needs, [steps, batch, KEPT_GATES * width].
 * recurrence_backward: the weight, the states, their gradient, then the kept gates and the mask if there are any -> the
 *   gradients of the projected inputs, of the start, and for a GRU of the projected states.
 * attention: q [batch, heads, queries, width], k [batch, key heads, keys, width], v [batch, key heads, keys, value
 *   width] of one dtype, then those of these that the attributes call for: a bool or f32 mask of rank 4 whose axes of
 *   size 1 broadcast; i32 or i64 key lengths [batch] or [1], in 0..keys; i32 ranges [batch or 1, 1, queries, 2], in
 *   0..keys: the first key that a query may see and the one after its last; f32 sinks [heads]; a u64 dropout key [1];
 *   i32 pages [batch, count], in range, with which k and v have a batch of 1 and hold the pages one after another, and
 *   there are count * page_size keys
 *   -> out [batch, queries, heads, value width], f32 log-sum-exp of the scores and the sink [batch, heads, queries]. A
 *   query whose softmax has no term gives zeros and a log-sum-exp of +infinity. The log-sum-exp need not be written by
 *   a back end that declines the backward kernel. Under a mask such as -1e9 one f32 would round away all but the top
 *   score, so with an f32 mask it is [batch, heads, 2 queries], in two terms: for each query the logarithm of the sum
 *   of e^(score - top), and then for each its top score, or 0 if it has none.
 * attention_backward: the same inputs but pages, then out, its gradient and the log-sum-exp -> dq [batch, queries,
 *   heads, width], dk [batch, keys, key heads, width], dv [batch, keys, key heads, value width], and if the
 *   attributes call for it the gradient of the scores [batch, heads, queries, keys], also in their dtype.
 * quantized_matmul: x [..., k]; a matrix as in sinter/quantize.h: u32 codes, scales and biases, or u8 blocks; then
 *   those of these that the attributes call for: i64 experts [batch], in range, with x [batch, m, k] and a stack of
 *   matrices; a bias [n] of x's dtype -> [..., n] of x's dtype.
 * norm: x [..., n], then the weight [n] and bias [n] that the attributes call for -> x's shape; a layer or RMS norm.
 * rope: x [batch, heads, length, width], i32 first positions [batch], f32 frequencies [width / 2] -> a tensor like x.
 * fft: in f32 or f64, with a last axis of 2 for a complex number. FFT_COMPLEX: [rows, n, 2] -> the same shape.
 *   FFT_FROM_REAL, always forward: [rows, n] -> [rows, n / 2 + 1, 2]. FFT_TO_REAL, always inverse: the reverse; it
 *   ignores the imaginary parts of frequency 0 and, for an even n, of n / 2.
 * custom: a user's kernel, with the operands that it declares; see interface/custom.h.
 *
 * The kernels of linear algebra take f32 or f64, and have no compositions. A back end has all of them or none. Matrices
 * lie by columns, as LAPACK has them: one that is called m x n here has the shape [batch, n, m], and fewer than 2^31
 * elements, or for svd and eigh at most 2^28. k is the smaller of m and n. A flag is i32 [batch], and 0 for false.
 * triangular_solve: a n x n, b n x columns -> x like b. With a zero on the diagonal, x has NaNs or infinities.
 * lu: a m x n -> l below the diagonal and u from it on, like a; i32 [batch, m], the row of a for each row of l u; a
 *   flag: that permutation is odd.
 * cholesky: the lower triangle of a n x n -> l in the lower triangle, like a; a flag: a pivot was not positive. A NaN
 *   may reach l's diagonal instead.
 * qr: a m x n -> r in the upper triangle, like a; optional q m x k or m x m.
 * svd: a m x n, all finite -> values [batch, k], descending; a flag: it did not converge; optional u m x k and
 *   vh k x n, or both square.
 * eigh: the lower triangle of a n x n, all finite -> values [batch, n], ascending; that flag; optional vectors like a.
 *
 * Every back end runs scan and argsort. The others but custom have compositions, for a back end that declines. Those of
 * norm and rope fuse with their neighbours, so a back end that runs fused kernels well should decline these two. */
#define KERNEL_KINDS(X)                                                                                                \
  X(FUSED, fused, LAYOUT_DENSE, LAYOUT_DENSE)                                                                          \
  X(MATMUL, matmul, LAYOUT_MATRIX, LAYOUT_DENSE)                                                                       \
  X(GROUPED_MATMUL, grouped_matmul, LAYOUT_MATRIX, LAYOUT_DENSE)                                                       \
  X(GROUPED_OUTER, grouped_outer, LAYOUT_MATRIX, LAYOUT_DENSE)                                                         \
  X(INTEGER_MATMUL, integer_matmul, LAYOUT_STRIDED, LAYOUT_DENSE)                                                      \
  X(CONV, conv, LAYOUT_DENSE, LAYOUT_DENSE)                                                                            \
  X(CONV_INPUT, conv_input, LAYOUT_DENSE, LAYOUT_DENSE)                                                                \
  X(CONV_WEIGHT, conv_weight, LAYOUT_DENSE, LAYOUT_DENSE)                                                              \
  X(ATTENTION, attention, LAYOUT_ROWS, LAYOUT_DENSE)                                                                   \
  X(ATTENTION_BACKWARD, attention_backward, LAYOUT_ROWS, LAYOUT_ROWS)                                                  \
  X(QUANTIZED_MATMUL, quantized_matmul, LAYOUT_DENSE, LAYOUT_DENSE)                                                    \
  X(SCAN, scan, LAYOUT_DENSE, LAYOUT_DENSE)                                                                            \
  X(ARGSORT, argsort, LAYOUT_DENSE, LAYOUT_DENSE)                                                                      \
  X(TOPK, topk, LAYOUT_DENSE, LAYOUT_DENSE)                                                                            \
  X(RECURRENCE, recurrence, LAYOUT_DENSE, LAYOUT_DENSE)                                                                \
  X(RECURRENCE_BACKWARD, recurrence_backward, LAYOUT_DENSE, LAYOUT_DENSE)                                              \
  X(NORM, norm, LAYOUT_DENSE, LAYOUT_DENSE)                                                                            \
  X(ROPE, rope, LAYOUT_STRIDED, LAYOUT_DENSE)                                                                          \
  X(TRIANGULAR_SOLVE, triangular_solve, LAYOUT_DENSE, LAYOUT_DENSE)                                                    \
  X(LU, lu, LAYOUT_DENSE, LAYOUT_DENSE)                                                                                \
  X(CHOLESKY, cholesky, LAYOUT_DENSE, LAYOUT_DENSE)                                                                    \
  X(QR, qr, LAYOUT_DENSE, LAYOUT_DENSE)                                                                                \
  X(SVD, svd, LAYOUT_DENSE, LAYOUT_DENSE)                                                                              \
  X(EIGH, eigh, LAYOUT_DENSE, LAYOUT_DENSE)                                                                            \
  X(FFT, fft, LAYOUT_DENSE, LAYOUT_DENSE)                                                                              \
  X(CUSTOM, custom, LAYOUT_DENSE, LAYOUT_DENSE)

typedef enum {
#define X(name, text, inputs, outputs) KERNEL_##name,
  KERNEL_KINDS(X)
#undef X
      KERNEL_KIND_COUNT
} kernel_kind;

typedef struct {
  const char *name;
  operand_layout inputs, outputs;
} kernel_kind_info;

extern const kernel_kind_info kernel_kinds[KERNEL_KIND_COUNT];

/* Attributes are part of a plan's key and are compared as bytes, so every field is 8 bytes wide and leaves no padding.
 * What changes from step to step (a position, a seed) is an input instead. */

typedef struct {
  int64_t stride[3], padding[3], dilation[3]; /* for each spatial axis; padding is on both sides */
  int64_t groups;
} conv_attributes;

typedef struct {
  int64_t reduction; /* REDUCE_SUM to REDUCE_MIN */
  int64_t reverse, exclusive;
} scan_attributes;

typedef struct {
  int64_t descending;
} argsort_attributes;

/* The formulas and the order of the gates are in sinter/recurrent.h. A state's parts are the hidden one and, in an
 * LSTM, the cell. Only an LSTM and a GRU keep gates. */
typedef enum { CELL_TANH, CELL_LSTM, CELL_GRU } recurrent_cell;
enum { KEPT_GATES = 4 };

static inline int cell_gates(int64_t cell) { return cell == CELL_LSTM ? 4 : cell == CELL_GRU ? 3 : 1; }
static inline int cell_parts(int64_t cell) { return cell == CELL_LSTM ? 2 : 1; }

typedef struct {
  int64_t cell, has_mask, keeps_gates;
} recurrence_attributes;

/* Dropout needs a number for each weight, and one from OP_RANDOM would cost more than the rest of attention. So only
 * each head draws one, OP_RANDOM(key, batch * heads + head), whose words `low` and `high` are mixed in u32 with the
 * position:
 *
 *   x = low + (query * keys + key) * DROPOUT_STEP
 *   x = (x ^ x >> 16) * DROPOUT_FIRST
 *   x = (x ^ x >> 15 ^ high) * DROPOUT_SECOND
 *
 * A weight is dropped if x is under `drop_below`. There is a key only if that is not 0. The step is 2^32 over the
 * golden ratio, and the other two come from the Hash Prospector project. */
#define DROPOUT_STEP 0x9e3779b9U
#define DROPOUT_FIRST 0x21f0aaadU
#define DROPOUT_SECOND 0x735a2d97U

typedef struct {
  double scale, kept_scale; /* of the scores; of the weights that are not dropped */
  int64_t causal, has_mask, has_lengths, has_sinks, drop_below, has_ranges;
  double soft_cap;      /* of the scaled scores, as in sinter/attention.h; 0 for none */
  int64_t page_size;    /* 0 without pages */
  int64_t gives_scores; /* of the backward kernel, with an f32 mask: it also gives the gradient of the scores */
} attention_attributes;

typedef struct {
  int64_t bits, group_size; /* as in sn_quantized */
  int64_t transposed;       /* the matrix is [n, k], and not [k, n] */
  int64_t has_experts, has_bias, allow_int8;
} quantized_attributes;

typedef struct {
  double epsilon;
  int64_t centered, has_weight, has_bias;
} norm_attributes;

typedef struct {
  double scale; /* of the positions */
  int64_t interleaved;
} rope_attributes;

typedef struct {
  int64_t upper, unit_diagonal; /* what is read of a */
  int64_t transposed;           /* the system is a^T x = b */
} triangular_attributes;

typedef enum { FFT_COMPLEX, FFT_FROM_REAL, FFT_TO_REAL } fft_form;

/* Result k is `scale` times the sum of x[j] e^(-2 pi i j k / length), or with a plus if it is inverse. */
typedef struct {
  int64_t form, length, inverse;
  double scale;
} fft_attributes;

typedef struct custom_kernel custom_kernel;

typedef struct {
  union {
    custom_kernel *kernel;
    int64_t kernel_word;
  };
  int64_t threads[3], group[3]; /* all at least 1 */
  int64_t constants[8];
} custom_attributes;

enum { NAMED_ATTRIBUTE_WORDS = 15, NAMED_MAX_OUTPUTS = 4 };

typedef union {
  int64_t words[NAMED_ATTRIBUTE_WORDS];
  conv_attributes conv;
  attention_attributes attention;
  quantized_attributes quantized;
  scan_attributes scan;
  argsort_attributes argsort;
  recurrence_attributes recurrence;
  norm_attributes norm;
  rope_attributes rope;
  triangular_attributes triangular;
  fft_attributes fft;
  custom_attributes custom;
} named_attributes;

#endif
