/* What the files of the import pass share. */
#ifndef SINTER_PLAN_STRUCTURE_IMPORT_H
#define SINTER_PLAN_STRUCTURE_IMPORT_H

#include "plan/structure/layout.h"
#include "plan/structure/planner.h"

/* What a node's users want of it. */
typedef struct {
  bool must_store, row_major;
  bool feeds_library;  /* perhaps through views */
  bool has_fresh_user; /* one that no earlier plan computed */
  bool has_wanted_order;
  axis_order wanted_order; /* the layout that would spare its user a copy */
} demand;

/* demands.c */
void find_demands(const planner *p, demand *demands);

/* import.c */

/* Node `number` as a view with the node's own axes. */
strided node_as_strided(const planner *p, int number);
/* Its value, broadcast to `shape`, with the axes in `order`. */
int node_in_order(planner *p, int number, const sn_dims *shape, axis_order order);
/* The node's run-time scalar, or inside a subgraph the constant that it stands for. */
int value_scalar(planner *p, int number, sn_dtype dtype, const sn_dims *shape);

/* indexing.c */
placed import_slice(planner *p, int number, const demand *wanted);
placed import_gather(planner *p, const traced *entry);
/* With `guard`, a bool value of rank 0, an update that overwrites changes nothing unless the guard is true. */
placed import_update(planner *p, int number, int guard);
placed import_concat(planner *p, const traced *entry, const demand *wanted);

static inline placed place_at(int id, axis_order order, int64_t weight) {
  return (placed){.value = id, .order = order, .weight = weight, .result = NONE};
}

/* Places a view in the order of its strides. */
placed place_view(planner *p, strided source, int64_t weight);

#endif
