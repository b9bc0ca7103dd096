/* What the language models share: a stack of blocks, each of attention and a feed-forward network. */
#ifndef SINTER_MODELS_LANGUAGE_DECODER_H
#define SINTER_MODELS_LANGUAGE_DECODER_H

#include "common.h"
#include "config.h"
#include "language/weights.h"

enum { MAX_SIZE = 1 << 24, MAX_LAYERS = 1024 };

typedef struct {
  norm attention_norm, feed_norm;
  matrix qkv, output, up, down;
} block;

typedef struct architecture architecture;

/* The data of the module, which owns the tensors. The config's text follows the blocks. */
typedef struct {
  const architecture *kind;
  sn_language_model_info info;
  int64_t feed_width;
  double epsilon, deviation;
  double embedding_dropout, attention_dropout, residual_dropout;
  sn_tensor *(*activation)(sn_tensor *x);
  bool tied, quantized;
  sn_tensor *frequencies; /* RoPE's */
  matrix tokens, positions, head;
  norm final_norm;
  block blocks[];
} decoder;

/* For each layer, [batch, 2 * key heads, capacity, head width]: the keys, then the values. Holding the two together
 * makes an append one write. The shapes never change and positions are run-time scalars, so tokens share a plan. */
typedef struct {
  sn_tensor **layers;
  int64_t layer_count, length;
} cache;

/* As it is now: the module may have been converted since it was made. */
static inline sn_dtype dtype_of(const decoder *model) { return sn_dtype_of(model->final_norm.weight); }

/* One run of a model over some positions. */
typedef struct {
  const decoder *model;
  bool training;
  cache *past;            /* optional */
  int64_t start, length;  /* of these positions */
  sn_tensor *key_lengths; /* with a cache */
} pass;

struct architecture {
  /* Sets the sizes and settings. */
  void (*read_config)(config *c, decoder *model);
  void (*take_weights)(weight_source *source, config *c, decoder *model);
  /* Ids [batch, length] to the residual stream after the last block, and that to what the head takes. */
  sn_tensor *(*run_blocks)(const pass *p, sn_tensor *ids);
  sn_tensor *(*normalize)(const decoder *model, const norm *n, sn_tensor *x);
  const char *prefix;    /* of the names that transformers gives the weights, the head's aside */
  bool saves_transposed; /* transformers keeps the blocks' matrices as [in, out] */
};

extern const architecture gpt2_architecture, llama_architecture;

/* What MLX puts before the names, whatever the architecture. Its matrices are always [out, in]. */
#define MLX_PREFIX "model."

/* The activation that `key` names. */
void read_activation(config *c, const char *key, const char *fallback, decoder *model);

/* [batch, length, all heads * head width] to [batch, all heads, length, head width]. */
sn_tensor *split_heads(const pass *p, sn_tensor *x);
/* Causal attention of the query, key and value heads in `qkv`, through the cache if there is one. Returns [batch,
 * length, heads * head width]. */
sn_tensor *attend(const pass *p, int64_t layer, sn_tensor *qkv);
/* Dropout in training, else `x` itself. */
sn_tensor *dropped(const pass *p, sn_tensor *x, double probability);

sn_tensor *decoder_forward(sn_module *module, sn_tensor *ids);
/* NULL, with an error that names `call`, if the module is no language model. */
decoder *decoder_of(const sn_module *module, const char *call);
#define DECODER_KIND "LanguageModel"

/* Close it also after a failure. */
sn_status cache_open(cache *c, const decoder *model, int64_t capacity);
void cache_close(cache *c);
/* Row i becomes what row `rows[i]` was; their number may change. */
sn_status cache_reorder(cache *c, sn_tensor *rows);
/* Appends ids [batch, length] to the cache, and returns the f32 logits [batch, vocabulary] of the last position. */
sn_tensor *decode(const decoder *model, cache *c, sn_tensor *ids);

#endif
