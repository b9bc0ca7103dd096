/* A hash table from names to numbers, so that reading a graph is linear in its size. */
#ifndef SINTER_IMPORT_NAMES_H
#define SINTER_IMPORT_NAMES_H

#include <sinter/types.h>

typedef struct {
  const char *text;
  size_t length;
  uint32_t number;
} name_entry;

/* All zeros is an empty table. It borrows the names, which need not end with a zero byte. */
typedef struct {
  name_entry *entries;
  size_t count, capacity;
  uint64_t seed;
} name_table;

/* The name's number, or 0 if it has none. */
uint32_t names_find(const name_table *table, const char *text, size_t length);
/* Adds or replaces. False, with the last error set, if memory runs out. */
bool names_set(name_table *table, const char *text, size_t length, uint32_t number);
void names_free(name_table *table);

#endif
