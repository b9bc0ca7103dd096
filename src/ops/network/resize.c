/* Resizing, one axis at a time. Positions are computed in the dtype of the arithmetic, and in f32 for the nearest
 * modes, as PyTorch has them. */
#include "ops/vision/taps.h"

#include <math.h>

typedef struct {
  int axis;
  int64_t old, size;
  double ratio; /* the distance between two results, in elements of the input */
} resized_axis;

static bool is_nearest(sn_resize_mode mode) { return mode == SN_RESIZE_NEAREST || mode == SN_RESIZE_NEAREST_EXACT; }

static sn_tensor *nearest_along(sn_tensor *x, resized_axis along, bool exact) {
  if (along.size % along.old == 0 && along.ratio == (double)along.old / (double)along.size)
    return sn_repeat(x, along.axis, along.size / along.old);
  sn_tensor *own = counted_as(SN_F32, sn_device_of(x), sn_rank(x), along.axis, along.size);
  return gather_in_range(x, along.axis, index_at(times(exact ? plus(own, 0.5) : own, along.ratio), along.old));
}

/* Where the results lie among the input's elements, along the axis of a shape of `rank`. */
static sn_tensor *sources(sn_tensor *x, int rank, resized_axis along, bool aligned) {
  sn_tensor *own = counted_as(sn_dtype_of(x), sn_device_of(x), rank, along.axis, along.size);
  if (aligned) return times(own, along.size > 1 ? (double)(along.old - 1) / (double)(along.size - 1) : 0);
  return plus(times(plus(own, 0.5), along.ratio), -0.5);
}

static sn_tensor *linear_along(sn_tensor *x, resized_axis along, bool aligned) {
  sn_tensor *source = apply_constant(OP_MAXIMUM, sources(x, sn_rank(x), along, aligned), 0);
  sn_tensor *before = index_at(source, along.old);
  sn_tensor *after = apply_constant(OP_MINIMUM, plus(before, 1), (double)(along.old - 1));
  sn_tensor *share = sn_sub(source, as_dtype(before, sn_dtype_of(x)));
  return sn_add(sn_mul(gather_in_range(x, along.axis, before), one_minus(share)),
                sn_mul(gather_in_range(x, along.axis, after), share));
}

/* Both filters have `count` taps for each result, on a new axis after the resized one. */
static sn_tensor *tap_positions(sn_tensor *x, resized_axis along, sn_tensor *first, int64_t count) {
  return sn_add(first, counted_as(sn_dtype_of(x), sn_device_of(x), sn_rank(x) + 1, along.axis + 1, count));
}

static sn_tensor *filtered(sn_tensor *x, resized_axis along, taps filter, int64_t count) {
  sn_dims shape = shape_with(sn_shape(x), along.axis, along.size);
  sn_tensor *index = as_shape(filter.index, shape_along(shape.count, along.axis, along.size * count));
  sn_tensor *read = as_shape(gather_in_range(x, along.axis, index), shape_inserted(shape, along.axis + 1, count));
  return as_shape(taps_sum(filter, read, axes_from(along.axis + 1, 1)), shape);
}

static sn_tensor *cubic_along(sn_tensor *x, resized_axis along, bool aligned) {
  sn_tensor *source = sources(x, sn_rank(x) + 1, along, aligned);
  sn_tensor *at = tap_positions(x, along, plus(sn_floor(source), -1), 4);
  return filtered(x, along, (taps){index_at(at, along.old), cubic_weight(sn_sub(at, source), -0.75), NULL}, 4);
}

/* The filter is cut off at the ends of the axis, and what is left of it is scaled to add up to 1. */
static sn_tensor *antialiased_along(sn_tensor *x, resized_axis along, bool cubic) {
  double spread = fmax(along.ratio, 1), reach = cubic ? 2 * spread : spread;
  int64_t count = min_i64((int64_t)(2 * reach) + 1, along.old);
  sn_tensor *source = sources(x, sn_rank(x) + 1, along, false);
  sn_tensor *at = tap_positions(x, along, apply_constant(OP_MAXIMUM, sn_floor(plus(source, 1 - reach)), 0), count);
  sn_tensor *distance = over(sn_sub(at, source), spread);
  sn_tensor *inside = apply_binary(OP_AND, apply_constant(OP_LESS, at, (double)along.old),
                                   apply_constant(OP_LESS, sn_abs(distance), cubic ? 2 : 1));
  sn_tensor *weight = only_where(inside, cubic ? cubic_weight(distance, -0.5) : one_minus(sn_abs(distance)));
  weight = sn_div(weight, sum_over(weight, axes_from(along.axis + 1, 1)));
  return filtered(x, along, (taps){index_at(at, along.old), weight, inside}, count);
}

