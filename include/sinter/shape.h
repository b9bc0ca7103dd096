/* Rearranging elements. None of these copies unless the kernel that uses the result needs it. */
#ifndef SINTER_SHAPE_H
#define SINTER_SHAPE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* The same elements in row-major order. One size may be -1, and is inferred. */
sn_tensor *sn_reshape(sn_tensor *x, sn_dims dims);
/* Merges the axes from `first` to `last`, both included. */
sn_tensor *sn_flatten(sn_tensor *x, int first, int last);
/* Drops those of `axes` (or SN_ALL_AXES) that have size 1. */
sn_tensor *sn_squeeze(sn_tensor *x, sn_dims axes);
/* Adds an axis of size 1, which is `axis` of the result. */
sn_tensor *sn_unsqueeze(sn_tensor *x, int axis);
/* Swaps two axes. */
sn_tensor *sn_transpose(sn_tensor *x, int axis_a, int axis_b);
/* Axis i of the result is axis dims.at[i] of x. */
sn_tensor *sn_permute(sn_tensor *x, sn_dims dims);
/* Moves one axis and keeps the order of the others. */
sn_tensor *sn_move_axis(sn_tensor *x, int from, int to);
/* Reverses the listed axes, or SN_ALL_AXES. */
sn_tensor *sn_flip(sn_tensor *x, sn_dims dims);
/* Broadcasts to a shape, in which -1 keeps a size. */
sn_tensor *sn_expand(sn_tensor *x, sn_dims dims);

/* Whole copies along the last axes: [a b] twice is [a b a b]. More counts than axes add leading axes. */
sn_tensor *sn_tile(sn_tensor *x, sn_dims counts);
/* Copies of each element: [a b] twice is [a a b b]. */
sn_tensor *sn_repeat(sn_tensor *x, int axis, int64_t count);
/* Moves each element `shift` places up the axis; those that fall off come back at the start. */
sn_tensor *sn_roll(sn_tensor *x, int axis, int64_t shift);

/* What [a b c] becomes with two more in front. */
typedef enum {
  SN_PAD_CONSTANT,  /* [v v a b c] */
  SN_PAD_REFLECT,   /* [c b a b c]; adds less than the size */
  SN_PAD_REPLICATE, /* [a a a b c] */
  SN_PAD_CIRCULAR   /* [b c a b c]; adds at most the size */
} sn_pad_mode;

/* `before` and `after` have one count for each of the last axes, in the axes' order. A negative count removes elements.
 * Only SN_PAD_CONSTANT uses `value`. */
sn_tensor *sn_pad(sn_tensor *x, sn_dims before, sn_dims after, sn_pad_mode mode, double value);

/* Join one or more tensors along an axis they have, or along a new one. Dtypes promote. sn_cat passes over a
 * tensor of shape [0], whatever the others' shapes. */
sn_tensor *sn_cat(sn_tensor *const *parts, size_t count, int axis);
sn_tensor *sn_stack(sn_tensor *const *parts, size_t count, int axis);
/* Cuts an axis into `count` parts of the given sizes, which add up to it, or with `sizes` NULL into equal parts. On
 * failure every part is the error. */
sn_status sn_split(sn_tensor *x, int axis, const int64_t *sizes, size_t count, sn_tensor **parts);

/* Zero the elements above, or below, a diagonal of the last two axes. 0 is the main one; those above it are positive.
 */
sn_tensor *sn_tril(sn_tensor *x, int64_t diagonal);
sn_tensor *sn_triu(sn_tensor *x, int64_t diagonal);
/* The elements [i, i + offset] of two axes, which go, as a new last axis. */
sn_tensor *sn_diagonal(sn_tensor *x, int axis_a, int axis_b, int64_t offset);
/* The reverse: the last axis becomes that diagonal of a square matrix of zeros. */
sn_tensor *sn_diag_embed(sn_tensor *x, int64_t offset);
/* sn_diag_embed of a vector, or sn_diagonal of a matrix. */
sn_tensor *sn_diag(sn_tensor *x, int64_t offset);
/* Sets grids[i] to vectors[i] along axis i, broadcast along the others' axes: PyTorch's "ij" order. Each keeps its
 * dtype. On failure every grid is the error. */
sn_status sn_meshgrid(sn_tensor *const *vectors, size_t count, sn_tensor **grids);
/* Windows of `size` elements, `step` apart: `axis` counts the windows, and a new last axis runs through each. */
sn_tensor *sn_unfold(sn_tensor *x, int axis, int64_t size, int64_t step);

SN_END_DECLARATIONS

#endif
