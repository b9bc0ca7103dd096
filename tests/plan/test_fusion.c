/* How many kernels a graph takes. A change in these numbers should be a decision. */
#include "support/counters.h"

#include <stdlib.h>
#include <string.h>

static uint64_t kernels_for(sn_tensor *const *tensors, size_t count) {
  sn_counters before = counters_now();
  assert_ok(sn_eval(tensors, count));
  return counted(before, kernels_run);
}

static char *drawing(sn_status (*write)(FILE *, sn_tensor *const *, size_t), sn_tensor *const *tensors, size_t count) {
  char *text;
  size_t size;
  FILE *file = open_memstream(&text, &size);
  assert_ok(write(file, tensors, count));
  assert_int_equal(fclose(file), 0);
  return text;
}

static sn_tensor *row_mean(sn_tensor *x) { return sn_mean(x, SN_DIMS(-1), true); }

static sn_tensor *norm_in_primitives(sn_tensor *x, sn_tensor *gain, sn_tensor *bias) {
  sn_tensor *centered = sn_sub(x, row_mean(x));
  sn_tensor *deviation = sn_sqrt(sn_add_scalar(row_mean(sn_mul(centered, centered)), 1e-5));
  return sn_add(sn_mul(sn_div(centered, deviation), gain), bias);
}

static sn_tensor *norm_as_one_op(sn_tensor *x, sn_tensor *gain, sn_tensor *bias) {
  return sn_layer_norm(x, gain, bias, 1e-5);
}

TEST(a_residual_and_a_layer_norm_fuse_with_their_backward_pass) {
  sn_dims shape = SN_DIMS(4, 33, 96);
  sn_tensor *leaves[] = {sn_variable(random_tensor(shape)), sn_variable(random_tensor(shape)),
                         sn_variable(random_tensor(SN_DIMS(96))), sn_variable(random_tensor(SN_DIMS(96)))};
  sn_tensor *upstream = random_tensor(shape), *results[2][5];
  for (int form = 0; form < 2; form++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *y = (form ? norm_as_one_op : norm_in_primitives)(sn_add(leaves[0], leaves[1]), leaves[2], leaves[3]);
    assert_ok(sn_backward_with(y, upstream));
    for (int i = 0; i < 4; i++) results[form][i] = sn_keep(sn_grad(leaves[i]));
    results[form][4] = sn_keep(y);
    /* One for the rows, forward and backward, and one for the parameters' gradients. */
    uint64_t kernels = kernels_for(results[form], 5);
    /* A device's own norm is a kernel between those. */
    assert_int_equal(kernels, form && has_own_norm_and_rope() ? 4 : 2);
    sn_scope_end(scope);
    for (int i = 0; i < 4; i++) assert_ok(sn_zero_grad(leaves[i]));
  }
  for (int i = 0; i < 5; i++) {
    assert_close(results[0][i], results[1][i], 1e-4);
    sn_release(results[0][i]);
    sn_release(results[1][i]);
  }
}

TEST(a_large_layer_norm_may_sum_its_rows_in_the_same_kernel) {
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(700, 96))), *upstream = random_tensor(SN_DIMS(700, 96));
  sn_tensor *leaves[] = {x, sn_variable(random_tensor(SN_DIMS(96))), sn_variable(random_tensor(SN_DIMS(96)))};
  sn_tensor *gradients[2][3];
  for (int eager = 0; eager < 2; eager++) {
    sn_scope_set_eager(*state, eager);
    assert_ok(sn_derivatives(norm_as_one_op(x, leaves[1], leaves[2]), upstream, leaves, 3, gradients[eager]));
    if (!eager) assert_in_range(kernels_for(gradients[0], 3), 1, 3);
  }
  for (int i = 0; i < 3; i++) assert_close(gradients[0][i], gradients[1][i], 1e-4);
}

TEST(a_layer_norm_between_matmuls_takes_a_kernel_each_way) {
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(64, 96))), *residual = random_tensor(SN_DIMS(64, 96));
  sn_tensor *gain = sn_variable(random_tensor(SN_DIMS(96))), *bias = sn_variable(random_tensor(SN_DIMS(96)));
  sn_tensor *w = random_tensor(SN_DIMS(96, 96));
  sn_tensor *y = sn_matmul(norm_in_primitives(sn_add(x, residual), gain, bias), w);
  assert_ok(sn_backward_with(y, y));
  assert_int_equal(kernels_for(NULL, 0), 2 + 3);
}

