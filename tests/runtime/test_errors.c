/* Errors at the call, and errors that depend on data. */
#include "runtime/trainer.h"

#include <pthread.h>
#include <string.h>

static sn_tensor *vector(void) { return tensor_of(SN_DIMS(3), SN_F32, VALUES(5, 6, 7)); }
static sn_tensor *pick(double index) { return sn_gather(vector(), 0, tensor_of(SN_DIMS(2), SN_I64, VALUES(0, index))); }

TEST(the_first_cause_passes_through_nested_calls) {
  sn_tensor *bad = sn_matmul(random_tensor(SN_DIMS(2, 3)), random_tensor(SN_DIMS(4, 5)));
  sn_tensor *later = sn_sum(sn_add(vector(), sn_exp(bad)), SN_ALL_AXES, false);
  assert_ptr_not_equal(later, bad);
  assert_error(sn_check(sn_reshape(vector(), SN_DIMS(2))), SN_ERROR_SHAPE, "reshape");
  assert_error(sn_check(later), SN_ERROR_SHAPE, "matmul: inner sizes differ: [2, 3] and [4, 5]");
  double value;
  assert_error(sn_item(later, &value), SN_ERROR_SHAPE, "matmul");
  assert_error(sn_eval(&later, 1), SN_ERROR_SHAPE, "matmul");
  assert_error(sn_assign(vector(), later), SN_ERROR_SHAPE, "matmul");
  assert_null(sn_device_of(later));
  assert_int_equal(sn_shape(later).count, 0);
}

TEST(null_is_an_argument_error) {
  double value;
  assert_error(sn_check(NULL), SN_ERROR_ARGUMENT, "NULL");
  assert_error(sn_check(sn_add(vector(), NULL)), SN_ERROR_ARGUMENT, "add");
  assert_error(sn_check(sn_from_data(NULL, &value, SN_SCALAR, SN_F64)), SN_ERROR_ARGUMENT, "from_data");
  assert_error(sn_check(sn_from_data(test_device(), NULL, SN_SCALAR, SN_F64)), SN_ERROR_ARGUMENT, "data is NULL");
  assert_error(sn_check(sn_variable(NULL)), SN_ERROR_ARGUMENT, "variable");
  assert_error(sn_item(NULL, &value), SN_ERROR_ARGUMENT, "item");
  assert_error(sn_read(vector(), NULL, 3, SN_F32), SN_ERROR_ARGUMENT, "out is NULL");
  assert_error(sn_synchronize(NULL), SN_ERROR_ARGUMENT, "synchronize");
  assert_ok(sn_check(sn_layer_norm(vector(), NULL, NULL, 1e-5)));
  sn_release(NULL);
  sn_scope_end(NULL);
  sn_device_close(NULL);
}

TEST(messages_name_the_values) {
  float out[3];
  assert_error(sn_read(vector(), out, 2, SN_F32), SN_ERROR_SHAPE, "count is 2, but shape [3] has 3 elements");
  assert_error(sn_assign(vector(), random_tensor(SN_DIMS(4))), SN_ERROR_SHAPE, "[3] but the value has [4]");
  assert_error(sn_assign(vector(), sn_cast(vector(), SN_I32)), SN_ERROR_DTYPE, "f32 but the value is i32");
  assert_error(sn_check(sn_variable(sn_cast(vector(), SN_U8))), SN_ERROR_DTYPE, "u8");
  assert_error(sn_check(sn_grad(vector())), SN_ERROR_ARGUMENT, "not a variable");
  assert_error(sn_check(sn_from_data(test_device(), out, SN_DIMS(INT64_MAX, 2), SN_F32)), SN_ERROR_SHAPE, "too many");
  static const char *const names[] = {"tpu", "", "cuda:", "cuda:-1", "cpu:x", "cpux"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    assert_null(sn_device_open(names[i]));
    assert_error(sn_last_status(), SN_ERROR_DEVICE, "unknown device");
  }
}

