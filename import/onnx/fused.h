/* The ops that stand for the patterns of patterns.c. Each means what was spelled out, for any shapes, except where
 * it says otherwise. */
#ifndef SINTER_IMPORT_ONNX_FUSED_H
#define SINTER_IMPORT_ONNX_FUSED_H

#include "graph/model.h"

extern const import_op FUSED_GELU, FUSED_GELU_TANH, FUSED_SILU;
/* Of (x, axis). */
extern const import_op FUSED_LOG_SOFTMAX;

/* atan2(y, x) of the parts of a spectrum: pi on the negative x axis and 0 at the origin, where the small ops give -pi
 * and NaN. Whether a part that should be 0 comes out as 0, or a rounding error to one side of it, depends on the
 * transform's algorithm. So this is what the small ops give if that error is positive. */
extern const import_op FUSED_ANGLE;

/* x, normalized along the axis, * weight + bias. Those two are optional, and broadcast. */
enum { NORM_X, NORM_WEIGHT, NORM_BIAS, NORM_EPSILON, NORM_AXIS, NORM_INPUTS };
extern const import_op FUSED_LAYER_NORM, FUSED_RMS_NORM;

/* softmax(scores + mask, axis) @ value. The scores are made in these steps, all but the first of them optional:
 *
 *   s = (query * its factor) @ (key * its factor), where the key comes transposed
 *   s = s * factor / divisor
 *   s = tanh(s / cap) * cap
 *   s = where(hidden, fill, s), or where(shown, s, fill)
 *
 * The guarded form has 0 where the softmax is NaN because all scores are -infinity; a NaN in the scores may show.
 * Either has weights of 0 where the optional bool `blind` holds. */
enum {
  ATTENTION_QUERY,
  ATTENTION_KEY,
  ATTENTION_VALUE,
  ATTENTION_MASK,
  ATTENTION_QUERY_FACTOR,
  ATTENTION_KEY_FACTOR,
  ATTENTION_FACTOR,
  ATTENTION_DIVISOR,
  ATTENTION_CAP,
  ATTENTION_HIDDEN,
  ATTENTION_SHOWN,
  ATTENTION_FILL,
  ATTENTION_AXIS,
  ATTENTION_BLIND,
  ATTENTION_INPUTS
};
extern const import_op FUSED_ATTENTION, FUSED_GUARDED_ATTENTION;

#endif
