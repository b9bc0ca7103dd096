/* Quantized tensors, whose value is (code - zero point) * scale. A zero point may be NULL, for 0. */
#ifndef SINTER_IMPORT_ONNX_OPS_QUANTIZED_H
#define SINTER_IMPORT_ONNX_OPS_QUANTIZED_H

#include "support.h"

typedef struct {
  sn_tensor *codes, *scale, *zero;
} quantized;

/* `x` less the zero point, as f32. */
sn_tensor *centred(sn_tensor *x, sn_tensor *zero);
/* Rounds values that have been divided by the scale, adds the zero point and saturates. */
sn_tensor *to_codes(sn_tensor *steps, sn_tensor *zero, sn_dtype dtype);
/* As SN_U8 codes that span the elements and zero. If all are zero, the scale is 1. */
quantized quantize_by_range(sn_tensor *x);
/* The exact SN_I32 product of bytes less their zero points. A vector of those is for the rows of `a` or the columns of
 * `b`. */
sn_tensor *integer_matmul(sn_tensor *a, sn_tensor *a_zero, sn_tensor *b, sn_tensor *b_zero);

#endif
