/* What streams promise on every back end. tests/cuda has the order of work across real queues. */
#include "runtime/trainer.h"

static sn_stream *stream;

static int open_stream(void **state) {
  stream = sn_stream_new(test_device());
  return !stream || test_begin_scope(state);
}

static int close_stream(void **state) {
  sn_stream_release(stream);
  return test_end_scope(state);
}

static sn_tensor *pair(void) { return tensor_of(SN_DIMS(2), SN_F32, VALUES(1, 2)); }

TEST(a_change_of_stream_submits_what_is_pending) {
  sn_tensor *x = sn_state(pair());
  sn_counters before = counters_now();
  assert_ok(sn_assign(x, sn_mul_scalar(x, 2)));
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_scope_set_stream(scope, stream));
  assert_int_equal(counted(before, plans_run), 1);
  sn_tensor *kept = sn_keep(sn_add_scalar(x, 1));
  sn_scope_begin();
  sn_tensor *returned = sn_scope_return(scope, sn_neg(x));
  assert_int_equal(counted(before, plans_run), 2);
  assert_values(kept, 0, 3, 5);
  assert_values(returned, 0, -2, -4);
  assert_int_equal(counted(before, plans_run), 2);
  sn_release(kept);
}

TEST(a_scope_keeps_its_stream_alive_and_ends_with_those_around_it) {
  sn_scope *outer = sn_scope_begin();
  sn_tensor *x = pair();
  for (int depth = 0; depth < 3; depth++) {
    sn_stream *own = sn_stream_new(test_device());
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_scope_set_stream(scope, stream));
    assert_ok(sn_scope_set_stream(scope, own));
    sn_stream_release(own);
    x = sn_add(x, pair());
    assert_ok(sn_eval(&x, 1));
  }
  assert_values(sn_scope_return(outer, sn_neg(x)), 0, -4, -8);
}

TEST(submit_evaluates_and_an_event_marks_its_end) {
  sn_stream *usual = sn_stream_default(test_device());
  assert_ptr_equal(sn_stream_device(usual), test_device());
  sn_tensor *y = sn_add_scalar(pair(), 1);
  sn_counters before = counters_now();
  sn_event *start = sn_stream_record(stream);
  assert_ok(sn_stream_submit(stream, &y, 1));
  sn_event *end = sn_stream_record(stream);
  assert_int_equal(counted(before, plans_run), 1);
  assert_ok(sn_stream_wait_event(usual, end));
  assert_ok(sn_event_wait(end));
  assert_true(sn_event_ready(end));
  double seconds = -1;
  sn_status timed = sn_event_seconds(start, end, &seconds);
  if (timed == SN_OK)
    assert_true(seconds >= 0);
  else
    assert_error(timed, SN_ERROR_UNSUPPORTED, "has no clock");
  assert_values(y, 0, 2, 3);
  assert_int_equal(counted(before, plans_run), 1);
  sn_event_release(start);
  sn_event_release(end);
  sn_event_release(sn_stream_record(usual));
  sn_stream_release(usual);
}

static double train(sn_stream *even, sn_stream *odd) {
  trainer net = trainer_new();
  sn_counters warm = {0};
  for (int step = 0; step < 60; step++) {
    sn_scope *scope = sn_scope_begin();
    if (even) assert_ok(sn_scope_set_stream(scope, step % 2 ? odd : even));
    assert_ok(trainer_step(&net, step, READ_NEVER, NULL));
    sn_scope_end(scope);
    if (step == 49) warm = counters_now();
  }
  assert_int_equal(counted(warm, plans_run), 10);
  if (even == odd) assert_steady(&warm);
  double fingerprint = trainer_fingerprint(&net);
  trainer_free(&net);
  return fingerprint;
}

TEST(training_on_streams_gives_the_same_weights) {
  sn_stream *other = sn_stream_new(test_device());
  double plain = train(NULL, NULL);
  assert_true(train(stream, stream) == plain);
  assert_true(train(stream, other) == plain);
  sn_stream_release(other);
}

TEST(a_wait_reports_a_bad_index) {
  sn_tensor *x = sn_state(pair());
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_scope_set_stream(scope, stream));
  assert_ok(sn_assign(x, sn_gather(x, 0, sn_cast(pair(), SN_I32))));
  sn_scope_end(scope);
  assert_error(sn_stream_wait(stream), SN_ERROR_INDEX, "index 2 is out of range");
  assert_values(x, 0, 1, 2);
}

TEST(bad_arguments_are_named) {
  assert_null(sn_stream_new(NULL));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "stream_new: device is NULL");
  assert_error(sn_scope_set_stream(*state, NULL), SN_ERROR_ARGUMENT, "scope_set_stream: the stream is NULL");
  assert_error(sn_stream_submit(NULL, NULL, 0), SN_ERROR_ARGUMENT, "stream_submit: the stream is NULL");
  assert_error(sn_stream_submit(stream, NULL, 1), SN_ERROR_ARGUMENT, "stream_submit: tensors is NULL");
  assert_error(sn_stream_wait(NULL), SN_ERROR_ARGUMENT, "stream_wait: the stream is NULL");
  assert_error(sn_stream_wait_event(stream, NULL), SN_ERROR_ARGUMENT, "stream_wait_event: the event is NULL");
  assert_error(sn_event_wait(NULL), SN_ERROR_ARGUMENT, "event_wait: the event is NULL");
  assert_error(sn_event_seconds(NULL, NULL, NULL), SN_ERROR_ARGUMENT, "event_seconds: start is NULL");
  assert_null(sn_stream_record(NULL));
  assert_null(sn_stream_native(NULL));
  sn_device *cpu = sn_device_open("cpu");
  assert_false(sn_device_queues_work(cpu));
  assert_null(sn_stream_adopt(cpu, NULL));
  assert_error(sn_last_status(), SN_ERROR_UNSUPPORTED, "cpu cannot run on a host's stream");
  sn_device_close(cpu);
}

#define stream_test(function) cmocka_unit_test_setup_teardown(function, open_stream, close_stream)

int main(void) {
  const struct CMUnitTest tests[] = {stream_test(a_change_of_stream_submits_what_is_pending),
                                     stream_test(a_scope_keeps_its_stream_alive_and_ends_with_those_around_it),
                                     stream_test(submit_evaluates_and_an_event_marks_its_end),
                                     stream_test(training_on_streams_gives_the_same_weights),
                                     stream_test(a_wait_reports_a_bad_index),
                                     stream_test(bad_arguments_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
