/* One text through the pipeline, up to the template. Each stage hands its pieces to the next as it finds them. */
#include "tokenizer/origins.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>

typedef struct {
  const tokenizer_object *tokenizer;
  bool no_special;
  workspace work;
  buffer *ids;
  buffer normalized[2];
  int depth;                   /* the pre-tokenizer's next step */
  buffer rewritten[MAX_STEPS]; /* by each of them */

  /* Only for encode_by_origin. */
  const mixed_text *mixed;
  uint8_t *limits;               /* for each token, once it is known: one more than limit_of gives */
  text_origin normalized_origin; /* of all the normalized text at hand */
} encoder;

/* The least trusted origin that may spell an added token. The token is *reserved* unless that is the user. */
static text_origin limit_of(encoder *self, int32_t id) {
  const token *named = &tokens_of(self->tokenizer)[id];
  if (named->flags.special) return FROM_TEMPLATE;
  if (!self->limits[id]) {
    sn_text spelling = stored_text(self->tokenizer, named->spelling), source = self->mixed->source;
    if (named->flags.normalized && starts_with(spelling, LITERAL("\u2581"))) spelling = skip(spelling, 3);
    bool is_markup = false;
    for (size_t at = 0; at < source.size && !is_markup; at++) is_markup = starts_with(skip(source, at), spelling);
    self->limits[id] = 1 + (is_markup && space_end(spelling, 0) < spelling.size ? FROM_MODEL : FROM_USER);
  }
  return (text_origin)(self->limits[id] - 1);
}

/* Whether this spelling of an added token may become the token. */
static bool may_spell(encoder *self, int32_t id, const trie *added, sn_text spelling) {
  if (!self->mixed) return !(self->no_special && tokens_of(self->tokenizer)[id].flags.special);
  if (added != self->tokenizer->added) return self->normalized_origin <= limit_of(self, id);
  const uint8_t *origins = self->mixed->origins + (spelling.bytes - self->mixed->text.bytes);
  for (size_t i = 0; i < spelling.size; i++)
    if (origins[i] != FROM_TEMPLATE && origins[i] > limit_of(self, id)) return false;
  return true;
}

static bool holds_special(const encoder *self, size_t first) {
  for (size_t i = first; i < id_count(self->ids); i++) {
    int32_t id = ids_in(self->ids)[i];
    const token *named = &tokens_of(self->tokenizer)[id];
    if (!named->flags.special || id == self->tokenizer->model.unknown) continue;
    /* Some files mark the tokens of single bytes as special too. */
    if (!starts_with(stored_text(self->tokenizer, named->spelling), LITERAL("<0x"))) return true;
  }
  return false;
}

