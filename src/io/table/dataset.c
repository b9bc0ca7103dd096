/* A CSV file as a dataset, alone or split for training and testing. */
#include "io/table/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  float *features;
  size_t width;
  bool regression;
  double targets[];
} examples;

static sn_status read_example(int64_t index, void *const *fields, void *context) {
  const examples *e = context;
  memcpy(fields[0], e->features + (size_t)index * e->width, e->width * sizeof *e->features);
  if (e->regression)
    *(float *)fields[1] = (float)e->targets[index];
  else
    *(int64_t *)fields[1] = (int64_t)e->targets[index];
  return SN_OK;
}

static void release_examples(void *context) {
  free(((examples *)context)->features);
  free(context);
}

static sn_status check_labelled(const table *t) {
  const csv_column *c = t->layout.target->source;
  for (size_t row = 0; row < t->sheet.rows; row++)
    if (isnan(c->numbers[row]))
      return sn_fail(SN_ERROR_FILE,
                     "line %" PRId64 ": the target column \"%.100s\" has no value: fill it in or remove the row",
                     t->sheet.lines[row], c->name);
  return SN_OK;
}

/* The pointers and the names are one block from malloc. */
static char **class_names_of(const table_column *target) {
  const char *lines = target->values ? target->values : "";
  char **names = (char **)io_allocate(1, target->value_count * sizeof *names + strlen(lines) + 1);
  if (!names) return NULL;
  char *rest = memcpy((void *)(names + target->value_count), lines, strlen(lines) + 1);
  for (size_t i = 0; i < target->value_count; i++) names[i] = strsep(&rest, "\n");
  return names;
}

static sn_dataset *dataset_of(const table *t) {
  const table_column *target = t->layout.target;
  bool regression = t->layout.regression;
  if ((regression ? table_check_range : table_match_values)(t, target) != SN_OK) return NULL;
  examples *e = io_allocate(1, sizeof *e + t->sheet.rows * sizeof *e->targets);
  if (!e) return NULL;
  *e = (examples){table_features(t, NULL), table_feature_count(&t->layout), regression};
  for (size_t row = 0; row < t->sheet.rows; row++)
    e->targets[row] = target->source->numbers[row] - (regression ? target->offset : 0);
  char **names = e->features ? class_names_of(target) : NULL;
  if (!names) {
    release_examples(e);
    return NULL;
  }
  sn_field answer = regression ? (sn_field){SN_DIMS(1), SN_F32} : (sn_field){SN_SCALAR, SN_I64};
  sn_dataset *dataset = sn_dataset_new(&(sn_dataset_source){.count = (int64_t)t->sheet.rows,
                                                            .field_count = 2,
                                                            .fields = {{SN_DIMS((int64_t)e->width), SN_F32}, answer},
                                                            .read = read_example,
                                                            .release = release_examples,
                                                            .context = e,
                                                            .class_count = target->value_count,
                                                            .class_names = (const char *const *)names});
  free((void *)names);
  return dataset;
}

/* With no layout to return, nothing could tell the caller of an offset or a flag. */
static sn_status read_alone(table *t, const char *path, const sn_csv_dataset_options *options) {
  bool keeps_nan = options->csv.allow_missing;
  if (table_read_first(t, path, options->csv) != SN_OK ||
      table_choose_target(t, options->target, options->regression ? SN_TASK_REGRESSION : SN_TASK_CLASSES, false) !=
          SN_OK ||
      (!(keeps_nan && options->regression) && check_labelled(t) != SN_OK) || table_measure(t, NULL) != SN_OK)
    return sn_last_status();
  for (table_column *c = t->layout.columns; c < t->layout.columns + t->layout.count; c++) {
    if (c->offset != 0)
      return sn_fail(SN_ERROR_FILE,
                     "the values in column \"%.100s\" are too close together for f32 at their size: read the file with "
                     "sn_csv_fit, which takes their mean off first, or name the column in the ignore option",
                     c->name);
    c->flagged = false;
    if (keeps_nan && !c->values) c->fill = NAN;
  }
  return SN_OK;
}

static sn_status read_alike(table *t, const char *path, const sn_csv_dataset_options *options) {
  if (table_read_another(t, path, options->csv, options->layout, true) != SN_OK ||
      (!t->layout.regression && table_name_classes(t) != SN_OK))
    return sn_last_status();
  return check_labelled(t);
}

static sn_status check_arguments(const char *call, const char *path, const sn_csv_options *csv,
                                 const uint64_t *reserved, size_t bytes) {
  if (!path) return io_null_argument(call, "path");
  return io_check_reserved(call, reserved, bytes) == SN_OK ? csv_check_options(call, csv) : SN_ERROR_ARGUMENT;
}

