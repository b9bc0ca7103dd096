/* What says whether a structure suits a shape, and gives its sizes there. sizes.h explains it, and sizes.c has the
 * code. */
#ifndef SINTER_PLAN_STRUCTURE_GUARD_H
#define SINTER_PLAN_STRUCTURE_GUARD_H

#include "base/memory.h"

/* The index of a value in a table. The symbols of 0 and 1 are 0 and 1, so that unused strides need no care. */
typedef int64_t symbol;

typedef struct {
  int64_t low, high;
} size_range;

typedef struct {
  ARRAY(size_range) ranges; /* for each symbol */
  ARRAY(uint32_t) givens;   /* the symbol of each number that came from the trace */
  ARRAY(int64_t) facts;     /* each a header, then the symbols of its arguments and results */
} size_guard;

/* Whether the structure suits a trace with these given numbers, which come in two lists. If so it has set the value of
 * each symbol. */
bool size_guard_check(const size_guard *guard, const int64_t *givens, size_t count, const int64_t *more,
                      int64_t *values);

#endif
