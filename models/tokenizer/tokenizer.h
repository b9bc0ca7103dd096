/* What the tokenizer's files share. */
#ifndef SINTER_MODELS_TOKENIZER_INSIDES_H
#define SINTER_MODELS_TOKENIZER_INSIDES_H

#include <sinter/handle.h>
#include <sinter/models/tokenizer.h>

enum { NO_TOKEN = -1, MAX_SPLITTERS = 8, MAX_TEMPLATE_TOKENS = 8 };

typedef struct {
  const char *bytes; /* NULL if no token has this id */
  uint32_t size;
  bool special;
} token;

typedef struct {
  int32_t left, right; /* `left` is NO_TOKEN in an empty entry */
  int32_t rank, merged;
} merge;

/* A token that is looked for in the text before it is split. */
typedef struct {
  int32_t id;
  uint32_t size;
  const char *bytes;
  bool late; /* only in what the others leave */
} added_token;

/* Cuts each piece of text before and after every match. */
typedef struct {
  void *pattern; /* NULL cuts nothing */
  bool adds_space;
} splitter;

typedef struct {
  int count;
  int32_t ids[MAX_TEMPLATE_TOKENS];
} template_part;

typedef struct {
  int32_t size;
  token *tokens;
  char *spellings; /* the bytes of all of them */
  int32_t byte_ids[256];
  int32_t unknown;
  bool fuses_unknown, prefers_whole_words;

  size_t word_mask, merge_mask; /* of the two hash tables */
  int32_t *words;
  merge *merges;

  added_token *added; /* by first byte, then the longest first */
  size_t added_starts[257];
  int splitter_count;
  splitter splitters[MAX_SPLITTERS];
  template_part before, after;
} tokenizer_object;

extern const char TOKENIZER[]; /* the kind of handle */

/* NULL is fine. */
void tokenizer_free(tokenizer_object *tokenizer);
/* NULL if there is no such token. */
const token *token_of(const tokenizer_object *self, int32_t id);
/* The entry for this word or pair, or the empty one where it belongs. */
int32_t *word_entry(const tokenizer_object *self, const char *bytes, size_t size);
merge *merge_entry(const tokenizer_object *self, int32_t left, int32_t right);

/* pattern.c. A search may be used by one thread at a time. */
typedef struct pattern_search pattern_search;
sn_status pattern_compile(const char *text, void **pattern);
void pattern_free(void *pattern);
pattern_search *search_new(void);
void search_free(pattern_search *search);
/* The first match from `*begin` on that is not empty; both ends are `size` if there is none. The text is valid UTF-8.
 */
sn_status search_next(pattern_search *search, void *pattern, const char *text, size_t size, size_t *begin, size_t *end);

/* utf8.c: the bytes of the character at the start of `bytes`, or of its longest valid beginning (at least 1). */
typedef enum { CHARACTER_WHOLE, CHARACTER_CUT_OFF, CHARACTER_INVALID } character_state;
size_t utf8_character(const char *bytes, size_t size, character_state *state);

static inline sn_status tokenizer_out_of_memory(void) {
  sn_fail(SN_ERROR_MEMORY, "tokenizer: out of host memory");
  return SN_ERROR_MEMORY;
}

#endif
