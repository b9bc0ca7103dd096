/* Beam search, with the rules of transformers: a finished sequence scores its mean log-probability, and the search
 * stops once `beams` have finished and the best live one's mean so far is no better than the worst of them. The beams
 * are texts of one cache, and share the pages of what they have in common. */
#include "language/beams.h"

#include "language/engine/scheduler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  paged_cache cache;
  const sn_generate_options *options;
  size_t prompt_length, limit;
  size_t width;  /* the most beams */
  size_t live;   /* how many there are now */
  size_t length; /* of each, without the prompt */
  /* The live beams, best first, and the candidates for the next step. */
  sequence *beams, *successors;
  float *scores, *candidate_scores;
  int64_t *candidates;
  double *finished; /* the best `width` scores, best first */
  size_t finished_count;
  int32_t *best;
  size_t best_length;
} search;

/* Enough that `width` are left if every end token is among them. */
static size_t most_candidates(const search *s) { return s->width * (size_t)(1 + s->cache.model->info.end_token_count); }

static void finish(search *s, const sequence *parent, int32_t token, double score) {
  size_t at = s->finished_count;
  for (; at > 0 && s->finished[at - 1] < score; at--) s->finished[at] = s->finished[at - 1];
  s->finished[at] = score;
  if (s->finished_count < s->width) s->finished_count++;
  if (at > 0) return;
  memcpy(s->best, parent->tokens + s->prompt_length, s->length * sizeof *s->best);
  s->best[s->length] = token;
  s->best_length = s->length + 1;
}

static sn_status select_beams(search *s, size_t count) {
  int64_t vocabulary = s->cache.model->info.vocabulary;
  size_t live = 0;
  for (size_t i = 0; i < count && live < s->width; i++) {
    const sequence *parent = &s->beams[s->candidates[i] / vocabulary];
    int32_t token = (int32_t)(s->candidates[i] % vocabulary);
    if ((!s->options->ignore_end && is_end_token(s->cache.model, token)) || s->length + 1 == s->limit) {
      if (i < s->width) finish(s, parent, token, s->candidate_scores[i] / (double)(s->length + 1));
      continue;
    }
    if (sequence_fork(&s->cache, parent, &s->successors[live]) != SN_OK ||
        sequence_append(&s->successors[live], &token, 1) != SN_OK)
      return sn_last_status();
    s->scores[live++] = s->candidate_scores[i];
  }
  for (size_t i = 0; i < s->width; i++) {
    sequence_free(&s->cache, &s->beams[i]);
    s->beams[i] = s->successors[i];
    s->successors[i] = (sequence){0};
  }
  s->length++;
  bool is_beaten =
      live && s->finished_count == s->width && s->scores[0] / (double)s->length <= s->finished[s->width - 1];
  s->live = is_beaten ? 0 : live;
  return SN_OK;
}

static sn_status find_logits(search *s, sn_tensor **logits) {
  if (!s->length) return engine_read_text(&s->cache, s->beams, NULL, logits);
  step_row rows[MAX_BATCH];
  for (size_t i = 0; i < s->live; i++) {
    rows[i] = (step_row){&s->beams[i], 1};
    if (sequence_reserve(&s->cache, &s->beams[i], 1) != SN_OK) return sn_last_status();
  }
  return engine_record_step(&s->cache, &(step_batch){rows, s->live, s->live, NULL}, logits);
}

static sn_status extend(search *s, const sampler *penalties) {
  sn_tensor *logits = NULL, *best[2];
  if (find_logits(s, &logits) != SN_OK) return sn_last_status();
  sn_tensor *gains = sampler_adjust(penalties, sn_log_softmax(logits, 1));
  sn_tensor *totals = sn_add(gains, sn_from_data(s->cache.device, s->scores, SN_DIMS((int64_t)s->live, 1), SN_F32));
  size_t count = s->live * (size_t)s->cache.model->info.vocabulary;
  if (count > most_candidates(s)) count = most_candidates(s);
  best[0] = sn_topk(sn_reshape(totals, SN_DIMS(-1)), 0, (int64_t)count, true, &best[1]);
  if (sn_eval(best, 2) != SN_OK || sn_read(best[0], s->candidate_scores, count, SN_F32) != SN_OK ||
      sn_read(best[1], s->candidates, count, SN_I64) != SN_OK)
    return sn_last_status();
  if (!isfinite(s->candidate_scores[0]))
    return fail_not_finite(s->cache.model, penalties->rows->how, s->length, "generate");
  return select_beams(s, count);
}

static sn_status run(search *s) {
  const sn_sampling how = {.repetition_penalty = s->options->repetition_penalty};
  sampler_row rows[MAX_BATCH];
  for (size_t i = 0; i < s->width; i++) rows[i] = (sampler_row){&how, &s->beams[i], s->prompt_length};
  sn_status status = SN_OK;
  while (s->live && status == SN_OK) {
    sampler penalties;
    status = sampler_open(&penalties, s->cache.model, rows, s->live, s->live);
    sn_scope *scope = plain_scope();
    if (status == SN_OK) status = extend(s, &penalties);
    sn_scope_end(scope);
    sampler_close(&penalties);
  }
  return status;
}

sn_status search_beams(const decoder *model, const int32_t *prompt, size_t length, const sn_generate_options *options,
                       int32_t *tokens, size_t limit, size_t *count) {
  if (is_long_text(model, length) != is_long_text(model, length + limit - 1))
    return sn_fail(SN_ERROR_UNSUPPORTED,
                   "generate: beam search cannot go past position %zu, where this model changes its RoPE: ask for "
                   "fewer tokens",
                   (size_t)model->rotations[0].short_span);
  search s = {.options = options, .prompt_length = length, .limit = limit, .width = (size_t)options->beams, .live = 1};
  s.best = tokens;
  paged_open(&s.cache, model,
             (cache_settings){.budget = SIZE_MAX,
                              .texts = options->beams,
                              .chunk = usual_chunk(model),
                              .first_tokens = (int64_t)(pages_for(length) + 2 * s.width) * PAGE_TOKENS});
  s.beams = calloc(2 * s.width, sizeof *s.beams);
  s.scores = calloc(s.width + most_candidates(&s), sizeof *s.scores);
  s.candidates = calloc(most_candidates(&s), sizeof *s.candidates);
  s.finished = calloc(s.width + 1, sizeof *s.finished);
  sn_status status;
  if (s.beams && s.scores && s.candidates && s.finished) {
    s.successors = s.beams + s.width;
    s.candidate_scores = s.scores + s.width;
    status = sequence_append(s.beams, prompt, length);
    if (status == SN_OK) status = run(&s);
  } else {
    status = sn_fail(SN_ERROR_MEMORY, "generate: out of host memory for %zu beams", s.width);
  }
  for (size_t i = 0; s.beams && i < 2 * s.width; i++) sequence_free(NULL, &s.beams[i]);
  paged_clear(&s.cache);
  free(s.beams);
  free(s.scores);
  free(s.candidates);
  free(s.finished);
  for (bool wanted = status == SN_OK; wanted && *count < s.best_length; ++*count)
    wanted = !options->on_token || options->on_token(tokens[*count], options->context);
  return status;
}
