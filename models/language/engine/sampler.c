/* A draw turns the weights into whole numbers of tickets, sums them up and finds the ticket that a random fraction
 * points to. The sums are exact, so a forbidden token is never drawn. The fractions come from the host, by the row's
 * seed and position, and the way of drawing depends only on the row's settings. So a row is not affected by the others.
 *
 * Top-p needs no sort. A token is in the nucleus if the likelier ones weigh less than p, which one pass can test for
 * several tokens at once. So a row draws a few from the whole distribution, and takes the first that passes. Each does
 * with a chance of at least p, and there are so many that all fail less often than an f32 probability could show. */
#include "language/engine/sampler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { FRACTION_BITS = 24, DRAW_STEP = 8, MOST_DRAWS = 32 };
#define TOP_TICKETS 0x1p32

sn_status engine_check_token_ids(const int32_t *tokens, size_t count, int64_t vocabulary, const char *call,
                                 const char *what) {
  if (count && !tokens) return sn_fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", call, what);
  for (size_t i = 0; i < count; i++)
    if (tokens[i] < 0 || tokens[i] >= vocabulary)
      return sn_fail(SN_ERROR_INDEX, "%s: token %zu of %s is %" PRId32 ", but the model has %" PRId64 " tokens", call,
                     i, what, tokens[i], vocabulary);
  return SN_OK;
}

