/* Warping, patches and boxes, for [batch, channels, spatial...] tensors. Lists of sizes are as in spatial.h. Halves are
 * computed in f32. */
#ifndef SINTER_VISION_H
#define SINTER_VISION_H

#include <sinter/spatial.h>

SN_BEGIN_DECLARATIONS

/* What a point outside the picture reads. */
typedef enum { SN_OUTSIDE_ZEROS, SN_OUTSIDE_BORDER, SN_OUTSIDE_REFLECTION } sn_outside;
typedef enum { SN_SAMPLE_LINEAR, SN_SAMPLE_NEAREST, SN_SAMPLE_CUBIC } sn_sample_mode;

typedef struct {
  sn_sample_mode mode;
  sn_outside outside;
  bool align_corners; /* -1 and 1 are the centres of the corner elements, not their outer edges */
  uint64_t reserved[4];
} sn_grid_sample_options;

/* Reads `x`, which has n spatial axes, at the points of `grid` [batch, n sizes..., n], and gives [batch, channels,
 * sizes...] in the dtype of `x`. A point lists its coordinates from the last axis to the first, as (x, y), each from -1
 * to 1 across the picture. One that is NaN gives NaN. Both tensors take gradients. */
sn_tensor *sn_grid_sample(sn_tensor *x, sn_tensor *grid, const sn_grid_sample_options *options);
/* The grid of the spatial `sizes` for the affine maps `theta` [batch, n, n + 1], which take a point of the result to
 * the point that it reads. */
sn_tensor *sn_affine_grid(sn_tensor *theta, sn_dims sizes, bool align_corners);

typedef struct {
  sn_dims stride;   /* default 1 */
  sn_dims padding;  /* zeros on both sides; default 0 */
  sn_dims dilation; /* default 1 */
  uint64_t reserved[4];
} sn_patch_options;

/* PyTorch's functional.unfold: [batch, channels * the window's elements, windows], with a column for each place where
 * sn_conv would put the window. */
sn_tensor *sn_im2col(sn_tensor *x, sn_dims window, const sn_patch_options *options);
/* Its transpose, PyTorch's fold: adds the columns into [batch, channels, sizes...]. `sizes` lists every spatial axis.
 */
sn_tensor *sn_col2im(sn_tensor *columns, sn_dims sizes, sn_dims window, const sn_patch_options *options);

/* [..., channels * factor * factor, height, width] to [..., channels, height * factor, width * factor], and back. */
sn_tensor *sn_pixel_shuffle(sn_tensor *x, int64_t factor);
sn_tensor *sn_pixel_unshuffle(sn_tensor *x, int64_t factor);

/* Non-maximum suppression of `boxes` [count, 4], each (x1, y1, x2, y2), with `scores` [count]. Going from the highest
 * score down, it drops a box whose intersection over union with one that it kept is above `threshold`. Gives the SN_I64
 * indices of the rest in that order. It reads the boxes and chooses on the host, in time count * kept. */
sn_tensor *sn_nms(sn_tensor *boxes, sn_tensor *scores, double threshold);
/* The same, but a box suppresses only those with the same integer in `groups` [count], such as their class. */
sn_tensor *sn_batched_nms(sn_tensor *boxes, sn_tensor *scores, sn_tensor *groups, double threshold);

typedef struct {
  double scale; /* from the boxes' coordinates to those of x; default 1 */
  /* The points along each axis of a bin, up to 1024. By default a box gets as many as its bins are long, rounded up.
   * That reads the boxes, and each then costs as much as the largest. */
  int64_t samples;
  bool aligned; /* pixel i spans i to i + 1, as in Detectron2; otherwise its centre is i, and boxes are at least 1 wide
                 */
  uint64_t reserved[4];
} sn_roi_align_options;

/* Cuts each of `boxes` [count, 5], (sample, x1, y1, x2, y2), out of x [batch, channels, height, width], as `sizes` bins
 * that each average bilinear samples: [count, channels, sizes...]. The boxes take no gradient. A sample out of range or
 * a coordinate that is not finite is an SN_ERROR_INDEX, at the latest when the result is read. */
sn_tensor *sn_roi_align(sn_tensor *x, sn_tensor *boxes, sn_dims sizes, const sn_roi_align_options *options);

SN_END_DECLARATIONS

#endif
