#include "io/csv/csv.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MINUS_SIGN "\xe2\x88\x92"
enum { LONGEST_NUMBER = 400 }; /* the largest double, written out */

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

bool csv_take(csv_cell *cell, const char *start) {
  size_t length = strlen(start);
  if (cell->length < length || memcmp(cell->text, start, length) != 0) return false;
  cell->text += length;
  cell->length -= length;
  return true;
}

static bool take_any(csv_cell *cell, const char *const *starts) {
  while (*starts)
    if (csv_take(cell, *starts++)) return true;
  return false;
}

static bool is_infinity(csv_cell cell) { return csv_cell_is(cell, "inf") || csv_cell_is(cell, "infinity"); }

csv_kind csv_kind_of(csv_cell cell) {
  static const char *const missing[] = {"",  "na", "n/a",  "nan",     "null",    "none",
                                        "?", "-",  "#n/a", "unknown", "missing", NULL};
  static const char *const ornaments[] = {"-", "+", MINUS_SIGN, "(", "$", "€", "£", "¥",
                                          "'", "<", ">",        " ", ".", ",", NULL};
  if (!cell.length || !is_digit(cell.text[0])) {
    for (size_t i = 0; missing[i]; i++)
      if (csv_cell_is(cell, missing[i])) return CSV_MISSING;
    while (take_any(&cell, ornaments)) continue;
    if (is_infinity(cell)) return CSV_NUMERIC;
    if (!cell.length || !is_digit(cell.text[0])) return csv_parse_date(cell, &(csv_date){0}) ? CSV_NUMERIC : CSV_TEXT;
  }
  /* A letter that clings to the digits makes a name, as in 3rd or 0_cat, unless it begins an exponent or follows
   * decimals, as the unit in 1.5kg does. */
  bool has_decimals = false;
  for (size_t i = 1; i < cell.length && cell.text[i] != ' ' && !has_decimals; i++) {
    if (is_letter(cell.text[i]) || cell.text[i] == '_')
      return csv_is_amount(cell) || csv_parse_date(cell, &(csv_date){0}) ? CSV_NUMERIC : CSV_TEXT;
    has_decimals = is_digit(cell.text[i]) && (cell.text[i - 1] == '.' || cell.text[i - 1] == ',');
  }
  return CSV_NUMERIC;
}

static size_t copy_digits(csv_cell *cell, char **out) {
  size_t count = 0;
  for (; count < cell->length && is_digit(cell->text[count]); count++) *(*out)++ = cell->text[count];
  cell->text += count;
  cell->length -= count;
  return count;
}

/* Writes the number as C spells it. */
static bool respell(csv_cell cell, char decimal, char *out) {
  const char *const group_marks[] = {decimal == '.' ? "," : ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "’", NULL};
  const char *first = out;
  size_t digits = copy_digits(&cell, &out);
  while (cell.length && take_any(&cell, group_marks))
    if (digits < 1 || digits > 3 || *first == '0' || copy_digits(&cell, &out) != 3) return false;
  if (csv_take(&cell, decimal == '.' ? "." : ",")) {
    *out++ = '.';
    digits += copy_digits(&cell, &out);
  }
  if (csv_take(&cell, "e") || csv_take(&cell, "E")) {
    *out++ = 'e';
    if (csv_take(&cell, "-"))
      *out++ = '-';
    else
      csv_take(&cell, "+");
    if (!copy_digits(&cell, &out)) return false;
  }
  *out = '\0';
  return digits && !cell.length;
}

/* Up to 15 digits are exact in a double, and most cells of a large file are such. */
static bool parse_whole(csv_cell cell, double *value) {
  int64_t whole = 0;
  if (cell.length < 1 || cell.length > 15) return false;
  for (size_t i = 0; i < cell.length; i++) {
    if (!is_digit(cell.text[i])) return false;
    whole = 10 * whole + (cell.text[i] - '0');
  }
  *value = (double)whole;
  return true;
}

bool csv_parse_number(csv_cell cell, char decimal, double *value) {
  double size = INFINITY;
  bool negative = false;
  if (!parse_whole(cell, &size)) {
    negative = csv_take(&cell, "-") || csv_take(&cell, MINUS_SIGN);
    if (!negative) csv_take(&cell, "+");
    char spelled[LONGEST_NUMBER + 1];
    if (!is_infinity(cell)) {
      if (cell.length > LONGEST_NUMBER || !respell(cell, decimal, spelled)) return false;
      locale_t plain = value ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0; /* a constant: no allocation */
      if (value && !plain) return false;
      if (plain) size = strtod_l(spelled, NULL, plain);
      if (plain) freelocale(plain);
    }
  }
  if (value) *value = negative ? -size : size;
  return true;
}

static bool take_last(csv_cell *cell, const char *end) {
  size_t length = strlen(end);
  if (cell->length < length || memcmp(cell->text + cell->length - length, end, length) != 0) return false;
  cell->length -= length;
  return true;
}

bool csv_parse_amount(csv_cell cell, char decimal, double *value, const char **unit) {
  static const char *const units[] = {"%", "$", "€", "£", "¥", NULL};
  static const char *const spaces[] = {" ", "\xc2\xa0", "\xe2\x80\xaf", NULL};
  *unit = "";
  if (csv_parse_number(cell, decimal, value)) return true;
  bool negative = csv_take(&cell, "-") || csv_take(&cell, MINUS_SIGN);
  for (size_t i = 0; units[i] && !**unit; i++)
    if (csv_take(&cell, units[i]) || take_last(&cell, units[i])) *unit = units[i];
  for (size_t i = 0; spaces[i]; i++)
    if (csv_take(&cell, spaces[i]) || take_last(&cell, spaces[i])) break;
  if (!**unit || (negative && cell.length && !is_digit(*cell.text) && *cell.text != decimal) ||
      !csv_parse_number(cell, decimal, value))
    return false;
  if (value) *value /= (negative ? -1 : 1) * (**unit == '%' ? 100 : 1);
  return true;
}

bool csv_is_amount(csv_cell cell) {
  const char *unit;
  return csv_parse_amount(cell, '.', NULL, &unit) || csv_parse_amount(cell, ',', NULL, &unit);
}
