/* Reductions over the elements that share an index, which are called a group here. A back end's scatter can only add,
 * so extremes and products sort the index. Each group is then a run, and a scan leaves its answer at the run's end.
 * Nothing is read back, and the order of the work is fixed. */
#include "ops/indexing/aggregate.h"

#include "ops/elementwise/formula.h"
#include "ops/record/composite.h"

enum { GROUP_VALUES, GROUP_INDEX };

typedef struct {
  int64_t kind, axis, count;
} group_attributes;

static sn_tensor *group_sums(sn_tensor *values, int axis, sn_tensor *index, int64_t count) {
  if (tensor_failed(values)) return values;
  return scatter_in_range(zeros_shaped(values, shape_with(sn_shape(values), axis, count)), axis, index, values, true);
}

static sn_tensor *group_sizes(sn_tensor *index, int axis, int64_t count) {
  return group_sums(sn_ones_like(index), axis, index, count);
}

typedef struct {
  int axis;
  sn_tensor *order, *index; /* what sorts the index, and the sorted index */
  sn_tensor *ends;          /* the last position of each group; some position for an empty one */
} sorted_groups;

static sorted_groups sort_groups(sn_tensor *index, const group_attributes *how) {
  int axis = (int)how->axis;
  sn_tensor *order = sn_argsort(index, axis, false);
  sn_tensor *ends = plus(sn_cumsum(group_sizes(index, axis, how->count), axis, false, true), -1);
  return (sorted_groups){axis, order, as_dtype(record_gather(index, axis, order), SN_I64),
                         apply_constant(OP_MAXIMUM, ends, 0)};
}

/* Element i becomes element i - distance of its own group, or 1 if the group has none there. */
static sn_tensor *factor_behind(const sorted_groups *groups, sn_tensor *x, int64_t distance) {
  if (tensor_failed(x)) return x;
  sn_dims before = {sn_rank(x) - groups->axis, {distance}}, after = {before.count, {-distance}};
  sn_tensor *same = sn_equal(groups->index, sn_pad(groups->index, before, after, SN_PAD_CONSTANT, -1));
  return sn_where(same, sn_pad(x, before, after, SN_PAD_CONSTANT, 1), constant_like(x, 1));
}

/* Within each group, forwards or with a `direction` of -1 backwards. Doubling divides by nothing, so zeros are right.
 */
static sn_tensor *running_products(const sorted_groups *groups, sn_tensor *x, int direction) {
  int64_t length = sn_size(x, groups->axis);
  for (int64_t reach = 1; reach < length; reach *= 2) x = sn_mul(x, factor_behind(groups, x, direction * reach));
  return x;
}

/* The largest of each group's i64 `digits`, which are from 0 to 2^32 - 1. With the index in the bits above them, no
 * earlier group can win a running maximum. */
static sn_tensor *largest_digits(const sorted_groups *groups, sn_tensor *digits) {
  sn_tensor *keys = apply_binary(OP_OR, apply_constant(OP_SHIFT_LEFT, groups->index, 32), digits);
  return apply_constant(OP_AND, record_gather(sn_cummax(keys, groups->axis, false, true), groups->axis, groups->ends),
                        UINT32_MAX);
}

/* Of i32 or i64 keys. Those of 64 bits take two rounds: the high halves, then the low halves of the winners. */
static sn_tensor *largest_keys(const sorted_groups *groups, sn_tensor *keys) {
  bool wide = sn_dtype_of(keys) == SN_I64;
  sn_tensor *high = plus(wide ? apply_constant(OP_SHIFT_RIGHT, keys, 32) : as_dtype(keys, SN_I64), 0x1p31);
  sn_tensor *best = largest_digits(groups, high);
  if (!wide) return as_dtype(plus(best, -0x1p31), SN_I32);
  sn_tensor *won = sn_equal(high, record_gather(best, groups->axis, groups->index));
  sn_tensor *low = largest_digits(groups, only_where(won, apply_constant(OP_AND, keys, UINT32_MAX)));
  return apply_binary(OP_OR, apply_constant(OP_SHIFT_LEFT, plus(best, -0x1p31), 32), low);
}

/* From the bits of a `dtype`, as a signed integer, to one that grows with the value. It is its own inverse. */
static sn_tensor *ordered_bits(sn_tensor *bits, sn_dtype dtype) {
  if (dtype_is_float(dtype))
    return apply_where(apply_constant(OP_LESS, bits, 0), apply_constant(OP_XOR, bits, 0x1p63), bits);
  return dtype_is_unsigned(dtype) ? apply_constant(OP_XOR, bits, -0x1p63) : bits;
}

/* `x` has 32 or 64 bits. A constant of 2^63 saturates to the highest key, which is a NaN's in either direction. */
static sn_tensor *group_extremes(const sorted_groups *groups, sn_tensor *x, bool least) {
  if (tensor_failed(x)) return x;
  sn_dtype dtype = sn_dtype_of(x);
  sn_tensor *keys = ordered_bits(record_cast(OP_BITCAST, x, dtype_size(dtype) == 8 ? SN_I64 : SN_I32), dtype);
  if (least) keys = apply_unary(OP_NOT, keys);
  if (dtype_is_float(dtype)) keys = apply_where(sn_isnan(x), constant_like(keys, 0x1p63), keys);
  keys = largest_keys(groups, keys);
  return record_cast(OP_BITCAST, ordered_bits(least ? apply_unary(OP_NOT, keys) : keys, dtype), dtype);
}

