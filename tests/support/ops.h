/* Short forms for the tests of ops and gradients. */
#ifndef SINTER_TESTS_OPS_H
#define SINTER_TESTS_OPS_H

#include "support/counters.h"

#include <math.h>

#define LENGTH(...) ((int64_t)(sizeof((const double[]){__VA_ARGS__}) / sizeof(double)))
#define vector_of(dtype, ...) tensor_of(SN_DIMS(LENGTH(__VA_ARGS__)), dtype, VALUES(__VA_ARGS__))
#define floats(...) vector_of(SN_F32, __VA_ARGS__)
#define integers(...) vector_of(SN_I64, __VA_ARGS__)
#define matrix(rows, columns, ...) tensor_of(SN_DIMS(rows, columns), SN_F32, VALUES(__VA_ARGS__))
#define LIST(...) (sn_tensor *const[]){__VA_ARGS__}, sizeof((sn_tensor *const[]){__VA_ARGS__}) / sizeof(sn_tensor *)

#define assert_shape(x, ...) assert_close(sn_zeros_like(x), sn_zeros(test_device(), SN_DIMS(__VA_ARGS__), SN_F32), 0)
#define assert_dtype(x, dtype)                                                                                         \
  (assert_ok(sn_check(x)), assert_string_equal(sn_dtype_name(sn_dtype_of(x)), sn_dtype_name(dtype)))

static inline sn_tensor *total(sn_tensor *x) { return sn_sum(x, SN_ALL_AXES, false); }

static inline int run_in_both_modes(const struct CMUnitTest *tests, size_t count) {
  int failures = 0;
  for (int eager = 0; eager < 2; eager++) {
    sn_scope *mode = sn_scope_begin();
    sn_scope_set_eager(mode, eager);
    failures += _cmocka_run_group_tests(eager ? "eager" : "fused", tests, count, NULL, NULL);
    sn_scope_end(mode);
  }
  return failures;
}

/* Runs an array of tests twice: fused, and with each op evaluated alone. */
#define run_fused_and_eager(tests) run_in_both_modes(tests, sizeof(tests) / sizeof((tests)[0]))

#endif
