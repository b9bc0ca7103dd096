/* Complex and fp8 tensors outside the ops of the table: data, variables, and the calls that run a user's function. */
#include "support/ops.h"

#define assert_parts(z, ...) assert_values(sn_view_as_real(z), 1e-6, __VA_ARGS__)

static sn_tensor *two_numbers(void) { return sn_from_data(test_device(), (float[]){1, 2, -3, 4}, SN_DIMS(2), SN_C64); }

TEST(the_parts_are_no_axis) {
  sn_tensor *z = two_numbers();
  assert_dtype(z, SN_C64);
  assert_true(sn_rank(z) == 1 && sn_element_count(z) == 2 && sn_size(z, -1) == 2 && sn_size(z, 1) == 0);
  assert_dtype(sn_detach(z), SN_C64);
  assert_dtype(sn_share(z), SN_C64);
  assert_error(sn_check(sn_zeros(test_device(), SN_DIMS(1, 1, 1, 1, 1, 1, 1, 1), SN_C64)), SN_ERROR_SHAPE, "at most 7");
}

TEST(a_read_never_drops_the_imaginary_part) {
  double out[4] = {0};
  assert_error(sn_read(two_numbers(), out, 2, SN_F64), SN_ERROR_DTYPE, "read: c64 to f64 would lose");
  assert_error(sn_read(two_numbers(), out, 4, SN_C128), SN_ERROR_SHAPE, "has 2 elements");
  assert_error(sn_item(sn_select(two_numbers(), 0, 0), out), SN_ERROR_DTYPE, "item: c64");
  assert_error(sn_read_end(sn_read_begin(two_numbers()), out, 2, SN_F64), SN_ERROR_DTYPE, "c64 to f64");
  assert_ok(sn_read_end(sn_read_begin(two_numbers()), out, 2, SN_C128));
  assert_memory_equal(out, ((double[]){1, 2, -3, 4}), sizeof out);
  assert_ok(sn_read(floats(5, 6), out, 2, SN_C128));
  assert_memory_equal(out, ((double[]){5, 0, 6, 0}), sizeof out);
}

TEST(a_complex_variable_descends_its_gradient) {
  sn_tensor *z = sn_variable(two_numbers());
  assert_parts(sn_grad(z), 0, 0, 0, 0);
  assert_ok(sn_backward(total(sn_square(sn_abs(z)))));
  assert_parts(sn_grad(z), 2, 4, -6, 8);
  assert_ok(sn_assign(z, sn_sub(z, sn_mul_scalar(sn_grad(z), 0.25))));
  assert_parts(z, 0.5, 1, -1.5, 2);
  assert_ok(sn_zero_grad(z));
  assert_error(sn_backward(total(z)), SN_ERROR_DTYPE, "c64, not real");
  assert_ok(sn_backward_with(sn_conj(z), two_numbers()));
  assert_parts(sn_grad(z), 1, -2, -3, -4);
}

TEST(a_variable_keeps_its_dtype) {
  sn_tensor *z = sn_variable(two_numbers()), *pairs = matrix(2, 2, 1, 2, 3, 4);
  assert_error(sn_assign(z, pairs), SN_ERROR_DTYPE, "c64 but the value is f32");
  assert_error(sn_assign(pairs, z), SN_ERROR_DTYPE, "f32 but the value is c64");
  assert_error(sn_set_grad(z, pairs), SN_ERROR_DTYPE, "c64");
  assert_error(sn_variable_reset(z, pairs), SN_ERROR_DTYPE, "c64");
  assert_error(sn_check(sn_variable(sn_cast(pairs, SN_F8_E4M3))), SN_ERROR_DTYPE, "not f8_e4m3");
  assert_null(sn_nn_parameters(LIST(z)));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "is complex");
}

static sn_tensor *spectrum(sn_tensor *const *x, size_t count, void *magnitude) {
  sn_tensor *z = sn_rfft(x[count - 1], 0, 0, SN_FFT_BACKWARD);
  return magnitude ? sn_abs(z) : z;
}

