/* A diffusion model's U-Net, which predicts the noise in an image from the image and its time step. */
#include "workload.h"

enum { LEVELS = 3, HEADS = 4, TIME_STEPS = 1000 };

typedef struct {
  sn_module *first, *time, *second, *shortcut;
} block;

typedef struct {
  sn_module *time, *stem, *attention_norm, *attention, *head;
  sn_module *down[LEVELS][2], *up[LEVELS][2], *shrink[LEVELS - 1], *grow[LEVELS - 1];
} unet;

static sn_module *conv(sn_device *device, int64_t in, int64_t out, int64_t stride) {
  const sn_nn_conv_options options = {.stride = SN_DIMS(stride), .padding = SN_DIMS(1)};
  return sn_nn_conv(device, in, out, SN_DIMS(3, 3), &options);
}

static sn_module *normed_conv(sn_device *device, int64_t groups, int64_t in, int64_t out) {
  return SN_SEQUENTIAL(sn_nn_group_norm(device, groups, in, NULL), sn_nn_silu(), conv(device, in, out, 1));
}

static sn_tensor *run_block(sn_module *module, sn_tensor *x, sn_tensor *time) {
  const block *self = sn_module_data(module);
  sn_tensor *shift = sn_reshape(sn_forward(self->time, time), SN_DIMS(sn_size(x, 0), -1, 1, 1));
  return sn_add(sn_forward(self->second, sn_add(sn_forward(self->first, x), shift)), sn_forward(self->shortcut, x));
}

static sn_module *build_block(sn_device *device, const sn_dict *settings, int64_t in, int64_t out) {
  int64_t groups = setting(settings, "groups");
  sn_module *module = sn_module_begin("Block", NULL);
  block self;
  self.first = sn_module_add(module, "first", normed_conv(device, groups, in, out));
  self.time = sn_module_add(module, "time", sn_nn_linear(device, 4 * setting(settings, "width"), out, NULL));
  self.second = sn_module_add(module, "second", normed_conv(device, groups, out, out));
  self.shortcut = sn_module_add(module, "shortcut",
                                in == out ? sn_nn_identity() : sn_nn_conv(device, in, out, SN_DIMS(1, 1), NULL));
  return sn_module_end(module, &self, sizeof self);
}

static sn_tensor *attend(const unet *self, sn_tensor *x) {
  sn_tensor *pixels = sn_transpose(sn_flatten(sn_forward(self->attention_norm, x), 2, 3), 1, 2);
  return sn_add(x, sn_reshape(sn_transpose(sn_forward(self->attention, pixels), 1, 2), sn_shape(x)));
}

/* The inputs are noisy images, their time steps and the noise. */
static sn_tensor *denoising_loss(sn_module *model, sn_tensor *const *inputs) {
  const unet *self = sn_module_data(model);
  sn_tensor *x = sn_forward(self->stem, inputs[0]), *time = sn_forward(self->time, inputs[1]), *skips[LEVELS];
  for (int i = 0; i < LEVELS; i++) {
    if (i > 0) x = sn_forward(self->shrink[i - 1], x);
    skips[i] = x = run_block(self->down[i][1], run_block(self->down[i][0], x, time), time);
  }
  x = attend(self, x);
  for (int i = LEVELS - 1; i >= 0; i--) {
    x = sn_cat((sn_tensor *[]){x, skips[i]}, 2, 1);
    x = run_block(self->up[i][1], run_block(self->up[i][0], x, time), time);
    if (i > 0) x = sn_forward(self->grow[i - 1], x);
  }
  return sn_mse_loss(sn_cast(sn_forward(self->head, x), SN_F32), inputs[2], SN_REDUCE_MEAN);
}

static sn_module *add_at_level(sn_module *module, const char *kind, int level, sn_module *child) {
  char name[32];
  (void)snprintf(name, sizeof name, "%s%d", kind, level);
  return sn_module_add(module, name, child);
}

static sn_module *build_unet(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width"), groups = setting(settings, "groups"), widest = width << (LEVELS - 1);
  sn_module *module = sn_module_begin("UNet", NULL);
  unet self;
  self.time = sn_module_add(module, "time",
                            SN_SEQUENTIAL(sn_nn_embedding(device, TIME_STEPS, width, NULL),
                                          sn_nn_linear(device, width, 4 * width, NULL), sn_nn_silu()));
  self.stem = sn_module_add(module, "stem", conv(device, 3, width, 1));
  for (int i = 0; i < LEVELS; i++) {
    int64_t own = width << i;
    self.down[i][0] = add_at_level(module, "first_down", i, build_block(device, settings, own, own));
    self.down[i][1] = add_at_level(module, "second_down", i, build_block(device, settings, own, own));
    self.up[i][0] = add_at_level(module, "first_up", i, build_block(device, settings, 2 * own, own));
    self.up[i][1] = add_at_level(module, "second_up", i, build_block(device, settings, own, own));
    if (i == 0) continue;
    self.shrink[i - 1] = add_at_level(module, "shrink", i, conv(device, own / 2, own, 2));
    self.grow[i - 1] =
        add_at_level(module, "grow", i,
                     SN_SEQUENTIAL(sn_nn_resize(&(sn_nn_resize_options){.factor = 2}), conv(device, own, own / 2, 1)));
  }
  self.attention_norm = sn_module_add(module, "attention_norm", sn_nn_group_norm(device, groups, widest, NULL));
  self.attention = sn_module_add(module, "attention", sn_nn_attention(device, widest, HEADS, NULL));
  self.head = sn_module_add(module, "head", normed_conv(device, groups, width, 3));
  return sn_module_end(module, &self, sizeof self);
}

const workload unet_workloads[] = {{"unet", denoising_loss, .build = build_unet}, {0}};
