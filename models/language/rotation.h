/* RoPE's frequencies, under the scalings that stretch a model's context. */
#ifndef SINTER_MODELS_LANGUAGE_ROTATION_H
#define SINTER_MODELS_LANGUAGE_ROTATION_H

#include "weights/source.h"

enum { MAX_HEAD_WIDTH = 1024, SLIDING_ROTATION = 1, ROTATION_KINDS = 2 };

typedef struct {
  int64_t width;      /* how many of a head's features turn; 0 if the model has no RoPE */
  double gain;        /* of those features, in queries and keys */
  int64_t short_span; /* LongRoPE: a longer sequence takes the second set of frequencies; otherwise 0 */
  float values[2][MAX_HEAD_WIDTH / 2];
  sn_tensor *frequencies[2];
} rotation;

typedef struct {
  const char *section;  /* of the config; NULL is "rope_scaling" or else "rope_parameters" */
  const char *base_key; /* the older place of the base; NULL is "rope_theta" */
  double base;          /* if neither has one */
  bool is_phi;          /* a part of a head may turn, and "su" and "yarn" are old names of LongRoPE */
} rotation_spec;

/* YaRN may lengthen the context in `info`. */
void read_rotation(config *c, rotation_spec spec, sn_language_model_info *info, rotation *turn);
/* Gives them to the root as buffers. */
void add_frequencies(weight_source *source, rotation *turn, const char *name);

static inline sn_tensor *frequencies_for(const rotation *turn, int64_t span) {
  return turn->frequencies[turn->short_span && span > turn->short_span];
}

#endif
