/* The paged cache of keys and values, and the texts that hold its pages.
 *
 * Each block has one variable [1, 2 * key heads, slots, head width], of which a page is PAGE_TOKENS neighbouring slots.
 * The blocks of a pool use the same pages for a text. Blocks with a window have a pool of their own, so that a text can
 * give up the pages that it no longer sees. Texts may share a page, and the one that writes to it gets a copy first. */
#ifndef SINTER_MODELS_LANGUAGE_ENGINE_CACHE_H
#define SINTER_MODELS_LANGUAGE_ENGINE_CACHE_H

#include "language/engine/pages.h"

typedef struct {
  size_t budget;        /* bytes */
  int64_t texts, chunk; /* the most texts in a step, and the most tokens of prompts */
  bool shares;          /* pages get labels, by which later texts find them */
  bool pads;            /* page 0 is set aside, for the rows that pad a batch to write to */
  int64_t first_tokens; /* what a pool grows to at first */
  int64_t most_tokens;  /* and at most, beside the budget; 0 for no limit */
} cache_settings;

typedef struct {
  page_pool pages;
  size_t page_bytes; /* over its blocks; 0 if it has none */
  int32_t most;      /* pages */
  int32_t per_text;  /* the most that one text holds */
} cache_pool;

typedef struct {
  const decoder *model;
  sn_device *device;
  size_t window; /* the model's; a text can be freed after the model has been */
  cache_settings settings;
  cache_pool pools[POOL_KINDS];
  sn_tensor *blocks[MAX_LAYERS];
  uint64_t epoch; /* rises when all pages are lost */
  uint64_t steps, tokens_computed, tokens_reused;
} paged_cache;

typedef struct {
  int32_t page;
  uint64_t serial; /* of its label, once it is full and has one */
} page_entry;

/* Entry i is for the positions from i * PAGE_TOKENS on. Those before `first` have been given up. */
typedef struct {
  page_entry *at;
  size_t first, count, capacity;
  bool scattered; /* some entry's page is not its number */
} page_table;

/* A text, which starts as zero. The cache has its first `cached` tokens, or will once the queued steps have run. That
 * is one more than `length` while a step runs on a token that the host has yet to read. */
typedef struct {
  int32_t *tokens;
  size_t length, capacity, cached;
  size_t labelled; /* pages */
  bool is_long;    /* under LongRoPE, its keys are turned by the second set of frequencies */
  uint64_t epoch;
  page_table tables[POOL_KINDS];
} sequence;

static inline size_t pages_for(size_t tokens) { return (tokens + PAGE_TOKENS - 1) / PAGE_TOKENS; }

/* The model's usual number of a prompt's tokens in one step. */
int64_t usual_chunk(const decoder *model);
/* Allocates nothing. */
void paged_open(paged_cache *cache, const decoder *model, cache_settings settings);
/* Frees all pages; the texts find out at their next use. This is also how the cache ends. */
void paged_clear(paged_cache *cache);
/* The longest text that it could hold. */
size_t paged_max_length(const paged_cache *cache);
/* Whether it has room for all of the text, with `spare` pages of each pool left over. */
bool paged_has_room(const paged_cache *cache, const sequence *text, size_t spare);

/* The tokens may be its own. */
sn_status sequence_append(sequence *text, const int32_t *tokens, size_t count);
/* Whether a text of that length has `is_long`. */
bool is_long_text(const decoder *model, size_t length);
/* Forgets what is cached if that no longer serves, and if nothing is, takes the longest start that the cache has, short
 * of the last token. Returns how many tokens that found. */
size_t sequence_prepare(paged_cache *cache, sequence *text);
/* Gives it pages of its own for `count` more tokens. SN_ERROR_MEMORY if there are none. */
sn_status sequence_reserve(paged_cache *cache, sequence *text, size_t count);
/* Labels the full pages among its first `cached` tokens, which the coming step must write if none has. */
void sequence_publish(paged_cache *cache, sequence *text, size_t cached);
/* Keeps at most `cached` tokens in the cache. */
void sequence_rewind(paged_cache *cache, sequence *text, size_t cached);
/* Gives up its pages, so that no other text will find them. */
void sequence_discredit(paged_cache *cache, sequence *text);
/* Gives up its pages, which others may still find. */
void sequence_leave(paged_cache *cache, sequence *text);
/* `copy` is to be freed also after a failure. */
sn_status sequence_fork(paged_cache *cache, const sequence *text, sequence *copy);
/* `cache` is NULL if it has ended. */
void sequence_free(paged_cache *cache, sequence *text);

#endif
