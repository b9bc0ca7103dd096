/* What the backward pass and compiled functions need of variables, and of the gradients that they collect. */
#ifndef SINTER_OPS_VARIABLE_H
#define SINTER_OPS_VARIABLE_H

#include "graph/tensor.h"

sn_status check_variable(const char *op, const sn_tensor *x);
sn_status check_same_encoding(const char *op, const sn_tensor *target, const sn_tensor *value);
/* Fails unless the device, the shape and the dtype are the same. */
sn_status check_fits(const char *op, const node *old, const node *fresh);

/* Assigns all or none, of values that fit their targets. If `of_step` (optional) comes true, none of them happens. */
sn_status assign_all(sn_tensor *const *targets, sn_tensor *const *values, size_t count, const fault *of_step);

/* Drops what the leaf has collected for `gradient`, which may be NULL, and otherwise needs a pending_reserve first. */
void replace_gradient(history *leaf, node *gradient);

/* What a backward pass has found for a leaf. */
typedef struct {
  history *leaf;
  sn_tensor *gradient;
  sn_tensor *indices; /* NULL unless it is sparse, as in gradient_rows */
  int64_t size;       /* of a sparse one's whole first axis */
} leaf_gradient;

/* Whether so many rows of a gradient are better kept as a list than added into zeros. */
static inline bool rows_are_few(int64_t count, int64_t size) { return count <= size / 4; }

/* Adds each gradient to what its leaf has collected, all or none, and has the end of the user's scope submit them along
 * with `loss`. No leaf is listed twice. */
sn_status collect_gradients(sn_tensor *loss, const leaf_gradient *found, size_t count);

#endif
