#include "cpu/attention.h"

#include "cpu/balance.h"
#include "cpu/device.h"

static bool attention_supports(backend_device *device, const kernel *job) {
  (void)device;
  const operand *k = &job->operands[ATTENTION_K];
  return (k->dtype == SN_F32 || dtype_is_half(k->dtype)) && k->shape.at[2] <= INT32_MAX &&
         !job->attributes.attention.gives_scores;
}

static sn_status attention_prepare(backend_device *device, const program *code, const kernel *job,
                                   prepared_kernel *made) {
  (void)code;
  attention_schedule schedule = {.problem = attention_problem_of(job)};
  const attention_problem *p = &schedule.problem;
  ISA_PICK(device->isa, attention)->schedule(&schedule);
  /* A few queries take as long as several, since they wait for memory. */
  double rows = (double)p->batch * (double)p->heads * (double)max_i64(p->queries, THIN_MOST_VECTORS);
  schedule.threads = threads_for_products(device->threads, rows * (double)(p->keys * (p->width + p->value_width)));
  made->scratch_bytes = min_i64(schedule.threads, schedule.tasks) * schedule.thread_scratch;
  return keep_state(made, &schedule, sizeof schedule);
}

static sn_status attention_launch(backend_device *device, const kernel *job, void *state, const bindings *bound,
                                  void *scratch) {
  (void)device;
  const attention_schedule *schedule = state;
  attention_run run = {.schedule = schedule, .scratch = scratch};
  for (int role = 0; role < ATTENTION_ROLE_COUNT; role++) {
    int64_t place = schedule->problem.places[role];
    if (place != NO_OPERAND) run.at[role] = operand_address(&job->operands[place], bound);
  }
  int64_t table = schedule->problem.pages_place;
  if (table != NO_OPERAND) run.pages = (const int32_t *)operand_address(&job->operands[table], bound);
  parallel_for_balanced(schedule->threads, schedule->tasks, schedule->run, &run);
  return SN_OK;
}

const kernel_hooks attention_hooks = {attention_supports, attention_prepare, attention_launch, NULL};
