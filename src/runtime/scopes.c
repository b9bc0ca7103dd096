/* The public face of scopes. It is here, not in the graph, because ending a scope may submit work. */
#include "graph/blocks.h"
#include "graph/scope.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"
#include "runtime/stream.h"

#include <sinter/handle.h>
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

static const char SCOPE[] = "scope";

static handle_slot *slot_for(sn_scope *scope) {
  handle_slot *slot = slot_take(&thread_owner.slots, SLOT_OBJECT);
  if (!slot) return NULL;
  slot->kind = SCOPE;
  slot->object = scope;
  return slot;
}

static sn_scope *begin_failed_scope(void) {
  return &stand_ins[thread_owner.failed_depth < STAND_IN_COUNT ? thread_owner.failed_depth++ : STAND_IN_COUNT - 1];
}

sn_scope *sn_scope_begin(void) {
  sn_scope *scope = thread_owner.failed_depth ? NULL : block_take(sizeof *scope);
  handle_slot *slot = scope ? slot_for(scope) : NULL;
  if (!slot) {
    if (scope) block_give_back(scope, sizeof *scope);
    return begin_failed_scope();
  }
  scope_open(scope);
  scope->on_heap = true;
  scope->slot = slot;
  if (scope->outer && scope->outer->slot) scope->outer_handle = slot_handle(scope->outer->slot);
  return slot_handle(slot);
}

/* NULL for NULL and for a stand-in, and with the error set for a scope that has ended. */
static sn_scope *scope_of(const sn_scope *handle, const char *call) {
  return handle && stand_in_depth(handle) < 0 ? sn_handle_object(SCOPE, handle, call) : NULL;
}

static void finish_scope(bool submits, sn_tensor *result) {
  node *value = result ? tensor_value(result) : NULL;
  statistics_scope_ended(value != NULL);
  pending_scope_ended(submits, value);
}

/* The stream outlives the scope's handles, which must be gone before the work is planned. */
static void end_on_its_stream(sn_scope *scope, sn_tensor *result) {
  shared *stream = scope->stream;
  scope->stream = NULL;
  scope_close(scope, result);
  sn_scope last;
  scope_open(&last);
  last.stream = stream;
  finish_scope(true, result);
  scope_close(&last, NULL);
  shared_release(stream);
}

static sn_tensor *end_scope(const char *call, sn_scope *handle, sn_tensor *result) {
  int depth = stand_in_depth(handle);
  if (depth >= 0) {
    if (depth < thread_owner.failed_depth) thread_owner.failed_depth = depth;
    return result;
  }
  sn_scope *scope = scope_of(handle, call);
  if (!scope) return result;
  /* A scope on the stack is that of a call into the library that is still running. */
  const sn_scope *inside = scope_innermost();
  while (inside && inside != scope && inside->on_heap) inside = inside->outer;
  if (inside != scope || !scope->on_heap) {
    error_set(SN_ERROR_ARGUMENT, "%s: the scope %s", call,
              scope_is_open(scope) ? "belongs to the caller of this function" : "is not open on this thread");
    return result;
  }
  bool submits = false;
  thread_owner.failed_depth = 0;
  for (sn_scope *open = scope_innermost(), *outer, *end = scope->outer; open != end; open = outer) {
    outer = open->outer;
    submits |= open->submits || (open->overdue && result);
    if (!open->stream) continue;
    end_on_its_stream(open, result);
    if (outer == end) return result;
  }
  scope_close(scope, result);
  finish_scope(submits, result);
  return result;
}

sn_tensor *sn_scope_return(sn_scope *scope, sn_tensor *result) { return end_scope("scope_return", scope, result); }

void sn_scope_end(sn_scope *scope) { end_scope("scope_end", scope, NULL); }

