#include "ops/linalg/matmul.h"

sn_tensor *record_matmul(sn_tensor *a, sn_tensor *b, sn_tensor *bias) {
  if (tensor_failed(a) || tensor_failed(b)) return tensor_failed(a) ? a : b;
  int64_t batch = sn_size(a, 0), m = sn_size(a, 1), k = sn_size(a, 2), n = sn_size(b, 2);
  sn_dtype dtype = sn_dtype_of(a);
  named_call named = {.kind = KERNEL_MATMUL,
                      .input_count = 3,
                      .output_count = 1,
                      .inputs = {a, b, bias},
                      .outputs = {{SN_DIMS(batch, m, n), dtype}}};
  sn_tensor *product = NULL;
  if (bias && k > 0 && record_named(&named, &product)) return product;
  named.input_count = 2;
  if (record_named(&named, &product)) return bias ? apply_binary(OP_ADD, product, bias) : product;
  sn_dtype working = dtype_for_arithmetic(dtype);
  sn_tensor *rows = record_cast(OP_CAST, record_reshape(a, SN_DIMS(batch, m, k, 1)), working);
  sn_tensor *columns = record_cast(OP_CAST, record_reshape(b, SN_DIMS(batch, 1, k, n)), working);
  product = record_reshape(record_reduce(REDUCE_SUM, apply_binary(OP_MUL, rows, columns), 1U << 2, working),
                           SN_DIMS(batch, m, n));
  if (bias) product = apply_binary(OP_ADD, product, record_cast(OP_CAST, bias, working));
  return record_cast(OP_CAST, product, dtype);
}

static sn_dims with_matrix(sn_dims batch, int64_t rows, int64_t columns) {
  return shape_inserted(shape_inserted(batch, batch.count, rows), batch.count + 1, columns);
}

static sn_tensor *stacked(sn_tensor *x, const sn_dims *batch) {
  int64_t rows = sn_size(x, -2), columns = sn_size(x, -1);
  return as_shape(broadcast_to(x, with_matrix(*batch, rows, columns)), SN_DIMS(shape_elements(batch), rows, columns));
}

/* Both have rank 2 or more. One matrix on the right serves all the rows of `a` in a single product. */
static sn_tensor *product_of(sn_tensor *a, sn_tensor *b, const sn_dims *batch, matmul_attributes how) {
  op_call call = OP_CALL("matmul", a, b);
  if (!op_begin_with_rule(&call)) return op_failed(&call);
  int64_t m = sn_size(a, -2), k = sn_size(a, -1), n = sn_size(b, -1);
  sn_tensor *product =
      batch_count(&tensor_value(b)->shape) == 1
          ? record_matmul(as_shape(a, SN_DIMS(1, shape_elements(batch) * m, k)), as_shape(b, SN_DIMS(1, k, n)), NULL)
          : record_matmul(stacked(a, batch), stacked(b, batch), NULL);
  return op_end_with_rule(&call, as_shape(product, with_matrix(*batch, m, n)), RULE_MATMUL, SAVE_OTHERS, &how,
                          sizeof how);
}

static bool is_transposed(const sn_tensor *x) {
  const history *past = tensor_history(x);
  if (!past || past->rule != RULE_PERMUTE || atomic_load(&past->spent)) return false;
  const sn_dims *order = past->attributes;
  return order->count >= 2 && order->at[order->count - 2] == order->count - 1;
}

/* `left` and `right` are the shapes as matrices. */
static bool check_product(sn_tensor *a, sn_tensor *b, sn_dims *left, sn_dims *right, sn_dims *batch) {
  *left = sn_rank(a) == 1 ? SN_DIMS(1, sn_size(a, 0)) : sn_shape(a);
  *right = sn_rank(b) == 1 ? SN_DIMS(sn_size(b, 0), 1) : sn_shape(b);
  sn_dims left_batch = *left, right_batch = *right;
  left_batch.count -= 2;
  right_batch.count -= 2;
  const char *problem = NULL;
  if (left->count == 0 || right->count == 0)
    problem = "an operand has rank 0";
  else if (left->at[left->count - 1] != right->at[right->count - 2])
    problem = "inner sizes differ";
  else if (!shape_broadcast(&left_batch, &right_batch, batch))
    problem = "batch sizes do not broadcast";
  if (problem)
    return refuse(SN_ERROR_SHAPE, "matmul: %s: %s and %s", problem, SHAPE_TEXT(sn_shape(a)), SHAPE_TEXT(sn_shape(b)));
  int64_t m = left->at[left->count - 2], k = left->at[left->count - 1], n = right->at[right->count - 1];
  sn_dims shapes[] = {with_matrix(*batch, m, n), with_matrix(*batch, m, k), with_matrix(*batch, k, n)};
  return check_shape("matmul", &shapes[0]) && check_shape("matmul", &shapes[1]) && check_shape("matmul", &shapes[2]);
}

sn_tensor *sn_matmul(sn_tensor *a, sn_tensor *b) {
  op_call call = OP_CALL("matmul", a, b);
  sn_dims left, right, batch;
  if (!op_begin(&call) || !check_product(a, b, &left, &right, &batch)) return op_failed(&call);
  matmul_attributes how = {{is_transposed(a), is_transposed(b)}};
  axis_set vectors = (sn_rank(a) == 1 ? 1U : 0U) | (sn_rank(b) == 1 ? 2U : 0U);
  a = as_shape(autocast_lower(a), left);
  b = as_shape(autocast_lower(b), right);
  if (sn_check(a) != SN_OK || sn_check(b) != SN_OK || !check_same_dtype(call.name, a, b) ||
      !check_kind(call.name, sn_dtype_of(a), ON_NUMBER))
    return op_failed(&call);
  sn_tensor *product = product_of(a, b, &batch, how);
  return op_end(&call, as_shape(product, shape_reduced(sn_shape(product), vectors << batch.count, false)));
}
