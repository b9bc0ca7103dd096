/* A compiled function must give what the plain one does. */
#include "support/training.h"

#include <pthread.h>

#define TRACED(name)                                                                                                   \
  static sn_status name(__attribute__((unused)) sn_tensor *const *in, __attribute__((unused)) size_t count,            \
                        __attribute__((unused)) sn_tensor **out, __attribute__((unused)) void *context)

static sn_tensor *vector(const double *values, size_t count) {
  return tensor_of(SN_DIMS((int64_t)count), SN_F32, values, count);
}

static sn_tensor *total(sn_tensor *x) { return sn_sum(x, SN_ALL_AXES, false); }

static sn_tensor *call(sn_compiled *compiled, sn_tensor *x) {
  sn_compiled_call(compiled, &x, 1, &x);
  return x;
}

static sn_tensor *index_of(double index) { return tensor_of(SN_DIMS(1), SN_I64, &index, 1); }

TRACED(square_plus) {
  out[0] = sn_add(sn_mul(in[0], in[0]), context);
  return SN_OK;
}

TEST(it_is_traced_once_for_each_kind_of_input) {
  sn_compiled *compiled = sn_compile(square_plus, 1, sn_add_scalar(vector(VALUES(1)), 9), NULL);
  assert_values(call(compiled, vector(VALUES(1, 2))), 0, 11, 14);
  sn_tensor *x = vector(VALUES(3, 4));
  sn_counters before = counters_now();
  assert_values(call(compiled, x), 0, 19, 26);
  assert_int_equal(counted(before, plans_built), 0);
  assert_int_equal(counted(before, kernels_run), 1);
  assert_values(call(compiled, sn_slice(vector(VALUES(0, 1, 2, 3, 4)), 0, 1, 5, 2)), 0, 11, 19);
  assert_int_equal(sn_compiled_trace_count(compiled), 1);
  assert_values(call(compiled, vector(VALUES(5))), 0, 35);
  assert_values(call(compiled, sn_cast(x, SN_I32)), 0, 19, 26);
  assert_int_equal(sn_element_count(call(compiled, sn_zeros(test_device(), SN_DIMS(0), SN_F32))), 0);
  assert_values(call(compiled, x), 0, 19, 26);
  assert_int_equal(sn_compiled_trace_count(compiled), 4);
  sn_compiled_clear(compiled);
  assert_values(call(compiled, x), 0, 19, 26);
  assert_int_equal(sn_compiled_trace_count(compiled), 5);
  sn_compiled_release(compiled);
}

TEST(an_assign_to_a_captured_tensor_is_noticed) {
  sn_tensor *captures[] = {sn_zeros(test_device(), SN_DIMS(1), SN_F32), vector(VALUES(0)), sn_neg(vector(VALUES(0)))};
  for (int i = 0; i < 3; i++) {
    sn_compiled *compiled = sn_compile(square_plus, 1, captures[i], NULL);
    for (int round = 0; round < 3; round++) {
      for (int again = 0; again < 2; again++) assert_values(call(compiled, vector(VALUES(3))), 0, 9 + round);
      assert_ok(sn_assign(captures[i], sn_add_scalar(captures[i], 1)));
    }
    assert_int_equal(sn_compiled_trace_count(compiled), 3);
    sn_compiled_release(compiled);
  }
}

TRACED(swap_and_sum) {
  sn_tensor **states = context, *first = sn_detach(states[0]);
  sn_status status = sn_assign(states[0], sn_add(states[1], in[0]));
  out[0] = states[0];
  return status == SN_OK ? sn_assign(states[1], first) : status;
}

