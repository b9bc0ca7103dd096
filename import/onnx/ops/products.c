/* Matrix products. Those with a layer's weights do not come here: the reader makes them LINEAR_OP. */
#include "support.h"

static sn_tensor *scaled(sn_tensor *x, double factor) { return factor == 1 ? x : sn_mul_scalar(x, factor); }

static sn_tensor *gemm(import_call *call) {
  sn_tensor *a = input_tensor(call, 0), *b = input_tensor(call, 1), *c = optional_tensor(call, 2);
  if (!require_rank(call, b, "B", 2, 2)) return b;
  if (attribute_flag(call, "transA", false) && sn_rank(a) > 1) a = sn_transpose(a, -1, -2);
  if (attribute_flag(call, "transB", false)) b = sn_transpose(b, 0, 1);
  double beta = attribute_real(call, "beta", 1);
  sn_tensor *product = sn_matmul(a, b), *y = scaled(product, attribute_real(call, "alpha", 1));
  return cast_like(c && beta != 0 ? sn_add(y, scaled(c, beta)) : y, product);
}

static sn_tensor *einsum(import_call *call) {
  size_t count = call_input_count(call);
  sn_tensor **operands = (sn_tensor **)call_allocate(call, count, sizeof(sn_tensor *));
  if (!operands) return sn_last_error_tensor();
  for (size_t i = 0; i < count; i++) operands[i] = input_tensor(call, i);
  sn_tensor *y = sn_einsum(attribute_text(call, "equation", ""), operands, count);
  return is_float(y) ? y : cast_like(y, operands[0]);
}

static sn_tensor *determinant(sn_tensor *x) { return cast_like(sn_det(widened(x)), x); }

/* Sorts the rows by the group that they chose, so that each group's matrix is read once. */
static sn_tensor *grouped_matmul(import_call *call) {
  sn_tensor *x = input_tensor(call, 0), *weights = input_tensor(call, 1), *choices = input_tensor(call, 2);
  if (!require_rank(call, x, "the input", 2, 2) || !require_rank(call, choices, "group_indices", 2, 2)) return x;
  if (attribute_flag(call, "transB", false)) weights = sn_transpose(weights, 1, 2);
  sn_dims shape = SN_DIMS(sn_size(x, 0), sn_size(choices, 1), sn_size(weights, 2));
  if (sn_element_count(choices) == 0) return sn_zeros(call->device, shape, sn_dtype_of(x));
  sn_tensor *groups = sn_flatten(choices, 0, 1), *order = sn_argsort(groups, 0, false);
  sn_tensor *rows = sn_index_select(x, 0, sn_floor_div_scalar(order, (double)shape.at[1]));
  sn_tensor *sorted = sn_grouped_matmul(rows, weights, sn_bincount(groups, NULL, sn_size(weights, 0)));
  sn_tensor *y = sn_reshape(sn_index_assign(sn_zeros_like(sorted), 0, order, sorted), shape);
  return has_input(call, 3) ? sn_add(y, sn_index_select(input_tensor(call, 3), 0, choices)) : y;
}

const onnx_op ONNX_PRODUCTS[] = {{{"Det", .unary = determinant}, 11, 1, 1},
                                 {{"Einsum", .record = einsum, .attributes = "equation"}, 12, 1, ANY_COUNT},
                                 {{"Gemm", .record = gemm, .attributes = "alpha beta transA transB"}, 7, 2, 3},
                                 {{"GroupedMatMul", .record = grouped_matmul, .attributes = "transB"}, 29, 3, 4},
                                 {{"MatMul", .binary = sn_matmul}, 1, 2, 2},
                                 END_OF_TABLE};
