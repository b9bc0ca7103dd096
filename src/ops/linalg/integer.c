/* The exact product of matrices of bytes, as models that were quantized for ONNX Runtime have it. */
#include "ops/linalg/matmul.h"

enum { LEFT, RIGHT, LEFT_ZERO, RIGHT_ZERO, INPUT_COUNT };

/* An f32 holds every sum of EXACT_TERMS products of two differences of bytes: 256 * 255 * 255 < 2^24. So the
 * composition runs on the float kernels, which every device tunes, unless that would take more than MOST_PIECES. */
enum { EXACT_TERMS = 256, MOST_PIECES = 256 };

static tensor_type integer_type(const composite_call *call) { return (tensor_type){matmul_type(call).shape, SN_I32}; }

static sn_tensor *centred(sn_tensor *x, sn_tensor *zero, sn_dtype dtype) {
  return zero ? sn_sub(sn_cast(x, dtype), sn_cast(zero, dtype)) : sn_cast(x, dtype);
}

static sn_tensor *compose_integer(composite_call *call) {
  int64_t depth = sn_size(call->inputs[LEFT], -1);
  sn_dtype working = depth > 0 && depth <= (int64_t)EXACT_TERMS * MOST_PIECES ? SN_F32 : SN_I32;
  sn_tensor *a = centred(call->inputs[LEFT], call->inputs[LEFT_ZERO], working);
  sn_tensor *b = centred(call->inputs[RIGHT], call->inputs[RIGHT_ZERO], working), *sum = NULL;
  if (working == SN_I32) return sn_matmul(a, b);
  for (int64_t at = 0; at < depth; at += EXACT_TERMS) {
    sn_tensor *piece = sn_matmul(sn_slice(a, -1, at, at + EXACT_TERMS, 1), sn_slice(b, -2, at, at + EXACT_TERMS, 1));
    sum = sum ? sn_add(sum, sn_cast(piece, SN_I32)) : sn_cast(piece, SN_I32);
  }
  return sum;
}

/* The zero points of `x` as a vector of `count`. `inner` is the axis that the product sums over. */
static sn_tensor *zero_points(sn_tensor *zero, sn_tensor *x, int inner, int64_t count) {
  if (!zero) return zeros_shaped(x, SN_DIMS(count));
  if (sn_element_count(zero) == 1) return broadcast_to(as_shape(zero, SN_SCALAR), SN_DIMS(count));
  return as_shape(broadcast_to(zero, shape_with(sn_shape(x), sn_rank(x) + inner, 1)), SN_DIMS(count));
}

/* The kernel is for one matrix on the right, such as a weight. */
static sn_tensor *integer_kernel(composite_call *call) {
  sn_tensor *a = call->inputs[LEFT], *b = call->inputs[RIGHT];
  int64_t k = sn_size(a, -1), m = sn_element_count(a) / k, n = sn_size(b, -1);
  if (sn_element_count(b) != k * n) return NULL;
  sn_tensor *inputs[] = {as_shape(a, SN_DIMS(m, k)), as_shape(b, SN_DIMS(k, n)),
                         zero_points(call->inputs[LEFT_ZERO], a, -1, m),
                         zero_points(call->inputs[RIGHT_ZERO], b, -2, n)};
  tensor_type type = {SN_DIMS(m, n), SN_I32};
  sn_tensor *product = record_named(&(named_call){KERNEL_INTEGER_MATMUL, {{0}}, inputs, INPUT_COUNT, &type, 1}, NULL);
  return as_shape(product, call->type.shape);
}

static const composite integer_matmul = {.name = "integer_matmul",
                                         .input_count = INPUT_COUNT,
                                         .type = integer_type,
                                         .compose = compose_integer,
                                         .kernel = integer_kernel};

/* `shape` is that of `x` as a matrix. */
static bool check_bytes(const char *op, const char *zero_name, const sn_tensor *x, const sn_tensor *zero, sn_dims shape,
                        int inner) {
  if (sn_dtype_of(x) != SN_U8 && sn_dtype_of(x) != SN_I8)
    return refuse(SN_ERROR_DTYPE, "%s: an operand is %s, expected u8 or i8", op, dtype_name(sn_dtype_of(x)));
  shape.at[shape.count + inner] = 1;
  return !zero || (check_same_dtype(op, x, zero) && check_broadcasts_to(op, zero_name, zero, &shape));
}

sn_tensor *sn_integer_matmul(sn_tensor *a, sn_tensor *b, sn_tensor *a_zero, sn_tensor *b_zero) {
  op_call call = OP_CALL_OPTIONAL("integer_matmul", 2, a, b, a_zero, b_zero);
  sn_dims left, right, batch;
  if (!op_begin(&call) || !check_product(call.name, a, b, &left, &right, &batch) ||
      !check_bytes(call.name, "a_zero", a, a_zero, left, -1) || !check_bytes(call.name, "b_zero", b, b_zero, right, -2))
    return op_failed(&call);
  axis_set vectors = (sn_rank(a) == 1 ? 1U : 0U) | (sn_rank(b) == 1 ? 2U : 0U);
  sn_tensor *inputs[] = {as_shape(a, left), as_shape(b, right), a_zero, b_zero};
  sn_tensor *product = apply_composite(&integer_matmul, inputs, NULL, NULL);
  return op_end(&call, as_shape(product, shape_reduced(sn_shape(product), vectors << batch.count, false)));
}
