#include "graph/scope.h"

#include "graph/blocks.h"

#include <stdlib.h>

_Thread_local handle_owner thread_owner;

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
  const sn_scope *scope = thread_owner.innermost;
  return scope ? &scope->settings : default_settings();
}

sn_scope *scope_innermost(void) { return thread_owner.innermost; }

sn_scope *scope_exchange(sn_scope *scope) {
  sn_scope *was = thread_owner.innermost;
  thread_owner.innermost = scope;
  return was;
}

bool scope_is_open(const sn_scope *scope) {
  const sn_scope *open = thread_owner.innermost;
  while (open && open != scope) open = open->outer;
  return open;
}

void scope_open(sn_scope *scope) {
  handle_owner *own = this_thread();
  sn_scope *outer = own->innermost;
  own->innermost = scope;
  *scope = (sn_scope){.outer = outer, .settings = outer ? outer->settings : *default_settings()};
}

void scope_take(sn_scope *scope, sn_tensor *x) {
  handle_slot *slot = slot_find(x, SLOT_TENSOR);
  if (!slot) return;
  scope_unlink((tensor_fields *)slot->content);
  scope_link(scope, (tensor_fields *)slot->content);
}

sn_tensor *scope_close(sn_scope *scope, sn_tensor *result) {
  handle_owner *own = this_thread();
  sn_scope *survivor = scope->outer;
  tensor_fields *returned = result ? tensor_body(result) : NULL;
  for (sn_scope *ending = own->innermost, *outer; ending != survivor; ending = outer) {
    if (returned && returned->scope == ending) {
      scope_unlink(returned);
      scope_link(survivor, returned);
      returned = NULL;
    }
    for (tensor_fields *x; (x = ending->handles);) {
      scope_unlink(x);
      tensor_free(&own->slots, x);
    }
    own->innermost = outer = ending->outer;
    if (ending->slot) slot_give_back(&own->slots, ending->slot);
    if (!ending->on_heap) continue;
    shared_release(ending->stream);
    block_give_back(ending, sizeof *ending);
  }
  return result;
}

bool scope_owns_within(const sn_scope *scope, const sn_tensor *x) {
  for (const sn_scope *inside = scope_innermost(); inside && inside != scope->outer; inside = inside->outer)
    if (tensor_body(x)->scope == inside) return true;
  return false;
}
