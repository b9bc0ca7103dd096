/* A GGUF file's settings become the config.json that says the same, so that a family reads only one spelling of them
 * and a model can be saved as a folder. */
#ifndef SINTER_MODELS_GGUF_DESCRIBE_H
#define SINTER_MODELS_GGUF_DESCRIBE_H

#include "gguf/keys.h"
#include "gguf/names.h"

typedef struct {
  gguf_keys keys;
  config made;
  const char *path;
} gguf_description;

/* Refuses an adapter, and an architecture that is not among the `choices`, which have spaces between them. */
gguf_description gguf_describe(const sn_gguf *file, const char *path, const char *choices);
/* Sets a key of the config to the JSON that `format` gives. */
void gguf_set(gguf_description *d, const char *key, const char *format, ...) SN_PRINTF(3, 4);
/* Copies a whole number from 1 to `most`, and returns it. */
int64_t gguf_copy_size(gguf_description *d, const char *to, const char *from, int64_t fallback, int64_t most);
/* The keys that all families have, with the vocabulary and the context. Returns the number of heads. */
int64_t gguf_copy_sizes(gguf_description *d, const char *feed_width_key);
/* The config, which the caller closes. It has failed if anything has, with an error that names the file. */
config gguf_described(gguf_description *d);

#endif
