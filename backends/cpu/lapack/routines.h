/* The kernels of linear algebra, each on one matrix of a batch. interface/named.h has their operands. */
#ifndef SINTER_CPU_LAPACK_ROUTINES_H
#define SINTER_CPU_LAPACK_ROUTINES_H

#include "interface/kernel.h"

typedef struct {
  const kernel *job;
  void *at[1 + NAMED_MAX_OUTPUTS]; /* each operand's part for this matrix; NULL if there is no such operand */
  /* Scratch: for the matrix or QR's scale factors, and LAPACK's own. */
  void *copy, *work, *integers;
  int64_t copy_count, work_count, integer_count;
} matrix_task;

/* Sets the counts, which start as 0, to what `task->job` needs. */
void routine_measure(matrix_task *task);
void routine_run(const matrix_task *task);

#endif
