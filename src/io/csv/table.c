/* Finds the separator, the table's first line and whether that is a header, from a sample of the first rows. */
#include "io/csv/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE = 200 };

typedef struct {
  size_t width; /* the commonest, and of two that are as common the larger */
  size_t fitting, rows;
} row_shape;

/* A badly quoted row ends the sample: the separator may be the wrong one, and if not the error will come again. */
static sn_status sample_shape(csv_cursor cursor, csv_row *row, bool count_empty, row_shape *shape) {
  size_t widths[SAMPLE];
  *shape = (row_shape){0};
  sn_status status = SN_OK;
  while (shape->rows < SAMPLE && (status = csv_next_row(&cursor, row)) == SN_OK && row->used)
    if (!csv_is_comment(row)) widths[shape->rows++] = count_empty ? row->count : row->used;
  for (size_t i = 0; i < shape->rows; i++) {
    size_t same = 0;
    for (size_t j = 0; j < shape->rows; j++) same += widths[j] == widths[i];
    if (widths[i] > 1 && (same > shape->fitting || (same == shape->fitting && widths[i] > shape->width)))
      *shape = (row_shape){widths[i], same, shape->rows};
  }
  return status == SN_ERROR_MEMORY ? status : SN_OK;
}

/* Commas come late because they are also decimal marks; spaces serve only if nothing else splits most rows. */
static sn_status find_separator(csv_cursor *cursor, csv_row *row) {
  size_t best = 0;
  csv_cursor trial = *cursor;
  cursor->separator = ',';
  for (const char *candidate = "\t;|, "; *candidate && !(best && *candidate == ' '); candidate++) {
    row_shape shape;
    trial.separator = *candidate;
    if (sample_shape(trial, row, true, &shape) != SN_OK) return SN_ERROR_MEMORY;
    if (shape.fitting > best && 4 * shape.fitting > shape.rows) {
      best = shape.fitting;
      cursor->separator = *candidate;
    }
  }
  return SN_OK;
}

/* Excel names the separator in a first line such as sep=; */
static void read_separator_line(csv_cursor *cursor) {
  const char *at = cursor->at;
  if (strncmp(at, "sep=", 4) != 0 || !at[4] || !strchr("\t;|,: ", at[4]) || !at[5] || !strchr("\r\n", at[5])) return;
  if (!cursor->separator) cursor->separator = at[4];
  cursor->at = at + 5;
}

static bool is_label_name(csv_cell cell) {
  return csv_cell_is(cell, "label") || csv_cell_is(cell, "class") || csv_cell_is(cell, "target");
}

/* Years, or the 0, 1, 2 that pandas writes for columns with no name, could as well be names as data. */
static bool counts_up(const csv_row *row) {
  size_t count = 0;
  double first = 0;
  double value;
  for (size_t i = 0; i < row->used; i++) {
    if (!csv_parse_number(row->cells[i], '.', &value)) continue;
    if (count == 0) first = value;
    if (value != first + (double)count++) return false;
  }
  return first == 0 ? count >= 3 : count >= 2 && first >= 1900 && first <= 2100;
}

/* What the rows below show about a cell of the first row. */
typedef struct {
  int numeric; /* the numbers in its column, less the texts */
  bool recurs; /* as a value there */
} column_signs;

static sn_status gather_signs(const csv_row *first, csv_cursor below, csv_row *row, column_signs *signs, size_t *rows,
                              bool *repeated) {
  sn_status status = SN_OK;
  for (; *rows < SAMPLE && (status = csv_next_row(&below, row)) == SN_OK && row->used; ++*rows) {
    bool same = csv_same_rows(first, row);
    *repeated |= same;
    for (size_t i = 0; i < first->used && i < row->used; i++) {
      csv_kind kind = csv_kind_of(row->cells[i]);
      signs[i].numeric += (kind == CSV_NUMERIC) - (kind == CSV_TEXT);
      signs[i].recurs |= !same && kind == CSV_TEXT && csv_compare_cells(first->cells[i], row->cells[i]) == 0;
    }
  }
  return status;
}

/* Text above a column of numbers speaks for a header, and a number there against it. With neither, cells that come
 * again in their columns speak against it. The whole row again may be data, or the header of a joined file. */
