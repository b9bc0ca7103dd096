/* Draws from further distributions, with the generators of random.h. No gradient flows through a draw. A tensor of
 * parameters that no distribution has is an SN_ERROR_INDEX when the result is read. */
#ifndef SINTER_DISTRIBUTIONS_H
#define SINTER_DISTRIBUTIONS_H

#include <sinter/random.h>

SN_BEGIN_DECLARATIONS

/* `count` SN_I64 positions on the last axis, which gets that size, drawn in proportion to the float `weights`. These
 * are not logits: they are finite and not negative, with any sum. Without `replacement` no position comes twice, so
 * each row needs `count` positive weights. */
sn_tensor *sn_multinomial(sn_tensor *weights, int64_t count, bool replacement, sn_generator *generator);

/* These take a float parameter for each element, and give its shape and dtype. For more draws, sn_expand it. */

/* From the gamma distribution of scale 1. No draw is below the dtype's least normal number. */
sn_tensor *sn_standard_gamma(sn_tensor *concentration, sn_generator *generator);
/* From the beta distribution, strictly between 0 and 1. `a` and `b` have one dtype, and broadcast. */
sn_tensor *sn_beta(sn_tensor *a, sn_tensor *b, sn_generator *generator);
/* Counts from the Poisson distribution. A rate may be 0. */
sn_tensor *sn_poisson(sn_tensor *rates, sn_generator *generator);

/* Floats from the part of a normal distribution from `low` to `high`. These are values, not multiples of the deviation.
 * They may be infinite, and the nearer may lie up to 10^15 deviations from the mean. */
sn_tensor *sn_truncated_normal(sn_device *device, sn_dims shape, double mean, double deviation, double low, double high,
                               sn_dtype dtype, sn_generator *generator);

SN_END_DECLARATIONS

#endif
