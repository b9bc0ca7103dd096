/* ATen's element-wise ops and activations. */
#include "torch/table.h"

#include <float.h>
#include <math.h>

/* Sinter's scalar forms go by a number's value, and PyTorch by its type: 2.0 makes integers floats, and beside
 * u8, 300 is 44 unless it is a true divisor. */
static sn_tensor *apply(import_call *call, sn_tensor *(*binary)(sn_tensor *, sn_tensor *),
                        sn_tensor *(*with_number)(sn_tensor *, double)) {
  const import_value *a = call_input(call, 0), *b = call_input(call, 1);
  if (a->kind == VALUE_NUMBER) {
    sn_tensor *right =
        b->kind == VALUE_NUMBER ? input_beside(call, 1, input_beside(call, 0, NULL)) : input_tensor(call, 1);
    return binary(input_beside(call, 0, right), right);
  }
  sn_tensor *x = input_self(call);
  if (b->kind != VALUE_NUMBER || !with_number) return binary(x, input_beside(call, 1, x));
  double number = value_real_at(b, 0);
  if (is_inexact(sn_dtype_of(x))) return with_number(x, number);
  if (sn_dtype_is_float(b->dtype)) return with_number(sn_cast(x, default_float(call)), number);
  import_value held = with_number == sn_div_scalar ? *b : aten_number_in(*b, sn_dtype_of(x));
  number = value_real_at(&held, 0);
  return b->dtype != SN_BOOL && fabs(number) < 0x1p53 ? with_number(x, number) : binary(x, input_beside(call, 1, x));
}

static sn_tensor *binary(import_call *call) { return apply(call, call->node->op->binary, aten_row(call)->with_number); }

static sn_tensor *scaled(import_call *call, sn_tensor *x, size_t factor) {
  return input_real(call, factor, 1) == 1 ? x : sn_mul_scalar(x, input_real(call, factor, 1));
}

static sn_tensor *add_or_sub(import_call *call) {
  if (input_real(call, 2, 1) == 1) return binary(call);
  sn_tensor *x = input_self(call);
  return call->node->op->binary(x, scaled(call, input_beside(call, 1, x), 2));
}

static sn_tensor *rsub(import_call *call) {
  sn_tensor *x = scaled(call, input_self(call), 2);
  if (call_input(call, 1)->kind == VALUE_NUMBER && sn_dtype_is_float(sn_dtype_of(x)))
    return sn_scalar_sub(input_real(call, 1, 0), x);
  return sn_sub(input_beside(call, 1, x), x);
}

/* a - fmod(a, b) is a multiple of b, so for integers the floor of that quotient is exact. */
static sn_tensor *truncated_quotient(sn_tensor *a, sn_tensor *b) {
  if (sn_dtype_is_float(sn_dtype_of(a)) || sn_dtype_is_float(sn_dtype_of(b))) return sn_trunc(sn_div(a, b));
  return sn_floor_div(sn_sub(a, sn_fmod(a, b)), b);
}

static sn_tensor *divide(import_call *call) {
  if (!has_input(call, 2)) return apply(call, sn_div, sn_div_scalar);
  if (input_choice(call, 2, "floor trunc")) return apply(call, truncated_quotient, NULL);
  return apply(call, sn_floor_div, sn_floor_div_scalar);
}

static sn_tensor *add_product(import_call *call) {
  return sn_add(input_self(call),
                scaled(call, call->node->op->binary(input_tensor(call, 1), input_tensor(call, 2)), 3));
}

static sn_tensor *lerp(import_call *call) {
  if (call_input(call, 2)->kind == VALUE_NUMBER)
    return sn_lerp_scalar(input_self(call), input_tensor(call, 1), input_real(call, 2, 0));
  return sn_lerp(input_self(call), input_tensor(call, 1), input_tensor(call, 2));
}

static sn_tensor *where(import_call *call) {
  bool numbers = call_input(call, 1)->kind == VALUE_NUMBER && call_input(call, 2)->kind == VALUE_NUMBER;
  sn_tensor *a = call_input(call, 1)->kind == VALUE_NUMBER && !numbers ? NULL : input_beside(call, 1, NULL);
  sn_tensor *b = input_beside(call, 2, a);
  return sn_where(sn_cast(input_self(call), SN_BOOL), a ? a : input_beside(call, 1, b), b);
}

