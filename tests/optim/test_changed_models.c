/* What optimizers and averages do when their model changes under them. */
#include "support/scratch.h"

enum { WIDTH = 64 };

static sn_module *linear(int64_t out) { return sn_nn_linear(test_device(), WIDTH, out, NULL); }

static sn_module *network(void) {
  sn_manual_seed(1);
  return SN_SEQUENTIAL(linear(WIDTH), sn_nn_relu(), linear(2));
}

static void backward(sn_module *model) {
  sn_tensor *like = sn_module_tensor(model, "0.bias");
  sn_tensor *x = sn_ones(sn_device_of(like), SN_DIMS(1, WIDTH), sn_dtype_of(like));
  assert_ok(sn_backward(sn_sum(sn_forward(model, x), SN_ALL_AXES, false)));
}

static sn_tensor *head_bias(const sn_module *model) {
  return sn_to_device(sn_cast(sn_detach(sn_module_tensor(model, "2.bias")), SN_F32), test_device());
}

static void load_head_bias(sn_module *model, double value) {
  sn_dict *weights = sn_dict_new();
  assert_ok(sn_dict_set(weights, "2.bias", sn_full(test_device(), SN_DIMS(2), value, SN_F32)));
  assert_ok(sn_module_load_state_dict(model, weights, &(sn_load_options){.allow_missing = true}));
  sn_dict_release(weights);
}

static void replace_head(sn_module *model) { assert_ok(sn_module_replace(model, "2", linear(2))); }
static void remove_head(sn_module *model) { assert_ok(sn_module_replace(model, "2", sn_nn_identity())); }
static void add_layer(sn_module *model) { assert_ok(sn_module_replace(model, "1", linear(WIDTH))); }
static void change_activation(sn_module *model) { assert_ok(sn_module_replace(model, "1", sn_nn_identity())); }
static void add_lora(sn_module *model) { assert_ok(sn_module_add_lora(model, "2", 2, NULL)); }
static void quantize(sn_module *model) { assert_ok(sn_module_quantize(model, 8, WIDTH, NULL)); }
static void cast(sn_module *model) { assert_ok(sn_module_to_dtype(model, SN_F16)); }
static void load(sn_module *model) { load_head_bias(model, 3); }
static void freeze(sn_module *model) { assert_ok(sn_module_set_frozen(model, &(sn_selection){.names = "0.*"}, true)); }

static void widen(sn_module *model) {
  if (sn_device_has_dtype(test_device(), SN_F64)) assert_ok(sn_module_to_dtype(model, SN_F64));
}

static void move(sn_module *model) {
  sn_device *host = sn_device_open("cpu");
  assert_ok(sn_module_to_device(model, host));
  sn_device_close(host);
}

static void add_frozen_layer(sn_module *model) {
  add_layer(model);
  assert_ok(sn_module_set_frozen(sn_module_child(model, "1"), NULL, true));
}

static const struct {
  void (*change)(sn_module *model);
  const char *error; /* NULL if they follow */
} changes[] = {{replace_head, "new parameter \"2.weight\""},
               {add_layer, "new parameter \"1.weight\""},
               {add_lora, "new parameter \"2.lora_A.weight\""},
               {remove_head, "no longer has the parameter \"2.weight\""},
               {quantize, "no longer has the parameter \"0.weight\""},
               {change_activation, NULL},
               {add_frozen_layer, NULL},
               {cast, NULL},
               {widen, NULL},
               {move, NULL},
               {load, NULL},
               {freeze, NULL}};

static void check_refusal(sn_module *model, sn_optimizer *optimizer, sn_ema *ema, const char *error) {
  sn_scaler *scaler = sn_scaler_new(NULL);
  assert_error(sn_optimizer_step(optimizer), SN_ERROR_ARGUMENT, error);
  assert_error(sn_scaler_step(scaler, optimizer), SN_ERROR_ARGUMENT, error);
  assert_error(sn_ema_update(ema), SN_ERROR_ARGUMENT, error);
  assert_error(sn_ema_swap(ema), SN_ERROR_ARGUMENT, error);
  assert_error(sn_save_checkpoint("run.safetensors", &(sn_training_state){.model = model, .optimizer = optimizer}),
               SN_ERROR_ARGUMENT, error);
  sn_scaler_release(scaler);
}

