/* The public face of scopes. It is here, not in the graph, because ending a scope may submit work. */
#include "graph/scope.h"
#include "runtime/pending.h"

#include <sinter/scope.h>
#include <stdlib.h>

/* What sn_scope_begin returns when it has no memory: one for each depth, so that ending one ends those inside it. */
enum { STAND_IN_COUNT = 64 };
static sn_scope stand_ins[STAND_IN_COUNT];

static int stand_in_depth(const sn_scope *scope) {
  uintptr_t distance = (uintptr_t)scope - (uintptr_t)stand_ins;
  return distance < sizeof stand_ins ? (int)(distance / sizeof *stand_ins) : -1;
}

sn_scope *sn_scope_begin(void) {
  sn_scope *scope = failed_scope_depth ? NULL : malloc(sizeof *scope);
  if (!scope) return &stand_ins[failed_scope_depth < STAND_IN_COUNT ? failed_scope_depth++ : STAND_IN_COUNT - 1];
  scope_open(scope);
  scope->on_heap = true;
  return scope;
}

sn_tensor *sn_scope_return(sn_scope *scope, sn_tensor *result) {
  int depth = stand_in_depth(scope);
  if (depth >= 0) {
    if (depth < failed_scope_depth) failed_scope_depth = depth;
    return result;
  }
  /* It may be NULL, or have ended already with one that enclosed it. */
  if (!scope_is_open(scope)) return result;
  bool submits = false;
  for (const sn_scope *open = scope_innermost(); open != scope->outer; open = open->outer)
    submits |= open->submits || (open->overdue && result);
  failed_scope_depth = 0;
  scope_close(scope, result);
  pending_scope_ended(submits, result && !tensor_failed(result) ? tensor_value(result) : NULL);
  return result;
}

void sn_scope_end(sn_scope *scope) { sn_scope_return(scope, NULL); }

sn_scope *sn_scope_swap(sn_scope *scope) { return scope_exchange(stand_in_depth(scope) < 0 ? scope : NULL); }

sn_tensor *sn_keep(sn_tensor *x) {
  if (!x) return NULL;
  bool was_firm = x->firm;
  tensor_keep(x);
  /* Without an entry the value is only evaluated later than it might be. */
  if (x->firm && !was_firm && !node_is_evaluated(x->value) && pending_reserve(1) == SN_OK)
    pending_add(x->value, PENDING_KEPT);
  return x;
}

void sn_release(sn_tensor *x) {
  if (!x) return;
  bool may_be_listed = x->firm || x->variable;
  tensor_free(x);
  if (may_be_listed) pending_prune_latest();
}

static bool is_real(const sn_scope *scope) { return scope && stand_in_depth(scope) < 0; }

void sn_scope_set_grad(sn_scope *scope, bool on) {
  if (is_real(scope)) scope->settings.grad = on;
}

sn_status sn_scope_set_autocast(sn_scope *scope, sn_dtype dtype) {
  if (!scope) return fail(SN_ERROR_ARGUMENT, "scope_set_autocast: scope is NULL");
  if (dtype != SN_F32 && !dtype_is_half(dtype))
    return fail(SN_ERROR_DTYPE, "scope_set_autocast: dtype must be bf16, f16 or f32, not %s", dtype_name(dtype));
  if (is_real(scope)) scope->settings.autocast = dtype;
  return SN_OK;
}

void sn_scope_set_eager(sn_scope *scope, bool on) {
  if (is_real(scope)) scope->settings.eager = on;
}

void sn_scope_set_detect_nan(sn_scope *scope, bool on) {
  if (is_real(scope)) scope->settings.detect_nan = on;
}

bool sn_grad_enabled(void) { return settings()->grad; }
sn_dtype sn_autocast_dtype(void) { return settings()->autocast; }
