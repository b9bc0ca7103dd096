/* What a training step promises: failures lose nothing, a steady step costs nothing, and mixed precision learns. */
#include "support/training.h"

#include <math.h>

#define DEVICE test_device()
enum { BATCH = 16, CLASSES = 4 };

static sn_module *model;
static sn_optimizer *adamw;

static int set_up(void **state) {
  test_begin_scope(state);
  sn_manual_seed(1);
  model = SN_SEQUENTIAL(sn_nn_linear(DEVICE, CLASSES, 32, NULL), sn_nn_layer_norm(DEVICE, SN_DIMS(32), NULL),
                        sn_nn_relu(), sn_nn_linear(DEVICE, 32, CLASSES, NULL));
  adamw = sn_adamw(model, 0.02, 0.01, NULL);
  return adamw ? 0 : -1;
}

static int tear_down(void **state) {
  sn_optimizer_release(adamw);
  sn_module_release(model);
  return test_end_scope(state);
}

/* The class is the position of the largest feature. The last label is `last_label` instead, unless that is negative. */
static sn_tensor *batch_loss(int last_label) {
  float features[BATCH][CLASSES];
  uint8_t labels[BATCH];
  for (int i = 0; i < BATCH; i++) {
    labels[i] = (uint8_t)(i % CLASSES);
    for (int j = 0; j < CLASSES; j++) features[i][j] = (float)(j == labels[i]) + 0.3F * sinf((float)(7 * i + j));
  }
  if (last_label >= 0) labels[BATCH - 1] = (uint8_t)last_label;
  sn_tensor *x = sn_from_data(DEVICE, features, SN_DIMS(BATCH, CLASSES), SN_F32);
  sn_dtype dtype = sn_dtype_of(sn_module_tensor(model, "0.weight"));
  return sn_cross_entropy(sn_forward(model, sn_cast(x, dtype)), sn_from_data(DEVICE, labels, SN_DIMS(BATCH), SN_U8),
                          NULL);
}

static sn_status train(int steps, int last_label) {
  sn_status status = SN_OK;
  for (int i = 0; status == SN_OK && i < steps; i++) {
    sn_scope *step = sn_scope_begin();
    sn_backward(batch_loss(last_label));
    status = sn_optimizer_step(adamw);
    sn_scope_end(step);
  }
  return status;
}

/* The weights and the moments, and with `counts` the step counts. */
static sn_dict *snapshot(bool counts) {
  sn_dict *all = sn_optimizer_state_dict(adamw), *weights = sn_module_state_dict(model);
  assert_ok(sn_dict_merge(all, "model.", weights));
  if (!counts) assert_true(sn_dict_remove(all, "steps"));
  sn_dict_release(weights);
  return all;
}

static void assert_unchanged_since(sn_dict *before) {
  sn_dict *now = snapshot(sn_dict_has(before, "steps"));
  assert_same_dicts(now, before);
  sn_dict_release(now);
  sn_dict_release(before);
}

static void assert_learned(void) { assert_values(batch_loss(-1), 0.05, 0); }

TEST(a_label_out_of_range_leaves_weights_and_moments) {
  assert_ok(train(3, -1));
  sn_dict *before = snapshot(false);
  sn_status status = train(1, CLASSES);
  assert_error(status != SN_OK ? status : sn_synchronize(DEVICE), SN_ERROR_INDEX, "range");
  assert_unchanged_since(before);
  assert_ok(train(40, -1));
  assert_learned();
}

TEST(a_label_out_of_range_spares_weights_that_are_updated_in_place) {
  assert_ok(train(6, -1));
  sn_tensor *copy = sn_add_scalar(sn_detach(sn_module_tensor(model, "0.weight")), 0);
  float before[32 * CLASSES], after[32 * CLASSES];
  assert_ok(sn_read(copy, before, sizeof before / sizeof *before, SN_F32));
  sn_release(copy);
  assert_error(train(1000, 200), SN_ERROR_INDEX, "range");
  (void)sn_synchronize(DEVICE); /* steps that were under way when the first was reported fail too */
  assert_ok(sn_read(sn_module_tensor(model, "0.weight"), after, sizeof after / sizeof *after, SN_F32));
  assert_memory_equal(after, before, sizeof before);
}