TEST(a_checkpointed_function_may_be_complex_only_inside) {
  static bool magnitude = true;
  sn_tensor *x = sn_variable(floats(1, 3)), *z = two_numbers();
  assert_values(sn_derivative(total(sn_gradient_checkpoint(spectrum, &x, 1, &magnitude, NULL)), x), 1e-6, 0, 2);
  assert_error(sn_check(sn_gradient_checkpoint(spectrum, &x, 1, NULL, NULL)), SN_ERROR_DTYPE, "cannot be c64");
  assert_error(sn_check(sn_gradient_checkpoint(spectrum, &z, 1, NULL, NULL)), SN_ERROR_DTYPE, "not defined for c64");
}

static sn_status square(sn_tensor *const *x, size_t count, sn_tensor **outputs, void *context) {
  (void)context;
  return sn_check(outputs[0] = sn_square(x[count - 1]));
}

TEST(a_compiled_function_tells_complex_numbers_from_pairs) {
  sn_compiled *compiled = sn_compile(square, 1, NULL, NULL);
  sn_tensor *z = sn_variable(two_numbers()), *pairs = sn_variable(sn_view_as_real(z)), *y = NULL;
  for (int round = 0; round < 2; round++) {
    assert_ok(sn_compiled_call(compiled, &pairs, 1, &y));
    assert_values(y, 0, 1, 4, 9, 16);
    assert_ok(sn_compiled_call(compiled, &z, 1, &y));
    assert_parts(y, -3, 4, -7, -24);
    assert_parts(sn_derivative(total(sn_real(y)), z), 2, -4, -6, -8);
  }
  sn_compiled_release(compiled);
}

/* By the formats' definitions. */
static double value_of_code(int code, sn_dtype dtype) {
  int digits = dtype == SN_F8_E4M3 ? 3 : 2, bias = dtype == SN_F8_E4M3 ? 7 : 15, magnitude = code & 0x7f;
  int exponent = magnitude >> digits, fraction = magnitude & ((1 << digits) - 1);
  double value =
      exponent ? ldexp((1 << digits) + fraction, exponent - bias - digits) : ldexp(fraction, 1 - bias - digits);
  if (magnitude == 0x7f || (dtype == SN_F8_E5M2 && exponent == 31)) value = fraction ? NAN : INFINITY;
  return code & 0x80 ? -value : value;
}

TEST(every_fp8_code_has_its_value_and_ties_go_to_even) {
  for (sn_dtype dtype = SN_F8_E4M3; dtype <= SN_F8_E5M2; dtype++) {
    uint8_t codes[256], expected[3][256] = {{0}}, got[3][256];
    float values[256], near[3][256] = {{0}}; /* just below, at and just above the middle between a code and the next */
    for (int code = 0; code < 256; code++) codes[code] = (uint8_t)code;
    assert_ok(sn_read(sn_from_data(test_device(), codes, SN_DIMS(256), dtype), values, 256, SN_F32));
    for (int code = 0; code < 256; code++) {
      double value = value_of_code(code, dtype);
      assert_true(isnan(value) ? isnan(values[code]) : values[code] == value && !signbit(values[code]) == (code < 128));
      float tie = (float)(value + value_of_code(code + 1, dtype)) / 2;
      if (!isfinite(tie)) continue;
      near[0][code] = nextafterf(tie, 0), near[1][code] = tie, near[2][code] = nextafterf(tie, 2 * tie);
      expected[0][code] = (uint8_t)code, expected[1][code] = (uint8_t)(code + code % 2);
      expected[2][code] = (uint8_t)(code + 1);
    }
    assert_ok(sn_read(sn_from_data(test_device(), near, SN_DIMS(3, 256), SN_F32), got, sizeof got, dtype));
    assert_memory_equal(got, expected, sizeof got);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(the_parts_are_no_axis),
      scoped_test(a_read_never_drops_the_imaginary_part),
      scoped_test(a_complex_variable_descends_its_gradient),
      scoped_test(a_variable_keeps_its_dtype),
      scoped_test(a_checkpointed_function_may_be_complex_only_inside),
      scoped_test(a_compiled_function_tells_complex_numbers_from_pairs),
      scoped_test(every_fp8_code_has_its_value_and_ties_go_to_even),
  };
  return run_fused_and_eager(tests);
}
