/* A user's kernel, as the planner and the back ends see it. docs/kernels.md says what its source is given. */
#ifndef SINTER_INTERFACE_CUSTOM_H
#define SINTER_INTERFACE_CUSTOM_H

#include "interface/backend.h"

#include <sinter/kernel.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { CUSTOM_MAX_OPERANDS = SN_KERNEL_MAX_INPUTS + SN_KERNEL_MAX_OUTPUTS };

/* One block of memory with its arrays and strings, which never changes. Plans hold it, so its address is its identity.
 * The definition's context is alive only while a call runs. */
struct custom_kernel {
  atomic_long references;
  sn_kernel_definition is;
  int likes[CUSTOM_MAX_OPERANDS]; /* for each operand, the input that `like` names, or -1 */
  /* Calls one of the definition's functions, on a device whose slots are addresses. It is a pointer into the library
   * because the function's error is set there, where a plug-in cannot read it. */
  sn_status (*call)(sn_kernel_function *function, const kernel *work, const bindings *bound, void *queue);
};

static inline void custom_kernel_retain(custom_kernel *custom) {
  atomic_fetch_add_explicit(&custom->references, 1, memory_order_relaxed);
}

static inline void custom_kernel_release(custom_kernel *custom) {
  if (custom && atomic_fetch_sub_explicit(&custom->references, 1, memory_order_acq_rel) == 1) free(custom);
}

/* Inputs first, as in a kernel's operands. */
static inline const sn_kernel_operand *custom_operand(const custom_kernel *custom, size_t place) {
  size_t inputs = custom->is.input_count;
  return place < inputs ? &custom->is.inputs[place] : &custom->is.outputs[place - inputs];
}

/* The definition behind a kernel of any kind, or NULL. */
static inline const sn_kernel_definition *custom_definition(const kernel *work) {
  return work->kind == KERNEL_CUSTOM ? &work->attributes.custom.kernel->is : NULL;
}

#endif
