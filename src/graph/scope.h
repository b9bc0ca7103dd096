/* Scopes: the owners of handles, and the settings that ops read. */
#ifndef SINTER_GRAPH_SCOPE_H
#define SINTER_GRAPH_SCOPE_H

#include "base/thread_local.h"
#include "graph/tensor.h"

typedef struct replay_log replay_log;
typedef struct tracing tracing;

typedef struct {
  bool grad, eager, detect_nan;
  sn_dtype autocast;  /* SN_F32 for none */
  replay_log *replay; /* set inside a checkpointed function */
  tracing *tracing;   /* and inside a compiled one */
} scope_settings;

/* The public functions take a handle, and never the address of this. */
struct sn_scope {
  sn_scope *outer;
  tensor_fields *handles;
  handle_slot *slot; /* what the user holds; a scope on the stack seldom has one */
  scope_settings settings;
  shared *stream;           /* held; takes the work on its device, here and in the scopes inside */
  const void *outer_handle; /* optional: tells whether `outer` has ended while this one was swapped out */
  bool on_heap;
  bool submits; /* its end submits the thread's pending work */
  bool overdue; /* so does this, but for the sake of its result: it may be what keeps a backlog alive */
};

/* All that a thread needs to make and end handles, together since finding a thread-local costs a call. */
typedef struct {
  sn_scope *innermost;
  int failed_depth; /* above zero inside a scope that could not be allocated, where no tensor can be made */
  slot_list slots;
} handle_owner;

extern _Thread_local handle_owner thread_owner;

static inline handle_owner *this_thread(void) { return found_once(&thread_owner); }

/* Those of the innermost scope, or the defaults. */
const scope_settings *settings(void);
sn_scope *scope_innermost(void);
sn_scope *scope_exchange(sn_scope *scope);
/* Whether it is the innermost, or encloses that. */
bool scope_is_open(const sn_scope *scope);
/* Whether the handle belongs to this open scope, or to one inside it. */
bool scope_owns_within(const sn_scope *scope, const sn_tensor *x);

/* A scope on the caller's stack, for the temporaries of a composition. It cannot fail and never submits work:
 *
 *   sn_scope local;
 *   scope_open(&local);
 *   local.settings.grad = false;
 *   return scope_close(&local, sn_exp(sn_neg(x))); */
void scope_open(sn_scope *scope);
/* Closes it and the scopes inside it. `result` (optional) moves to the enclosing scope, and is returned. */
sn_tensor *scope_close(sn_scope *scope, sn_tensor *result);

/* Makes `scope` the owner of `x` in place of the scope that is. With NULL the caller is. */
void scope_take(sn_scope *scope, sn_tensor *x);

static inline void scope_link(sn_scope *scope, tensor_fields *x) {
  if (!scope) return;
  x->scope = scope;
  x->previous = NULL;
  x->next = scope->handles;
  if (x->next) x->next->previous = x;
  scope->handles = x;
}

static inline void scope_unlink(tensor_fields *x) {
  if (!x->scope) return;
  *(x->previous ? &x->previous->next : &x->scope->handles) = x->next;
  if (x->next) x->next->previous = x->previous;
  x->scope = NULL;
}

#endif
