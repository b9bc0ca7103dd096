/* Users' functions: with rules of their own, and checkpointed. */
#include "support/ops.h"

typedef struct {
  int calls, releases;
  sn_tensor *weight, *captured, *counter, *gradient;
} context;

static void release(void *data) { ((context *)data)->releases++; }

static sn_tensor *rounded_product(sn_tensor *const *inputs, size_t count, void *data) {
  assert_int_equal(count, 2);
  assert_false(sn_grad_enabled());
  ((context *)data)->calls++;
  return sn_round(sn_mul(inputs[0], inputs[1]));
}

/* Pretends that the rounding is not there, and that the second input has no effect. */
static sn_status straight_through(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                                  sn_tensor **gradients, void *data) {
  const context *given = data;
  assert_int_equal(count, 2);
  assert_close(output, sn_round(sn_mul(inputs[0], inputs[1])), 0);
  if (given->calls > 100) return sn_fail(SN_ERROR_UNSUPPORTED, "too many calls");
  gradients[0] = given->gradient ? given->gradient : sn_mul(gradient, inputs[1]);
  return SN_OK;
}

static const sn_custom_op quantize = {"quantize", rounded_product, straight_through, release, {0}};

TEST(a_custom_rule_replaces_the_gradient) {
  context data = {0};
  sn_tensor *x = sn_variable(floats(1.2, 2.6)), *scale = sn_variable(floats(2, 3));
  sn_tensor *y = total(sn_square(sn_apply_custom(&quantize, LIST(x, scale), &data)));
  assert_values(y, 0, 4 + 64);
  sn_tensor *first = sn_derivative(y, x), *second = sn_derivative(total(first), x);
  assert_values(first, 0, 8, 48);
  assert_values(second, 0, 8, 18);
  assert_int_equal(data.releases, 0);
  assert_ok(sn_backward(y));
  assert_values(sn_grad(x), 0, 8, 48);
  assert_false(sn_has_grad(scale));
  assert_int_equal(data.calls, 1);
  assert_int_equal(data.releases, 1);
}

TEST(a_custom_context_is_released_once) {
  context data = {0};
  sn_tensor *x = floats(1);
  assert_values(sn_apply_custom(&quantize, LIST(x, x), &data), 0, 1);
  assert_int_equal(data.releases, 1);
  assert_error(sn_check(sn_apply_custom(&quantize, LIST(x, NULL), &data)), SN_ERROR_ARGUMENT, "quantize: tensor 1");
  assert_error(sn_check(sn_apply_custom(&(sn_custom_op){.release = release}, &x, 1, &data)), SN_ERROR_ARGUMENT,
               "apply_custom: forward or backward is NULL");
  assert_error(sn_check(sn_apply_custom(&(sn_custom_op){.reserved = {1}}, &x, 1, &data)), SN_ERROR_ARGUMENT,
               "reserved");
  assert_int_equal(data.releases, 3);
  sn_release(sn_apply_custom(&quantize, LIST(x, sn_variable(x)), &data));
  assert_int_equal(data.releases, 4);
}

TEST(a_rule_that_fails_changes_no_gradient) {
  context data = {.gradient = floats(1, 2, 3)};
  sn_tensor *x = sn_variable(floats(1)), *late = sn_variable(floats(2));
  sn_scope *attempts = sn_scope_begin();
  assert_error(sn_backward(sn_mul(sn_apply_custom(&quantize, LIST(x, x), &data), late)), SN_ERROR_SHAPE,
               "quantize: backward gave a gradient of shape [3] for input 0, of shape [1]");
  assert_error(sn_apply_step(NULL, NULL, 0), SN_ERROR_SHAPE, "quantize");
  data.calls = 100;
  assert_error(sn_backward(sn_mul(sn_apply_custom(&quantize, LIST(x, x), &data), late)), SN_ERROR_UNSUPPORTED,
               "quantize: backward failed: too many calls");
  assert_error(sn_apply_step(NULL, NULL, 0), SN_ERROR_UNSUPPORTED, "quantize");
  sn_scope_end(attempts);
  assert_false(sn_has_grad(x) || sn_has_grad(late));
  assert_int_equal(data.releases, 2);
}

