#include "language/engine/cache.h"

#include <stdlib.h>
#include <string.h>

enum {
  SLOT_AXIS = 2,
  MOST_PAGES = INT32_MAX / PAGE_TOKENS,
  LEAST_WORTH_A_COPY = 4 /* tokens of a page that is found only in part */
};

static size_t lesser(size_t a, size_t b) { return a < b ? a : b; }
static size_t greater(size_t a, size_t b) { return a > b ? a : b; }

static sn_status fail_host_memory(void) { return sn_fail(SN_ERROR_MEMORY, "out of host memory for the cache"); }

/* A chunk bounds the working memory and the wait of other requests. CUDA's products need more rows to be efficient. */
int64_t usual_chunk(const decoder *model) { return runs_on_cuda(model) ? 2048 : 512; }

/* The pools get equally many pages, unless the window leaves the second with no use for them. */
void paged_open(paged_cache *cache, const decoder *model, cache_settings settings) {
  const sn_language_model_info *info = &model->info;
  *cache = (paged_cache){model, sn_device_of(model->like), (size_t)model->window, .settings = settings};
  cache_pool *full = &cache->pools[FULL_POOL], *sliding = &cache->pools[SLIDING_POOL];
  size_t block_bytes = 2 * (size_t)(info->key_heads * info->head_width) * PAGE_TOKENS * sn_dtype_size(dtype_of(model));
  for (int64_t i = 0; i < info->layers; i++) cache->pools[pool_of(model, i)].page_bytes += block_bytes;
  size_t limit = settings.most_tokens ? lesser(pages_for((size_t)settings.most_tokens), MOST_PAGES) : MOST_PAGES;
  full->per_text = MOST_PAGES;
  sliding->per_text = (int32_t)lesser(pages_for((size_t)(model->window + settings.chunk)) + 1, MOST_PAGES);
  size_t even = lesser(settings.budget / (full->page_bytes + sliding->page_bytes), limit);
  sliding->most = (int32_t)even;
  if (!full->page_bytes) return;
  sliding->most = (int32_t)lesser(even, (size_t)(settings.texts * sliding->per_text) + settings.pads);
  size_t left = settings.budget - (size_t)sliding->most * sliding->page_bytes;
  full->most = (int32_t)lesser(left / full->page_bytes, limit);
}

void paged_clear(paged_cache *cache) {
  for (int kind = 0; kind < POOL_KINDS; kind++) pages_free(&cache->pools[kind].pages);
  for (int i = 0; i < MAX_LAYERS; i++) {
    if (cache->blocks[i]) sn_release(cache->blocks[i]);
    cache->blocks[i] = NULL;
  }
  cache->epoch++;
}

/* Of the pages that a text could have. */
static size_t usable(const paged_cache *cache, const cache_pool *pool) {
  return pool->most ? (size_t)pool->most - cache->settings.pads : 0;
}

static size_t available(const paged_cache *cache, const cache_pool *pool) {
  return pool->pages.count ? (size_t)(pool->most - pool->pages.count + pool->pages.idle) : usable(cache, pool);
}

size_t paged_max_length(const paged_cache *cache) {
  size_t length = (size_t)cache->model->info.context;
  for (const cache_pool *pool = cache->pools; pool < cache->pools + POOL_KINDS; pool++)
    if (pool->page_bytes && usable(cache, pool) < (size_t)pool->per_text)
      length = lesser(length, usable(cache, pool) * PAGE_TOKENS);
  return length;
}

bool paged_has_room(const paged_cache *cache, const sequence *text, size_t spare) {
  for (int kind = 0; kind < POOL_KINDS; kind++) {
    const cache_pool *pool = &cache->pools[kind];
    size_t wanted = lesser(pages_for(text->length) - text->cached / PAGE_TOKENS, (size_t)pool->per_text);
    if (pool->page_bytes && wanted + spare > available(cache, pool)) return false;
  }
  return true;
}

/* Block by block, so that only one is there twice at a time, and so that equal blocks do not share their storage. */
static sn_status grow_block(paged_cache *cache, int64_t index, int64_t slots) {
  const sn_language_model_info *info = &cache->model->info;
  sn_tensor *old = cache->blocks[index];
  int64_t more = slots - (old ? sn_size(old, SLOT_AXIS) : 0);
  if (more <= 0) return SN_OK;
  sn_scope *scope = plain_scope();
  sn_tensor *zeros =
      sn_zeros(cache->device, SN_DIMS(1, 2 * info->key_heads, more, info->head_width), dtype_of(cache->model));
  sn_tensor *grown = sn_keep(sn_state(old ? sn_cat((sn_tensor *[]){old, zeros}, 2, SLOT_AXIS) : zeros));
  sn_scope_end(scope);
  sn_status status = sn_eval(&grown, 1);
  sn_release(status == SN_OK ? old : grown);
  if (status == SN_OK) cache->blocks[index] = grown;
  return status;
}

