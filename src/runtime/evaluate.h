/* Evaluation: running the plan for some pending nodes of one device. */
#ifndef SINTER_RUNTIME_EVALUATE_H
#define SINTER_RUNTIME_EVALUATE_H

#include "runtime/device.h"

/* No root is empty. If this fails for want of memory or support, every node is as it was. */
sn_status evaluate(sn_device *device, const trace_root *roots, size_t count);
/* One node, with nothing else. */
sn_status evaluate_alone(node *value);
/* Waits until the work that makes an evaluated node is queued, and returns that work's failure. */
sn_status evaluate_await(const node *value);

#endif
