#include "workload.h"

static sn_tensor *last_step(sn_tensor *x) { return sn_select(x, 1, -1); }

static sn_module *build_lstm(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  const sn_nn_recurrent_options options = {.layers = (int)setting(settings, "layers")};
  return SN_SEQUENTIAL(sn_nn_lstm(device, setting(settings, "features"), width, &options),
                       sn_nn_function("LastStep", last_step),
                       sn_nn_linear(device, width, setting(settings, "classes"), NULL));
}

const workload recurrent_workloads[] = {{"lstm", classification_loss, .build = build_lstm}, {0}};
