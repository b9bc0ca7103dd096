/* Opening a WebGPU device under limits, and comparing it with the CPU. */
#ifndef SINTER_TESTS_WEBGPU_COMPARE_H
#define SINTER_TESTS_WEBGPU_COMPARE_H

#include "support/test.h"

/* Opens the WebGPU device anew under SINTER_WEBGPU_LIMITS, or exits as skipped. */
sn_device *open_within(const char *limits);

/* The same whole numbers from -4 to 4 on every device, so that sums are exact in any order. Evaluated. */
sn_tensor *small_numbers(sn_device *device, sn_dims shape, sn_dtype dtype);

typedef sn_tensor *computation(sn_device *device, const void *context);
/* Runs it on both, from one seed. */
void assert_as_on_cpu(sn_device *device, computation *compute, const void *context, double tolerance);

#endif