sn_dataset *sn_csv_dataset(const char *path, const sn_csv_dataset_options *options) {
  sn_csv_dataset_options chosen = options ? *options : (sn_csv_dataset_options){0};
  if (check_arguments("csv_dataset", path, &chosen.csv, chosen.reserved, sizeof chosen.reserved) != SN_OK) return NULL;
  table t;
  sn_dataset *dataset = (chosen.layout ? read_alike : read_alone)(&t, path, &chosen) == SN_OK ? dataset_of(&t) : NULL;
  table_free(&t);
  if (!dataset) io_blame(path);
  return dataset;
}

static sn_status mark_row(int64_t index, void *const *fields, void *context) {
  *(bool *)fields[0] = ((bool *)context)[index] = true;
  return SN_OK;
}

/* The split is needed before there are examples to split, so it is first made of a dataset that notes what is read. */
static sn_status mark_held_out(bool *marks, int64_t rows, int64_t count, uint64_t seed) {
  sn_dataset *rest = NULL, *held_out = NULL;
  sn_dataset *all = sn_dataset_new(&(sn_dataset_source){
      .count = rows, .field_count = 1, .fields = {{SN_SCALAR, SN_BOOL}}, .read = mark_row, .context = marks});
  sn_device *cpu = all ? sn_device_open("cpu") : NULL;
  sn_tensor *read = NULL;
  sn_status status = cpu ? sn_dataset_split(all, count, seed, &rest, &held_out) : sn_last_status();
  if (status == SN_OK) status = sn_dataset_batch(cpu, held_out, NULL, (size_t)count, &read, 1);
  sn_release(read);
  sn_device_close(cpu);
  sn_dataset_release(held_out);
  sn_dataset_release(rest);
  sn_dataset_release(all);
  return status;
}

static sn_status fit(table *t, const sn_csv_fit_options *options, sn_dataset **train, sn_dataset **test) {
  if (table_choose_target(t, options->target, options->task, true) != SN_OK) return sn_last_status();
  int64_t rows = (int64_t)t->sheet.rows;
  if (options->holdout > 0 && rows < 2) return sn_fail(SN_ERROR_FILE, "it has too few rows to both train and test on");
  int64_t held = options->holdout > 0 ? llround(fmin(fmax(1, options->holdout * (double)rows), (double)rows - 1)) : 0;
  bool *marks = io_allocate(t->sheet.rows, sizeof *marks);
  bool ok = marks && mark_held_out(marks, rows, held, options->seed) == SN_OK && table_measure(t, marks) == SN_OK;
  free(marks);
  for (table_column *c = t->layout.columns; c < t->layout.columns + t->layout.count; c++) {
    if (options->no_flags) c->flagged = false;
    if (options->no_offsets) c->offset = 0;
  }
  sn_dataset *all = ok ? dataset_of(t) : NULL;
  if (!all) return sn_last_status();
  sn_status status = held ? sn_dataset_split(all, held, options->seed, train, test) : SN_OK;
  if (held)
    sn_dataset_release(all);
  else
    *train = all;
  return status;
}

sn_dict *sn_csv_fit(const char *path, const sn_csv_fit_options *options, sn_dataset **train, sn_dataset **test) {
  sn_csv_fit_options chosen = options ? *options : (sn_csv_fit_options){0};
  sn_dataset *parts[2] = {NULL, NULL};
  if (train) *train = NULL;
  if (test) *test = NULL;
  if (check_arguments("csv_fit", path, &chosen.csv, chosen.reserved, sizeof chosen.reserved) != SN_OK) return NULL;
  if (!train || !(chosen.holdout >= 0 && chosen.holdout < 1) || (unsigned)chosen.task > SN_TASK_REGRESSION) {
    sn_fail(SN_ERROR_ARGUMENT, "csv_fit: %s",
            !train ? "train is NULL" : "holdout must be from 0 up to 1, and task an sn_task");
    return NULL;
  }
  table t;
  bool ok = table_read_first(&t, path, chosen.csv) == SN_OK && fit(&t, &chosen, &parts[0], &parts[1]) == SN_OK;
  sn_dict *layout = ok ? table_layout_to_dict(&t.layout) : NULL;
  table_free(&t);
  if (!layout) io_blame(path);
  sn_dataset **places[] = {train, test};
  for (int i = 0; i < 2; i++) {
    if (layout && places[i])
      *places[i] = parts[i];
    else
      sn_dataset_release(parts[i]);
  }
  return layout;
}
