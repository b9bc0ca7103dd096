/* Two passes over the table: the first learns what each column holds, the second converts it. */
#include "io/csv/sheet.h"

#include "io/csv/totals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  csv_cell cell;
  int64_t line; /* 0 if none was seen */
} sighting;

/* A cell may be read in two ways: with a decimal point or comma, or with the day or the month first. */
typedef struct {
  sighting only[2], either; /* the first cell that allows only that way, and the first that allows both */
} evidence;

typedef struct {
  size_t kinds[CSV_TEXT + 1], dates;
  evidence decimal, order;
  csv_text *texts;
} findings;

typedef struct {
  sn_csv_options options;
  const csv_precedent *precedent;
  csv_table table;
  csv_sheet *sheet;
  findings *found; /* for each column */
  csv_row row;
  size_t row_count; /* with any rows of totals */
  csv_totals totals;
} reader;

static bool is_listed(csv_cell cell, const char *list) {
  for (size_t length; *(list += strspn(list, ", ")); list += length)
    if ((length = strcspn(list, ",")) == cell.length && memcmp(list, cell.text, length) == 0) return true;
  return false;
}

/* Passes over comments, and over the header where files were joined. */
static sn_status next_data_row(reader *r, csv_cursor *cursor) {
  size_t width = r->table.width;
  for (;;) {
    if (csv_next_row(cursor, &r->row) != SN_OK) return sn_last_status();
    if (!r->row.used) return SN_OK;
    bool fits = r->row.count >= width && r->row.used <= width;
    if (csv_same_rows(&r->row, &r->table.header) || (csv_is_comment(&r->row) && (!fits || r->row.used == 1))) continue;
    for (size_t i = 0; fits && r->options.missing && i < width; i++)
      if (is_listed(r->row.cells[i], r->options.missing)) r->row.cells[i].length = 0;
    if (fits) return SN_OK;
    return sn_fail(SN_ERROR_FILE, "line %" PRId64 " has %zu cells, but the table has %zu columns", r->row.line,
                   r->row.count < width ? r->row.count : r->row.used, width);
  }
}

/* `taken` has the index of each name so far. A name that comes again gets its column's number after it. */
static sn_status name_column(reader *r, size_t index, sn_dict *taken) {
  csv_column *c = &r->sheet->columns[index];
  csv_cell cell = index < r->table.header.used ? r->table.header.cells[index] : (csv_cell){"", 0, false};
  /* The row numbers that pandas and R write first. */
  if (index == 0 && r->table.header.used && (!cell.length || csv_cell_is(cell, "unnamed: 0"))) c->type = CSV_LEFT_OUT;
  c->name = cell.length ? io_allocate(cell.length + 1, 1) : io_format("%zu", index + 1);
  if (c->name) csv_copy_cell(c->name, cell);
  for (const char *other; c->name && (other = sn_dict_metadata(taken, c->name));) {
    if (!c->twin && cell.length) c->twin = r->sheet->columns[strtoul(other, NULL, 10)].name;
    char *longer = io_format("%s (%zu)", c->name, index + 1);
    free(c->name);
    c->name = longer;
  }
  char number[24];
  (void)snprintf(number, sizeof number, "%zu", index);
  return c->name ? sn_dict_set_metadata(taken, c->name, number) : SN_ERROR_MEMORY;
}

/* A name may hold a comma itself, so the list is matched against the names rather than split. */
static sn_status mark_listed(csv_sheet *sheet, const char *list, csv_type type) {
  while (list && *(list += strspn(list, ", "))) {
    csv_column *found = NULL;
    size_t longest = 0;
    for (csv_column *c = sheet->columns; c < sheet->columns + sheet->width; c++) {
      size_t length = strlen(c->name);
      if (length > longest && strncmp(list, c->name, length) == 0 && (!list[length] || list[length] == ',')) {
        found = c;
        longest = length;
      }
    }
    if (!found)
      return sn_fail(SN_ERROR_ARGUMENT, "the %s option names \"%.*s\", but there is no such column",
                     type == CSV_TEXTS ? "text" : "ignore", (int)strcspn(list, ","), list);
    if (found->type != CSV_LEFT_OUT) found->type = type;
    list += longest;
  }
  return SN_OK;
}

