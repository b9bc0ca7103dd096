#include "webgpu/compare.h"

#include <stdlib.h>

sn_device *open_within(const char *limits) {
  assert_int_equal(setenv("SINTER_WEBGPU_LIMITS", limits, 1), 0);
  sn_device *device = sn_device_open("webgpu");
  assert_int_equal(unsetenv("SINTER_WEBGPU_LIMITS"), 0);
  if (device) return device;
  print_message("skipped: %s\n", sn_last_error());
  exit(getenv("SINTER_TEST_REQUIRE") ? EXIT_FAILURE : EXIT_SKIPPED);
}

sn_tensor *small_numbers(sn_device *device, sn_dims shape, sn_dtype dtype) {
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *x = sn_to_device(sn_cast(sn_randint(cpu, shape, -4, 5, SN_I32, NULL), dtype), device);
  assert_ok(sn_eval(&x, 1));
  sn_device_close(cpu);
  return x;
}

void assert_as_on_cpu(sn_device *device, computation *compute, const void *context, double tolerance) {
  sn_device *cpu = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_manual_seed(1);
  sn_tensor *expected = compute(cpu, context);
  sn_manual_seed(1);
  assert_close(compute(device, context), expected, tolerance);
  sn_scope_end(scope);
  sn_device_close(cpu);
}
