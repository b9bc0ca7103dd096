#include "ops/network/activation.h"

#include "ops/record/recipe.h"

#include <math.h>

sn_tensor *normal_below(sn_tensor *x) { return times(plus(sn_erf(times(x, M_SQRT1_2)), 1), 0.5); }

sn_tensor *gelu_tanh_term(sn_tensor *x) {
  return sn_tanh(sn_mul(x, plus(times(sn_mul(x, x), GELU_CUBIC), GELU_LINEAR)));
}

/* log(1 + exp(-|x|)): how far softplus lies above ReLU. */
static sn_tensor *softplus_excess(sn_tensor *x) { return sn_log1p(sn_exp(sn_neg(sn_abs(x)))); }

static sn_tensor *softplus(sn_tensor *x) { return sn_add(apply_constant(OP_MAXIMUM, x, 0), softplus_excess(x)); }

static sn_tensor *hard_sigmoid(sn_tensor *x) {
  sn_tensor *clamped = apply_constant(OP_MINIMUM, apply_constant(OP_MAXIMUM, plus(x, 3), 0), 6);
  return apply_constant(OP_DIV, clamped, 6);
}

static sn_tensor *value_of(activation chosen, sn_tensor *x) {
  switch (chosen.kind) {
  case ACTIVATION_LEAKY_RELU: return apply_where(is_positive(x), x, sn_mul_scalar(x, chosen.parameter));
  case ACTIVATION_ELU: return apply_where(is_positive(x), x, sn_mul_scalar(sn_expm1(x), chosen.parameter));
  case ACTIVATION_GELU: return sn_mul(x, normal_below(x));
  case ACTIVATION_GELU_TANH: return sn_mul(times(x, 0.5), plus(gelu_tanh_term(x), 1));
  case ACTIVATION_SILU: return sn_mul(x, sn_sigmoid(x));
  case ACTIVATION_MISH: return sn_mul(x, sn_tanh(softplus(x)));
  case ACTIVATION_SOFTPLUS: return softplus(x);
  case ACTIVATION_LOG_SIGMOID: return sn_sub(apply_constant(OP_MINIMUM, x, 0), softplus_excess(x));
  case ACTIVATION_HARD_SIGMOID: return hard_sigmoid(x);
  case ACTIVATION_HARD_SWISH: break;
  }
  return sn_mul(x, hard_sigmoid(x));
}

static sn_tensor *activated(activation chosen, sn_tensor *x) {
  return as_dtype(value_of(chosen, widened(x)), sn_dtype_of(x));
}

static sn_tensor *compose_activation(sn_tensor *const *inputs, const scalar *settings) {
  return activated((activation){.kind = (activation_kind)settings[0].i64}, inputs[0]);
}

static sn_tensor *activate(const char *name, sn_tensor *x, activation_kind kind, double parameter) {
  op_call call = OP_CALL(name, x);
  if (!op_begin_with_rule(&call) || !check_float(name, x)) return op_failed(&call);
  activation chosen = {kind, parameter};
  sn_tensor *input = kind == ACTIVATION_SOFTPLUS ? autocast_raise(x) : x;
  /* A parameter is a run-time scalar, which a recipe cannot hold. */
  sn_tensor *result = kind == ACTIVATION_LEAKY_RELU || kind == ACTIVATION_ELU
                          ? activated(chosen, input)
                          : record_recipe(&call, (recipe){compose_activation, .settings = {{.i64 = kind}}},
                                          (sn_tensor *[RECIPE_MAX_INPUTS]){input}, sn_dtype_of(input));
  return op_end_with_rule(&call, result, RULE_ACTIVATION, SAVE_INPUTS, &chosen, sizeof chosen);
}

sn_tensor *sn_leaky_relu(sn_tensor *x, double slope) { return activate("leaky_relu", x, ACTIVATION_LEAKY_RELU, slope); }
sn_tensor *sn_elu(sn_tensor *x, double alpha) { return activate("elu", x, ACTIVATION_ELU, alpha); }
sn_tensor *sn_gelu(sn_tensor *x) { return activate("gelu", x, ACTIVATION_GELU, 0); }
sn_tensor *sn_gelu_tanh(sn_tensor *x) { return activate("gelu_tanh", x, ACTIVATION_GELU_TANH, 0); }
sn_tensor *sn_silu(sn_tensor *x) { return activate("silu", x, ACTIVATION_SILU, 0); }
sn_tensor *sn_mish(sn_tensor *x) { return activate("mish", x, ACTIVATION_MISH, 0); }
sn_tensor *sn_softplus(sn_tensor *x) { return activate("softplus", x, ACTIVATION_SOFTPLUS, 0); }
sn_tensor *sn_log_sigmoid(sn_tensor *x) { return activate("log_sigmoid", x, ACTIVATION_LOG_SIGMOID, 0); }
sn_tensor *sn_hard_sigmoid(sn_tensor *x) { return activate("hard_sigmoid", x, ACTIVATION_HARD_SIGMOID, 0); }
sn_tensor *sn_hard_swish(sn_tensor *x) { return activate("hard_swish", x, ACTIVATION_HARD_SWISH, 0); }

sn_tensor *sn_relu(sn_tensor *x) {
  op_call call = OP_CALL("relu", x);
  if (!op_begin_with_rule(&call) || !check_kind(call.name, sn_dtype_of(x), ON_NUMBER)) return op_failed(&call);
  return op_end_with_rule(&call, apply_constant(OP_MAXIMUM, x, 0), RULE_RELU, SAVE_OUTPUT, NULL, 0);
}

sn_tensor *sn_prelu(sn_tensor *x, sn_tensor *weight) {
  op_call call = OP_CALL("prelu", x, weight);
  if (!op_begin(&call) || !check_float(call.name, x)) return op_failed(&call);
  bool shared_slope = sn_rank(weight) <= 1 && sn_element_count(weight) == 1;
  if (!shared_slope && !check_vector(call.name, "weight", weight, sn_rank(x) > 1 ? sn_size(x, 1) : 1))
    return op_failed(&call);
  x = autocast_lower(x);
  weight = autocast_lower(weight);
  if (sn_check(x) != SN_OK || sn_check(weight) != SN_OK || !check_same_dtype(call.name, x, weight))
    return op_failed(&call);
  sn_tensor *slopes = as_shape(weight, shared_slope ? SN_SCALAR : shape_along(sn_rank(x), 1, sn_size(x, 1)));
  return op_end(&call, sn_where(is_positive(x), x, sn_mul(x, slopes)));
}

sn_tensor *sn_glu(sn_tensor *x, int axis) {
  op_call call = OP_CALL("glu", x);
  if (!op_begin(&call) || !check_float(call.name, x) || !check_axis(call.name, &axis, sn_rank(x)))
    return op_failed(&call);
  int64_t size = sn_size(x, axis);
  if (size % 2)
    return op_fail(&call, SN_ERROR_SHAPE, "glu: axis %d of %s has an odd size", axis, SHAPE_TEXT(sn_shape(x)));
  sn_tensor *values = widened(sn_slice(x, axis, 0, size / 2, 1)),
            *gates = widened(sn_slice(x, axis, size / 2, size, 1));
  return op_end(&call, as_dtype(sn_mul(values, sn_sigmoid(gates)), sn_dtype_of(x)));
}
