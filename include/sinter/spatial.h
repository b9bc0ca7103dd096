/* Convolution, pooling and resizing of [batch, channels, spatial...] tensors with 1 to 3 spatial axes. A list of sizes
 * has one entry for each spatial axis, or one for all; in an option, an empty list gives the default. */
#ifndef SINTER_SPATIAL_H
#define SINTER_SPATIAL_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct {
  sn_dims stride;         /* default 1 */
  sn_dims padding;        /* zeros on both sides; default 0 */
  sn_dims dilation;       /* default 1 */
  int groups;             /* default 1 */
  bool same_padding;      /* sn_conv with stride 1 only: pads so that the sizes stay, with the odd zero at the end */
  sn_dims output_padding; /* sn_conv_transpose only: added to the result's sizes; below the stride or the dilation */
  uint64_t reserved[8];
} sn_conv_options;

/* Cross-correlation with `weight` [out, in / groups, window...], plus the optional `bias` [out]. The batch axis may be
 * left out. Each size becomes (size + 2 * padding - dilation * (window - 1) - 1) / stride + 1. */
sn_tensor *sn_conv(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, const sn_conv_options *options);
/* The transpose of sn_conv, with `weight` [in, out / groups, window...]. Each size becomes
 * (size - 1) * stride - 2 * padding + dilation * (window - 1) + output_padding + 1. */
sn_tensor *sn_conv_transpose(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, const sn_conv_options *options);

typedef struct {
  sn_dims stride;       /* default: the window */
  sn_dims padding;      /* on both sides, at most half the window; default 0 */
  sn_dims dilation;     /* max pooling only; default 1 */
  bool ceil_mode;       /* keeps a last window that overhangs the end */
  bool exclude_padding; /* average pooling only: divides by the number of real elements in the window */
  uint64_t reserved[8];
} sn_pool_options;

/* The greatest element of each window. The first of equal ones gets the gradient. */
sn_tensor *sn_max_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options);
/* The mean of each window. */
sn_tensor *sn_avg_pool(sn_tensor *x, sn_dims window, const sn_pool_options *options);
/* Pool to the spatial `sizes`: window i of n spans floor(i * size / n) up to ceil((i + 1) * size / n). */
sn_tensor *sn_adaptive_max_pool(sn_tensor *x, sn_dims sizes);
sn_tensor *sn_adaptive_avg_pool(sn_tensor *x, sn_dims sizes);

/* These also set `*indices` (optional), to the error on failure. It holds each maximum's row-major position among the
 * spatial elements of its channel, as SN_I64. */
sn_tensor *sn_max_pool_with_indices(sn_tensor *x, sn_dims window, const sn_pool_options *options, sn_tensor **indices);
sn_tensor *sn_adaptive_max_pool_with_indices(sn_tensor *x, sn_dims sizes, sn_tensor **indices);
/* Zeros of the spatial `sizes`, with each element of `x` at the position that `indices`, of the same shape, gives it.
 * Of elements with one position any may stay, and all get its gradient. A position out of range is an SN_ERROR_INDEX
 * when the result is read. */
sn_tensor *sn_max_unpool(sn_tensor *x, sn_tensor *indices, sn_dims sizes);

typedef enum {
  SN_RESIZE_NEAREST,       /* element i is element floor(i * ratio), where the ratio is old size / new size */
  SN_RESIZE_NEAREST_EXACT, /* element floor((i + 0.5) * ratio), which does not shift the picture */
  SN_RESIZE_LINEAR,        /* linear, bilinear or trilinear */
  SN_RESIZE_CUBIC,         /* may overshoot the range of x */
  SN_RESIZE_AREA           /* as sn_adaptive_avg_pool */
} sn_resize_mode;

typedef struct {
  sn_resize_mode mode;
  sn_dims sizes; /* the spatial sizes of the result, or else */
  /* what they are multiplied by, and then rounded down: one number for each axis, or the first for all. The ratio is
   * then 1 / factor. */
  double factors[3];
  bool align_corners; /* linear and cubic: the centres of the corner elements stay in place, not their outer edges */
  bool antialias;     /* linear and cubic, without align_corners: Pillow's filters, which widen as an axis shrinks */
  uint64_t reserved[4];
} sn_resize_options;

/* PyTorch's interpolate. The nearest modes take any dtype, and the others floats. An axis that keeps its size is left
 * as it is. */
sn_tensor *sn_resize(sn_tensor *x, const sn_resize_options *options);
/* Short forms for two of its modes. */
sn_tensor *sn_resize_nearest(sn_tensor *x, sn_dims sizes);
sn_tensor *sn_resize_linear(sn_tensor *x, sn_dims sizes, bool align_corners);

SN_END_DECLARATIONS

#endif
