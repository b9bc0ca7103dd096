/* What a gradient rule is written with. A rule reads what its op saved, and gives a gradient to each input:
 *
 *   static void gradient_of_product(rule_step *step) {
 *     if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(step->gradient, rule_input(step, 1)));
 *     if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(step->gradient, rule_input(step, 0)));
 *   }
 *
 * What it gives is added up in a ledger. The backward pass (src/autodiff) owns the ledger and decides which rules run,
 * so a rule needs nothing from that layer.
 *
 * A rule runs in a scope of its own with autocast off, and only if some input wants a gradient. sn_grad_enabled() is
 * true inside it just when its results will be differentiated in turn, and then it must use differentiable ops. It
 * reports a failure by giving an error tensor. */
#ifndef SINTER_OPS_GRADIENT_H
#define SINTER_OPS_GRADIENT_H

#include "ops/shape/view.h"

/* A gradient that is zero outside a slice, or outside the places that an index names. */
typedef struct {
  sn_tensor *gradient;
  sn_tensor *index; /* NULL for a slice; otherwise only the axis of `part` is set */
  span part;
  int64_t axis_size; /* of the whole */
  size_t previous;   /* one more than the number of the piece before it in the same sum, or 0 */
} gradient_piece;

/* What one value has been given so far. */
typedef struct {
  sn_tensor *gradient; /* NULL if there is none yet */
  sn_tensor *rows;     /* if set, `gradient` is sparse, and holds what is added to the rows at these indices */
  size_t last_piece;   /* numbered as `previous` is */
  bool target;         /* the user asked for it */
  bool needed;         /* it is a target, or leads to one */
} gradient_sum;

typedef struct {
  gradient_sum *sums;
  ARRAY(gradient_piece) pieces;
  sn_scope scope; /* owns the sums and the pieces */
  sn_scope step;  /* owns the temporaries of the rule that is running */
  failure *error; /* the first that a rule gave */
  bool differentiable, detect_nan;
} gradient_ledger;

typedef struct {
  sn_tensor *gradient; /* with the output's shape and dtype */
  const void *attributes;
  history *past;
  const char *name; /* for messages */
  gradient_ledger *ledger;
  const size_t *receivers; /* for each input, the number of its sum in the ledger, or SIZE_MAX */
  size_t receiver_count;
} rule_step;

/* NULL if the input wants no gradient. */
gradient_sum *rule_receiver(const rule_step *step, size_t input);
static inline bool rule_wants(const rule_step *step, size_t input) { return rule_receiver(step, input) != NULL; }

/* A fresh handle on what the op saved, with its history; NULL if it was absent or not saved. */
sn_tensor *rule_input(const rule_step *step, size_t input);
sn_tensor *rule_output(const rule_step *step);

static inline sn_dims rule_shape(const rule_step *step, size_t input) { return step->past->inputs[input].shape; }
static inline sn_dtype rule_dtype(const rule_step *step, size_t input) { return step->past->inputs[input].dtype; }

/* Adds to an input's gradient; does nothing if it wants none. `gradient` has any float dtype and a shape that
 * broadcasts with the input's: it is summed over the axes where it is larger and expanded along those where it is
 * smaller. */
void rule_give(rule_step *step, size_t input, sn_tensor *gradient);
/* The same for a gradient that is zero outside a slice, at a cost that does not depend on the input's size. `gradient`
 * has the slice's shape and the input's dtype. */
void rule_give_slice(rule_step *step, size_t input, sn_tensor *gradient, int axis, int64_t start, int64_t stride);
/* The same for the gradient of what gather_in_range took with `index`. */
void rule_give_gathered(rule_step *step, size_t input, sn_tensor *gradient, int axis, sn_tensor *index);
/* Gives zeros to every input. */
void rule_give_zeros(rule_step *step);

/* For the backward pass, inside `step`. The first returns a handle on `x` that outlives the step, or notes the failure
 * and returns NULL; `x` stays usable until the step ends. */
sn_tensor *ledger_hold(gradient_ledger *ledger, sn_tensor *x);
void ledger_add(gradient_ledger *ledger, gradient_sum *sum, sn_tensor *gradient);

#endif
