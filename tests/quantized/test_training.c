/* Gradients through quantized weights, and the layers that hold them. */
#include "support/counters.h"

#include <string.h>

enum { VARIABLES = 4 };

/* The first derivatives of a curved function of y, and then those of the sum of their squares. */
static void differentiate_twice(sn_tensor *y, sn_tensor **variables, sn_tensor *results[2 * VARIABLES]) {
  assert_ok(sn_derivatives(sn_sum(sn_sin(y), SN_ALL_AXES, false), NULL, variables, VARIABLES, results));
  sn_tensor *total = sn_zeros(test_device(), SN_SCALAR, SN_F32);
  for (int i = 0; i < VARIABLES; i++) total = sn_add(total, sn_mean(sn_square(results[i]), SN_ALL_AXES, false));
  assert_ok(sn_derivatives(total, NULL, variables, VARIABLES, results + VARIABLES));
}

static void check_gradients(bool transposed, sn_tensor *experts) {
  sn_dims shape = experts ? SN_DIMS(3, 32, 64) : SN_DIMS(32, 64);
  sn_quantized w = sn_quantize(sn_mul_scalar(random_tensor(shape), 0.1), transposed ? 4 : 3, 32);
  w.scales = sn_variable(w.scales), w.biases = sn_variable(w.biases);
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(2, 1, 3, transposed ? 64 : 32)));
  sn_tensor *bias = sn_variable(random_tensor(SN_DIMS(32))), *variables[] = {x, w.scales, w.biases, bias};
  sn_tensor *values = experts ? sn_index_select(sn_dequantize(w), 0, experts) : sn_dequantize(w);
  sn_quantized_options options = {.experts = experts};
  sn_tensor *ours[2 * VARIABLES], *plain[2 * VARIABLES];
  differentiate_twice(transposed ? sn_quantized_linear(x, w, bias, &options) : sn_quantized_matmul(x, w, &options),
                      variables, ours);
  differentiate_twice(transposed ? sn_add(sn_matmul(x, sn_transpose(values, -1, -2)), bias) : sn_matmul(x, values),
                      variables, plain);
  for (int i = 0; i < 2 * VARIABLES; i++) {
    double largest = item_of(sn_max(sn_abs(plain[i]), SN_ALL_AXES, false));
    assert_true(largest > 0 || (!transposed && i % VARIABLES == 3));
    assert_close(sn_div_scalar(ours[i], largest + 1e-9), sn_div_scalar(plain[i], largest + 1e-9), 1e-4);
  }
}

TEST(gradients_are_those_of_the_dequantized_product) {
  for (int form = 0; form < 4; form++)
    if (test_in_shard(form))
      check_gradients(form % 2, form / 2 ? tensor_of(SN_DIMS(2, 2), SN_I32, VALUES(2, 0, 2, 2)) : NULL);
}

static sn_module *tied_model(void) {
  sn_module *embedding = sn_nn_embedding(test_device(), 11, 64, NULL);
  sn_module *shared = sn_nn_linear(test_device(), 64, 64, NULL);
  sn_nn_linear_options head = {.no_bias = true, .weight = sn_module_tensor(embedding, "weight")};
  return SN_SEQUENTIAL(embedding, shared, sn_module_share(shared), sn_nn_linear(test_device(), 64, 11, &head),
                       sn_nn_linear(test_device(), 11, 2, NULL));
}

static void assert_quantized(const sn_module *model, const char *expected) {
  char found[8] = "";
  for (size_t i = 0; i < sn_module_child_count(model); i++)
    found[i] = strncmp(sn_module_kind(sn_module_child_at(model, i)), "Quantized", 9) ? '-' : 'q';
  assert_string_equal(found, expected);
}

static void assert_tied(const sn_module *model, const char *first, const char *second) {
  assert_true(sn_same_variable(sn_module_tensor(model, first), sn_module_tensor(model, second)));
}

TEST(converting_keeps_ties_and_nearly_the_output) {
  sn_module *model = tied_model();
  sn_tensor *tokens = tensor_of(SN_DIMS(3), SN_I32, VALUES(1, 10, 4)), *before = sn_forward(model, tokens);
  assert_ok(sn_module_quantize(model, 8, 32, NULL));
  assert_quantized(model, "qqqq-");
  assert_tied(model, "0.weight", "3.weight");
  assert_tied(model, "0.scales", "3.scales");
  assert_false(sn_requires_grad(sn_module_tensor(model, "1.biases")));
  assert_true(sn_requires_grad(sn_module_tensor(model, "1.bias")));
  sn_tensor *after = sn_forward(model, tokens);
  assert_close(after, before, 0.1);
  assert_ok(sn_module_dequantize(model));
  assert_quantized(model, "-----");
  assert_tied(model, "0.weight", "3.weight");
  assert_close(sn_forward(model, tokens), after, 1e-4);
  sn_module_release(model);
}

