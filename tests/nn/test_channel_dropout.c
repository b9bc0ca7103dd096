/* Channel dropout, whose draws the table of ops cannot compare with PyTorch's. */
#include "support/test.h"

TEST(a_channel_is_dropped_or_scaled_whole) {
  sn_tensor *x = sn_variable(sn_ones(test_device(), SN_DIMS(40, 50, 2, 3), SN_F32));
  sn_module *layer = sn_nn_channel_dropout(0.75);
  sn_tensor *y = sn_forward(layer, x), *greatest = sn_max(y, SN_DIMS(2, 3), false);
  assert_close(sn_min(y, SN_DIMS(2, 3), false), greatest, 0);
  assert_values(sn_max(y, SN_ALL_AXES, false), 0, 4);
  assert_values(sn_mean(greatest, SN_ALL_AXES, false), 0.08, 1);
  assert_values(sn_all(sn_greater_scalar(sn_std(greatest, SN_DIMS(0), 0, false), 0), SN_ALL_AXES, false), 0, 1);
  assert_ok(sn_backward(sn_sum(y, SN_ALL_AXES, false)));
  assert_close(sn_grad(x), y, 0);
  assert_ok(sn_module_set_training(layer, false));
  assert_close(sn_forward(layer, x), x, 0);
  sn_module_release(layer);
}

TEST(it_needs_channels) {
  sn_tensor *vector = sn_ones(test_device(), SN_DIMS(3), SN_F32);
  assert_error(sn_check(sn_channel_dropout(vector, 0.5, NULL)), SN_ERROR_SHAPE, "channel_dropout: x has rank 1");
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_channel_is_dropped_or_scaled_whole), scoped_test(it_needs_channels)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
