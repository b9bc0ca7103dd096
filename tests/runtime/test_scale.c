/* Graphs and tensors far larger than usual. */
#include "support/counters.h"

#include <pthread.h>

enum { LINKS = 1000000, SMALL_STACK = 512 << 10 };

typedef struct {
  sn_status status;
  double value, gradient;
} outcome;

static void *run_chain(void *argument) {
  outcome *result = argument;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_variable(sn_full(test_device(), SN_SCALAR, 3, SN_F32)), *y = x;
  for (int i = 0; i < LINKS / 4; i++) y = sn_mul_scalar(sn_neg(sn_mul_scalar(sn_add_scalar(y, 1), 2)), 0.5);
  result->status = sn_backward(y);
  if (result->status == SN_OK) result->status = sn_item(y, &result->value);
  if (result->status == SN_OK) result->status = sn_item(sn_grad(x), &result->gradient);
  /* A second chain is freed without ever being evaluated. */
  for (int i = 0; i < LINKS; i++) x = sn_neg(x);
  sn_scope_end(scope);
  return NULL;
}

TEST(a_chain_of_a_million_ops_needs_no_deep_stack) {
  sn_counters before = counters_now();
  outcome result;
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  assert_int_equal(pthread_attr_setstacksize(&attributes, SMALL_STACK), 0);
  assert_int_equal(pthread_create(&thread, &attributes, run_chain, &result), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  assert_int_equal(result.status, SN_OK);
  assert_float_equal(result.value, 3, 0);
  assert_float_equal(result.gradient, 1, 0);
  assert_in_range(counted(before, kernels_run), 1, LINKS / 50);
}

TEST(a_tensor_past_two_to_the_31_elements) {
  const int64_t rows = 1 << 11, columns = (1 << 20) + 8, count = rows * columns;
  sn_tensor *x = sn_state(sn_ones(test_device(), SN_DIMS(count), SN_U8));
  assert_ok(sn_assign(x, sn_slice_assign(x, 0, count - 3, count - 2, 1, tensor_of(SN_DIMS(1), SN_U8, VALUES(9)))));
  assert_ok(sn_eval(&x, 1));
  assert_values(sn_sum(x, SN_ALL_AXES, false), 0, (double)count + 8);
  assert_values(sn_argmax(x, 0, false), 0, (double)count - 3);
  assert_values(sn_gather(x, 0, tensor_of(SN_DIMS(3), SN_I64, VALUES(0, (double)count - 3, -3))), 0, 1, 9, 9);
  sn_tensor *doubled = sn_add(x, x);
  assert_ok(sn_eval(&doubled, 1));
  assert_values(sn_slice(doubled, 0, -4, SN_END, 1), 0, 2, 18, 2, 2);
  sn_tensor *column_peaks = sn_max(sn_reshape(doubled, SN_DIMS(rows, columns)), SN_DIMS(0), false);
  assert_ok(sn_eval(&column_peaks, 1));
  assert_values(sn_slice(column_peaks, 0, -4, SN_END, 1), 0, 2, 18, 2, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_chain_of_a_million_ops_needs_no_deep_stack),
      scoped_test(a_tensor_past_two_to_the_31_elements),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
