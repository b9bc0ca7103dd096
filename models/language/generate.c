/* Checks a request, reads the prompt, and draws tokens one by one. */
#include "language/generation.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  PROMPT_CHUNK = 512, /* bounds the working memory */
  CAPACITY_STEP = 64, /* requests of about one length share their plans */
  MAX_BEAMS = 1024
};

bool is_end(const generation *g, int64_t token) {
  for (int i = 0; !g->options.ignore_end && i < g->model->info.end_token_count; i++)
    if (g->model->info.end_tokens[i] == token) return true;
  return false;
}

bool deliver(generation *g, int32_t token) {
  g->tokens[g->count++] = token;
  bool wanted = !g->options.on_token || g->options.on_token(token, g->options.context);
  g->ended = !wanted || is_end(g, token);
  return !g->ended && g->count < g->limit;
}

sn_tensor *penalized(const generation *g, sn_tensor *scores) {
  if (!g->seen) return scores;
  double penalty = g->options.repetition_penalty;
  sn_tensor *lowered =
      sn_where(sn_less_scalar(scores, 0), sn_mul_scalar(scores, penalty), sn_div_scalar(scores, penalty));
  return sn_where(g->seen, lowered, scores);
}

sn_tensor *seen_with(const generation *g, sn_tensor *seen, sn_tensor *tokens) {
  return sn_logical_or(seen, sn_equal(sn_arange(g->device, 0, (double)g->model->info.vocabulary, 1, SN_I64), tokens));
}

sn_status fail_not_finite(const generation *g, size_t position) {
  bool narrow = dtype_of(g->model) == SN_F16;
  return sn_fail(SN_ERROR_ARGUMENT, "generate: the logits of new token %zu are not finite: %s", position + 1,
                 narrow ? "f16 may be too narrow for this model; try bf16 or f32" : "the weights may be damaged");
}

/* Logits [1, vocabulary] to a token [1, 1]. */
static sn_tensor *choose(const generation *g, sn_tensor *logits, sn_tensor *broken) {
  const sn_generate_options *options = &g->options;
  if (options->temperature == 0) return sn_argmax(logits, 1, true);
  /* With the greatest at zero, a tiny temperature overflows only toward minus infinity. */
  logits = sn_div_scalar(sn_sub(logits, sn_max(logits, SN_DIMS(1), true)), fmax(options->temperature, 1e-30));
  int64_t vocabulary = g->model->info.vocabulary;
  int64_t k = options->top_k && options->top_k < vocabulary ? options->top_k : vocabulary;
  bool nucleus = options->top_p > 0 && options->top_p < 1;
  sn_tensor *ranking = NULL;
  if (k < vocabulary || nucleus) logits = sn_topk(logits, 1, k, true, &ranking);
  if (nucleus) {
    sn_tensor *likelier = sn_cumsum(sn_softmax(logits, 1), 1, false, false);
    logits = sn_masked_fill(logits, sn_greater_equal_scalar(likelier, fmax(options->top_p, 1e-30)), -INFINITY);
  }
  sn_tensor *drawn = sn_unsqueeze(sn_categorical(sn_masked_fill(logits, broken, 0), 1, options->generator), 1);
  return ranking ? sn_gather(ranking, 1, drawn) : drawn;
}

/* Submits one step, whose token goes to the variable `last`, and begins to read that token: -1 if the logits were not
 * finite. */
static sn_reading *submit(generation *g, sn_tensor *ids, sn_tensor *last) {
  sn_scope *scope = plain_scope();
  sn_tensor *logits = penalized(g, decode(g->model, &g->past, ids));
  /* Before the choice, which can then join its kernel. */
  sn_tensor *broken = sn_logical_not(sn_isfinite(sn_max(logits, SN_DIMS(1), true)));
  sn_tensor *token = choose(g, logits, broken);
  sn_status status = sn_assign(last, token);
  if (status == SN_OK && g->seen) status = sn_assign(g->seen, seen_with(g, g->seen, token));
  sn_reading *reading = status == SN_OK ? sn_read_begin(sn_masked_fill(token, broken, -1)) : NULL;
  sn_scope_end(scope);
  return reading;
}

/* The token never leaves the device on its way to the next step, so that step can be queued while this one runs. */
sn_status sample_tokens(generation *g, sn_tensor *ids) {
  sn_tensor *last = sn_state(sn_zeros(g->device, SN_DIMS(1, 1), SN_I64));
  /* Chosen by the device and not by timing, so that every step finds its buffers where the last one did. */
  bool is_queued = sn_device_queues_work(g->device);
  sn_reading *reading = submit(g, ids, last);
  while (reading) {
    bool runs_ahead = is_queued && g->count + 1 < g->limit;
    sn_reading *next = runs_ahead ? submit(g, last, last) : NULL;
    int32_t token = 0;
    sn_status status = sn_read_end(reading, &token, 1, SN_I32);
    if (status == SN_OK && runs_ahead && !next) return sn_last_status();
    if (status == SN_OK && token < 0) status = fail_not_finite(g, g->count);
    if (status != SN_OK || !deliver(g, token)) {
      if (next) sn_read_end(next, NULL, 0, SN_I32);
      return status;
    }
    reading = next ? next : submit(g, last, last);
  }
  return sn_last_status();
}

