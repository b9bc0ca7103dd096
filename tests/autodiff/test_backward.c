#include "support/ops.h"

/* A failed backward pass is held against the thread's next step. */
#define assert_backward_fails(status, expected, text)                                                                  \
  (assert_error(status, expected, text), assert_error(sn_apply_step(NULL, NULL, 0), expected, text))

TEST(gradients_accumulate_until_cleared) {
  sn_tensor *x = sn_variable(floats(1, 2)), *unused = sn_variable(floats(3));
  for (int i = 0; i < 3; i++) assert_ok(sn_backward(total(sn_square(x))));
  assert_values(sn_grad(x), 0, 6, 12);
  assert_false(sn_has_grad(unused));
  assert_ok(sn_zero_grad(x));
  assert_ok(sn_backward(total(sn_add(x, x))));
  assert_values(sn_grad(x), 0, 2, 2);
  assert_ok(sn_backward(unused));
  assert_values(sn_grad(unused), 0, 1);
}

TEST(detach_freezing_and_no_grad_stop_the_flow) {
  sn_tensor *x = sn_variable(floats(3)), *frozen = sn_variable(floats(5));
  assert_ok(sn_set_requires_grad(frozen, false));
  sn_scope *quiet = sn_scope_begin();
  sn_scope_set_grad(quiet, false);
  sn_tensor *same = sn_scope_return(quiet, sn_reshape(x, SN_DIMS(1)));
  assert_false(sn_requires_grad(same));
  assert_ok(sn_backward(sn_mul(sn_mul(x, sn_detach(x)), sn_mul(same, frozen))));
  assert_values(sn_grad(x), 0, 45);
  assert_false(sn_has_grad(frozen));
}

TEST(an_output_gradient_weights_the_pass) {
  sn_tensor *x = sn_variable(floats(1, 2));
  assert_ok(sn_backward_with(sn_square(x), vector_of(SN_F64, 10, 100)));
  assert_values(sn_grad(x), 0, 20, 400);
  assert_backward_fails(sn_backward(sn_square(x)), SN_ERROR_SHAPE,
                        "backward: the output has shape [2], not one element");
  assert_backward_fails(sn_backward_with(x, floats(1)), SN_ERROR_SHAPE,
                        "the gradient has shape [1] and the output [2]");
  assert_backward_fails(sn_backward_with(x, NULL), SN_ERROR_ARGUMENT, "backward: gradient is NULL");
  assert_backward_fails(sn_backward(floats(1)), SN_ERROR_ARGUMENT, "depends on no variable");
  assert_backward_fails(sn_backward(sn_reshape(x, SN_DIMS(3))), SN_ERROR_SHAPE, "reshape: cannot make [3] from [2]");
  assert_values(sn_grad(x), 0, 20, 400);
}

TEST(a_second_backward_is_an_error) {
  sn_tensor *x = sn_variable(floats(2)), *w = sn_variable(floats(7)), *hidden = sn_square(x), *loss = sn_neg(hidden);
  assert_ok(sn_backward(loss));
  assert_backward_fails(sn_backward(loss), SN_ERROR_ARGUMENT, "backward: an earlier backward pass");
  assert_backward_fails(sn_backward(sn_mul(hidden, w)), SN_ERROR_ARGUMENT, "an earlier backward pass");
  assert_error(sn_check(sn_derivative(loss, x)), SN_ERROR_ARGUMENT, "derivative: an earlier backward pass");
  assert_values(sn_grad(x), 0, -4);
  assert_false(sn_has_grad(w));
  assert_values(loss, 0, -4);
}

TEST(backward_sees_the_values_from_before_an_assign) {
  sn_tensor *x = sn_variable(floats(3)), *loss = sn_mul(x, x);
  assert_ok(sn_assign(x, floats(100)));
  assert_ok(sn_backward(loss));
  assert_values(sn_grad(x), 0, 6);
}