/* A pool doubles, so that the copies and the shapes that steps meet stay few. */
static sn_status grow_pool(paged_cache *cache, int kind, size_t more) {
  cache_pool *pool = &cache->pools[kind];
  size_t before = (size_t)pool->pages.count;
  bool sets_aside = cache->settings.pads && !before;
  size_t count = before ? 2 * before : lesser(pages_for((size_t)cache->settings.first_tokens), (size_t)pool->per_text);
  while (count < before + more + sets_aside) count *= 2;
  count = lesser(count, (size_t)pool->most);
  for (int64_t i = 0; i < cache->model->info.layers; i++)
    if (pool_of(cache->model, i) == kind && grow_block(cache, i, (int64_t)count * PAGE_TOKENS) != SN_OK)
      return sn_last_status();
  if (!pages_grow(&pool->pages, (int32_t)count)) return fail_host_memory();
  if (sets_aside) pages_take(&pool->pages);
  return SN_OK;
}

/* Sees to it that `count` pages are idle. The pool rather grows than forgets a text. */
static sn_status make_room(paged_cache *cache, int kind, size_t count) {
  cache_pool *pool = &cache->pools[kind];
  if (count > available(cache, pool))
    return sn_fail(SN_ERROR_MEMORY, "the cache is full: its budget is %zu bytes", cache->settings.budget);
  if (count <= (size_t)pool->pages.blank || pool->pages.count == pool->most) return SN_OK;
  sn_status status = grow_pool(cache, kind, count - (size_t)pool->pages.blank);
  return count <= (size_t)pool->pages.idle ? SN_OK : status;
}

/* In two runs, since a block that one kernel read and wrote could not be written in place. */
static sn_status copy_page(paged_cache *cache, int kind, int64_t from, int64_t to) {
  sn_tensor *copies[MAX_LAYERS], *blocks[MAX_LAYERS];
  size_t count = 0;
  sn_scope *scope = plain_scope();
  sn_tensor *slots = sn_add_scalar(sn_arange(cache->device, 0, PAGE_TOKENS, 1, SN_I32), (double)(from * PAGE_TOKENS));
  for (int64_t i = 0; i < cache->model->info.layers; i++) {
    if (pool_of(cache->model, i) != kind) continue;
    blocks[count] = cache->blocks[i];
    copies[count++] = sn_index_select(cache->blocks[i], SLOT_AXIS, slots);
  }
  sn_status status = sn_eval(copies, count);
  for (size_t i = 0; i < count && status == SN_OK; i++)
    status = sn_assign(blocks[i],
                       sn_slice_assign(blocks[i], SLOT_AXIS, to * PAGE_TOKENS, (to + 1) * PAGE_TOKENS, 1, copies[i]));
  sn_scope_end(scope);
  return status == SN_OK ? sn_eval(blocks, count) : status;
}

static bool make_entries(page_table *table, size_t count) {
  if (count <= table->capacity) return true;
  page_entry *entries = realloc(table->at, 2 * count * sizeof *entries);
  if (!entries) return false;
  table->at = entries;
  table->capacity = 2 * count;
  return true;
}

static void add_entry(page_table *table, int32_t page, uint64_t serial) {
  table->scattered |= (size_t)page != table->count;
  table->at[table->count++] = (page_entry){page, serial};
}

/* The last page goes first, so that it is also the first to be forgotten. */
static void keep_entries(page_pool *pool, page_table *table, size_t count) {
  for (; table->count > count; table->count--)
    if (table->count > table->first) pages_drop(pool, table->at[table->count - 1].page);
  if (!count) table->first = 0, table->scattered = false;
}

/* The first entry that the token at `position` sees. */
static size_t first_seen(const paged_cache *cache, int kind, size_t position) {
  size_t window = cache->window;
  return kind == SLIDING_POOL && position >= window ? (position - window + 1) / PAGE_TOKENS : 0;
}

