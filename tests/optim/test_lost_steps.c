/* A run with bad labels in some batches must end as a run without those batches does. */
#include "kernels/cases.h"
#include "support/training.h"

#include <math.h>

#define DEVICE test_device()
enum { BATCH = 6, WIDTH = 5, CLASSES = 3, BATCHES = 7 };

enum {
  CHECKED = 1, /* every batch's labels are checked on the device, not only the bad ones */
  READS_LOGITS = 2,
  READS_LOSS = 4, /* and skips the step if that fails */
  COMPILED = 8,
  SCALED = 16,
  LOOKAHEAD = 32,
  SGD = 64,
  NO_SCOPE = 128
};

typedef struct {
  const char *name;
  unsigned bad_batches; /* a bit for each */
  unsigned traits;
} lost_case;

static const lost_case cases[] = {
    {"the second batch", 2, 0},
    {"the first and the last", 1 | 64, SGD},
    {"checks in every step", 2, CHECKED},
    {"several in a row", 2 | 4 | 8 | 32, CHECKED},
    {"the logits are read", 4, READS_LOGITS},
    {"the loss is read", 4, READS_LOSS | CHECKED},
    {"a compiled model", 4, COMPILED},
    {"a loss scaler", 2, SCALED},
    {"lookahead", 2 | 8, LOOKAHEAD | CHECKED},
    {"no scope", 4, NO_SCOPE},
};

typedef struct {
  unsigned traits;
  sn_module *model, *spare;
  sn_compiled *compiled;
  sn_optimizer *optimizer;
  sn_ema *ema;
  sn_scaler *scaler;
} run;

static sn_status forward(sn_tensor *const *in, size_t count, sn_tensor **out, void *model) {
  (void)count;
  out[0] = sn_forward(model, in[0]);
  return SN_OK;
}

/* The spare layer has a gradient in odd batches only, and that one does not depend on the labels. */
static run begin_run(unsigned traits) {
  sn_manual_seed(1);
  run made = {traits, .spare = sn_nn_linear(DEVICE, CLASSES, CLASSES, NULL)};
  made.model = SN_SEQUENTIAL(sn_nn_batch_norm(DEVICE, WIDTH, NULL), sn_nn_linear(DEVICE, WIDTH, CLASSES, NULL));
  sn_module *both = sn_module_begin("Both", NULL);
  sn_module_add(both, "model", sn_module_share(made.model));
  sn_module_add(both, "spare", sn_module_share(made.spare));
  both = sn_module_end(both, NULL, 0);
  made.optimizer = traits & SGD ? sn_sgd(both, 0.1, 0.01, &(sn_sgd_options){.momentum = 0.9, .dampening = 0.5})
                                : sn_adamw(both, 0.1, 0.1, NULL);
  assert_ok(sn_optimizer_set_schedule(made.optimizer, sn_schedule_one_cycle(BATCHES, NULL)));
  if (traits & LOOKAHEAD) assert_ok(sn_optimizer_set_lookahead(made.optimizer, 3, 0.5));
  made.ema = sn_ema_new(both, 0.5);
  made.scaler = sn_scaler_new(&(sn_scaler_options){.initial_scale = 2, .growth_interval = 1});
  if (traits & COMPILED) made.compiled = sn_compile(forward, 1, made.model, NULL);
  sn_module_release(both);
  return made;
}

static sn_tensor *loss_of(const run *r, int batch, bool bad) {
  double features[BATCH * WIDTH], labels[BATCH], read[BATCH * CLASSES];
  for (int i = 0; i < BATCH * WIDTH; i++) features[i] = sin(i * (batch + 1.5)) + batch;
  for (int i = 0; i < BATCH; i++) labels[i] = bad && i == 2 ? CLASSES : (i + batch) % CLASSES;
  sn_tensor *x = tensor_of(SN_DIMS(BATCH, WIDTH), SN_F32, features, sizeof features / sizeof *features), *logits = NULL;
  assert_ok(r->compiled ? sn_compiled_call(r->compiled, &x, 1, &logits) : forward(&x, 1, &logits, r->model));
  if (r->traits & READS_LOGITS) assert_ok(sn_read(logits, read, sizeof read / sizeof *read, SN_F64));
  sn_tensor *targets = tensor_of(SN_DIMS(BATCH), r->traits & CHECKED ? SN_F32 : SN_I64, labels, BATCH);
  sn_tensor *loss = sn_cross_entropy(logits, sn_cast(targets, SN_I64), NULL);
  if (batch % 2 == 0) return loss;
  return sn_add(loss, sn_sum(sn_square(sn_module_tensor(r->spare, "weight")), SN_ALL_AXES, false));
}

