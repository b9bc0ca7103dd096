/* The text of a reply as it comes, cut at the first stop string. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_REPLY_H
#define SINTER_MODELS_LANGUAGE_ENGINE_REPLY_H

#include <sinter/models/tokenizer.h>

/* It starts as zero, and its owner frees `bytes`. */
typedef struct {
  char *bytes; /* those that were given out last, and then those that are held back */
  size_t given, size, capacity;
} reply_text;

/* False if the host has no memory. */
bool reply_text_add(reply_text *reply, sn_text more);
/* The bytes that can be given out, valid until the next call. That is all of them if it `ends`, and otherwise not a
 * part of a character or what may begin a stop string. At a stop string it sets `*stopped`. */
sn_text reply_text_take(reply_text *reply, const char *const *stops, size_t stop_count, bool ends, bool *stopped);

#endif
