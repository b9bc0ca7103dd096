/* A subgraph is a piece of graph that is kept as data and never changes. One PRIM_CALL node stands for all of it, so a
 * loop that repeats the piece records and traces one node, and only the planner ever looks inside. Composite ops and
 * compiled functions are both recorded this way. */
#ifndef SINTER_PLAN_SUBGRAPH_H
#define SINTER_PLAN_SUBGRAPH_H

#include "plan/trace.h"

/* What the planner needs of a node besides its words. */
typedef struct {
  uint64_t serial;
  int64_t value; /* a scalar's bits, or where a slice or an update starts */
  shared *keeps; /* held; optional */
} node_facts;

typedef struct {
  int node;
  sn_dims shape;
  sn_dtype dtype;
  int64_t low, high;
} subgraph_result;

typedef struct {
  shared owner;
  int64_t serial; /* no other subgraph ever has it, so it stands for the contents in a trace */
  int64_t bytes;
  size_t node_count, word_count, result_count;
  int64_t *words; /* a trace, whose buffers are the parameters in their order */
  node_facts *nodes;
  subgraph_result *results;
} subgraph;

typedef ARRAY(node *) node_list;

/* The graph behind `results`, none of which is empty. Its parameters are the evaluated nodes, the calls of other
 * subgraphs and the nodes that `is_parameter` (optional) picks. They are held and appended to `parameters`, which the
 * caller empties with node_list_free, also after a failure. Under the device's lock, if another thread may know any of
 * the nodes. NULL with the error set. */
subgraph *subgraph_new(node *const *results, size_t count, parameter_test *is_parameter, const void *context,
                       node_list *parameters);
void node_list_free(node_list *list);

/* Records a call on arguments that are like the parameters, and sets one new node for each result. They carry no fault.
 * After a failure none is set. */
sn_status subgraph_call(subgraph *called, sn_device *device, node *const *arguments, size_t count, node **results);

#endif