TEST(a_failed_backward_fails_the_step_and_clears_the_gradients) {
  assert_ok(train(2, -1));
  sn_dict *before = snapshot(true);
  assert_ok(sn_backward(batch_loss(-1)));
  sn_backward(sn_add(batch_loss(-1), sn_error(SN_ERROR_FILE, "no such batch")));
  assert_error(sn_optimizer_step(adamw), SN_ERROR_FILE, "no such batch");
  assert_false(sn_has_grad(sn_module_tensor(model, "0.weight")));
  assert_int_equal(sn_optimizer_step_count(adamw), 2);
  assert_unchanged_since(before);
  assert_ok(train(1, -1));
}

TEST(gradients_are_cleared_without_a_step) {
  assert_ok(train(2, -1));
  sn_dict *before = snapshot(true);
  assert_ok(sn_backward(batch_loss(-1)));
  assert_true(sn_has_grad(sn_module_tensor(model, "0.weight")));
  assert_ok(sn_optimizer_zero_grad(adamw));
  assert_false(sn_has_grad(sn_module_tensor(model, "0.weight")));
  assert_int_equal(sn_optimizer_step_count(adamw), 2);
  assert_unchanged_since(before);
}

TEST(a_changing_learning_rate_makes_no_new_plan_from_the_first_step) {
  assert_ok(sn_optimizer_set_schedule(adamw, sn_schedule_one_cycle(30, NULL)));
  assert_ok(sn_optimizer_add_group(adamw, &(sn_selection){.max_rank = 1}, 0.01, 0));
  assert_ok(train(1, -1));
  uint64_t plans = counters_at_rest().plans_built;
  assert_ok(train(4, -1));
  sn_counters before = counters_at_rest();
  assert_ok(train(20, -1));
  assert_int_equal(counters_at_rest().bytes_in_use, before.bytes_in_use);
  assert_steady(&before);
  assert_int_equal(counters_at_rest().plans_built, plans);
  assert_int_equal(counters_at_rest().plans_run - before.plans_run, 20);
}

TEST(every_optimizer_reaches_a_steady_state_with_clipping_and_an_average) {
  sn_module *matrices = sn_module_select(model, &(sn_selection){.min_rank = 2});
  assert_ok(sn_module_set_frozen(model, &(sn_selection){.max_rank = 1}, true));
  sn_optimizer *optimizers[] = {sn_sgd(model, 0.01, 0.1, &(sn_sgd_options){.momentum = 0.9}),
                                sn_radam(model, 0.01, 0, NULL),
                                sn_rmsprop(model, 0.01, 0, NULL),
                                sn_adagrad(model, 0.01, 0, NULL),
                                sn_adadelta(model, 1, 0, NULL),
                                sn_lion(model, 0.01, 0, NULL),
                                sn_muon(matrices, 0.01, 0.1, NULL)};
  sn_ema *average = sn_ema_new(model, 0.9);
  for (size_t i = 0; i < sizeof optimizers / sizeof(sn_optimizer *); i++) {
    assert_ok(sn_optimizer_set_schedule(optimizers[i], sn_schedule_cosine(10, 0)));
    sn_counters before = {0};
    for (int step = 0; step < 10; step++) {
      if (step == 4) before = counters_at_rest();
      sn_scope *scope = sn_scope_begin();
      assert_ok(sn_backward(batch_loss(-1)));
      assert_ok(sn_check(sn_clip_grad_norm(model, 1)));
      assert_ok(sn_optimizer_step(optimizers[i]));
      assert_ok(sn_ema_update(average));
      sn_scope_end(scope);
    }
    assert_int_equal(counters_at_rest().bytes_in_use, before.bytes_in_use);
    assert_steady(&before);
    assert_int_equal(counters_at_rest().plans_run - before.plans_run, 6);
    sn_optimizer_release(optimizers[i]);
  }
  sn_ema_release(average);
  sn_module_release(matrices);
}

