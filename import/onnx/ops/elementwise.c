/* Arithmetic, comparisons and logic, element by element. */
#include "support.h"

/* Integers round towards zero. */
static sn_tensor *divide(sn_tensor *a, sn_tensor *b) {
  return is_float(a) ? sn_div(a, b) : sn_floor_div(sn_sub(a, sn_fmod(a, b)), b);
}

static sn_tensor *modulo(import_call *call) {
  return (attribute_flag(call, "fmod", false) ? sn_fmod : sn_remainder)(input_tensor(call, 0), input_tensor(call, 1));
}

/* The exponent may have any dtype, and the result has the base's. */
static sn_tensor *power(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  const import_value *exponent = call_input(call, 1);
  if (is_float(x) && exponent->kind == VALUE_NUMBER) return sn_pow_scalar(x, value_real_at(exponent, 0));
  sn_tensor *y = as_tensor(call, exponent);
  if (sn_dtype_of(x) == sn_dtype_of(y)) return sn_pow(x, y);
  sn_dtype dtype = is_float(x) ? sn_dtype_of(widened(x)) : is_float(y) ? SN_F64 : SN_I64;
  return cast_like(sn_pow(sn_cast(x, dtype), sn_cast(y, dtype)), x);
}

static sn_tensor *error_function(sn_tensor *x) { return cast_like(sn_erf(x), x); }

/* The row's `binary`, over any number of inputs. */
static sn_tensor *combine(import_call *call) {
  sn_tensor *y = input_tensor(call, 0);
  for (size_t i = 1; i < call_input_count(call); i++) y = call->node->op->binary(y, input_tensor(call, i));
  return y;
}

static sn_tensor *mean(import_call *call) { return sn_div_scalar(combine(call), (double)call_input_count(call)); }

static bool is_number_or_absent(const import_value *v) { return v->kind == VALUE_NUMBER || v->kind == VALUE_NONE; }

static sn_tensor *clip(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  if (!has_input(call, 1) && !has_input(call, 2)) return x;
  if (is_float(x) && is_number_or_absent(call_input(call, 1)) && is_number_or_absent(call_input(call, 2)))
    return sn_clamp(x, input_real(call, 1, -INFINITY), input_real(call, 2, INFINITY));
  return sn_clamp_tensor(x, optional_tensor(call, 1), optional_tensor(call, 2));
}

static sn_tensor *clip_by_attributes(import_call *call) {
  return sn_clamp(input_tensor(call, 0), attribute_real(call, "min", -INFINITY), attribute_real(call, "max", INFINITY));
}

static sn_tensor *is_infinite(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  bool positive = attribute_flag(call, "detect_positive", true),
       negative = attribute_flag(call, "detect_negative", true);
  if (positive != negative) return sn_equal_scalar(x, positive ? INFINITY : -INFINITY);
  return positive ? sn_isinf(x) : sn_zeros(call->device, sn_shape(x), SN_BOOL);
}

static sn_tensor *bit_shift(import_call *call) {
  bool right = attribute_choice(call, "direction", "LEFT RIGHT");
  if (!has_attribute(call, "direction"))
    return call_fail(call, SN_ERROR_ARGUMENT, "the attribute direction is missing");
  return (right ? sn_shift_right : sn_shift_left)(input_tensor(call, 0), input_tensor(call, 1));
}

static void prepare_bit_cast(import_model *model, import_node *node) { onnx_require_dtype(model, node, "to"); }

/* A bool is a byte that is 0 or 1. */
static sn_tensor *bit_cast(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  sn_dtype to;
  if (!onnx_dtype(attribute_integer(call, "to", 0), &to)) return sn_last_error_tensor();
  if (sn_dtype_of(x) == SN_BOOL) x = sn_cast(x, SN_U8);
  return to == SN_BOOL ? sn_cast(sn_bitcast(x, SN_U8), SN_BOOL) : sn_bitcast(x, to);
}

static sn_tensor *where(import_call *call) {
  return sn_where(input_tensor(call, 0), input_tensor(call, 1), input_tensor(call, 2));
}

