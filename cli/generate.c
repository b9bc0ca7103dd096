/* sinter generate: continues a prompt, and prints each character as soon as it is whole. */
#include "base/clock.h"
#include "commands.h"
#include "language.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WARM_UP_TOKENS = 4, LONGEST_CHARACTER = 4 };

typedef struct {
  const char *prompt;
  int64_t max_tokens, seed;
  weight_flags weights;
  bool no_defaults, json;
  sn_generate_options options;

  loaded_model loaded;
  int32_t *prompt_ids, *tokens;
  size_t prompt_length, count;
  int32_t *known;                      /* the tokens that the tokenizer has: a model's vocabulary may be padded */
  size_t known_count, shown, last_bit; /* the last bit shown has that many tokens */
  char tail[LONGEST_CHARACTER];        /* the last bytes so far */
  double launched, started, *times;
  sn_status status;
} writer;

static char *decoded(writer *w, size_t first, size_t *size) {
  char *text = NULL;
  sn_decode_options plain = {.skip_special = true, .context = w->last_bit};
  first -= w->last_bit;
  w->status = sn_tokenizer_decode(w->loaded.tokenizer, w->known + first, w->known_count - first, &plain, &text, size);
  return text;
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
  w->times[w->count++] = clock_seconds();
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
  sn_generate_options *o = &w->options, usual = {.repetition_penalty = 1, .top_p = 1, .beams = 1};
  if (!w->no_defaults && sn_generate_defaults(w->loaded.model, &usual) != SN_OK)
    return sn_fail(sn_last_status(), "%s; --no-defaults leaves the file's settings aside", sn_last_error());
  bool asks_to_draw = o->top_k > 0 || (o->top_p >= 0 && o->top_p < 1);
  if (o->temperature < 0) o->temperature = o->beams > 1 ? 0 : usual.temperature > 0 ? usual.temperature : asks_to_draw;
  if (o->beams < 0) o->beams = o->temperature > 0 ? 1 : usual.beams;
  if (o->top_k < 0) o->top_k = usual.top_k;
  if (o->top_p < 0) o->top_p = usual.top_p;
  o->min_p = usual.min_p;
  if (o->repetition_penalty < 0) o->repetition_penalty = usual.repetition_penalty;
  return SN_OK;
}

static sn_status load(writer *w, const command_line *line) {
  if (open_model(&w->loaded, line, &w->weights, sn_language_model_load) != SN_OK || settle_options(w) != SN_OK)
    return sn_last_status();
  if (sn_tokenizer_encode(w->loaded.tokenizer, w->prompt, strlen(w->prompt), NULL, &w->prompt_ids, &w->prompt_length) !=
      SN_OK)
    return sn_fail(sn_last_status(), "--prompt: %s", sn_last_error());
  return SN_OK;
}

