/* Forward mode, vmap and what is made of them: known values, how they compose, and what they refuse. */
#include "support/ops.h"

/* Defines a function of the tensors `x` and `context`, which has one output. */
#define FUNCTION(name, expression)                                                                                     \
  static sn_status name(__attribute__((unused)) sn_tensor *const *x, __attribute__((unused)) size_t count,             \
                        sn_tensor **y, __attribute__((unused)) void *context) {                                        \
    *y = expression;                                                                                                   \
    return SN_OK;                                                                                                      \
  }

static sn_tensor *mapped_along(sn_traced_function *function, void *context, const int *axes, sn_tensor *const *x,
                               size_t count) {
  sn_tensor *y = NULL;
  sn_vmap(function, context, x, axes, count, &y, 1);
  return y;
}

#define mapped(function, context, ...) mapped_along(function, context, NULL, LIST(__VA_ARGS__))
#define AXES(...) ((const int[]){__VA_ARGS__})

static sn_tensor *tangent_of(sn_tensor *y, sn_tensor *x, sn_tensor *v) {
  sn_jvp(&y, 1, &x, &v, 1, &y);
  return y;
}

static sn_tensor *cube(sn_tensor *x) { return sn_pow_scalar(x, 3); }

FUNCTION(product, sn_mul(x[0], x[1]))
FUNCTION(identity, x[0])
FUNCTION(from_outside, context)
FUNCTION(weighted, sn_tanh(sn_matmul(x[0], context)))

TEST(forward_mode_gives_tangents) {
  sn_tensor *x = sn_variable(floats(1, 2)), *w = sn_track(floats(3, 4)), *tangents[3];
  sn_tensor *outputs[] = {sn_mul(cube(x), w), total(x), floats(7)};
  assert_ok(sn_jvp(outputs, 3, (sn_tensor *[]){x, w}, LIST(floats(1, 10), floats(2, 0)), tangents));
  assert_values(tangents[0], 1e-6, 11, 480);
  assert_values(tangents[1], 0, 11);
  assert_values(tangents[2], 0, 0);
  assert_false(sn_has_grad(x));
  /* A branch that is not taken leaves no NaN, as it would in reverse mode. */
  x = sn_track(floats(-1, 4));
  assert_values(tangent_of(sn_where(sn_greater_scalar(x, 0), sn_sqrt(x), x), x, floats(1, 1)), 1e-6, 1, 0.25);
}

TEST(forward_mode_composes) {
  sn_tensor *x = sn_variable(floats(1, 2)), *v = sn_variable(floats(3, 5));
  sn_tensor *first = tangent_of(cube(x), x, v);
  assert_values(tangent_of(first, x, v), 1e-6, 54, 300);
  assert_values(tangent_of(sn_derivative(total(cube(x)), x), x, v), 1e-6, 18, 60);
  assert_ok(sn_backward(total(first)));
  assert_values(sn_grad(x), 1e-6, 18, 60);
  assert_values(sn_grad(v), 1e-6, 3, 12);
}

TEST(a_tracked_tensor_passes_gradients_on) {
  sn_tensor *w = sn_variable(floats(2)), *x = sn_track(w), *y = sn_mul(sn_square(x), w);
  assert_values(sn_derivative(y, x), 0, 8);
  assert_values(sn_derivative(y, w), 0, 12);
}

