/* Between a family's published names and GGUF's. GGUF names a layer by its part in the model, alike in all families, so
 * the pairs follow from the family's one table of names. */
#ifndef SINTER_MODELS_GGUF_NAMES_H
#define SINTER_MODELS_GGUF_NAMES_H

#include "common.h"

enum { MAX_GGUF_LAYERS = 32 };

typedef struct {
  weight_name published; /* within its block, or else in full */
  const char *gguf;
  bool in_block;
  /* If this is not 0, the rows are that many heads, in each of which GGUF has put RoPE's pairs side by side. */
  int64_t paired_heads;
  double offset; /* that GGUF has added to the weight */
} gguf_layer;

typedef struct {
  const char *prefix;
  weight_name blocks; /* what comes before a block's number */
  gguf_layer layers[MAX_GGUF_LAYERS];
  int count;
} gguf_names;

typedef enum { GGUF_IN_BLOCK, GGUF_IN_BODY, GGUF_IN_HEAD } gguf_place;

void gguf_names_begin(gguf_names *names, const char *prefix, const char *blocks);
/* Returns the entry, for its other fields. One whose `published` is NULL is left out. */
gguf_layer *gguf_name_layer(gguf_names *names, gguf_place place, const char *published, const char *gguf);
/* A tensor's name in the other layout; what follows the layer's name stays. NULL if it is no layer's. */
const gguf_layer *gguf_translate(const gguf_names *names, const char *name, bool to_gguf, weight_name *translated);
/* Puts the rows of a layer's tensor in the other layout's order. */
sn_tensor *gguf_reorder_rows(const gguf_layer *layer, sn_tensor *x, bool to_gguf);

#endif
