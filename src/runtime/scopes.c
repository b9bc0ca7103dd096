/* The public face of scopes. It is here, not in the graph, because ending a scope may submit work. */
#include "graph/blocks.h"
#include "graph/scope.h"
#include "runtime/pending.h"

#include <sinter/scope.h>
#include <sinter/stream.h>
#include <stdlib.h>

/* What sn_scope_begin returns when it has no memory: one for each depth, so that ending one ends those inside it. */
enum { STAND_IN_COUNT = 64 };
static sn_scope stand_ins[STAND_IN_COUNT];

static int stand_in_depth(const sn_scope *scope) {
  uintptr_t distance = (uintptr_t)scope - (uintptr_t)stand_ins;
  return distance < sizeof stand_ins ? (int)(distance / sizeof *stand_ins) : -1;
}

sn_scope *sn_scope_begin(void) {
  sn_scope *scope = failed_scope_depth ? NULL : block_take(sizeof *scope);
  if (!scope) return &stand_ins[failed_scope_depth < STAND_IN_COUNT ? failed_scope_depth++ : STAND_IN_COUNT - 1];
  scope_open(scope);
  scope->on_heap = true;
  return scope;
}

static node *value_of(const sn_tensor *result) {
  return result && !tensor_failed(result) ? tensor_value(result) : NULL;
}

/* The stream outlives the scope's handles, which must be gone before the work is planned. */
static void end_on_its_stream(sn_scope *scope, sn_tensor *result) {
  shared *stream = scope->stream;
  scope->stream = NULL;
  scope_close(scope, result);
  sn_scope last;
  scope_open(&last);
  last.stream = stream;
  pending_scope_ended(true, value_of(result));
  scope_close(&last, NULL);
  shared_release(stream);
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
  failed_scope_depth = 0;
  for (sn_scope *open = scope_innermost(), *outer, *end = scope->outer; open != end; open = outer) {
    outer = open->outer;
    submits |= open->submits || (open->overdue && result);
    if (!open->stream) continue;
    end_on_its_stream(open, result);
    if (outer == end) return result;
  }
  scope_close(scope, result);
  pending_scope_ended(submits, value_of(result));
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

sn_status sn_scope_set_stream(sn_scope *scope, sn_stream *stream) {
  if (!scope || !stream) return fail(SN_ERROR_ARGUMENT, "scope_set_stream: %s is NULL", scope ? "stream" : "scope");
  if (!is_real(scope)) return SN_OK;
  TRY(pending_flush());
  shared *before = scope->stream;
  scope->stream = (shared *)stream;
  shared_retain(scope->stream);
  shared_release(before);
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
