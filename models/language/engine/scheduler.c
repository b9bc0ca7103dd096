/* Continuous batching. A step either reads a chunk of prompts or gives each running request its next token, and the two
 * take turns. Requests start in order of arrival, once the cache has room for their prompts. If it then runs out, the
 * youngest gives up its pages and waits again.
 *
 * A chosen token never leaves the device on its way to the next step. So while the batch stays as it is, that step is
 * queued before the host reads the tokens of this one. */
#include "language/engine/scheduler.h"

#include <stdlib.h>
#include <string.h>

scheduler *scheduler_new(sn_module *module, cache_settings settings, const sn_tokenizer *tokenizer, const char *call) {
  const decoder *model = decoder_of(module, call);
  if (!model) return NULL;
  scheduler *self = calloc(1, sizeof *self);
  size_t batch = (size_t)settings.texts;
  if (self) {
    self->call = call, self->module = module, self->tokenizer = tokenizer;
    paged_open(&self->cache, model, settings);
    /* Chosen by the device and not by timing, so that every step finds its buffers where the last one did. */
    self->runs_ahead = sn_device_queues_work(self->cache.device);
    self->rows = calloc(batch, sizeof *self->rows);
    self->sampled = calloc(batch, sizeof *self->sampled);
    self->tokens = calloc(2 * batch, sizeof *self->tokens);
    self->chosen = (queued_request **)calloc(3 * batch, sizeof(queued_request *));
  }
  if (!self || !self->rows || !self->sampled || !self->tokens || !self->chosen) {
    scheduler_free(self);
    sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", call);
    return NULL;
  }
  for (size_t i = 0; i < 2; i++) self->flights[i].rows = self->chosen + (i + 1) * batch;
  return self;
}

static void end_flight(flight *step) {
  sn_reading *readings[] = {step->tokens, step->values, step->ranking};
  for (size_t i = 0; i < 3; i++)
    if (readings[i]) sn_read_end(readings[i], NULL, 0, SN_I32);
  for (size_t i = 0; i < step->count; i++) queued_request_drop(step->rows[i]);
  *step = (flight){.rows = step->rows};
}

void scheduler_free(scheduler *self) {
  if (!self) return;
  for (int i = 0; i < 2; i++) end_flight(&self->flights[i]);
  while (self->count) scheduler_remove(self->queue[self->count - 1]);
  sampler_close(&self->sampling);
  sn_release(self->last);
  paged_clear(&self->cache);
  free((void *)self->queue);
  free((void *)self->chosen);
  free(self->sampled);
  free(self->tokens);
  free(self->rows);
  free(self);
}

sn_status scheduler_add(scheduler *self, queued_request *added) {
  if (self->count == self->capacity) {
    size_t capacity = 2 * self->capacity + 1;
    queued_request **grown = (queued_request **)realloc((void *)self->queue, capacity * sizeof(queued_request *));
    if (!grown) return sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", self->call);
    self->queue = grown;
    self->capacity = capacity;
  }
  self->queue[self->count++] = added;
  added->owner = self;
  added->holders++;
  return SN_OK;
}

void scheduler_remove(queued_request *removed) {
  scheduler *self = removed->owner;
  size_t at = self->count - 1;
  while (self->queue[at] != removed) at--;
  memmove((void *)(self->queue + at), (const void *)(self->queue + at + 1),
          (--self->count - at) * sizeof(queued_request *));
  if (at < self->running) self->running--;
  if (removed->has_run) sampler_close(&self->sampling);
  self->stalled = false;
  sequence_free(&self->cache, &removed->text);
  removed->owner = NULL;
  queued_request_drop(removed);
}

/* Choosing a step's rows. */

static void preempt_youngest(scheduler *self) {
  sequence_leave(&self->cache, &self->queue[--self->running]->text);
  self->stalled = true;
  self->preemptions++;
}

/* Adds running request `index` to the `*count` rows, at the cost of younger requests if need be. False if it has had to
 * wait again itself or, being the last one left, has failed. */
