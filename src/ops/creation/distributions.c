/* Gamma, beta, Poisson and truncated normal draws. A graph cannot loop until a candidate is accepted, so each element
 * tries a fixed number of them, enough that all fail less than once in 10^9 draws. */
#include "ops/creation/random.h"
#include "ops/elementwise/formula.h"
#include "ops/elementwise/special.h"

#include <float.h>
#include <math.h>

/* Further random bits, independent of `bits` and of those for another `number`. */
static sn_tensor *more_bits(sn_tensor *bits, int number) { return apply_constant(OP_RANDOM, bits, number); }

/* Whether the candidate that `bits` make is accepted. */
typedef sn_tensor *acceptance(sn_tensor *bits, sn_tensor *parameter);

/* For vectors: the bits of each element's first accepted candidate. The caller makes the candidate again from them,
 * which lets the tries be one reduction that stores none. */
static sn_tensor *accepted_bits(sn_tensor *bits, sn_tensor *parameter, acceptance *accepts, int tries) {
  if (tensor_failed(bits)) return bits;
  sn_tensor *numbers = as_dtype(positions_along(sn_device_of(bits), 2, 0, tries), SN_U64);
  sn_tensor *first = sn_argmax(accepts(apply_binary(OP_RANDOM, bits, numbers), parameter), 0, false);
  return apply_binary(OP_RANDOM, bits, as_dtype(first, SN_U64));
}

static sn_tensor *as_vector(sn_tensor *x) { return as_shape(widened(x), SN_DIMS(sn_element_count(x))); }

/* Marsaglia and Tsang's method for a shape d + 1/3 >= 1 offers d (1 + e)^3, where e is a normal over sqrt(9 d). */
static sn_tensor *gamma_offset(sn_tensor *bits, sn_tensor *d) {
  return sn_div(standard_normal(bits, sn_dtype_of(d)), times(sn_sqrt(d), 3));
}

/* The chance has the logarithm 3 d (log(1 + e) - e + e^2 / 2 - e^3 / 3), and is 95% or more on average. Near 0 the
 * bracket is its series, in which nothing cancels. Below -1 it is NaN, and so refuses. */
static sn_tensor *gamma_accepts(sn_tensor *bits, sn_tensor *d) {
  sn_tensor *e = gamma_offset(bits, d), *square = sn_square(e);
  sn_tensor *direct = sn_add(sn_sub(sn_log1p(e), e), sn_mul(square, plus(over(e, -3), 0.5)));
  sn_tensor *series = sn_mul(sn_square(square), plus(over(e, 5), -0.25));
  sn_tensor *chance = sn_mul(d, times(apply_where(apply_constant(OP_LESS, square, 1e-4), series, direct), 3));
  return sn_less(sn_log(open_fraction(more_bits(bits, 0), sn_dtype_of(d))), chance);
}

/* A draw is base * exp(exponent). A shape below 1 is drawn with one more, and scaled by a uniform to the power 1 /
 * shape, which can be too small for any float. */
typedef struct {
  sn_tensor *base, *exponent;
} gamma_draw;

static gamma_draw draw_gamma(sn_tensor *shape, sn_generator *generator) {
  if (tensor_failed(shape)) return (gamma_draw){shape, shape};
  enum { TRIES = 8 };
  sn_tensor *bits = random_bits(sn_device_of(shape), sn_shape(shape), generator);
  sn_tensor *small = apply_constant(OP_LESS, shape, 1), *d = plus(apply_where(small, plus(shape, 1), shape), -1.0 / 3);
  sn_tensor *root = sn_abs(plus(gamma_offset(accepted_bits(bits, d, gamma_accepts, TRIES), d), 1));
  sn_tensor *exponent = sn_div(sn_log(open_fraction(more_bits(bits, TRIES), sn_dtype_of(shape))), shape);
  return (gamma_draw){sn_mul(d, sn_pow_scalar(root, 3)),
                      only_where(small, apply_constant(OP_MAXIMUM, exponent, -FLT_MAX))};
}

static sn_tensor *is_positive_number(sn_tensor *x) { return sn_logical_and(sn_greater_scalar(x, 0), sn_isfinite(x)); }

/* The least normal number keeps the logarithm of a draw finite. */
static sn_tensor *above_zero(sn_tensor *x) {
  sn_dtype dtype = sn_dtype_of(x);
  return apply_constant(OP_MAXIMUM, x, dtype == SN_F64 ? DBL_MIN : dtype == SN_F16 ? 0x1p-14 : FLT_MIN);
}

sn_tensor *sn_standard_gamma(sn_tensor *concentration, sn_generator *generator) {
  op_call call = OP_CALL("standard_gamma", concentration);
  if (!op_begin_with_rule(&call) || !check_float(call.name, concentration)) return op_failed(&call);
  gamma_draw draw = draw_gamma(as_vector(concentration), generator);
  sn_tensor *x = above_zero(as_dtype(sn_mul(draw.base, sn_exp(draw.exponent)), sn_dtype_of(concentration)));
  return op_end(&call, sn_require(as_shape(x, sn_shape(concentration)), is_positive_number(concentration),
                                  "standard_gamma: a concentration is not positive and finite"));
}

