/* The KV cache, multi-head attention and Transformers, on [batch, length, width] as PyTorch's with batch_first. Masks
 * follow sn_attention: true means "attend", the opposite of PyTorch's modules. */
#ifndef SINTER_TRANSFORMER_H
#define SINTER_TRANSFORMER_H

#include <sinter/attention.h>
#include <sinter/module.h>

SN_BEGIN_DECLARATIONS

/* The keys and values of one attention layer, in storage of a fixed size. Appending to it and attending to it make no
 * new plan from one token to the next, and copy nothing. It passes no gradient on to what was appended, so a
 * backward pass through it is an error unless all of that needed none, or was appended with gradients off. */
typedef struct sn_kv_cache sn_kv_cache;

/* `shape` is [batch, key heads, capacity, head width]. NULL on failure. */
sn_kv_cache *sn_kv_cache_new(sn_device *device, sn_dims shape, sn_dtype dtype);
/* NULL is fine. */
void sn_kv_cache_release(sn_kv_cache *cache);
/* Adds keys and values [batch, key heads, count, head width], cast to the cache's dtype. If they do not fit it fails,
 * and nothing has changed. */
sn_status sn_kv_cache_append(sn_kv_cache *cache, sn_tensor *keys, sn_tensor *values);
/* The same for [batch, 2 * key heads, count, head width], the keys and then the values, as a fused projection gives. */
sn_status sn_kv_cache_append_joined(sn_kv_cache *cache, sn_tensor *keys_and_values);
/* sn_attention of `queries` to what the cache holds. A mask and sequence ids span the capacity. Key lengths default to
 * the cache's length and must not exceed it; to give all layers one such tensor saves each of them a kernel. */
sn_tensor *sn_kv_cache_attend(const sn_kv_cache *cache, sn_tensor *queries, const sn_attention_options *options);
/* The positions in use; 0 for NULL. */
int64_t sn_kv_cache_length(const sn_kv_cache *cache);
/* Keeps the first `length` positions; 0 empties it. */
sn_status sn_kv_cache_truncate(sn_kv_cache *cache, int64_t length);
/* Row i becomes what row `rows[i]` was, as beam search needs. `rows` is integers [batch]. */
sn_status sn_kv_cache_reorder(sn_kv_cache *cache, sn_tensor *rows);
/* The same for any number of rows, which becomes the cache's batch. */
sn_status sn_kv_cache_select(sn_kv_cache *cache, sn_tensor *rows);
/* A fresh handle of the variable [batch, 2 * key heads, capacity, head width] that holds the keys and then the values.
 * Evaluate it to compute what has been appended and nothing else. */
sn_tensor *sn_kv_cache_storage(const sn_kv_cache *cache);

/* What the queries of one call may see. */
typedef struct {
  sn_tensor *mask;        /* broadcasts to [batch, heads, queries, keys] */
  sn_tensor *key_lengths; /* [batch], for padded rows */
  bool causal;
  sn_kv_cache *const *caches; /* one for each layer: the call's keys are appended, and all that it holds are seen */
  int64_t window;             /* as for sn_attention */
  sn_tensor *sequence_ids;    /* likewise; [batch, keys] */
  uint64_t reserved[2];
} sn_attend_options;

typedef struct {
  double dropout; /* of the attention weights */
  bool no_bias;
  int64_t key_width, value_width; /* of the inputs; default `width` */
  uint64_t reserved[4];
} sn_nn_attention_options;

/* PyTorch's MultiheadAttention: "in_proj_weight", "in_proj_bias" and "out_proj". sn_forward is self-attention. */
sn_module *sn_nn_attention(sn_device *device, int64_t width, int64_t heads, const sn_nn_attention_options *options);
sn_tensor *sn_forward_attention(sn_module *module, sn_tensor *query, sn_tensor *key, sn_tensor *value,
                                const sn_attend_options *options);

typedef struct {
  int64_t feedforward_width;              /* default 2048 */
  double dropout;                         /* default none, where PyTorch has 0.1 */
  sn_tensor *(*activation)(sn_tensor *x); /* default sn_relu */
  double epsilon;                         /* of the layer norms; default 1e-5 */
  bool norm_first;
  bool no_bias;
  bool final_norm; /* a stack ends in the layer norm "norm"; those of sn_nn_transformer always do */
  uint64_t reserved[4];
} sn_nn_transformer_options;

/* TransformerEncoderLayer, and a stack of them, "layers.0", ..., each initialized on its own. sn_forward runs either
 * with no mask. With `causal` they are a decoder-only model. */
sn_module *sn_nn_encoder_layer(sn_device *device, int64_t width, int64_t heads,
                               const sn_nn_transformer_options *options);
sn_module *sn_nn_encoder(sn_device *device, int64_t width, int64_t heads, int64_t layers,
                         const sn_nn_transformer_options *options);
sn_tensor *sn_forward_encoder(sn_module *module, sn_tensor *x, const sn_attend_options *options);

/* TransformerDecoderLayer, and a stack of them. `x` attends to itself, then to `memory`, which takes no caches. */
sn_module *sn_nn_decoder_layer(sn_device *device, int64_t width, int64_t heads,
                               const sn_nn_transformer_options *options);
sn_module *sn_nn_decoder(sn_device *device, int64_t width, int64_t heads, int64_t layers,
                         const sn_nn_transformer_options *options);
sn_tensor *sn_forward_decoder(sn_module *module, sn_tensor *x, sn_tensor *memory, const sn_attend_options *options,
                              const sn_attend_options *memory_options);

/* PyTorch's Transformer: the children "encoder" and "decoder", with Xavier's initialization. */
sn_module *sn_nn_transformer(sn_device *device, int64_t width, int64_t heads, int64_t encoder_layers,
                             int64_t decoder_layers, const sn_nn_transformer_options *options);
sn_tensor *sn_forward_transformer(sn_module *module, sn_tensor *source, sn_tensor *target,
                                  const sn_attend_options *source_options, const sn_attend_options *target_options,
                                  const sn_attend_options *memory_options);

typedef struct {
  sn_tensor *(*activation)(sn_tensor *x); /* default sn_silu */
  bool raw_shares; /* the chosen experts' probabilities are used as they are, and not scaled to add up to 1 */
  uint64_t reserved[4];
} sn_nn_mixture_options;

/* A mixture of experts on [..., width], with the names of transformers' Mixtral. The linear layer "gate" scores the
 * experts, and each token goes through the `chosen` likeliest; none is dropped. An expert is a gated feed-forward
 * layer: its part of "experts.gate_up_proj" [experts, 2 * hidden, width] and of "experts.down_proj" [experts, width,
 * hidden]. The second output, for sn_forward_many, is the scalar load-balancing loss, which is `chosen` for an even
 * load. */
sn_module *sn_nn_mixture_of_experts(sn_device *device, int64_t width, int64_t hidden, int64_t experts, int64_t chosen,
                                    const sn_nn_mixture_options *options);

SN_END_DECLARATIONS

#endif