static sn_status step_on(const run *r, sn_tensor *loss) {
  if (r->traits & READS_LOSS && sn_item(loss, &(double){0}) != SN_OK) return sn_last_status();
  assert_ok(sn_backward(r->traits & SCALED ? sn_scaler_scale(r->scaler, loss) : loss));
  sn_status status = r->traits & SCALED ? sn_scaler_step(r->scaler, r->optimizer) : sn_optimizer_step(r->optimizer);
  assert_ok(sn_scaler_update(r->scaler));
  assert_ok(sn_ema_update(r->ema));
  return status;
}

static sn_status take_step(const run *r, int batch, bool bad) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *loss = loss_of(r, batch, bad);
  sn_scope *aside = r->traits & NO_SCOPE ? sn_scope_swap(NULL) : NULL;
  sn_status status = step_on(r, loss);
  if (aside) sn_scope_swap(aside);
  sn_scope_end(scope);
  return status;
}

static sn_dict *end_run(run *r) {
  sn_dict *all = sn_optimizer_state_dict(r->optimizer);
  sn_dict *parts[] = {sn_module_state_dict(r->model), sn_module_state_dict(r->spare), sn_ema_state_dict(r->ema),
                      sn_scaler_state_dict(r->scaler)};
  static const char *const prefixes[] = {"weights.", "spare weights.", "ema.", "scaler."};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    assert_ok(sn_dict_merge(all, prefixes[i], parts[i]));
    sn_dict_release(parts[i]);
  }
  sn_compiled_release(r->compiled);
  sn_scaler_release(r->scaler);
  sn_ema_release(r->ema);
  sn_optimizer_release(r->optimizer);
  sn_module_release(r->model);
  sn_module_release(r->spare);
  return all;
}

static sn_dict *trained(const lost_case *one, bool with_bad_batches) {
  run r = begin_run(one->traits);
  int errors = 0, good = 0;
  for (int batch = 0; batch < BATCHES; batch++) {
    bool bad = one->bad_batches >> batch & 1;
    good += !bad;
    sn_status status = bad && !with_bad_batches ? SN_OK : take_step(&r, batch, bad);
    if (status != SN_OK) assert_error(status, SN_ERROR_INDEX, "cross_entropy: index 3");
    errors += status != SN_OK;
  }
  errors += sn_synchronize(DEVICE) == SN_ERROR_INDEX;
  assert_in_range(errors, with_bad_batches, with_bad_batches ? BATCHES - good : 0);
  assert_int_equal(sn_optimizer_step_count(r.optimizer), good);
  return end_run(&r);
}

static void check_case(const void *one) {
  sn_dict *expected = trained(one, false), *found = trained(one, true);
  assert_int_equal(sn_dict_count(found), sn_dict_count(expected));
  for (size_t i = 0; i < sn_dict_count(expected); i++)
    assert_close(sn_dict_get(found, sn_dict_name(expected, i)), sn_dict_get(expected, sn_dict_name(expected, i)), 1e-6);
  sn_dict_release(expected);
  sn_dict_release(found);
}

/* Also where the statistics' old values are still held when the forward pass runs. A wait frees the checks' buffers
 * early, which moves others, so the warm-up has waits as the measurement does. */
TEST(steps_with_checks_reach_a_steady_state) {
  static const unsigned traits[] = {CHECKED, CHECKED | READS_LOSS, CHECKED | COMPILED};
  for (size_t i = 0; i < COUNT_OF(traits); i++) {
    run r = begin_run(traits[i]);
    sn_counters warm = {0};
    for (int step = 1; step <= 24; step++) {
      assert_ok(take_step(&r, 0, false));
      if (step % 6 == 0) warm = counters_at_rest();
    }
    for (int step = 0; step < 12; step++) assert_ok(take_step(&r, 0, false));
    assert_steady(&warm);
    if (traits[i] == CHECKED) assert_int_equal(counters_at_rest().plans_run - warm.plans_run, 12);
    sn_dict_release(end_run(&r));
  }
}

TEST(an_earlier_forward_pass_keeps_its_statistics) {
  run r = begin_run(0);
  loss_of(&r, 0, false);
  sn_scope *calibration = sn_scope_begin();
  loss_of(&r, 1, false);
  sn_scope_end(calibration);
  assert_ok(take_step(&r, 2, true));
  assert_error(sn_synchronize(DEVICE), SN_ERROR_INDEX, "index 3");
  assert_values(sn_module_tensor(r.model, "0.num_batches_tracked"), 0, 2);
  sn_dict_release(end_run(&r));
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(steps_with_checks_reach_a_steady_state),
                                      scoped_test(an_earlier_forward_pass_keeps_its_statistics)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
