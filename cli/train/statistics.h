/* What is measured of the examples before training: how to normalize them, and how to know them again. */
#ifndef SINTER_CLI_TRAIN_STATISTICS_H
#define SINTER_CLI_TRAIN_STATISTICS_H

#include "train/examples.h"

#define FIRST_HASH 0xcbf29ce484222325U

typedef struct {
  sn_tensor *mean, *scale;          /* kept, on the CPU; (x - mean) * scale has mean 0 and variance 1 */
  double target_mean, target_scale; /* the same for the target of a regression */
  double test_variance;             /* of that target among the examples to test on */
} statistics;

/* Of the examples for training alone, for each index of the first axis of `shape`, in which the inputs are seen: a
 * channel, or a feature. */
sn_status measure_examples(const examples *data, sn_dims shape, statistics *measured);
/* Examples spread evenly over the dataset, with a few million values in all. */
void read_sample(const sn_dataset *dataset, sn_device *cpu, sn_tensor **fields);
/* Adds the bits of the values, as f32, to a hash. */
sn_status add_to_hash(uint64_t *hash, sn_tensor *x);
/* A hash of every example to train and test on, and of the names of the classes, columns and categories. */
sn_status digest_examples(const examples *data, uint64_t *hash);

#endif
