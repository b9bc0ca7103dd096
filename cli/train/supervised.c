/* sinter train mlp|cnn: sizes a network to the data and trains it with AdamW on a cosine schedule. */
#include "commands.h"
#include "text.h"
#include "train/augment.h"
#include "train/columns.h"
#include "train/description.h"
#include "train/first_runs.h"
#include "train/loop.h"
#include "train/onnx.h"
#include "train/settings.h"

#include <inttypes.h>
#include <math.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_BATCH = 128, SMALLEST_BATCH = 8, FEWEST_STEPS = 400 };

#define MLP_LAYERS "flatten, linear 256, relu, linear 128, relu"
#define CNN_LAYERS "conv 32, relu, pool, conv 64, relu, pool, flatten, linear 128, relu"

typedef struct {
  const char *network;
  bool convolutional;
  int64_t epochs, batch; /* 0 leaves them to the size of the data */
  double learning_rate, weight_decay;
  double warmup; /* the share of the steps */
  bool tf32, deterministic, shard_optimizer;
  const char *augment; /* the flag's value, or NULL */
  data_flags source;
  run_folder folder;

  sn_device *device;
  examples data;
  sn_dims shape; /* of one input, as the network sees it */
  statistics measured;
  augmentation changes;
  char digest[17], data_summary[384];
  sn_dict *description, *settings;
  bool onnx;
  sn_module *predictor; /* the state's model is its network */
  sn_training_state state;
  sn_loader *test_loader;
} learner;

/* The CNN takes a square number of features as the pixels of a grey image. */
static sn_status choose_shape(learner *c) {
  sn_dims shape = c->shape = sn_dataset_field(c->data.train, 0).shape;
  int64_t side = llround(sqrt((double)shape.at[0]));
  if (c->convolutional && shape.count == 1 && side * side == shape.at[0]) c->shape = SN_DIMS(1, side, side);
  if (!c->convolutional || (c->shape.count == 3 && c->shape.at[1] >= 4 && c->shape.at[2] >= 4)) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "%s: the CNN needs images of at least 4 x 4 pixels, or a square number of features, but an example is "
                 "%s: try `sinter train mlp`",
                 c->source.path, spell_shape(shape).text);
}

/* A regression's is the squared error of the standardized target. */
static sn_tensor *loss_of(const learner *c, sn_tensor *outputs, sn_tensor *targets, sn_reduction reduction) {
  if (!is_regression(&c->data))
    return sn_cross_entropy(outputs, targets, &(sn_cross_entropy_options){.reduction = reduction});
  return sn_mse_loss(outputs, sn_mul_scalar(sn_add_scalar(targets, -c->measured.target_mean), c->measured.target_scale),
                     reduction);
}

static sn_tensor *training_loss(void *context, sn_tensor *const batch[2]) {
  const learner *c = context;
  sn_tensor *inputs = batch[0], *targets = batch[1];
  augment(&c->changes, &inputs, &targets);
  return loss_of(c, sn_forward(c->predictor, inputs), targets, SN_REDUCE_MEAN);
}

/* Adds the next test batch's loss and number of right answers to the totals. */
static sn_status test_batch(const learner *c, sn_tensor **totals) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *batch[2];
  if (sn_loader_next(c->test_loader, batch, 2) == SN_OK && sn_size(batch[0], 0) == 0) {
    sn_scope_end(scope);
    return SN_OK;
  }
  sn_tensor *outputs = sn_forward(c->predictor, batch[0]);
  sn_status status = sn_assign(totals[0], sn_add(totals[0], loss_of(c, outputs, batch[1], SN_REDUCE_SUM)));
  if (status == SN_OK && !is_regression(&c->data))
    status = sn_assign(
        totals[1], sn_add(totals[1], sn_sum(sn_equal(sn_argmax(outputs, -1, false), batch[1]), SN_ALL_AXES, false)));
  if (status == SN_OK) status = sn_eval(totals, 2);
  sn_scope_end(scope);
  return status;
}

static sn_status test(void *context, record *result) {
  const learner *c = context;
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *totals[] = {sn_state(sn_zeros(c->device, SN_SCALAR, SN_F32)),
                         sn_state(sn_zeros(c->device, SN_SCALAR, SN_I64))};
  sn_status status = SN_OK;
  for (int64_t i = 0; i < sn_loader_batch_count(c->test_loader) && status == SN_OK; i++) status = test_batch(c, totals);
  if (status == SN_OK) status = total_on_all_ranks(c->state.group, totals[0], &result->test_loss);
  if (status == SN_OK) status = total_on_all_ranks(c->state.group, totals[1], &result->test_accuracy);
  result->test_loss /= (double)sn_dataset_count(c->data.test);
  result->test_accuracy /= is_regression(&c->data) ? NAN : (double)sn_dataset_count(c->data.test);
  sn_scope_end(scope);
  return status;
}

