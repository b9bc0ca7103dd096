/* L-BFGS and the plateau schedule against PyTorch (see reference/lbfgs.py), each saved and loaded after every step. */
#include "support/scratch.h"
#include "support/training.h"

#include <math.h>

typedef struct {
  sn_tensor *parts[2];
  sn_module *model;
  sn_tensor *expected; /* the points to visit, or NULL */
  int64_t visits, fail_at;
} valley;

static valley valley_new(sn_dtype dtype) {
  valley own = {.parts = {sn_variable(tensor_of(SN_DIMS(2), dtype, VALUES(-1.2, 1))),
                          sn_variable(tensor_of(SN_DIMS(1), dtype, VALUES(0.5)))},
                .fail_at = -1};
  own.model = sn_nn_parameters(own.parts, 2);
  return own;
}

static sn_tensor *rosenbrock(void *context) {
  valley *own = context;
  sn_tensor *x = sn_cat(own->parts, 2, 0), *head = sn_slice(x, 0, 0, -1, 1);
  if (own->expected) assert_close(x, sn_select(own->expected, 0, own->visits), 1e-7);
  sn_tensor *climb = sn_mul_scalar(sn_square(sn_sub(sn_slice(x, 0, 1, SN_END, 1), sn_square(head))), 100);
  sn_tensor *loss = sn_sum(sn_add(climb, sn_square(sn_scalar_sub(1, head))), SN_ALL_AXES, false);
  return own->visits++ == own->fail_at ? sn_mul_scalar(loss, NAN) : loss;
}

/* Uses up `state`, and gives it back by way of a checkpoint. */
static sn_dict *saved_and_loaded(sn_dict *state) {
  sn_dict *loaded = sn_dict_new();
  assert_ok(sn_save_checkpoint("run.safetensors", &(sn_training_state){.extra = state}));
  assert_ok(sn_load_checkpoint("run.safetensors", &(sn_training_state){.extra = loaded}));
  sn_dict_release(state);
  return loaded;
}

static void require_f64(void) {
  if (!sn_device_has_dtype(test_device(), SN_F64)) {
    print_message("skipped: the device has no f64\n");
    skip();
  }
}

TEST(lbfgs_visits_pytorchs_points) {
  require_f64();
  const struct {
    const char *name;
    double rate;
    sn_lbfgs_options options;
  } cases[] = {{"plain", 0.5, {.max_iterations = 5}},
               {"search", 1, {.max_iterations = 12, .history = 3, .line_search = true}},
               {"timid", 0.001, {.max_iterations = 4, .max_evaluations = 30, .line_search = true}},
               {"bold", 30, {.max_iterations = 4, .max_evaluations = 30, .line_search = true}}};
  sn_dict *reference = reference_part("lbfgs", "lbfgs/");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    valley own = valley_new(SN_F64);
    own.expected = sn_dict_get(reference, cases[i].name);
    sn_dict *saved = NULL;
    for (int step = 0; step < 3; step++) {
      sn_lbfgs *lbfgs = sn_lbfgs_new(own.model, cases[i].rate, &cases[i].options);
      if (saved) assert_ok(sn_lbfgs_load_state_dict(lbfgs, saved));
      sn_dict_release(saved);
      assert_ok(sn_lbfgs_step(lbfgs, rosenbrock, &own, NULL));
      saved = saved_and_loaded(sn_lbfgs_state_dict(lbfgs));
      sn_lbfgs_release(lbfgs);
    }
    assert_int_equal(own.visits, sn_size(own.expected, 0));
    sn_dict_release(saved);
    sn_module_release(own.model);
  }
  sn_dict_release(reference);
}

TEST(the_line_search_backs_off_from_nan_and_finds_the_minimum) {
  valley own = valley_new(SN_F32);
  own.fail_at = 3;
  double loss = 0;
  sn_lbfgs *lbfgs = sn_lbfgs_new(own.model, 1, &(sn_lbfgs_options){.max_iterations = 100, .line_search = true});
  assert_ok(sn_lbfgs_step(lbfgs, rosenbrock, &own, &loss));
  assert_true(fabs(loss - 49.2) < 1e-4);
  assert_values(sn_cat(own.parts, 2, 0), 1e-3, 1, 1, 1);
  assert_false(sn_has_grad(own.parts[0]));
  /* With the first two frozen at 2, the last goes to their square. */
  assert_ok(sn_assign(own.parts[0], sn_full_like(own.parts[0], 2)));
  assert_ok(sn_set_requires_grad(own.parts[0], false));
  assert_ok(sn_lbfgs_step(lbfgs, rosenbrock, &own, NULL));
  assert_values(sn_cat(own.parts, 2, 0), 1e-3, 2, 2, 4);
  sn_lbfgs_release(lbfgs);
  sn_module_release(own.model);
}

