/* Element-wise ops of two tensors, or of a tensor and a number. */
#include "ops/encoded/encoded.h"

typedef enum {
  GIVES_REAL = 1,   /* integers become f32 */
  GIVES_BOOL = 2,   /* a comparison */
  ON_TRUTH = 4,     /* the operands become bool */
  SWAPPED = 8,      /* the operation takes them in the other order */
  EXACT_NUMBER = 16 /* beside a half, an operand of rank 0 is not rounded to it first */
} binary_trait;

typedef struct {
  const char *name;
  operation op;
  unsigned kinds, traits;
  rule rule; /* RULE_LEAF for none */
  unsigned save;
  sn_tensor *(*formula)(sn_tensor *a, sn_tensor *b); /* in place of `op`; never sees a half */
} binary_op;

/* Where C's remainder has the other sign than b, flooring differs from truncating. */
static sn_tensor *floor_differs(sn_tensor *remainder, sn_tensor *b) {
  sn_tensor *signs = apply_binary(OP_XOR, apply_constant(OP_LESS, remainder, 0), apply_constant(OP_LESS, b, 0));
  return apply_binary(OP_AND, apply_constant(OP_NOT_EQUAL, remainder, 0), signs);
}

static sn_tensor *floored_remainder(sn_tensor *a, sn_tensor *b) {
  sn_tensor *remainder = apply_binary(OP_FMOD, a, b);
  return apply_where(floor_differs(remainder, b), apply_binary(OP_ADD, remainder, b), remainder);
}

/* floor(a / b) would be one too high where the division rounds up to a whole number, as 1 / 0.1 does. */
static sn_tensor *floored_quotient(sn_tensor *a, sn_tensor *b) {
  sn_dtype dtype = sn_dtype_of(a);
  sn_tensor *remainder = apply_binary(OP_FMOD, a, b), *quotient = apply_binary(OP_DIV, a, b);
  sn_tensor *excess = as_dtype(floor_differs(remainder, b), dtype);
  if (!dtype_is_float(dtype)) return apply_binary(OP_SUB, quotient, excess);
  sn_tensor *whole =
      apply_unary(OP_ROUND, apply_binary(OP_SUB, apply_binary(OP_DIV, apply_binary(OP_SUB, a, remainder), b), excess));
  sn_tensor *signed_zero = apply_constant(OP_MUL, quotient, 0);
  return apply_where(apply_constant(OP_EQUAL, b, 0), quotient,
                     apply_where(apply_constant(OP_EQUAL, whole, 0), signed_zero, whole));
}

static sn_tensor *operand_as(sn_tensor *x, sn_dtype dtype, sn_dtype working, bool exact) {
  return as_dtype(exact && sn_rank(x) == 0 ? x : as_dtype(x, dtype), working);
}

/* `dtype` is what the operands promote to. Arithmetic on bool is done in u8. */
static sn_tensor *combine(const binary_op *spec, sn_tensor *a, sn_tensor *b, sn_dtype dtype) {
  sn_dtype working = dtype == SN_BOOL && !operation_takes(spec->op, SN_BOOL) ? SN_U8 : dtype;
  bool exact = dtype_is_half(dtype) && spec->traits & EXACT_NUMBER && sn_dtype_of(a) != sn_dtype_of(b);
  if (exact || (dtype_is_half(dtype) && spec->formula)) working = SN_F32;
  a = working == dtype ? as_dtype(a, dtype) : operand_as(a, dtype, working, exact);
  b = working == dtype ? as_dtype(b, dtype) : operand_as(b, dtype, working, exact);
  if (spec->formula) return as_dtype(spec->formula(a, b), dtype);
  sn_tensor *result = spec->traits & SWAPPED ? apply_binary(spec->op, b, a) : apply_binary(spec->op, a, b);
  return spec->traits & GIVES_BOOL || working == dtype ? result : as_dtype(result, dtype);
}

static sn_tensor *end_binary(op_call *call, const binary_op *spec, sn_tensor *result) {
  if (spec->rule == RULE_LEAF) return op_end(call, result);
  /* A quotient needs its numerator only for the divisor's gradient. */
  bool fixed_divisor = spec->rule == RULE_DIV && !sn_requires_grad(call->inputs[1]);
  return op_end_with_rule(call, result, spec->rule, fixed_divisor ? SAVE_OTHERS : spec->save, NULL, 0);
}

