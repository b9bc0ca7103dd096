#include "gguf/names.h"

#include <string.h>

#define GGUF_BLOCKS "blk."

void gguf_names_begin(gguf_names *names, const char *prefix, const char *blocks) {
  names->prefix = prefix;
  names->blocks = name_of("%s%s.", prefix, blocks);
  names->count = 0;
}

gguf_layer *gguf_name_layer(gguf_names *names, gguf_place place, const char *published, const char *gguf) {
  gguf_layer *layer = &names->layers[names->count];
  *layer = (gguf_layer){name_of("%s%s", place == GGUF_IN_BODY ? names->prefix : "", published ? published : ""), gguf,
                        .in_block = place == GGUF_IN_BLOCK};
  if (published && names->count + 1 < MAX_GGUF_LAYERS) names->count++;
  return layer;
}

/* What follows `start` in `text`, or NULL. */
static const char *after(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

const gguf_layer *gguf_translate(const gguf_names *names, const char *name, bool to_gguf, weight_name *translated) {
  enum { MOST_DIGITS = 4, LONGEST_ENDING = 16 };
  const char *number = after(name, to_gguf ? names->blocks.text : GGUF_BLOCKS);
  size_t digits = number ? strspn(number, "0123456789") : 0;
  if (number && (digits > MOST_DIGITS || number[digits] != '.')) return NULL;
  for (const gguf_layer *layer = names->layers; layer < names->layers + names->count; layer++) {
    const char *ending = after(number ? number + digits + 1 : name, to_gguf ? layer->published.text : layer->gguf);
    if (layer->in_block != (number != NULL) || !ending || strlen(ending) > LONGEST_ENDING ||
        !(after(ending, ".weight") || after(ending, ".bias")))
      continue;
    *translated = name_of("%s%.*s%s%s",
                          !number   ? ""
                          : to_gguf ? GGUF_BLOCKS
                                    : names->blocks.text,
                          number ? (int)digits + 1 : 0, number ? number : "",
                          to_gguf ? layer->gguf : layer->published.text, ending);
    return layer;
  }
  return NULL;
}

/* transformers turns feature i of a head with feature i + width / 2, and llama.cpp feature 2 i with 2 i + 1. */
sn_tensor *gguf_reorder_rows(const gguf_layer *layer, sn_tensor *x, bool to_gguf) {
  if (!layer->paired_heads || sn_rank(x) == 0) return x;
  int64_t heads = layer->paired_heads, pairs = sn_size(x, 0) / heads / 2;
  sn_tensor *apart = sn_reshape(x, to_gguf ? SN_DIMS(heads, 2, pairs, -1) : SN_DIMS(heads, pairs, 2, -1));
  return sn_reshape(sn_transpose(apart, 1, 2), sn_shape(x));
}