static bool add_row(scheduler *self, size_t index, size_t tokens, size_t *count) {
  queued_request *one = self->queue[index];
  while (sequence_reserve(&self->cache, &one->text, tokens) != SN_OK) {
    if (self->running == 1) {
      queued_request_end(one, SN_FINISH_FAILED);
      return false;
    }
    preempt_youngest(self);
    if (self->running == index) return false;
  }
  sequence_publish(&self->cache, &one->text, one->text.cached + tokens);
  self->rows[*count] = (step_row){&one->text, tokens};
  self->chosen[(*count)++] = one;
  return true;
}

static bool may_admit(const scheduler *self) {
  return self->running < self->count && self->running < (size_t)self->cache.settings.texts &&
         (!self->stalled || !self->running);
}

/* It leaves a page for each running request to grow into. With none running there is nothing to wait for. */
static bool admit(scheduler *self) {
  queued_request *next = self->queue[self->running];
  size_t found = sequence_prepare(&self->cache, &next->text);
  self->stalled = self->running && !paged_has_room(&self->cache, &next->text, self->running);
  if (self->stalled) {
    sequence_rewind(&self->cache, &next->text, 0);
    return false;
  }
  if (!next->has_run) next->reused = found;
  next->has_run = true;
  self->cache.tokens_reused += found;
  self->running++;
  return true;
}

static size_t unread(const queued_request *one) { return one->text.length - one->text.cached; }

static size_t choose_prompts(scheduler *self) {
  size_t count = 0, left = (size_t)self->cache.settings.chunk;
  for (size_t i = 0; left; i++) {
    bool is_new = i == self->running;
    if (is_new && !(may_admit(self) && admit(self))) break;
    const queued_request *one = self->queue[i];
    if (!is_new && unread(one) == 1) continue;
    if (count && one->text.is_long != self->rows[0].text->is_long) break;
    size_t tokens = unread(one) < left ? unread(one) : left;
    if (!add_row(self, i, tokens, &count)) break;
    left -= tokens;
  }
  return count;
}

/* Under LongRoPE, short and long texts take turns. */
static size_t choose_tokens(scheduler *self) {
  size_t count = 0;
  for (int turn = 0; turn < 2 && !count; turn++) {
    self->served_long_last = !self->served_long_last;
    for (size_t i = 0; i < self->running; i++) {
      const queued_request *one = self->queue[i];
      if (unread(one) == 1 && one->text.is_long == self->served_long_last && !add_row(self, i, 1, &count)) break;
    }
  }
  return count;
}

/* Each size of batch is a plan and a graph of its own, so there are few: 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on. */
static size_t padded_size(const scheduler *self, size_t count) {
  size_t size = 1;
  while (size < count) size *= 2;
  if (size >= 4 && size / 4 * 3 >= count) size = size / 4 * 3;
  return self->cache.settings.pads ? size : count;
}

/* Running a step. */

static sn_status prepare_sampler(scheduler *self, const flight *step) {
  bool serves = self->sampling.count == step->count && self->sampling.padded == step->padded;
  for (size_t i = 0; i < step->count; i++) {
    queued_request *one = step->rows[i];
    serves = serves && self->sampled[i].text == &one->text;
    self->sampled[i] = (sampler_row){&one->options.sampling, &one->text, one->prompt_length};
  }
  if (serves) return SN_OK;
  sampler_close(&self->sampling);
  sn_status status = sampler_open(&self->sampling, self->cache.model, self->sampled, step->count, step->padded);
  if (status != SN_OK || (self->last && sn_size(self->last, 1) == (int64_t)step->padded)) return status;
  sn_release(self->last);
  self->last = sn_keep(sn_state(sn_zeros(self->cache.device, SN_DIMS(1, (int64_t)step->padded), SN_I64)));
  return SN_OK;
}

/* Sets the log-probabilities [rows, 1 + top] of the chosen and of the likeliest tokens, and those tokens. Returns how
 * many of the two some row wants. */
