/* A fast 64-bit hash for cache keys. Not for use against an adversary: every cache also compares the whole key. */
#ifndef SINTER_BASE_HASH_H
#define SINTER_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
  const unsigned char *bytes = (const unsigned char *)data;
  uint64_t word = 0;
  for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
    memcpy(&word, bytes, sizeof word);
    hash = hash_word(hash, word);
  }
  word = size;
  for (size_t i = 0; i < size; i++) word = word << 8 | bytes[i];
  return hash_word(hash, word);
}

#endif
