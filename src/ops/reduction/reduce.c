#include "ops/reduction/reduce.h"

#include "ops/encoded/encoded.h"

#include <math.h>

/* Each formula keeps the reduced axes. */
typedef sn_tensor *reducer(sn_tensor *x, reduce_attributes *how);

typedef enum {
  NEEDS_ELEMENTS = 1, /* an empty axis has no answer */
  IN_FULL_FLOAT = 2,  /* the formula sees f32 or f64 */
  AUTOCAST_RAISES = 4
} reduce_trait;

typedef struct {
  const char *name;
  reducer *formula;
  unsigned kinds, traits;
  rule rule;
  unsigned save;
} reduce_op;

static sn_tensor *fold(reduction kind, sn_tensor *x, axis_set axes) {
  if (!axes) return x;
  if (sn_dtype_of(x) != SN_BOOL) return record_reduce(kind, x, axes, sn_dtype_of(x));
  return as_dtype(record_reduce(kind, as_dtype(x, SN_U8), axes, SN_U8), SN_BOOL);
}

static double count_of(sn_tensor *x, axis_set axes) {
  sn_dims shape = sn_shape(x);
  return (double)shape_elements_on(&shape, axes);
}

static sn_tensor *sum_of(sn_tensor *x, reduce_attributes *how) {
  return fold(REDUCE_SUM, as_dtype(x, total_dtype(sn_dtype_of(x))), how->axes);
}

static sn_tensor *product_of(sn_tensor *x, reduce_attributes *how) {
  return fold(REDUCE_PROD, as_dtype(x, total_dtype(sn_dtype_of(x))), how->axes);
}

static sn_tensor *max_of(sn_tensor *x, reduce_attributes *how) { return fold(REDUCE_MAX, x, how->axes); }
static sn_tensor *min_of(sn_tensor *x, reduce_attributes *how) { return fold(REDUCE_MIN, x, how->axes); }
static sn_tensor *any_of(sn_tensor *x, reduce_attributes *how) { return max_of(as_dtype(x, SN_BOOL), how); }
static sn_tensor *all_of(sn_tensor *x, reduce_attributes *how) { return min_of(as_dtype(x, SN_BOOL), how); }

static sn_tensor *mean_of(sn_tensor *x, reduce_attributes *how) {
  return apply_constant(OP_DIV, sum_of(x, how), count_of(x, how->axes));
}

static sn_tensor *sum_of_squares(sn_tensor *x, reduce_attributes *how) {
  return sum_of(apply_binary(OP_MUL, x, x), how);
}

/* Turns the parameter from the correction into the degrees of freedom. */
static sn_tensor *variance_of(sn_tensor *x, reduce_attributes *how) {
  how->parameter = fmax(count_of(x, how->axes) - how->parameter, 0);
  return apply_constant(OP_DIV, sum_of_squares(apply_binary(OP_SUB, x, mean_of(x, how)), how), how->parameter);
}

static sn_tensor *deviation_of(sn_tensor *x, reduce_attributes *how) {
  return apply_unary(OP_SQRT, variance_of(x, how));
}

static sn_tensor *norm_of(sn_tensor *x, reduce_attributes *how) {
  double order = how->parameter;
  if (order == 2) return apply_unary(OP_SQRT, sum_of_squares(x, how));
  if (order == 0) return sum_of(as_dtype(as_dtype(x, SN_BOOL), sn_dtype_of(x)), how);
  sn_tensor *magnitude = apply_unary(OP_ABS, x);
  if (order == 1) return sum_of(magnitude, how);
  if (isinf(order)) return order > 0 ? max_of(magnitude, how) : min_of(magnitude, how);
  return sn_pow_scalar(sum_of(sn_pow_scalar(magnitude, order), how), 1 / order);
}

