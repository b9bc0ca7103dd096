/* The real NVRTC compiles the kernels of a fixed sample of real graphs. No GPU is needed, since nothing runs. */
#include "cuda/emulation.h"

#include "backends/sketch.h"
#include "cuda/compile/compiler.h"

static sn_counters counters(void) {
  sn_counters now = {0};
  assert_ok(sn_device_counters(test_device(), &now));
  return now;
}

static uint64_t kernels_built(void) { return counters().kernels_compiled + counters().kernels_loaded; }

/* The emulated device's memory is garbage, so an index may be reported as out of range. */
static void assert_built(sn_status status) {
  if (status != SN_ERROR_INDEX) assert_ok(status);
}

static sn_tensor *stored(sn_dims shape, sn_dtype dtype) {
  int64_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= shape.at[i];
  void *zeros = calloc((size_t)count, sn_dtype_size(dtype));
  sn_tensor *x = sn_from_data(test_device(), zeros, shape, dtype);
  free(zeros);
  return x;
}

static void evaluate(sn_tensor *x) {
  uint64_t before = kernels_built();
  assert_built(sn_eval(&x, 1));
  assert_true(kernels_built() > before);
}

static void train(sn_module *model) {
  sn_optimizer *optimizer = sn_adamw(model, 1e-3, 0.01, NULL);
  uint64_t before = kernels_built();
  sn_tensor *logits = sn_forward(model, stored(SN_DIMS(128, 1, 28, 28), SN_F32));
  assert_ok(sn_backward(sn_cross_entropy(logits, stored(SN_DIMS(128), SN_U8), NULL)));
  assert_ok(sn_optimizer_step(optimizer));
  assert_built(sn_synchronize(test_device()));
  assert_true(kernels_built() > before + 5);
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

TEST(the_mlp_step) {
  sn_device *gpu = test_device();
  train(SN_SEQUENTIAL(sn_nn_flatten(), sn_nn_linear(gpu, 784, 256, NULL), sn_nn_relu(),
                      sn_nn_linear(gpu, 256, 128, NULL), sn_nn_relu(), sn_nn_linear(gpu, 128, 10, NULL)));
}

TEST(the_cnn_step) {
  sn_device *gpu = test_device();
  const sn_nn_conv_options padded = {.padding = SN_DIMS(1)};
  train(SN_SEQUENTIAL(sn_nn_conv(gpu, 1, 32, SN_DIMS(3, 3), &padded), sn_nn_relu(), sn_nn_max_pool(SN_DIMS(2, 2), NULL),
                      sn_nn_conv(gpu, 32, 64, SN_DIMS(3, 3), &padded), sn_nn_relu(),
                      sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_flatten(), sn_nn_linear(gpu, 3136, 128, NULL),
                      sn_nn_relu(), sn_nn_linear(gpu, 128, 10, NULL)));
}

TEST(norms_and_losses_with_their_gradients) {
  sn_tensor *x = sn_variable(stored(SN_DIMS(4096, 768), SN_F32)), *weight = sn_variable(stored(SN_DIMS(768), SN_F32));
  assert_ok(sn_backward_with(sn_layer_norm(x, weight, weight, 1e-5), stored(SN_DIMS(4096, 768), SN_F32)));
  evaluate(sn_add(sn_grad(x), sn_grad(weight)));
  sn_tensor *logits = sn_variable(stored(SN_DIMS(64, 50304), SN_BF16));
  assert_ok(sn_backward(sn_cross_entropy(logits, stored(SN_DIMS(64), SN_I64), NULL)));
  evaluate(sn_grad(logits));
}

TEST(softmax_transposes_scans_and_sorts) {
  sn_tensor *x = stored(SN_DIMS(8192, 256), SN_F32), *line = sn_reshape(x, SN_DIMS(-1));
  for (int axis = 0; axis < 2; axis++) {
    evaluate(sn_softmax(x, axis));
    evaluate(sn_argmax(x, axis, false));
    evaluate(sn_cumsum(x, axis, axis, true));
    evaluate(sn_argsort(x, axis, axis));
  }
  evaluate(sn_softmax(line, 0));
  evaluate(sn_cummax(line, 0, false, false));
  evaluate(sn_argsort(sn_cast(line, SN_F64), 0, false));
  evaluate(sn_add(sn_transpose(x, 0, 1), sn_reshape(x, SN_DIMS(256, 8192))));
}

TEST(scatters_of_every_dtype) {
  for (sn_dtype dtype = 0; dtype <= SN_F64; dtype++) {
    sn_tensor *x = stored(SN_DIMS(50, 64), dtype);
    evaluate(sn_index_add(x, 0, stored(SN_DIMS(50), SN_I64), x));
  }
}

TEST(every_operation_and_cast) {
  for (sn_dtype dtype = 0; dtype <= SN_F64; dtype++) {
    sketch *draft = sketch_begin(SN_DIMS(5), 0, "operations of %s", dtype_name(dtype));
    int x = sketch_input(draft, dtype, (layout){0}, FILL_SMALL),
        y = sketch_input(draft, dtype, (layout){0}, FILL_SMALL);
    for (operation op = OP_NEG; op < OP_WHERE && dtype_for_arithmetic(dtype) == dtype; op++) {
      if (!operation_takes(op, dtype) || (op == OP_RANDOM && dtype != SN_U64)) continue;
      int result = sketch_binary(draft, op, x, operations[op].arity == 2 ? y : NO_ARGUMENT);
      x = sketch_convert(draft, OP_CAST, result, dtype);
    }
    int casts[DTYPE_COUNT];
    for (sn_dtype to = 0; to <= SN_F64; to++) casts[to] = sketch_convert(draft, OP_CAST, x, to);
    for (sn_dtype to = 0; to <= SN_F64; to++) sketch_output(draft, casts[to], (layout){0});
    void *results[SKETCH_SLOTS];
    sketch_run(draft, subject_at(0), results);
    sketch_free_results(draft, results);
    sketch_free(draft);
  }
}

TEST(sizes_and_constants_share_a_kernel) {
  evaluate(sn_tanh(sn_mul_scalar(stored(SN_DIMS(8, 100), SN_F32), 3)));
  uint64_t before = kernels_built();
  for (int64_t size = 1; size < 20; size++) {
    sn_tensor *y = sn_tanh(sn_mul_scalar(stored(SN_DIMS(size, 4 * size + 4), SN_F32), 0.5 + (double)size));
    assert_ok(sn_eval(&y, 1));
  }
  assert_int_equal(kernels_built(), before);
}

TEST(the_interpreter) {
  setenv("SINTER_CUDA_KERNELS", "general", 1);
  const backend *table = subject_at(0)->table;
  subject general = {.table = table};
  assert_ok(table->open(0, &general.device));
  sketch *draft = sketch_begin(SN_DIMS(5), 0, "a copy");
  sketch_output(draft, sketch_input(draft, SN_F32, (layout){0}, FILL_SMALL), (layout){0});
  void *results[SKETCH_SLOTS];
  sketch_run(draft, &general, results);
  sketch_free_results(draft, results);
  sketch_free(draft);
  assert_true(table->kept_bytes(general.device) > 50000); /* far more than a copy's own kernel */
  table->trim(general.device);
  assert_int_equal(table->kept_bytes(general.device), 0);
  table->close(general.device);
}

TEST(an_error_holds_the_compilers_text) {
  machine_code code = {0};
  assert_ok(compiler_load());
  assert_error(compiler_run("__global__ void k() { missing(); }", "k", 90, &code), SN_ERROR_BACKEND, "\"missing\"");
}

int main(void) {
  emulate_driver_only();
  const struct CMUnitTest tests[] = {scoped_test(the_mlp_step),
                                     scoped_test(the_cnn_step),
                                     scoped_test(norms_and_losses_with_their_gradients),
                                     scoped_test(softmax_transposes_scans_and_sorts),
                                     scoped_test(scatters_of_every_dtype),
                                     scoped_test(every_operation_and_cast),
                                     scoped_test(sizes_and_constants_share_a_kernel),
                                     scoped_test(the_interpreter),
                                     scoped_test(an_error_holds_the_compilers_text)};
  return cmocka_run_group_tests(tests, open_subjects, close_subjects);
}
