/* Kinds of fault that well-known libraries have shipped. */
#include "support/ops.h"

static const double close_enough = 1e-6;

static sn_tensor *gradient(sn_tensor *y, sn_tensor *x) { return sn_derivative(total(y), x); }

static uint32_t bits_of(sn_tensor *x) {
  uint32_t bits = 0;
  assert_ok(sn_read(sn_bitcast(x, SN_U32), &bits, 1, SN_U32));
  return bits;
}

TEST(logsumexp_takes_infinities) {
  sn_tensor *x = sn_variable(matrix(3, 3, -INFINITY, -INFINITY, -INFINITY, 0, -INFINITY, 0, INFINITY, 1, -INFINITY));
  sn_tensor *y = sn_logsumexp(x, SN_DIMS(1), false);
  assert_values(y, close_enough, -INFINITY, 0.6931472, INFINITY);
  assert_values(sn_select(gradient(y, x), 0, 1), close_enough, 0.5, 0, 0.5);
}

TEST(softmax_is_the_same_at_every_length) {
  static const int64_t lengths[] = {3, 63, 64, 65};
  for (size_t i = 0; i < 4; i++) {
    sn_tensor *stored = sn_full(test_device(), SN_DIMS(lengths[i]), -INFINITY, SN_F32);
    assert_ok(sn_eval(&stored, 1));
    assert_values(total(sn_isnan(sn_softmax(stored, 0))), 0, (double)lengths[i]);
    assert_values(total(sn_isnan(sn_log_softmax(stored, 0))), 0, (double)lengths[i]);
  }
  sn_tensor *x = sn_pad(floats(4, 4), SN_DIMS(298), SN_DIMS(0), SN_PAD_CONSTANT, -INFINITY);
  assert_close(sn_softmax(x, -1), sn_pad(floats(0.5, 0.5), SN_DIMS(298), SN_DIMS(0), SN_PAD_CONSTANT, 0), 0);
}

TEST(pow_has_gradients_at_zero) {
  sn_tensor *base = sn_variable(floats(0, 0, 0, 3)), *exponent = sn_variable(floats(2, 1, 0, 2));
  sn_tensor *y = sn_pow(base, exponent);
  assert_values(y, close_enough, 0, 0, 1, 9);
  assert_values(gradient(y, base), close_enough, 0, 1, 0, 6);
  assert_values(gradient(y, exponent), close_enough, 0, 0, 0, 9.88751);
  assert_values(gradient(gradient(y, base), base), close_enough, 2, 0, 0, 2);
  assert_values(gradient(sn_pow_scalar(base, 0), base), 0, 0, 0, 0, 0);
  assert_values(gradient(sn_pow_scalar(base, 1), base), 0, 1, 1, 1, 1);
  assert_values(gradient(sn_scalar_pow(0, exponent), exponent), 0, 0, 0, 0, 0);
}

TEST(kinks_have_gradients) {
  sn_tensor *x = sn_variable(floats(-4, 0, 2.5)), *z = sn_variable(floats(-3, -2, 0, 5, 7));
  assert_values(gradient(sn_abs(x), x), 0, -1, 0, 1);
  assert_values(gradient(sn_clamp(z, -2, 5), z), 0, 0, 1, 1, 1, 0);
  sn_tensor *a = sn_variable(floats(4, 1, 6)), *b = sn_variable(floats(4, 3, 2));
  assert_values(gradient(sn_maximum(a, b), a), 0, 0.5, 0, 1);
  assert_values(gradient(sn_maximum(a, b), b), 0, 0.5, 1, 0);
  sn_tensor *origin = sn_variable(floats(0, 0));
  assert_values(gradient(sn_std(origin, SN_ALL_AXES, 1, false), origin), 0, 0, 0);
  assert_values(gradient(sn_atan2(origin, origin), origin), 0, 0, 0);
  static const double orders[] = {0, 0.5, 1, 1.5, 2, 3, INFINITY};
  for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
    assert_values(gradient(sn_norm(origin, SN_ALL_AXES, orders[i], false), origin), 0, 0, 0);
}

