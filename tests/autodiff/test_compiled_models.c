/* Compiled functions together with the rest of the library: modules, optimizers, streams and users' kernels. */
#include "support/scratch.h"

#include <string.h>

static sn_status classify(sn_tensor *const *in, size_t count, sn_tensor **out, void *model) {
  (void)count;
  out[0] = sn_cross_entropy(sn_forward(model, in[0]), in[1], NULL);
  return SN_OK;
}

static sn_module *small_network(void) {
  sn_device *device = test_device();
  return SN_SEQUENTIAL(sn_nn_conv(device, 2, 3, SN_DIMS(3, 3), NULL), sn_nn_batch_norm(device, 3, NULL), sn_nn_relu(),
                       sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_flatten(), sn_nn_dropout(0.25),
                       sn_nn_linear(device, 12, 5, NULL));
}

enum { STEPS = 6, LOADS_AT = 2, FREEZES_AT = 3, BAD_LABEL_AT = 4 };

static sn_dict *trained(bool compiles, sn_dtype autocast) {
  sn_manual_seed(1);
  sn_module *model = small_network();
  sn_dict *start = sn_module_state_dict(model);
  sn_optimizer *optimizer = sn_sgd(model, 0.05, 0.01, &(sn_sgd_options){.momentum = 0.9});
  sn_compiled *compiled = sn_compile(classify, 1, model, NULL);
  sn_stream *stream = sn_stream_new(test_device());
  for (int step = 0; step < STEPS; step++) {
    if (step == LOADS_AT) assert_ok(sn_module_load_state_dict(model, start, NULL));
    if (step == FREEZES_AT) assert_ok(sn_module_set_frozen(model, &(sn_selection){.names = "0.*"}, true));
    sn_scope *scope = sn_scope_begin();
    assert_ok(sn_scope_set_autocast(scope, autocast));
    if (step % 2) assert_ok(sn_scope_set_stream(scope, stream));
    sn_tensor *in[] = {random_tensor(SN_DIMS(4, 2, 6, 6)),
                       tensor_of(SN_DIMS(4), SN_I64, VALUES(step == BAD_LABEL_AT ? 9 : 1, 4, 0, 2))},
              *loss;
    assert_ok(compiles ? sn_compiled_call(compiled, in, 2, &loss) : classify(in, 2, &loss, model));
    assert_ok(sn_backward(loss));
    sn_status status = sn_optimizer_step(optimizer);
    sn_scope_end(scope);
    if (status == SN_OK) status = sn_synchronize(test_device());
    assert_int_equal(status, step == BAD_LABEL_AT ? SN_ERROR_INDEX : SN_OK);
  }
  assert_int_equal(sn_compiled_trace_count(compiled), compiles ? 2 : 0);
  sn_dict *end = sn_module_state_dict(model);
  sn_stream_release(stream);
  sn_compiled_release(compiled);
  sn_optimizer_release(optimizer);
  sn_dict_release(start);
  sn_module_release(model);
  return end;
}

TEST(a_module_trains_as_it_does_plainly) {
  for (int half = 0; half < 2; half++) {
    sn_dict *plain = trained(false, half ? SN_BF16 : SN_F32), *compiled = trained(true, half ? SN_BF16 : SN_F32);
    for (size_t i = 0; i < sn_dict_count(plain); i++) {
      const char *name = sn_dict_name(plain, i);
      assert_close(sn_dict_get(compiled, name), sn_dict_get(plain, name), half ? 2e-2 : 1e-4);
    }
    sn_dict_release(plain);
    sn_dict_release(compiled);
  }
}

static sn_status forward(sn_tensor *const *in, size_t count, sn_tensor **out, void *model) {
  (void)count;
  out[0] = sn_forward(model, in[0]);
  return SN_OK;
}

static sn_module *quantized_linear(void) {
  sn_module *model = SN_SEQUENTIAL(sn_nn_linear(test_device(), 32, 8, NULL));
  assert_ok(sn_module_quantize(model, 4, 32, NULL));
  assert_ok(sn_module_add_lora(model, "0", 2, NULL));
  return model;
}

