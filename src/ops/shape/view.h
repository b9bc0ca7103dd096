/* Slices and strided views whose arguments have been checked, for ops and gradient rules. */
#ifndef SINTER_OPS_VIEW_H
#define SINTER_OPS_VIEW_H

#include "ops/record/compose.h"

typedef struct {
  int axis;
  int64_t start, step, length;
} span;

/* The arguments of record_view. */
typedef struct {
  sn_dims shape, strides;
  int64_t offset;
} strided_view;

/* Both are differentiable, and may return an argument. `values` has the slice's shape and x's dtype. */
sn_tensor *take_span(sn_tensor *x, span part);
sn_tensor *put_span(sn_tensor *x, span part, sn_tensor *values, bool add);

static inline sn_tensor *narrowed(sn_tensor *x, int axis, int64_t start, int64_t length) {
  return take_span(x, (span){axis, start, 1, length});
}

#endif
