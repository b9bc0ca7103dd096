/* What the ops on quantized weights share. */
#ifndef SINTER_OPS_QUANTIZED_H
#define SINTER_OPS_QUANTIZED_H

#include "base/weight_format.h"
#include "ops/network/formula.h"

/* How many of its three tensors the weight must have. */
static inline size_t quantized_parts(const sn_quantized *weight) { return is_block_format(weight->bits) ? 1 : 3; }

/* Whether those tensors, which are neither NULL nor errors, fit one another and the format. */
bool check_quantized(const char *op, const sn_quantized *weight);
/* The shape that a checked weight stands for. */
sn_dims quantized_shape(const sn_quantized *weight);

/* Each code as a number of `dtype`, in [groups, parts of a group, codes of a part]. Records no history. */
sn_tensor *unpacked_codes(const sn_quantized *weight, sn_dtype dtype);
/* The f32 values of u8 [..., bytes of a block], in [blocks, groups of a block, values of a group]. */
sn_tensor *decoded_blocks(sn_tensor *blocks, const weight_format *format);
/* These two are differentiable. The second picks along the first axis, by an index [count] that is in range. */
sn_tensor *dequantized(const sn_quantized *weight, sn_dtype dtype);
sn_quantized quantized_rows(const sn_quantized *weight, sn_tensor *index);

#endif
