/* sinter train gpt: trains a language model on a text file, with AdamW, warm-up, a cosine schedule and clipping. */
#include "commands.h"
#include "hub/resolve.h"
#include "language.h"
#include "text.h"
#include "train/corpus.h"
#include "train/loop.h"
#include "train/settings.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/gguf.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { USUAL_CONTEXT = 128, TESTED_BATCHES = 8, PARTS = 5, SHORTEST_PART = 20, LONGEST_PART = 1000 };

#define WIDE_HEAD_KEY "the head's bits"

/* A number that is 0 was not given, and gets a default that depends on the others. */
typedef struct {
  const char *path, *encoding, *from;
  int64_t steps, batch, context, seed;
  int64_t layers, width, heads;
  int64_t lora, bits;
  double learning_rate, weight_decay, holdout;
  bool uniform_bits, bf16, dropout, deterministic, shard_optimizer;
  run_folder folder;

  char *base; /* the folder or the GGUF file of `from` */
  sn_device *device;
  corpus text;
  sn_dict *settings;
  sn_training_state state;
  sn_loader *test_loader;
} trainer;

static sn_tensor *loss_of(const trainer *t, sn_tensor *const batch[2], sn_reduction reduction) {
  sn_scope *scope = sn_scope_begin();
  if (t->bf16) sn_scope_set_autocast(scope, SN_BF16);
  sn_tensor *logits = sn_flatten(sn_forward(t->state.model, batch[0]), 0, 1);
  sn_cross_entropy_options options = {.reduction = reduction};
  return sn_scope_return(scope, sn_cross_entropy(logits, sn_flatten(batch[1], 0, 1), &options));
}

static sn_tensor *training_loss(void *context, sn_tensor *const batch[2]) {
  return loss_of(context, batch, SN_REDUCE_MEAN);
}

static sn_status test(void *context, record *result) {
  const trainer *t = context;
  sn_status status = sn_module_set_training(t->state.model, false);
  result->test_loss = 0;
  for (int64_t i = 0; i < sn_loader_batch_count(t->test_loader) && status == SN_OK; i++) {
    sn_scope *scope = sn_scope_begin();
    sn_scope_set_grad(scope, false);
    sn_tensor *batch[2];
    bool is_empty = sn_loader_next(t->test_loader, batch, 2) == SN_OK && sn_size(batch[0], 0) == 0;
    sn_tensor *loss = is_empty ? sn_zeros(t->device, SN_SCALAR, SN_F32) : loss_of(t, batch, SN_REDUCE_SUM);
    double sum = 0;
    status = total_on_all_ranks(t->state.group, sn_cast(loss, SN_F32), &sum);
    result->test_loss += sum / (double)(sn_dataset_count(t->text.test) * t->context);
    sn_scope_end(scope);
  }
  return status == SN_OK ? sn_module_set_training(t->state.model, t->dropout) : status;
}

static sn_status settle_flags(trainer *t) {
  if (!t->path) return sn_fail(SN_ERROR_ARGUMENT, "--data FILE is missing");
  if (t->from && (t->layers || t->width || t->heads))
    return sn_fail(SN_ERROR_ARGUMENT, "--layers, --width and --heads size a new model, but --from brings its own");
  if (t->lora && !t->from) return sn_fail(SN_ERROR_ARGUMENT, "--lora needs --from, the model to adapt");
  if (t->bits && !t->lora)
    return sn_fail(SN_ERROR_ARGUMENT, "--bits needs --lora: quantized weights cannot be trained");
  if (t->bits == 7) return sn_fail(SN_ERROR_ARGUMENT, "--bits takes 2, 3, 4, 5, 6 or 8, not 7");
  if (!t->batch) t->batch = t->from ? 4 : 16;
  if (t->learning_rate < 0) t->learning_rate = !t->from ? 2e-3 : t->lora ? 5e-4 : 5e-5;
  if (t->from) return SN_OK;
  if (!t->layers) t->layers = 4;
  if (!t->width) t->width = 256;
  if (!t->heads) t->heads = t->width % 64 ? 1 : t->width / 64;
  if (!t->context) t->context = USUAL_CONTEXT;
  if (t->width % t->heads == 0) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT, "--heads %" PRId64 " does not divide --width %" PRId64, t->heads, t->width);
}

