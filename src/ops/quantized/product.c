/* Products with quantized weights. */
#include "ops/linalg/matmul.h"
#include "ops/quantized/quantized.h"

/* The inputs, which are as interface/named.h says. */
enum { QUANTIZED_X, QUANTIZED_CODES, QUANTIZED_SCALES, QUANTIZED_BIASES, QUANTIZED_EXPERTS, QUANTIZED_BIAS };

static sn_tensor *quantized_product(sn_tensor *x, const sn_quantized *weight, sn_tensor *experts, sn_tensor *bias,
                                    bool transposed, bool allow_int8);

static sn_quantized weight_of(const composite_call *call) {
  const quantized_attributes *how = call->attributes;
  return (sn_quantized){call->inputs[QUANTIZED_CODES], call->inputs[QUANTIZED_SCALES], call->inputs[QUANTIZED_BIASES],
                        (int)how->bits, (int)how->group_size};
}

static tensor_type product_type(const composite_call *call) {
  const quantized_attributes *how = call->attributes;
  sn_quantized weight = weight_of(call);
  sn_dims shape = quantized_shape(&weight);
  tensor_type type = type_of(call->inputs[QUANTIZED_X]);
  type.shape.at[type.shape.count - 1] = shape.at[shape.count - 1 - how->transposed];
  return type;
}

/* The barrier keeps the forward and the backward pass from sharing one dequantized copy, which would live from the one
 * to the other. */
static sn_tensor *compose_product(composite_call *call) {
  const quantized_attributes *how = call->attributes;
  sn_tensor *const *inputs = call->inputs, *x = inputs[QUANTIZED_X], *experts = inputs[QUANTIZED_EXPERTS];
  sn_quantized weight = weight_of(call);
  weight.codes = record_barrier(weight.codes);
  if (weight.scales) weight.scales = record_barrier(weight.scales), weight.biases = record_barrier(weight.biases);
  if (experts) weight = quantized_rows(&weight, experts);
  int64_t batch = experts ? sn_size(x, 0) : 1, k = sn_size(x, -1), n = call->type.shape.at[sn_rank(x) - 1];
  int64_t m = experts ? sn_size(x, 1) : shape_elements_on(&call->type.shape, all_axes(sn_rank(x) - 1));
  sn_tensor *matrices = dequantized(&weight, sn_dtype_of(x));
  matrices = how->transposed ? sn_transpose(as_shape(matrices, SN_DIMS(batch, n, k)), 1, 2)
                             : as_shape(matrices, SN_DIMS(batch, k, n));
  return as_shape(batched_product(as_shape(x, SN_DIMS(batch, m, k)), matrices, inputs[QUANTIZED_BIAS]),
                  call->type.shape);
}

static sn_tensor *product_kernel(composite_call *call) {
  const quantized_attributes *how = call->attributes;
  named_call named = {KERNEL_QUANTIZED_MATMUL, {.quantized = *how}, call->inputs, QUANTIZED_BIAS + 1, &call->type, 1};
  return record_named(&named, NULL);
}

/* `terms` has one term for each element of the matrices that were used. */
static void give_to_groups(rule_step *step, size_t input, sn_tensor *terms, sn_tensor *experts) {
  sn_dims shape = rule_shape(step, input);
  if (experts) shape.at[0] = sn_size(experts, 0);
  sn_tensor *sums = as_shape(as_dtype(sn_sum(terms, SN_DIMS(1, 2), false), rule_dtype(step, input)), shape);
  if (experts)
    rule_give_gathered(step, input, sums, 0, as_shape(experts, SN_DIMS(shape.at[0], 1, 1)));
  else
    rule_give(step, input, sums);
}

/* The gradient of the values that the weight stands for, as a stack of matrices. */
static sn_tensor *gradient_of_values(const rule_step *step, const quantized_attributes *forward) {
  sn_dims shape = rule_shape(step, QUANTIZED_X);
  int64_t batch = forward->has_experts ? shape.at[0] : 1;
  int64_t m = forward->has_experts ? shape.at[1] : shape_elements_on(&shape, all_axes(shape.count - 1));
  sn_tensor *x = as_shape(rule_input(step, QUANTIZED_X), SN_DIMS(batch, m, shape.at[shape.count - 1]));
  sn_tensor *dy = as_shape(step->gradient, SN_DIMS(batch, m, sn_size(step->gradient, -1)));
  return widened(forward->transposed ? sn_matmul(sn_transpose(dy, 1, 2), x) : sn_matmul(sn_transpose(x, 1, 2), dy));
}

static void product_gradient(rule_step *step) {
  const quantized_attributes *forward = step->attributes;
  sn_quantized weight = {rule_input(step, QUANTIZED_CODES), rule_input(step, QUANTIZED_SCALES),
                         rule_input(step, QUANTIZED_BIASES), (int)forward->bits, (int)forward->group_size};
  sn_tensor *experts = rule_input(step, QUANTIZED_EXPERTS);
  if (rule_wants(step, QUANTIZED_BIAS)) rule_give(step, QUANTIZED_BIAS, step->gradient);
  if (rule_wants(step, QUANTIZED_X))
    rule_give(step, QUANTIZED_X,
              quantized_product(step->gradient, &weight, experts, NULL, !forward->transposed, false));
  if (!rule_wants(step, QUANTIZED_SCALES) && !rule_wants(step, QUANTIZED_BIASES)) return;

  sn_tensor *values = gradient_of_values(step, forward);
  if (experts) weight = quantized_rows(&weight, experts);
  sn_tensor *codes = sn_check(values) != SN_OK          ? values
                     : sn_check(weight.scales) != SN_OK ? weight.scales
                                                        : unpacked_codes(&weight, sn_dtype_of(values));
  values = tensor_failed(codes) ? codes : as_shape(values, sn_shape(codes));
  if (rule_wants(step, QUANTIZED_SCALES)) give_to_groups(step, QUANTIZED_SCALES, sn_mul(values, codes), experts);
  if (rule_wants(step, QUANTIZED_BIASES)) give_to_groups(step, QUANTIZED_BIASES, values, experts);
}

static const composite product_op = {
    .name = "quantized_matmul",
    .input_count = QUANTIZED_BIAS + 1,
    .attribute_size = sizeof(quantized_attributes),
    .type = product_type,
    .compose = compose_product,
    .kernel = product_kernel,
    .reverse = {product_gradient,
                SAVE_INPUT(QUANTIZED_CODES) | SAVE_INPUT(QUANTIZED_SCALES) | SAVE_INPUT(QUANTIZED_BIASES) |
                    SAVE_INPUT(QUANTIZED_EXPERTS),
                {[QUANTIZED_SCALES] = SAVE_INPUT(QUANTIZED_X), [QUANTIZED_BIASES] = SAVE_INPUT(QUANTIZED_X)}}};

static sn_tensor *quantized_product(sn_tensor *x, const sn_quantized *weight, sn_tensor *experts, sn_tensor *bias,
                                    bool transposed, bool allow_int8) {
  quantized_attributes how = {weight->bits, weight->group_size, transposed, experts != NULL, bias != NULL, allow_int8};
  sn_tensor *inputs[] = {x, weight->codes, weight->scales, weight->biases, experts, bias};
  return apply_composite(&product_op, inputs, &how, NULL);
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
  op_call call =
      OP_CALL_OPTIONAL(op, 1 + quantized_parts(&weight), x, weight.codes, weight.scales, weight.biases, experts, bias);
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
