/* Normalization. `weight` and `bias` are optional, and scale and shift the result. Halves are computed in f32. The
 * result has the dtype of `x`; under autocast, that of all but batch norm is f32 if `x` is a half. */
#ifndef SINTER_NORM_H
#define SINTER_NORM_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* (x - mean) / sqrt(variance + epsilon) along the last axis. PyTorch's default epsilon is 1e-5, for those below too. */
sn_tensor *sn_layer_norm(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, double epsilon);
/* x / sqrt(mean(x * x) + epsilon) along the last axis. */
sn_tensor *sn_rms_norm(sn_tensor *x, sn_tensor *weight, double epsilon);
/* Normalizes each of the `groups` of channels in each sample of [batch, channels, ...]. The parameters are [channels].
 */
sn_tensor *sn_group_norm(sn_tensor *x, int64_t groups, sn_tensor *weight, sn_tensor *bias, double epsilon);
/* The same with a group for each channel. */
sn_tensor *sn_instance_norm(sn_tensor *x, sn_tensor *weight, sn_tensor *bias, double epsilon);
/* Normalizes each channel of [batch, channels, ...]. With `training` it uses the batch's statistics, and assigns
 * (1 - momentum) * running + momentum * batch to the running ones, if given; PyTorch's default momentum is 0.1.
 * Without, it uses the running ones. */
sn_tensor *sn_batch_norm(sn_tensor *x, sn_tensor *running_mean, sn_tensor *running_variance, sn_tensor *weight,
                         sn_tensor *bias, bool training, double momentum, double epsilon);
/* x / max(its Euclidean length along `axis`, epsilon). PyTorch's default epsilon is 1e-12. */
sn_tensor *sn_normalize(sn_tensor *x, int axis, double epsilon);
/* The cosine of the angle between `a` and `b`, which broadcast, along `axis`. PyTorch's default epsilon is 1e-8. */
sn_tensor *sn_cosine_similarity(sn_tensor *a, sn_tensor *b, int axis, double epsilon);

SN_END_DECLARATIONS

#endif
