/* Every optimizer against PyTorch over 20 steps, and resumed half way. See reference/optimizers.py. */
#include "support/training.h"

#include <math.h>

enum { STEPS = 20, RESUME_AT = 9 };

typedef struct {
  sn_module *model;
  sn_optimizer *optimizer;
  sn_ema *average;
  sn_scaler *scaler;
  double norm_limit, value_limit;
  int batches;
  double tolerance;
} trainer;

static sn_optimizer *scheduled(sn_optimizer *optimizer, sn_schedule *schedule) {
  assert_ok(sn_optimizer_set_schedule(optimizer, schedule));
  return optimizer;
}

static sn_optimizer *grouped(sn_module *model) {
  sn_optimizer *optimizer = sn_adamw(model, 0.01, 0.2, NULL);
  assert_ok(sn_optimizer_add_group(optimizer, &(sn_selection){.names = "1"}, 0.05, 0));
  return scheduled(optimizer, sn_schedule_cosine(STEPS, 0));
}

static sn_optimizer *looking_ahead(sn_optimizer *optimizer) {
  assert_ok(sn_optimizer_set_lookahead(optimizer, 4, 0.4));
  return optimizer;
}

/* Muon iterates in bf16, where the order of rounding shows: its 20 steps of 0.02 are each good to about 2%. */
/* clang-format off */
#define TRAINERS(CASE) \
  CASE(sgd, sn_sgd(model, 0.1, 0, NULL)) \
  CASE(sgd_momentum, sn_sgd(model, 0.1, 0.1, &(sn_sgd_options){.momentum = 0.9, .dampening = 0.3})) \
  CASE(sgd_nesterov, sn_sgd(model, 0.1, 0, &(sn_sgd_options){.momentum = 0.8, .nesterov = true})) \
  CASE(adam, sn_adam(model, 0.02, 0.1, NULL)) \
  CASE(adam_amsgrad, sn_adam(model, 0.02, 0, \
      &(sn_adam_options){.beta1 = SN_ZERO, .beta2 = 0.5, .epsilon = 1e-2, .amsgrad = true})) \
  CASE(adamw, sn_adamw(model, 0.02, 0.3, NULL)) \
  CASE(radam, sn_radam(model, 0.2, 0.1, NULL)) \
  CASE(rmsprop, sn_rmsprop(model, 0.01, 0, NULL)) \
  CASE(rmsprop_centered, sn_rmsprop(model, 0.01, 0.1, \
      &(sn_rmsprop_options){.alpha = 0.9, .epsilon = 1e-3, .momentum = 0.5, .centered = true})) \
  CASE(adagrad, sn_adagrad(model, 0.1, 0.1, &(sn_adagrad_options){.learning_rate_decay = 0.05, .initial_sum = 0.2})) \
  CASE(adadelta, sn_adadelta(model, 2, 0.1, NULL)) \
  CASE(lion, sn_lion(model, 0.01, 0.3, NULL)) \
  CASE(muon, sn_muon(model, 0.02, 0.1, NULL), .tolerance = 5e-3) \
  CASE(muon_full_precision, sn_muon(model, 0.02, 0.1, \
      &(sn_muon_options){.iterations = 3, .no_nesterov = true, .match_adamw = true, .full_precision = true})) \
  CASE(lookahead, looking_ahead(sn_adam(model, 0.02, 0, NULL))) \
  CASE(groups, grouped(model)) \
  CASE(one_cycle_adam, scheduled(sn_adam(model, 0.05, 0, NULL), sn_schedule_one_cycle(STEPS + 1, NULL))) \
  CASE(one_cycle_sgd, scheduled(sn_sgd(model, 0.1, 0, NULL), sn_schedule_one_cycle(STEPS + 1, NULL))) \
  CASE(clip_norm, sn_sgd(model, 0.1, 0, NULL), .norm_limit = 0.8) \
  CASE(clip_value, sn_sgd(model, 0.1, 0, NULL), .value_limit = 0.1) \
  CASE(accumulation, sn_sgd(model, 0.1, 0, &(sn_sgd_options){.momentum = 0.5}), .batches = 2) \
  CASE(average, sn_sgd(model, 0.1, 0, NULL), .average = sn_ema_new(model, 0.8)) \
  CASE(scaler, sn_adam(model, 0.02, 0, NULL), .value_limit = 0.1, \
      .scaler = sn_scaler_new(&(sn_scaler_options){.initial_scale = 1024, .growth_interval = 3}))
/* clang-format on */

static sn_module *new_model(const sn_dict *problem) {
  sn_tensor *weights[] = {sn_variable(sn_dict_get(problem, "0")), sn_variable(sn_dict_get(problem, "1"))};
  return sn_nn_parameters(weights, 2);
}

