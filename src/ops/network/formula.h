/* Short forms that the ops of neural networks and their rules share. */
#ifndef SINTER_OPS_NETWORK_FORMULA_H
#define SINTER_OPS_NETWORK_FORMULA_H

#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

static inline sn_tensor *is_positive(sn_tensor *x) { return apply_binary(OP_LESS, constant_like(x, 0), x); }
static inline sn_tensor *limited(sn_tensor *x, double low, double high) {
  return apply_constant(OP_MINIMUM, apply_constant(OP_MAXIMUM, x, low), high);
}

/* Both factors, or the one that is not NULL. */
static inline sn_tensor *product_of(sn_tensor *a, sn_tensor *b) { return a && b ? sn_mul(a, b) : a ? a : b; }
/* x where `condition` holds, which NULL does everywhere, and 0 elsewhere. */
static inline sn_tensor *masked(sn_tensor *condition, sn_tensor *x) { return condition ? only_where(condition, x) : x; }

/* The reduced axes stay. */
static inline sn_tensor *sum_over(sn_tensor *x, axis_set axes) { return sn_sum(x, axes_listed(axes), true); }

static inline axis_set axes_from(int first, int count) { return all_axes(count) << first; }

/* `rank` sizes of 1, but for `size` on `axis`. */
static inline sn_dims shape_along(int rank, int axis, int64_t size) {
  return shape_with((sn_dims){rank, {1, 1, 1, 1, 1, 1, 1, 1}}, axis, size);
}

/* An optional parameter must be [size]. */
static inline bool check_vector(const char *op, const char *what, const sn_tensor *x, int64_t size) {
  return !x || (sn_rank(x) == 1 && sn_size(x, 0) == size) ||
         refuse(SN_ERROR_SHAPE, "%s: %s is %s, expected [%" PRId64 "]", op, what, SHAPE_TEXT(sn_shape(x)), size);
}

/* Whether `indices` can pick rows from a table of that shape. */
bool check_embedding(const char *op, const sn_tensor *indices, sn_dims weight);
bool check_embedding_options(const char *op, int64_t count, const sn_embedding_options *options);

#endif
