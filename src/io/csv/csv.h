/* Reading CSV as people save it: bytes to text, text to rows of cells, finding the table among the rows, and cells to
 * numbers. What cannot be told for sure is an error that names the line and the option that settles it. */
#ifndef SINTER_IO_CSV_H
#define SINTER_IO_CSV_H

#include "io/common.h"

#define CSV_MAX_COLUMNS (1 << 20)

/* The file as UTF-8 with a zero byte at the end and none before, from malloc. NULL on failure. */
char *csv_read_text(const char *path, const char *encoding);

/* Without its quotes and the space around it. In a quoted cell, a quote is still doubled. */
typedef struct {
  const char *text;
  size_t length;
  bool quoted;
} csv_cell;

/* A place in the text. A copy of it reads on from the same place. */
typedef struct {
  const char *at;
  int64_t line;
  char separator; /* a space stands for any run of spaces and tabs */
} csv_cursor;

typedef struct {
  csv_cell *cells; /* from malloc, and reused from row to row */
  size_t count, capacity;
  size_t used; /* up to the last cell that is not empty; 0 at the end of the text */
  int64_t line;
} csv_row;

/* If the row is only a line drawn with dashes or equals signs, as reports and Markdown have, its longest run. Else 0.
 */
size_t csv_rule_length(const csv_row *row);
/* Reads the next row that is neither blank nor such a line with a run of three. */
sn_status csv_next_row(csv_cursor *cursor, csv_row *row);
bool csv_is_comment(const csv_row *row);
/* Writes the cell's text, on one line and no longer than it, and returns the end. */
char *csv_copy_cell(char *out, csv_cell cell);
int csv_compare_cells(csv_cell a, csv_cell b);
bool csv_same_rows(const csv_row *a, const csv_row *b);
static inline int csv_lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c; }
/* Ignores the case of ASCII letters; `word` is in lower case. */
bool csv_cell_is(csv_cell cell, const char *word);
/* For "%.*s" in a message. */
#define CSV_SHOWN(cell) (int)((cell).length < 40 ? (cell).length : 40), (cell).text

typedef struct {
  csv_cursor data; /* before the first row of data */
  csv_row header;  /* `used` is 0 if there is none */
  size_t width;
} csv_table;

/* The caller frees the header's cells, whatever the outcome. */
sn_status csv_find_table(const char *text, const sn_csv_options *options, csv_table *table);

typedef struct {
  csv_cell cell;
  int64_t line;
  size_t row;
} csv_text;

/* Sorts `texts`, gives each row the rank of its text, and returns the `*distinct` texts, one a line, from malloc.
 * Unless `verbatim`, refuses one category spelled in two ways, and numbers that a few words outnumber. NULL on failure.
 */
char *csv_encode_texts(csv_text *texts, size_t count, bool verbatim, double *codes, size_t *distinct);

typedef enum {
  CSV_MISSING,
  CSV_NUMERIC, /* meant as a quantity or a date, though perhaps one that does not parse: 1.2.3, 5 kg */
  CSV_TEXT
} csv_kind;

csv_kind csv_kind_of(csv_cell cell);
/* Takes `start` off the front of the cell, if it is there. */
bool csv_take(csv_cell *cell, const char *start);
/* With `decimal` as the decimal mark, and thousands set apart by the other mark, spaces or apostrophes. With `value`
 * NULL it only checks. */
bool csv_parse_number(csv_cell cell, char decimal, double *value);
/* The same with a currency or percent sign, if any, which goes to `*unit` as a constant string. 12% is 0.12. */
bool csv_parse_amount(csv_cell cell, char decimal, double *value, const char **unit);
/* With either decimal mark. */
bool csv_is_amount(csv_cell cell);

/* Seconds since 1970 in UTC, read in each order; NaN where that gives no date. */
typedef struct {
  double day_first, month_first;
  bool needs_order; /* the year is not first, and the month has no name */
} csv_date;

/* Whether the cell is a date in either order, with or without a time. */
bool csv_parse_date(csv_cell cell, csv_date *date);

#endif
