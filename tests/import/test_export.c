/* Each model is saved as ONNX, imported again, and compared with the original at batch sizes that the export never saw.
 */
#include "support/exports.h"

#include <sinter/import.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const int64_t batches[] = {1, 5};

static sn_tensor *noise(sn_dims shape) { return sn_normal(test_device(), shape, 0, 1, SN_F32, NULL); }

static sn_tensor *example(sn_dims shape, sn_dtype dtype, int64_t batch) {
  shape.at[0] = batch;
  return dtype == SN_F32 ? noise(shape) : sn_randint(test_device(), shape, 0, 10, dtype, NULL);
}

static sn_module *import_again(void) {
  sn_module *imported = sn_import(test_device(), "model.onnx", NULL);
  if (!imported) fail_test("%s", sn_last_error());
  return imported;
}

/* The type of a node follows the tag of its field and its length. */
static bool file_has_op(const char *type) {
  char field[64];
  size_t size, length = (size_t)snprintf(field, sizeof field, "\x22%c%s", (int)strlen(type), type);
  char *bytes = read_bytes("model.onnx", &size);
  bool found = memmem(bytes, size, field, length);
  free(bytes);
  return found;
}

/* Takes over the module. `ops` are those that the file must have, with spaces between. */
static void check_module(const char *title, sn_module *module, sn_dims shape, sn_dtype dtype, const char *ops) {
  sn_tensor *x = example(shape, dtype, 4);
  assert_ok(sn_check(sn_forward(module, x))); /* which moves the running statistics */
  assert_ok(sn_module_set_training(module, false));
  if (sn_save_onnx("model.onnx", module, &x, 1, NULL) != SN_OK) fail_test("%s: %s", title, sn_last_error());
  char type[32];
  for (int used; sscanf(ops, "%31s%n", type, &used) == 1; ops += used)
    if (!file_has_op(type)) fail_test("%s: the file has no %s", title, type);
  sn_tensor *inputs[2], *outputs[2];
  for (size_t i = 0; i < 2; i++) {
    inputs[i] = example(shape, dtype, batches[i]);
    outputs[i] = sn_forward(module, inputs[i]);
    keep_export("model.onnx", title, &inputs[i], 1, &outputs[i], 1);
  }
  sn_module *imported = import_again();
  for (size_t i = 0; i < 2; i++) assert_close(sn_forward(imported, inputs[i]), outputs[i], 2e-5);
  sn_module_release(imported);
  sn_module_release(module);
}

TEST(a_convolutional_network) {
  sn_device *d = test_device();
  sn_nn_conv_options strided = {
      .stride = SN_DIMS(2, 1), .padding = SN_DIMS(1, 2), .dilation = SN_DIMS(1, 2), .groups = 2};
  sn_module *network = SN_SEQUENTIAL(
      sn_nn_conv(d, 2, 4, SN_DIMS(3, 3), &strided), sn_nn_batch_norm(d, 4, NULL), sn_nn_relu(),
      sn_nn_max_pool(SN_DIMS(2, 3), &(sn_pool_options){.ceil_mode = true}),
      sn_nn_conv_transpose(
          d, 4, 4, SN_DIMS(3, 2),
          &(sn_nn_conv_options){.stride = SN_DIMS(2, 2), .padding = SN_DIMS(1, 0), .output_padding = SN_DIMS(1, 0)}),
      sn_nn_group_norm(d, 2, 4, NULL), sn_nn_leaky_relu(0.2),
      sn_nn_conv(d, 4, 3, SN_DIMS(2, 2), &(sn_nn_conv_options){.same_padding = true}),
      sn_nn_avg_pool(SN_DIMS(2, 2), &(sn_pool_options){.padding = SN_DIMS(1, 1)}),
      sn_nn_resize(&(sn_nn_resize_options){.factor = 2, .linear = true}), sn_nn_adaptive_max_pool(SN_DIMS(3, 3)),
      sn_nn_adaptive_avg_pool(SN_DIMS(1, 1)), sn_nn_flatten(), sn_nn_dropout(0.5), sn_nn_linear(d, 3, 5, NULL),
      sn_nn_softmax(-1));
  check_module(
      "convolutional", network, SN_DIMS(0, 2, 9, 10), SN_F32,
      "Conv BatchNormalization Relu MaxPool ConvTranspose LeakyRelu AveragePool GlobalAveragePool Gemm Softmax");
}

