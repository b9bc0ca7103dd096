/* Fails each allocation in turn while ops and their gradients of two orders are recorded. Every attempt must give the
 * right numbers or say that memory ran out; the sanitizers' run finds what leaks. */
#include "support/allocation.h"
#include "support/ops.h"

/* `x` is [3, 3] and positive, and `index` is [3]. */
typedef sn_tensor *program(sn_tensor *x, sn_tensor *index);

static sn_tensor *attempt(program *run, sn_tensor *value, sn_tensor *index) {
  sn_manual_seed(0);
  sn_tensor *x = sn_variable(value), *y = total(sn_sin(run(x, index)));
  if (sn_backward(sn_add(y, total(sn_square(sn_derivative(y, x))))) == SN_OK) return sn_grad(x);
  sn_tensor *error = sn_last_error_tensor();
  assert_false(sn_has_grad(x));
  assert_int_equal(sn_apply_step(NULL, NULL, 0), SN_ERROR_MEMORY);
  return error;
}

static void fail_each_allocation(program *run) {
  sn_tensor *value = matrix(3, 3, 0.3, 1.2, 0.7, 1.9, 0.4, 1.1, 0.8, 1.6, 0.5), *index = integers(2, 0, 2);
  sn_tensor *expected = attempt(run, value, index);
  assert_ok(sn_eval(&expected, 1));
  for (int mode = 0; mode < 2; mode++) {
    bool failed = true;
    for (long nth = 1; failed; nth++) {
      sn_scope *scope = sn_scope_begin();
      (mode ? allocation_run_out_after : allocation_fail_after)(nth - 1);
      sn_tensor *result = attempt(run, value, index);
      failed = allocation_has_failed();
      if (!failed || sn_check(result) != SN_ERROR_MEMORY) assert_close(result, expected, 1e-4);
      assert_true(failed || nth > 20);
      sn_scope_end(scope);
    }
  }
}

