/* Sampling a picture at any points, and the points of an affine map. The taps are [batch, 1, points, a few for each
 * spatial axis...], and one gather reads them all. */
#include "ops/vision/taps.h"

enum { POINT_AXIS = 2 };

/* As in PyTorch, a position on the border has no gradient. */
static sn_tensor *clipped(sn_tensor *position, double low, double high) {
  sn_tensor *least = constant_like(position, low), *most = constant_like(position, high);
  return sn_where(apply_binary(OP_LESS_EQUAL, position, least), least,
                  sn_where(apply_binary(OP_LESS_EQUAL, most, position), most, position));
}

static sn_tensor *reflected(sn_tensor *position, int64_t size, bool aligned) {
  double start = aligned ? 0 : -0.5, extent = (double)(aligned ? size - 1 : size);
  if (extent == 0) return position;
  sn_tensor *phase = sn_fmod(sn_abs(plus(position, -start)), constant_like(position, 2 * extent));
  return plus(sn_where(apply_constant(OP_LESS, phase, extent), phase, plus(sn_neg(phase), 2 * extent)), start);
}

/* With zeros outside, a position only comes near enough to be finite: no tap reaches the picture from there. */
static sn_tensor *brought_in(sn_tensor *position, int64_t size, const sn_grid_sample_options *how) {
  if (how->outside == SN_OUTSIDE_ZEROS) return clipped(position, -4, (double)size + 3);
  if (how->outside == SN_OUTSIDE_REFLECTION) position = reflected(position, size, how->align_corners);
  return clipped(position, 0, (double)(size - 1));
}

/* The taps along an axis of `size` for coordinates from -1 to 1. They lie on `tap_axis`. */
static taps taps_at(sn_tensor *coordinate, int64_t size, int tap_axis, const sn_grid_sample_options *how) {
  if (tensor_failed(coordinate)) return (taps){coordinate, coordinate, NULL};
  sn_tensor *position = times(plus(coordinate, 1), (double)(how->align_corners ? size - 1 : size) / 2), *at, *weight;
  if (!how->align_corners) position = plus(position, -0.5);
  bool cubic = how->mode == SN_SAMPLE_CUBIC, zeros = how->outside == SN_OUTSIDE_ZEROS;
  /* The cubic filter brings in each of its taps, and the others the point itself. */
  if (!cubic || zeros) position = brought_in(position, size, how);
  if (how->mode == SN_SAMPLE_NEAREST) {
    at = sn_round(sn_detach(position));
    weight = plus(times(position, 0), 1); /* passes a NaN on */
  } else {
    sn_tensor *tap =
        counted_as(sn_dtype_of(coordinate), sn_device_of(coordinate), sn_rank(coordinate), tap_axis, cubic ? 4 : 2);
    sn_tensor *before = sn_floor(sn_detach(position)), *share = sn_sub(position, before);
    if (cubic) tap = plus(tap, -1);
    at = sn_add(before, tap);
    weight = cubic ? cubic_weight(sn_sub(share, tap), -0.75) : sn_where(is_zero(tap), one_minus(share), share);
    if (cubic && !zeros) at = brought_in(at, size, how);
  }
  return (taps){index_at(at, size), weight, apply_binary(OP_EQUAL, at, limited(at, 0, (double)(size - 1)))};
}

static bool check_grid(const char *op, const sn_tensor *x, const sn_tensor *grid, const sn_grid_sample_options *how) {
  if (!check_reserved(op, how) || !check_spatial(op, x) || !check_float(op, x) || !check_float(op, grid)) return false;
  if ((unsigned)how->mode > SN_SAMPLE_CUBIC || (unsigned)how->outside > SN_OUTSIDE_REFLECTION)
    return refuse(SN_ERROR_ARGUMENT, "%s: mode %d or outside %d is not one of the choices", op, (int)how->mode,
                  (int)how->outside);
  int axes = sn_rank(x) - FIRST_SPATIAL_AXIS;
  return (sn_rank(grid) == sn_rank(x) && sn_size(grid, 0) == sn_size(x, 0) && sn_size(grid, -1) == axes) ||
         refuse(SN_ERROR_SHAPE, "%s: grid is %s, expected [%" PRId64 ", %d sizes, %d] for x %s", op,
                SHAPE_TEXT(sn_shape(grid)), sn_size(x, 0), axes, axes, SHAPE_TEXT(sn_shape(x)));
}

