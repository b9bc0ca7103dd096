/* Records a program as a CUDA graph. Where its kernels are small, only those that touch the same memory wait for
 * each other. */
#ifndef SINTER_CUDA_CAPTURE_H
#define SINTER_CUDA_CAPTURE_H

#include "cuda/program/program.h"

/* Nothing runs. The caller holds the device's `launching`. */
sn_status capture_program(const backend_program *prepared, const bindings *bound, CUdeviceptr scalar_block,
                          CUgraphExec *graph);

#endif
