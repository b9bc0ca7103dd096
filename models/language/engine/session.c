#include "language/engine/scheduler.h"

#include <sinter/models/session.h>

#include <inttypes.h>
#include <stdlib.h>

static const char SESSION[] = "session";

typedef struct {
  sn_engine *engine;
  sequence text;
  sn_tensor *logits; /* [1, vocabulary], or NULL until they are needed */
  atomic_bool cancelled;
} session_state;

/* Sets `*owner`. NULL, with the error set, unless both can be used now. */
static session_state *session_of(const sn_session *session, const char *call, scheduler **owner) {
  session_state *self = sn_handle_object(SESSION, session, call);
  *owner = self ? scheduler_at_rest(self->engine, call) : NULL;
  return *owner ? self : NULL;
}

static void set_logits(session_state *self, sn_tensor *logits) {
  sn_release(self->logits);
  self->logits = logits ? sn_keep(logits) : NULL;
}

static void free_session(session_state *self) {
  if (!self) return;
  scheduler *owner = scheduler_if_live(self->engine);
  if (owner) owner->stalled = false;
  sequence_free(owner ? &owner->cache : NULL, &self->text);
  sn_release(self->logits);
  free(self);
}

/* `original` is optional. */
static sn_session *new_session(sn_engine *engine, scheduler *owner, const session_state *original) {
  session_state *self = calloc(1, sizeof *self);
  if (!self) {
    sn_fail(SN_ERROR_MEMORY, "session: out of host memory");
    return NULL;
  }
  self->engine = engine;
  if (original) set_logits(self, original->logits);
  bool made = !original || sequence_fork(&owner->cache, &original->text, &self->text) == SN_OK;
  sn_session *handle = made ? sn_handle_new(SESSION, self) : NULL;
  if (!handle) free_session(self);
  return handle;
}

sn_session *sn_session_new(sn_engine *engine) {
  scheduler *owner = scheduler_at_rest(engine, "session_new");
  return owner ? new_session(engine, owner, NULL) : NULL;
}

sn_session *sn_session_fork(const sn_session *session) {
  scheduler *owner;
  const session_state *self = session_of(session, "session_fork", &owner);
  return self ? new_session(self->engine, owner, self) : NULL;
}

void sn_session_release(sn_session *session) { free_session(sn_handle_end(SESSION, session, "session_release")); }

static void keep_tokens(scheduler *owner, session_state *self, size_t length) {
  sequence_rewind(&owner->cache, &self->text, length);
  self->text.length = length;
  owner->stalled = false;
}

sn_status sn_session_feed(sn_session *session, const int32_t *tokens, size_t count) {
  scheduler *owner;
  session_state *self = session_of(session, "session_feed", &owner);
  if (!self) return sn_last_status();
  const sn_language_model_info *info = &owner->cache.model->info;
  size_t before = self->text.length;
  if (count > (size_t)info->context - before)
    return sn_fail(SN_ERROR_ARGUMENT,
                   "session_feed: %zu tokens after %zu are more than the model's context of %" PRId64, count, before,
                   info->context);
  if (engine_check_token_ids(tokens, count, info->vocabulary, "session_feed", "the text") != SN_OK)
    return sn_last_status();
  if (!count) return SN_OK;
  if (sequence_append(&self->text, tokens, count) != SN_OK) return sn_last_status();
  sn_scope *scope = sn_scope_begin();
  sn_tensor *logits;
  sn_status status = engine_read_text(&owner->cache, &self->text, &self->cancelled, &logits);
  if (status != SN_OK || !logits)
    keep_tokens(owner, self, status == SN_OK && self->text.cached > before ? self->text.cached : before);
  if (self->text.length != before) set_logits(self, logits);
  sn_scope_end(scope);
  return status;
}

void sn_session_cancel(sn_session *session) {
  session_state *self = session ? sn_handle_object(SESSION, session, "session_cancel") : NULL;
  if (self) atomic_store(&self->cancelled, true);
}

sn_status sn_session_truncate(sn_session *session, size_t length) {
  scheduler *owner;
  session_state *self = session_of(session, "session_truncate", &owner);
  if (!self) return sn_last_status();
  if (length > self->text.length)
    return sn_fail(SN_ERROR_ARGUMENT, "session_truncate: cannot keep %zu of %zu tokens", length, self->text.length);
  if (length < self->text.length) set_logits(self, NULL);
  keep_tokens(owner, self, length);
  return SN_OK;
}

