/* The CPU device, and the hooks through which it runs each kind of kernel. */
#ifndef SINTER_CPU_DEVICE_H
#define SINTER_CPU_DEVICE_H

#include "base/cache.h"
#include "base/memory.h"
#include "cpu/isa.h"
#include "cpu/packed.h"
#include "cpu/threads.h"
#include "interface/problems.h"

#include <stdatomic.h>

struct backend_device {
  cpu_isa isa;
  int threads;
  bounded_cache setups, verdicts; /* oneDNN's code for a problem or an FFT's tables; whether oneDNN takes a problem */
  char description[192];
  packed_cache packed;
  int timeline; /* the profile's file, or -1 */
  atomic_uint_fast64_t timed_runs;
};

typedef struct kernel_hooks kernel_hooks;

typedef struct {
  const kernel_hooks *hooks; /* those that run and discard it */
  void *state;
  int64_t state_bytes, scratch_bytes;
} prepared_kernel;

/* `code` and `job` outlive the state. A state also runs the twins of the kernel that it was prepared for, so addresses
 * come from the `job` that `run` is given. Several threads may run one state at once, each with its own scratch, which
 * is aligned to MEMORY_ALIGNMENT and holds nothing from earlier runs. */
struct kernel_hooks {
  /* NULL if it takes every kernel of its kind. */
  bool (*supports)(backend_device *device, const kernel *job);
  /* `made` starts with these hooks and zeros. On failure it leaves nothing to discard. May be NULL. */
  sn_status (*prepare)(backend_device *device, const program *code, const kernel *job, prepared_kernel *made);
  sn_status (*run)(backend_device *device, const kernel *job, void *state, const bindings *bound, void *scratch);
  /* NULL if free() releases the state. */
  void (*discard)(void *state);
};

/* Makes a copy of `state` the kernel's. */
static inline sn_status keep_state(prepared_kernel *made, const void *state, size_t size) {
  made->state = duplicate(state, 1, size);
  made->state_bytes = (int64_t)size;
  return made->state ? SN_OK : SN_ERROR_MEMORY;
}

/* The table in backend.c gives each kind of kernel one of these. */
extern const kernel_hooks fused_hooks, scan_hooks, argsort_hooks, topk_hooks, recurrence_hooks, fft_hooks, custom_hooks;
extern const kernel_hooks matmul_hooks, grouped_hooks, conv_hooks, attention_hooks, quantized_hooks;
extern const kernel_hooks integer_hooks;

/* For all the kernels of linear algebra. */
extern const kernel_hooks lapack_hooks;

/* These serve in place of conv_hooks for the kernels that they take, and read a weight of any strides. They take all
 * for which conv_forward_packs holds. */
extern const kernel_hooks conv_forward_hooks;
bool conv_forward_takes(const kernel *job);
bool conv_forward_packs(kernel_kind kind, const named_attributes *attributes, sn_dtype dtype);

/* Prepares a kernel whose first two operands and last are this product's a, b and result. */
sn_status prepare_as_matmul(backend_device *device, const matmul_problem *problem, prepared_kernel *made);

/* Aligned, and on huge pages if it is large. NULL, with no error set, if memory runs out. Release with free(). */
void *cpu_memory(int64_t bytes);

/* The address of an operand's first element. */
static inline void *operand_address(const operand *view, const bindings *bound) {
  return (char *)bound->slots[view->slot] + view->offset;
}

#endif