TEST(variables_stay_live_even_if_they_began_as_one_value) {
  sn_tensor *zeros = sn_zeros(test_device(), SN_DIMS(2), SN_F32), *states[] = {sn_state(zeros), sn_state(zeros)};
  sn_compiled *compiled = sn_compile(swap_and_sum, 1, states, NULL);
  sn_tensor *first = call(compiled, vector(VALUES(1, 2))), *second = call(compiled, vector(VALUES(10, 20)));
  assert_ok(sn_assign(states[1], sn_mul_scalar(states[1], 100)));
  assert_values(call(compiled, zeros), 0, 100, 200);
  assert_values(states[1], 0, 10, 20);
  assert_values(first, 0, 1, 2);
  assert_values(second, 0, 10, 20);
  assert_values(zeros, 0, 0, 0);
  assert_int_equal(sn_compiled_trace_count(compiled), 1);
  for (int i = 0; i < 2; i++) assert_ok(sn_variable_reset(states[i], sn_cast(states[i], SN_I32)));
  assert_error(sn_check(call(compiled, vector(VALUES(1, 1, 1)))), SN_ERROR_SHAPE, "[2] and [3]");
  assert_values(call(compiled, sn_cast(zeros, SN_I32)), 0, 10, 20);
  sn_compiled_release(compiled);
}

TRACED(append) {
  sn_tensor *cache = context;
  out[0] = sn_add_scalar(in[0], 1);
  return sn_assign(cache, sn_index_assign(cache, 0, in[0], sn_cast(out[0], SN_F32)));
}

TEST(an_assign_works_in_place_and_a_bad_index_changes_nothing) {
  sn_tensor *cache = sn_state(vector(VALUES(0, 0, 0, 0, 0, 0))), *early = sn_detach(cache);
  sn_compiled *compiled = sn_compile(append, 1, cache, NULL);
  sn_tensor *position = call(compiled, index_of(0));
  sn_counters before = counters_at_rest();
  for (int i = 0; i < 3; i++) position = call(compiled, position);
  assert_int_equal(counted(before, plans_run), 3);
  assert_int_equal(counted(before, bytes_copied), 0);
  assert_values(cache, 0, 1, 2, 3, 4, 0, 0);
  assert_values(early, 0, 0, 0, 0, 0, 0, 0);
  call(compiled, index_of(6));
  assert_error(sn_synchronize(test_device()), SN_ERROR_INDEX, "index 6 is out of range for size 6");
  sn_tensor *doubtful = call(compiled, sn_index_select(index_of(5), 0, index_of(3)));
  assert_error(sn_item(doubtful, &(double){0}), SN_ERROR_INDEX, "index 3 is out of range for size 1");
  assert_values(cache, 0, 1, 2, 3, 4, 0, 0);
  assert_values(call(compiled, sn_index_select(index_of(5), 0, sn_sub(position, position))), 0, 6);
  assert_values(cache, 0, 1, 2, 3, 4, 0, 6);
  assert_ok(sn_synchronize(test_device()));
  sn_compiled_release(compiled);
}

TRACED(exp_of_a_checked_sum) {
  out[0] = sn_exp(total(sn_mul(in[0], sn_require(in[1], sn_greater_scalar(in[1], 0), "not positive"))));
  return SN_OK;
}

TEST(a_check_behind_an_empty_batch_is_still_made) {
  sn_compiled *compiled = sn_compile(exp_of_a_checked_sum, 1, NULL, NULL);
  sn_tensor *inputs[] = {sn_zeros(test_device(), SN_DIMS(0, 2), SN_F32), vector(VALUES(1, 2))}, *y = NULL;
  assert_ok(sn_compiled_call(compiled, inputs, 2, &y));
  assert_values(y, 0, 1);
  inputs[1] = vector(VALUES(1, -2));
  assert_ok(sn_compiled_call(compiled, inputs, 2, &y));
  assert_error(sn_item(y, &(double){0}), SN_ERROR_INDEX, "not positive");
  sn_compiled_release(compiled);
}

TRACED(count_up) {
  sn_tensor *local = sn_state(sn_ones_like(in[0]));
  sn_assign(local, sn_add(local, local));
  return sn_assign(in[0], sn_add(in[0], context ? context : local));
}

