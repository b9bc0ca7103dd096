/* Tasks that go to whichever thread is free. Cores differ in speed, by design or because they are shared, and an even
 * split waits for the slowest. Each thread starts on its own run of neighbouring tasks, and then helps the others. What
 * a task computes must not depend on the thread that runs it. */
#ifndef SINTER_CPU_BALANCE_H
#define SINTER_CPU_BALANCE_H

#include "cpu/threads.h"

#include <stdbool.h>

/* As parallel_for, but a thread may be given several runs, in any order. */
void parallel_for_balanced(int threads, int64_t tasks, task_range *run, void *context);

/* Long tasks can also be split while they run, if they go through stages in which their rows are independent. An
 * assignment is some rows of a task, from a stage to the last. */
typedef struct {
  int64_t task, stage, first_row, end_row;
} assignment;

/* What one thread has yet to do. */
typedef struct work_share work_share;
/* A whole task comes with an `end_row` of INT64_MAX. */
typedef void staged_task(void *context, assignment given, work_share *own, int thread);
void parallel_for_staged(int threads, int64_t tasks, staged_task *run, void *context);

/* Rows are given away in multiples of ROW_UNIT from the first, and only if that repays the work of STAGE_COST rows that
 * each stage takes to begin. */
enum { ROW_UNIT = 6, STAGE_COST = 16 };

/* Says that the earlier stages are done. Of the given rows, those that are still this thread's can then be claimed. No
 * other thread takes any if `stages`, their number in the task, is 0. */
void begin_stage(work_share *own, const assignment *rows, int64_t stages);
/* Sets `*first` to the first of the next rows in this stage and returns their number, which is 0 at the end. It is
 * `wanted`, a multiple of ROW_UNIT, or else all that are left, which are fewer than `wanted` + ROW_UNIT. */
int64_t claim_rows(work_share *own, int64_t wanted, int64_t *first);

#endif