TEST(jacobians_and_hessians_are_right) {
  sn_tensor *x = sn_variable(floats(1, 2, 3));
  sn_tensor *y = sn_mul(sn_slice(x, 0, 0, 2, 1), sn_square(sn_select(x, 0, 2)));
  for (int forward = 0; forward < 2; forward++) {
    sn_tensor *(*jacobian)(sn_tensor *, sn_tensor *) = forward ? sn_jacobian_forward : sn_jacobian;
    assert_close(jacobian(y, x), matrix(2, 3, 9, 0, 6, 0, 9, 12), 1e-6);
    assert_shape(jacobian(jacobian(y, x), x), 2, 3, 3);
    assert_values(sn_derivative(total(jacobian(y, x)), x), 1e-6, 6, 6, 18);
    assert_values(jacobian(floats(1), x), 0, 0, 0, 0);
    assert_shape(jacobian(sn_slice(y, 0, 0, 0, 1), x), 0, 3);
  }
  sn_tensor *loss = total(y), *result = NULL;
  assert_ok(sn_hvp(loss, &x, &x, 1, &result));
  assert_values(result, 1e-6, 18, 18, 36);
  sn_scope_set_grad(sn_scope_begin(), false);
  assert_close(sn_hessian(loss, x), matrix(3, 3, 0, 0, 6, 0, 0, 6, 6, 6, 6), 1e-6);
  assert_ok(sn_hvp(loss, &x, LIST(floats(1, 0, 1)), &result));
  assert_values(result, 1e-6, 6, 6, 12);
  assert_false(sn_requires_grad(result));
}

TEST(vmap_takes_any_axis_and_any_number_of_examples) {
  sn_tensor *a = sn_variable(matrix(2, 3, 1, 2, 3, 4, 5, 6)), *b = sn_variable(floats(10, 100));
  assert_close(mapped_along(product, NULL, AXES(-1, SN_UNMAPPED), LIST(a, b)), matrix(3, 2, 10, 400, 20, 500, 30, 600),
               0);
  assert_values(sn_derivative(total(mapped(identity, NULL, a)), a), 0, 1, 1, 1, 1, 1, 1);
  assert_values(sn_derivative(total(mapped(from_outside, b, a)), b), 0, 2, 2);
  sn_tensor *one = sn_slice(a, 1, 0, 1, 1), *none = sn_slice(a, 1, 0, 0, 1);
  assert_close(mapped_along(product, NULL, AXES(1, SN_UNMAPPED), LIST(one, b)), matrix(1, 2, 10, 400), 0);
  sn_tensor *empty = mapped_along(weighted, b, AXES(1), LIST(none));
  assert_shape(empty, 0);
  assert_values(sn_derivative(total(empty), b), 0, 0, 0);
  assert_shape(mapped(product, NULL, none, none), 2, 0);
  assert_false(sn_requires_grad(mapped(identity, NULL, floats(1))));
}

FUNCTION(outer_product, mapped_along(product, NULL, AXES(0, SN_UNMAPPED), LIST(context, x[0])))
FUNCTION(weighted_rows, mapped(weighted, context, x[0]))
FUNCTION(slope_of_cube, tangent_of(cube(context), context, x[0]))
FUNCTION(own_hessian, sn_hessian(total(cube(x[0])), x[0]))

TEST(vmap_composes) {
  sn_tensor *a = sn_variable(floats(1, 2, 3)), *b = sn_variable(floats(10, 100));
  assert_close(mapped(outer_product, a, b), matrix(2, 3, 10, 20, 30, 100, 200, 300), 0);
  assert_values(mapped(slope_of_cube, b, matrix(2, 2, 1, 0, 0, 2)), 1e-6, 300, 0, 0, 60000);
  assert_values(mapped(own_hessian, NULL, sn_track(matrix(2, 2, 1, 2, 3, 4))), 1e-6, 6, 0, 0, 12, 18, 0, 0, 24);

  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(2, 3, 4))), *w = sn_variable(random_tensor(SN_DIMS(4, 2)));
  sn_tensor *nested = mapped(weighted_rows, w, x), *plain = sn_tanh(sn_matmul(x, w));
  assert_close(nested, plain, 1e-5);
  assert_close(tangent_of(nested, w, w), tangent_of(plain, w, w), 1e-5);
  assert_close(sn_jacobian(nested, x), sn_jacobian_forward(plain, x), 1e-5);
  assert_close(sn_hessian(total(nested), w), sn_hessian(total(plain), w), 1e-4);
  sn_tensor *expected = sn_derivative(total(plain), w);
  assert_ok(sn_backward(total(nested)));
  assert_close(sn_grad(w), expected, 1e-5);
}

