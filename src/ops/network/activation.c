/* Activations. Most are one composite op, whose gradient is that of the result times a slope that depends on x alone.
 */
#include "ops/network/formula.h"

#include <math.h>

typedef enum {
  ACTIVATION_LEAKY_RELU,
  ACTIVATION_ELU,
  ACTIVATION_GELU,
  ACTIVATION_GELU_TANH,
  ACTIVATION_SILU,
  ACTIVATION_MISH,
  ACTIVATION_SOFTPLUS,
  ACTIVATION_LOG_SIGMOID,
  ACTIVATION_HARD_SIGMOID,
  ACTIVATION_HARD_SWISH
} activation_kind;

enum { ACTIVATION_X, ACTIVATION_PARAMETER };

typedef struct {
  int64_t kind, dtype;
} activation_attributes;

/* gelu_tanh(x) = x (1 + tanh(x (GELU_LINEAR + GELU_CUBIC x^2))) / 2, where GELU_LINEAR is sqrt(2 / pi). */
#define GELU_LINEAR 0.7978845608028654
#define GELU_CUBIC (0.044715 * GELU_LINEAR)

/* The distribution function of the standard normal. */
static sn_tensor *normal_below(sn_tensor *x) { return times(plus(sn_erf(times(x, M_SQRT1_2)), 1), 0.5); }

static sn_tensor *gelu_tanh_term(sn_tensor *x) {
  return sn_tanh(sn_mul(x, plus(times(sn_mul(x, x), GELU_CUBIC), GELU_LINEAR)));
}

/* log(1 + exp(-|x|)): how far softplus lies above ReLU. */
static sn_tensor *softplus_excess(sn_tensor *x) { return sn_log1p(sn_exp(sn_neg(sn_abs(x)))); }

static sn_tensor *softplus(sn_tensor *x) { return sn_add(apply_constant(OP_MAXIMUM, x, 0), softplus_excess(x)); }

static sn_tensor *hard_sigmoid(sn_tensor *x) { return apply_constant(OP_DIV, limited(plus(x, 3), 0, 6), 6); }

static sn_tensor *value_of(activation_kind kind, sn_tensor *x, sn_tensor *parameter) {
  switch (kind) {
  case ACTIVATION_LEAKY_RELU: return apply_where(is_positive(x), x, sn_mul(x, parameter));
  case ACTIVATION_ELU: return apply_where(is_positive(x), x, sn_mul(sn_expm1(x), parameter));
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

static sn_tensor *slope_of(activation_kind kind, sn_tensor *x, sn_tensor *parameter) {
  switch (kind) {
  case ACTIVATION_LEAKY_RELU: return apply_where(is_positive(x), constant_like(x, 1), parameter);
  case ACTIVATION_ELU: {
    /* The exponential must stay finite where it is not chosen, or its own gradient there is NaN. */
    sn_tensor *positive = is_positive(x), *rising = sn_exp(zero_where(positive, x));
    return one_where(positive, sn_mul(rising, parameter));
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

static tensor_type activation_type(const composite_call *call) {
  const activation_attributes *how = call->attributes;
  return (tensor_type){sn_shape(call->inputs[ACTIVATION_X]), (sn_dtype)how->dtype};
}

static sn_tensor *compose_activation(composite_call *call) {
  const activation_attributes *how = call->attributes;
  sn_tensor *x = widened(call->inputs[ACTIVATION_X]);
  return as_dtype(value_of((activation_kind)how->kind, x, call->inputs[ACTIVATION_PARAMETER]), call->type.dtype);
}

static void activation_gradient(rule_step *step) {
  const activation_attributes *how = step->attributes;
  sn_tensor *x = widened(rule_input(step, ACTIVATION_X));
  sn_tensor *slope = slope_of((activation_kind)how->kind, x, rule_input(step, ACTIVATION_PARAMETER));
  rule_give(step, ACTIVATION_X, sn_mul(widened(step->gradient), slope));
}

/* f64 is left in parts, since other formats give these ops their constants in f32. */
static op_description describe_activation(const composite_call *call) {
  static const char *const names[] = {[ACTIVATION_LEAKY_RELU] = "leaky_relu",
                                      [ACTIVATION_ELU] = "elu",
                                      [ACTIVATION_GELU] = "gelu",
                                      [ACTIVATION_GELU_TANH] = "gelu_tanh",
                                      [ACTIVATION_MISH] = "mish",
                                      [ACTIVATION_SOFTPLUS] = "softplus",
                                      [ACTIVATION_HARD_SIGMOID] = "hard_sigmoid",
                                      [ACTIVATION_HARD_SWISH] = "hard_swish"};
  size_t kind = (size_t)((const activation_attributes *)call->attributes)->kind;
  return (op_description){.name = kind < COUNT_OF(names) && call->type.dtype != SN_F64 ? names[kind] : NULL};
}

static const composite activation = {.name = "activation",
                                     .input_count = 2,
                                     .attribute_size = sizeof(activation_attributes),
                                     .type = activation_type,
                                     .compose = compose_activation,
                                     .reverse = {activation_gradient, SAVE_INPUTS},
                                     .describe = describe_activation};

static sn_tensor *activate(const char *name, sn_tensor *x, activation_kind kind, double parameter) {
  op_call call = OP_CALL(name, x);
  if (!op_begin(&call) || !check_float(name, x)) return op_failed(&call);
  activation_attributes how = {kind, kind == ACTIVATION_SOFTPLUS ? autocast_raised_dtype(x) : sn_dtype_of(x)};
  sn_tensor *inputs[] = {x, kind == ACTIVATION_LEAKY_RELU || kind == ACTIVATION_ELU ? wide_scalar(x, parameter) : NULL};
  return op_end(&call, apply_composite(&activation, inputs, &how, NULL));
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