static tensor_type group_type(const composite_call *call) {
  const group_attributes *how = call->attributes;
  sn_tensor *values = call->inputs[GROUP_VALUES];
  return (tensor_type){shape_with(sn_shape(values), (int)how->axis, how->count), sn_dtype_of(values)};
}

static sn_tensor *compose_groups(composite_call *call) {
  const group_attributes *how = call->attributes;
  sorted_groups groups = sort_groups(call->inputs[GROUP_INDEX], how);
  sn_tensor *x = record_gather(call->inputs[GROUP_VALUES], groups.axis, groups.order);
  x = as_dtype(x, dtype_for_arithmetic(call->type.dtype));
  return as_dtype(how->kind == SN_AGGREGATE_PROD
                      ? record_gather(running_products(&groups, x, 1), groups.axis, groups.ends)
                      : group_extremes(&groups, x, how->kind == SN_AGGREGATE_MIN),
                  call->type.dtype);
}

static sn_tensor *product_of_others(sn_tensor *x, sn_tensor *index, const group_attributes *how) {
  sorted_groups groups = sort_groups(index, how);
  x = gather_in_range(x, groups.axis, groups.order);
  sn_tensor *others = sn_mul(factor_behind(&groups, running_products(&groups, x, 1), 1),
                             factor_behind(&groups, running_products(&groups, x, -1), -1));
  return scatter_in_range(sn_zeros_like(others), groups.axis, groups.order, others, false);
}

static void groups_gradient(rule_step *step) {
  const group_attributes *how = step->attributes;
  int axis = (int)how->axis;
  sn_tensor *x = widened(rule_input(step, GROUP_VALUES)), *index = rule_input(step, GROUP_INDEX);
  sn_tensor *g = gather_in_range(widened(step->gradient), axis, index);
  if (how->kind == SN_AGGREGATE_PROD) {
    rule_give(step, GROUP_VALUES, sn_mul(g, product_of_others(x, index, how)));
    return;
  }
  sn_tensor *won = sn_logical_or(sn_equal(x, record_gather(rule_output(step), axis, index)), sn_isnan(x));
  sn_tensor *ties = record_gather(group_sums(as_dtype(won, SN_I32), axis, index, how->count), axis, index);
  rule_give(step, GROUP_VALUES, only_where(won, sn_div(g, ties)));
}

/* The product or an extreme of each group, for values that are not empty. An empty group gives any value. */
static const composite group_reduction = {.name = "scatter_reduce",
                                          .input_count = 2,
                                          .attribute_size = sizeof(group_attributes),
                                          .type = group_type,
                                          .compose = compose_groups,
                                          .reverse = {groups_gradient, SAVE_INPUTS | SAVE_OUTPUT}};

/* Integers are summed in 64 bits, so that a mean does not wrap where the values fit. */
static sn_tensor *sums_or_means(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, aggregation_rule how) {
  sn_dtype dtype = sn_dtype_of(x), working = dtype_is_float(dtype) ? dtype_for_arithmetic(dtype) : SN_I64;
  if (dtype == SN_U64) working = dtype;
  sn_tensor *sizes = group_sizes(index, axis, sn_size(x, axis)), *start = as_dtype(x, working);
  if (how.include_self)
    sizes = plus(sizes, 1);
  else
    start = only_where(is_zero(sizes), start);
  sn_tensor *totals = scatter_in_range(start, axis, index, as_dtype(values, working), true);
  if (how.kind == SN_AGGREGATE_SUM) return as_dtype(totals, dtype);
  sizes = as_dtype(apply_constant(OP_MAXIMUM, sizes, 1), working);
  return as_dtype(dtype_is_float(dtype) ? sn_div(totals, sizes) : sn_floor_div(totals, sizes), dtype);
}

sn_tensor *aggregate_in_range(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, aggregation_rule how) {
  if (tensor_failed(x) || tensor_failed(index) || !sn_element_count(values) ||
      (how.kind == SN_AGGREGATE_SUM && how.include_self))
    return scatter_in_range(x, axis, index, values, true);
  if (how.kind == SN_AGGREGATE_SUM || how.kind == SN_AGGREGATE_MEAN) return sums_or_means(x, axis, index, values, how);
  group_attributes groups = {how.kind, axis, sn_size(x, axis)};
  if (groups.count > INT32_MAX)
    return tensor_fail(SN_ERROR_SHAPE, "scatter_reduce: axis %d of %s has more than 2^31 - 1 places", axis,
                       SHAPE_TEXT(sn_shape(x)));
  sn_tensor *inputs[] = {values, index};
  if (!how.include_self)
    return sn_where(is_zero(group_sizes(index, axis, groups.count)), x,
                    apply_composite(&group_reduction, inputs, &groups, NULL));
  sn_tensor *own = positions_along(sn_device_of(x), sn_rank(x), axis, groups.count);
  own = broadcast_to(own, shape_with(sn_shape(index), axis, groups.count));
  inputs[GROUP_VALUES] = sn_cat(TENSORS(x, values), axis);
  inputs[GROUP_INDEX] = sn_cat(TENSORS(own, index), axis);
  return apply_composite(&group_reduction, inputs, &groups, NULL);
}

bool check_aggregation(const char *op, const sn_tensor *x, sn_aggregation kind) {
  if ((unsigned)kind > SN_AGGREGATE_MIN)
    return refuse(SN_ERROR_ARGUMENT, "%s: %d is not an aggregation", op, (int)kind);
  return check_kind(op, sn_dtype_of(x), ON_NUMBER);
}
