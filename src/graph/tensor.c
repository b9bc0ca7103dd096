#include "graph/tensor.h"

#include "base/memory.h"
#include "graph/backlog.h"
#include "graph/scope.h"

_Static_assert(sizeof(tensor_fields) <= SLOT_CONTENT_BYTES, "a tensor lies in its slot");

/* These stand in when there is no memory even for an error, and for handles that name no tensor. They are never freed
 * and belong to no scope. */
static failure no_memory = {.status = SN_ERROR_MEMORY, .text = "out of host memory"};
static failure released = {.status = SN_ERROR_ARGUMENT,
                           .text = "the tensor was released, by sn_release or by the end of its scope; see sn_keep"};
static failure other_kind = {.status = SN_ERROR_ARGUMENT, .text = "the handle is not a tensor's"};
static tensor_fields no_memory_body = {.error = &no_memory}, released_body = {.error = &released},
                     other_kind_body = {.error = &other_kind};
#define NO_MEMORY_TENSOR ((sn_tensor *)&no_memory_body)

/* It has no branches, so that the static analyzer follows it at any depth. */
static bool is_static(const failure *error) {
  return (error == &no_memory) + (error == &released) + (error == &other_kind);
}

tensor_fields *tensor_without_slot(const sn_tensor *x) {
  if (x == NO_MEMORY_TENSOR) return &no_memory_body;
  return is_handle(x) && !slot_find(x, SLOT_OBJECT) ? &released_body : &other_kind_body;
}

failure *failure_capture(void) {
  size_t length = strlen(error_text()) + 1;
  failure *error = malloc(sizeof *error + length);
  if (!error) return &no_memory;
  *error = (failure){.references = 1, .status = error_status(), .text = memcpy(error + 1, error_text(), length)};
  return error;
}

failure *failure_retain(failure *error) {
  if (!is_static(error)) atomic_fetch_add_explicit(&error->references, 1, memory_order_relaxed);
  return error;
}

void failure_release(failure *error) {
  if (!error || is_static(error)) return;
  if (atomic_fetch_sub_explicit(&error->references, 1, memory_order_acq_rel) == 1) free(error);
}

sn_status failure_raise(const failure *error) { return fail(error->status, "%s", error->text); }

sn_status tensor_check(const char *op, const char *what, const sn_tensor *x) {
  if (!x) return fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", op, what);
  const failure *error = tensor_body(x)->error;
  if (!error) return SN_OK;
  return error == &released || error == &other_kind ? fail(error->status, "%s: %s: %s", op, what, error->text)
                                                    : failure_raise(error);
}

sn_status tensor_check_lent(const char *op, sn_tensor *const *inputs, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (inputs[i] && tensor_body(inputs[i]) == &released_body)
      return fail(SN_ERROR_ARGUMENT, "%s: the function released its input %zu, which it only borrows", op, i);
  return SN_OK;
}

void variable_release(variable *cell) {
  if (!cell || atomic_fetch_sub_explicit(&cell->references, 1, memory_order_acq_rel) != 1) return;
  node_drop(cell->value, HOLD_FIRM);
  history_release(cell->leaf);
  free(cell);
}

static void drop_contents(const tensor_fields *x) {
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
static inline sn_tensor *handle_for(tensor_fields contents) {
  handle_owner *own = this_thread();
  handle_slot *slot = own->failed_depth ? NULL : slot_take(&own->slots, SLOT_TENSOR);
  if (!slot) {
    drop_contents(&contents);
    failure_raise(&no_memory);
    return NO_MEMORY_TENSOR;
  }
  tensor_fields *x = (tensor_fields *)slot->content;
  *x = contents;
  if (x->value) count_handle(x->value);
  scope_link(own->innermost, x);
  return slot_handle(slot);
}

sn_tensor *tensor_adopt(node *value, history *past) {
  if (value) return handle_for((tensor_fields){.value = value, .past = past});
  history_release(past);
  return tensor_of_last_error();
}

sn_tensor *tensor_new(node *value, history *past) {
  return tensor_adopt(node_hold(value, HOLD_WEAK), history_retain(past));
}

sn_tensor *tensor_alias(const sn_tensor *x, bool with_history) {
  return tensor_encode(tensor_new(tensor_value(x), with_history ? tensor_history(x) : NULL), tensor_encoding(x));
}

sn_tensor *tensor_of_variable(variable *cell) {
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  return handle_for((tensor_fields){.variable = cell});
}

sn_tensor *tensor_of_failure(failure *error) { return handle_for((tensor_fields){.error = failure_retain(error)}); }

sn_tensor *tensor_of_last_error(void) { return handle_for((tensor_fields){.error = failure_capture()}); }

static void note_handle_gone(const tensor_fields *x) {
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

void tensor_replace(sn_tensor *x_handle, node *value) {
  tensor_fields *x = tensor_body(x_handle);
  node *old = tensor_value(x_handle);
  node_hold(value, HOLD_FIRM);
  if (!node_is_evaluated(old)) backlog_add(old);
  if (x->variable) {
    variable_replace(x->variable, value);
    return;
  }
  atomic_fetch_add_explicit(&value->handles, 1, memory_order_relaxed);
  atomic_fetch_sub_explicit(&x->value->handles, 1, memory_order_relaxed);
  atomic_fetch_add_explicit(&x->value->times_left, 1, memory_order_relaxed);
  drop_contents(x);
  x->value = value;
  x->past = NULL;
  x->firm = true;
}

/* Only its own thread may touch a scope's list, so a keep from another thread owns the handle alongside the scope. */
void tensor_keep(tensor_fields *x) {
  if (atomic_exchange(&x->kept, true) || (x->scope && !scope_is_open(x->scope))) {
    atomic_fetch_add_explicit(&x->other_owners, 1, memory_order_relaxed);
    return;
  }
  scope_unlink(x);
  if (!x->value || x->firm) return;
  node_drop(node_hold(x->value, HOLD_FIRM), HOLD_WEAK);
  x->firm = true;
}

void tensor_free(slot_list *own, tensor_fields *x) {
  if (atomic_load_explicit(&x->other_owners, memory_order_acquire) > 0 &&
      atomic_fetch_sub_explicit(&x->other_owners, 1, memory_order_acq_rel) > 0)
    return;
  note_handle_gone(x);
  scope_unlink(x);
  drop_contents(x);
  slot_give_back(own, (handle_slot *)((char *)x - offsetof(handle_slot, content)));
}