/* A small dataset gets smaller batches and more epochs. Batches are all whole, so that one plan serves every step. */
static sn_status make_loaders(learner *c) {
  int64_t count = sn_dataset_count(c->data.train);
  if (!c->batch) c->batch = (int64_t)fmin(USUAL_BATCH, fmax(SMALLEST_BATCH, (double)count / 10));
  int64_t batch = c->batch < count ? c->batch : count;
  if (!c->epochs)
    c->epochs = (int64_t)fmax(c->convolutional ? 3 : 5, ceil(FEWEST_STEPS / floor((double)count / (double)batch)));
  sn_loader_options shuffled = {
      .shuffle = true, .drop_last = true, .seed = (uint64_t)c->source.seed, .group = c->state.group};
  c->state.loader = sn_loader_new(c->device, c->data.train, batch, &shuffled);
  if (c->state.loader)
    c->test_loader = sn_loader_new(c->device, c->data.test, batch, &(sn_loader_options){.group = c->state.group});
  return c->test_loader ? SN_OK : sn_last_status();
}

static sn_status make_network(learner *c) {
  sn_manual_seed((uint64_t)c->source.seed);
  if (!(c->description = sn_dict_new()) ||
      describe_model(c->description, c->convolutional ? CNN_LAYERS : MLP_LAYERS, c->shape, &c->data, &c->measured) !=
          SN_OK ||
      !(c->predictor = sn_predictor_new(c->device, c->description)))
    return sn_last_status();
  c->state.model = sn_module_child(c->predictor, "network");
  c->state.optimizer = sn_adamw(c->state.model, c->learning_rate, c->weight_decay, NULL);
  if (!c->state.optimizer) return sn_last_status();
  int64_t steps = c->epochs * sn_loader_batch_count(c->state.loader);
  int64_t rising = (int64_t)(c->warmup * (double)steps);
  sn_schedule *cosine = sn_schedule_cosine(steps - rising, 0);
  return sn_optimizer_set_schedule(c->state.optimizer, rising ? sn_schedule_warmup(rising, cosine) : cosine);
}

/* Sums up the data, so that --resume can tell if it has changed. Only a run that is saved needs the digest. */
static sn_status identify_data(learner *c) {
  char *summary = c->data_summary;
  int length =
      snprintf(summary, sizeof c->data_summary, "%" PRId64 " examples of %s in %zu classes",
               sn_dataset_count(c->data.train), spell_shape(c->shape).text, sn_dataset_class_count(c->data.named));
  uint64_t hash = 0;
  if (c->folder.path && digest_examples(&c->data, &hash) != SN_OK) return sn_last_status();
  (void)snprintf(c->digest, sizeof c->digest, "%016" PRIx64, hash);
  if (!c->source.first_run) {
    (void)snprintf(summary + length, sizeof c->data_summary - (size_t)length, " with digest %s", c->digest);
    return SN_OK;
  }
  const char *saved = sn_dict_metadata(c->folder.extra, "digest");
  if (saved && strcmp(saved, c->digest) != 0)
    return sn_fail(SN_ERROR_FILE, "--data %s: it, or how it is split, has changed since the checkpoint was saved",
                   c->source.path);
  return adopt_first_run(&c->folder, &c->data, &c->measured, summary, sizeof c->data_summary);
}

/* What must not change on --resume, and what a user of the checkpoint needs to know. */
static sn_status describe_run(learner *c) {
  sn_dict *s = c->settings = sn_dict_new();
  sn_dict *extra = c->state.extra = sn_dict_new();
  c->state.settings = s;
  bool ok = s && extra && note(s, "the network", "%s", c->network) && note(s, "--epochs", "%" PRId64, c->epochs) &&
            note(s, "--batch", "%" PRId64, c->batch) && note(s, "--seed", "%" PRId64, c->source.seed) &&
            note_real(s, "--learning-rate", c->learning_rate) && note_real(s, "--weight-decay", c->weight_decay) &&
            note_real(s, "--warmup", c->warmup) && note_real(s, "--holdout", c->source.holdout) &&
            note(s, "--data", "%s", c->data_summary) &&
            (!c->changes.kinds || note(s, AUGMENT_FLAG, "%s", c->changes.names)) &&
            (!c->source.first_run || note(extra, "digest", "%s", c->digest)) &&
            sn_dict_merge(extra, NULL, c->description) == SN_OK &&
            sn_dict_set(extra, "input_mean", c->measured.mean) == SN_OK &&
            sn_dict_set(extra, "input_scale", c->measured.scale) == SN_OK;
  return ok ? SN_OK : sn_last_status();
}

