#include "graph/scope.h"

#include "graph/blocks.h"

#include <stdlib.h>

static _Thread_local sn_scope *innermost;
_Thread_local int failed_scope_depth;

static scope_settings defaults = {.grad = true, .autocast = SN_F32};

static void read_defaults(void) {
  const char *eager = getenv("SINTER_EAGER");
  defaults.eager = eager && eager[0] && strcmp(eager, "0") != 0;
}

static const scope_settings *default_settings(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_defaults);
  return &defaults;
}

const scope_settings *settings(void) {
  const sn_scope *scope = innermost;
  return scope ? &scope->settings : default_settings();
}

sn_scope *scope_innermost(void) { return innermost; }

sn_scope *scope_exchange(sn_scope *scope) {
  sn_scope *was = innermost;
  innermost = scope;
  return was;
}

bool scope_is_open(const sn_scope *scope) {
  const sn_scope *open = innermost;
  while (open && open != scope) open = open->outer;
  return open;
}

void scope_open(sn_scope *scope) {
  sn_scope *outer = innermost;
  innermost = scope;
  *scope = (sn_scope){.outer = outer, .settings = outer ? outer->settings : *default_settings()};
}

void scope_add(sn_scope *scope, sn_tensor *x) {
  if (!scope) return;
  x->scope = scope;
  x->previous = NULL;
  x->next = scope->handles;
  if (x->next) x->next->previous = x;
  scope->handles = x;
}

void scope_remove(sn_tensor *x) {
  if (!x->scope) return;
  *(x->previous ? &x->previous->next : &x->scope->handles) = x->next;
  if (x->next) x->next->previous = x->previous;
  x->scope = NULL;
}

sn_tensor *scope_close(sn_scope *scope, sn_tensor *result) {
  sn_scope *survivor = scope->outer;
  for (sn_scope *ending = innermost, *outer; ending != survivor; ending = outer) {
    if (result && result->scope == ending) {
      scope_remove(result);
      scope_add(survivor, result);
    }
    for (sn_tensor *x; (x = ending->handles);) {
      scope_remove(x);
      tensor_free(x);
    }
    innermost = outer = ending->outer;
    if (!ending->on_heap) continue;
    shared_release(ending->stream);
    block_give_back(ending, sizeof *ending);
  }
  return result;
}
