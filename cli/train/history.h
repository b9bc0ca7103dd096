/* The measurements of a run. They hold no times, so a resumed run has the same history as an unbroken one. */
#ifndef SINTER_CLI_TRAIN_HISTORY_H
#define SINTER_CLI_TRAIN_HISTORY_H

#include <sinter/sinter.h>

/* What was not measured is NaN. */
typedef struct {
  double step, epoch;
  double learning_rate;
  double loss; /* the mean over the steps since the last record */
  double test_loss, test_accuracy;
} record;

typedef struct {
  record *at; /* from malloc */
  size_t count, capacity;
} history;

sn_status history_add(history *h, record r);
/* The step of the last record; 0 if there is none. */
int64_t history_last_step(const history *h);
/* The mean training loss of the steps after `step`. */
double history_mean_loss(const history *h, int64_t step);

/* To and from a checkpoint: f64 [records, 6]. */
sn_tensor *history_tensor(const history *h, sn_device *device);
sn_status history_restore(history *h, sn_tensor *saved);

void history_write_csv(FILE *file, const history *h);
void history_write_svg(FILE *file, const history *h);

#endif
