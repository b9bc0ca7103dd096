/* Reading the settings of a GGUF file. As with a config, the first failure sets the error and stays in `status`, and
 * later calls give harmless values. Errors leave it to the caller to name the file. A key that begins with a dot is one
 * of the architecture's: ".block_count" is "llama.block_count" in the file of a Llama. */
#ifndef SINTER_MODELS_GGUF_KEYS_H
#define SINTER_MODELS_GGUF_KEYS_H

#include "config.h"

#include <sinter/gguf.h>

typedef struct {
  const sn_gguf *file;
  const char *architecture;
  sn_status status;
} gguf_keys;

gguf_keys gguf_keys_of(const sn_gguf *file);
/* NULL if it is absent. */
const sn_gguf_value *gguf_key(const gguf_keys *k, const char *key);
/* A fallback may be REQUIRED. A list of equal numbers, one for each layer, counts as that number. */
int64_t gguf_whole(gguf_keys *k, const char *key, int64_t fallback, int64_t low, int64_t high);
double gguf_real(gguf_keys *k, const char *key, double fallback, double low, double high);
bool gguf_flag(gguf_keys *k, const char *key, bool fallback);
/* With a NULL fallback the key must be there. */
const char *gguf_text(gguf_keys *k, const char *key, const char *fallback);
/* NULL if it is absent, which is a failure if it is `required`, or if it is not a list of at least `least` elements. */
const sn_gguf_value *gguf_list(gguf_keys *k, const char *key, bool of_texts, size_t least, bool required);
/* Fails with the key, its value and `reason`. */
void gguf_refuse(gguf_keys *k, const char *key, sn_status status, const char *reason);
/* Refuses a number or a flag that is there with another value. */
void gguf_expect(gguf_keys *k, const char *key, double expected);

/* Whether `text` is one of the `names`, which have spaces between them. */
bool gguf_is_among(const char *text, const char *names);

/* tokens.c: the special tokens, which the tokenizer and the model both need. An id is -1 if there is none. */
enum { GGUF_MAX_ENDS = 32 };

typedef struct {
  int32_t begin, end, unknown, separator, padding;
  int32_t ends[GGUF_MAX_ENDS]; /* all that stop generation */
  int end_count;
  int32_t controls[GGUF_MAX_ENDS]; /* those that llama.cpp makes control tokens, whatever their type in the file */
  int control_count;
  int32_t plain; /* a control token that it makes an ordinary one */
} gguf_tokens;

gguf_tokens gguf_special_tokens(gguf_keys *k);

#endif
