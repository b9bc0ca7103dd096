/* Runs a kernel's threads as fibers. */
#ifndef SINTER_EMULATOR_GRID_H
#define SINTER_EMULATOR_GRID_H

#include "module.h"

typedef struct {
  const emulated_kernel *kernel;
  emulated_index grid, block;
  unsigned cluster, shared_bytes;
  void *arguments[EMULATED_PARAMETERS];
} grid_launch;

enum { MOST_CLUSTER = 8, MOST_THREADS = 1024 };

/* One at a time. It ends the program if the threads wait for each other for ever. */
void grid_run(grid_launch *launch);

#endif
