/* Element-wise ops of one tensor. */
#include "ops/encoded/encoded.h"
#include "ops/record/log.h"

#include <math.h>

/* Name, operation and rule, and what the rule needs. */
#define REAL_FUNCTIONS(X)                                                                                              \
  X(sqrt, SQRT, SAVE_OUTPUT)                                                                                           \
  X(exp, EXP, SAVE_OUTPUT)                                                                                             \
  X(expm1, EXPM1, SAVE_OUTPUT)                                                                                         \
  X(log, LOG, SAVE_INPUTS)                                                                                             \
  X(log1p, LOG1P, SAVE_INPUTS)                                                                                         \
  X(sin, SIN, SAVE_INPUTS)                                                                                             \
  X(cos, COS, SAVE_INPUTS)                                                                                             \
  X(tan, TAN, SAVE_OUTPUT)                                                                                             \
  X(asin, ASIN, SAVE_INPUTS)                                                                                           \
  X(acos, ACOS, SAVE_INPUTS)                                                                                           \
  X(atan, ATAN, SAVE_INPUTS)                                                                                           \
  X(sinh, SINH, SAVE_INPUTS)                                                                                           \
  X(cosh, COSH, SAVE_INPUTS)                                                                                           \
  X(tanh, TANH, SAVE_OUTPUT)                                                                                           \
  X(asinh, ASINH, SAVE_INPUTS)                                                                                         \
  X(acosh, ACOSH, SAVE_INPUTS)                                                                                         \
  X(atanh, ATANH, SAVE_INPUTS)                                                                                         \
  X(erf, ERF, SAVE_INPUTS)

