/* Fused kernels through MLX's compiler. On the CPU device that takes a second a kernel, so there are few. */
#include "support/scratch.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COUNT = 8 };

/* Its values would not survive constants in decimal text, or fast math. */
static sn_tensor *chain(sn_device *device) {
  const float values[COUNT] = {2, -3, 0.1F, -0.0F, NAN, INFINITY, 1e-3F, 77};
  sn_tensor *x = sn_from_data(device, values, SN_DIMS(COUNT), SN_F32), *y = sn_add(sn_mul_scalar(x, 1.0 / 7), x);
  return sn_masked_fill(sn_maximum(y, sn_mul(x, x)), sn_greater_scalar(x, 50), -INFINITY);
}

static void set_to_this_folder(const char *variable) {
  char folder[PATH_MAX];
  assert_non_null(getcwd(folder, sizeof folder));
  assert_int_equal(setenv(variable, folder, 1), 0);
}

/* For the CPU, MLX runs the g++ on the PATH, and throws from within an evaluation if that fails. */
static void fail_to_compile(void) {
  const char *path = getenv("PATH");
  char *saved = strdup(path ? path : "");
  write_text("g++", "#!/bin/sh\n[ \"$1\" = --version ]\n");
  assert_int_equal(chmod("g++", 0700), 0);
  set_to_this_folder("PATH");
  sn_tensor *y = sn_neg(chain(test_device()));
  const sn_status status = sn_eval(&y, 1);
  assert_int_equal(setenv("PATH", saved ? saved : "", 1), 0);
  free(saved);
  assert_error(status, SN_ERROR_BACKEND, "Failed to compile");
}

TEST(an_exception_is_an_error_and_then_a_kernel_has_the_cpus_bits) {
  set_to_this_folder("MLX_CPU_CACHE_DIR");
  assert_non_null(strstr(sn_device_description(test_device()), "with its compiler"));
  if (strstr(sn_device_description(test_device()), "on the CPU")) fail_to_compile();
  sn_device *cpu = sn_device_open("cpu");
  float found[COUNT], expected[COUNT];
  assert_ok(sn_read(chain(cpu), expected, COUNT, SN_F32));
  for (int round = 0; round < 2; round++) {
    assert_ok(sn_read(chain(test_device()), found, COUNT, SN_F32));
    for (int i = 0; i < COUNT; i++)
      if (!isnan(expected[i]) || !isnan(found[i])) assert_memory_equal(&found[i], &expected[i], sizeof(float));
  }
  sn_device_close(cpu);
}

int main(void) {
  if (setenv("SINTER_TEST_DEVICE", "mlx", 1) != 0 || setenv("SINTER_MLX_COMPILE", "1", 1) != 0) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {scratch_test(an_exception_is_an_error_and_then_a_kernel_has_the_cpus_bits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
