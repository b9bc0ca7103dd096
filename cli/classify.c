/* sinter classify: the likeliest classes of each image. */
#include "commands.h"
#include "flags.h"
#include "hub/resolve.h"
#include "text.h"

#include <inttypes.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *labels_path, *encoding;
  int64_t top;
  char **images;
  int image_count;

  sn_device *device;
  sn_classifier *classifier;
  char *labels_text;
  const char **labels;
  int64_t *classes; /* [image_count, top], like the probabilities */
  double *probabilities;
} judge;

/* One name a line. Blank lines are left out, so it is the count that shows whether the file fits the model. */
static sn_status read_labels(judge *j) {
  size_t count = 0, classes = (size_t)sn_classifier_class_count(j->classifier);
  if (!(j->labels_text = read_flagged_text("--labels", j->labels_path, j->encoding, NULL))) return sn_last_status();
  if (!(j->labels = (const char **)calloc(classes, sizeof *j->labels)))
    return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  char *rest = j->labels_text;
  for (char *name; (name = strtok_r(rest, "\r\n", &rest));) {
    name += strspn(name, " \t");
    for (char *end = strchr(name, '\0'); end > name && strchr(" \t", end[-1]);) *--end = '\0';
    if (*name && count++ < classes) j->labels[count - 1] = name;
  }
  if (count == classes) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "--labels %s: it has %zu names, but the model has %zu classes: give one name a line",
                 j->labels_path, count, classes);
}

static sn_status classify(judge *j, int image) {
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  sn_tensor *pixels = sn_unsqueeze(sn_classifier_load_image(j->classifier, j->images[image]), 0);
  sn_tensor *best[2];
  best[0] = sn_topk(sn_softmax(sn_forward(sn_classifier_network(j->classifier), pixels), 1), 1, j->top, true, &best[1]);
  sn_status status = sn_eval(best, 2);
  if (status == SN_OK) status = sn_read(best[0], j->probabilities + image * j->top, (size_t)j->top, SN_F64);
  if (status == SN_OK) status = sn_read(best[1], j->classes + image * j->top, (size_t)j->top, SN_I64);
  sn_scope_end(scope);
  return status;
}

static bool classify_all(judge *j, const command_line *line) {
  char *folder = resolve_model(line->operands[0]);
  if (folder && (j->device = open_flagged_device(line, "auto"))) j->classifier = sn_classifier_load(j->device, folder);
  free(folder);
  if (!j->classifier || (j->labels_path && read_labels(j) != SN_OK)) return false;
  if (j->top > sn_classifier_class_count(j->classifier)) j->top = sn_classifier_class_count(j->classifier);
  j->classes = calloc((size_t)(j->image_count * j->top), sizeof *j->classes);
  j->probabilities = calloc((size_t)(j->image_count * j->top), sizeof *j->probabilities);
  if (!j->classes || !j->probabilities) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory");
    return false;
  }
  sn_status status = SN_OK;
  for (int i = 0; i < j->image_count && status == SN_OK; i++) status = classify(j, i);
  return status == SN_OK;
}

static const char *label_at(const judge *j, int64_t at) {
  return j->labels ? j->labels[j->classes[at]] : sn_classifier_class_name(j->classifier, j->classes[at]);
}

static void report_text(const judge *j) {
  for (int i = 0; i < j->image_count; i++) {
    put_plain(stdout, j->images[i]);
    for (int64_t at = i * j->top; at < (i + 1) * j->top; at++) {
      printf("\n  %6.2f%%  class %" PRId64 "%s", 100 * j->probabilities[at], j->classes[at],
             label_at(j, at) ? "  " : "");
      if (label_at(j, at)) put_plain(stdout, label_at(j, at));
    }
    putchar('\n');
  }
}

static void report_json(const judge *j) {
  printf("{\"device\": \"%s\", \"images\": [", sn_device_name(j->device));
  for (int i = 0; i < j->image_count; i++) {
    printf("%s{\"path\": ", i ? ", " : "");
    put_json_string(stdout, j->images[i]);
    printf(", \"classes\": [");
    for (int64_t at = i * j->top; at < (i + 1) * j->top; at++) {
      printf("%s{\"index\": %" PRId64 ", \"label\": ", at % j->top ? ", " : "", j->classes[at]);
      if (label_at(j, at))
        put_json_string(stdout, label_at(j, at));
      else
        printf("null");
      put_json_figures(stdout, &(json_figure){"probability", j->probabilities[at]}, 1);
      putchar('}');
    }
    printf("]}");
  }
  printf("]}\n");
}

int command_classify(int argc, char **argv) {
  judge j = {.top = 5};
  flag flags[] = {
      {"--top", "N", "how many classes to show", .whole = &j.top, .low = 1, .high = 1e9},
      {"--labels", "FILE", "the names of the classes, one a line (default: those in the model's config)",
       .text = &j.labels_path},
      ENCODING_FLAG(&j.encoding),
  };
  command_line line = {
      .usage = "sinter classify MODEL IMAGE... [flags]",
      .summary =
          "Shows the likeliest classes of PNG, JPEG or WebP images. MODEL is a folder of timm's or transformers', or a "
          "name on the Hugging Face hub.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "MODEL",
      .many_operands = true};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  j.images = line.operands + 1;
  j.image_count = line.operand_count - 1;
  if (j.image_count < 1) {
    sn_fail(SN_ERROR_ARGUMENT, "IMAGE is missing; usage: %s", line.usage);
    return report_failure(EXIT_USAGE);
  }
  if (classify_all(&j, &line))
    (line.json ? report_json : report_text)(&j);
  else
    exit_status = report_failure(EXIT_FAILURE);
  free(j.classes);
  free(j.probabilities);
  free((void *)j.labels);
  free(j.labels_text);
  sn_classifier_release(j.classifier);
  sn_device_close(j.device);
  return exit_status;
}
