/* Chooses a token for each row of logits, on the device, each by settings of its own. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_SAMPLER_H
#define SINTER_MODELS_LANGUAGE_ENGINE_SAMPLER_H

#include "language/engine/step.h"

#include <sinter/models/engine.h>

typedef struct {
  const sn_sampling *how; /* with a seed */
  const sequence *text;
  size_t reply_start; /* the tokens from here on were generated */
} sampler_row;

/* It serves the same rows for step after step. The rows that pad the batch are like the last one. */
typedef struct {
  sn_device *device;
  int64_t vocabulary;
  const sampler_row *rows;
  size_t count, padded;
  sn_tensor *bias;   /* [padded, vocabulary], if a row has a bias or allowed tokens */
  sn_tensor *counts; /* likewise with a penalty: a variable of how often each token was generated, or 0.5 if it is only
                        in the prompt */
} sampler;

/* `call` names the caller in errors. */
sn_status engine_check_sampling(const sn_sampling *how, int64_t vocabulary, const char *call);
/* `what` is such as "the prompt". */
sn_status engine_check_token_ids(const int32_t *tokens, size_t count, int64_t vocabulary, const char *call,
                                 const char *what);
/* Gives it a seed from the generator, if it draws and has none. */
sn_status engine_settle_seed(sn_sampling *how, sn_device *device, sn_generator *generator);

/* The rows must stay while it is used. Close it also after a failure. */
sn_status sampler_open(sampler *self, const decoder *model, const sampler_row *rows, size_t count, size_t padded);
void sampler_close(sampler *self);
/* Scores [padded, vocabulary] with the bias and the penalties. */
sn_tensor *sampler_adjust(const sampler *self, sn_tensor *scores);
/* The i64 tokens [padded, 1] for f32 logits, which it takes to be appended. Sets `*broken` [padded, 1] to true where
 * the best logit is not finite; such a row's token is still one of the vocabulary. */
sn_tensor *sampler_choose(sampler *self, sn_tensor *logits, sn_tensor **broken);
/* The error for such a row. */
sn_status fail_not_finite(const decoder *model, const sn_sampling *how, size_t position, const char *call);

#endif
