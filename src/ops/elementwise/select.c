/* Element-wise ops that choose or blend between values. */
#include "ops/encoded/encoded.h"

#include <math.h>

sn_tensor *sn_where(sn_tensor *condition, sn_tensor *a, sn_tensor *b) {
  sn_tensor *choices[] = {a, b};
  RETURN_BY_PARTS(any_encoded(choices, 2), "where", choices, 2, sn_where(condition, PARTS[0], PARTS[1]));
  op_call call = OP_CALL("where", condition, a, b);
  sn_dims shape;
  sn_dtype dtype;
  if (!op_begin_with_rule(&call) || !check_bool(call.name, "condition", condition) ||
      !check_broadcast(call.name, call.inputs, 3, &shape) || !check_promotion(call.name, call.inputs + 1, 2, &dtype))
    return op_failed(&call);
  return op_end_with_rule(&call, apply_where(condition, as_dtype(a, dtype), as_dtype(b, dtype)), RULE_WHERE,
                          SAVE_INPUT(0), NULL, 0);
}

sn_tensor *sn_masked_fill(sn_tensor *x, sn_tensor *mask, double value) {
  op_call call = OP_CALL("masked_fill", x, mask);
  sn_dims shape = sn_shape(x);
  if (!op_begin(&call) || !check_bool(call.name, "mask", mask) || !check_broadcasts_to(call.name, "mask", mask, &shape))
    return op_failed(&call);
  return op_end(&call, sn_where(mask, scalar_like(x, value), x));
}

sn_tensor *sn_clamp_tensor(sn_tensor *x, sn_tensor *low, sn_tensor *high) {
  op_call call = OP_CALL_OPTIONAL("clamp", 1, x, low, high);
  sn_dims shape;
  sn_dtype dtype;
  if (!op_begin_with_rule(&call) || !check_broadcast(call.name, call.inputs, 3, &shape) ||
      !check_promotion(call.name, call.inputs, 3, &dtype))
    return op_failed(&call);
  if (!low && !high) return op_fail(&call, SN_ERROR_ARGUMENT, "clamp: low and high are both NULL");
  sn_tensor *result = as_dtype(x, dtype);
  if (low) result = apply_binary(dtype == SN_BOOL ? OP_OR : OP_MAXIMUM, result, as_dtype(low, dtype));
  if (high) result = apply_binary(dtype == SN_BOOL ? OP_AND : OP_MINIMUM, result, as_dtype(high, dtype));
  return op_end_with_rule(&call, result, RULE_CLAMP, SAVE_INPUTS, NULL, 0);
}

sn_tensor *sn_clamp(sn_tensor *x, double low, double high) {
  op_call call = OP_CALL("clamp", x);
  if (!op_begin(&call)) return op_failed(&call);
  bool has_low = low != -INFINITY, has_high = high != INFINITY;
  if (!has_low && !has_high) return op_end(&call, x);
  sn_dtype dtype = sn_dtype_of(x) == SN_BOOL ? SN_I64 : sn_dtype_of(x);
  if ((has_low && !is_whole(low)) || (has_high && !is_whole(high))) dtype = real_dtype(dtype);
  x = as_dtype(x, dtype);
  return op_end(&call,
                sn_clamp_tensor(x, has_low ? scalar_like(x, low) : NULL, has_high ? scalar_like(x, high) : NULL));
}

sn_tensor *sn_clamp_min(sn_tensor *x, double low) { return sn_clamp(x, low, INFINITY); }
sn_tensor *sn_clamp_max(sn_tensor *x, double high) { return sn_clamp(x, -INFINITY, high); }

static bool check_operands(op_call *call, unsigned kinds, sn_dtype *dtype) {
  sn_dims shape;
  return check_broadcast(call->name, call->inputs, call->count, &shape) &&
         check_promotion(call->name, call->inputs, call->count, dtype) && check_kind(call->name, *dtype, kinds);
}

/* Both forms of lerp start from the nearer end, which makes them exact there. */
sn_tensor *sn_lerp(sn_tensor *a, sn_tensor *b, sn_tensor *weight) {
  op_call call = OP_CALL("lerp", a, b, weight);
  sn_dtype dtype;
  if (!op_begin(&call) || !check_operands(&call, ON_FLOAT, &dtype)) return op_failed(&call);
  sn_dtype working = dtype_for_arithmetic(dtype);
  a = as_dtype(a, working);
  b = as_dtype(b, working);
  weight = as_dtype(weight, working);
  sn_tensor *near_a = apply_constant(OP_LESS, apply_unary(OP_ABS, weight), 0.5);
  sn_tensor *distance = sn_where(near_a, weight, sn_sub(weight, constant_like(weight, 1)));
  return op_end(&call, as_dtype(sn_add(sn_where(near_a, a, b), sn_mul(distance, sn_sub(b, a))), dtype));
}

sn_tensor *sn_lerp_scalar(sn_tensor *a, sn_tensor *b, double weight) {
  op_call call = OP_CALL("lerp", a, b);
  sn_dtype dtype;
  if (!op_begin(&call) || !check_operands(&call, ON_FLOAT, &dtype)) return op_failed(&call);
  a = as_dtype(a, dtype_for_arithmetic(dtype));
  b = as_dtype(b, dtype_for_arithmetic(dtype));
  bool near_a = fabs(weight) < 0.5;
  return op_end(&call,
                as_dtype(sn_add(near_a ? a : b, sn_mul_scalar(sn_sub(b, a), near_a ? weight : weight - 1)), dtype));
}

sn_tensor *sn_isclose(sn_tensor *a, sn_tensor *b, double relative, double absolute, bool equal_nan) {
  op_call call = OP_CALL("isclose", a, b);
  sn_dtype dtype;
  if (!op_begin_with_rule(&call) || !check_operands(&call, ON_ANY, &dtype)) return op_failed(&call);
  if (!(relative >= 0 && absolute >= 0))
    return op_fail(&call, SN_ERROR_ARGUMENT, "isclose: the tolerances %g and %g must not be negative", relative,
                   absolute);
  sn_dtype working = dtype_is_float(dtype) ? dtype_for_arithmetic(dtype) : widest_float(call.device);
  a = as_dtype(a, working);
  b = as_dtype(b, working);
  sn_tensor *distance = sn_abs(sn_sub(a, b)), *allowed = sn_add_scalar(sn_mul_scalar(sn_abs(b), relative), absolute);
  sn_tensor *close =
      sn_logical_or(sn_equal(a, b), sn_logical_and(sn_isfinite(distance), sn_less_equal(distance, allowed)));
  return op_end(&call, equal_nan ? sn_logical_or(close, sn_logical_and(sn_isnan(a), sn_isnan(b))) : close);
}
