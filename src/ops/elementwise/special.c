/* The error and gamma functions, from arithmetic, logarithms and fitted polynomials, so that they need nothing of a
 * back end. Every branch is computed for every element, and a `where` picks. That is why each has a rule for its
 * gradient: a branch that was not picked may hold a NaN. */
#include "ops/elementwise/special.h"

#include "ops/elementwise/formula.h"
#include "ops/elementwise/special_fits.h"
#include "ops/record/composite.h"

#include <math.h>

static sn_tensor *below(sn_tensor *x, double limit) { return apply_constant(OP_LESS, x, limit); }
static bool is_double(sn_tensor *x) { return sn_dtype_of(x) == SN_F64; }

static sn_tensor *polynomial(sn_tensor *t, const double *terms, size_t count) {
  sn_tensor *sum = constant_like(t, terms[0]);
  for (size_t i = 1; i < count; i++) sum = plus(sn_mul(sum, t), terms[i]);
  return sum;
}

#define FITTED(name, t)                                                                                                \
  (is_double(t) ? polynomial(t, name##_F64, COUNT_OF(name##_F64)) : polynomial(t, name##_F32, COUNT_OF(name##_F32)))

/* exp(x^2) erfc(x), for a finite x >= 0. */
static sn_tensor *scaled_erfc(sn_tensor *x) {
  sn_tensor *t = sn_div(plus(x, -3), plus(x, 3));
  return sn_div(FITTED(SCALED_ERFC, t), plus(times(x, 2), 1));
}

/* exp would magnify the rounding of x^2, so x is split into a part of 12 bits, whose square is exact, and the rest.
 * From 28 up the result is 0 in f64 too. */
static sn_tensor *erfc_of(sn_tensor *x) {
  sn_tensor *size = apply_constant(OP_MINIMUM, sn_abs(x), 28), *coarse = times(sn_round(times(size, 128)), 1.0 / 128);
  sn_tensor *tail = sn_mul(scaled_erfc(size), sn_exp(sn_mul(sn_sub(coarse, size), sn_add(coarse, size))));
  tail = sn_mul(tail, sn_exp(sn_neg(sn_square(coarse))));
  return apply_where(below(size, 0.5), one_minus(sn_erf(x)), apply_where(below(x, 0), plus(sn_neg(tail), 2), tail));
}

/* With y = erf(z) and w = -log(1 - y^2), z^2 / w rises slowly from pi / 4 to 1. A hyperbola between those gives z to a
 * few parts in a thousand, and each step of Halley's method then triples the digits. */
sn_tensor *inverse_log_erfc(sn_tensor *logarithm) {
  sn_tensor *y = sn_neg(sn_expm1(logarithm));
  sn_tensor *w = sn_neg(apply_where(below(y, 0.5), sn_log1p(sn_neg(sn_square(y))), sn_add(logarithm, sn_log1p(y))));
  sn_tensor *z = sn_sqrt(sn_mul(w, sn_div(plus(w, 10 * M_PI_4), plus(w, 10))));
  for (int steps = is_double(z) ? 2 : 1; steps > 0; steps--) {
    sn_tensor *scaled = scaled_erfc(z), *decline = sn_div(constant_like(z, M_2_SQRTPI), scaled);
    sn_tensor *reached = apply_where(below(z, 0.75), sn_log1p(sn_neg(sn_erf(z))), sn_sub(sn_log(scaled), sn_square(z)));
    sn_tensor *newton = sn_div(sn_sub(reached, logarithm), decline);
    z = sn_add(z, sn_div(newton, plus(sn_mul(newton, sn_sub(times(decline, 0.5), z)), 1)));
  }
  return z;
}

static sn_tensor *erfinv_of(sn_tensor *x) {
  sn_tensor *size = sn_abs(x), *z = inverse_log_erfc(sn_log1p(sn_neg(size)));
  z = apply_where(apply_constant(OP_EQUAL, size, 1), constant_like(x, INFINITY), z);
  return apply_where(below(size, 1e-9), over(x, M_2_SQRTPI), apply_where(below(x, 0), sn_neg(z), z));
}

/* The gamma functions use their asymptotic series from here up, and below it step down to between 1 and 2. */
enum { SERIES_FROM = 8 };

/* The sum of B(2k) x^(2 - 2k) over the Bernoulli numbers from k = 1, integrated by x to the extent that the first
 * `divisors` of 2k and 2k - 1 divide each term. */
static sn_tensor *bernoulli_series(sn_tensor *x, int divisors) {
  static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                     5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
  double terms[COUNT_OF(bernoulli)];
  int count = is_double(x) ? 8 : 4;
  for (int k = 1; k <= count; k++)
    terms[count - k] = bernoulli[k - 1] / (divisors > 0 ? 2 * k : 1) / (divisors > 1 ? 2 * k - 1 : 1);
  return polynomial(sn_square(sn_reciprocal(x)), terms, (size_t)count);
}

sn_tensor *stirling_remainder(sn_tensor *x) { return sn_div(bernoulli_series(x, 2), x); }

/* pi times the distance to the nearest whole number, which is exact however large x is. */
static sn_tensor *half_turns(sn_tensor *x) { return times(sn_sub(x, apply_unary(OP_ROUND, x)), M_PI); }

/* The roots at 1 and 2 are factors outside the polynomial, so the relative error stays small beside them. */
static sn_tensor *lgamma_of_positive(sn_tensor *x) {
  sn_tensor *r = sn_sub(x, sn_floor(x)), *t = plus(times(r, 2), -1), *passed = constant_like(x, 1);
  for (int k = 1; k < SERIES_FROM - 1; k++) passed = sn_mul(passed, apply_constant(OP_MAXIMUM, plus(x, -k), 1));
  sn_tensor *log_x = sn_log(x), *steps = apply_where(below(x, 1), sn_neg(log_x), sn_log(passed));
  sn_tensor *small = sn_add(sn_mul(sn_mul(r, plus(r, -1)), FITTED(LGAMMA, t)), steps);
  sn_tensor *large =
      sn_add(sn_mul(plus(x, -0.5), plus(log_x, -1)), plus(stirling_remainder(x), (log(2 * M_PI) - 1) / 2));
  return apply_where(below(x, SERIES_FROM), small, large);
}

/* gamma(x) gamma(-x) = -pi / (x sin(pi x)). */
static sn_tensor *lgamma_of(sn_tensor *x) {
  sn_tensor *size = sn_abs(x), *positive = lgamma_of_positive(size);
  sn_tensor *sine = over(sn_abs(sn_sin(half_turns(x))), M_PI);
  sn_tensor *reflected = sn_neg(sn_add(sn_log(sine), sn_add(sn_log(size), positive)));
  reflected = apply_where(sn_equal(x, sn_floor(x)), constant_like(x, INFINITY), reflected);
  return apply_where(below(x, 0), reflected, positive);
}

static sn_tensor *digamma_of_positive(sn_tensor *x) {
  sn_tensor *r = sn_sub(x, sn_floor(x)), *t = plus(times(r, 2), -1), *inverse = sn_reciprocal(x);
  sn_tensor *steps = only_where(below(x, 1), sn_neg(inverse));
  for (int k = 1; k < SERIES_FROM - 1; k++)
    steps = sn_add(steps, zero_where(below(x, k + 1), sn_reciprocal(plus(x, -k))));
  sn_tensor *from_root = plus(plus(plus(r, -DIGAMMA_ROOT[0]), -DIGAMMA_ROOT[1]), -DIGAMMA_ROOT[2]);
  sn_tensor *small = sn_add(sn_mul(from_root, FITTED(DIGAMMA, t)), steps);
  sn_tensor *large = sn_sub(sn_log(x), sn_mul(inverse, plus(sn_mul(inverse, bernoulli_series(x, 1)), 0.5)));
  return apply_where(below(x, SERIES_FROM), small, large);
}

/* digamma(x) = digamma(1 - x) - pi / tan(pi x). */
static sn_tensor *digamma_of(sn_tensor *x) {
  sn_tensor *negative = below(x, 0), *positive = digamma_of_positive(apply_where(negative, one_minus(x), x));
  sn_tensor *reflected = sn_sub(positive, sn_div(constant_like(x, M_PI), sn_tan(half_turns(x))));
  return apply_where(negative, apply_where(sn_equal(x, sn_floor(x)), constant_like(x, NAN), reflected), positive);
}

/* The slopes are differentiated op by op, so here both branches stay finite. trigamma(x) is the sum of 1 / (x + k)^2,
 * and trigamma(x) + trigamma(1 - x) = (pi / sin(pi x))^2. */
static sn_tensor *digamma_slope(sn_tensor *x) {
  sn_tensor *negative = below(x, 0), *start = sn_where(negative, one_minus(x), x), *far = plus(start, SERIES_FROM);
  sn_tensor *sum = sn_div(plus(sn_div(plus(sn_div(bernoulli_series(far, 0), far), 0.5), far), 1), far);
  for (int k = SERIES_FROM - 1; k >= 0; k--) sum = sn_add(sum, sn_square(sn_reciprocal(plus(start, k))));
  sn_tensor *sine = sn_sin(one_where(sn_logical_not(negative), half_turns(x)));
  return sn_where(negative, sn_sub(sn_square(sn_div(constant_like(x, M_PI), sine)), sum), sum);
}

static sn_tensor *erfc_slope(sn_tensor *x) { return times(sn_exp(sn_neg(sn_square(x))), -M_2_SQRTPI); }
static sn_tensor *erfinv_slope(sn_tensor *x) { return over(sn_exp(sn_square(sn_erfinv(x))), M_2_SQRTPI); }

typedef enum { SPECIAL_ERFC, SPECIAL_ERFINV, SPECIAL_LGAMMA, SPECIAL_DIGAMMA } special_kind;

static const struct {
  const char *name;
  sn_tensor *(*value)(sn_tensor *x), *(*slope)(sn_tensor *x);
} functions[] = {[SPECIAL_ERFC] = {"erfc", erfc_of, erfc_slope},
                 [SPECIAL_ERFINV] = {"erfinv", erfinv_of, erfinv_slope},
                 [SPECIAL_LGAMMA] = {"lgamma", lgamma_of, sn_digamma},
                 [SPECIAL_DIGAMMA] = {"digamma", digamma_of, digamma_slope}};

static sn_tensor *compose_special(composite_call *call) {
  const int64_t *kind = call->attributes;
  return as_dtype(functions[*kind].value(widened(call->inputs[0])), call->type.dtype);
}

static void special_gradient(rule_step *step) {
  const int64_t *kind = step->attributes;
  rule_give(step, 0, sn_mul(widened(step->gradient), functions[*kind].slope(widened(rule_input(step, 0)))));
}

static const composite special = {.name = "special",
                                  .input_count = 1,
                                  .attribute_size = sizeof(int64_t),
                                  .type = like_first_input,
                                  .compose = compose_special,
                                  .reverse = {special_gradient, SAVE_INPUTS}};

static sn_tensor *apply_special(int64_t kind, sn_tensor *x) {
  op_call call = OP_CALL(functions[kind].name, x);
  if (!op_begin(&call)) return op_failed(&call);
  x = as_dtype(x, real_dtype(sn_dtype_of(x)));
  return op_end(&call, apply_composite(&special, &x, &kind, NULL));
}

sn_tensor *sn_erfc(sn_tensor *x) { return apply_special(SPECIAL_ERFC, x); }
sn_tensor *sn_erfinv(sn_tensor *x) { return apply_special(SPECIAL_ERFINV, x); }
sn_tensor *sn_lgamma(sn_tensor *x) { return apply_special(SPECIAL_LGAMMA, x); }
sn_tensor *sn_digamma(sn_tensor *x) { return apply_special(SPECIAL_DIGAMMA, x); }