TEST(gradients_take_the_dtype_of_their_variable) {
  sn_tensor *half = sn_variable(vector_of(SN_BF16, 1)),
            *wide = sn_variable(sn_full(test_device(), SN_SCALAR, 2, SN_F64));
  sn_tensor *many = sn_full(test_device(), SN_DIMS(1000), 100, SN_F16);
  assert_ok(sn_backward(total(sn_mul(half, sn_ones(test_device(), SN_DIMS(3072), SN_F32)))));
  assert_ok(sn_backward(total(sn_mul(wide, many))));
  assert_dtype(sn_grad(half), SN_BF16);
  assert_dtype(sn_grad(wide), SN_F64);
  assert_values(sn_grad(half), 0, 3072);
  assert_values(sn_grad(wide), 0, 100000);
}

TEST(derivatives_go_to_any_order) {
  static const double expected[] = {32, 80, 160, 240, 240, 120, 0, 0};
  sn_tensor *x = sn_variable(vector_of(SN_F64, 2)), *power = sn_pow_scalar(x, 5);
  sn_tensor *product = sn_prod(sn_expand(x, SN_DIMS(5)), SN_ALL_AXES, false);
  for (size_t order = 0; order < 8; order++) {
    assert_values(power, 1e-14, expected[order]);
    power = sn_derivative(power, x);
    assert_values(product, 1e-14, expected[order]);
    product = sn_derivative(product, x);
  }
  assert_false(sn_has_grad(x));
}

TEST(a_penalty_on_a_derivative_trains) {
  sn_tensor *x = sn_variable(floats(3)), *w = sn_variable(floats(2)), *y = sn_exp(sn_mul(w, sn_log(x)));
  assert_ok(sn_backward(sn_add(y, sn_derivative(y, x))));
  assert_values(sn_grad(x), 1e-5, 6 + 2);
  assert_values(sn_grad(w), 1e-5, 9 * log(3) + 3 + 6 * log(3));
}

TEST(one_pass_serves_several_targets) {
  sn_tensor *x = sn_variable(floats(1, 2)), *unused = sn_variable(floats(5)), *hidden = sn_square(x);
  sn_tensor *y = sn_mul(hidden, x), *later = sn_neg(y), *weights = sn_variable(floats(1, 10)), *results[6];
  assert_ok(sn_derivatives(y, weights, LIST(x, hidden, unused, x, y, later), results));
  assert_values(results[0], 0, 3, 120);
  assert_values(results[1], 0, 1, 20);
  assert_values(results[2], 0, 0);
  assert_ptr_not_equal(results[3], results[0]);
  assert_values(results[3], 0, 3, 120);
  assert_values(results[4], 0, 1, 10);
  assert_values(results[5], 0, 0, 0);
  assert_values(sn_derivative(total(results[0]), weights), 0, 3, 12);
  assert_error(sn_derivatives(y, weights, LIST(x, floats(1)), results), SN_ERROR_ARGUMENT,
               "derivative: variable 1, f32 of shape [1], takes no gradient");
  assert_error(sn_check(results[0]), SN_ERROR_ARGUMENT, "takes no gradient");
  assert_error(sn_check(sn_derivative(total(y), NULL)), SN_ERROR_ARGUMENT, "derivative: variable 0 is NULL");
  sn_scope_set_grad(*state, false);
  assert_ok(sn_derivatives(y, weights, &x, 1, results));
  assert_false(sn_requires_grad(results[0]));
}

TEST(slices_of_every_kind_add_up) {
  sn_tensor *x = sn_variable(matrix(2, 4, 1, 2, 3, 4, 5, 6, 7, 8)), *halves[2];
  assert_ok(sn_split(x, 1, NULL, 2, halves));
  sn_tensor *terms[] = {total(sn_mul(halves[0], halves[1])), total(sn_select(x, 0, 1)), total(x),
                        total(sn_mul(sn_slice(sn_select(x, 0, 1), 0, -1, -SN_END, -2), floats(100, 1000))),
                        total(sn_slice(x, 0, 1, 1, 1))};
  sn_tensor *first = sn_derivative(total(sn_stack(terms, 5, 0)), x);
  assert_values(first, 0, 4, 5, 2, 3, 9, 1010, 7, 108);
  assert_values(sn_derivative(total(sn_square(first)), x), 0, 4, 6, 8, 10, 14, 216, 18, 2020);
}

