/* Cross-entropy and negative log-likelihood with class targets. With log-probabilities l, class weights w, smoothing s
 * and C classes, a row whose target is t loses -(1 - s) w[t] l[t] - s / C sum(w l). */
#ifndef SINTER_OPS_NETWORK_CROSS_ENTROPY_H
#define SINTER_OPS_NETWORK_CROSS_ENTROPY_H

#include "ops/network/formula.h"

/* What the rule saves. All but the first are in shapes that broadcast to it, and those after the second may be absent.
 */
enum {
  CLASS_SCORES,
  CLASS_TARGETS,        /* in range */
  CLASS_COUNTED,        /* false for the rows that are ignored */
  CLASS_WEIGHTS,        /* w */
  CLASS_TARGET_WEIGHTS, /* w[t] */
  CLASS_DIVISOR,        /* of the sum of the rows' losses */
  CLASS_PART_COUNT
};

typedef struct {
  int axis;
  bool from_logits;
  double smoothing;
} class_loss;

/* Differentiable, in f32 or f64. */
typedef struct {
  sn_tensor *peak;    /* each row's greatest logit, as a constant */
  sn_tensor *shifted; /* logits - peak */
  sn_tensor *odds;    /* exp(shifted) */
  sn_tensor *total;   /* of each row's odds */
} softmax_terms;

softmax_terms softmax_terms_of(sn_tensor *logits, int axis);

#endif
