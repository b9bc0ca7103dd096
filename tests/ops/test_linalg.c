/* What the table of cases cannot show of linear algebra: larger and changing sizes, the gradients that PyTorch lacks,
 * and what a failure does. */
#include "support/scratch.h"

static void require_solver(void) {
  if (has_linear_algebra(test_device())) return;
  print_message("%s has no library for linear algebra\n", sn_device_name(test_device()));
  skip();
}

static sn_tensor *transposed(sn_tensor *x) { return sn_transpose(x, -2, -1); }
static sn_tensor *identity(int64_t batch, int64_t n, sn_dtype dtype) {
  return sn_expand(sn_eye(test_device(), n, n, dtype), SN_DIMS(batch, n, n));
}

/* So that the other tests cannot all be skipped by mistake. */
TEST(the_cpu_has_it_if_it_was_built_with_lapacke) {
  sn_device *cpu = sn_device_open("cpu");
  assert_int_equal(has_linear_algebra(cpu), has_library("LAPACKE"));
  sn_device_close(cpu);
}

static void check_orthonormal(sn_tensor *q, double tolerance) {
  assert_close(sn_matmul(transposed(q), q), identity(sn_size(q, 0), sn_size(q, 2), sn_dtype_of(q)), tolerance);
}

static void check_rectangle(sn_tensor *a, bool whole, double tolerance) {
  const int64_t k = sn_size(a, 1) < sn_size(a, 2) ? sn_size(a, 1) : sn_size(a, 2);
  sn_tensor *left, *middle, *right = sn_lu(a, &left, &middle);
  assert_close(sn_matmul(left, sn_matmul(middle, right)), a, tolerance);
  right = sn_qr(a, whole, &left);
  assert_close(sn_matmul(left, right), a, tolerance);
  assert_close(sn_qr(a, whole, NULL), right, tolerance);
  check_orthonormal(left, tolerance);
  middle = sn_svd(a, whole, &left, &right);
  assert_close(sn_matmul(sn_mul(sn_slice(left, 2, 0, k, 1), sn_unsqueeze(middle, 1)), sn_slice(right, 1, 0, k, 1)), a,
               tolerance);
  assert_close(sn_svd(a, whole, NULL, NULL), middle, tolerance);
  check_orthonormal(left, tolerance);
  check_orthonormal(transposed(right), tolerance);
}

/* Of matrices whose eigenvalues are 1 or more. */
static void check_definite(sn_tensor *a, double tolerance) {
  sn_tensor *one = identity(sn_size(a, 0), sn_size(a, 1), sn_dtype_of(a));
  assert_close(sn_matmul(a, sn_inverse(a)), one, tolerance);
  sn_tensor *l = sn_cholesky(a, false), *v, *values = sn_eigh(a, false, &v);
  assert_close(sn_matmul(l, transposed(l)), a, tolerance);
  assert_close(sn_matmul(l, sn_solve_triangular(l, a, false, false)), a, tolerance);
  assert_close(sn_matmul(a, v), sn_mul(v, sn_unsqueeze(values, 1)), tolerance);
  check_orthonormal(v, tolerance);
  assert_close(sn_slogdet(a, NULL), sn_sum(sn_log(sn_eigh(a, true, NULL)), SN_DIMS(1), false), tolerance);
}