TEST(ties_share_the_gradient_unless_indices_are_returned) {
  sn_tensor *x = sn_variable(floats(7, 1, 7, 1)), *index = NULL;
  assert_values(gradient(sn_max(x, SN_ALL_AXES, false), x), 0, 0.5, 0, 0.5, 0);
  assert_values(gradient(sn_min_with_indices(x, 0, false, &index), x), 0, 0, 1, 0, 0);
  assert_values(index, 0, 1);
}

TEST(products_do_not_divide_by_their_inputs) {
  sn_tensor *x = sn_variable(matrix(2, 3, 5, 0, -2, 0, 7, 0));
  sn_tensor *first = gradient(sn_prod(x, SN_DIMS(1), false), x);
  assert_values(first, 0, 0, -10, 0, 0, 0, 0);
  assert_values(gradient(first, x), 0, -2, 3, 5, 7, 0, 7);
  assert_values(gradient(sn_cumprod(x, 1, false, true), x), 0, 1, -5, 0, 8, 0, 0);
  assert_values(gradient(sn_cumprod(x, 1, true, false), x), 0, 0, -2, 1, 0, 0, 8);
}

TEST(broadcast_gradients_are_summed) {
  sn_tensor *a = sn_variable(matrix(2, 1, 2, 5)), *b = sn_variable(matrix(1, 3, 1, 10, 100));
  assert_ok(sn_backward(total(sn_mul(a, b))));
  assert_close(sn_grad(a), matrix(2, 1, 111, 111), 0);
  assert_close(sn_grad(b), matrix(1, 3, 7, 7, 7), 0);
}

TEST(repeated_indices_accumulate) {
  sn_tensor *x = sn_variable(floats(5, 6, 7)), *index = integers(2, 0, 2, 2), *weights = floats(1, 10, 100, 1000);
  assert_values(gradient(sn_mul(sn_gather(x, 0, index), weights), x), 0, 10, 0, 1101);
  assert_values(gradient(sn_mul(sn_index_select(x, 0, index), weights), x), 0, 10, 0, 1101);
  sn_tensor *values = sn_variable(floats(1, 2, 4)), *zeros = sn_zeros(test_device(), SN_DIMS(5), SN_F32);
  sn_tensor *sums[] = {sn_scatter_add(zeros, 0, integers(3, 1, 3), values),
                       sn_index_add(zeros, 0, integers(3, 1, -2), values)};
  for (int i = 0; i < 2; i++) {
    assert_values(sums[i], 0, 0, 2, 0, 5, 0);
    assert_values(gradient(sn_mul(sums[i], floats(10, 20, 30, 40, 50)), values), 0, 40, 20, 40);
  }
}

TEST(an_overwritten_value_has_no_gradient) {
  sn_tensor *zeros = sn_zeros(test_device(), SN_DIMS(3), SN_F32), *twice = integers(1, 1);
  sn_tensor *v = sn_variable(sn_ones(test_device(), SN_SCALAR, SN_F32));
  assert_values(gradient(sn_index_assign(zeros, 0, twice, v), v), 0, 1);
  assert_values(gradient(sn_scatter(zeros, 0, twice, v), v), 0, 1);
  /* Whichever values stay, the sum of their squares has the derivative 2 v at them and 0 at the others. */
  sn_tensor *rows = sn_variable(matrix(3, 2, 1, 2, 3, 4, 5, 6)), *x = sn_variable(matrix(2, 2, 0, 0, 0, 0));
  sn_tensor *index = sn_reshape(integers(0, 1, 0, 0, -1, 0), SN_DIMS(3, 2));
  sn_tensor *written[] = {sn_index_assign(x, 0, integers(1, 0, -1), rows), sn_scatter(x, 0, index, rows)};
  for (int i = 0; i < 2; i++) {
    sn_tensor *slopes = gradient(sn_square(written[i]), rows);
    assert_close(total(sn_square(slopes)), total(sn_square(sn_mul_scalar(written[i], 2))), 0);
    assert_values(total(sn_not_equal_scalar(slopes, 0)), 0, 4);
    assert_values(gradient(written[i], x), 0, 0, 0, 0, 0);
  }
}