static sn_status choose_changes(learner *c) {
  const char *list = c->augment ? c->augment : sn_dict_metadata(c->folder.settings, AUGMENT_FLAG);
  return list && c->convolutional ? choose_augmentation(&c->changes, list, &c->data, c->shape) : SN_OK;
}

static sn_status read_data(learner *c) {
  find_first_run(&c->folder, &c->source);
  c->source.as_pixels = c->convolutional;
  if (examples_open(&c->data, &c->source) != SN_OK || choose_shape(c) != SN_OK || choose_changes(c) != SN_OK ||
      measure_examples(&c->data, c->shape, &c->measured) != SN_OK)
    return sn_last_status();
  return identify_data(c);
}

static sn_status prepare(learner *c, command_line *line) {
  if (folder_open(&c->folder, c->state.group) != SN_OK || folder_adopt_settings(&c->folder, line) != SN_OK ||
      !(c->device = open_flagged_device(line, "auto")) ||
      (c->tf32 && (sn_device_set_option(c->device, SN_OPTION_TF32_MATMUL, true) != SN_OK ||
                   sn_device_set_option(c->device, SN_OPTION_TF32_CONV, true) != SN_OK)) ||
      (c->deterministic && sn_device_set_option(c->device, SN_OPTION_DETERMINISTIC, true) != SN_OK) ||
      read_data(c) != SN_OK || make_loaders(c) != SN_OK || make_network(c) != SN_OK)
    return sn_last_status();
  return describe_run(c);
}

static void release(learner *c) {
  sn_loader_release(c->test_loader);
  sn_loader_release(c->state.loader);
  sn_optimizer_release(c->state.optimizer);
  sn_module_release(c->predictor);
  sn_dict_release(c->description);
  sn_dict_release(c->state.extra);
  sn_dict_release(c->settings);
  sn_release(c->measured.mean);
  sn_release(c->measured.scale);
  examples_close(&c->data);
  sn_device_close(c->device);
  folder_close(&c->folder);
  sn_group_close(c->state.group);
}

static void report(const learner *c, const outcome *result, bool json) {
  bool regression = is_regression(&c->data);
  double rmse = regression ? sqrt(result->test_loss) / c->measured.target_scale : NAN;
  double r2 = c->measured.test_variance > 0 ? 1 - rmse * rmse / c->measured.test_variance : NAN;
  if (!json) {
    if (regression)
      printf("test RMSE %.5g", rmse);
    else
      printf("test accuracy %.2f%%", 100 * result->test_accuracy);
    if (!isnan(r2)) printf("  R² %.4f", r2);
    printf("  final loss %.4f", result->final_loss);
    if (!isnan(result->step_ms)) printf("  %.3g ms a step", result->step_ms);
    putchar('\n');
    return;
  }
  const json_figure numbers[] = {{"test_accuracy", result->test_accuracy},
                                 {"test_loss", result->test_loss},
                                 {"test_rmse", rmse},
                                 {"test_r2", r2},
                                 {"final_loss", result->final_loss},
                                 {"step_ms", result->step_ms},
                                 {"ranks", sn_group_size(c->state.group)},
                                 {"epochs", (double)c->epochs},
                                 {"steps", (double)result->steps},
                                 {"classes", (double)sn_dataset_class_count(c->data.named)}};
  printf("{\"network\": \"%s\", \"device\": \"%s\"", c->network, sn_device_name(c->device));
  put_json_figures(stdout, numbers, COUNT(numbers));
  printf("}\n");
}

/* These lines show at a glance whether the right columns or folders were taken. */
static void announce(void *context) {
  enum { MOST_SHOWN = 12 };
  const learner *c = context;
  size_t classes = sn_dataset_class_count(c->data.named);
  if (c->data.layout) show_columns(stderr, c->source.path, c->data.layout);
  fprintf(stderr, "%s on %s: %" PRId64 " examples of %s, and %" PRId64 " to test on\n", c->network,
          sn_device_name(c->device), sn_dataset_count(c->data.train), spell_shape(c->shape).text,
          sn_dataset_count(c->data.test));
  if (c->data.layout) return;
  fprintf(stderr, "%zu classes:", classes);
  for (size_t i = 0; i < classes && i < MOST_SHOWN; i++) {
    fputs(i ? ", " : " ", stderr);
    put_plain(stderr, sn_dataset_class_name(c->data.named, i));
  }
  fputs(classes > MOST_SHOWN ? ", ...\n" : "\n", stderr);
}