static sn_tensor *noisy_layer(sn_tensor *const *inputs, size_t count, void *data) {
  context *layer = data;
  layer->calls++;
  sn_tensor *noise = sn_uniform(test_device(), SN_DIMS(3), 0.5, 1.5, SN_F32, NULL);
  sn_tensor *y = sn_tanh(sn_mul(sn_mul(inputs[0], noise), sn_add(layer->weight, layer->counter)));
  assert_ok(sn_assign(layer->counter, sn_add_scalar(layer->counter, 1)));
  assert_ok(sn_assign(noise, sn_add(noise, sn_detach(layer->counter))));
  return sn_mul(sn_mul(sn_mul(y, noise), layer->captured), inputs[count - 1]);
}

static sn_tensor *two_layers(sn_tensor *const *inputs, size_t count, void *data) {
  sn_tensor *hidden = sn_gradient_checkpoint(noisy_layer, inputs, count, data, NULL);
  return noisy_layer(&hidden, 1, data);
}

static sn_tensor *two_plain_layers(sn_tensor *const *inputs, size_t count, void *data) {
  sn_tensor *hidden = noisy_layer(inputs, count, data);
  return noisy_layer(&hidden, 1, data);
}

/* Everything observable about a training step: the loss, gradients of two orders, the counter and the next draw. */
static sn_tensor *observe(sn_function *function, bool checkpointed, context *data) {
  sn_manual_seed(11);
  sn_tensor *x = sn_variable(floats(0.1, -0.2, 0.3)), *source = sn_variable(floats(1, 2, 3));
  *data = (context){
      .weight = sn_variable(floats(0.5, 1, -1)), .captured = sn_add(sn_sin(source), x), .counter = sn_state(floats(0))};
  sn_tensor *inputs[] = {x, integers(1), x};
  sn_tensor *loss =
      total(checkpointed ? sn_gradient_checkpoint(function, inputs, 3, data, release) : function(inputs, 3, data));
  sn_tensor *second = sn_derivative(total(sn_square(sn_derivative(loss, x))), data->weight);
  assert_ok(sn_assign(data->weight, floats(9, 9, 9)));
  assert_ok(sn_backward(loss));
  return sn_cat(LIST(sn_unsqueeze(loss, 0), second, sn_grad(x), sn_grad(source), sn_grad(data->weight), data->weight,
                     data->counter, sn_uniform(test_device(), SN_DIMS(1), 0, 1, SN_F32, NULL)),
                0);
}

TEST(a_checkpoint_changes_nothing_observable) {
  context plain, saved;
  assert_close(observe(noisy_layer, true, &saved), observe(noisy_layer, false, &plain), 1e-6);
  assert_values(saved.counter, 0, 1);
  assert_true(saved.calls > 1);
  assert_int_equal(saved.releases, 1);
}

TEST(checkpoints_nest) {
  context plain, saved;
  assert_close(observe(two_layers, true, &saved), observe(two_plain_layers, false, &plain), 1e-6);
  assert_values(saved.counter, 0, 2);
}

/* Each takes `counter` in another way, and then changes it. */
static sn_tensor *counting(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *data) {
  const context *given = data;
  sn_tensor *factor = floats(0);
  double number = 0;
  switch (given->calls) {
  case 0: factor = sn_add(factor, given->counter); break;
  case 1: factor = sn_detach(sn_share(given->counter)); break;
  case 2: factor = sn_state(given->counter); break;
  case 3: assert_ok(sn_assign(factor, given->counter)); break;
  default: assert_ok(sn_item(given->counter, &number)); factor = floats(number);
  }
  assert_ok(sn_assign(given->counter, floats(7)));
  return sn_mul(sn_mul(sn_mul(inputs[0], factor), given->counter), given->captured);
}

TEST(a_checkpoint_winds_back_whatever_was_assigned) {
  for (int way = 0; way < 10; way++) {
    sn_tensor *x = sn_variable(floats(1)), *source = sn_variable(floats(2));
    context data = {
        .calls = way / 2, .counter = way % 2 ? sn_state(floats(3)) : floats(3), .captured = sn_square(source)};
    sn_tensor *y = sn_gradient_checkpoint(counting, &x, 1, &data, NULL);
    assert_ok(sn_assign(data.counter, floats(100)));
    assert_ok(sn_assign(data.captured, floats(-1)));
    assert_ok(sn_backward(y));
    assert_values(sn_cat(LIST(sn_grad(x), sn_grad(source), data.counter, data.captured), 0), 0, 84, 84, 100, -1);
    assert_false(sn_requires_grad(data.captured));
  }
}

static sn_tensor *scaled_by_a_reading(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *factor) {
  double number = 0;
  assert_ok(sn_read_end(sn_read_begin(factor), &number, 1, SN_F64));
  return sn_mul_scalar(inputs[0], number);
}

