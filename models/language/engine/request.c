/* A request's checks, its life and its events. */
#include "language/engine/scheduler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

sn_status engine_check_prompt(const sn_language_model_info *info, const int32_t *prompt, size_t length,
                              const char *call) {
  if (length == 0) return sn_fail(SN_ERROR_ARGUMENT, "%s: the prompt has no tokens", call);
  if (length > (size_t)info->context)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the prompt has %zu tokens, but the model's context is %" PRId64, call,
                   length, info->context);
  return engine_check_token_ids(prompt, length, info->vocabulary, call, "the prompt");
}

static sn_status check_options(const scheduler *owner, const sn_request_options *o) {
  const char *call = owner->call;
  int64_t vocabulary = owner->cache.model->info.vocabulary;
  if (!all_zero(o->reserved, sizeof o->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields of the options must be zero", call);
  if (o->top_tokens < 0 || o->top_tokens > SN_MAX_TOP_TOKENS)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: top_tokens is %d, expected 0 to %d", call, o->top_tokens, SN_MAX_TOP_TOKENS);
  if (o->stop_string_count && !owner->tokenizer)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: stop strings need an engine with a tokenizer", call);
  for (size_t i = 0; i < o->stop_string_count; i++)
    if (!o->stop_strings || !o->stop_strings[i] || !*o->stop_strings[i])
      return sn_fail(SN_ERROR_ARGUMENT, "%s: stop string %zu is NULL or empty", call, i);
  if (engine_check_token_ids(o->stop_tokens, o->stop_token_count, vocabulary, call, "the stop list") != SN_OK)
    return sn_last_status();
  return engine_check_sampling(&o->sampling, vocabulary, call);
}

static void *copy_to(char **place, const void *from, size_t size) {
  void *copy = *place;
  if (size) memcpy(copy, from, size);
  *place += size;
  return copy;
}

/* In one block, with the most aligned first. */
static bool copy_lists(queued_request *self) {
  sn_request_options *o = &self->options;
  size_t pointers = o->stop_string_count * sizeof(char *), bias = o->sampling.bias_count * sizeof(sn_token_value);
  size_t allowed = o->sampling.allowed_count * sizeof(int32_t), stops = o->stop_token_count * sizeof(int32_t);
  size_t size = pointers + bias + allowed + stops;
  for (size_t i = 0; i < o->stop_string_count; i++) size += strlen(o->stop_strings[i]) + 1;
  if (!size) return true;
  char *place = self->lists = malloc(size);
  if (!place) return false;
  const char **strings = (const char **)copy_to(&place, (const void *)o->stop_strings, pointers);
  o->sampling.bias = copy_to(&place, o->sampling.bias, bias);
  o->sampling.allowed = copy_to(&place, o->sampling.allowed, allowed);
  o->stop_tokens = copy_to(&place, o->stop_tokens, stops);
  for (size_t i = 0; i < o->stop_string_count; i++) strings[i] = copy_to(&place, strings[i], strlen(strings[i]) + 1);
  o->stop_strings = strings;
  return true;
}

queued_request *queued_request_new(scheduler *owner, const int32_t *prompt, size_t length,
                                   const sn_request_options *options) {
  const sn_language_model_info *info = &owner->cache.model->info;
  if (engine_check_prompt(info, prompt, length, owner->call) != SN_OK || check_options(owner, options) != SN_OK)
    return NULL;
  if (length > paged_max_length(&owner->cache)) {
    sn_fail(SN_ERROR_MEMORY, "%s: the prompt has %zu tokens, but a cache of %zu bytes holds only %zu", owner->call,
            length, owner->cache.settings.budget, paged_max_length(&owner->cache));
    return NULL;
  }
  queued_request *self = malloc(sizeof *self);
  /* The last new token is never fed back. */
  size_t room = (size_t)info->context - length + 1;
  if (self)
    *self = (queued_request){.holders = 1,
                             .options = *options,
                             .prompt_length = length,
                             .limit = options->max_tokens && options->max_tokens < room ? options->max_tokens : room};
  if (!self || !copy_lists(self))
    sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", owner->call);
  else if (sequence_append(&self->text, prompt, length) == SN_OK &&
           engine_settle_seed(&self->options.sampling, owner->cache.device, NULL) == SN_OK &&
           scheduler_add(owner, self) == SN_OK)
    return self;
  if (self) queued_request_drop(self);
  return NULL;
}

void queued_request_drop(queued_request *self) {
  if (--self->holders) return;
  sequence_free(NULL, &self->text);
  free(self->lists);
  free(self->reply.bytes);
  free(self);
}

void queued_request_abandon(queued_request *self) {
  if (self->owner) scheduler_remove(self);
  queued_request_drop(self);
}

/* The request leaves the queue ahead of its last event, whose callback may then release it. */
static void report(queued_request *self, sn_request_event *event) {
  const sn_request_options *o = &self->options;
  bool stopped;
  event->text = reply_text_take(&self->reply, o->stop_strings, o->stop_string_count, event->finish, &stopped);
  if (stopped) event->finish = SN_FINISH_STOP;
  event->prompt_tokens = self->prompt_length;
  event->reused_tokens = self->reused;
  event->new_tokens = self->new_tokens;
  self->holders++;
  if (event->finish) scheduler_remove(self);
  if (o->on_event) o->on_event(event, o->context);
  queued_request_drop(self);
}

void queued_request_end(queued_request *self, sn_finish finish) {
  char error[512];
  sn_request_event event = {-1, .finish = finish};
  if (finish == SN_FINISH_FAILED) {
    (void)snprintf(error, sizeof error, "%s", sn_last_error());
    event.status = sn_last_status();
    event.error = error;
  }
  report(self, &event);
}

bool is_end_token(const decoder *model, int64_t token) {
  for (int i = 0; i < model->info.end_token_count; i++)
    if (model->info.end_tokens[i] == token) return true;
  return false;
}

static bool ends_reply(const queued_request *self, int32_t token) {
  for (size_t i = 0; i < self->options.stop_token_count; i++)
    if (self->options.stop_tokens[i] == token) return true;
  return !self->options.ignore_end && is_end_token(self->owner->cache.model, token);
}

static bool add_text(queued_request *self, int32_t token) {
  const sn_tokenizer *tokenizer = self->owner->tokenizer;
  if (!tokenizer || token >= sn_tokenizer_size(tokenizer)) return true;
  if (!self->options.special_text && sn_tokenizer_is_special(tokenizer, token)) return true;
  sn_text more = {0};
  more.bytes = sn_tokenizer_bytes(tokenizer, token, &more.size);
  return !more.bytes || reply_text_add(&self->reply, more);
}

void queued_request_deliver(queued_request *self, sn_request_event event) {
  scheduler *owner = self->owner;
  sn_status status = SN_OK;
  bool ends = event.token >= 0 && ends_reply(self, event.token);
  if (event.token < 0) {
    sequence_discredit(&owner->cache, &self->text);
    /* Unless its bias is to blame, its pages hold NaN, which would spoil the next prompts that get them. */
    if (!self->options.sampling.bias_count) paged_clear(&owner->cache);
    status = fail_not_finite(owner->cache.model, &self->options.sampling, self->new_tokens, owner->call);
  } else if (sequence_append(&self->text, &event.token, 1) != SN_OK || (!ends && !add_text(self, event.token))) {
    status = sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", owner->call);
  }
  if (status != SN_OK) {
    queued_request_end(self, SN_FINISH_FAILED);
    return;
  }
  sequence_publish(&owner->cache, &self->text, self->text.cached);
  self->new_tokens++;
  event.finish = ends ? SN_FINISH_END : self->new_tokens == self->limit ? SN_FINISH_LENGTH : SN_FINISH_NONE;
  report(self, &event);
}