TEST(a_failed_step_or_load_changes_nothing) {
  valley own = valley_new(SN_F32);
  sn_module *other = sn_nn_linear(test_device(), 3, 1, NULL);
  sn_lbfgs *lbfgs = sn_lbfgs_new(own.model, 0.5, &(sn_lbfgs_options){.max_iterations = 4}),
           *larger = sn_lbfgs_new(other, 1, NULL);
  assert_ok(sn_lbfgs_step(lbfgs, rosenbrock, &own, NULL));
  sn_dict *before = sn_lbfgs_state_dict(lbfgs);
  sn_tensor *weights = sn_cat(own.parts, 2, 0);
  own.fail_at = own.visits + 2;
  assert_error(sn_lbfgs_step(lbfgs, rosenbrock, &own, NULL), SN_ERROR_ARGUMENT, "nan");
  sn_dict *after = sn_lbfgs_state_dict(lbfgs);
  assert_same_dicts(after, before);
  assert_close(sn_cat(own.parts, 2, 0), weights, 0);
  assert_error(sn_lbfgs_load_state_dict(larger, before), SN_ERROR_SHAPE, "the model has 4 weights");
  assert_refused(sn_lbfgs_new(other, 1, &(sn_lbfgs_options){.history = -1}), SN_ERROR_ARGUMENT, "the history");
  sn_dict_release(before);
  sn_dict_release(after);
  sn_lbfgs_release(lbfgs);
  sn_lbfgs_release(larger);
  sn_module_release(other);
  sn_module_release(own.model);
}

TEST(plateaus_give_pytorchs_rates) {
  enum { EPOCHS = 20 };
  const struct {
    const char *name;
    sn_plateau_options options;
  } cases[] = {
      {"plain", {.maximize = false}},
      {"cooling", {.factor = 0.5, .cooldown = 2, .least_rate = 0.1, .threshold = 0.15, .absolute_threshold = true}},
      {"maximize", {.maximize = true, .factor = 0.5, .threshold = 0.21}}};
  require_f64();
  sn_dict *reference = reference_part("lbfgs", "plateau/");
  sn_module *model = sn_nn_linear(test_device(), 1, 1, NULL);
  double metrics[EPOCHS], rates[EPOCHS];
  assert_ok(sn_read(sn_dict_get(reference, "metrics"), metrics, EPOCHS, SN_F64));
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_ok(sn_read(sn_dict_get(reference, cases[i].name), rates, EPOCHS, SN_F64));
    sn_optimizer *sgd = sn_sgd(model, 1, 0, NULL);
    sn_plateau *plateau = sn_plateau_new(1, &cases[i].options);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
      sn_dict *saved = saved_and_loaded(sn_plateau_state_dict(plateau));
      sn_plateau_release(plateau);
      assert_ok(sn_plateau_load_state_dict(plateau = sn_plateau_new(1, &cases[i].options), saved));
      sn_dict_release(saved);
      assert_ok(sn_plateau_step(plateau, sgd, metrics[epoch]));
      assert_true(sn_optimizer_learning_rate(sgd, 0) == rates[epoch]);
    }
    sn_plateau_release(plateau);
    sn_optimizer_release(sgd);
  }
  assert_refused(sn_plateau_new(1, &(sn_plateau_options){.factor = 1}), SN_ERROR_ARGUMENT, "the factor");
  sn_module_release(model);
  sn_dict_release(reference);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(lbfgs_visits_pytorchs_points), scoped_test(the_line_search_backs_off_from_nan_and_finds_the_minimum),
      scoped_test(a_failed_step_or_load_changes_nothing), scratch_test(plateaus_give_pytorchs_rates)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
