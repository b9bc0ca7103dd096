#include "tokenizer/trie.h"

#include <stdlib.h>

static int compare_keys(const void *left, const void *right) {
  const trie_key *a = left, *b = right;
  int order = memcmp(a->text.bytes, b->text.bytes, a->text.size < b->text.size ? a->text.size : b->text.size);
  return order ? order : a->text.size != b->text.size ? (a->text.size < b->text.size ? -1 : 1) : a->id - b->id;
}

/* A sorted key adds a node for each byte that it does not share with the key before. */
static size_t count_nodes(const trie_key *keys, size_t count) {
  size_t nodes = 1;
  for (size_t i = 0; i < count; i++) {
    size_t shared = 0;
    while (i && shared < keys[i - 1].text.size && keys[i - 1].text.bytes[shared] == keys[i].text.bytes[shared])
      shared++;
    nodes += keys[i].text.size - shared;
  }
  return nodes;
}

/* The sorted keys that pass through a node. */
typedef struct {
  uint32_t begin, end, depth;
} key_range;

sn_status trie_build(trie *self, trie_key *keys, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (keys[i].text.size > MAX_KEY_BYTES)
      return unsupported("the token \"%.*s\" is longer than the limit of %d bytes", QUOTED(keys[i].text),
                         MAX_KEY_BYTES);
  if (count) qsort(keys, count, sizeof *keys, compare_keys);
  size_t nodes = count_nodes(keys, count);
  self->nodes = malloc((nodes + 1) * sizeof *self->nodes);
  self->labels = calloc(nodes, 1);
  key_range *ranges = self->nodes && self->labels ? malloc(nodes * sizeof *ranges) : NULL;
  if (!ranges) return tokenizer_out_of_memory();
  ranges[0] = (key_range){0, (uint32_t)count, 0};
  uint32_t made = 1;
  for (uint32_t node = 0; node < made; node++) {
    uint32_t at = ranges[node].begin, end = ranges[node].end, depth = ranges[node].depth;
    self->nodes[node] = (trie_node){made, at < end && keys[at].text.size == depth ? keys[at].id : NO_TOKEN};
    while (at < end && keys[at].text.size == depth) at++;
    for (uint32_t begin = at; begin < end; begin = at) {
      char byte = keys[begin].text.bytes[depth];
      while (at < end && keys[at].text.bytes[depth] == byte) at++;
      if (node == 0) self->roots[(unsigned char)byte] = made;
      self->labels[made] = (unsigned char)byte;
      ranges[made++] = (key_range){begin, at, depth + 1};
    }
  }
  self->nodes[made] = (trie_node){made, NO_TOKEN};
  free(ranges);
  return SN_OK;
}

void trie_free(trie *self) {
  free(self->nodes);
  free(self->labels);
}

int32_t trie_longest(const trie *self, uint32_t node, sn_text text, size_t *size) {
  int32_t id = NO_TOKEN;
  for (size_t at = 0; at < text.size && (node = trie_child(self, node, text.bytes[at]));) {
    at++;
    if (self->nodes[node].id == NO_TOKEN) continue;
    id = self->nodes[node].id;
    *size = at;
  }
  return id;
}
