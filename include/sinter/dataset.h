/* A dataset is a number of examples on the host. Each example has the same fields, such as an image and a label.
 * Datasets do not change, belong to no scope, and may be shared by threads. Calls that make one give NULL on failure.
 */
#ifndef SINTER_DATASET_H
#define SINTER_DATASET_H

#include <sinter/file.h>

typedef struct sn_dataset sn_dataset;

#define SN_MAX_FIELDS 8

typedef struct {
  sn_dims shape; /* of one example */
  sn_dtype dtype;
} sn_field;

/* In a field's shape, a size that differs from example to example. */
#define SN_UNEVEN (-1)

/* How uneven examples become a batch: each uneven axis is as long as its longest example's, and is filled at the end.
 */
typedef struct {
  /* `shapes` starts as those of the fields. Sets the uneven sizes to one example's, which `read` then writes in those
   * shapes. It is called as `read` is. To have the lengths in a batch, make them a field. */
  sn_status (*measure)(int64_t index, sn_dims *shapes, void *context);
  double values[SN_MAX_FIELDS]; /* what each field is filled with */
  int64_t multiple;             /* a batch's uneven sizes are rounded up to one, so that there are fewer shapes */
  uint64_t reserved[4];
} sn_padding;

/* What a dataset of your own supplies. */
typedef struct {
  int64_t count;
  size_t field_count;
  sn_field fields[SN_MAX_FIELDS];
  /* Writes each field of one example, row-major. Called from any thread, by several at once if loaders share the
   * dataset. On failure it returns sn_fail(...). */
  sn_status (*read)(int64_t index, void *const *fields, void *context);
  void (*release)(void *context); /* optional; called once, also on failure */
  void *context;
  size_t class_count; /* optional; the names are copied */
  const char *const *class_names;
  const sn_padding *padding; /* needed if a field is uneven; it is copied */
  uint64_t reserved[3];
} sn_dataset_source;

typedef struct {
  const char *target; /* a column's name. NULL is "label" or "target", or else the last; an error if that is in doubt */
  bool regression;    /* the target is a number to predict, f32 [1], rather than a class */
  sn_csv_options csv;
  /* Optional, from sn_csv_fit. It then decides the target and all that the columns become, and they go by name. */
  const sn_dict *layout;
  uint64_t reserved[3];
} sn_csv_dataset_options;

typedef enum { SN_TASK_AUTO, SN_TASK_CLASSES, SN_TASK_REGRESSION } sn_task;

typedef struct {
  const char *target; /* as for sn_csv_dataset */
  sn_task task;       /* by default the target's values decide; it is an error if they leave it in doubt */
  bool no_flags;      /* add no feature to say that a cell was empty */
  bool no_offsets;    /* subtract nothing from a column that f32 is too coarse for */
  double holdout;     /* the share of the rows to test on, from 0 up to 1; at least one row unless it is 0 */
  uint64_t seed;      /* chooses them, as in sn_dataset_split */
  sn_csv_options csv;
  uint64_t reserved[4];
} sn_csv_fit_options;

SN_BEGIN_DECLARATIONS

sn_dataset *sn_dataset_new(const sn_dataset_source *source);
/* Its loaders and subsets keep it alive. NULL is fine. */
void sn_dataset_release(sn_dataset *dataset);

/* Example i is row i of each tensor, as it is now. */
sn_dataset *sn_tensor_dataset(sn_tensor *const *tensors, size_t count);
/* A pair of IDX files. Fields: the image as stored, with [height, width] given as [1, height, width]; an i64 label. */
sn_dataset *sn_idx_dataset(const char *images_path, const char *labels_path);
/* A file of little-endian integer ids, cut into windows that do not overlap. Fields: `length` ids, and the id after
 * each of them, both i64. With SN_U8 any text file serves. A file of up to 64 MiB is copied. A larger one is read as it
 * is needed: it may be deleted or renamed over, but reading fails once it has been rewritten. */
sn_dataset *sn_token_dataset(const char *path, sn_dtype dtype, int64_t length);
/* The PNG, JPEG and WebP files under one subfolder for each class, both in the order of their names. Fields:
 * [channels, height, width]; an i64 class. By default images are grey if all are, else RGB, laid on white and resized
 * to the median size. They are u8, or all u16 if any has 16 bits. With `keep_alpha`, 2 or 4 channels show that the
 * images use alpha. An image is decoded each time it is read, which fails if its file has changed since this call. */
sn_dataset *sn_image_dataset(const char *folder, const sn_image_options *options);
/* Fields: f32 [features], with a column of text as one feature for each of its values; an i64 class, which counts the
 * target's distinct values in sorted order. An empty cell gets its column's mean. Without a layout the features are
 * this file's own, and a column that f32 is too coarse for is an error: to read a second file alike, or such a column,
 * use sn_csv_fit. */
sn_dataset *sn_csv_dataset(const char *path, const sn_csv_dataset_options *options);
/* Splits a CSV file into datasets with those fields, and returns its layout: a new dict whose metadata says how each
 * column became features, and which can be saved with a model. The means that fill empty cells, and that are taken off
 * a column or target too large for f32, are those of `*train`. Rows without a target are left out. `test` may be NULL,
 * and `*test` is NULL without a holdout. On failure all three are NULL. docs/data.md describes the layout. */
sn_dict *sn_csv_fit(const char *path, const sn_csv_fit_options *options, sn_dataset **train, sn_dataset **test);
/* Reads new rows by a layout. Columns and categories go by name, and the target and other columns are not read; a
 * missing column or an unknown category is an error. The dict has "features", f32 [rows, features], and as i64 [rows]
 * the "lines" that they are on and how many of their cells were "filled". NULL on failure. */
sn_dict *sn_csv_features(sn_device *device, const char *path, const sn_dict *layout, const sn_csv_options *options);

/* The examples at `indices`, which are copied. */
sn_dataset *sn_dataset_subset(sn_dataset *dataset, const int64_t *indices, size_t count);
/* Deals `held_out_count` examples, chosen by the seed, to `*held_out` and the others to `*rest`. */
sn_status sn_dataset_split(sn_dataset *dataset, int64_t held_out_count, uint64_t seed, sn_dataset **rest,
                           sn_dataset **held_out);

/* Of NULL, or past the last field, these give zeros. */
int64_t sn_dataset_count(const sn_dataset *dataset);
size_t sn_dataset_field_count(const sn_dataset *dataset);
sn_field sn_dataset_field(const sn_dataset *dataset, size_t index);
/* 0 if the dataset has no classes. */
size_t sn_dataset_class_count(const sn_dataset *dataset);
/* NULL past the last; valid while the dataset is. */
const char *sn_dataset_class_name(const sn_dataset *dataset, size_t index);

/* Reads `count` examples, or with `indices` NULL the first `count`, as one tensor [count, ...] for each field.
 * Uneven fields are padded. `field_count` must be the dataset's. On failure each is an error tensor. */
sn_status sn_dataset_batch(sn_device *device, const sn_dataset *dataset, const int64_t *indices, size_t count,
                           sn_tensor **fields, size_t field_count);

SN_END_DECLARATIONS

#endif
