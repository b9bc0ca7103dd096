#include "workload.h"

#define OP(name, expression)                                                                                           \
  static sn_tensor *name(sn_module *model, sn_tensor *const *in) {                                                     \
    (void)model;                                                                                                       \
    return expression;                                                                                                 \
  }

static sn_tensor *sorted_with_indices(sn_tensor *x) {
  sn_tensor *both[2];
  both[0] = sn_sort_with_indices(x, -1, false, &both[1]);
  sn_status status = sn_eval(both, 2);
  return status == SN_OK ? both[0] : sn_error(status, "%s", sn_last_error());
}

static sn_tensor *top_with_indices(sn_tensor *x, int64_t count) {
  sn_tensor *both[2];
  both[0] = sn_topk(x, -1, count, true, &both[1]);
  sn_status status = sn_eval(both, 2);
  return status == SN_OK ? both[0] : sn_error(status, "%s", sn_last_error());
}

static sn_tensor *after_reading(sn_tensor *x) {
  float values[8];
  sn_status status = sn_read(x, values, 8, SN_F32);
  return status == SN_OK ? x : sn_error(status, "%s", sn_last_error());
}

OP(add, sn_add(in[0], in[1]))
OP(chain, sn_add_scalar(sn_mul(sn_tanh(sn_add(sn_mul(in[0], in[1]), in[2])), sn_exp(sn_neg(sn_abs(in[0])))), 1))
OP(gated, sn_mul(sn_silu(in[0]), in[1]))
OP(row_softmax, sn_softmax(in[0], -1))
OP(column_softmax, sn_softmax(in[0], 0))
OP(logsumexp, sn_logsumexp(in[0], SN_DIMS(-1), false))
OP(row_cumsum, sn_cumsum(in[0], -1, false, true))
OP(column_cumsum, sn_cumsum(in[0], 0, false, true))
OP(column_sum, sn_sum(in[0], SN_DIMS(0), false))
OP(argmax, sn_argmax(in[0], -1, false))
OP(layer_norm, sn_layer_norm(in[0], NULL, NULL, 1e-5))
OP(transpose, sn_reshape(sn_transpose(in[0], 0, 1), SN_DIMS(-1))) /* flattened, or it would stay a view */
OP(row_sort, sorted_with_indices(in[0]))
OP(top_5, top_with_indices(in[0], 5))
OP(matmul, sn_matmul(in[0], in[0]))
OP(product, sn_matmul(in[0], in[1]))
OP(tiny_add, after_reading(sn_add(in[0], in[0])))

#define ROW(name)                                                                                                      \
  { #name, .compute = (name) }
const workload ops_workloads[] = {
    ROW(add),           ROW(chain),      ROW(row_softmax), ROW(column_softmax), ROW(logsumexp), ROW(row_cumsum),
    ROW(column_cumsum), ROW(column_sum), ROW(argmax),      ROW(layer_norm),     ROW(transpose), ROW(row_sort),
    ROW(top_5),         ROW(matmul),     ROW(product),     ROW(tiny_add),       ROW(gated),     {0}};
