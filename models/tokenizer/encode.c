/* Text to ids: added tokens are cut out, the rest is split into words, and each word's bytes are merged. */
#include "tokenizer/tokenizer.h"

#include <stdlib.h>
#include <string.h>

#define NO_MERGE UINT32_MAX

/* A word is a linked list of these, so that a merge takes constant time. */
typedef struct {
  int32_t id; /* NO_TOKEN once it is merged into the one before */
  int32_t previous, next;
} symbol;

typedef struct {
  const tokenizer_object *tokenizer;
  bool no_special;
  pattern_search *search;
  int32_t *ids;
  size_t count, capacity;
  symbol *symbols;
  uint32_t *ranks; /* a binary tree from [1]: each leaf has the rank of a symbol's merge, each parent the best below */
  size_t leaves, word_capacity;
} encoder;

static sn_status append(encoder *self, int32_t id) {
  if (self->count == self->capacity) {
    int32_t *grown = realloc(self->ids, 2 * self->capacity * sizeof *grown);
    if (!grown) return tokenizer_out_of_memory();
    self->ids = grown;
    self->capacity *= 2;
  }
  self->ids[self->count++] = id;
  return SN_OK;
}

static const merge *merge_at(const encoder *self, int32_t position) {
  const symbol *left = position < 0 ? NULL : &self->symbols[position];
  if (!left || left->id == NO_TOKEN || left->next < 0) return NULL;
  const merge *found = merge_entry(self->tokenizer, left->id, self->symbols[left->next].id);
  return found->left == NO_TOKEN ? NULL : found;
}

static uint32_t rank_at(const encoder *self, int32_t position) {
  const merge *found = merge_at(self, position);
  return found ? (uint32_t)found->rank : NO_MERGE;
}

/* True if that changed it. */
static bool take_better_child(uint32_t *ranks, size_t at) {
  uint32_t was = ranks[at];
  ranks[at] = ranks[2 * at] < ranks[2 * at + 1] ? ranks[2 * at] : ranks[2 * at + 1];
  return ranks[at] != was;
}

static void update_rank(encoder *self, int32_t position) {
  if (position < 0) return;
  size_t at = self->leaves + (size_t)position;
  self->ranks[at] = rank_at(self, position);
  while (at > 1 && take_better_child(self->ranks, at / 2)) at /= 2;
}

/* Always the leftmost merge of the best rank. Merges of one rank sweep the word, so a long one stays cheap to walk. */
static void merge_symbols(encoder *self, int32_t count) {
  uint32_t *ranks = self->ranks;
  for (self->leaves = 1; self->leaves < (size_t)count;) self->leaves *= 2;
  for (size_t i = 0; i < self->leaves; i++)
    ranks[self->leaves + i] = rank_at(self, i < (size_t)count ? (int32_t)i : -1);
  for (size_t at = self->leaves - 1; at > 0; at--) take_better_child(ranks, at);
  while (ranks[1] != NO_MERGE) {
    size_t at = 1;
    while (at < self->leaves) at = 2 * at + (ranks[2 * at] != ranks[1]);
    int32_t position = (int32_t)(at - self->leaves);
    symbol *left = &self->symbols[position];
    int32_t gone = left->next;
    left->id = merge_entry(self->tokenizer, left->id, self->symbols[gone].id)->merged;
    left->next = self->symbols[gone].next;
    self->symbols[gone].id = NO_TOKEN;
    if (left->next >= 0) self->symbols[left->next].previous = position;
    update_rank(self, gone);
    update_rank(self, left->previous);
    update_rank(self, position);
  }
}

static sn_status make_room_for_word(encoder *self, size_t size) {
  if (size <= self->word_capacity) return SN_OK;
  if (size > INT32_MAX) return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: a word of %zu bytes is too long", size);
  free(self->symbols);
  free(self->ranks);
  for (self->word_capacity = 64; self->word_capacity < size;) self->word_capacity *= 2;
  self->symbols = calloc(self->word_capacity, sizeof *self->symbols);
  self->ranks = calloc(2 * self->word_capacity, sizeof *self->ranks);
  return self->symbols && self->ranks ? SN_OK : tokenizer_out_of_memory();
}

/* A byte with no token becomes the unknown token or, as the files' authors have it, is left out if there is none. */
static int32_t spell_in_bytes(encoder *self, const char *word, size_t size) {
  const tokenizer_object *tokenizer = self->tokenizer;
  int32_t count = 0;
  bool after_unknown = false;
  for (size_t i = 0; i < size; i++) {
    int32_t id = tokenizer->byte_ids[(unsigned char)word[i]];
    bool unknown = id == NO_TOKEN;
    if (unknown && !(after_unknown && tokenizer->fuses_unknown)) id = tokenizer->unknown;
    after_unknown = unknown;
    if (id == NO_TOKEN) continue;
    self->symbols[count] = (symbol){id, count - 1, count + 1};
    count++;
  }
  if (count) self->symbols[count - 1].next = -1;
  return count;
}