static void slide(paged_cache *cache, sequence *text) {
  page_table *table = &text->tables[SLIDING_POOL];
  for (size_t end = lesser(first_seen(cache, SLIDING_POOL, text->cached), table->count); table->first < end;)
    pages_drop(&cache->pools[SLIDING_POOL].pages, table->at[table->first++].page);
}

static void catch_up(const paged_cache *cache, sequence *text) {
  if (text->epoch == cache->epoch) return;
  text->epoch = cache->epoch;
  text->cached = text->labelled = 0;
  for (page_table *table = text->tables; table < text->tables + POOL_KINDS; table++)
    *table = (page_table){table->at, .capacity = table->capacity};
}

void sequence_rewind(paged_cache *cache, sequence *text, size_t cached) {
  catch_up(cache, text);
  text->cached = lesser(text->cached, cached);
  if (first_seen(cache, SLIDING_POOL, text->cached) < text->tables[SLIDING_POOL].first) text->cached = 0;
  text->labelled = lesser(text->labelled, text->cached / PAGE_TOKENS);
  for (int kind = 0; kind < POOL_KINDS; kind++)
    keep_entries(&cache->pools[kind].pages, &text->tables[kind], pages_for(text->cached));
}

static void label_page(paged_cache *cache, sequence *text, size_t index, size_t count, uint64_t step) {
  for (int kind = 0; kind < POOL_KINDS; kind++) {
    if (!cache->pools[kind].page_bytes) continue;
    page_entry *entries = text->tables[kind].at;
    entries[index].serial =
        pages_label(&cache->pools[kind].pages, entries[index].page, index ? entries[index - 1].serial : text->is_long,
                    text->tokens + index * PAGE_TOKENS, (int32_t)count, step);
  }
}

void sequence_publish(paged_cache *cache, sequence *text, size_t cached) {
  if (!cache->settings.shares || text->epoch != cache->epoch) return;
  for (; text->labelled < lesser(cached, text->length) / PAGE_TOKENS; text->labelled++) {
    bool is_written = (text->labelled + 1) * PAGE_TOKENS <= text->cached;
    label_page(cache, text, text->labelled, PAGE_TOKENS, cache->steps + !is_written);
  }
}

void sequence_leave(paged_cache *cache, sequence *text) {
  catch_up(cache, text);
  size_t known = lesser(text->cached, text->length);
  sequence_publish(cache, text, known);
  if (cache->settings.shares && known % PAGE_TOKENS && known / PAGE_TOKENS >= text->tables[SLIDING_POOL].first)
    label_page(cache, text, known / PAGE_TOKENS, known % PAGE_TOKENS, cache->steps);
  sequence_rewind(cache, text, 0);
}

void sequence_discredit(paged_cache *cache, sequence *text) {
  catch_up(cache, text);
  for (int kind = 0; kind < POOL_KINDS; kind++)
    for (size_t i = text->tables[kind].first; i < text->tables[kind].count; i++)
      pages_unlabel(&cache->pools[kind].pages, text->tables[kind].at[i].page);
  sequence_rewind(cache, text, 0);
}

/* How many of the first `most` tokens the pool has. With `takes`, the text gets those pages.
 *
 * A page that the coming step fills serves as well, since each block stores all its keys before it reads any. But a
 * page that is found in part is copied ahead of the step, so it must be there already. */
static size_t find_start(paged_cache *cache, sequence *text, int kind, size_t most, bool takes) {
  page_pool *pool = &cache->pools[kind].pages;
  size_t found = 0;
  for (uint64_t parent = text->is_long; found < most && found % PAGE_TOKENS == 0;) {
    int32_t common, wanted = (int32_t)lesser(most - found, PAGE_TOKENS);
    int32_t page = pages_find(pool, parent, text->tokens + found, wanted, &common);
    if (common < LEAST_WORTH_A_COPY || (common < PAGE_TOKENS && pool->at[page].step == cache->steps + 1)) break;
    parent = pool->at[page].serial;
    found += (size_t)common;
    if (!takes) continue;
    pages_hold(pool, page);
    add_entry(&text->tables[kind], page, parent);
  }
  return found;
}

bool is_long_text(const decoder *model, size_t length) {
  return model->rotations[0].short_span && length > (size_t)model->rotations[0].short_span;
}

