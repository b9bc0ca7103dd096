/* Tensor handles: what the user holds. One names a value and its history, or a variable, or an error. An sn_tensor * is
 * not an address (see slots.h); tensor_body finds what it names. A released one reads as an error tensor. */
#ifndef SINTER_GRAPH_TENSOR_H
#define SINTER_GRAPH_TENSOR_H

#include "base/error.h"
#include "graph/history.h"
#include "graph/slots.h"

#include <sinter/tensor.h>

/* An error that outlives the call that made it. */
typedef struct {
  atomic_int references;
  sn_status status;
  const char *text;
} failure;

/* A copy of the thread's last error; one that says memory ran out if there is no room for that. */
failure *failure_capture(void);
failure *failure_retain(failure *error);
void failure_release(failure *error);
/* Makes it the thread's last error. */
sn_status failure_raise(const failure *error);

typedef struct {
  atomic_int references;
  node *value;
  history *leaf;
  bool trainable;
  bool is_statistic; /* it has been given to sn_assign_statistic; see runtime/statistics.h */
} variable;

typedef struct tensor_fields {
  node *value; /* these two are NULL for a variable or an error */
  history *past;
  variable *variable;
  failure *error;
  bool firm; /* it was kept or assigned to, and so holds its value firmly */
  atomic_bool kept;
  uint8_t encoding;        /* the complex or fp8 dtype that its value carries, or NOT_ENCODED */
  atomic_int other_owners; /* keeps that did not take the first owner's place */
  sn_scope *scope;
  struct tensor_fields *previous, *next;
} tensor_fields;

/* The fields of a static error tensor that says why `x` names no slot. */
__attribute__((cold, pure, returns_nonnull)) tensor_fields *tensor_without_slot(const sn_tensor *x);

/* Never NULL. Those of an error tensor must not be written. */
static inline tensor_fields *tensor_body(const sn_tensor *x) {
  handle_slot *slot = slot_find(x, SLOT_TENSOR);
  return slot ? (tensor_fields *)slot->content : tensor_without_slot(x);
}

extern atomic_int tracings_open;
node **variable_traced_value(variable *cell);

/* Where this thread finds the variable's value: elsewhere while it traces a compiled function. Valid until the next. */
static inline node **variable_value(variable *cell) {
  return atomic_load_explicit(&tracings_open, memory_order_relaxed) ? variable_traced_value(cell) : &cell->value;
}

/* NULL for an error, and for NULL. */
static inline node *tensor_value(const sn_tensor *x) {
  const tensor_fields *body = tensor_body(x);
  return body->variable ? *variable_value(body->variable) : body->value;
}

static inline history *tensor_history(const sn_tensor *x) {
  const tensor_fields *body = tensor_body(x);
  if (!body->variable) return body->past;
  return body->variable->trainable ? body->variable->leaf : NULL;
}

static inline bool tensor_failed(const sn_tensor *x) { return tensor_body(x)->error != NULL; }

#define NOT_ENCODED SN_BOOL
static inline sn_dtype tensor_encoding(const sn_tensor *x) { return (sn_dtype)tensor_body(x)->encoding; }

/* Has a handle that the caller has just made show `dtype`, if that is an encoded one. Returns it. */
static inline sn_tensor *tensor_encode(sn_tensor *x, sn_dtype dtype) {
  if (dtype_is_encoded(dtype) && tensor_value(x)) tensor_body(x)->encoding = (uint8_t)dtype;
  return x;
}

/* Fails if the argument `what` of `op` is NULL or was released, or with its error if it is one. */
sn_status tensor_check(const char *op, const char *what, const sn_tensor *x);
/* After a user's function has been lent `inputs`: fails if it has released one. */
sn_status tensor_check_lent(const char *op, sn_tensor *const *inputs, size_t count);

/* These return a fresh handle in the innermost scope, never NULL. */

/* Takes over one weak reference to `value` and one to `past` (optional). A NULL value gives the last error. */
sn_tensor *tensor_adopt(node *value, history *past);
/* Adds references of its own. */
sn_tensor *tensor_new(node *value, history *past);
/* The present value of a tensor that is no error, as the dtype that it shows. */
sn_tensor *tensor_alias(const sn_tensor *x, bool with_history);
sn_tensor *tensor_of_variable(variable *cell);
sn_tensor *tensor_of_failure(failure *error);
sn_tensor *tensor_of_last_error(void);
/* Sets the last error too. */
#define tensor_fail(status, ...) (error_set(status, __VA_ARGS__), tensor_of_last_error())

/* Makes a handle or its variable stand for `value`, firmly and without history. */
void tensor_replace(sn_tensor *x, node *value);
/* Gives a live handle an owner that tensor_free ends, in place of this thread's scope or the caller, and holds its
 * value firmly.
 */
void tensor_keep(tensor_fields *x);

/* Takes over a firm reference. */
void variable_replace(variable *cell, node *held);
void variable_release(variable *cell);
/* Ends one owner of a live handle, and frees it with the last. */
void tensor_free(slot_list *own, tensor_fields *x);

#endif