TEST(corners_are_as_in_pytorch) {
  assert_values(sn_linspace(test_device(), 1.5, 2.5, 3, SN_I64), 0, 1, 1, 2);
  assert_values(sn_linspace(test_device(), -3.7, -0.5, 5, SN_I32), 0, -3, -2, -1, 0, 0);
  sn_tensor *none = sn_variable(sn_zeros(test_device(), SN_DIMS(0), SN_F32)), *row = sn_variable(matrix(1, 2, 1, 2));
  for (int axis = -2; axis < 2; axis++) {
    assert_close(sn_cat((sn_tensor *[]){none, row, none}, 3, axis), row, 0);
    assert_close(sn_cat((sn_tensor *[]){none, none}, 2, axis), none, 0);
  }
  assert_ok(sn_backward(total(sn_cat((sn_tensor *[]){row, none, row}, 3, 1))));
  assert_values(sn_grad(row), 0, 2, 2);
  assert_int_equal(sn_dtype_of(sn_cat((sn_tensor *[]){none, integers(1)}, 2, 0)), SN_F32);
  sn_tensor *a = sn_cast(integers(0, 0, 1, 1), SN_BOOL), *b = sn_cast(integers(0, 1, 0, 1), SN_BOOL);
  assert_values(sn_clamp_tensor(a, b, NULL), 0, 0, 1, 1, 1);
  assert_values(sn_clamp_tensor(a, NULL, b), 0, 0, 0, 0, 1);
  assert_int_equal(sn_dtype_of(sn_clamp_tensor(a, b, NULL)), SN_BOOL);
  sn_tensor *weight = sn_reshape(integers(1, 2, 3, 0x1p24), SN_DIMS(2, 2));
  assert_values(sn_linear(integers(1, 3), weight, integers(10, 2)), 0, 17, 0x3p24 + 5);
  assert_values(sn_linear(sn_cast(integers(1, 3), SN_I32), sn_cast(weight, SN_I32), NULL), 0, 7, 0x3p24 + 3);
}

TEST(nothing_is_drawn_from_what_is_no_distribution) {
  static const double bad_logits[] = {NAN, INFINITY, -INFINITY}, bad_chances[] = {NAN, 1.5, -0.5};
  double drawn[2];
  for (int i = 0; i < 3; i++) {
    assert_error(sn_read(sn_categorical(matrix(2, 2, 0, 1, -INFINITY, bad_logits[i]), 1, NULL), drawn, 2, SN_F64),
                 SN_ERROR_INDEX, "categorical: a row of logits");
    assert_error(sn_read(sn_bernoulli_tensor(matrix(1, 2, 1, bad_chances[i]), NULL), drawn, 2, SN_F64), SN_ERROR_INDEX,
                 "bernoulli_tensor: probabilities must be from 0 to 1");
  }
}

TEST(a_value_is_used_twice) {
  sn_tensor *x = sn_variable(floats(3)), *h = sn_square(x), *y = sn_add(sn_mul(h, h), sn_mul_scalar(h, 5));
  assert_ok(sn_backward(y));
  assert_values(y, 0, 126);
  assert_values(sn_grad(x), 0, 138);
}

TEST(sigmoid_does_not_overflow) {
  sn_tensor *x = sn_variable(floats(-150, 0, 150));
  assert_values(sn_sigmoid(x), 0, 0, 0.5, 1);
  assert_values(gradient(sn_sigmoid(x), x), 0, 0, 0.25, 0);
}

TEST(nan_is_not_skipped) {
  sn_tensor *x = floats(2, 8, NAN, -1, NAN);
  assert_values(sn_max(x, SN_ALL_AXES, false), 0, NAN);
  assert_values(sn_min(x, SN_ALL_AXES, false), 0, NAN);
  assert_values(sn_argmax(x, 0, false), 0, 2);
  assert_values(sn_argmin(x, 0, false), 0, 2);
  assert_values(sn_cummax(x, 0, false, true), 0, 2, 8, NAN, NAN, NAN);
  assert_values(sn_cummin(x, 0, false, true), 0, 2, 2, NAN, NAN, NAN);
  assert_values(sn_clamp(x, 0, 5), 0, 2, 5, NAN, 0, NAN);
  assert_values(sn_argsort(x, 0, false), 0, 3, 0, 1, 2, 4);
  assert_values(sn_argsort(x, 0, true), 0, 2, 4, 1, 0, 3);
}

