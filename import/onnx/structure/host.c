/* Rearranging and converting host arrays. */
#include "onnx/structure/host.h"

#include <math.h>
#include <string.h>

int64_t element_count(sn_dims shape) {
  int64_t count = 1, nonzero = 1;
  for (int i = 0; i < shape.count; i++) {
    if (shape.at[i] < 0 || shape.at[i] > (INT64_C(1) << 62) / nonzero) return -1;
    nonzero *= shape.at[i] ? shape.at[i] : 1;
    count *= shape.at[i];
  }
  return count;
}

static bool is_small(sn_dims shape) { return element_count(shape) >= 0 && element_count(shape) <= HOST_ARRAY_LIMIT; }

sn_dims strides_of(sn_dims shape) {
  sn_dims strides = shape;
  for (int i = shape.count - 1; i >= 0; i--)
    strides.at[i] = i + 1 < shape.count ? strides.at[i + 1] * shape.at[i + 1] : 1;
  return strides;
}

bool join_shapes(sn_dims *shape, sn_dims other) {
  sn_dims longer = shape->count > other.count ? *shape : other, shorter = shape->count > other.count ? other : *shape;
  int64_t *sizes = longer.at + longer.count - shorter.count;
  for (int i = 0; i < shorter.count; i++) {
    if (sizes[i] == 1) sizes[i] = shorter.at[i];
    if (shorter.at[i] != 1 && shorter.at[i] != sizes[i]) return false;
  }
  *shape = longer;
  return true;
}

import_value host_value(import_call *call, sn_dims shape, sn_dtype dtype, const host_number *numbers) {
  if (!shape.count) return value_of_number(numbers[0], dtype);
  import_value array = call_new_array(call, shape, dtype);
  if (array.kind == VALUE_ARRAY) memcpy(array.block->numbers, numbers, array.block->count * sizeof *numbers);
  return array;
}

import_value host_view(import_call *call, const import_value *x, sn_dims shape, sn_dims strides, int64_t offset) {
  if (!value_is_host(x) || !is_small(shape)) return value_none();
  host_number out[HOST_ARRAY_LIMIT] = {0};
  for (int64_t i = 0, count = element_count(shape); i < count; i++) {
    int64_t at = offset, rest = i;
    for (int axis = shape.count - 1; axis >= 0; rest /= shape.at[axis--])
      at += rest % shape.at[axis] * strides.at[axis];
    out[i] = value_numbers(x)[at];
  }
  return host_value(call, shape, x->dtype, out);
}

/* `shape` is what `x` broadcasts to. */
import_value host_expand(import_call *call, const import_value *x, sn_dims shape) {
  sn_dims from = value_shape(x), own = strides_of(from), strides = {shape.count, {0}};
  for (int i = 0; i < from.count; i++) strides.at[shape.count - from.count + i] = from.at[i] == 1 ? 0 : own.at[i];
  return host_view(call, x, shape, strides, 0);
}

host_number host_round(host_number number, sn_dtype dtype) {
  switch (dtype) {
  case SN_F32: return (host_number){.real = (float)number.real};
  case SN_I32: return (host_number){.integer = (int32_t)(uint32_t)number.integer};
  case SN_BOOL: return (host_number){.integer = number.integer != 0};
  default: return number;
  }
}

import_value host_cast(import_call *call, const import_value *x, sn_dtype dtype) {
  if (!value_is_host(x) || value_count(x) > HOST_ARRAY_LIMIT) return value_none();
  if (dtype != SN_BOOL && dtype != SN_I32 && dtype != SN_I64 && dtype != SN_F32 && dtype != SN_F64) return value_none();
  host_number out[HOST_ARRAY_LIMIT] = {0};
  for (size_t i = 0; i < value_count(x); i++) {
    double real = value_real_at(x, i);
    if (dtype == SN_I32 && sn_dtype_is_float(x->dtype) && fabs(real) > INT32_MAX) return value_none();
    if (sn_dtype_is_float(dtype))
      out[i].real = real;
    else
      out[i].integer = dtype == SN_BOOL ? real != 0 : value_integer_at(x, i);
    out[i] = host_round(out[i], dtype);
  }
  return host_value(call, value_shape(x), dtype, out);
}

import_value host_gather(import_call *call, const import_value *x, int axis, const import_value *indices) {
  sn_dims from = value_shape(x), at = value_shape(indices), shape = {axis, {0}};
  if (!value_is_host(x) || !value_is_host(indices) || from.count - 1 + at.count > SN_MAX_RANK) return value_none();
  memcpy(shape.at, from.at, sizeof shape.at);
  for (int i = 0; i < at.count; i++) shape.at[shape.count++] = at.at[i];
  for (int i = axis + 1; i < from.count; i++) shape.at[shape.count++] = from.at[i];
  if (!is_small(shape)) return value_none();
  host_number out[HOST_ARRAY_LIMIT] = {0};
  int64_t size = from.at[axis], inner = strides_of(from).at[axis], picks = (int64_t)value_count(indices);
  for (int64_t i = 0, count = element_count(shape); i < count; i++) {
    int64_t index = value_integer_at(indices, (size_t)(i / inner % picks));
    if (index < -size || index >= size) return value_none();
    out[i] = value_numbers(x)[(i / inner / picks * size + (index < 0 ? index + size : index)) * inner + i % inner];
  }
  return host_value(call, shape, x->dtype, out);
}

import_value host_concat(import_call *call, int axis) {
  const import_value *first = call_input(call, 0);
  sn_dims shape = value_shape(first);
  shape.at[axis] = 0;
  for (size_t k = 0; k < call_input_count(call); k++) {
    const import_value *part = call_input(call, k);
    sn_dims sizes = value_shape(part);
    if (part->kind != VALUE_ARRAY || part->dtype != first->dtype || sizes.count != shape.count) return value_none();
    for (int i = 0; i < shape.count; i++)
      if (i != axis && sizes.at[i] != shape.at[i]) return value_none();
    if (sizes.at[axis] > HOST_ARRAY_LIMIT) return value_none();
    shape.at[axis] += sizes.at[axis];
  }
  if (!is_small(shape)) return value_none();
  host_number out[HOST_ARRAY_LIMIT] = {0};
  size_t inner = (size_t)strides_of(shape).at[axis], count = (size_t)element_count(shape);
  for (size_t used = 0, row = 0; used < count; row++) {
    for (size_t k = 0; k < call_input_count(call); k++) {
      const value_block *part = call_input(call, k)->block;
      size_t length = (size_t)part->shape.at[axis] * inner;
      for (size_t i = 0; i < length; i++) out[used++] = part->numbers[row * length + i];
    }
  }
  return host_value(call, shape, first->dtype, out);
}