sn_scope *sn_scope_swap(sn_scope *scope_handle) {
  sn_scope *next = scope_of(scope_handle, "scope_swap"), *was = scope_innermost();
  /* A library's own scope gets its handle here. Without one the caller could not come back, so nothing is swapped. */
  if (was && !was->slot && !(was->slot = slot_for(was))) return begin_failed_scope();
  int depth = stand_in_depth(scope_handle);
  if (depth >= 0 && depth < thread_owner.failed_depth) thread_owner.failed_depth = depth;
  for (sn_scope *scope = next; scope; scope = scope->outer)
    if (scope->outer_handle && !slot_find(scope->outer_handle, SLOT_OBJECT)) scope->outer = NULL;
  if (next || !scope_handle) scope_exchange(next);
  return was ? slot_handle(was->slot) : NULL;
}

/* NULL for a tensor that has no slot, with the error set if it was released. */
static tensor_fields *live_tensor(const char *call, const sn_tensor *x) {
  handle_slot *slot = slot_find(x, SLOT_TENSOR);
  if (!slot && x && tensor_body(x)->error->status != SN_ERROR_MEMORY) (void)tensor_check(call, "x", x);
  return slot ? (tensor_fields *)slot->content : NULL;
}

sn_tensor *sn_keep(sn_tensor *x) {
  tensor_fields *body = live_tensor("keep", x);
  if (!body) return x;
  bool was_firm = body->firm;
  tensor_keep(body);
  /* Without an entry the value is only evaluated later than it might be. */
  if (body->firm && !was_firm && !node_is_evaluated(body->value) && pending_reserve(1) == SN_OK)
    pending_add(body->value, PENDING_KEPT);
  return x;
}

void sn_release(sn_tensor *x) {
  tensor_fields *body = live_tensor("release", x);
  if (!body) return;
  bool may_be_listed = body->firm || body->variable;
  tensor_free(&thread_owner.slots, body);
  if (may_be_listed) pending_prune_latest();
}

void sn_scope_set_grad(sn_scope *scope_handle, bool on) {
  sn_scope *scope = scope_of(scope_handle, "scope_set_grad");
  if (scope) scope->settings.grad = on;
}

sn_status sn_scope_set_autocast(sn_scope *scope_handle, sn_dtype dtype) {
  if (dtype != SN_F32 && !dtype_is_half(dtype))
    return fail(SN_ERROR_DTYPE, "scope_set_autocast: dtype must be bf16, f16 or f32, not %s", dtype_name(dtype));
  if (stand_in_depth(scope_handle) >= 0) return SN_OK;
  sn_scope *scope = sn_handle_object(SCOPE, scope_handle, "scope_set_autocast");
  if (!scope) return SN_ERROR_ARGUMENT;
  scope->settings.autocast = dtype;
  return SN_OK;
}

sn_status sn_scope_set_stream(sn_scope *scope_handle, sn_stream *stream) {
  stream_state *chosen = stream_of(stream, "scope_set_stream");
  if (!chosen) return SN_ERROR_ARGUMENT;
  if (stand_in_depth(scope_handle) >= 0) return SN_OK;
  sn_scope *scope = sn_handle_object(SCOPE, scope_handle, "scope_set_stream");
  if (!scope) return SN_ERROR_ARGUMENT;
  TRY(pending_flush());
  shared *before = scope->stream;
  scope->stream = &chosen->owner;
  shared_retain(scope->stream);
  shared_release(before);
  return SN_OK;
}

void sn_scope_set_eager(sn_scope *scope_handle, bool on) {
  sn_scope *scope = scope_of(scope_handle, "scope_set_eager");
  if (scope) scope->settings.eager = on;
}

void sn_scope_set_detect_nan(sn_scope *scope_handle, bool on) {
  sn_scope *scope = scope_of(scope_handle, "scope_set_detect_nan");
  if (scope) scope->settings.detect_nan = on;
}

bool sn_grad_enabled(void) { return settings()->grad; }
sn_dtype sn_autocast_dtype(void) { return settings()->autocast; }