static sn_status generate(writer *w) {
  const sn_language_model_info *info = sn_language_model_info_of(w->loaded.model);
  size_t most = (size_t)(w->max_tokens < info->context ? w->max_tokens : info->context), count;
  w->tokens = calloc(most + 1, sizeof *w->tokens);
  w->known = calloc(most + 1, sizeof *w->known);
  w->times = calloc(most + 1, sizeof *w->times);
  if (!w->tokens || !w->known || !w->times) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  w->options.on_token = on_token;
  w->options.context = w;
  sn_manual_seed((uint64_t)w->seed);
  if (sn_device_trim(w->loaded.device) != SN_OK) return sn_last_status();
  w->started = clock_seconds();
  sn_status status =
      sn_generate(w->loaded.model, w->prompt_ids, w->prompt_length, &w->options, w->tokens, most, &count);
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

typedef enum { STOP_END_TOKEN, STOP_MAX_TOKENS, STOP_CONTEXT } stop_reason;

static stop_reason why_stopped(const writer *w) {
  const sn_language_model_info *info = sn_language_model_info_of(w->loaded.model);
  for (int i = 0; w->count && !w->options.ignore_end && i < info->end_token_count; i++)
    if (info->end_tokens[i] == w->tokens[w->count - 1]) return STOP_END_TOKEN;
  return w->count == (size_t)w->max_tokens ? STOP_MAX_TOKENS : STOP_CONTEXT;
}

static void explain_stop(const writer *w) {
  stop_reason reason = why_stopped(w);
  fprintf(stderr, "stopped after %zu token%s: ", w->count, w->count == 1 ? "" : "s");
  if (reason == STOP_CONTEXT)
    fprintf(stderr, "the model's context of %" PRId64 " is full\n",
            sn_language_model_info_of(w->loaded.model)->context);
  else if (reason == STOP_MAX_TOKENS)
    fputs("that is --max-tokens\n", stderr);
  else if (w->known_count)
    fputs("the model wrote its end token\n", stderr);
  else
    fputs("the model wrote its end token at once; one that was tuned on instructions expects its chat format\n",
          stderr);
}

static sn_status report(writer *w) {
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
  char *text = sn_device_counters(w->loaded.device, &counters) == SN_OK ? decoded(w, 0, &size) : NULL;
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

static sn_status check_flags(const writer *w) {
  const sn_generate_options *o = &w->options;
  if (!w->prompt) return sn_fail(SN_ERROR_ARGUMENT, "--prompt TEXT is missing");
  bool draws = o->temperature > 0 || (o->temperature < 0 && (o->top_k > 0 || (o->top_p >= 0 && o->top_p < 1)));
  if (o->beams > 1 && draws)
    return sn_fail(SN_ERROR_ARGUMENT, "--beams draws nothing, so it takes no --temperature, --top-k or --top-p");
  return check_weight_flags(&w->weights);
}

int command_generate(int argc, char **argv) {
  writer w = {.max_tokens = 64,
              .options = {.repetition_penalty = -1, .temperature = -1, .top_k = -1, .top_p = -1, .beams = -1},
              .launched = clock_seconds()};
  sn_generate_options *o = &w.options;
  flag flags[] = {
      {"--prompt", "TEXT", "the text to continue", .text = &w.prompt},
      {"--max-tokens", "N", "the most new tokens", .whole = &w.max_tokens, .high = 1e9},
      {"--temperature", "X", "0 takes the likeliest token (default: the model's, or 0, or 1 with --top-k or --top-p)",
       .real = &o->temperature, .high = 1e6},
      {"--top-k", "N", "draw from the N likeliest tokens", .whole = &o->top_k, .low = 1, .high = 1e9},
      {"--top-p", "X", "draw from the likeliest tokens whose probabilities reach X", .real = &o->top_p, .low = 1e-9,
       .high = 1},
      {"--repetition-penalty", "X", "above 1, tokens that have appeared become less likely",
       .real = &o->repetition_penalty, .low = 1e-6, .high = 1e6},
      {"--beams", "N", "search with N beams", .whole = &o->beams, .low = 1, .high = 1024},
      {"--seed", "N", "decides the draws", .whole = &w.seed, .high = 0x1p63},
      {"--ignore-end", NULL, "go on after the model's end token", .on = &o->ignore_end},
      {"--no-defaults", NULL, "leave aside the settings in the model's generation_config.json", .on = &w.no_defaults},
      WEIGHT_FLAGS(&w.weights),
      ADAPTER_FLAG(&w.weights),
  };
  command_line line = {.usage = "sinter generate MODEL --prompt TEXT [flags]",
                       .summary = "Continues a text. MODEL is a folder, or a name on the Hugging Face hub.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "MODEL"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (check_flags(&w) != SN_OK) return report_failure(EXIT_USAGE);
  w.json = line.json;
  if (load(&w, &line) != SN_OK || generate(&w) != SN_OK || report(&w) != SN_OK)
    exit_status = report_failure(EXIT_FAILURE);
  free(w.prompt_ids);
  free(w.tokens);
  free(w.known);
  free(w.times);
  close_model(&w.loaded);
  return exit_status;
}
