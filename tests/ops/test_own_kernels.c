/* Users' kernels. Each has code for every back end, so this runs on all of them. */
#include "support/counters.h"

#include <string.h>

static bool runs_on(const char *backend) {
  return strncmp(sn_device_name(test_device()), backend, strlen(backend)) == 0;
}

static bool runs_on_mlx_cpu(void) {
  return runs_on("mlx") && strstr(sn_device_description(test_device()), "on the CPU");
}

static int64_t count_of(const sn_kernel_array *array) {
  int64_t count = 1;
  for (int i = 0; i < array->shape.count; i++) count *= array->shape.at[i];
  return count;
}

static sn_status scale_add_on_cpu(const sn_kernel_arguments *call) {
  const float *a = call->inputs[0].data, *b = call->inputs[1].data;
  for (int64_t i = 0; i < count_of(&call->inputs[0]); i++)
    ((float *)call->outputs[0].data)[i] = (float)call->constants[0] * a[i] + b[i];
  return SN_OK;
}

static sn_status scale_add_backward(const sn_kernel_gradient_arguments *call, sn_tensor **gradients) {
  gradients[0] = sn_mul_scalar(call->gradient, (double)call->constants[0]);
  gradients[1] = call->gradient;
  return SN_OK;
}

static const sn_kernel_operand scale_add_operands[] = {
    {.name = "a", .dtypes = SN_SET(SN_F32), .ranks = SN_SET(1) | SN_SET(2)},
    {.name = "b", .like = "a"},
    {.name = "y", .like = "a", .may_reuse = true}};

#define SCALE_ADD(factor) "if (thread_x < y_count) { y[thread_x] = " factor " * a[thread_x] + b[thread_x]; }"

static const sn_kernel_definition scale_add = {.name = "scale_add",
                                               .inputs = scale_add_operands,
                                               .input_count = 2,
                                               .outputs = scale_add_operands + 2,
                                               .output_count = 1,
                                               .constants = (const char *const[]){"factor"},
                                               .constant_count = 1,
                                               .cpu = scale_add_on_cpu,
                                               .cuda.body = SCALE_ADD("y_t(factor)"),
                                               .wgsl.body = SCALE_ADD("y_t(factor)"),
                                               .metal.body = SCALE_ADD("y_t(factor)"),
                                               .backward = scale_add_backward};

static sn_tensor *call_two(sn_kernel *kernel, int64_t constant, sn_tensor *a, sn_tensor *b) {
  sn_tensor *result;
  sn_kernel_call(kernel, (sn_tensor *[]){a, b}, 2, &(sn_kernel_options){.constants = {constant}}, &result);
  return result;
}

static sn_tensor *floats(sn_dims shape, const double *values, size_t count) {
  return tensor_of(shape, SN_F32, values, count);
}

TEST(a_kernel_takes_views_constants_and_many_sizes) {
  sn_kernel *kernel = sn_kernel_new(&scale_add);
  sn_tensor *a = floats(SN_DIMS(2, 2), VALUES(1, 2, 3, 4)), *ones = sn_ones(test_device(), SN_DIMS(2, 2), SN_F32);
  assert_values(call_two(kernel, 10, sn_transpose(a, 0, 1), ones), 0, 11, 31, 21, 41);
  assert_values(call_two(kernel, -2, a, a), 0, -1, -2, -3, -4);
  sn_tensor *wide = random_tensor(SN_DIMS(3, 701)), *expected = sn_mul_scalar(wide, -1);
  assert_ok(sn_eval(&expected, 1));
  sn_counters before = counters_now();
  sn_tensor *result = call_two(kernel, -2, wide, wide);
  sn_kernel_release(kernel);
  assert_ok(sn_eval(&result, 1));
  assert_int_equal(counted(before, kernels_compiled), 0);
  assert_close(result, expected, 0);
}

TEST(gradients_pass_through_the_rule_to_second_order) {
  sn_kernel *kernel = sn_kernel_new(&scale_add);
  sn_tensor *a = sn_variable(floats(SN_DIMS(2), VALUES(1, 2))), *y = call_two(kernel, 3, a, sn_mul(a, a));
  sn_kernel_release(kernel);
  sn_tensor *first = sn_derivative(sn_sum(sn_mul(y, y), SN_ALL_AXES, false), a);
  assert_values(first, 0, 40, 140);
  assert_values(sn_derivative(sn_sum(first, SN_ALL_AXES, false), a), 0, 66, 138);
}

