/* Which column is to be predicted, and whether it holds classes or quantities. What the names and values leave in
 * doubt is an error, since a wrong guess still trains a model. */
#include "io/csv/csv.h"
#include "io/table/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_CLASSES = 10, MANY_VALUES = 50, NUMBER_NAME_SIZE = 24 };

static bool is_named(const table_column *c, const char *word) {
  return csv_cell_is((csv_cell){c->name, strlen(c->name), false}, word);
}

static bool is_outright_target(const table_column *c) { return is_named(c, "label") || is_named(c, "target"); }
/* These are as often features: a ticket's class, a coordinate. */
static bool is_usual_target(const table_column *c) {
  return is_outright_target(c) || is_named(c, "class") || is_named(c, "y");
}

/* As pixel782 and pixel783, of which the second is no likelier a target than the first. */
static bool in_one_series(const table_column *a, const table_column *b) {
  size_t stem = strlen(b->name);
  while (stem && b->name[stem - 1] >= '0' && b->name[stem - 1] <= '9') stem--;
  return b->name[stem] && strncmp(a->name, b->name, stem) == 0 && a->name[stem] >= '0' && a->name[stem] <= '9';
}

static sn_status guess_target(table_layout *layout, table_column *before_last, table_column *last) {
  bool has_x = false;
  for (const table_column *c = layout->columns; c <= last; c++) has_x |= is_named(c, "x");
  bool in_doubt = is_usual_target(last) || !in_one_series(before_last, last);
  table_column *rival = NULL;
  layout->target = is_outright_target(last) ? last : NULL;
  for (table_column *c = layout->columns; c < last; c++) {
    if (c->type == CSV_LEFT_OUT || !is_outright_target(c)) continue;
    rival = layout->target;
    layout->target = c;
  }
  bool is_outright = layout->target;
  for (table_column *c = layout->columns; c < last && !is_outright; c++) {
    if (c->type == CSV_LEFT_OUT || !is_usual_target(c) || (has_x && is_named(c, "y"))) continue;
    rival = in_doubt ? last : layout->target;
    layout->target = c;
  }
  if (!layout->target) layout->target = last;
  if (!rival) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "the target could be column \"%.100s\" or \"%.100s\": name it in the target option",
                 layout->target->name, rival->name);
}

static sn_status find_target(table_layout *layout, const char *name) {
  table_column *last = NULL, *before_last = NULL;
  for (table_column *c = layout->columns; c < layout->columns + layout->count; c++) {
    if (c->type == CSV_LEFT_OUT) continue;
    before_last = last;
    last = c;
    if (name && strcmp(c->name, name) == 0) layout->target = c;
  }
  if (!before_last)
    return sn_fail(SN_ERROR_FILE, "it needs a column of features and a target, but has only %d", last != NULL);
  if (!name) return guess_target(layout, before_last, last);
  if (layout->target) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT,
                 "the target option names \"%.100s\", but there is no such column; the last is \"%.100s\"", name,
                 last->name);
}

