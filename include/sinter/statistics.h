/* Searching, counting and order statistics. As in sorting, NaN is the largest value. Positions and counts are SN_I64.
 */
#ifndef SINTER_STATISTICS_H
#define SINTER_STATISTICS_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* For each of `values`, how many elements of `sorted` are less than it, or with `right` no greater. `sorted` ascends
 * along its last axis, which is not checked. It is a vector, or has the other axes of `values`. Dtypes promote. */
sn_tensor *sn_searchsorted(sn_tensor *sorted, sn_tensor *values, bool right);
/* The same search in a vector of boundaries, with the arguments in the other order. */
sn_tensor *sn_bucketize(sn_tensor *x, sn_tensor *boundaries, bool right);
/* SN_BOOL in the shape of `x`: whether each element equals one of `candidates`, which has any shape. */
sn_tensor *sn_isin(sn_tensor *x, sn_tensor *candidates);

/* The distinct elements as an ascending vector, with no gradient; no two NaNs are the same. Evaluates `x`. Sets
 * `*inverse` to the position in it of each element of `x`, and `*counts` to how often each occurs. Both are optional,
 * and are set to the error on failure. */
sn_tensor *sn_unique(sn_tensor *x, sn_tensor **inverse, sn_tensor **counts);
/* [length]: how often each of 0 to length - 1 occurs in the integers `x`. Any other is an SN_ERROR_INDEX. A length of
 * -1 evaluates `x` and takes one more than its largest. With `weights` (optional), of x's shape, it sums those instead.
 */
sn_tensor *sn_bincount(sn_tensor *x, sn_tensor *weights, int64_t length);
/* The same for the bins [edges[i], edges[i + 1]), of which the last also holds its upper edge. Elements in no bin are
 * left out. Edges that descend are an SN_ERROR_INDEX. For bins of one width, make them with sn_linspace. */
sn_tensor *sn_histogram(sn_tensor *x, sn_tensor *edges, sn_tensor *weights);

/* The middle element along `axis`, the lower of two, or the first NaN. It alone gets the gradient. Sets `*indices`
 * (optional) to its position, or to the error on failure. An empty axis is an error. */
sn_tensor *sn_median(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices);

/* What a quantile is that falls between two elements. */
typedef enum {
  SN_QUANTILE_LINEAR,
  SN_QUANTILE_LOWER,
  SN_QUANTILE_HIGHER,
  SN_QUANTILE_NEAREST, /* halfway goes to the even position */
  SN_QUANTILE_MIDPOINT
} sn_quantile_method;

/* For floats: the value at position q * (size - 1) of the sorted axis, or NaN if the axis holds one. `q` has rank 0, or
 * is a vector whose axis comes first in the result. A `q` outside 0 to 1 is an SN_ERROR_INDEX. */
sn_tensor *sn_quantile(sn_tensor *x, sn_tensor *q, int axis, sn_quantile_method method, bool keepdims);

SN_END_DECLARATIONS

#endif
