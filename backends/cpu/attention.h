/* Attention on the vector units, with memory linear in the length. */
#ifndef SINTER_CPU_ATTENTION_H
#define SINTER_CPU_ATTENTION_H

#include "cpu/product.h"

typedef struct {
  attention_problem problem;
  void (*run)(void *context, int64_t begin, int64_t end, int thread); /* a task_range over an attention_run */
  int64_t tasks;
  int64_t thread_scratch; /* bytes */
  int threads;
} attention_schedule;

typedef struct {
  const attention_schedule *schedule;
  char *at[ATTENTION_ROLE_COUNT]; /* NULL for what is absent */
  const int32_t *pages;           /* likewise */
  char *scratch;
} attention_run;

typedef struct {
  /* Fills the rest of a schedule that has its problem, but for the threads. */
  void (*schedule)(attention_schedule *schedule);
} attention_loops;

extern const attention_loops ISA_VERSIONS(attention);

#endif