TEST(a_variable_may_be_an_input_or_be_made_inside) {
  sn_compiled *compiled = sn_compile(count_up, 0, NULL, NULL);
  sn_tensor *a = sn_state(vector(VALUES(1))), *b = sn_state(vector(VALUES(10))), *plain = vector(VALUES(1));
  for (int i = 0; i < 3; i++) assert_ok(sn_compiled_call(compiled, i == 1 ? &b : &a, 1, NULL));
  assert_values(a, 0, 5);
  assert_values(b, 0, 12);
  assert_int_equal(sn_compiled_trace_count(compiled), 1);
  assert_error(sn_compiled_call(compiled, &plain, 1, NULL), SN_ERROR_ARGUMENT, "that is not a variable");
  sn_compiled_release(compiled);
  compiled = sn_compile(count_up, 0, a, NULL);
  assert_error(sn_compiled_call(compiled, &a, 1, NULL), SN_ERROR_ARGUMENT, "also has in another way");
  sn_compiled_release(compiled);
}

TRACED(noise) {
  sn_generator *own = sn_generator_new(5);
  sn_tensor *always = sn_uniform(test_device(), SN_DIMS(8), 0, 1, SN_F32, own);
  sn_generator_release(own);
  out[0] = sn_add(sn_add(sn_dropout(in[0], 0.5, NULL), always),
                  sn_uniform(test_device(), SN_DIMS(8), 0, 1, SN_F32, context));
  return SN_OK;
}

TEST(random_numbers_are_those_of_plain_calls) {
  sn_generator *generator = sn_generator_new(1);
  sn_tensor *x = random_tensor(SN_DIMS(8)), *plain[3];
  sn_manual_seed(2);
  for (int i = 0; i < 3; i++) noise(&x, 1, &plain[i], generator);
  sn_generator_set_state(generator, (sn_generator_state){1, 0});
  sn_manual_seed(2);
  sn_compiled *compiled = sn_compile(noise, 1, generator, NULL);
  for (int i = 0; i < 3; i++) assert_close(call(compiled, x), plain[i], 0);
  assert_true(item_of(total(sn_abs(sn_sub(plain[0], plain[1])))) > 0);
  sn_compiled_release(compiled);
  sn_generator_release(generator);
}

enum { WEIGHT, GAIN, TABLE, UNUSED, MEAN, VARIABLE_COUNT };

static sn_tensor *block(sn_tensor *const *inputs, size_t count, void *context) {
  (void)count;
  sn_tensor **variables = context;
  return sn_dropout(sn_tanh(sn_matmul(inputs[0], variables[WEIGHT])), 0.25, NULL);
}

TRACED(network) {
  sn_tensor **variables = context;
  sn_tensor *x = sn_add(in[0], sn_embedding(in[1], variables[TABLE], NULL));
  x = sn_layer_norm(sn_add(x, block(&x, 1, context)), variables[GAIN], NULL, 1e-5);
  x = sn_gradient_checkpoint(block, &x, 1, context, NULL);
  out[0] = sn_cross_entropy(x, in[1], NULL);
  out[1] = sn_transpose(sn_mul(x, variables[MEAN]), 0, 1);
  return sn_assign(variables[MEAN], sn_add(variables[MEAN], sn_mean(x, SN_DIMS(0), false)));
}

