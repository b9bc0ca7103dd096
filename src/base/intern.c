#include "base/intern.h"

#include "base/hash.h"

enum { FIRST_SLOTS = 32 };

static bool grow(intern_table *table) {
  size_t count = table->slot_count ? 4 * table->slot_count : FIRST_SLOTS;
  struct intern_slot *slots = allocate_zeroed(count, sizeof *slots);
  if (!slots) return false;
  for (size_t i = 0; i < table->slot_count; i++) {
    if (!table->slots[i].start) continue;
    size_t at = table->slots[i].hash;
    while (slots[at & (count - 1)].start) at++;
    slots[at & (count - 1)] = table->slots[i];
  }
  free(table->slots);
  table->slots = slots;
  table->slot_count = count;
  return true;
}

static bool holds(const int64_t *known, const int64_t *words, size_t count) {
  if (known[-1] != (int64_t)count) return false;
  for (size_t i = 0; i < count; i++)
    if (known[i] != words[i]) return false;
  return true;
}

int intern(intern_table *table, const int64_t *words, size_t count) {
  if (2 * (size_t)table->count >= table->slot_count && !grow(table)) return -1;
  uint32_t hash = (uint32_t)hash_bytes(0, words, count * sizeof *words);
  struct intern_slot *slot;
  for (size_t at = hash; (slot = &table->slots[at & (table->slot_count - 1)])->start; at++)
    if (slot->hash == hash && holds(table->words.at + slot->start, words, count))
      return (int)table->words.at[slot->start - 2];
  size_t start = table->words.count + 2;
  if (start + count > INT32_MAX) out_of_memory(start + count, sizeof *words);
  if (start + count > INT32_MAX || !array_reserve(&table->words, start + count)) return -1;
  table->words.at[start - 2] = table->count;
  table->words.at[start - 1] = (int64_t)count;
  memcpy(table->words.at + start, words, count * sizeof *words);
  table->words.count = start + count;
  *slot = (struct intern_slot){hash, (uint32_t)start};
  return table->count++;
}

void intern_free(intern_table *table) {
  free(table->words.at);
  free(table->slots);
}
