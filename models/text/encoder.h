/* A text encoder: embeddings, a stack of blocks, and perhaps a classifier. */
#ifndef SINTER_MODELS_TEXT_ENCODER_H
#define SINTER_MODELS_TEXT_ENCODER_H

#include "encoder/block.h"

#include <sinter/models/text.h>

#define ENCODER_KIND "TextEncoder"
#define TOKENS_NAME "embeddings.word_embeddings"
#define POSITIONS_NAME "embeddings.position_embeddings"
#define TYPES_NAME "embeddings.token_type_embeddings"
#define EMBEDDING_NORM_NAME "embeddings.LayerNorm"

/* In the order of sentence-transformers' flags. */
typedef enum { POOL_FIRST, POOL_MAX, POOL_MEAN, POOL_ROOT, POOL_WEIGHTED, POOL_LAST, POOLINGS } pooling;

/* How hidden states become an embedding: the results of the poolings side by side. */
typedef struct {
  pooling poolings[POOLINGS];
  int pooling_count;
  bool normalizes;
  char *refusal; /* from malloc: why the files' embeddings cannot be computed, if so */
} sentence_recipe;

typedef struct text_family text_family;

/* The module's data points to this, which it owns. */
typedef struct {
  const text_family *kind;
  sn_text_encoder_info info;
  encoder_settings settings;
  int64_t positions_count, types_count, padding_token;
  double head_dropout;
  sentence_recipe sentence;
  config original;

  sn_module *tokens, *positions, *types, *norm, *blocks[MAX_LAYERS], *dense, *classifier;
  sn_tensor *like; /* a scalar that follows the module to another dtype or device */
  placement_list placements;
  char *config_text;
} text_encoder;

struct text_family {
  const char *type, *prefix;
  const encoder_names *names;
  void (*read_config)(config *c, text_encoder *model);
  /* A sequence classifier is a dense layer on the first token, an activation and a linear layer. */
  const char *dense, *classifier;
  bool dense_in_body, drops_before_dense;
  activation_function *head_activation;
  bool counts_from_padding; /* positions skip the padding, and begin after its id */
};

const text_family *read_text_family(config *c);
/* NULL, with an error that names `call`, if the module is no text encoder. */
text_encoder *encoder_of(const sn_module *module, const char *call);
/* Sets the recipe and the lengths in the info from the folder's other files. */
sn_status read_sentence_files(const char *folder, text_encoder *model);

/* gguf.c. What the file says, as a config.json and a recipe. Close the config also after a failure. */
config gguf_encoder_config(const sn_gguf *file, const char *path, sentence_recipe *recipe);
void gguf_name_encoder(const text_encoder *model, gguf_names *names);

#endif
