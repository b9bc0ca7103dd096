/* WordPiece takes the longest token again and again, and WordLevel only whole words. For both, a word that cannot be
 * covered is one unknown token. */
#include "tokenizer/tokenizer.h"

static bool is_too_long(sn_text word, size_t most) {
  if (word.size <= most) return false;
  size_t characters = 0;
  for (size_t i = 0; i < word.size; i++) characters += !continues_character(word.bytes[i]);
  return characters > most;
}

static bool put_pieces(const word_model *model, workspace *work, sn_text word, buffer *ids) {
  uint32_t node = 0;
  for (size_t at = 0, size = 0; at < word.size; at += size) {
    /* The pieces after the first are those that lie below the prefix in the trie. */
    if (at && node == 0)
      for (size_t i = 0; i < model->prefix.size; i++)
        if (!(node = trie_child(&model->pieces, node, model->prefix.bytes[i]))) return false;
    int32_t id = trie_longest(&model->pieces, node, skip(word, at), &size);
    if (id == NO_TOKEN) return false;
    put_id(work, ids, id);
  }
  return true;
}

void wordpiece_encode(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids) {
  size_t before = ids->size;
  if (!is_too_long(word, self->model.longest_word) && put_pieces(&self->model, work, word, ids)) return;
  ids->size = before;
  put_unknown(self, work, word, ids);
}

void word_level_encode(const tokenizer_object *self, workspace *work, sn_text word, buffer *ids) {
  int32_t id = model_id(self, word);
  if (id == NO_TOKEN)
    put_unknown(self, work, word, ids);
  else
    put_id(work, ids, id);
}