static sn_status detect_header(const csv_row *first, csv_cursor below, csv_row *row, bool *is_header) {
  column_signs *signs = io_allocate(first->used, sizeof *signs);
  if (!signs) return SN_ERROR_MEMORY;
  size_t rows = 0, names = 0, numbers = 0, recurring = 0;
  bool repeated = false, labelled = false;
  sn_status status = gather_signs(first, below, row, signs, &rows, &repeated);
  for (size_t i = 0; i < first->used; i++) {
    csv_cell cell = first->cells[i];
    labelled |= is_label_name(cell);
    recurring += signs[i].recurs;
    if (signs[i].numeric <= 0 && rows) continue;
    names += csv_kind_of(cell) == CSV_TEXT && rows;
    numbers += csv_is_amount(cell);
  }
  free(signs);
  *is_header = labelled || (!numbers && (names || (!recurring && !repeated)));
  bool is_data = !names && (numbers ? !counts_up(first) : 2 * recurring > first->used);
  if (status != SN_OK || *is_header || is_data) return status;
  return sn_fail(SN_ERROR_FILE, "line %" PRId64 " could be column names or data: set the header option to yes or no",
                 first->line);
}

static bool has_number(const csv_row *row) {
  for (size_t i = 0; i < row->used; i++)
    if (csv_is_amount(row->cells[i])) return true;
  return false;
}

/* What came just before the table's first row. */
typedef struct {
  csv_cursor start;
  int64_t line;
  size_t used;
  bool comment, has_number;
} lead_in;

/* Passes over titles and comments, which are narrower than the table, and reads its first row into the header. */
static sn_status read_first_row(csv_table *table, csv_cursor *cursor, lead_in *before) {
  for (;;) {
    table->data = *cursor;
    csv_row *row = &table->header;
    if (csv_next_row(cursor, row) != SN_OK) return sn_last_status();
    if (!row->used) return sn_fail(SN_ERROR_FILE, "it has no rows");
    bool comment = csv_is_comment(row);
    /* A row of data may end in empty cells, but a title does not hold numbers and fill the width. */
    if (!comment && (row->used >= table->width || (row->count >= table->width && row->used > 1 && has_number(row) &&
                                                   csv_kind_of(row->cells[0]) != CSV_TEXT)))
      return SN_OK;
    *before = (lead_in){table->data, row->line, row->used, comment, has_number(row)};
  }
}

/* Under short names the line is short too. Above rows of words alone it could be data, such as plus and minus signs. */
static sn_status skip_underline(csv_cursor *data, csv_row *row) {
  csv_cursor after = *data;
  if (csv_next_row(&after, row) != SN_OK) return sn_last_status();
  if (row->used < 2 || !csv_rule_length(row)) return SN_OK;
  csv_cursor below = after;
  if (csv_next_row(&below, row) != SN_OK) return sn_last_status();
  if (has_number(row)) *data = after;
  return SN_OK;
}

static sn_status settle_header(csv_table *table, csv_cursor cursor, csv_row *row, sn_csv_header choice) {
  lead_in before = {0};
  bool is_header = choice == SN_CSV_HEADER_YES;
  if (read_first_row(table, &cursor, &before) != SN_OK) return sn_last_status();
  bool commented_names = before.comment && before.used == table->width && !before.has_number;
  if (choice == SN_CSV_HEADER_AUTO || (is_header && commented_names))
    if (detect_header(&table->header, cursor, row, &is_header) != SN_OK) return sn_last_status();
  /* R leaves the row names out of its header, which must not pass for a title over a first row of data. */
  bool short_names = choice == SN_CSV_HEADER_YES && !before.comment && before.used > 1 &&
                     before.used + 1 == table->width && has_number(&table->header) && !counts_up(&table->header);
  if (is_header && !short_names) {
    table->data = cursor;
    if (skip_underline(&table->data, row) != SN_OK) return sn_last_status();
  } else if (commented_names && choice != SN_CSV_HEADER_NO) { /* as NumPy writes them */
    if (csv_next_row(&before.start, &table->header) != SN_OK) return sn_last_status();
    csv_cell *first = table->header.cells;
    while (first->length && (*first->text == '#' || *first->text == ' '))
      *first = (csv_cell){first->text + 1, first->length - 1, false};
  } else if (!before.comment &&
             (short_names || before.has_number || (before.used > 1 && choice == SN_CSV_HEADER_AUTO))) {
    return sn_fail(SN_ERROR_FILE, "line %" PRId64 " has %zu cells, but the rows below it have %zu", before.line,
                   before.used, table->width);
  } else {
    table->header.used = 0;
  }
  if (table->header.used > table->width) table->width = table->header.used;
  return SN_OK;
}

sn_status csv_find_table(const char *text, const sn_csv_options *options, csv_table *table) {
  *table = (csv_table){0};
  csv_cursor cursor = {text, 1, options->separator};
  csv_row row = {0};
  row_shape shape = {0};
  read_separator_line(&cursor);
  sn_status status = cursor.separator ? SN_OK : find_separator(&cursor, &row);
  if (status == SN_OK) status = sample_shape(cursor, &row, false, &shape);
  table->width = shape.width ? shape.width : 1;
  if (status == SN_OK) status = settle_header(table, cursor, &row, options->header);
  free(row.cells);
  return status;
}
