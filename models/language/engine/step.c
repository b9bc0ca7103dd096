/* The tokens of all rows form one line [1, tokens], on which everything but attention works as on a single text. This
 * file tells attention where each row's keys lie. What is one number for a single text is a run-time scalar, and is not
 * uploaded. */
#include "language/engine/step.h"

#include <stdlib.h>

enum {
  TABLE_STEP = 8,     /* page tables are a multiple of this wide */
  LEAST_DENSE = 1024, /* tokens of a chunk for which it pays to put the keys in a row */
};

typedef struct {
  paged_cache *cache;
  const step_batch *batch;
  size_t tokens; /* with the padding */
  bool one_each;
  int32_t *numbers; /* room for any one upload */
} layout;

static sn_tensor *upload(const layout *l, sn_dims shape) {
  return sn_from_data(l->cache->device, l->numbers, shape, SN_I32);
}

static sn_tensor *one_length(const layout *l, size_t length) {
  return sn_full(l->cache->device, SN_DIMS(1), (double)length, SN_I64);
}

static int32_t slot_of(const page_table *table, size_t position) {
  return table->at[position / PAGE_TOKENS].page * PAGE_TOKENS + (int32_t)(position % PAGE_TOKENS);
}

static size_t end_of(const step_row *row) { return row->text->cached + row->count; }

static size_t pages_held(const step_row *row, int kind) {
  return pages_for(end_of(row)) - row->text->tables[kind].first;
}

typedef enum { IDS, POSITIONS, SLOTS } token_number;

/* [tokens]. The padding is token 0 at position 0, in the page that is set aside. */
static sn_tensor *for_each_token(const layout *l, token_number what, int kind) {
  int32_t *to = l->numbers;
  for (const step_row *row = l->batch->rows; row < l->batch->rows + l->batch->count; row++)
    for (size_t at = row->text->cached; at < end_of(row); at++)
      *to++ = what == IDS ? row->text->tokens[at] : what == SLOTS ? slot_of(&row->text->tables[kind], at) : (int32_t)at;
  while (to < l->numbers + l->tokens) *to++ = 0;
  return upload(l, what == IDS ? SN_DIMS(1, (int64_t)l->tokens) : SN_DIMS((int64_t)l->tokens));
}

/* Returns the place after them. */
static int32_t *list_pages(int32_t *to, const step_row *row, int kind) {
  const page_table *table = &row->text->tables[kind];
  for (size_t i = table->first; i < pages_for(end_of(row)); i++) *to++ = table->at[i].page;
  return to;
}

/* Each row's keys are counted from its first page, which comes after those of the rows before it or else at 0. */
static sn_tensor *key_ranges(const layout *l, int kind) {
  size_t window = kind == SLIDING_POOL ? l->cache->window : SIZE_MAX, before = 0;
  int32_t *to = l->numbers;
  for (const step_row *row = l->batch->rows; row < l->batch->rows + l->batch->count; row++) {
    size_t skipped = row->text->tables[kind].first * PAGE_TOKENS;
    for (size_t end = row->text->cached + 1; end <= end_of(row); end++) {
      *to++ = (int32_t)(before + (end > window ? end - window : 0) - skipped);
      *to++ = (int32_t)(before + end - skipped);
    }
    if (!l->one_each) before += pages_held(row, kind) * PAGE_TOKENS;
  }
  while (to < l->numbers + 2 * l->tokens) *to++ = 0;
  return upload(l, l->one_each ? SN_DIMS((int64_t)l->tokens, 1, 2) : SN_DIMS(1, (int64_t)l->tokens, 2));
}

/* With one token each, a row of the table for each, whose width is a power of two. Otherwise one row for all. */
static size_t table_width(const layout *l, int kind) {
  size_t width = l->one_each ? TABLE_STEP : 0;
  for (const step_row *row = l->batch->rows; row < l->batch->rows + l->batch->count; row++) {
    if (!l->one_each) width += pages_held(row, kind);
    while (width < pages_held(row, kind)) width *= 2;
  }
  return (width + TABLE_STEP - 1) / TABLE_STEP * TABLE_STEP;
}

static void view_pages(const layout *l, int kind, cache_view *view) {
  const step_batch *batch = l->batch;
  size_t width = table_width(l, kind), rows = l->one_each ? batch->padded : 1;
  int32_t *to = l->numbers;
  for (size_t i = 0; i < batch->count; i++) {
    while (l->one_each && to < l->numbers + i * width) *to++ = 0;
    to = list_pages(to, &batch->rows[i], kind);
  }
  if (!l->one_each) view->lengths = one_length(l, (size_t)(to - l->numbers) * PAGE_TOKENS);
  while (to < l->numbers + rows * width) *to++ = 0;
  view->pages = upload(l, SN_DIMS((int64_t)rows, (int64_t)width));
  if (!l->one_each || kind == SLIDING_POOL) view->ranges = key_ranges(l, kind);
  if (!l->one_each) return;
  for (size_t i = 0; i < rows; i++)
    l->numbers[i] = i < batch->count
                        ? (int32_t)(end_of(&batch->rows[i]) - batch->rows[i].text->tables[kind].first * PAGE_TOKENS)
                        : 0;
  view->lengths = rows == 1 ? one_length(l, (size_t)l->numbers[0]) : upload(l, SN_DIMS((int64_t)rows));
}

