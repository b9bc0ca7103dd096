/* Fails the Nth allocation of an export, for every N. */
#include "support/allocation.h"
#include "support/scratch.h"

#include <sinter/import.h>

TEST(each_failure_is_reported) {
  sn_module *model = SN_SEQUENTIAL(sn_nn_linear(test_device(), 2, 2, NULL), sn_nn_silu(), sn_nn_softmax(1));
  sn_tensor *x = matrix(1, 2, 0, 0);
  assert_ok(sn_save_onnx("expected.onnx", model, &x, 1, NULL));
  size_t handles = sn_handle_count();
  long allowed = 0;
  for (bool failed = true; failed; allowed++) {
    allocation_fail_after(allowed);
    sn_status status = sn_save_onnx("model.onnx", model, &x, 1, NULL);
    failed = allocation_has_failed();
    if (status != SN_OK) assert_error(status, SN_ERROR_MEMORY, "");
    if (status == SN_OK || !failed) assert_true(same_files("model.onnx", "expected.onnx"));
    assert_int_equal(sn_handle_count(), handles);
  }
  assert_true(allowed > 100);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(each_failure_is_reported)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