TEST(attention_writes_its_gradients_into_the_packed_projection) {
  sn_tensor *packed = sn_variable(random_tensor(SN_DIMS(2, 40, 3, 4, 16))), *parts[3], *apart[3];
  sn_tensor *upstream = sn_transpose(random_tensor(SN_DIMS(2, 40, 4, 16)), 1, 2);
  for (int i = 0; i < 3; i++) apart[i] = sn_variable(sn_select(sn_permute(packed, SN_DIMS(2, 0, 3, 1, 4)), 0, i));
  assert_ok(sn_backward_with(sn_attention(apart[0], apart[1], apart[2], NULL), upstream));
  assert_ok(sn_eval(NULL, 0));

  sn_counters before = counters_now();
  sn_scope *scope = sn_scope_begin();
  sn_tensor *heads = sn_permute(packed, SN_DIMS(2, 0, 3, 1, 4));
  for (int i = 0; i < 3; i++) parts[i] = sn_select(heads, 0, i);
  assert_ok(sn_backward_with(sn_attention(parts[0], parts[1], parts[2], NULL), upstream));
  sn_scope_end(scope);
  uint64_t kernels = counted(before, kernels_run);
  for (int i = 0; i < 3; i++)
    assert_close(sn_transpose(sn_select(sn_grad(packed), 2, i), 1, 2), sn_grad(apart[i]), 1e-6);
  const char *name = sn_device_name(test_device());
  if (strncmp(name, "mlx:", 4) == 0 || strncmp(name, "webgpu:", 7) == 0) {
    print_message("skipped the count of kernels: on %s attention's backward pass is a composition\n", name);
    skip();
  }
  assert_int_equal(kernels, 2);
}

TEST(the_gradient_of_the_logits_takes_their_place) {
  enum { ROWS = 256, CLASSES = 4096, LOGIT_BYTES = ROWS * CLASSES * 4 };
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(ROWS, 4))), *w = random_tensor(SN_DIMS(CLASSES, 4));
  sn_tensor *labels = sn_arange(test_device(), 0, ROWS, 1, SN_I64);
  assert_ok(sn_eval(&labels, 1));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *loss = sn_scope_return(scope, sn_cross_entropy(sn_linear(x, w, NULL), labels, NULL));
  assert_ok(sn_backward(loss));
  char *text = drawing(sn_write_plan_dot, (sn_tensor *[]){loss, sn_grad(x)}, 2);
  assert_in_range(strtol(strstr(text, "kernels, ") + strlen("kernels, "), NULL, 10), LOGIT_BYTES, LOGIT_BYTES * 9 / 8);
  free(text);

  sn_scope_set_eager(*state, true);
  sn_tensor *plain = sn_cross_entropy(sn_linear(x, w, NULL), labels, NULL);
  assert_close(sn_grad(x), sn_derivative(plain, x), 1e-5);
  assert_close(loss, plain, 1e-5);
}

TEST(a_reduction_may_index_in_its_own_kernel) {
  for (int64_t rows = 1; rows <= 7; rows += 3) {
    sn_tensor *x = random_tensor(SN_DIMS(rows, 40)), *found = sn_gather(x, 1, sn_argmax(x, 1, true));
    assert_int_equal(kernels_for(&found, 1), 1);
    assert_close(found, sn_max(x, SN_DIMS(1), true), 0);
  }
}

static sn_tensor *chain(sn_tensor *x) {
  return sn_add_scalar(sn_mul(sn_tanh(sn_mul(x, x)), sn_exp(sn_neg(sn_abs(x)))), 1);
}
static sn_tensor *row_softmax(sn_tensor *x) { return sn_softmax(x, 1); }
static sn_tensor *column_softmax(sn_tensor *x) { return sn_softmax(x, 0); }
static sn_tensor *variance(sn_tensor *x) { return sn_var(x, SN_ALL_AXES, 1, false); }
static sn_tensor *plus_transpose(sn_tensor *x) { return sn_add(sn_exp(x), sn_transpose(sn_exp(x), 0, 1)); }
static sn_tensor *views(sn_tensor *x) { return sn_exp(sn_flip(sn_flatten(sn_transpose(x, 0, 1), 0, 1), SN_DIMS(0))); }
static sn_tensor *transposed_product(sn_tensor *x) {
  return sn_matmul(sn_transpose(x, 0, 1), sn_slice(x, 1, 8, 24, 1));
}
static sn_tensor *reshape_only(sn_tensor *x) { return sn_reshape(x, SN_DIMS(4, -1)); }
static sn_tensor *rope(sn_tensor *x) { return sn_rope(x, NULL); }

static sn_tensor *lookup(sn_tensor *x) {
  return sn_relu(sn_index_select(x, 0, tensor_of(SN_DIMS(3), SN_I64, VALUES(5, 0, 31))));
}