static sn_tensor *masked_fill(import_call *call) {
  sn_tensor *x = input_self(call), *mask = input_tensor(call, 1);
  return sn_where(mask, input_as(call, 2, sn_dtype_of(x)), x);
}

/* The variant is the position of the lower bound. */
static sn_tensor *clamp(import_call *call) {
  size_t low = (size_t)aten_variant(call), high = low == 1 ? 2 : 1;
  sn_tensor *x = input_self(call);
  bool numbers = call_input(call, low)->kind != VALUE_TENSOR && call_input(call, high)->kind != VALUE_TENSOR;
  if (numbers && sn_dtype_is_float(sn_dtype_of(x)))
    return sn_clamp(x, input_real(call, low, -INFINITY), input_real(call, high, INFINITY));
  return sn_clamp_tensor(x, has_input(call, low) ? input_beside(call, low, x) : NULL,
                         has_input(call, high) ? input_beside(call, high, x) : NULL);
}

static sn_tensor *round_to(import_call *call) {
  double scale = pow(10, input_real(call, 1, 0));
  sn_tensor *x = input_self(call);
  return scale == 1 ? sn_round(x) : sn_div_scalar(sn_round(sn_mul_scalar(x, scale)), scale);
}

static sn_tensor *nan_to_num(import_call *call) {
  return sn_nan_to_num(input_self(call), input_real(call, 1, 0), input_real(call, 2, DBL_MAX),
                       input_real(call, 3, -DBL_MAX));
}

static sn_tensor *is_close(import_call *call) {
  return sn_isclose(input_self(call), input_tensor(call, 1), input_real(call, 2, 1e-5), input_real(call, 3, 1e-8),
                    input_flag(call, 4, false));
}

static sn_tensor *logit(import_call *call) {
  sn_tensor *x = input_self(call);
  if (has_input(call, 1)) x = sn_clamp(x, input_real(call, 1, 0), 1 - input_real(call, 1, 0));
  return sn_log(sn_div(x, sn_scalar_sub(1, x)));
}

/* Beside integers too, a number is real here. */
static sn_tensor *xlogy(import_call *call) {
  sn_tensor *x = input_tensor(call, call_input(call, 0)->kind == VALUE_NUMBER);
  if (!is_inexact(sn_dtype_of(x))) x = sn_cast(x, default_float(call));
  return sn_xlogy(input_beside(call, 0, x), input_beside(call, 1, x));
}

static sn_tensor *exp2_of(sn_tensor *x) { return sn_exp(sn_mul_scalar(x, M_LN2)); }
static sn_tensor *frac(sn_tensor *x) { return sn_sub(x, sn_trunc(x)); }
static sn_tensor *hypotenuse(sn_tensor *a, sn_tensor *b) { return sn_sqrt(sn_add(sn_square(a), sn_square(b))); }

static sn_tensor *with_setting(import_call *call) {
  return aten_row(call)->with_number(input_self(call), input_real(call, 1, aten_row(call)->fallback));
}

static sn_tensor *gelu(import_call *call) {
  return (input_choice(call, 1, "none tanh") ? sn_gelu_tanh : sn_gelu)(input_self(call));
}

static sn_tensor *elu(import_call *call) {
  sn_tensor *x = input_self(call);
  if (input_real(call, 3, 1) != 1) x = sn_where(sn_greater_scalar(x, 0), x, scaled(call, x, 3));
  return scaled(call, sn_elu(x, input_real(call, 1, 1)), 2);
}

static sn_tensor *softplus(import_call *call) {
  double beta = input_real(call, 1, 1), threshold = input_real(call, 2, 20);
  sn_tensor *x = input_self(call);
  if (beta == 1 && threshold == 20) return sn_softplus(x);
  sn_tensor *steep = sn_mul_scalar(x, beta);
  return sn_where(sn_greater_scalar(steep, threshold), x, sn_div_scalar(sn_softplus(steep), beta));
}

static sn_tensor *hard_tanh(import_call *call) {
  return sn_hard_tanh(input_self(call), input_real(call, 1, -1), input_real(call, 2, 1));
}

static sn_tensor *threshold(import_call *call) {
  return sn_threshold(input_self(call), input_real(call, 1, 0), input_real(call, 2, 0));
}

static sn_tensor *glu(import_call *call) { return sn_glu(input_self(call), input_int(call, 1, -1)); }