static sn_tensor *class_loss(sn_tensor *const *example, __attribute__((unused)) size_t count, void *model) {
  return sn_cross_entropy(sn_forward(model, sn_unsqueeze(example[0], 0)), sn_unsqueeze(example[1], 0), NULL);
}

TEST(per_example_gradients_are_those_of_a_loop) {
  sn_module *model = sn_nn_linear(test_device(), 4, 3, NULL);
  sn_tensor *weights[] = {sn_module_tensor(model, "weight"), sn_module_tensor(model, "bias")}, *gradients[2];
  sn_tensor *x = random_tensor(SN_DIMS(3, 4)), *labels = integers(2, 0, 2);
  sn_scope *plain = sn_scope_begin();
  sn_scope_set_grad(plain, false);
  assert_ok(sn_per_example_gradients(class_loss, model, LIST(x, labels), weights, 2, gradients));
  sn_scope_set_grad(plain, true);
  for (int i = 0; i < 3; i++) {
    sn_tensor *loss = class_loss(LIST(sn_select(x, 0, i), sn_select(labels, 0, i)), model);
    for (int k = 0; k < 2; k++) assert_close(sn_select(gradients[k], 0, i), sn_derivative(loss, weights[k]), 1e-5);
  }
  sn_module_release(model);
}

FUNCTION(looked_up, sn_matmul(sn_embedding(x[0], context, NULL), sn_transpose(context, 0, 1)))

TEST(a_shared_weight_is_not_copied_for_each_example) {
  sn_scope_set_eager(sn_scope_begin(), false);
  sn_tensor *table = sn_variable(random_tensor(SN_DIMS(256, 256)));
  sn_tensor *index = sn_randint(test_device(), SN_DIMS(128, 1), 0, 256, SN_I64, NULL);
  assert_ok(sn_device_trim(test_device()));
  sn_counters before = counters_now();
  sn_tensor *gradient = sn_derivative(total(sn_sin(mapped(looked_up, table, index))), table), *plain = NULL;
  assert_ok(sn_eval(&gradient, 1));
  assert_true(counted(before, peak_bytes) < 128 * 256 * 256 * sizeof(float) / 4);
  assert_true(counted(before, kernels_run) < 20);
  looked_up(&index, 1, &plain, table);
  assert_close(gradient, sn_derivative(total(sn_sin(plain)), table), 1e-2);
}

static sn_tensor *dropped(sn_tensor *const *x, __attribute__((unused)) size_t count,
                          __attribute__((unused)) void *context) {
  return sn_dropout(x[0], 0.5, NULL);
}

FUNCTION(noise, sn_uniform(test_device(), SN_SCALAR, 0, 1, SN_F32, NULL))
FUNCTION(nested_noise, mapped(noise, NULL, x[0]))
FUNCTION(checkpointed_dropout, sn_gradient_checkpoint(dropped, x, 1, NULL, NULL))
FUNCTION(dropped_attention, sn_attention(context, context, x[0], &(sn_attention_options){.dropout = 0.5}))

static sn_tensor *mapped_dropout(sn_tensor *const *x, __attribute__((unused)) size_t count, void *context) {
  return mapped(checkpointed_dropout, context, x[0]);
}

static bool differ(sn_tensor *a, sn_tensor *b) { return item_of(sn_any(sn_not_equal(a, b), SN_ALL_AXES, false)) != 0; }

