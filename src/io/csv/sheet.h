/* A CSV file as columns of numbers, dates or texts. */
#ifndef SINTER_IO_CSV_SHEET_H
#define SINTER_IO_CSV_SHEET_H

#include "io/common.h"

typedef enum { CSV_UNDECIDED, CSV_NUMBERS, CSV_DATES, CSV_TEXTS, CSV_LEFT_OUT } csv_type;

typedef struct {
  char *name;
  const char *twin; /* the name of an earlier column that the header spells alike, or NULL */
  csv_type type;
  bool verbatim;    /* the caller said that it is text */
  const char *unit; /* the currency or percent sign of its numbers; "" for none, and NULL before the first */
  double *numbers;  /* one for each row: a number or date, NaN if there is none, or the index of a text */
  char *texts;      /* the distinct ones in order, one a line */
  size_t text_count;
} csv_column;

typedef struct {
  csv_column *columns;
  size_t width, rows;
  int64_t *lines; /* where each row is in the file */
  bool has_header;
  char decimal;                 /* 0 if nothing showed it */
  sn_csv_date_order date_order; /* likewise */
  size_t totals;                /* the rows of them that were passed over */
} csv_sheet;

/* What is known of a file from an earlier one. */
typedef struct {
  /* Gives each column its type, once they have their names. */
  sn_status (*assign)(csv_sheet *sheet, void *context);
  void *context;
  char decimal; /* these two serve where the file does not show its own */
  sn_csv_date_order date_order;
} csv_precedent;

sn_status csv_check_options(const char *call, const sn_csv_options *options);
/* `precedent` may be NULL. The sheet must be freed whatever the outcome. */
sn_status csv_read_sheet(csv_sheet *sheet, const char *path, const sn_csv_options *options,
                         const csv_precedent *precedent);
void csv_free_sheet(csv_sheet *sheet);

#endif
