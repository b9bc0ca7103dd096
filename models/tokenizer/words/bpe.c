/* Byte-pair encoding starts from a token for each character, and merges neighbours in the order of the merges' ranks.
 *
 * Files that come from SentencePiece do not split the text, so all of it is one word. But a merge can join two
 * neighbours only if its left token ends, and its right token begins, with the characters that meet there. Those pairs
 * of characters are the seams, kept as a hashed set of bits. A long word is merged in stretches that end where no seam
 * lies, which gives the same ids in linear time. */
#include "base/hash.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>

#define NO_MERGE UINT32_MAX
enum { SEAM_BITS = 1 << 20, SHORT_WORD = 16 };

typedef struct merge {
  int32_t left, right; /* `left` is NO_TOKEN in an empty entry */
  uint32_t rank;       /* and this is NO_MERGE */
  int32_t merged;
} merge;

/* The entry for this pair, or the empty one where it belongs. */
static merge *merge_entry(const word_model *model, int32_t left, int32_t right) {
  for (size_t at = hash_word(0, (uint64_t)(uint32_t)left << 24 ^ (uint32_t)right);; at++) {
    merge *entry = &model->merges[at & model->merge_mask];
    if (entry->left == NO_TOKEN || (entry->left == left && entry->right == right)) return entry;
  }
}

static size_t seam_between(const tokenizer_object *self, int32_t left, int32_t right) {
  uint64_t characters = (uint64_t)tokens_of(self)[left].last << 24 ^ (uint64_t)tokens_of(self)[right].first;
  return hash_word(0, characters) % SEAM_BITS;
}

/* A merge drops the right token's prefix, and with it may drop the last character, so then no cut is known as safe. */
static bool may_merge_across(const tokenizer_object *self, int32_t left, int32_t right) {
  size_t seam = seam_between(self, left, right);
  return self->model.prefix.size || self->model.seams[seam / 8] >> seam % 8 & 1;
}

sn_status bpe_reserve(tokenizer_object *self, size_t merges) {
  word_model *model = &self->model;
  if (merges > (size_t)4 * MAX_IDS) return unsupported("it has more than the limit of %d merges", 4 * MAX_IDS);
  size_t capacity = 16;
  while (capacity < 2 * merges) capacity *= 2;
  model->merge_mask = capacity - 1;
  model->merges = malloc(capacity * sizeof *model->merges);
  model->seams = calloc(SEAM_BITS / 8, 1);
  if (!model->merges || !model->seams) return tokenizer_out_of_memory();
  for (size_t i = 0; i < capacity; i++) model->merges[i] = (merge){.left = NO_TOKEN, .rank = NO_MERGE};
  return SN_OK;
}

sn_status bpe_add_merge(tokenizer_object *self, sn_text left, sn_text right, uint32_t rank) {
  merge added = {model_id(self, left), model_id(self, right), rank, NO_TOKEN};
  if (right.size >= self->model.prefix.size) {
    workspace work = workspace_for(left.size + right.size);
    put(&work, &work.scratch, left);
    put(&work, &work.scratch, skip(right, self->model.prefix.size));
    added.merged = model_id(self, text_in(&work.scratch));
    TRY(workspace_end(&work));
  }
  if (added.left == NO_TOKEN || added.right == NO_TOKEN || added.merged == NO_TOKEN)
    return damaged("merge %u names a token that is not in the vocabulary", (unsigned)rank);
  *merge_entry(&self->model, added.left, added.right) = added;
  size_t seam = seam_between(self, added.left, added.right);
  self->model.seams[seam / 8] |= (uint8_t)(1 << seam % 8);
  return SN_OK;
}

/* The plain way, which is the fastest for a few tokens. Like the next, it works in place and returns the new count. */
static size_t merge_few(const word_model *model, int32_t *ids, size_t count) {
  const merge *merges[SHORT_WORD];
  for (size_t i = 0; i + 1 < count; i++) merges[i] = merge_entry(model, ids[i], ids[i + 1]);
  for (; count > 1; count--) {
    size_t best = 0;
    for (size_t i = 1; i + 1 < count; i++)
      if (merges[i]->rank < merges[best]->rank) best = i;
    if (merges[best]->rank == NO_MERGE) break;
    ids[best] = merges[best]->merged;
    for (size_t i = best + 1; i + 1 < count; i++) ids[i] = ids[i + 1];
    for (size_t i = best + 1; i + 2 < count; i++) merges[i] = merges[i + 1];
    if (best > 0) merges[best - 1] = merge_entry(model, ids[best - 1], ids[best]);
    if (best + 2 < count) merges[best] = merge_entry(model, ids[best], ids[best + 1]);
  }
  return count;
}

/* Many tokens are a linked list, so that a merge takes constant time, under a tree that finds the best one. */
typedef struct {
  const word_model *model;
  int32_t *ids; /* NO_TOKEN once it is merged into the one before */
  int32_t *previous, *next;
  uint32_t *ranks; /* a binary tree from [1]: each leaf has the rank of a token's merge, each parent the best below */
  size_t leaves;
} chain;

static uint32_t rank_at(const chain *self, int32_t at) {
  if (self->ids[at] == NO_TOKEN || self->next[at] < 0) return NO_MERGE;
  return merge_entry(self->model, self->ids[at], self->ids[self->next[at]])->rank;
}