/* Gives the variables and the input after some steps of descent. */
static void train(bool compiles, sn_tensor **variables) {
  sn_manual_seed(3);
  sn_dims shapes[] = {SN_DIMS(6, 6), SN_DIMS(6), SN_DIMS(6, 6), SN_DIMS(1), SN_DIMS(6), SN_DIMS(4, 6)};
  for (int i = 0; i <= VARIABLE_COUNT; i++)
    variables[i] = (i == MEAN ? sn_state : sn_variable)(random_tensor(shapes[i]));
  sn_compiled *compiled = sn_compile(network, 2, variables, NULL);
  for (int step = 0; step < 4; step++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *in[] = {sn_sin(variables[VARIABLE_COUNT]), tensor_of(SN_DIMS(4), SN_I32, VALUES(step, 5, 0, 2))},
              *out[2];
    assert_ok(compiles ? sn_compiled_call(compiled, in, 2, out) : network(in, 2, out, variables));
    assert_ok(sn_backward(step % 2 ? out[0] : sn_add(out[0], total(sn_cos(out[1])))));
    assert_false(sn_has_grad(variables[UNUSED]));
    for (int i = 0; i <= VARIABLE_COUNT; i++) {
      if (!sn_has_grad(variables[i])) continue;
      assert_ok(sn_assign(variables[i], sn_sub(variables[i], sn_mul_scalar(sn_grad(variables[i]), 0.1))));
      assert_ok(sn_zero_grad(variables[i]));
    }
    sn_scope_end(scope);
  }
  assert_int_equal(sn_compiled_trace_count(compiled), compiles);
  sn_compiled_release(compiled);
}

TEST(training_through_it_equals_plain_training) {
  sn_tensor *plain[VARIABLE_COUNT + 1], *compiled[VARIABLE_COUNT + 1];
  train(false, plain);
  train(true, compiled);
  for (int i = 0; i <= VARIABLE_COUNT; i++) assert_close(compiled[i], plain[i], 1e-5);
}

TEST(backward_sees_the_values_of_its_own_call) {
  sn_tensor *shift = sn_variable(vector(VALUES(1))), *x = sn_variable(vector(VALUES(3)));
  sn_compiled *compiled = sn_compile(square_plus, 1, shift, NULL);
  sn_tensor *y = call(compiled, call(compiled, sn_neg(x)));
  assert_ok(sn_assign(shift, sn_neg(shift)));
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  assert_false(sn_requires_grad(call(compiled, x)));
  sn_scope_end(scope);
  sn_compiled_release(compiled);
  sn_tensor *slope = sn_derivative(y, x);
  assert_values(slope, 0, 120);
  assert_error(sn_check(sn_derivative(slope, x)), SN_ERROR_UNSUPPORTED, "cannot be differentiated again");
  assert_ok(sn_backward(y));
  assert_values(sn_grad(shift), 0, 21);
}

TRACED(descend) {
  sn_tensor *weight = context, *error = sn_sub(weight, in[0]);
  out[0] = sn_detach(total(sn_mul(error, error)));
  return sn_assign(weight, sn_sub(weight, sn_mul_scalar(sn_derivative(total(sn_mul(error, error)), weight), 0.25)));
}

TEST(a_whole_step_of_descent_can_be_compiled) {
  sn_tensor *weight = sn_variable(vector(VALUES(0, 0))), *goal = vector(VALUES(8, 16));
  sn_compiled *compiled = sn_compile(descend, 1, weight, NULL);
  for (int i = 0; i < 3; i++) assert_values(call(compiled, goal), 0, 320 >> 2 * i);
  assert_values(weight, 0, 7, 14);
  sn_compiled_release(compiled);
}

typedef struct {
  enum { READ, WAIT, BACKWARD, STEP, CAPTURE_HISTORY, ASSIGN_OUTSIDE, FORGET_OUTPUT, LET_ESCAPE } deed;
  sn_tensor *weight, *outside;
} misdeed;

TRACED(misbehave) {
  misdeed *plan = context;
  sn_tensor *y = sn_mul(in[0], plan->weight);
  if (plan->deed == READ) sn_item(y, &(double){0});
  if (plan->deed == WAIT) sn_synchronize(test_device());
  if (plan->deed == BACKWARD) sn_backward(y);
  if (plan->deed == STEP) sn_apply_step(&plan->weight, &y, 1);
  if (plan->deed == CAPTURE_HISTORY) y = sn_add(y, plan->outside);
  if (plan->deed == ASSIGN_OUTSIDE) sn_assign(plan->outside, y);
  if (plan->deed == LET_ESCAPE) plan->outside = sn_keep(y);
  if (plan->deed != FORGET_OUTPUT) out[0] = y;
  return SN_OK;
}

