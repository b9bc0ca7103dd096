/* sinter embed: the embeddings of texts, or what a classifier or a reranker makes of them. */
#include "commands.h"
#include "language.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 32 };

typedef struct {
  const char *query;
  bool classifies;
  weight_flags weights;
  char **texts;
  size_t count;

  loaded_model loaded;
  size_t width;
  float *values; /* [count, width] */
} embedder;

static sn_status run_batch(embedder *e, size_t first, size_t count) {
  sn_text texts[BATCH], queries[BATCH];
  for (size_t i = 0; i < count; i++) {
    texts[i] = (sn_text){e->texts[first + i], strlen(e->texts[first + i])};
    queries[i] = (sn_text){e->query, e->query ? strlen(e->query) : 0};
  }
  sn_module *model = e->loaded.model;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *result = e->query        ? sn_classify_texts(model, e->loaded.tokenizer, queries, texts, count)
                      : e->classifies ? sn_classify_texts(model, e->loaded.tokenizer, texts, NULL, count)
                                      : sn_embed_texts(model, e->loaded.tokenizer, texts, count);
  sn_status status = sn_read(result, e->values + first * e->width, count * e->width, SN_F32);
  sn_scope_end(scope);
  return status;
}

static sn_status run(embedder *e) {
  const sn_text_encoder_info *info = sn_text_encoder_info_of(e->loaded.model);
  if (e->classifies && (!info->classes || info->classifies_tokens))
    return sn_fail(SN_ERROR_ARGUMENT, "%s needs a model that classifies whole texts, and this one has no such head",
                   e->query ? "--query" : "--classify");
  e->width = (size_t)(e->classifies ? info->classes : info->embedding_width);
  if (!(e->values = calloc(e->count * e->width, sizeof *e->values)))
    return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  sn_status status = SN_OK;
  for (size_t first = 0; status == SN_OK && first < e->count; first += BATCH)
    status = run_batch(e, first, e->count - first < BATCH ? e->count - first : BATCH);
  return status;
}

/* The name of a text's likeliest class, if there are several and they have names. */
static const char *label_of(const embedder *e, size_t text) {
  const float *logits = e->values + text * e->width;
  size_t best = 0;
  for (size_t i = 1; i < e->width; i++)
    if (logits[i] > logits[best]) best = i;
  return e->classifies && e->width > 1 ? sn_text_encoder_class_name(e->loaded.model, (int64_t)best) : NULL;
}

static void put_row(const embedder *e, size_t text, const char *separator) {
  for (size_t i = 0; i < e->width; i++) {
    if (i) fputs(separator, stdout);
    put_json_number(stdout, e->values[text * e->width + i]);
  }
}

static void report_text(const embedder *e) {
  for (size_t i = 0; i < e->count; i++) {
    put_row(e, i, " ");
    if (label_of(e, i)) putchar(' '), put_plain(stdout, label_of(e, i));
    putchar('\n');
  }
}

static void report_json(const embedder *e) {
  printf("{\"device\": \"%s\", \"%s\": [", sn_device_name(e->loaded.device), e->classifies ? "logits" : "embeddings");
  for (size_t i = 0; i < e->count; i++) {
    fputs(i ? ", [" : "[", stdout);
    put_row(e, i, ", ");
    putchar(']');
  }
  for (size_t i = 0; e->classifies && i < e->count; i++) {
    fputs(i ? ", " : "], \"labels\": [", stdout);
    if (label_of(e, i))
      put_json_string(stdout, label_of(e, i));
    else
      fputs("null", stdout);
  }
  printf("]}\n");
}

int command_embed(int argc, char **argv) {
  embedder e = {0};
  flag flags[] = {
      {"--classify", NULL, "give the logits of the model's classifier, and the likeliest label", .on = &e.classifies},
      {"--query", "TEXT", "the same for this text paired with each, as a reranker scores them", .text = &e.query},
      WEIGHT_FLAGS(&e.weights),
  };
  command_line line = {
      .usage = "sinter embed MODEL TEXT... [flags]",
      .summary = "Writes the embedding of each text on a line, pooled and normalized as the model's files say.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "MODEL",
      .many_operands = true};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  e.texts = line.operands + 1;
  e.count = (size_t)line.operand_count - 1;
  e.classifies |= e.query != NULL;
  if ((e.count ? check_weight_flags(&e.weights)
               : sn_fail(SN_ERROR_ARGUMENT, "TEXT is missing; usage: %s", line.usage)) != SN_OK)
    return report_failure(EXIT_USAGE);
  if (open_model(&e.loaded, &line, &e.weights, sn_text_encoder_load) == SN_OK && run(&e) == SN_OK)
    (line.json ? report_json : report_text)(&e);
  else
    exit_status = report_failure(EXIT_FAILURE);
  free(e.values);
  close_model(&e.loaded);
  return exit_status;
}
