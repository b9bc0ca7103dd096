/* Rows of totals, which spreadsheets put under their data. One that is named so and adds up is passed over. One that
 * does only one of the two is an error, since it may as well be data. */
#ifndef SINTER_IO_CSV_TOTALS_H
#define SINTER_IO_CSV_TOTALS_H

#include "io/csv/csv.h"

/* Of one column's numbers in the rows of data so far. */
typedef struct {
  double all, part; /* the part is since the last row of totals */
  size_t count, nonzero;
} csv_sum;

typedef struct {
  csv_sum *sums; /* one for each column */
  size_t width;
  char decimal;
  size_t data_rows;
  size_t named_rows; /* of data, with a cell such as "Total" */
  int64_t named_line;
  bool means_named; /* a row of data has a cell such as "average" */
  bool after_totals;
  int64_t unnamed_line; /* of a last row that adds up, or 0 */
} csv_totals;

void csv_add_to_sum(csv_sum *sum, double number);
/* Given each row in turn, before its numbers are added. */
bool csv_is_totals(csv_totals *totals, const csv_row *row, bool is_last);
/* After the last row: fails if one was in doubt. */
sn_status csv_check_totals(const csv_totals *totals);

#endif
