/* Gives a model's tensors their published names and layout again. */
#ifndef SINTER_MODELS_WEIGHTS_SINK_H
#define SINTER_MODELS_WEIGHTS_SINK_H

#include "weights/source.h"

typedef struct {
  const sn_module *root;
  const placement_list *placements;
  sn_dtype dtype;         /* the model's */
  const char *prefix;     /* of the names in transformers' layout */
  bool transposed;        /* that layout has the body's linear layers as [in, out] */
  const char *left_out;   /* optional: the path of a tied layer */
  const char *config;     /* the text that the model came with */
  const char *tie_flag;   /* optional: the new value of "tie_word_embeddings" */
  const char *generation; /* optional: the text of generation_config.json */
} model_sink;

/* Writes the folder as sn_language_model_save describes. */
sn_status save_model(const model_sink *sink, const char *folder);

#endif
