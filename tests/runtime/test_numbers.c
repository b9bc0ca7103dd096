/* What fusion may not change. */
#include "support/counters.h"

#include <math.h>

static sn_tensor *formula(sn_tensor *x) {
  return sn_add(sn_mul(sn_tanh(x), sn_exp(sn_mul_scalar(x, 0.3))), sn_div(sn_erf(x), sn_add_scalar(sn_abs(x), 1)));
}

static void assert_all(sn_tensor *truths) { assert_values(sn_all(truths, SN_ALL_AXES, false), 0, 1); }

TEST(a_value_has_the_same_bits_stored_fused_or_recomputed) {
  static const sn_dtype dtypes[] = {SN_F32, SN_BF16, SN_F16, SN_F64};
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    sn_tensor *x = sn_cast(random_tensor(SN_DIMS(67, 131)), dtypes[i]), *stored = formula(x);
    assert_ok(sn_eval((sn_tensor *[]){x, stored}, 2));
    assert_all(sn_equal(formula(x), stored));
    assert_all(sn_equal(formula(sn_transpose(x, 0, 1)), sn_transpose(stored, 0, 1)));
    assert_all(sn_equal(formula(sn_slice(x, 1, 5, 6, 1)), sn_slice(stored, 1, 5, 6, 1)));
    for (int axis = 0; axis < 2; axis++)
      assert_all(sn_any(sn_equal(formula(x), sn_max(formula(x), SN_DIMS(axis), true)), SN_DIMS(axis), false));
  }
}

TEST(a_product_and_a_sum_round_separately) {
  sn_tensor *x = tensor_of(SN_DIMS(1), SN_F32, VALUES(1 + 0x1p-13));
  assert_values(sn_sub_scalar(sn_mul(x, x), 1 + 0x1p-12), 0, 0);
}

TEST(special_values_survive_fusion) {
  sn_tensor *x = tensor_of(SN_DIMS(5), SN_F32, VALUES(NAN, INFINITY, -0.0, 0.0, 0x1p-149));
  assert_values(sn_sub(x, x), 0, NAN, NAN, 0, 0, 0);
  assert_values(sn_mul_scalar(x, 0), 0, NAN, NAN, 0, 0, 0);
  assert_values(sn_reciprocal(sn_neg(x)), 0, NAN, 0, INFINITY, -INFINITY, -INFINITY);
  assert_values(sn_reciprocal(sn_add_scalar(x, 0)), 0, NAN, 0, INFINITY, INFINITY, INFINITY);
  assert_values(sn_greater_scalar(sn_mul_scalar(x, 2), 0), 0, 0, 1, 0, 0, 1);
}

TEST(halves_accumulate_in_f32) {
  sn_tensor *ones = sn_ones(test_device(), SN_DIMS(3072), SN_BF16);
  assert_values(sn_sum(ones, SN_ALL_AXES, false), 0, 3072);
  assert_values(sn_matmul(ones, ones), 0, 3072);
  assert_values(sn_max(sn_softmax(sn_slice(ones, 0, 0, 2048, 1), 0), SN_ALL_AXES, false), 0, 0x1p-11);
  sn_tensor *large = sn_mul_scalar(tensor_of(SN_DIMS(2), SN_F16, VALUES(-1, 1)), 60000);
  assert_values(sn_layer_norm(large, NULL, NULL, 1e-5), 0, -1, 1);
}

TEST(f32_products_keep_every_bit_unless_tf32_is_allowed) {
  sn_tensor *x = sn_full(test_device(), SN_DIMS(128, 128), 1 + 0x1p-20, SN_F32);
  assert_all(sn_equal(sn_matmul(x, sn_eye(test_device(), 128, 128, SN_F32)), x));
  sn_tensor *images = sn_full(test_device(), SN_DIMS(4, 32, 16, 16), 1 + 0x1p-20, SN_F32);
  sn_tensor *identity = sn_reshape(sn_eye(test_device(), 32, 32, SN_F32), SN_DIMS(32, 32, 1, 1));
  assert_all(sn_equal(sn_conv(images, identity, NULL, NULL), images));
}

TEST(deterministic_mode_repeats_colliding_sums) {
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, true));
  sn_tensor *values = random_tensor(SN_DIMS(20000, 4)), *zeros = sn_zeros(test_device(), SN_DIMS(3, 4), SN_F32);
  sn_tensor *index = sn_randint(test_device(), SN_DIMS(20000), 0, 3, SN_I64, NULL);
  sn_tensor *first = sn_index_add(zeros, 0, index, values);
  assert_ok(sn_eval(&first, 1));
  for (int round = 0; round < 5; round++) assert_close(sn_index_add(zeros, 0, index, values), first, 0);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, false));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_value_has_the_same_bits_stored_fused_or_recomputed),
      scoped_test(a_product_and_a_sum_round_separately),
      scoped_test(special_values_survive_fusion),
      scoped_test(halves_accumulate_in_f32),
      scoped_test(f32_products_keep_every_bit_unless_tf32_is_allowed),
      scoped_test(deterministic_mode_repeats_colliding_sums),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