static sn_status make_columns(reader *r) {
  csv_sheet *sheet = r->sheet;
  size_t width = r->table.width;
  if (!(sheet->columns = io_allocate(width, sizeof *sheet->columns)) ||
      !(r->found = io_allocate(width, sizeof *r->found)))
    return SN_ERROR_MEMORY;
  sheet->width = width;
  sheet->has_header = r->table.header.used;
  sn_dict *taken = sn_dict_new();
  sn_status status = taken ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 0; i < width && status == SN_OK; i++) status = name_column(r, i, taken);
  sn_dict_release(taken);
  if (status != SN_OK) return status;
  if (r->precedent) return r->precedent->assign(sheet, r->precedent->context);
  status = mark_listed(sheet, r->options.ignore, CSV_LEFT_OUT);
  return status == SN_OK ? mark_listed(sheet, r->options.text, CSV_TEXTS) : status;
}

static void note(evidence *e, bool first, bool second, sighting seen) {
  sighting *place = first && second ? &e->either : first || second ? &e->only[second] : NULL;
  if (place && !place->line) *place = seen;
}

static void survey_cell(findings *f, csv_cell cell, int64_t line) {
  csv_kind kind = csv_kind_of(cell);
  f->kinds[kind]++;
  if (kind != CSV_NUMERIC) return;
  csv_date date;
  const char *unit;
  if (csv_parse_date(cell, &date)) {
    f->dates++;
    if (date.needs_order && date.day_first != date.month_first)
      note(&f->order, !isnan(date.day_first), !isnan(date.month_first), (sighting){cell, line});
  } else if (memchr(cell.text, '.', cell.length) || memchr(cell.text, ',', cell.length)) {
    note(&f->decimal, csv_parse_amount(cell, '.', NULL, &unit), csv_parse_amount(cell, ',', NULL, &unit),
         (sighting){cell, line});
  }
}

static csv_type type_of(const reader *r, size_t index) {
  const findings *f = &r->found[index];
  bool named = index < r->table.header.used && r->table.header.cells[index].length;
  if (!named && f->kinds[CSV_MISSING] == r->row_count) return CSV_LEFT_OUT;
  if (f->kinds[CSV_TEXT] > f->kinds[CSV_NUMERIC]) return CSV_TEXTS;
  return 2 * f->dates > f->kinds[CSV_NUMERIC] ? CSV_DATES : CSV_NUMBERS;
}

static sn_status survey(reader *r) {
  csv_column *columns = r->sheet->columns;
  csv_cursor cursor = r->table.data;
  sn_status status;
  for (; (status = next_data_row(r, &cursor)) == SN_OK && r->row.used; r->row_count++)
    for (size_t i = 0; i < r->table.width; i++)
      if (columns[i].type < CSV_TEXTS) survey_cell(&r->found[i], r->row.cells[i], r->row.line);
  if (status != SN_OK) return status;
  if (!r->row_count) return sn_fail(SN_ERROR_FILE, "it has column names but no rows of data");
  for (size_t i = 0; i < r->table.width; i++) {
    columns[i].verbatim = columns[i].type == CSV_TEXTS;
    if (columns[i].type == CSV_UNDECIDED) columns[i].type = type_of(r, i);
  }
  return SN_OK;
}

static bool has_comma(sighting seen) { return seen.line && memchr(seen.cell.text, ',', seen.cell.length); }

/* A file has one decimal mark and one order of dates, so what one column shows holds for all of its type. */
static evidence evidence_of(const reader *r, csv_type type) {
  evidence all = {0};
  for (size_t i = 0; i < r->table.width; i++) {
    if (r->sheet->columns[i].type != type) continue;
    const evidence *e = type == CSV_DATES ? &r->found[i].order : &r->found[i].decimal;
    for (int way = 0; way < 2; way++)
      if (!all.only[way].line) all.only[way] = e->only[way];
    if (!all.either.line || (!has_comma(all.either) && has_comma(e->either))) all.either = e->either;
  }
  return all;
}