static sn_status encode_word(encoder *self, const char *word, size_t size) {
  int32_t whole = self->tokenizer->prefers_whole_words ? *word_entry(self->tokenizer, word, size) : NO_TOKEN;
  if (whole != NO_TOKEN) return append(self, whole);
  sn_status status = make_room_for_word(self, size);
  if (status != SN_OK) return status;
  int32_t count = spell_in_bytes(self, word, size);
  merge_symbols(self, count);
  for (int32_t at = count ? 0 : -1; at >= 0 && status == SN_OK; at = self->symbols[at].next)
    status = append(self, self->symbols[at].id);
  return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each splitter */
static sn_status split(encoder *self, int depth, const char *text, size_t size) {
  if (size == 0) return SN_OK;
  if (depth == self->tokenizer->splitter_count) return encode_word(self, text, size);
  const splitter *rule = &self->tokenizer->splitters[depth];
  char *spaced = NULL;
  if (rule->adds_space && text[0] != ' ') {
    if (!(spaced = malloc(size + 1))) return tokenizer_out_of_memory();
    spaced[0] = ' ';
    text = (const char *)memcpy(spaced + 1, text, size++) - 1;
  }
  sn_status status = SN_OK;
  for (size_t done = 0; done < size && status == SN_OK;) {
    size_t begin = done, end = size;
    if (rule->pattern) status = search_next(self->search, rule->pattern, text, size, &begin, &end);
    if (status == SN_OK) status = split(self, depth + 1, text + done, begin - done);
    if (status == SN_OK) status = split(self, depth + 1, text + begin, end - begin);
    done = end;
  }
  free(spaced);
  return status;
}

static const added_token *added_token_at(const encoder *self, bool late, const char *text, size_t size) {
  const tokenizer_object *tokenizer = self->tokenizer;
  const size_t *starts = &tokenizer->added_starts[(unsigned char)text[0]];
  for (const added_token *next = tokenizer->added + starts[0]; next < tokenizer->added + starts[1]; next++)
    if (next->late == late && next->size <= size && memcmp(next->bytes, text, next->size) == 0) return next;
  return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): once more, for the late tokens */
static sn_status cut_added_tokens(encoder *self, bool late, const char *text, size_t size) {
  sn_status status = SN_OK;
  for (size_t done = 0, at = 0; at <= size && status == SN_OK;) {
    const added_token *found = at < size ? added_token_at(self, late, text + at, size - at) : NULL;
    size_t next = at + (found ? found->size : 1);
    bool cuts = found && !(self->no_special && self->tokenizer->tokens[found->id].special);
    if (cuts || at == size) {
      status = late ? split(self, 0, text + done, at - done) : cut_added_tokens(self, true, text + done, at - done);
      if (cuts && status == SN_OK) status = append(self, found->id);
      done = next;
    }
    at = next;
  }
  return status;
}

static sn_status append_template(encoder *self, const template_part *part) {
  sn_status status = SN_OK;
  for (int i = 0; i < part->count && status == SN_OK; i++) status = append(self, part->ids[i]);
  return status;
}

static sn_status check_utf8(const char *text, size_t size) {
  for (size_t at = 0; at < size;) {
    character_state state;
    size_t length = utf8_character(text + at, size - at, &state);
    if (state != CHARACTER_WHOLE)
      return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: the text is not UTF-8 at byte %zu (0x%02x)", at,
                     (unsigned char)text[at]);
    at += length;
  }
  return SN_OK;
}

sn_status sn_tokenizer_encode(const sn_tokenizer *tokenizer_handle, const char *text, size_t size,
                              const sn_encode_options *options, int32_t **ids, size_t *count) {
  const tokenizer_object *tokenizer = sn_handle_object(TOKENIZER, tokenizer_handle, "tokenizer_encode");
  static const sn_encode_options defaults;
  if (!options) options = &defaults;
  if (ids) *ids = NULL;
  if (count) *count = 0;
  if (!tokenizer) return SN_ERROR_ARGUMENT;
  if (!ids || !count || (size && !text))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: %s is NULL", !ids ? "ids" : !count ? "count" : "text");
  if (memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: the options' reserved space is not zero");
  encoder self = {
      .tokenizer = tokenizer, .no_special = options->no_special, .search = search_new(), .capacity = size / 4 + 8};
  self.ids = malloc(self.capacity * sizeof *self.ids);
  sn_status status = self.search && self.ids ? check_utf8(text, size) : tokenizer_out_of_memory();
  if (status == SN_OK && !options->no_template) status = append_template(&self, &tokenizer->before);
  if (status == SN_OK && size) status = cut_added_tokens(&self, false, text, size);
  if (status == SN_OK && !options->no_template) status = append_template(&self, &tokenizer->after);
  search_free(self.search);
  free(self.symbols);
  free(self.ranks);
  if (status != SN_OK) {
    free(self.ids);
    return status;
  }
  *ids = self.ids;
  *count = self.count;
  return SN_OK;
}
