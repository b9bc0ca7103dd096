#include "ops/network/activation.h"
#include "autodiff/rules.h"

/* A NaN output passes the gradient on, as in PyTorch. */
GRADIENT(relu) {
  sn_tensor *is_off = apply_constant(OP_LESS_EQUAL, rule_output(step), 0);
  rule_give(step, 0, zero_where(is_off, step->gradient));
}

static sn_tensor *tanh_slope(sn_tensor *value) { return one_minus(sn_mul(value, value)); }

static sn_tensor *gelu_slope(sn_tensor *x) {
  sn_tensor *density = times(sn_exp(times(sn_mul(x, x), -0.5)), GELU_LINEAR / 2);
  return sn_add(normal_below(x), sn_mul(x, density));
}

static sn_tensor *gelu_tanh_slope(sn_tensor *x) {
  sn_tensor *term = gelu_tanh_term(x);
  sn_tensor *inner_slope = plus(times(sn_mul(x, x), 3 * GELU_CUBIC), GELU_LINEAR);
  return times(sn_add(plus(term, 1), sn_mul(sn_mul(x, tanh_slope(term)), inner_slope)), 0.5);
}

static sn_tensor *silu_slope(sn_tensor *x) {
  sn_tensor *gate = sn_sigmoid(x);
  return sn_mul(gate, plus(sn_mul(x, one_minus(gate)), 1));
}

static sn_tensor *mish_slope(sn_tensor *x) {
  sn_tensor *gate = sn_tanh(sn_softplus(x));
  return sn_add(gate, sn_mul(sn_mul(x, sn_sigmoid(x)), tanh_slope(gate)));
}

static sn_tensor *slope_of(const activation *chosen, sn_tensor *x) {
  switch (chosen->kind) {
  case ACTIVATION_LEAKY_RELU:
    return apply_where(is_positive(x), constant_like(x, 1), scalar_like(x, chosen->parameter));
  case ACTIVATION_ELU: {
    /* The exponential must stay finite where it is not chosen, or its own gradient there is NaN. */
    sn_tensor *positive = is_positive(x), *rising = sn_exp(zero_where(positive, x));
    return one_where(positive, sn_mul_scalar(rising, chosen->parameter));
  }
  case ACTIVATION_GELU: return gelu_slope(x);
  case ACTIVATION_GELU_TANH: return gelu_tanh_slope(x);
  case ACTIVATION_SILU: return silu_slope(x);
  case ACTIVATION_MISH: return mish_slope(x);
  case ACTIVATION_SOFTPLUS: return sn_sigmoid(x);
  case ACTIVATION_LOG_SIGMOID: return sn_sigmoid(sn_neg(x));
  case ACTIVATION_HARD_SIGMOID:
    return only_where(apply_constant(OP_LESS, apply_unary(OP_ABS, x), 3), constant_like(x, 1.0 / 6));
  case ACTIVATION_HARD_SWISH: break;
  }
  sn_tensor *ramp = sn_where(apply_constant(OP_LESS, x, 3), plus(times(x, 1.0 / 3), 0.5), constant_like(x, 1));
  return zero_where(apply_constant(OP_LESS_EQUAL, x, -3), ramp);
}

GRADIENT(activation) {
  rule_give(step, 0, sn_mul(widened(step->gradient), slope_of(step->attributes, widened(rule_input(step, 0)))));
}
