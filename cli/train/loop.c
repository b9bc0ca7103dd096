/* The losses are summed on the device. Every few steps a read of the sum begins, and it ends when it is ready or the
 * next begins, so the device always has work queued. Where reads fall depends only on the step number. */
#include "train/loop.h"

#include "base/clock.h"
#include "commands.h"
#include "train/progress.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

enum { RECORD_PERIOD = 20, WARM_UP_STEPS = 10 };

/* Guessing gives a loss of about 1 to 12, whatever the network. */
#define HOPELESS_LOSS 1e6

typedef struct {
  const training *run;
  history records;
  progress bar;
  sn_tensor *loss_sum; /* of the steps after `summed_from` */
  int64_t summed_from;
  sn_reading *reading; /* of the sum for `unread` */
  record unread;
  int64_t warm_from, timed_steps; /* steps after `warm_from` are timed */
  double timed_seconds;
  int stop_signal; /* that some rank has caught */
  bool staged;     /* the save over the last run has begun to write */
} loop;

static volatile sig_atomic_t caught_signal;

static void catch_signal(int number) { caught_signal = number; }

static void catch_stop_signals(void) {
  struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
}

static int64_t steps_taken(const loop *l) { return sn_loader_position(l->run->state.loader); }

static sn_status diverged(const loop *l, const char *sign, int64_t step) {
  return sn_fail(SN_ERROR_ARGUMENT, "training diverged: %s by step %" PRId64 ": try a lower --learning-rate%s", sign,
                 step, l->run->folder->path ? "; the last good checkpoint is kept" : "");
}

static sn_status end_reading(loop *l) {
  if (!l->reading) return SN_OK;
  double sum = 0;
  sn_status status = sn_read_end(l->reading, &sum, 1, SN_F64);
  l->reading = NULL;
  if (status != SN_OK) return status;
  if (!isfinite(sum)) return diverged(l, "the loss is no longer finite", (int64_t)l->unread.step);
  l->unread.loss = sum / (l->unread.step - (double)history_last_step(&l->records));
  return history_add(&l->records, l->unread);
}

static sn_status begin_reading(loop *l, double learning_rate) {
  if (end_reading(l) != SN_OK) return sn_last_status();
  l->summed_from = steps_taken(l);
  double step = (double)l->summed_from;
  l->unread = (record){step, step / (double)l->run->epoch_steps, learning_rate, NAN, NAN, NAN};
  l->reading = sn_read_begin(l->loss_sum);
  return l->reading ? SN_OK : sn_last_status();
}

static bool is_parallel(const training *run) { return sn_group_size(run->state.group) > 1; }

/* A signal reaches the ranks at different steps, but they must stop at the same. */
static sn_status look_for_signal(loop *l) {
  l->stop_signal = caught_signal;
  return l->run->folder->path ? largest_on_any_rank(l->run->state.group, &l->stop_signal) : SN_OK;
}

/* Takes the next batch, leaves its gradients in the model and returns its loss, both as means over all ranks' shares.
 */
static sn_tensor *differentiate(const training *run) {
  sn_tensor *batch[2];
  bool is_empty = sn_loader_next(run->state.loader, batch, 2) == SN_OK && sn_size(batch[0], 0) == 0;
  sn_tensor *loss = is_empty ? NULL : run->loss(run->context, batch);
  if (loss) sn_backward(loss);
  return is_parallel(run) ? sn_average_gradients(run->state.optimizer, loss, (double)sn_size(batch[0], 0)) : loss;
}

static sn_status take_step(loop *l) {
  sn_scope *scope = sn_scope_begin();
  /* A factor, not a second kind of step, restarts the sum: every step then has the same plan. */
  sn_tensor *kept = sn_mul_scalar(l->loss_sum, steps_taken(l) != l->summed_from);
  sn_tensor *loss = differentiate(l->run);
  sn_status status = sn_assign(l->loss_sum, sn_add(kept, sn_detach(loss)));
  if (status == SN_OK && l->run->gradient_limit > 0)
    status = sn_check(sn_clip_grad_norm(l->run->state.model, l->run->gradient_limit));
  if (status == SN_OK) status = sn_optimizer_step(l->run->state.optimizer);
  sn_scope_end(scope);
  return status;
}

