/* The tracing of a compiled function. Its inputs and the variables that it uses are stand-ins, which have no data, and
 * every node that depends on one, or on an ordered kernel of the function's, is marked `traced` and is never evaluated.
 * Other threads see the variables unchanged.
 *
 * vmap traces its function too, with the same bans and one on assigns. It leaves the variables, the random keys and the
 * watched numbers as they are, or to the compiled function around it. So does sn_capture, which also keeps a log. */
#ifndef SINTER_GRAPH_TRACING_H
#define SINTER_GRAPH_TRACING_H

#include "base/memory.h"
#include "graph/scope.h"
#include "graph/watched.h"

typedef struct {
  variable *cell; /* held */
  size_t leaf;    /* the stand-in that it was at first */
  node *value;    /* held: what it is now */
} traced_variable;

typedef struct op_log op_log;

struct tracing {
  const sn_scope *scope; /* the function's own */
  tracing *compiled;     /* itself, or under vmap the compiled function's around it, if there is one */
  node *example;         /* optional: a u64 scalar that differs between the examples of vmap, for their random keys */
  op_log *log;           /* inside a capture; see ops/record/log.h */
  bool is_capture;       /* itself, rather than a vmap inside one */
  bool in_backward_pass;
  ARRAY(node *) leaves; /* held: the stand-ins and the random keys, whose values each call gives */
  ARRAY(traced_variable) variables;
  ARRAY(variable *) unreal;     /* held: those that were made from a traced value */
  ARRAY(node *) checks;         /* the codes of the index checks */
  ARRAY(shared *) generators;   /* held: one for each draw of random numbers */
  dependency_list dependencies; /* the watched numbers that it used; the finished trace takes them over */
  failure *error;               /* the first thing that went wrong, even if the function overlooked it */
  node *spare;                  /* the value of a variable that there was no memory to note */
};

/* NULL outside one. */
static inline tracing *tracing_now(void) {
  return atomic_load_explicit(&tracings_open, memory_order_relaxed) ? settings()->tracing : NULL;
}

/* NULL outside a compiled function. */
static inline tracing *tracing_of_compiled(void) {
  const tracing *open = tracing_now();
  return open ? open->compiled : NULL;
}

/* Each makes the innermost scope part of it. */
void tracing_begin(tracing *fresh);
void tracing_begin_vmap(tracing *fresh, node *example);
void tracing_begin_capture(tracing *fresh, op_log *log);
void tracing_end(tracing *done);

/* A new leaf, which the tracing holds. For an empty shape it is a constant. NULL with the error set. */
node *tracing_stand_in(tracing *open, const node *model);
/* Makes a new scalar one that each call gives: the key of the draw whose number it holds. */
void tracing_add_key(tracing *open, node *key);
/* For each new variable. */
sn_status tracing_note_variable(variable *cell);
/* Once the function's scopes have ended: fails if a variable that has no data is still held. */
sn_status tracing_check_kept(const tracing *open);
/* Makes the thread's last error the trace's too, and returns it. */
sn_status tracing_fail(tracing *open);
/* Fails if this thread is tracing, since `what` cannot be replayed. */
sn_status tracing_forbid(const char *what);
/* The same under vmap alone. */
sn_status tracing_forbid_in_vmap(const char *what);
/* Fails if this thread is tracing and could not replay an assign to `target`. */
sn_status tracing_check_target(const sn_tensor *target);
/* Fails for a value that has escaped from a trace. */
sn_status tracing_check_real(const node *value);

#endif
