/* The CPU device, and the hooks through which it runs each kind of kernel. */
#ifndef SINTER_CPU_DEVICE_H
#define SINTER_CPU_DEVICE_H

#include "base/setups.h"
#include "cpu/isa.h"
#include "cpu/packed.h"
#include "cpu/threads.h"
#include "interface/backend.h"

#include <stdatomic.h>

struct backend_device {
  cpu_isa isa;
  int threads;
  setup_cache setups;
  char description[192];
  packed_cache packed;
  int timeline; /* the profile's file, or -1 */
  atomic_uint_fast64_t timed_runs;
};

/* `code` and `job` outlive the state. Several threads may run one state at once, each with its own scratch, which is
 * aligned to MEMORY_ALIGNMENT and holds nothing from earlier runs. */
typedef struct {
  /* NULL if it takes every kernel of its kind. */
  bool (*supports)(backend_device *device, const kernel *job);
  /* `*state` starts as NULL and `*scratch_bytes` as 0. On failure it leaves nothing to discard. May be NULL. */
  sn_status (*prepare)(backend_device *device, const program *code, const kernel *job, void **state,
                       int64_t *scratch_bytes);
  sn_status (*run)(backend_device *device, const kernel *job, void *state, const bindings *bound, void *scratch);
  /* NULL if free() releases the state. */
  void (*discard)(backend_device *device, void *state);
} kernel_hooks;

/* The table in backend.c gives each kind of kernel one of these. */
extern const kernel_hooks fused_hooks, scan_hooks, argsort_hooks, custom_hooks;
extern const kernel_hooks matmul_hooks, conv_hooks, attention_hooks, quantized_hooks;

/* These serve in place of conv_hooks where this holds. They take a weight of any strides. */
extern const kernel_hooks conv_forward_hooks;
bool conv_forward_takes(kernel_kind kind, const named_attributes *attributes, sn_dtype dtype);

/* Aligned, and on huge pages if it is large. NULL, with no error set, if memory runs out. Release with free(). */
void *cpu_memory(int64_t bytes);

/* The address of an operand's first element. */
static inline void *operand_address(const operand *view, const bindings *bound) {
  return (char *)bound->slots[view->slot] + view->offset;
}

#endif