#define PROGRAM(name, expression)                                                                                      \
  static sn_tensor *run_##name(sn_tensor *x, __attribute__((unused)) sn_tensor *index) { return expression; }          \
  TEST(name) { fail_each_allocation(run_##name); }

static sn_tensor *middle_part(sn_tensor *x) {
  sn_tensor *parts[3];
  sn_split(x, 0, NULL, 3, parts);
  return sn_add(parts[1], sn_mul(parts[0], parts[2]));
}

static sn_tensor *picked_twice(sn_tensor *x) {
  sn_tensor *indices = NULL, *values = sn_topk(x, 0, 2, true, &indices);
  return sn_mul(values, sn_gather(x, 0, indices));
}

static sn_tensor *noisy(sn_tensor *const *inputs, __attribute__((unused)) size_t count, void *weight) {
  return sn_mul(sn_mul(inputs[0], weight), sn_uniform(test_device(), SN_DIMS(3), 0, 1, SN_F32, NULL));
}

static sn_tensor *negated(sn_tensor *const *inputs, __attribute__((unused)) size_t count,
                          __attribute__((unused)) void *context) {
  return sn_neg(inputs[0]);
}

static sn_status negated_back(sn_tensor *gradient, __attribute__((unused)) sn_tensor *const *inputs, size_t count,
                              __attribute__((unused)) sn_tensor *output, sn_tensor **gradients, void *context) {
  gradients[0] = negated(&gradient, count, context);
  return SN_OK;
}

PROGRAM(functions, sn_sigmoid(sn_mul(sn_log2(x), sn_abs(sn_rsqrt(sn_cast(x, SN_F64))))))
PROGRAM(powers, sn_pow(sn_pow_scalar(x, 3), sn_scalar_div(0.5, x)))
PROGRAM(remainders, sn_atan2(sn_remainder(x, sn_select(x, 0, 1)), sn_maximum(x, index)))
PROGRAM(choices, sn_lerp(sn_clamp(x, 0.5, 1.5), sn_masked_fill(x, sn_isclose(x, index, 0.1, 0.1, true), 2), x))
PROGRAM(creation, sn_mul(sn_add(x, sn_one_hot(index, 3, SN_F32)),
                         sn_mul(sn_eye(test_device(), 3, 3, SN_F32), sn_linspace(test_device(), 0, 1, 3, SN_F32))))
PROGRAM(draws,
        sn_add(sn_mul(x, sn_categorical(x, 0, NULL)), sn_mul(sn_permutation(test_device(), 3, NULL),
                                                             sn_normal(test_device(), SN_DIMS(3), 0, 1, SN_F32, NULL))))
PROGRAM(reductions,
        sn_logsumexp(sn_mul(sn_prod(x, SN_ALL_AXES, true), sn_max(x, SN_DIMS(0), false)), SN_DIMS(1), false))
PROGRAM(statistics, sn_norm(sn_std(sn_softmax(x, 0), SN_DIMS(1), 1, false), SN_ALL_AXES, 3, false))
PROGRAM(running_products, sn_cumprod(x, 1, true, false))
PROGRAM(running_extremes, sn_cumsum(sn_cummin(x, 0, false, true), 1, false, true))
PROGRAM(views, sn_unfold(sn_diagonal(sn_flip(sn_move_axis(sn_tril(x, 0), 0, 1), SN_DIMS(0)), 0, 1, 0), 0, 2, 1))
PROGRAM(copies, sn_pad(sn_roll(sn_tile(sn_stack(LIST(x, x), 1), SN_DIMS(2, 2)), 0, 1), SN_DIMS(1, 1), SN_DIMS(0, -1),
                       SN_PAD_REFLECT, 0))
PROGRAM(slices, sn_slice_axes_assign(x, (sn_range[]){{0, 0, 2, 1}, {1, 2, -SN_END, -1}}, 2, middle_part(x)))
PROGRAM(indexing, sn_scatter_add(sn_index_add(x, 0, index, sn_index_select(x, 1, index)), 0, sn_unsqueeze(index, 1), x))
PROGRAM(sorting, sn_max_with_indices(picked_twice(x), 1, false, NULL))
PROGRAM(products, sn_einsum("ii,ij,...j->j...", LIST(x, x, sn_matmul(sn_select(x, 0, 0), sn_stack(LIST(x, x), 0)))))
PROGRAM(recurrence,
        sn_recurrence(SN_CELL_GRU, sn_unsqueeze(sn_slice(x, 0, 0, 2, 1), 1), sn_slice(x, 1, 0, 1, 1), NULL, NULL))
PROGRAM(checkpoint, sn_gradient_checkpoint(noisy, &x, 1, x, NULL))
PROGRAM(custom, sn_apply_custom(&(sn_custom_op){.forward = negated, .backward = negated_back}, &x, 1, NULL))

static sn_status copy_on_cpu(const sn_kernel_arguments *call) {
  *(float *)call->outputs[0].data = *(const float *)call->inputs[0].data;
  return SN_OK;
}

static sn_status copy_back(const sn_kernel_gradient_arguments *call, sn_tensor **gradients) {
  gradients[0] = call->gradient;
  return SN_OK;
}

static sn_tensor *through_own_kernel(sn_tensor *x, bool ordered) {
  const char *copy = "if (thread_x == 0) { y[0] = x[0]; }";
  const sn_kernel_operand operands[] = {{.name = "x"}, {.name = "y", .like = "x"}};
  sn_kernel *kernel = sn_kernel_new(&(sn_kernel_definition){.name = "copy",
                                                            .inputs = operands,
                                                            .input_count = 1,
                                                            .outputs = operands + 1,
                                                            .output_count = 1,
                                                            .cpu = copy_on_cpu,
                                                            .cuda.body = copy,
                                                            .wgsl.body = copy,
                                                            .metal.body = copy,
                                                            .backward = copy_back,
                                                            .ordered = ordered});
  if (!kernel) return sn_last_error_tensor();
  sn_kernel_call(kernel, &x, 1, NULL, &x);
  sn_kernel_release(kernel);
  return x;
}

PROGRAM(own_kernel, through_own_kernel(total(x), true))

static sn_status mapped_row(sn_tensor *const *row, __attribute__((unused)) size_t count, sn_tensor **outputs, void *x) {
  sn_tensor *picked = sn_index_select(x, 0, sn_add(row[1], sn_argmin(sn_cumsum(row[0], 0, false, true), 0, false)));
  sn_tensor *y = sn_matmul(sn_cat(LIST(picked, sn_unsqueeze(noisy(row, 1, row[0]), 0)), 0), x);
  outputs[0] = sn_mul(y, through_own_kernel(total(row[0]), false));
  return SN_OK;
}

static sn_tensor *through_vmap(sn_tensor *x, sn_tensor *index) {
  sn_vmap(mapped_row, x, (sn_tensor *[]){x, index}, NULL, 2, &x, 1);
  return x;
}

static sn_tensor *through_jvp(sn_tensor *x) {
  sn_tensor *y = sn_apply_custom(&(sn_custom_op){.forward = negated, .backward = negated_back}, &x, 1, NULL);
  sn_hvp(total(sn_sin(y)), &x, &x, 1, &y);
  sn_jvp(&y, 1, &x, &x, 1, &y);
  return y;
}

static sn_tensor *jacobians(sn_tensor *x) {
  sn_tensor *row = sn_track(sn_select(x, 0, 0));
  return sn_add(sn_hessian(total(sn_exp(row)), row), sn_jacobian_forward(sn_square(row), row));
}

static sn_tensor *example_loss(sn_tensor *const *row, __attribute__((unused)) size_t count, void *x) {
  return total(sn_square(sn_mul(row[0], x)));
}

static sn_tensor *per_example(sn_tensor *x) {
  sn_tensor *rows = sn_detach(x), *gradients = NULL;
  sn_per_example_gradients(example_loss, x, &rows, 1, &x, 1, &gradients);
  return gradients;
}

PROGRAM(vmap, through_vmap(x, index))
PROGRAM(forward_mode, through_jvp(x))
PROGRAM(jacobian, jacobians(x))
PROGRAM(per_example_gradients, per_example(x))

static sn_status traced(sn_tensor *const *inputs, __attribute__((unused)) size_t count, sn_tensor **outputs,
                        void *mean) {
  sn_tensor *y = noisy((sn_tensor *[]){sn_index_select(inputs[0], 0, inputs[1])}, 1, mean);
  outputs[0] = through_own_kernel(total(sn_sin(y)), true);
  return sn_assign(mean, sn_mean(y, SN_DIMS(0), false));
}

static sn_status gradient_through_compiled(sn_tensor *value, sn_tensor *index, sn_tensor **gradient) {
  sn_manual_seed(0);
  sn_tensor *mean = sn_state(sn_ones(test_device(), SN_DIMS(3), SN_F32)), *x = sn_variable(value), *y = NULL;
  sn_compiled *compiled = sn_compile(traced, 1, mean, NULL);
  sn_status status = compiled ? sn_compiled_call(compiled, LIST(x, index), &y) : sn_last_status();
  sn_compiled_release(compiled);
  *gradient = status == SN_OK ? sn_add(sn_derivative(y, x), mean) : NULL;
  return status == SN_OK ? sn_eval(gradient, 1) : status;
}

TEST(compiled) {
  sn_tensor *value = matrix(3, 3, 0.3, 1.2, 0.7, 1.9, 0.4, 1.1, 0.8, 1.6, 0.5), *index = integers(2, 0, 2), *expected;
  assert_ok(gradient_through_compiled(value, index, &expected));
  bool failed = true;
  for (long nth = 0; failed; nth++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *result;
    allocation_fail_after(nth);
    sn_status status = gradient_through_compiled(value, index, &result);
    failed = allocation_has_failed();
    if (!failed || status != SN_ERROR_MEMORY) {
      assert_ok(status);
      assert_close(result, expected, 1e-5);
    }
    sn_scope_end(scope);
  }
}

static sn_tensor *two_look_ups(sn_tensor *table, sn_tensor *index) {
  return sn_add(total(sn_embedding(index, table, NULL)), total(sn_index_select(table, 0, sn_flip(index, SN_DIMS(0)))));
}

/* The second backward pass adds an entry to the first one's, or changes nothing. */
TEST(sparse_gradient) {
  sn_tensor *index = integers(2, 0), *three = sn_full(test_device(), SN_SCALAR, 3, SN_F32);
  bool failed = true;
  for (long nth = 0; failed; nth++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *table = sn_variable(sn_ones(test_device(), SN_DIMS(32, 1), SN_F32));
    assert_ok(sn_backward(two_look_ups(table, index)));
    assert_ok(sn_synchronize(test_device()));
    allocation_fail_after(nth);
    bool added = sn_backward(two_look_ups(table, index)) == SN_OK, scaled = sn_scale_grad(table, three) == SN_OK;
    sn_tensor *rows = sn_sparse_grad(table, NULL);
    failed = allocation_has_failed();
    if (!added) assert_int_equal(sn_apply_step(NULL, NULL, 0), SN_ERROR_MEMORY);
    assert_true(failed || (added && scaled && nth > 20));
    double each = (added ? 4 : 2) * (scaled ? 3 : 1);
    if (!failed || sn_check(rows) != SN_ERROR_MEMORY) assert_values(sn_select(rows, 0, 0), 0, each);
    assert_values(sn_slice(sn_grad(table), 0, 0, 3, 1), 0, each, 0, each);
    sn_scope_end(scope);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(functions),        scoped_test(powers),          scoped_test(remainders),
      scoped_test(choices),          scoped_test(creation),        scoped_test(draws),
      scoped_test(reductions),       scoped_test(statistics),      scoped_test(running_products),
      scoped_test(running_extremes), scoped_test(views),           scoped_test(copies),
      scoped_test(slices),           scoped_test(indexing),        scoped_test(sorting),
      scoped_test(products),         scoped_test(checkpoint),      scoped_test(custom),
      scoped_test(own_kernel),       scoped_test(compiled),        scoped_test(vmap),
      scoped_test(forward_mode),     scoped_test(jacobian),        scoped_test(per_example_gradients),
      scoped_test(recurrence),       scoped_test(sparse_gradient),
  };
  sn_scope *lazy = sn_scope_begin();
  sn_scope_set_eager(lazy, false);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  sn_scope_end(lazy);
  return failures;
}
