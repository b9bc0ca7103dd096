/* What the ops on quantized weights share. */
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

#endif
