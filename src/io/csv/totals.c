#include "io/csv/totals.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_NAME = 60, FEWEST_ROWS = 4 };

typedef enum { NO_NAME, MEAN, PART_OF_NAME, TOTAL } name_kind;

static bool is_among(csv_cell cell, const char *const *words) {
  for (; *words; words++)
    if ((*cell.text | 0x20) == (**words | 0x20) && csv_cell_is(cell, *words)) return true;
  return false;
}

static name_kind name_in(csv_cell cell) {
  static const char *const totals[] = {"total",  "totals", "grand total", "subtotal", "sum",   "summe",
                                       "gesamt", "totale", "totaal",      "suma",     "summa", "Итого",
                                       "合計",   "合计",   "总计",        NULL};
  static const char *const means[] = {"average", "mean", "avg", NULL};
  if (cell.length < 3 || cell.length > LONGEST_NAME) return NO_NAME;
  cell.length -= cell.text[cell.length - 1] == ':';
  if (is_among(cell, totals)) return TOTAL;
  if (is_among(cell, means)) return MEAN;
  bool is_part = cell.length > 6 && (csv_cell_is((csv_cell){cell.text, 6, false}, "total ") ||
                                     csv_cell_is((csv_cell){cell.text + cell.length - 6, 6, false}, " total"));
  return is_part ? PART_OF_NAME : NO_NAME;
}

void csv_add_to_sum(csv_sum *sum, double number) {
  *sum = (csv_sum){sum->all + number, sum->part + number, sum->count + 1, sum->nonzero + (number != 0)};
}

static bool is_near(double number, double expected, double tolerance) {
  return fabs(number - expected) <= tolerance * fabs(expected) && isfinite(expected);
}

/* Whether at least half of the row's numbers sum up their columns. The tolerance allows for numbers that were rounded
 * when they were saved, and is tighter where no name bears the sums out. */
static bool adds_up(const csv_totals *t, const csv_row *row, name_kind name) {
  size_t numbers = 0, matches = 0;
  for (size_t i = 0; i < t->width; i++) {
    const csv_sum *sum = &t->sums[i];
    double number;
    const char *unit;
    if (sum->nonzero < (name ? 2 : FEWEST_ROWS) || !csv_parse_amount(row->cells[i], t->decimal, &number, &unit))
      continue;
    numbers++;
    if (name == MEAN)
      matches += is_near(number, sum->all / (double)sum->count, 2e-2);
    else
      matches +=
          number != 0 && (is_near(number, sum->all, name ? 1e-3 : 1e-5) || (name && is_near(number, sum->part, 1e-3)));
  }
  return matches && 2 * matches >= numbers + !name;
}

/* A word that the data uses is a category, as in a total eclipse or an average wine. */
bool csv_is_totals(csv_totals *t, const csv_row *row, bool is_last) {
  name_kind name = NO_NAME;
  for (size_t i = 0; i < t->width; i++) {
    name_kind found = name_in(row->cells[i]);
    if (found > name) name = found;
  }
  bool may_be = name == MEAN ? !t->means_named && (is_last || t->after_totals) : name && !t->named_rows;
  if ((t->after_totals = may_be && adds_up(t, row, name))) {
    for (size_t i = 0; i < t->width; i++) t->sums[i].part = 0;
    return true;
  }
  if (is_last && adds_up(t, row, NO_NAME)) t->unnamed_line = row->line;
  if (name == TOTAL && !t->named_rows++) t->named_line = row->line;
  t->means_named |= name == MEAN;
  t->data_rows++;
  return false;
}

sn_status csv_check_totals(const csv_totals *t) {
  bool named = t->named_rows == 1 && t->data_rows > FEWEST_ROWS;
  if (!named && !t->unnamed_line) return SN_OK;
  return sn_fail(SN_ERROR_FILE,
                 "line %" PRId64
                 " looks like a row of totals, since %s: remove it, or set the keep_totals option if it "
                 "is data",
                 named ? t->named_line : t->unnamed_line,
                 named ? "it alone is named so" : "its numbers are the sums of those above");
}
