/* What ONNX's attention ops share with those of ONNX Runtime. */
#ifndef SINTER_IMPORT_ONNX_OPS_ATTENTION_H
#define SINTER_IMPORT_ONNX_OPS_ATTENTION_H

#include "support.h"

/* [batch, length, heads * width] as [batch, heads, length, width], and back. */
sn_tensor *heads_apart(sn_tensor *x, int64_t heads);
sn_tensor *merge_heads(sn_tensor *x);
/* An input in either form, as the second. The attribute `count` has the number of heads. */
sn_tensor *input_heads(import_call *call, size_t index, const char *count);
/* Keys or values after those of the input `past`, if there is one. */
sn_tensor *after_past(import_call *call, size_t past, sn_tensor *x);
/* Turns the pairs of the first `width` features of each head. The tables broadcast to [batch, heads, length, pairs]. */
sn_tensor *rotate_pairs(sn_tensor *x, sn_tensor *cosines, sn_tensor *sines, int64_t width, bool interleaved);

#endif
