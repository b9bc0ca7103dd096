/* Linear maps and embeddings. */
#include "ops/network/formula.h"

static bool check_linear(const char *op, const sn_tensor *x, const sn_tensor *weight, const sn_tensor *bias) {
  if (sn_rank(weight) != 2)
    return refuse(SN_ERROR_SHAPE, "%s: weight is %s, expected [out, in]", op, SHAPE_TEXT(sn_shape(weight)));
  if (sn_rank(x) == 0 || sn_size(x, -1) != sn_size(weight, 1))
    return refuse(SN_ERROR_SHAPE, "%s: the last sizes of x and weight differ: %s and %s", op, SHAPE_TEXT(sn_shape(x)),
                  SHAPE_TEXT(sn_shape(weight)));
  return check_vector(op, "bias", bias, sn_size(weight, 0)) && check_float(op, x) && check_same_dtype(op, x, weight) &&
         (!bias || check_same_dtype(op, x, bias));
}

static sn_tensor *linear(sn_tensor *x, sn_tensor *weight, sn_tensor *bias) {
  op_call call = OP_CALL_OPTIONAL("linear", 2, x, weight, bias);
  if (!op_begin_with_rule(&call) || !check_linear(call.name, x, weight, bias)) return op_failed(&call);
  int last = sn_rank(x) - 1;
  int64_t out = sn_size(weight, 0), in = sn_size(weight, 1);
  sn_dims shape = shape_with(sn_shape(x), last, out);
  if (!check_shape(call.name, &shape)) return op_failed(&call);
  sn_tensor *rows = as_shape(x, SN_DIMS(1, shape_elements_on(&shape, all_axes(last)), in));
  sn_tensor *product = record_matmul(rows, record_view(weight, SN_DIMS(1, in, out), SN_DIMS(0, 1, in), 0), bias);
  unsigned save = (sn_requires_grad(weight) ? SAVE_INPUT(0) : 0) | (sn_requires_grad(x) ? SAVE_INPUT(1) : 0);
  return op_end_with_rule(&call, as_shape(product, shape), RULE_LINEAR, save, NULL, 0);
}

/* The casts come before the op, so that its rule saves the narrow copies. */
sn_tensor *sn_linear(sn_tensor *x, sn_tensor *weight, sn_tensor *bias) {
  if (settings()->autocast == SN_F32) return linear(x, weight, bias);
  sn_scope local;
  scope_open(&local);
  return scope_close(&local, linear(autocast_lower(x), autocast_lower(weight), autocast_lower(bias)));
}

bool check_embedding(const char *op, const sn_tensor *indices, sn_dims weight) {
  if (weight.count != 2)
    return refuse(SN_ERROR_SHAPE, "%s: weight is %s, expected [count, width]", op, SHAPE_TEXT(weight));
  if (sn_rank(indices) == SN_MAX_RANK)
    return refuse(SN_ERROR_SHAPE, "%s: indices of rank %d leave no axis for the width", op, SN_MAX_RANK);
  if (weight.at[0] == 0 && sn_element_count(indices) > 0) return refuse(SN_ERROR_INDEX, "%s: weight has no rows", op);
  return check_integer(op, "indices", indices);
}

static bool check_embedding_options(const char *op, int64_t count, const sn_embedding_options *options) {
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
