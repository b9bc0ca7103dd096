#include "io/csv/csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool ends_line(char c) { return c == '\n' || c == '\r' || c == '\0'; }
static bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* The bytes of padding that `at` begins with: a blank, a no-break space, a zero-width space or a byte-order mark. */
static size_t padding_at(const char *at) {
  if ((unsigned char)*at < 0x80) return is_blank(*at);
  if (strncmp(at, "\xc2\xa0", 2) == 0) return 2;
  return strncmp(at, "\xef\xbb\xbf", 3) == 0 || strncmp(at, "\xe2\x80\x8b", 3) == 0 ? 3 : 0;
}

static const char *skip_padding(const char *at, char separator) {
  for (size_t size; (*at != separator || separator == ' ') && (size = padding_at(at));) at += size;
  return at;
}

static csv_cell trimmed(const char *start, const char *end, bool quoted) {
  while (start < end && padding_at(start)) start += padding_at(start);
  for (size_t size = 1; size <= 3 && size <= (size_t)(end - start); size++)
    if (padding_at(end - size) == size) {
      end -= size;
      size = 0;
    }
  return (csv_cell){start, (size_t)(end - start), quoted};
}

static sn_status read_quoted(csv_cursor *cursor, csv_cell *cell) {
  int64_t first_line = cursor->line;
  const char *start = cursor->at + 1;
  const char *at = start;
  for (; *at != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
    if (!*at) return sn_fail(SN_ERROR_FILE, "line %" PRId64 ": a quote is opened and never closed", first_line);
    cursor->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
  }
  *cell = trimmed(start, at, true);
  cursor->at = cursor->separator == ' ' && is_blank(at[1]) ? at + 1 : skip_padding(at + 1, cursor->separator);
  if (ends_line(*cursor->at) || *cursor->at == cursor->separator || is_blank(*cursor->at)) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64 ": text follows the end of a quoted cell; a quote inside must be doubled", first_line);
}

/* Leaves the cursor on the separator or line end after the cell. */
static sn_status read_cell(csv_cursor *cursor, csv_cell *cell) {
  char separator = cursor->separator;
  const char *at = cursor->at = skip_padding(cursor->at, separator);
  if (*at == '=' && at[1] == '"') at = ++cursor->at; /* how a spreadsheet is told to keep a cell as it is */
  if (*at == '"') return read_quoted(cursor, cell);
  while (*at != separator && !ends_line(*at) && !(separator == ' ' && *at == '\t')) at++;
  *cell = trimmed(cursor->at, at, false);
  cursor->at = at;
  return SN_OK;
}

static sn_status make_room(csv_row *row) {
  if (row->count < row->capacity) return SN_OK;
  if (row->count == CSV_MAX_COLUMNS)
    return sn_fail(SN_ERROR_FILE, "line %" PRId64 " has more cells than the limit of %d", row->line, CSV_MAX_COLUMNS);
  size_t capacity = row->capacity ? 2 * row->capacity : 16;
  csv_cell *cells = realloc(row->cells, capacity * sizeof *cells);
  if (!cells) return io_out_of_memory(capacity * sizeof *cells);
  row->cells = cells;
  row->capacity = capacity;
  return SN_OK;
}

static sn_status read_row(csv_cursor *cursor, csv_row *row) {
  row->line = cursor->line;
  row->count = 0;
  for (;; cursor->at++) {
    if (make_room(row) != SN_OK || read_cell(cursor, &row->cells[row->count]) != SN_OK) return sn_last_status();
    if (row->cells[row->count++].length) row->used = row->count;
    if (ends_line(*cursor->at)) break;
  }
  while (cursor->at[0] == '\r' && cursor->at[1] == '\r' && cursor->at[2] == '\n') cursor->at++;
  if (*cursor->at) cursor->at += cursor->at[0] == '\r' && cursor->at[1] == '\n' ? 2 : 1;
  cursor->line++;
  return SN_OK;
}

size_t csv_rule_length(const csv_row *row) {
  size_t longest = 0;
  for (const csv_cell *cell = row->cells; cell < row->cells + row->used; cell++) {
    size_t run = 0;
    for (size_t i = 0; i < cell->length; i++) {
      if (cell->quoted || !strchr("-=+: ", cell->text[i])) return 0;
      run = cell->text[i] == '-' || cell->text[i] == '=' ? run + 1 : 0;
      if (run > longest) longest = run;
    }
  }
  return longest;
}

sn_status csv_next_row(csv_cursor *cursor, csv_row *row) {
  sn_status status = SN_OK;
  row->used = 0;
  while (status == SN_OK && !row->used && *cursor->at) {
    status = read_row(cursor, row);
    if (status == SN_OK && csv_rule_length(row) >= 3) row->used = 0;
  }
  return status;
}

bool csv_is_comment(const csv_row *row) {
  if (!row->used) return false;
  csv_cell first = row->cells[0];
  if (!first.length || first.quoted || first.text[0] != '#') return false;
  /* Not #DIV/0! or #ff0000 at the start of a row of data. */
  return row->used == 1 || first.length == 1 || first.text[1] == ' ' || first.text[1] == '#';
}

char *csv_copy_cell(char *out, csv_cell cell) {
  for (size_t i = 0; i < cell.length; i++) {
    char c = cell.text[i];
    if ((c == '"' && cell.quoted) || (c == '\r' && cell.text[i + 1] == '\n')) i++;
    *out++ = (char)(c == '\r' || c == '\n' ? ' ' : c);
  }
  return out;
}

int csv_compare_cells(csv_cell a, csv_cell b) {
  int order = memcmp(a.text, b.text, a.length < b.length ? a.length : b.length);
  return order ? order : (a.length > b.length) - (a.length < b.length);
}

bool csv_same_rows(const csv_row *a, const csv_row *b) {
  if (a->used != b->used) return false;
  for (size_t i = 0; i < a->used; i++)
    if (csv_compare_cells(a->cells[i], b->cells[i]) != 0) return false;
  return true;
}

bool csv_cell_is(csv_cell cell, const char *word) {
  if (cell.length != strlen(word)) return false;
  for (size_t i = 0; i < cell.length; i++)
    if (csv_lower(cell.text[i]) != (unsigned char)word[i]) return false;
  return true;
}
