/* Users' kernels, which on the CPU are C functions. */
#include "interface/custom.h"
#include "cpu/device.h"

static bool has_function(backend_device *device, const kernel *job) {
  (void)device;
  return custom_definition(job)->cpu;
}

static sn_status call_function(backend_device *device, const kernel *job, void *state, const bindings *bound,
                               void *scratch) {
  (void)device, (void)state, (void)scratch;
  return job->attributes.custom.kernel->call(custom_definition(job)->cpu, job, bound, NULL);
}

const kernel_hooks custom_hooks = {.supports = has_function, .run = call_function};
