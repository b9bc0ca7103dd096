/* A text encoder in a GGUF file. llama.cpp's converter makes a BERT of each of the families. */
#include "gguf/describe.h"
#include "text/encoder.h"

#include <inttypes.h>

/* The number of rows of a matrix, which loses that axis in the file if it is one. 0 if there is no such tensor. */
static int64_t rows_of(const sn_gguf *file, const char *name) {
  const sn_gguf_tensor *t = sn_gguf_tensor_of(file, name);
  return !t ? 0 : t->shape.count > 1 ? t->shape.at[0] : 1;
}

/* As in llama.cpp's tools, embeddings are normalized. */
static void read_pooling(gguf_keys *k, sentence_recipe *recipe) {
  static const pooling poolings[] = {POOL_MEAN, POOL_MEAN, POOL_FIRST, POOL_LAST, POOL_FIRST};
  *recipe = (sentence_recipe){{poolings[gguf_whole(k, ".pooling_type", 0, 0, 4)]}, 1, .normalizes = true};
}

config gguf_encoder_config(const sn_gguf *file, const char *path, sentence_recipe *recipe) {
  gguf_description d = gguf_describe(file, path, "bert");
  gguf_set(&d, "model_type", "\"bert\"");
  gguf_copy_sizes(&d, "intermediate_size");
  gguf_copy_size(&d, "type_vocab_size", "tokenizer.ggml.token_type_count", REQUIRED, MAX_SIZE);
  gguf_set(&d, "layer_norm_eps", "%.6e", gguf_real(&d.keys, ".attention.layer_norm_epsilon", REQUIRED, 0, 1));
  gguf_expect(&d.keys, ".attention.causal", 0);
  read_pooling(&d.keys, recipe);
  int64_t classes = rows_of(file, "cls.output.weight");
  gguf_set(&d, "architectures", "[\"%s\"]", classes ? "BertForSequenceClassification" : "BertModel");
  if (classes) gguf_set(&d, "num_labels", "%" PRId64, classes);
  return gguf_described(&d);
}

void gguf_name_encoder(const text_encoder *model, gguf_names *names) {
  const encoder_names *own = model->kind->names;
  gguf_names_begin(names, model->kind->prefix, own->blocks);
  gguf_name_layer(names, GGUF_IN_BODY, TOKENS_NAME, "token_embd");
  gguf_name_layer(names, GGUF_IN_BODY, POSITIONS_NAME, "position_embd");
  gguf_name_layer(names, GGUF_IN_BODY, TYPES_NAME, "token_types");
  gguf_name_layer(names, GGUF_IN_BODY, EMBEDDING_NORM_NAME, "token_embd_norm");
  gguf_name_layer(names, GGUF_IN_BODY, model->info.classes ? model->kind->dense : NULL, "cls");
  gguf_name_layer(names, GGUF_IN_HEAD, model->kind->classifier, "cls.output");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->query, "attn_q");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->key, "attn_k");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->value, "attn_v");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->output, "attn_output");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->attention_norm, "attn_output_norm");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->up, "ffn_up");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->down, "ffn_down");
  gguf_name_layer(names, GGUF_IN_BLOCK, own->feed_norm, "layer_output_norm");
}
