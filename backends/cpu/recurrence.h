/* A recurrent cell over a whole sequence, forward or backward.
 *
 * The hidden units are cut into blocks, and the weight is packed so that each block's part lies together. A step
 * multiplies some rows of the batch by a block's part, and applies the cell to the sums while they are in the cache. */
#ifndef SINTER_CPU_RECURRENCE_H
#define SINTER_CPU_RECURRENCE_H

#include "cpu/isa.h"
#include "interface/named.h"

/* The most rows in one product, the most columns that it has, and what a block's units are a multiple of. */
enum { RECURRENCE_ROWS = 48, RECURRENCE_COLUMNS = 64, RECURRENCE_UNITS = 16 };

/* interface/named.h has the shapes. Those that the kernel lacks are NULL. */
typedef struct {
  int64_t cell, steps, batch, width;
  int64_t block_units;
  bool backward;
  const float *weight, *bias, *inputs, *start, *of_states;
  const bool *mask;
  float *states, *gates;                 /* the backward kernel only reads these */
  float *of_inputs, *of_start, *of_sums; /* the last is the first, unless the cell is a GRU */
  float *packed;
} recurrence_job;

/* The floats of a block's packed weight and bias. */
static inline int64_t recurrence_block_size(const recurrence_job *job) {
  return (job->width + 1) * cell_gates(job->cell) * job->block_units;
}

typedef struct {
  void (*pack)(const recurrence_job *job, int64_t block);
  /* Forward, this makes the state number `time`, from 1 to the steps, and needs all the units of the one before.
   * Backward, it finds that state's gradient, down to 0 for the start, and needs all the units of the one after. */
  void (*step)(const recurrence_job *job, int64_t time, int64_t block, int64_t first_row, int64_t rows);
} recurrence_loops;

extern const recurrence_loops ISA_VERSIONS(recurrence);

#endif
