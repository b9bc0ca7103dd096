/* Exponentials, logarithms and what is made of them. WGSL's own may be off by thousands of units in the last place. */

/* log(2) in two parts. The first has so few digits that its multiples by an exponent are exact. */
const LN2_HIGH_f32 = 0.693145751953125f;
const LN2_LOW_f32 = 1.42860682e-6f;
const LN2_HIGH_f64 = 0.693147180369123816490lf;
const LN2_LOW_f64 = 1.90821492927058770002e-10lf;
/* Past this, exp overflows even when it is halved, or underflows. */
const EXP_LIMIT_f32 = 110.0f;
const EXP_LIMIT_f64 = 760.0lf;
/* Past this, 1 is lost beside exp(x). */
const EXP_LARGE_f32 = 18.0f;
const EXP_LARGE_f64 = 38.0lf;

/* `result`, unless `x` is NaN. */
fn unless_nan_F(result: F, x: F) -> F { return select(result, x, is_nan_F(x)); }

/* (1 + excess) 2^exponent */
struct growth_F { excess: F, exponent: i32 }

/* Of x + tail, where the tail is tiny. */
fn growth_of_F(x: F, tail: F) -> growth_F {
  let within = min(max(x, -EXP_LIMIT_F), EXP_LIMIT_F);
  let turns = floor(within * 1.4426950408889634 + 0.5);
  let r = rounded_F(within - turns * LN2_HIGH_F) + (tail - turns * LN2_LOW_F);
  return growth_F(rounded_F(r + r * r * exp_series_F(r)), i32(turns));
}

fn exp_F(x: F) -> F {
  let growth = growth_of_F(x, F(0.0));
  return unless_nan_F(scale_F(1.0 + growth.excess, growth.exponent), x);
}

/* For |x| up to twice EXP_LARGE. */
fn moderate_expm1_F(x: F) -> F {
  let growth = growth_of_F(x, F(0.0));
  let power = power_of_two_F(growth.exponent);
  return rounded_F(growth.excess * power + rounded_F(power - 1.0));
}

fn expm1_F(x: F) -> F {
  let result = select(moderate_expm1_F(clamp(x, -EXP_LARGE_F, EXP_LARGE_F)), exp_F(x), x > EXP_LARGE_F);
  return select(unless_nan_F(result, x), x, exponent_F(x) < -60);
}

/* exp(x) / 2, which may be finite where exp(x) is not. */
fn half_exp_F(x: F) -> F {
  let growth = growth_of_F(x, F(0.0));
  return scale_F(1.0 + growth.excess, growth.exponent - 1);
}

/* For an odd function that starts as x does: `result` is its value at |x|. */
fn odd_function_F(result: F, x: F) -> F { return select(copy_sign_F(result, x), x, is_nan_F(x) | (exponent_F(x) < -30)); }

fn sinh_F(x: F) -> F {
  let t = moderate_expm1_F(min(abs_F(x), EXP_LARGE_F));
  return odd_function_F(select(0.5 * (t + t / (t + 1.0)), half_exp_F(abs_F(x)), abs_F(x) > EXP_LARGE_F), x);
}

fn cosh_F(x: F) -> F {
  let larger = rounded_F(half_exp_F(abs_F(x)));
  return unless_nan_F(larger + select(0.25 / larger, F(0.0), abs_F(x) > EXP_LARGE_F), x);
}

/* The quotient of moderate numbers, to within the last place. */
fn near_quotient_F(x: F, y: F) -> F {
  let reciprocal = rounded_F(1.0 / y);
  let quotient = x * reciprocal;
  return fma(fma(-y, quotient, x), reciprocal, quotient);
}

fn tanh_F(x: F) -> F {
  let t = moderate_expm1_F(2.0 * min(abs_F(x), EXP_LARGE_F));
  return odd_function_F(near_quotient_F(t, t + 2.0), x);
}

/* A positive x as (1 + excess) 2^exponent, where 1 + excess is within a factor sqrt(2) of 1. */
fn octaves_of_F(x: F) -> growth_F {
  let parts = parts_of_F(x);
  let mantissa = bitcast<F>(parts.digits + (word_F(u32(BIAS_F - 1)) << DIGITS_F));
  let high = mantissa > 1.4142135623730951;
  return growth_F(rounded_F(select(mantissa, 0.5 * mantissa, high) - 1.0), parts.exponent + i32(high));
}

/* log(x) + tail. With s = f / (2 + f), log(1 + f) = f - s (f - s^2 series), and s f = f^2 / 2 - s f^2 / 2. */
fn log_plus_F(x: F, tail: F) -> F {
  let octaves = octaves_of_F(x);
  let f = octaves.excess;
  let s = f / (2.0 + f);
  let half_square = rounded_F(0.5 * f * f);
  let small = s * (half_square + s * s * log_series_F(s * s)) + (F(octaves.exponent) * LN2_LOW_F + tail);
  let result = F(octaves.exponent) * LN2_HIGH_F + rounded_F(f - rounded_F(half_square - small));
  return select(select(select(x, result, is_finite_F(x)), nan_F(), has_sign_F(x)), neg_F(infinity_F()), is_zero_F(x));
}

