/* A loader is an endless stream of batches, epoch after epoch, which a thread of its own reads ahead onto a device. A
 * batch depends only on the options and its position. One thread at a time may use a loader.
 *
 * In a child of fork a loader for the CPU goes on from its position. The fork waits up to two seconds for an example
 * that is being read. If that takes longer, or the loader is for another device, the child gets an error. */
#ifndef SINTER_LOADER_H
#define SINTER_LOADER_H

#include <sinter/dataset.h>

typedef struct sn_loader sn_loader;

#define SN_NO_PREFETCH (-1)

typedef struct {
  bool shuffle;   /* each epoch has an order of its own, which the seed decides */
  bool drop_last; /* leaves out an epoch's last batch if it is short */
  int prefetch;   /* the most batches read ahead; 0 is 8; with SN_NO_PREFETCH there is no thread */
  uint64_t seed;
  /* Optional. Each batch is then cut into one run of examples for each rank, and the loader gives this rank's. Their
   * lengths differ by at most one, and may be 0. The state is the same on any number of ranks. */
  const sn_group *group;
  uint64_t reserved[3];
} sn_loader_options;

SN_BEGIN_DECLARATIONS

/* NULL on failure. */
sn_loader *sn_loader_new(sn_device *device, sn_dataset *dataset, int64_t batch_size, const sn_loader_options *options);
/* Stops its thread. NULL is fine. */
void sn_loader_release(sn_loader *loader);

/* The number of batches in an epoch; 0 for NULL. */
int64_t sn_loader_batch_count(const sn_loader *loader);
/* The next batch, as one tensor [batch, ...] for each field; `field_count` must be the dataset's. On failure each is an
 * error tensor and the position stays, so that a caller can try again or seek past the batch. */
sn_status sn_loader_next(sn_loader *loader, sn_tensor **fields, size_t field_count);

/* The number of batches before the next one, counted from the start of the first epoch. */
int64_t sn_loader_position(const sn_loader *loader);
sn_status sn_loader_seek(sn_loader *loader, int64_t position);

/* The position, and the settings that decide the order, as metadata. NULL on failure. */
sn_dict *sn_loader_state_dict(const sn_loader *loader);
/* Goes to the saved position. Refuses a state that was saved with other settings, and names the one that differs. */
sn_status sn_loader_load_state_dict(sn_loader *loader, const sn_dict *state);

SN_END_DECLARATIONS

#endif