/* An infinite maximum is not taken out, since that would leave NaN. */
static sn_tensor *logsumexp_of(sn_tensor *x, reduce_attributes *how) {
  sn_tensor *largest = max_of(x, how);
  sn_tensor *shift = apply_where(sn_isinf(largest), constant_like(x, 0), largest);
  sn_tensor *total = sum_of(apply_unary(OP_EXP, apply_binary(OP_SUB, x, shift)), how);
  return apply_binary(OP_ADD, apply_unary(OP_LOG, total), shift);
}

static bool check_elements(const char *op, const sn_dims *shape, axis_set axes) {
  for (int i = 0; i < shape->count; i++)
    if (has_axis(axes, i) && shape->at[i] == 0)
      return refuse(SN_ERROR_SHAPE, "%s: axis %d of %s is empty", op, i, SHAPE_TEXT(*shape));
  return true;
}

static sn_tensor *in_full_float(const reduce_op *spec, sn_tensor *x, reduce_attributes *how) {
  sn_dtype dtype = real_dtype(sn_dtype_of(x)), working = dtype_for_arithmetic(dtype);
  bool raised = spec->traits & AUTOCAST_RAISES && sn_autocast_dtype() != SN_F32;
  return as_dtype(spec->formula(as_dtype(x, working), how), raised ? working : dtype);
}

static sn_tensor *reduce(const reduce_op *spec, sn_tensor *x, sn_dims axes, double parameter, bool keepdims) {
  if (spec->rule == RULE_SUM || spec->rule == RULE_MEAN)
    COMPUTE_BY_PARTS(spec->name, x, reduce(spec, PART, axes, parameter, keepdims));
  op_call call = OP_CALL(spec->name, x);
  sn_dims shape = sn_shape(x);
  reduce_attributes how = {.parameter = parameter};
  if (!op_begin_with_rule(&call) || !check_kind(call.name, sn_dtype_of(x), spec->kinds) ||
      !check_axes(call.name, &axes, shape.count, &how.axes) ||
      (spec->traits & NEEDS_ELEMENTS && !check_elements(call.name, &shape, how.axes)))
    return op_failed(&call);
  if (isnan(parameter))
    return op_fail(&call, SN_ERROR_ARGUMENT, "%s: the %s is NaN", call.name,
                   spec->rule == RULE_NORM ? "order" : "correction");
  sn_tensor *result = spec->traits & IN_FULL_FLOAT ? in_full_float(spec, x, &how) : spec->formula(x, &how);
  return op_end_with_rule(&call, as_shape(result, shape_reduced(shape, how.axes, keepdims)), spec->rule, spec->save,
                          &how, sizeof how);
}

enum { SAVE_BOTH = SAVE_INPUTS | SAVE_OUTPUT };

#define REDUCTION(text, ...)                                                                                           \
  sn_tensor *sn_##text(sn_tensor *x, sn_dims axes, bool keepdims) {                                                    \
    static const reduce_op spec = {#text, __VA_ARGS__};                                                                \
    return reduce(&spec, x, axes, 0, keepdims);                                                                        \
  }

REDUCTION(sum, sum_of, ON_ANY, 0, RULE_SUM, SAVE_NOTHING)
REDUCTION(prod, product_of, ON_ANY, 0, RULE_PROD, SAVE_INPUTS)
REDUCTION(max, max_of, ON_ANY, NEEDS_ELEMENTS, RULE_EXTREME, SAVE_BOTH)
REDUCTION(min, min_of, ON_ANY, NEEDS_ELEMENTS, RULE_EXTREME, SAVE_BOTH)
REDUCTION(any, any_of, ON_ANY, 0, RULE_STEPWISE, SAVE_NOTHING)
REDUCTION(all, all_of, ON_ANY, 0, RULE_STEPWISE, SAVE_NOTHING)
REDUCTION(mean, mean_of, ON_FLOAT, IN_FULL_FLOAT, RULE_MEAN, SAVE_NOTHING)
REDUCTION(logsumexp, logsumexp_of, ON_ANY, IN_FULL_FLOAT | AUTOCAST_RAISES, RULE_LOGSUMEXP, SAVE_BOTH)

