/* A tokenizer is a pipeline. To encode a text:
 *
 *   1. added tokens are cut out of it;
 *   2. the normalizer rewrites what lies between them, and the added tokens marked as normalized are cut out of that;
 *   3. the pre-tokenizer splits the rest into words;
 *   4. the model (words/) turns each word into ids;
 *   5. the template puts special tokens around them.
 *
 * To decode, the decoder's steps rewrite the list of the tokens' spellings, which is then joined.
 *
 * Only json/ and gguf/ know a file format. A reader calls tokenizer_new, tokenizer_add_token for the model's
 * vocabulary, then bpe_reserve and bpe_add_merge, and tokenizer_add_whole_token. It sets the fields marked as settings,
 * with the help of text/steps.h, and ends with tokenizer_finish. */
#ifndef SINTER_MODELS_TOKENIZER_INSIDES_H
#define SINTER_MODELS_TOKENIZER_INSIDES_H

#include "tokenizer/text/steps.h"
#include "tokenizer/trie.h"

#include <sinter/handle.h>

enum { MAX_IDS = 1 << 22, MAX_TEMPLATE_PARTS = 32, MAX_AFFIX_BYTES = 64, MAX_ROW_LENGTH = 1 << 24 };

/* A text in the tokenizer's `store`, which moves while it is being built. */
typedef struct {
  uint32_t offset, size;
} stored;

typedef struct {
  bool special;
  bool normalized;     /* it is looked for in the normalized text, by its normalized spelling */
  bool single_word;    /* not next to a letter, a digit or an underscore */
  bool lstrip, rstrip; /* it takes in the white space on that side */
  bool strips_ascii;   /* but only that of ASCII */
} token_flags;

typedef struct {
  bool exists;
  token_flags flags;
  stored spelling;     /* what the decoder starts from */
  stored bytes;        /* what it makes of that in the middle of a text */
  int32_t first, last; /* the characters at the ends of the model's spelling */
  double score;        /* Unigram's log-probability */
} token;

/* From spellings to ids: a hash table. */
typedef struct {
  stored spelling;
  int32_t id; /* NO_TOKEN in an empty entry */
} name_entry;

typedef struct {
  name_entry *entries;
  size_t count, capacity;
} name_table;

typedef enum { MODEL_BPE, MODEL_WORDPIECE, MODEL_UNIGRAM, MODEL_WORD_LEVEL } model_kind;

typedef struct {
  size_t size;
  char bytes[MAX_AFFIX_BYTES];
} affix;

static inline sn_text text_of_affix(const affix *of) { return (sn_text){of->bytes, of->size}; }

enum { COMMON_CHARACTERS = 0x180 }; /* they include the spellings of all bytes */

typedef struct {
  /* Settings. */
  model_kind kind;
  int32_t unknown;    /* or NO_TOKEN, and then what has no token is an error */
  bool drops_unknown; /* BPE leaves it out instead */
  bool fuses_unknown, falls_back_to_bytes, prefers_whole_words;
  affix prefix, suffix; /* of the pieces that go on with a word, and of the one that ends it */
  size_t longest_word;  /* WordPiece's, in characters */

  int32_t byte_ids[256]; /* of <0x00> to <0xFF> */
  int32_t character_ids[COMMON_CHARACTERS];
  struct merge *merges;
  size_t merge_mask;
  uint8_t *seams; /* see words/bpe.c */
  trie pieces;
  double lowest_score;
} word_model;

enum { FIRST_TEXT = -1, SECOND_TEXT = -2 };

typedef struct {
  int count;
  struct {
    int32_t id; /* of a token, or FIRST_TEXT or SECOND_TEXT */
    int32_t type;
  } parts[MAX_TEMPLATE_PARTS];
} text_template;

typedef struct {
  /* Settings. */
  step_list normalizer, pre_tokenizer, decoder;
  text_template single, pair;
  sn_encode_batch_options batch; /* with no pad_token, and a max_length of SIZE_MAX for none */
  int32_t pad_id, pad_type;
  word_model model;

  int32_t size;
  buffer tokens, store;
  name_table names, added_names;
  trie added[2]; /* by whether they are normalized */
  bool has_normalized_tokens;
} tokenizer_object;

extern const char TOKENIZER[]; /* the kind of handle */

/* build.c. A new tokenizer has no steps and no tokens, and a template that adds none. */
tokenizer_object *tokenizer_new(void);
/* With SN_OK as the `status` of the building so far, makes the tables and a handle. Otherwise, or if that fails, frees
 * the tokenizer, which may be NULL, and returns NULL with `source` at the head of the error. */
sn_tokenizer *tokenizer_finish(tokenizer_object *self, sn_status status, const char *source);

/* json/load.c and gguf/load.c, as sn_tokenizer_load. */
sn_tokenizer *tokenizer_from_json(const char *path);
sn_tokenizer *tokenizer_from_gguf(const char *path);

/* vocabulary.c. A spelling must be UTF-8. Of two tokens with one spelling, text becomes the later. */
sn_status tokenizer_add_token(tokenizer_object *self, int32_t id, sn_text spelling, double score);
/* An added token: one that is cut out of a text whole. The id may be new, or one of the model's. */
sn_status tokenizer_add_whole_token(tokenizer_object *self, int32_t id, sn_text spelling, token_flags flags);
sn_status store_text(tokenizer_object *self, sn_text text, stored *place);
/* These give NO_TOKEN if there is none. The second looks among the added tokens first. */
int32_t model_id(const tokenizer_object *self, sn_text spelling);
int32_t any_id(const tokenizer_object *self, sn_text spelling);

static inline token *tokens_of(const tokenizer_object *self) { return (token *)(void *)self->tokens.bytes; }
/* NULL if there is no such token. */
static inline const token *token_of(const tokenizer_object *self, int32_t id) {
  return self && id >= 0 && id < self->size && tokens_of(self)[id].exists ? &tokens_of(self)[id] : NULL;
}
static inline sn_text stored_text(const tokenizer_object *self, stored place) {
  return (sn_text){self->store.bytes + place.offset, place.size};
}

/* words/. Each model appends the ids of a word that is not empty. */
typedef void word_encoder(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids);
word_encoder bpe_encode, wordpiece_encode, unigram_encode, word_level_encode;
/* Once, with at least as many as will be added. The merge of the lowest rank is made first. */
sn_status bpe_reserve(tokenizer_object *self, size_t merges);
sn_status bpe_add_merge(tokenizer_object *self, sn_text left, sn_text right, uint32_t rank);
/* Appends the unknown token in the place of `text`, or fails. */
void put_unknown(const tokenizer_object *self, workspace *work, sn_text text, buffer *ids);
/* Appends a token for each byte, if the model falls back to bytes and has them all. */
bool put_byte_tokens(const tokenizer_object *self, workspace *work, sn_text text, buffer *ids);

/* encode.c: appends the ids of a text, with no template. Errors call it `name`. */
sn_status encode_text(const tokenizer_object *tokenizer, sn_text text, bool no_special, const char *name, buffer *ids);
/* decode.c: sets the `bytes` of every token. */
sn_status store_token_bytes(tokenizer_object *self);

#endif
