/* The cells of a sheet as the features that a layout describes. */
#include "io/csv/csv.h"
#include "io/table/table.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t features_of(const table_column *c) {
  if (c->type == CSV_TEXTS) return c->value_count;
  size_t count = 1 + c->flagged;
  for (int i = 0; i < TABLE_CYCLE_COUNT; i++) count += c->cycles[i] ? 2 : 0;
  return count;
}

size_t table_feature_count(const table_layout *layout) {
  size_t count = 0;
  for (const table_column *c = layout->columns; c < layout->columns + layout->count; c++)
    if (table_is_feature(layout, c)) count += features_of(c);
  return count;
}

sn_status table_check_range(const table *t, const table_column *c) {
  for (size_t row = 0; row < t->sheet.rows; row++)
    if (fabs(c->source->numbers[row]) > FLT_MAX)
      return sn_fail(SN_ERROR_FILE, "line %" PRId64 ": the value in column \"%.100s\" is too large for f32",
                     t->sheet.lines[row], c->name);
  return SN_OK;
}

/* Each text with its index as the row, from malloc. */
static csv_text *split_lines(const char *lines, size_t count) {
  csv_text *texts = io_allocate(count, sizeof *texts);
  for (size_t i = 0; texts && i < count; lines += texts[i++].cell.length + 1)
    texts[i] = (csv_text){.cell = {lines, strcspn(lines, "\n"), false}, .row = i};
  return texts;
}

static int by_cell(const void *a, const void *b) {
  return csv_compare_cells(((const csv_text *)a)->cell, ((const csv_text *)b)->cell);
}

static sn_status refuse_value(const table_column *c, csv_cell cell, int64_t line) {
  char known[200];
  size_t length = 0;
  const char *at = c->values + (*c->values == '\n');
  for (; *at && (length < sizeof known - 16 || ((*at & 0xc0) == 0x80 && length < sizeof known - 8)); at++) {
    if (*at == '\n') known[length++] = ',';
    known[length++] = (char)(*at == '\n' ? ' ' : *at);
  }
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64
                 ": column \"%.100s\" has \"%.*s\", which the table for training did not; it had %.*s%s",
                 line, c->name, CSV_SHOWN(cell), (int)length, known, *at ? "..." : "");
}

sn_status table_match_values(const table *t, const table_column *c) {
  csv_text *known = split_lines(c->values, c->value_count);
  csv_text *given = known ? split_lines(c->source->texts, c->source->text_count) : NULL;
  sn_status status = given ? SN_OK : SN_ERROR_MEMORY;
  if (given) qsort(known, c->value_count, sizeof *known, by_cell);
  for (size_t row = 0; given && row < t->sheet.rows && status == SN_OK; row++) {
    double *index = &c->source->numbers[row];
    if (isnan(*index)) continue;
    const csv_text *text = &given[(size_t)*index];
    const csv_text *found = bsearch(text, known, c->value_count, sizeof *known, by_cell);
    *index = found ? (double)found->row : NAN;
    if (!found && text->cell.length) status = refuse_value(c, text->cell, t->sheet.lines[row]);
  }
  free(given);
  free(known);
  return status;
}

/* `out` starts as zeros, which for an empty cell is also the middle of each cycle. */
static void put_cell(const table_column *c, double number, float *out) {
  bool empty = isnan(number);
  if (empty) number = c->fill;
  if (c->type == CSV_TEXTS) {
    out[(size_t)number] = 1;
    return;
  }
  *out++ = (float)((number - c->offset) / (c->type == CSV_DATES ? table_cycles[0].seconds : 1));
  for (int i = 0; i < TABLE_CYCLE_COUNT; i++) {
    if (!c->cycles[i]) continue;
    double angle = 2 * M_PI * fmod(number, table_cycles[i].seconds) / table_cycles[i].seconds;
    *out++ = empty ? 0 : (float)sin(angle);
    *out++ = empty ? 0 : (float)cos(angle);
  }
  if (c->flagged) *out = empty;
}

float *table_features(const table *t, int64_t *filled) {
  size_t width = table_feature_count(&t->layout), at = 0;
  float *features = io_allocate(t->sheet.rows, width * sizeof *features);
  for (const table_column *c = t->layout.columns; features && c < t->layout.columns + t->layout.count; c++) {
    if (!table_is_feature(&t->layout, c)) continue;
    if ((c->type == CSV_TEXTS ? table_match_values : table_check_range)(t, c) != SN_OK) {
      free(features);
      return NULL;
    }
    for (size_t row = 0; row < t->sheet.rows; row++) {
      put_cell(c, c->source->numbers[row], features + row * width + at);
      if (filled) filled[row] += isnan(c->source->numbers[row]) != 0;
    }
    at += features_of(c);
  }
  return features;
}

static sn_status add_rows(sn_dict *dict, sn_device *device, const table *t) {
  int64_t rows = (int64_t)t->sheet.rows, *filled = io_allocate(t->sheet.rows, sizeof *filled);
  float *features = filled ? table_features(t, filled) : NULL;
  sn_dims shape = SN_DIMS(rows, (int64_t)table_feature_count(&t->layout));
  bool ok = features &&
            io_dict_take(dict, "features", io_tensor_from_buffer(device, features, shape, SN_F32)) == SN_OK &&
            io_dict_take(dict, "lines", sn_from_data(device, t->sheet.lines, SN_DIMS(rows), SN_I64)) == SN_OK &&
            io_dict_take(dict, "filled", sn_from_data(device, filled, SN_DIMS(rows), SN_I64)) == SN_OK;
  free(filled);
  return ok ? SN_OK : sn_last_status();
}

sn_dict *sn_csv_features(sn_device *device, const char *path, const sn_dict *layout, const sn_csv_options *options) {
  sn_csv_options chosen = options ? *options : (sn_csv_options){0};
  if (io_check_load("csv_features", device, path) != SN_OK || csv_check_options("csv_features", &chosen) != SN_OK ||
      (!layout && io_null_argument("csv_features", "layout") != SN_OK))
    return NULL;
  table t;
  sn_dict *dict = table_read_another(&t, path, chosen, layout, false) == SN_OK ? sn_dict_new() : NULL;
  sn_status status = dict ? add_rows(dict, device, &t) : sn_last_status();
  table_free(&t);
  return io_dict_result(dict, status, path);
}
