/* A search along a line for a step that meets the strong Wolfe conditions. */
#ifndef SINTER_OPTIM_LINE_SEARCH_H
#define SINTER_OPTIM_LINE_SEARCH_H

#include "optim/optim.h"

typedef struct {
  double step, loss, slope;
  sn_tensor *gradient; /* belongs to the caller's scope */
} line_point;

typedef struct {
  sn_status (*evaluate)(void *context, line_point *point); /* sets the rest of a point from its step */
  void *context;
  line_point start;
  double reach;       /* the most that a step of 1 changes any weight */
  int64_t most_tries; /* after the first */
} line_problem;

/* Tries `found->step` first. If the tries run out it gives the best point that it has, which may be the start. */
sn_status line_search(const line_problem *line, line_point *found);

#endif