TEST(a_checkpoint_winds_back_what_it_only_began_to_read) {
  sn_tensor *x = sn_variable(floats(1)), *factor = sn_state(floats(3));
  assert_ok(sn_eval(&factor, 1));
  sn_tensor *y = sn_gradient_checkpoint(scaled_by_a_reading, &x, 1, factor, NULL);
  assert_ok(sn_assign(factor, floats(100)));
  assert_ok(sn_backward(y));
  assert_values(sn_grad(x), 0, 3);
}

static sn_tensor *first_input(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *data) {
  return ((context *)data)->calls++ ? NULL : inputs[0];
}

static sn_tensor *fickle(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *data) {
  return ((context *)data)->calls++ ? total(inputs[0]) : sn_square(inputs[0]);
}

TEST(odd_functions_are_handled) {
  context data = {0};
  sn_tensor *x = sn_variable(floats(1, 2));
  assert_ok(sn_backward(total(sn_gradient_checkpoint(first_input, &x, 1, &data, release))));
  assert_values(sn_grad(x), 0, 1, 1);
  assert_error(sn_check(sn_gradient_checkpoint(first_input, &x, 1, &data, release)), SN_ERROR_ARGUMENT,
               "checkpoint: the function returned NULL");
  assert_error(sn_check(sn_gradient_checkpoint(NULL, &x, 1, &data, release)), SN_ERROR_ARGUMENT,
               "checkpoint: function is NULL");
  assert_error(sn_check(sn_gradient_checkpoint(fickle, NULL, 0, &data, release)), SN_ERROR_ARGUMENT,
               "at least one input");
  assert_int_equal(data.releases, 4);
  data.calls = 0;
  assert_error(sn_check(sn_derivative(total(sn_gradient_checkpoint(fickle, &x, 1, &data, NULL)), x)), SN_ERROR_ARGUMENT,
               "checkpoint: the function gave f32 of shape [2] at first, and f32 of shape [] when run again");
}

static sn_tensor *block(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *weight) {
  sn_tensor *x = inputs[0];
  for (int i = 0; i < 6; i++) x = sn_tanh(sn_matmul(x, weight));
  return x;
}

static uint64_t peak_of_step(bool checkpointed, sn_tensor *x, sn_tensor *weight) {
  assert_ok(sn_zero_grad(weight));
  assert_ok(sn_synchronize(test_device()));
  assert_ok(sn_device_trim(test_device()));
  uint64_t before = counters_now().bytes_in_use;
  sn_scope *step = sn_scope_begin();
  for (int i = 0; i < 6; i++) {
    sn_scope *layer = sn_scope_begin();
    x = sn_scope_return(layer,
                        checkpointed ? sn_gradient_checkpoint(block, &x, 1, weight, NULL) : block(&x, 1, weight));
  }
  assert_ok(sn_backward(total(x)));
  sn_scope_end(step);
  assert_ok(sn_synchronize(test_device()));
  return counters_now().peak_bytes - before;
}

TEST(checkpoints_lower_the_peak_of_memory) {
  sn_manual_seed(12);
  /* Large enough that the activations, not a library's scratch, make up the peak. */
  sn_tensor *x = sn_normal(test_device(), SN_DIMS(65536, 16), 0, 1, SN_F32, NULL);
  sn_tensor *weight = sn_variable(sn_normal(test_device(), SN_DIMS(16, 16), 0, 0.25, SN_F32, NULL));
  assert_ok(sn_eval(LIST(x, weight)));
  uint64_t plain = peak_of_step(false, x, weight);
  sn_tensor *expected = sn_grad(weight);
  assert_in_range(peak_of_step(true, x, weight), 1, plain * 2 / 3);
  assert_close(sn_grad(weight), expected, 1e-4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_custom_rule_replaces_the_gradient),
      scoped_test(a_custom_context_is_released_once),
      scoped_test(a_rule_that_fails_changes_no_gradient),
      scoped_test(a_checkpoint_changes_nothing_observable),
      scoped_test(checkpoints_nest),
      scoped_test(a_checkpoint_winds_back_whatever_was_assigned),
      scoped_test(a_checkpoint_winds_back_what_it_only_began_to_read),
      scoped_test(odd_functions_are_handled),
      scoped_test(checkpoints_lower_the_peak_of_memory),
  };
  return run_fused_and_eager(tests);
}
