/* The bounds of docs/special.md, against the values of tests/reference/special.py. */
#include "support/ops.h"
#include "support/scratch.h"

#include <float.h>
#include <stdio.h>

static sn_tensor *trigamma(sn_tensor *x) {
  x = sn_variable(x);
  return sn_derivative(total(sn_digamma(x)), x);
}

/* The error is at most `bound` epsilons of the value, or of `floor` if that is larger. */
static const struct {
  const char *name;
  sn_tensor *(*function)(sn_tensor *x);
  double bound, floor;
} functions[] = {{"erfc", sn_erfc, 5, 0},
                 {"erfinv", sn_erfinv, 5, 0},
                 {"lgamma", sn_lgamma, 5, 0},
                 {"digamma", sn_digamma, 5, 0},
                 {"trigamma", trigamma, 5, 0},
                 {"lgamma_below_0", sn_lgamma, 5, 4},
                 {"digamma_below_0", sn_digamma, 5, 4}};

enum { MOST_POINTS = 512 };

static double worst_error(const sn_dict *reference, size_t row, sn_dtype dtype) {
  char name[32];
  (void)snprintf(name, sizeof name, "%s.%s", functions[row].name, sn_dtype_name(dtype));
  sn_tensor *stored = sn_dict_get(reference, name);
  int64_t count = sn_size(stored, 1);
  assert_in_range(count, 200, MOST_POINTS);
  double points[2 * MOST_POINTS], got[MOST_POINTS], worst = 0, *exact = points + count;
  assert_ok(sn_read(stored, points, 2 * (size_t)count, SN_F64));
  assert_ok(sn_read(functions[row].function(tensor_of(SN_DIMS(count), dtype, points, (size_t)count)), got,
                    (size_t)count, SN_F64));
  for (int64_t i = 0; i < count; i++) {
    double error = got[i] == exact[i] ? 0 : fabs(got[i] - exact[i]) / fmax(fabs(exact[i]), functions[row].floor);
    worst = fmax(worst, isnan(error) ? INFINITY : error / (dtype == SN_F64 ? DBL_EPSILON : FLT_EPSILON));
  }
  print_message("%s: %.2f epsilons\n", name, worst);
  return worst;
}

TEST(special_functions_keep_their_bounds) {
  require_library("Jansson");
  sn_device *host = sn_device_open("cpu");
  sn_dict *reference = sn_load_safetensors(host, test_file("reference/special.safetensors"));
  assert_non_null(reference);
  int failed = 0;
  for (sn_dtype dtype = SN_F32; dtype <= SN_F64 && sn_device_has_dtype(test_device(), dtype); dtype++)
    for (size_t row = 0; row < sizeof functions / sizeof *functions; row++)
      failed += worst_error(reference, row, dtype) > functions[row].bound;
  sn_dict_release(reference);
  sn_device_close(host);
  assert_int_equal(failed, 0);
}

/* PyTorch's gradients are NaN here. */
TEST(impossible_events_have_finite_gradients) {
  sn_tensor *a = sn_variable(floats(-INFINITY, -INFINITY, 0, 0));
  assert_values(sn_derivative(total(sn_logaddexp(a, floats(-INFINITY, 0, -INFINITY, 0))), a), 0, 0.5, 0, 1, 0.5);
  assert_values(sn_derivative(total(sn_logcumsumexp(a, 0)), a), 1e-6, 0, 0, 1.5, 0.5);
  sn_tensor *p = sn_variable(floats(0, 1));
  assert_values(sn_derivative(total(sn_xlogy(p, p)), p), 0, 0, 1);
}

TEST(distances_do_not_store_the_differences) {
  enum { ROWS = 128, WIDTH = 128 };
  sn_tensor *a = sn_variable(random_tensor(SN_DIMS(ROWS, WIDTH))),
            *b = sn_variable(random_tensor(SN_DIMS(ROWS, WIDTH)));
  for (int order = 1; order <= 3; order++) {
    sn_device_trim(test_device());
    sn_counters before = counters_now();
    assert_ok(sn_backward(total(sn_square(sn_cdist(a, b, order)))));
    assert_ok(sn_eval(LIST(sn_grad(a), sn_grad(b))));
    assert_in_range(counters_now().peak_bytes - before.bytes_in_use, 1, ROWS * ROWS * WIDTH * sizeof(float) / 4);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(special_functions_keep_their_bounds),
                                     scoped_test(impossible_events_have_finite_gradients),
                                     scoped_test(distances_do_not_store_the_differences)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
