/* Recording a composite op's whole composition as one node. The composition runs once for each kind of input, and what
 * it records is kept as a subgraph. So a loop such as decoding records and traces one node instead of twenty, and gets
 * the same kernels. */
#ifndef SINTER_OPS_WHOLE_H
#define SINTER_OPS_WHOLE_H

#include "ops/record/composite.h"

/* What the op's composition gives, without further results. No input is empty, and gradients, autocast and eager mode
 * are off. It is not for where a backward pass will follow, which can keep only values that have nodes of their own. */
sn_tensor *record_whole(composite_call *call);

#endif
