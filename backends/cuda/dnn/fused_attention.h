/* cuDNN's fused attention, for halves with no mask, key lengths, sinks or dropout. */
#ifndef SINTER_CUDA_DNN_FUSED_ATTENTION_H
#define SINTER_CUDA_DNN_FUSED_ATTENTION_H

#include "cuda/program/runner.h"
#include "interface/problems.h"

/* Released with cache_release. */
typedef struct fused_attention fused_attention;

/* For a large problem whose rows are all aligned to 16 bytes, and that repeats no input along an axis. The first three
 * are quick. */
bool fused_attention_suits(const preparation *context, const attention_problem *problem);
/* Whether it has been set up. */
bool fused_attention_is_known(backend_device *device, const attention_problem *problem);
/* More scratch than cuDNN is expected to ask for. */
int64_t fused_attention_scratch_bound(const attention_problem *problem);
/* `*found` stays NULL if cuDNN cannot run it. */
sn_status fused_attention_find(backend_device *device, const attention_problem *problem, fused_attention **found,
                               int64_t *scratch_bytes);
sn_status fused_attention_launch(fused_attention *fused, const launch *at);

#endif