/* x / (x + y) of two gamma draws, by way of the logarithm of their ratio. */
sn_tensor *sn_beta(sn_tensor *a, sn_tensor *b, sn_generator *generator) {
  op_call call = OP_CALL("beta", a, b);
  sn_dims shape;
  if (!op_begin_with_rule(&call) || !check_float(call.name, a) || !check_same_dtype(call.name, a, b) ||
      !check_broadcast(call.name, call.inputs, 2, &shape))
    return op_failed(&call);
  sn_dtype dtype = sn_dtype_of(a);
  gamma_draw x = draw_gamma(as_vector(broadcast_to(a, shape)), generator);
  gamma_draw y = draw_gamma(as_vector(broadcast_to(b, shape)), generator);
  sn_tensor *share = sn_sigmoid(sn_add(sn_log(sn_div(x.base, y.base)), sn_sub(x.exponent, y.exponent)));
  share = apply_constant(OP_MINIMUM, above_zero(as_dtype(share, dtype)), value_below(1, dtype));
  return op_end(&call, sn_require(as_shape(share, shape), sn_logical_and(is_positive_number(a), is_positive_number(b)),
                                  "beta: a concentration is not positive and finite"));
}

enum { POISSON_SMALL = 10, POISSON_TERMS = 40, POISSON_TRIES = 16 };

/* Counts the upper tails that exceed a uniform. Summed from the far end they keep their digits, where a running sum
 * from 0 would stall just short of 1. */
static sn_tensor *poisson_by_inversion(sn_tensor *bits, sn_tensor *rate) {
  sn_tensor *u = open_fraction(bits, sn_dtype_of(rate)), *chances[POISSON_TERMS + 1] = {sn_exp(sn_neg(rate))};
  for (int k = 1; k <= POISSON_TERMS; k++) chances[k] = sn_mul(chances[k - 1], times(rate, 1.0 / k));
  sn_tensor *tail = constant_like(rate, 0), *count = tail;
  for (int k = POISSON_TERMS; k > 0; k--) {
    tail = sn_add(tail, chances[k]);
    count = sn_add(count, as_dtype(sn_less(u, tail), sn_dtype_of(rate)));
  }
  return count;
}

typedef struct {
  sn_tensor *excess; /* the count less floor(rate), which stays exact where the count itself is rounded */
  sn_tensor *hat;    /* a bound on the count's probability */
} poisson_candidate;

/* Hoermann's transformed rejection, with the constants of his paper, for a rate of 10 or more. */
static poisson_candidate offer_poisson(sn_tensor *bits, sn_tensor *rate) {
  sn_tensor *b = plus(times(sn_sqrt(rate), 2.53), 0.931), *a = plus(times(b, 0.02483), -0.059);
  sn_tensor *scale = plus(sn_div(constant_like(b, 1.1328), plus(b, -3.4)), 1.1239);
  sn_tensor *fraction = open_fraction(bits, sn_dtype_of(rate)), *margin = sn_minimum(fraction, one_minus(fraction));
  sn_tensor *spread = sn_mul(sn_add(sn_div(times(a, 2), margin), b), plus(fraction, -0.5));
  return (poisson_candidate){sn_floor(sn_add(spread, plus(sn_sub(rate, sn_floor(rate)), 0.43))),
                             sn_div(scale, sn_add(sn_div(a, sn_square(margin)), b))};
}

/* With count + 1 = n = rate (1 + e), Stirling's series gives the logarithm of the probability as
 * log(1 + e) - rate ((1 + e) log(1 + e) - e) - log(2 pi n) / 2 - remainder(n), where no large terms cancel. */
static sn_tensor *poisson_accepts(sn_tensor *bits, sn_tensor *rate) {
  poisson_candidate offer = offer_poisson(bits, rate);
  sn_tensor *next = plus(offer.excess, 1), *n = sn_add(sn_floor(rate), next);
  sn_tensor *e = sn_div(sn_sub(next, sn_sub(rate, sn_floor(rate))), rate), *growth = sn_log1p(e);
  sn_tensor *series = sn_mul(sn_square(e), plus(sn_mul(e, plus(over(e, 12), -1.0 / 6)), 0.5));
  sn_tensor *deviance =
      apply_where(apply_constant(OP_LESS, sn_abs(e), 0.01), series, sn_sub(sn_mul(plus(e, 1), growth), e));
  sn_tensor *rest = sn_add(times(plus(sn_log(n), log(2 * M_PI)), 0.5), stirling_remainder(n));
  sn_tensor *chance = sn_sub(sn_sub(growth, sn_mul(rate, deviance)), rest);
  /* The series diverges at n = 1. */
  chance = apply_where(apply_constant(OP_EQUAL, n, 1), sn_neg(rate), chance);
  sn_tensor *v = open_fraction(apply_constant(OP_SHIFT_LEFT, bits, 32), sn_dtype_of(rate));
  return sn_logical_and(sn_greater_scalar(n, 0), sn_less_equal(sn_log(sn_mul(v, offer.hat)), chance));
}