TEST(the_gradients_of_many_slices_copy_nothing) {
  enum { STEPS = 200, WIDTH = 64 };
  sn_scope_set_eager(*state, false);
  for (int stride = 1; stride <= 2; stride++) {
    sn_tensor *x = sn_variable(sn_add_scalar(sn_zeros(test_device(), SN_DIMS(STEPS, WIDTH), SN_F32), 1));
    sn_tensor *sum = sn_zeros(test_device(), SN_DIMS(WIDTH), SN_F32);
    assert_ok(sn_eval(&x, 1));
    for (int t = 0; t < STEPS; t += stride) sum = sn_add(sum, sn_square(sn_select(x, 0, t)));
    assert_ok(sn_device_trim(test_device()));
    sn_counters before = counters_now();
    assert_ok(sn_backward(total(sum)));
    assert_values(total(sn_grad(x)), 0, 2.0 * STEPS * WIDTH / stride);
    size_t whole = sizeof(float) * STEPS * WIDTH;
    assert_in_range(counters_now().bytes_copied - before.bytes_copied, 0, whole);
    assert_in_range(counters_now().peak_bytes - before.bytes_in_use, 0, 64 * whole);
  }
}

/* It has 2^200 paths, so a walk must visit each op once. */
TEST(a_ladder_of_shared_values) {
  sn_tensor *x = sn_variable(vector_of(SN_F64, 1)), *y = x;
  for (int i = 0; i < 200; i++) y = sn_add(sn_abs(y), y);
  assert_ok(sn_backward(y));
  assert_values(sn_grad(x), 0, 0x1p200);
}

TEST(lookups_add_to_the_other_gradients) {
  sn_tensor *table = sn_variable(matrix(3, 2, 1, 2, 3, 4, 5, 6));
  sn_tensor *terms[] = {total(sn_square(sn_index_select(table, 0, integers(2, 0, 2)))), total(sn_select(table, 0, 1)),
                        total(sn_index_select(table, 1, integers(1))), total(sn_mul_scalar(table, 100))};
  sn_tensor *first = sn_derivative(total(sn_stack(terms, 4, 0)), table);
  assert_values(first, 0, 102, 105, 101, 102, 120, 125);
  assert_values(sn_derivative(total(first), table), 0, 2, 2, 0, 0, 4, 4);
}

TEST(nan_detection_names_the_op) {
  sn_tensor *x = sn_variable(floats(-1, 0)), *given = floats(NAN);
  assert_ok(sn_check(sn_log(x)));
  sn_scope_set_detect_nan(*state, true);
  assert_error(sn_check(sn_exp(sn_log(x))), SN_ERROR_ARGUMENT, "log: made a NaN in its result of shape [2]");
  assert_error(sn_check(sn_softmax(floats(-INFINITY), 0)), SN_ERROR_ARGUMENT, "softmax: made a NaN");
  assert_error(sn_check(sn_pow_scalar(x, 0.5)), SN_ERROR_ARGUMENT, "pow: made a NaN");
  assert_values(sn_exp(given), 0, NAN);
  assert_values(sn_floor_div(x, floats(0, 1)), 0, -INFINITY, 0);
  sn_tensor *loss = total(sn_mul_scalar(sn_sqrt(sn_abs(x)), 0));
  assert_backward_fails(sn_backward(loss), SN_ERROR_ARGUMENT,
                        "sqrt: its backward pass made a NaN in the gradient of input 0");
  assert_false(sn_has_grad(x));
  assert_ok(sn_backward(total(sn_pow(sn_abs(x), floats(2, 0)))));
  assert_values(sn_grad(x), 1e-6, -2, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(gradients_accumulate_until_cleared),
      scoped_test(detach_freezing_and_no_grad_stop_the_flow),
      scoped_test(an_output_gradient_weights_the_pass),
      scoped_test(a_second_backward_is_an_error),
      scoped_test(backward_sees_the_values_from_before_an_assign),
      scoped_test(gradients_take_the_dtype_of_their_variable),
      scoped_test(derivatives_go_to_any_order),
      scoped_test(a_penalty_on_a_derivative_trains),
      scoped_test(one_pass_serves_several_targets),
      scoped_test(slices_of_every_kind_add_up),
      scoped_test(the_gradients_of_many_slices_copy_nothing),
      scoped_test(a_ladder_of_shared_values),
      scoped_test(lookups_add_to_the_other_gradients),
      scoped_test(nan_detection_names_the_op),
  };
  return run_fused_and_eager(tests);
}