static sn_tensor *real_function(const char *op, operation function, rule kind, unsigned save, sn_tensor *x) {
  if (is_complex(x)) return complex_unary(op, x);
  op_call call = OP_CALL(op, x);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  return op_end_with_rule(&call, apply_unary(function, as_dtype(x, real_dtype(sn_dtype_of(x)))), kind, save, NULL, 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it expands to a definition */
#define X(text, name, save)                                                                                            \
  sn_tensor *sn_##text(sn_tensor *x) { return real_function(#text, OP_##name, RULE_##name, save, x); }
REAL_FUNCTIONS(X)
#undef X
/* NOLINTEND(bugprone-macro-parentheses) */

/* `formula` sees f32 or f64, and its result is rounded once. */
static sn_tensor *real_formula(const char *op, sn_tensor *(*formula)(sn_tensor *), rule kind, unsigned save,
                               sn_tensor *x) {
  if (is_complex(x)) return complex_unary(op, x);
  op_call call = OP_CALL(op, x);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  sn_dtype dtype = real_dtype(sn_dtype_of(x));
  return op_end_with_rule(&call, as_dtype(formula(as_dtype(x, dtype_for_arithmetic(dtype))), dtype), kind, save, NULL,
                          0);
}

static sn_tensor *one_over(sn_tensor *x) { return apply_binary(OP_DIV, constant_like(x, 1), x); }
static sn_tensor *one_over_root(sn_tensor *x) { return one_over(apply_unary(OP_SQRT, x)); }

static sn_tensor *logistic(sn_tensor *x) {
  sn_tensor *result = one_over(apply_constant(OP_ADD, apply_unary(OP_EXP, apply_unary(OP_NEG, x)), 1));
  if (log_now()) log_op(&(op_description){.name = "sigmoid"}, result, &x, 1);
  return result;
}

/* The quotient of logarithms alone can miss a whole answer by a rounding, which floor and ceil would magnify. */
static sn_tensor *logarithm(sn_tensor *x, double base) {
  sn_tensor *estimate = apply_constant(OP_DIV, apply_unary(OP_LOG, x), log(base)),
            *whole = apply_unary(OP_ROUND, estimate);
  return apply_where(apply_binary(OP_EQUAL, apply_binary(OP_POW, constant_like(x, base), whole), x), whole, estimate);
}

static sn_tensor *binary_logarithm(sn_tensor *x) { return logarithm(x, 2); }
static sn_tensor *decimal_logarithm(sn_tensor *x) { return logarithm(x, 10); }

sn_tensor *sn_reciprocal(sn_tensor *x) { return real_formula("reciprocal", one_over, RULE_RECIPROCAL, SAVE_OUTPUT, x); }
sn_tensor *sn_rsqrt(sn_tensor *x) { return real_formula("rsqrt", one_over_root, RULE_RSQRT, SAVE_OUTPUT, x); }
sn_tensor *sn_sigmoid(sn_tensor *x) { return real_formula("sigmoid", logistic, RULE_SIGMOID, SAVE_OUTPUT, x); }
sn_tensor *sn_log2(sn_tensor *x) { return real_formula("log2", binary_logarithm, RULE_LOG2, SAVE_INPUTS, x); }
sn_tensor *sn_log10(sn_tensor *x) { return real_formula("log10", decimal_logarithm, RULE_LOG10, SAVE_INPUTS, x); }

/* An integer is its own rounding. */
static sn_tensor *number_function(const char *op, operation function, rule kind, unsigned save, sn_tensor *x) {
  if (is_complex(x)) return complex_unary(op, x);
  op_call call = OP_CALL(op, x);
  if (!op_begin_with_rule(&call) || !check_kind(op, sn_dtype_of(x), ON_NUMBER)) return op_failed(&call);
  return op_end_with_rule(&call, operation_takes(function, sn_dtype_of(x)) ? apply_unary(function, x) : x, kind, save,
                          NULL, 0);
}

sn_tensor *sn_neg(sn_tensor *x) { return number_function("neg", OP_NEG, RULE_NEG, SAVE_NOTHING, x); }
sn_tensor *sn_abs(sn_tensor *x) { return number_function("abs", OP_ABS, RULE_ABS, SAVE_INPUTS, x); }
sn_tensor *sn_round(sn_tensor *x) { return number_function("round", OP_ROUND, RULE_STEPWISE, SAVE_NOTHING, x); }
sn_tensor *sn_floor(sn_tensor *x) { return number_function("floor", OP_FLOOR, RULE_STEPWISE, SAVE_NOTHING, x); }
sn_tensor *sn_ceil(sn_tensor *x) { return number_function("ceil", OP_CEIL, RULE_STEPWISE, SAVE_NOTHING, x); }
sn_tensor *sn_trunc(sn_tensor *x) { return number_function("trunc", OP_TRUNC, RULE_STEPWISE, SAVE_NOTHING, x); }

static sn_tensor *formula_op(const char *op, sn_tensor *(*formula)(sn_tensor *), rule kind, unsigned save,
                             sn_tensor *x) {
  if (is_complex(x)) return complex_unary(op, x);
  op_call call = OP_CALL(op, x);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  return op_end_with_rule(&call, formula(x), kind, save, NULL, 0);
}

static sn_tensor *squared(sn_tensor *x) {
  if (sn_dtype_of(x) == SN_BOOL) return as_dtype(x, SN_I64);
  return apply_binary(OP_MUL, x, x);
}

static sn_tensor *signum(sn_tensor *x) {
  sn_dtype dtype = sn_dtype_of(x);
  if (dtype == SN_BOOL) return x;
  sn_tensor *zero = constant_like(x, 0);
  return apply_binary(OP_SUB, as_dtype(apply_binary(OP_LESS, zero, x), dtype),
                      as_dtype(apply_binary(OP_LESS, x, zero), dtype));
}

sn_tensor *sn_square(sn_tensor *x) { return formula_op("square", squared, RULE_SQUARE, SAVE_INPUTS, x); }
sn_tensor *sn_sign(sn_tensor *x) { return formula_op("sign", signum, RULE_STEPWISE, SAVE_NOTHING, x); }

static sn_tensor *predicate(const char *op, sn_tensor *(*test)(sn_tensor *), sn_tensor *x) {
  return formula_op(op, test, RULE_STEPWISE, SAVE_NOTHING, x);
}

static sn_tensor *real(sn_tensor *x) { return as_dtype(x, real_dtype(sn_dtype_of(x))); }
static sn_tensor *is_nan(sn_tensor *x) {
  x = real(x);
  return apply_binary(OP_NOT_EQUAL, x, x);
}
static sn_tensor *is_infinite(sn_tensor *x) { return apply_constant(OP_EQUAL, apply_unary(OP_ABS, real(x)), INFINITY); }
static sn_tensor *is_finite(sn_tensor *x) { return apply_constant(OP_LESS, apply_unary(OP_ABS, real(x)), INFINITY); }
static sn_tensor *is_zero(sn_tensor *x) { return apply_unary(OP_NOT, as_dtype(x, SN_BOOL)); }

sn_tensor *sn_isnan(sn_tensor *x) { return predicate("isnan", is_nan, x); }
sn_tensor *sn_isinf(sn_tensor *x) { return predicate("isinf", is_infinite, x); }
sn_tensor *sn_isfinite(sn_tensor *x) { return predicate("isfinite", is_finite, x); }
sn_tensor *sn_logical_not(sn_tensor *x) { return predicate("logical_not", is_zero, x); }

sn_tensor *sn_bitwise_not(sn_tensor *x) {
  op_call call = OP_CALL("bitwise_not", x);
  if (!op_begin(&call) || !check_kind(call.name, sn_dtype_of(x), ON_BOOL | ON_INTEGER)) return op_failed(&call);
  return op_end(&call, apply_unary(OP_NOT, x));
}
