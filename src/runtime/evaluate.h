/* Evaluation: finding or building the plan for some pending nodes of one device, and running it. */
#ifndef SINTER_RUNTIME_EVALUATE_H
#define SINTER_RUNTIME_EVALUATE_H

#include "runtime/device.h"

/* No root is empty. If this fails for want of memory or support, every node is as it was. */
sn_status evaluate(sn_device *device, const trace_root *roots, size_t count);
/* One node, with nothing else. */
sn_status evaluate_alone(node *value);
/* Waits until the work that makes an evaluated node is queued, and returns that work's failure. */
sn_status evaluate_await(const node *value);

/* The two halves, for a plan that is kept outside the cache. The first returns NULL with the error set. The second
 * takes the nodes that the plan names, whose inputs have been awaited. */
plan *evaluate_plan(sn_device *device, const trace *walked);
sn_status evaluate_planned(plan *code, node *const *nodes);
storage_facts evaluate_examine(const node *value);

/* Writes the graph behind the roots, or its plan, as Graphviz DOT. */
sn_status evaluate_write_dot(sn_device *device, const trace_root *roots, size_t count, bool as_plan, FILE *file);

#endif
