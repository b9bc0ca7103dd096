#include "cuda/runner.h"

static const runner *const runners[KERNEL_KIND_COUNT] = {
    [KERNEL_FUSED] = NULL,
};

const runner *runner_for(kernel_kind kind) { return runners[kind]; }
