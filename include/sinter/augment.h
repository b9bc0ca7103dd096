/* Augmentation of a whole batch on its device. Each sample gets its own draws, so the ops fuse and a step keeps its
 * plan. A NULL generator is the default one, which checkpoints restore. */
#ifndef SINTER_AUGMENT_H
#define SINTER_AUGMENT_H

#include <sinter/random.h>

SN_BEGIN_DECLARATIONS

/* Cuts a window of the spatial `sizes` out of each sample of [batch, channels, spatial...], at any place with the same
 * chance, after adding `padding` zeros on every side. Takes any dtype. */
sn_tensor *sn_random_crop(sn_tensor *x, sn_dims sizes, int64_t padding, sn_generator *generator);
/* Reverses each sample of [batch, ...] along `axis` with `probability`. Axis -1 mirrors a picture. Takes any dtype. */
sn_tensor *sn_random_flip(sn_tensor *x, int axis, double probability, sn_generator *generator);

/* Each amount a, from 0 to 1, gives factors drawn evenly from 1 - a to 1 + a. */
typedef struct {
  double brightness; /* scales the distance from black */
  double contrast;   /* from the picture's mean grey */
  double saturation; /* from each pixel's grey */
  uint64_t reserved[4];
} sn_color_jitter_options;

/* Changes float pictures [batch, 1 or 3, height, width] of values from 0 to 1, in the order of the options, and clamps
 * them to that range after each change. So call it before you normalize: a value more than 0.25 outside the range is an
 * SN_ERROR_INDEX when the result is read. */
sn_tensor *sn_color_jitter(sn_tensor *x, const sn_color_jitter_options *options, sn_generator *generator);

/* Mixup (Zhang et al.): share * sample i + (1 - share) * sample i - 1 of the floats [batch, ...], where the first
 * sample follows the last. `shares` is [batch], or has rank 0. Call it with the same shares on the inputs and on their
 * one-hot targets. The paper draws them from Beta(alpha, alpha), which for an alpha of 1 is sn_uniform. */
sn_tensor *sn_mixup(sn_tensor *x, sn_tensor *shares);

SN_END_DECLARATIONS

#endif