static size_t record_log_probabilities(flight *step, sn_tensor *logits, sn_tensor *tokens, sn_tensor **results) {
  bool wanted = false;
  for (size_t i = 0; i < step->count; i++) {
    const sn_request_options *o = &step->rows[i]->options;
    wanted |= o->log_probabilities;
    if (o->top_tokens > step->top_count) step->top_count = o->top_tokens;
  }
  if (!wanted && !step->top_count) return 0;
  if (step->top_count > sn_size(logits, 1)) step->top_count = sn_size(logits, 1);
  sn_tensor *values[2] = {sn_gather(logits, 1, sn_clamp(tokens, 0, (double)(sn_size(logits, 1) - 1)))};
  if (step->top_count) values[1] = sn_topk(logits, 1, step->top_count, true, &results[1]);
  size_t count = step->top_count ? 2 : 1;
  results[0] = sn_sub(sn_cat(values, count, 1), sn_logsumexp(logits, SN_DIMS(1), true));
  return count;
}

/* Sets the tokens to be read, and then any log-probabilities. */
static sn_status record_choice(scheduler *self, flight *step, sn_tensor *logits, sn_tensor **results, size_t *count) {
  sn_tensor *broken, *tokens = sampler_choose(&self->sampling, logits, &broken);
  sn_status status = sn_assign(self->last, step->padded > 1 ? sn_reshape(tokens, SN_DIMS(1, -1)) : tokens);
  results[0] = sn_masked_fill(tokens, broken, -1);
  *count = 1 + record_log_probabilities(step, logits, tokens, results + 1);
  return status;
}

static sn_status submit_rows(scheduler *self, const step_batch *batch, flight *step) {
  sn_scope *scope = plain_scope();
  sn_tensor *logits = NULL, *results[3] = {0};
  size_t count = 0;
  sn_status status = step->count ? prepare_sampler(self, step) : SN_OK;
  if (status == SN_OK) status = engine_record_step(&self->cache, batch, &logits);
  if (status == SN_OK && logits) status = record_choice(self, step, logits, results, &count);
  if (status == SN_OK && count > 1) status = sn_eval(results, count);
  sn_reading **readings[] = {&step->tokens, &step->values, &step->ranking};
  for (size_t i = 0; i < count && status == SN_OK; i++)
    if (!(*readings[i] = sn_read_begin(results[i]))) status = sn_last_status();
  sn_scope_end(scope);
  return status == SN_OK && !logits ? engine_submit_chunk(&self->cache) : status;
}

/* Ends the requests with the thread's last error. The cache may hold anything then, so the others start over. */
static void fail_requests(scheduler *self, queued_request *const *failed, size_t count) {
  char error[512];
  (void)snprintf(error, sizeof error, "%s", sn_last_error());
  sn_status status = sn_last_status();
  for (size_t i = 0; i < count; i++) failed[i]->holders++;
  paged_clear(&self->cache);
  sampler_close(&self->sampling);
  sn_release(self->last);
  self->last = NULL;
  for (size_t i = 0; i < count; i++) {
    sn_fail(status, "%s", error);
    if (failed[i]->owner) queued_request_end(failed[i], SN_FINISH_FAILED);
    queued_request_drop(failed[i]);
  }
}

/* Submits the chosen rows. `ids` is as in step_batch. */
static void launch(scheduler *self, size_t count, sn_tensor *ids, flight *step) {
  bool one_each = true;
  for (size_t i = 0; i < count; i++) {
    one_each &= self->rows[i].count == 1;
    if (!reaches_end(&self->rows[i])) continue;
    step->rows[step->count++] = self->chosen[i];
    self->chosen[i]->holders++;
  }
  step_batch batch = {self->rows, count, one_each && step->count == count ? padded_size(self, count) : count, ids};
  step->padded = batch.padded - count + step->count;
  if (submit_rows(self, &batch, step) == SN_OK) return;
  fail_requests(self, self->chosen, count);
  end_flight(step);
}

static void launch_next(scheduler *self, flight *step) {
  bool has_prompts = may_admit(self), has_tokens = false;
  for (size_t i = 0; i < self->running; i++) {
    self->cache.tokens_reused += sequence_prepare(&self->cache, &self->queue[i]->text);
    *(unread(self->queue[i]) == 1 ? &has_tokens : &has_prompts) = true;
  }
  size_t count = has_prompts && !(has_tokens && self->read_prompts_last) ? choose_prompts(self) : 0;
  self->read_prompts_last = count > 0;
  if (!count) count = choose_tokens(self);
  if (count) launch(self, count, NULL, step);
}

