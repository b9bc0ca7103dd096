/* A layout says how the columns of a table become the features and the target of a model. It is learned from one file
 * and then applied, by name, to others. docs/data.md describes the dict that holds it. */
#ifndef SINTER_IO_TABLE_LAYOUT_H
#define SINTER_IO_TABLE_LAYOUT_H

#include "io/csv/sheet.h"

enum { TABLE_MAX_CATEGORIES = 256, TABLE_CYCLE_COUNT = 3 };

/* A date also gives its place in these, each as a sine and a cosine. */
extern const struct table_cycle {
  const char *name;
  double seconds;
} table_cycles[TABLE_CYCLE_COUNT];

/* The strings are borrowed from a sheet or a dict. */
typedef struct {
  const char *name;
  csv_type type;
  const char *unit;
  const char *values; /* the categories or classes, one a line; NULL if it has none */
  size_t value_count;
  double offset; /* taken off a number or date before it is rounded to f32 */
  double fill;   /* for an empty cell: a number, a date or the index of a category */
  size_t empty;  /* how many cells were in the file that it was learned from */
  bool flagged;  /* one more feature says whether the cell was empty */
  bool cycles[TABLE_CYCLE_COUNT];
  csv_column *source; /* in the sheet at hand */
} table_column;

typedef struct {
  table_column *columns; /* from malloc */
  size_t count;
  table_column *target;
  bool regression, has_header;
  char decimal;
  sn_csv_date_order date_order;
  const char *missing;
  size_t totals, unlabelled; /* the rows that were left out */
} table_layout;

static inline bool table_is_feature(const table_layout *layout, const table_column *c) {
  return c->type != CSV_LEFT_OUT && c != layout->target;
}

/* NULL on failure. */
sn_dict *table_layout_to_dict(const table_layout *layout);
/* The caller frees the columns, whatever the outcome. */
sn_status table_layout_from_dict(table_layout *layout, const sn_dict *dict);

#endif