sn_tensor *sn_grid_sample(sn_tensor *x, sn_tensor *grid, const sn_grid_sample_options *options) {
  static const sn_grid_sample_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL("grid_sample", x, grid);
  if (!op_begin(&call) || !check_grid(call.name, x, grid, options)) return op_failed(&call);
  sn_dims input = sn_shape(x), output = input, points = sn_shape(grid);
  int axes = input.count - FIRST_SPATIAL_AXIS, rank = POINT_AXIS + 1 + axes;
  for (int i = 0; i < axes; i++) output.at[FIRST_SPATIAL_AXIS + i] = points.at[1 + i];
  sn_dims each_point = shape_along(rank, POINT_AXIS, shape_elements_on(&points, axes_from(1, axes)));
  each_point.at[0] = input.at[0];
  int64_t plane = shape_elements_on(&input, axes_from(FIRST_SPATIAL_AXIS, axes));

  sn_dtype wide = dtype_for_arithmetic(sn_dtype_of(x));
  taps all = {0};
  for (int i = 0; i < axes; i++) {
    sn_tensor *coordinate = as_shape(as_dtype(sn_select(grid, -1, axes - 1 - i), wide), each_point);
    int64_t size = input.at[FIRST_SPATIAL_AXIS + i];
    all = taps_joined(all, size, taps_at(coordinate, size, POINT_AXIS + 1 + i, options), index_dtype(plane));
  }
  if (tensor_failed(all.index)) return op_end(&call, all.index);
  sn_dims each_tap = sn_shape(all.index);
  sn_tensor *index = as_shape(all.index, SN_DIMS(input.at[0], 1, shape_elements_on(&each_tap, ~all_axes(POINT_AXIS))));
  sn_tensor *read = gather_in_range(as_shape(widened(x), SN_DIMS(input.at[0], input.at[1], plane)), 2, index);
  sn_tensor *sums =
      taps_sum(all, as_shape(read, shape_with(each_tap, 1, input.at[1])), axes_from(POINT_AXIS + 1, axes));
  return op_end(&call, as_dtype(as_shape(sums, output), autocast_raised_dtype(x)));
}

sn_tensor *sn_affine_grid(sn_tensor *theta, sn_dims sizes, bool align_corners) {
  op_call call = OP_CALL("affine_grid", theta);
  if (!op_begin(&call) || !check_float(call.name, theta)) return op_failed(&call);
  int64_t rows = sn_size(theta, 1), counts[MAX_SPATIAL_AXES];
  if (sn_rank(theta) != 3 || rows < 1 || rows > MAX_SPATIAL_AXES || sn_size(theta, 2) != rows + 1)
    return op_fail(&call, SN_ERROR_SHAPE, "affine_grid: theta is %s, expected [batch, n, n + 1] with n from 1 to 3",
                   SHAPE_TEXT(sn_shape(theta)));
  int axes = (int)rows;
  if (!check_spatial_list(call.name, "sizes", &sizes, axes, 1, 0, counts)) return op_failed(&call);
  sn_dims column = shape_with(shape_along(axes + 2, axes + 1, axes), 0, sn_size(theta, 0));
  sn_tensor *wide = widened(theta), *grid = as_shape(sn_select(wide, 2, axes), column);
  for (int i = 0; i < axes; i++) {
    double size = (double)counts[i], extent = align_corners && size > 1 ? size - 1 : size;
    sn_tensor *own = counted_as(dtype_for_arithmetic(sn_dtype_of(theta)), call.device, axes + 2, 1 + i, counts[i]);
    sn_tensor *coordinate = over(plus(times(own, 2), 1 - size), extent);
    grid = sn_add(grid, sn_mul(coordinate, as_shape(sn_select(wide, 2, axes - 1 - i), column)));
  }
  return op_end(&call, as_dtype(grid, autocast_raised_dtype(theta)));
}
