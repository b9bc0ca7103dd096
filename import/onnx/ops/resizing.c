/* Resize and Upsample. ONNX has more ways to place the samples than sn_resize, and resizes any axes. So for each axis
 * the host works out which elements each result reads and with what weights, and the device gathers and sums them. */
#include "support.h"

#include <inttypes.h>

enum { TAP_LIMIT = 1 << 27 }; /* for all the results along one axis */

typedef enum { NEAREST, LINEAR, CUBIC } filter;
typedef enum {
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  CROP,
  HALF_PIXEL_FOR_NEAREST
} placement;
typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } rounding;

/* How one axis is resized. */
typedef struct {
  filter filter;
  placement placement;
  rounding rounding;
  bool antialias, exclude_outside;
  double cubic_a;
  int64_t from, to;    /* sizes */
  double above, below; /* the scale is their ratio, so that one of two sizes loses nothing */
  double start, end;   /* the region that CROP reads, from 0 to 1 */
} resizing;

/* The coordinate in the input that result `i` reads. */
static double source_of(const resizing *r, int64_t i) {
  double at = (double)i, last = (double)(r->from - 1), half_pixel = (at + 0.5) * r->below / r->above - 0.5;
  switch (r->placement) {
  case HALF_PIXEL: return half_pixel;
  case HALF_PIXEL_SYMMETRIC: return half_pixel + ((double)r->from - (double)r->to * r->below / r->above) / 2;
  case PYTORCH_HALF_PIXEL: return r->to > 1 ? half_pixel : 0;
  case ALIGN_CORNERS: return r->to > 1 ? at * last / (double)(r->to - 1) : 0;
  case ASYMMETRIC: return at * r->below / r->above;
  case CROP:
    if (r->to == 1) return (r->start + r->end) * last / 2;
    return r->start * last + at * (r->end - r->start) * last / (double)(r->to - 1);
  default: return half_pixel + 0.5;
  }
}

/* NaN gives 0. */
static int64_t clamped_index(const resizing *r, double index) {
  return (int64_t)fmin(fmax(index, 0), (double)(r->from - 1));
}

/* A scale is an f32 that stands for a ratio such as 1/3, so the coordinate is no more exact than an f32. */
static int64_t nearest_index(const resizing *r, int64_t i) {
  double source = source_of(r, i);
  if (fabs(source) < 0x1p22) source = (float)source;
  switch (r->rounding) {
  case PREFER_FLOOR: return clamped_index(r, ceil(source - 0.5));
  case PREFER_CEIL: return clamped_index(r, floor(source + 0.5));
  case FLOOR: return clamped_index(r, floor(source));
  default: return clamped_index(r, ceil(source));
  }
}

static sn_tensor *take_nearest(import_call *call, sn_tensor *x, int axis, const resizing *r) {
  int64_t *indices = call_allocate(call, (size_t)r->to, sizeof *indices);
  if (!indices) return x;
  for (int64_t i = 0; i < r->to; i++) indices[i] = nearest_index(r, i);
  return sn_index_select(x, axis, sn_from_data(call->device, indices, SN_DIMS(r->to), SN_I64));
}

