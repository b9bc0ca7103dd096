#include "train/columns.h"

#include "text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_LISTED = 40, MOST_VALUES = 8, LONGEST_VALUE = 60 };

/* "" if the layout does not have it. Columns count from 1, and 0 stands for the whole table. */
static const char *fact(const sn_dict *layout, size_t column, const char *name) {
  char key[64];
  (void)snprintf(key, sizeof key, "column.%zu.%s", column, name);
  const char *text = sn_dict_metadata(layout, column ? key : name);
  return text ? text : "";
}

static size_t count_of(const sn_dict *layout, size_t column, const char *name) {
  return strtoul(fact(layout, column, name), NULL, 10);
}

static bool is_kind(const sn_dict *layout, size_t column, const char *kind) {
  return strcmp(fact(layout, column, "kind"), kind) == 0;
}

static void show_values(FILE *file, const char *lines, const char *noun) {
  size_t count = 1;
  for (const char *at = lines; *at; at++) count += *at == '\n';
  fprintf(file, "%zu %s:", count, noun);
  for (size_t i = 0; i < count && i < MOST_VALUES; i++, lines += strcspn(lines, "\n") + 1) {
    char value[LONGEST_VALUE + 1];
    size_t length = strcspn(lines, "\n"), shown = length < LONGEST_VALUE ? length : LONGEST_VALUE;
    while (shown && (lines[shown] & 0xc0) == 0x80) shown--;
    (void)snprintf(value, sizeof value, "%.*s", (int)shown, lines);
    fputs(i ? ", " : " ", file);
    put_plain(file, length ? value : "(empty)");
    if (shown < length) fputs("...", file);
  }
  if (count > MOST_VALUES) fputs(", ...", file);
}

static void show_quantity(FILE *file, const sn_dict *layout, size_t column) {
  static const char *const cycles[] = {"day", "week", "year"};
  bool is_date = is_kind(layout, column, "date");
  fputs(is_date ? "a date" : "a number", file);
  if (is_date && *fact(layout, 0, "date_order")) fprintf(file, " (%s)", fact(layout, 0, "date_order"));
  if (*fact(layout, column, "unit")) fprintf(file, " in %s", fact(layout, column, "unit"));
  for (size_t i = 0, shown = 0; i < COUNT(cycles); i++)
    if (*fact(layout, column, cycles[i]))
      fprintf(file, "%s the %s", shown++ ? " and" : ", with its place in", cycles[i]);
  size_t empty = count_of(layout, column, "empty");
  if (empty) fprintf(file, "; %zu empty cell%s the mean", empty, empty > 1 ? "s get" : " gets");
  if (empty && !is_date) fprintf(file, ", %.7g", strtod(fact(layout, column, "fill"), NULL));
}

static void show_column(FILE *file, const sn_dict *layout, size_t column) {
  bool is_target = column == count_of(layout, 0, "target"),
       regression = strcmp(fact(layout, 0, "task"), "regression") == 0;
  if (is_target) fputs(regression ? "the target of a regression, " : "the target, ", file);
  if (is_kind(layout, column, "ignored"))
    fputs("ignored", file);
  else if (is_kind(layout, column, "text") || (is_target && !regression))
    show_values(file, fact(layout, column, "values"), is_target ? "classes" : "categories");
  else
    show_quantity(file, layout, column);
}

static bool is_plain_number(const sn_dict *layout, size_t column) {
  return is_kind(layout, column, "number") && column != count_of(layout, 0, "target") &&
         !count_of(layout, column, "empty");
}

static void show_left_out(FILE *file, size_t rows, const char *what) {
  if (rows) fprintf(file, "  left out: %zu row%s %s\n", rows, rows > 1 ? "s" : "", what);
}

/* In a wide table, neighbours that are plain numbers share a line. */
void show_columns(FILE *file, const char *path, const sn_dict *layout) {
  size_t count = count_of(layout, 0, "columns");
  fputs("the columns of ", file);
  put_plain(file, path);
  fputs(*fact(layout, 0, "header") ? ":\n" : ", which has no header:\n", file);
  for (size_t first = 1, last = 1; first <= count; first = ++last) {
    while (count > MOST_LISTED && is_plain_number(layout, first) && is_plain_number(layout, last + 1)) last++;
    fputs("  ", file);
    put_plain(file, fact(layout, first, "name"));
    if (last > first) {
      fputs(" to ", file);
      put_plain(file, fact(layout, last, "name"));
      fprintf(file, ": %zu numbers", last - first + 1);
    } else {
      fputs(": ", file);
      show_column(file, layout, first);
    }
    fputc('\n', file);
  }
  show_left_out(file, count_of(layout, 0, "rows_of_totals"), "of totals");
  show_left_out(file, count_of(layout, 0, "rows_without_target"), "without a target");
}
