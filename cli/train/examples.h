/* The labelled examples that --data names: IDX files, a folder of images by class, or a CSV file. */
#ifndef SINTER_CLI_TRAIN_EXAMPLES_H
#define SINTER_CLI_TRAIN_EXAMPLES_H

#include "flags.h"

#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"

typedef struct {
  const char *path;
  const char *target;
  csv_flags csv;
  int64_t image_size; /* 0 is the images' own, within a limit */
  double holdout;     /* the share to test on, where the data has no test set */
  int64_t seed;
} data_flags;

typedef struct {
  sn_dataset *train, *test;
  sn_dataset *named; /* one that has the class names */
} examples;

/* Whatever the outcome, examples_close must follow. */
sn_status examples_open(examples *data, const data_flags *flags);
void examples_close(examples *data);

typedef struct {
  sn_tensor *mean, *scale; /* kept; (x - mean) * scale has mean 0 and variance 1 */
  uint64_t fingerprint;    /* of the examples that were looked at */
} input_statistics;

/* For each index of the first axis of `shape`, in which the inputs are seen: a channel, or a feature. */
sn_status measure_inputs(const sn_dataset *dataset, sn_dims shape, sn_device *device, input_statistics *statistics);

#endif
