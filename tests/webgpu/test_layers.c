/* Layers that repeat share their shaders, a new length compiles none, and trim gives them back. */
#include "support/counters.h"
#include "webgpu/compare.h"

static sn_tensor *layers(sn_device *device, const void *length) {
  sn_tensor *x = small_numbers(device, SN_DIMS(*(const int64_t *)length, 36), SN_F32), *weights[5];
  for (int layer = 0; layer < 5; layer++) weights[layer] = small_numbers(device, SN_DIMS(36, 36), SN_F32);
  for (int layer = 0; layer < 5; layer++) {
    sn_tensor *y = sn_relu(sn_matmul(x, weights[layer]));
    x = sn_remainder_scalar(sn_add(y, sn_max(y, SN_DIMS(1), true)), 7 + layer);
  }
  return x;
}

TEST(a_new_length_is_right_and_compiles_nothing) {
  sn_device *gpu = open_within("processors=1,plain_points=0");
  uint64_t compiled = 0;
  for (int64_t length = 40; length <= 48; length += 4) {
    assert_as_on_cpu(gpu, layers, &length, 0);
    if (compiled) assert_int_equal(counters_of(gpu).kernels_compiled, compiled);
    compiled = counters_of(gpu).kernels_compiled;
  }
  assert_true(counters_of(gpu).bytes_kept > compiled * 10000);
  assert_ok(sn_device_trim(gpu));
  assert_int_equal(counters_of(gpu).bytes_kept, 0);
  sn_device_close(gpu);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_new_length_is_right_and_compiles_nothing)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
