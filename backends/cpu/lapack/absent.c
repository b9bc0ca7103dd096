/* In place of this folder's other files, in a build without LAPACKE's header. */
#include "cpu/device.h"

static bool declines(backend_device *device, const kernel *job) {
  (void)device, (void)job;
  return false;
}

const kernel_hooks lapack_hooks = {.supports = declines};
