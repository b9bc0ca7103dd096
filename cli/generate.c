/* sinter generate: continues a prompt, and prints each character as soon as it is whole. */
#include "base/clock.h"
#include "commands.h"
#include "hub/resolve.h"
#include "text.h"
#include "train/folder.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WARM_UP_TOKENS = 4, LONGEST_CHARACTER = 4 };

typedef struct {
  const char *prompt;
  int64_t max_tokens, seed, bits;
  int dtype;
  bool int8, json;
  sn_generate_options options;

  sn_device *device;
  sn_module *model;
  sn_tokenizer *tokenizer;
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
  w->status = sn_tokenizer_decode(w->tokenizer, w->known + first, w->known_count - first, &plain, &text, size);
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
  const char *bytes = sn_tokenizer_bytes(w->tokenizer, token, &size);
  if (!bytes || sn_tokenizer_is_special(w->tokenizer, token)) return true;
  w->known[w->known_count++] = token;
  if (w->json) return true;
  for (size_t i = 0; i < size; i++) {
    memmove(w->tail, w->tail + 1, sizeof w->tail - 1);
    w->tail[sizeof w->tail - 1] = bytes[i];
  }
  if (sn_utf8_whole_size(w->tail, sizeof w->tail) == sizeof w->tail) show_new_text(w);
  return fflush(stdout) == 0 && w->status == SN_OK;
}

static sn_status load(writer *w, const command_line *line) {
  static const sn_dtype dtypes[] = {SN_F32, SN_BF16, SN_F16};
  sn_language_model_options options = {.dtype = dtypes[w->dtype], .bits = (int)w->bits, .allow_int8 = w->int8};
  char *folder = resolve_model(line->operands[0]);
  if (folder && (w->device = open_flagged_device(line, "auto")) &&
      (w->model = sn_language_model_load(w->device, folder, &options)))
    w->tokenizer = sn_tokenizer_load(join_path(folder, "tokenizer.json").text);
  free(folder);
  if (!w->tokenizer) return sn_last_status();
  if (sn_tokenizer_encode(w->tokenizer, w->prompt, strlen(w->prompt), NULL, &w->prompt_ids, &w->prompt_length) != SN_OK)
    return sn_fail(sn_last_status(), "--prompt: %s", sn_last_error());
  return SN_OK;
}

static sn_status generate(writer *w) {
  const sn_language_model_info *info = sn_language_model_info_of(w->model);
  size_t most = (size_t)(w->max_tokens < info->context ? w->max_tokens : info->context), count;
  w->tokens = calloc(most + 1, sizeof *w->tokens);
  w->known = calloc(most + 1, sizeof *w->known);
  w->times = calloc(most + 1, sizeof *w->times);
  if (!w->tokens || !w->known || !w->times) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  w->options.on_token = on_token;
  w->options.context = w;
  sn_manual_seed((uint64_t)w->seed);
  if (sn_device_trim(w->device) != SN_OK) return sn_last_status();
  w->started = clock_seconds();
  sn_status status = sn_generate(w->model, w->prompt_ids, w->prompt_length, &w->options, w->tokens, most, &count);
  if (status == SN_OK && w->status == SN_OK && !w->json) show_new_text(w);
  if (!w->json && w->count) putchar('\n');
  if (status == SN_OK && w->prompt_length + count > (size_t)info->context && count < (size_t)w->max_tokens)
    fprintf(stderr, "stopped after %zu tokens: the model's context of %" PRId64 " is full\n", count, info->context);
  return status == SN_OK ? w->status : status;
}

/* The first tokens are left out, since they pay for the prompt and for plans. Beams give theirs all at the end. */
static double tokens_per_second(const writer *w) {
  if (w->count == 0) return NAN;
  size_t last = w->count - 1, first = last / 2 < WARM_UP_TOKENS ? last / 2 : WARM_UP_TOKENS;
  if (last == 0 || w->options.beams > 1) return (double)w->count / (w->times[last] - w->started);
  return (double)(last - first) / (w->times[last] - w->times[first]);
}