TEST(a_transformer) {
  sn_device *d = test_device();
  sn_nn_transformer_options options = {.feedforward_width = 16, .dropout = 0.1, .activation = sn_gelu};
  sn_module *network = SN_SEQUENTIAL(sn_nn_embedding(d, 10, 8, NULL), sn_nn_sinusoidal_positions(),
                                     sn_nn_encoder(d, 8, 2, 2, &options), sn_nn_log_softmax(-1));
  check_module("transformer", network, SN_DIMS(0, 3), SN_I64,
               "Gather MatMul Softmax LayerNormalization Gelu LogSoftmax");
}

TEST(recurrent_layers) {
  sn_device *d = test_device();
  sn_module *network =
      SN_SEQUENTIAL(sn_nn_lstm(d, 2, 3, &(sn_nn_recurrent_options){.bidirectional = true}), sn_nn_gru(d, 6, 2, NULL));
  check_module("recurrent", network, SN_DIMS(0, 3, 2), SN_F32, "");
}

TEST(quantized_weights_and_lora) {
  sn_device *d = test_device();
  sn_module *network = SN_SEQUENTIAL(sn_nn_linear(d, 32, 4, NULL), sn_nn_silu(), sn_nn_linear(d, 4, 2, NULL));
  assert_ok(sn_module_quantize(network, 4, 32, &(sn_module_quantize_options){.names = "0"}));
  assert_ok(sn_module_add_lora(network, "2", 2, NULL));
  check_module("quantized", network, SN_DIMS(0, 32), SN_F32, "Sigmoid");
}

TEST(a_language_model) {
  require_library("Jansson");
  check_module("qwen2", sn_language_model_load(test_device(), test_file("reference/models/qwen2"), NULL), SN_DIMS(0, 4),
               SN_I32, "MatMul");
}

/* Functions of x [batch, 3, 4]. */

static int64_t batch_of(sn_tensor *x) { return sn_size(x, 0); }
static sn_tensor *centered(sn_tensor *x) { return sn_sub(x, sn_mean(x, SN_DIMS(0), true)); }
static sn_tensor *batch_last(sn_tensor *x) { return sn_reshape(sn_permute(x, SN_DIMS(2, 1, 0)), SN_DIMS(2, -1)); }
static sn_tensor *pairs(sn_tensor *x) {
  return sn_matmul(sn_flatten(x, 1, 2), sn_transpose(sn_flatten(x, 1, 2), 0, 1));
}
static sn_tensor *numbered(sn_tensor *x) {
  return sn_add(sn_sum(x, SN_DIMS(1, 2), false), sn_arange(sn_device_of(x), 0, (double)batch_of(x), 1, SN_F32));
}
static sn_tensor *doubled(sn_tensor *x) { return sn_cat((sn_tensor *[]){x, sn_flip(x, SN_DIMS(0, 2))}, 2, 0); }
static sn_tensor *last_example(sn_tensor *x) { return sn_select(x, 0, -1); }
static sn_tensor *padded(sn_tensor *x) {
  return sn_pad(sn_slice(x, 2, 3, 0, -2), SN_DIMS(1, 0, 2), SN_DIMS(2, 1, 0), SN_PAD_CONSTANT, 7);
}
static sn_tensor *windows(sn_tensor *x) { return sn_tile(sn_unfold(x, 2, 2, 1), SN_DIMS(2, 1, 1, 2)); }
static sn_tensor *picked(sn_tensor *x) {
  sn_tensor *best = sn_argmax(x, 2, true);
  return sn_scatter_add(sn_cumsum(x, 0, true, false), 2, best, sn_gather(x, 2, best));
}
static sn_tensor *written(sn_tensor *x) {
  return sn_slice_add(sn_slice_assign(x, 1, 1, 2, 1, sn_exp(sn_slice(x, 1, 0, 1, 1))), 2, 0, 4, 2,
                      sn_slice(x, 2, 1, 3, 1));
}
static sn_tensor *masked(sn_tensor *x) {
  return sn_where(sn_greater_scalar(x, 0), sn_log1p(sn_abs(x)), sn_tril(sn_expm1(x), 0));
}
static sn_tensor *unwritable_constant(sn_tensor *x) {
  return sn_mul(x, sn_cumprod(sn_arange(sn_device_of(x), 1, 5, 1, SN_F32), 0, false, true));
}

