/* Reverse-mode differentiation. variable.h has the leaves and their gradients; scope.h has no-grad and NaN detection.
 */
#ifndef SINTER_AUTODIFF_H
#define SINTER_AUTODIFF_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Adds the gradient of `loss`, which has one element, to each variable that it came from, and frees what was saved for
 * that: a second pass through the same ops is an error. A failure changes no gradient and fails the next optimizer
 * step. */
sn_status sn_backward(sn_tensor *loss);
/* The same for an `output` of any shape, given the gradient with respect to it, which has that shape. */
sn_status sn_backward_with(sn_tensor *output, sn_tensor *gradient);

/* The gradient of `scalar` with respect to a variable, or to a tensor computed from one; zeros if it does not depend on
 * it. Collects nothing and frees nothing. Unless gradients are off, the result can be differentiated in turn. */
sn_tensor *sn_derivative(sn_tensor *scalar, sn_tensor *variable);
/* The same for several variables in one pass. `gradient` is as for sn_backward_with, or NULL for an output of one
 * element. On failure every result is the error. */
sn_status sn_derivatives(sn_tensor *output, sn_tensor *gradient, sn_tensor *const *variables, size_t count,
                         sn_tensor **results);

/* A function of tensors. It runs in a scope of its own, and reports a failure by returning an error tensor. */
typedef sn_tensor *sn_function(sn_tensor *const *inputs, size_t count, void *context);

/* A function with a gradient rule of its own. */
typedef struct {
  const char *name;     /* for messages; optional, and must outlive the results */
  sn_function *forward; /* runs with gradients off */
  /* Sets gradients[i] to the gradient for inputs[i], in its shape, or leaves it NULL for none. Written in
   * differentiable ops, it gives higher orders too. */
  sn_status (*backward)(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                        sn_tensor **gradients, void *context);
  void (*release)(void *context); /* optional; called once, when `context` is no longer needed, also on failure */
  uint64_t reserved[4];
} sn_custom_op;

/* Calls op->forward, and has backward passes use op->backward. `op` is copied. */
sn_tensor *sn_apply_custom(const sn_custom_op *op, sn_tensor *const *inputs, size_t count, void *context);

/* Calls `function` but saves only its inputs, one or more. A backward pass calls it again with the same random numbers
 * and every tensor as it was, and undoes that run's assigns. Gradients also reach what it uses through `context`.
 * `release` is as in sn_custom_op. */
sn_tensor *sn_gradient_checkpoint(sn_function *function, sn_tensor *const *inputs, size_t count, void *context,
                                  void (*release)(void *context));

SN_END_DECLARATIONS

#endif