TEST(layers_that_have_never_run_give_their_values_and_gradients) {
  sn_device *device = test_device();
  sn_module *all[] = {
      sn_nn_lstm(device, 32, 4, NULL), sn_nn_encoder_layer(device, 32, 2, NULL),
      SN_SEQUENTIAL(sn_nn_sinusoidal_positions(), sn_nn_rope(NULL), sn_nn_group_norm(device, 1, 3, NULL)),
      quantized_linear()};
  sn_tensor *x = sn_variable(random_tensor(SN_DIMS(2, 3, 32))), *y;
  for (int i = 0; i < 4; i++) {
    sn_compiled *compiled = sn_compile(forward, 1, all[i], NULL);
    sn_manual_seed(4);
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    sn_manual_seed(4);
    sn_tensor *expected = sn_forward(all[i], x);
    assert_close(y, expected, 1e-4);
    assert_close(sn_derivative(total(sn_sin(y)), x), sn_derivative(total(sn_sin(expected)), x), 1e-4);
    sn_compiled_release(compiled);
    sn_module_release(all[i]);
  }
}

TEST(weights_from_a_file_stay_live) {
  require_library("Jansson");
  sn_module *saved = small_network(), *model = small_network();
  sn_compiled *compiled = sn_compile(forward, 1, model, NULL);
  sn_tensor *x = random_tensor(SN_DIMS(4, 2, 6, 6)), *y;
  assert_ok(sn_compiled_call(compiled, &x, 1, &y));
  assert_ok(sn_module_save(saved, "weights.safetensors"));
  assert_ok(sn_module_load(model, "weights.safetensors", NULL));
  for (uint64_t round = 0; round < 2; round++) {
    sn_manual_seed(round);
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    sn_manual_seed(round);
    assert_close(y, sn_forward(saved, x), 1e-4);
  }
  assert_close(sn_module_tensor(model, "1.running_var"), sn_module_tensor(saved, "1.running_var"), 1e-4);
  assert_int_equal(sn_compiled_trace_count(compiled), 1);
  sn_compiled_release(compiled);
  sn_module_release(model);
  sn_module_release(saved);
}

typedef struct {
  sn_kernel *kernel;
  char marks[16];
} logger;

static sn_status copy_and_log(const sn_kernel_arguments *call) {
  logger *log = call->context;
  log->marks[strlen(log->marks)] = (char)call->constants[0];
  *(float *)call->outputs[0].data = *(const float *)call->inputs[0].data;
  return SN_OK;
}

static sn_tensor *logged(const logger *log, char mark, sn_tensor *x) {
  sn_kernel_call(log->kernel, &x, 1, &(sn_kernel_options){.constants = {mark}}, &x);
  return x;
}

static sn_status log_gradient(const sn_kernel_gradient_arguments *call, sn_tensor **gradients) {
  gradients[0] = logged(call->context, '<', call->gradient);
  return SN_OK;
}

static sn_status log_three(sn_tensor *const *in, size_t count, sn_tensor **out, void *log) {
  (void)count;
  logged(log, 'a', sn_ones(test_device(), SN_SCALAR, SN_F32));
  sn_tensor *y = logged(log, 'b', in[0]);
  out[0] = sn_mul(y, y);
  logged(log, 'c', y);
  return SN_OK;
}

static sn_status log_one(sn_tensor *const *in, size_t count, sn_tensor **out, void *log) {
  (void)count;
  (void)out;
  return sn_check(logged(log, 'a', in[0]));
}

