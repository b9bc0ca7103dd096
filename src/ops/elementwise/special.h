/* What the special functions offer other ops. The tensors are f32 or f64. */
#ifndef SINTER_OPS_SPECIAL_H
#define SINTER_OPS_SPECIAL_H

#include "ops/record/compose.h"

/* The z >= 0 at which log(erfc(z)) is `logarithm`, which is finite. It reaches tails where erfc itself underflows. */
sn_tensor *inverse_log_erfc(sn_tensor *logarithm);
/* lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), to the dtype's precision from 8 up. */
sn_tensor *stirling_remainder(sn_tensor *x);

#endif