/* The sizes reach the libraries' blocked code and both ways to use threads, and later ones reuse earlier structures. */
TEST(factors_give_the_matrix_back) {
  require_solver();
  static const int64_t sizes[][3] = {{2, 5, 3},  {3, 7, 4},     {3, 4, 7},     {301, 3, 3}, {5, 70, 33},
                                     {2, 9, 40}, {1, 140, 130}, {2, 129, 129}, {2, 1, 6},   {2, 6, 1}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
    for (int wide = 0; wide < 2; wide++) {
      const int64_t *size = sizes[i];
      sn_scope *scope = sn_scope_begin();
      sn_tensor *a = sn_cast(random_tensor(SN_DIMS(size[0], size[1], size[2])), wide ? SN_F64 : SN_F32);
      const double tolerance = wide ? 1e-12 : 1e-4;
      check_rectangle(a, (i + (size_t)wide) % 2, tolerance);
      check_definite(sn_add(sn_div_scalar(sn_matmul(a, transposed(a)), (double)size[2]),
                            identity(size[0], size[1], sn_dtype_of(a))),
                     tolerance);
      sn_scope_end(scope);
    }
}

TEST(a_singular_determinant_has_the_cofactors_as_its_gradient) {
  require_solver();
  sn_tensor *a = sn_variable(matrix(3, 3, 1, 2, 3, 2, 4, 6, 1, 0, 1));
  assert_values(sn_derivative(sn_det(a), a), 1e-5, 4, 4, -4, -2, -2, 2, 0, 0, 0);
  a = sn_variable(matrix(3, 3, 1, 2, 3, 2, 4, 6, 4, 8, 12));
  assert_values(sn_derivative(sn_det(a), a), 1e-4, 0, 0, 0, 0, 0, 0, 0, 0, 0);
  a = sn_variable(matrix(1, 1, 0));
  assert_values(sn_derivative(sn_det(a), a), 1e-6, 1);
  a = sn_variable(matrix(2, 2, 0, 0, 0, 0));
  assert_values(sn_derivative(sn_det(a), a), 1e-6, 0, 0, 0, 0);
}

TEST(vectors_that_are_not_used_do_not_spoil_the_gradient_of_equal_values) {
  require_solver();
  sn_tensor *a = sn_variable(matrix(2, 2, 3, 0, 0, 3)), *u, *vh;
  assert_values(sn_derivative(total(sn_eigh(a, false, &u)), a), 1e-6, 1, 0, 0, 1);
  assert_values(sn_derivative(total(sn_svd(a, false, &u, &vh)), a), 1e-6, 1, 0, 0, 1);
}

TEST(values_near_the_ends_of_the_range_keep_their_digits) {
  require_solver();
  for (int exponent = -120; exponent <= 120; exponent += 240) {
    sn_tensor *a = sn_mul_scalar(matrix(2, 2, 2, 1, 1, 2), ldexp(1, exponent));
    assert_values(sn_mul_scalar(sn_svd(a, false, NULL, NULL), ldexp(1, -exponent)), 1e-6, 3, 1);
    assert_values(sn_mul_scalar(sn_eigh(a, false, NULL), ldexp(1, -exponent)), 1e-6, 1, 3);
  }
}

TEST(the_complete_qr_of_a_tall_matrix_has_no_gradient) {
  require_solver();
  sn_tensor *a = sn_variable(matrix(2, 1, 3, 4));
  assert_error(sn_backward(total(sn_qr(a, true, NULL))), SN_ERROR_ARGUMENT, "qr: the complete factors");
}

static sn_status read_status(sn_tensor *x) {
  double sum;
  return sn_item(total(x), &sum);
}

TEST(a_failure_is_named_by_every_result_and_leaves_variables_alone) {
  require_solver();
  sn_tensor *singular = sn_variable(matrix(2, 2, 1, 2, 2, 4)), *b = sn_variable(floats(1, 2)), *u, *vh;
  assert_error(read_status(sn_derivative(total(sn_solve(singular, b)), b)), SN_ERROR_INDEX,
               "solve: the matrix is singular");
  assert_ok(sn_assign(b, sn_solve(singular, b)));
  assert_error(sn_synchronize(test_device()), SN_ERROR_INDEX, "solve: the matrix is singular");
  assert_values(b, 0, 1, 2);
  assert_error(read_status(sn_cholesky(singular, false)), SN_ERROR_INDEX,
               "cholesky: the matrix is not positive definite");
  sn_svd(matrix(1, 2, 1, NAN), false, &u, &vh);
  assert_error(read_status(u), SN_ERROR_INDEX, "svd: the matrix has a NaN");
  assert_error(read_status(vh), SN_ERROR_INDEX, "svd: the matrix has a NaN");
}

/* Returns how many of the ops gave something other than a result or a failed check. */
static int run_every_op(sn_tensor *a) {
  sn_tensor *q, *u, *vh, *v, *r = sn_qr(a, true, &q), *s = sn_svd(a, true, &u, &vh), *values = sn_eigh(a, false, &v);
  sn_tensor *results[] = {r,
                          q,
                          s,
                          values,
                          sn_inverse(a),
                          sn_det(a),
                          sn_lu(a, NULL, NULL),
                          sn_cholesky(a, false),
                          sn_solve_triangular(a, a, true, false),
                          sn_pinv(a, SN_DEFAULT_CUTOFF)};
  int others = 0;
  for (size_t i = 0; i < sizeof results / sizeof(sn_tensor *); i++) {
    sn_status status = read_status(results[i]);
    others += status != SN_OK && status != SN_ERROR_INDEX;
  }
  return others;
}

TEST(a_nan_anywhere_reaches_every_result_of_its_matrix) {
  require_solver();
  for (int at = 0; at < 4; at++) {
    double values[] = {1, 2, 3, 5, 1, 2, 3, 5};
    values[at] = NAN;
    sn_tensor *pair = tensor_of(SN_DIMS(2, 2, 2), SN_F32, values, 8);
    assert_values(sn_det(pair), 1e-5, NAN, -1);
    assert_values(sn_inverse(pair), 1e-5, NAN, NAN, NAN, NAN, -5, 2, 3, -1);
    assert_values(sn_inverse(sn_select(pair, 0, 0)), 0, NAN, NAN, NAN, NAN);
  }
}

TEST(no_value_makes_a_library_print) {
  require_solver();
  static const double values[] = {NAN, INFINITY, 3e38, 1e-44, 0};
  sn_tensor *plain = random_tensor(SN_DIMS(40, 40));
  int others = 0;
  silence_begin();
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
    others += run_every_op(sn_masked_fill(plain, sn_greater_scalar(plain, 1), values[i]));
    others += run_every_op(sn_masked_fill(plain, sn_greater_scalar(plain, -INFINITY), values[i]));
  }
  silence_end();
  assert_int_equal(others, 0);
}

