/* Learning-rate schedules, as closed forms of the step. */
#include "optim/optim.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_DEPTH = 64 };

typedef enum { CONSTANT, STEPWISE, LINEAR, COSINE, ONE_CYCLE, CUSTOM, SEQUENCE, CHAIN, EVERY } schedule_kind;

static const char SCHEDULE[] = "schedule";

/* It never changes, so any number of optimizers and other schedules may own it. */
typedef struct {
  atomic_size_t owners;
  atomic_bool taken; /* its maker is no longer one of them */
  schedule_kind kind;
  int64_t steps;
  double start, end;
  sn_one_cycle_options cycle;
  double (*function)(int64_t step, void *context);
  void *context;
  sn_schedule *first, *second;
  int depth; /* bounds the recursion below */
  bool sets_momentum;
} schedule_object;

static schedule_object *schedule_of(const sn_schedule *handle) {
  return handle ? sn_handle_object(SCHEDULE, handle, "schedule") : NULL;
}

typedef struct {
  double factor, momentum;
} schedule_point;

static double between(double start, double end, double fraction, bool linear) {
  return linear ? start + (end - start) * fraction : end + (start - end) * (1 + cos(M_PI * fraction)) / 2;
}

static schedule_point one_cycle_at(const schedule_object *schedule, double step) {
  const sn_one_cycle_options *cycle = &schedule->cycle;
  double last = (double)schedule->steps - 1, peak = cycle->rise_fraction * (double)schedule->steps - 1;
  step = fmin(step, last);
  bool rising = step <= peak;
  /* How far the step is from the peak, towards the start or the end. */
  double away = step == peak ? 0 : rising ? 1 - step / peak : (step - peak) / (last - peak);
  double low = 1 / cycle->start_divisor / (rising ? 1 : cycle->end_divisor);
  return (schedule_point){
      between(1, low, away, cycle->linear),
      cycle->keep_momentum ? NAN : between(cycle->low_momentum, cycle->high_momentum, away, cycle->linear)};
}

static schedule_point point_at(const sn_schedule *handle, int64_t step) {
  const schedule_object *schedule = schedule_of(handle);
  double fraction = (double)step / (double)schedule->steps;
  switch (schedule->kind) {
  case CONSTANT: return (schedule_point){step < schedule->steps ? schedule->start : 1, NAN};
  case STEPWISE: return (schedule_point){pow(schedule->end, floor(fraction)), NAN};
  case LINEAR: return (schedule_point){between(schedule->start, schedule->end, fmin(fraction, 1), true), NAN};
  case COSINE: return (schedule_point){between(1, schedule->end, fraction, false), NAN};
  case ONE_CYCLE: return one_cycle_at(schedule, (double)step);
  case CUSTOM: return (schedule_point){schedule->function(step, schedule->context), NAN};
  case SEQUENCE:
    return step < schedule->steps ? point_at(schedule->first, step)
                                  : point_at(schedule->second, step - schedule->steps);
  case EVERY: return point_at(schedule->first, step / schedule->steps);
  case CHAIN: break;
  }
  schedule_point a = point_at(schedule->first, step), b = point_at(schedule->second, step);
  return (schedule_point){a.factor * b.factor, isnan(b.momentum) ? a.momentum : b.momentum};
}

double sn_schedule_factor(const sn_schedule *schedule, int64_t step) {
  return schedule && sn_handle_object(SCHEDULE, schedule, "schedule_factor") && step >= 0
             ? point_at(schedule, step).factor
             : NAN;
}

double schedule_momentum(const sn_schedule *schedule, int64_t step) {
  return schedule_of(schedule)->sets_momentum ? point_at(schedule, step).momentum : NAN;
}

bool schedule_sets_momentum(const sn_schedule *schedule) { return schedule_of(schedule)->sets_momentum; }

bool schedule_take(sn_schedule *schedule_handle, const char *call) {
  schedule_object *schedule = sn_handle_object(SCHEDULE, schedule_handle, call);
  if (schedule && atomic_exchange(&schedule->taken, true)) atomic_fetch_add(&schedule->owners, 1);
  return schedule != NULL;
}

void schedule_let_go(sn_schedule *schedule_handle) {
  schedule_object *schedule = schedule_of(schedule_handle);
  if (!schedule || atomic_fetch_sub(&schedule->owners, 1) != 1) return;
  schedule_let_go(schedule->first);
  schedule_let_go(schedule->second);
  free(sn_handle_end(SCHEDULE, schedule_handle, "schedule_release"));
}

void sn_schedule_release(sn_schedule *schedule_handle) {
  schedule_object *schedule = schedule_handle ? sn_handle_object(SCHEDULE, schedule_handle, "schedule_release") : NULL;
  if (!schedule) return;
  if (atomic_exchange(&schedule->taken, true))
    sn_fail(SN_ERROR_ARGUMENT, "schedule_release: the schedule was given to an optimizer or a schedule, which owns it");
  else
    schedule_let_go(schedule_handle);
}

/* Checks what all kinds have, and owns the parts, which have been taken. `valid` is false if the caller has found a
 * fault and set the error.
 */