TEST(a_kernel_without_a_rule_fails_a_backward_pass) {
  sn_kernel_definition without = scale_add;
  without.backward = NULL;
  sn_kernel *kernel = sn_kernel_new(&without);
  sn_tensor *a = sn_variable(floats(SN_DIMS(1), VALUES(1)));
  assert_error(sn_check(sn_derivative(call_two(kernel, 3, a, a), a)), SN_ERROR_UNSUPPORTED,
               "scale_add: backward failed: the kernel has no gradient rule");
  sn_kernel_release(kernel);
}

static sn_status row_ends_on_cpu(const sn_kernel_arguments *call) {
  int64_t rows = call->inputs[0].shape.at[0], length = call->inputs[0].shape.at[1];
  const float *x = call->inputs[0].data;
  for (int64_t row = 0; row < rows; row++) {
    ((float *)call->outputs[0].data)[row] = x[row * length];
    ((int32_t *)call->outputs[1].data)[row] = (int32_t)x[row * length + length - 1];
  }
  return SN_OK;
}

#define ROW_ENDS                                                                                                       \
  "if (thread_x == 0 && thread_y < x_shape[0]) { head[thread_y] = x[thread_y * x_shape[1]];\n"                         \
  "  tail[thread_y] = whole(x[(thread_y + 1) * x_shape[1] - 1]); }"

TEST(a_kernel_has_several_outputs_a_header_and_a_grid) {
  const sn_kernel_operand operands[] = {{.name = "x"}, {.name = "head"}, {.name = "tail", .dtypes = SN_SET(SN_I32)}};
  sn_kernel *kernel =
      sn_kernel_new(&(sn_kernel_definition){.name = "row_ends",
                                            .inputs = operands,
                                            .input_count = 1,
                                            .outputs = operands + 1,
                                            .output_count = 2,
                                            .cpu = row_ends_on_cpu,
                                            .cuda = {ROW_ENDS, "__device__ tail_t whole(x_t v) { return v; }"},
                                            .wgsl = {ROW_ENDS, "fn whole(v: x_t) -> tail_t { return tail_t(v); }"},
                                            .metal = {ROW_ENDS, "tail_t whole(x_t v) { return v; }"}});
  sn_tensor *x = floats(SN_DIMS(3, 2), VALUES(1.5, 2.5, 3.5, 4.5, 5.5, 6.5)), *ends[2];
  sn_kernel_options options = {
      .shapes = {SN_DIMS(3), SN_DIMS(3)}, .dtypes = {SN_F32, SN_I32}, .threads = {1, 3}, .group = {2, 2}};
  assert_ok(sn_kernel_call(kernel, &x, 1, &options, ends));
  assert_values(ends[0], 0, 1.5, 3.5, 5.5);
  assert_values(ends[1], 0, 2, 4, 6);
  options.dtypes[1] = SN_F32;
  assert_error(sn_kernel_call(kernel, &x, 1, &options, ends), SN_ERROR_DTYPE, "row_ends: tail cannot be f32");
  assert_error(sn_check(ends[0]), SN_ERROR_DTYPE, "tail cannot be f32");
  sn_kernel_release(kernel);
}

TEST(an_output_reuses_an_input_only_when_that_cannot_show) {
  sn_kernel *kernel = sn_kernel_new(&scale_add);
  sn_tensor *ones = floats(SN_DIMS(2), VALUES(1, 1)), *x = sn_state(floats(SN_DIMS(2), VALUES(1, 2)));
  sn_tensor *old = sn_detach(x);
  const void *places[3];
  for (int round = 0; round < 3; round++) {
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_assign(x, call_two(kernel, 2, x, ones)));
    sn_scope_end(scope);
    sn_release(sn_export(x, &places[round]));
  }
  assert_values(x, 0, 15, 23);
  assert_values(old, 0, 1, 2);
  if (runs_on("cpu") || runs_on("cuda")) assert_ptr_equal(places[1], places[2]);
  sn_kernel_release(kernel);
}

