/* A plan: the kernels for one trace, and how to connect them to that trace's nodes, which it names by number. */
#ifndef SINTER_PLAN_PLAN_H
#define SINTER_PLAN_PLAN_H

#include "interface/backend.h"
#include "plan/trace.h"

#include <stdio.h>

enum { NONE = -1 };

typedef struct {
  int node, slot;
  int64_t offset;
  axis_order order;
} plan_output;

/* A slice's start is first built into the plan where that makes better kernels. If a run then has another start, the
 * plan is built again with that start given at run time. */
typedef struct {
  int node;
  bool fixed;
  int64_t start;
} plan_slice;

typedef struct plan {
  shared owner; /* set by the runtime, as are the next three */
  sn_device *device;
  backend_program *prepared;
  int64_t scratch_bytes;

  int64_t *key;
  size_t key_size;
  uint64_t hash;
  struct plan *next_in_bucket, *newer, *older;

  program code;
  ARRAY(kernel) kernels;
  ARRAY(operand) operands;
  ARRAY(instruction) instructions;
  ARRAY(slot_info) slots;
  ARRAY(int) slot_nodes;   /* the evaluated node that gives each slot its buffer, or NONE for a new one */
  ARRAY(int) scalar_nodes; /* the node that gives each run-time scalar */
  ARRAY(plan_output) outputs;
  ARRAY(plan_slice) slices;
  ARRAY(custom_kernel *) customs; /* held */
  ARRAY(int) unstored;            /* nodes that it computes but leaves pending */
  int64_t workspace_bytes, bytes_copied;
} plan;

/* What the planner needs, copied so that it can work outside the device's lock. */
typedef struct {
  plan *result; /* has the key */
  const backend *table;
  size_t node_count;
  struct plan_request_node {
    uint64_t serial;
    int64_t start;
    bool start_varies;
  } * nodes;
  sn_device *device; /* the nodes' */
} plan_request;

/* Under the lock. `stale` (optional) is the plan with this key whose fixed slices did not hold. */
sn_status plan_request_make(plan_request *request, const backend *table, const trace *walked, const plan *stale);
/* Consumes the request. NULL with the error set. */
plan *plan_build(plan_request *request);
void plan_free(plan *built);

bool plan_has_key(const plan *built, const trace *walked);
/* For a plan with the trace's key: whether its fixed slices start where the trace's do. */
bool plan_slices_hold(const plan *built, const trace *walked);

void trace_write_dot(const trace *walked, FILE *file);
void plan_write_dot(const plan *built, FILE *file);

#endif
