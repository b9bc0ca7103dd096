/* ResNet (He et al., 2015), with the stride of a bottleneck on its 3 x 3 convolution. */
#include "vision/networks.h"

#include <sinter/models/vision.h>

enum { STAGES = RESNET_STAGES, EXPANSION = 4, STEM_WIDTH = 64 };

/* A convolution and its batch norm. */
typedef struct {
  sn_module *conv, *norm;
} unit;

static sn_module *make_conv(sn_device *device, int64_t in, int64_t out, int64_t window, int64_t stride) {
  sn_nn_conv_options options = {.stride = SN_DIMS(stride), .padding = SN_DIMS(window / 2), .no_bias = true};
  return sn_nn_conv(device, in, out, SN_DIMS(window, window), &options);
}

static unit add_unit(sn_module *module, int number, sn_device *device, sn_module *conv, int64_t out) {
  static const char *const names[][2] = {{"conv1", "bn1"}, {"conv2", "bn2"}, {"conv3", "bn3"}};
  unit u = {.conv = sn_module_add(module, names[number][0], conv)};
  u.norm = sn_module_add(module, names[number][1], sn_nn_batch_norm(device, out, NULL));
  return u;
}

static sn_tensor *run_unit(unit u, sn_tensor *x) { return sn_forward(u.norm, sn_forward(u.conv, x)); }

typedef struct {
  unit units[3];
  int count;
  sn_module *shortcut; /* where the shape changes */
} block;

static sn_tensor *block_forward(sn_module *module, sn_tensor *x) {
  const block *self = sn_module_data(module);
  sn_tensor *y = run_unit(self->units[0], x);
  for (int i = 1; i < self->count; i++) y = run_unit(self->units[i], sn_relu(y));
  return sn_relu(sn_add(y, self->shortcut ? sn_forward(self->shortcut, x) : x));
}

static sn_module *make_block(sn_device *device, bool bottleneck, int64_t in, int64_t out, int64_t stride) {
  sn_module *module = sn_module_begin(bottleneck ? "Bottleneck" : "BasicBlock", block_forward);
  block self = {.count = bottleneck ? 3 : 2};
  int64_t width = bottleneck ? out / EXPANSION : out;
  if (bottleneck) {
    self.units[0] = add_unit(module, 0, device, make_conv(device, in, width, 1, 1), width);
    self.units[1] = add_unit(module, 1, device, make_conv(device, width, width, 3, stride), width);
    self.units[2] = add_unit(module, 2, device, make_conv(device, width, out, 1, 1), out);
  } else {
    self.units[0] = add_unit(module, 0, device, make_conv(device, in, width, 3, stride), width);
    self.units[1] = add_unit(module, 1, device, make_conv(device, width, width, 3, 1), width);
  }
  if (stride != 1 || in != out)
    self.shortcut =
        sn_module_add(module, "downsample",
                      SN_SEQUENTIAL(make_conv(device, in, out, 1, stride), sn_nn_batch_norm(device, out, NULL)));
  return sn_module_end(module, &self, sizeof self);
}

typedef struct {
  unit stem;
  sn_module *stages[STAGES], *head;
} resnet;

static sn_tensor *resnet_forward(sn_module *module, sn_tensor *x) {
  const resnet *self = sn_module_data(module);
  sn_pool_options halving = {.stride = SN_DIMS(2), .padding = SN_DIMS(1)};
  x = sn_max_pool(sn_relu(run_unit(self->stem, x)), SN_DIMS(3, 3), &halving);
  for (int i = 0; i < STAGES; i++) x = sn_forward(self->stages[i], x);
  return sn_forward(self->head, sn_mean(x, SN_DIMS(2, 3), false));
}

sn_module *make_resnet(sn_device *device, const resnet_sizes *sizes, int64_t classes) {
  static const char *const names[STAGES] = {"layer1", "layer2", "layer3", "layer4"};
  sn_module *module = sn_module_begin("ResNet", resnet_forward);
  int64_t in = sizes->stem_width;
  resnet self = {.stem = add_unit(module, 0, device, make_conv(device, 3, in, 7, 2), in)};
  for (int stage = 0; stage < STAGES; stage++) {
    sn_module *blocks[MAX_RESNET_BLOCKS];
    for (int i = 0; i < sizes->blocks[stage]; i++) {
      blocks[i] = make_block(device, sizes->bottleneck, in, sizes->widths[stage], stage > 0 && i == 0 ? 2 : 1);
      in = sizes->widths[stage];
    }
    self.stages[stage] = sn_module_add(module, names[stage], sn_nn_sequential(blocks, (size_t)sizes->blocks[stage]));
  }
  self.head = sn_module_add(module, "fc", sn_nn_linear(device, in, classes, NULL));
  return sn_module_end(module, &self, sizeof self);
}

sn_module *sn_resnet(sn_device *device, int depth, int64_t classes) {
  static const struct {
    int depth, blocks[STAGES];
  } sizes[] = {{18, {2, 2, 2, 2}}, {34, {3, 4, 6, 3}}, {50, {3, 4, 6, 3}}, {101, {3, 4, 23, 3}}, {152, {3, 8, 36, 3}}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    if (sizes[i].depth != depth) continue;
    resnet_sizes chosen = {.bottleneck = depth >= 50, .stem_width = STEM_WIDTH};
    for (int stage = 0; stage < STAGES; stage++) {
      chosen.widths[stage] = (int64_t)(chosen.bottleneck ? EXPANSION : 1) * STEM_WIDTH << stage;
      chosen.blocks[stage] = sizes[i].blocks[stage];
    }
    return make_resnet(device, &chosen, classes);
  }
  sn_fail(SN_ERROR_ARGUMENT, "resnet: the depth is %d, expected 18, 34, 50, 101 or 152", depth);
  return NULL;
}
