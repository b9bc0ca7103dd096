/* What the datasets and the loader share. */
#ifndef SINTER_DATA_DATASET_H
#define SINTER_DATA_DATASET_H

#include <sinter/sinter.h>

/* Zeroed memory for free(), or NULL with the error set. */
void *data_allocate(size_t count, size_t size);
sn_status data_check_reserved(const char *call, const uint64_t *reserved, size_t bytes);
/* Sets the error and gives NULL. */
void *data_null_argument(const char *call, const char *argument);

/* Another handle on the same dataset, to be released on its own. NULL with the error set. */
sn_dataset *dataset_share(const sn_dataset *handle, const char *call);
size_t field_bytes(sn_field field);
/* Adds the example's number to the error of a source's function that returned `status`. Returns that. */
sn_status blame_example(sn_status status, int64_t index);
/* Calls the source's `read`. */
sn_status read_example(const sn_dataset_source *source, int64_t index, void *const *places);

/* Checks a source's padding, and sets `fills` to the element that fills each field. */
sn_status prepare_padding(const sn_dataset_source *source, uint64_t fills[SN_MAX_FIELDS]);
/* Reads uneven examples into new buffers, which the caller frees even on failure, and sets the uneven sizes of `fields`
 * to the batch's. `indices` is as for sn_dataset_batch. */
sn_status read_padded(const sn_dataset_source *source, const uint64_t *fills, const int64_t *indices, size_t count,
                      sn_field *fields, char **buffers);
/* Makes every field the last error, and returns its status. */
sn_status fail_fields(sn_tensor **fields, size_t field_count);
/* Fills `order` with a permutation of 0 to count - 1. Checkpoints depend on this never changing. */
void shuffle_order(int64_t *order, int64_t count, uint64_t seed, uint64_t epoch);

#endif
