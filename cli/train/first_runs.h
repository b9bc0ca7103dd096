/* Going on with a run that the first release began. Its --data setting has a fingerprint of a sample of the examples.
 * They were read with no offsets, with any totals, and as images of 8 bits whose alpha was dropped, and its weights
 * expect that for good. */
#ifndef SINTER_CLI_TRAIN_FIRST_RUNS_H
#define SINTER_CLI_TRAIN_FIRST_RUNS_H

#include "train/folder.h"
#include "train/statistics.h"

/* Tells `flags` whether the folder holds such a run, and the size of its images. */
void find_first_run(const run_folder *folder, data_flags *flags);
/* Writes the --data setting of such a run after `summary`, which begins it and has room for `size` bytes. If that is
 * the one saved, the checkpoint's normalization replaces the one measured. */
sn_status adopt_first_run(const run_folder *folder, const examples *data, statistics *measured, char *summary,
                          size_t size);

#endif
