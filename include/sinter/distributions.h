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

SN_END_DECLARATIONS

#endif
