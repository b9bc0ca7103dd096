#include "language/engine/pages.h"

#include <stdlib.h>
#include <string.h>

/* Only the first token counts, so that pages which share a start share a bucket. */
static int32_t *bucket_of(const page_pool *pool, uint64_t parent, int32_t first_token) {
  return &pool->buckets[scramble(scramble(parent) + (uint64_t)first_token) % (uint64_t)pool->count];
}

static void add_to_bucket(page_pool *pool, int32_t page) {
  int32_t *bucket = bucket_of(pool, pool->at[page].parent, pool->at[page].tokens[0]);
  pool->at[page].next = *bucket;
  *bucket = page;
}

static void make_idle(page_pool *pool, int32_t page) {
  page_record *record = &pool->at[page];
  if (!pool->idle++) pool->oldest = pool->newest = NO_PAGE;
  pool->blank += !record->count;
  record->older = record->count ? pool->newest : NO_PAGE;
  record->newer = record->count ? NO_PAGE : pool->oldest;
  *(record->older == NO_PAGE ? &pool->oldest : &pool->at[record->older].newer) = page;
  *(record->newer == NO_PAGE ? &pool->newest : &pool->at[record->newer].older) = page;
}

bool pages_grow(page_pool *pool, int32_t count) {
  page_record *records = realloc(pool->at, (size_t)count * sizeof *records);
  if (records) pool->at = records;
  int32_t *buckets = records ? realloc(pool->buckets, (size_t)count * sizeof *buckets) : NULL;
  if (!buckets) return false;
  int32_t before = pool->count;
  pool->buckets = buckets;
  pool->count = count;
  for (int32_t i = 0; i < count; i++) buckets[i] = NO_PAGE;
  for (int32_t page = 0; page < before; page++)
    if (records[page].count) add_to_bucket(pool, page);
  for (int32_t page = count; page-- > before;) {
    records[page] = (page_record){0};
    make_idle(pool, page);
  }
  return true;
}

void pages_free(page_pool *pool) {
  free(pool->at);
  free(pool->buckets);
  *pool = (page_pool){0};
}

void pages_hold(page_pool *pool, int32_t page) {
  page_record *record = &pool->at[page];
  if (record->holders++) return;
  pool->idle--;
  pool->blank -= !record->count;
  *(record->older == NO_PAGE ? &pool->oldest : &pool->at[record->older].newer) = record->newer;
  *(record->newer == NO_PAGE ? &pool->newest : &pool->at[record->newer].older) = record->older;
}

void pages_drop(page_pool *pool, int32_t page) {
  if (!--pool->at[page].holders) make_idle(pool, page);
}

int32_t pages_take(page_pool *pool) {
  int32_t page = pool->oldest;
  pages_hold(pool, page);
  pages_unlabel(pool, page);
  return page;
}

void pages_unlabel(page_pool *pool, int32_t page) {
  page_record *record = &pool->at[page];
  if (!record->count) return;
  int32_t *link = bucket_of(pool, record->parent, record->tokens[0]);
  while (*link != page) link = &pool->at[*link].next;
  *link = record->next;
  record->count = 0;
}

int32_t pages_find(const page_pool *pool, uint64_t parent, const int32_t *tokens, int32_t count, int32_t *common) {
  int32_t best = NO_PAGE;
  *common = 0;
  if (!pool->count) return best;
  for (int32_t page = *bucket_of(pool, parent, tokens[0]); page != NO_PAGE && *common < count;
       page = pool->at[page].next) {
    const page_record *record = &pool->at[page];
    int32_t same = 0;
    while (record->parent == parent && same < count && same < record->count && record->tokens[same] == tokens[same])
      same++;
    if (same > *common) *common = same, best = page;
  }
  return best;
}

uint64_t pages_label(page_pool *pool, int32_t page, uint64_t parent, const int32_t *tokens, int32_t count,
                     uint64_t step) {
  int32_t common, known = pages_find(pool, parent, tokens, count, &common);
  if (common == count) return pool->at[known].serial;
  pages_unlabel(pool, page);
  page_record *record = &pool->at[page];
  memcpy(record->tokens, tokens, (size_t)count * sizeof *tokens);
  record->count = count;
  record->parent = parent;
  record->serial = FIRST_SERIAL + pool->serials++;
  record->step = step;
  add_to_bucket(pool, page);
  return record->serial;
}
