/* Depthwise convolutions: MobileNetV2's blocks, and then ConvNeXt's. */
#include "workload.h"

typedef struct {
  sn_module *body;
} residual;

static sn_tensor *residual_forward(sn_module *module, sn_tensor *x) {
  const residual *self = sn_module_data(module);
  return sn_add(x, sn_forward(self->body, x));
}

static sn_module *with_shortcut(sn_module *body) {
  sn_module *module = sn_module_begin("Residual", residual_forward);
  residual self = {sn_module_add(module, "body", body)};
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *normed_conv(sn_device *device, int64_t in, int64_t out, int64_t window, int64_t groups) {
  const sn_nn_conv_options options = {.padding = SN_DIMS(window / 2), .groups = (int)groups, .no_bias = true};
  return SN_SEQUENTIAL(sn_nn_conv(device, in, out, SN_DIMS(window, window), &options),
                       sn_nn_batch_norm(device, out, NULL));
}

static sn_module *build_mobile_block(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "narrow"), wide = setting(settings, "wide");
  return with_shortcut(SN_SEQUENTIAL(normed_conv(device, width, wide, 1, 1), sn_nn_relu6(),
                                     normed_conv(device, wide, wide, 3, wide), sn_nn_relu6(),
                                     normed_conv(device, wide, width, 1, 1)));
}

static sn_tensor *channels_last(sn_tensor *x) { return sn_move_axis(x, 1, 3); }
static sn_tensor *channels_first(sn_tensor *x) { return sn_move_axis(x, 3, 1); }

static sn_module *build_next_block(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "wide");
  const sn_nn_conv_options depthwise = {.padding = SN_DIMS(3), .groups = (int)width};
  return with_shortcut(SN_SEQUENTIAL(
      sn_nn_conv(device, width, width, SN_DIMS(7, 7), &depthwise), sn_nn_function("ChannelsLast", channels_last),
      sn_nn_layer_norm(device, SN_DIMS(width), NULL), sn_nn_linear(device, width, 4 * width, NULL), sn_nn_gelu(),
      sn_nn_linear(device, 4 * width, width, NULL), sn_nn_function("ChannelsFirst", channels_first)));
}

static sn_module *patches(sn_device *device, int64_t in, int64_t out, int64_t side) {
  return sn_nn_conv(device, in, out, SN_DIMS(side, side), &(sn_nn_conv_options){.stride = SN_DIMS(side)});
}

static sn_module *build_depthwise(sn_device *device, const sn_dict *settings) {
  int64_t narrow = setting(settings, "narrow"), wide = setting(settings, "wide");
  return SN_SEQUENTIAL(patches(device, 3, narrow, 4), build_layers(device, settings, build_mobile_block),
                       patches(device, narrow, wide, 2), build_layers(device, settings, build_next_block),
                       sn_nn_adaptive_avg_pool(SN_DIMS(1, 1)), sn_nn_flatten(),
                       sn_nn_linear(device, wide, setting(settings, "classes"), NULL));
}

const workload depthwise_workloads[] = {{"depthwise", classification_loss, .build = build_depthwise}, {0}};
