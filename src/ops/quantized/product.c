/* Products with quantized weights. */
#include "ops/quantized/quantized.h"

/* The barrier keeps the forward and the backward pass from sharing one dequantized copy, which would live from the one
 * to the other. */
static sn_tensor *composed_product(sn_tensor *x, sn_quantized weight, sn_tensor *experts, sn_tensor *bias,
                                   bool transposed) {
  sn_dims shape = quantized_shape(&weight);
  int64_t batch = experts ? sn_size(x, 0) : 1, rows = shape.at[shape.count - 2], columns = shape.at[shape.count - 1];
  int64_t m = experts ? sn_size(x, 1) : shape_elements_on(&tensor_value(x)->shape, all_axes(sn_rank(x) - 1));
  weight = (sn_quantized){record_barrier(weight.codes), record_barrier(weight.scales), record_barrier(weight.biases),
                          weight.bits, weight.group_size};
  if (experts) weight = quantized_rows(&weight, experts);
  sn_tensor *matrices = as_shape(dequantized(&weight, sn_dtype_of(x)), SN_DIMS(batch, rows, columns));
  if (transposed) matrices = sn_transpose(matrices, 1, 2);
  return record_matmul(as_shape(x, SN_DIMS(batch, m, sn_size(x, -1))), matrices, bias);
}

sn_tensor *quantized_product(sn_tensor *x, const sn_quantized *weight, sn_tensor *experts, sn_tensor *bias,
                             bool transposed, bool allow_int8) {
  op_call call = OP_CALL_OPTIONAL(transposed ? "quantized_linear" : "quantized_matmul", QUANTIZED_EXPERTS, x,
                                  weight->codes, weight->scales, weight->biases, experts, bias);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  sn_dims matrix = quantized_shape(weight);
  sn_dims shape = shape_with(sn_shape(x), sn_rank(x) - 1, matrix.at[matrix.count - 1 - transposed]);
  if (!check_shape(call.name, &shape)) return op_failed(&call);
  quantized_attributes how = {weight->bits, weight->group_size, transposed, experts != NULL, bias != NULL, allow_int8};
  named_call named = {.kind = KERNEL_QUANTIZED_MATMUL,
                      .attributes.quantized = how,
                      .output_count = 1,
                      .outputs = {{shape, sn_dtype_of(x)}}};
  for (size_t i = 0; i < call.count; i++)
    if (call.inputs[i]) named.inputs[named.input_count++] = call.inputs[i];
  sn_tensor *result = NULL;
  if (sn_size(x, -1) == 0 || !record_named(&named, &result))
    result = as_shape(composed_product(x, *weight, experts, bias, transposed), shape);
  unsigned save = SAVE_INPUT(QUANTIZED_CODES) | SAVE_INPUT(QUANTIZED_SCALES) | SAVE_INPUT(QUANTIZED_BIASES) |
                  SAVE_INPUT(QUANTIZED_EXPERTS);
  if (sn_requires_grad(weight->scales) || sn_requires_grad(weight->biases)) save |= SAVE_INPUT(QUANTIZED_X);
  return op_end_with_rule(&call, result, RULE_QUANTIZED_PRODUCT, save, &how, sizeof how);
}

static bool check_operands(const char *op, const sn_tensor *x, const sn_quantized *weight, const sn_tensor *experts,
                           const sn_tensor *bias, bool transposed) {
  sn_dims shape = quantized_shape(weight);
  if (shape.count != (experts ? 3 : 2))
    return refuse(SN_ERROR_SHAPE, "%s: weight stands for %s, expected [%s%s]", op, SHAPE_TEXT(shape),
                  experts ? "experts, " : "", transposed ? "out, in" : "in, out");
  if (sn_rank(x) < shape.count - 1 || sn_size(x, -1) != shape.at[shape.count - 2 + transposed])
    return refuse(SN_ERROR_SHAPE, "%s: x is %s, expected [..., %s%" PRId64 "] for a weight of %s", op,
                  SHAPE_TEXT(sn_shape(x)), experts ? "m, " : "", shape.at[shape.count - 2 + transposed],
                  SHAPE_TEXT(shape));
  return check_float(op, x) && check_vector(op, "bias", bias, shape.at[shape.count - 2]) &&
         (!bias || check_float(op, bias)) && (!experts || check_integer(op, "experts", experts));
}

/* `batch` is the shape that the experts and the matrices of x broadcast to. */
static bool check_experts(const char *op, const sn_tensor *x, const sn_tensor *experts, int64_t count, sn_dims *batch) {
  sn_dims matrices = sn_shape(x), named = sn_shape(experts);
  matrices.count -= 2;
  if (!shape_broadcast(&matrices, &named, batch) || batch->count > SN_MAX_RANK - 2)
    return refuse(SN_ERROR_SHAPE, "%s: experts %s does not broadcast with the matrices of x %s", op, SHAPE_TEXT(named),
                  SHAPE_TEXT(sn_shape(x)));
  return count > 0 || shape_elements(&named) == 0 || refuse(SN_ERROR_INDEX, "%s: weight has no experts", op);
}

static sn_tensor *multiply(const char *op, sn_tensor *x, sn_quantized weight, sn_tensor *bias,
                           const sn_quantized_options *options, bool transposed) {
  sn_tensor *experts = options ? options->experts : NULL;
  bool allow_int8 = options && options->allow_int8;
  op_call call = OP_CALL_OPTIONAL(op, QUANTIZED_EXPERTS, x, weight.codes, weight.scales, weight.biases, experts, bias);
  if (!op_begin(&call) || !check_reserved(op, options) || !check_quantized(op, &weight) ||
      !check_operands(op, x, &weight, experts, bias, transposed))
    return op_failed(&call);
  x = autocast_lower(x);
  if (tensor_failed(x)) return op_end(&call, x);
  bias = as_dtype(bias, sn_dtype_of(x));
  if (!experts) return op_end(&call, quantized_product(x, &weight, NULL, bias, transposed, allow_int8));

  sn_dims batch;
  int64_t count = sn_size(weight.codes, 0), m = sn_size(x, -2), k = sn_size(x, -1);
  if (!check_experts(op, x, experts, count, &batch)) return op_failed(&call);
  sn_dims shape = shape_inserted(shape_inserted(batch, batch.count, m), batch.count + 1, k);
  if (!check_shape(op, &shape)) return op_failed(&call);
  sn_tensor *index = record_cast(OP_CAST, record_checked_index(op, experts, count, false), SN_I64);
  index = as_shape(broadcast_to(index, batch), SN_DIMS(shape_elements(&batch)));
  x = as_shape(broadcast_to(x, shape), SN_DIMS(shape_elements(&batch), m, k));
  sn_tensor *product = quantized_product(x, &weight, index, bias, transposed, allow_int8);
  return op_end(&call, as_shape(product, shape_with(shape, batch.count + 1, sn_size(product, 2))));
}

sn_tensor *sn_quantized_linear(sn_tensor *x, sn_quantized weight, sn_tensor *bias,
                               const sn_quantized_options *options) {
  return multiply("quantized_linear", x, weight, bias, options, true);
}

sn_tensor *sn_quantized_matmul(sn_tensor *x, sn_quantized weight, const sn_quantized_options *options) {
  return multiply("quantized_matmul", x, weight, NULL, options, false);
}