fn log_F(x: F) -> F { return log_plus_F(x, F(0.0)); }

fn log1p_F(x: F) -> F {
  let sum = rounded_F(1.0 + x);
  let lost = select((x - rounded_F(sum - 1.0)) / sum, F(0.0), exponent_F(sum) >= i32(DIGITS_F));
  return select(log_plus_F(sum, lost), x, exponent_F(x) < -60);
}

/* log1p(t), or log(2 x) where x is so large that they agree and x^2 might overflow. */
fn inverse_hyperbolic_F(t: F, x: F) -> F {
  let large = exponent_F(x) >= 28;
  return log1p_F(select(t, x, large)) + select(F(0.0), F(0.69314718055994531), large) - select(F(0.0), 1.0 / x, large);
}

fn asinh_F(x: F) -> F {
  let a = abs_F(x);
  return odd_function_F(inverse_hyperbolic_F(a + a * a / (1.0 + sqrt(1.0 + a * a)), a), x);
}

fn acosh_F(x: F) -> F {
  let t = rounded_F(x - 1.0);
  return select(nan_F(), inverse_hyperbolic_F(t + sqrt_F(t * (t + 2.0)), x), less_equal_F(F(1.0), x));
}

fn atanh_F(x: F) -> F {
  let a = abs_F(x);
  return select(odd_function_F(0.5 * log1p_F(div_F(a + a, 1.0 - a)), x), nan_F(), less_F(F(1.0), a));
}

fn erfc_tail_f32(x: f32) -> f32 { return exp_f32(log_erfc_series_f32(min(x, 4.0) - 1.0)); }

fn erfc_tail_f64(x: f64) -> f64 {
  let t = min(x, 6.0);
  return exp_f64(-t * t) * scaled_erfc_series_f64((t - 3.0) / (t + 3.0));
}

fn erf_F(x: F) -> F {
  let a = abs_F(x);
  return unless_nan_F(copy_sign_F(select(1.0 - rounded_F(erfc_tail_F(a)), a + a * erf_series_F(a * a), a < 1.0), x), x);
}

/* The sum and the product, then what rounding took from each. */
fn exact_sum_F(x: F, y: F) -> vec2<F> {
  let sum = rounded_F(x + y);
  let of_y = rounded_F(sum - x);
  return vec2(sum, rounded_F(x - rounded_F(sum - of_y)) + rounded_F(y - of_y));
}

fn exact_product_F(x: F, y: F) -> vec2<F> {
  let mask = ~((word_F(1) << (DIGITS_F / 2u + 1u)) - 1);
  let a = bitcast<F>(bitcast<word_F>(x) & mask);
  let b = bitcast<F>(bitcast<word_F>(y) & mask);
  let c = rounded_F(x - a);
  let d = rounded_F(y - b);
  let product = rounded_F(x * y);
  return vec2(product, rounded_F(rounded_F(rounded_F(a * b - product) + a * d) + c * b) + c * d);
}

/* log(x) as a sum of two floats, from 2 atanh(s) with s = f / (2 + f). */
fn long_log_F(x: F) -> vec2<F> {
  let octaves = octaves_of_F(x);
  let f = octaves.excess;
  let divisor = exact_sum_F(F(2.0), f);
  let s = rounded_F(f / divisor.x);
  let back = exact_product_F(s, divisor.x);
  let rest = (rounded_F(rounded_F(f - back.x) - back.y) - s * divisor.y) / divisor.x;
  let first = exact_sum_F(F(octaves.exponent) * LN2_HIGH_F, 2.0 * s);
  let small = first.y + F(octaves.exponent) * LN2_LOW_F + 2.0 * rest * (1.0 + s * s);
  return exact_sum_F(first.x, rounded_F(s * s * s * log_series_F(s * s) + small));
}

fn pow_F(x: F, y: F) -> F {
  let logarithm = long_log_F(x);
  let product = exact_product_F(clamp(y, F(-1e30), F(1e30)), logarithm.x);
  let growth = growth_of_F(product.x, select(F(0.0), product.y + y * logarithm.y, abs(product.x) < EXP_LIMIT_F));
  var result = scale_F(1.0 + growth.excess, growth.exponent);
  if is_zero_F(x) | !is_finite_F(x) { result = select(F(0.0), infinity_F(), is_zero_F(x) == has_sign_F(y)); }
  if equal_F(abs_F(x), F(1.0)) { result = 1.0; }
  let whole = equal_F(trunc_F(y), y);
  let odd = whole & !equal_F(trunc_F(0.5 * y), 0.5 * y);
  result = select(result, copy_sign_F(result, x), odd);
  if is_nan_F(x) | is_nan_F(y) | (has_sign_F(x) & is_finite_F(x) & !is_zero_F(x) & !whole) { result = nan_F(); }
  return select(result, F(1.0), is_zero_F(y) | equal_F(x, F(1.0)));
}
