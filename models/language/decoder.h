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
  const char *router, *stacks[3]; /* of a mixture: the gate, up and down matrices of all its experts */
  const char *unused[2];          /* tensors that older files have in each block */
  bool transposed;                /* the blocks' matrices are [in, out] */
} decoder_names;

typedef struct {
  sn_module *attention_norm, *query_norm, *key_norm, *output, *output_norm;
  sn_module *feed_norm, *down, *down_norm, *experts;
  projection qkv, up;
  int64_t index;
} block;

typedef struct decoder decoder;

/* The cache has one pool of pages for the blocks with a window, and one for the others; see engine/cache.h. */
enum { FULL_POOL, SLIDING_POOL, POOL_KINDS };
enum { PAGE_TOKENS = 16 };

/* Where the blocks of one pool store their new keys and values, and which they read. */
typedef struct {
  sn_tensor *slots; /* [length]; if it is NULL, the slots from `first_slot` on */
  int64_t first_slot;
  /* As in sn_attention_options. Without pages, the slots are the positions of one text. */
  sn_tensor *lengths, *ranges, *pages;
  /* Or else one text has so many keys, in these slots or without them in the first. */
  int64_t key_count;
  sn_tensor *key_slots;
} cache_view;

/* What a run with a cache needs besides its ids [1, length], which may belong to several texts. */
typedef struct {
  sn_tensor *const *blocks; /* variables [1, 2 * key heads, slots, head width]: the keys, then the values */
  cache_view views[POOL_KINDS];
  sn_tensor *positions; /* [length]; if it is NULL, the ids are one text's from position `start` on */
  int64_t start;
  bool rows_apart;   /* each id is a row of attention's batch */
  sn_tensor *chosen; /* the ids whose logits are wanted; if it is NULL, all if they are apart and otherwise the last */
  bool is_long;      /* for LongRoPE */
} cached_pass;

/* One run of a model over some positions. */
typedef struct {
  const decoder *model;
  bool training;
  const cached_pass *past; /* optional */
  int64_t start, length;   /* of these positions */
  sn_tensor *positions;    /* or else they are these */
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
static inline int pool_of(const decoder *model, int64_t index) {
  return model->slides[index] && model->window ? SLIDING_POOL : FULL_POOL;
}
bool runs_on_cuda(const decoder *model);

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

/* The modules' functions. A block's settings are the pass. The model's are NULL, or a cached_pass, with which it gives
 * f32 logits [chosen, vocabulary]. */
sn_forward_many_function decoder_forward, block_forward;
/* NULL, with an error that names `call`, if the module is no language model. */
decoder *decoder_of(const sn_module *module, const char *call);
/* Makes the module, which owns `model` even if it fails. */
sn_module *build_decoder(weight_source *source, decoder *model);
void free_decoder(void *model);

#endif
