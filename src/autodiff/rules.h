/* Gradient rules. A row X(NAME, name) in graph/rule.h makes RULE_NAME, and needs a definition:
 *
 *   GRADIENT(mul) {
 *     if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(step->gradient, rule_input(step, 1)));
 *     if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(step->gradient, rule_input(step, 0)));
 *   }
 *
 * A rule runs in a scope of its own with autocast off, and only if some input wants a gradient. sn_grad_enabled() is
 * true inside it just when its results will be differentiated in turn, and then it must use differentiable ops. It
 * reports a failure by giving an error tensor. */
#ifndef SINTER_AUTODIFF_RULES_H
#define SINTER_AUTODIFF_RULES_H

#include "ops/record/compose.h"

typedef struct backward_pass backward_pass;

typedef struct {
  sn_tensor *gradient; /* with the output's shape and dtype */
  const void *attributes;
  history *past;
  const char *name; /* for messages */
  backward_pass *pass;
  size_t first_edge;
} rule_step;

#define GRADIENT(name) void gradient_of_##name(rule_step *step)
#define X(name, text) GRADIENT(text);
RULES(X)
#undef X

bool rule_wants(const rule_step *step, size_t input);
/* A fresh handle on what the op saved, with its history; NULL if it was absent or not saved. */
sn_tensor *rule_input(const rule_step *step, size_t input);
sn_tensor *rule_output(const rule_step *step);

/* If an op with the rule `kind` made that input, and the input's own gradient was not asked for, sets `earlier` to that
 * op's step, without a gradient. The caller may then do that rule's work on its own share, and give there instead. */
bool rule_sees_through(const rule_step *step, size_t input, rule kind, rule_step *earlier);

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

#endif
