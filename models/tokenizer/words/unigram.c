/* Unigram covers a word with the tokens whose scores have the greatest sum, found by Viterbi's method. */
#include "tokenizer/tokenizer.h"

enum { UNKNOWN_PENALTY = 10 }; /* below the lowest score, as in SentencePiece */

/* The best way to cover the word up to some byte, and its last token. */
typedef struct {
  double score;
  int32_t id;
  uint32_t size; /* 0 until there is a way */
} path;

static void offer(path *paths, size_t from, size_t size, int32_t id, double score) {
  path *to = &paths[from + size];
  score += paths[from].score;
  if (to->size == 0 || score > to->score) *to = (path){score, id, (uint32_t)size};
}

static void find_paths(const tokenizer_object *self, sn_text word, path *paths) {
  const word_model *model = &self->model;
  for (size_t from = 0, next; from < word.size; from = next) {
    next = character_end(word, from);
    bool is_known = false;
    uint32_t node = 0;
    for (size_t at = from; at < word.size && (node = trie_child(&model->pieces, node, word.bytes[at++]));) {
      int32_t id = model->pieces.nodes[node].id;
      if (id == NO_TOKEN) continue;
      offer(paths, from, at - from, id, tokens_of(self)[id].score);
      is_known |= at == next;
    }
    if (!is_known) offer(paths, from, next - from, model->unknown, model->lowest_score - UNKNOWN_PENALTY);
  }
}

/* Moves each token of the best path from the entry where it ends to the one where it begins. */
static void turn_around(path *paths, size_t end) {
  for (path last = paths[end]; end > 0;) {
    end -= last.size;
    path before = paths[end];
    paths[end] = last;
    last = before;
  }
}

void unigram_encode(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids) {
  work->scratch.size = 0;
  path *paths = make_room(work, &work->scratch, (word.size + 1) * sizeof *paths);
  if (!paths) return;
  memset(paths, 0, (word.size + 1) * sizeof *paths);
  find_paths(self, word, paths);
  turn_around(paths, word.size);
  for (size_t at = 0, end; at < word.size; at = end) {
    int32_t id = paths[at].id;
    end = at + paths[at].size;
    if (id == self->model.unknown) {
      while (end < word.size && paths[end].id == id) end += paths[end].size;
      id = model_id(self, slice(word, at, end));
    }
    if (id != NO_TOKEN)
      put_id(work, ids, id);
    else if (!put_byte_tokens(self, work, slice(word, at, end), ids))
      put_unknown(self, work, slice(word, at, end), ids);
  }
}
