/* Reading a file, and tying its columns to those of a layout. */
#include "io/csv/csv.h"
#include "io/table/table.h"

#include <stdlib.h>
#include <string.h>

sn_status table_read_first(table *t, const char *path, sn_csv_options options) {
  *t = (table){0};
  options.allow_missing = true;
  const csv_sheet *sheet = &t->sheet;
  if (csv_read_sheet(&t->sheet, path, &options, NULL) != SN_OK) return sn_last_status();
  t->layout = (table_layout){.columns = io_allocate(sheet->width, sizeof(table_column)),
                             .count = sheet->width,
                             .has_header = sheet->has_header,
                             .decimal = sheet->decimal,
                             .date_order = sheet->date_order,
                             .missing = options.missing,
                             .totals = sheet->totals};
  if (!t->layout.columns) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < sheet->width; i++) {
    csv_column *c = &sheet->columns[i];
    t->layout.columns[i] = (table_column){.name = c->name,
                                          .type = c->type,
                                          .unit = c->unit,
                                          .values = c->texts,
                                          .value_count = c->text_count,
                                          .source = c};
  }
  return SN_OK;
}

typedef struct {
  table_layout *layout;
  bool with_target;
} request;

static bool is_wanted(const request *r, const table_column *c) {
  return c == r->layout->target ? r->with_target : c->type != CSV_LEFT_OUT;
}

/* With no names to go by, only the file's own columns will do, with or without the target. */
static sn_status tie_by_position(csv_sheet *sheet, const request *r) {
  const table_layout *layout = r->layout;
  bool lacks_target = !r->with_target && sheet->width + 1 == layout->count;
  if (sheet->width != layout->count && !lacks_target)
    return sn_fail(
        SN_ERROR_FILE,
        "it has %zu columns, but the table for training had %zu with the target, and no names to match them by",
        sheet->width, layout->count);
  csv_column *next = sheet->columns;
  for (table_column *c = layout->columns; c < layout->columns + layout->count; c++)
    if (c != layout->target || !lacks_target) c->source = next++;
  return SN_OK;
}

static int by_letters(const void *a, const void *b) {
  const char *left = (*(table_column *const *)a)->name, *right = (*(table_column *const *)b)->name;
  while (*left && csv_lower(*left) == csv_lower(*right)) left++, right++;
  return csv_lower(*left) - csv_lower(*right);
}

static int by_name(const void *a, const void *b) {
  int order = by_letters(a, b);
  return order ? order : strcmp((*(table_column *const *)a)->name, (*(table_column *const *)b)->name);
}

/* With `any_case`, only if no two names differ by their case alone. */
static table_column *find(table_column *const *sorted, size_t count, const char *name, bool any_case) {
  const table_column *key = &(table_column){.name = name};
  table_column *const *at =
      name ? (table_column *const *)bsearch((const void *)&key, (const void *)sorted, count, sizeof(table_column *),
                                            any_case ? by_letters : by_name)
           : NULL;
  if (!at || (any_case && ((at > sorted && by_letters(at - 1, at) == 0) ||
                           (at + 1 < sorted + count && by_letters(at, at + 1) == 0))))
    return NULL;
  return *at;
}

/* A name in other case serves where the exact one is absent. */
static sn_status tie_by_name(csv_sheet *sheet, const request *r) {
  size_t count = r->layout->count;
  table_column **sorted = (table_column **)io_allocate(count, sizeof(table_column *));
  if (!sorted) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) sorted[i] = &r->layout->columns[i];
  qsort((void *)sorted, count, sizeof(table_column *), by_name);
  for (csv_column *c = sheet->columns; c < sheet->columns + sheet->width; c++) {
    table_column *known = find(sorted, count, c->name, false);
    if (known) known->source = c;
  }
  const table_column *doubled = NULL;
  for (csv_column *c = sheet->columns; c < sheet->columns + sheet->width && !doubled; c++) {
    if (find(sorted, count, c->name, false)) continue;
    table_column *known = find(sorted, count, c->twin, false);
    if (!known) known = find(sorted, count, c->twin ? c->twin : c->name, true);
    if (!known || !is_wanted(r, known)) continue;
    if (!known->source)
      known->source = c;
    else if (c->twin || strcmp(known->source->name, known->name) != 0)
      doubled = known;
  }
  free((void *)sorted);
  return doubled ? sn_fail(SN_ERROR_FILE, "it has two columns named \"%.100s\": rename or remove one", doubled->name)
                 : SN_OK;
}

static sn_status assign(csv_sheet *sheet, void *context) {
  const request *r = context;
  if ((r->layout->has_header && sheet->has_header ? tie_by_name : tie_by_position)(sheet, r) != SN_OK)
    return sn_last_status();
  for (size_t i = 0; i < sheet->width; i++) sheet->columns[i].type = CSV_LEFT_OUT;
  for (const table_column *c = r->layout->columns; c < r->layout->columns + r->layout->count; c++) {
    if (!is_wanted(r, c)) continue;
    if (!c->source)
      return sn_fail(SN_ERROR_FILE,
                     "it has no column \"%.100s\", which the table for training had; its first is \"%.100s\"", c->name,
                     sheet->columns[0].name);
    c->source->type = c->type;
    c->source->unit = c->unit;
  }
  return SN_OK;
}

sn_status table_read_another(table *t, const char *path, sn_csv_options options, const sn_dict *layout,
                             bool with_target) {
  *t = (table){0};
  if (sn_handle_check("dict", layout, "the table's layout") != SN_OK) return SN_ERROR_ARGUMENT;
  if (table_layout_from_dict(&t->layout, layout) != SN_OK) return sn_last_status();
  options.allow_missing = true;
  if (!options.header) options.header = t->layout.has_header ? SN_CSV_HEADER_YES : SN_CSV_HEADER_NO;
  char *missing =
      io_format("%s,%s", options.missing ? options.missing : "", t->layout.missing ? t->layout.missing : "");
  if (!missing) return SN_ERROR_MEMORY;
  options.missing = missing[1] ? missing : NULL;
  csv_precedent precedent = {assign, &(request){&t->layout, with_target}, t->layout.decimal, t->layout.date_order};
  sn_status status = csv_read_sheet(&t->sheet, path, &options, &precedent);
  free(missing);
  return status;
}

void table_free(table *t) {
  csv_free_sheet(&t->sheet);
  free(t->layout.columns);
}
