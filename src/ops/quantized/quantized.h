/* What the ops on quantized weights and their gradient rule share. */
#ifndef SINTER_OPS_QUANTIZED_H
#define SINTER_OPS_QUANTIZED_H

#include "ops/network/formula.h"

/* Whether the three tensors, which are neither NULL nor errors, fit one another and the format. */
bool check_quantized(const char *op, const sn_quantized *weight);
/* The shape that a checked weight stands for. */
sn_dims quantized_shape(const sn_quantized *weight);

/* Each code as a number of `dtype`, in [groups, parts of a group, codes of a part]. Records no history. */
sn_tensor *unpacked_codes(const sn_quantized *weight, sn_dtype dtype);
/* These two are differentiable. The second picks along the first axis, by an index [count] that is in range. */
sn_tensor *dequantized(const sn_quantized *weight, sn_dtype dtype);
sn_quantized quantized_rows(const sn_quantized *weight, sn_tensor *index);

enum { QUANTIZED_X, QUANTIZED_CODES, QUANTIZED_SCALES, QUANTIZED_BIASES, QUANTIZED_EXPERTS, QUANTIZED_BIAS };

/* The named kernel or its composition, for operands that are as interface/named.h says. Differentiable. */
sn_tensor *quantized_product(sn_tensor *x, const sn_quantized *weight, sn_tensor *experts, sn_tensor *bias,
                             bool transposed, bool allow_int8);

#endif