/* A text that has a cache to itself lies in order, and needs no table. And CUDA's fastest kernels for a long chunk take
 * neither tables nor lengths, so they get just the keys in use. */
static cache_view view_of(const layout *l, int kind) {
  const step_row *row = l->batch->rows;
  const page_table *table = &row->text->tables[kind];
  const decoder *model = l->cache->model;
  bool alone = l->batch->padded == 1;
  bool in_order = alone && !l->cache->settings.shares && !table->scattered && !table->first;
  cache_view view = {.first_slot = slot_of(table, row->text->cached)};
  if (!in_order && l->tokens > 1) view.slots = for_each_token(l, SLOTS, kind);
  if (alone && row->count >= LEAST_DENSE && runs_on_cuda(model) &&
      (kind == FULL_POOL || end_of(row) <= l->cache->window)) {
    view.key_count = (int64_t)end_of(row);
    for (size_t at = 0; at < end_of(row); at++) l->numbers[at] = slot_of(table, at);
    if (!in_order) view.key_slots = upload(l, SN_DIMS(view.key_count));
  } else if (in_order) {
    view.lengths = one_length(l, end_of(row));
  } else {
    view_pages(l, kind, &view);
  }
  return view;
}

static size_t most_numbers(const layout *l) {
  size_t most = 2 * l->tokens + end_of(l->batch->rows);
  for (int kind = 0; kind < POOL_KINDS; kind++)
    if (l->cache->pools[kind].page_bytes) most += table_width(l, kind) * (l->one_each ? l->batch->padded : 1);
  return most;
}

/* Sets the places of the last tokens of the rows that reach their end, unless that goes without saying. */
static bool choose_tokens(const layout *l, cached_pass *past) {
  const step_batch *batch = l->batch;
  size_t count = 0, end = 0;
  for (const step_row *row = batch->rows; row < batch->rows + batch->count; row++) {
    end += row->count;
    if (reaches_end(row)) l->numbers[count++] = (int32_t)end - 1;
  }
  if (count && batch->padded > 1 && (!l->one_each || count < batch->count))
    past->chosen = upload(l, SN_DIMS((int64_t)count));
  return count > 0;
}

sn_status engine_record_step(paged_cache *cache, const step_batch *batch, sn_tensor **logits) {
  layout l = {cache, batch, .tokens = batch->padded - batch->count};
  for (size_t i = 0; i < batch->count; i++) l.tokens += batch->rows[i].count;
  l.one_each = l.tokens == batch->padded;
  *logits = NULL;
  if (!(l.numbers = malloc(most_numbers(&l) * sizeof *l.numbers)))
    return sn_fail(SN_ERROR_MEMORY, "out of host memory for a step");
  const sequence *first = batch->rows[0].text;
  cached_pass past = {cache->blocks, .start = (int64_t)first->cached, .is_long = first->is_long,
                      .rows_apart = l.one_each && l.tokens > 1};
  if (batch->padded > 1) past.positions = for_each_token(&l, POSITIONS, 0);
  for (int kind = 0; kind < POOL_KINDS; kind++)
    if (cache->pools[kind].page_bytes) past.views[kind] = view_of(&l, kind);
  bool wants_logits = choose_tokens(&l, &past);
  sn_tensor *ids = batch->ids ? batch->ids : for_each_token(&l, IDS, 0), *result = NULL;
  free(l.numbers);
  for (const step_row *row = batch->rows; row < batch->rows + batch->count; row++) {
    row->text->cached += row->count;
    cache->tokens_computed += row->count;
  }
  cache->steps++;
  if (sn_forward_many(cache->model->root, &ids, 1, &result, 1, &past) != SN_OK || sn_check(result) != SN_OK)
    return sn_last_status();
  if (wants_logits) *logits = result;
  return SN_OK;
}

sn_status engine_submit_chunk(paged_cache *cache) {
  sn_status status = sn_eval(cache->blocks, (size_t)cache->model->info.layers);
  return status == SN_OK && cache->settings.shares ? sn_synchronize(cache->device) : status;
}

sn_status engine_read_text(paged_cache *cache, sequence *text, atomic_bool *cancelled, sn_tensor **logits) {
  *logits = NULL;
  sequence_rewind(cache, text, text->length - 1);
  cache->tokens_reused += sequence_prepare(cache, text);
  while (text->cached < text->length && !(cancelled && atomic_exchange(cancelled, false))) {
    step_row row = {text, text->length - text->cached};
    if (row.count > (size_t)cache->settings.chunk) row.count = (size_t)cache->settings.chunk;
    if (sequence_reserve(cache, text, row.count) != SN_OK) return sn_last_status();
    sn_scope *scope = plain_scope();
    sn_status status = engine_record_step(cache, &(step_batch){&row, 1, 1, NULL}, logits);
    sn_scope_return(scope, *logits);
    if (status == SN_OK) status = *logits ? sn_eval(logits, 1) : engine_submit_chunk(cache);
    if (status != SN_OK) {
      paged_clear(cache);
      return status;
    }
    sequence_publish(cache, text, text->cached);
  }
  return SN_OK;
}
