/* Scopes: the owners of handles, and the settings that ops read. */
#ifndef SINTER_GRAPH_SCOPE_H
#define SINTER_GRAPH_SCOPE_H

#include "graph/tensor.h"

typedef struct replay_log replay_log;
typedef struct tracing tracing;

typedef struct {
  bool grad, eager, detect_nan;
  sn_dtype autocast;  /* SN_F32 for none */
  replay_log *replay; /* set inside a checkpointed function */
  tracing *tracing;   /* and inside a compiled one */
} scope_settings;

struct sn_scope {
  sn_scope *outer;
  sn_tensor *handles;
  scope_settings settings;
  shared *stream; /* held; takes the work on its device, here and in the scopes inside */
  bool on_heap;
  bool submits; /* its end submits the thread's pending work */
  bool overdue; /* so does this, but for the sake of its result: it may be what keeps a backlog alive */
};

/* Those of the innermost scope, or the defaults. */
const scope_settings *settings(void);
sn_scope *scope_innermost(void);
sn_scope *scope_exchange(sn_scope *scope);
/* Whether it is the innermost, or encloses that. */
bool scope_is_open(const sn_scope *scope);

/* A scope on the caller's stack, for the temporaries of a composition. It cannot fail and never submits work:
 *
 *   sn_scope local;
 *   scope_open(&local);
 *   local.settings.grad = false;
 *   return scope_close(&local, sn_exp(sn_neg(x))); */
void scope_open(sn_scope *scope);
/* Closes it and the scopes inside it. `result` (optional) moves to the enclosing scope, and is returned. */
sn_tensor *scope_close(sn_scope *scope, sn_tensor *result);

void scope_add(sn_scope *scope, sn_tensor *x);
void scope_remove(sn_tensor *x);

/* While it is above zero, this thread is inside a scope that could not be allocated, and can make no handle. */
extern _Thread_local int failed_scope_depth;

#endif