/* Runs to step `end`, or until a signal comes, and waits for the device. */
static sn_status take_steps(loop *l, int64_t end) {
  const training *run = l->run;
  int64_t timed_from = steps_taken(l) > l->warm_from ? steps_taken(l) : l->warm_from;
  double started = clock_seconds();
  sn_status status = SN_OK;
  while (status == SN_OK && steps_taken(l) < end && !l->stop_signal) {
    double learning_rate = sn_optimizer_learning_rate(run->state.optimizer, 0);
    status = take_step(l);
    int64_t step = steps_taken(l);
    if (status == SN_OK && (step == end || step % run->epoch_steps % RECORD_PERIOD == 0))
      status = begin_reading(l, learning_rate);
    else if (status == SN_OK && l->reading && sn_read_ready(l->reading))
      status = end_reading(l);
    if (status == SN_OK && step == l->warm_from) {
      status = sn_synchronize(run->device);
      started = clock_seconds();
    }
    if (status == SN_OK) status = look_for_signal(l);
    if (leads(run->state.group))
      progress_show(&l->bar, step, l->records.count ? l->records.at[l->records.count - 1].loss : NAN);
  }
  if (status == SN_OK) status = sn_synchronize(run->device);
  if (steps_taken(l) > timed_from) {
    l->timed_steps += steps_taken(l) - timed_from;
    l->timed_seconds += clock_seconds() - started;
  }
  return status == SN_OK ? end_reading(l) : status;
}

static sn_status save_history(const loop *l) {
  sn_group *group = l->run->state.group;
  return sn_group_agree(group, leads(group) ? save_history_in(l->run->folder->path, &l->records) : SN_OK);
}

/* Every rank takes part, and the first writes. */
static sn_status save_in(const loop *l, const char *path) {
  const training *run = l->run;
  sn_scope *scope = sn_scope_begin();
  sn_device *cpu = sn_device_open("cpu"); /* not every device has f64 */
  sn_status status = sn_dict_set(run->state.extra, "history", history_tensor(&l->records, cpu));
  if (status == SN_OK) status = sn_dict_set(run->state.extra, "loss_sum", sn_detach(l->loss_sum));
  if (status == SN_OK) status = sn_save_checkpoint(join_path(path, CHECKPOINT_NAME).text, &run->state);
  sn_device_close(cpu);
  sn_scope_end(scope);
  return status == SN_OK && leads(run->state.group) ? save_history_in(path, &l->records) : status;
}

static sn_status save(const loop *l) {
  const char *path = l->run->folder->path;
  return path ? sn_group_agree(l->run->state.group, save_in(l, path)) : SN_OK;
}

static sn_status save_staged(const char *staging, void *context) {
  loop *l = context;
  l->staged = true;
  sn_status status = sn_group_agree(l->run->state.group, SN_OK);
  return status == SN_OK ? save_in(l, staging) : status;
}

/* The first files of this run take the place of all those of the run before, in one step. The other ranks wait to hear
 * whether the first gets as far as writing. */
static sn_status save_over_last_run(loop *l) {
  const training *run = l->run;
  sn_status status =
      leads(run->state.group) ? folder_replace_run(run->folder, save_staged, l) : save_staged(run->folder->path, l);
  if (!l->staged) status = sn_group_agree(run->state.group, status);
  return sn_group_agree(run->state.group, status);
}

/* Takes over `state`, which is NULL if making it failed. */
static sn_tensor *and_all_finite(sn_tensor *finite, sn_dict *state) {
  if (!state) return sn_last_error_tensor();
  for (size_t i = 0; i < sn_dict_count(state); i++) {
    sn_tensor *x = sn_dict_get(state, sn_dict_name(state, i));
    if (sn_dtype_is_float(sn_dtype_of(x)))
      finite = sn_logical_and(finite, sn_to_device(sn_all(sn_isfinite(x), SN_ALL_AXES, false), sn_device_of(finite)));
  }
  sn_dict_release(state);
  return finite;
}

/* A loss can stay finite while the optimizer's moments overflow, after which nothing is learned again. Such a state
 * must neither replace a checkpoint nor pass for a result. */
static sn_status check_health(const loop *l, int64_t epoch_start) {
  const training *run = l->run;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *finite = and_all_finite(sn_isfinite(l->loss_sum), sn_module_parameters(run->state.model, NULL));
  double all_finite = 0;
  sn_status status = sn_item(and_all_finite(finite, sn_optimizer_state_dict(run->state.optimizer)), &all_finite);
  sn_scope_end(scope);
  if (status != SN_OK) return status;
  if (all_finite == 0)
    return diverged(l, "the weights or the optimizer's moments are no longer finite", steps_taken(l));
  bool hopeless =
      history_last_step(&l->records) > epoch_start && history_mean_loss(&l->records, epoch_start) > HOPELESS_LOSS;
  return hopeless ? diverged(l, "the loss is above a million", steps_taken(l)) : SN_OK;
}

static sn_status restore(loop *l) {
  const training *run = l->run;
  path_text path = join_path(run->folder->path, CHECKPOINT_NAME);
  if (sn_load_checkpoint(path.text, &run->state) != SN_OK) return sn_last_status();
  if (history_restore(&l->records, sn_dict_get(run->state.extra, "history")) != SN_OK ||
      sn_assign(l->loss_sum, sn_to_device(sn_dict_get(run->state.extra, "loss_sum"), run->device)) != SN_OK)
    return sn_fail(sn_last_status(), "%s: %s", path.text, sn_last_error());
  l->summed_from = history_last_step(&l->records);
  int64_t step = steps_taken(l);
  if (step > run->total_steps || l->summed_from > step || (step == run->total_steps && l->summed_from != step))
    return sn_fail(SN_ERROR_FILE, "%s: damaged: its position does not fit its history", path.text);
  return SN_OK;
}

