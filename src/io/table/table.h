/* The steps from a sheet to the examples that a model takes. */
#ifndef SINTER_IO_TABLE_TABLE_H
#define SINTER_IO_TABLE_TABLE_H

#include "io/table/layout.h"

typedef struct {
  csv_sheet sheet;
  table_layout layout;
} table;

/* Reads a file and makes a layout of its columns as they stand, without a target. */
sn_status table_read_first(table *t, const char *path, sn_csv_options options);
/* Reads a file for the columns that a layout names. */
sn_status table_read_another(table *t, const char *path, sn_csv_options options, const sn_dict *layout,
                             bool with_target);
/* After either, whatever the outcome. */
void table_free(table *t);

/* Settles which column is the target, and whether it holds classes. `name` may be NULL. */
sn_status table_choose_target(table *t, const char *name, sn_task task, bool drop_unlabelled);
/* Makes each whole number in the target a class with its digits as the name, and an empty text no class at all. */
sn_status table_name_classes(table *t);

/* Learns each column's fill, offset and cycles from the rows that are not `held_out`, which may be NULL. */
sn_status table_measure(table *t, const bool *held_out);
/* Fails if a number does not fit in f32. */
sn_status table_check_range(const table *t, const table_column *c);

size_t table_feature_count(const table_layout *layout);
/* [rows, features], from malloc; NULL on failure. Adds the cells filled in each row to `filled`, which may be NULL. */
float *table_features(const table *t, int64_t *filled);
/* Replaces each of the source's indices by that of the same text in the layout, or for an empty one by NaN. */
sn_status table_match_values(const table *t, const table_column *c);

#endif
