/* Indexing by several tensors at once, and reductions over the elements that share an index. What index.h says of
 * indices and of the ops that write holds here too. */
#ifndef SINTER_SCATTER_H
#define SINTER_SCATTER_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* PyTorch's x[indices[0], indices[1], ...], for at most SN_MAX_RANK entries. An integer tensor indexes one axis, and
 * NULL keeps one whole. A SN_BOOL mask has the shape of the axes that it covers, stands for the list of the places
 * where it holds, and is evaluated. The indices broadcast, and their axes take the place of the indexed ones, or come
 * first if a whole axis lies between two indices that have axes. */
sn_tensor *sn_index(sn_tensor *x, sn_tensor *const *indices, size_t count);
/* x with those elements replaced by, or with `add` increased by, `values`, which broadcast to the shape that sn_index
 * gives. Repeats are as in sn_scatter. One mask with `values` of rank 0 is not evaluated. */
sn_tensor *sn_index_put(sn_tensor *x, sn_tensor *const *indices, size_t count, sn_tensor *values, bool add);

/* The mean of integers is rounded down. An extreme is NaN if any element is, and ties share its gradient. */
typedef enum {
  SN_AGGREGATE_SUM,
  SN_AGGREGATE_MEAN,
  SN_AGGREGATE_PROD,
  SN_AGGREGATE_MAX,
  SN_AGGREGATE_MIN
} sn_aggregation;

/* As sn_scatter and sn_index_assign, but each place gets the aggregate of the values that are sent to it, and with
 * `include_self` of x's own. A place that is sent nothing keeps x's. Not for SN_BOOL. */
sn_tensor *sn_scatter_reduce(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, sn_aggregation aggregation,
                             bool include_self);
sn_tensor *sn_index_reduce(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, sn_aggregation aggregation,
                           bool include_self);

/* `segments` is a vector that puts each position of `axis` in a segment from 0 to count - 1, in any order. The axis
 * gets size `count`, and holds each segment's aggregate. An empty segment gives 0, or as a product 1. */
sn_tensor *sn_segment_reduce(sn_tensor *x, int axis, sn_tensor *segments, int64_t count, sn_aggregation aggregation);
/* For floats: the softmax within each segment, in the shape of `x`. */
sn_tensor *sn_segment_softmax(sn_tensor *x, int axis, sn_tensor *segments, int64_t count);

/* counts[i] copies of position i of `axis`: [a b] by [2 1] is [a a b]. `counts` is an integer vector, or one number for
 * all. `total` is the axis's new size, or -1 to find it by evaluating `counts`. A negative count or a wrong total is an
 * SN_ERROR_INDEX. */
sn_tensor *sn_repeat_interleave(sn_tensor *x, int axis, sn_tensor *counts, int64_t total);

SN_END_DECLARATIONS

#endif