TEST(layers_are_chosen_by_name_and_a_failure_changes_nothing) {
  sn_module *model = tied_model();
  assert_error(sn_module_quantize(model, 7, 32, NULL), SN_ERROR_ARGUMENT, "bits is 7");
  assert_error(sn_module_quantize(model, 4, 0, NULL), SN_ERROR_ARGUMENT, "group_size is 0");
  assert_error(sn_module_quantize(model, 4, 128, NULL), SN_ERROR_ARGUMENT, "no layer");
  assert_error(sn_module_quantize(model, 4, 32, &(sn_module_quantize_options){.names = "3"}), SN_ERROR_ARGUMENT,
               "no layer");
  assert_error(sn_module_dequantize(NULL), SN_ERROR_ARGUMENT, "NULL");
  assert_quantized(model, "-----");
  assert_ok(sn_module_quantize(model, 4, 64, &(sn_module_quantize_options){.except = "3"}));
  assert_quantized(model, "-qq--");
  sn_module_release(model);
  sn_quantized w = sn_quantize(random_tensor(SN_DIMS(3, 32)), 4, 32);
  assert_null(sn_nn_quantized_linear(w, random_tensor(SN_DIMS(4)), NULL));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "the bias is [4] but should be [3]");
  assert_null(sn_nn_quantized_embedding(sn_quantize(random_tensor(SN_DIMS(32)), 4, 32)));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "should be a matrix");
}

TEST(lora_learns_over_quantized_layers) {
  sn_module *model =
      SN_SEQUENTIAL(sn_nn_linear(test_device(), 32, 64, NULL), sn_nn_relu(), sn_nn_linear(test_device(), 64, 4, NULL));
  assert_ok(sn_module_quantize(model, 4, 32, NULL));
  assert_ok(sn_module_add_lora(model, "0", 8, NULL)); /* so the gradient has to pass through the other layer */
  assert_error(sn_module_quantize(model, 4, 32, NULL), SN_ERROR_ARGUMENT, "no layer");
  sn_tensor *x = random_tensor(SN_DIMS(8, 32)), *y = random_tensor(SN_DIMS(8, 4));
  sn_tensor *scales = sn_detach(sn_module_tensor(model, "2.scales"));
  double start = item_of(sn_mse_loss(sn_forward(model, x), y, SN_REDUCE_MEAN));
  sn_optimizer *adam = sn_adam(model, 0.02, 0, NULL);
  for (int step = 0; step < 60; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_backward(sn_mse_loss(sn_forward(model, x), y, SN_REDUCE_MEAN));
    assert_ok(sn_optimizer_step(adam));
    sn_scope_end(scope);
  }
  sn_optimizer_release(adam);
  sn_tensor *learnt = sn_forward(model, x);
  assert_true(item_of(sn_mse_loss(learnt, y, SN_REDUCE_MEAN)) < start / 20);
  assert_close(sn_module_tensor(model, "2.scales"), scales, 0);
  assert_error(sn_module_merge_lora(model), SN_ERROR_UNSUPPORTED, "not a linear layer");
  assert_ok(sn_module_dequantize(model));
  assert_ok(sn_module_merge_lora(model));
  assert_close(sn_forward(model, x), learnt, 1e-4);
  sn_module_release(model);
}

static sn_module *experts_of(sn_dims shape) {
  return sn_nn_quantized_experts(sn_quantize(sn_mul_scalar(random_tensor(shape), 0.2), 4, 32), NULL);
}

static sn_tensor *values_of(const sn_module *model, const char *name) {
  return sn_dequantize(sn_module_quantized_weight(sn_module_child(model, name)));
}

/* A few tokens go to their experts one by one, and many in tiles. */
TEST(a_quantized_mixture_is_the_plain_one_of_its_values) {
  sn_module *plain = sn_nn_mixture_of_experts(test_device(), 32, 64, 4, 2, NULL);
  sn_module *ours =
      sn_nn_quantized_mixture(sn_module_share(sn_module_child(plain, "gate")), experts_of(SN_DIMS(4, 64, 32)),
                              experts_of(SN_DIMS(4, 64, 32)), experts_of(SN_DIMS(4, 32, 64)), 2, NULL);
  assert_non_null(ours);
  sn_tensor *halves[] = {values_of(ours, "experts.gate_proj"), values_of(ours, "experts.up_proj")};
  assert_ok(sn_variable_reset(sn_module_tensor(plain, "experts.gate_up_proj"), sn_cat(halves, 2, 1)));
  assert_ok(sn_variable_reset(sn_module_tensor(plain, "experts.down_proj"), values_of(ours, "experts.down_proj")));
  for (int64_t tokens = 3; tokens <= 37; tokens += 34) {
    sn_tensor *x = sn_variable(random_tensor(SN_DIMS(tokens, 32))), *y[2], *dx[2];
    for (int i = 0; i < 2; i++) {
      y[i] = sn_forward(i ? plain : ours, x);
      assert_ok(sn_derivatives(sn_sum(sn_sin(y[i]), SN_ALL_AXES, false), NULL, &x, 1, &dx[i]));
    }
    assert_close(y[0], y[1], 1e-4);
    assert_close(dx[0], dx[1], 1e-4);
  }
  assert_null(sn_nn_quantized_mixture(sn_nn_linear(test_device(), 32, 4, NULL), experts_of(SN_DIMS(4, 64, 32)),
                                      experts_of(SN_DIMS(4, 64, 32)), experts_of(SN_DIMS(4, 64, 32)), 2, NULL));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "down_proj stands for [4, 64, 32] but should be [4, 32, 64]");
  sn_module_release(ours);
  sn_module_release(plain);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(gradients_are_those_of_the_dequantized_product),
                                     scoped_test(converting_keeps_ties_and_nearly_the_output),
                                     scoped_test(layers_are_chosen_by_name_and_a_failure_changes_nothing),
                                     scoped_test(lora_learns_over_quantized_layers),
                                     scoped_test(a_quantized_mixture_is_the_plain_one_of_its_values)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