/* True if that changed it. */
static bool take_better_child(uint32_t *ranks, size_t at) {
  uint32_t was = ranks[at];
  ranks[at] = ranks[2 * at] < ranks[2 * at + 1] ? ranks[2 * at] : ranks[2 * at + 1];
  return ranks[at] != was;
}

static void update_rank(chain *self, int32_t position) {
  if (position < 0) return;
  size_t at = self->leaves + (size_t)position;
  self->ranks[at] = rank_at(self, position);
  while (at > 1 && take_better_child(self->ranks, at / 2)) at /= 2;
}

/* Always the leftmost merge of the best rank. Merges of one rank sweep the word, so a long one stays cheap to walk. */
static void merge_chain(chain *self) {
  while (self->ranks[1] != NO_MERGE) {
    size_t at = 1;
    while (at < self->leaves) at = 2 * at + (self->ranks[2 * at] != self->ranks[1]);
    int32_t left = (int32_t)(at - self->leaves), gone = self->next[left];
    self->ids[left] = merge_entry(self->model, self->ids[left], self->ids[gone])->merged;
    self->ids[gone] = NO_TOKEN;
    self->next[left] = self->next[gone];
    if (self->next[left] >= 0) self->previous[self->next[left]] = left;
    update_rank(self, gone);
    update_rank(self, self->previous[left]);
    update_rank(self, left);
  }
}

static size_t merge_many(const word_model *model, workspace *work, int32_t *ids, size_t count) {
  if (count > INT32_MAX)
    work->status = sn_fail(SN_ERROR_ARGUMENT, "tokenizer: a word of %zu tokens is too long", count);
  chain self = {.model = model, .ids = ids, .leaves = 1};
  while (self.leaves < count) self.leaves *= 2;
  work->scratch.size = 0;
  if (!(self.previous = make_room(work, &work->scratch, 2 * (count + self.leaves) * sizeof *ids))) return 0;
  self.next = self.previous + count;
  self.ranks = memset(self.next + count, 0xff, 2 * self.leaves * sizeof *self.ranks);
  for (int32_t i = 0; i < (int32_t)count; i++) {
    self.previous[i] = i - 1;
    self.next[i] = i + 1 < (int32_t)count ? i + 1 : -1;
    self.ranks[self.leaves + (size_t)i] = rank_at(&self, i);
  }
  for (size_t at = self.leaves - 1; at > 0; at--) take_better_child(self.ranks, at);
  merge_chain(&self);
  size_t kept = 0;
  for (int32_t at = 0; at >= 0; at = self.next[at]) ids[kept++] = ids[at];
  return kept;
}

static size_t merge_word(const tokenizer_object *self, workspace *work, int32_t *ids, size_t count) {
  if (count <= SHORT_WORD) return merge_few(&self->model, ids, count);
  size_t kept = 0;
  for (size_t begin = 0, end = 1; begin < count; begin = end++) {
    while (end < count && may_merge_across(self, ids[end - 1], ids[end])) end++;
    size_t size = end - begin;
    memmove(ids + kept, ids + begin, size * sizeof *ids);
    kept += size <= SHORT_WORD ? merge_few(&self->model, ids + kept, size)
                               : merge_many(&self->model, work, ids + kept, size);
  }
  return kept;
}

/* How the vocabulary spells the character from `begin` to `end` in that place of the word. */
static sn_text with_affixes(const word_model *model, sn_text word, size_t begin, size_t end, char *room) {
  size_t before = begin ? model->prefix.size : 0, after = end == word.size ? model->suffix.size : 0;
  if (before + after == 0) return slice(word, begin, end);
  memcpy(room, model->prefix.bytes, before);
  memcpy(room + before, word.bytes + begin, end - begin);
  memcpy(room + before + end - begin, model->suffix.bytes, after);
  return (sn_text){room, before + end - begin + after};
}

/* An unknown token waits for the next known character, so that bytes in between go first, as in `tokenizers`. */
static void put_characters(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids) {
  const word_model *model = &self->model;
  sn_text unknown = {0};
  for (size_t begin = 0, end = 0; begin < word.size; begin = end) {
    char room[2 * MAX_AFFIX_BYTES + 4];
    int32_t code = next_character(word, &end);
    sn_text spelling = with_affixes(model, word, begin, end, room);
    bool is_common = code < COMMON_CHARACTERS && spelling.size == end - begin;
    int32_t id = is_common ? model->character_ids[code] : model_id(self, spelling);
    if (id == NO_TOKEN && (put_byte_tokens(self, work, spelling, ids) || model->drops_unknown)) continue;
    if (unknown.size && (id != NO_TOKEN || !model->fuses_unknown)) put_unknown(self, work, unknown, ids);
    unknown = slice(word, begin, id == NO_TOKEN ? end : begin);
    if (id != NO_TOKEN) put_id(work, ids, id);
  }
  if (unknown.size) put_unknown(self, work, unknown, ids);
}

void bpe_encode(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids) {
  int32_t whole = self->model.prefers_whole_words ? model_id(self, word) : NO_TOKEN;
  if (whole != NO_TOKEN) {
    put_id(work, ids, whole);
    return;
  }
  size_t before = id_count(ids);
  put_characters(self, work, word, ids);
  if (work->status != SN_OK || id_count(ids) == before) return;
  ids->size = (before + merge_word(self, work, ids_in(ids) + before, id_count(ids) - before)) * sizeof(int32_t);
}
