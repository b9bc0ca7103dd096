/* Looking up rows of a table. */
#include "ops/network/formula.h"

bool check_embedding(const char *op, const sn_tensor *indices, sn_dims weight) {
  if (weight.count != 2)
    return refuse(SN_ERROR_SHAPE, "%s: weight is %s, expected [count, width]", op, SHAPE_TEXT(weight));
  if (sn_rank(indices) == SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: indices of rank %d leave no axis for the width", op, SN_MAX_RANK);
  if (weight.at[0] == 0 && sn_element_count(indices) > 0) return refuse(SN_ERROR_INDEX, "%s: weight has no rows", op);
  return check_integer(op, "indices", indices);
}

bool check_embedding_options(const char *op, int64_t count, const sn_embedding_options *options) {
  int64_t padding = options->padding_index;
  if (padding != 0 && !options->has_padding_index)
    return refuse(SN_ERROR_ARGUMENT, "%s: padding_index is %" PRId64 ", but has_padding_index is not set", op, padding);
  if (options->has_padding_index && (padding < -count || padding >= count))
    return refuse(SN_ERROR_ARGUMENT, "%s: padding_index %" PRId64 " is out of range for %" PRId64 " rows", op, padding,
                  count);
  return check_reserved(op, options);
}

sn_tensor *sn_embedding(sn_tensor *indices, sn_tensor *weight, const sn_embedding_options *options) {
  static const sn_embedding_options defaults;
  if (!options) options = &defaults;
  op_call call = OP_CALL("embedding", indices, weight);
  if (!op_begin(&call) || !check_embedding(call.name, indices, sn_shape(weight)) ||
      !check_embedding_options(call.name, sn_size(weight, 0), options))
    return op_failed(&call);
  sn_dims shape = sn_shape(indices);
  shape.at[shape.count++] = sn_size(weight, 1);
  if (!check_shape(call.name, &shape)) return op_failed(&call);

  int64_t count = sn_size(weight, 0);
  sn_tensor *index = record_checked_index("embedding", indices, count, false);
  index = as_shape(index, SN_DIMS(sn_element_count(indices), 1));
  sn_tensor *rows = gather_in_range(weight, 0, index);
  if (options->has_padding_index && sn_requires_grad(rows)) {
    sn_tensor *is_padding = apply_constant(OP_EQUAL, index, (double)((options->padding_index + count) % count));
    rows = sn_where(is_padding, sn_detach(rows), rows);
  }
  return op_end(&call, as_shape(rows, shape));
}
