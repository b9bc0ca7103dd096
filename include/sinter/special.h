/* Special functions, sums of exponentials and distances. Operands broadcast and promote as in elementwise.h, integers
 * give SN_F32, and halves are computed in f32. */
#ifndef SINTER_SPECIAL_H
#define SINTER_SPECIAL_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* log |gamma(x)|, which is infinite at 0, -1, -2, ... */
sn_tensor *sn_lgamma(sn_tensor *x);
/* Its derivative: -infinity at 0, and NaN at -1, -2, ... */
sn_tensor *sn_digamma(sn_tensor *x);
/* 1 - erf(x), accurate also where that is tiny. */
sn_tensor *sn_erfc(sn_tensor *x);
/* The inverse of erf: infinite at -1 and 1, and NaN beyond them. */
sn_tensor *sn_erfinv(sn_tensor *x);

/* log(exp(a) + exp(b)), without overflow. Equal infinities share the gradient. */
sn_tensor *sn_logaddexp(sn_tensor *a, sn_tensor *b);
/* log(cumsum(exp(x))) along `axis`, without overflow or underflow. An element of -infinity gets a gradient of 0. */
sn_tensor *sn_logcumsumexp(sn_tensor *x, int axis);
/* x * log(y), but 0 where x is 0 and y is not NaN. */
sn_tensor *sn_xlogy(sn_tensor *x, sn_tensor *y);

/* x with these numbers in place of NaN, infinity and -infinity; it keeps any dtype. A finite number that is too large
 * for the dtype becomes its largest, so 0, DBL_MAX and -DBL_MAX are PyTorch's defaults. */
sn_tensor *sn_nan_to_num(sn_tensor *x, double nan, double positive_infinity, double negative_infinity);

/* [..., m, n]: the distance from each row of `a` [..., m, width] to each of `b` [..., n, width], by the norm of an
 * `order` from 0 to INFINITY. For floats of one dtype; the leading axes broadcast. A distance of 0 has a gradient of 0.
 */
sn_tensor *sn_cdist(sn_tensor *a, sn_tensor *b, double order);

SN_END_DECLARATIONS

#endif
