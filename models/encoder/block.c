#include "encoder/block.h"

enum { STREAM, MASK, BLOCK_INPUTS };

typedef struct {
  encoder_settings settings;
  projection qkv;
  sn_module *output, *attention_norm, *up, *down, *feed_norm;
} encoder_block;

encoder_settings read_encoder_settings(config *c, double dropout) {
  encoder_settings s = {0};
  s.layers = config_whole(c, "num_hidden_layers", 12, 1, MAX_LAYERS);
  s.width = config_whole(c, "hidden_size", 768, 1, MAX_SIZE);
  s.heads = config_whole(c, "num_attention_heads", 12, 1, MAX_SIZE);
  s.feed_width = config_whole(c, "intermediate_size", 3072, 1, MAX_SIZE);
  s.epsilon = config_real(c, "layer_norm_eps", 1e-12, 0, 1);
  s.attention_dropout = config_real(c, "attention_probs_dropout_prob", dropout, 0, 1);
  s.output_dropout = s.feed_dropout = config_real(c, "hidden_dropout_prob", dropout, 0, 1);
  s.activation = read_activation(c, "hidden_act", "gelu");
  if (s.width % s.heads) config_refuse(c, "num_attention_heads", SN_ERROR_FILE, "it must divide \"hidden_size\"");
  return s;
}

sn_tensor *dropout_in(const sn_module *module, sn_tensor *x, double probability) {
  return probability > 0 && sn_module_is_training(module) ? sn_dropout(x, probability, NULL) : x;
}

sn_tensor *to_heads(sn_tensor *x, int64_t heads) {
  return sn_transpose(sn_reshape(x, SN_DIMS(sn_size(x, 0), sn_size(x, 1), heads, -1)), 1, 2);
}

sn_tensor *from_heads(sn_tensor *x) { return sn_flatten(sn_transpose(x, 1, 2), 2, 3); }

static sn_tensor *attend_to_all(const sn_module *module, const encoder_block *b, sn_tensor *x, sn_tensor *mask) {
  const encoder_settings *s = &b->settings;
  sn_tensor *qkv[3];
  sn_split(to_heads(project(&b->qkv, x), 3 * s->heads), 1, NULL, 3, qkv);
  sn_attention_options options = {.mask = mask, .dropout = sn_module_is_training(module) ? s->attention_dropout : 0};
  sn_tensor *y = from_heads(sn_attention(qkv[0], qkv[1], qkv[2], &options));
  return dropout_in(module, sn_forward(b->output, y), s->output_dropout);
}

static sn_tensor *feed(const sn_module *module, const encoder_block *b, sn_tensor *x) {
  return dropout_in(module, sn_forward(b->down, b->settings.activation(sn_forward(b->up, x))),
                    b->settings.feed_dropout);
}

static sn_status encoder_block_forward(sn_module *module, sn_tensor *const *inputs, sn_tensor **outputs,
                                       const void *settings) {
  (void)settings;
  const encoder_block *b = sn_module_data(module);
  sn_tensor *x = inputs[STREAM];
  if (b->settings.norm_first) {
    x = sn_add(x, attend_to_all(module, b, sn_forward(b->attention_norm, x), inputs[MASK]));
    outputs[0] = sn_add(x, feed(module, b, sn_forward(b->feed_norm, x)));
  } else {
    x = sn_forward(b->attention_norm, sn_add(x, attend_to_all(module, b, x, inputs[MASK])));
    outputs[0] = sn_forward(b->feed_norm, sn_add(x, feed(module, b, x)));
  }
  return SN_OK;
}

sn_tensor *run_encoder_blocks(sn_module *const *blocks, int64_t count, sn_tensor *x, sn_tensor *mask) {
  for (int64_t i = 0; i < count; i++) sn_forward_many(blocks[i], (sn_tensor *[]){x, mask}, BLOCK_INPUTS, &x, 1, NULL);
  return x;
}

sn_module *take_layer_norm(weight_source *source, const char *name, const encoder_settings *settings) {
  return take_norm(source, name, settings->width, (norm_spec){.centered = true, .epsilon = settings->epsilon});
}

sn_module *take_dense(weight_source *source, const char *name, int64_t in, int64_t out) {
  return take_linear(source, &(matrix_spec){in, {{name, out}}, .has_bias = true});
}

void take_encoder_blocks(weight_source *source, const encoder_names *names, const encoder_settings *settings,
                         sn_module **blocks) {
  int64_t width = settings->width;
  matrix_spec qkv = {width,
                     {{names->query, width}, {names->key, width}, {names->value, width}},
                     .has_bias = !settings->no_qkv_bias,
                     .lacks_bias = {false, settings->no_key_bias}};
  for (int i = 0; source->status == SN_OK && i < settings->layers; i++) {
    source_begin_block(source, sn_module_begin_many("EncoderBlock", encoder_block_forward, BLOCK_INPUTS, 1),
                       name_of("%s.%d", names->blocks, i));
    encoder_block b = {*settings, .qkv = take_projection(source, &qkv)};
    b.output = take_dense(source, names->output, width, width);
    b.attention_norm = take_layer_norm(source, names->attention_norm, settings);
    b.up = take_dense(source, names->up, width, settings->feed_width);
    b.down = take_dense(source, names->down, settings->feed_width, width);
    b.feed_norm = take_layer_norm(source, names->feed_norm, settings);
    blocks[i] = source_end_block(source, &b, sizeof b);
  }
}
