/* The one hash of the project, for tables and caches that also compare whole keys. It is fast and not cryptographic.
 * It needs nothing but this header, so any layer may include it. Its values may change between releases, so a file
 * must not rely on them. */
#ifndef SINTER_BASE_HASH_H
#define SINTER_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 29);
}

static inline uint64_t hash_word_at(uint64_t hash, const unsigned char *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return hash_word(hash, word);
}

/* Long inputs go through four chains at once, since a single chain would wait for each multiplication. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
  const unsigned char *bytes = (const unsigned char *)data;
  if (size >= 64) {
    uint64_t b = 1, c = 2, d = 3;
    for (; size >= 32; size -= 32, bytes += 32) {
      hash = hash_word_at(hash, bytes);
      b = hash_word_at(b, bytes + 8);
      c = hash_word_at(c, bytes + 16);
      d = hash_word_at(d, bytes + 24);
    }
    hash = hash_word(hash_word(hash_word(hash, b), c), d);
  }
  for (; size >= 8; size -= 8, bytes += 8) hash = hash_word_at(hash, bytes);
  uint64_t rest = size;
  for (size_t i = 0; i < size; i++) rest = rest << 8 | bytes[i];
  return hash_word(hash, rest);
}

#endif
