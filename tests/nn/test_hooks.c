/* Modules with several inputs and outputs, and hooks on modules and on tensors. */
#include "support/ops.h"
#include "support/training.h"

#define DEVICE test_device()

/* a * b and a + b, times the setting. A missing b is an error. */
static sn_status pair_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs, const void *settings) {
  (void)module;
  if (!inputs[1]) return sn_fail(SN_ERROR_SHAPE, "b is missing");
  outputs[0] = sn_mul(inputs[0], inputs[1]);
  outputs[1] = sn_mul_scalar(sn_add(inputs[0], inputs[1]), settings ? *(const double *)settings : 1);
  return SN_OK;
}

static sn_module *pair(void) { return sn_module_end(sn_module_begin_many("Pair", pair_forward, 2, 2), NULL, 0); }

TEST(several_inputs_and_outputs) {
  sn_module *module = pair();
  sn_tensor *x[] = {floats(2), floats(3), floats(4)}, *y[3];
  size_t handles = sn_handle_count();
  assert_ok(sn_forward_many(module, x, 2, y, 2, &(double){10}));
  assert_int_equal(sn_handle_count(), handles + 2);
  assert_values(sn_cat(y, 2, 0), 0, 6, 50);
  assert_error(sn_check(sn_forward(module, x[0])), SN_ERROR_SHAPE, "b is missing");
  assert_error(sn_forward_many(module, x, 3, y, 2, NULL), SN_ERROR_ARGUMENT, "Pair number 2 and 2, not 3 and 2");
  assert_error(sn_forward_many(module, x, 2, y, 3, NULL), SN_ERROR_ARGUMENT, "not 2 and 3");
  assert_error(sn_check(y[2]), SN_ERROR_ARGUMENT, "not 2 and 3");
  assert_error(sn_forward_many(module, x, 0, y, 1, NULL), SN_ERROR_ARGUMENT, "empty");
  assert_error(sn_forward_many(module, LIST(x[0], sn_error(SN_ERROR_FILE, "cause")), y, 2, NULL), SN_ERROR_FILE,
               "cause");
  assert_error(sn_check(y[1]), SN_ERROR_FILE, "cause");
  assert_error(sn_forward_many(module, LIST(floats(1, 2), floats(1, 2, 3)), y, 2, NULL), SN_ERROR_SHAPE, "mul");
  sn_module_release(module);
  assert_refused(sn_module_end(sn_module_begin_many("Wide", pair_forward, 17, 1), NULL, 0), SN_ERROR_ARGUMENT,
                 "1 to 16");
}

typedef struct {
  double factor;
  int calls, releases;
  double gradients[2][2]; /* of the inputs and of the outputs */
} watcher;

static void count_release(void *context) { ((watcher *)context)->releases++; }

static sn_status double_input(sn_module *module, sn_tensor **inputs, size_t count, void *context) {
  (void)module, (void)context;
  inputs[count - 1] = sn_mul_scalar(inputs[count - 1], 2);
  return SN_OK;
}

static sn_status add_factor(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                            size_t output_count, void *context) {
  (void)module, (void)inputs, (void)input_count;
  watcher *w = context;
  w->calls++;
  outputs[output_count - 1] = sn_add_scalar(sn_mul_scalar(outputs[output_count - 1], 10), w->factor);
  return SN_OK;
}

TEST(forward_hooks_run_in_order_until_they_are_removed) {
  sn_module *module = pair();
  watcher first = {.factor = 1}, second = {.factor = 2};
  sn_module_hook hook = {.before = double_input, .after = add_factor, .release = count_release, .context = &first};
  assert_ok(sn_module_add_hook(module, "first", &hook));
  hook = (sn_module_hook){.after = add_factor, .release = count_release, .context = &second};
  assert_error(sn_module_add_hook(module, "first", &hook), SN_ERROR_ARGUMENT, "Pair already has a hook \"first\"");
  assert_int_equal(second.releases, 1);
  assert_ok(sn_module_add_hook(module, "second", &hook));
  sn_tensor *x[] = {floats(2), floats(3)}, *y[2];
  assert_ok(sn_forward_many(module, x, 2, y, 2, NULL));
  assert_values(sn_cat(y, 2, 0), 0, 12, 812);
  assert_ok(sn_module_remove_hook(module, "first"));
  assert_int_equal(first.releases, 1);
  assert_error(sn_module_remove_hook(module, "first"), SN_ERROR_ARGUMENT, "no hook \"first\"");
  assert_ok(sn_forward_many(module, x, 2, y, 2, NULL));
  assert_values(sn_cat(y, 2, 0), 0, 6, 52);
  sn_module_release(module);
  assert_int_equal(second.releases, 2);
}

