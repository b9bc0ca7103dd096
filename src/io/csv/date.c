/* Dates as 2024-01-31, 31/01/2024, 1/31/24, 31 Jan 2024 or January 31, 2024, each with or without a time of day. */
#include "io/csv/csv.h"

#include <math.h>
#include <string.h>

enum { SHORTEST_DATE = 6, LONGEST_DATE = 64, DAYS_BEFORE_1970 = 719468 };

/* Returns how many digits there were; of more than nine, the value is that of the first nine. */
static size_t take_digits(csv_cell *cell, int *value) {
  size_t count = 0;
  for (*value = 0; cell->length && *cell->text >= '0' && *cell->text <= '9'; cell->text++, cell->length--)
    if (count++ < 9) *value = 10 * *value + (*cell->text - '0');
  return count;
}

static bool take_small(csv_cell *cell, int *value) {
  size_t count = take_digits(cell, value);
  return count == 1 || count == 2;
}

/* Two digits stand for 1969 to 2068, as in POSIX. */
static bool take_year(csv_cell *cell, bool may_be_short, int *year) {
  size_t count = take_digits(cell, year);
  if (count == 2) *year += *year < 69 ? 2000 : 1900;
  return count == 4 || (count == 2 && may_be_short);
}

static char take_one_of(csv_cell *cell, const char *marks) {
  if (!cell->length || !strchr(marks, *cell->text)) return 0;
  cell->length--;
  return *cell->text++;
}

static bool take_gap(csv_cell *cell) {
  size_t before = cell->length;
  while (take_one_of(cell, " ,.-/")) continue;
  return cell->length < before;
}

/* An English name, or its first three letters or more. */
static bool take_month(csv_cell *cell, int *month) {
  static const char *const names[] = {"january", "february", "march",     "april",   "may",      "june",
                                      "july",    "august",   "september", "october", "november", "december"};
  for (*month = 1; *month <= 12; ++*month) {
    const char *name = names[*month - 1];
    size_t length = 0;
    while (name[length] && length < cell->length && (cell->text[length] | 0x20) == name[length]) length++;
    if (length < 3) continue;
    *cell = (csv_cell){cell->text + length, cell->length - length, false};
    return true;
  }
  return false;
}

/* In the Gregorian calendar. The count runs from a March, so that a leap day ends its year. NaN if there is no such
 * day. */
static double days_since_1970(int year, int month, int day) {
  static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > lengths[month - 1] + (month == 2 && leap)) return NAN;
  int years = year - (month < 3), months = (month + 9) % 12;
  int days = 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1;
  return days - DAYS_BEFORE_1970;
}

static bool take_day(csv_cell *cell, csv_date *date) {
  int first, year = 0, month = 0, day = 1;
  size_t digits = take_digits(cell, &first);
  char mark = take_one_of(cell, digits ? "-/. " : "");
  const char marks[] = {mark, 0};
  bool ok;
  if (!digits) {
    ok = take_month(cell, &month) && take_gap(cell) && take_small(cell, &day) && take_gap(cell) &&
         take_year(cell, false, &year);
  } else if (digits == 4) {
    year = first;
    ok = mark && mark != ' ' && take_small(cell, &month) &&
         ((mark == '-' && !cell->length) || (take_one_of(cell, marks) && take_small(cell, &day)));
  } else if (digits > 2 || !mark) {
    ok = false;
  } else if (take_gap(cell), take_month(cell, &month)) {
    day = first;
    ok = take_gap(cell) && take_year(cell, true, &year);
  } else { /* 24-01-15 may well begin with its year, so it is not taken */
    day = first;
    ok = date->needs_order =
        mark != ' ' && take_small(cell, &month) && take_one_of(cell, marks) && take_year(cell, mark != '-', &year);
  }
  if (!ok) return false;
  date->day_first = days_since_1970(year, month, day);
  date->month_first = date->needs_order ? days_since_1970(year, day, month) : date->day_first;
  return true;
}

/* Z, UTC, +01, +0100 or +01:00. */
static bool take_zone(csv_cell *cell, double *seconds) {
  if (!csv_take(cell, "Z") && !csv_take(cell, "UTC")) csv_take(cell, "GMT");
  char sign = take_one_of(cell, "+-");
  if (!sign) return true;
  int hours, minutes = 0;
  size_t digits = take_digits(cell, &hours);
  if (digits == 4) minutes = hours % 100, hours /= 100;
  if (digits == 2 && csv_take(cell, ":") && take_digits(cell, &minutes) != 2) return false;
  *seconds -= (sign == '-' ? -60.0 : 60.0) * (60.0 * hours + minutes);
  return (digits == 2 || digits == 4) && hours < 24 && minutes < 60;
}

static bool take_time(csv_cell *cell, double *seconds) {
  int hour, minute, second = 0, fraction = 0;
  if (!csv_take(cell, "T") && !take_gap(cell)) return false;
  if (!take_small(cell, &hour) || !csv_take(cell, ":") || take_digits(cell, &minute) != 2) return false;
  if (csv_take(cell, ":") && take_digits(cell, &second) != 2) return false;
  size_t places = take_one_of(cell, ".,") ? take_digits(cell, &fraction) : 0;
  if (!csv_take(cell, " ")) csv_take(cell, "\xe2\x80\xaf");
  bool before_noon = csv_take(cell, "AM") || csv_take(cell, "am");
  if (before_noon || csv_take(cell, "PM") || csv_take(cell, "pm")) {
    if (hour < 1 || hour > 12) return false;
    hour = hour % 12 + (before_noon ? 0 : 12);
    csv_take(cell, " ");
  }
  *seconds = 3600 * hour + 60 * minute + second + fraction / pow(10, fmin((double)places, 9));
  return hour < 24 && minute < 60 && second <= 60 && take_zone(cell, seconds);
}

bool csv_parse_date(csv_cell cell, csv_date *date) {
  *date = (csv_date){NAN, NAN, false};
  double seconds = 0;
  if (cell.length < SHORTEST_DATE || cell.length > LONGEST_DATE || !take_day(&cell, date) ||
      (cell.length && !take_time(&cell, &seconds)) || cell.length)
    return false;
  date->day_first = 86400 * date->day_first + seconds;
  date->month_first = 86400 * date->month_first + seconds;
  return !isnan(date->day_first) || !isnan(date->month_first);
}
