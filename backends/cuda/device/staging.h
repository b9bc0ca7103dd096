/* Sets scalars and makes copies around a graph's launch, many with one kernel. A kernel keeps the work on the compute
 * engine, where a copy would have to be handed to another engine and back. */
#ifndef SINTER_CUDA_STAGING_H
#define SINTER_CUDA_STAGING_H

#include "cuda/program/runner.h"

enum { STAGING_SCALARS = 192, STAGING_COPIES = 16 };

/* The parameter of kernels/staging.cu. */
typedef struct {
  uint64_t scalar_block, scalar_count, copy_count;
  struct {
    uint64_t to, from, bytes;
  } copies[STAGING_COPIES];
  uint64_t scalars[STAGING_SCALARS];
} staging_orders;

typedef struct {
  backend_device *device;
  CUstream queue;
  device_function *function;
  staging_orders orders;
} staging;

sn_status staging_request(preparation *context, device_function **function);

/* Both may put off their work until staging_flush. */
sn_status staging_set(staging *batch, CUdeviceptr block, const scalar *values, size_t count);
sn_status staging_copy(staging *batch, CUdeviceptr to, CUdeviceptr from, int64_t bytes);
sn_status staging_flush(staging *batch);

#endif