static sn_tensor *binary(const binary_op *spec, sn_tensor *a, sn_tensor *b) {
  if (is_complex(a) || is_complex(b)) return complex_binary(spec->name, a, b);
  op_call call = OP_CALL(spec->name, a, b);
  sn_dims shape;
  sn_dtype dtype = SN_BOOL;
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  const node *left = tensor_value(a), *right = tensor_value(b);
  bool alike = left->dtype == right->dtype && shape_equal(&left->shape, &right->shape);
  if (alike && !(spec->traits & ON_TRUTH)) dtype = left->dtype;
  if (!(alike || check_broadcast(call.name, call.inputs, 2, &shape)) ||
      !(alike || spec->traits & ON_TRUTH || check_promotion(call.name, call.inputs, 2, &dtype)) ||
      !check_kind(call.name, dtype, spec->kinds))
    return op_failed(&call);
  return end_binary(&call, spec, combine(spec, a, b, spec->traits & GIVES_REAL ? real_dtype(dtype) : dtype));
}

static sn_dtype dtype_beside_number(const binary_op *spec, sn_dtype dtype, double number) {
  if (spec->traits & GIVES_REAL || !is_whole(number)) return real_dtype(dtype);
  return dtype == SN_BOOL ? SN_I64 : dtype;
}

/* The dtype to compute in. A whole number outside an integer dtype's range keeps its value: only the result wraps. */
static sn_dtype dtype_for_number(const binary_op *spec, sn_dtype dtype, double number) {
  if (dtype_is_float(dtype) || dtype_holds(dtype, (int64_t)number)) return dtype;
  if (dtype != SN_U64) return SN_I64;
  return spec->traits & GIVES_BOOL ? SN_F32 : dtype;
}

static sn_tensor *with_number(const binary_op *spec, sn_tensor *x, double number, bool number_first) {
  if (is_complex(x)) return complex_with_number(spec->name, x, number, number_first);
  op_call call = OP_CALL(spec->name, x);
  call.input_names = number_first ? "b" : "a";
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  sn_dtype dtype = dtype_beside_number(spec, sn_dtype_of(x), number);
  if (!check_kind(call.name, dtype, spec->kinds)) return op_failed(&call);
  if (spec->op == OP_POW && !number_first && !dtype_is_float(dtype) && number < 0)
    return op_fail(&call, SN_ERROR_ARGUMENT, "pow: %s cannot be raised to the negative power %g", dtype_name(dtype),
                   number);
  sn_dtype working = dtype_for_number(spec, dtype, number);
  sn_dtype held = dtype_is_half(working) && spec->traits & EXACT_NUMBER ? SN_F32 : working;
  scalar value = dtype_is_float(held) ? scalar_from_double(number, held) : scalar_from_integer((int64_t)number, held);
  sn_tensor *other = record_scalar(call.device, SN_SCALAR, value, held);
  sn_tensor *operands[] = {number_first ? other : x, number_first ? x : other};
  sn_tensor *result = combine(spec, operands[0], operands[1], working);
  if (spec->traits & GIVES_BOOL) return op_end(&call, result);
  result = as_dtype(result, dtype);
  /* The number is an input of the history, so it outlives the call's scope. */
  scope_take(NULL, other);
  call.inputs = operands;
  call.count = 2;
  result = end_binary(&call, spec, result);
  sn_release(other);
  return result;
}

#define BINARY(text, operation, ...)                                                                                   \
  static const binary_op text##_op = {.name = #text, .op = operation, __VA_ARGS__};                                    \
  sn_tensor *sn_##text(sn_tensor *a, sn_tensor *b) { return binary(&text##_op, a, b); }

#define BINARY_AND_SCALAR(text, ...)                                                                                   \
  BINARY(text, __VA_ARGS__)                                                                                            \
  sn_tensor *sn_##text##_scalar(sn_tensor *a, double b) { return with_number(&text##_op, a, b, false); }

