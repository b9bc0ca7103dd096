/* Converting a module to half precision rounds its weights, and nothing else. */
#include "support/test.h"

static const sn_dtype halves[] = {SN_BF16, SN_F16};

TEST(rope_keeps_its_frequencies_and_positions) {
  for (size_t i = 0; i < 2; i++) {
    sn_rope_options options = {.frequencies = tensor_of(SN_DIMS(1), SN_F32, VALUES(0.3)),
                               .positions = tensor_of(SN_DIMS(2), SN_F32, VALUES(4000, 4001))};
    sn_module *rope = sn_nn_rope(&options);
    assert_ok(sn_module_to_dtype(rope, halves[i]));
    sn_tensor *turned = sn_forward(rope, tensor_of(SN_DIMS(2, 2), halves[i], VALUES(1, 0, 1, 0)));
    assert_int_equal(sn_dtype_of(turned), halves[i]);
    assert_values(turned, 0x1p-8, 0.9961, -0.0883, 0.9777, 0.2100);
    sn_module_release(rope);
  }
}

/* In a half, an update this small would be rounded away. */
TEST(batch_norm_keeps_its_statistics) {
  for (size_t i = 0; i < 2; i++) {
    sn_module *norm = sn_nn_batch_norm(test_device(), 1, &(sn_nn_norm_options){.momentum = 1e-4});
    assert_ok(sn_module_to_dtype(norm, halves[i]));
    assert_int_equal(sn_dtype_of(sn_module_tensor(norm, "weight")), halves[i]);
    sn_tensor *x = tensor_of(SN_DIMS(2, 1), halves[i], VALUES(-1, 1));
    assert_values(sn_forward(norm, x), 1e-3, -1, 1);
    assert_values(sn_module_tensor(norm, "running_var"), 1e-6, 1.0001);
    assert_ok(sn_module_set_training(norm, false));
    assert_int_equal(sn_dtype_of(sn_forward(norm, x)), halves[i]);
    sn_module_release(norm);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(rope_keeps_its_frequencies_and_positions),
                                     scoped_test(batch_norm_keeps_its_statistics)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
