/* Reductions over the elements that share an index. */
#ifndef SINTER_OPS_AGGREGATE_H
#define SINTER_OPS_AGGREGATE_H

#include "ops/record/compose.h"

typedef struct {
  sn_aggregation kind;
  bool include_self;
} aggregation_rule;

/* Whether `x` can be aggregated that way. */
bool check_aggregation(const char *op, const sn_tensor *x, sn_aggregation kind);
/* Differentiable. The tensors are as for record_scatter. */
sn_tensor *aggregate_in_range(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, aggregation_rule how);

#endif