static void collect_gradients(const trainer *t, const sn_dict *problem, int step) {
  sn_tensor *x[2], *y[2], *second = sn_module_tensor(t->model, "1");
  size_t batches = t->batches ? (size_t)t->batches : 1;
  assert_ok(sn_split(sn_select(sn_dict_get(problem, "x"), 0, step), 0, NULL, batches, x));
  assert_ok(sn_split(sn_select(sn_dict_get(problem, "y"), 0, step), 0, NULL, batches, y));
  for (size_t i = 0; i < batches; i++) {
    sn_tensor *hidden = sn_tanh(sn_linear(x[i], sn_module_tensor(t->model, "0"), NULL));
    sn_tensor *loss =
        sn_mse_loss(sn_linear(hidden, step % 5 == 4 ? sn_detach(second) : second, NULL), y[i], SN_REDUCE_MEAN);
    assert_ok(
        sn_backward(t->scaler ? sn_scaler_scale(t->scaler, sn_mul_scalar(loss, step % 7 == 3 ? INFINITY : 1)) : loss));
  }
}

static void take_step(const trainer *t, const sn_dict *problem, int step) {
  sn_scope *scope = sn_scope_begin();
  collect_gradients(t, problem, step);
  if (t->scaler) assert_ok(sn_scaler_unscale(t->scaler, t->optimizer));
  if (t->norm_limit > 0) assert_ok(sn_check(sn_clip_grad_norm(t->model, t->norm_limit)));
  if (t->value_limit > 0) assert_ok(sn_clip_grad_value(t->model, t->value_limit));
  assert_ok(t->scaler ? sn_scaler_step(t->scaler, t->optimizer) : sn_optimizer_step(t->optimizer));
  if (t->scaler) assert_ok(sn_scaler_update(t->scaler));
  if (t->average) assert_ok(sn_ema_update(t->average));
  sn_scope_end(scope);
}

/* A row of the reference. */
static sn_tensor *outcome(const trainer *t) {
  if (t->average) assert_ok(sn_ema_swap(t->average));
  sn_tensor *parts[] = {sn_flatten(sn_module_tensor(t->model, "0"), 0, 1),
                        sn_flatten(sn_module_tensor(t->model, "1"), 0, 1),
                        sn_full(test_device(), SN_DIMS(1), sn_scaler_value(t->scaler), SN_F32)};
  if (t->average) assert_ok(sn_ema_swap(t->average));
  return sn_detach(sn_cat(parts, t->scaler ? 3 : 2, 0));
}

static void copy_state(const trainer *from, const trainer *to) {
  sn_dict *states[] = {sn_module_state_dict(from->model), sn_optimizer_state_dict(from->optimizer),
                       sn_ema_state_dict(from->average), sn_scaler_state_dict(from->scaler)};
  assert_ok(sn_module_load_state_dict(to->model, states[0], NULL));
  assert_ok(sn_optimizer_load_state_dict(to->optimizer, states[1]));
  if (to->average) assert_ok(sn_ema_load_state_dict(to->average, states[2]));
  if (to->scaler) assert_ok(sn_scaler_load_state_dict(to->scaler, states[3]));
  for (int i = 0; i < 4; i++) sn_dict_release(states[i]);
}

static void release(const trainer *t) {
  sn_module_release(t->model);
  sn_optimizer_release(t->optimizer);
  sn_ema_release(t->average);
  sn_scaler_release(t->scaler);
}

static void check_trainer(const char *name, trainer (*make)(sn_module *model)) {
  sn_dict *reference = reference_part("optimizers", ""), *problem = sn_dict_select(reference, "problem/");
  trainer unbroken = make(new_model(problem)), resumed = make(new_model(problem));
  if (!unbroken.optimizer) fail_test("%s", sn_last_error());
  for (int step = 0; step < STEPS; step++) {
    if (step == RESUME_AT) copy_state(&unbroken, &resumed);
    take_step(&unbroken, problem, step);
    assert_close(outcome(&unbroken), sn_select(sn_dict_get(reference, name), 0, step),
                 unbroken.tolerance > 0 ? unbroken.tolerance : 1e-5);
    if (step < RESUME_AT) continue;
    take_step(&resumed, problem, step);
    assert_close(outcome(&resumed), outcome(&unbroken), 0);
  }
  release(&unbroken);
  release(&resumed);
  sn_dict_release(problem);
  sn_dict_release(reference);
}

#define DEFINE(name, ...)                                                                                              \
  static trainer make_##name(sn_module *model) { return (trainer){.model = model, .optimizer = __VA_ARGS__}; }         \
  TEST(name##_matches_and_resumes) { check_trainer(#name, make_##name); }
TRAINERS(DEFINE)

#define LIST(name, ...) scoped_test(name##_matches_and_resumes),

int main(void) {
  const struct CMUnitTest tests[] = {TRAINERS(LIST)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