TEST(running_out_of_device_memory_is_survived) {
  sn_tensor *weights = sn_variable(vector()), *huge = sn_full(test_device(), SN_DIMS(1LL << 48), 1, SN_F32);
  assert_ok(sn_assign(weights, sn_add_scalar(weights, 1)));
  /* MLX's limit on sizes is met before any memory is asked for. */
  if (strncmp(sn_device_name(test_device()), "mlx:", 4) == 0)
    assert_error(sn_eval(&huge, 1), SN_ERROR_UNSUPPORTED, "MLX's sizes end at");
  else
    assert_error(sn_eval(&huge, 1), SN_ERROR_MEMORY, "out of memory");
  assert_values(weights, 0, 6, 7, 8);
}

TEST(an_assign_that_cannot_run_is_undone) {
  sn_tensor *weights = sn_variable(vector());
  sn_tensor *sums = sn_cumsum(sn_full(test_device(), SN_DIMS(1LL << 24, 1LL << 24), 1, SN_F32), 1, false, true);
  assert_ok(sn_assign(weights, sn_add_scalar(weights, 1)));
  assert_ok(sn_assign(weights, sn_add(weights, sn_select(sn_select(sums, 0, 0), 0, 0))));
  assert_int_not_equal(sn_synchronize(test_device()), SN_OK);
  assert_values(weights, 0, 5, 6, 7);
  assert_ok(sn_synchronize(test_device()));
}

TEST(a_failed_backward_fails_the_next_step) {
  trainer net = trainer_new();
  double before = trainer_fingerprint(&net);
  assert_int_equal(sn_backward(sn_matmul(vector(), random_tensor(SN_DIMS(4)))), SN_ERROR_SHAPE);
  assert_ok(sn_backward(trainer_loss(&net, 0, 0)));
  assert_error(sn_optimizer_step(net.optimizer), SN_ERROR_SHAPE, "matmul");
  assert_true(trainer_fingerprint(&net) == before);
  assert_ok(trainer_step(&net, 0, READ_NEVER, NULL));
  assert_true(trainer_fingerprint(&net) != before);
  trainer_free(&net);
}

TEST(a_read_reports_a_bad_index_once) {
  float out[2];
  sn_tensor *bad = sn_exp(pick(3)), *unrelated = sn_add_scalar(vector(), 1);
  assert_ok(sn_check(bad));
  assert_values(unrelated, 0, 6, 7, 8);
  assert_error(sn_read(bad, out, 2, SN_F32), SN_ERROR_INDEX, "gather: index 3 is out of range for size 3");
  assert_ok(sn_synchronize(test_device()));
  assert_error(sn_read(sn_neg(bad), out, 2, SN_F32), SN_ERROR_INDEX, "index 3");
  assert_error(sn_read_end(sn_read_begin(pick(-4)), out, 2, SN_F32), SN_ERROR_INDEX, "index -4 ");
  assert_error(sn_read(pick(0x1p62), out, 2, SN_F32), SN_ERROR_INDEX, "or beyond");
  assert_values(pick(-3), 0, 5, 5);
  assert_ok(sn_synchronize(test_device()));
}

TEST(a_wait_reports_what_no_read_did) {
  sn_tensor *bad = pick(9);
  assert_ok(sn_eval(&bad, 1));
  assert_error(sn_synchronize(test_device()), SN_ERROR_INDEX, "index 9");
  assert_ok(sn_synchronize(test_device()));
}

TEST(many_checks_behind_one_value) {
  for (int bad_at = -1; bad_at < 30; bad_at += 10) {
    sn_tensor *total = sn_zeros(test_device(), SN_DIMS(2), SN_F32);
    for (int i = 0; i < 30; i++) {
      sn_tensor *index = sn_cast(tensor_of(SN_DIMS(2), SN_F32, VALUES(0, i == bad_at ? 3 : 1)), SN_I64);
      total = sn_add(total, sn_gather(vector(), 0, index));
    }
    float out[2];
    assert_int_equal(sn_read(total, out, 2, SN_F32), bad_at < 0 ? SN_OK : SN_ERROR_INDEX);
    assert_ok(sn_synchronize(test_device()));
  }
}

static void *wait_for_device(void *status) {
  *(sn_status *)status = sn_synchronize(test_device());
  return NULL;
}

TEST(another_thread_is_not_told) {
  sn_tensor *bad = pick(9);
  assert_ok(sn_eval(&bad, 1));
  sn_status status = SN_ERROR_BACKEND;
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, wait_for_device, &status), 0);
  pthread_join(other, NULL);
  assert_int_equal(status, SN_OK);
  assert_error(sn_synchronize(test_device()), SN_ERROR_INDEX, "index 9");
}