const onnx_op ONNX_ELEMENTWISE[] = {
    {{"Abs", .unary = sn_abs}, 6, 1, 1},
    {{"Acos", .unary = sn_acos}, 7, 1, 1},
    {{"Acosh", .unary = sn_acosh}, 9, 1, 1},
    {{"Add", .binary = sn_add}, 7, 2, 2},
    {{"And", .binary = sn_logical_and}, 7, 2, 2},
    {{"Asin", .unary = sn_asin}, 7, 1, 1},
    {{"Asinh", .unary = sn_asinh}, 9, 1, 1},
    {{"Atan", .unary = sn_atan}, 7, 1, 1},
    {{"Atanh", .unary = sn_atanh}, 9, 1, 1},
    {{"BitCast", .record = bit_cast, .attributes = "to", .prepare = prepare_bit_cast}, 26, 1, 1},
    {{"BitShift", .record = bit_shift, .attributes = "direction"}, 11, 2, 2},
    {{"BitwiseAnd", .binary = sn_bitwise_and}, 18, 2, 2},
    {{"BitwiseNot", .unary = sn_bitwise_not}, 18, 1, 1},
    {{"BitwiseOr", .binary = sn_bitwise_or}, 18, 2, 2},
    {{"BitwiseXor", .binary = sn_bitwise_xor}, 18, 2, 2},
    {{"Ceil", .unary = sn_ceil}, 6, 1, 1},
    {{"Clip", .record = clip_by_attributes, .attributes = "min max"}, 6, 1, 1},
    {{"Clip", .record = clip}, 11, 1, 3},
    {{"Cos", .unary = sn_cos}, 7, 1, 1},
    {{"Cosh", .unary = sn_cosh}, 9, 1, 1},
    {{"Div", .binary = divide}, 7, 2, 2},
    {{"Equal", .binary = sn_equal}, 7, 2, 2},
    {{"Erf", .unary = error_function}, 9, 1, 1},
    {{"Exp", .unary = sn_exp}, 6, 1, 1},
    {{"Expm1", .unary = sn_expm1}, 29, 1, 1},
    {{"Floor", .unary = sn_floor}, 6, 1, 1},
    {{"Greater", .binary = sn_greater}, 7, 2, 2},
    {{"GreaterOrEqual", .binary = sn_greater_equal}, 12, 2, 2},
    {{"IsInf", .record = is_infinite, .attributes = "detect_negative detect_positive"}, 10, 1, 1},
    {{"IsNaN", .unary = sn_isnan}, 9, 1, 1},
    {{"Less", .binary = sn_less}, 7, 2, 2},
    {{"LessOrEqual", .binary = sn_less_equal}, 12, 2, 2},
    {{"Log", .unary = sn_log}, 6, 1, 1},
    {{"Log1p", .unary = sn_log1p}, 29, 1, 1},
    {{"Max", .record = combine, .binary = sn_maximum}, 6, 1, ANY_COUNT},
    {{"Mean", .record = mean, .binary = sn_add}, 6, 1, ANY_COUNT},
    {{"Min", .record = combine, .binary = sn_minimum}, 6, 1, ANY_COUNT},
    {{"Mod", .record = modulo, .attributes = "fmod"}, 10, 2, 2},
    {{"Mul", .binary = sn_mul}, 7, 2, 2},
    {{"Neg", .unary = sn_neg}, 6, 1, 1},
    {{"Not", .unary = sn_logical_not}, 1, 1, 1},
    {{"Or", .binary = sn_logical_or}, 7, 2, 2},
    {{"Pow", .record = power}, 7, 2, 2},
    {{"Reciprocal", .unary = sn_reciprocal}, 6, 1, 1},
    {{"Round", .unary = sn_round}, 11, 1, 1},
    {{"Sign", .unary = sn_sign}, 9, 1, 1},
    {{"Sin", .unary = sn_sin}, 7, 1, 1},
    {{"Sinh", .unary = sn_sinh}, 9, 1, 1},
    {{"Sqrt", .unary = sn_sqrt}, 6, 1, 1},
    {{"Sub", .binary = sn_sub}, 7, 2, 2},
    {{"Sum", .record = combine, .binary = sn_add}, 6, 1, ANY_COUNT},
    {{"Tan", .unary = sn_tan}, 7, 1, 1},
    {{"Where", .record = where}, 9, 3, 3},
    {{"Xor", .binary = sn_logical_xor}, 7, 2, 2},
    END_OF_TABLE};
