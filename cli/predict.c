/* sinter predict: applies a trained model to the rows of CSV files, or to images. */
#include "commands.h"
#include "flags.h"
#include "text.h"

#include <inttypes.h>
#include <sinter/models.h>
#include <stdlib.h>

typedef struct {
  sn_prediction *at;
  size_t count;
} answers;

typedef struct {
  char **files;
  size_t file_count;
  sn_device *device;
  sn_module *model;
  const sn_predictor_info *info;
  bool rows;
  answers *parts; /* one for each CSV file, or one for all the images */
  size_t part_count;
} forecast;

/* The model decides what the files are, but one that is plainly the other kind gets the error that says so. */
static bool reads_rows(const forecast *f) {
  return f->info->takes_rows ? !has_image_ending(f->files[0]) : has_table_ending(f->files[0]);
}

static sn_status predict(forecast *f, const command_line *line, const sn_csv_options *csv) {
  if (!(f->device = open_flagged_device(line, "auto")) || !(f->model = sn_predictor_load(f->device, line->operands[0])))
    return sn_last_status();
  f->info = sn_predictor_info_of(f->model);
  f->rows = reads_rows(f);
  if (!(f->parts = calloc(f->file_count, sizeof *f->parts))) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  for (; f->part_count < (f->rows ? f->file_count : 1); f->part_count++) {
    answers *part = &f->parts[f->part_count];
    part->count = f->file_count;
    part->at = f->rows ? sn_predict_rows(f->model, f->files[f->part_count], csv, &part->count)
                       : sn_predict_images(f->model, (const char *const *)f->files, f->file_count);
    if (!part->at) return sn_last_status();
  }
  return SN_OK;
}

typedef void writer(const forecast *f, const char *file, const sn_prediction *p);

static void write_each(const forecast *f, writer *write, const char *between) {
  for (size_t part = 0; part < f->part_count; part++)
    for (size_t i = 0; i < f->parts[part].count; i++) {
      if (part || i) fputs(between, stdout);
      write(f, f->files[f->rows ? part : i], &f->parts[part].at[i]);
    }
}

static void write_line(const forecast *f, const char *file, const sn_prediction *p) {
  put_plain(stdout, file);
  if (f->rows) printf(":%" PRId64, p->line);
  if (p->class_name) {
    printf("  %6.2f%%  ", 100 * p->probability);
    put_plain(stdout, p->class_name);
  } else {
    printf("  %.10g", p->value);
  }
  putchar('\n');
}

static void write_answer(const forecast *f, const char *file, const sn_prediction *p) {
  (void)f, (void)file;
  if (p->class_name)
    put_json_string(stdout, p->class_name);
  else
    printf("%.17g", p->value);
}

static void write_probabilities(const forecast *f, const char *file, const sn_prediction *p) {
  (void)file;
  for (size_t i = 0; i < f->info->class_count; i++) printf("%s%.9g", i ? ", " : "[", p->probabilities[i]);
  putchar(']');
}

static void write_line_number(const forecast *f, const char *file, const sn_prediction *p) {
  (void)f, (void)file;
  printf("%" PRId64, p->line);
}

static void write_list(const forecast *f, const char *key, writer *write) {
  printf(", \"%s\": [", key);
  write_each(f, write, ", ");
  putchar(']');
}

static void report_json(const forecast *f) {
  printf("{\"device\": \"%s\"", sn_device_name(f->device));
  write_list(f, "predictions", write_answer);
  if (f->rows) write_list(f, "lines", write_line_number);
  if (f->info->class_count) {
    write_list(f, "probabilities", write_probabilities);
    for (size_t i = 0; i < f->info->class_count; i++) {
      fputs(i ? ", " : ", \"classes\": [", stdout);
      put_json_string(stdout, f->info->class_names[i]);
    }
    putchar(']');
  }
  printf("}\n");
}

static void report_doubts(const forecast *f) {
  if (f->info->steps_left)
    fprintf(stderr, "the run is not finished: this is its checkpoint, with %" PRId64 " steps to go\n",
            f->info->steps_left);
  for (size_t part = 0; part < f->part_count; part++) {
    int64_t cells = 0, first = 0;
    for (const sn_prediction *p = f->parts[part].at; p < f->parts[part].at + f->parts[part].count; p++) {
      if (!cells) first = p->line;
      cells += p->filled;
    }
    if (!cells) continue;
    put_plain(stderr, f->files[part]);
    fprintf(stderr, ": filled %" PRId64 " empty cell%s as in training, from line %" PRId64 "\n", cells,
            cells > 1 ? "s" : "", first);
  }
}

int command_predict(int argc, char **argv) {
  csv_flags csv = {0};
  flag flags[] = {CSV_FORMAT_FLAGS(&csv)};
  command_line line = {
      .usage = "sinter predict RUN FILE... [flags]",
      .summary = "Applies the model that `sinter train mlp|cnn --out RUN` made to the rows of CSV files, whose\n"
                 "columns go by name, or to images.",
      .flags = flags,
      .flag_count = COUNT(flags),
      .operand = "RUN",
      .many_operands = true};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if (line.operand_count < 2) {
    sn_fail(SN_ERROR_ARGUMENT, "FILE is missing; usage: %s", line.usage);
    return report_failure(EXIT_USAGE);
  }
  forecast f = {.files = line.operands + 1, .file_count = (size_t)line.operand_count - 1};
  sn_csv_options options = csv_options_of(&csv);
  if (predict(&f, &line, &options) == SN_OK && f.info) {
    report_doubts(&f);
    if (line.json)
      report_json(&f);
    else
      write_each(&f, write_line, "");
  } else {
    exit_status = report_failure(EXIT_FAILURE);
  }
  for (size_t i = 0; i < f.part_count; i++) free(f.parts[i].at);
  free(f.parts);
  sn_module_release(f.model);
  sn_device_close(f.device);
  return exit_status;
}