sn_tensor *sn_var(sn_tensor *x, sn_dims axes, double correction, bool keepdims) {
  static const reduce_op spec = {"var", variance_of, ON_FLOAT, IN_FULL_FLOAT, RULE_VAR, SAVE_INPUTS};
  return reduce(&spec, x, axes, correction, keepdims);
}

sn_tensor *sn_std(sn_tensor *x, sn_dims axes, double correction, bool keepdims) {
  static const reduce_op spec = {"std", deviation_of, ON_FLOAT, IN_FULL_FLOAT, RULE_STD, SAVE_BOTH};
  return reduce(&spec, x, axes, correction, keepdims);
}

sn_tensor *sn_norm(sn_tensor *x, sn_dims axes, double order, bool keepdims) {
  unsigned traits = IN_FULL_FLOAT | AUTOCAST_RAISES | (order < 0 || order == INFINITY ? NEEDS_ELEMENTS : 0);
  return reduce(&(reduce_op){"norm", norm_of, ON_FLOAT, traits, RULE_NORM, SAVE_BOTH}, x, axes, order, keepdims);
}

static bool begin_search(op_call *call, int *axis) {
  sn_dims shape = sn_shape(call->inputs[0]);
  return op_begin(call) && check_axis_or_scalar(call->name, axis, shape.count) &&
         check_elements(call->name, &shape, 1U << *axis);
}

static sn_tensor *position_of(reduction kind, sn_tensor *x, int axis, bool keepdims) {
  sn_dims shape = sn_shape(x);
  if (shape.count == 0) return sn_zeros(sn_device_of(x), SN_SCALAR, SN_I64);
  sn_tensor *position = record_reduce(kind, sn_dtype_of(x) == SN_BOOL ? as_dtype(x, SN_U8) : x, 1U << axis, SN_I64);
  return record_bounds(as_shape(position, shape_reduced(shape, 1U << axis, keepdims)), 0, shape.at[axis] - 1);
}

static sn_tensor *search(const char *op, reduction kind, sn_tensor *x, int axis, bool keepdims) {
  op_call call = OP_CALL(op, x);
  if (!begin_search(&call, &axis)) return op_failed(&call);
  return op_end(&call, position_of(kind, x, axis, keepdims));
}

sn_tensor *sn_argmax(sn_tensor *x, int axis, bool keepdims) {
  return search("argmax", REDUCE_ARGMAX, x, axis, keepdims);
}

sn_tensor *sn_argmin(sn_tensor *x, int axis, bool keepdims) {
  return search("argmin", REDUCE_ARGMIN, x, axis, keepdims);
}

static sn_tensor *extreme_with_indices(const char *op, reduction kind, sn_tensor *x, int axis, bool keepdims,
                                       sn_tensor **indices) {
  op_call call = OP_CALL(op, x);
  if (!begin_search(&call, &axis)) return op_end(&call, op_also_return(&call, tensor_of_last_error(), NULL, indices));
  sn_tensor *position = position_of(kind, x, axis, keepdims), *values = x;
  if (sn_rank(x) > 0) {
    values = gather_in_range(x, axis, as_shape(position, shape_with(sn_shape(x), axis, 1)));
    values = as_shape(values, shape_reduced(sn_shape(x), 1U << axis, keepdims));
  }
  return op_end(&call, op_also_return(&call, values, position, indices));
}

sn_tensor *sn_max_with_indices(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices) {
  return extreme_with_indices("max_with_indices", REDUCE_ARGMAX, x, axis, keepdims, indices);
}

sn_tensor *sn_min_with_indices(sn_tensor *x, int axis, bool keepdims, sn_tensor **indices) {
  return extreme_with_indices("min_with_indices", REDUCE_ARGMIN, x, axis, keepdims, indices);
}
