/* Greedy decoding by the rules of transformers. Sound that fits one window is written without timestamps. In longer
 * sound the model brackets each stretch of speech with two of them, and the next window begins where the last whole
 * stretch ended. */
#include "speech/whisper.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LANGUAGES = 1024, MAX_SUPPRESSED = 1 << 16, UNKNOWN = -1 };
enum { NEVER = 1, NOT_AT_FIRST = 2, IS_LANGUAGE = 4 }; /* what the files say of a token */

typedef struct {
  const sn_module *module;
  const whisper *model;
  int32_t begin, end, language, task, no_timestamps; /* the timestamps follow the last; `task` may be UNKNOWN */
  int64_t max_length, latest_first_timestamp;
  uint8_t *marks; /* [vocabulary] */

  bool is_multilingual, has_timestamps;
  sn_kv_cache *caches[MAX_LAYERS];
  sn_tensor *heard[MAX_LAYERS];
  float *scores;   /* [vocabulary] */
  int32_t *window; /* [context]: the new tokens of one */
  int32_t *ids;
  size_t count;
} transcriber;

static int32_t token_at(config *c, const char *key, int64_t fallback, const whisper *model) {
  return (int32_t)config_whole(c, key, fallback, 0, model->vocabulary - 1);
}

static void mark_tokens(transcriber *t, config *c, const char *list, int mark) {
  if (config_count(c, list) > MAX_SUPPRESSED) config_refuse(c, list, SN_ERROR_UNSUPPORTED, "that is too many");
  for (int i = 0; c->status == SN_OK && i < config_count(c, list); i++)
    t->marks[token_at(c, name_of("%s.%d", list, i).text, REQUIRED, t->model)] |= (uint8_t)mark;
}

static sn_status read_language(transcriber *t, config *c, sn_transcribe_options options) {
  t->language = t->task = UNKNOWN;
  t->is_multilingual = config_flag(c, "is_multilingual", config_has(c, "lang_to_id"));
  if (!t->is_multilingual) {
    bool is_english = !options.language || strcmp(options.language, "en") == 0;
    return is_english ? SN_OK : sn_fail(SN_ERROR_ARGUMENT, "transcribe: this model knows only English");
  }
  int64_t count = config_count(c, "lang_to_id");
  if (count < 1 || count > MAX_LANGUAGES) config_refuse(c, "lang_to_id", SN_ERROR_FILE, "expected 1 to 1024 languages");
  for (int i = 0; c->status == SN_OK && i < count; i++)
    t->marks[token_at(c, name_of("lang_to_id.%s", config_key_at(c, "lang_to_id", i)).text, REQUIRED, t->model)] |=
        IS_LANGUAGE;
  const char *code = options.language ? options.language : config_peek_text(c, "language");
  weight_name key =
      !code ? name_of("forced_decoder_ids.0.1") : name_of(*code == '<' ? "lang_to_id.%s" : "lang_to_id.<|%s|>", code);
  if (c->status == SN_OK && code && !config_has(c, key.text))
    return sn_fail(SN_ERROR_ARGUMENT, "transcribe: the model has no language \"%s\": give a code such as en or de",
                   code);
  t->language = token_at(c, key.text, UNKNOWN, t->model);
  bool translates = options.translate || config_choice(c, "task", "transcribe", "transcribe|translate");
  t->task = token_at(c, translates ? "task_to_id.translate" : "task_to_id.transcribe", REQUIRED, t->model);
  if (!options.translate && !code && !config_has(c, "task"))
    t->task = token_at(c, "forced_decoder_ids.1.1", UNKNOWN, t->model);
  return SN_OK;
}

static sn_status read_rules(transcriber *t, sn_transcribe_options options) {
  static const char *const others[] = {"no_speech_threshold", "logprob_threshold", "compression_ratio_threshold"};
  config view = t->model->generation, *c = &view; /* a copy, since a failure is noted in it */
  t->begin = token_at(c, "decoder_start_token_id", REQUIRED, t->model);
  t->end = token_at(c, "eos_token_id", REQUIRED, t->model);
  t->no_timestamps = token_at(c, "no_timestamps_token_id", REQUIRED, t->model);
  t->max_length = config_whole(c, "max_length", t->model->context, 1, INT32_MAX);
  t->latest_first_timestamp = config_whole(c, "max_initial_timestamp_index", MAX_SIZE, 0, MAX_SIZE);
  t->has_timestamps = config_flag(c, "return_timestamps", false);
  mark_tokens(t, c, "suppress_tokens", NEVER);
  mark_tokens(t, c, "begin_suppress_tokens", NOT_AT_FIRST);
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    if (config_has(c, others[i])) config_refuse(c, others[i], SN_ERROR_UNSUPPORTED, "that is not supported");
  if (config_whole(c, "num_beams", 1, 1, INT32_MAX) > 1 || config_real(c, "repetition_penalty", 1, 0, 1e9) != 1)
    config_refuse(c, config_whole(c, "num_beams", 1, 1, INT32_MAX) > 1 ? "num_beams" : "repetition_penalty",
                  SN_ERROR_UNSUPPORTED, "only greedy decoding is supported");
  config_expect_flag(c, "condition_on_prev_tokens", false);
  return read_language(t, c, options) == SN_OK ? c->status : sn_last_status();
}