static void open_log(logger *log, sn_kernel_gradient *backward) {
  if (strcmp(sn_device_name(test_device()), "cpu") != 0) {
    print_message("the kernel is a C function\n");
    skip();
  }
  *log = (logger){0};
  log->kernel = sn_kernel_new(&(sn_kernel_definition){.name = "logged",
                                                      .inputs = &(sn_kernel_operand){.name = "x"},
                                                      .outputs = &(sn_kernel_operand){.name = "y", .like = "x"},
                                                      .input_count = 1,
                                                      .output_count = 1,
                                                      .constants = (const char *const[]){"mark"},
                                                      .constant_count = 1,
                                                      .cpu = copy_and_log,
                                                      .backward = backward,
                                                      .ordered = true,
                                                      .context = log});
}

TEST(ordered_kernels_run_once_in_each_call_and_in_order) {
  logger log;
  open_log(&log, log_gradient);
  sn_compiled *compiled = sn_compile(log_three, 1, &log, NULL);
  sn_tensor *x = sn_variable(tensor_of(SN_SCALAR, SN_F32, VALUES(3))), *y;
  for (int round = 0; round < 2; round++) {
    logged(&log, '[', x);
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    logged(&log, ']', x);
    assert_ok(sn_backward(y));
  }
  assert_values(sn_grad(x), 0, 12);
  assert_string_equal(log.marks, "[abc]<[abc]<");
  sn_compiled_release(compiled);
  sn_kernel_release(log.kernel);
}

static sn_status scale_by_logged(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count;
  sn_tensor *two = sn_full(test_device(), SN_SCALAR, 2, SN_F32);
  sn_tensor *saved = logged(context, 'a', two), *composed = sn_relu(sn_silu(logged(context, 'b', sn_neg(two))));
  outputs[0] = sn_add(sn_mul(inputs[0], saved), composed);
  return SN_OK;
}

TEST(an_ordered_kernel_on_constants_runs_once_in_each_call) {
  logger log;
  open_log(&log, NULL);
  sn_compiled *compiled = sn_compile(scale_by_logged, 1, &log, NULL);
  sn_tensor *x = sn_variable(tensor_of(SN_SCALAR, SN_F32, VALUES(3))), *y;
  for (int round = 0; round < 2; round++) {
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    assert_ok(sn_backward(y));
  }
  assert_values(y, 0, 6);
  assert_values(sn_grad(x), 0, 4);
  assert_string_equal(log.marks, "abab");
  sn_compiled_release(compiled);
  sn_kernel_release(log.kernel);
}

TEST(a_side_effect_is_enough_to_compile) {
  logger log;
  open_log(&log, NULL);
  sn_compiled *compiled = sn_compile(log_one, 0, &log, NULL);
  sn_tensor *x = tensor_of(SN_SCALAR, SN_F32, VALUES(3));
  for (int round = 0; round < 2; round++) assert_ok(sn_compiled_call(compiled, &x, 1, NULL));
  assert_string_equal(log.marks, "aa");
  sn_compiled_release(compiled);
  sn_kernel_release(log.kernel);
}

TEST(a_missing_gradient_rule_fails_only_the_backward_pass) {
  logger log;
  open_log(&log, NULL);
  sn_compiled *compiled = sn_compile(log_three, 1, &log, NULL);
  sn_tensor *x = sn_variable(tensor_of(SN_SCALAR, SN_F32, VALUES(3))), *y;
  assert_ok(sn_compiled_call(compiled, &x, 1, &y));
  assert_values(y, 0, 9);
  assert_error(sn_check(sn_derivative(y, x)), SN_ERROR_UNSUPPORTED, "logged");
  assert_string_equal(log.marks, "abc");
  sn_compiled_release(compiled);
  sn_kernel_release(log.kernel);
}

/* The context is where a tensor is kept from one call to the next. */
static sn_status add_first_input(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  sn_tensor **first = context;
  if (!*first) *first = sn_keep(sn_neg(in[count - 1]));
  out[0] = sn_add(total(*first), in[0]);
  return SN_OK;
}

static sn_status add_first_noise(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  sn_tensor **first = context;
  if (!*first) *first = sn_keep(sn_uniform(test_device(), SN_SCALAR, 0, 1, SN_F32, NULL));
  return add_first_input(in, count, out, context);
}

