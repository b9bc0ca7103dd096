#include "workload.h"

/* Evaluates the vectors with the values, which are what is compared. */
static sn_tensor *with_vectors(sn_tensor *values, sn_tensor *const *vectors, size_t count) {
  sn_tensor *all[] = {values, vectors[0], vectors[count - 1]};
  return sn_eval(all, 1 + count) == SN_OK ? values : sn_last_error_tensor();
}

#define OP(name, expression)                                                                                           \
  static sn_tensor *name(sn_module *model, sn_tensor *const *in) {                                                     \
    sn_tensor *vectors[2];                                                                                             \
    (void)model, (void)vectors;                                                                                        \
    return expression;                                                                                                 \
  }

OP(solve, sn_solve(in[0], in[1]))
OP(inverse, sn_inverse(in[0]))
OP(slogdet, sn_slogdet(in[0], NULL))
OP(cholesky, sn_cholesky(in[0], false))
OP(qr, with_vectors(sn_qr(in[0], false, vectors), vectors, 1))
OP(svd, with_vectors(sn_svd(in[0], false, vectors, vectors + 1), vectors, 2))
OP(eigh, with_vectors(sn_eigh(in[0], false, vectors), vectors, 1))

#define ROW(name)                                                                                                      \
  { #name, .compute = (name) }
const workload linalg_workloads[] = {ROW(solve), ROW(inverse), ROW(slogdet), ROW(cholesky),
                                     ROW(qr),    ROW(svd),     ROW(eigh),    {0}};
