#include "workload.h"

static sn_module *build_mlp(sn_device *device, const sn_dict *settings) {
  (void)settings;
  return SN_SEQUENTIAL(sn_nn_flatten(), sn_nn_linear(device, 784, 256, NULL), sn_nn_relu(),
                       sn_nn_linear(device, 256, 128, NULL), sn_nn_relu(), sn_nn_linear(device, 128, 10, NULL));
}

static sn_module *build_cnn(sn_device *device, const sn_dict *settings) {
  (void)settings;
  const sn_nn_conv_options padded = {.padding = SN_DIMS(1)};
  return SN_SEQUENTIAL(sn_nn_conv(device, 1, 32, SN_DIMS(3, 3), &padded), sn_nn_relu(),
                       sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_conv(device, 32, 64, SN_DIMS(3, 3), &padded),
                       sn_nn_relu(), sn_nn_max_pool(SN_DIMS(2, 2), NULL), sn_nn_flatten(),
                       sn_nn_linear(device, 3136, 128, NULL), sn_nn_relu(), sn_nn_linear(device, 128, 10, NULL));
}

const workload classifier_workloads[] = {
    {"mlp", classification_loss, .build = build_mlp}, {"cnn", classification_loss, .build = build_cnn}, {0}};