static sn_status check_options(const sn_generate_options *o) {
  if (!all_zero(o->reserved, sizeof o->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "generate: the reserved fields of the options must be zero");
  const struct {
    const char *name;
    double value, most;
  } numbers[] = {{"repetition_penalty", o->repetition_penalty, 1e6},
                 {"temperature", o->temperature, 1e6},
                 {"top_k", (double)o->top_k, INFINITY},
                 {"top_p", o->top_p, 1},
                 {"beams", (double)o->beams, MAX_BEAMS}};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (!(numbers[i].value >= 0 && numbers[i].value <= numbers[i].most))
      return sn_fail(SN_ERROR_ARGUMENT, "generate: %s is %g, expected 0 to %g", numbers[i].name, numbers[i].value,
                     numbers[i].most);
  if (o->beams > 1 && o->temperature > 0)
    return sn_fail(SN_ERROR_ARGUMENT,
                   "generate: beam search draws nothing, so it takes no temperature, top-k or top-p");
  return SN_OK;
}

static sn_status check_prompt(const sn_language_model_info *info, const int32_t *prompt, size_t length) {
  if (length == 0) return sn_fail(SN_ERROR_ARGUMENT, "generate: the prompt has no tokens");
  if (length > (size_t)info->context)
    return sn_fail(SN_ERROR_ARGUMENT, "generate: the prompt has %zu tokens, but the model's context is %" PRId64,
                   length, info->context);
  for (size_t i = 0; i < length; i++)
    if (prompt[i] < 0 || prompt[i] >= info->vocabulary)
      return sn_fail(SN_ERROR_INDEX,
                     "generate: token %zu of the prompt is %" PRId32 ", but the model has %" PRId64 " tokens", i,
                     prompt[i], info->vocabulary);
  return SN_OK;
}

static sn_tensor *seen_in(const generation *g, sn_tensor *ids) {
  sn_tensor *none = sn_zeros(g->device, SN_DIMS(1, g->model->info.vocabulary), SN_BOOL);
  return sn_state(sn_scatter(none, 1, ids, sn_ones(g->device, SN_SCALAR, SN_BOOL)));
}

/* Of a chunk that is not the last, only the cache is computed. */
static sn_status read_chunk(generation *g, const int32_t *ids) {
  sn_scope *scope = plain_scope();
  sn_status status =
      sn_check(decode(g->model, &g->past, sn_from_data(g->device, ids, SN_DIMS(1, PROMPT_CHUNK), SN_I32)));
  if (status == SN_OK) status = cache_evaluate(&g->past);
  sn_scope_end(scope);
  return status;
}

static sn_status run(generation *g, const int32_t *prompt, int64_t length) {
  /* The last new token is never fed back. */
  int64_t capacity = (length + (int64_t)(g->limit - g->count) - 1 + CAPACITY_STEP - 1) / CAPACITY_STEP * CAPACITY_STEP;
  sn_status status = cache_open(&g->past, g->model, capacity, length);
  double penalty = g->options.repetition_penalty;
  if (status == SN_OK && penalty != 0 && penalty != 1) {
    g->seen = seen_in(g, sn_from_data(g->device, prompt, SN_DIMS(1, length), SN_I32));
    status = sn_eval(&g->seen, 1);
  }
  for (; status == SN_OK && length > PROMPT_CHUNK; prompt += PROMPT_CHUNK, length -= PROMPT_CHUNK)
    status = read_chunk(g, prompt);
  if (status != SN_OK) return status;
  return (g->options.beams > 1 ? search_beams
                               : sample_tokens)(g, sn_from_data(g->device, prompt, SN_DIMS(1, length), SN_I32));
}

/* LongRoPE turns a long sequence by other frequencies than a short one. So when the text outgrows the short span, all
 * of it is read again. */
static sn_status run_across(generation *g, const int32_t *prompt, size_t length, size_t short_span) {
  if (g->options.beams > 1)
    return sn_fail(SN_ERROR_UNSUPPORTED,
                   "generate: beam search cannot go past position %zu, where this model changes its RoPE: ask for "
                   "fewer tokens",
                   short_span);
  size_t limit = g->limit;
  g->limit = short_span - length + 1;
  sn_status status = run(g, prompt, (int64_t)length);
  if (status != SN_OK || g->ended) return status;
  cache_close(&g->past);
  int32_t *text = malloc((length + g->count) * sizeof *text);
  if (!text) return sn_fail(SN_ERROR_MEMORY, "generate: out of host memory");
  memcpy(text, prompt, length * sizeof *text);
  memcpy(text + length, g->tokens, g->count * sizeof *text);
  g->limit = limit;
  status = run(g, text, (int64_t)(length + g->count));
  free(text);
  return status;
}

sn_status sn_generate(sn_module *model, const int32_t *prompt, size_t prompt_length, const sn_generate_options *options,
                      int32_t *tokens, size_t max_tokens, size_t *count) {
  if (count) *count = 0;
  if (!count || (!prompt && prompt_length) || (!tokens && max_tokens))
    return sn_fail(SN_ERROR_ARGUMENT, "generate: %s is NULL", !count ? "count" : !tokens ? "tokens" : "prompt");
  generation g = {decoder_of(model, "generate"), .options = options ? *options : (sn_generate_options){0}};
  if (!g.model || check_options(&g.options) != SN_OK || check_prompt(&g.model->info, prompt, prompt_length) != SN_OK)
    return sn_last_status();
  size_t room = (size_t)g.model->info.context - prompt_length + 1;
  g.limit = max_tokens < room ? max_tokens : room;
  if (g.limit == 0) return SN_OK;
  g.tokens = tokens;
  g.device = sn_device_of(g.model->like);
  sn_scope *scope = sn_scope_begin();
  size_t short_span = (size_t)g.model->rotations[0].short_span;
  sn_status status = prompt_length <= short_span && prompt_length + g.limit - 1 > short_span
                         ? run_across(&g, prompt, prompt_length, short_span)
                         : run(&g, prompt, (int64_t)prompt_length);
  sn_scope_end(scope);
  cache_close(&g.past);
  *count = g.count;
  return status;
}
