/* One text through the pipeline, up to the template. Each stage hands its pieces to the next as it finds them. */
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
} encoder;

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
    models[tokenizer->model.kind](tokenizer, &self->work, part.text, self->ids);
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
    if ((flags.special && self->no_special) || (flags.single_word && !stands_alone(text, at, at + size))) continue;
    if (at > done)
      take(self, part_of(whole, done, flags.lstrip ? done + space_begin(skip(text, done), at - done) : at));
    put_id(&self->work, self->ids, id);
    done = at + size;
    /* Tokens may lie within the white space, which is then not walked again for each. */
    if (flags.rstrip) done = spaces_end = space_end(text, done > spaces_end ? done : spaces_end);
  }
  if (done < text.size) take(self, part_of(whole, done, text.size));
}

static void normalize(void *context, piece part) {
  encoder *self = context;
  part = rewrite_all(&self->work, &self->tokenizer->normalizer, part, self->normalized);
  cut_added_tokens(self, &self->tokenizer->added[1], part, pre_tokenize);
}

sn_status encode_text(const tokenizer_object *tokenizer, sn_text text, bool no_special, const char *name, buffer *ids) {
  if (text.size == 0) return SN_OK;
  if (!text.bytes) return sn_fail(SN_ERROR_ARGUMENT, "%s is NULL", name);
  size_t valid = utf8_valid_size(text);
  if (valid < text.size)
    return sn_fail(SN_ERROR_ARGUMENT, "%s is not UTF-8 at byte %zu (0x%02x)", name, valid,
                   (unsigned char)text.bytes[valid]);
  encoder self = {.tokenizer = tokenizer, .no_special = no_special, .work = workspace_for(text.size), .ids = ids};
  cut_added_tokens(&self, &tokenizer->added[0], (piece){text, character_end(text, 0)}, normalize);
  free(self.normalized[0].bytes);
  free(self.normalized[1].bytes);
  for (int i = 0; i < tokenizer->pre_tokenizer.count; i++) free(self.rewritten[i].bytes);
  return workspace_end(&self.work);
}
