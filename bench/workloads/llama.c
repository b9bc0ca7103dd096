#include "workload.h"

static const sn_nn_linear_options NO_BIAS = {.no_bias = true};
static const sn_nn_norm_options NORM = {.epsilon = 1e-5};

typedef struct {
  sn_module *attention_norm, *query, *key, *value, *output, *feed_norm, *gate, *up, *down;
  int64_t head_width;
} block;

static sn_tensor *split_heads(const block *self, sn_tensor *x) {
  return sn_transpose(sn_reshape(x, SN_DIMS(sn_size(x, 0), sn_size(x, 1), -1, self->head_width)), 1, 2);
}

static sn_tensor *block_forward(sn_module *module, sn_tensor *x) {
  const block *self = sn_module_data(module);
  sn_tensor *h = sn_forward(self->attention_norm, x);
  sn_tensor *q = sn_rope(split_heads(self, sn_forward(self->query, h)), NULL);
  sn_tensor *k = sn_rope(split_heads(self, sn_forward(self->key, h)), NULL);
  sn_tensor *v = split_heads(self, sn_forward(self->value, h));
  sn_tensor *attended = sn_attention(q, k, v, &(sn_attention_options){.causal = true});
  x = sn_add(x, sn_forward(self->output, sn_flatten(sn_transpose(attended, 1, 2), 2, 3)));
  h = sn_forward(self->feed_norm, x);
  return sn_add(x, sn_forward(self->down, sn_mul(sn_silu(sn_forward(self->gate, h)), sn_forward(self->up, h))));
}

static sn_module *build_block(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width"), feed_width = setting(settings, "feed_width");
  block self = {.head_width = setting(settings, "head_width")};
  int64_t key_width = setting(settings, "key_heads") * self.head_width;
  sn_module *module = sn_module_begin("Block", block_forward);
  self.attention_norm = sn_module_add(module, "attention_norm", sn_nn_rms_norm(device, SN_DIMS(width), &NORM));
  self.query = sn_module_add(module, "query", sn_nn_linear(device, width, width, &NO_BIAS));
  self.key = sn_module_add(module, "key", sn_nn_linear(device, width, key_width, &NO_BIAS));
  self.value = sn_module_add(module, "value", sn_nn_linear(device, width, key_width, &NO_BIAS));
  self.output = sn_module_add(module, "output", sn_nn_linear(device, width, width, &NO_BIAS));
  self.feed_norm = sn_module_add(module, "feed_norm", sn_nn_rms_norm(device, SN_DIMS(width), &NORM));
  self.gate = sn_module_add(module, "gate", sn_nn_linear(device, width, feed_width, &NO_BIAS));
  self.up = sn_module_add(module, "up", sn_nn_linear(device, width, feed_width, &NO_BIAS));
  self.down = sn_module_add(module, "down", sn_nn_linear(device, feed_width, width, &NO_BIAS));
  return sn_module_end(module, &self, sizeof self);
}

static sn_module *build_llama(sn_device *device, const sn_dict *settings) {
  int64_t width = setting(settings, "width"), vocabulary = setting(settings, "vocabulary");
  return SN_SEQUENTIAL(sn_nn_embedding(device, vocabulary, width, NULL), build_layers(device, settings, build_block),
                       sn_nn_rms_norm(device, SN_DIMS(width), &NORM),
                       sn_nn_linear(device, width, vocabulary, &NO_BIAS));
}

const workload llama_workloads[] = {{"llama", classification_loss, .build = build_llama}, {0}};
