#include "workload.h"

typedef struct {
  sn_module *attention_norm, *qkv, *projection, *feed_forward;
  int64_t heads;
} block;

static sn_tensor *block_forward(sn_module *module, sn_tensor *x) {
  const block *self = sn_module_data(module);
  sn_tensor *qkv = sn_forward(self->qkv, sn_forward(self->attention_norm, x));
  qkv = sn_transpose(sn_reshape(qkv, SN_DIMS(sn_size(x, 0), sn_size(x, 1), 3 * self->heads, -1)), 1, 2);
  sn_tensor *parts[3];
  for (int i = 0; i < 3; i++) parts[i] = sn_slice(qkv, 1, i * self->heads, (i + 1) * self->heads, 1);
  sn_tensor *attended = sn_attention(parts[0], parts[1], parts[2], &(sn_attention_options){.causal = true});
  x = sn_add(x, sn_forward(self->projection, sn_reshape(sn_transpose(attended, 1, 2), sn_shape(x))));
  return sn_add(x, sn_forward(self->feed_forward, x));
}

static sn_module *build_block(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  sn_module *module = sn_module_begin("Block", block_forward);
  block self = {.heads = setting(settings, "heads")};
  self.attention_norm = sn_module_add(module, "attention_norm", sn_nn_layer_norm(device, SN_DIMS(width), NULL));
  self.qkv = sn_module_add(module, "qkv", sn_nn_linear(device, width, 3 * width, NULL));
  self.projection = sn_module_add(module, "projection", sn_nn_linear(device, width, width, NULL));
  sn_module *feed_forward =
      SN_SEQUENTIAL(sn_nn_layer_norm(device, SN_DIMS(width), NULL), sn_nn_linear(device, width, 4 * width, NULL),
                    sn_nn_gelu_tanh(), sn_nn_linear(device, 4 * width, width, NULL));
  self.feed_forward = sn_module_add(module, "feed_forward", feed_forward);
  return sn_module_end(module, &self, sizeof self);
}

typedef struct {
  sn_tensor *tokens, *positions;
  sn_module *blocks, *norm;
} gpt;

static sn_tensor *gpt_forward(sn_module *module, sn_tensor *ids) {
  const gpt *self = sn_module_data(module);
  sn_tensor *x = sn_add(sn_embedding(ids, self->tokens, NULL), sn_slice(self->positions, 0, 0, sn_size(ids, 1), 1));
  return sn_linear(sn_forward(self->norm, sn_forward(self->blocks, x)), self->tokens, NULL);
}

static sn_module *build_gpt(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width");
  sn_module *module = sn_module_begin("GPT", gpt_forward);
  gpt self;
  self.tokens = sn_module_add_parameter(module, "tokens",
                                        sn_full(device, SN_DIMS(setting(settings, "vocabulary"), width), 0, SN_F32));
  self.positions = sn_module_add_parameter(module, "positions",
                                           sn_full(device, SN_DIMS(setting(settings, "length"), width), 0, SN_F32));
  self.blocks = sn_module_add(module, "blocks", build_layers(device, settings, build_block));
  self.norm = sn_module_add(module, "norm", sn_nn_layer_norm(device, SN_DIMS(width), NULL));
  return sn_module_end(module, &self, sizeof self);
}

const workload gpt_workloads[] = {{"gpt", classification_loss, .build = build_gpt}, {0}};