/* The model that is being adapted must never be replaced. */
static sn_status check_out_folder(const trainer *t) {
  const char *out = t->folder.path;
  struct stat a, b;
  if (!out) return SN_OK;
  if (t->base && stat(t->base, &a) == 0 && stat(out, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino)
    return sn_fail(SN_ERROR_FILE, "--out %s: it is the folder of --from", out);
  return SN_OK;
}

static sn_status make_model(trainer *t) {
  sn_manual_seed((uint64_t)t->seed);
  /* A run goes on with the widths that it began with. */
  if (t->folder.settings && !sn_dict_metadata(t->folder.settings, WIDE_HEAD_KEY)) t->uniform_bits = true;
  sn_language_model_options options = {
      .bits = (int)t->bits, .trainable = true, .lora_rank = t->lora, .uniform_bits = t->uniform_bits};
  char config[320];
  (void)snprintf(config, sizeof config,
                 "{\"model_type\": \"gpt2\", \"vocab_size\": %d, \"n_positions\": %" PRId64 ", \"n_layer\": %" PRId64
                 ", \"n_embd\": %" PRId64 ", \"n_head\": %" PRId64 ", \"bos_token_id\": null, \"eos_token_id\": null}",
                 BYTE_TOKENS, t->context, t->layers, t->width, t->heads);
  t->state.model = t->base ? sn_language_model_load(t->device, t->base, &options)
                           : sn_language_model_new(t->device, config, &options);
  if (!t->state.model) return sn_last_status();
  int64_t longest = sn_language_model_info_of(t->state.model)->context;
  if (!t->context) t->context = longest < USUAL_CONTEXT ? longest : USUAL_CONTEXT;
  if (t->context > longest)
    return sn_fail(SN_ERROR_ARGUMENT, "--context is %" PRId64 ", but the model's is %" PRId64, t->context, longest);
  return sn_module_set_training(t->state.model, t->dropout);
}

static sn_status make_loaders(trainer *t) {
  if (corpus_read(&t->text, t->path, t->encoding, t->base, sn_language_model_info_of(t->state.model)->vocabulary) !=
          SN_OK ||
      corpus_cut(&t->text, t->path, t->context, t->holdout, TESTED_BATCHES * t->batch) != SN_OK)
    return sn_last_status();
  int64_t windows = sn_dataset_count(t->text.train), batch = t->batch < windows ? t->batch : windows;
  sn_loader_options shuffled = {.shuffle = true, .drop_last = true, .seed = (uint64_t)t->seed, .group = t->state.group};
  t->state.loader = sn_loader_new(t->device, t->text.train, batch, &shuffled);
  if (t->state.loader)
    t->test_loader = sn_loader_new(t->device, t->text.test, batch, &(sn_loader_options){.group = t->state.group});
  return t->test_loader ? SN_OK : sn_last_status();
}

/* Biases and the norms' gains do not decay. */
static sn_status make_optimizer(trainer *t) {
  sn_optimizer *adamw = t->state.optimizer = sn_adamw(t->state.model, t->learning_rate, t->weight_decay, NULL);
  if (!adamw || sn_optimizer_add_group(adamw, &(sn_selection){.max_rank = 1}, t->learning_rate, 0) != SN_OK)
    return sn_last_status();
  int64_t rising = t->steps / 10;
  sn_schedule *cosine = sn_schedule_cosine(t->steps - rising, 0.1);
  return sn_optimizer_set_schedule(adamw, rising ? sn_schedule_warmup(rising, cosine) : cosine);
}

/* What must not change on --resume. */
static sn_status describe_run(trainer *t, const command_line *line) {
  sn_dict *s = t->settings = sn_dict_new();
  t->state.settings = s;
  t->state.extra = sn_dict_new();
  bool ok = s && t->state.extra && note(s, "the network", "gpt") &&
            note(s, "--dropout", "%s", t->dropout ? "on" : "off") && note(s, "--bf16", "%s", t->bf16 ? "on" : "off") &&
            note(s, "--data", "%zu tokens with fingerprint %016" PRIx64, t->text.count, t->text.fingerprint);
  if (ok && t->bits && !t->uniform_bits) ok = note(s, WIDE_HEAD_KEY, "8");
  for (const flag *f = line->flags; ok && f < line->flags + line->flag_count; f++) {
    if (f->whole && (double)*f->whole >= f->low) ok = note(s, f->name, "%" PRId64, *f->whole);
    if (f->real) ok = note_real(s, f->name, *f->real);
  }
  return ok ? SN_OK : sn_last_status();
}

static sn_status prepare(trainer *t, const command_line *line) {
  if ((t->from && !(t->base = resolve_model(t->from))) || check_out_folder(t) != SN_OK ||
      !(t->device = open_flagged_device(line, "auto")) ||
      (t->deterministic && sn_device_set_option(t->device, SN_OPTION_DETERMINISTIC, true) != SN_OK) ||
      make_model(t) != SN_OK || make_loaders(t) != SN_OK || make_optimizer(t) != SN_OK)
    return sn_last_status();
  return describe_run(t, line);
}

static void announce(void *context) {
  const trainer *t = context;
  int64_t trained = 0;
  sn_module_count_parameters(t->state.model, NULL, &trained);
  fprintf(stderr, "%s on %s: %" PRId64 " parameters to train on %zu tokens, and %zu held out\n",
          sn_language_model_info_of(t->state.model)->model_type, sn_device_name(t->device), trained,
          t->text.count - t->text.held_out, t->text.held_out);
}

static void report(const trainer *t, const outcome *result, bool json) {
  if (!json) {
    printf("held-out loss %.4f  final loss %.4f", result->test_loss, result->final_loss);
    if (!isnan(result->step_ms)) printf("  %.3g ms a step", result->step_ms);
    putchar('\n');
    return;
  }
  const json_figure figures[] = {{"final_loss", result->final_loss}, {"held_out_loss", result->test_loss},
                                 {"step_ms", result->step_ms},       {"ranks", sn_group_size(t->state.group)},
                                 {"steps", (double)result->steps},   {"tokens", (double)t->text.count}};
  printf("{\"network\": \"gpt\", \"device\": \"%s\"", sn_device_name(t->device));
  put_json_figures(stdout, figures, COUNT(figures));
  printf("}\n");
}

static sn_status write_model(const char *staging, void *context) {
  const trainer *t = context;
  if (t->lora && sn_is_gguf(t->base) &&
      sn_adapter_save(t->state.model, join_path(staging, GGUF_ADAPTER_NAME).text) != SN_OK)
    return sn_last_status();
  return sn_language_model_save(t->state.model, staging) == SN_OK ? save_tokenizer(t->base, staging) : sn_last_status();
}

static int train(trainer *t, bool json) {
  int64_t part = (t->steps + PARTS - 1) / PARTS;
  training run = {.device = t->device,
                  .state = t->state,
                  .folder = &t->folder,
                  .total_steps = t->steps,
                  .epoch_steps = part < SHORTEST_PART  ? SHORTEST_PART
                                 : part > LONGEST_PART ? LONGEST_PART
                                                       : part,
                  .epoch_name = "part",
                  .gradient_limit = 1,
                  .shard_optimizer = t->shard_optimizer,
                  .batch_size = t->batch * t->context,
                  .unit = "tokens",
                  .announce = announce,
                  .loss = training_loss,
                  .test = test,
                  .context = t};
  outcome result;
  if (run_training(&run, &result) != SN_OK) return report_failure(EXIT_FAILURE);
  if (result.stopped_by) return report_stop(&run, &result);
  if (!leads(t->state.group)) return EXIT_SUCCESS;
  if (t->folder.path && sn_save_folder(t->folder.path, write_model, t, NULL) != SN_OK)
    return report_failure(EXIT_FAILURE);
  report(t, &result, json);
  return EXIT_SUCCESS;
}

static int run_flags(trainer *t, command_line *line) {
  sn_group *group = line->group = t->state.group = open_ranks();
  if (!group) return report_failure(EXIT_FAILURE);
  sn_status status = folder_open(&t->folder, group);
  int exit_status =
      report_once(group, status == SN_OK ? folder_adopt_settings(&t->folder, line) : status, EXIT_FAILURE);
  if (exit_status == EXIT_SUCCESS) exit_status = report_once(group, settle_flags(t), EXIT_USAGE);
  if (exit_status == EXIT_SUCCESS) exit_status = report_once(group, prepare(t, line), EXIT_FAILURE);
  return exit_status == EXIT_SUCCESS ? train(t, line->json) : exit_status;
}

static void release(trainer *t) {
  sn_loader_release(t->test_loader);
  sn_loader_release(t->state.loader);
  sn_optimizer_release(t->state.optimizer);
  sn_module_release(t->state.model);
  sn_dict_release(t->state.extra);
  sn_dict_release(t->settings);
  corpus_close(&t->text);
  sn_device_close(t->device);
  free(t->base);
  folder_close(&t->folder);
  sn_group_close(t->state.group);
}

int command_train_gpt(int argc, char **argv) {
  trainer t = {
      .steps = 500, .learning_rate = -1, .weight_decay = 0.1, .holdout = 0.1, .folder = {.language_model = true}};
  flag flags[] = {
      {"--data", "FILE", "the text", .text = &t.path},
      ENCODING_FLAG(&t.encoding),
      {"--steps", "N", "optimizer steps", .whole = &t.steps, .low = 1, .high = 1e9},
      {"--batch", "N", "windows in a step, on all ranks together (default: 16, or 4 with --from)", .whole = &t.batch,
       .low = 1, .high = 1e6},
      {"--context", "N", "tokens in a window (default: 128)", .whole = &t.context, .low = 1, .high = 1 << 24},
      {"--layers", "N", "of a new model (default: 4)", .whole = &t.layers, .low = 1, .high = 1024},
      {"--width", "N", "of a new model (default: 256)", .whole = &t.width, .low = 1, .high = 1 << 20},
      {"--heads", "N", "of a new model (default: one for each 64 of the width)", .whole = &t.heads, .low = 1,
       .high = 1 << 20},
      {"--from", "MODEL", "fine-tune a folder, a GGUF file, or a name on the Hugging Face hub", .text = &t.from},
      {"--lora", "RANK", "train only an update of low rank", .whole = &t.lora, .low = 1, .high = 4096},
      {"--bits", "N", "with --lora: quantize the frozen weights, as to 4 or 8 bits", .whole = &t.bits, .low = 2,
       .high = 8},
      UNIFORM_BITS_FLAG(&t.uniform_bits),
      {"--learning-rate", "X", "the peak (default: 2e-3; 5e-5 with --from; 5e-4 with --lora)", .real = &t.learning_rate,
       .high = 1e6},
      {"--weight-decay", "X", "AdamW's, for matrices", .real = &t.weight_decay, .high = 1e3},
      {"--dropout", NULL, "use the dropout of the model's config, or 0.1 in a new one", .on = &t.dropout},
      {"--bf16", NULL, "run matmul and attention in bf16; the weights stay f32", .on = &t.bf16},
      {"--holdout", "X", "the share of the text, at its end, to test on", .real = &t.holdout, .low = 0.001,
       .high = 0.9},
      {"--seed", "N", "decides the first weights and the order", .whole = &t.seed, .high = 0x1p63},
      {"--out", "DIR", "save checkpoints there, and at the end a model that transformers loads too",
       .text = &t.folder.path},
      {"--resume", NULL, "go on from the checkpoint in --out", .on = &t.folder.resume},
      {"--overwrite", NULL, "replace the checkpoint or model in --out", .on = &t.folder.overwrite},
      {"--deterministic", NULL, "the same bits from the same seed on a GPU too", .on = &t.deterministic},
      SHARD_FLAG(&t.shard_optimizer),
  };
  command_line line = {
      .usage = "sinter train gpt --data FILE [flags]",
      .summary = "Trains a GPT-2 whose tokens are bytes, or fine-tunes a model, and reports the held-out loss.",
      .flags = flags,
      .flag_count = COUNT(flags)};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  exit_status = run_flags(&t, &line);
  release(&t);
  return exit_status;
}
