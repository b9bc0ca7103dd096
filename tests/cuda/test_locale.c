/* The cache on disk is keyed by a kernel's source, so a hit shows that the source has the same bytes. */
#include "cuda/emulation.h"
#include "support/comma_locale.h"
#include "support/scratch.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

static sn_counters build_kernels(void) {
  sn_device *gpu = sn_device_open("cuda");
  if (!gpu) fail_test("%s", sn_last_error());
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_from_data(gpu, (float[]){0.5F, 1.5F}, SN_DIMS(2), SN_F32);
  sn_tensor *y = sn_softmax(sn_gelu_tanh(sn_gelu(x)), 0);
  assert_ok(sn_eval(&y, 1));
  sn_scope_end(scope);
  sn_counters counters = {0};
  assert_ok(sn_device_counters(gpu, &counters));
  sn_device_close(gpu);
  return counters;
}

TEST(a_decimal_comma_changes_no_source) {
  char folder[PATH_MAX];
  assert_true(getcwd(folder, sizeof folder) && setenv("SINTER_CACHE_DIR", folder, 1) == 0);
  enter_comma_locale();
  uint64_t compiled = build_kernels().kernels_compiled;
  assert_true(compiled > 0 && setlocale(LC_ALL, "C"));
  sn_counters again = build_kernels();
  assert_int_equal(again.kernels_compiled, 0);
  assert_int_equal(again.kernels_loaded, compiled);
}

int main(void) {
  if (!wants_real_gpu()) emulate_driver_only();
  setenv("SINTER_TEST_DEVICE", "cpu", 1); /* so that nothing else holds the GPU open */
  const struct CMUnitTest tests[] = {scratch_test(a_decimal_comma_changes_no_source)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
