/* Several draws from a row of weights. */
#include "ops/creation/random.h"
#include "ops/elementwise/formula.h"

/* floor(total * u) for a fraction u of 54 random bits, multiplied 18 bits at a time so that a total below 2^45 fits. */
static sn_tensor *random_below(sn_tensor *total, sn_tensor *bits) {
  sn_tensor *carried = constant_like(total, 0);
  for (int shift = 0; shift < 54; shift += 18) {
    sn_tensor *digit = apply_constant(OP_AND, apply_constant(OP_SHIFT_RIGHT, bits, shift), (1 << 18) - 1);
    carried = apply_constant(OP_SHIFT_RIGHT, sn_add(carried, sn_mul(digit, total)), 18);
  }
  return carried;
}

/* Each position gets a share of about 2^44 tickets. Running sums of integers are exact, so a weight of 0 is never drawn
 * and a long row loses nothing to rounding. */
static sn_tensor *with_replacement(sn_tensor *weights, sn_dims shape, sn_generator *generator) {
  sn_tensor *shares = sn_div(weights, sn_max(weights, SN_DIMS(-1), true));
  shares = sn_div(times(shares, 0x1p44), sn_sum(shares, SN_DIMS(-1), true));
  sn_tensor *ends = as_dtype(sn_cumsum(as_dtype(shares, SN_I64), -1, false, true), SN_U64);
  if (tensor_failed(ends)) return ends;
  sn_tensor *tickets =
      random_below(sn_slice(ends, -1, -1, SN_END, 1), random_bits(sn_device_of(ends), shape, generator));
  return sn_searchsorted(sn_slice(ends, -1, 0, -1, 1), tickets, true);
}

/* Each position arrives after an exponential time whose rate is its weight, and the first to arrive are drawn. */
static sn_tensor *without_replacement(sn_tensor *weights, int64_t count, sn_generator *generator) {
  if (tensor_failed(weights)) return weights;
  sn_tensor *u = open_fraction(random_bits(sn_device_of(weights), sn_shape(weights), generator), sn_dtype_of(weights));
  sn_tensor *drawn, *log_times = sn_sub(sn_log(sn_neg(sn_log1p(sn_neg(u)))), sn_log(weights));
  sn_topk(log_times, -1, count, false, &drawn);
  return drawn;
}

sn_tensor *sn_multinomial(sn_tensor *weights, int64_t count, bool replacement, sn_generator *generator) {
  op_call call = OP_CALL("multinomial", weights);
  int axis = -1;
  if (!op_begin_with_rule(&call) || !check_float(call.name, weights) || !check_axis(call.name, &axis, sn_rank(weights)))
    return op_failed(&call);
  sn_dims shape = shape_with(sn_shape(weights), axis, count);
  if (!check_shape(call.name, &shape)) return op_failed(&call);
  int64_t needed = replacement ? 1 : count;
  if (sn_size(weights, axis) < needed)
    return op_fail(&call, SN_ERROR_SHAPE, "multinomial: cannot draw %" PRId64 " from weights of shape %s", count,
                   SHAPE_TEXT(sn_shape(weights)));
  weights = widened(weights);
  sn_tensor *drawn =
      replacement ? with_replacement(weights, shape, generator) : without_replacement(weights, count, generator);
  sn_tensor *proper = sn_logical_and(sn_isfinite(weights), sn_greater_equal_scalar(weights, 0));
  sn_tensor *positive = sn_sum(sn_greater_scalar(weights, 0), SN_DIMS(axis), false);
  drawn = sn_require(drawn, proper, "multinomial: a weight is negative or not finite");
  return op_end(&call, sn_require(drawn, sn_greater_equal_scalar(positive, (double)needed),
                                  "multinomial: a row has too few positive weights"));
}
