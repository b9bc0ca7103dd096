/* A device's memory: its counts, its limit, and running out of it. */
#include "runtime/trainer.h"

#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20 };

/* By an upload where it can, since a kernel may need working memory too. */
static sn_status fill(int64_t bytes, sn_tensor **made) {
  static float data[3 * MIB / 4];
  data[0] = 3;
  *made = bytes <= (int64_t)sizeof data ? sn_from_data(test_device(), data, SN_DIMS(bytes / 4), SN_F32)
                                        : sn_full(test_device(), SN_DIMS(bytes / 4), 3, SN_F32);
  sn_status status = sn_eval(made, 1);
  if (status != SN_OK) sn_release(*made);
  return status;
}

static int start_empty(void **state) { return sn_device_trim(test_device()) != SN_OK || test_begin_scope(state); }

static int lift_limit(void **state) {
  return test_end_scope(state) || sn_device_set_memory_limit(test_device(), 0) != SN_OK;
}

TEST(the_counts_follow_the_tensors) {
  sn_counters empty = counters_now();
  sn_tensor *x;
  assert_ok(fill(MIB, &x));
  assert_int_equal(counted(empty, bytes_in_use), MIB);
  sn_release(x);
  assert_int_equal(counted(empty, bytes_in_use), 0);
  assert_true(counters_now().bytes_cached >= MIB);
  assert_int_equal(counted(empty, peak_bytes), MIB);
  assert_ok(sn_device_trim(test_device()));
  assert_int_equal(counters_now().bytes_cached, 0);
  assert_int_equal(counted(empty, peak_bytes), 0);
}

TEST(the_limit_gives_an_error_and_the_cache_makes_way) {
  assert_ok(sn_device_set_memory_limit(test_device(), (uint64_t)3 * MIB));
  sn_tensor *x, *y;
  assert_ok(fill((int64_t)2 * MIB, &x));
  assert_error(fill((int64_t)2 * MIB, &y), SN_ERROR_MEMORY, "2097152 more bytes would pass its limit of 3145728");
  assert_values(sn_slice(x, 0, 0, 1, 1), 0, 3);
  sn_scope_end(*state);
  *state = sn_scope_begin();

  sn_stream *stream = sn_stream_new(test_device());
  assert_ok(sn_scope_set_stream(*state, stream));
  sn_stream_release(stream);
  assert_ok(fill((int64_t)3 * MIB, &y));
  assert_error(sn_check(tensor_of(SN_SCALAR, SN_F32, VALUES(1))), SN_ERROR_MEMORY, "limit");
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  assert_ok(fill((int64_t)3 * MIB, &x));
}

TEST(a_lower_limit_holds_for_memory_that_was_in_use) {
  sn_tensor *x;
  assert_ok(fill((int64_t)2 * MIB, &x));
  assert_ok(sn_device_set_memory_limit(test_device(), MIB));
  sn_release(x);
  assert_error(fill((int64_t)2 * MIB, &x), SN_ERROR_MEMORY, "limit");
  assert_ok(fill(MIB, &x));
}

/* The optimizer's step is what reports a failed backward pass. */
static sn_status step_and_wait(const trainer *net) {
  sn_scope *scope = sn_scope_begin();
  sn_backward(trainer_loss(net, 0, 0));
  sn_status status = sn_optimizer_step(net->optimizer);
  sn_scope_end(scope);
  sn_status waited = sn_synchronize(test_device());
  return status == SN_OK ? waited : status;
}

TEST(a_step_that_passes_the_limit_changes_nothing_and_the_next_works) {
  trainer net = trainer_new();
  assert_ok(step_and_wait(&net));
  double before = trainer_fingerprint(&net);
  int refusals = 0;
  for (uint64_t limit = 256;; limit += limit / 8, refusals++) {
    assert_ok(sn_device_set_memory_limit(test_device(), limit));
    sn_status status = step_and_wait(&net);
    if (status == SN_OK) break;
    assert_error(status, SN_ERROR_MEMORY, "limit");
    assert_ok(sn_device_set_memory_limit(test_device(), 0));
    assert_true(trainer_fingerprint(&net) == before);
    assert_ok(step_and_wait(&net));
    double after = trainer_fingerprint(&net);
    assert_true(after != before);
    before = after;
  }
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  assert_true(refusals > 0 && trainer_fingerprint(&net) != before);
  trainer_free(&net);
}

TEST(a_full_gpu_gives_an_error_and_the_next_step_works) {
  if (!getenv("SINTER_TEST_FILL_GPU") || strncmp(sn_device_name(test_device()), "cuda", strlen("cuda")) != 0) {
    print_message("it takes all of a CUDA device's memory, so it runs only with SINTER_TEST_FILL_GPU=1\n");
    skip();
  }
  trainer net = trainer_new();
  assert_ok(step_and_wait(&net));
  double before = trainer_fingerprint(&net);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x;
  for (int64_t bytes = (int64_t)4096 * MIB; bytes >= 256; bytes /= 8) {
    sn_status status;
    while ((status = fill(bytes, &x)) == SN_OK) continue;
    assert_error(status, SN_ERROR_MEMORY, "out of memory");
  }
  assert_int_equal(step_and_wait(&net), SN_ERROR_MEMORY);
  sn_scope_end(scope);
  assert_true(trainer_fingerprint(&net) == before);
  assert_ok(step_and_wait(&net));
  assert_true(trainer_fingerprint(&net) != before);
  trainer_free(&net);
}

TEST(a_wired_limit_is_refused_where_there_is_none) {
  sn_device *cpu = sn_device_open("cpu");
  assert_error(sn_device_set_wired_limit(cpu, MIB), SN_ERROR_UNSUPPORTED, "cpu has no wired memory");
  sn_device_close(cpu);
  assert_error(sn_device_set_wired_limit(NULL, 0), SN_ERROR_ARGUMENT, "device is NULL");
  assert_error(sn_device_set_memory_limit(NULL, 0), SN_ERROR_ARGUMENT, "device is NULL");
}

#define memory_test(function) cmocka_unit_test_setup_teardown(function, start_empty, lift_limit)

int main(void) {
  const struct CMUnitTest tests[] = {memory_test(the_counts_follow_the_tensors),
                                     memory_test(the_limit_gives_an_error_and_the_cache_makes_way),
                                     memory_test(a_lower_limit_holds_for_memory_that_was_in_use),
                                     memory_test(a_step_that_passes_the_limit_changes_nothing_and_the_next_works),
                                     memory_test(a_full_gpu_gives_an_error_and_the_next_step_works),
                                     memory_test(a_wired_limit_is_refused_where_there_is_none)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