/* The index is computed on the device, so good and bad rounds share one plan and, on CUDA, one graph. */
TEST(a_replayed_assign_heeds_its_check) {
  sn_tensor *total = sn_state(tensor_of(SN_DIMS(2), SN_F32, VALUES(0, 0)));
  sn_tensor *cache = sn_state(tensor_of(SN_DIMS(4), SN_F32, VALUES(1, 2, 3, 4)));
  sn_counters warm = {0};
  for (int round = 0; round < 12; round++) {
    if (round == 8) warm = counters_now();
    sn_scope *scope = sn_scope_begin();
    sn_tensor *index = sn_cast(tensor_of(SN_DIMS(2), SN_F32, VALUES(round % 3, round == 11 ? 3 : 2)), SN_I64);
    sn_tensor *picked = sn_gather(vector(), 0, index);
    assert_ok(sn_assign(total, sn_add(total, picked)));
    assert_ok(sn_assign(cache, sn_slice_assign(cache, 0, 1, 3, 1, picked)));
    sn_scope_end(scope);
    assert_int_equal(sn_synchronize(test_device()), round == 11 ? SN_ERROR_INDEX : SN_OK);
  }
  assert_steady(&warm);
  assert_values(total, 0, 65, 77);
  assert_values(cache, 0, 1, 6, 7, 4);
}

TEST(a_bad_label_leaves_the_weights) {
  trainer net = trainer_new();
  for (int step = 0; step < 4; step++) assert_ok(trainer_step(&net, step, READ_NEVER, NULL));
  double before = trainer_fingerprint(&net);
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_backward(trainer_loss(&net, 0, CLASSES)));
  assert_ok(sn_optimizer_step(net.optimizer));
  sn_scope_end(scope);
  assert_true(trainer_fingerprint(&net) == before);
  assert_error(trainer_step(&net, 0, READ_NEVER, NULL), SN_ERROR_INDEX,
               "cross_entropy: index 4 is out of range for size 4");
  assert_true(trainer_fingerprint(&net) != before);
  assert_ok(trainer_step(&net, 0, READ_NEVER, NULL));
  trainer_free(&net);
}

/* The checks are only recorded, in a thread of their own that drops them when it ends. */
static void *record_many_sizes(void *success) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *index = sn_cast(sn_zeros(test_device(), SN_DIMS(1), SN_F32), SN_I64);
  for (int64_t size = 1000; size < 1000 + 9000; size++) {
    sn_tensor *picked = sn_index_select(sn_zeros(test_device(), SN_DIMS(size), SN_F32), 0, index);
    if (sn_check(picked) != SN_OK) return NULL;
  }
  sn_scope_end(scope);
  return success;
}

TEST(an_index_error_is_named_after_many_sizes) {
  pthread_t other;
  void *finished = NULL;
  assert_int_equal(pthread_create(&other, NULL, record_many_sizes, &finished), 0);
  pthread_join(other, &finished);
  assert_non_null(finished);
  sn_tensor *x = sn_zeros(test_device(), SN_DIMS(777), SN_F32), *never = sn_zeros(test_device(), SN_SCALAR, SN_BOOL);
  assert_error(sn_item(sn_gather(x, 0, tensor_of(SN_DIMS(1), SN_I64, VALUES(0x1p33))), &(double){0}), SN_ERROR_INDEX,
               "gather: index 8589934592 is out of range for size 777");
  assert_error(sn_item(sn_require(never, never, "a late message"), &(double){0}), SN_ERROR_INDEX, "a late message");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(the_first_cause_passes_through_nested_calls),
      scoped_test(null_is_an_argument_error),
      scoped_test(messages_name_the_values),
      scoped_test(running_out_of_device_memory_is_survived),
      scoped_test(an_assign_that_cannot_run_is_undone),
      scoped_test(a_failed_backward_fails_the_next_step),
      scoped_test(a_read_reports_a_bad_index_once),
      scoped_test(a_wait_reports_what_no_read_did),
      scoped_test(many_checks_behind_one_value),
      scoped_test(another_thread_is_not_told),
      scoped_test(a_replayed_assign_heeds_its_check),
      scoped_test(a_bad_label_leaves_the_weights),
      scoped_test(an_index_error_is_named_after_many_sizes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