static sn_status run_epoch(loop *l) {
  const training *run = l->run;
  int64_t epoch = steps_taken(l) / run->epoch_steps;
  int64_t start = epoch * run->epoch_steps;
  int64_t end = start + run->epoch_steps < run->total_steps ? start + run->epoch_steps : run->total_steps;
  if (take_steps(l, end) != SN_OK || check_health(l, start) != SN_OK) return sn_last_status();
  if (steps_taken(l) == end && l->records.count) {
    record *last = &l->records.at[l->records.count - 1];
    if (run->test(run->context, last) != SN_OK) return sn_last_status();
    if (!isfinite(last->test_loss)) return diverged(l, "the test loss is no longer finite", end);
    if (!leads(run->state.group)) return save(l);
    progress_hide(&l->bar);
    fprintf(stderr, "%s %" PRId64 "/%" PRId64 "  loss %.4f  test loss %.4f", l->bar.epoch_name, epoch + 1,
            (run->total_steps - 1) / run->epoch_steps + 1, history_mean_loss(&l->records, start), last->test_loss);
    if (!isnan(last->test_accuracy)) fprintf(stderr, "  test accuracy %.2f%%", 100 * last->test_accuracy);
    fputc('\n', stderr);
  }
  return save(l);
}

static void announce(const loop *l) {
  const training *run = l->run;
  run->announce(run->context);
  if (is_parallel(run)) fprintf(stderr, "%s\n", sn_group_description(run->state.group));
  if (run->folder->has_checkpoint)
    fprintf(stderr, "resuming after step %" PRId64 " of %" PRId64 "\n", steps_taken(l), run->total_steps);
  else if (run->folder->resume)
    fputs("no checkpoint yet: starting from the beginning\n", stderr);
}

static outcome outcome_of(const loop *l) {
  outcome result = {
      0, steps_taken(l), NAN, NAN, NAN, l->timed_steps ? 1e3 * l->timed_seconds / (double)l->timed_steps : NAN};
  if (result.steps < l->run->total_steps) result.stopped_by = l->stop_signal;
  if (!result.stopped_by && l->records.count) {
    int64_t epoch_steps = l->run->epoch_steps;
    result.final_loss = history_mean_loss(&l->records, (result.steps - 1) / epoch_steps * epoch_steps);
    result.test_loss = l->records.at[l->records.count - 1].test_loss;
    result.test_accuracy = l->records.at[l->records.count - 1].test_accuracy;
  }
  return result;
}

/* The ranks have made the same weights from the same seed, and now need different dropout. */
static sn_status distribute(const training *run) {
  sn_generator_state generator = sn_generator_get_state(NULL);
  generator.seed += (uint64_t)sn_group_rank(run->state.group);
  sn_generator_set_state(NULL, generator);
  sn_distribute_options options = {.shard_state = run->shard_optimizer};
  return sn_optimizer_distribute(run->state.optimizer, run->state.group, &options);
}

sn_status run_training(const training *run, outcome *result) {
  if (run->folder->path) catch_stop_signals();
  sn_scope *scope = sn_scope_begin();
  loop l = {.run = run, .loss_sum = sn_state(sn_from_data(run->device, &(float){0}, SN_SCALAR, SN_F32))};
  sn_status status = sn_check(l.loss_sum);
  if (status == SN_OK && is_parallel(run)) status = distribute(run);
  if (status == SN_OK && run->folder->has_checkpoint) status = restore(&l);
  /* Saving first finds a folder that cannot be written before any time is spent. */
  if (status == SN_OK && run->folder->path)
    status = run->folder->has_checkpoint ? save_history(&l)
             : run->folder->overwrite    ? save_over_last_run(&l)
                                         : save(&l);
  if (status == SN_OK && leads(run->state.group)) announce(&l);
  int64_t half = (run->total_steps - steps_taken(&l)) / 2;
  l.warm_from = steps_taken(&l) + (half < WARM_UP_STEPS ? half : WARM_UP_STEPS);
  l.bar = progress_begin(steps_taken(&l), run->total_steps, run->epoch_steps, run->batch_size, run->unit);
  if (run->epoch_name) l.bar.epoch_name = run->epoch_name;
  while (status == SN_OK && steps_taken(&l) < run->total_steps && !l.stop_signal) status = run_epoch(&l);
  progress_hide(&l.bar);
  *result = outcome_of(&l);
  if (l.reading) sn_read_end(l.reading, NULL, 0, SN_F64);
  free(l.records.at);
  sn_scope_end(scope);
  return status;
}

int report_stop(const training *run, const outcome *result) {
  if (leads(run->state.group))
    fprintf(stderr, "stopped and saved after step %" PRId64 ": add --resume to go on\n", result->steps);
  return EXIT_SIGNAL_BASE + result->stopped_by;
}