static sn_status report(writer *w) {
  if (!w->json) {
    if (w->count && fflush(stdout) == 0)
      fprintf(stderr, "%zu tokens on %s, %.1f a second\n", w->count, sn_device_name(w->device), tokens_per_second(w));
    return SN_OK;
  }
  sn_counters counters;
  size_t size = 0;
  char *text = sn_device_counters(w->device, &counters) == SN_OK ? decoded(w, 0, &size) : NULL;
  if (!text) return sn_last_status();
  printf("{\"text\": ");
  put_json_bytes(stdout, text, size);
  free(text);
  printf(", \"tokens\": [");
  for (size_t i = 0; i < w->count; i++) printf("%s%" PRId32, i ? ", " : "", w->tokens[i]);
  printf("], \"device\": \"%s\", \"peak_bytes\": %" PRIu64, sn_device_name(w->device), counters.peak_bytes);
  const json_figure figures[] = {{"tokens_per_second", tokens_per_second(w)},
                                 {"prompt_tokens", (double)w->prompt_length},
                                 {"load_ms", 1e3 * (w->started - w->launched)},
                                 {"first_token_ms", w->count ? 1e3 * (w->times[0] - w->launched) : NAN}};
  put_json_figures(stdout, figures, COUNT(figures));
  printf("}\n");
  return SN_OK;
}

static sn_status settle_flags(writer *w) {
  sn_generate_options *o = &w->options;
  if (o->temperature < 0) o->temperature = o->top_k || o->top_p < 1 ? 1 : 0;
  if (!w->prompt) return sn_fail(SN_ERROR_ARGUMENT, "--prompt TEXT is missing");
  if (w->bits == 7) return sn_fail(SN_ERROR_ARGUMENT, "--bits takes 2, 3, 4, 5, 6 or 8, not 7");
  if (o->beams > 1 && o->temperature > 0)
    return sn_fail(SN_ERROR_ARGUMENT, "--beams draws nothing, so it takes no --temperature, --top-k or --top-p");
  return SN_OK;
}

int command_generate(int argc, char **argv) {
  writer w = {.max_tokens = 64,
              .options = {.temperature = -1, .top_p = 1, .repetition_penalty = 1, .beams = 1},
              .launched = clock_seconds()};
  sn_generate_options *o = &w.options;
  flag flags[] = {
      {"--prompt", "TEXT", "the text to continue", .text = &w.prompt},
      {"--max-tokens", "N", "the most new tokens", .whole = &w.max_tokens, .high = 1e9},
      {"--temperature", "X", "0 takes the likeliest token (default: 0, or 1 with --top-k or --top-p)",
       .real = &o->temperature, .high = 1e6},
      {"--top-k", "N", "draw from the N likeliest tokens", .whole = &o->top_k, .low = 1, .high = 1e9},
      {"--top-p", "X", "draw from the likeliest tokens whose probabilities reach X", .real = &o->top_p, .low = 1e-9,
       .high = 1},
      {"--repetition-penalty", "X", "above 1, tokens that have appeared become less likely",
       .real = &o->repetition_penalty, .low = 1e-6, .high = 1e6},
      {"--beams", "N", "search with N beams", .whole = &o->beams, .low = 1, .high = 1024},
      {"--seed", "N", "decides the draws", .whole = &w.seed, .high = 0x1p63},
      {"--ignore-end", NULL, "go on after the model's end token", .on = &o->ignore_end},
      {"--dtype", "f32|bf16|f16", "of weights and activations (default: f32)", .choice = &w.dtype},
      {"--bits", "N", "quantize the weights to 8, 4, or else 2, 3, 5 or 6 bits", .whole = &w.bits, .low = 2, .high = 8},
      {"--int8", NULL, "with quantized weights, let activations be rounded too: faster on a CPU, less exact",
       .on = &w.int8},
  };
  command_line line = {.usage = "sinter generate MODEL --prompt TEXT [flags]",
                       .summary = "Continues a text. MODEL is a folder, or a name on the Hugging Face hub.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "MODEL"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (settle_flags(&w) != SN_OK) return report_failure(EXIT_USAGE);
  w.json = line.json;
  if (load(&w, &line) != SN_OK || generate(&w) != SN_OK || report(&w) != SN_OK)
    exit_status = report_failure(EXIT_FAILURE);
  free(w.prompt_ids);
  free(w.tokens);
  free(w.known);
  free(w.times);
  sn_tokenizer_release(w.tokenizer);
  sn_module_release(w.model);
  sn_device_close(w.device);
  return exit_status;
}
