/* The expected texts are NumPy's, with precision 4 and line width 80. */
#include "support/ops.h"

#include <stdlib.h>

static void check_text(sn_tensor *x, const sn_print_options *options, const char *expected) {
  char *text = NULL;
  size_t length = 0;
  FILE *file = open_memstream(&text, &length);
  assert_ok(sn_print(file, x, options));
  assert_int_equal(fclose(file), 0);
  assert_string_equal(text, expected);
  free(text);
}

static sn_tensor *counting(sn_dims shape) {
  return sn_reshape(
      sn_arange(test_device(), 0, (double)sn_element_count(sn_empty(test_device(), shape, SN_U8)), 1, SN_I32), shape);
}

TEST(floats_line_up_at_the_point) {
  check_text(matrix(2, 2, 1, -2.5, 30.125, 0.1), NULL, "[[ 1.    -2.5  ]\n [30.125  0.1  ]]\n");
  check_text(floats(1.0 / 3, NAN, -INFINITY), NULL, "[0.3333    nan   -inf]\n");
  check_text(floats(1, NAN), NULL, "[ 1. nan]\n");
  check_text(floats(0.1, 2), &(sn_print_options){.digits = 12}, "[0.1 2. ]\n");
}

TEST(wide_ranges_are_scientific) {
  check_text(floats(1.5e-7, -1, 0), NULL, "[ 1.5e-07 -1.0e+00  0.0e+00]\n");
  check_text(floats(1e8, 2e8), NULL, "[1.e+08 2.e+08]\n");
}

TEST(complex_and_fp8_show_their_values) {
  check_text(sn_complex(matrix(2, 2, 1, -2.5, 3, 0), matrix(2, 2, 2, -0.5, -10, NAN)), NULL,
             "[[  1. +2.j     -2.5-0.5j  ]\n [  3. -10.j     0. +nanj  ]]\n");
  check_text(sn_cast(floats(0.3, -448), SN_F8_E4M3), NULL, "[ 3.125e-01 -4.480e+02]\n");
}

TEST(integers_and_bool_are_exact) {
  uint64_t large[] = {UINT64_MAX, 1};
  check_text(sn_from_data(test_device(), large, SN_DIMS(2), SN_U64), NULL,
             "[18446744073709551615                    1]\n");
  check_text(vector_of(SN_I8, -128, 5), NULL, "[-128    5]\n");
  check_text(vector_of(SN_BOOL, 1, 0), NULL, "[ True False]\n");
}

TEST(every_rank_has_its_brackets) {
  check_text(total(floats(1, 1.5)), NULL, "2.5\n");
  check_text(counting(SN_DIMS(2, 0)), NULL, "[]\n");
  check_text(counting(SN_DIMS(2, 2, 2)), NULL, "[[[0 1]\n  [2 3]]\n\n [[4 5]\n  [6 7]]]\n");
  check_text(counting(SN_DIMS(12)), &(sn_print_options){.line_width = 20}, "[ 0  1  2  3  4  5\n  6  7  8  9 10 11]\n");
}

TEST(a_large_tensor_shows_its_ends) {
  check_text(counting(SN_DIMS(2000)), NULL, "[   0    1    2 ... 1997 1998 1999]\n");
  check_text(counting(SN_DIMS(3, 4)), &(sn_print_options){.threshold = 5, .edge = 1},
             "[[ 0 ...  3]\n ...\n [ 8 ... 11]]\n");
  sn_scope_set_eager(*state, false);
  check_text(sn_ones(test_device(), SN_DIMS((int64_t)1 << 50), SN_F32), NULL, "[1. 1. 1. ... 1. 1. 1.]\n");
}

TEST(failures_are_reported) {
  char buffer[4] = "";
  sn_tensor *x = floats(1, 2);
  FILE *read_only = fmemopen(buffer, sizeof buffer, "r");
  assert_error(sn_print(read_only, x, NULL), SN_ERROR_FILE, "print: cannot write");
  assert_error(sn_print(NULL, x, NULL), SN_ERROR_ARGUMENT, "print: file is NULL");
  assert_error(sn_print(read_only, x, &(sn_print_options){.digits = 18}), SN_ERROR_ARGUMENT, "print: digits is 18");
  assert_error(sn_print(read_only, x, &(sn_print_options){.edge = -1}), SN_ERROR_ARGUMENT, "edge -1");
  assert_error(sn_print(read_only, x, &(sn_print_options){.reserved = {0, 1}}), SN_ERROR_ARGUMENT, "reserved");
  assert_int_equal(fclose(read_only), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(floats_line_up_at_the_point),
      scoped_test(wide_ranges_are_scientific),
      scoped_test(complex_and_fp8_show_their_values),
      scoped_test(integers_and_bool_are_exact),
      scoped_test(every_rank_has_its_brackets),
      scoped_test(a_large_tensor_shows_its_ends),
      scoped_test(failures_are_reported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
