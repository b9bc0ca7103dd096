/* The histories behind a value, put in the order of a backward pass. */
#ifndef SINTER_AUTODIFF_WALK_H
#define SINTER_AUTODIFF_WALK_H

#include "base/memory.h"
#include "graph/tensor.h"

#define NO_VERTEX SIZE_MAX

typedef struct {
  history *past;           /* held until the walk is freed, or the holder of the walk takes it */
  const history_input *by; /* an input that led here, while its history is not spent; NULL if none did */
  size_t first_edge;       /* of its inputs */
  bool opened;             /* false at a leaf, at the floor and below it, and for a target that was not reached */
} vertex;

typedef struct {
  ARRAY(vertex) vertices; /* latest first, so each comes before its parents */
  ARRAY(size_t) edges;    /* vertex numbers: the root's, the targets', then those of the opened vertices' inputs */
} walk;

/* Goes back from `root`, but not past a history whose serial is `floor` or less. Each target gets a vertex too. A spent
 * history in the way is an error that names `op`. The caller frees `out`, which starts zeroed, whatever the outcome. */
sn_status walk_back(walk *out, const char *op, history *root, uint64_t floor, history *const *targets, size_t count);
void walk_free(walk *graph);

#endif
