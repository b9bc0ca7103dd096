/* What sampling and beam search share. */
#ifndef SINTER_MODELS_LANGUAGE_GENERATION_H
#define SINTER_MODELS_LANGUAGE_GENERATION_H

#include "language/decoder.h"

#include <sinter/models/generate.h>

typedef struct {
  const decoder *model;
  sn_device *device;
  sn_generate_options options;
  cache past;
  sn_tensor *seen; /* with a repetition penalty: a variable, bool [rows, vocabulary] */
  int32_t *tokens;
  size_t count, limit;
  bool ended; /* by an end token or by the caller */
} generation;

bool is_end(const generation *g, int64_t token);
/* Hands a token to the caller, and returns whether more are wanted. */
bool deliver(generation *g, int32_t token);
/* Scores [rows, vocabulary] under the repetition penalty. */
sn_tensor *penalized(const generation *g, sn_tensor *scores);
/* `seen` with one more token [rows, 1] in each row. */
sn_tensor *seen_with(const generation *g, sn_tensor *seen, sn_tensor *tokens);
sn_status fail_not_finite(const generation *g, size_t position);

/* Each goes on from `ids` [1, length], the end of the prompt, which the cache does not hold yet. */
sn_status sample_tokens(generation *g, sn_tensor *ids);
sn_status search_beams(generation *g, sn_tensor *ids);

#endif
