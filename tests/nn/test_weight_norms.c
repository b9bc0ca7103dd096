/* How weight norm and spectral norm start. test_layers.c compares their steps with PyTorch's. */
#include "support/training.h"

/* Its singular values are 5 and 1. */
static sn_module *known_layer(void) {
  sn_tensor *weight = tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(3, 2, 2, 3));
  return sn_nn_linear(test_device(), 2, 2, &(sn_nn_linear_options){.no_bias = true, .weight = weight});
}

TEST(weight_norm_keeps_the_weight_and_that_it_is_frozen) {
  sn_module *layer = known_layer();
  assert_ok(sn_module_set_frozen(layer, NULL, true));
  layer = sn_nn_weight_norm(layer);
  sn_tensor *y = sn_forward(layer, sn_eye(test_device(), 2, 2, SN_F32));
  assert_values(y, 1e-6, 3, 2, 2, 3);
  assert_false(sn_requires_grad(y));
  sn_module_release(layer);
}

TEST(spectral_norm_is_right_before_any_training) {
  sn_module *layer = sn_nn_spectral_norm(known_layer());
  assert_ok(sn_module_set_training(layer, false));
  assert_ok(sn_module_to_dtype(layer, SN_BF16));
  assert_values(sn_forward(layer, sn_eye(test_device(), 2, 2, SN_BF16)), 4e-3, 0.6, 0.4, 0.4, 0.6);
  sn_module_release(layer);
}

TEST(a_shared_layer_is_refused) {
  sn_module *layer = known_layer();
  assert_refused(sn_nn_weight_norm(sn_module_share(layer)), SN_ERROR_ARGUMENT, "is shared");
  assert_values(sn_module_tensor(layer, "weight"), 0, 3, 2, 2, 3);
  sn_module_release(layer);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(weight_norm_keeps_the_weight_and_that_it_is_frozen),
                                     scoped_test(spectral_norm_is_right_before_any_training),
                                     scoped_test(a_shared_layer_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