static sn_tensor *resized_along(sn_tensor *x, resized_axis along, const sn_resize_options *how) {
  if (is_nearest(how->mode)) return nearest_along(x, along, how->mode == SN_RESIZE_NEAREST_EXACT);
  if (how->antialias) return antialiased_along(x, along, how->mode == SN_RESIZE_CUBIC);
  return (how->mode == SN_RESIZE_CUBIC ? cubic_along : linear_along)(x, along, how->align_corners);
}

static bool check_mode(const char *op, const sn_tensor *x, const sn_resize_options *how) {
  if ((unsigned)how->mode > SN_RESIZE_AREA)
    return refuse(SN_ERROR_ARGUMENT, "%s: %d is not a mode", op, (int)how->mode);
  if ((how->align_corners || how->antialias) && how->mode != SN_RESIZE_LINEAR && how->mode != SN_RESIZE_CUBIC)
    return refuse(SN_ERROR_ARGUMENT, "%s: align_corners and antialias need the linear or the cubic mode", op);
  if (how->align_corners && how->antialias)
    return refuse(SN_ERROR_ARGUMENT, "%s: antialias does not go with align_corners", op);
  return check_reserved(op, how) && (is_nearest(how->mode) || check_float(op, x));
}

/* Sets the spatial sizes of `shape`, which starts as the input's, and the ratio for each. */
static bool plan_sizes(const char *op, const sn_resize_options *how, sn_dims *shape, double *ratios) {
  int axes = shape->count - FIRST_SPATIAL_AXIS;
  const sn_dims old = *shape;
  int64_t *sizes = &shape->at[FIRST_SPATIAL_AXIS];
  bool several = how->factors[1] != 0 || how->factors[2] != 0;
  if (!several && how->factors[0] == 0) {
    if (!check_spatial_list(op, "sizes", &how->sizes, axes, 1, 0, sizes)) return false;
    for (int i = 0; i < axes; i++) ratios[i] = (double)old.at[FIRST_SPATIAL_AXIS + i] / (double)sizes[i];
    return true;
  }
  if (how->sizes.count) return refuse(SN_ERROR_ARGUMENT, "%s: give either sizes or factors", op);
  for (int i = axes; i < MAX_SPATIAL_AXES; i++)
    if (how->factors[i] != 0) return refuse(SN_ERROR_ARGUMENT, "%s: more factors than the %d spatial axes", op, axes);
  for (int i = 0; i < axes; i++) {
    double factor = how->factors[several ? i : 0], size = floor((double)sizes[i] * factor);
    if (!(size >= 1 && size <= INT32_MAX))
      return refuse(SN_ERROR_ARGUMENT, "%s: the factor %g turns the size %" PRId64 " into %g, expected 1 to %d", op,
                    factor, sizes[i], size, INT32_MAX);
    sizes[i] = (int64_t)size;
    ratios[i] = 1 / factor;
  }
  return true;
}

static sn_tensor *resize(const char *name, sn_tensor *x, const sn_resize_options *how) {
  op_call call = OP_CALL(name, x);
  if (!op_begin(&call) || !check_spatial(name, x) || !check_mode(name, x, how)) return op_failed(&call);
  sn_dims shape = sn_shape(x);
  double ratios[MAX_SPATIAL_AXES] = {0};
  if (!plan_sizes(name, how, &shape, ratios) || !check_shape(name, &shape)) return op_failed(&call);
  x = autocast_raise(x);
  if (how->mode == SN_RESIZE_AREA) {
    sn_dims sizes = shape_reduced(shape, all_axes(FIRST_SPATIAL_AXIS), false);
    return op_end(&call, sn_adaptive_avg_pool(x, sizes));
  }
  sn_tensor *result = !is_nearest(how->mode) || sn_requires_grad(x) ? widened(x) : x;
  /* Shrinking comes first, so that no step is larger than both the input and the result. */
  for (int growing = 0; growing <= 1; growing++) {
    for (int axis = shape.count - 1; axis >= FIRST_SPATIAL_AXIS && !tensor_failed(result); axis--) {
      resized_axis along = {axis, sn_size(result, axis), shape.at[axis], ratios[axis - FIRST_SPATIAL_AXIS]};
      if (growing ? along.size > along.old : along.size < along.old) result = resized_along(result, along, how);
    }
  }
  return op_end(&call, as_dtype(result, sn_dtype_of(x)));
}

sn_tensor *sn_resize(sn_tensor *x, const sn_resize_options *options) {
  static const sn_resize_options nothing;
  return resize("resize", x, options ? options : &nothing);
}

sn_tensor *sn_resize_nearest(sn_tensor *x, sn_dims sizes) {
  return resize("resize_nearest", x, &(sn_resize_options){.sizes = sizes});
}

sn_tensor *sn_resize_linear(sn_tensor *x, sn_dims sizes, bool align_corners) {
  return resize("resize_linear", x,
                &(sn_resize_options){.mode = SN_RESIZE_LINEAR, .sizes = sizes, .align_corners = align_corners});
}
