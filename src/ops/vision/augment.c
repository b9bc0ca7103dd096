/* Random changes to a batch. The draws are tensors of one number for each sample, so nothing is read. */
#include "ops/vision/taps.h"

static sn_dims each_sample(const sn_tensor *x) { return shape_along(sn_rank(x), 0, sn_size(x, 0)); }

sn_tensor *sn_random_crop(sn_tensor *x, sn_dims sizes, int64_t padding, sn_generator *generator) {
  int64_t wanted[MAX_SPATIAL_AXES];
  op_call call = OP_CALL("random_crop", x);
  if (!op_begin(&call) || !check_spatial(call.name, x) ||
      !check_spatial_list(call.name, "sizes", &sizes, sn_rank(x) - FIRST_SPATIAL_AXIS, 1, 0, wanted))
    return op_failed(&call);
  if (padding < 0 || padding > INT32_MAX)
    return op_fail(&call, SN_ERROR_ARGUMENT, "random_crop: padding is %" PRId64 ", expected 0 to %d", padding,
                   INT32_MAX);
  const sn_dims shape = sn_shape(x), draws = each_sample(x);
  for (int axis = FIRST_SPATIAL_AXIS; axis < shape.count; axis++) {
    int64_t size = wanted[axis - FIRST_SPATIAL_AXIS], last = shape.at[axis] + padding - size;
    if (last < -padding)
      return op_fail(&call, SN_ERROR_SHAPE, "random_crop: sizes %s do not fit in x %s with padding %" PRId64,
                     SHAPE_TEXT(sizes), SHAPE_TEXT(shape), padding);
    sn_tensor *start = sn_randint(call.device, draws, -padding, last + 1, index_dtype(last + size), generator);
    sn_tensor *at = sn_add(start, positions_along(call.device, shape.count, axis, size));
    sn_tensor *index = limited(at, 0, (double)(shape.at[axis] - 1));
    x = masked(padding ? sn_equal(at, index) : NULL, gather_in_range(x, axis, index));
  }
  return op_end(&call, x);
}

sn_tensor *sn_random_flip(sn_tensor *x, int axis, double probability, sn_generator *generator) {
  op_call call = OP_CALL("random_flip", x);
  if (!op_begin(&call) || !check_axis(call.name, &axis, sn_rank(x))) return op_failed(&call);
  if (axis == 0) return op_fail(&call, SN_ERROR_ARGUMENT, "random_flip: axis 0 is the batch");
  if (!(probability >= 0 && probability <= 1))
    return op_fail(&call, SN_ERROR_ARGUMENT, "random_flip: probability is %g, expected 0 to 1", probability);
  return op_end(&call, sn_where(sn_bernoulli(call.device, each_sample(x), probability, SN_BOOL, generator),
                                sn_flip(x, SN_DIMS(axis)), x));
}

/* With torchvision's weights, which are about those of ITU-R 601. */
static sn_tensor *grey_of(sn_tensor *x) {
  if (sn_size(x, 1) != 3) return x;
  return sn_add(sn_add(times(sn_slice(x, 1, 0, 1, 1), 0.2989), times(sn_slice(x, 1, 1, 2, 1), 0.587)),
                times(sn_slice(x, 1, 2, 3, 1), 0.114));
}

static sn_tensor *stretched_from(sn_tensor *centre, sn_tensor *x, double amount, sn_generator *generator) {
  if (amount == 0 || tensor_failed(x)) return x;
  sn_tensor *factor = sn_uniform(sn_device_of(x), each_sample(x), 1 - amount, 1 + amount, sn_dtype_of(x), generator);
  return sn_clamp(sn_add(centre, sn_mul(factor, sn_sub(x, centre))), 0, 1);
}

sn_tensor *sn_color_jitter(sn_tensor *x, const sn_color_jitter_options *options, sn_generator *generator) {
  static const sn_color_jitter_options nothing;
  if (!options) options = &nothing;
  op_call call = OP_CALL("color_jitter", x);
  if (!op_begin(&call) || !check_float(call.name, x) || !check_reserved(call.name, options)) return op_failed(&call);
  if (sn_rank(x) != 4 || (sn_size(x, 1) != 1 && sn_size(x, 1) != 3))
    return op_fail(&call, SN_ERROR_SHAPE, "color_jitter: x is %s, expected [batch, 1 or 3, height, width]",
                   SHAPE_TEXT(sn_shape(x)));
  const double amounts[] = {options->brightness, options->contrast, options->saturation}, slack = 0.25;
  for (size_t i = 0; i < COUNT_OF(amounts); i++)
    if (!(amounts[i] >= 0 && amounts[i] <= 1))
      return op_fail(&call, SN_ERROR_ARGUMENT, "color_jitter: an amount is %g, expected 0 to 1", amounts[i]);
  sn_tensor *y = widened(x);
  /* The slack is for cubic resizing, which overshoots. */
  sn_tensor *in_range = sn_less_equal_scalar(sn_abs(plus(y, -0.5)), 0.5 + slack);
  y = stretched_from(constant_like(y, 0), y, options->brightness, generator);
  y = stretched_from(sn_mean(grey_of(y), SN_DIMS(1, 2, 3), true), y, options->contrast, generator);
  y = stretched_from(grey_of(y), y, options->saturation, generator);
  return op_end(&call, sn_require(as_dtype(y, sn_dtype_of(x)), in_range, "color_jitter: x must be from 0 to 1"));
}

sn_tensor *sn_mixup(sn_tensor *x, sn_tensor *shares) {
  op_call call = OP_CALL("mixup", x, shares);
  if (!op_begin(&call) || !check_float(call.name, x) || !check_float(call.name, shares)) return op_failed(&call);
  if (sn_rank(x) == 0) return op_fail(&call, SN_ERROR_SHAPE, "mixup: x has no batch axis");
  if (sn_rank(shares) > 0 && !check_vector(call.name, "shares", shares, sn_size(x, 0))) return op_failed(&call);
  sn_tensor *wide = widened(x);
  shares = as_dtype(as_shape(shares, shape_along(sn_rank(x), 0, sn_element_count(shares))),
                    dtype_for_arithmetic(sn_dtype_of(x)));
  return op_end(&call, as_dtype(sn_lerp(sn_roll(wide, 0, 1), wide, shares), sn_dtype_of(x)));
}