/* Chooses the rows of `step` again, if they are all that there is to do and can all take another token. */
static bool can_follow(scheduler *self, const flight *step) {
  if (!self->runs_ahead || step->count != self->running || may_admit(self) ||
      step->padded != padded_size(self, step->count) || !self->sampling.count)
    return false;
  for (size_t i = 0; i < step->count; i++) {
    queued_request *one = step->rows[i];
    if (!one->owner || one->new_tokens + 1 >= one->limit || one->text.epoch != self->cache.epoch ||
        is_long_text(self->cache.model, one->text.length + 1) != one->text.is_long ||
        sequence_reserve(&self->cache, &one->text, 1) != SN_OK)
      return false;
    self->rows[i] = (step_row){&one->text, 1};
    self->chosen[i] = one;
  }
  return true;
}

static sn_status end_reading(sn_reading **reading, void *out, size_t count, sn_dtype dtype) {
  sn_reading *ended = *reading;
  *reading = NULL;
  return ended ? sn_read_end(ended, out, count, dtype) : SN_OK;
}

/* `values` and `ranking` are a row of what record_log_probabilities gives, or NULL. */
static void deliver(queued_request *one, int32_t token, const float *values, const int32_t *ranking,
                    int64_t top_count) {
  sn_token_value top[SN_MAX_TOP_TOKENS];
  sn_request_event event = {.token = token};
  if (values && (one->options.log_probabilities || one->options.top_tokens)) {
    event.log_probability = values[0];
    event.top = top;
    event.top_count = (size_t)(one->options.top_tokens < top_count ? one->options.top_tokens : top_count);
    for (size_t i = 0; i < event.top_count; i++) top[i] = (sn_token_value){ranking[i], values[1 + i]};
  }
  queued_request_deliver(one, event);
}

static void collect(scheduler *self, flight *step) {
  int32_t *tokens = self->tokens;
  size_t rows = step->padded, top = (size_t)step->top_count;
  bool has_values = step->values;
  float *values = has_values ? malloc(rows * (1 + top) * sizeof *values) : NULL;
  int32_t *ranking = has_values ? malloc(rows * (1 + top) * sizeof *ranking) : NULL;
  if (has_values && (!values || !ranking)) {
    sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", self->call);
    fail_requests(self, step->rows, step->count);
  } else if (end_reading(&step->tokens, tokens, rows, SN_I32) != SN_OK ||
             end_reading(&step->values, values, rows * (1 + top), SN_F32) != SN_OK ||
             end_reading(&step->ranking, ranking, rows * top, SN_I32) != SN_OK) {
    fail_requests(self, step->rows, step->count);
  } else {
    for (size_t i = 0; i < step->count; i++)
      if (step->rows[i]->owner)
        deliver(step->rows[i], tokens[i], has_values ? values + i * (1 + top) : NULL,
                has_values ? ranking + i * top : NULL, step->top_count);
  }
  free(values);
  free(ranking);
  end_flight(step);
}

/* A callback may remove any request, so the search starts over after each. */
static void end_cancelled(scheduler *self) {
  for (size_t i = 0; i < self->count; i++)
    if (atomic_load(&self->queue[i]->cancelled)) {
      queued_request_end(self->queue[i], SN_FINISH_CANCELLED);
      i = SIZE_MAX;
    }
}

void scheduler_step(scheduler *self) {
  flight *now = &self->flights[0], *next = &self->flights[1];
  self->in_step = true;
  end_cancelled(self);
  if (!now->count) launch_next(self, now);
  if (now->count) {
    if (can_follow(self, now)) {
      self->read_prompts_last = false;
      launch(self, now->count, self->last, next);
    }
    collect(self, now);
    flight spent = *now;
    *now = *next;
    *next = spent;
  }
  if (!self->running) end_flight(now);
  self->in_step = false;
}
