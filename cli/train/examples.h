/* The labelled examples that --data names: IDX files, a folder of images by class, or a CSV file. */
#ifndef SINTER_CLI_TRAIN_EXAMPLES_H
#define SINTER_CLI_TRAIN_EXAMPLES_H

#include "flags.h"

#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"

typedef struct {
  const char *path;
  const char *target;
  int task; /* an sn_task */
  csv_flags csv;
  int64_t image_size; /* 0 is the images' own, within a limit */
  double holdout;     /* the share to test on, where the data has no test set */
  int64_t seed;
  bool as_pixels;                    /* a row of a table is an image, with one feature for each column */
  bool first_run;                    /* see first_runs.h */
  int64_t first_height, first_width; /* of such a run's images, or 0 */
} data_flags;

typedef struct {
  sn_dataset *train, *test;
  sn_dataset *named; /* one that has the class names */
  sn_dict *layout;   /* of a table, or NULL */
  bool from_images, drops_alpha;
} examples;

/* Whatever the outcome, examples_close must follow. */
sn_status examples_open(examples *data, const data_flags *flags);
void examples_close(examples *data);

static inline bool is_regression(const examples *data) { return sn_dataset_class_count(data->named) == 0; }
int64_t elements_of(sn_dims shape);

#endif