static sn_status choose_decimal(reader *r) {
  char *decimal = &r->sheet->decimal;
  if ((*decimal = r->options.decimal)) return SN_OK;
  evidence e = evidence_of(r, CSV_NUMBERS);
  if (e.only[0].line && e.only[1].line)
    return sn_fail(SN_ERROR_FILE,
                   "line %" PRId64 " has a decimal point in \"%.*s\", but line %" PRId64 " a decimal comma in \"%.*s\"",
                   e.only[0].line, CSV_SHOWN(e.only[0].cell), e.only[1].line, CSV_SHOWN(e.only[1].cell));
  *decimal = (char)(e.only[0].line ? '.' : e.only[1].line ? ',' : r->precedent ? r->precedent->decimal : 0);
  if (*decimal || !e.either.line) return SN_OK;
  /* 1.234 is what it seems, except among the semicolons of places that write a decimal comma. */
  *decimal = '.';
  if (r->table.data.separator != ';' && !has_comma(e.either)) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": the mark in \"%.*s\" could set apart thousands or decimals: set the decimal option",
                 e.either.line, CSV_SHOWN(e.either.cell));
}

static sn_status choose_date_order(reader *r) {
  sn_csv_date_order *order = &r->sheet->date_order;
  if ((*order = r->options.date_order)) return SN_OK;
  evidence e = evidence_of(r, CSV_DATES);
  if (e.only[0].line && e.only[1].line)
    return sn_fail(SN_ERROR_FILE,
                   "line %" PRId64 " has the day first in \"%.*s\", but line %" PRId64 " the month first in \"%.*s\"",
                   e.only[0].line, CSV_SHOWN(e.only[0].cell), e.only[1].line, CSV_SHOWN(e.only[1].cell));
  if (r->precedent) *order = r->precedent->date_order;
  if (e.only[0].line || e.only[1].line) *order = e.only[0].line ? SN_CSV_DAY_FIRST : SN_CSV_MONTH_FIRST;
  if (*order || !e.either.line) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": \"%.*s\" could have the day or the month first: set the date_order option",
                 e.either.line, CSV_SHOWN(e.either.cell));
}

/* A bare number among prices is a price, but among percentages it could be off by a hundred. */
static sn_status match_unit(const reader *r, csv_column *c, csv_cell cell, const char *unit) {
  if (!c->unit || (!*c->unit && *unit && *unit != '%')) c->unit = unit;
  if (unit == c->unit || strcmp(unit, c->unit) == 0 || (!*unit && *c->unit != '%')) return SN_OK;
  return sn_fail(SN_ERROR_FILE, "line %" PRId64 ": \"%.*s\" does not fit column \"%.100s\", whose numbers are %s%.8s",
                 r->row.line, CSV_SHOWN(cell), c->name, *c->unit ? "in " : "plain", c->unit);
}

static sn_status convert_cell(reader *r, size_t index, size_t row) {
  csv_column *c = &r->sheet->columns[index];
  csv_cell cell = r->row.cells[index];
  double *number = &c->numbers[row];
  const char *unit;
  csv_date date;
  if (c->type == CSV_TEXTS) {
    r->found[index].texts[row] = (csv_text){cell, r->row.line, row};
    if (cell.length) return SN_OK;
  } else if (c->type == CSV_DATES && csv_parse_date(cell, &date)) {
    *number = r->sheet->date_order == SN_CSV_MONTH_FIRST ? date.month_first : date.day_first;
    if (!isnan(*number)) return SN_OK;
  } else if (c->type == CSV_NUMBERS && csv_parse_amount(cell, r->totals.decimal, number, &unit)) {
    csv_add_to_sum(&r->totals.sums[index], *number);
    return match_unit(r, c, cell, unit);
  }
  if (csv_kind_of(cell) != CSV_MISSING)
    return sn_fail(SN_ERROR_FILE, "line %" PRId64 ": \"%.*s\" in column \"%.100s\" is not a %s: correct it, %s",
                   r->row.line, CSV_SHOWN(cell), c->name, c->type == CSV_DATES ? "date" : "number",
                   r->precedent
                       ? "or list it in the missing option"
                       : "list it in the missing option, or name the column in the text option or the ignore option");
  *number = NAN;
  if (r->options.allow_missing) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": column \"%.100s\" has no value (\"%.*s\"): fill it in, remove the row, or name the "
                 "column in the ignore option",
                 r->row.line, c->name, CSV_SHOWN(cell));
}

/* A row of totals may have its only sum under a column that is not read, such as the target. */
static void sum_unread_cell(reader *r, size_t index) {
  double number;
  const char *unit;
  if (csv_parse_amount(r->row.cells[index], r->totals.decimal, &number, &unit))
    csv_add_to_sum(&r->totals.sums[index], number);
}

