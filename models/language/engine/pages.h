/* The bookkeeping of a pool of pages: who holds them, which are idle, and which text each has the keys and values of.
 *
 * A page's keys depend on all the text up to its end. So its label has its own tokens and the serial number of the page
 * before it, and serial numbers are never used twice. Labels are compared in full, so no text can pass for another. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_PAGES_H
#define SINTER_MODELS_LANGUAGE_ENGINE_PAGES_H

#include "language/decoder.h"

enum { NO_PAGE = -1, FIRST_SERIAL = 2 }; /* the numbers below that stand for the start of a text */

typedef struct {
  int32_t holders;
  int32_t older, newer; /* among the idle pages */
  int32_t next;         /* in its bucket */
  int32_t count;        /* of the tokens in its label; 0 if it is blank */
  int32_t tokens[PAGE_TOKENS];
  uint64_t parent, serial;
  uint64_t step; /* by the end of which it has been written */
} page_record;

/* It starts as zero. Idle pages have no holder; the blank ones come first, and then the longest unused. */
typedef struct {
  page_record *at;
  int32_t *buckets;
  int32_t count, idle, blank; /* the last counts only idle pages */
  int32_t oldest, newest;
  uint64_t serials;
} page_pool;

/* Adds blank pages up to `count`. False, with no change, if the host has no memory. */
bool pages_grow(page_pool *pool, int32_t count);
void pages_free(page_pool *pool);

/* Holds the first idle page, of which there must be one, and makes it blank. */
int32_t pages_take(page_pool *pool);
void pages_hold(page_pool *pool, int32_t page);
void pages_drop(page_pool *pool, int32_t page);

/* Labels a held page, unless it or another page has that label already. Returns the label's serial number. */
uint64_t pages_label(page_pool *pool, int32_t page, uint64_t parent, const int32_t *tokens, int32_t count,
                     uint64_t step);
/* Makes a held page blank. */
void pages_unlabel(page_pool *pool, int32_t page);
/* The page after `parent` that shares the longest start with the tokens, whose length goes to `*common`; or NO_PAGE. */
int32_t pages_find(const page_pool *pool, uint64_t parent, const int32_t *tokens, int32_t count, int32_t *common);

#endif
