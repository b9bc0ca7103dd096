/* Short forms for writing compositions and gradient rules, inside a scope that will release what they make. All pass
 * errors on, and trust their other arguments. */
#ifndef SINTER_OPS_COMPOSE_H
#define SINTER_OPS_COMPOSE_H

#include "ops/record/check.h"

/* These are differentiable, and return `x` itself (which may be NULL) where there is nothing to do. */

sn_tensor *as_dtype(sn_tensor *x, sn_dtype dtype);
sn_tensor *as_shape(sn_tensor *x, sn_dims shape);
sn_tensor *broadcast_to(sn_tensor *x, sn_dims shape);
/* A half as f32. */
sn_tensor *widened(sn_tensor *x);
static inline sn_dtype widest_float(const sn_device *device) {
  return sn_device_has_dtype(device, SN_F64) ? SN_F64 : SN_F32;
}
/* Under autocast, a float other than f64 in autocast's dtype, or in f32. */
sn_tensor *autocast_lower(sn_tensor *x);
sn_tensor *autocast_raise(sn_tensor *x);
/* The dtype that autocast_raise gives a float. */
sn_dtype autocast_raised_dtype(const sn_tensor *x);

/* These record no history. */

/* Zeros with the device and dtype of `x`. */
sn_tensor *zeros_shaped(sn_tensor *x, sn_dims shape);
/* A constant, or a run-time scalar, of rank 0 with the device and dtype of `x`. */
sn_tensor *constant_like(sn_tensor *x, double value);
sn_tensor *scalar_like(sn_tensor *x, double value);
/* A run-time scalar like widened(x), for a float that is no error. */
sn_tensor *wide_scalar(const sn_tensor *x, double value);
/* 0 to size - 1 along `axis` of a shape of `rank` whose other sizes are 1, in index_dtype(size). */
sn_tensor *positions_along(sn_device *device, int rank, int axis, int64_t size);

/* 64 random bits for each element, as u64. Takes a key from `generator`. */
sn_tensor *random_bits(sn_device *device, sn_dims shape, sn_generator *generator);

static inline sn_tensor *apply_unary(operation op, sn_tensor *x) { return record_operation(op, x, NULL, NULL); }
static inline sn_tensor *apply_binary(operation op, sn_tensor *a, sn_tensor *b) {
  return record_operation(op, a, b, NULL);
}
static inline sn_tensor *apply_constant(operation op, sn_tensor *a, double b) {
  return apply_binary(op, a, constant_like(a, b));
}
static inline sn_tensor *apply_where(sn_tensor *condition, sn_tensor *a, sn_tensor *b) {
  return record_operation(OP_WHERE, condition, a, b);
}

/* Differentiable forms of record_gather and record_scatter, for an index that is known to be in range. */
sn_tensor *gather_in_range(sn_tensor *x, int axis, sn_tensor *index);
sn_tensor *scatter_in_range(sn_tensor *x, int axis, sn_tensor *index, sn_tensor *values, bool add);

/* Numbers. */

/* Whether it is an integer that i64 holds. */
static inline bool is_whole(double value) {
  return value >= -0x1p63 && value < 0x1p63 && (double)(int64_t)value == value;
}
/* Whether an integer dtype, or bool, holds it. */
bool dtype_holds(sn_dtype dtype, int64_t value);
/* What a function of real numbers gives for this dtype. */
static inline sn_dtype real_dtype(sn_dtype dtype) { return dtype_is_float(dtype) ? dtype : SN_F32; }

/* Shapes. */

static inline axis_set all_axes(int rank) { return (1U << rank) - 1; }
/* The set of one axis, which is empty at rank 0. */
static inline axis_set only_axis(int axis, int rank) { return 1U << axis & all_axes(rank); }
static inline sn_dtype index_dtype(int64_t size) { return size <= INT32_MAX ? SN_I32 : SN_I64; }

static inline sn_dims shape_with(sn_dims shape, int axis, int64_t size) {
  shape.at[axis] = size;
  return shape;
}

/* With size 1 on `axes`, or without them. */
sn_dims shape_reduced(sn_dims shape, axis_set axes, bool keepdims);
/* The product of the sizes on `axes`. */
int64_t shape_elements_on(const sn_dims *shape, axis_set axes);
/* [the product of the sizes before `axis`, its size, the product of those after]; ones for rank 0. */
sn_dims shape_around(const sn_dims *shape, int axis);
/* With a new axis, for a rank below the highest. */
sn_dims shape_inserted(sn_dims shape, int axis, int64_t size);
sn_dims axes_listed(axis_set axes);

#endif
