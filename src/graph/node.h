/* Nodes: immutable values, each pending (a primitive and its inputs) or evaluated (a buffer). */
#ifndef SINTER_GRAPH_NODE_H
#define SINTER_GRAPH_NODE_H

#include "base/dtype.h"
#include "base/shape.h"
#include "graph/primitive.h"

#include <stdatomic.h>

/* Devices and buffers belong to the runtime. Each begins with this, so that the graph can hold them. */
typedef struct shared {
  atomic_long references;
  void (*destroy)(struct shared *self);
} shared;

static inline void shared_retain(shared *object) {
  atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
}

static inline void shared_release(shared *object) {
  if (object && atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1) object->destroy(object);
}

/* Why a reference is held, which tells the planner whether the value is worth storing. */
typedef enum {
  HOLD_WEAK,  /* a scope's handle, or a pending node's input */
  HOLD_SAVED, /* a backward pass that has not run yet */
  HOLD_FIRM   /* a kept handle, a variable or a collected gradient */
} hold;

typedef struct node node;

enum { FAULT_MAX_CHECKS = 8 };

/* What may have gone wrong behind a value: an index that only the device can check. */
typedef struct {
  atomic_int references;
  node *code; /* an i64 scalar, nonzero if an index was out of range; see runtime/checks.h */
  int check_count;
  uint64_t checks[FAULT_MAX_CHECKS]; /* some of the checks that `code` covers, so that most joins need no new node */
} fault;

/* Evaluation changes `primitive`, the inputs and the storage, under the device's lock. Outside that lock only the
 * fields down to `high`, and `evaluated`, may be read. */
struct node {
  sn_device *device;
  sn_dims shape;
  sn_dtype dtype;
  uint64_t serial;   /* rises with each node that a thread makes, and is above its inputs' */
  fault *fault;      /* NULL if every index behind it is known to be in range */
  int64_t low, high; /* bounds on an integer value's elements; INT64_MIN and INT64_MAX if unknown */

  atomic_int references, saved, firm;
  atomic_int handles; /* the references that are handles' own */
  atomic_bool evaluated;
  atomic_ushort times_left; /* by a handle that an assign made stand for another value; compiled functions watch it */
  atomic_uint_fast64_t backlog_mark; /* see backlog.c */

  primitive primitive;
  bool holds_device;      /* a pending node leaves that to its inputs */
  bool traced;            /* it is or depends on a stand-in, and is never evaluated. May be read outside the lock */
  uint8_t times_computed; /* by plans that did not store it */
  uint32_t input_count, word_count;
  node **inputs;
  int64_t *words; /* the primitive's attributes */
  scalar value;   /* the part that may change without a new plan: a scalar's value, or a slice's start */
  shared *keeps;  /* optional: what a pending node's words point to */

  shared *buffer;
  int64_t offset;   /* bytes */
  axis_order order; /* how the axes lie in the buffer */

  uint64_t visit; /* for walks */
  uint32_t number, uses;
  node *next_dead;
  size_t block_bytes;
};

/* A pending node with one weak reference, or NULL with the error set. It holds its inputs. The caller fills `words`. */
node *node_new(sn_device *device, primitive kind, const sn_dims *shape, sn_dtype dtype, node *const *inputs,
               size_t input_count, size_t word_count);
/* A node with the device, shape and dtype of `model` and no data, which is `traced`. NULL with the error set. */
node *node_stand_in(const node *model);
node *node_hold(node *value, hold why);
/* NULL is fine. Frees iteratively. */
void node_drop(node *value, hold why);

static inline bool node_is_evaluated(const node *value) {
  return atomic_load_explicit(&value->evaluated, memory_order_acquire);
}

static inline int64_t node_bytes(const node *value) {
  return shape_elements(&value->shape) * (int64_t)dtype_size(value->dtype);
}

/* Gives a pending node its storage, which it retains. It still holds its inputs until node_drop_inputs. */
void node_attach(node *value, shared *buffer, int64_t offset, axis_order order);
void node_drop_inputs(node *value);

/* The fault of one new check. Takes over the reference to `code`. NULL with the error set. */
fault *fault_new(node *code);
void fault_release(fault *cause);
/* Makes a node that no other thread has seen depend on `cause` (optional) too. */
sn_status node_add_fault(node *value, fault *cause);

#endif
