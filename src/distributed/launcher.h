/* What the environment says about how this process was started. */
#ifndef SINTER_DISTRIBUTED_LAUNCHER_H
#define SINTER_DISTRIBUTED_LAUNCHER_H

#include <sinter/sinter.h>

typedef struct {
  bool needs_mpi;
  long size;       /* the number of ranks, or 0 if the launcher does not say */
  long least_size; /* what this process can tell that they are at least */
} launch;

/* Fails if several processes were started with no way to reach each other. */
sn_status examine_launch(launch *found);
/* 0 if it is not set, and -1 if it is no positive whole number. */
long number_in_environment(const char *name);

#endif