static sn_tensor *rows_then_columns(sn_tensor *x) { return sn_sum(sn_softmax(x, 1), SN_DIMS(0), false); }

TEST(kernel_counts) {
  static const struct {
    sn_tensor *(*build)(sn_tensor *x);
    uint64_t kernels;
  } cases[] = {
      {chain, 1},  {row_softmax, 1}, {column_softmax, 1},     {variance, 1},     {plus_transpose, 1},   {views, 1},
      {lookup, 1}, {rope, 2},        {transposed_product, 1}, {reshape_only, 0}, {rows_then_columns, 2}};
  sn_tensor *x = random_tensor(SN_DIMS(32, 32));
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_tensor *y = cases[i].build(x);
    uint64_t kernels = kernels_for(&y, 1), expected = cases[i].kernels;
    if (cases[i].build == rope && has_own_norm_and_rope()) expected++;
    if (kernels != expected) fail_test("case %zu took %d kernels, not %d", i, (int)kernels, (int)expected);
  }
}

static int occurrences(const char *text, const char *word) {
  int count = 0;
  for (; (text = strstr(text, word)); text++) count++;
  return count;
}

static int reads_of_whole_images(sn_tensor *gradient) {
  char *text = drawing(sn_write_graph_dot, &gradient, 1);
  int count = occurrences(text, "f32 [2, 3, 8, 8]\", shape=box");
  free(text);
  return count;
}

/* Asking for the gradient between the two ops makes each rule run on its own. */
TEST(the_gradient_of_max_pooling_reads_an_activation_only_at_the_maxima) {
  sn_tensor *(*const activations[])(sn_tensor * x) = {sn_relu, sn_tanh, sn_sigmoid};
  const sn_pool_options pools[] = {{.stride = SN_DIMS(2)}, {.stride = SN_DIMS(1), .padding = SN_DIMS(1)}};
  for (size_t i = 0; i < 3 * 2; i++) {
    sn_tensor *x = sn_variable(random_tensor(SN_DIMS(2, 3, 8, 8))), *between = activations[i / 2](x), *apart[2];
    sn_tensor *y = sn_max_pool(between, SN_DIMS(2, 2), &pools[i % 2]), *upstream = random_tensor(sn_shape(y)), *joined;
    assert_ok(sn_eval((sn_tensor *[]){between, y}, 2));
    assert_ok(sn_derivatives(y, upstream, &x, 1, &joined));
    assert_ok(sn_derivatives(y, upstream, (sn_tensor *[]){x, between}, 2, apart));
    assert_int_equal(reads_of_whole_images(joined), 0);
    assert_int_equal(reads_of_whole_images(apart[0]), 1);
    assert_close(joined, apart[0], 1e-5);
    sn_tensor *sizes[] = {sn_sum(sn_mul(joined, x), SN_ALL_AXES, false),
                          sn_sum(sn_mul(apart[0], x), SN_ALL_AXES, false)};
    assert_close(sn_derivative(sizes[0], x), sn_derivative(sizes[1], x), 1e-5);
  }
}

TEST(graphs_and_plans_are_drawn_without_running) {
  sn_tensor *x = random_tensor(SN_DIMS(8, 8)), *y = sn_exp(sn_neg(sn_matmul(x, x)));
  sn_counters before = counters_now();
  for (int as_plan = 0; as_plan < 2; as_plan++) {
    char *text = drawing(as_plan ? sn_write_plan_dot : sn_write_graph_dot, &y, 1);
    assert_int_equal(occurrences(text, "digraph"), 1);
    assert_int_equal(occurrences(text, "matmul"), 1);
    assert_int_equal(occurrences(text, "neg exp"), as_plan);
    if (as_plan) assert_int_equal(occurrences(text, "k0 -> k1"), 1);
    free(text);
  }
  assert_int_equal(counted(before, plans_run), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_residual_and_a_layer_norm_fuse_with_their_backward_pass),
      scoped_test(a_layer_norm_between_matmuls_takes_a_kernel_each_way),
      scoped_test(attention_writes_its_gradients_into_the_packed_projection),
      scoped_test(the_gradient_of_the_logits_takes_their_place),
      scoped_test(a_reduction_may_index_in_its_own_kernel),
      scoped_test(a_large_layer_norm_may_sum_its_rows_in_the_same_kernel),
      scoped_test(kernel_counts),
      scoped_test(the_gradient_of_max_pooling_reads_an_activation_only_at_the_maxima),
      scoped_test(graphs_and_plans_are_drawn_without_running),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