TEST(division_floors_as_in_python) {
  static const sn_dtype dtypes[] = {SN_I8, SN_I32, SN_I64, SN_F16, SN_F32, SN_F64};
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    sn_tensor *a = vector_of(dtypes[i], -11, 11, -11, 11), *b = vector_of(dtypes[i], 4, -4, -4, 4);
    assert_values(sn_remainder(a, b), 0, 1, -1, -3, 3);
    assert_values(sn_floor_div(a, b), 0, -3, -3, 2, 2);
    assert_values(sn_fmod(a, b), 0, -3, 3, -3, 3);
  }
  assert_values(sn_floor_div_scalar(vector_of(SN_F64, 1), 0.1), 0, 9);
}

TEST(integer_division_never_traps) {
  sn_tensor *a = vector_of(SN_I32, 7, -7, INT32_MIN), *b = vector_of(SN_I32, 0, 0, -1);
  assert_values(sn_floor_div(a, b), 0, 0, 0, INT32_MIN);
  assert_values(sn_remainder(a, b), 0, 0, 0, 0);
  assert_values(sn_floor_div_scalar(integers(-0x1p63), -1), 0, -0x1p63);
}

TEST(round_goes_to_even) {
  sn_tensor *y = sn_round(floats(-6.5, -0.5, 0.5, 7.5, 10.5, 0.49999997));
  assert_values(y, 0, -6, 0, 0, 8, 10, 0);
  assert_int_equal(bits_of(sn_select(y, 0, 1)), 0x80000000U);
  assert_int_equal(bits_of(sn_select(y, 0, 2)), 0);
}

TEST(long_sums_do_not_stall) {
  sn_tensor *ones = sn_ones(test_device(), SN_DIMS(25000000, 2), SN_F32);
  assert_values(sn_sum(ones, SN_DIMS(0), false), 0, 25000000, 25000000);
  assert_values(sn_mean(ones, SN_DIMS(0), false), 0, 1, 1);
  assert_values(sn_mean(sn_full(test_device(), SN_DIMS(400), 500, SN_F16), SN_ALL_AXES, false), 0, 500);
  sn_tensor *halves = sn_ones(test_device(), SN_DIMS(3072), SN_BF16);
  assert_values(total(halves), 0, 3072);
  assert_values(sn_select(sn_cumsum(halves, 0, false, true), 0, -1), 0, 3072);
}

TEST(empty_tensors_have_answers) {
  sn_tensor *dirty = sn_add_scalar(matrix(2, 3, 1, 2, 3, 4, 5, 6), 1);
  assert_ok(sn_eval(&dirty, 1));
  sn_release(dirty);
  sn_tensor *empty = sn_variable(sn_zeros(test_device(), SN_DIMS(2, 0), SN_F32));
  sn_tensor *product = sn_matmul(empty, sn_zeros(test_device(), SN_DIMS(0, 3), SN_F32));
  assert_close(product, matrix(2, 3, 0, 0, 0, 0, 0, 0), 0);
  assert_shape(gradient(product, empty), 2, 0);
  assert_values(sn_sum(empty, SN_DIMS(1), false), 0, 0, 0);
  assert_values(sn_prod(empty, SN_DIMS(1), false), 0, 1, 1);
  assert_values(sn_mean(empty, SN_DIMS(1), false), 0, NAN, NAN);
  assert_values(sn_logsumexp(empty, SN_DIMS(1), false), 0, -INFINITY, -INFINITY);
  assert_values(sn_any(empty, SN_DIMS(1), false), 0, 0, 0);
  assert_values(sn_all(empty, SN_DIMS(1), false), 0, 1, 1);
  assert_error(sn_check(sn_max(empty, SN_DIMS(1), false)), SN_ERROR_SHAPE, "max: axis 1 of [2, 0] is empty");
}

