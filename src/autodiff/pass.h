/* One backward pass: runs the rules from a root back to the leaves, or to chosen targets. */
#ifndef SINTER_AUTODIFF_PASS_H
#define SINTER_AUTODIFF_PASS_H

#include "autodiff/rules.h"
#include "autodiff/walk.h"
#include "ops/shape/view.h"

typedef struct {
  const char *op;
  history *root;
  sn_tensor *seed;         /* the root's gradient */
  history *const *targets; /* NULL for every leaf; an entry may be NULL */
  size_t target_count;
  uint64_t floor;      /* as for walk_back */
  bool differentiable; /* the rules record histories; otherwise they run with gradients off */
  bool spends, detect_nan;
} pass_request;

/* A gradient that is zero outside a slice, or outside the places that an index names. */
typedef struct {
  sn_tensor *gradient;
  sn_tensor *index; /* NULL for a slice; otherwise only the axis of `part` is set */
  span part;
  int64_t axis_size; /* of the whole */
  size_t previous;   /* one more than the number of the piece before it for the same vertex, or 0 */
} gradient_piece;

typedef struct {
  sn_tensor *gradient; /* NULL if there is none yet */
  size_t last_piece;   /* numbered as `previous` is */
  bool target, needed;
} vertex_state;

struct backward_pass {
  pass_request request;
  walk graph;
  vertex_state *states;
  ARRAY(gradient_piece) pieces;
  sn_scope scope; /* owns the gradients of vertices */
  sn_scope step;  /* owns the temporaries of the rule that is running */
  failure *error; /* the first that a rule gave */
};

/* Afterwards each target vertex has its gradient, or NULL for zero. They belong to the pass's scope, which stays the
 * innermost until pass_end. That is needed whatever the outcome. */
sn_status pass_run(backward_pass *pass, pass_request request);
void pass_end(backward_pass *pass);

/* The state of one of the request's targets that is not NULL. */
static inline vertex_state *pass_target(const backward_pass *pass, size_t index) {
  return &pass->states[pass->graph.edges.at[1 + index]];
}

/* `gradient` (optional) plus the pieces, which this sorts. */
sn_tensor *add_pieces(sn_tensor *gradient, gradient_piece *pieces, size_t count);

#endif
