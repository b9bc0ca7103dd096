/* A thread's backlog: the nodes whose handles it has let go of, and that something else still keeps alive. The runtime
 * evaluates when it grows large, which bounds the memory of a loop that carries a value it never reads. A node leaves
 * the count when it is freed, so a loop that piles nothing up is never interrupted. */
#ifndef SINTER_GRAPH_BACKLOG_H
#define SINTER_GRAPH_BACKLOG_H

#include "graph/node.h"

typedef struct {
  int64_t nodes; /* that are pending */
  int64_t bytes; /* of those that are evaluated */
} backlog;

backlog backlog_now(void);
/* Forgets all that is counted: what no evaluation can free, or another thread has freed, must not count for ever. */
void backlog_restart(void);

void backlog_add(node *value);
/* False if this thread was not counting it. */
bool backlog_remove(node *value);

#endif
