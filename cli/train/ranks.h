/* The processes of a run. They train together, and the first of them prints and saves. */
#ifndef SINTER_CLI_TRAIN_RANKS_H
#define SINTER_CLI_TRAIN_RANKS_H

#include <sinter/sinter.h>

#define SHARD_FLAG(on_pointer)                                                                                         \
  {                                                                                                                    \
    "--shard-optimizer", NULL, "under mpirun or srun: each rank keeps only its share of AdamW's state",                \
        .on = (on_pointer)                                                                                             \
  }

/* Call it before any device is opened. NULL on failure. */
sn_group *open_ranks(void);

static inline bool leads(const sn_group *group) { return sn_group_rank(group) == 0; }

/* Replaces a number by the largest, or a tensor of one element by the sum, over the ranks. */
sn_status largest_on_any_rank(sn_group *group, int *number);
sn_status total_on_all_ranks(sn_group *group, sn_tensor *x, double *total);

/* For a step that every rank has taken or failed: 0, or else `exit_status` after one rank has reported the failure. */
int report_once(sn_group *group, sn_status status, int exit_status);

#endif
