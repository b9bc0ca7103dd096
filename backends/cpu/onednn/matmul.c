/* Describes a matmul to oneDNN. */
#include "cpu/onednn/work.h"
#include "cpu/product.h"

static dnnl_status_t describe_matmul(const void *key, onednn_work *work, layouts *all) {
  const matmul_problem *p = key;
  /* A matrix that the whole batch shares has a batch of 1. */
  geometry a = {3, {p->a.batch ? p->batch : 1, p->m, p->k}, {p->a.batch, p->a.row, p->a.column}};
  geometry b = {3, {p->b.batch ? p->batch : 1, p->k, p->n}, {p->b.batch, p->b.row, p->b.column}};
  geometry bias = {3, {1, 1, p->n}, {p->n, p->n, 1}}, out = {3, {p->batch, p->m, p->n}, {p->m * p->n, p->n, 1}};
  if (!p->a.batch) a.strides[0] = max_i64(p->m * p->a.row, p->k * p->a.column);
  if (!p->b.batch) b.strides[0] = max_i64(p->k * p->b.row, p->n * p->b.column);
  CHECK(onednn_add_argument(work, all, DNNL_ARG_SRC, &a, p->dtype));
  CHECK(onednn_add_argument(work, all, DNNL_ARG_WEIGHTS, &b, p->dtype));
  if (p->has_bias) CHECK(onednn_add_argument(work, all, DNNL_ARG_BIAS, &bias, p->dtype));
  CHECK(onednn_add_argument(work, all, DNNL_ARG_DST, &out, p->dtype));
  const layout *at = all->given;
  layout added = p->has_bias ? at[2] : NULL, result = at[work->count - 1];
#if DNNL_VERSION_MAJOR >= 3
  return dnnl.matmul_primitive_desc_create(&work->main.description, dnnl.engine, at[0], at[1], added, result,
                                           dnnl.attributes);
#else
  dnnl_matmul_desc_t matmul;
  CHECK(dnnl.matmul_desc_init(&matmul, at[0], at[1], added, result));
  return dnnl.primitive_desc_create(&work->main.description, &matmul, dnnl.attributes, dnnl.engine, NULL);
#endif
}

sn_status onednn_prepare_matmul(backend_device *device, const matmul_problem *problem, prepared_kernel *made) {
  const int threads = threads_for_products(device->threads, matmul_work(problem));
  return onednn_prepare(device, &(onednn_request){problem, sizeof *problem, describe_matmul, threads}, made);
}
