/* A GGUF file does not hold the patterns that split a text before byte-level BPE, but only a name for them. */
#ifndef SINTER_MODELS_TOKENIZER_GGUF_SPLITS_H
#define SINTER_MODELS_TOKENIZER_GGUF_SPLITS_H

#include <stdbool.h>

enum { MAX_SPLITS = 6 };

typedef struct {
  const char *names;                /* with spaces between them */
  const char *patterns[MAX_SPLITS]; /* each cuts the pieces that the one before it left */
  bool prefers_whole_words, adds_begin;
} named_split;

/* NULL if there is none. */
const named_split *split_named(const char *name);

#endif
