/* The training loop, for any network: steps, progress, tests, saves and interruption. */
#ifndef SINTER_CLI_TRAIN_LOOP_H
#define SINTER_CLI_TRAIN_LOOP_H

#include "train/folder.h"

typedef struct {
  sn_device *device;
  sn_training_state state; /* with a group; the loader's position is the number of steps taken */
  const run_folder *folder;
  int64_t total_steps;
  int64_t epoch_steps;    /* between tests and saves */
  const char *epoch_name; /* what such a stretch is called; default "epoch" */
  double gradient_limit;  /* of their norm; 0 is none */
  bool shard_optimizer;
  int64_t batch_size;
  const char *unit;
  /* Says what is trained, once the run is sure to start. */
  void (*announce)(void *context);
  /* The mean loss of a batch of inputs and targets, which is not empty. */
  sn_tensor *(*loss)(void *context, sn_tensor *const batch[2]);
  /* Sets the record's test loss, and its accuracy if there is such a thing. */
  sn_status (*test)(void *context, record *result);
  void *context;
} training;

typedef struct {
  int stopped_by; /* a signal, or 0 if the run is complete */
  int64_t steps;
  double final_loss; /* the mean training loss of the last epoch */
  double test_loss, test_accuracy;
  double step_ms; /* NaN if too few steps were left to time */
} outcome;

/* Goes on from the folder's checkpoint if there is one. With a folder, SIGINT and SIGTERM save and stop. A run that
 * diverges fails before it saves. */
sn_status run_training(const training *run, outcome *result);
/* Says that a signal stopped the run, and returns the exit status. */
int report_stop(const training *run, const outcome *result);

#endif