static void forbid(const transcriber *t, int64_t first, int64_t end) {
  for (int64_t i = first; i < end && i < t->model->vocabulary; i++) t->scores[i] = -INFINITY;
}

static int32_t likeliest(const transcriber *t, int64_t first, int64_t end) {
  int64_t best = first;
  for (int64_t i = first; i < end; i++)
    if (t->scores[i] > t->scores[best]) best = i;
  return (int32_t)best;
}

/* Timestamps come in pairs and never go back, and one is chosen if together they are likelier than any other token. */
static void apply_timestamp_rules(const transcriber *t, int64_t count) {
  int64_t first = t->no_timestamps + 1, vocabulary = t->model->vocabulary, latest = count - 1;
  bool after_one = count > 0 && t->window[count - 1] >= first, has_opened = count < 2 || t->window[count - 2] >= first;
  forbid(t, t->no_timestamps, first);
  if (after_one) forbid(t, has_opened ? first : 0, has_opened ? vocabulary : t->end);
  while (latest >= 0 && t->window[latest] < first) latest--;
  if (latest >= 0) forbid(t, first, t->window[latest] + !(after_one && !has_opened));
  if (count == 0) forbid(t, 0, first), forbid(t, first + t->latest_first_timestamp + 1, vocabulary);
  double best = t->scores[likeliest(t, 0, first)], together = 0;
  for (int64_t i = first; isfinite(best) && i < vocabulary; i++) together += exp(t->scores[i] - best);
  if (together > 1) forbid(t, 0, first);
}

static sn_status score_next(transcriber *t, const int32_t *ids, int64_t count) {
  sn_scope *scope = plain_scope();
  sn_tensor *given = sn_from_data(sn_device_of(t->model->like), ids, SN_DIMS(1, count), SN_I32);
  sn_status status =
      sn_read(whisper_logits(t->module, t->heard, given, t->caches), t->scores, (size_t)t->model->vocabulary, SN_F32);
  sn_scope_end(scope);
  if (status == SN_OK && !isfinite(t->scores[0]))
    return sn_fail(SN_ERROR_ARGUMENT,
                   "transcribe: the logits are not finite: the samples or the weights may be damaged");
  return status;
}

static void empty_caches(const transcriber *t) {
  for (int64_t i = 0; i < t->model->decoder.layers; i++) sn_kv_cache_truncate(t->caches[i], 0);
}

static sn_status detect_language(transcriber *t) {
  if (score_next(t, &t->begin, 1) != SN_OK) return sn_last_status();
  for (int64_t i = 0; i < t->model->vocabulary; i++)
    if (!(t->marks[i] & IS_LANGUAGE)) t->scores[i] = -INFINITY;
  t->language = likeliest(t, 0, t->model->vocabulary);
  empty_caches(t);
  return SN_OK;
}

/* Fills the window's tokens, without the end token. */
static sn_status decode_window(transcriber *t, int64_t *count) {
  empty_caches(t);
  if (t->is_multilingual && t->language == UNKNOWN && detect_language(t) != SN_OK) return sn_last_status();
  int32_t prompt[4] = {t->begin, t->language, t->task};
  int64_t length = 1 + t->is_multilingual + (t->task != UNKNOWN);
  if (!t->has_timestamps) prompt[length++] = t->no_timestamps;
  int64_t most = t->model->context - length < t->max_length ? t->model->context - length : t->max_length;
  for (*count = 0; *count < most; ++*count) {
    if (score_next(t, *count ? &t->window[*count - 1] : prompt, *count ? 1 : length) != SN_OK) return sn_last_status();
    for (int64_t i = 0; i < t->model->vocabulary; i++)
      if (t->marks[i] & (*count ? NEVER : NEVER | NOT_AT_FIRST)) t->scores[i] = -INFINITY;
    if (t->has_timestamps) apply_timestamp_rules(t, *count);
    if ((t->window[*count] = likeliest(t, 0, t->model->vocabulary)) == t->end) break;
  }
  return SN_OK;
}