sn_status engine_check_sampling(const sn_sampling *how, int64_t vocabulary, const char *call) {
  if (!all_zero(how->reserved, sizeof how->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the reserved fields of the sampling must be zero", call);
  const struct {
    const char *name;
    double value, least, most;
  } numbers[] = {{"repetition_penalty", how->repetition_penalty, 0, 1e6},
                 {"presence_penalty", how->presence_penalty, -1e6, 1e6},
                 {"frequency_penalty", how->frequency_penalty, -1e6, 1e6},
                 {"temperature", how->temperature, 0, 1e6},
                 {"top_k", (double)how->top_k, 0, INFINITY},
                 {"top_p", how->top_p, 0, 1},
                 {"min_p", how->min_p, 0, 1}};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (!(numbers[i].value >= numbers[i].least && numbers[i].value <= numbers[i].most))
      return sn_fail(SN_ERROR_ARGUMENT, "%s: %s is %g, expected %g to %g", call, numbers[i].name, numbers[i].value,
                     numbers[i].least, numbers[i].most);
  if (how->seed && !how->has_seed)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: there is a seed, but has_seed is not set", call);
  if (how->bias_count && !how->bias) return sn_fail(SN_ERROR_ARGUMENT, "%s: the bias is NULL", call);
  for (const sn_token_value *one = how->bias; how->bias_count && one < how->bias + how->bias_count; one++) {
    if (one->token < 0 || one->token >= vocabulary)
      return sn_fail(SN_ERROR_INDEX, "%s: the bias names token %" PRId32 ", but the model has %" PRId64 " tokens", call,
                     one->token, vocabulary);
    if (!(one->value < INFINITY))
      return sn_fail(SN_ERROR_ARGUMENT, "%s: the bias of token %" PRId32 " is %g, expected a number or -infinity", call,
                     one->token, one->value);
  }
  return engine_check_token_ids(how->allowed, how->allowed_count, vocabulary, call, "the allowed list");
}

sn_status engine_settle_seed(sn_sampling *how, sn_device *device, sn_generator *generator) {
  if (how->has_seed || how->temperature == 0) return SN_OK;
  sn_scope *scope = plain_scope();
  double parts[3] = {0};
  sn_status status = sn_read(sn_uniform(device, SN_DIMS(3), 0, 1, SN_F32, generator), parts, 3, SN_F64);
  how->seed = 0;
  for (int i = 0; i < 3; i++) how->seed = how->seed << 21 | (uint64_t)(parts[i] * 0x1p21);
  sn_scope_end(scope);
  how->has_seed = true;
  return status;
}

sn_status fail_not_finite(const decoder *model, const sn_sampling *how, size_t position, const char *call) {
  return sn_fail(SN_ERROR_ARGUMENT, "%s: the logits of new token %zu are not finite: %s%s", call, position + 1,
                 how->bias_count ? "every token may be forbidden, or " : "",
                 dtype_of(model) == SN_F16 ? "f16 may be too narrow for this model; try bf16 or f32"
                                           : "the weights may be damaged");
}

static const sampler_row *row_at(const sampler *self, size_t i) {
  return &self->rows[i < self->count ? i : self->count - 1];
}

/* How many draws from the whole distribution top-p needs. */
static double draws_for(const sn_sampling *how) {
  if (how->top_p == 0 || how->top_p == 1) return 1;
  return DRAW_STEP * ceil(-FRACTION_BITS * M_LN2 / log1p(-how->top_p) / DRAW_STEP);
}

/* What a row's settings come to. */
typedef enum {
  REPETITION,
  PRESENCE,
  FREQUENCY,
  TEMPERATURE,
  TOP_P,
  MIN_P,
  RANKS, /* how many of the likeliest it draws from; 0 if it needs no ranking */
  DRAWS, /* how many tokens it draws without a ranking */
  GREEDY
} setting;

static double setting_of(const sampler *self, size_t row, setting which) {
  const sn_sampling *how = row_at(self, row)->how;
  bool draws = how->temperature > 0, cuts = how->top_k && how->top_k < self->vocabulary;
  switch (which) {
  case REPETITION: return how->repetition_penalty != 0 ? how->repetition_penalty : 1;
  case PRESENCE: return how->presence_penalty;
  case FREQUENCY: return how->frequency_penalty;
  case TEMPERATURE: return draws ? fmax(how->temperature, 1e-30) : 1;
  case TOP_P: return how->top_p > 0 && how->top_p < 1 ? fmax(how->top_p, 1e-30) : 2;
  case MIN_P: return how->min_p;
  case RANKS:
    return !draws ? 0 : cuts ? (double)how->top_k : draws_for(how) > MOST_DRAWS ? (double)self->vocabulary : 0;
  case DRAWS: return !draws || cuts || draws_for(how) > MOST_DRAWS ? 0 : draws_for(how);
  default: return !draws;
  }
}

static bool all_are(const sampler *self, setting which, double value) {
  for (size_t i = 0; i < self->count; i++)
    if (setting_of(self, i, which) != value) return false;
  return true;
}

static int64_t greatest(const sampler *self, setting which) {
  double most = 0;
  for (size_t i = 0; i < self->count; i++) most = fmax(most, setting_of(self, i, which));
  return (int64_t)most;
}

/* f32 [padded, 1], or a run-time scalar if the rows agree. */
static sn_tensor *column_of(const sampler *self, setting which) {
  double first = setting_of(self, 0, which);
  if (all_are(self, which, first)) return sn_full(self->device, SN_SCALAR, first, SN_F32);
  float values[MAX_BATCH];
  for (size_t i = 0; i < self->padded; i++) values[i] = (float)setting_of(self, i, which);
  return sn_from_data(self->device, values, SN_DIMS((int64_t)self->padded, 1), SN_F32);
}

/* Values for some places of [padded, vocabulary]. The places of a row are distinct. */
typedef struct {
  int64_t *places;
  float *values;
  size_t count;
  float *row; /* [vocabulary], and zero between rows */
} entries;

static void move_to_entries(entries *list, size_t row, int64_t vocabulary, int32_t token) {
  if (list->row[token] == 0) return;
  list->places[list->count] = (int64_t)row * vocabulary + token;
  list->values[list->count++] = list->row[token];
  list->row[token] = 0;
}

/* Empties the list. */
static sn_tensor *spread(const sampler *self, entries *list) {
  sn_dims count = SN_DIMS((int64_t)list->count);
  list->count = 0;
  sn_tensor *zeros = sn_zeros(self->device, SN_DIMS((int64_t)self->padded * self->vocabulary), SN_F32);
  sn_tensor *all = sn_index_assign(zeros, 0, sn_from_data(self->device, list->places, count, SN_I64),
                                   sn_from_data(self->device, list->values, count, SN_F32));
  return sn_reshape(all, SN_DIMS((int64_t)self->padded, self->vocabulary));
}

static sn_tensor *counts_of(const sampler *self, entries *list) {
  for (size_t i = 0; i < self->count; i++) {
    const sequence *text = self->rows[i].text;
    for (size_t at = 0; at < text->length; at++) {
      float *count = &list->row[text->tokens[at]];
      *count = at < self->rows[i].reply_start ? 0.5F : *count + 1;
    }
    for (size_t at = 0; at < text->length; at++) move_to_entries(list, i, self->vocabulary, text->tokens[at]);
  }
  return spread(self, list);
}

static sn_tensor *bias_of(const sampler *self, entries *list) {
  bool restricted[MAX_BATCH] = {false};
  for (size_t i = 0; i < self->count; i++) {
    const sn_sampling *how = self->rows[i].how;
    for (size_t n = 0; n < how->bias_count; n++) list->row[how->bias[n].token] += how->bias[n].value;
    for (size_t n = 0; n < how->bias_count; n++) move_to_entries(list, i, self->vocabulary, how->bias[n].token);
  }
  sn_tensor *bias = spread(self, list);
  for (size_t i = 0; i < self->count; i++) {
    const sn_sampling *how = self->rows[i].how;
    restricted[i] = how->allowed_count > 0;
    for (size_t n = 0; n < how->allowed_count; n++) list->row[how->allowed[n]] = 1;
    for (size_t n = 0; n < how->allowed_count; n++) move_to_entries(list, i, self->vocabulary, how->allowed[n]);
  }
  if (!list->count) return bias;
  sn_tensor *rows = sn_from_data(self->device, restricted, SN_DIMS((int64_t)self->padded, 1), SN_BOOL);
  return sn_masked_fill(bias, sn_logical_and(rows, sn_equal_scalar(spread(self, list), 0)), -INFINITY);
}

static sn_status make_tables(sampler *self, bool biased, bool penalized, size_t most) {
  entries list = {malloc(most * sizeof(int64_t)), malloc(most * sizeof(float)),
                  .row = calloc((size_t)self->vocabulary, sizeof(float))};
  sn_status status = SN_OK;
  if (list.places && list.values && list.row) {
    sn_scope *scope = plain_scope();
    if (biased) self->bias = sn_keep(bias_of(self, &list));
    if (penalized) self->counts = sn_keep(sn_state(counts_of(self, &list)));
    sn_scope_end(scope);
    if (biased) status = sn_eval(&self->bias, 1);
    if (penalized && status == SN_OK) status = sn_eval(&self->counts, 1);
  } else {
    status = sn_fail(SN_ERROR_MEMORY, "out of host memory for sampling");
  }
  free(list.places);
  free(list.values);
  free(list.row);
  return status;
}

sn_status sampler_open(sampler *self, const decoder *model, const sampler_row *rows, size_t count, size_t padded) {
  *self = (sampler){sn_device_of(model->like), model->info.vocabulary, rows, count, .padded = padded};
  size_t listed = 0, tokens = 0;
  for (size_t i = 0; i < count; i++) {
    listed += rows[i].how->bias_count + rows[i].how->allowed_count;
    tokens += rows[i].text->length;
  }
  bool penalized = !all_are(self, REPETITION, 1) || !all_are(self, PRESENCE, 0) || !all_are(self, FREQUENCY, 0);
  return listed || penalized ? make_tables(self, listed > 0, penalized, listed + tokens + 1) : SN_OK;
}

void sampler_close(sampler *self) {
  sn_release(self->bias);
  sn_release(self->counts);
  *self = (sampler){0};
}

sn_tensor *sampler_adjust(const sampler *self, sn_tensor *scores) {
  if (self->bias) scores = sn_add(scores, self->bias);
  if (!self->counts) return scores;
  if (!all_are(self, REPETITION, 1)) {
    sn_tensor *penalty = column_of(self, REPETITION);
    sn_tensor *lowered = sn_where(sn_less_scalar(scores, 0), sn_mul(scores, penalty), sn_div(scores, penalty));
    scores = sn_where(sn_greater_scalar(self->counts, 0), lowered, scores);
  }
  if (all_are(self, PRESENCE, 0) && all_are(self, FREQUENCY, 0)) return scores;
  sn_tensor *times = sn_floor(self->counts);
  sn_tensor *cost = sn_add(column_of(self, PRESENCE), sn_mul(times, column_of(self, FREQUENCY)));
  return sn_where(sn_greater_scalar(times, 0), sn_sub(scores, cost), scores);
}

/* In [0, 1), as [padded, draws] or a scalar. */
static sn_tensor *fractions(const sampler *self, int64_t draws) {
  size_t count = self->padded * (size_t)draws;
  float *values = malloc((count + 1) * sizeof *values);
  if (!values) return sn_error(SN_ERROR_MEMORY, "out of host memory for sampling");
  for (size_t i = 0; i < count; i++) {
    const sampler_row *row = row_at(self, i / (size_t)draws);
    size_t position = row->text->cached > row->text->length ? row->text->cached : row->text->length;
    uint64_t bits = scramble(scramble(row->how->seed) + position * MOST_DRAWS + i % (size_t)draws);
    values[i] = ldexpf((float)(bits >> (64 - FRACTION_BITS)), -FRACTION_BITS);
  }
  sn_tensor *result = count == 1 ? sn_full(self->device, SN_DIMS(1, 1), values[0], SN_F32)
                                 : sn_from_data(self->device, values, SN_DIMS((int64_t)self->padded, draws), SN_F32);
  free(values);
  return result;
}

/* What a choice is made from. All but the logits are [padded, 1]. */
typedef struct {
  sn_tensor *logits, *top, *broken;
} offer;

/* With the greatest at 1, a tiny temperature overflows only toward a weight of 0. */
static sn_tensor *weights_of(const sampler *self, const offer *from, sn_tensor *logits) {
  return sn_masked_fill(sn_exp(sn_div(sn_sub(logits, from->top), column_of(self, TEMPERATURE))), from->broken, 0);
}

static sn_tensor *tickets_of(sn_tensor *weights) { return sn_cast(sn_mul_scalar(weights, TOP_TICKETS), SN_I64); }

/* The places [padded, draws] of random tickets below `total` [padded, 1], among the running sums `ends`. */
static sn_tensor *draw(const sampler *self, sn_tensor *ends, sn_tensor *total, int64_t draws) {
  sn_tensor *tickets = sn_cast(sn_mul(sn_cast(total, SN_F32), fractions(self, draws)), SN_I64);
  tickets = sn_minimum(tickets, sn_sub_scalar(total, 1));
  sn_tensor *passed = sn_sum(sn_less_equal(sn_unsqueeze(ends, 1), sn_unsqueeze(tickets, 2)), SN_DIMS(2), false);
  return sn_clamp(passed, 0, (double)(sn_size(ends, 1) - 1));
}

/* In order, each cut keeps a start of the list. */
static sn_tensor *draw_from_ranking(const sampler *self, const offer *from, int64_t ranks) {
  sn_tensor *ranking, *weights = weights_of(self, from, sn_topk(from->logits, 1, ranks, true, &ranking));
  if (!all_are(self, RANKS, (double)ranks)) {
    sn_tensor *places = sn_arange(self->device, 0, (double)ranks, 1, SN_F32);
    weights = sn_masked_fill(weights, sn_greater_equal(places, column_of(self, RANKS)), 0);
  }
  sn_tensor *tickets = tickets_of(weights), *ends = sn_cumsum(tickets, 1, false, true);
  sn_tensor *total = sn_slice(ends, 1, ranks - 1, ranks, 1);
  if (!all_are(self, TOP_P, 2) || !all_are(self, MIN_P, 0)) {
    sn_tensor *likelier = sn_cast(sn_sub(ends, tickets), SN_F32);
    sn_tensor *cut = sn_logical_or(sn_greater_equal(likelier, sn_mul(sn_cast(total, SN_F32), column_of(self, TOP_P))),
                                   sn_less(weights, column_of(self, MIN_P)));
    total = sn_max(sn_masked_fill(ends, cut, 0), SN_DIMS(1), true);
  }
  return sn_gather(ranking, 1, draw(self, ends, total, 1));
}

static sn_tensor *draw_from_all(const sampler *self, const offer *from, int64_t draws) {
  sn_tensor *weights = weights_of(self, from, from->logits), *kept = weights;
  bool has_floor = !all_are(self, MIN_P, 0);
  if (has_floor) kept = sn_masked_fill(weights, sn_less(weights, column_of(self, MIN_P)), 0);
  /* A sum, rather than the last of the running sums, since it needs no kernel of its own. */
  sn_tensor *tickets = tickets_of(kept), *total = sn_sum(tickets, SN_DIMS(1), true);
  sn_tensor *drawn = draw(self, sn_cumsum(tickets, 1, false, true), total, draws);
  if (draws == 1) return drawn;
  sn_tensor *no_likelier =
      sn_less_equal(sn_unsqueeze(from->logits, 1), sn_unsqueeze(sn_gather(from->logits, 1, drawn), 2));
  sn_tensor *likelier = sn_sum(
      sn_where(no_likelier, sn_zeros(self->device, SN_SCALAR, SN_F32), sn_unsqueeze(weights, 1)), SN_DIMS(2), false);
  sn_tensor *whole = has_floor ? sn_sum(weights, SN_DIMS(1), true) : sn_div_scalar(sn_cast(total, SN_F32), TOP_TICKETS);
  sn_tensor *fails = sn_greater_equal(likelier, sn_mul(whole, column_of(self, TOP_P)));
  /* The first that passes, in one reduction: each token is the last digit of a number that begins with its turn. */
  sn_tensor *turns = sn_masked_fill(sn_expand(sn_arange(self->device, 0, (double)draws, 1, SN_I64), sn_shape(drawn)),
                                    fails, (double)draws);
  sn_tensor *numbers = sn_add(sn_mul_scalar(turns, (double)self->vocabulary), drawn);
  return sn_remainder_scalar(sn_min(numbers, SN_DIMS(1), true), (double)self->vocabulary);
}

/* `chosen` for the rows that have the setting, and `others` (optional) for the rest. */
static sn_tensor *merged(const sampler *self, setting which, sn_tensor *chosen, sn_tensor *others) {
  return others ? sn_where(sn_greater_scalar(column_of(self, which), 0), chosen, others) : chosen;
}

sn_tensor *sampler_choose(sampler *self, sn_tensor *logits, sn_tensor **broken) {
  offer from = {.logits = sampler_adjust(self, logits)};
  /* Before the choice, which can then join its kernel. */
  from.top = sn_max(from.logits, SN_DIMS(1), true);
  *broken = from.broken = sn_logical_not(sn_isfinite(from.top));
  sn_tensor *tokens = greatest(self, GREEDY) ? sn_argmax(from.logits, 1, true) : NULL;
  int64_t ranks = greatest(self, RANKS), draws = greatest(self, DRAWS);
  if (ranks) tokens = merged(self, RANKS, draw_from_ranking(self, &from, ranks), tokens);
  if (draws) tokens = merged(self, DRAWS, draw_from_all(self, &from, draws), tokens);
  if (!self->counts) return tokens;
  sn_tensor *is_chosen = sn_equal(sn_arange(self->device, 0, (double)self->vocabulary, 1, SN_I64), tokens);
  sn_status status = sn_assign(self->counts, sn_add(self->counts, sn_cast(is_chosen, SN_F32)));
  return status == SN_OK ? tokens : sn_last_error_tensor();
}
