#include "ops/encoded/encoded.h"

#include <math.h>

typedef sn_tensor *filler(sn_device *device, sn_dims shape, scalar value, sn_dtype dtype);

static sn_tensor *filled(const char *op, filler *fill, sn_device *device, sn_dims shape, double value, sn_dtype dtype) {
  tensor_type carrier;
  if (!check_carrier(op, device, &shape, dtype, &carrier)) return tensor_of_last_error();
  if (!dtype_is_encoded(dtype)) return fill(device, shape, scalar_from_double(value, dtype), dtype);
  sn_tensor *real = filled(op, fill, device, shape, value, dtype_for_arithmetic(dtype)), *result = sn_cast(real, dtype);
  sn_release(real);
  return result;
}

static sn_tensor *filled_like(const char *op, filler *fill, sn_tensor *x, double value) {
  op_call call = OP_CALL(op, x);
  if (!op_begin_encoded(&call)) return op_failed(&call);
  return op_end(&call, filled(op, fill, call.device, sn_shape(x), value, sn_dtype_of(x)));
}

sn_tensor *sn_full(sn_device *device, sn_dims shape, double value, sn_dtype dtype) {
  return filled("full", record_scalar, device, shape, value, dtype);
}

sn_tensor *sn_zeros(sn_device *device, sn_dims shape, sn_dtype dtype) {
  return filled("zeros", record_constant, device, shape, 0, dtype);
}

sn_tensor *sn_ones(sn_device *device, sn_dims shape, sn_dtype dtype) {
  return filled("ones", record_constant, device, shape, 1, dtype);
}

sn_tensor *sn_empty(sn_device *device, sn_dims shape, sn_dtype dtype) {
  return filled("empty", record_constant, device, shape, 0, dtype);
}

sn_tensor *sn_full_like(sn_tensor *x, double value) { return filled_like("full_like", record_scalar, x, value); }
sn_tensor *sn_zeros_like(sn_tensor *x) { return filled_like("zeros_like", record_constant, x, 0); }
sn_tensor *sn_ones_like(sn_tensor *x) { return filled_like("ones_like", record_constant, x, 1); }
sn_tensor *sn_empty_like(sn_tensor *x) { return filled_like("empty_like", record_constant, x, 0); }

static sn_tensor *progression(sn_tensor *steps, double start, double step) {
  if (step != 1) steps = apply_binary(OP_MUL, steps, scalar_like(steps, step));
  return apply_binary(OP_ADD, steps, scalar_like(steps, start));
}

static sn_tensor *whole_range(sn_device *device, int64_t count, double start, double step, sn_dtype dtype) {
  int64_t first = (int64_t)start, span = 0, last = 0;
  if (!is_whole(start) || !is_whole(step))
    return tensor_fail(SN_ERROR_ARGUMENT, "arange: %s needs a whole start and step, not %g and %g", dtype_name(dtype),
                       start, step);
  if (__builtin_mul_overflow(max_i64(count - 1, 0), (int64_t)step, &span) ||
      __builtin_add_overflow(first, span, &last) ||
      (count > 0 && (!dtype_holds(dtype, first) || !dtype_holds(dtype, last))))
    return tensor_fail(SN_ERROR_ARGUMENT, "arange: %s cannot hold %" PRId64 " values from %g in steps of %g",
                       dtype_name(dtype), count, start, step);
  sn_tensor *values = progression(record_iota(device, SN_DIMS(count), SN_I64), start, step);
  return record_bounds(as_dtype(values, dtype), min_i64(first, last), max_i64(first, last));
}

static sn_tensor *real_steps(sn_device *device, int64_t count) {
  return as_dtype(positions_along(device, 1, 0, count), widest_float(device));
}

sn_tensor *sn_arange(sn_device *device, double start, double stop, double step, sn_dtype dtype) {
  op_call call = {.name = "arange"};
  if (!op_begin(&call) || !check_creation(call.name, device, &SN_SCALAR, dtype) ||
      !check_kind(call.name, dtype, ON_NUMBER))
    return op_failed(&call);
  double count = ceil((stop - start) / step);
  if (!isfinite(step) || !(count >= 0 && count <= (double)SHAPE_MAX_ELEMENTS))
    return op_fail(&call, SN_ERROR_ARGUMENT, "arange: cannot go from %g to %g in steps of %g", start, stop, step);
  if (!dtype_is_float(dtype)) return op_end(&call, whole_range(device, (int64_t)count, start, step, dtype));
  return op_end(&call, as_dtype(progression(real_steps(device, (int64_t)count), start, step), dtype));
}

