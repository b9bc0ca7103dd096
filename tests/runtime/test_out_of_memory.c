/* Fails the Nth allocation of a training step, for every N: recording, planning, preparing and device memory. */
#include "runtime/pretend_queues.h"
#include "runtime/trainer.h"
#include "support/allocation.h"

#include <math.h>

/* A batch that no other round has, so that each plans anew. */
static sn_status step_with_new_plan(const trainer *net, long round, read_time when) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *padding = sn_sum(sn_zeros(test_device(), SN_DIMS(round + 2), SN_F32), SN_ALL_AXES, false);
  sn_tensor *index = sn_cast(sn_unsqueeze(padding, 0), SN_I64); /* checked on the device */
  sn_tensor *loss = sn_gather(sn_unsqueeze(trainer_loss(net, 0, 0), 0), 0, index);
  double value;
  sn_status status = when == READ_BEFORE_BACKWARD ? sn_item(loss, &value) : SN_OK;
  if (status == SN_OK) sn_backward(sn_squeeze(loss, SN_ALL_AXES));
  if (status == SN_OK) status = sn_optimizer_step(net->optimizer);
  sn_scope_end(scope);
  sn_status waited = sn_synchronize(test_device());
  return status == SN_OK ? waited : status;
}

TEST(a_step_happens_whole_or_not_at_all) {
  trainer net = trainer_new();
  double before = trainer_fingerprint(&net);
  assert_ok(step_with_new_plan(&net, 0, READ_NEVER));
  double after = trainer_fingerprint(&net);
  trainer_free(&net);
  assert_ok(sn_device_trim(test_device()));
  sn_counters idle = counters_now();

  long round = 0;
  for (read_time when = READ_NEVER; when <= READ_BEFORE_BACKWARD; when++) {
    bool ran_out = true;
    for (long allowed = 0; ran_out; allowed++) {
      net = trainer_new();
      trainer_fingerprint(&net);
      assert_ok(sn_device_trim(test_device()));
      allocation_fail_after(allowed);
      sn_status status = step_with_new_plan(&net, ++round, when);
      ran_out = allocation_has_failed();
      if (status != SN_OK && (status != SN_ERROR_MEMORY || !ran_out))
        fail_test("allocation %ld: %s", allowed, sn_last_error());
      double now = trainer_fingerprint(&net);
      bool stepped = fabs(now - after) < 1e-3;
      if (!stepped && (status == SN_OK || now != before))
        fail_test("allocation %ld left the weights half changed", allowed);
      assert_ok(trainer_step(&net, 0, READ_NEVER, NULL));
      trainer_free(&net);
    }
  }
  assert_ok(sn_device_trim(test_device()));
  assert_int_equal(counted(idle, bytes_in_use), 0);
}

static sn_status add_on_a_new_stream(sn_tensor *x, double *sum) {
  sn_scope *scope = sn_scope_begin();
  sn_stream *stream = sn_stream_new(test_device());
  sn_status status = stream ? sn_scope_set_stream(scope, stream) : sn_last_status();
  sn_tensor *y = sn_add(x, sn_from_data(test_device(), &(float){2}, SN_SCALAR, SN_F32));
  if (status == SN_OK) status = sn_stream_submit(stream, &y, 1);
  sn_event *event = status == SN_OK ? sn_stream_record(stream) : NULL;
  if (status == SN_OK) status = event ? sn_event_wait(event) : sn_last_status();
  if (status == SN_OK) status = sn_item(y, sum);
  sn_event_release(event);
  sn_stream_release(stream);
  sn_scope_end(scope);
  return status;
}

TEST(a_stream_is_made_and_used_or_not_at_all) {
  pretend_queues();
  sn_tensor *x = tensor_of(SN_SCALAR, SN_F32, VALUES(1));
  int errors = 0;
  for (long allowed = 0, ran_out = true; ran_out; allowed++) {
    double sum = 0;
    allocation_fail_after(allowed);
    sn_status status = add_on_a_new_stream(x, &sum);
    ran_out = allocation_has_failed();
    errors += status != SN_OK;
    if (status == SN_OK ? sum != 3 : status != SN_ERROR_MEMORY || !ran_out)
      fail_test("allocation %ld: %s", allowed, sn_last_error());
  }
  assert_true(errors > 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(a_step_happens_whole_or_not_at_all),
                                     scoped_test(a_stream_is_made_and_used_or_not_at_all)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
