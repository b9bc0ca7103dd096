/* The gradients of element-wise ops. Formulas of several steps see halves as f32, and so round once. */
#include "autodiff/rules.h"
#include "ops/elementwise/formula.h"

#include <math.h>

/* g is the output's gradient, x the input and y the output. */
#define FROM_INPUT(name, formula)                                                                                      \
  GRADIENT(name) {                                                                                                     \
    sn_tensor *g = widened(step->gradient), *x = widened(rule_input(step, 0));                                         \
    rule_give(step, 0, formula);                                                                                       \
  }
#define FROM_OUTPUT(name, formula)                                                                                     \
  static sn_tensor *through_##name(sn_tensor *gradient, sn_tensor *output) {                                           \
    sn_tensor *g = widened(gradient), *y = widened(output);                                                            \
    return formula;                                                                                                    \
  }                                                                                                                    \
  GRADIENT(name) { rule_give(step, 0, through_##name(step->gradient, rule_output(step))); }

FROM_OUTPUT(sqrt, sn_div(g, times(y, 2)))
FROM_OUTPUT(rsqrt, sn_mul(times(g, -0.5), sn_mul(sn_square(y), y)))
FROM_OUTPUT(reciprocal, sn_mul(sn_neg(g), sn_square(y)))
FROM_OUTPUT(exp, sn_mul(g, y))
FROM_OUTPUT(expm1, sn_mul(g, plus(y, 1)))
FROM_OUTPUT(tan, sn_mul(g, plus(sn_square(y), 1)))
FROM_OUTPUT(tanh, sn_mul(g, one_minus(sn_square(y))))
FROM_OUTPUT(sigmoid, sn_mul(sn_mul(g, one_minus(y)), y))
FROM_INPUT(log, sn_div(g, x))
FROM_INPUT(log2, sn_div(g, times(x, M_LN2)))
FROM_INPUT(log10, sn_div(g, times(x, M_LN10)))
FROM_INPUT(log1p, sn_div(g, plus(x, 1)))
FROM_INPUT(sin, sn_mul(g, sn_cos(x)))
FROM_INPUT(cos, sn_mul(g, sn_neg(sn_sin(x))))
FROM_INPUT(asin, sn_div(g, sn_sqrt(one_minus(sn_square(x)))))
FROM_INPUT(acos, sn_div(sn_neg(g), sn_sqrt(one_minus(sn_square(x)))))
FROM_INPUT(atan, sn_div(g, plus(sn_square(x), 1)))
FROM_INPUT(sinh, sn_mul(g, sn_cosh(x)))
FROM_INPUT(cosh, sn_mul(g, sn_sinh(x)))
FROM_INPUT(asinh, sn_div(g, sn_sqrt(plus(sn_square(x), 1))))
FROM_INPUT(acosh, sn_div(g, sn_sqrt(plus(sn_square(x), -1))))
FROM_INPUT(atanh, sn_div(g, one_minus(sn_square(x))))
FROM_INPUT(erf, sn_mul(g, times(sn_exp(sn_neg(sn_square(x))), M_2_SQRTPI)))
FROM_INPUT(abs, sn_mul(g, sn_sign(x)))
FROM_INPUT(square, sn_mul(g, times(x, 2)))

/* A NaN output passes the gradient on, as in PyTorch. */
static sn_tensor *through_relu(sn_tensor *g, sn_tensor *y) {
  return zero_where(apply_constant(OP_LESS_EQUAL, y, 0), g);
}
GRADIENT(relu) { rule_give(step, 0, through_relu(step->gradient, rule_output(step))); }

output_rule *const bounded_output_rules[RULE_COUNT] = {
    [RULE_RELU] = through_relu, [RULE_TANH] = through_tanh, [RULE_SIGMOID] = through_sigmoid};

GRADIENT(neg) { rule_give(step, 0, sn_neg(step->gradient)); }
GRADIENT(cast) { rule_give(step, 0, step->gradient); }
GRADIENT(to_device) { rule_give(step, 0, sn_to_device(step->gradient, step->past->inputs[0].device)); }

/* Rounding and the like are flat wherever they have a slope. */
GRADIENT(stepwise) { rule_give_zeros(step); }

/* A saved operand in the dtype that the formula is computed in. */
static sn_tensor *operand_of(const rule_step *step, size_t input) {
  return as_dtype(rule_input(step, input), dtype_for_arithmetic(sn_dtype_of(step->gradient)));
}

GRADIENT(add) {
  rule_give(step, 0, step->gradient);
  rule_give(step, 1, step->gradient);
}

GRADIENT(sub) {
  rule_give(step, 0, step->gradient);
  if (rule_wants(step, 1)) rule_give(step, 1, sn_neg(step->gradient));
}

GRADIENT(mul) {
  if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(step->gradient, rule_input(step, 1)));
  if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(step->gradient, rule_input(step, 0)));
}

