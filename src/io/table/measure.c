/* What a layout learns from the training rows. */
#include "io/table/table.h"

#include <math.h>

/* Rounding to f32 may move a value by this share of its column's standard deviation. */
#define TOLERATED_ROUNDING 1e-3

enum { FEW_NAMES = 8 };

static sn_status measure_texts(const table *t, table_column *c, const bool *held_out) {
  size_t rows = t->sheet.rows, counts[TABLE_MAX_CATEGORIES] = {0};
  if (c->value_count > TABLE_MAX_CATEGORIES || (c->value_count >= rows && c->value_count > FEW_NAMES))
    return sn_fail(
        SN_ERROR_FILE,
        "column \"%.100s\" has %zu different texts in %zu rows, too many for a feature: name it in the ignore option",
        c->name, c->value_count, rows);
  bool first_is_empty = !*c->values || *c->values == '\n';
  for (size_t row = 0; row < rows; row++) {
    size_t index = (size_t)c->source->numbers[row];
    c->empty += first_is_empty && index == 0;
    if ((!held_out || !held_out[row]) && ++counts[index] > counts[(size_t)c->fill]) c->fill = (double)index;
  }
  return SN_OK;
}

static void measure_numbers(const table *t, table_column *c, const bool *held_out) {
  double count = 0, mean = 0, squares = 0, low = INFINITY, high = -INFINITY, rounding = 0;
  double step = c->type == CSV_DATES ? table_cycles[0].seconds : 1; /* a date's feature counts days */
  bool has_times = false;
  for (size_t row = 0; row < t->sheet.rows; row++) {
    double x = c->source->numbers[row];
    c->empty += isnan(x) != 0;
    if (held_out && held_out[row]) continue;
    c->flagged |= isnan(x) != 0;
    if (isnan(x)) continue;
    double change = x - mean; /* Welford's update, which a large mean does not spoil */
    mean += change / ++count;
    squares += change * (x - mean);
    low = x < low ? x : low;
    high = x > high ? x : high;
    rounding = fmax(rounding, step * fabs(x / step - (float)(x / step)));
    has_times |= c->type == CSV_DATES && fmod(x, step) != 0;
  }
  c->fill = mean;
  if (low < high && rounding > TOLERATED_ROUNDING * sqrt(squares / count)) c->offset = mean;
  /* A cycle that the dates do not go round would only repeat the trend, and mislead on later dates. */
  for (int i = 0; i < TABLE_CYCLE_COUNT && c->type == CSV_DATES; i++)
    c->cycles[i] = high - low >= table_cycles[i].seconds && (i > 0 || has_times);
}

sn_status table_measure(table *t, const bool *held_out) {
  for (table_column *c = t->layout.columns; c < t->layout.columns + t->layout.count; c++) {
    if (c->type == CSV_LEFT_OUT || (c == t->layout.target && !t->layout.regression)) continue;
    if ((c->type == CSV_TEXTS ? measure_texts(t, c, held_out) : table_check_range(t, c)) != SN_OK)
      return sn_last_status();
    if (c->type != CSV_TEXTS) measure_numbers(t, c, held_out);
  }
  return SN_OK;
}