TEST(a_tensor_from_one_trace_is_refused_by_another) {
  for (int i = 0; i < 2; i++) {
    sn_tensor *first = NULL, *x = random_tensor(SN_DIMS(1000)), *small = random_tensor(SN_DIMS(1)), *y;
    sn_compiled *compiled = sn_compile(i ? add_first_noise : add_first_input, 1, (void *)&first, NULL);
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    assert_error(sn_compiled_call(compiled, &small, 1, &y), SN_ERROR_ARGUMENT, "kept from another trace");
    sn_release(first);
    sn_compiled_release(compiled);
  }
}

static sn_status sum_from_zeros(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  (void)count;
  sn_tensor **sum = context;
  if (!*sum) *sum = sn_keep(sn_state(sn_zeros_like(in[0])));
  out[0] = *sum;
  return sn_assign(*sum, sn_add(*sum, in[0]));
}

static sn_status sum_from_input(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  sn_tensor **sum = context;
  if (!*sum) *sum = sn_keep(sn_state(in[0]));
  return sum_from_zeros(in, count, out, context);
}

TEST(a_variable_that_it_makes_and_keeps_stays_live_or_is_refused) {
  sn_tensor *sums[2] = {0}, *x = tensor_of(SN_DIMS(1), SN_F32, VALUES(3)), *y;
  sn_compiled *live = sn_compile(sum_from_zeros, 1, (void *)&sums[0], NULL),
              *refused = sn_compile(sum_from_input, 1, (void *)&sums[1], NULL);
  for (int i = 0; i < 3; i++) assert_ok(sn_compiled_call(live, &x, 1, &y));
  assert_values(y, 0, 9);
  assert_error(sn_compiled_call(refused, &x, 1, &y), SN_ERROR_ARGUMENT, "keep a variable");
  for (int i = 0; i < 2; i++) sn_release(sums[i]);
  sn_compiled_release(live);
  sn_compiled_release(refused);
}

TEST(a_call_past_the_memory_limit_changes_nothing) {
  sn_tensor *x = sn_add_scalar(sn_zeros(test_device(), SN_DIMS(1 << 16), SN_F32), 1), *sum = NULL, *y;
  sn_compiled *compiled = sn_compile(sum_from_zeros, 1, (void *)&sum, NULL);
  assert_ok(sn_compiled_call(compiled, &x, 1, &y));
  assert_ok(sn_device_set_memory_limit(test_device(), 1));
  sn_status status = sn_compiled_call(compiled, &x, 1, &y);
  assert_ok(sn_device_set_memory_limit(test_device(), 0));
  assert_error(status, SN_ERROR_MEMORY, "would pass its limit");
  assert_ok(sn_compiled_call(compiled, &x, 1, &y));
  assert_values(total(y), 0, 2 << 16);
  sn_release(sum);
  sn_compiled_release(compiled);
}

static sn_status pass_on(sn_tensor *const *in, size_t count, sn_tensor **out, void *weight) {
  out[0] = count ? in[0] : sn_uniform(test_device(), SN_DIMS(1), 2, 2, SN_F32, NULL);
  out[1] = weight;
  out[2] = out[0];
  return SN_OK;
}

TEST(an_output_may_be_an_input_a_variable_or_another_output) {
  sn_tensor *x = sn_variable(tensor_of(SN_DIMS(1), SN_F32, VALUES(3))), *weight = sn_variable(sn_neg(x)), *out[3];
  sn_compiled *compiled = sn_compile(pass_on, 3, weight, NULL);
  assert_ok(sn_compiled_call(compiled, (sn_tensor *[]){x, x}, 2, out));
  assert_ok(sn_backward(total(sn_mul(sn_add(out[0], out[2]), out[1]))));
  assert_values(sn_grad(x), 0, -6);
  assert_values(sn_grad(weight), 0, 6);
  assert_ok(sn_compiled_call(compiled, NULL, 0, out));
  assert_values(sn_mul(out[1], out[2]), 0, -6);
  sn_compiled_release(compiled);
}

