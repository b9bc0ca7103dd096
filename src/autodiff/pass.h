/* One backward pass: runs the rules from a root back to the leaves, or to chosen targets. */
#ifndef SINTER_AUTODIFF_PASS_H
#define SINTER_AUTODIFF_PASS_H

#include "autodiff/rules.h"
#include "autodiff/walk.h"

typedef struct {
  const char *op;
  history *root;
  sn_tensor *seed;         /* the root's gradient */
  history *const *targets; /* NULL for every leaf, and only then may a gradient be sparse; an entry may be NULL */
  size_t target_count;
  uint64_t floor;      /* as for walk_back */
  bool differentiable; /* the rules record histories; otherwise they run with gradients off */
  bool transposes;     /* forward mode will differentiate the results with respect to the seed */
  bool spends, detect_nan;
} pass_request;

typedef struct {
  gradient_ledger ledger; /* with a sum for each vertex */
  pass_request request;
  walk graph;
} backward_pass;

/* The pass that is running a rule. */
static inline const backward_pass *pass_of(const rule_step *step) { return (const backward_pass *)step->ledger; }

/* Afterwards each target vertex has its gradient, or NULL for zero. They belong to the pass's scope, which stays the
 * innermost until pass_end. That is needed whatever the outcome. */
sn_status pass_run(backward_pass *pass, pass_request request);
void pass_end(backward_pass *pass);

/* The sum of one of the request's targets that is not NULL. */
static inline gradient_sum *pass_target(const backward_pass *pass, size_t index) {
  return &pass->ledger.sums[pass->graph.edges.at[1 + index]];
}

/* sn_derivatives for a request that has its op, its number of targets and perhaps `transposes`. */
sn_status derive(pass_request request, sn_tensor *output, sn_tensor *gradient, sn_tensor *const *variables,
                 sn_tensor **results);

/* `gradient` (optional) plus the pieces, which this sorts. */
sn_tensor *add_pieces(sn_tensor *gradient, gradient_piece *pieces, size_t count);
/* Whether the pieces are a few whole rows. If so, the second gives them as one list, and sets its `indices`. */
bool pieces_are_sparse(const gradient_piece *pieces, size_t count);
sn_tensor *list_rows(const gradient_piece *pieces, size_t count, sn_tensor **indices);

#endif
