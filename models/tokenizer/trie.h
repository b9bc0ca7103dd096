/* A fixed set of tokens, for finding those that begin at some place in a text. The nodes are numbered level by level
 * from the root, 0, so that the children of each are neighbours. */
#ifndef SINTER_MODELS_TOKENIZER_TRIE_H
#define SINTER_MODELS_TOKENIZER_TRIE_H

#include "tokenizer/text/text.h"

/* The limit on a key bounds the work at each place, and so keeps a search linear in the text. */
enum { NO_TOKEN = -1, MAX_KEY_BYTES = 1024 };

typedef struct {
  sn_text text;
  int32_t id;
} trie_key;

typedef struct {
  uint32_t first_child; /* they end where those of the next node begin */
  int32_t id;           /* or NO_TOKEN */
} trie_node;

typedef struct {
  trie_node *nodes;
  unsigned char *labels; /* the byte that leads to each node */
  uint32_t roots[256];   /* the root's children */
} trie;

/* Reorders the keys. Of equal ones the lowest id counts. Free the trie also after a failure. */
sn_status trie_build(trie *self, trie_key *keys, size_t count);
void trie_free(trie *self);
/* The longest token that is not empty and goes on from `node` with a start of `text`, and how much of `text` it takes.
 * NO_TOKEN if there is none. */
int32_t trie_longest(const trie *self, uint32_t node, sn_text text, size_t *size);

/* 0 if there is none. */
static inline uint32_t trie_child(const trie *self, uint32_t node, char byte) {
  if (node == 0) return self->roots[(unsigned char)byte];
  uint32_t first = self->nodes[node].first_child;
  const unsigned char *found = memchr(self->labels + first, byte, self->nodes[node + 1].first_child - first);
  return found ? (uint32_t)(found - self->labels) : 0;
}

#endif