TEST(frozen_parameters_stay_until_they_are_thawed) {
  sn_tensor *weight = sn_module_tensor(model, "0.weight"), *start = sn_detach(weight);
  assert_ok(sn_set_requires_grad(weight, false));
  sn_optimizer_release(adamw);
  adamw = sn_adamw(model, 0.02, 0, NULL);
  assert_ok(train(3, -1));
  assert_close(weight, start, 0);
  assert_ok(sn_set_requires_grad(weight, true));
  assert_ok(train(1, -1));
  /* Adam's first step, which this is for that parameter, moves by the learning rate. */
  assert_values(sn_max(sn_abs(sn_sub(weight, start)), SN_ALL_AXES, false), 1e-6, 0.02);
}

TEST(autocast_trains_f32_master_weights) {
  sn_scope *mixed = sn_scope_begin();
  assert_ok(sn_scope_set_autocast(mixed, SN_BF16));
  assert_int_equal(sn_dtype_of(sn_forward(model, sn_ones(DEVICE, SN_DIMS(1, CLASSES), SN_F32))), SN_BF16);
  assert_ok(sn_backward(batch_loss(-1)));
  assert_int_equal(sn_dtype_of(sn_grad(sn_module_tensor(model, "0.weight"))), SN_F32);
  assert_ok(train(40, -1));
  sn_scope_end(mixed);
  assert_int_equal(sn_dtype_of(sn_module_tensor(model, "0.weight")), SN_F32);
  assert_learned();
}

TEST(the_scaler_backs_off_until_f16_gradients_are_finite) {
  sn_scaler *scaler = sn_scaler_new(&(sn_scaler_options){.initial_scale = 0x1p26});
  for (int i = 0; i < 60; i++) {
    sn_scope *step = sn_scope_begin();
    assert_ok(sn_scope_set_autocast(step, SN_F16));
    assert_ok(sn_backward(sn_scaler_scale(scaler, batch_loss(-1))));
    assert_ok(sn_scaler_step(scaler, adamw));
    assert_ok(sn_scaler_update(scaler));
    sn_scope_end(step);
  }
  int skipped = 60 - (int)sn_optimizer_step_count(adamw);
  assert_in_range(skipped, 5, 15);
  assert_true(sn_scaler_value(scaler) == ldexp(1, 26 - skipped));
  assert_learned();
  assert_ok(sn_backward(sn_scaler_scale(scaler, batch_loss(-1))));
  assert_ok(sn_scaler_unscale(scaler, adamw));
  assert_error(sn_scaler_unscale(scaler, adamw), SN_ERROR_ARGUMENT, "already");
  sn_scaler_release(scaler);
}

TEST(a_model_converted_to_bf16_goes_on_with_f32_moments) {
  assert_ok(train(2, -1));
  assert_ok(sn_module_to_dtype(model, SN_BF16));
  assert_ok(train(40, -1));
  assert_learned();
  sn_dict *moments = sn_optimizer_state_dict(adamw);
  assert_int_equal(sn_dtype_of(sn_dict_get(moments, "0.weight.exp_avg_sq")), SN_F32);
  sn_dict_release(moments);
}

TEST(swapping_does_not_round_the_average_of_bf16_weights) {
  assert_ok(sn_module_to_dtype(model, SN_BF16));
  sn_ema *average = sn_ema_new(model, 0.99);
  assert_ok(train(1, -1));
  assert_ok(sn_ema_update(average));
  sn_dict *weights = snapshot(true), *before = sn_ema_state_dict(average);
  assert_ok(sn_ema_swap(average));
  assert_close(sn_module_tensor(model, "0.weight"), sn_cast(sn_dict_get(before, "0.weight"), SN_BF16), 0);
  assert_error(sn_ema_update(average), SN_ERROR_ARGUMENT, "swap them back");
  assert_ok(sn_ema_swap(average));
  assert_unchanged_since(weights);
  sn_dict *after = sn_ema_state_dict(average);
  assert_same_dicts(after, before);
  sn_dict_release(after);
  sn_dict_release(before);
  sn_ema_release(average);
}

