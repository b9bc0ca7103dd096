/* Forward mode and vmap, and the Jacobians, Hessians and per-example gradients that are made of them. They compose
 * with each other and with autodiff.h. docs/transforms.md has examples and the limits.
 *
 * As for sn_derivative, a variable may be any tensor that takes a gradient, an output is one that was computed from
 * it with gradients on, and what does not depend on it has a derivative of zero. Nothing is collected or freed. Unless
 * gradients are off, the results can be differentiated in turn. On failure every result is the error. */
#ifndef SINTER_TRANSFORM_H
#define SINTER_TRANSFORM_H

#include <sinter/autodiff.h>
#include <sinter/compile.h>

SN_BEGIN_DECLARATIONS

/* The value of `x`, a float, as a new tensor that takes a gradient, so that one can differentiate with respect to it.
 * Unlike sn_variable it passes gradients on to `x`, and collects none. It is an error where gradients are off. */
sn_tensor *sn_track(sn_tensor *x);

/* Forward mode: sets results[i], which is like outputs[i], to the rate at which that changes when each of the `count`
 * variables moves along its tangent. A tangent has its variable's shape. The outputs are floats on one device. */
sn_status sn_jvp(sn_tensor *const *outputs, size_t output_count, sn_tensor *const *variables,
                 sn_tensor *const *tangents, size_t count, sn_tensor **results);

/* In a list of axes: the input is the same for every example. */
enum { SN_UNMAPPED = INT32_MIN };

/* Gives what calling `function` on each example and stacking its outputs along a new first axis would, but calls it
 * once, on stand-ins for one example that have no data. The examples of inputs[i] lie along axes[i]; if `axes` is NULL,
 * along the first axis of each. Each example draws its own random numbers. The function cannot read data, assign or
 * call sn_backward, and a value that differs between examples has at most 7 axes. */
sn_status sn_vmap(sn_traced_function *function, void *context, sn_tensor *const *inputs, const int *axes, size_t count,
                  sn_tensor **outputs, size_t output_count);

/* The derivative of each element of `output` with respect to each of the variable `input`: [output's shape...,
 * input's shape...], in the input's dtype. It does the work of one backward pass for each element of the output. */
sn_tensor *sn_jacobian(sn_tensor *output, sn_tensor *input);
/* The same in forward mode, with the work of one pass for each element of the input. */
sn_tensor *sn_jacobian_forward(sn_tensor *output, sn_tensor *input);
/* The second derivatives of `output`, which has one element: [input's shape..., input's shape...]. */
sn_tensor *sn_hessian(sn_tensor *output, sn_tensor *input);
/* The Hessian of `output` over all the variables times a vector, without forming the Hessian. The vector and the result
 * have one part for each variable, in its shape. */
sn_status sn_hvp(sn_tensor *output, sn_tensor *const *variables, sn_tensor *const *vectors, size_t count,
                 sn_tensor **results);

/* Sets gradients[i] to [examples, shape of variables[i]...]: for each example, the gradient of `loss`, which takes one
 * example of each input and returns one element. The examples lie along the inputs' first axes. `loss` runs as under
 * sn_vmap, with gradients on. */
sn_status sn_per_example_gradients(sn_function *loss, void *context, sn_tensor *const *inputs, size_t count,
                                   sn_tensor *const *variables, size_t variable_count, sn_tensor **gradients);

SN_END_DECLARATIONS

#endif
