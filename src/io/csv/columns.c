/* Two passes over the table: the first learns what each column holds, the second converts it. */
#include "io/csv/csv.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  csv_cell cell;
  int64_t line; /* 0 if none was seen */
} sighting;

typedef struct {
  char *name;
  bool left_out, listed_as_text, is_text;
  size_t kinds[CSV_TEXT + 1];
  sighting point, comma, either; /* the first number that parses only with that decimal mark, or with both */
  double *numbers;
  csv_text *texts;
} column;

typedef struct {
  sn_csv_options options;
  csv_table table;
  column *columns;
  csv_row row;
  size_t row_count;
  char decimal;
} reader;

/* Passes over comments, and over the header where files were joined. */
static sn_status next_data_row(reader *r, csv_cursor *cursor) {
  size_t width = r->table.width;
  for (;;) {
    if (csv_next_row(cursor, &r->row) != SN_OK) return sn_last_status();
    if (!r->row.used) return SN_OK;
    bool fits = r->row.count >= width && r->row.used <= width;
    if (csv_same_rows(&r->row, &r->table.header) || (csv_is_comment(&r->row) && (!fits || r->row.used == 1))) continue;
    if (fits) return SN_OK;
    return sn_fail(SN_ERROR_FILE, "line %" PRId64 " has %zu cells, but the table has %zu columns", r->row.line,
                   r->row.count < width ? r->row.count : r->row.used, width);
  }
}

/* `taken` holds the names so far. A name that comes again gets its column's number after it. */
static sn_status name_column(reader *r, size_t index, sn_dict *taken) {
  column *c = &r->columns[index];
  csv_cell cell = index < r->table.header.used ? r->table.header.cells[index] : (csv_cell){"", 0, false};
  /* The row numbers that pandas and R write first. */
  c->left_out = index == 0 && r->table.header.used && (!cell.length || csv_cell_is(cell, "unnamed: 0"));
  c->name = cell.length ? io_allocate(cell.length + 1, 1) : io_format("%zu", index + 1);
  if (c->name) csv_copy_cell(c->name, cell);
  while (c->name && sn_dict_metadata(taken, c->name)) {
    char *longer = io_format("%s (%zu)", c->name, index + 1);
    free(c->name);
    c->name = longer;
  }
  return c->name ? sn_dict_set_metadata(taken, c->name, "") : SN_ERROR_MEMORY;
}

/* A name may hold a comma itself, so the list is matched against the names rather than split. */
static sn_status mark_listed(reader *r, const char *list, bool as_text) {
  while (list && *(list += strspn(list, ", "))) {
    column *found = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < r->table.width; i++) {
      size_t length = strlen(r->columns[i].name);
      if (length > longest && strncmp(list, r->columns[i].name, length) == 0 &&
          (!list[length] || list[length] == ',')) {
        found = &r->columns[i];
        longest = length;
      }
    }
    if (!found)
      return sn_fail(SN_ERROR_ARGUMENT, "the %s option names \"%.*s\", but there is no such column",
                     as_text ? "text" : "ignore", (int)strcspn(list, ","), list);
    *(as_text ? &found->listed_as_text : &found->left_out) = true;
    list += longest;
  }
  return SN_OK;
}

static sn_status make_columns(reader *r) {
  r->columns = io_allocate(r->table.width, sizeof *r->columns);
  sn_dict *taken = r->columns ? sn_dict_new() : NULL;
  sn_status status = taken ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 0; i < r->table.width && status == SN_OK; i++) status = name_column(r, i, taken);
  sn_dict_release(taken);
  if (status == SN_OK) status = mark_listed(r, r->options.ignore, false);
  return status == SN_OK ? mark_listed(r, r->options.text, true) : status;
}

static void survey_cell(column *c, csv_cell cell, int64_t line) {
  csv_kind kind = csv_kind_of(cell);
  c->kinds[kind]++;
  if (kind != CSV_NUMERIC || (!memchr(cell.text, '.', cell.length) && !memchr(cell.text, ',', cell.length))) return;
  bool point = csv_parse_number(cell, '.', NULL);
  bool comma = csv_parse_number(cell, ',', NULL);
  sighting *seen = point && comma ? &c->either : point ? &c->point : comma ? &c->comma : NULL;
  if (seen && !seen->line) *seen = (sighting){cell, line};
}

static sn_status survey(reader *r) {
  csv_cursor cursor = r->table.data;
  sn_status status;
  for (; (status = next_data_row(r, &cursor)) == SN_OK && r->row.used; r->row_count++)
    for (size_t i = 0; i < r->table.width; i++) survey_cell(&r->columns[i], r->row.cells[i], r->row.line);
  if (status != SN_OK) return status;
  if (!r->row_count) return sn_fail(SN_ERROR_FILE, "it has column names but no rows of data");
  for (size_t i = 0; i < r->table.width; i++) {
    column *c = &r->columns[i];
    bool named = i < r->table.header.used && r->table.header.cells[i].length;
    c->left_out |= !named && c->kinds[CSV_MISSING] == r->row_count;
    c->is_text = c->listed_as_text || c->kinds[CSV_TEXT] > c->kinds[CSV_NUMERIC];
  }
  return SN_OK;
}

