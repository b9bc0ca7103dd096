#include "writer.h"

#include "base/clock.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WARM_UP_TOKENS = 4 };

writer new_writer(int64_t max_tokens) {
  return (writer){.max_tokens = max_tokens,
                  .options = {.repetition_penalty = -1, .temperature = -1, .top_k = -1, .top_p = -1, .beams = -1},
                  .launched = clock_seconds()};
}

sn_status check_writer_flags(const writer *w) {
  const sn_generate_options *o = &w->options;
  bool draws = o->temperature > 0 || (o->temperature < 0 && (o->top_k > 0 || (o->top_p >= 0 && o->top_p < 1)));
  if (o->beams > 1 && draws)
    return sn_fail(SN_ERROR_ARGUMENT, "--beams draws nothing, so it takes no --temperature, --top-k or --top-p");
  return check_weight_flags(&w->weights);
}

static char *decoded(writer *w, size_t first, size_t *size) {
  char *text = NULL;
  sn_decode_options plain = {.skip_special = true, .context = w->last_bit};
  first -= w->last_bit;
  w->status = sn_tokenizer_decode(w->loaded.tokenizer, w->known + first, w->known_count - first, &plain, &text, size);
  return text;
}

char *written_text(writer *w, size_t *size) {
  w->last_bit = 0;
  return decoded(w, 0, size);
}

/* A terminal is spared the control characters that a model may write. */
static void show_new_text(writer *w) {
  size_t size = 0;
  char *text = decoded(w, w->shown, &size);
  if (text && isatty(STDOUT_FILENO))
    put_lines(stdout, text, size);
  else if (text)
    (void)fwrite(text, 1, size, stdout);
  free(text);
  w->last_bit = w->known_count - w->shown;
  w->shown = w->known_count;
}

static bool on_token(int32_t token, void *context) {
  writer *w = context;
  w->tokens[w->count] = token;
  w->times[w->count++] = clock_seconds();
  if (w->interrupted && *w->interrupted) return false;
  size_t size = 0;
  const char *bytes = sn_tokenizer_bytes(w->loaded.tokenizer, token, &size);
  if (!bytes || sn_tokenizer_is_special(w->loaded.tokenizer, token)) return true;
  w->known[w->known_count++] = token;
  if (w->json) return true;
  for (size_t i = 0; i < size; i++) {
    memmove(w->tail, w->tail + 1, sizeof w->tail - 1);
    w->tail[sizeof w->tail - 1] = bytes[i];
  }
  if (sn_utf8_whole_size(w->tail, sizeof w->tail) == sizeof w->tail) show_new_text(w);
  return fflush(stdout) == 0 && w->status == SN_OK;
}

/* A setting that no flag gave is negative, and comes from the model's files. */
static sn_status settle_options(writer *w) {
  sn_generate_options *o = &w->options, usual;
  if (usual_options(w->loaded.model, w->no_defaults, &usual) != SN_OK) return sn_last_status();
  bool asks_to_draw = o->top_k > 0 || (o->top_p >= 0 && o->top_p < 1);
  if (o->temperature < 0) o->temperature = o->beams > 1 ? 0 : usual.temperature > 0 ? usual.temperature : asks_to_draw;
  if (o->beams < 0) o->beams = o->temperature > 0 ? 1 : usual.beams;
  if (o->top_k < 0) o->top_k = usual.top_k;
  if (o->top_p < 0) o->top_p = usual.top_p;
  o->min_p = usual.min_p;
  if (o->repetition_penalty < 0) o->repetition_penalty = usual.repetition_penalty;
  return SN_OK;
}

static size_t most_tokens(const writer *w) {
  int64_t context = sn_language_model_info_of(w->loaded.model)->context;
  return (size_t)(w->max_tokens < context ? w->max_tokens : context);
}

sn_status open_writer(writer *w, const command_line *line) {
  if (open_model(&w->loaded, line, &w->weights, sn_language_model_load) != SN_OK || settle_options(w) != SN_OK)
    return sn_last_status();
  w->json = line->json;
  w->tokens = calloc(most_tokens(w) + 1, sizeof *w->tokens);
  w->known = calloc(most_tokens(w) + 1, sizeof *w->known);
  w->times = calloc(most_tokens(w) + 1, sizeof *w->times);
  if (!w->tokens || !w->known || !w->times) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  w->options.on_token = on_token;
  w->options.context = w;
  sn_manual_seed((uint64_t)w->seed);
  return sn_device_trim(w->loaded.device);
}

void close_writer(writer *w) {
  free(w->tokens);
  free(w->known);
  free(w->times);
  sn_engine_release(w->engine);
  close_model(&w->loaded);
}

static void on_event(const sn_request_event *event, void *context) {
  writer *w = context;
  if (event->finish == SN_FINISH_FAILED) w->status = sn_fail(event->status, "%s", event->error);
  w->goes_on = event->token >= 0 && on_token(event->token, w) && event->finish == SN_FINISH_NONE;
}

