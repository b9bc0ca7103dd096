/* A set of word lists, which numbers them in the order in which they first came. */
#ifndef SINTER_BASE_INTERN_H
#define SINTER_BASE_INTERN_H

#include "base/memory.h"

/* Zero-initialized, it is empty. */
typedef struct {
  int count;
  ARRAY(int64_t) words; /* for each list its number, its length and its words */
  struct intern_slot {
    uint32_t hash, start; /* where the list's words begin, and 0 in an empty slot */
  } * slots;
  size_t slot_count;
} intern_table;

/* The list's number, which for a new one is the old `count`. Negative, with the error set, if memory runs out. */
int intern(intern_table *table, const int64_t *words, size_t count);
void intern_free(intern_table *table);

#endif
