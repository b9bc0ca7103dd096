/* What the planner promises a back end that runs neighbouring kernels as one. */
#include "support/counters.h"

#include "runtime/device.h"

static const backend *real;
static backend greedy;
static struct {
  size_t longest, transients;
  bool overlaps;
} seen;

static size_t join_up_to_three(const kernel *kernels, size_t count, unsigned options) {
  (void)kernels, (void)options;
  return count < 3 ? count : 3;
}

static bool overwrites(const kernel *later, const kernel *earlier) {
  for (const operand *a = later->operands; a < later->operands + later->operand_count; a++)
    for (const operand *b = earlier->operands; b < earlier->operands + earlier->operand_count; b++)
      if (a->written && operands_share_memory(a, b) && !(b->written && b->transient)) return true;
  return false;
}

/* Then has them run one by one, which is always right. */
static sn_status inspect(backend_device *device, const program *code, backend_program **prepared, int64_t *scratch) {
  for (kernel *first = (kernel *)code->kernels; first < code->kernels + code->kernel_count; first++) {
    if (first->joined > seen.longest) seen.longest = first->joined;
    for (int i = 0; i < first->operand_count; i++) seen.transients += first->operands[i].transient;
    for (size_t later = 1; later < first->joined; later++)
      for (size_t earlier = 0; earlier < later; earlier++) seen.overlaps |= overwrites(first + later, first + earlier);
    first->joined = 0;
  }
  return real->prepare(device, code, prepared, scratch);
}

static int begin_joining(void **state) {
  real = test_device()->table;
  greedy = *real;
  greedy.joins = join_up_to_three;
  greedy.prepare = inspect;
  test_device()->table = &greedy;
  memset(&seen, 0, sizeof seen);
  return test_begin_scope(state);
}

static int end_joining(void **state) {
  test_device()->table = real;
  return test_end_scope(state);
}

static sn_tensor *layers(sn_tensor *x, sn_tensor *weight) {
  for (int i = 0; i < 4; i++) x = sn_add(x, sn_tanh(sn_matmul(sn_softmax(x, -1), weight)));
  return x;
}

TEST(joined_kernels_share_no_memory) {
  sn_tensor *x = random_tensor(SN_DIMS(2048, 40)), *weight = random_tensor(SN_DIMS(40, 40));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *joined = sn_scope_return(scope, layers(x, weight));
  assert_ok(sn_eval(&joined, 1));
  assert_int_equal(seen.longest, 3);
  assert_true(seen.transients > 0);
  assert_false(seen.overlaps);
  scope = sn_scope_begin();
  sn_scope_set_eager(scope, true);
  assert_close(joined, layers(x, weight), 1e-5);
  sn_scope_end(scope);
}

TEST(an_assign_in_place_is_not_joined_to_a_reader_of_the_old_value) {
  sn_tensor *weight = sn_state(tensor_of(SN_DIMS(2, 2), SN_F32, VALUES(1, 2, 3, 4)));
  for (int round = 0; round < 2; round++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_assign(weight, sn_sub(weight, sn_matmul(weight, weight))));
    sn_scope_end(scope);
    assert_ok(sn_synchronize(test_device()));
  }
  assert_false(seen.overlaps);
  assert_values(weight, 0, -138, -200, -300, -438);
}

#define joining_test(function) cmocka_unit_test_setup_teardown(function, begin_joining, end_joining)

int main(void) {
  const struct CMUnitTest tests[] = {joining_test(joined_kernels_share_no_memory),
                                     joining_test(an_assign_in_place_is_not_joined_to_a_reader_of_the_old_value)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