/* Some models have the special tokens among their own pieces. A word that would give one is spelled out instead. */
static void encode_word(encoder *self, word_encoder *model, sn_text word) {
  size_t first = id_count(self->ids);
  model(self->tokenizer, &self->work, word, self->ids);
  if (!self->mixed || !holds_special(self, first)) return;
  self->ids->size = first * sizeof(int32_t);
  for (size_t at = 0, end; at < word.size; at = end)
    model(self->tokenizer, &self->work, slice(word, at, end = character_end(word, at)), self->ids);
  if (self->work.status == SN_OK && holds_special(self, first))
    self->work.status = unsupported("the tokenizer cannot encode \"%.*s\" without a special token", QUOTED(word));
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each step */
static void pre_tokenize(void *context, piece part) {
  static word_encoder *const models[] = {[MODEL_BPE] = bpe_encode,
                                         [MODEL_WORDPIECE] = wordpiece_encode,
                                         [MODEL_UNIGRAM] = unigram_encode,
                                         [MODEL_WORD_LEVEL] = word_level_encode};
  encoder *self = context;
  const tokenizer_object *tokenizer = self->tokenizer;
  if (part.text.size == 0 || self->work.status != SN_OK) return;
  if (self->depth == tokenizer->pre_tokenizer.count) {
    encode_word(self, models[tokenizer->model.kind], part.text);
    return;
  }
  int depth = self->depth++;
  const step *next = &tokenizer->pre_tokenizer.at[depth];
  if (next->kind == STEP_SPLIT)
    split(&self->work, next, part, pre_tokenize, self);
  else
    pre_tokenize(self, rewrite(&self->work, next, part, &self->rewritten[depth]));
  self->depth = depth;
}

static bool stands_alone(sn_text text, size_t begin, size_t end) {
  return (begin == 0 || !is_word(previous_character(text, &begin))) &&
         (end == text.size || !is_word(next_character(text, &end)));
}

static bool is_ascii_space(char byte) { return !(byte & 0x80) && is_space(byte); }

/* Where the white space that a token takes in begins in the text before it, and where it ends after `at`. */
static size_t strip_begin(sn_text before, token_flags flags) {
  if (!flags.strips_ascii) return space_begin(before, before.size);
  while (before.size && is_ascii_space(before.bytes[before.size - 1])) before.size--;
  return before.size;
}

static size_t strip_end(sn_text text, size_t at, token_flags flags) {
  if (!flags.strips_ascii) return space_end(text, at);
  while (at < text.size && is_ascii_space(text.bytes[at])) at++;
  return at;
}

/* Takes the leftmost added token, and of those the longest. One that its flags rule out still hides those within it. */
static void cut_added_tokens(encoder *self, const trie *added, piece whole,
                             void (*take)(void *context, piece between)) {
  sn_text text = whole.text;
  size_t done = 0, spaces_end = 0;
  for (size_t at = 0, size; at < text.size && self->work.status == SN_OK; at += size) {
    size = 1;
    int32_t id = trie_child(added, 0, text.bytes[at]) ? trie_longest(added, 0, skip(text, at), &size) : NO_TOKEN;
    if (id == NO_TOKEN) continue;
    token_flags flags = tokens_of(self->tokenizer)[id].flags;
    if (!may_spell(self, id, added, slice(text, at, at + size))) continue;
    if (flags.single_word && !stands_alone(text, at, at + size)) continue;
    if (at > done)
      take(self, part_of(whole, done, flags.lstrip ? done + strip_begin(slice(text, done, at), flags) : at));
    put_id(&self->work, self->ids, id);
    done = at + size;
    /* Tokens may lie within the white space, which is then not walked again for each. */
    if (flags.rstrip) done = spaces_end = strip_end(text, done > spaces_end ? done : spaces_end, flags);
  }
  if (done < text.size) take(self, part_of(whole, done, text.size));
}

static void normalize(void *context, piece part) {
  encoder *self = context;
  part = rewrite_all(&self->work, &self->tokenizer->normalizer, part, self->normalized);
  cut_added_tokens(self, &self->tokenizer->added[1], part, pre_tokenize);
}

/* How many reserved tokens the normalized form of a part spells, once the characters whose origins are not in the set
 * `shown` are blotted out. */
static size_t count_reserved(encoder *self, piece part, unsigned shown) {
  const uint8_t *origins = self->mixed->origins + (part.text.bytes - self->mixed->text.bytes);
  buffer blotted = {0};
  for (size_t at = 0, end = 0; at < part.text.size; at = end) {
    bool stays = is_space(next_character(part.text, &end)) || (shown >> origins[at] & 1);
    put(&self->work, &blotted, stays ? slice(part.text, at, end) : LITERAL("x"));
  }
  sn_text text =
      rewrite_all(&self->work, &self->tokenizer->normalizer, (piece){text_in(&blotted), 0}, self->normalized).text;
  size_t count = 0;
  for (size_t at = 0, size; at < text.size && self->work.status == SN_OK; at += size) {
    size = 1;
    int32_t id = trie_longest(&self->tokenizer->added[1], 0, skip(text, at), &size);
    count += id != NO_TOKEN && limit_of(self, id) != FROM_USER;
  }
  free(blotted.bytes);
  return count;
}

/* The normalizer loses track of the origins. So a part is taken whole, as it is by `tokenizers`, only if the template
 * alone spells the reserved tokens in it. Otherwise each run of one origin is taken by itself. */
static void normalize_by_origin(void *context, piece part) {
  encoder *self = context;
  unsigned own = 1 << FROM_TEMPLATE;
  size_t all = self->mixed && self->tokenizer->has_normalized_tokens ? count_reserved(self, part, ~0U) : 0;
  self->normalized_origin = FROM_TEMPLATE;
  if (all == 0 || (count_reserved(self, part, own) == all && count_reserved(self, part, ~own) == 0)) {
    normalize(self, part);
    return;
  }
  const uint8_t *origins = self->mixed->origins + (part.text.bytes - self->mixed->text.bytes);
  for (size_t begin = 0, end = 0; begin < part.text.size; begin = end) {
    while (end < part.text.size && origins[end] == origins[begin]) end++;
    self->normalized_origin = origins[begin];
    normalize(self, part_of(part, begin, end));
  }
}

static sn_status run_encoder(encoder *self, sn_text text) {
  self->work = workspace_for(text.size);
  cut_added_tokens(self, &self->tokenizer->added[0], (piece){text, character_end(text, 0)}, normalize_by_origin);
  free(self->normalized[0].bytes);
  free(self->normalized[1].bytes);
  for (int i = 0; i < self->tokenizer->pre_tokenizer.count; i++) free(self->rewritten[i].bytes);
  return workspace_end(&self->work);
}

sn_status encode_by_origin(const sn_tokenizer *tokenizer, const mixed_text *mixed, const char *call, buffer *ids) {
  encoder self = {.tokenizer = sn_handle_object(TOKENIZER, tokenizer, call), .mixed = mixed, .ids = ids};
  if (!self.tokenizer) return SN_ERROR_ARGUMENT;
  if (mixed->text.size == 0) return SN_OK;
  if (!(self.limits = calloc((size_t)self.tokenizer->size + 1, 1))) return tokenizer_out_of_memory();
  sn_status status = run_encoder(&self, mixed->text);
  free(self.limits);
  return status;
}

sn_status encode_text(const tokenizer_object *tokenizer, sn_text text, bool no_special, const char *name, buffer *ids) {
  if (text.size == 0) return SN_OK;
  if (!text.bytes) return sn_fail(SN_ERROR_ARGUMENT, "%s is NULL", name);
  size_t valid = utf8_valid_size(text);
  if (valid < text.size)
    return sn_fail(SN_ERROR_ARGUMENT, "%s is not UTF-8 at byte %zu (0x%02x)", name, valid,
                   (unsigned char)text.bytes[valid]);
  return run_encoder(&(encoder){.tokenizer = tokenizer, .no_special = no_special, .ids = ids}, text);
}
