/* Resizing, one axis at a time. */
#include "ops/network/windows.h"

typedef enum { NEAREST, LINEAR, LINEAR_ALIGNED } interpolation;

static sn_tensor *new_positions(sn_tensor *x, int axis, int64_t size, sn_dtype dtype) {
  return as_dtype(positions_along(sn_device_of(x), sn_rank(x), axis, size), dtype);
}

static sn_tensor *whole_position(sn_tensor *position, int64_t size) {
  return apply_constant(OP_MINIMUM, as_dtype(position, SN_I32), (double)(size - 1));
}

/* The ratio is rounded to f32, as PyTorch has it. */
static sn_tensor *nearest_along(sn_tensor *x, int axis, int64_t size) {
  int64_t old = sn_size(x, axis);
  if (size % old == 0) return sn_repeat(x, axis, size / old);
  sn_tensor *source = times(new_positions(x, axis, size, SN_F32), (double)old / (double)size);
  return gather_in_range(x, axis, whole_position(source, old));
}

static sn_tensor *linear_along(sn_tensor *x, int axis, int64_t size, bool aligned) {
  int64_t old = sn_size(x, axis);
  sn_tensor *source = new_positions(x, axis, size, sn_dtype_of(x));
  if (aligned) {
    source = times(source, size > 1 ? (double)(old - 1) / (double)(size - 1) : 0);
  } else {
    source = plus(times(plus(source, 0.5), (double)old / (double)size), -0.5);
    source = apply_constant(OP_MAXIMUM, source, 0);
  }
  sn_tensor *before = whole_position(source, old), *after = whole_position(plus(before, 1), old);
  sn_tensor *share = sn_sub(source, as_dtype(before, sn_dtype_of(x)));
  return sn_add(sn_mul(gather_in_range(x, axis, before), one_minus(share)),
                sn_mul(gather_in_range(x, axis, after), share));
}

static sn_tensor *resize(const char *name, sn_tensor *x, const sn_dims *sizes, interpolation kind) {
  op_call call = OP_CALL(name, x);
  if (!op_begin(&call) || !check_spatial(name, x) || (kind != NEAREST && !check_float(name, x)))
    return op_failed(&call);
  sn_dims shape = sn_shape(x);
  if (!check_spatial_list(name, "sizes", sizes, shape.count - FIRST_SPATIAL_AXIS, 1, 0,
                          &shape.at[FIRST_SPATIAL_AXIS]) ||
      !check_shape(name, &shape))
    return op_failed(&call);
  x = autocast_raise(x);
  sn_tensor *result = kind != NEAREST || sn_requires_grad(x) ? widened(x) : x;
  /* Shrinking comes first, so that no step is larger than both the input and the result. */
  for (int growing = 0; growing <= 1; growing++) {
    for (int axis = shape.count - 1; axis >= FIRST_SPATIAL_AXIS && !tensor_failed(result); axis--) {
      int64_t size = shape.at[axis], old = sn_size(result, axis);
      if (growing ? size <= old : size >= old) continue;
      result = kind == NEAREST ? nearest_along(result, axis, size)
                               : linear_along(result, axis, size, kind == LINEAR_ALIGNED);
    }
  }
  return op_end(&call, as_dtype(result, sn_dtype_of(x)));
}

sn_tensor *sn_resize_nearest(sn_tensor *x, sn_dims sizes) { return resize("resize_nearest", x, &sizes, NEAREST); }

sn_tensor *sn_resize_linear(sn_tensor *x, sn_dims sizes, bool align_corners) {
  return resize("resize_linear", x, &sizes, align_corners ? LINEAR_ALIGNED : LINEAR);
}