TEST(each_example_draws_its_own_numbers) {
  sn_manual_seed(0);
  sn_tensor *ones = sn_variable(sn_ones(test_device(), SN_DIMS(4, 16), SN_F32));
  sn_tensor *sorted = sn_sort(sn_flatten(mapped(nested_noise, NULL, ones), 0, 1), 0, false);
  assert_values(total(sn_equal(sn_slice(sorted, 0, 1, SN_END, 1), sn_slice(sorted, 0, 0, -1, 1))), 0, 0);
  assert_values(sn_mean(sorted, SN_ALL_AXES, false), 0.1, 0.5);

  /* Dropout of ones is its own gradient, if a second run draws what the first did. */
  sn_tensor *y = sn_gradient_checkpoint(mapped_dropout, &ones, 1, NULL, NULL);
  assert_true(differ(sn_select(y, 0, 0), sn_select(y, 0, 1)));
  assert_close(sn_derivative(total(y), ones), y, 0);
  assert_close(sn_sum(sn_jacobian(y, ones), SN_DIMS(2, 3), false), y, 0);
  y = sn_gradient_checkpoint(dropped, &ones, 1, NULL, NULL);
  assert_close(sn_sum(sn_jacobian(y, ones), SN_DIMS(2, 3), false), y, 0);

  /* Attention is linear in its values, whose gradient comes from a kernel or from the composition. */
  sn_tensor *values = sn_variable(sn_ones(test_device(), SN_DIMS(2, 1, 1, 8, 8), SN_F32));
  y = mapped(dropped_attention, random_tensor(SN_DIMS(1, 1, 8, 8)), values);
  assert_true(differ(sn_select(y, 0, 0), sn_select(y, 0, 1)));
  assert_close(total(sn_derivative(total(y), values)), total(y), 1e-5);
  assert_ok(sn_backward(total(y)));
  assert_close(total(sn_grad(values)), total(y), 1e-5);
}

FUNCTION(picked, sn_index_select(context, 0, sn_cast(x[0], SN_I64)))
FUNCTION(picked_rows, mapped(picked, context, x[0]))
FUNCTION(picked_and_forgotten, (sn_index_select(context, 0, x[0]), x[0]))

TEST(a_bad_index_in_any_example_is_reported) {
  sn_tensor *table = sn_variable(floats(10, 20, 30));
  float out[4];
  assert_values(mapped(picked_rows, table, matrix(2, 2, 0, 2, 1, 1)), 0, 10, 30, 20, 20);
  sn_tensor *bad = mapped(picked_rows, table, matrix(2, 2, 0, 2, 7, 1));
  assert_error(sn_read(bad, out, 4, SN_F32), SN_ERROR_INDEX, "index_select: index 7 is out of range for size 3");
  assert_error(sn_read(sn_derivative(total(bad), table), out, 3, SN_F32), SN_ERROR_INDEX, "index 7");
  assert_error(sn_read(mapped(identity, NULL, bad), out, 4, SN_F32), SN_ERROR_INDEX, "index 7");
  assert_shape(mapped(picked, table, sn_zeros(test_device(), SN_DIMS(0, 2), SN_F32)), 0, 2);
  assert_values(mapped(picked_and_forgotten, table, integers(1, 9)), 0, 1, 9);
  assert_error(sn_synchronize(test_device()), SN_ERROR_INDEX, "index 9");
}

FUNCTION(noisy_pick,
         sn_add(sn_index_select(context, 0, x[0]), sn_uniform(test_device(), SN_DIMS(1), 0, 0.1, SN_F32, NULL)))
FUNCTION(noisy_picks, mapped(noisy_pick, context, x[0]))

static sn_tensor *called(sn_compiled *compiled, sn_tensor *x) {
  sn_compiled_call(compiled, &x, 1, &x);
  return x;
}

FUNCTION(through_compiled, called(context, x[0]))

TEST(vmap_works_inside_and_around_a_compiled_function) {
  sn_tensor *table = sn_variable(floats(10, 20, 30));
  sn_compiled *compiled = sn_compile(noisy_picks, 1, table, NULL);
  sn_tensor *first = called(compiled, integers(2, 2, 0));
  assert_values(first, 0.01, 30, 30, 10);
  assert_true(differ(sn_select(first, 0, 0), sn_select(first, 0, 1)));
  assert_true(differ(first, called(compiled, integers(2, 2, 0))));
  assert_values(sn_derivative(total(first), table), 0, 1, 0, 2);
  assert_ok(sn_assign(table, floats(40, 50, 60)));
  assert_values(called(compiled, integers(1, 2, 0)), 0.01, 50, 60, 40);
  assert_values(mapped(through_compiled, compiled, tensor_of(SN_DIMS(2, 1), SN_I64, VALUES(0, 1))), 0.01, 40, 50);
  float out[3];
  assert_error(sn_read(called(compiled, integers(1, 5, 0)), out, 3, SN_F32), SN_ERROR_INDEX, "index 5");
  sn_compiled_release(compiled);
}

