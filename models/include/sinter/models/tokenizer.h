/* Byte-level BPE, as GPT-2 and the Llama family use it, read from the tokenizer.json of Hugging Face's `tokenizers`.
 * Threads may use one tokenizer at once. */
#ifndef SINTER_MODELS_TOKENIZER_H
#define SINTER_MODELS_TOKENIZER_H

#include <sinter/types.h>

typedef struct sn_tokenizer sn_tokenizer;

typedef struct {
  bool no_template; /* adds none of the tokens, such as a first "<s>", that the file puts around every text */
  bool no_special;  /* the spelling of a special token in the text is ordinary text */
  uint64_t reserved[4];
} sn_encode_options;

typedef struct {
  bool skip_special; /* leaves out special tokens */
  uint64_t reserved[4];
} sn_decode_options;

SN_BEGIN_DECLARATIONS

/* Loads a tokenizer.json. NULL on failure; a setting that is not supported is refused by name. */
sn_tokenizer *sn_tokenizer_load(const char *path);
/* NULL is fine. */
void sn_tokenizer_release(sn_tokenizer *tokenizer);

/* One more than the largest id; 0 for NULL. */
int32_t sn_tokenizer_size(const sn_tokenizer *tokenizer);

/* The ids of `size` bytes of UTF-8. The caller frees `*ids` with free(). On failure it is NULL and `*count` is 0. */
sn_status sn_tokenizer_encode(const sn_tokenizer *tokenizer, const char *text, size_t size,
                              const sn_encode_options *options, int32_t **ids, size_t *count);
/* The text of `count` ids, as UTF-8 that ends in a zero byte, which `*size` (optional) leaves out. What is not UTF-8
 * becomes U+FFFD. The caller frees `*text` with free(); on failure it is NULL. */
sn_status sn_tokenizer_decode(const sn_tokenizer *tokenizer, const int32_t *ids, size_t count,
                              const sn_decode_options *options, char **text, size_t *size);

/* The `*size` bytes that a token stands for, which need not be whole characters; valid while the tokenizer is. NULL if
 * there is no such token. */
const char *sn_tokenizer_bytes(const sn_tokenizer *tokenizer, int32_t id, size_t *size);
bool sn_tokenizer_is_special(const sn_tokenizer *tokenizer, int32_t id);

/* For printing text while it is generated: how many of the first `size` bytes can be shown now. The rest, at most 3,
 * begin a character that later bytes may finish. */
size_t sn_utf8_whole_size(const char *bytes, size_t size);

SN_END_DECLARATIONS

#endif
