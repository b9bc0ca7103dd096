/* sn_generate is an engine with one request. */
#include "language/beams.h"
#include "language/engine/scheduler.h"

#include <inttypes.h>

enum {
  CAPACITY_STEP = 64,       /* requests of about one length share their plans */
  CUDA_CAPACITY_STEP = 512, /* and there also their memory, of which a new size costs as much as a whole prompt */
  EXPECTED_TOKENS = 256,    /* the cache starts with room for so many new ones */
};

typedef struct {
  const sn_generate_options *options;
  int32_t *tokens;
  size_t count;
  bool ended;
  sn_status status;
  char error[512];
} progress;

static void take_token(const sn_request_event *event, void *context) {
  progress *p = context;
  p->ended = event->finish != SN_FINISH_NONE;
  if (event->token < 0) {
    p->status = event->status;
    (void)snprintf(p->error, sizeof p->error, "%s", event->error);
    return;
  }
  p->tokens[p->count++] = event->token;
  if (p->options->on_token && !p->options->on_token(event->token, p->options->context)) p->ended = true;
}

static int64_t capacity_for(const decoder *model, size_t prompt_length, size_t new_tokens) {
  int64_t step = runs_on_cuda(model) ? CUDA_CAPACITY_STEP : CAPACITY_STEP;
  return ((int64_t)(prompt_length + new_tokens - 1) + step - 1) / step * step;
}

static sn_status run_alone(const decoder *model, const int32_t *prompt, size_t length, sn_request_options *wanted,
                           progress *p) {
  size_t limit = wanted->max_tokens;
  cache_settings settings = {.budget = SIZE_MAX,
                             .texts = 1,
                             .chunk = usual_chunk(model),
                             .first_tokens =
                                 capacity_for(model, length, limit < EXPECTED_TOKENS ? limit : EXPECTED_TOKENS),
                             .most_tokens = capacity_for(model, length, limit)};
  if (engine_settle_seed(&wanted->sampling, sn_device_of(model->like), p->options->generator) != SN_OK)
    return sn_last_status();
  scheduler *engine = scheduler_new(model->root, settings, NULL, "generate");
  queued_request *only = engine ? queued_request_new(engine, prompt, length, wanted) : NULL;
  if (!only) p->status = sn_last_status();
  while (only && !p->ended) scheduler_step(engine);
  if (only) queued_request_abandon(only);
  scheduler_free(engine);
  return only && p->status != SN_OK ? sn_fail(p->status, "%s", p->error) : p->status;
}

static sn_status check_options(const sn_generate_options *o) {
  if (!all_zero(o->reserved, sizeof o->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "generate: the reserved fields of the options must be zero");
  if (o->beams < 0 || o->beams > MAX_BATCH)
    return sn_fail(SN_ERROR_ARGUMENT, "generate: beams is %" PRId64 ", expected 0 to %d", o->beams, MAX_BATCH);
  if (o->beams > 1 && o->temperature > 0)
    return sn_fail(SN_ERROR_ARGUMENT,
                   "generate: beam search draws nothing, so it takes no temperature, top-k or top-p");
  return SN_OK;
}

sn_status sn_generate(sn_module *model, const int32_t *prompt, size_t prompt_length, const sn_generate_options *options,
                      int32_t *tokens, size_t max_tokens, size_t *count) {
  if (count) *count = 0;
  if (!count || (!prompt && prompt_length) || (!tokens && max_tokens))
    return sn_fail(SN_ERROR_ARGUMENT, "generate: %s is NULL", !count ? "count" : !tokens ? "tokens" : "prompt");
  const sn_generate_options o = options ? *options : (sn_generate_options){0};
  progress p = {&o, .tokens = tokens};
  sn_request_options wanted = {.sampling = {.repetition_penalty = o.repetition_penalty,
                                            .temperature = o.temperature,
                                            .top_k = o.top_k,
                                            .top_p = o.top_p,
                                            .min_p = o.min_p},
                               .ignore_end = o.ignore_end,
                               .on_event = take_token,
                               .context = &p};
  const decoder *network = decoder_of(model, "generate");
  if (!network || engine_check_sampling(&wanted.sampling, network->info.vocabulary, "generate") != SN_OK ||
      check_options(&o) != SN_OK || engine_check_prompt(&network->info, prompt, prompt_length, "generate") != SN_OK)
    return sn_last_status();
  size_t room = (size_t)network->info.context - prompt_length + 1;
  wanted.max_tokens = max_tokens < room ? max_tokens : room;
  if (wanted.max_tokens == 0) return SN_OK;
  if (o.beams > 1) return search_beams(network, prompt, prompt_length, &o, tokens, wanted.max_tokens, count);
  sn_status status = run_alone(network, prompt, prompt_length, &wanted, &p);
  *count = p.count;
  return status;
}
