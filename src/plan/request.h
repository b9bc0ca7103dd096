/* What the planner needs of a trace, copied so that it can work outside the device's lock. */
#ifndef SINTER_PLAN_REQUEST_H
#define SINTER_PLAN_REQUEST_H

#include "interface/backend.h"
#include "plan/subgraph.h"

enum { NONE = -1 };

typedef struct {
  const backend *table;
  const int64_t *words; /* the trace's; not owned */
  size_t node_count, word_count;
  node_facts *nodes;
  bool *start_varies; /* for each node: it is a slice whose start must be given at run time */
} plan_request;

static inline unsigned request_options(const plan_request *request) { return (unsigned)request->words[0]; }

/* Of a PRIM_CALL node. */
static inline const subgraph *request_subgraph(const plan_request *request, size_t number) {
  return (const subgraph *)request->nodes[number].keeps;
}

/* A request's words in two lists. Graphs that differ only in their sizes have the same skeleton. "Sizes" are all the
 * numbers that may follow a shape: strides, offsets, and constants such as the count that a mean divides by. The
 * subgraphs that the trace calls are included, each once. */
typedef struct {
  ARRAY(int64_t) skeleton, sizes;
} outline;

/* `out` starts as zeros, and its arrays are the caller's to free, also after a failure. */
sn_status outline_of(const plan_request *request, outline *out);

#endif