static sn_status append(sn_tensor *const *in, size_t count, sn_tensor **out, void *cache) {
  (void)count;
  (void)out;
  return sn_kv_cache_append(cache, in[0], in[0]);
}

static sn_status attend(sn_tensor *const *in, size_t count, sn_tensor **out, void *cache) {
  (void)count;
  out[0] = sn_kv_cache_attend(cache, in[0], NULL);
  return SN_OK;
}

static sn_status next_batch(sn_tensor *const *in, size_t count, sn_tensor **out, void *loader) {
  (void)in;
  (void)count;
  return sn_loader_next(loader, out, 1);
}

static sn_status scale(sn_tensor *const *in, size_t count, sn_tensor **out, void *scaler) {
  (void)count;
  out[0] = sn_scaler_scale(scaler, in[0]);
  return SN_OK;
}

TEST(what_keeps_a_number_on_the_host_refuses_to_be_traced) {
  sn_kv_cache *cache = sn_kv_cache_new(test_device(), SN_DIMS(1, 1, 4, 2), SN_F32);
  sn_scaler *scaler = sn_scaler_new(NULL);
  sn_training_state run = small_run_begin(1, 4, 2);
  sn_tensor *x = random_tensor(SN_DIMS(1, 1, 1, 2)), *y;
  sn_compiled *all[] = {sn_compile(append, 0, cache, NULL), sn_compile(attend, 1, cache, NULL),
                        sn_compile(next_batch, 1, run.loader, NULL), sn_compile(scale, 1, scaler, NULL)};
  const char *names[] = {"kv_cache_append: a compiled", "kv_cache_attend: a compiled", "loader_next: a compiled",
                         "scaler_scale: a compiled"};
  for (int i = 0; i < 4; i++) {
    assert_error(sn_compiled_call(all[i], &x, 1, &y), SN_ERROR_ARGUMENT, names[i]);
    sn_compiled_release(all[i]);
  }
  assert_int_equal(sn_kv_cache_length(cache), 0);
  small_run_end(run);
  sn_scaler_release(scaler);
  sn_kv_cache_release(cache);
}

static sn_status run_model(sn_tensor *const *in, size_t count, sn_tensor **out, void *place) {
  (void)count;
  out[0] = sn_forward(*(sn_module **)place, in[0]);
  return SN_OK;
}

static sn_module *normed_network(void) {
  sn_device *device = test_device();
  return SN_SEQUENTIAL(sn_nn_batch_norm(device, 64, NULL), sn_nn_dropout(0.5), sn_nn_linear(device, 64, 3, NULL));
}

static void to_evaluation(sn_module **model) { assert_ok(sn_module_set_training(*model, false)); }
static void to_training(sn_module **model) { assert_ok(sn_module_set_training(*model, true)); }
static void stop_dropout(sn_module **model) { assert_ok(sn_module_set_training(sn_module_child(*model, "1"), false)); }
static void replace_dropout(sn_module **model) { assert_ok(sn_module_replace(*model, "1", sn_nn_relu())); }
static void quantize(sn_module **model) { assert_ok(sn_module_quantize(*model, 8, 64, NULL)); }
static void merge_lora(sn_module **model) { assert_ok(sn_module_merge_lora(*model)); }

static void replace_head(sn_module **model) {
  assert_ok(sn_module_replace(*model, "2", sn_nn_linear(test_device(), 64, 3, NULL)));
}

static void add_lora(sn_module **model) {
  assert_ok(sn_module_add_lora(*model, NULL, 2, NULL));
  assert_ok(sn_assign(sn_module_tensor(*model, "2.lora_B.weight"), sn_ones(test_device(), SN_DIMS(3, 2), SN_F32)));
}

static void start_over(sn_module **model) {
  sn_module_release(*model);
  *model = normed_network();
}

