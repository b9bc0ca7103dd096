/* Tells the user what each column of a table was taken for. */
#ifndef SINTER_CLI_TRAIN_COLUMNS_H
#define SINTER_CLI_TRAIN_COLUMNS_H

#include <sinter/sinter.h>

/* Writes a layout from sn_csv_fit in words. */
void show_columns(FILE *file, const char *path, const sn_dict *layout);

#endif
