/* Reductions, softmax and scans. `axes` is a list or SN_ALL_AXES; with `keepdims` the reduced axes stay, with size 1.
 * Halves accumulate in f32. */
#ifndef SINTER_REDUCE_H
#define SINTER_REDUCE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Bool and integers give SN_I64, but SN_U64 stays. */
sn_tensor *sn_sum(sn_tensor *x, sn_dims axes, bool keepdims);
sn_tensor *sn_prod(sn_tensor *x, sn_dims axes, bool keepdims);
/* NaN if any element is. Ties share the gradient. An empty axis is an error. */
sn_tensor *sn_max(sn_tensor *x, sn_dims axes, bool keepdims);
sn_tensor *sn_min(sn_tensor *x, sn_dims axes, bool keepdims);
/* Whether any or all are nonzero, as SN_BOOL. */
sn_tensor *sn_any(sn_tensor *x, sn_dims axes, bool keepdims);
sn_tensor *sn_all(sn_tensor *x, sn_dims axes, bool keepdims);
/* For floats. The mean of nothing is NaN. */
sn_tensor *sn_mean(sn_tensor *x, sn_dims axes, bool keepdims);
/* log(sum(exp(x))), without overflow. Integers give SN_F32. */
sn_tensor *sn_logsumexp(sn_tensor *x, sn_dims axes, bool keepdims);
/* For floats: the squared deviations' sum over (count - correction), and its root. PyTorch's default correction is 1.
 */
sn_tensor *sn_var(sn_tensor *x, sn_dims axes, double correction, bool keepdims);
sn_tensor *sn_std(sn_tensor *x, sn_dims axes, double correction, bool keepdims);
/* For floats: sum(|x|^order)^(1 / order). Order 0 counts nonzeros; INFINITY and -INFINITY give the extremes of |x|. */
sn_tensor *sn_norm(sn_tensor *x, sn_dims axes, double order, bool keepdims);

/* The SN_I64 position of the first extreme, or of the first NaN. */
sn_tensor *sn_argmax(sn_tensor *x, int axis, bool keepdims);
sn_tensor *sn_argmin(sn_tensor *x, int axis, bool keepdims);
/* The elements at those positions, which alone get the gradient. Sets `*indices` (optional), to the error on failure.
 */
sn_tensor *sn_max_with_indices(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices);
sn_tensor *sn_min_with_indices(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices);

/* For floats: exp(x) / sum(exp(x)) along `axis`, and its logarithm. */
sn_tensor *sn_softmax(sn_tensor *x, int axis);
sn_tensor *sn_log_softmax(sn_tensor *x, int axis);

/* Running sums, products and extremes, with the dtypes of the reductions. An exclusive scan leaves each element out of
 * its own result, and starts with 0, 1, or the lowest or highest value. */
sn_tensor *sn_cumsum(sn_tensor *x, int axis, bool reverse, bool inclusive);
sn_tensor *sn_cumprod(sn_tensor *x, int axis, bool reverse, bool inclusive);
sn_tensor *sn_cummax(sn_tensor *x, int axis, bool reverse, bool inclusive);
sn_tensor *sn_cummin(sn_tensor *x, int axis, bool reverse, bool inclusive);

SN_END_DECLARATIONS

#endif