static sn_tensor *rounded(sn_tensor *const *x, __attribute__((unused)) size_t count,
                          __attribute__((unused)) void *context) {
  return sn_round(x[0]);
}

/* With a context, it cuts the gradient off from the one that it is given. */
static sn_status times_input(sn_tensor *gradient, sn_tensor *const *x, __attribute__((unused)) size_t count,
                             __attribute__((unused)) sn_tensor *y, sn_tensor **gradients, void *context) {
  gradients[0] = sn_mul(context ? sn_detach(gradient) : gradient, x[0]);
  return SN_OK;
}

static const sn_custom_op rounding = {"rounding", rounded, times_input, NULL, {0}};
FUNCTION(own_rule, sn_apply_custom(&rounding, x, 1, NULL))

TEST(a_users_rule_holds_under_both) {
  sn_tensor *x = sn_variable(floats(1.25, 2.5));
  assert_values(sn_derivative(total(mapped(own_rule, NULL, x)), x), 0, 1.25, 2.5);
  assert_values(tangent_of(sn_apply_custom(&rounding, &x, 1, NULL), x, floats(2, 4)), 0, 2.5, 10);
  assert_error(sn_check(tangent_of(sn_apply_custom(&rounding, &x, 1, x), x, x)), SN_ERROR_UNSUPPORTED,
               "rounding: forward mode needs backward");
}

static sn_status double_on_cpu(const sn_kernel_arguments *call) {
  *(float *)call->outputs[0].data = 2 * *(const float *)call->inputs[0].data;
  return SN_OK;
}

static sn_tensor *doubled(sn_tensor *x, bool ordered) {
  const char *body = "if (thread_x == 0) { y[0] = x[0] + x[0]; }";
  const sn_kernel_operand operands[] = {{.name = "x"}, {.name = "y", .like = "x"}};
  sn_kernel_definition definition = {.name = "twice", .inputs = operands, .input_count = 1, .outputs = operands + 1};
  definition.output_count = 1;
  definition.cpu = double_on_cpu;
  definition.cuda.body = definition.wgsl.body = definition.metal.body = body;
  definition.ordered = ordered;
  sn_kernel *kernel = sn_kernel_new(&definition);
  sn_kernel_call(kernel, &x, 1, NULL, &x);
  sn_kernel_release(kernel);
  return x;
}

FUNCTION(own_kernel, doubled(x[0], context != NULL))

TEST(a_users_kernel_runs_for_each_example) {
  sn_tensor *x = sn_variable(floats(1, 2, 3)), *y = mapped(own_kernel, NULL, x);
  assert_values(y, 0, 2, 4, 6);
  assert_error(sn_check(tangent_of(y, x, x)), SN_ERROR_UNSUPPORTED, "the kernel has no gradient rule");
  assert_error(sn_check(mapped(own_kernel, x, x)), SN_ERROR_ARGUMENT, "under vmap cannot call an ordered kernel");
}

FUNCTION(reading, (sn_item(x[0], &(double){0}), x[0]))
FUNCTION(assigning, (sn_assign(context, x[0]), x[0]))
FUNCTION(collecting, (sn_backward(sn_mul(x[0], context)), x[0]))
FUNCTION(widest, total(sn_reshape(x[0], SN_DIMS(1, 1, 1, 1, 1, 1, 1, 1))))
FUNCTION(gradient_of_weight, sn_derivative(sn_mul(x[0], context), context))
FUNCTION(escaping, *(sn_tensor **)context = sn_keep(sn_neg(x[0])))
FUNCTION(forgetful, NULL)

