/* What the planner promises a back end that runs neighbouring kernels as one. */
#include "inspector.h"

#include "support/counters.h"

static size_t join_up_to_three(const kernel *kernels, size_t count, unsigned options) {
  (void)kernels, (void)options;
  return count < 3 ? count : 3;
}

/* As a back end would that runs an activation on a product's result. */
static size_t join_product_and_taker(const kernel *kernels, size_t count, unsigned options) {
  (void)options;
  if (count < 2 || kernels[0].kind != KERNEL_MATMUL || kernels[1].kind != KERNEL_FUSED) return 0;
  for (int i = 0; i < kernels[1].operand_count; i++)
    if (operands_share_memory(&kernels[1].operands[i], &kernels[0].operands[kernels[0].operand_count - 1])) return 2;
  return 0;
}

static int end_joining(void **state) {
  inspector_end();
  return test_end_scope(state);
}

static sn_tensor *layers(sn_tensor *x, sn_tensor *weight) {
  for (int i = 0; i < 4; i++) x = sn_add(x, sn_tanh(sn_matmul(sn_softmax(x, -1), weight)));
  return x;
}

TEST(joined_kernels_share_no_memory) {
  inspector_begin(join_up_to_three);
  sn_tensor *x = random_tensor(SN_DIMS(2048, 40)), *weight = random_tensor(SN_DIMS(40, 40));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *joined = sn_scope_return(scope, layers(x, weight));
  assert_ok(sn_eval(&joined, 1));
  assert_int_equal(inspected.longest_join, 3);
  assert_true(inspected.transients > 0);
  scope = sn_scope_begin();
  sn_scope_set_eager(scope, true);
  assert_close(joined, layers(x, weight), 1e-5);
  sn_scope_end(scope);
}

TEST(an_assign_in_place_is_not_joined_to_a_reader_of_the_old_value) {
  inspector_begin(join_up_to_three);
  sn_tensor *weight = sn_state(tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(1, 2, 3, 4)));
  for (int round = 0; round < 2; round++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_assign(weight, sn_sub(weight, sn_matmul(weight, weight))));
    sn_scope_end(scope);
    assert_ok(sn_synchronize(test_device()));
  }
  assert_values(weight, 0, -138, -200, -300, -438);
}

static void record_products(sn_tensor *x, sn_tensor *const *weights, sn_tensor **results) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *first = sn_matmul(x, weights[0]), *second = sn_matmul(x, weights[1]), *third = sn_matmul(x, weights[2]);
  /* The last product's taker must wait for a kernel that was recorded in between. */
  sn_tensor *late = sn_cumsum(sn_slice(x, 1, 0, sn_size(third, 1), 1), 0, false, true);
  sn_tensor *all[] = {sn_tanh(first), sn_sigmoid(second), sn_mul(third, late)};
  for (int i = 0; i < 3; i++) results[i] = sn_keep(all[i]);
  sn_scope_end(scope);
}

TEST(joins_follow_the_data_and_not_the_order_of_recording) {
  sn_tensor *inputs[] = {random_tensor(SN_DIMS(64, 32)), random_tensor(SN_DIMS(32, 8)), random_tensor(SN_DIMS(32, 16)),
                         random_tensor(SN_DIMS(32, 24))};
  sn_tensor *joined[3], *plain[3];
  assert_ok(sn_eval(inputs, 4));
  inspector_begin(join_product_and_taker);
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_eager(scope, false);
  record_products(inputs[0], inputs + 1, joined);
  assert_ok(sn_eval(joined, 3));
  assert_int_equal(inspected.joined, 6);
  sn_scope_set_eager(scope, true);
  record_products(inputs[0], inputs + 1, plain);
  for (int i = 0; i < 3; i++) {
    assert_close(joined[i], plain[i], 1e-5);
    sn_release(joined[i]);
    sn_release(plain[i]);
  }
  sn_scope_end(scope);
}

#define joining_test(function) cmocka_unit_test_setup_teardown(function, test_begin_scope, end_joining)

int main(void) {
  const struct CMUnitTest tests[] = {joining_test(joined_kernels_share_no_memory),
                                     joining_test(joins_follow_the_data_and_not_the_order_of_recording),
                                     joining_test(an_assign_in_place_is_not_joined_to_a_reader_of_the_old_value)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