static sn_status refuse_once(sn_module *module, sn_tensor **inputs, size_t count, void *context) {
  (void)inputs, (void)count;
  assert_ok(sn_module_remove_hook(module, "once"));
  assert_int_equal(((watcher *)context)->releases, 0);
  return sn_fail(SN_ERROR_FILE, "not today");
}

TEST(a_hook_may_fail_and_remove_itself) {
  sn_module *module = sn_nn_relu();
  watcher w = {0};
  assert_ok(sn_module_add_hook(module, "once",
                               &(sn_module_hook){.before = refuse_once, .release = count_release, .context = &w}));
  assert_error(sn_check(sn_forward(module, floats(1))), SN_ERROR_FILE, "the hook \"once\" failed: not today");
  assert_int_equal(w.releases, 1);
  assert_values(sn_forward(module, floats(1)), 0, 1);
  sn_module_release(module);
}

static sn_tensor *note_input(sn_module *module, size_t index, sn_tensor *gradient, void *context) {
  (void)module;
  assert_ok(sn_item(gradient, &((watcher *)context)->gradients[0][index]));
  return gradient;
}

static sn_tensor *scale_output(sn_module *module, size_t index, sn_tensor *gradient, void *context) {
  (void)module;
  watcher *w = context;
  assert_ok(sn_item(gradient, &w->gradients[1][index]));
  return sn_mul_scalar(gradient, w->factor);
}

TEST(gradient_hooks_see_and_replace_gradients) {
  sn_module *module = pair();
  watcher first = {.factor = 10}, second = {.factor = 1};
  sn_module_hook hook = {
      .output_gradient = scale_output, .input_gradient = note_input, .release = count_release, .context = &first};
  assert_ok(sn_module_add_hook(module, "first", &hook));
  hook.context = &second;
  assert_ok(sn_module_add_hook(module, "second", &hook));
  sn_scope *step = sn_scope_begin();
  sn_tensor *x[] = {sn_variable(floats(2)), sn_variable(floats(3))}, *y[2];
  assert_ok(sn_forward_many(module, x, 2, y, 2, NULL));
  sn_tensor *loss = total(sn_add(sn_add(y[0], x[0]), sn_add(y[1], y[1])));
  assert_ok(sn_derivatives(loss, NULL, x, 2, y));
  assert_values(sn_cat(y, 2, 0), 0, 51, 40);
  assert_memory_equal(first.gradients, ((double[]){50, 40, 1, 2}), sizeof first.gradients);
  assert_memory_equal(second.gradients, ((double[]){50, 40, 10, 20}), sizeof second.gradients);
  assert_ok(sn_module_remove_hook(module, "first"));
  sn_module_release(module);
  assert_values(sn_derivative(loss, x[0]), 0, 6);
  sn_scope_end(step);
  assert_int_equal(first.releases + second.releases, 2);
}

static sn_tensor *reverse(sn_tensor *gradient, void *context) {
  return ((watcher *)context)->factor != 0 ? sn_neg(gradient) : sn_cat(LIST(gradient, gradient), 0);
}

TEST(a_hook_on_a_tensor_gets_its_whole_gradient) {
  watcher w = {.factor = 1};
  sn_scope *step = sn_scope_begin();
  sn_tensor *x = sn_variable(floats(3, 4)), *y = sn_hook_gradient(x, reverse, &w, count_release);
  sn_tensor *loss = total(sn_add(sn_mul(y, y), x));
  assert_values(loss, 0, 32);
  assert_values(sn_derivative(loss, x), 0, -5, -7);
  w.factor = 0;
  assert_error(sn_check(sn_derivative(loss, x)), SN_ERROR_SHAPE, "hook_gradient");
  assert_error(sn_check(sn_hook_gradient(x, NULL, &w, count_release)), SN_ERROR_ARGUMENT, "hook is NULL");
  assert_values(sn_hook_gradient(integers(7), reverse, &w, count_release), 0, 7);
  assert_int_equal(w.releases, 2);
  sn_scope_end(step);
  assert_int_equal(w.releases, 3);
}

