/* Turns the columns of a CSV file into features and a target. */
#include "data/dataset.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_VALUES = 256, NUMBER_NAME_SIZE = 24 };

typedef struct {
  const char *path;
  sn_device *cpu;
  sn_dict *columns;
  const char *target;
  size_t rows;
  double *values; /* of the column last read */
} sheet;

static bool same_in_any_case(const char *name, const char *lower) {
  while (*lower && (*name | 0x20) == *lower) name++, lower++;
  return !*name && !*lower;
}

static const char *usual_target(const sn_dict *columns) {
  static const char *const names[] = {"label", "class", "target", "y"};
  size_t count = sn_dict_count(columns);
  bool has_x = sn_dict_has(columns, "x") || sn_dict_has(columns, "X"); /* then y may be a coordinate */
  for (size_t choice = 0; choice < sizeof names / sizeof *names - has_x; choice++)
    for (size_t i = 0; i < count; i++)
      if (same_in_any_case(sn_dict_name(columns, i), names[choice])) return sn_dict_name(columns, i);
  return sn_dict_name(columns, count - 1);
}

/* The number of distinct values in a column of text; 0 for a column of numbers. */
static size_t text_value_count(const sheet *s, const char *name) {
  size_t count = 0;
  for (const char *at = sn_dict_metadata(s->columns, name); at; at = strchr(at, '\n')) at += count++ > 0;
  return count;
}

static sn_status read_column(sheet *s, const char *name) {
  sn_status status = sn_read(sn_dict_get(s->columns, name), s->values, s->rows, SN_F64);
  for (size_t row = 0; row < s->rows && status == SN_OK; row++)
    if (fabs(s->values[row]) > FLT_MAX)
      status = sn_fail(SN_ERROR_FILE, "%s: row %zu of the data: the value in column \"%.100s\" is too large for f32",
                       s->path, row + 1, name);
  return status;
}

static sn_status count_features(const sheet *s, size_t *width) {
  for (size_t i = 0; i < sn_dict_count(s->columns); i++) {
    const char *name = sn_dict_name(s->columns, i);
    size_t values = text_value_count(s, name);
    if (strcmp(name, s->target) == 0) continue;
    if (values > MAX_TEXT_VALUES || (values == s->rows && values > 8))
      return sn_fail(
          SN_ERROR_FILE,
          "%s: column \"%.100s\" has %zu different texts in %zu rows, too many for a feature: name it in the "
          "ignore option",
          s->path, name, values, s->rows);
    *width += values ? values : 1;
  }
  return SN_OK;
}

static sn_status fill_features(sheet *s, float *features, size_t width) {
  for (size_t i = 0; i < sn_dict_count(s->columns); i++) {
    const char *name = sn_dict_name(s->columns, i);
    if (strcmp(name, s->target) == 0) continue;
    if (read_column(s, name) != SN_OK) return sn_last_status();
    size_t values = text_value_count(s, name);
    for (size_t row = 0; row < s->rows; row++)
      features[row * width + (values ? (size_t)s->values[row] : 0)] = values ? 1 : (float)s->values[row];
    features += values ? values : 1;
  }
  return SN_OK;
}

static sn_tensor *make_features(sheet *s) {
  size_t width = 0;
  float *features = count_features(s, &width) == SN_OK ? data_allocate(s->rows, width * sizeof *features) : NULL;
  if (features && fill_features(s, features, width) == SN_OK)
    return sn_wrap(s->cpu, features, SN_DIMS((int64_t)s->rows, (int64_t)width), SN_F32, free, features);
  free(features);
  return sn_last_error_tensor();
}

