#include "cuda/program/runner.h"

extern const runner fused_runner, scan_runner, argsort_runner, matmul_runner, conv_runner, attention_runner,
    quantized_runner, custom_runner, matvec_runner, product_runner, solver_runner;

static const runner *const runners[KERNEL_KIND_COUNT] = {
    [KERNEL_FUSED] = &fused_runner,
    [KERNEL_SCAN] = &scan_runner,
    [KERNEL_ARGSORT] = &argsort_runner,
    [KERNEL_MATMUL] = &matmul_runner,
    [KERNEL_ATTENTION] = &attention_runner,
    [KERNEL_ATTENTION_BACKWARD] = &attention_runner,
    [KERNEL_CONV] = &conv_runner,
    [KERNEL_CONV_INPUT] = &conv_runner,
    [KERNEL_CONV_WEIGHT] = &conv_runner,
    [KERNEL_QUANTIZED_MATMUL] = &quantized_runner,
    [KERNEL_CUSTOM] = &custom_runner,
#ifdef SINTER_HAS_CUSOLVER
    [KERNEL_TRIANGULAR_SOLVE] = &solver_runner,
    [KERNEL_LU] = &solver_runner,
    [KERNEL_CHOLESKY] = &solver_runner,
    [KERNEL_QR] = &solver_runner,
    [KERNEL_SVD] = &solver_runner,
    [KERNEL_EIGH] = &solver_runner,
#endif
};

const runner *runner_for(kernel_kind kind) { return runners[kind]; }

/* Ends with NULL. */
static const runner *const joiners[] = {&matvec_runner, &product_runner, NULL};

size_t runners_join(const kernel *kernels, size_t count, unsigned options) {
  size_t most = 0;
  for (const runner *const *next = joiners; *next; next++) {
    size_t wanted = (*next)->joins(kernels, count, options);
    if (wanted > most) most = wanted;
  }
  return most;
}

const runner *runner_for_joined(const kernel *first, unsigned options) {
  const runner *const *next = joiners;
  while (*next && (*next)->joins(first, kernel_span(first), options) != kernel_span(first)) next++;
  return *next;
}
