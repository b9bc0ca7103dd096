/* What the backward pass needs of variables. */
#ifndef SINTER_OPS_VARIABLE_H
#define SINTER_OPS_VARIABLE_H

#include "graph/tensor.h"

/* Adds each gradient to what its leaf has collected, all or none, and has the end of the user's scope submit them along
 * with `loss`. No leaf is listed twice. */
sn_status collect_gradients(sn_tensor *loss, history *const *leaves, sn_tensor *const *gradients, size_t count);

#endif
