#include "io/table/layout.h"

#include "io/csv/csv.h"
#include "text/plain_locale.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct table_cycle table_cycles[] = {{"day", 86400}, {"week", 7 * 86400}, {"year", 365.2425 * 86400}};

/* Each list is in the order of its enum, and "" stands for a key that is absent. */
static const char *const kinds[] = {"", "number", "date", "text", "ignored", NULL};
static const char *const tasks[] = {"", "classes", "regression", NULL};
static const char *const orders[] = {"", "day-first", "month-first", NULL};
static const char *const marks[] = {"", ".", ",", NULL};
static const char *const answers[] = {"", "yes", NULL};

/* The first failure stays in `status`, so one check is enough. */
typedef struct {
  sn_dict *out;
  const sn_dict *in;
  size_t column; /* from 1, or 0 for the keys of the whole table */
  char key[64];
  sn_status status;
} place;

static const char *key_of(place *p, const char *name) {
  if (!p->column) return name;
  (void)snprintf(p->key, sizeof p->key, "column.%zu.%s", p->column, name);
  return p->key;
}

static void put(place *p, const char *name, const char *text) {
  if (p->status == SN_OK && text && *text) p->status = sn_dict_set_metadata(p->out, key_of(p, name), text);
}

static void put_number(place *p, const char *name, double number) {
  char text[32];
  (void)snprintf(text, sizeof text, "%.17g", number);
  if (number != 0) put(p, name, text);
}

static void put_column(place *p, const table_column *c) {
  put(p, "name", c->name);
  put(p, "kind", kinds[c->type]);
  put(p, "unit", c->unit);
  put(p, "values", c->values);
  put_number(p, "offset", c->offset);
  put_number(p, "fill", c->fill);
  put_number(p, "empty", (double)c->empty);
  put(p, "flagged", answers[c->flagged]);
  for (int i = 0; i < TABLE_CYCLE_COUNT; i++) put(p, table_cycles[i].name, answers[c->cycles[i]]);
}

sn_dict *table_layout_to_dict(const table_layout *layout) {
  place p = {.out = sn_dict_new()};
  if (!p.out) return NULL;
  locale_t before = plain_locale_begin();
  put_number(&p, "columns", (double)layout->count);
  put_number(&p, "target", (double)(layout->target - layout->columns + 1));
  put(&p, "task", tasks[1 + layout->regression]);
  put(&p, "header", answers[layout->has_header]);
  put(&p, "decimal", (char[]){layout->decimal, 0});
  put(&p, "date_order", orders[layout->date_order]);
  put(&p, "missing", layout->missing);
  put_number(&p, "rows_of_totals", (double)layout->totals);
  put_number(&p, "rows_without_target", (double)layout->unlabelled);
  while (p.column++ < layout->count) put_column(&p, &layout->columns[p.column - 1]);
  plain_locale_end(before);
  return io_dict_result(p.out, p.status, NULL);
}

static void require(place *p, bool holds, const char *name) {
  if (!holds && p->status == SN_OK)
    p->status =
        sn_fail(SN_ERROR_FILE, "the layout of the columns is damaged: \"%s\" is missing or wrong", key_of(p, name));
}

static const char *get(place *p, const char *name) {
  const char *text = sn_dict_metadata(p->in, key_of(p, name));
  return text ? text : "";
}

static int get_choice(place *p, const char *name, const char *const *choices, int lowest) {
  const char *text = get(p, name);
  int i = lowest;
  while (choices[i] && strcmp(choices[i], text) != 0) i++;
  require(p, choices[i], name);
  return choices[i] ? i : lowest;
}

static double get_number(place *p, const char *name, double low, double high) {
  char *end;
  double number = strtod(get(p, name), &end);
  bool valid = !*end && number >= low && number <= high;
  require(p, valid, name);
  return valid ? number : low;
}

static void get_column(place *p, const table_layout *layout, table_column *c) {
  c->name = get(p, "name");
  require(p, *c->name, "name");
  c->type = (csv_type)get_choice(p, "kind", kinds, CSV_NUMBERS);
  c->unit = get(p, "unit");
  if (c->type == CSV_TEXTS || (c == layout->target && !layout->regression)) c->values = get(p, "values");
  for (const char *at = c->values; at; at = strchr(at, '\n')) at += c->value_count++ > 0;
  if (c == layout->target)
    require(p, c->type == CSV_NUMBERS || (c->type == CSV_TEXTS && !layout->regression), "kind");
  else
    require(p, c->value_count <= TABLE_MAX_CATEGORIES, "values");
  c->offset = get_number(p, "offset", -1e39, 1e39);
  c->fill = c->values ? get_number(p, "fill", 0, (double)c->value_count - 1) : get_number(p, "fill", -1e39, 1e39);
  c->flagged = get_choice(p, "flagged", answers, 0);
  for (int i = 0; i < TABLE_CYCLE_COUNT; i++) c->cycles[i] = get_choice(p, table_cycles[i].name, answers, 0);
}

sn_status table_layout_from_dict(table_layout *layout, const sn_dict *dict) {
  place p = {.in = dict};
  locale_t before = plain_locale_begin();
  *layout = (table_layout){.count = (size_t)get_number(&p, "columns", 2, CSV_MAX_COLUMNS)};
  require(&p, sn_dict_metadata_key(dict, 2 * layout->count), "columns"); /* before memory is taken for so many */
  size_t target = (size_t)get_number(&p, "target", 1, (double)layout->count);
  layout->regression = get_choice(&p, "task", tasks, SN_TASK_CLASSES) == SN_TASK_REGRESSION;
  layout->has_header = get_choice(&p, "header", answers, 0);
  layout->decimal = *marks[get_choice(&p, "decimal", marks, 0)];
  layout->date_order = (sn_csv_date_order)get_choice(&p, "date_order", orders, 0);
  layout->missing = sn_dict_metadata(dict, "missing");
  if (p.status == SN_OK && !(layout->columns = io_allocate(layout->count, sizeof *layout->columns)))
    p.status = SN_ERROR_MEMORY;
  if (layout->columns) layout->target = &layout->columns[target - 1];
  while (layout->columns && p.status == SN_OK && p.column++ < layout->count)
    get_column(&p, layout, &layout->columns[p.column - 1]);
  plain_locale_end(before);
  return p.status;
}