TEST(what_cannot_be_replayed_is_an_error_even_if_the_function_overlooks_it) {
  const char *texts[] = {"cannot read data", "cannot read data",       "cannot call sn_backward", "an optimizer step",
                         "or detach it",     "that is not a variable", "did not set output 0"};
  misdeed plan = {.weight = sn_variable(vector(VALUES(2)))};
  plan.outside = sn_neg(plan.weight);
  sn_compiled *compiled = sn_compile(misbehave, 1, &plan, NULL);
  sn_tensor *x = vector(VALUES(3));
  for (; plan.deed < LET_ESCAPE; plan.deed++)
    assert_error(sn_check(call(compiled, x)), SN_ERROR_ARGUMENT, texts[plan.deed]);
  assert_error(sn_apply_step(NULL, NULL, 0), SN_ERROR_ARGUMENT, "cannot call sn_backward");
  assert_values(plan.outside, 0, -2);
  assert_values(call(compiled, x), 0, 6);
  assert_error(sn_item(sn_neg(plan.outside), &(double){0}), SN_ERROR_ARGUMENT, "has no data");
  assert_error(sn_assign(plan.weight, plan.outside), SN_ERROR_ARGUMENT, "has no data");
  assert_values(plan.weight, 0, 2);
  sn_release(plan.outside);
  sn_compiled_release(compiled);
}

TRACED(twice) {
  out[0] = call(context, call(context, in[0]));
  return SN_OK;
}

TEST(one_may_call_another_or_run_eagerly) {
  sn_compiled *inner = sn_compile(square_plus, 1, vector(VALUES(1)), NULL), *outer = sn_compile(twice, 1, inner, NULL);
  assert_values(call(outer, vector(VALUES(2))), 0, 26);
  sn_scope_set_eager(*state, true);
  assert_values(call(outer, vector(VALUES(1, 3))), 0, 5, 101);
  assert_int_equal(sn_compiled_trace_count(inner) + sn_compiled_trace_count(outer), 1);
  sn_compiled_release(outer);
  sn_compiled_release(inner);
}

static void *call_many_sizes(void *compiled) {
  for (int size = 1; size <= 80; size++) {
    sn_scope *scope = sn_scope_begin();
    double sum = 0;
    sn_item(total(call(compiled, sn_full(test_device(), SN_DIMS(size), 2, SN_F32))), &sum);
    sn_scope_end(scope);
    if (sum != 7 * size) return compiled;
  }
  return NULL;
}

TEST(threads_share_one_while_its_traces_are_replaced) {
  sn_compiled *compiled = sn_compile(square_plus, 1, sn_variable(vector(VALUES(3))), NULL);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) assert_int_equal(pthread_create(&threads[i], NULL, call_many_sizes, compiled), 0);
  for (int i = 0; i < 3; i++) {
    void *failed;
    assert_int_equal(pthread_join(threads[i], &failed), 0);
    assert_null(failed);
  }
  sn_compiled_release(compiled);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(it_is_traced_once_for_each_kind_of_input),
      scoped_test(an_assign_to_a_captured_tensor_is_noticed),
      scoped_test(variables_stay_live_even_if_they_began_as_one_value),
      scoped_test(an_assign_works_in_place_and_a_bad_index_changes_nothing),
      scoped_test(a_check_behind_an_empty_batch_is_still_made),
      scoped_test(a_variable_may_be_an_input_or_be_made_inside),
      scoped_test(random_numbers_are_those_of_plain_calls),
      scoped_test(training_through_it_equals_plain_training),
      scoped_test(backward_sees_the_values_of_its_own_call),
      scoped_test(a_whole_step_of_descent_can_be_compiled),
      scoped_test(what_cannot_be_replayed_is_an_error_even_if_the_function_overlooks_it),
      scoped_test(one_may_call_another_or_run_eagerly),
      scoped_test(threads_share_one_while_its_traces_are_replaced),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