size_t sequence_prepare(paged_cache *cache, sequence *text) {
  catch_up(cache, text);
  bool is_long = is_long_text(cache->model, text->length);
  if (is_long != text->is_long || !text->cached) sequence_rewind(cache, text, 0);
  text->is_long = is_long;
  if (text->cached || !cache->settings.shares) return 0;
  size_t found = text->length - 1;
  for (size_t before = SIZE_MAX; found != before;) {
    before = found;
    for (int kind = 0; kind < POOL_KINDS; kind++)
      if (cache->pools[kind].page_bytes) found = find_start(cache, text, kind, found, false);
  }
  for (int kind = 0; kind < POOL_KINDS; kind++)
    if (!make_entries(&text->tables[kind], pages_for(found))) return 0;
  for (int kind = 0; kind < POOL_KINDS; kind++)
    if (cache->pools[kind].page_bytes) find_start(cache, text, kind, found, true);
  text->cached = found;
  text->labelled = found / PAGE_TOKENS;
  slide(cache, text);
  return found;
}

/* The page that the text has begun. A label that says more than the text's own tokens is kept if there is room. */
static sn_status own_last_page(paged_cache *cache, sequence *text, int kind) {
  cache_pool *pool = &cache->pools[kind];
  page_table *table = &text->tables[kind];
  page_entry *entry = &table->at[text->cached / PAGE_TOKENS];
  const page_record *record = &pool->pages.at[entry->page];
  if (record->holders == 1 && ((size_t)record->count <= text->cached % PAGE_TOKENS || !available(cache, pool))) {
    pages_unlabel(&pool->pages, entry->page);
    return SN_OK;
  }
  if (make_room(cache, kind, 1) != SN_OK) return sn_last_status();
  int32_t copy = pages_take(&pool->pages);
  sn_status status = copy_page(cache, kind, entry->page, copy);
  pages_drop(&pool->pages, status == SN_OK ? entry->page : copy);
  if (status == SN_OK) entry->page = copy, table->scattered = true;
  return status;
}

sn_status sequence_reserve(paged_cache *cache, sequence *text, size_t count) {
  slide(cache, text);
  size_t needed = pages_for(text->cached + count);
  for (int kind = 0; kind < POOL_KINDS; kind++) {
    page_table *table = &text->tables[kind];
    if (!cache->pools[kind].page_bytes) continue;
    if (text->cached % PAGE_TOKENS && own_last_page(cache, text, kind) != SN_OK) return sn_last_status();
    if (needed <= table->count) continue;
    if (!make_entries(table, needed)) return fail_host_memory();
    if (make_room(cache, kind, needed - table->count) != SN_OK) return sn_last_status();
    while (table->count < needed) add_entry(table, pages_take(&cache->pools[kind].pages), 0);
  }
  return SN_OK;
}

sn_status sequence_append(sequence *text, const int32_t *tokens, size_t count) {
  int32_t *outgrown = NULL;
  if (text->length + count > text->capacity) {
    size_t capacity = greater(text->length + count, 2 * text->capacity);
    int32_t *grown = malloc(capacity * sizeof *grown);
    if (!grown) return fail_host_memory();
    if (text->length) memcpy(grown, text->tokens, text->length * sizeof *grown);
    outgrown = text->tokens;
    text->tokens = grown;
    text->capacity = capacity;
  }
  if (count) memmove(text->tokens + text->length, tokens, count * sizeof *tokens);
  free(outgrown);
  text->length += count;
  return SN_OK;
}

sn_status sequence_fork(paged_cache *cache, const sequence *text, sequence *copy) {
  *copy = (sequence){.epoch = cache->epoch, .is_long = text->is_long};
  if (sequence_append(copy, text->tokens, text->length) != SN_OK) return sn_last_status();
  if (text->epoch != cache->epoch) return SN_OK;
  for (int kind = 0; kind < POOL_KINDS; kind++)
    if (!make_entries(&copy->tables[kind], text->tables[kind].count)) return fail_host_memory();
  copy->cached = text->cached;
  copy->labelled = text->labelled;
  for (int kind = 0; kind < POOL_KINDS; kind++) {
    const page_table *table = &text->tables[kind];
    copy->tables[kind].first = table->first;
    for (size_t i = 0; i < lesser(table->count, pages_for(text->cached)); i++) {
      if (i >= table->first) pages_hold(&cache->pools[kind].pages, table->at[i].page);
      add_entry(&copy->tables[kind], table->at[i].page, table->at[i].serial);
    }
  }
  return SN_OK;
}

void sequence_free(paged_cache *cache, sequence *text) {
  if (cache) sequence_leave(cache, text);
  for (int kind = 0; kind < POOL_KINDS; kind++) free(text->tables[kind].at);
  free(text->tokens);
  *text = (sequence){0};
}