static sn_tensor *largest(sn_tensor *x) { return sn_topk(sn_sort(x, 0, false), 2, 2, true, NULL); }

static sn_status outer_product(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context) {
  (void)count, (void)context;
  outputs[0] = sn_softmax(sn_matmul(inputs[0], sn_transpose(inputs[0], 0, 1)), 1);
  return SN_OK;
}
static sn_tensor *mapped(sn_tensor *x) {
  sn_tensor *y;
  sn_vmap(outer_product, NULL, &x, NULL, 1, &y, 1);
  return y;
}

TEST(functions_that_move_and_use_the_batch) {
#define ROW(function)                                                                                                  \
  { #function, function }
  static const struct {
    const char *name;
    sn_tensor *(*function)(sn_tensor *x);
  } rows[] = {ROW(centered), ROW(batch_last), ROW(pairs),  ROW(numbered), ROW(doubled), ROW(last_example),
              ROW(padded),   ROW(windows),    ROW(picked), ROW(written),  ROW(masked),  ROW(unwritable_constant),
              ROW(largest),  ROW(mapped)};
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
    check_module(rows[i].name, sn_nn_function("Function", rows[i].function), SN_DIMS(0, 3, 4), SN_F32, "");
}

static sn_status two_of_each(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *weight) {
  (void)count;
  outputs[0] = sn_mul(sn_add(inputs[0], inputs[1]), weight);
  outputs[1] = inputs[1];
  return SN_OK;
}

TEST(names_axes_and_several_tensors) {
  sn_tensor *weight = sn_variable(noise(SN_DIMS(3, 1))), *inputs[] = {noise(SN_DIMS(3, 5)), noise(SN_DIMS(3, 1))};
  sn_dict *weights = sn_dict_new();
  assert_ok(sn_dict_set(weights, "gain", weight));
  sn_onnx_options options = {.output_count = 2,
                             .input_names = (const char *[]){"x", "shift"},
                             .batch_axes = (int[]){-1, SN_UNMAPPED},
                             .weights = weights};
  assert_ok(sn_save_onnx_function("model.onnx", two_of_each, weight, inputs, 2, &options));
  sn_tensor *expected[2], *outputs[2];
  two_of_each(inputs, 2, expected, weight);
  keep_export("model.onnx", "several", inputs, 2, expected, 2);
  sn_module *imported = import_again();
  assert_ok(sn_import_run(imported, inputs, 2, outputs, 2));
  for (size_t i = 0; i < 2; i++) assert_close(outputs[i], expected[i], 1e-6);
  assert_close(sn_module_tensor(imported, "gain"), weight, 0);
  assert_string_equal(sn_import_input(imported, 1)->name, "shift");
  assert_string_equal(sn_import_output(imported, 1)->name, "output_1");
  assert_string_equal(sn_import_output(imported, 0)->size_names[1], "batch");
  sn_module_release(imported);

  options.input_names = (const char *[]){"x", "gain"};
  assert_error(sn_save_onnx_function("other.onnx", two_of_each, weight, inputs, 2, &options), SN_ERROR_ARGUMENT,
               "the name \"gain\" is used twice");
  options.batch_axes = (int[]){2, 0};
  assert_error(sn_save_onnx_function("other.onnx", two_of_each, weight, inputs, 2, &options), SN_ERROR_SHAPE,
               "axis 2 cannot be its batch");
  assert_error(sn_save_onnx_function("other.onnx", NULL, NULL, inputs, 2, NULL), SN_ERROR_ARGUMENT, "function is NULL");
  sn_dict_release(weights);
}

static sn_tensor *unwritable(sn_tensor *x) { return sn_atan2(sn_cumprod(x, 1, false, true), x); }
static sn_tensor *noisy(sn_tensor *x) { return sn_add(x, noise(SN_DIMS(4))); }
static sn_tensor *branching(sn_tensor *x) { return batch_of(x) > 100 ? sn_exp(x) : sn_tanh(x); }
static sn_tensor *by_root(sn_tensor *x) { return sn_mul_scalar(x, sqrt((double)batch_of(x))); }
static sn_tensor *all_pairs(sn_tensor *x) { return sn_flatten(pairs(x), 0, 1); }
static sn_tensor *from_host(sn_tensor *x) { return sn_add(x, floats((double)batch_of(x), 0, 0, 0)); }
static sn_tensor *fixed_size(sn_tensor *x) { return sn_reshape(x, SN_DIMS(5, 12)); }
static sn_tensor *reading(sn_tensor *x) { return sn_nonzero(x); }

TEST(refusals_name_their_cause) {
  static const struct {
    sn_tensor *(*function)(sn_tensor *x);
    sn_status status;
    const char *cause;
  } rows[] = {
      {unwritable, SN_ERROR_UNSUPPORTED, "cannot be written as ONNX: "},
      {unwritable, SN_ERROR_UNSUPPORTED, " cumprod,"},
      {unwritable, SN_ERROR_UNSUPPORTED, " atan2"},
      {noisy, SN_ERROR_UNSUPPORTED, " random"},
      {noisy, SN_ERROR_UNSUPPORTED, "(the module is in training mode)"},
      {branching, SN_ERROR_UNSUPPORTED, "not free: the ops for batches of 2 and 257 differ, from op 1 (tanh and exp)"},
      {by_root, SN_ERROR_UNSUPPORTED, "not free: the value of op 1 (constant)"},
      {all_pairs, SN_ERROR_UNSUPPORTED, "(reshape) is not a * batch + b"},
      {from_host, SN_ERROR_UNSUPPORTED, "a tensor from the host that differs"},
      {fixed_size, SN_ERROR_SHAPE, "with a batch of 257: "},
      {reading, SN_ERROR_ARGUMENT, "captured or exported"}};
  sn_tensor *x = noise(SN_DIMS(5, 3, 4));
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    sn_module *module = sn_nn_function("Function", rows[i].function);
    assert_error(sn_save_onnx("model.onnx", module, &x, 1, NULL), rows[i].status, rows[i].cause);
    sn_module_release(module);
  }
  assert_int_not_equal(access("model.onnx", F_OK), 0);

  sn_module *module = SN_SEQUENTIAL(sn_nn_function("Function", fixed_size), sn_nn_function("Function", by_root));
  assert_ok(sn_save_onnx("model.onnx", module, &x, 1, &(sn_onnx_options){.batch_axes = (int[]){SN_UNMAPPED}}));
  sn_module *imported = import_again();
  assert_close(sn_forward(imported, x), sn_forward(module, x), 1e-6);
  sn_module_release(imported);
  sn_module_release(module);
}

TEST(a_batch_norm_in_training_stays_as_it_was) {
  sn_module *norm = sn_nn_batch_norm(test_device(), 3, NULL);
  sn_tensor *x = noise(SN_DIMS(5, 3));
  assert_error(sn_save_onnx("model.onnx", norm, &x, 1, NULL), SN_ERROR_ARGUMENT, "(the module is in training mode)");
  assert_values(sn_module_tensor(norm, "running_mean"), 0, 0, 0, 0);
  sn_module_release(norm);
}

int main(void) {
  const struct CMUnitTest tests[] = {scratch_test(a_convolutional_network),
                                     scratch_test(a_transformer),
                                     scratch_test(recurrent_layers),
                                     scratch_test(quantized_weights_and_lora),
                                     scratch_test(a_language_model),
                                     scratch_test(functions_that_move_and_use_the_batch),
                                     scratch_test(names_axes_and_several_tensors),
                                     scratch_test(refusals_name_their_cause),
                                     scratch_test(a_batch_norm_in_training_stays_as_it_was)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