TEST(a_changed_module_gives_what_a_plain_call_does) {
  const struct {
    void (*change)(sn_module **model);
    uint64_t traces;
  } steps[] = {{to_training, 1}, {to_evaluation, 2}, {to_training, 2},  {to_evaluation, 2},
               {to_training, 2}, {stop_dropout, 3},  {replace_head, 4}, {replace_dropout, 5},
               {add_lora, 6},    {merge_lora, 7},    {quantize, 8},     {start_over, 9}};
  sn_module *models[2];
  for (int k = 0; k < 2; k++) {
    sn_manual_seed(1);
    models[k] = normed_network();
  }
  sn_compiled *compiled = sn_compile(run_model, 1, &models[1], NULL);
  for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
    sn_tensor *x = random_tensor(SN_DIMS(4, 64)), *y[2];
    for (int k = 0; k < 2; k++) {
      sn_manual_seed(2 + i);
      steps[i].change(&models[k]);
      assert_ok(k ? sn_compiled_call(compiled, &x, 1, &y[k]) : run_model(&x, 1, &y[k], &models[k]));
    }
    assert_close(y[1], y[0], 1e-4);
    assert_close(sn_module_tensor(models[1], "0.running_mean"), sn_module_tensor(models[0], "0.running_mean"), 1e-5);
    assert_int_equal(sn_compiled_trace_count(compiled), steps[i].traces);
  }
  sn_compiled_release(compiled);
  for (int k = 0; k < 2; k++) sn_module_release(models[k]);
}

/* It also runs a module of its own, and sets a number for a while, neither of which is a reason to trace again. */
static sn_status times_watched(sn_tensor *const *in, size_t count, sn_tensor **out, void *context) {
  (void)count;
  sn_watched **numbers = context;
  sn_module *own = sn_nn_relu();
  sn_watched_set(numbers[1], 10);
  out[0] = sn_mul_scalar(sn_forward(own, in[0]), (double)(sn_watched_get(numbers[0]) * sn_watched_get(numbers[1])));
  sn_watched_set(numbers[1], 0);
  sn_module_release(own);
  return SN_OK;
}

TEST(a_watched_number_chooses_the_trace) {
  sn_watched *numbers[] = {sn_watched_new(0), sn_watched_new(0)};
  sn_compiled *compiled = sn_compile(times_watched, 1, (void *)numbers, NULL);
  sn_tensor *x = tensor_of(SN_DIMS(1), SN_F32, VALUES(1)), *y;
  for (int i = 0; i < 6; i++) {
    sn_watched_set(numbers[0], 2 + i % 2);
    assert_ok(sn_compiled_call(compiled, &x, 1, &y));
    assert_values(y, 0, 20 + 10 * (i % 2));
  }
  assert_int_equal(sn_compiled_trace_count(compiled), 2);
  sn_compiled_release(compiled);
  for (int i = 0; i < 2; i++) sn_watched_release(numbers[i]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scoped_test(a_module_trains_as_it_does_plainly),
      scoped_test(a_changed_module_gives_what_a_plain_call_does),
      scoped_test(a_watched_number_chooses_the_trace),
      scoped_test(layers_that_have_never_run_give_their_values_and_gradients),
      scratch_test(weights_from_a_file_stay_live),
      scoped_test(ordered_kernels_run_once_in_each_call_and_in_order),
      scoped_test(an_ordered_kernel_on_constants_runs_once_in_each_call),
      scoped_test(a_side_effect_is_enough_to_compile),
      scoped_test(a_missing_gradient_rule_fails_only_the_backward_pass),
      scoped_test(a_tensor_from_one_trace_is_refused_by_another),
      scoped_test(a_variable_that_it_makes_and_keeps_stays_live_or_is_refused),
      scoped_test(a_call_past_the_memory_limit_changes_nothing),
      scoped_test(an_output_may_be_an_input_a_variable_or_another_output),
      scoped_test(what_keeps_a_number_on_the_host_refuses_to_be_traced),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