static sn_status choose_decimal(reader *r) {
  sighting point = {0};
  sighting comma = {0};
  sighting unclear = {0};
  for (const column *c = r->columns; c < r->columns + r->table.width; c++) {
    if (c->left_out || c->is_text) continue;
    if (!point.line) point = c->point;
    if (!comma.line) comma = c->comma;
    /* 1.234 is what it seems, except among the semicolons of places that write a decimal comma. */
    if (!unclear.line && c->either.line &&
        (r->table.data.separator == ';' || memchr(c->either.cell.text, ',', c->either.cell.length)))
      unclear = c->either;
  }
  r->decimal = (char)(r->options.decimal ? r->options.decimal : comma.line ? ',' : '.');
  if (r->options.decimal) return SN_OK;
  if (point.line && comma.line)
    return sn_fail(SN_ERROR_FILE,
                   "line %" PRId64 " has a decimal point in \"%.*s\", but line %" PRId64 " a decimal comma in \"%.*s\"",
                   point.line, CSV_SHOWN(point.cell), comma.line, CSV_SHOWN(comma.cell));
  if (point.line || comma.line || !unclear.line) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": the mark in \"%.*s\" could set apart thousands or decimals: set the decimal option",
                 unclear.line, CSV_SHOWN(unclear.cell));
}

static sn_status convert_cell(const reader *r, column *c, csv_cell cell, size_t row) {
  if (c->is_text) c->texts[row] = (csv_text){cell, r->row.line, row};
  if (c->is_text ? cell.length > 0 : csv_parse_number(cell, r->decimal, &c->numbers[row])) return SN_OK;
  if (csv_kind_of(cell) != CSV_MISSING)
    return sn_fail(SN_ERROR_FILE,
                   "line %" PRId64 ": \"%.*s\" in column \"%.100s\" is not a number: correct it, or name the column in "
                   "the text option or the ignore option",
                   r->row.line, CSV_SHOWN(cell), c->name);
  if (!c->is_text) c->numbers[row] = NAN;
  if (r->options.allow_missing) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": column \"%.100s\" has no value (\"%.*s\"): fill it in, remove the row, or name the "
                 "column in the ignore option",
                 r->row.line, c->name, CSV_SHOWN(cell));
}

static sn_status convert(reader *r) {
  for (column *c = r->columns; c < r->columns + r->table.width; c++) {
    if (c->left_out) continue;
    if (c->is_text)
      c->texts = io_allocate(r->row_count, sizeof *c->texts);
    else
      c->numbers = io_allocate(r->row_count, sizeof *c->numbers);
    if (!c->texts && !c->numbers) return SN_ERROR_MEMORY;
  }
  csv_cursor cursor = r->table.data;
  sn_status status = SN_OK;
  for (size_t row = 0; row < r->row_count && status == SN_OK; row++) {
    status = next_data_row(r, &cursor);
    for (size_t i = 0; i < r->table.width && status == SN_OK; i++)
      if (!r->columns[i].left_out) status = convert_cell(r, &r->columns[i], r->row.cells[i], row);
  }
  return status;
}

static sn_status add_text_column(sn_dict *dict, sn_device *device, column *c, size_t rows) {
  int64_t *codes = io_allocate(rows, sizeof *codes);
  char *values = codes ? csv_encode_texts(c->texts, rows, c->listed_as_text, codes) : NULL;
  if (!values) {
    free(codes);
    return sn_fail(sn_last_status(), "column \"%.100s\": %s", c->name, sn_last_error());
  }
  sn_status status = io_dict_take(dict, c->name, io_tensor_from_buffer(device, codes, SN_DIMS((int64_t)rows), SN_I64));
  if (status == SN_OK) status = sn_dict_set_metadata(dict, c->name, values);
  free(values);
  return status;
}

static sn_status add_column(sn_dict *dict, sn_device *device, column *c, size_t rows) {
  if (c->left_out) return SN_OK;
  if (c->is_text) return add_text_column(dict, device, c, rows);
  double *numbers = c->numbers;
  c->numbers = NULL;
  return io_dict_take(dict, c->name, io_tensor_from_buffer(device, numbers, SN_DIMS((int64_t)rows), SN_F64));
}

static sn_status read_columns(sn_dict *dict, sn_device *device, const char *text, const sn_csv_options *options) {
  reader r = {.options = *options};
  sn_status status = csv_find_table(text, options, &r.table);
  if (status == SN_OK) status = make_columns(&r);
  if (status == SN_OK) status = survey(&r);
  if (status == SN_OK) status = choose_decimal(&r);
  if (status == SN_OK) status = convert(&r);
  for (size_t i = 0; r.columns && i < r.table.width; i++) {
    if (status == SN_OK) status = add_column(dict, device, &r.columns[i], r.row_count);
    free(r.columns[i].name);
    free(r.columns[i].numbers);
    free(r.columns[i].texts);
  }
  free(r.columns);
  free(r.row.cells);
  free(r.table.header.cells);
  return status;
}

static sn_status check_options(const sn_csv_options *options) {
  if (options->decimal && options->decimal != '.' && options->decimal != ',')
    return sn_fail(SN_ERROR_ARGUMENT, "load_csv: the decimal mark must be a point or a comma");
  if (options->separator && (strchr("\"\r\n", options->separator) || (unsigned char)options->separator >= 0x80))
    return sn_fail(SN_ERROR_ARGUMENT, "load_csv: the separator must be ASCII, and not a quote or a line end");
  if ((unsigned)options->header > SN_CSV_HEADER_NO)
    return sn_fail(SN_ERROR_ARGUMENT, "load_csv: %d is not a choice of header", (int)options->header);
  return io_check_reserved("load_csv", options->reserved, sizeof options->reserved);
}

sn_dict *sn_load_csv(sn_device *device, const char *path, const sn_csv_options *options) {
  sn_csv_options chosen = options ? *options : (sn_csv_options){0};
  if (io_check_load("load_csv", device, path) != SN_OK || check_options(&chosen) != SN_OK) return NULL;
  char *text = csv_read_text(path, chosen.encoding);
  sn_dict *dict = text ? sn_dict_new() : NULL;
  sn_status status = dict ? read_columns(dict, device, text, &chosen) : sn_last_status();
  free(text);
  return io_dict_result(dict, status, path);
}
