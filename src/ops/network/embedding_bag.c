/* Rows of a table, reduced in bags. Each row gets the number of its bag, and padding that of an extra bag. */
#include "ops/network/formula.h"

/* The bag of each of `count` indices, given where the bags start. */
static sn_tensor *bags_from_offsets(sn_tensor *offsets, int64_t count) {
  offsets = sn_cast(offsets, SN_I64);
  if (tensor_failed(offsets)) return offsets;
  sn_tensor *before = sn_pad(offsets, SN_DIMS(1), SN_DIMS(-1), SN_PAD_CONSTANT, 0);
  sn_tensor *most = sn_mul_scalar(
      sn_greater_scalar(positions_along(sn_device_of(offsets), 1, 0, sn_size(offsets, 0)), 0), (double)count);
  sn_tensor *valid = sn_logical_and(sn_less_equal(before, offsets), sn_less_equal(offsets, most));
  sn_tensor *starts =
      sn_require(sn_clamp(offsets, 0, (double)count), valid,
                 "embedding_bag: offsets must start at 0, never fall, and not pass the number of indices");
  sn_tensor *places = as_dtype(positions_along(sn_device_of(offsets), 1, 0, count), SN_I64);
  return sn_clamp_min(sn_sub_scalar(sn_searchsorted(starts, places, true), 1), 0);
}

static bool check_bags(const op_call *call, const sn_embedding_bag_options *how) {
  const char *op = call->name;
  const sn_tensor *indices = call->inputs[0], *weight = call->inputs[1], *offsets = call->inputs[2],
                  *shares = call->inputs[3];
  sn_embedding_options padding = {.has_padding_index = how->has_padding_index, .padding_index = how->padding_index};
  if (!check_reserved(op, how) || !check_embedding(op, indices, sn_shape(weight)) || !check_float(op, weight) ||
      !check_embedding_options(op, sn_size(weight, 0), &padding))
    return false;
  sn_dims shape = sn_shape(indices), given = sn_shape(shares);
  if ((unsigned)how->mode > SN_BAG_MAX) return refuse(SN_ERROR_ARGUMENT, "%s: %d is not a mode", op, (int)how->mode);
  if (shape.count != (offsets ? 1 : 2))
    return refuse(SN_ERROR_ARGUMENT, "%s: indices is %s, expected a vector with offsets or a matrix without", op,
                  SHAPE_TEXT(shape));
  if (offsets && (sn_rank(offsets) != 1 || (sn_size(offsets, 0) == 0 && shape.at[0] > 0)))
    return refuse(SN_ERROR_SHAPE, "%s: offsets is %s, expected a start for each bag", op,
                  SHAPE_TEXT(sn_shape(offsets)));
  if (shares && how->mode != SN_BAG_SUM) return refuse(SN_ERROR_ARGUMENT, "%s: sample_weights needs SN_BAG_SUM", op);
  if (shares && !shape_equal(&shape, &given))
    return refuse(SN_ERROR_SHAPE, "%s: sample_weights is %s, but indices is %s", op, SHAPE_TEXT(given),
                  SHAPE_TEXT(shape));
  return (!offsets || check_integer(op, "offsets", offsets)) && (!shares || check_same_dtype(op, weight, shares));
}

sn_tensor *sn_embedding_bag(sn_tensor *indices, sn_tensor *weight, sn_tensor *offsets,
                            const sn_embedding_bag_options *options) {
  static const sn_embedding_bag_options defaults;
  static const sn_aggregation aggregations[] = {
      [SN_BAG_MEAN] = SN_AGGREGATE_MEAN, [SN_BAG_SUM] = SN_AGGREGATE_SUM, [SN_BAG_MAX] = SN_AGGREGATE_MAX};
  if (!options) options = &defaults;
  sn_tensor *sample_weights = options->sample_weights;
  op_call call = OP_CALL_OPTIONAL("embedding_bag", 2, indices, weight, offsets, sample_weights);
  if (!op_begin(&call) || !check_bags(&call, options)) return op_failed(&call);
  int64_t count = sn_element_count(indices), bags = sn_size(offsets ? offsets : indices, 0), size = sn_size(weight, 0);
  sn_tensor *index = as_shape(record_checked_index("embedding_bag", indices, size, false), SN_DIMS(count, 1));
  sn_tensor *rows = widened(gather_in_range(weight, 0, index));
  if (sample_weights) rows = sn_mul(rows, as_shape(sample_weights, SN_DIMS(count, 1)));
  sn_tensor *bag = offsets && bags
                       ? bags_from_offsets(offsets, count)
                       : broadcast_to(positions_along(call.device, sn_rank(indices), 0, bags), sn_shape(indices));
  bag = as_shape(bag, SN_DIMS(count));
  if (options->has_padding_index) {
    sn_tensor *is_padding = apply_constant(OP_EQUAL, index, (double)((options->padding_index + size) % size));
    bag = sn_masked_fill(bag, as_shape(is_padding, SN_DIMS(count)), (double)bags);
  }
  sn_tensor *reduced =
      sn_segment_reduce(rows, 0, record_bounds(sn_cast(bag, SN_I64), 0, bags), bags + 1, aggregations[options->mode]);
  return op_end(&call, as_dtype(sn_slice(reduced, 0, 0, bags, 1), sn_dtype_of(weight)));
}