static sn_status make_room(reader *r) {
  csv_sheet *sheet = r->sheet;
  r->totals = (csv_totals){.sums = io_allocate(sheet->width, sizeof(csv_sum)),
                           .width = sheet->width,
                           .decimal = sheet->decimal == ',' ? ',' : '.'};
  bool ok = r->totals.sums && (sheet->lines = io_allocate(r->row_count, sizeof *sheet->lines));
  for (size_t i = 0; ok && i < sheet->width; i++) {
    csv_column *c = &sheet->columns[i];
    if (c->type != CSV_LEFT_OUT) ok = (c->numbers = io_allocate(r->row_count, sizeof *c->numbers));
    if (ok && c->type == CSV_TEXTS) ok = (r->found[i].texts = io_allocate(r->row_count, sizeof(csv_text)));
  }
  return ok ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status convert(reader *r) {
  csv_sheet *sheet = r->sheet;
  csv_cursor cursor = r->table.data;
  for (size_t row = 0; row < r->row_count; row++) {
    if (next_data_row(r, &cursor) != SN_OK) return sn_last_status();
    if (!r->options.keep_totals && csv_is_totals(&r->totals, &r->row, row + 1 == r->row_count)) continue;
    for (size_t i = 0; i < sheet->width; i++) {
      if (sheet->columns[i].type == CSV_LEFT_OUT)
        sum_unread_cell(r, i);
      else if (convert_cell(r, i, sheet->rows) != SN_OK)
        return SN_ERROR_FILE;
    }
    sheet->lines[sheet->rows++] = r->row.line;
  }
  sheet->totals = r->row_count - sheet->rows;
  /* Among new rows a doubtful one teaches nothing wrong, and a few rows are too few to judge by. */
  return r->precedent ? SN_OK : csv_check_totals(&r->totals);
}

static sn_status encode_texts(reader *r) {
  for (size_t i = 0; i < r->sheet->width; i++) {
    csv_column *c = &r->sheet->columns[i];
    if (c->type != CSV_TEXTS) continue;
    c->texts = csv_encode_texts(r->found[i].texts, r->sheet->rows, c->verbatim, c->numbers, &c->text_count);
    if (!c->texts) return sn_fail(sn_last_status(), "column \"%.100s\": %s", c->name, sn_last_error());
  }
  return SN_OK;
}

sn_status csv_read_sheet(csv_sheet *sheet, const char *path, const sn_csv_options *options,
                         const csv_precedent *precedent) {
  static sn_status (*const steps[])(reader *) = {make_columns, survey,  choose_decimal, choose_date_order,
                                                 make_room,    convert, encode_texts};
  *sheet = (csv_sheet){0};
  reader r = {.options = *options, .precedent = precedent, .sheet = sheet};
  char *text = csv_read_text(path, options->encoding);
  sn_status status = text ? csv_find_table(text, options, &r.table) : sn_last_status();
  for (size_t i = 0; status == SN_OK && i < sizeof steps / sizeof *steps; i++) status = steps[i](&r);
  for (size_t i = 0; r.found && i < sheet->width; i++) free(r.found[i].texts);
  free(r.found);
  free(r.totals.sums);
  free(r.row.cells);
  free(r.table.header.cells);
  free(text);
  return status;
}

void csv_free_sheet(csv_sheet *sheet) {
  for (size_t i = 0; i < sheet->width; i++) {
    free(sheet->columns[i].name);
    free(sheet->columns[i].numbers);
    free(sheet->columns[i].texts);
  }
  free(sheet->columns);
  free(sheet->lines);
}

sn_status csv_check_options(const char *call, const sn_csv_options *options) {
  if (options->decimal && options->decimal != '.' && options->decimal != ',')
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the decimal mark must be a point or a comma", call);
  if (options->separator && (strchr("\"\r\n", options->separator) || (unsigned char)options->separator >= 0x80))
    return sn_fail(SN_ERROR_ARGUMENT, "%s: the separator must be ASCII, and not a quote or a line end", call);
  if ((unsigned)options->header > SN_CSV_HEADER_NO)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: %d is not a choice of header", call, (int)options->header);
  if ((unsigned)options->date_order > SN_CSV_MONTH_FIRST)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: %d is not an order of dates", call, (int)options->date_order);
  return io_check_reserved(call, options->reserved, sizeof options->reserved);
}