static int train(learner *c, bool json) {
  int64_t count = sn_dataset_count(c->data.train);
  int64_t batches = sn_loader_batch_count(c->state.loader);
  training run = {.device = c->device,
                  .state = c->state,
                  .folder = &c->folder,
                  .total_steps = c->epochs * batches,
                  .epoch_steps = batches,
                  .shard_optimizer = c->shard_optimizer,
                  .batch_size = c->batch < count ? c->batch : count,
                  .unit = "examples",
                  .announce = announce,
                  .loss = training_loss,
                  .test = test,
                  .context = c};
  outcome result;
  if (run_training(&run, &result) != SN_OK) return report_failure(EXIT_FAILURE);
  if (result.stopped_by) return report_stop(&run, &result);
  if (!leads(c->state.group)) return EXIT_SUCCESS;
  if (c->folder.path && save_model(join_path(c->folder.path, MODEL_NAME).text, c->state.model, c->description) != SN_OK)
    return report_failure(EXIT_FAILURE);
  if (c->onnx && save_run_as_onnx(c->folder.path, c->description) != SN_OK) return report_failure(EXIT_FAILURE);
  report(c, &result, json);
  return EXIT_SUCCESS;
}

static sn_status check_augment_flag(learner *c) {
  if (!c->augment) return SN_OK;
  return c->convolutional ? parse_augmentation(c->augment, &c->changes.kinds)
                          : sn_fail(SN_ERROR_ARGUMENT, AUGMENT_FLAG " is for `sinter train cnn`");
}

int command_train_supervised(int argc, char **argv) {
  learner c = {.network = argv[0],
               .convolutional = strcmp(argv[0], "cnn") == 0,
               .learning_rate = 3e-3,
               .weight_decay = 0.01,
               .source = {.path = FASHION_MNIST, .holdout = 0.2}};
  flag flags[] = {
      {"--data", "PATH", "a folder of IDX files or of images by class, or a CSV file", .text = &c.source.path},
      {"--epochs", "N", "passes over the data (default: 5 for mlp, 3 for cnn; more for a small dataset)",
       .whole = &c.epochs, .low = 1, .high = 1e6},
      {"--batch", "N", "examples in a step, on all ranks together (default: 128; fewer for a small dataset)",
       .whole = &c.batch, .low = 1, .high = 1e9},
      {"--seed", "N", "decides the first weights, the order and the test split", .whole = &c.source.seed,
       .high = 0x1p63},
      {"--learning-rate", "X", "where the cosine schedule starts", .real = &c.learning_rate, .high = 1e6},
      {"--warmup", "X", "the share of the steps in which the rate rises to it", .real = &c.warmup, .high = 0.9},
      {"--weight-decay", "X", "AdamW's", .real = &c.weight_decay, .high = 1e3},
      {AUGMENT_FLAG, "LIST", "for cnn, random changes to the pictures: any of crop,flip,color,mixup",
       .text = &c.augment},
      {"--out", "DIR", "save a checkpoint, metrics and curves there after each epoch and on Ctrl-C",
       .text = &c.folder.path},
      {"--onnx", NULL, "at the end, also save the model in --out as " ONNX_NAME, .on = &c.onnx},
      {"--resume", NULL, "go on from the checkpoint in --out", .on = &c.folder.resume},
      {"--overwrite", NULL, "replace the checkpoint, model and metrics in --out", .on = &c.folder.overwrite},
      {"--tf32", NULL, "let a GPU round the inputs of matmul and convolution to TF32", .on = &c.tf32},
      {"--deterministic", NULL, "the same bits from the same seed on a GPU too", .on = &c.deterministic},
      SHARD_FLAG(&c.shard_optimizer),
      {"--holdout", "X", "the share to test on, if the data has no test set", .real = &c.source.holdout, .low = 0.001,
       .high = 0.9},
      {"--size", "N", "resize images from files to N x N (default: their own size, up to 64)",
       .whole = &c.source.image_size, .low = 1, .high = 4096},
      {"--target", "COLUMN", "the CSV column to predict (default: label or target, else the last)",
       .text = &c.source.target},
      {"--task", "auto|classes|regression", "whether that column holds classes or quantities",
       .choice = &c.source.task},
      CSV_FLAGS(&c.source.csv),
  };
  command_line line = {.usage = "sinter train mlp|cnn [flags]",
                       .summary = "Trains a network that is sized to the data, and reports how it does on a test set.",
                       .flags = flags,
                       .flag_count = COUNT(flags)};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (check_augment_flag(&c) != SN_OK) return report_failure(EXIT_USAGE);
  if (c.onnx && !c.folder.path) {
    sn_fail(SN_ERROR_ARGUMENT, "--onnx needs --out, the folder to save in");
    return report_failure(EXIT_USAGE);
  }
  if (!(line.group = c.state.group = open_ranks())) return report_failure(EXIT_FAILURE);
  exit_status = report_once(line.group, prepare(&c, &line), EXIT_FAILURE);
  if (exit_status == EXIT_SUCCESS) exit_status = train(&c, line.json);
  release(&c);
  return exit_status;
}
