#include "workload.h"

enum { CLASSES = 1000, PATCH = 16 };

static sn_module *normed_conv(sn_device *device, int64_t in, int64_t out, int64_t window, int64_t stride) {
  const sn_nn_conv_options options = {.stride = SN_DIMS(stride), .padding = SN_DIMS(window / 2), .no_bias = true};
  return SN_SEQUENTIAL(sn_nn_conv(device, in, out, SN_DIMS(window, window), &options),
                       sn_nn_batch_norm(device, out, NULL));
}

typedef struct {
  sn_module *body, *shortcut;
} residual;

static sn_tensor *residual_forward(sn_module *module, sn_tensor *x) {
  const residual *self = sn_module_data(module);
  return sn_relu(sn_add(sn_forward(self->body, x), sn_forward(self->shortcut, x)));
}

static sn_module *build_residual(sn_device *device, int64_t in, int64_t out) {
  sn_module *module = sn_module_begin("Residual", residual_forward);
  residual self;
  self.body = sn_module_add(
      module, "body",
      SN_SEQUENTIAL(normed_conv(device, in, out, 3, out / in), sn_nn_relu(), normed_conv(device, out, out, 3, 1)));
  self.shortcut = sn_module_add(module, "shortcut", in == out ? sn_nn_identity() : normed_conv(device, in, out, 1, 2));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *build_stage(sn_device *device, int64_t in, int64_t out) {
  return SN_SEQUENTIAL(build_residual(device, in, out), build_residual(device, out, out));
}

static sn_module *build_resnet(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  const sn_pool_options pool = {.stride = SN_DIMS(2), .padding = SN_DIMS(1)};
  return SN_SEQUENTIAL(normed_conv(device, 3, width, 7, 2), sn_nn_relu(), sn_nn_max_pool(SN_DIMS(3, 3), &pool),
                       build_stage(device, width, width), build_stage(device, width, 2 * width),
                       build_stage(device, 2 * width, 4 * width), build_stage(device, 4 * width, 8 * width),
                       sn_nn_adaptive_avg_pool(SN_DIMS(1, 1)), sn_nn_flatten(),
                       sn_nn_linear(device, 8 * width, CLASSES, NULL));
}

typedef struct {
  sn_tensor *class_token, *positions;
  sn_module *patches, *blocks;
} encoder;

static sn_tensor *encoder_forward(sn_module *module, sn_tensor *images) {
  const encoder *self = sn_module_data(module);
  sn_tensor *tokens[] = {sn_expand(self->class_token, SN_DIMS(sn_size(images, 0), -1, -1)),
                         sn_transpose(sn_flatten(sn_forward(self->patches, images), 2, 3), 1, 2)};
  sn_tensor *x = sn_forward(self->blocks, sn_add(sn_cat(tokens, 2, 1), self->positions));
  return sn_squeeze(sn_slice(x, 1, 0, 1, 1), SN_DIMS(1));
}

static sn_module *build_block(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  const sn_nn_transformer_options options = {.feedforward_width = 4 * width, .activation = sn_gelu, .norm_first = true};
  return sn_nn_encoder_layer(device, width, setting(settings, "heads"), &options);
}

static sn_module *build_encoder(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width"), side = setting(settings, "side") / PATCH;
  const sn_nn_conv_options apart = {.stride = SN_DIMS(PATCH)};
  sn_module *module = sn_module_begin("Encoder", encoder_forward);
  encoder self;
  self.class_token = sn_module_add_parameter(module, "class_token", sn_zeros(device, SN_DIMS(1, 1, width), SN_F32));
  self.positions =
      sn_module_add_parameter(module, "positions", sn_zeros(device, SN_DIMS(side * side + 1, width), SN_F32));
  self.patches = sn_module_add(module, "patches", sn_nn_conv(device, 3, width, SN_DIMS(PATCH, PATCH), &apart));
  self.blocks = sn_module_add(module, "blocks", build_layers(device, settings, build_block));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *build_vit(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  return SN_SEQUENTIAL(build_encoder(device, settings), sn_nn_layer_norm(device, SN_DIMS(width), NULL),
                       sn_nn_linear(device, width, CLASSES, NULL));
}

const workload vision_workloads[] = {
    {"resnet", classification_loss, .build = build_resnet}, {"vit", classification_loss, .build = build_vit}, {0}};