sn_tensor *sn_poisson(sn_tensor *rates, sn_generator *generator) {
  op_call call = OP_CALL("poisson", rates);
  if (!op_begin_with_rule(&call) || !check_float(call.name, rates)) return op_failed(&call);
  sn_tensor *rate = as_vector(rates), *bits = random_bits(call.device, SN_DIMS(sn_element_count(rates)), generator);
  sn_tensor *excess = offer_poisson(accepted_bits(bits, rate, poisson_accepts, POISSON_TRIES), rate).excess;
  sn_tensor *counts = apply_where(apply_constant(OP_LESS, rate, POISSON_SMALL), poisson_by_inversion(bits, rate),
                                  apply_constant(OP_MAXIMUM, sn_add(sn_floor(rate), excess), 0));
  sn_tensor *valid = sn_logical_and(sn_greater_equal_scalar(rates, 0), sn_isfinite(rates));
  return op_end(&call, sn_require(as_shape(as_dtype(counts, sn_dtype_of(rates)), sn_shape(rates)), valid,
                                  "poisson: a rate is negative or not finite"));
}

static double log_erfc(double z) {
  if (z < 25) return z < 0.5 ? log1p(-erf(z)) : log(erfc(z));
  double small = 0.5 / (z * z);
  return log1p(-small * (1 - 3 * small * (1 - 5 * small))) - z * z - log(z * sqrt(M_PI));
}

/* The part of a range that lies on one side of the mean, in units of sqrt(2) deviations. */
typedef struct {
  double start;          /* log_erfc of the end nearer to the mean */
  double inside, beyond; /* the shares of that tail within the range, and past it */
} normal_side;

static normal_side side_between(double near, double far) {
  double start = log_erfc(fmax(near, 0)), drop = far > 0 ? log_erfc(far) - start : 0;
  return (normal_side){start, -expm1(drop), exp(drop)};
}

static sn_tensor *either(sn_tensor *condition, sn_tensor *like, double a, double b) {
  return apply_where(condition, scalar_like(like, a), scalar_like(like, b));
}

/* Picks a side of the mean, and inverts the logarithm of its tail, so a range far out costs no more and is as exact. */
static sn_tensor *normal_between(sn_tensor *bits, double low, double high, sn_dtype dtype) {
  normal_side up = side_between(low, high), down = side_between(-high, -low);
  double chance_of_up = low >= 0 ? 1 : high <= 0 ? 0 : up.inside / (up.inside + down.inside);
  sn_tensor *u = open_fraction(bits, dtype);
  sn_tensor *is_up = sn_less_scalar(open_fraction(more_bits(bits, 0), dtype), chance_of_up);
  sn_tensor *inside = either(is_up, u, up.inside, down.inside), *passed = sn_mul(one_minus(u), inside);
  sn_tensor *left = sn_add(either(is_up, u, up.beyond, down.beyond), sn_mul(u, inside));
  sn_tensor *drop = apply_where(apply_constant(OP_LESS, passed, 0.5), sn_log1p(sn_neg(passed)), sn_log(left));
  sn_tensor *z = inverse_log_erfc(sn_add(either(is_up, u, up.start, down.start), drop));
  return apply_where(is_up, z, sn_neg(z));
}

sn_tensor *sn_truncated_normal(sn_device *device, sn_dims shape, double mean, double deviation, double low, double high,
                               sn_dtype dtype, sn_generator *generator) {
  op_call call = {.name = "truncated_normal"};
  if (!op_begin(&call) || !check_creation(call.name, device, &shape, dtype) || !check_kind(call.name, dtype, ON_FLOAT))
    return op_failed(&call);
  double unit = deviation * M_SQRT2, from = (low - mean) / unit, to = (high - mean) / unit;
  /* The square of the nearer end must fit f32. */
  if (!isfinite(mean) || !isfinite(unit) || unit <= 0 || !(from <= to) || from > 1e15 || to < -1e15)
    return op_fail(&call, SN_ERROR_ARGUMENT,
                   "truncated_normal: cannot draw from %g to %g with mean %g and deviation %g", low, high, mean,
                   deviation);
  sn_tensor *z = normal_between(random_bits(device, shape, generator), from, to, dtype_for_arithmetic(dtype));
  sn_tensor *x = sn_add_scalar(sn_mul_scalar(z, unit), mean);
  return op_end(&call, as_dtype(sn_clamp(x, low, high), dtype));
}
