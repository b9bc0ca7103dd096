/* With SINTER_PROFILE=FILE, kernels run one by one, and each one's time and bytes go to FILE as a Chrome trace. */
#ifndef SINTER_CUDA_PROFILE_H
#define SINTER_CUDA_PROFILE_H

#include "cuda/program/program.h"

typedef struct profile profile;

/* Gives NULL if no profile is asked for. */
sn_status profile_of(backend_device *device, profile **trace);
sn_status profile_run(profile *trace, const backend_program *prepared, CUstream queue, const bindings *bound);

#endif