/* Drops a stretch that the window has cut off, and returns how many frames are done. */
static int64_t close_window(const transcriber *t, int64_t *count, int64_t frames) {
  const int32_t *tokens = t->window, first = t->no_timestamps + 1;
  int64_t pair = *count - 1;
  if (pair >= 1 && tokens[pair] >= first && tokens[pair - 1] < first) return frames;
  while (pair >= 1 && !(tokens[pair] >= first && tokens[pair - 1] >= first)) pair--;
  if (pair < 1 || tokens[pair - 1] == first) return frames;
  *count = pair;
  return (int64_t)(tokens[pair - 1] - first) * FRAMES_PER_POSITION;
}

static sn_status transcribe_window(transcriber *t, sn_tensor *features, int64_t *at) {
  const whisper *model = t->model;
  sn_scope *scope = plain_scope();
  sn_tensor *part = sn_slice(features, 1, *at, *at + model->frames, 1);
  int64_t frames = sn_size(part, 1), count = 0;
  sn_tensor *padding = sn_zeros(sn_device_of(features), SN_DIMS(model->mels, model->frames - frames), SN_F32);
  whisper_listen(t->module, sn_unsqueeze(sn_cat((sn_tensor *[]){part, padding}, 2, 1), 0), t->heard);
  sn_status status = sn_eval(t->heard, (size_t)model->decoder.layers);
  if (status == SN_OK) status = decode_window(t, &count);
  sn_scope_end(scope);
  if (status != SN_OK) return status;
  *at += close_window(t, &count, frames);
  int32_t *grown = realloc(t->ids, (t->count + (size_t)count + 1) * sizeof *grown);
  if (!grown) return sn_fail(SN_ERROR_MEMORY, "transcribe: out of host memory");
  t->ids = grown;
  for (int64_t i = 0; i < count; i++)
    if (t->window[i] < t->end) t->ids[t->count++] = t->window[i];
  return SN_OK;
}

static sn_status run(transcriber *t, sn_tensor *features) {
  const whisper *model = t->model;
  if (sn_eval(&features, 1) != SN_OK) return sn_last_status();
  sn_dims shape = SN_DIMS(1, model->decoder.heads, model->context, model->decoder.width / model->decoder.heads);
  for (int64_t i = 0; i < model->decoder.layers; i++)
    if (!(t->caches[i] = sn_kv_cache_new(sn_device_of(model->like), shape, sn_dtype_of(model->like))))
      return sn_last_status();
  t->has_timestamps |= sn_size(features, 1) > model->frames;
  for (int64_t at = 0; at < sn_size(features, 1);)
    if (transcribe_window(t, features, &at) != SN_OK) return sn_last_status();
  return SN_OK;
}

sn_status sn_transcribe(sn_module *model, sn_tensor *samples, int64_t rate, const sn_transcribe_options *options,
                        int32_t **ids, size_t *count) {
  if (!ids || !count) return sn_fail(SN_ERROR_ARGUMENT, "transcribe: %s is NULL", ids ? "count" : "ids");
  *ids = NULL, *count = 0;
  sn_transcribe_options settings = options ? *options : (sn_transcribe_options){0};
  if (!all_zero(settings.reserved, sizeof settings.reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "transcribe: the reserved fields of the options must be zero");
  transcriber t = {model, .model = whisper_of(model, "transcribe")};
  if (!t.model) return SN_ERROR_ARGUMENT;
  t.marks = calloc((size_t)t.model->vocabulary, sizeof *t.marks);
  t.scores = calloc((size_t)t.model->vocabulary, sizeof *t.scores);
  t.window = calloc((size_t)t.model->context, sizeof *t.window);
  sn_scope *scope = plain_scope();
  sn_status status = SN_ERROR_MEMORY;
  if (!t.marks || !t.scores || !t.window)
    sn_fail(status, "transcribe: out of host memory");
  else if ((status = read_rules(&t, settings)) == SN_OK)
    status = run(&t, sn_speech_features(model, samples, rate));
  sn_scope_end(scope);
  for (int64_t i = 0; i < t.model->decoder.layers; i++) sn_kv_cache_release(t.caches[i]);
  free(t.marks);
  free(t.scores);
  free(t.window);
  if (status == SN_OK)
    *ids = t.ids, *count = t.count;
  else
    free(t.ids);
  return status;
}
