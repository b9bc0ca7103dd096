/* sinter perplexity: how well a language model predicts a text. The text is cut into windows that share one token, so
 * each token but the first is predicted once, from those before it in its window. */
#include "commands.h"
#include "language.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { USUAL_CONTEXT = 512 };

typedef struct {
  const char *path, *encoding;
  int64_t context, max_tokens;
  weight_flags weights;

  loaded_model loaded;
  int32_t *ids;
  size_t count;
  double loss; /* summed over the predicted tokens */
} scorer;

static sn_status read_tokens(scorer *s) {
  size_t size;
  char *text = read_flagged_text("--data", s->path, s->encoding, &size);
  if (!text) return sn_last_status();
  sn_status status = sn_tokenizer_encode(s->loaded.tokenizer, text, size, NULL, &s->ids, &s->count);
  free(text);
  if (status != SN_OK) return sn_fail(status, "--data %s: %s", s->path, sn_last_error());
  if (s->max_tokens && s->count > (size_t)s->max_tokens) s->count = (size_t)s->max_tokens;
  return s->count < 2 ? sn_fail(SN_ERROR_FILE, "--data %s: it has fewer than two tokens", s->path) : SN_OK;
}

static sn_status score_window(scorer *s, size_t start, int64_t length) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *inputs = sn_from_data(s->loaded.device, s->ids + start, SN_DIMS(1, length), SN_I32);
  sn_tensor *targets = sn_from_data(s->loaded.device, s->ids + start + 1, SN_DIMS(length), SN_I32);
  sn_scope *inner = sn_scope_begin();
  sn_tensor *logits = sn_cast(sn_select(sn_forward(s->loaded.model, inputs), 0, 0), SN_F32);
  sn_tensor *sum = sn_scope_return(
      inner, sn_cross_entropy(logits, targets, &(sn_cross_entropy_options){.reduction = SN_REDUCE_SUM}));
  double loss = 0;
  sn_status status = sn_read(sum, &loss, 1, SN_F64);
  sn_scope_end(scope);
  s->loss += loss;
  return status;
}

static sn_status score(scorer *s) {
  int64_t longest = sn_language_model_info_of(s->loaded.model)->context;
  if (!s->context) s->context = longest < USUAL_CONTEXT ? longest : USUAL_CONTEXT;
  if (s->context > longest)
    return sn_fail(SN_ERROR_ARGUMENT, "--context is %" PRId64 ", but the model's is %" PRId64, s->context, longest);
  fprintf(stderr, "%zu tokens in windows of %" PRId64 " on %s\n", s->count, s->context,
          sn_device_name(s->loaded.device));
  for (size_t start = 0; start + 1 < s->count; start += (size_t)s->context) {
    int64_t left = (int64_t)(s->count - 1 - start);
    if (score_window(s, start, left < s->context ? left : s->context) != SN_OK) return sn_last_status();
  }
  if (isfinite(s->loss)) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT,
                 "the logits are not finite: the weights may be damaged, or f16 too narrow for them");
}

static void report(const scorer *s, bool json) {
  double loss = s->loss / (double)(s->count - 1);
  if (!json) {
    printf("perplexity %.4f\n", exp(loss));
    return;
  }
  const json_figure figures[] = {
      {"perplexity", exp(loss)}, {"loss", loss}, {"tokens", (double)s->count}, {"context", (double)s->context}};
  printf("{\"device\": \"%s\"", sn_device_name(s->loaded.device));
  put_json_figures(stdout, figures, COUNT(figures));
  printf("}\n");
}

int command_perplexity(int argc, char **argv) {
  scorer s = {0};
  flag flags[] = {
      {"--data", "FILE", "the text", .text = &s.path},
      ENCODING_FLAG(&s.encoding),
      {"--context", "N", "tokens in a window (default: 512, or the model's context if that is less)",
       .whole = &s.context, .low = 1, .high = 1 << 24},
      {"--max-tokens", "N", "use only the first N tokens", .whole = &s.max_tokens, .low = 2, .high = 1e15},
      WEIGHT_FLAGS(&s.weights),
      ADAPTER_FLAG(&s.weights),
  };
  command_line line = {.usage = "sinter perplexity MODEL --data FILE [flags]",
                       .summary = "Measures how well a language model predicts a text; lower is better.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "MODEL"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if ((s.path ? check_weight_flags(&s.weights) : sn_fail(SN_ERROR_ARGUMENT, "--data FILE is missing")) != SN_OK)
    return report_failure(EXIT_USAGE);
  if (open_model(&s.loaded, &line, &s.weights, sn_language_model_load) == SN_OK && read_tokens(&s) == SN_OK &&
      score(&s) == SN_OK)
    report(&s, line.json);
  else
    exit_status = report_failure(EXIT_FAILURE);
  free(s.ids);
  close_model(&s.loaded);
  return exit_status;
}
