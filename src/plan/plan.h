/* A plan: the kernels for one trace, and how to connect them to that trace's nodes, which it names by number.
 *
 * It is made in two stages. The *structure* (structure/structure.h) has all the decisions, and is built once for a
 * graph. The *instance* (instance/instance.h) fills in one shape's sizes and lays out the memory, which is quick. */
#ifndef SINTER_PLAN_PLAN_H
#define SINTER_PLAN_PLAN_H

#include "base/cache.h"
#include "plan/structure/structure.h"

#include <stdio.h>

typedef struct {
  int node, slot;
  int64_t offset;
  axis_order order;
} plan_output;

/* An entry of a cache, whose key is the trace's words. */
typedef struct {
  const structure *from;
  void *family; /* held: the cache entry that owns the structure */

  program code;
  int *slot_nodes;      /* the evaluated node that gives each slot its buffer, or NONE for a new one */
  plan_output *outputs; /* as many as the structure has */
  int64_t *starts;      /* of the structure's slices */
  int64_t workspace_bytes, bytes_copied;
  void *block; /* has all the arrays */
  int64_t block_bytes;

  /* The runtime sets the rest. */
  sn_device *device;
  backend_program *prepared;
  int64_t scratch_bytes;
  atomic_int_fast64_t counted_bytes;
} plan;

/* Under the device's lock. `words` is a copy of the trace's that outlives the request. `stale` (optional) is the plan
 * with this key whose fixed slices did not hold. Free the request outside the lock, also after a failure. */
sn_status plan_request_make(plan_request *request, const backend *table, const trace *walked, const int64_t *words,
                            const plan *stale);
void plan_request_free(plan_request *request);

/* Fills in a zeroed plan from a structure in the cache. If there is none that suits, it builds one, and counts that as
 * a miss of the cache. plan_clear frees what it made, also after a failure. */
sn_status plan_build(plan *result, const plan_request *request, bounded_cache *structures);
void plan_clear(plan *built);

/* For a plan with the trace's key: whether its fixed slices start where the trace's do. */
bool plan_slices_hold(const plan *built, const trace *walked);

void trace_write_dot(const trace *walked, FILE *file);
void plan_write_dot(const plan *built, FILE *file);

#endif
