/* The public handles of engines and requests. */
#include "language/engine/scheduler.h"

#include <inttypes.h>

static const char ENGINE[] = "engine", REQUEST[] = "request";

enum { USUAL_BATCH = 128, USUAL_TOKENS = 8192, FIRST_TOKENS = 256, MOST_CHUNK = 1 << 20 };
#define USUAL_BUDGET ((size_t)1 << 30)

static sn_status check_options(const sn_engine_options *o) {
  if (!all_zero(o->reserved, sizeof o->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "engine_new: the reserved fields of the options must be zero");
  if (o->max_batch < 0 || o->max_batch > MAX_BATCH)
    return sn_fail(SN_ERROR_ARGUMENT, "engine_new: max_batch is %" PRId64 ", expected 0 to %d", o->max_batch,
                   MAX_BATCH);
  if (o->prompt_chunk < 0 || o->prompt_chunk > MOST_CHUNK)
    return sn_fail(SN_ERROR_ARGUMENT, "engine_new: prompt_chunk is %" PRId64 ", expected 0 to %d", o->prompt_chunk,
                   MOST_CHUNK);
  return o->tokenizer ? sn_handle_check("tokenizer", o->tokenizer, "engine_new") : SN_OK;
}

static size_t usual_budget(const decoder *model) {
  const sn_language_model_info *info = &model->info;
  size_t tokens = (pages_for((size_t)(info->context < USUAL_TOKENS ? info->context : USUAL_TOKENS)) + 1) * PAGE_TOKENS;
  size_t bytes =
      tokens * (size_t)(2 * info->layers * info->key_heads * info->head_width) * sn_dtype_size(dtype_of(model));
  return bytes > USUAL_BUDGET ? bytes : USUAL_BUDGET;
}

sn_engine *sn_engine_new(sn_module *model, const sn_engine_options *options) {
  const sn_engine_options o = options ? *options : (sn_engine_options){0};
  const decoder *network = decoder_of(model, "engine_new");
  if (!network || check_options(&o) != SN_OK) return NULL;
  cache_settings settings = {.budget = o.cache_bytes ? o.cache_bytes : usual_budget(network),
                             .texts = o.max_batch ? o.max_batch : USUAL_BATCH,
                             .chunk = o.prompt_chunk ? o.prompt_chunk : usual_chunk(network),
                             .shares = true,
                             .pads = sn_device_queues_work(sn_device_of(network->like)),
                             .first_tokens = FIRST_TOKENS};
  scheduler *self = scheduler_new(model, settings, o.tokenizer, "engine");
  if (!self) return NULL;
  sn_engine *handle = NULL;
  if (paged_max_length(&self->cache))
    handle = sn_handle_new(ENGINE, self);
  else
    sn_fail(SN_ERROR_ARGUMENT, "engine_new: a cache of %zu bytes has no room for a token", settings.budget);
  if (!handle) scheduler_free(self);
  return handle;
}

/* The model's handle is checked too, since the engine points into the model. */
static scheduler *scheduler_of(const sn_engine *engine, const char *call) {
  scheduler *self = sn_handle_object(ENGINE, engine, call);
  if (!self || sn_handle_is_live(self->module)) return self;
  sn_fail(SN_ERROR_ARGUMENT, "%s: the engine's model has been released", call);
  return NULL;
}

static bool is_at_rest(const scheduler *self, const char *call) {
  if (self->in_step) sn_fail(SN_ERROR_ARGUMENT, "%s: a callback of the engine cannot call this", call);
  return !self->in_step;
}

scheduler *scheduler_at_rest(const sn_engine *engine, const char *call) {
  scheduler *self = scheduler_of(engine, call);
  return self && is_at_rest(self, call) ? self : NULL;
}

scheduler *scheduler_if_live(const sn_engine *engine) {
  return sn_handle_is_live(engine) ? sn_handle_object(ENGINE, engine, "engine") : NULL;
}

void sn_engine_release(sn_engine *engine) {
  const scheduler *self = engine ? sn_handle_object(ENGINE, engine, "engine_release") : NULL;
  if (self && is_at_rest(self, "engine_release")) scheduler_free(sn_handle_end(ENGINE, engine, "engine_release"));
}

sn_status sn_engine_get_stats(const sn_engine *engine, sn_engine_stats *stats) {
  const scheduler *self = scheduler_of(engine, "engine_get_stats");
  if (!self) return sn_last_status();
  if (!stats) return sn_fail(SN_ERROR_ARGUMENT, "engine_get_stats: stats is NULL");
  const paged_cache *cache = &self->cache;
  *stats = (sn_engine_stats){.waiting = self->count - self->running,
                             .running = self->running,
                             .max_length = paged_max_length(cache),
                             .steps = cache->steps,
                             .tokens_computed = cache->tokens_computed,
                             .tokens_reused = cache->tokens_reused,
                             .preemptions = self->preemptions};
  for (const cache_pool *pool = cache->pools; pool < cache->pools + POOL_KINDS; pool++) {
    if (!pool->pages.count) continue;
    stats->cache_bytes += (size_t)pool->pages.count * pool->page_bytes;
    stats->used_bytes += (size_t)(pool->pages.count - pool->pages.idle - cache->settings.pads) * pool->page_bytes;
  }
  return SN_OK;
}

sn_status sn_engine_step(sn_engine *engine) {
  scheduler *self = scheduler_at_rest(engine, "engine_step");
  if (!self) return sn_last_status();
  scheduler_step(self);
  return SN_OK;
}

bool sn_engine_is_busy(const sn_engine *engine) {
  const scheduler *self = scheduler_of(engine, "engine_is_busy");
  return self && self->count;
}

sn_request *sn_engine_submit(sn_engine *engine, const int32_t *prompt, size_t prompt_length,
                             const sn_request_options *options) {
  static const sn_request_options defaults;
  scheduler *self = scheduler_of(engine, "engine_submit");
  queued_request *made = self ? queued_request_new(self, prompt, prompt_length, options ? options : &defaults) : NULL;
  sn_request *handle = sn_handle_new(REQUEST, made);
  if (made && !handle) queued_request_abandon(made);
  return handle;
}

void sn_request_cancel(sn_request *request) {
  queued_request *self = request ? sn_handle_object(REQUEST, request, "request_cancel") : NULL;
  if (self) atomic_store(&self->cancelled, true);
}

void sn_request_release(sn_request *request) {
  queued_request *self = sn_handle_end(REQUEST, request, "request_release");
  if (self) queued_request_abandon(self);
}
