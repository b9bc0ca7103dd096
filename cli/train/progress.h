/* What the progress bar says of a training run. */
#ifndef SINTER_CLI_TRAIN_PROGRESS_H
#define SINTER_CLI_TRAIN_PROGRESS_H

#include "bar.h"

typedef struct {
  int64_t first_step, total_steps, epoch_steps;
  int64_t batch_size;
  const char *unit; /* what a batch is made of */
  const char *epoch_name;
  progress_bar line;
} progress;

progress progress_begin(int64_t first_step, int64_t total_steps, int64_t epoch_steps, int64_t batch_size,
                        const char *unit);
/* Cheap enough for every step. `loss` is NaN until one is known. */
void progress_show(progress *bar, int64_t step, double loss);
/* Makes room for a line of other text. */
void progress_hide(progress *bar);

#endif
