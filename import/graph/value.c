/* Making, converting and releasing values. */
#include "graph/value.h"

#include <math.h>
#include <stdlib.h>

/* No host array or list is longer, so that a size in a file cannot ask for much memory. */
enum { BLOCK_LIMIT = 1 << 24 };

sn_dims value_shape(const import_value *v) {
  return v->kind == VALUE_TENSOR ? sn_shape(v->tensor) : v->kind == VALUE_ARRAY ? v->block->shape : SN_SCALAR;
}

sn_dtype value_dtype(const import_value *v) { return v->kind == VALUE_TENSOR ? sn_dtype_of(v->tensor) : v->dtype; }

size_t value_count(const import_value *v) {
  switch (v->kind) {
  case VALUE_TENSOR: return (size_t)sn_element_count(v->tensor);
  case VALUE_NUMBER: return 1;
  case VALUE_ARRAY:
  case VALUE_LIST: return v->block->count;
  default: return 0;
  }
}

int64_t value_integer_at(const import_value *v, size_t index) {
  host_number number = value_numbers(v)[index];
  if (!sn_dtype_is_float(v->dtype)) return number.integer;
  if (isnan(number.real)) return 0;
  return number.real >= 0x1p63 ? INT64_MAX : number.real <= -0x1p63 ? INT64_MIN : (int64_t)number.real;
}

double value_real_at(const import_value *v, size_t index) {
  host_number number = value_numbers(v)[index];
  if (sn_dtype_is_float(v->dtype)) return number.real;
  return v->dtype == SN_U64 ? (double)(uint64_t)number.integer : (double)number.integer;
}

const char *value_kind_name(value_kind kind) {
  static const char *const NAMES[] = {"absent", "a tensor", "a number", "an array", "a list", "a text", "a graph"};
  return NAMES[kind];
}

static import_value new_block(value_kind kind, size_t count, size_t item_size) {
  if (count > BLOCK_LIMIT) {
    sn_fail(SN_ERROR_SHAPE, "%s on the host has more than %d elements", value_kind_name(kind), BLOCK_LIMIT);
    return value_none();
  }
  value_block *block = calloc(1, sizeof *block + count * item_size);
  if (!block) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory for %s of %zu elements", value_kind_name(kind), count);
    return value_none();
  }
  *block = (value_block){.owners = 1, .count = count, .numbers = (host_number *)(block + 1)};
  return (import_value){.kind = kind, .block = block};
}

import_value value_new_array(sn_dims shape, sn_dtype dtype) {
  bool valid = shape.count >= 1 && shape.count <= SN_MAX_RANK;
  double count = 1;
  for (int i = 0; valid && i < shape.count; i++) {
    valid = shape.at[i] >= 0;
    count *= (double)shape.at[i];
  }
  if (!valid) {
    sn_fail(SN_ERROR_SHAPE, "an array on the host needs 1 to %d sizes, none of them negative", SN_MAX_RANK);
    return value_none();
  }
  import_value v = new_block(VALUE_ARRAY, (size_t)fmin(count, BLOCK_LIMIT + 1), sizeof(host_number));
  if (v.kind == VALUE_NONE) return v;
  v.dtype = dtype;
  v.block->shape = shape;
  return v;
}

import_value value_new_list(size_t count) { return new_block(VALUE_LIST, count, sizeof(import_value)); }

/* The dtype whose elements are laid out as host numbers of `dtype` are. */
static sn_dtype host_dtype(sn_dtype dtype) {
  return sn_dtype_is_float(dtype) ? SN_F64 : dtype == SN_U64 ? SN_U64 : SN_I64;
}

import_value value_read(sn_tensor *x) {
  if (sn_check(x) != SN_OK) return value_none();
  sn_dtype dtype = sn_dtype_of(x);
  import_value v = sn_rank(x) ? value_new_array(sn_shape(x), dtype) : value_of_number((host_number){0}, dtype);
  if (v.kind == VALUE_NONE) return v;
  if (sn_read(x, v.kind == VALUE_ARRAY ? v.block->numbers : &v.number, value_count(&v), host_dtype(dtype)) != SN_OK)
    value_release(&v);
  return v;
}

/* Floats go by way of f32 unless they are f64, which not every device has. */
static sn_tensor *upload(const import_value *v, sn_device *device, sn_dtype dtype) {
  sn_dims shape = value_shape(v);
  if (!sn_dtype_is_float(v->dtype) || dtype == SN_F64)
    return sn_cast(sn_from_data(device, value_numbers(v), shape, host_dtype(v->dtype)), dtype);
  size_t count = value_count(v);
  float *narrow = malloc(count * sizeof *narrow + 1);
  if (!narrow) return sn_error(SN_ERROR_MEMORY, "out of host memory for %zu numbers", count);
  for (size_t i = 0; i < count; i++) narrow[i] = (float)value_numbers(v)[i].real;
  sn_tensor *x = sn_cast(sn_from_data(device, narrow, shape, SN_F32), dtype);
  free(narrow);
  return x;
}

sn_tensor *value_to_tensor(const import_value *v, sn_device *device, sn_dtype dtype) {
  if (v->kind == VALUE_TENSOR) return v->tensor;
  if (!value_is_host(v))
    return sn_error(SN_ERROR_ARGUMENT, "expected a tensor, but it is %s", value_kind_name(v->kind));
  if (v->tensor) return sn_dtype_of(v->tensor) == dtype ? v->tensor : sn_cast(v->tensor, dtype);
  if (value_count(v) == 1 && (sn_dtype_is_float(v->dtype) || fabs(value_real_at(v, 0)) < 0x1p53))
    return sn_full(device, value_shape(v), value_real_at(v, 0), dtype);
  return upload(v, device, dtype);
}

static bool has_counted_block(const import_value *v) {
  return (v->kind == VALUE_ARRAY || v->kind == VALUE_LIST) && v->block->owners;
}

import_value value_retain(import_value v) {
  if (v.tensor) sn_keep(v.tensor);
  if (has_counted_block(&v)) v.block->owners++;
  return v;
}

void value_release(import_value *v) {
  if (v->tensor) sn_release(v->tensor);
  if (has_counted_block(v) && !--v->block->owners) {
    for (size_t i = 0; v->kind == VALUE_LIST && i < v->block->count; i++) value_release(&v->block->items[i]);
    free(v->block);
  }
  *v = value_none();
}