TEST(each_call_is_checked) {
  sn_kernel *kernel = sn_kernel_new(&scale_add);
  sn_tensor *a = floats(SN_DIMS(2), VALUES(1, 2)), *result;
  sn_tensor *cube = sn_reshape(a, SN_DIMS(1, 1, 2)), *empty = sn_zeros(test_device(), SN_DIMS(0), SN_F32);
  assert_error(sn_check(call_two(kernel, 1, sn_cast(a, SN_I32), a)), SN_ERROR_DTYPE, "scale_add: a cannot be i32");
  assert_error(sn_check(call_two(kernel, 1, a, sn_cast(a, SN_I32))), SN_ERROR_DTYPE, "b is i32 but a is f32");
  assert_error(sn_check(call_two(kernel, 1, cube, cube)), SN_ERROR_SHAPE, "a cannot have rank 3");
  assert_error(sn_check(call_two(kernel, 1, a, cube)), SN_ERROR_SHAPE, "b has shape [1, 1, 2] but a has [2]");
  assert_error(sn_check(call_two(kernel, 1, empty, empty)), SN_ERROR_SHAPE, "a is empty");
  assert_error(sn_check(call_two(kernel, 1, a, NULL)), SN_ERROR_ARGUMENT, "tensor 1 of the list is NULL");
  assert_error(sn_kernel_call(kernel, &a, 1, NULL, &result), SN_ERROR_ARGUMENT, "takes 2 inputs, not 1");
  assert_error(sn_kernel_call(kernel, (sn_tensor *[]){a, a}, 2, &(sn_kernel_options){.group = {64, 64}}, &result),
               SN_ERROR_ARGUMENT, "the sizes of group are [64, 64, 0]");
  sn_kernel_release(kernel);

  sn_kernel_definition elsewhere = scale_add;
  elsewhere.cpu = NULL;
  elsewhere.metal.body = NULL;
  *(runs_on("cuda") ? &elsewhere.cuda.body : &elsewhere.wgsl.body) = NULL;
  kernel = sn_kernel_new(&elsewhere);
  assert_error(sn_check(call_two(kernel, 1, a, a)), SN_ERROR_UNSUPPORTED,
               "scale_add: the kernel has no code that runs on");
  sn_kernel_release(kernel);
}

static void count_release(void *context) { ++*(int *)context; }

static void assert_refused(sn_kernel_definition definition, sn_kernel_operand output, const char *text) {
  int releases = 0;
  definition.outputs = &output;
  definition.context = &releases;
  definition.release = count_release;
  assert_null(sn_kernel_new(&definition));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, text);
  assert_int_equal(releases, 1);
}

TEST(a_definition_is_checked) {
  assert_refused(scale_add, (sn_kernel_operand){.name = "y); evil("}, "must be a letter and");
  assert_refused(scale_add, (sn_kernel_operand){.name = "factor"}, "\"factor\" is used twice");
  assert_refused(scale_add, (sn_kernel_operand){.like = "a"}, "an output has no name");
  assert_refused(scale_add, (sn_kernel_operand){.name = "y", .like = "c"}, "\"c\", which is no earlier input");
  assert_refused(scale_add, (sn_kernel_operand){.name = "y", .may_reuse = true}, "y cannot reuse an input");
  assert_refused(scale_add, (sn_kernel_operand){.name = "y", .reserved = {1}}, "reserved");
  assert_refused((sn_kernel_definition){.name = "k"}, scale_add_operands[2], "there are 0 inputs");
}

TEST(a_compile_error_comes_back_with_the_compilers_text) {
  if (runs_on("cpu") || runs_on_mlx_cpu()) {
    print_message("this device runs a C function, which is compiled already\n");
    skip();
  }
  sn_kernel_definition broken = scale_add;
  broken.cuda.body = broken.wgsl.body = broken.metal.body = "y[0] = no_such_name;";
  sn_kernel *kernel = sn_kernel_new(&broken);
  sn_tensor *a = floats(SN_DIMS(2), VALUES(1, 2));
  assert_error(sn_check(call_two(kernel, 1, a, a)), SN_ERROR_BACKEND, "no_such_name");
  assert_null(sn_kernel_prepare(kernel, (sn_tensor *[]){a, a}, 2, NULL));
  assert_error(sn_last_status(), SN_ERROR_BACKEND, "no_such_name");
  assert_values(sn_add(a, a), 0, 2, 4);
  sn_kernel_release(kernel);
}

TEST(a_prepared_kernel_has_compiled_up_front) {
  int releases = 0;
  sn_kernel_definition definition = scale_add;
  definition.context = &releases;
  definition.release = count_release;
  sn_kernel *kernel = sn_kernel_new(&definition);
  sn_tensor *a = floats(SN_DIMS(2), VALUES(1, 2)), *inputs[] = {a, a}, *result;
  sn_prepared_kernel *prepared = sn_kernel_prepare(kernel, inputs, 2, &(sn_kernel_options){.constants = {7}});
  sn_kernel_release(kernel);
  sn_counters before = counters_now();
  for (int round = 0; round < 3; round++) {
    assert_ok(sn_prepared_kernel_call(prepared, inputs, 2, &result));
    assert_values(result, 0, 8, 16);
  }
  assert_int_equal(counted(before, kernels_compiled) + counted(before, kernels_loaded), 0);
  assert_int_equal(counted(before, plans_built), 1);
  assert_ok(sn_prepared_kernel_call(prepared, inputs, 2, &result));
  inputs[1] = sn_reshape(a, SN_DIMS(1, 2));
  assert_error(sn_prepared_kernel_call(prepared, inputs, 2, &a), SN_ERROR_SHAPE,
               "b is f32 of shape [1, 2], but was prepared as f32 of shape [2]");
  sn_prepared_kernel_release(prepared);
  assert_int_equal(releases, 0);
  assert_values(result, 0, 8, 16);
  assert_int_equal(releases, 1);
}

