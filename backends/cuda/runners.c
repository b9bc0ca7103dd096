#include "cuda/runner.h"

extern const runner fused_runner, scan_runner, argsort_runner;

static const runner *const runners[KERNEL_KIND_COUNT] = {
    [KERNEL_FUSED] = &fused_runner,
    [KERNEL_SCAN] = &scan_runner,
    [KERNEL_ARGSORT] = &argsort_runner,
};

const runner *runner_for(kernel_kind kind) { return runners[kind]; }
