/* Slicing, indexing and sorting. The ops that write return a new tensor: sn_assign it to `x` to update in place. The
 * slice forms cast `values` to the dtype of `x`; the others need that dtype.
 *
 * An index tensor has any integer dtype, and negative indices count from the end. One that is out of range is an error,
 * which a read of what depends on it reports. */
#ifndef SINTER_INDEX_H
#define SINTER_INDEX_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* x[start:stop:step] along one axis, by Python's rules. SN_END and -SN_END are open ends. */
sn_tensor *sn_slice(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step);
/* One position of an axis, which goes. */
sn_tensor *sn_select(sn_tensor *x, int axis, int64_t index);
/* x with that slice replaced by, or increased by, `values`, which broadcast to it. */
sn_tensor *sn_slice_assign(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step, sn_tensor *values);
sn_tensor *sn_slice_add(sn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step, sn_tensor *values);

/* The arguments of one sn_slice. */
typedef struct {
  int axis;
  int64_t start, stop, step;
} sn_range;

/* The same on several different axes at once. */
sn_tensor *sn_slice_axes(sn_tensor *x, const sn_range *ranges, size_t count);
sn_tensor *sn_slice_axes_assign(sn_tensor *x, const sn_range *ranges, size_t count, sn_tensor *values);

/* For axis 1, result[i, j, k] = x[i, index[i, j, k], k]. `index` has x's rank, and is no larger on the other axes. */
sn_tensor *sn_gather(sn_tensor *x, int axis, sn_tensor *index);
/* The reverse: x[i, index[i, j, k], k] is set to, or increased by, values[i, j, k]. `values` is no smaller than
 * `index`, or has rank 0. Of repeated indices sn_scatter keeps one value, which alone gets a gradient, and
 * sn_scatter_add all. */
sn_tensor *sn_scatter(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values);
sn_tensor *sn_scatter_add(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values);

/* Whole positions of an axis. `index` has any rank, and its axes take the place of `axis`; rank 0 counts as [1]. */
sn_tensor *sn_index_select(sn_tensor *x, int axis, sn_tensor *index);
/* The reverse: `values` broadcast to the shape that sn_index_select would give. Repeats are as in sn_scatter. */
sn_tensor *sn_index_assign(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values);
sn_tensor *sn_index_add(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values);

/* The elements where the SN_BOOL `mask` holds, as a vector; the two broadcast. Evaluates the mask. */
sn_tensor *sn_masked_select(sn_tensor *x, sn_tensor *mask);
/* [count, rank] SN_I64: the positions of the nonzero elements in row-major order. Evaluates `x`. */
sn_tensor *sn_nonzero(sn_tensor *x);

/* Sorting is stable in both directions, and NaN is the largest value. Indices are SN_I64. */
sn_tensor *sn_sort(sn_tensor *x, int axis, bool descending);
sn_tensor *sn_argsort(sn_tensor *x, int axis, bool descending);
/* Also sets `*indices` (optional), to the error on failure. */
sn_tensor *sn_sort_with_indices(sn_tensor *x, int axis, bool descending, sn_tensor **indices);
/* The `k` largest or smallest, the most extreme first. Sets `*indices` likewise. */
sn_tensor *sn_topk(sn_tensor *x, int axis, int64_t k, bool largest, sn_tensor **indices);
/* Indices that put the element of sorted position `kth` there, with none larger before it and none smaller after. */
sn_tensor *sn_argpartition(sn_tensor *x, int axis, int64_t kth);

SN_END_DECLARATIONS

#endif
