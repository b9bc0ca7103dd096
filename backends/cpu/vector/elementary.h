/* exp, log, tanh and erf of f32 vectors. No lane's result depends on its neighbours. The
 * polynomials are minimax fits; tests/backends/test_accuracy.c holds each function to its bound in ULP. */
#ifndef SINTER_CPU_ELEMENTARY_H
#define SINTER_CPU_ELEMENTARY_H

#include "cpu/vector/tile.h"

/* ln 2 in two parts, the first with so few bits that its product with an exponent is exact. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)
/* Adding this rounds to a whole number, which is then in the sum's low bits. */
#define ROUNDER 0x1.8p23F

/* The coefficients begin with that of the highest power. */
SIMD_INLINE vf32 horner(vf32 x, const f32 *coefficients, int count) {
  vf32 sum = splat_f32(coefficients[0]);
  UNROLLED for (int i = 1; i < count; i++) sum = fma_f32(sum, x, splat_f32(coefficients[i]));
  return sum;
}
#define POLYNOMIAL(x, ...) horner(x, (const f32[]){__VA_ARGS__}, sizeof((const f32[]){__VA_ARGS__}) / sizeof(f32))

SIMD_INLINE vf32 with_sign_of(vf32 magnitude, vf32 x) { return (vf32)((vu32)magnitude | ((vu32)x & 0x80000000U)); }

/* exp(x) = 2^n * (1 + fraction). The low bits of `biased` are n + bias. */
typedef struct {
  vf32 fraction;
  vu32 biased;
} exponential;

SIMD_INLINE exponential split_exponential(vf32 x, f32 bias) {
  vf32 rounded = fma_f32(x, splat_f32(1.44269502F), splat_f32(ROUNDER + bias)), n = rounded - (ROUNDER + bias);
  vf32 r = fma_f32(n, splat_f32(-LN2_LOW), fma_f32(n, splat_f32(-LN2_HIGH), x));
  vf32 tail = POLYNOMIAL(r, 0.00138706749F, 0.00836626533F, 0.0416674353F, 0.166665465F, 0.49999997F);
  return (exponential){fma_f32(tail, r * r, r), (vu32)rounded};
}

SIMD_INLINE vf32 exp_f32(vf32 x) {
  /* Far from the ends of the range, scaling is exact, so one step gives the same bits as the two below. */
  if (__builtin_expect(!any_lane(((vi32)abs_f32(x) > (vi32)splat_f32(64))), 1)) {
    exponential parts = split_exponential(x, 127);
    vf32 scale = (vf32)(parts.biased << 23);
    return fma_f32(parts.fraction, scale, scale);
  }
  /* 2^n is applied in two halves, which reach the subnormals. At the lower limit both are 0, and nothing underflows. */
  exponential parts = split_exponential(greater_f32(splat_f32(-176), lesser_f32(splat_f32(89), x)), 254);
  vu32 half = parts.biased >> 1;
  vf32 scale = (vf32)(half << 23);
  return fma_f32(parts.fraction, scale, scale) * (vf32)((parts.biased - half) << 23);
}

/* tanh x = t / (t + 2), where t = exp(2x) - 1 */
SIMD_INLINE vf32 tanh_f32(vf32 x) {
  vf32 magnitude = lesser_f32(splat_f32(10), abs_f32(x));
  exponential parts = split_exponential(magnitude + magnitude, 127);
  vf32 scale = (vf32)(parts.biased << 23), t = fma_f32(parts.fraction, scale, scale - 1);
  return with_sign_of(t / (t + 2), x);
}

/* x = 2^n * (1 + f), with 1 + f between the roots of 1/2 and of 2 */
SIMD_INLINE vf32 log_f32(vf32 x) {
  const u32 root_half = 0x3f3504f3U;
  vi32 subnormal = x < 0x1p-126F;
  vu32 shifted = (vu32)select_f32(subnormal, x * 0x1p23F, x) - root_half;
  vf32 n = __builtin_convertvector(((vi32)shifted >> 23) - (subnormal & 23), vf32);
  vf32 f = (vf32)((shifted & 0x7fffffU) + root_half) - 1;
  vf32 tail = POLYNOMIAL(f, -0.0763854906F, 0.12764892F, -0.131601483F, 0.142012626F, -0.166233167F, 0.200012505F,
                         -0.250008225F, 0.333333313F, -0.5F);
  vf32 result = fma_f32(n, splat_f32(LN2_HIGH), fma_f32(tail, f * f, n * LN2_LOW) + f);
  vf32 special = select_f32(x == 0, splat_f32(-INFINITY), select_f32(x < 0, splat_f32(NAN), x));
  return select_f32((x > 0) & (x < INFINITY), result, special);
}

/* Below 1 an odd polynomial; above, 1 - exp(a polynomial). */
SIMD_INLINE vf32 erf_f32(vf32 x) {
  vf32 magnitude = lesser_f32(splat_f32(4), abs_f32(x));
  vf32 excess = POLYNOMIAL(magnitude * magnitude, -0.000563121634F, 0.00491748378F, -0.0267112274F, 0.112801753F,
                           -0.37612325F, 0.128379121F);
  exponential parts = split_exponential(POLYNOMIAL(magnitude - 1, -0.00115696806F, 0.00904631894F, -0.0410471484F,
                                                   -0.843218088F, -2.63895988F, -1.84960556F),
                                        127);
  vf32 scale = (vf32)(parts.biased << 23), large = 1 - fma_f32(parts.fraction, scale, scale);
  return with_sign_of(select_f32(magnitude >= 1, large, fma_f32(magnitude, excess, magnitude)), x);
}

#endif
