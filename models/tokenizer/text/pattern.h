/* Regular expressions, on Oniguruma: the engine and the syntax of the `tokenizers` package. */
#ifndef SINTER_MODELS_TOKENIZER_PATTERN_H
#define SINTER_MODELS_TOKENIZER_PATTERN_H

#include "tokenizer/text/text.h"

typedef struct {
  size_t begin, end;
} match;

sn_status pattern_compile(sn_text source, void **pattern);
/* These two take NULL. */
void pattern_free(void *pattern);
void search_free(struct pattern_search *search);
/* The first match that begins at `from` or later. False if there is none, or on failure. */
bool pattern_find(workspace *work, void *pattern, sn_text text, size_t from, match *found);

#endif