TEST(what_cannot_be_done_is_refused) {
  sn_tensor *x = floats(1, 2), *w = sn_variable(total(x)), *kept = NULL,
            *wide = sn_ones(test_device(), SN_DIMS(1, 1, 1, 1, 1), SN_F32);
  wide = sn_track(wide);
  const struct {
    sn_tensor *result;
    sn_status status;
    const char *text;
  } cases[] = {
      {mapped(reading, NULL, x), SN_ERROR_ARGUMENT, "under vmap cannot read data"},
      {mapped(assigning, w, x), SN_ERROR_ARGUMENT, "under vmap cannot assign"},
      {mapped(collecting, w, x), SN_ERROR_ARGUMENT, "under vmap cannot call sn_backward"},
      {mapped(widest, NULL, x), SN_ERROR_SHAPE, "leaves no axis for the examples"},
      {mapped(gradient_of_weight, w, sn_mul(x, w)), SN_ERROR_UNSUPPORTED, "cannot reach back through a mapped input"},
      {mapped(forgetful, NULL, x), SN_ERROR_ARGUMENT, "vmap: the function did not set output 0"},
      {mapped(NULL, NULL, x), SN_ERROR_ARGUMENT, "function is NULL"},
      {mapped(product, NULL, x, floats(1)), SN_ERROR_SHAPE, "input 1 has 1 examples, but input 0 has 2"},
      {mapped(identity, NULL, w), SN_ERROR_SHAPE, "vmap: axis 0"},
      {mapped(identity, NULL, sn_error(SN_ERROR_FILE, "the cause")), SN_ERROR_FILE, "the cause"},
      {mapped_along(identity, NULL, AXES(SN_UNMAPPED), &x, 1), SN_ERROR_ARGUMENT, "no input is mapped"},
      {tangent_of(w, w, x), SN_ERROR_SHAPE, "jvp: tangent 0 has shape [2] and its variable []"},
      {tangent_of(w, x, x), SN_ERROR_ARGUMENT, "jvp: variable 0, f32 of shape [2], takes no gradient"},
      {tangent_of(integers(1), w, w), SN_ERROR_DTYPE, "jvp"},
      {tangent_of(w, w, NULL), SN_ERROR_ARGUMENT, "jvp: tangent is NULL"},
      {sn_jacobian(wide, wide), SN_ERROR_SHAPE, "more than 8 axes"},
      {sn_hessian(sn_mul(x, w), w), SN_ERROR_SHAPE, "not one element"},
      {sn_track(integers(1)), SN_ERROR_DTYPE, "track"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_error(sn_check(cases[i].result), cases[i].status, cases[i].text);
  assert_values(w, 0, 3);
  assert_values(mapped(escaping, (void *)&kept, x), 0, -1, -2);
  assert_error(sn_item(kept, &(double){0}), SN_ERROR_ARGUMENT, "has no data");
  sn_release(kept);
  sn_scope_set_grad(sn_scope_begin(), false);
  assert_error(sn_check(sn_track(x)), SN_ERROR_ARGUMENT, "gradients are off");
  assert_error(sn_check(tangent_of(sn_neg(w), w, w)), SN_ERROR_ARGUMENT, "computed with gradients off");
  assert_error(sn_check(sn_jacobian(sn_neg(w), w)), SN_ERROR_ARGUMENT, "computed with gradients off");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(forward_mode_gives_tangents),
      scoped_test(forward_mode_composes),
      scoped_test(a_tracked_tensor_passes_gradients_on),
      scoped_test(jacobians_and_hessians_are_right),
      scoped_test(vmap_takes_any_axis_and_any_number_of_examples),
      scoped_test(vmap_composes),
      scoped_test(per_example_gradients_are_those_of_a_loop),
      scoped_test(a_shared_weight_is_not_copied_for_each_example),
      scoped_test(each_example_draws_its_own_numbers),
      scoped_test(a_bad_index_in_any_example_is_reported),
      scoped_test(vmap_works_inside_and_around_a_compiled_function),
      scoped_test(a_users_rule_holds_under_both),
      scoped_test(a_users_kernel_runs_for_each_example),
      scoped_test(what_cannot_be_done_is_refused),
  };
  return run_fused_and_eager(tests);
}
