#include "train/history.h"

#include <math.h>
#include <stdlib.h>

enum { RECORD_FIELDS = sizeof(record) / sizeof(double) };

static sn_status reserve(history *h, size_t count) {
  if (count <= h->capacity) return SN_OK;
  record *grown = realloc(h->at, 2 * count * sizeof *grown);
  if (!grown) return sn_fail(SN_ERROR_MEMORY, "out of host memory for %zu records", count);
  h->at = grown;
  h->capacity = 2 * count;
  return SN_OK;
}

sn_status history_add(history *h, record r) {
  sn_status status = reserve(h, h->count + 1);
  if (status == SN_OK) h->at[h->count++] = r;
  return status;
}

int64_t history_last_step(const history *h) { return h->count ? (int64_t)h->at[h->count - 1].step : 0; }

double history_mean_loss(const history *h, int64_t step) {
  double sum = 0;
  for (size_t i = h->count; i-- > 0 && h->at[i].step > (double)step;)
    sum += h->at[i].loss * (h->at[i].step - (i ? h->at[i - 1].step : 0));
  return sum / (double)(history_last_step(h) - step);
}

sn_tensor *history_tensor(const history *h, sn_device *device) {
  return sn_from_data(device, h->at, SN_DIMS((int64_t)h->count, RECORD_FIELDS), SN_F64);
}

sn_status history_restore(history *h, sn_tensor *saved) {
  size_t count = (size_t)sn_element_count(saved) / RECORD_FIELDS;
  if (reserve(h, count + 1) != SN_OK || sn_read(saved, h->at, count * RECORD_FIELDS, SN_F64) != SN_OK)
    return sn_last_status();
  for (size_t i = 0; i < count; i++)
    if (!(h->at[i].step > (i ? h->at[i - 1].step : 0) && h->at[i].step < 0x1p53))
      return sn_fail(SN_ERROR_FILE, "damaged: the steps in its history are out of order");
  h->count = count;
  return SN_OK;
}

void history_write_csv(FILE *file, const history *h) {
  fputs("step,epoch,learning_rate,loss,test_loss,test_accuracy\n", file);
  for (const record *r = h->at; r && r < h->at + h->count; r++) {
    fprintf(file, "%.0f,%.6g", r->step, r->epoch);
    const double values[] = {r->learning_rate, r->loss, r->test_loss, r->test_accuracy};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
      fputc(',', file);
      if (!isnan(values[i])) fprintf(file, "%.6g", values[i]);
    }
    fputc('\n', file);
  }
}