static sn_tensor *rrelu(import_call *call) {
  double low = input_real(call, 1, 1.0 / 8), high = input_real(call, 2, 1.0 / 3);
  if (aten_trains(call, input_flag(call, 3, false))) return sn_rrelu(input_self(call), low, high, NULL);
  return sn_leaky_relu(input_self(call), (low + high) / 2);
}

#define UNARY(NAME, FUNCTION)                                                                                          \
  {                                                                                                                    \
    .op = { NAME, .unary = (FUNCTION) }                                                                                \
  }
#define BINARY(NAME, FUNCTION, WITH_NUMBER)                                                                            \
  { .op = {NAME, .record = binary, .binary = (FUNCTION)}, BOTH, "self other|exponent", .with_number = (WITH_NUMBER) }
#define ACTIVATION(NAME, FUNCTION, SETTING, DEFAULT)                                                                   \
  {                                                                                                                    \
    .op = {NAME, .record = with_setting}, .parameters = "self " SETTING, .with_number = (FUNCTION),                    \
    .fallback = (DEFAULT)                                                                                              \
  }
#define BOTH "default Tensor Scalar Tensor_Tensor Tensor_Scalar Scalar_Tensor"

/* clang-format off */
const aten_op ATEN_ELEMENTWISE[] = {
    {.op = {"add", .record = add_or_sub, .binary = sn_add}, BOTH, "self other alpha", .with_number = sn_add_scalar},
    {.op = {"sub", .record = add_or_sub, .binary = sn_sub}, BOTH, "self other alpha", .with_number = sn_sub_scalar},
    {.op = {"rsub", .record = rsub}, BOTH, "self other alpha"},
    {.op = {"div", .record = divide}, "Tensor Scalar Tensor_mode Scalar_mode", "self other rounding_mode"},
    {.op = {"divide", .record = divide}, "Tensor Scalar Tensor_mode Scalar_mode", "self other rounding_mode"},
    BINARY("mul", sn_mul, sn_mul_scalar),
    BINARY("multiply", sn_mul, sn_mul_scalar),
    BINARY("true_divide", sn_div, sn_div_scalar),
    BINARY("floor_divide", sn_floor_div, sn_floor_div_scalar),
    BINARY("remainder", sn_remainder, sn_remainder_scalar),
    BINARY("fmod", sn_fmod, sn_fmod_scalar),
    BINARY("pow", sn_pow, sn_pow_scalar),
    BINARY("maximum", sn_maximum, NULL),
    BINARY("minimum", sn_minimum, NULL),
    {.op = {"max", .binary = sn_maximum}, "other", "self other"},
    {.op = {"min", .binary = sn_minimum}, "other", "self other"},
    BINARY("atan2", sn_atan2, NULL),
    BINARY("hypot", hypotenuse, NULL),
    BINARY("logaddexp", sn_logaddexp, NULL),
    {.op = {"xlogy", .record = xlogy}, "Tensor Scalar_Self Scalar_Other", "self other"},
    BINARY("eq", sn_equal, sn_equal_scalar),
    BINARY("ne", sn_not_equal, sn_not_equal_scalar),
    BINARY("lt", sn_less, sn_less_scalar),
    BINARY("le", sn_less_equal, sn_less_equal_scalar),
    BINARY("gt", sn_greater, sn_greater_scalar),
    BINARY("ge", sn_greater_equal, sn_greater_equal_scalar),
    BINARY("greater", sn_greater, sn_greater_scalar),
    BINARY("less", sn_less, sn_less_scalar),
    BINARY("logical_and", sn_logical_and, NULL),
    BINARY("logical_or", sn_logical_or, NULL),
    BINARY("logical_xor", sn_logical_xor, NULL),
    BINARY("bitwise_and", sn_bitwise_and, NULL),
    BINARY("bitwise_or", sn_bitwise_or, NULL),
    BINARY("bitwise_xor", sn_bitwise_xor, NULL),
    BINARY("bitwise_left_shift", sn_shift_left, NULL),
    BINARY("bitwise_right_shift", sn_shift_right, NULL),
    BINARY("__and__", sn_bitwise_and, NULL),
    BINARY("__or__", sn_bitwise_or, NULL),
    BINARY("__xor__", sn_bitwise_xor, NULL),
    BINARY("__lshift__", sn_shift_left, NULL),
    BINARY("__rshift__", sn_shift_right, NULL),
    {.op = {"addcmul", .record = add_product, .binary = sn_mul}, NULL, "self tensor1 tensor2 value"},
    {.op = {"addcdiv", .record = add_product, .binary = sn_div}, NULL, "self tensor1 tensor2 value"},
    {.op = {"lerp", .record = lerp}, BOTH, "self end weight"},
    {.op = {"where", .record = where}, "self ScalarSelf ScalarOther Scalar", "condition self other"},
    {.op = {"masked_fill", .record = masked_fill}, BOTH, "self mask value"},
    {.op = {"clamp", .record = clamp, .variant = 1}, BOTH, "self min max"},
    {.op = {"clip", .record = clamp, .variant = 1}, BOTH, "self min max"},
    {.op = {"clamp_min", .record = clamp, .variant = 1}, BOTH, "self min"},
    {.op = {"clamp_max", .record = clamp, .variant = 2}, BOTH, "self max"},
    {.op = {"round", .record = round_to}, "default decimals", "self decimals"},
    {.op = {"nan_to_num", .record = nan_to_num}, NULL, "self nan posinf neginf"},
    {.op = {"isclose", .record = is_close}, NULL, "self other rtol atol equal_nan"},
    {.op = {"logit", .record = logit}, NULL, "self eps"},
    UNARY("abs", sn_abs), UNARY("neg", sn_neg), UNARY("sign", sn_sign), UNARY("sgn", sn_sign),
    UNARY("square", sn_square), UNARY("sqrt", sn_sqrt), UNARY("rsqrt", sn_rsqrt), UNARY("reciprocal", sn_reciprocal),
    UNARY("exp", sn_exp), UNARY("exp2", exp2_of), UNARY("expm1", sn_expm1),
    UNARY("log", sn_log), UNARY("log2", sn_log2), UNARY("log10", sn_log10), UNARY("log1p", sn_log1p),
    UNARY("sin", sn_sin), UNARY("cos", sn_cos), UNARY("tan", sn_tan),
    UNARY("asin", sn_asin), UNARY("acos", sn_acos), UNARY("atan", sn_atan),
    UNARY("sinh", sn_sinh), UNARY("cosh", sn_cosh), UNARY("tanh", sn_tanh),
    UNARY("asinh", sn_asinh), UNARY("acosh", sn_acosh), UNARY("atanh", sn_atanh),
    UNARY("erf", sn_erf), UNARY("erfc", sn_erfc), UNARY("erfinv", sn_erfinv),
    UNARY("lgamma", sn_lgamma), UNARY("digamma", sn_digamma),
    UNARY("floor", sn_floor), UNARY("ceil", sn_ceil), UNARY("trunc", sn_trunc), UNARY("frac", frac),
    UNARY("isnan", sn_isnan), UNARY("isinf", sn_isinf), UNARY("isfinite", sn_isfinite),
    UNARY("logical_not", sn_logical_not), UNARY("bitwise_not", sn_bitwise_not),
    UNARY("relu", sn_relu), UNARY("relu6", sn_relu6), UNARY("selu", sn_selu), UNARY("silu", sn_silu),
    UNARY("mish", sn_mish), UNARY("sigmoid", sn_sigmoid), UNARY("log_sigmoid", sn_log_sigmoid),
    UNARY("hardsigmoid", sn_hard_sigmoid), UNARY("hardswish", sn_hard_swish),
    ACTIVATION("leaky_relu", sn_leaky_relu, "negative_slope", 0.01),
    ACTIVATION("celu", sn_celu, "alpha", 1),
    ACTIVATION("hardshrink", sn_hard_shrink, "lambd", 0.5),
    ACTIVATION("softshrink", sn_soft_shrink, "lambd", 0.5),
    {.op = {"gelu", .record = gelu}, NULL, "self approximate"},
    {.op = {"elu", .record = elu}, NULL, "self alpha scale input_scale"},
    {.op = {"softplus", .record = softplus}, NULL, "self beta threshold"},
    {.op = {"hardtanh", .record = hard_tanh}, NULL, "self min_val max_val"},
    {.op = {"threshold", .record = threshold}, NULL, "self threshold value"},
    {.op = {"glu", .record = glu}, NULL, "self dim"},
    {.op = {"prelu", .binary = sn_prelu}, NULL, "self weight"},
    {.op = {"rrelu", .record = rrelu, .flags = OP_VARIES}, NULL, "self lower upper training|train"},
    {.op = {NULL}}};
/* clang-format on */
