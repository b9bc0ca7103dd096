#include "serve/request.h"

#include "text.h"
#include "text/json.h"

#include <math.h>
#include <stdlib.h>

static void read_stops(api_request *q, field_reader *r) {
  json_t *given = take_field(r, "stop");
  size_t count = json_is_array(given) ? json_array_size(given) : given != NULL;
  for (size_t i = 0; i < count; i++) {
    json_t *stop = json_is_array(given) ? json_array_get(given, i) : given;
    size_t size = json_string_length(stop);
    if (i == MOST_STOPS || size == 0 || size > LONGEST_STOP || strlen(json_string_value(stop)) < size) {
      refuse_field(r, "stop", "must be up to %d strings of 1 to %d bytes", MOST_STOPS, LONGEST_STOP);
      return;
    }
    if (!(q->stops[i] = strdup(json_string_value(stop)))) refuse(r->error, 503, "", "out of memory");
  }
  q->options.stop_strings = (const char *const *)q->stops;
  q->options.stop_string_count = count;
}

static void read_bias(api_request *q, field_reader *r) {
  enum { MOST_BIASES = 4096, BAN = -100 };
  json_t *given = inner_fields(r, take_field(r, "logit_bias"), "logit_bias").object;
  size_t count = json_object_size(given);
  if (count > MOST_BIASES) refuse_field(r, "logit_bias", "has more than the limit of %d tokens", MOST_BIASES);
  if (!count || r->error->status) return;
  sn_token_value *next = q->bias = calloc(count, sizeof *next);
  if (!next) refuse(r->error, 503, "", "out of memory");
  for (void *member = json_object_iter(given); next && member; member = json_object_iter_next(given, member)) {
    const char *key = json_object_iter_key(member);
    json_t *value = json_object_iter_value(member);
    char *end;
    unsigned long long token = strtoull(key, &end, 10);
    double bias = json_number_value(value);
    if (end == key || *end || token >= q->model->vocabulary || !json_is_number(value) || fabs(bias) > -BAN) {
      refuse_field(r, "logit_bias", "must map token ids below %zu to numbers from -100 to 100", q->model->vocabulary);
      return;
    }
    *next++ = (sn_token_value){(int32_t)token, bias == BAN ? -INFINITY : (float)bias};
  }
  q->options.sampling.bias = q->bias;
  q->options.sampling.bias_count = count;
}

/* What the request leaves open is as the model's files say, which is greedy unless the request only makes sense with
 * draws. */
static void read_sampling(api_request *q, field_reader *r) {
  sn_sampling *s = &q->options.sampling;
  *s = q->model->usual;
  json_t *seed = json_object_get(r->object, "seed");
  s->has_seed = seed && !json_is_null(seed);
  s->seed = (uint64_t)take_whole(r, "seed", 0, INT64_MIN, INT64_MAX);
  double top_p = take_real(r, "top_p", -1, 0, 1), min_p = take_real(r, "min_p", -1, 0, 1);
  int64_t top_k = take_whole(r, "top_k", -2, -1, INT32_MAX);
  if (top_p >= 0) s->top_p = top_p > 0 ? top_p : 1e-9; /* to the library, 0 means all */
  if (min_p >= 0) s->min_p = min_p;
  if (top_k >= -1) s->top_k = top_k > 0 ? top_k : 0;
  bool draws = q->copies > 1 || top_k > 0 || min_p > 0 || (top_p >= 0 && top_p < 1);
  s->temperature = take_real(r, "temperature", s->temperature > 0 ? s->temperature : draws, 0, 2);
  s->repetition_penalty = take_real(r, "repetition_penalty", s->repetition_penalty, 1e-3, 1e3);
  s->presence_penalty = take_real(r, "presence_penalty", 0, -2, 2);
  s->frequency_penalty = take_real(r, "frequency_penalty", 0, -2, 2);
  read_bias(q, r);
}

static void read_generation(api_request *q, field_reader *r) {
  enum { USUAL_COMPLETION_TOKENS = 16 };
  sn_request_options *o = &q->options;
  q->copies = (size_t)take_whole(r, "n", 1, 1, MOST_CHOICES);
  q->streams = take_flag(r, "stream", false);
  field_reader stream = inner_fields(r, take_field(r, "stream_options"), "stream_options");
  q->streams_usage = take_flag(&stream, "include_usage", false);
  take_only(&stream, "include_obfuscation", "false");
  finish_fields(&stream);
  o->max_tokens =
      (size_t)take_whole(r, "max_tokens", q->endpoint == API_CHAT ? 0 : USUAL_COMPLETION_TOKENS, 1, INT32_MAX);
  o->ignore_end = take_flag(r, "ignore_eos", false);
  read_stops(q, r);
  read_sampling(q, r);
}

static void read_chat(api_request *q, field_reader *r) {
  sn_request_options *o = &q->options;
  o->max_tokens = (size_t)take_whole(r, "max_completion_tokens", (int64_t)o->max_tokens, 1, INT32_MAX);
  o->log_probabilities = take_flag(r, "logprobs", false);
  o->top_tokens = (int)take_whole(r, "top_logprobs", 0, 0, SN_MAX_TOP_TOKENS);
  if (o->top_tokens && !o->log_probabilities) refuse_field(r, "top_logprobs", "needs 'logprobs' to be true");
  take_only(r, "response_format", "{\"type\": \"text\"}");
  take_only(r, "modalities", "[\"text\"]");
  take_only(r, "store", "false");
  /* These only label a request. */
  take_field(r, "metadata");
  take_word(r, "safety_identifier", NULL);
  take_word(r, "prompt_cache_key", NULL);
  read_conversation(q, r);
}

