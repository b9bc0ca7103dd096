/* Element-wise ops. Operands broadcast and dtypes promote as in PyTorch.
 *
 * In the scalar forms a whole number keeps an integer dtype (bool becomes SN_I64), and any other makes it SN_F32. The
 * number is given to the kernel at run time, so a new one costs nothing. */
#ifndef SINTER_ELEMENTWISE_H
#define SINTER_ELEMENTWISE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* The C functions of these names. Integers and bool give SN_F32. */
sn_tensor *sn_sqrt(sn_tensor *x);
sn_tensor *sn_exp(sn_tensor *x);
sn_tensor *sn_expm1(sn_tensor *x);
sn_tensor *sn_log(sn_tensor *x);
sn_tensor *sn_log2(sn_tensor *x);
sn_tensor *sn_log10(sn_tensor *x);
sn_tensor *sn_log1p(sn_tensor *x);
sn_tensor *sn_sin(sn_tensor *x);
sn_tensor *sn_cos(sn_tensor *x);
sn_tensor *sn_tan(sn_tensor *x);
sn_tensor *sn_asin(sn_tensor *x);
sn_tensor *sn_acos(sn_tensor *x);
sn_tensor *sn_atan(sn_tensor *x);
sn_tensor *sn_sinh(sn_tensor *x);
sn_tensor *sn_cosh(sn_tensor *x);
sn_tensor *sn_tanh(sn_tensor *x);
sn_tensor *sn_asinh(sn_tensor *x);
sn_tensor *sn_acosh(sn_tensor *x);
sn_tensor *sn_atanh(sn_tensor *x);
sn_tensor *sn_erf(sn_tensor *x);
sn_tensor *sn_atan2(sn_tensor *a, sn_tensor *b);
/* 1 / x, 1 / sqrt(x) and 1 / (1 + exp(-x)). Integers and bool give SN_F32. */
sn_tensor *sn_reciprocal(sn_tensor *x);
sn_tensor *sn_rsqrt(sn_tensor *x);
sn_tensor *sn_sigmoid(sn_tensor *x);

/* -x, |x|, x * x, and -1, 0 or 1 (0 for NaN). They keep the dtype. */
sn_tensor *sn_neg(sn_tensor *x);
sn_tensor *sn_abs(sn_tensor *x);
sn_tensor *sn_square(sn_tensor *x);
sn_tensor *sn_sign(sn_tensor *x);
/* To a whole number, in the same dtype. sn_round takes a half to the even neighbour. */
sn_tensor *sn_round(sn_tensor *x);
sn_tensor *sn_floor(sn_tensor *x);
sn_tensor *sn_ceil(sn_tensor *x);
sn_tensor *sn_trunc(sn_tensor *x);

/* Arithmetic. Integers wrap; on bool, add is "or" and mul is "and". sn_div is true division: integers give SN_F32. */
sn_tensor *sn_add(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_sub(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_mul(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_div(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_pow(sn_tensor *a, sn_tensor *b);
/* floor(a / b); the remainder with the sign of b; the remainder with the sign of a. An integer over 0 gives 0. */
sn_tensor *sn_floor_div(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_remainder(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_fmod(sn_tensor *a, sn_tensor *b);
/* NaN if either is. Equal operands share the gradient. */
sn_tensor *sn_maximum(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_minimum(sn_tensor *a, sn_tensor *b);

/* The same with a number on the right. */
sn_tensor *sn_add_scalar(sn_tensor *a, double b);
sn_tensor *sn_sub_scalar(sn_tensor *a, double b);
sn_tensor *sn_mul_scalar(sn_tensor *a, double b);
sn_tensor *sn_div_scalar(sn_tensor *a, double b);
sn_tensor *sn_pow_scalar(sn_tensor *a, double b);
sn_tensor *sn_floor_div_scalar(sn_tensor *a, double b);
sn_tensor *sn_remainder_scalar(sn_tensor *a, double b);
sn_tensor *sn_fmod_scalar(sn_tensor *a, double b);
sn_tensor *sn_maximum_scalar(sn_tensor *a, double b);
sn_tensor *sn_minimum_scalar(sn_tensor *a, double b);
/* With a number on the left: a - b, a / b and a to the power b. */
sn_tensor *sn_scalar_sub(double a, sn_tensor *b);
sn_tensor *sn_scalar_div(double a, sn_tensor *b);
sn_tensor *sn_scalar_pow(double a, sn_tensor *b);

/* a + weight * (b - a) for floats, exact at both ends. */
sn_tensor *sn_lerp(sn_tensor *a, sn_tensor *b, sn_tensor *weight);
sn_tensor *sn_lerp_scalar(sn_tensor *a, sn_tensor *b, double weight);

/* min(max(x, low), high); -INFINITY and INFINITY stand for no bound. The gradient passes at the bounds too. */
sn_tensor *sn_clamp(sn_tensor *x, double low, double high);
sn_tensor *sn_clamp_min(sn_tensor *x, double low);
sn_tensor *sn_clamp_max(sn_tensor *x, double high);
/* One of the bounds may be NULL. */
sn_tensor *sn_clamp_tensor(sn_tensor *x, sn_tensor *low, sn_tensor *high);

/* Comparisons give SN_BOOL. */
sn_tensor *sn_equal(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_not_equal(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_less(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_less_equal(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_greater(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_greater_equal(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_equal_scalar(sn_tensor *a, double b);
sn_tensor *sn_not_equal_scalar(sn_tensor *a, double b);
sn_tensor *sn_less_scalar(sn_tensor *a, double b);
sn_tensor *sn_less_equal_scalar(sn_tensor *a, double b);
sn_tensor *sn_greater_scalar(sn_tensor *a, double b);
sn_tensor *sn_greater_equal_scalar(sn_tensor *a, double b);
sn_tensor *sn_isnan(sn_tensor *x);
sn_tensor *sn_isinf(sn_tensor *x);
sn_tensor *sn_isfinite(sn_tensor *x);
/* a == b, or both are finite and |a - b| <= absolute + relative * |b|; with `equal_nan`, or both are NaN. */
sn_tensor *sn_isclose(sn_tensor *a, sn_tensor *b, double relative, double absolute, bool equal_nan);

/* Any dtype, with nonzero as true; they give SN_BOOL. */
sn_tensor *sn_logical_not(sn_tensor *x);
sn_tensor *sn_logical_and(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_logical_or(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_logical_xor(sn_tensor *a, sn_tensor *b);

/* Integers and bool. */
sn_tensor *sn_bitwise_not(sn_tensor *x);
sn_tensor *sn_bitwise_and(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_bitwise_or(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_bitwise_xor(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_bitwise_and_scalar(sn_tensor *a, double b);
sn_tensor *sn_bitwise_or_scalar(sn_tensor *a, double b);
sn_tensor *sn_bitwise_xor_scalar(sn_tensor *a, double b);
/* Integers. A right shift keeps the sign; a count that is negative or past the width shifts every bit out. */
sn_tensor *sn_shift_left(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_shift_right(sn_tensor *a, sn_tensor *b);
sn_tensor *sn_shift_left_scalar(sn_tensor *a, double b);
sn_tensor *sn_shift_right_scalar(sn_tensor *a, double b);

/* a where the SN_BOOL `condition` holds, else b. */
sn_tensor *sn_where(sn_tensor *condition, sn_tensor *a, sn_tensor *b);
/* x with `value` where the SN_BOOL `mask`, which broadcasts to it, holds. Keeps the dtype. */
sn_tensor *sn_masked_fill(sn_tensor *x, sn_tensor *mask, double value);

SN_END_DECLARATIONS

#endif
