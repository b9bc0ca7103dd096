/* RoI align (He et al., Mask R-CNN). The taps are [boxes, rows, columns, 2 * samples down, 2 * samples across, 1], and
 * each reads all channels of a pixel, which are the last axis. Every box has the same number of samples, and does not
 * count those beyond its own. */
#include "ops/vision/taps.h"

#include <math.h>

enum { RANK = 6, FIRST_TAP_AXIS = 3, MOST_SAMPLES = 1024 };

/* Of each box, along one axis. */
typedef struct {
  sn_tensor *start, *bin, *samples;
} box_axis;

/* `axis` is 0 for down and 1 for across. */
static box_axis measure_boxes(sn_tensor *boxes, int axis, int64_t bins, const sn_roi_align_options *how) {
  sn_dims each_box = shape_along(RANK, 0, sn_size(boxes, 0));
  sn_tensor *ends[2];
  for (int i = 0; i < 2; i++) {
    ends[i] =
        sn_mul_scalar(as_shape(sn_select(boxes, 1, 2 - axis + 2 * i), each_box), how->scale != 0 ? how->scale : 1);
    if (how->aligned) ends[i] = plus(ends[i], -0.5);
  }
  sn_tensor *length = sn_sub(ends[1], ends[0]);
  sn_tensor *bin = over(how->aligned ? length : apply_constant(OP_MAXIMUM, length, 1), (double)bins);
  return (box_axis){ends[0], bin, how->samples ? constant_like(bin, (double)how->samples) : sn_ceil(bin)};
}

/* The most samples that any box has. */
static bool count_samples(box_axis along, const sn_roi_align_options *how, int64_t *count) {
  double most = (double)how->samples;
  if (!how->samples && sn_element_count(along.samples) > 0 &&
      sn_item(sn_max(along.samples, SN_ALL_AXES, false), &most) != SN_OK)
    return false;
  if (!(most <= MOST_SAMPLES))
    return refuse(SN_ERROR_ARGUMENT, "roi_align: a box has bins %g pixels long, but the limit is %d; set samples", most,
                  MOST_SAMPLES);
  *count = (int64_t)fmax(most, 1);
  return true;
}

static taps taps_in_bins(sn_tensor *x, box_axis along, int axis, int64_t bins, int64_t count) {
  sn_dtype dtype = dtype_for_arithmetic(sn_dtype_of(x));
  int64_t size = sn_size(x, FIRST_SPATIAL_AXIS + axis);
  sn_tensor *bin = counted_as(dtype, sn_device_of(x), RANK, 1 + axis, bins);
  sn_tensor *tap = counted_as(dtype, sn_device_of(x), RANK, FIRST_TAP_AXIS + axis, 2 * count);
  sn_tensor *sample = sn_floor(sn_mul_scalar(tap, 0.5)), *side = sn_sub(tap, sn_mul_scalar(sample, 2));
  sn_tensor *samples = apply_constant(OP_MAXIMUM, along.samples, 1);
  sn_tensor *position =
      sn_add(sn_add(along.start, sn_mul(bin, along.bin)), sn_div(sn_mul(plus(sample, 0.5), along.bin), samples));
  /* A sample up to one pixel outside reads the border. */
  sn_tensor *inside = apply_binary(OP_AND, apply_binary(OP_LESS, sample, along.samples),
                                   apply_binary(OP_EQUAL, position, limited(position, -1, (double)size)));
  position = limited(position, 0, (double)(size - 1));
  sn_tensor *before = sn_floor(position), *share = sn_sub(position, before);
  return (taps){index_at(sn_add(before, side), size), sn_div(sn_where(is_zero(side), one_minus(share), share), samples),
                inside};
}

static bool check_regions(const char *op, const sn_tensor *x, const sn_tensor *boxes, const sn_roi_align_options *how) {
  if (!check_reserved(op, how) || !check_float(op, x) || !check_float(op, boxes)) return false;
  if (sn_rank(x) != 4)
    return refuse(SN_ERROR_SHAPE, "%s: x is %s, expected [batch, channels, height, width]", op,
                  SHAPE_TEXT(sn_shape(x)));
  if (sn_rank(boxes) != 2 || sn_size(boxes, 1) != 5)
    return refuse(SN_ERROR_SHAPE, "%s: boxes is %s, expected [count, 5]", op, SHAPE_TEXT(sn_shape(boxes)));
  if (!(how->scale >= 0 && isfinite(how->scale)))
    return refuse(SN_ERROR_ARGUMENT, "%s: scale is %g, expected a positive number", op, how->scale);
  if (how->samples < 0 || how->samples > MOST_SAMPLES)
    return refuse(SN_ERROR_ARGUMENT, "%s: samples is %" PRId64 ", expected 0 to %d", op, how->samples, MOST_SAMPLES);
  return check_spatial(op, x);
}

sn_tensor *sn_roi_align(sn_tensor *x, sn_tensor *boxes, sn_dims sizes, const sn_roi_align_options *options) {
  static const sn_roi_align_options defaults;
  if (!options) options = &defaults;
  int64_t bins[2];
  op_call call = OP_CALL("roi_align", x, boxes);
  if (!op_begin(&call) || !check_regions(call.name, x, boxes, options) ||
      !check_spatial_list(call.name, "sizes", &sizes, 2, 1, 0, bins))
    return op_failed(&call);
  int64_t count = sn_size(boxes, 0), channels = sn_size(x, 1), pixels = sn_size(x, 0) * sn_size(x, 2) * sn_size(x, 3);
  boxes = as_dtype(sn_detach(boxes), dtype_for_arithmetic(sn_dtype_of(x)));
  sn_tensor *finite = sn_isfinite(boxes);
  boxes = sn_require(only_where(finite, boxes), finite, "roi_align: boxes must be finite");
  sn_tensor *sample = record_checked_index("roi_align", sn_cast(sn_select(boxes, 1, 0), SN_I64), sn_size(x, 0), false);

  taps all = {as_dtype(as_shape(sample, shape_along(RANK, 0, count)), index_dtype(pixels)), NULL, NULL};
  for (int axis = 0; axis < 2; axis++) {
    box_axis along = measure_boxes(boxes, axis, bins[axis], options);
    int64_t samples;
    if (!count_samples(along, options, &samples)) return op_failed(&call);
    all = taps_joined(all, sn_size(x, FIRST_SPATIAL_AXIS + axis), taps_in_bins(x, along, axis, bins[axis], samples),
                      index_dtype(pixels));
  }
  if (tensor_failed(all.index)) return op_end(&call, all.index);
  sn_tensor *rows = as_shape(sn_permute(widened(x), SN_DIMS(0, 2, 3, 1)), SN_DIMS(pixels, channels));
  sn_tensor *read = gather_in_range(rows, 0, as_shape(all.index, SN_DIMS(sn_element_count(all.index), 1)));
  read = as_shape(read, shape_with(sn_shape(all.index), RANK - 1, channels));
  sn_tensor *means =
      as_shape(taps_sum(all, read, axes_from(FIRST_TAP_AXIS, 2)), SN_DIMS(count, bins[0], bins[1], channels));
  return op_end(&call, as_dtype(sn_permute(means, SN_DIMS(0, 3, 1, 2)), sn_dtype_of(x)));
}
