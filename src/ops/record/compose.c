#include "ops/record/compose.h"

static bool is_absent(const sn_tensor *x) { return !x || tensor_failed(x); }

/* Apart, so that the usual case, in which there is nothing to do, needs no stack frame. */
__attribute__((noinline)) static sn_tensor *converted(sn_tensor *x, sn_dtype dtype) {
  return record_history(record_cast(OP_CAST, x, dtype), RULE_CAST, SAVE_NOTHING, &x, 1, NULL, 0);
}

sn_tensor *as_dtype(sn_tensor *x, sn_dtype dtype) {
  const node *value = tensor_value(x);
  return !value || value->dtype == dtype ? x : converted(x, dtype);
}

sn_tensor *as_shape(sn_tensor *x, sn_dims shape) {
  if (is_absent(x) || shape_equal(&tensor_value(x)->shape, &shape)) return x;
  return record_history(record_reshape(x, shape), RULE_RESHAPE, SAVE_NOTHING, &x, 1, NULL, 0);
}

sn_tensor *broadcast_to(sn_tensor *x, sn_dims shape) {
  if (is_absent(x) || shape_equal(&tensor_value(x)->shape, &shape)) return x;
  sn_dims own = sn_shape(x), own_strides = shape_strides(&own), strides = {shape.count, {0}};
  for (int i = 0; i < own.count; i++) strides.at[shape.count - own.count + i] = own.at[i] == 1 ? 0 : own_strides.at[i];
  return record_history(record_view(x, shape, strides, 0), RULE_EXPAND, SAVE_NOTHING, &x, 1, NULL, 0);
}

sn_tensor *widened(sn_tensor *x) { return dtype_is_half(sn_dtype_of(x)) ? as_dtype(x, SN_F32) : x; }

sn_tensor *autocast_lower(sn_tensor *x) {
  sn_dtype dtype = sn_dtype_of(x), lower = settings()->autocast;
  return lower != SN_F32 && dtype_is_float(dtype) && dtype != SN_F64 ? as_dtype(x, lower) : x;
}

sn_tensor *autocast_raise(sn_tensor *x) { return settings()->autocast != SN_F32 ? widened(x) : x; }

sn_dtype autocast_raised_dtype(const sn_tensor *x) {
  return settings()->autocast != SN_F32 ? dtype_for_arithmetic(sn_dtype_of(x)) : sn_dtype_of(x);
}

sn_tensor *zeros_shaped(sn_tensor *x, sn_dims shape) {
  return tensor_failed(x) ? x : record_constant(sn_device_of(x), shape, (scalar){0}, sn_dtype_of(x));
}

sn_tensor *constant_like(sn_tensor *x, double value) {
  if (tensor_failed(x)) return x;
  return record_constant(sn_device_of(x), SN_SCALAR, scalar_from_double(value, sn_dtype_of(x)), sn_dtype_of(x));
}

sn_tensor *scalar_like(sn_tensor *x, double value) {
  if (tensor_failed(x)) return x;
  return record_scalar(sn_device_of(x), SN_SCALAR, scalar_from_double(value, sn_dtype_of(x)), sn_dtype_of(x));
}

sn_tensor *wide_scalar(const sn_tensor *x, double value) {
  sn_dtype dtype = dtype_for_arithmetic(sn_dtype_of(x));
  return record_scalar(sn_device_of(x), SN_SCALAR, scalar_from_double(value, dtype), dtype);
}

sn_tensor *positions_along(sn_device *device, int rank, int axis, int64_t size) {
  sn_dims shape = {rank, {1, 1, 1, 1, 1, 1, 1, 1}};
  return record_iota(device, shape_with(shape, axis, size), index_dtype(size));
}

bool dtype_holds(sn_dtype dtype, int64_t value) {
  if (dtype == SN_U64) return value >= 0;
  return scalar_cast(scalar_from_integer(value, dtype), dtype, SN_I64).i64 == value;
}

sn_dims shape_reduced(sn_dims shape, axis_set axes, bool keepdims) {
  sn_dims result = SN_SCALAR;
  for (int i = 0; i < shape.count; i++)
    if (keepdims || !has_axis(axes, i)) result.at[result.count++] = has_axis(axes, i) ? 1 : shape.at[i];
  return result;
}

int64_t shape_elements_on(const sn_dims *shape, axis_set axes) {
  int64_t count = 1;
  for (int i = 0; i < shape->count; i++) count *= has_axis(axes, i) ? shape->at[i] : 1;
  return count;
}

sn_dims shape_around(const sn_dims *shape, int axis) {
  return SN_DIMS(shape_elements_on(shape, all_axes(axis)), shape_elements_on(shape, 1U << axis),
                 shape_elements_on(shape, ~all_axes(axis + 1)));
}

sn_dims shape_inserted(sn_dims shape, int axis, int64_t size) {
  for (int i = shape.count++; i > axis; i--) shape.at[i] = shape.at[i - 1];
  return shape_with(shape, axis, size);
}

sn_dims axes_listed(axis_set axes) {
  sn_dims list = SN_SCALAR;
  for (int i = 0; i < SN_MAX_RANK; i++)
    if (has_axis(axes, i)) list.at[list.count++] = i;
  return list;
}