static void read_prompt(api_request *q, field_reader *r, const json_t *given) {
  prompt_ids *prompt = &q->prompts[q->prompt_count++];
  if (json_is_string(given)) {
    if (sn_tokenizer_encode(q->model->tokenizer, json_string_value(given), json_string_length(given), NULL,
                            &prompt->ids, &prompt->count) != SN_OK)
      refuse_as_library(r->error, "prompt");
    return;
  }
  if (!json_is_array(given)) refuse_field(r, "prompt", "must be a string, a list of token ids, or a list of those");
  prompt->ids = calloc(json_array_size(given) + 1, sizeof *prompt->ids);
  if (!prompt->ids) refuse(r->error, 503, "", "out of memory");
  for (; prompt->ids && !r->error->status && prompt->count < json_array_size(given); prompt->count++) {
    const json_t *id = json_array_get(given, prompt->count);
    if (!json_is_integer(id) || (uint64_t)json_integer_value(id) >= q->model->vocabulary)
      refuse_field(r, "prompt", "holds something other than token ids below %zu", q->model->vocabulary);
    prompt->ids[prompt->count] = (int32_t)json_integer_value(id);
  }
}

static void read_completion(api_request *q, field_reader *r) {
  int64_t top = take_whole(r, "logprobs", -1, 0, SN_MAX_TOP_TOKENS);
  q->options.log_probabilities = top >= 0;
  q->options.top_tokens = top > 0 ? (int)top : 0;
  take_only(r, "echo", "false");
  take_only(r, "best_of", "1");
  json_t *given = take_field(r, "prompt"), *first = json_array_get(given, 0);
  size_t count = first && !json_is_number(first) ? json_array_size(given) : 0;
  if (count * q->copies > MOST_CHOICES)
    refuse_field(r, "prompt", "and 'n' ask for more than the limit of %d choices", MOST_CHOICES);
  if (!finish_fields(r)) return;
  if (!count) read_prompt(q, r, given);
  for (size_t i = 0; i < count; i++) read_prompt(q, r, json_array_get(given, i));
}

static void refuse_length(field_reader *r, const char *key, size_t count, size_t most) {
  if (r->error->status) return;
  refuse_field(r, key, "has %zu tokens, and the model's context has room for %zu", count, most);
  r->error->code = "context_length_exceeded";
}

static void check_prompts(api_request *q, field_reader *r) {
  const char *key = q->endpoint == API_CHAT ? "messages" : "prompt";
  for (const prompt_ids *prompt = q->prompts; prompt < q->prompts + q->prompt_count; prompt++) {
    if (!prompt->count) refuse_field(r, key, "has no tokens");
    if (prompt->count >= q->model->max_length) refuse_length(r, key, prompt->count, q->model->max_length - 1);
    q->prompt_tokens += prompt->count;
  }
}

static void read_embeddings(api_request *q, field_reader *r) {
  const char *format = take_word(r, "encoding_format", "float");
  q->base64 = strcmp(format, "base64") == 0;
  if (!q->base64 && strcmp(format, "float") != 0) refuse_field(r, "encoding_format", "must be \"float\" or \"base64\"");
  int64_t width = (int64_t)q->model->embedding_width;
  if (take_whole(r, "dimensions", width, 1, INT32_MAX) != width)
    refuse_field(r, "dimensions", "is supported only as the model's own %d", (int)width);
  json_t *given = take_field(r, "input");
  q->inputs = json_is_array(given) ? json_incref(given) : json_pack("[O?]", given);
  size_t count = json_array_size(q->inputs);
  if (count == 0 || count > MOST_INPUTS) refuse_field(r, "input", "must have 1 to %d texts", MOST_INPUTS);
  finish_fields(r);
  for (size_t i = 0; i < count && !r->error->status; i++) {
    const json_t *text = json_array_get(q->inputs, i);
    prompt_ids tokens = {0};
    if (!json_is_string(text))
      refuse_field(r, "input", "must be a string or a list of strings; token ids are not supported");
    else if (sn_tokenizer_encode(q->model->tokenizer, json_string_value(text), json_string_length(text), NULL,
                                 &tokens.ids, &tokens.count) != SN_OK)
      refuse_as_library(r->error, "input");
    free(tokens.ids);
    if (tokens.count > q->model->max_length) refuse_length(r, "input", tokens.count, q->model->max_length);
    q->prompt_tokens += tokens.count;
  }
}

bool read_request(api_request *request, const char *body, size_t size, api_error *error) {
  bool embeds = request->endpoint == API_EMBEDDINGS;
  if (!request->model->name)
    return refuse(error, 400, "model", "the server has no %s",
                  embeds ? "text encoder, which embeddings need" : "language model");
  json_t *object = parse_json_object(body, size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, "the body");
  if (!object) return refuse_as_library(error, "");
  field_reader r = {object, json_array(), error, ""};
  /* There is one model for each job, and many programs have a name of their own for it. */
  take_word(&r, "model", NULL);
  take_word(&r, "user", NULL);
  if (embeds) {
    read_embeddings(request, &r);
  } else {
    read_generation(request, &r);
    (request->endpoint == API_CHAT ? read_chat : read_completion)(request, &r);
    check_prompts(request, &r);
  }
  json_decref(r.taken);
  json_decref(object);
  return !error->status;
}

void free_request(api_request *request) {
  for (size_t i = 0; i < request->prompt_count; i++) free(request->prompts[i].ids);
  for (size_t i = 0; i < COUNT(request->stops); i++) free(request->stops[i]);
  free(request->bias);
  json_decref(request->tool_names);
  json_decref(request->inputs);
}
