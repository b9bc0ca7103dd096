/* Text to token ids and back, as the tokenizer.json of Hugging Face's `tokenizers` or a GGUF file describes it: BPE,
 * WordPiece, Unigram or whole words. Threads may use one tokenizer at once. */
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
  /* For text that comes bit by bit: the first so many ids were decoded before, and their text is left out. The
   * last bit is enough. It keeps the space that some tokenizers drop at the start of a text. */
  uint64_t context;
  uint64_t reserved[3];
} sn_decode_options;

/* UTF-8, which needs no zero byte at its end. */
typedef struct {
  const char *bytes;
  size_t size;
} sn_text;

/* In each of these, zero takes what the file says. Where it says nothing, the next value holds. */
typedef enum {
  SN_TRUNCATE_AS_FILE,
  SN_TRUNCATE_LONGEST, /* of a pair, the longer text first */
  SN_TRUNCATE_FIRST,
  SN_TRUNCATE_SECOND,
  SN_TRUNCATE_NEVER
} sn_truncation;
typedef enum { SN_SIDE_AS_FILE, SN_SIDE_RIGHT, SN_SIDE_LEFT } sn_text_side;

/* A field that is zero takes the file's setting. A file with none cuts nothing, and pads with the id 0. */
typedef struct {
  bool no_template, no_special; /* as in sn_encode_options */
  size_t max_length;            /* of a row, the template's tokens included */
  sn_truncation truncation;
  sn_text_side truncation_side, padding_side;
  size_t min_length;     /* rows are padded to this or to the longest row, whichever is more; so 1 pads the least */
  size_t multiple_of;    /* and then to a multiple of this */
  const char *pad_token; /* as sn_tokenizer_id takes it */
  uint64_t reserved[4];
} sn_encode_batch_options;

/* Each array has the shape [count, length]. */
typedef struct {
  size_t count, length;
  int32_t *ids;
  int32_t *type_ids; /* which text of a pair a token belongs to, as the file's template numbers them */
  int32_t *mask;     /* 1 for a token and 0 for padding */
} sn_token_batch;

SN_BEGIN_DECLARATIONS

/* Loads a tokenizer.json, the tokenizer in a GGUF file, or a folder's tokenizer.json or else tokenizer.gguf. NULL on
 * failure; a setting that is not supported is refused by name. */
sn_tokenizer *sn_tokenizer_load(const char *path);
/* NULL is fine. */
void sn_tokenizer_release(sn_tokenizer *tokenizer);

/* One more than the largest id; 0 for NULL. */
int32_t sn_tokenizer_size(const sn_tokenizer *tokenizer);

/* The ids of `size` bytes of UTF-8, never truncated or padded. The caller frees `*ids` with free(). On failure it is
 * NULL and `*count` is 0. */
sn_status sn_tokenizer_encode(const sn_tokenizer *tokenizer, const char *text, size_t size,
                              const sn_encode_options *options, int32_t **ids, size_t *count);
/* One row for each of `count` texts, or with `seconds` for each pair of `texts[i]` and `seconds[i]`, truncated and
 * padded to one length. A row that cannot be cut to `max_length` in the chosen way is SN_ERROR_ARGUMENT. The caller
 * frees the batch with sn_token_batch_free; on failure it is all zero. */
sn_status sn_tokenizer_encode_batch(const sn_tokenizer *tokenizer, const sn_text *texts, const sn_text *seconds,
                                    size_t count, const sn_encode_batch_options *options, sn_token_batch *batch);
/* Frees the arrays and zeroes the batch. NULL is fine. */
void sn_token_batch_free(sn_token_batch *batch);

/* The text of `count` ids, as UTF-8 that ends in a zero byte, which `*size` (optional) leaves out. What is not UTF-8
 * becomes U+FFFD. The caller frees `*text` with free(); on failure it is NULL. */
sn_status sn_tokenizer_decode(const sn_tokenizer *tokenizer, const int32_t *ids, size_t count,
                              const sn_decode_options *options, char **text, size_t *size);

/* The id of a token as the file spells it, such as "[SEP]" or "<|im_end|>". -1, with no error, if there is none. */
int32_t sn_tokenizer_id(const sn_tokenizer *tokenizer, const char *spelling);
/* The `*size` bytes that a token stands for in the middle of a text, which need not be whole characters; valid while
 * the tokenizer is. NULL if there is no such token. */
const char *sn_tokenizer_bytes(const sn_tokenizer *tokenizer, int32_t id, size_t *size);
bool sn_tokenizer_is_special(const sn_tokenizer *tokenizer, int32_t id);

/* For printing text while it is generated: how many of the first `size` bytes can be shown now. The rest, at most 3,
 * begin a character that later bytes may finish. */
size_t sn_utf8_whole_size(const char *bytes, size_t size);

SN_END_DECLARATIONS

#endif
