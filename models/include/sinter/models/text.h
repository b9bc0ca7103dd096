/* Text encoders in the files that transformers and sentence-transformers write, for embeddings, classification and
 * reranking. The model types are "bert", "distilbert", "roberta" and "xlm-roberta".
 *
 * An encoder is a module of the ordinary layers that starts in evaluation mode. Its inputs, for sn_forward_many, are
 * ids [batch, length], and optionally a mask that is 0 at padding and the token types, both of that shape. Its second
 * output is the hidden states [batch, length, width]. Its first is the logits [batch, classes] of a sequence
 * classifier, those [batch, length, classes] of a token classifier, and otherwise the hidden states too. */
#ifndef SINTER_MODELS_TEXT_H
#define SINTER_MODELS_TEXT_H

#include <sinter/models/language.h>
#include <sinter/models/tokenizer.h>

typedef struct {
  const char *model_type;
  int64_t vocabulary, width;
  int64_t context;         /* the most tokens that it can take */
  int64_t max_length;      /* what texts are cut to, as the model's files say */
  int64_t embedding_width; /* of what sn_embed_texts gives */
  int64_t classes;         /* 0 if it has no classifier */
  bool classifies_tokens;
  uint64_t reserved[8];
} sn_text_encoder_info;

SN_BEGIN_DECLARATIONS

/* Loads `model` as sn_language_model_load does, and with the same options. The heads of other tasks than classification
 * are left out. NULL on failure. */
sn_module *sn_text_encoder_load(sn_device *device, const char *model, const sn_language_model_options *options);
/* Writes the config and the weights that it holds, as sn_language_model_save does. */
sn_status sn_text_encoder_save(const sn_module *encoder, const char *folder);

/* Both are valid while the module is, and NULL, with the error set, if it is no text encoder. A class that the config
 * does not name gives NULL too. */
const sn_text_encoder_info *sn_text_encoder_info_of(const sn_module *encoder);
const char *sn_text_encoder_class_name(const sn_module *encoder, int64_t index);

/* The f32 embeddings [count, embedding width] of `count` texts, which run as one batch. They are pooled and normalized
 * as the files of sentence-transformers say; without those, they are the mean of the hidden states. */
sn_tensor *sn_embed_texts(sn_module *encoder, const sn_tokenizer *tokenizer, const sn_text *texts, size_t count);
/* The f32 logits [count, classes] of a sequence classifier for each text, or with `seconds` for each pair. A reranker
 * takes the query first, and has one class, whose logit is the score. */
sn_tensor *sn_classify_texts(sn_module *encoder, const sn_tokenizer *tokenizer, const sn_text *texts,
                             const sn_text *seconds, size_t count);

SN_END_DECLARATIONS

#endif
