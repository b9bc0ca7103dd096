/* Beam search, with the rules of transformers: a finished sequence scores its mean log-probability, and the search
 * stops once `beams` have finished and the best live one's mean so far is no better than the worst of them. */
#include "language/generation.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  int32_t parent, token;
} choice;

typedef struct {
  generation *g;
  size_t width;  /* the most beams */
  size_t live;   /* how many there are now */
  size_t length; /* of each */
  choice *trail; /* [limit, width]: how each beam came from one of the step before */
  /* The live beams, best first, and the candidates for the next step. */
  float *scores, *candidate_scores;
  int64_t *parents, *tokens, *candidates;
  double *finished; /* the best `width` scores, best first */
  size_t finished_count;
  choice best;
  size_t best_length;
} search;

/* Enough that `width` are left if every end token is among them. */
static size_t most_candidates(const search *s) { return s->width * (size_t)(1 + s->g->model->info.end_token_count); }

static void finish(search *s, choice last, double score) {
  size_t at = s->finished_count;
  for (; at > 0 && s->finished[at - 1] < score; at--) s->finished[at] = s->finished[at - 1];
  s->finished[at] = score;
  if (s->finished_count < s->width) s->finished_count++;
  if (at > 0) return;
  s->best = last;
  s->best_length = s->length + 1;
}

static void select_beams(search *s, size_t count) {
  int64_t vocabulary = s->g->model->info.vocabulary;
  s->live = 0;
  for (size_t i = 0; i < count && s->live < s->width; i++) {
    choice next = {(int32_t)(s->candidates[i] / vocabulary), (int32_t)(s->candidates[i] % vocabulary)};
    if (is_end(s->g, next.token) || s->length + 1 == s->g->limit) {
      if (i < s->width) finish(s, next, s->candidate_scores[i] / (double)(s->length + 1));
      continue;
    }
    s->trail[s->length * s->width + s->live] = next;
    s->parents[s->live] = next.parent;
    s->tokens[s->live] = next.token;
    s->scores[s->live++] = s->candidate_scores[i];
  }
  s->length++;
  if (s->live && s->finished_count == s->width && s->scores[0] / (double)s->length <= s->finished[s->width - 1])
    s->live = 0;
}

static sn_status extend(search *s, sn_tensor *ids) {
  generation *g = s->g;
  sn_tensor *gains = penalized(g, sn_log_softmax(decode(g->model, &g->past, ids), 1));
  sn_tensor *totals = sn_add(gains, sn_from_data(g->device, s->scores, SN_DIMS((int64_t)s->live, 1), SN_F32));
  size_t count = s->live * (size_t)g->model->info.vocabulary;
  if (count > most_candidates(s)) count = most_candidates(s);
  sn_tensor *best[2];
  best[0] = sn_topk(sn_reshape(totals, SN_DIMS(-1)), 0, (int64_t)count, true, &best[1]);
  if (sn_eval(best, 2) != SN_OK || sn_read(best[0], s->candidate_scores, count, SN_F32) != SN_OK ||
      sn_read(best[1], s->candidates, count, SN_I64) != SN_OK)
    return sn_last_status();
  if (!isfinite(s->candidate_scores[0])) return fail_not_finite(g, s->length);
  select_beams(s, count);
  return SN_OK;
}

/* Gives each beam the state of its parent, and extends it by its token. */
static sn_status follow(search *s) {
  generation *g = s->g;
  sn_tensor *parents = sn_from_data(g->device, s->parents, SN_DIMS((int64_t)s->live), SN_I64);
  sn_tensor *tokens = sn_from_data(g->device, s->tokens, SN_DIMS((int64_t)s->live, 1), SN_I64);
  sn_status status = cache_reorder(&g->past, parents);
  if (status == SN_OK && g->seen)
    status = sn_variable_reset(g->seen, seen_with(g, sn_index_select(g->seen, 0, parents), tokens));
  return status == SN_OK ? extend(s, tokens) : status;
}

static sn_status run(search *s, sn_tensor *ids) {
  while (s->live) {
    sn_scope *scope = plain_scope();
    sn_status status = s->length ? follow(s) : extend(s, ids);
    sn_scope_end(scope);
    if (status != SN_OK) return status;
  }
  int32_t *tokens = s->g->tokens;
  choice at = s->best;
  for (size_t i = s->best_length; i-- > 0;) {
    tokens[i] = at.token;
    if (i) at = s->trail[(i - 1) * s->width + (size_t)at.parent];
  }
  for (size_t i = 0; i < s->best_length && deliver(s->g, tokens[i]);) i++;
  return SN_OK;
}

sn_status search_beams(generation *g, sn_tensor *ids) {
  search s = {.g = g, .width = (size_t)g->options.beams, .live = 1};
  s.trail = calloc(g->limit * s.width, sizeof *s.trail);
  s.scores = calloc(s.width + most_candidates(&s), sizeof *s.scores);
  s.parents = calloc(2 * s.width + most_candidates(&s), sizeof *s.parents);
  s.finished = calloc(s.width + 1, sizeof *s.finished);
  sn_status status;
  if (s.trail && s.scores && s.parents && s.finished) {
    s.candidate_scores = s.scores + s.width;
    s.tokens = s.parents + s.width;
    s.candidates = s.tokens + s.width;
    status = run(&s, ids);
  } else {
    status = sn_fail(SN_ERROR_MEMORY, "generate: out of host memory for %zu beams", s.width);
  }
  free(s.trail);
  free(s.scores);
  free(s.parents);
  free(s.finished);
  return status;
}
