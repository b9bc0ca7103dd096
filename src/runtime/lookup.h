/* Finding the plan for some pending nodes: in the cache, or by building and preparing it. */
#ifndef SINTER_RUNTIME_LOOKUP_H
#define SINTER_RUNTIME_LOOKUP_H

#include "plan/plan.h"
#include "runtime/device.h"

/* Under the device's lock, which it lets go while it builds. On success the device's trace is that of the roots, and
 * `*found` fits it, unless the trace is empty. `*found` starts as NULL. The caller gives it to cache_release outside
 * the lock, also after a failure. */
sn_status lookup_plan(sn_device *device, const trace_root *roots, size_t count, plan **found);
/* After a run, in which a back end may have added to what it keeps for the plan. */
void lookup_recount(plan *code);

/* Writes the graph behind the roots, or its plan, as Graphviz DOT. */
sn_status lookup_write_dot(sn_device *device, const trace_root *roots, size_t count, bool as_plan, FILE *file);

#endif
