/* The cache of compiled functions, as programs see it. runner.h has what kernels see. */
#ifndef SINTER_CUDA_FUNCTION_H
#define SINTER_CUDA_FUNCTION_H

#include "cuda/program/runner.h"

/* Loads or compiles, on several threads, the requested functions that are not ready. */
sn_status functions_build(preparation *context);
/* Gives up the requested functions. The cache keeps a bounded number of those that nobody holds. */
void functions_release(preparation *context);
/* A function that a program holds will stay until the device closes. */
void function_keep(backend_device *device, device_function *function);

#endif