/* The gradient of the head's bias is always 1, so with momentum the second step is 1.5 times the rate. */
static void check_following(sn_module *model, sn_optimizer *optimizer, sn_ema *ema, sn_tensor *average) {
  sn_tensor *expected = sn_sub_scalar(head_bias(model), 0.015);
  backward(model);
  assert_ok(sn_optimizer_step(optimizer));
  assert_close(head_bias(model), expected, 1e-3);
  assert_ok(sn_ema_update(ema));
  assert_ok(sn_ema_swap(ema));
  assert_close(head_bias(model), sn_lerp_scalar(average, expected, 0.5), 1e-3);
}

TEST(they_follow_the_model_or_name_the_change) {
  sn_group *group = sn_group_open(NULL);
  for (size_t i = 0; i < 2 * sizeof changes / sizeof *changes; i++) {
    sn_module *model = network();
    sn_optimizer *optimizer = sn_sgd(model, 0.01, 0, &(sn_sgd_options){.momentum = 0.5});
    if (i % 2) assert_ok(sn_optimizer_distribute(optimizer, group, NULL));
    backward(model);
    assert_ok(sn_optimizer_step(optimizer));
    sn_ema *ema = sn_ema_new(model, 0.5);
    sn_tensor *average = head_bias(model);
    assert_ok(sn_ema_update(ema));
    changes[i / 2].change(model);
    if (changes[i / 2].error)
      check_refusal(model, optimizer, ema, changes[i / 2].error);
    else
      check_following(model, optimizer, ema, average);
    sn_ema_release(ema);
    sn_optimizer_release(optimizer);
    sn_module_release(model);
  }
  sn_group_close(group);
}

TEST(an_optimizer_of_a_part_minds_only_that_part) {
  sn_module *model = network(), *body = sn_module_select(model, &(sn_selection){.except = "2.*"}),
            *head = sn_module_select(model, &(sn_selection){.names = "2.*"}),
            *whole = SN_SEQUENTIAL(sn_module_share(model));
  sn_optimizer *of_body = sn_sgd(body, 1, 0, NULL), *of_head = sn_sgd(head, 1, 0, NULL),
               *of_whole = sn_sgd(whole, 1, 0, NULL);
  sn_module_release(body);
  sn_module_release(whole);
  replace_head(model);
  assert_ok(sn_optimizer_step(of_body));
  assert_error(sn_optimizer_step(of_head), SN_ERROR_ARGUMENT, "\"2.weight\"");
  assert_error(sn_clip_grad_value(head, 1), SN_ERROR_ARGUMENT, "\"2.weight\"");
  assert_error(sn_optimizer_step(of_whole), SN_ERROR_ARGUMENT, "\"0.2.weight\"");
  add_frozen_layer(model);
  assert_ok(sn_optimizer_step(of_body));
  assert_ok(sn_module_set_frozen(model, NULL, false));
  assert_error(sn_optimizer_step(of_body), SN_ERROR_ARGUMENT, "\"1.weight\"");
  sn_module_release(model);
  assert_ok(sn_optimizer_step(of_head));
  sn_module_release(head);
  sn_optimizer_release(of_body);
  sn_optimizer_release(of_head);
  sn_optimizer_release(of_whole);
}

TEST(loaded_weights_are_not_pulled_back_to_the_old_ones) {
  sn_module *model = network();
  sn_optimizer *optimizer = sn_sgd(model, 0.01, 0, NULL);
  sn_ema *ema = sn_ema_new(model, 0.99);
  assert_ok(sn_optimizer_set_lookahead(optimizer, 2, 0.5));
  backward(model);
  assert_ok(sn_optimizer_step(optimizer));
  load_head_bias(model, 3);
  backward(model);
  assert_ok(sn_optimizer_step(optimizer));
  assert_values(head_bias(model), 1e-6, 2.995, 2.995);
  assert_ok(sn_ema_update(ema));
  assert_ok(sn_ema_swap(ema));
  assert_values(head_bias(model), 1e-6, 2.995, 2.995);
  load_head_bias(model, 5);
  assert_error(sn_ema_swap(ema), SN_ERROR_ARGUMENT, "loaded while the model held the averages");
  assert_values(head_bias(model), 0, 5, 5);
  sn_ema_release(ema);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(they_follow_the_model_or_name_the_change),
      scoped_test(an_optimizer_of_a_part_minds_only_that_part),
      scoped_test(loaded_weights_are_not_pulled_back_to_the_old_ones),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