GRADIENT(div) {
  sn_tensor *g = widened(step->gradient), *b = operand_of(step, 1);
  if (rule_wants(step, 0)) rule_give(step, 0, sn_div(g, b));
  if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(sn_neg(g), sn_div(sn_div(operand_of(step, 0), b), b)));
}

GRADIENT(remainder) {
  rule_give(step, 0, step->gradient);
  if (rule_wants(step, 1))
    rule_give(step, 1, sn_mul(sn_neg(step->gradient), sn_floor_div(operand_of(step, 0), operand_of(step, 1))));
}

GRADIENT(fmod) {
  rule_give(step, 0, step->gradient);
  if (rule_wants(step, 1))
    rule_give(step, 1, sn_mul(sn_neg(step->gradient), sn_trunc(sn_div(operand_of(step, 0), operand_of(step, 1)))));
}

/* At the singular points the operands are replaced as well as the result, so that higher orders meet no 0 * inf. */
GRADIENT(pow) {
  sn_tensor *g = widened(step->gradient), *base = operand_of(step, 0), *exponent = operand_of(step, 1);
  if (rule_wants(step, 0)) {
    sn_tensor *flat = is_zero(exponent);
    rule_give(step, 0,
              zero_where(flat, sn_mul(g, sn_mul(exponent, sn_pow(base, zero_where(flat, plus(exponent, -1)))))));
  }
  if (rule_wants(step, 1)) {
    sn_tensor *flat = sn_logical_and(is_zero(base), sn_greater_equal(exponent, constant_like(exponent, 0)));
    base = one_where(flat, base);
    rule_give(step, 1, sn_mul(g, sn_mul(sn_pow(base, exponent), sn_log(base))));
  }
}

GRADIENT(atan2) {
  sn_tensor *a = operand_of(step, 0), *b = operand_of(step, 1), *radius_squared = sn_add(sn_square(a), sn_square(b));
  sn_tensor *at_origin = is_zero(radius_squared);
  sn_tensor *scale = zero_where(at_origin, sn_div(widened(step->gradient), one_where(at_origin, radius_squared)));
  if (rule_wants(step, 0)) rule_give(step, 0, sn_mul(scale, b));
  if (rule_wants(step, 1)) rule_give(step, 1, sn_mul(scale, sn_neg(a)));
}

static void give_to_winner(rule_step *step, sn_tensor *(*loses)(sn_tensor *, sn_tensor *)) {
  sn_tensor *g = step->gradient, *a = rule_input(step, 0), *b = rule_input(step, 1);
  sn_tensor *share = sn_where(sn_equal(a, b), times(g, 0.5), g);
  if (rule_wants(step, 0)) rule_give(step, 0, zero_where(loses(a, b), share));
  if (rule_wants(step, 1)) rule_give(step, 1, zero_where(loses(b, a), share));
}

GRADIENT(maximum) { give_to_winner(step, sn_less); }
GRADIENT(minimum) { give_to_winner(step, sn_greater); }

/* Either may be NULL. */
static sn_tensor *both(sn_tensor *a, sn_tensor *b) { return a && b ? sn_logical_and(a, b) : a ? a : b; }

GRADIENT(clamp) {
  sn_tensor *g = step->gradient, *x = rule_input(step, 0), *low = rule_input(step, 1), *high = rule_input(step, 2);
  if (rule_wants(step, 0))
    rule_give(step, 0,
              only_where(both(low ? sn_greater_equal(x, low) : NULL, high ? sn_less_equal(x, high) : NULL), g));
  if (rule_wants(step, 1)) rule_give(step, 1, only_where(both(sn_less(x, low), high ? sn_less(low, high) : NULL), g));
  if (rule_wants(step, 2)) {
    sn_tensor *above = sn_greater(x, high);
    rule_give(step, 2, only_where(low ? sn_logical_or(above, sn_less(high, low)) : above, g));
  }
}

GRADIENT(where) {
  sn_tensor *condition = rule_input(step, 0);
  if (rule_wants(step, 1)) rule_give(step, 1, only_where(condition, step->gradient));
  if (rule_wants(step, 2)) rule_give(step, 2, zero_where(condition, step->gradient));
}
