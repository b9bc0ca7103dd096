/* What the backward pass and compiled functions need of variables. */
#ifndef SINTER_OPS_VARIABLE_H
#define SINTER_OPS_VARIABLE_H

#include "graph/tensor.h"

/* Assigns all or none, of values that fit their targets. If `of_step` (optional) comes true, none of them happens. */
sn_status assign_all(sn_tensor *const *targets, sn_tensor *const *values, size_t count, const fault *of_step);

/* Adds each gradient to what its leaf has collected, all or none, and has the end of the user's scope submit them along
 * with `loss`. No leaf is listed twice. */
sn_status collect_gradients(sn_tensor *loss, history *const *leaves, sn_tensor *const *gradients, size_t count);

#endif