size_t sn_session_length(const sn_session *session) {
  const session_state *self = session ? sn_handle_object(SESSION, session, "session_length") : NULL;
  return self ? self->text.length : 0;
}

const int32_t *sn_session_tokens(const sn_session *session) {
  const session_state *self = sn_handle_object(SESSION, session, "session_tokens");
  return self ? self->text.tokens : NULL;
}

static sn_status need_logits(scheduler *owner, session_state *self, const char *call) {
  if (self->logits) return SN_OK;
  if (!self->text.length) return sn_fail(SN_ERROR_ARGUMENT, "%s: the session has no tokens", call);
  sn_scope *scope = sn_scope_begin();
  sn_tensor *logits;
  sn_status status = engine_read_text(&owner->cache, &self->text, NULL, &logits);
  if (status == SN_OK) set_logits(self, logits);
  sn_scope_end(scope);
  return status;
}

sn_tensor *sn_session_logits(sn_session *session) {
  scheduler *owner;
  session_state *self = session_of(session, "session_logits", &owner);
  if (!self || need_logits(owner, self, "session_logits") != SN_OK) return sn_last_error_tensor();
  return sn_reshape(self->logits, SN_DIMS(-1));
}

sn_status sn_session_set_logits(sn_session *session, sn_tensor *logits) {
  scheduler *owner;
  session_state *self = session_of(session, "session_set_logits", &owner);
  if (!self || sn_check(logits) != SN_OK) return sn_last_status();
  int64_t vocabulary = owner->cache.model->info.vocabulary;
  if (sn_rank(logits) != 1 || sn_size(logits, 0) != vocabulary || !sn_dtype_is_float(sn_dtype_of(logits)))
    return sn_fail(SN_ERROR_SHAPE, "session_set_logits: the logits are %s %s, expected floats [%" PRId64 "]",
                   sn_dtype_name(sn_dtype_of(logits)), spell_dims(sn_shape(logits)).text, vocabulary);
  if (sn_device_of(logits) != owner->cache.device)
    return sn_fail(SN_ERROR_DEVICE, "session_set_logits: the logits are on %s, but the model is on %s",
                   sn_device_name(sn_device_of(logits)), sn_device_name(owner->cache.device));
  sn_scope *scope = plain_scope();
  sn_tensor *row = sn_reshape(sn_cast(logits, SN_F32), SN_DIMS(1, vocabulary));
  sn_status status = sn_check(row);
  if (status == SN_OK) set_logits(self, row);
  sn_scope_end(scope);
  return status;
}

sn_status sn_session_sample(sn_session *session, const sn_sampling *sampling, size_t reply_start, int32_t *token) {
  static const char call[] = "session_sample";
  scheduler *owner;
  session_state *self = session_of(session, call, &owner);
  if (!self) return sn_last_status();
  if (!token) return sn_fail(SN_ERROR_ARGUMENT, "%s: token is NULL", call);
  const decoder *model = owner->cache.model;
  sn_sampling how = sampling ? *sampling : (sn_sampling){0};
  if (engine_check_sampling(&how, model->info.vocabulary, call) != SN_OK || need_logits(owner, self, call) != SN_OK ||
      engine_settle_seed(&how, owner->cache.device, NULL) != SN_OK)
    return sn_last_status();
  sampler chooser;
  const sampler_row row = {&how, &self->text, reply_start};
  sn_status status = sampler_open(&chooser, model, &row, 1, 1);
  sn_scope *scope = plain_scope();
  if (status == SN_OK) {
    sn_tensor *broken, *chosen = sampler_choose(&chooser, self->logits, &broken);
    sampler_close(&chooser);
    status = sn_read(sn_masked_fill(chosen, broken, -1), token, 1, SN_I32);
  }
  sn_scope_end(scope);
  sampler_close(&chooser);
  if (status != SN_OK || *token >= 0) return status;
  return sn_fail(SN_ERROR_ARGUMENT, "%s: the logits are not finite, or every token is forbidden", call);
}
