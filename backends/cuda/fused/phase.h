/* One launch of a fused kernel. */
#ifndef SINTER_CUDA_FUSED_PHASE_H
#define SINTER_CUDA_FUSED_PHASE_H

#include "cuda/fused/source.h"
#include "cuda/program/runner.h"

typedef struct {
  device_function *function;
  launch_shape shape;
  argument_words words;
} prepared_phase;

/* `prepared` starts as zero. The caller frees its words, also after a failure. */
sn_status phase_prepare(preparation *context, const schedule *plan, const phase *part, prepared_phase *prepared,
                        int64_t *scratch_bytes);
/* Fills in the kernel's parameter, of up to MOST_WORDS. */
void phase_resolve_words(const prepared_phase *part, const launch *at, uint64_t *words);
sn_status phase_launch(const prepared_phase *part, const launch *at);

gpu_traits traits_of(const backend_device *device);

#endif
