/* The tracing of a compiled function. Its inputs and the variables that it uses are stand-ins, which have no data, and
 * every node that depends on one is marked `traced` and is never evaluated. Other threads see the variables unchanged.
 */
#ifndef SINTER_GRAPH_TRACING_H
#define SINTER_GRAPH_TRACING_H

#include "base/memory.h"
#include "graph/scope.h"
#include "graph/watched.h"

typedef struct {
  variable *cell;         /* held */
  node *stand_in, *value; /* what it was at first, and what it is now */
} traced_variable;

struct tracing {
  const sn_scope *scope; /* the function's own */
  int64_t number;        /* no other tracing has it. Its stand-ins and random keys carry it as their `offset` */
  bool in_backward_pass;
  size_t stand_in_count;
  fault
      *doubt; /* of every stand-in. Its code is the stand-in number 0, for the faults that a call's values will have */
  ARRAY(traced_variable) variables;
  ARRAY(variable *) unreal;     /* held: those that were made from a traced value */
  ARRAY(node *) checks;         /* the codes of the index checks */
  ARRAY(shared *) generators;   /* for each random op, whose key is a traced scalar that holds its place in this list */
  dependency_list dependencies; /* the watched numbers that it used; the finished trace takes them over */
  failure *error;               /* the first thing that went wrong, even if the function overlooked it */
  node *spare;                  /* the value of a variable that there was no memory to note */
};

/* NULL outside one. */
static inline tracing *tracing_now(void) {
  return atomic_load_explicit(&tracings_open, memory_order_relaxed) ? settings()->tracing : NULL;
}

/* Makes the innermost scope part of it. */
void tracing_begin(tracing *fresh);
void tracing_end(tracing *done);

/* A buffer with no data, whose `value` is its number; for an empty shape, a constant. NULL with the error set. */
node *tracing_stand_in(tracing *open, const node *model);
/* Marks a new node without inputs as one whose value each call will give. */
void tracing_claim(const tracing *open, node *leaf);
/* For each new variable. */
sn_status tracing_note_variable(variable *cell);
/* Once the function's scopes have ended: fails if a variable that has no data is still held. */
sn_status tracing_check_kept(const tracing *open);
/* Makes the thread's last error the trace's too, and returns it. */
sn_status tracing_fail(tracing *open);
/* Fails if this thread is tracing, since `what` cannot be replayed. */
sn_status tracing_forbid(const char *what);
/* Fails if this thread is tracing and could not replay an assign to `target`. */
sn_status tracing_check_target(const sn_tensor *target);
/* Fails for a value that has escaped from a trace. */
sn_status tracing_check_real(const node *value);

#endif