static int by_number(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The column's `*count` different numbers in order, from malloc. */
static double *distinct_numbers(const csv_column *c, size_t rows, size_t *count) {
  double *sorted = io_allocate(rows, sizeof *sorted);
  if (!sorted) return NULL;
  size_t present = 0;
  for (size_t row = 0; row < rows; row++)
    if (!isnan(c->numbers[row])) sorted[present++] = c->numbers[row];
  qsort(sorted, present, sizeof *sorted, by_number);
  *count = 0;
  for (size_t i = 0; i < present; i++)
    if (i == 0 || sorted[i] != sorted[*count - 1]) sorted[(*count)++] = sorted[i];
  return sorted;
}

/* The first row whose number cannot name a class, or the number of rows. */
static size_t first_fraction(const csv_column *c, size_t rows) {
  size_t row = 0;
  while (row < rows && !(c->numbers[row] > floor(c->numbers[row]) || fabs(c->numbers[row]) > 0x1p53)) row++;
  return row;
}

static sn_status name_numbers(const csv_sheet *sheet, csv_column *c) {
  size_t row = first_fraction(c, sheet->rows);
  if (row < sheet->rows)
    return sn_fail(SN_ERROR_FILE,
                   "line %" PRId64 ": the target column \"%.100s\" does not hold a class, which is a whole number or a "
                   "text: ask for regression, or name another column in the target option",
                   sheet->lines[row], c->name);
  double *sorted = distinct_numbers(c, sheet->rows, &c->text_count);
  char *end = c->texts = sorted ? io_allocate(c->text_count, NUMBER_NAME_SIZE) : NULL;
  for (size_t i = 0; end && i < c->text_count; i++)
    end += snprintf(end, NUMBER_NAME_SIZE, "%s%lld", i ? "\n" : "", (long long)sorted[i]);
  for (row = 0; end && row < sheet->rows; row++)
    if (!isnan(c->numbers[row]))
      c->numbers[row] =
          (double)((double *)bsearch(&c->numbers[row], sorted, c->text_count, sizeof *sorted, by_number) - sorted);
  free(sorted);
  return end ? SN_OK : SN_ERROR_MEMORY;
}

sn_status table_name_classes(table *t) {
  csv_column *c = t->layout.target->source;
  if (c->type == CSV_NUMBERS) return name_numbers(&t->sheet, c);
  if (*c->texts && *c->texts != '\n') return SN_OK;
  for (size_t row = 0; row < t->sheet.rows; row++) c->numbers[row] = c->numbers[row] > 0 ? c->numbers[row] - 1 : NAN;
  if (--c->text_count) memmove(c->texts, c->texts + 1, strlen(c->texts));
  return SN_OK;
}

static sn_status choose_task(table *t) {
  const table_column *c = t->layout.target;
  size_t rows = t->sheet.rows, count;
  if (c->type == CSV_TEXTS) return SN_OK;
  if ((t->layout.regression = first_fraction(c->source, rows) < rows || (c->unit && *c->unit))) return SN_OK;
  double *sorted = distinct_numbers(c->source, rows, &count);
  if (!sorted) return SN_ERROR_MEMORY;
  double low = sorted[0], high = sorted[count ? count - 1 : 0];
  free(sorted);
  bool mostly_unique = 2 * count > rows, sparse = high - low > 2 * (double)count;
  bool named_so = is_named(c, "label") || is_named(c, "class");
  bool numbered = (low == 0 || low == 1) && high - low + 1 == (double)count;
  if (count <= 2 || (count <= FEW_CLASSES ? !(mostly_unique && sparse) || named_so
                                          : !mostly_unique && (named_so || (numbered && is_usual_target(c)))))
    return SN_OK;
  if ((t->layout.regression = !named_so && count > FEW_CLASSES && (mostly_unique || (sparse && count > MANY_VALUES))))
    return SN_OK;
  return sn_fail(
      SN_ERROR_FILE,
      "the target column \"%.100s\" has %zu different whole numbers from %.0f to %.0f, which could be classes "
      "or quantities: set the task option to classes or regression",
      c->name, count, low, high);
}

/* "NA" may be a region, and "?" a class of its own, but more often they stand where the class is not known. */
static sn_status check_classes(const table *t) {
  static const char *const blanks[] = {"na", "n/a", "#n/a", "nan", "null", "?"};
  const csv_column *c = t->layout.target->source;
  if (c->text_count > FEW_CLASSES && c->text_count > t->sheet.rows / 2)
    return sn_fail(
        SN_ERROR_FILE,
        "the target column \"%.100s\" has %zu different values in %zu rows, too many for classes: %sname another "
        "column in the target option",
        c->name, c->text_count, t->sheet.rows, c->type == CSV_NUMBERS ? "ask for regression, or " : "");
  for (const char *at = c->texts; *at && !c->verbatim; at += *at == '\n') {
    csv_cell name = {at, strcspn(at, "\n"), false};
    at += name.length;
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks; i++)
      if (csv_cell_is(name, blanks[i]))
        return sn_fail(
            SN_ERROR_FILE,
            "\"%.*s\" in the target column \"%.100s\" could be a class or the lack of one: list it in the missing "
            "option, or name the column in the text option to keep it",
            CSV_SHOWN(name), c->name);
  }
  return SN_OK;
}

static void drop_unlabelled_rows(table *t) {
  csv_sheet *sheet = &t->sheet;
  size_t kept = 0;
  for (size_t row = 0; row < sheet->rows; row++) {
    if (isnan(t->layout.target->source->numbers[row])) continue;
    for (csv_column *c = sheet->columns; kept < row && c < sheet->columns + sheet->width; c++)
      if (c->numbers) c->numbers[kept] = c->numbers[row];
    sheet->lines[kept++] = sheet->lines[row];
  }
  t->layout.unlabelled = sheet->rows - kept;
  sheet->rows = kept;
}

sn_status table_choose_target(table *t, const char *name, sn_task task, bool drop_unlabelled) {
  table_layout *layout = &t->layout;
  if (find_target(layout, name) != SN_OK || !layout->target) return sn_last_status();
  table_column *c = layout->target;
  layout->regression = task == SN_TASK_REGRESSION;
  if (c->type == CSV_DATES)
    return sn_fail(
        SN_ERROR_FILE,
        "the target column \"%.100s\" holds dates: name another in the target option, or this one in the text option",
        c->name);
  if (layout->regression && c->type == CSV_TEXTS)
    return sn_fail(SN_ERROR_FILE, "the target column \"%.100s\" holds text, but regression needs numbers", c->name);
  if (c->type == CSV_TEXTS && table_name_classes(t) != SN_OK) return sn_last_status();
  if (drop_unlabelled) drop_unlabelled_rows(t);
  /* A last column that is mostly empty is likelier to hold remarks. */
  if (!t->sheet.rows || (!name && !is_usual_target(c) && layout->unlabelled > t->sheet.rows))
    return sn_fail(SN_ERROR_FILE,
                   "column \"%.100s\" is empty in %zu of %zu rows: name the column to predict in the target option",
                   c->name, layout->unlabelled, layout->unlabelled + t->sheet.rows);
  if (task == SN_TASK_AUTO && choose_task(t) != SN_OK) return sn_last_status();
  if (layout->regression) return SN_OK;
  if (c->type == CSV_NUMBERS && table_name_classes(t) != SN_OK) return sn_last_status();
  c->values = c->source->texts;
  c->value_count = c->source->text_count;
  return check_classes(t);
}
