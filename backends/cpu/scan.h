/* The loops of running sums, products and extremes. */
#ifndef SINTER_CPU_SCAN_H
#define SINTER_CPU_SCAN_H

#include "base/operation.h"
#include "cpu/isa.h"

enum { SCAN_COLUMNS = 2048, SCAN_ROWS = 4 };

/* Element i of sequence s is at s * spacing + i * stride, in both `from` and `to`. */
typedef struct {
  void *to;
  const void *from;
  int64_t length, stride, spacing;
  int sequences;
  bool exclusive;
} scan_job;

typedef struct {
  void (*columns)(const scan_job *job); /* up to SCAN_COLUMNS sequences with a spacing of 1 */
  void (*rows)(const scan_job *job);    /* up to SCAN_ROWS */
} scanner;

typedef struct {
  scanner scanners[REDUCE_MIN + 1][DTYPE_COUNT];
} scan_loops;

extern const scan_loops ISA_VERSIONS(scanning);

#endif