static sn_status run_module(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *module) {
  return sn_forward_many(module, inputs, count, outputs, 1, NULL);
}

TEST(a_compiled_function_notices_hooks_and_they_outlast_a_replacement) {
  sn_module *model = SN_SEQUENTIAL(sn_nn_relu());
  sn_compiled *compiled = sn_compile(run_module, 1, model, NULL);
  watcher w = {.factor = 1};
  const double expected[] = {0, 1, 1, -19, -2};
  for (int round = 0; round < 5; round++) {
    sn_module *child = sn_module_child(model, "0");
    if (round == 1) assert_ok(sn_module_add_hook(child, "h", &(sn_module_hook){.after = add_factor, .context = &w}));
    if (round == 3) assert_ok(sn_module_replace(model, "0", sn_nn_identity()));
    if (round == 4) assert_ok(sn_module_remove_hook(child, "h"));
    sn_tensor *y = NULL;
    assert_ok(sn_compiled_call(compiled, LIST(floats(-2)), &y));
    assert_values(y, 0, expected[round]);
  }
  assert_int_equal(w.calls, 2);
  sn_compiled_release(compiled);
  sn_module_release(model);
}

TEST(layers_with_calls_of_their_own_run_each_hook_once) {
  static const char *const names[] = {"0",
                                      "0.encoder",
                                      "0.encoder.layers.0",
                                      "0.encoder.layers.0.self_attn",
                                      "0.decoder",
                                      "0.decoder.layers.0",
                                      "0.decoder.layers.0.multihead_attn",
                                      "1",
                                      "2"};
  enum { COUNT = sizeof names / sizeof *names };
  sn_module *all =
      SN_SEQUENTIAL(sn_nn_transformer(DEVICE, 2, 1, 1, 1, &(sn_nn_transformer_options){.feedforward_width = 2}),
                    sn_nn_lstm(DEVICE, 2, 2, NULL), sn_nn_embedding_bag(DEVICE, 2, 2, NULL));
  watcher watchers[COUNT] = {{0}};
  for (int i = 0; i < COUNT; i++)
    assert_ok(sn_module_add_hook(sn_module_child(all, names[i]), "h",
                                 &(sn_module_hook){.after = add_factor, .context = &watchers[i]}));
  sn_tensor *x = sn_ones(DEVICE, SN_DIMS(1, 2, 2), SN_F32), *y[3];
  assert_ok(sn_check(sn_forward_transformer(sn_module_child(all, "0"), x, x, NULL, NULL, NULL)));
  assert_ok(sn_check(sn_forward_recurrent(sn_module_child(all, "1"), x, NULL, NULL, NULL)));
  assert_ok(sn_check(sn_forward_bags(sn_module_child(all, "2"), integers(0, 1), integers(0), NULL)));
  for (int i = 0; i < COUNT; i++) assert_int_equal(watchers[i].calls, 1);
  assert_ok(sn_forward_many(sn_module_child(all, "0"), LIST(x, x), y, 1, NULL));
  assert_ok(sn_forward_many(sn_module_child(all, "1"), &x, 1, y, 3, NULL));
  assert_ok(sn_check(sn_forward(sn_module_child(all, "2"), sn_unsqueeze(integers(0, 1), 0))));
  for (int i = 0; i < COUNT; i++) assert_int_equal(watchers[i].calls, 2);
  sn_module_release(all);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(several_inputs_and_outputs),
                                     scoped_test(forward_hooks_run_in_order_until_they_are_removed),
                                     scoped_test(a_hook_may_fail_and_remove_itself),
                                     scoped_test(gradient_hooks_see_and_replace_gradients),
                                     scoped_test(a_hook_on_a_tensor_gets_its_whole_gradient),
                                     scoped_test(a_compiled_function_notices_hooks_and_they_outlast_a_replacement),
                                     scoped_test(layers_with_calls_of_their_own_run_each_hook_once)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
