/* The one table of the formats of quantized weights. In each of them a row is a run of groups, and
 *
 *   value = the group's scale * code + the group's bias.
 *
 * An affine format keeps scales and biases in tensors of their own. A block format keeps them among the codes, as one
 * or two f16 for each block, which the K formats multiply by a small integer for each group.
 *
 * The composition and the kernels of the CPU and CUDA all decode by these rows, so a format of this kind needs no other
 * code. The table is in the header so that a kernel which is compiled for one format sees its row as constants. */
#ifndef SINTER_BASE_WEIGHT_FORMAT_H
#define SINTER_BASE_WEIGHT_FORMAT_H

#include <sinter/weight_format.h>

/* Numbers of 1, 2, 4 or 8 bits, from byte `at` of a block. The first `span` of them are the lowest bits of `span` bytes
 * in a row, the next `span` are the bits above those, and so on. When these bytes are full the next ones follow. */
typedef struct {
  int at, bits, span;
} bit_field;

/* Each is `low`, with the bits of `high` above it, less `zero`. Those of 8 bits are signed. */
typedef struct {
  bit_field low, high;
  int zero;
} packed_integers;

/* The kernels make signed numbers unsigned by flipping their top bit. This is the zero that they then have. */
static inline int unsigned_zero(packed_integers numbers) { return numbers.low.bits == 8 ? 128 : numbers.zero; }

typedef enum {
  FACTORS_NONE,   /* the block is one group, and its f16 are the scale and the bias */
  FACTORS_FIELDS, /* `factors` has an integer for each group's scale, and then one for each bias, if there are any */
  /* Eight of each, in 6 bits, in three words from `factors.low.at`. The first four scales and biases are the low bits
   * of the first and the second word's bytes. The other four have their low bits in the third word, scales below
   * biases, and their top bits above the first four. */
  FACTORS_SIXES
} factor_layout;

typedef struct {
  int number; /* as in sinter/weight_format.h */
  const char *name;
  int values, bytes; /* of a block */
  /* The rest is zero for an affine format, whose codes are a gapless stream. */
  int group_size;
  packed_integers codes;
  int scale_at, bias_at; /* where the f16 are; 0 for a bias means none. With factors a bias is subtracted. */
  factor_layout layout;
  packed_integers factors;
} weight_format;

#define BLOCK_FORMATS(X)                                                                                               \
  X(Q4_0, 32, 18, 32, {{2, 4, 16}, {0}, 8}, 0, 0, FACTORS_NONE, {{0}, {0}, 0})                                         \
  X(Q4_1, 32, 20, 32, {{4, 4, 16}, {0}, 0}, 0, 2, FACTORS_NONE, {{0}, {0}, 0})                                         \
  X(Q5_0, 32, 22, 32, {{6, 4, 16}, {2, 1, 1}, 16}, 0, 0, FACTORS_NONE, {{0}, {0}, 0})                                  \
  X(Q5_1, 32, 24, 32, {{8, 4, 16}, {4, 1, 1}, 0}, 0, 2, FACTORS_NONE, {{0}, {0}, 0})                                   \
  X(Q8_0, 32, 34, 32, {{2, 8, 32}, {0}, 0}, 0, 0, FACTORS_NONE, {{0}, {0}, 0})                                         \
  X(Q2_K, 256, 84, 16, {{16, 2, 32}, {0}, 0}, 80, 82, FACTORS_FIELDS, {{0, 4, 16}, {0}, 0})                            \
  X(Q3_K, 256, 110, 16, {{32, 2, 32}, {0, 1, 32}, 4}, 108, 0, FACTORS_FIELDS, {{96, 4, 8}, {104, 2, 4}, 32})           \
  X(Q4_K, 256, 144, 32, {{16, 4, 32}, {0}, 0}, 0, 2, FACTORS_SIXES, {{4, 0, 0}, {0}, 0})                               \
  X(Q5_K, 256, 176, 32, {{48, 4, 32}, {16, 1, 32}, 0}, 0, 2, FACTORS_SIXES, {{4, 0, 0}, {0}, 0})                       \
  X(Q6_K, 256, 210, 16, {{0, 4, 64}, {128, 2, 32}, 32}, 208, 0, FACTORS_FIELDS, {{192, 8, 16}, {0}, 0})

#define AFFINE_FORMATS(X) X(2) X(3) X(4) X(5) X(6) X(8)

/* format_Q4_0 and so on, and format_2 to format_8. */
#define X(name, ...) static const weight_format format_##name = {SN_##name, #name, __VA_ARGS__};
BLOCK_FORMATS(X)
#undef X
#define X(bits) static const weight_format format_##bits = {bits, #bits " bits", .values = 32, .bytes = 4 * (bits)};
AFFINE_FORMATS(X)
#undef X

/* NULL for a number that is no format. */
const weight_format *weight_format_of(int64_t number);

static inline bool is_block_format(int64_t number) { return number >= SN_GGML_TYPE; }

#endif