BINARY_AND_SCALAR(add, OP_ADD, ON_ANY, EXACT_NUMBER, RULE_ADD)
BINARY_AND_SCALAR(sub, OP_SUB, ON_NUMBER, EXACT_NUMBER, RULE_SUB)
BINARY_AND_SCALAR(mul, OP_MUL, ON_ANY, EXACT_NUMBER, RULE_MUL, SAVE_OTHERS)
BINARY_AND_SCALAR(div, OP_DIV, ON_ANY, EXACT_NUMBER | GIVES_REAL, RULE_DIV, SAVE_INPUTS)
BINARY_AND_SCALAR(floor_div, OP_DIV, ON_NUMBER, EXACT_NUMBER, RULE_STEPWISE, .formula = floored_quotient)
BINARY_AND_SCALAR(remainder, OP_FMOD, ON_NUMBER, 0, RULE_REMAINDER, SAVE_INPUTS, floored_remainder)
BINARY_AND_SCALAR(fmod, OP_FMOD, ON_NUMBER, 0, RULE_FMOD, SAVE_INPUTS)
BINARY_AND_SCALAR(maximum, OP_MAXIMUM, ON_ANY, 0, RULE_MAXIMUM, SAVE_INPUTS)
BINARY_AND_SCALAR(minimum, OP_MINIMUM, ON_ANY, 0, RULE_MINIMUM, SAVE_INPUTS)
BINARY(pow, OP_POW, ON_NUMBER, EXACT_NUMBER, RULE_POW, SAVE_INPUTS)
BINARY(atan2, OP_ATAN2, ON_ANY, GIVES_REAL, RULE_ATAN2, SAVE_INPUTS)

BINARY_AND_SCALAR(equal, OP_EQUAL, ON_ANY, GIVES_BOOL)
BINARY_AND_SCALAR(not_equal, OP_NOT_EQUAL, ON_ANY, GIVES_BOOL)
BINARY_AND_SCALAR(less, OP_LESS, ON_ANY, GIVES_BOOL)
BINARY_AND_SCALAR(less_equal, OP_LESS_EQUAL, ON_ANY, GIVES_BOOL)
BINARY_AND_SCALAR(greater, OP_LESS, ON_ANY, GIVES_BOOL | SWAPPED)
BINARY_AND_SCALAR(greater_equal, OP_LESS_EQUAL, ON_ANY, GIVES_BOOL | SWAPPED)

BINARY(logical_and, OP_AND, ON_ANY, ON_TRUTH)
BINARY(logical_or, OP_OR, ON_ANY, ON_TRUTH)
BINARY(logical_xor, OP_XOR, ON_ANY, ON_TRUTH)
BINARY_AND_SCALAR(bitwise_and, OP_AND, ON_BOOL | ON_INTEGER)
BINARY_AND_SCALAR(bitwise_or, OP_OR, ON_BOOL | ON_INTEGER)
BINARY_AND_SCALAR(bitwise_xor, OP_XOR, ON_BOOL | ON_INTEGER)
BINARY_AND_SCALAR(shift_left, OP_SHIFT_LEFT, ON_INTEGER)
BINARY_AND_SCALAR(shift_right, OP_SHIFT_RIGHT, ON_INTEGER)

sn_tensor *sn_scalar_sub(double a, sn_tensor *b) { return with_number(&sub_op, b, a, true); }
sn_tensor *sn_scalar_div(double a, sn_tensor *b) { return with_number(&div_op, b, a, true); }
sn_tensor *sn_scalar_pow(double a, sn_tensor *b) { return with_number(&pow_op, b, a, true); }

static sn_tensor *cube(sn_tensor *x) { return sn_mul(sn_square(x), x); }
static sn_tensor *inverse_square(sn_tensor *x) { return sn_reciprocal(sn_square(x)); }

sn_tensor *sn_pow_scalar(sn_tensor *a, double b) {
  static const struct {
    double exponent;
    sn_tensor *(*formula)(sn_tensor *);
  } cheap[] = {{2, sn_square}, {3, cube}, {0.5, sn_sqrt}, {-0.5, sn_rsqrt}, {-1, sn_reciprocal}, {-2, inverse_square}};
  size_t i = 0;
  while (i < COUNT_OF(cheap) && cheap[i].exponent != b) i++;
  if (i == COUNT_OF(cheap) || !dtype_is_float(sn_dtype_of(a))) return with_number(&pow_op, a, b, false);
  op_call call = OP_CALL("pow", a);
  if (!op_begin(&call)) return op_failed(&call);
  return op_end(&call, as_dtype(cheap[i].formula(widened(a)), sn_dtype_of(a)));
}