static double weight_at(const resizing *r, double distance) {
  double d = fabs(distance), a = r->cubic_a;
  if (r->filter == LINEAR) return fmax(1 - d, 0);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

/* A table that has been filled with doubles, in the float dtype of `x`. Not every device has f64. */
static sn_tensor *weights_like(import_call *call, const double *weights, sn_dims shape, size_t count, sn_tensor *x) {
  if (sn_dtype_of(x) == SN_F64) return sn_from_data(call->device, weights, shape, SN_F64);
  float *narrow = call_allocate(call, count, sizeof *narrow);
  if (!narrow) return x;
  for (size_t i = 0; i < count; i++) narrow[i] = (float)weights[i];
  return sn_from_data(call->device, narrow, shape, SN_F32);
}

static sn_tensor *interpolate(import_call *call, sn_tensor *x, int axis, const resizing *r) {
  double narrowing = r->antialias ? fmin(r->above / r->below, 1) : 1,
         reach = ceil((r->filter == CUBIC ? 2 : 1) / narrowing);
  if (!(2 * reach * (double)r->to <= TAP_LIMIT))
    return call_fail(call, SN_ERROR_UNSUPPORTED, "the filter of axis %d is too wide", axis);
  size_t taps = 2 * (size_t)reach, to = (size_t)r->to;
  int64_t *indices = call_allocate(call, taps * to, sizeof *indices);
  double *weights = call_allocate(call, taps * to, sizeof *weights);
  if (!indices || !weights) return x;
  for (size_t i = 0; i < to; i++) {
    double source = source_of(r, (int64_t)i), first = floor(source) - reach + 1, total = 0;
    for (size_t tap = 0; tap < taps; tap++) {
      double index = first + (double)tap;
      bool excluded = r->exclude_outside && (index < 0 || index >= (double)r->from);
      indices[tap * to + i] = clamped_index(r, index);
      total += weights[tap * to + i] = excluded ? 0 : weight_at(r, (index - source) * narrowing);
    }
    for (size_t tap = 0; total != 0 && tap < taps; tap++) weights[tap * to + i] /= total;
  }
  sn_dims table = SN_DIMS((int64_t)taps, r->to);
  sn_tensor *read = sn_index_select(x, axis, sn_from_data(call->device, indices, table, SN_I64));
  while (table.count < sn_rank(read) - axis) table.at[table.count++] = 1;
  return sn_sum(sn_mul(read, weights_like(call, weights, table, taps * to, x)), SN_DIMS(axis), false);
}

static sn_tensor *fill_outside(import_call *call, sn_tensor *y, int axis, const resizing *r) {
  bool *outside = call_allocate(call, (size_t)r->to, sizeof *outside);
  if (!outside) return y;
  for (int64_t i = 0; i < r->to; i++) outside[i] = source_of(r, i) < 0 || source_of(r, i) > (double)(r->from - 1);
  sn_tensor *mask = along_axis(sn_from_data(call->device, outside, SN_DIMS(r->to), SN_BOOL), axis, sn_rank(y));
  return sn_masked_fill(y, mask, attribute_real(call, "extrapolation_value", 0));
}

static sn_tensor *resize_axis(import_call *call, sn_tensor *x, int axis, const resizing *r) {
  if (r->to == r->from && r->above == r->below && r->start == 0 && r->end == 1) return x;
  if (r->to == 0) return sn_slice(x, axis, 0, 0, 1);
  if (r->to < 0 || r->to > TAP_LIMIT || r->from == 0 || !(r->above > 0))
    return call_fail(call, SN_ERROR_SHAPE, "cannot resize axis %d from %" PRId64 " to %" PRId64, axis, r->from, r->to);
  sn_tensor *y = r->filter == NEAREST ? take_nearest(call, x, axis, r) : interpolate(call, x, axis, r);
  return r->placement == CROP ? fill_outside(call, y, axis, r) : y;
}

static resizing read_method(import_call *call) {
  resizing r = {.placement = ASYMMETRIC, .rounding = FLOOR, .end = 1};
  r.filter = (filter)attribute_choice(call, "mode", "nearest linear cubic");
  if (call->node->version < 11) return r;
  r.placement = (placement)attribute_choice(call, "coordinate_transformation_mode",
                                            "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                                            "asymmetric tf_crop_and_resize tf_half_pixel_for_nn");
  r.rounding = (rounding)attribute_choice(call, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil");
  r.antialias = attribute_flag(call, "antialias", false);
  r.exclude_outside = attribute_flag(call, "exclude_outside", false);
  r.cubic_a = attribute_real(call, "cubic_coeff_a", -0.75);
  return r;
}

/* NaN, and what is too large, give -1. */
static int64_t whole_size(double size) { return size >= 0 && size <= TAP_LIMIT ? (int64_t)size : -1; }

/* Gives all the axes the least or the greatest of their scales, if the call asks for that. */
static void keep_aspect_ratio(import_call *call, resizing *each, int count) {
  int policy = attribute_choice(call, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
  if (policy == 0) return;
  resizing chosen = each[0];
  for (int i = 1; i < count; i++)
    if ((each[i].above * chosen.below < chosen.above * each[i].below) == (policy == 1)) chosen = each[i];
  for (resizing *r = each; r < each + count; r++) {
    r->above = chosen.above, r->below = chosen.below;
    r->to = whole_size((double)r->from * r->above / r->below + 0.5);
  }
}

/* An input that must have `count` numbers, on the host. */
static bool read_numbers(import_call *call, const import_value *given, const char *name, int count,
                         import_value *host) {
  *host = as_host(call, given);
  if (value_count(host) != (size_t)count)
    call_fail(call, SN_ERROR_SHAPE, "%s has %zu numbers, but needs %d", name, value_count(host), count);
  return call_is_sound(call);
}

static sn_tensor *resize(import_call *call) {
  sn_tensor *x = input_tensor(call, 0);
  int version = call->node->version;
  const import_value *scales = version < 9 ? call_attribute(call, "scales") : call_input(call, version < 11 ? 1 : 2);
  bool by_sizes = value_count(call_input(call, 3)) > 0;
  sn_dims axes = has_attribute(call, "axes") ? attribute_dims(call, "axes") : axes_between(0, sn_rank(x));
  resizing method = read_method(call), each[SN_MAX_RANK] = {method};
  import_value numbers, region = value_none();
  if (!read_numbers(call, by_sizes ? call_input(call, 3) : scales, by_sizes ? "sizes" : "scales", axes.count, &numbers))
    return x;
  if (method.placement == CROP && !read_numbers(call, call_input(call, 1), "roi", 2 * axes.count, &region)) return x;
  for (size_t i = 0; i < (size_t)axes.count; i++) {
    resizing *r = &each[i];
    *r = method;
    axes.at[i] = checked_axis(call, axes.at[i], sn_rank(x));
    r->from = sn_size(x, (int)axes.at[i]);
    r->above = value_real_at(&numbers, i);
    r->below = by_sizes ? (double)r->from : 1;
    /* The product is an f32 in ONNX Runtime, so that 10 * 0.7 is 7. */
    r->to = by_sizes        ? value_integer_at(&numbers, i)
            : r->above == 1 ? r->from
                            : whole_size((float)((double)r->from * r->above));
    if (version < 11 && r->above < 1) r->rounding = CEIL;
    if (method.placement == CROP)
      r->start = value_real_at(&region, i), r->end = value_real_at(&region, i + (size_t)axes.count);
  }
  if (by_sizes) keep_aspect_ratio(call, each, axes.count);
  sn_tensor *y = method.filter == NEAREST ? x : is_float(x) ? widened(x) : sn_cast(x, SN_F32);
  for (int i = axes.count - 1; i >= 0; i--) y = resize_axis(call, y, (int)axes.at[i], &each[i]);
  return cast_like(is_float(x) ? y : sn_round(y), x);
}

const onnx_op ONNX_RESIZING[] = {
    {{"Resize", .record = resize, .attributes = "mode"}, 10, 2, 2},
    {{"Resize", .record = resize,
      .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
                    "keep_aspect_ratio_policy mode nearest_mode"},
     11,
     1,
     4},
    {{"Upsample", .record = resize, .attributes = "mode scales"}, 7, 1, 1},
    {{"Upsample", .record = resize, .attributes = "mode"}, 9, 2, 2},
    END_OF_TABLE};
