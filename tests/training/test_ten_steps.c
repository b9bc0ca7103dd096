/* From the same weights and batches, ten AdamW steps give PyTorch's losses. tests/reference/training.py is the twin. */
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS = 10, BATCH = 32, CLASSES = 10 };

/* Values in [-1, 1) from a hash of the stream and the position. */
static sn_tensor *noise(uint32_t stream, sn_dims shape) {
  size_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= (size_t)shape.at[i];
  double *values = calloc(count, sizeof *values);
  assert_non_null(values);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t x = i + (stream << 22);
    for (int round = 0; round < 3; round++) x = (x ^ x >> 16) * 0x45d9f3bU;
    values[i] = ldexp(x >> 8, -23) - 1;
  }
  sn_tensor *result = tensor_of(shape, SN_F32, values, count);
  free(values);
  return result;
}

static void set_weights(sn_module *model) {
  sn_dict *parameters = sn_module_parameters(model, NULL);
  assert_non_null(parameters);
  for (uint32_t i = 0; i < sn_dict_count(parameters); i++) {
    sn_tensor *parameter = sn_dict_get(parameters, sn_dict_name(parameters, i));
    double fan_in = (double)sn_element_count(parameter) / (double)sn_size(parameter, 0);
    double scale = sn_rank(parameter) > 1 ? 1 / sqrt(fan_in) : 0.1;
    assert_ok(sn_assign(parameter, sn_mul_scalar(noise(i + 1, sn_shape(parameter)), scale)));
  }
  sn_dict_release(parameters);
}

static double train_step(sn_module *model, sn_optimizer *optimizer, uint32_t step) {
  sn_scope *scope = sn_scope_begin();
  double classes[BATCH], value = NAN;
  for (uint32_t i = 0; i < BATCH; i++) classes[i] = (i * 7 + step) % CLASSES;
  sn_tensor *labels = tensor_of(SN_DIMS(BATCH), SN_I64, classes, BATCH);
  sn_tensor *patterns = sn_index_select(noise(100, SN_DIMS(CLASSES, 1, 28, 28)), 0, labels);
  sn_tensor *images = sn_add(patterns, noise(101 + step, sn_shape(patterns)));
  sn_tensor *loss = sn_cross_entropy(sn_forward(model, images), labels, NULL);
  assert_ok(sn_backward(loss));
  assert_ok(sn_optimizer_step(optimizer));
  assert_ok(sn_item(loss, &value));
  sn_scope_end(scope);
  return value;
}

static void check_losses(const char *file, sn_module *model) {
  assert_non_null(model);
  double expected[STEPS];
  assert_ok(sn_read(sn_load_npy(test_device(), test_file(file)), expected, STEPS, SN_F64));
  set_weights(model);
  sn_optimizer *optimizer = sn_adamw(model, 1e-3, 0.01, NULL);
  for (uint32_t step = 0; step < STEPS; step++) {
    double loss = train_step(model, optimizer, step), tolerance = step < 3 ? 1e-4 : 5e-3;
    if (!(fabs(loss - expected[step]) <= tolerance * expected[step]))
      fail_test("the loss of step %u is %.7g, but PyTorch's is %.7g", step + 1, loss, expected[step]);
  }
  sn_optimizer_release(optimizer);
  sn_module_release(model);
}

TEST(mlp_follows_pytorch) {
  sn_device *device = test_device();
  check_losses("reference/training_mlp.npy",
               SN_SEQUENTIAL(sn_nn_flatten(), sn_nn_linear(device, 784, 256, NULL), sn_nn_relu(),
                             sn_nn_linear(device, 256, 128, NULL), sn_nn_relu(), sn_nn_linear(device, 128, 10, NULL)));
}

TEST(cnn_follows_pytorch) {
  sn_device *device = test_device();
  const sn_nn_conv_options padded = {.padding = SN_DIMS(1)};
  check_losses("reference/training_cnn.npy",
               SN_SEQUENTIAL(sn_nn_conv(device, 1, 32, SN_DIMS(3, 3), &padded), sn_nn_relu(),
                             sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_conv(device, 32, 64, SN_DIMS(3, 3), &padded),
                             sn_nn_relu(), sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_flatten(),
                             sn_nn_linear(device, 3136, 128, NULL), sn_nn_relu(), sn_nn_linear(device, 128, 10, NULL)));
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(mlp_follows_pytorch), scoped_test(cnn_follows_pytorch)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
