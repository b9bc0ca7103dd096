/* Steps that a failed check, such as a bad label's, may have made void. The device decides that, so the host counts
 * each step at first and takes the count back when it learns better.
 *
 * A device that queues work is still running the last step while the next one is recorded. The next one therefore
 * computes its scalars for both outcomes and lets the device choose. The host waits only for the step before the last,
 * which leaves the device a whole step to work on. */
#include "optim/optim.h"

static void forget(doubtful_step *step) {
  if (step->reading) sn_read_end(step->reading, NULL, 0, SN_BOOL);
  sn_release(step->lost);
  *step = (doubtful_step){0};
}

static sn_status begin_reading(doubtful_step *step) {
  if (!step->reading) step->reading = sn_read_begin(step->lost);
  return step->reading ? SN_OK : sn_last_status();
}

static sn_status settle(optimizer_object *optimizer, int age) {
  doubtful_step *step = &optimizer->doubtful[age];
  if (!step->lost) return SN_OK;
  bool lost = false;
  sn_status status = begin_reading(step);
  if (status == SN_OK) status = sn_read_end(step->reading, &lost, 1, SN_BOOL);
  step->reading = NULL;
  if (status != SN_OK) return status;
  optimizer->steps -= lost;
  for (size_t i = 0; lost && i < optimizer->count; i++)
    optimizer->parameters[i].steps -= optimizer->parameters[i].took_part[age];
  forget(step);
  return SN_OK;
}

sn_status optimizer_settle_steps(const optimizer_object *optimizer, bool wait) {
  optimizer_object *own = (optimizer_object *)optimizer; /* the true counts do not change; they only become known */
  sn_status status = SN_OK;
  for (int age = DOUBTFUL_STEPS; status == SN_OK && age-- > 0;) {
    const doubtful_step *step = &own->doubtful[age];
    if (step->lost && (wait || !sn_device_queues_work(sn_device_of(step->lost)))) status = settle(own, age);
  }
  return status;
}

/* Lookahead's merges are another plan, so there the host has to know. */
static bool device_can_choose(const optimizer_object *optimizer, const sn_device *device) {
  int64_t period = optimizer->lookahead_period;
  if (period && (optimizer->steps % period == 0 || (optimizer->steps + 1) % period == 0)) return false;
  for (size_t i = 0; i < optimizer->count; i++)
    if (sn_device_of(optimizer->parameters[i].variable) != device) return false;
  return sn_device_queues_work(device);
}

sn_status optimizer_settle_for_step(optimizer_object *optimizer) {
  doubtful_step *last = &optimizer->doubtful[LAST_STEP];
  sn_status status = last->lost ? begin_reading(last) : SN_OK;
  if (status == SN_OK) status = settle(optimizer, STEP_BEFORE_LAST);
  if (status != SN_OK || !last->lost || device_can_choose(optimizer, sn_device_of(last->lost))) return status;
  return settle(optimizer, LAST_STEP);
}

void optimizer_count_step(optimizer_object *optimizer, sn_tensor *lost) {
  optimizer->doubtful[STEP_BEFORE_LAST] = optimizer->doubtful[LAST_STEP];
  optimizer->doubtful[LAST_STEP] = (doubtful_step){sn_keep(lost), NULL};
  optimizer->steps++;
  for (parameter *each = optimizer->parameters; each < optimizer->parameters + optimizer->count; each++) {
    each->took_part[STEP_BEFORE_LAST] = each->took_part[LAST_STEP];
    each->took_part[LAST_STEP] = sn_has_grad(each->variable);
    each->steps += each->took_part[LAST_STEP];
  }
}

void optimizer_forget_doubts(optimizer_object *optimizer) {
  for (int age = 0; age < DOUBTFUL_STEPS; age++) forget(&optimizer->doubtful[age]);
}
