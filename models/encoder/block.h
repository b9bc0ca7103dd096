/* The block of the models whose positions all see each other: self-attention, then a feed-forward network. */
#ifndef SINTER_MODELS_ENCODER_BLOCK_H
#define SINTER_MODELS_ENCODER_BLOCK_H

#include "weights/source.h"

/* A block's names are under `blocks` and its number. */
typedef struct {
  const char *blocks, *query, *key, *value, *output, *attention_norm, *up, *down, *feed_norm;
} encoder_names;

typedef struct {
  int64_t layers, width, heads, feed_width;
  double epsilon, attention_dropout, output_dropout, feed_dropout;
  activation_function *activation;
  bool norm_first; /* each norm comes before its half of the block, not after the sum */
  bool no_qkv_bias, no_key_bias;
} encoder_settings;

/* The keys that BERT gave its sizes, with its defaults, which ViT shares but for the dropout. */
encoder_settings read_encoder_settings(config *c, double dropout);
/* Fills `blocks` [layers]. Each takes x [batch, length, width] and an optional mask for sn_attention. */
void take_encoder_blocks(weight_source *source, const encoder_names *names, const encoder_settings *settings,
                         sn_module **blocks);
sn_tensor *run_encoder_blocks(sn_module *const *blocks, int64_t count, sn_tensor *x, sn_tensor *mask);
sn_module *take_layer_norm(weight_source *source, const char *name, const encoder_settings *settings);
/* A linear layer with a bias. */
sn_module *take_dense(weight_source *source, const char *name, int64_t in, int64_t out);
/* Dropout if the module is in training, else `x` itself. */
sn_tensor *dropout_in(const sn_module *module, sn_tensor *x, double probability);
/* [batch, length, heads * head width] to [batch, heads, length, head width], and back. */
sn_tensor *to_heads(sn_tensor *x, int64_t heads);
sn_tensor *from_heads(sn_tensor *x);

#endif