sn_tensor *sn_linspace(sn_device *device, double start, double stop, int64_t count, sn_dtype dtype) {
  op_call call = {.name = "linspace"};
  if (!op_begin(&call) || !check_creation(call.name, device, &SN_DIMS(count), dtype) ||
      !check_kind(call.name, dtype, ON_NUMBER))
    return op_failed(&call);
  if (!dtype_is_float(dtype)) start = trunc(start), stop = trunc(stop);
  /* Each half counts from its own end, so that both ends are exact. */
  double last = (double)(count - 1), step = count > 1 ? (stop - start) / last : 0;
  sn_tensor *steps = real_steps(device, count);
  sn_tensor *from_start = progression(steps, start, step);
  sn_tensor *from_stop = progression(apply_constant(OP_SUB, steps, last), stop, step);
  sn_tensor *near_start = apply_constant(OP_LESS, steps, (double)max_i64(count / 2, 1));
  return op_end(&call, as_dtype(apply_where(near_start, from_start, from_stop), dtype));
}

static sn_tensor *matches(sn_tensor *a, sn_tensor *b, sn_dtype dtype) {
  sn_dtype common = sn_dtype_of(a) == sn_dtype_of(b) ? sn_dtype_of(a) : SN_I64;
  return as_dtype(apply_binary(OP_EQUAL, as_dtype(a, common), as_dtype(b, common)), dtype);
}

sn_tensor *sn_eye(sn_device *device, int64_t rows, int64_t columns, sn_dtype dtype) {
  op_call call = {.name = "eye"};
  if (!op_begin(&call) || !check_creation(call.name, device, &SN_DIMS(rows, columns), dtype)) return op_failed(&call);
  return op_end(&call, matches(positions_along(device, 2, 0, rows), positions_along(device, 2, 1, columns), dtype));
}

sn_tensor *sn_one_hot(sn_tensor *index, int64_t classes, sn_dtype dtype) {
  op_call call = OP_CALL("one_hot", index);
  if (!op_begin(&call) || !check_integer(call.name, "index", index) || !check_room_for_axis(call.name, index))
    return op_failed(&call);
  if (classes < 1) return op_fail(&call, SN_ERROR_ARGUMENT, "one_hot: classes is %" PRId64 ", not positive", classes);
  int rank = sn_rank(index);
  sn_dims shape = shape_inserted(sn_shape(index), rank, classes);
  if (!check_creation(call.name, call.device, &shape, dtype)) return op_failed(&call);
  sn_tensor *column = as_shape(record_checked_index("one_hot", index, classes, false), shape_with(shape, rank, 1));
  return op_end(&call, matches(column, positions_along(call.device, 1, 0, classes), dtype));
}

sn_tensor *sn_cast(sn_tensor *x, sn_dtype dtype) {
  op_call call = OP_CALL("cast", x);
  tensor_type carrier;
  if (!op_begin_encoded(&call) || !check_carrier(call.name, call.device, &SN_SCALAR, dtype, &carrier))
    return op_failed(&call);
  return op_end(&call, cast_encoded(call.name, x, dtype));
}

sn_tensor *sn_bitcast(sn_tensor *x, sn_dtype dtype) {
  op_call call = OP_CALL("bitcast", x);
  tensor_type carrier;
  call.takes_encoded = true;
  if (!op_begin_with_rule(&call) || !check_carrier(call.name, call.device, &SN_SCALAR, dtype, &carrier))
    return op_failed(&call);
  sn_dtype from = sn_dtype_of(x);
  if (from == dtype) return op_end(&call, x);
  if (from == SN_BOOL || dtype == SN_BOOL || dtype_is_complex(from) || dtype_is_complex(dtype) ||
      sn_dtype_size(from) != sn_dtype_size(dtype))
    return op_fail(&call, SN_ERROR_DTYPE, "bitcast: cannot take the bits of %s as %s", dtype_name(from),
                   dtype_name(dtype));
  return op_end(&call, encoded_as(record_cast(OP_BITCAST, carrier_of(x), carrier.dtype), dtype));
}

sn_tensor *sn_to_device(sn_tensor *x, sn_device *device) {
  op_call call = OP_CALL("to_device", x);
  tensor_type carrier;
  if (!op_begin_encoded(&call) || !check_carrier(call.name, device, &SN_SCALAR, sn_dtype_of(x), &carrier))
    return op_failed(&call);
  if (device == call.device) return op_end(&call, x);
  size_t count = (size_t)sn_element_count(x);
  sn_dtype dtype = sn_dtype_of(x);
  void *data = allocate(count, dtype_size(dtype));
  bool read = data && sn_read(x, data, count, dtype) == SN_OK;
  sn_tensor *moved = read ? sn_from_data(device, data, sn_shape(x), dtype) : tensor_of_last_error();
  free(data);
  return op_end_with_rule(&call, moved, RULE_TO_DEVICE, SAVE_NOTHING, NULL, 0);
}
