/* Initializers: their moments, their bounds and orthogonality. */
#include "support/training.h"

#include <math.h>

static sn_tensor *new_weight(sn_dims shape) { return sn_variable(sn_zeros(test_device(), shape, SN_F32)); }

/* With 24000 elements the deviation's standard error is under 0.5%. */
static void check_spread(sn_tensor *x, double mean, double deviation, bool uniform) {
  sn_tensor *standard = sn_div_scalar(sn_sub_scalar(x, mean), deviation);
  assert_values(sn_mean(standard, SN_ALL_AXES, false), 0.03, 0);
  assert_values(sn_std(standard, SN_ALL_AXES, 0, false), 0.01, 1);
  assert_values(sn_max(sn_abs(standard), SN_ALL_AXES, false), uniform ? 1e-3 : 0.25, uniform ? sqrt(3) : 4.3);
}

TEST(deviations_follow_the_fans) {
  sn_tensor *weight = new_weight(SN_DIMS(100, 40, 3, 2));
  const double in = 240, out = 600;
  assert_ok(sn_init_kaiming_uniform(weight, SN_GAIN_RELU, SN_FAN_IN, NULL));
  check_spread(weight, 0, sqrt(2 / in), true);
  assert_ok(sn_init_kaiming_normal(weight, SN_GAIN_RELU, SN_FAN_OUT, NULL));
  check_spread(weight, 0, sqrt(2 / out), false);
  assert_ok(sn_init_xavier_uniform(weight, 1, NULL));
  check_spread(weight, 0, sqrt(2 / (in + out)), true);
  assert_ok(sn_init_xavier_normal(weight, SN_GAIN_TANH, NULL));
  check_spread(weight, 0, 5 * sqrt(2 / (in + out)) / 3, false);
  assert_ok(sn_init_uniform(weight, 2, 8, NULL));
  check_spread(weight, 5, sqrt(3), true);
  assert_ok(sn_init_normal(weight, -1, 0.02, NULL));
  check_spread(weight, -1, 0.02, false);
  assert_true(sn_requires_grad(weight));
}

TEST(orthogonal_matrices_are_orthogonal) {
  const sn_dims shapes[] = {SN_DIMS(64, 64), SN_DIMS(5, 3, 7), SN_DIMS(9, 2, 2), SN_DIMS(1, 1)};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    sn_tensor *weight = new_weight(shapes[i]);
    assert_ok(sn_init_orthogonal(weight, 2, NULL));
    sn_tensor *rows = sn_flatten(weight, 1, -1);
    if (sn_size(rows, 0) > sn_size(rows, 1)) rows = sn_transpose(rows, 0, 1);
    assert_close(sn_matmul(rows, sn_transpose(rows, 0, 1)),
                 sn_mul_scalar(sn_eye(test_device(), sn_size(rows, 0), sn_size(rows, 0), SN_F32), 4), 1e-5);
  }
}

TEST(a_seed_repeats_a_layer_and_its_padding_row_is_zero) {
  sn_module *layers[2];
  for (int i = 0; i < 2; i++) {
    sn_manual_seed(7);
    layers[i] =
        sn_nn_embedding(test_device(), 3, 2, &(sn_nn_embedding_options){.has_padding_index = true, .padding_index = 1});
  }
  sn_tensor *weight = sn_module_tensor(layers[1], "weight");
  assert_values(sn_not_equal_scalar(weight, 0), 0, 1, 1, 0, 0, 1, 1);
  assert_close(sn_module_tensor(layers[0], "weight"), weight, 0);
  sn_module_release(layers[0]);
  sn_module_release(layers[1]);
}

TEST(bad_targets_are_refused) {
  assert_error(sn_init_xavier_normal(new_weight(SN_DIMS(4)), 1, NULL), SN_ERROR_SHAPE, "at least 2 axes, not [4]");
  assert_error(sn_init_constant(sn_ones(test_device(), SN_DIMS(2), SN_F32), 1), SN_ERROR_ARGUMENT, "not a variable");
  assert_error(sn_init_orthogonal(NULL, 1, NULL), SN_ERROR_ARGUMENT, "NULL");
  assert_error(sn_init_kaiming_normal(new_weight(SN_DIMS(2, 2)), 0, SN_FAN_IN, NULL), SN_ERROR_ARGUMENT, "gain");
  assert_ok(sn_init_orthogonal(new_weight(SN_DIMS(0, 2)), 1, NULL));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(deviations_follow_the_fans),
      scoped_test(orthogonal_matrices_are_orthogonal),
      scoped_test(a_seed_repeats_a_layer_and_its_padding_row_is_zero),
      scoped_test(bad_targets_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