TEST(sizes_that_a_library_cannot_count_are_refused) {
  require_solver();
  sn_tensor *huge = sn_ones(test_device(), SN_DIMS(46341, 46341), SN_F32), *q;
  sn_tensor *column = sn_ones(test_device(), SN_DIMS(46341, 1), SN_F32);
  assert_error(sn_check(sn_det(huge)), SN_ERROR_SHAPE, "det: a matrix of 46341 x 46341 has more than the limit");
  assert_error(sn_check(sn_solve_triangular(huge, column, true, true)), SN_ERROR_SHAPE, "limit");
  assert_error(sn_check(sn_qr(column, true, &q)), SN_ERROR_SHAPE, "limit");
  assert_int_equal(sn_check(q), SN_ERROR_SHAPE);
  assert_error(sn_check(sn_eigh(sn_ones(test_device(), SN_DIMS(16385, 16385), SN_F32), false, NULL)), SN_ERROR_SHAPE,
               "limit");
  assert_error(sn_check(sn_solve(matrix(1, 1, 2), sn_ones(test_device(), SN_DIMS(1, 1LL << 31), SN_F32))),
               SN_ERROR_SHAPE, "limit");
}

TEST(autocast_raises_halves_and_lowers_nothing) {
  require_solver();
  sn_tensor *a = matrix(2, 2, 3, 1, 1, 5), *b = floats(1, 2);
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_autocast(scope, SN_BF16);
  sn_tensor *x = sn_lstsq(sn_cast(a, SN_BF16), sn_cast(b, SN_BF16), SN_DEFAULT_CUTOFF);
  assert_dtype(x, SN_F32);
  assert_values(x, 1e-6, 3.0 / 14, 5.0 / 14);
  sn_scope_end(scope);
}

/* The negative log-likelihood of a Gaussian process, less its constant and times 2. */
static sn_status likelihood(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count, (void)context;
  sn_tensor *whitened = sn_solve_triangular(sn_cholesky(inputs[0], false), inputs[1], false, false);
  outputs[0] = sn_add(total(sn_square(whitened)), sn_slogdet(inputs[0], NULL));
  return SN_OK;
}

TEST(a_compiled_step_is_right_and_settles) {
  require_solver();
  sn_tensor *inputs[] = {sn_variable(matrix(2, 2, 2, 1, 1, 1)), floats(1, 3)};
  sn_compiled *compiled = sn_compile(likelihood, 1, NULL, NULL);
  sn_counters before = counters_now();
  for (int step = 0; step < 8; step++) {
    if (step == 7) before = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *loss;
    assert_ok(sn_compiled_call(compiled, inputs, 2, &loss));
    assert_values(sn_derivative(loss, inputs[0]), 1e-5, -3, 9, 9, -23); /* a^-1 - x x^T, where a x = b */
    sn_scope_end(scope);
  }
  assert_steady(&before);
  sn_compiled_release(compiled);
}

/* 8,000 copies of the matrix, or gradients for them, would take 320 MB. */
TEST(a_shared_matrix_is_not_repeated) {
  require_solver();
  sn_tensor *a =
      sn_variable(sn_add(random_tensor(SN_DIMS(100, 100)), sn_mul_scalar(sn_eye(test_device(), 100, 100, SN_F32), 50)));
  sn_tensor *b = random_tensor(SN_DIMS(8000, 100, 1));
  assert_ok(sn_device_trim(test_device()));
  sn_counters before = counters_now();
  assert_ok(read_status(sn_derivative(total(sn_solve(a, b)), a)));
  assert_in_range(counters_now().peak_bytes - before.bytes_in_use, 0, 100 << 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(the_cpu_has_it_if_it_was_built_with_lapacke),
      scoped_test(factors_give_the_matrix_back),
      scoped_test(a_singular_determinant_has_the_cofactors_as_its_gradient),
      scoped_test(vectors_that_are_not_used_do_not_spoil_the_gradient_of_equal_values),
      scoped_test(values_near_the_ends_of_the_range_keep_their_digits),
      scoped_test(the_complete_qr_of_a_tall_matrix_has_no_gradient),
      scoped_test(a_failure_is_named_by_every_result_and_leaves_variables_alone),
      scratch_test(no_value_makes_a_library_print),
      scoped_test(a_nan_anywhere_reaches_every_result_of_its_matrix),
      scoped_test(sizes_that_a_library_cannot_count_are_refused),
      scoped_test(autocast_raises_halves_and_lowers_nothing),
      scoped_test(a_compiled_step_is_right_and_settles),
      scoped_test(a_shared_matrix_is_not_repeated),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