TEST(strides_and_offsets_count) {
  sn_tensor *x = matrix(3, 4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12);
  sn_tensor *view = sn_transpose(sn_slice_axes(x, (sn_range[]){{0, 1, 3, 1}, {1, 1, SN_END, 2}}, 2), 0, 1);
  assert_values(total(view), 0, 36);
  assert_values(sn_matmul(view, floats(1, 1)), 0, 16, 20);
  assert_close(view, matrix(2, 2, 6, 10, 8, 12), 0);
}

TEST(an_update_does_not_read_its_own_output) {
  sn_tensor *x = sn_state(matrix(2, 2, 1, 5, 2, 7)), *row = sn_state(floats(1, 2, 3, 4));
  sn_scope *update = sn_scope_begin();
  assert_ok(sn_assign(x, sn_add(x, sn_transpose(x, 0, 1))));
  assert_ok(sn_assign(row, sn_slice_assign(row, 0, 1, 4, 1, sn_slice(row, 0, 0, 3, 1))));
  sn_scope_end(update);
  assert_values(x, 0, 2, 7, 7, 14);
  assert_values(row, 0, 1, 1, 2, 3);
}

TEST(scans_do_not_subtract) {
  sn_tensor *x = floats(1, 2, 3), *large = floats(4e8, 1, 2, 3);
  assert_values(sn_cumsum(x, 0, false, true), 0, 1, 3, 6);
  assert_values(sn_cumsum(x, 0, false, false), 0, 0, 1, 3);
  assert_values(sn_cumsum(large, 0, true, true), 0, 4e8, 6, 5, 3);
  assert_values(sn_cumsum(large, 0, true, false), 0, 6, 5, 3, 0);
}

TEST(constants_keep_their_bits) {
  assert_int_equal(bits_of(sn_mul_scalar(floats(1), 1.0 / 7)), 0x3e124925);
  sn_tensor *x = floats(2, -3);
  assert_values(sn_masked_fill(x, sn_less_equal_scalar(x, 0), -INFINITY), 0, 2, -INFINITY);
}

TEST(launches_have_no_limits) {
  enum { BATCH = 65537 };
  sn_tensor *i = sn_arange(test_device(), 0, BATCH, 1, SN_F32);
  sn_tensor *rows = sn_expand(sn_reshape(i, SN_DIMS(BATCH, 1, 1)), SN_DIMS(BATCH, 1, 2));
  sn_tensor *products = sn_matmul(rows, sn_ones(test_device(), SN_DIMS(BATCH, 2, 1), SN_F32));
  assert_close(sn_reshape(products, SN_DIMS(-1)), sn_mul_scalar(i, 2), 0);
  sn_tensor *threes = sn_add_scalar(sn_ones(test_device(), SN_DIMS(17000000), SN_F32), 2);
  assert_ok(sn_eval(&threes, 1));
  assert_values(sn_all(sn_equal_scalar(threes, 3), SN_ALL_AXES, false), 0, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(logsumexp_takes_infinities),
      scoped_test(softmax_is_the_same_at_every_length),
      scoped_test(pow_has_gradients_at_zero),
      scoped_test(kinks_have_gradients),
      scoped_test(ties_share_the_gradient_unless_indices_are_returned),
      scoped_test(products_do_not_divide_by_their_inputs),
      scoped_test(broadcast_gradients_are_summed),
      scoped_test(repeated_indices_accumulate),
      scoped_test(an_overwritten_value_has_no_gradient),
      scoped_test(corners_are_as_in_pytorch),
      scoped_test(nothing_is_drawn_from_what_is_no_distribution),
      scoped_test(a_value_is_used_twice),
      scoped_test(sigmoid_does_not_overflow),
      scoped_test(nan_is_not_skipped),
      scoped_test(division_floors_as_in_python),
      scoped_test(integer_division_never_traps),
      scoped_test(round_goes_to_even),
      scoped_test(long_sums_do_not_stall),
      scoped_test(empty_tensors_have_answers),
      scoped_test(strides_and_offsets_count),
      scoped_test(an_update_does_not_read_its_own_output),
      scoped_test(scans_do_not_subtract),
      scoped_test(constants_keep_their_bits),
      scoped_test(launches_have_no_limits),
  };
  return run_fused_and_eager(tests);
}