static sn_schedule *make(const char *call, schedule_object model, bool valid) {
  const schedule_object *parts[] = {schedule_of(model.first), schedule_of(model.second)};
  for (int i = 0; i < 2; i++) {
    if (parts[i] && parts[i]->depth >= model.depth) model.depth = parts[i]->depth + 1;
    model.sets_momentum |= parts[i] && parts[i]->sets_momentum;
  }
  valid = valid &&
          optim_check_range(call, "the number of steps", (double)model.steps,
                            model.kind == CONSTANT || model.kind == SEQUENCE ? 0 : 1, INFINITY) &&
          optim_check_range(call, "a factor", model.start, 0, INFINITY) &&
          optim_check_range(call, "a factor", model.end, 0, INFINITY) &&
          optim_check_range(call, "the depth of nesting", model.depth, 0, MAX_DEPTH);
  schedule_object *schedule = valid ? optim_allocate(1, sizeof *schedule) : NULL;
  sn_schedule *handle = sn_handle_new(SCHEDULE, schedule);
  if (schedule && handle) {
    *schedule = model;
    atomic_init(&schedule->owners, 1);
    return handle;
  }
  free(schedule);
  schedule_let_go(model.first);
  schedule_let_go(model.second);
  return NULL;
}

static sn_schedule *combine(const char *call, schedule_object model) {
  if (model.first && !schedule_take(model.first, call)) model.first = NULL;
  if (model.second && !schedule_take(model.second, call)) model.second = NULL;
  bool whole = model.first && (model.second || model.kind == EVERY);
  if (!whole) optim_inherit_failure(call, "schedule");
  return make(call, model, whole);
}

sn_schedule *sn_schedule_constant(double factor, int64_t steps) {
  return make("schedule_constant", (schedule_object){.kind = CONSTANT, .steps = steps, .start = factor}, true);
}

sn_schedule *sn_schedule_step(int64_t period, double gamma) {
  return make("schedule_step", (schedule_object){.kind = STEPWISE, .steps = period, .end = gamma}, true);
}

sn_schedule *sn_schedule_exponential(double gamma) {
  return make("schedule_exponential", (schedule_object){.kind = STEPWISE, .steps = 1, .end = gamma}, true);
}

sn_schedule *sn_schedule_linear(double start, double end, int64_t steps) {
  return make("schedule_linear", (schedule_object){.kind = LINEAR, .steps = steps, .start = start, .end = end}, true);
}

sn_schedule *sn_schedule_cosine(int64_t steps, double end) {
  return make("schedule_cosine", (schedule_object){.kind = COSINE, .steps = steps, .end = end}, true);
}

sn_schedule *sn_schedule_one_cycle(int64_t steps, const sn_one_cycle_options *options) {
  const char *call = "schedule_one_cycle";
  sn_one_cycle_options cycle = GIVEN(sn_one_cycle_options, options);
  cycle.rise_fraction = or_default(cycle.rise_fraction, 0.3);
  cycle.start_divisor = or_default(cycle.start_divisor, 25);
  cycle.end_divisor = or_default(cycle.end_divisor, 1e4);
  cycle.low_momentum = or_default(cycle.low_momentum, 0.85);
  cycle.high_momentum = or_default(cycle.high_momentum, 0.95);
  bool valid = optim_check_reserved(call, cycle.reserved) &&
               optim_check_range(call, "the rise's fraction", cycle.rise_fraction, 0, 1) &&
               optim_check_range(call, "the start's divisor", cycle.start_divisor, 1, INFINITY) &&
               optim_check_range(call, "the end's divisor", cycle.end_divisor, 1 / cycle.start_divisor, INFINITY) &&
               optim_check_range(call, "the high momentum", cycle.high_momentum, 0, 0.9999) &&
               optim_check_range(call, "the low momentum", cycle.low_momentum, 0, cycle.high_momentum);
  return make(
      call, (schedule_object){.kind = ONE_CYCLE, .steps = steps, .cycle = cycle, .sets_momentum = !cycle.keep_momentum},
      valid);
}

sn_schedule *sn_schedule_custom(double (*factor)(int64_t step, void *context), void *context) {
  if (!factor) sn_fail(SN_ERROR_ARGUMENT, "schedule_custom: the function is NULL");
  return make("schedule_custom", (schedule_object){.kind = CUSTOM, .steps = 1, .function = factor, .context = context},
              factor != NULL);
}

sn_schedule *sn_schedule_warmup(int64_t steps, sn_schedule *after) {
  /* The line from 1 / steps at step 0 reaches 1 at the warm-up's last step. */
  sn_schedule *rise = !after      ? NULL
                      : steps > 1 ? sn_schedule_linear(1 / (double)steps, 1, steps - 1)
                                  : sn_schedule_constant(1, 0);
  return combine("schedule_warmup",
                 (schedule_object){.kind = SEQUENCE, .steps = steps, .first = rise, .second = after});
}

sn_schedule *sn_schedule_sequence(sn_schedule *first, int64_t steps, sn_schedule *second) {
  return combine("schedule_sequence",
                 (schedule_object){.kind = SEQUENCE, .steps = steps, .first = first, .second = second});
}

sn_schedule *sn_schedule_chain(sn_schedule *a, sn_schedule *b) {
  return combine("schedule_chain", (schedule_object){.kind = CHAIN, .steps = 1, .first = a, .second = b});
}

sn_schedule *sn_schedule_every(int64_t period, sn_schedule *inner) {
  return combine("schedule_every", (schedule_object){.kind = EVERY, .steps = period, .first = inner});
}
