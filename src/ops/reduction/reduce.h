/* What the ops that reduce note for their gradient rules. */
#ifndef SINTER_OPS_REDUCE_H
#define SINTER_OPS_REDUCE_H

#include "ops/record/compose.h"

typedef struct {
  axis_set axes;
  double parameter; /* a variance's degrees of freedom, or a norm's order */
} reduce_attributes;

/* What sums and products of a dtype give. */
static inline sn_dtype total_dtype(sn_dtype dtype) { return dtype_is_float(dtype) || dtype == SN_U64 ? dtype : SN_I64; }

#endif
