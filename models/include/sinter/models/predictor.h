/* What `sinter train mlp|cnn --out RUN` made, applied to new rows and images. A predictor is a module that carries its
 * normalization, classes and columns; release it with sn_module_release. Threads may use one at once. sn_forward takes
 * a batch of raw inputs, and gives the logits of the classes or the standardized target. */
#ifndef SINTER_MODELS_PREDICTOR_H
#define SINTER_MODELS_PREDICTOR_H

#include <sinter/file.h>
#include <sinter/module.h>

typedef struct {
  bool takes_rows;     /* of a CSV file */
  sn_dims input_shape; /* of one example */
  size_t class_count;  /* 0 if it predicts a number */
  const char *const *class_names;
  int64_t steps_left; /* not 0 if it comes from the checkpoint of a run that did not finish */
} sn_predictor_info;

typedef struct {
  const char *class_name;      /* of the likeliest class, valid while the predictor is; NULL for a number */
  double value;                /* that class's index, or the number in the units of the table for training */
  double probability;          /* of that class; NaN for a number */
  const double *probabilities; /* of each class; NULL for a number */
  int64_t line;                /* of a row, in its file */
  int64_t filled;              /* how many of a row's cells were empty, and filled as in training */
  uint64_t reserved[2];
} sn_prediction;

SN_BEGIN_DECLARATIONS

/* Loads a run's folder, from its checkpoint if the run did not finish, or its model.safetensors alone. NULL on failure.
 */
sn_module *sn_predictor_load(sn_device *device, const char *run);
/* An untrained one, from a description as docs/cli.md gives it. Its child "network" has the layers. NULL on failure. */
sn_module *sn_predictor_new(sn_device *device, const sn_dict *description);
/* Valid while the predictor is. NULL, with the error set, for any other module. */
const sn_predictor_info *sn_predictor_info_of(const sn_module *module);

/* These return an array, with its probabilities, as one block for free(). NULL on failure. */

/* One prediction for each of the `*count` rows, which are read as by sn_csv_features. `options` may be NULL. */
sn_prediction *sn_predict_rows(sn_module *module, const char *path, const sn_csv_options *options, size_t *count);
/* One for each image file, which gets the size, channels and depth of those in training. */
sn_prediction *sn_predict_images(sn_module *module, const char *const *paths, size_t count);

SN_END_DECLARATIONS

#endif