static sn_status run_in_engine(writer *w, const int32_t *prompt) {
  sn_request_options options = {.sampling = sampling_of(&w->options),
                                .max_tokens = most_tokens(w),
                                .ignore_end = w->options.ignore_end,
                                .on_event = on_event,
                                .context = w};
  sn_request *request = sn_engine_submit(w->engine, prompt, w->prompt_length, &options);
  sn_status status = request ? SN_OK : sn_last_status();
  for (w->goes_on = true; status == SN_OK && w->goes_on && !(w->interrupted && *w->interrupted);)
    status = sn_engine_step(w->engine);
  sn_request_release(request);
  return status;
}

sn_status continue_prompt(writer *w, const int32_t *prompt, size_t length) {
  w->prompt_length = length;
  w->count = w->known_count = w->shown = w->last_bit = 0;
  memset(w->tail, 0, sizeof w->tail);
  w->started = clock_seconds();
  /* An engine has no beams, and takes no tokens to mean any number. */
  sn_status status =
      w->engine && w->options.beams <= 1 && most_tokens(w)
          ? run_in_engine(w, prompt)
          : sn_generate(w->loaded.model, prompt, length, &w->options, w->tokens, most_tokens(w), &(size_t){0});
  if (status == SN_OK && w->status == SN_OK && !w->json) show_new_text(w);
  if (!w->json && w->count) putchar('\n');
  return status == SN_OK ? w->status : status;
}

/* The first tokens are left out, since they pay for the prompt and for plans. Beams give theirs all at the end. */
static double tokens_per_second(const writer *w) {
  if (w->count == 0) return NAN;
  size_t last = w->count - 1, first = last / 2 < WARM_UP_TOKENS ? last / 2 : WARM_UP_TOKENS;
  if (last == 0 || w->options.beams > 1) return (double)w->count / (w->times[last] - w->started);
  return (double)(last - first) / (w->times[last] - w->times[first]);
}

stop_reason why_stopped(const writer *w) {
  const sn_language_model_info *info = sn_language_model_info_of(w->loaded.model);
  for (int i = 0; w->count && !w->options.ignore_end && i < info->end_token_count; i++)
    if (info->end_tokens[i] == w->tokens[w->count - 1]) return STOP_END_TOKEN;
  return w->count == (size_t)w->max_tokens ? STOP_MAX_TOKENS : STOP_CONTEXT;
}

void explain_stop(const writer *w) {
  stop_reason reason = why_stopped(w);
  fprintf(stderr, "stopped after %zu token%s: ", w->count, w->count == 1 ? "" : "s");
  if (reason == STOP_CONTEXT)
    fprintf(stderr, "the model's context of %" PRId64 " is full\n",
            sn_language_model_info_of(w->loaded.model)->context);
  else if (reason == STOP_MAX_TOKENS)
    fputs("that is --max-tokens\n", stderr);
  else if (w->known_count || w->engine)
    fputs("the model wrote its end token\n", stderr);
  else
    fputs("the model wrote its end token at once; one that was tuned on instructions expects its chat format, as from "
          "`sinter chat`\n",
          stderr);
}

sn_status report_writing(writer *w) {
  static const char *const reasons[] = {"end_token", "max_tokens", "context"};
  if (!w->json) {
    if (fflush(stdout) != 0) return SN_OK;
    explain_stop(w);
    if (w->count)
      fprintf(stderr, "%zu tokens on %s, %.1f a second\n", w->count, sn_device_name(w->loaded.device),
              tokens_per_second(w));
    return SN_OK;
  }
  sn_counters counters;
  size_t size = 0;
  char *text = sn_device_counters(w->loaded.device, &counters) == SN_OK ? written_text(w, &size) : NULL;
  if (!text) return sn_last_status();
  printf("{\"text\": ");
  put_json_bytes(stdout, text, size);
  free(text);
  printf(", \"tokens\": [");
  for (size_t i = 0; i < w->count; i++) printf("%s%" PRId32, i ? ", " : "", w->tokens[i]);
  printf("], \"device\": \"%s\", \"peak_bytes\": %" PRIu64, sn_device_name(w->loaded.device), counters.peak_bytes);
  printf(", \"stop\": \"%s\"", reasons[why_stopped(w)]);
  const json_figure figures[] = {{"tokens_per_second", tokens_per_second(w)},
                                 {"prompt_tokens", (double)w->prompt_length},
                                 {"load_ms", 1e3 * (w->started - w->launched)},
                                 {"first_token_ms", w->count ? 1e3 * (w->times[0] - w->launched) : NAN}};
  put_json_figures(stdout, figures, COUNT(figures));
  printf("}\n");
  return SN_OK;
}
