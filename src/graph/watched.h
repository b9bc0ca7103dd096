/* Watched numbers: host state that a compiled function may depend on. A trace lists those that the function used, each
 * with the value that it must have for the trace to serve. */
#ifndef SINTER_GRAPH_WATCHED_H
#define SINTER_GRAPH_WATCHED_H

#include "base/memory.h"

typedef struct watched_number watched_number;

typedef struct {
  watched_number *number; /* held */
  int64_t value;
  bool was_set; /* by the function. A later call would not set it, so it must have that value already */
} dependency;

typedef ARRAY(dependency) dependency_list;

/* Ends a trace's list: drops the numbers that the function itself released, since it would make them anew. */
void dependencies_seal(dependency_list *list);
/* Whether each number has its value now. */
bool dependencies_hold(const dependency_list *list);
/* Whether one has been released, so that they can never hold again. */
bool dependencies_are_dead(const dependency_list *list);
void dependencies_free(dependency_list *list);

#endif
