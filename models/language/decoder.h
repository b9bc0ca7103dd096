/* What the language models share: an embedding, a stack of blocks, a norm and a head, all of them ordinary layers. A
 * family, in language/families, says what its config means, what its layers are called and how its block runs. */
#ifndef SINTER_MODELS_LANGUAGE_DECODER_H
#define SINTER_MODELS_LANGUAGE_DECODER_H

#include "language/rotation.h"
#include "weights/source.h"

#include <sinter/models/generate.h>

#define DECODER_KIND "LanguageModel"
#define HEAD_NAME "lm_head"

/* A family's table of names. A block's are under `blocks` and its number. The model lacks what has no name. */
typedef struct {
  const char *prefix; /* of all names but the head's */
  const char *tokens, *positions, *blocks, *final_norm;
  const char *attention_norm, *query, *key, *value, *query_key_value, *query_norm, *key_norm, *output, *output_norm;
  const char *feed_norm, *gate, *up, *gate_up, *down, *down_norm;
  const char *unused[2]; /* tensors that older files have in each block */
  bool transposed;       /* the blocks' matrices are [in, out] */
} decoder_names;

typedef struct {
  sn_module *attention_norm, *query_norm, *key_norm, *output, *output_norm;
  sn_module *feed_norm, *down, *down_norm, *experts;
  projection qkv, up;
  int64_t index;
} block;

typedef struct decoder decoder;

/* One cache for each block. Their shapes never change and positions are run-time scalars, so tokens share a plan. */
typedef struct {
  sn_kv_cache **layers;
  int64_t layer_count, capacity;
  int64_t span; /* the length of the prompt, which may decide RoPE's frequencies */
} cache;

/* One run of a model over some positions. */
typedef struct {
  const decoder *model;
  bool training;
  const cache *past;      /* optional */
  int64_t start, length;  /* of these positions */
  int64_t reach;          /* the most positions that a query could see */
  sn_tensor *key_lengths; /* with a cache */
  sn_rope_options rope[ROTATION_KINDS];
} pass;

typedef struct {
  const char *type, *class_name;
  const decoder_names *names;
  /* Sets the sizes and settings, with the defaults of transformers' class. */
  void (*read_config)(config *c, decoder *model);
  /* The residual stream [batch, length, width] after the block. */
  sn_tensor *(*run_block)(const pass *p, const block *b, sn_tensor *x);
  /* Optional: takes what stands in the place of the feed-forward layers. */
  sn_module *(*take_experts)(weight_source *source, const decoder *model);
} family;

extern const family gpt2_family, llama_family, mistral_family, qwen2_family, qwen3_family, gemma2_family, gemma3_family,
    phi3_family, mixtral_family;

/* The module's data points to this, which it owns. */
struct decoder {
  const family *kind;
  sn_language_model_info info;
  int64_t feed_width, experts, chosen_experts;
  norm_spec norm;
  activation_function *activation;
  bool tied, qkv_bias, output_bias, feed_bias;
  double deviation, output_deviation; /* of random weights; the second for what is added to the residual stream */
  double embedding_dropout, attention_dropout, residual_dropout;
  double embedding_scale, attention_scale, attention_cap, logit_cap; /* 0 is none, or the usual */
  int64_t window;
  bool slides[MAX_LAYERS];            /* which blocks have the window */
  rotation rotations[ROTATION_KINDS]; /* the second, if it has a width, is for those blocks */

  sn_module *root, *tokens, *positions, *blocks[MAX_LAYERS], *final_norm, *head;
  sn_tensor *like; /* a scalar that follows the module to another dtype or device */
  placement_list placements;
  char *config_text, *generation_text;
};

static inline sn_dtype dtype_of(const decoder *model) { return sn_dtype_of(model->like); }

/* For the families that spell their configs as Llama does: the values of absent keys. */
typedef struct {
  int64_t vocabulary, context, layers, width, feed_width, heads;
  int64_t key_heads, head_width; /* 0: they follow from the heads */
  double epsilon;
  const char *activation_key, *activation;
  bool tied;
  int32_t begin_token, end_token;
} llama_defaults;

void read_llama_sizes(config *c, const llama_defaults *defaults, decoder *model);
/* "sliding_window", where null means none. Sets the window, and gives it to all blocks. */
void read_sliding_window(config *c, int64_t fallback, decoder *model);
/* "layer_types", if the config has it, says anew which blocks have the window. */
void read_layer_types(config *c, decoder *model);

/* The names that those families have in common, and with separate matrices. */
#define LLAMA_STACK_NAMES                                                                                              \
  .prefix = "model.", .tokens = "embed_tokens", .blocks = "layers", .final_norm = "norm",                              \
  .attention_norm = "input_layernorm", .output = "self_attn.o_proj", .unused = {"self_attn.rotary_emb.inv_freq"}
#define LLAMA_ATTENTION_NAMES .query = "self_attn.q_proj", .key = "self_attn.k_proj", .value = "self_attn.v_proj"
#define LLAMA_FEED_NAMES .gate = "mlp.gate_proj", .up = "mlp.up_proj", .down = "mlp.down_proj"

/* The halves of a block, each on x [batch, length, width]. Attention goes through the cache if there is one. */
sn_tensor *self_attention(const pass *p, const block *b, sn_tensor *x);
sn_tensor *feed_forward(const pass *p, const block *b, sn_tensor *x);
/* The usual block, in which each half follows a norm and is added to the stream. */
sn_tensor *run_plain_block(const pass *p, const block *b, sn_tensor *x);
/* Dropout in training, else `x` itself. */
sn_tensor *dropped(const pass *p, sn_tensor *x, double probability);

/* The modules' functions. The model's settings are a cache or NULL, and a block's are the pass. */
sn_forward_many_function decoder_forward, block_forward;
/* NULL, with an error that names `call`, if the module is no language model. */
decoder *decoder_of(const sn_module *module, const char *call);
/* Makes the module, which owns `model` even if it fails. */
sn_module *build_decoder(weight_source *source, decoder *model);
void free_decoder(void *model);

/* Close it also after a failure. */
sn_status cache_open(cache *c, const decoder *model, int64_t capacity, int64_t span);
void cache_close(cache *c);
/* Computes what has been appended. */
sn_status cache_evaluate(const cache *c);
/* Row i becomes what row `rows[i]` was; their number may change. */
sn_status cache_reorder(cache *c, sn_tensor *rows);
/* Appends ids [batch, length] to the cache, and returns the f32 logits [batch, vocabulary] of the last position. */
sn_tensor *decode(const decoder *model, const cache *c, sn_tensor *ids);

#endif