typedef struct {
  size_t count;
  char marks[32];
} call_log;

/* Leaves its output as it is, so that it serves where operands are not the host's. */
static sn_status log_call(const sn_kernel_arguments *call) {
  call_log *log = call->context;
  log->marks[log->count++] = (char)call->constants[0];
  return call->constants[0] == '!' ? sn_fail(SN_ERROR_FILE, "the wire is cut") : SN_OK;
}

static sn_kernel *logging_kernel(call_log *log, bool ordered) {
  if (!runs_on("cpu") && !runs_on("cuda") && !runs_on_mlx_cpu()) {
    print_message("this device calls no function as the plan runs\n");
    skip();
  }
  sn_kernel_definition definition = scale_add;
  definition.cpu = definition.cuda_launch = log_call;
  definition.cuda.body = NULL;
  definition.ordered = ordered;
  definition.context = log;
  return sn_kernel_new(&definition);
}

TEST(ordered_calls_run_once_and_in_order_whatever_is_read) {
  call_log log = {0};
  sn_kernel *kernel = logging_kernel(&log, true);
  sn_tensor *large = sn_ones(test_device(), SN_DIMS(9 << 20), SN_F32), *small = floats(SN_DIMS(1), VALUES(1));
  sn_tensor *results[3];
  for (int i = 0; i < 3; i++) results[i] = sn_add_scalar(call_two(kernel, 'a' + i, large, large), 1);
  sn_release(call_two(kernel, 'd', small, small));
  assert_string_equal(log.marks, "");
  for (int i = 2; i >= 0; i--) assert_ok(sn_eval(&results[i], 1));
  assert_string_equal(log.marks, "abcd");
  for (int round = 0; round < 4; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_scope_set_eager(scope, round == 3);
    for (int i = 0; i < 3; i++) call_two(kernel, 'x' + i, small, small);
    sn_scope_end(scope);
    assert_ok(sn_synchronize(test_device()));
  }
  assert_string_equal(log.marks, "abcdxyzxyzxyzxyz");
  sn_kernel_release(kernel);
}

TEST(an_ordered_call_goes_ahead_of_work_that_it_does_not_need) {
  call_log log = {0};
  sn_kernel *plain = logging_kernel(&log, false), *ordered = logging_kernel(&log, true);
  sn_tensor *x = floats(SN_DIMS(1), VALUES(1)), *first = call_two(plain, 'a', x, x);
  sn_tensor *second = call_two(plain, 'b', first, first);
  call_two(ordered, 'A', first, first);
  call_two(ordered, 'B', second, second);
  assert_ok(sn_eval(NULL, 0));
  assert_string_equal(log.marks, "aAbB");
  sn_kernel_release(plain);
  sn_kernel_release(ordered);
}

TEST(a_function_that_fails_is_reported_and_not_called_again) {
  call_log log = {0};
  sn_kernel *kernel = logging_kernel(&log, true);
  sn_tensor *x = floats(SN_DIMS(1), VALUES(1)), *lost = call_two(kernel, '!', x, x);
  assert_error(sn_synchronize(test_device()), SN_ERROR_BACKEND, "scale_add: the wire is cut");
  assert_error(sn_item(lost, &(double){0}), SN_ERROR_BACKEND, "the wire is cut");
  assert_values(sn_add(x, x), 0, 2);
  assert_string_equal(log.marks, "!");
  sn_kernel_release(kernel);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_kernel_takes_views_constants_and_many_sizes),
      scoped_test(gradients_pass_through_the_rule_to_second_order),
      scoped_test(a_kernel_without_a_rule_fails_a_backward_pass),
      scoped_test(a_kernel_has_several_outputs_a_header_and_a_grid),
      scoped_test(an_output_reuses_an_input_only_when_that_cannot_show),
      scoped_test(each_call_is_checked),
      scoped_test(a_definition_is_checked),
      scoped_test(a_compile_error_comes_back_with_the_compilers_text),
      scoped_test(a_prepared_kernel_has_compiled_up_front),
      scoped_test(ordered_calls_run_once_and_in_order_whatever_is_read),
      scoped_test(an_ordered_call_goes_ahead_of_work_that_it_does_not_need),
      scoped_test(a_function_that_fails_is_reported_and_not_called_again),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