static int by_number(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Replaces each value by its rank among the distinct ones, and gives their names, one a line. */
static char *rank_numbers(sheet *s) {
  for (size_t row = 0; row < s->rows; row++)
    if (s->values[row] != floor(s->values[row]) || fabs(s->values[row]) > 0x1p53) {
      sn_fail(SN_ERROR_FILE,
              "%s: row %zu of the data: the target column \"%.100s\" does not hold a class, which is a whole number or "
              "a text: name another column in the target option",
              s->path, row + 1, s->target);
      return NULL;
    }
  double *sorted = data_allocate(s->rows, sizeof *sorted);
  if (!sorted) return NULL;
  qsort(memcpy(sorted, s->values, s->rows * sizeof *sorted), s->rows, sizeof *sorted, by_number);
  size_t count = 1;
  for (size_t i = 1; i < s->rows; i++)
    if (sorted[i] != sorted[count - 1]) sorted[count++] = sorted[i];
  for (size_t row = 0; row < s->rows; row++)
    s->values[row] = (double)((double *)bsearch(&s->values[row], sorted, count, sizeof *sorted, by_number) - sorted);
  char *lines = data_allocate(count, NUMBER_NAME_SIZE);
  char *end = lines;
  for (size_t i = 0; lines && i < count; i++)
    end += snprintf(end, NUMBER_NAME_SIZE, "%s%lld", i ? "\n" : "", (long long)sorted[i]);
  free(sorted);
  return lines;
}

static sn_tensor *target_tensor(const sheet *s, sn_dims shape, sn_dtype dtype) {
  return sn_cast(sn_from_data(s->cpu, s->values, shape, SN_F64), dtype);
}

static sn_dataset *with_classes(sheet *s, sn_tensor *features) {
  if (!sn_dict_metadata(s->columns, s->target)) {
    char *lines = rank_numbers(s);
    bool named = lines && sn_dict_set_metadata(s->columns, s->target, lines) == SN_OK;
    free(lines);
    if (!named) return NULL;
  }
  const char *lines = sn_dict_metadata(s->columns, s->target);
  size_t count = text_value_count(s, s->target);
  char **names = (char **)data_allocate(1, count * sizeof *names + strlen(lines) + 1);
  if (!names) return NULL;
  char *rest = memcpy((void *)(names + count), lines, strlen(lines) + 1);
  for (size_t i = 0; i < count; i++) names[i] = strsep(&rest, "\n");
  sn_tensor *fields[] = {features, target_tensor(s, SN_DIMS((int64_t)s->rows), SN_I64)};
  sn_dataset *dataset = dataset_of_tensors(fields, 2, (const char *const *)names, count);
  free((void *)names);
  return dataset;
}

static sn_status check_target(const sheet *s, bool regression) {
  if (sn_dict_count(s->columns) < 2)
    return sn_fail(SN_ERROR_FILE, "%s: it needs a column of features and a target, but has only %zu", s->path,
                   sn_dict_count(s->columns));
  if (!sn_dict_has(s->columns, s->target))
    return sn_fail(SN_ERROR_ARGUMENT,
                   "%s: the target option names \"%.100s\", but there is no such column; the last is \"%.100s\"",
                   s->path, s->target, sn_dict_name(s->columns, sn_dict_count(s->columns) - 1));
  if (regression && text_value_count(s, s->target))
    return sn_fail(SN_ERROR_FILE, "%s: the target column \"%.100s\" holds text, but regression needs numbers", s->path,
                   s->target);
  return SN_OK;
}

static sn_dataset *make_dataset(sheet *s, const sn_csv_dataset_options *options) {
  s->target = options->target ? options->target : usual_target(s->columns);
  if (check_target(s, options->regression) != SN_OK) return NULL;
  sn_tensor *column = sn_dict_get(s->columns, s->target);
  s->rows = (size_t)sn_element_count(column);
  if (sn_check(column) != SN_OK || !(s->values = data_allocate(s->rows, sizeof *s->values))) return NULL;
  sn_tensor *features = make_features(s);
  if (sn_check(features) != SN_OK || read_column(s, s->target) != SN_OK) return NULL;
  if (!options->regression) return with_classes(s, features);
  return sn_tensor_dataset((sn_tensor *[]){features, target_tensor(s, SN_DIMS((int64_t)s->rows, 1), SN_F32)}, 2);
}

sn_dataset *sn_csv_dataset(const char *path, const sn_csv_dataset_options *options) {
  sn_csv_dataset_options chosen = options ? *options : (sn_csv_dataset_options){0};
  if (!path) return data_null_argument("csv_dataset", "path");
  if (data_check_reserved("csv_dataset", chosen.reserved, sizeof chosen.reserved) != SN_OK) return NULL;
  sheet s = {.path = path, .cpu = sn_device_open("cpu")};
  if (s.cpu) s.columns = sn_load_csv(s.cpu, path, &chosen.csv);
  sn_scope *scope = sn_scope_begin();
  sn_dataset *dataset = s.columns ? make_dataset(&s, &chosen) : NULL;
  sn_scope_end(scope);
  free(s.values);
  sn_dict_release(s.columns);
  sn_device_close(s.cpu);
  return dataset;
}
