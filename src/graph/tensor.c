#include "graph/tensor.h"

#include "base/memory.h"
#include "graph/backlog.h"
#include "graph/blocks.h"
#include "graph/scope.h"

/* These stand in when there is no memory even for an error. They are never freed and belong to no scope. */
static failure no_memory = {.status = SN_ERROR_MEMORY, .text = "out of host memory"};
static sn_tensor no_memory_tensor = {.error = &no_memory};

failure *failure_capture(void) {
  size_t length = strlen(error_text()) + 1;
  failure *error = malloc(sizeof *error + length);
  if (!error) return &no_memory;
  *error = (failure){.references = 1, .status = error_status(), .text = memcpy(error + 1, error_text(), length)};
  return error;
}

failure *failure_retain(failure *error) {
  if (error != &no_memory) atomic_fetch_add_explicit(&error->references, 1, memory_order_relaxed);
  return error;
}

void failure_release(failure *error) {
  if (error && error != &no_memory && atomic_fetch_sub_explicit(&error->references, 1, memory_order_acq_rel) == 1)
    free(error);
}

sn_status failure_raise(const failure *error) { return fail(error->status, "%s", error->text); }

sn_status tensor_check(const char *op, const char *what, const sn_tensor *x) {
  if (!x) return fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", op, what);
  return tensor_failed(x) ? failure_raise(x->error) : SN_OK;
}

void variable_release(variable *cell) {
  if (!cell || atomic_fetch_sub_explicit(&cell->references, 1, memory_order_acq_rel) != 1) return;
  node_drop(cell->value, HOLD_FIRM);
  history_release(cell->leaf);
  free(cell);
}

static void drop_contents(const sn_tensor *x) {
  if (x->past) history_release(x->past);
  node_drop(x->value, x->firm ? HOLD_FIRM : HOLD_WEAK);
  if (x->variable) variable_release(x->variable);
  if (x->error) failure_release(x->error);
}

/* A new node is still this thread's alone, which spares a locked instruction. */
static void count_handle(node *value) {
  if (atomic_load_explicit(&value->references, memory_order_acquire) == 1)
    atomic_store_explicit(&value->handles, 1, memory_order_relaxed);
  else
    atomic_fetch_add_explicit(&value->handles, 1, memory_order_relaxed);
}

/* Takes over the references in `contents`. */
static inline sn_tensor *handle_for(sn_tensor contents) {
  sn_tensor *x = failed_scope_depth ? NULL : block_take(sizeof *x);
  if (!x) {
    drop_contents(&contents);
    failure_raise(&no_memory);
    return &no_memory_tensor;
  }
  *x = contents;
  if (x->value) count_handle(x->value);
  scope_add(scope_innermost(), x);
  return x;
}

sn_tensor *tensor_adopt(node *value, history *past) {
  if (value) return handle_for((sn_tensor){.value = value, .past = past});
  history_release(past);
  return tensor_of_last_error();
}

sn_tensor *tensor_new(node *value, history *past) {
  return tensor_adopt(node_hold(value, HOLD_WEAK), history_retain(past));
}

sn_tensor *tensor_of_variable(variable *cell) {
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  return handle_for((sn_tensor){.variable = cell});
}

sn_tensor *tensor_of_failure(failure *error) { return handle_for((sn_tensor){.error = failure_retain(error)}); }

sn_tensor *tensor_of_last_error(void) { return handle_for((sn_tensor){.error = failure_capture()}); }

static void note_handle_gone(const sn_tensor *x) {
  node *value = x->value;
  if (!value || atomic_fetch_sub_explicit(&value->handles, 1, memory_order_relaxed) != 1) return;
  if (atomic_load_explicit(&value->references, memory_order_relaxed) == 1) return;
  if (!node_is_evaluated(value) || atomic_load_explicit(&value->firm, memory_order_relaxed) == x->firm)
    backlog_add(value);
}

void variable_replace(variable *cell, node *held) {
  node **place = variable_value(cell), *old = *place;
  *place = held;
  node_drop(old, HOLD_FIRM);
}

void tensor_replace(sn_tensor *x, node *value) {
  node_hold(value, HOLD_FIRM);
  if (!node_is_evaluated(tensor_value(x))) backlog_add(tensor_value(x));
  if (x->variable) {
    variable_replace(x->variable, value);
    return;
  }
  atomic_fetch_add_explicit(&value->handles, 1, memory_order_relaxed);
  atomic_fetch_sub_explicit(&x->value->handles, 1, memory_order_relaxed);
  drop_contents(x);
  x->value = value;
  x->past = NULL;
  x->firm = true;
}

/* Only its own thread may touch a scope's list, so a keep from another thread owns the handle alongside the scope. */
void tensor_keep(sn_tensor *x) {
  if (x == &no_memory_tensor) return;
  if (atomic_exchange(&x->kept, true) || (x->scope && !scope_is_open(x->scope))) {
    atomic_fetch_add_explicit(&x->other_owners, 1, memory_order_relaxed);
    return;
  }
  scope_remove(x);
  if (!x->value || x->firm) return;
  node_drop(node_hold(x->value, HOLD_FIRM), HOLD_WEAK);
  x->firm = true;
}

void tensor_free(sn_tensor *x) {
  if (x == &no_memory_tensor) return;
  if (atomic_load_explicit(&x->other_owners, memory_order_acquire) > 0 &&
      atomic_fetch_sub_explicit(&x->other_owners, 1, memory_order_acq_rel) > 0)
    return;
  note_handle_gone(x);
  scope_remove(x);
  drop_contents(x);
  block_give_back(x, sizeof *x);
}