TEST(a_wrong_state_is_refused_and_changes_nothing) {
  assert_ok(train(2, -1));
  sn_dict *old = sn_optimizer_state_dict(adamw);
  assert_ok(train(1, -1));
  sn_dict *before = snapshot(true);
  assert_true(sn_dict_remove(old, "3.bias.exp_avg"));
  assert_error(sn_optimizer_load_state_dict(adamw, old), SN_ERROR_ARGUMENT, "1 missing: 3.bias.exp_avg");
  assert_ok(sn_dict_set(old, "groups", tensor_of(SN_DIMS(2), SN_F32, VALUES(NAN, 0))));
  assert_error(sn_optimizer_load_state_dict(adamw, old), SN_ERROR_ARGUMENT, "groups must be finite");
  assert_ok(sn_dict_set(old, "steps", sn_ones(DEVICE, SN_DIMS(3), SN_F32)));
  assert_error(sn_optimizer_load_state_dict(adamw, old), SN_ERROR_SHAPE, "steps has 3 numbers but should have 7");
  assert_ok(sn_dict_set_metadata(old, "algorithm", "sgd"));
  assert_error(sn_optimizer_load_state_dict(adamw, old), SN_ERROR_ARGUMENT, "of sgd, not of adamw");
  assert_unchanged_since(before);
  sn_dict_release(old);
}

TEST(bad_settings_are_named) {
  const sn_status argument = SN_ERROR_ARGUMENT;
  assert_refused(sn_sgd(model, -1, 0, NULL), argument, "sgd: the learning rate must be finite and at least 0, not -1");
  assert_refused(sn_sgd(model, 1, 0, &(sn_sgd_options){.nesterov = true}), argument, "needs a momentum");
  assert_refused(sn_adam(model, 1, 0, &(sn_adam_options){.beta2 = 1}), argument, "below 1");
  assert_refused(sn_lion(model, 1, 0, &(sn_lion_options){.reserved = {[3] = 1}}), argument, "reserved");
  assert_refused(sn_muon(model, 1, 0, NULL), SN_ERROR_SHAPE, "0.bias has rank 1");
  assert_refused(sn_adamw(sn_module_child(model, "2"), 1, 0, NULL), argument, "ReLU has no parameters");
  assert_refused(sn_ema_new(model, 2), argument, "the decay");
  assert_error(sn_optimizer_add_group(adamw, &(sn_selection){.names = "head.*"}, 1, 0), argument, "head.*");
  assert_error(sn_optimizer_set_learning_rate(adamw, 1, 0.1), argument, "no group 1");
  assert_error(sn_optimizer_set_schedule(adamw, sn_schedule_cosine(0, 0)), argument, "schedule_cosine");
  assert_error(sn_check(sn_clip_grad_norm(model, NAN)), argument, "the limit");
  assert_error(sn_optimizer_step(NULL), argument, "NULL");
  assert_ok(sn_optimizer_set_learning_rate(adamw, 0, 0.5));
  assert_ok(sn_optimizer_set_schedule(adamw, sn_schedule_constant(0.5, SN_END)));
  assert_true(sn_optimizer_learning_rate(adamw, 0) == 0.25);
}

#define training_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      training_test(a_label_out_of_range_leaves_weights_and_moments),
      training_test(a_label_out_of_range_spares_weights_that_are_updated_in_place),
      training_test(a_failed_backward_fails_the_step_and_clears_the_gradients),
      training_test(gradients_are_cleared_without_a_step),
      training_test(a_changing_learning_rate_makes_no_new_plan_from_the_first_step),
      training_test(every_optimizer_reaches_a_steady_state_with_clipping_and_an_average),
      training_test(frozen_parameters_stay_until_they_are_thawed),
      training_test(autocast_trains_f32_master_weights),
      training_test(the_scaler_backs_off_until_f16_gradients_are_finite),
      training_test(a_model_converted_to_bf16_goes_on_with_f32_moments),
      training_test(swapping_does_not_round_the_average_of_bf16_weights),
      training_test(a_wrong_state_is_refused_and_changes_nothing),
      training_test(bad_settings_are_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
