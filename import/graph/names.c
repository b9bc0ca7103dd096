/* Open addressing, at most half full. The seed is an address, so a file cannot choose names that collide. */
#include "graph/names.h"

#include "base/hash.h"

#include <stdlib.h>

static name_entry *place_of(const name_table *table, const char *text, size_t length) {
  for (size_t at = hash_word(hash_bytes(table->seed, text, length), length);; at++) {
    name_entry *entry = &table->entries[at & (table->capacity - 1)];
    if (!entry->text || (entry->length == length && memcmp(entry->text, text, length) == 0)) return entry;
  }
}

uint32_t names_find(const name_table *table, const char *text, size_t length) {
  return table->capacity ? place_of(table, length ? text : "", length)->number : 0;
}

static bool grow_table(name_table *table) {
  name_table grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
  if (!(grown.entries = calloc(grown.capacity, sizeof *grown.entries))) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory for %zu names", table->count);
    return false;
  }
  grown.seed = (uintptr_t)grown.entries;
  for (size_t i = 0; i < table->capacity; i++)
    if (table->entries[i].text) *place_of(&grown, table->entries[i].text, table->entries[i].length) = table->entries[i];
  free(table->entries);
  *table = grown;
  return true;
}

bool names_set(name_table *table, const char *text, size_t length, uint32_t number) {
  if (2 * table->count >= table->capacity && !grow_table(table)) return false;
  if (!length) text = "";
  name_entry *entry = place_of(table, text, length);
  table->count += !entry->text;
  *entry = (name_entry){text, length, number};
  return true;
}

void names_free(name_table *table) {
  free(table->entries);
  *table = (name_table){0};
}
