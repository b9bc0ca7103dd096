/* The QR factorization, by Householder reflections. */
#include "ops/linalg/factors.h"

enum { R, Q };

/* For a square r it is (gq + q mirrored(r gr^T - gq^T q)) r^-T. In a wide matrix the columns past the square have
 * r = q^T a, which adds to gq. */
static void qr_gradient(rule_step *step) {
  const sn_dims shape = rule_shape(step, 0);
  const int64_t m = shape.at[1], n = shape.at[2], k = min_i64(m, n);
  if (rule_shape(step, 1 + Q).at[2] != k) {
    rule_give(step, 0, tensor_fail(SN_ERROR_ARGUMENT, "qr: the complete factors of a tall matrix have no gradient"));
    return;
  }
  sn_tensor *factors[MAX_FACTORS], *of_q = step->gradient, *of_rest = NULL, *inner = NULL;
  saved_factors(step, factors);
  sn_tensor *q = factors[Q], *r = narrowed(factors[R], 2, 0, k);
  if (which_factor(step) == R) {
    inner = sn_matmul(r, transposed(sn_triu(narrowed(step->gradient, 2, 0, k), 0)));
    of_rest = narrowed(step->gradient, 2, k, n - k);
    of_q = m < n ? sn_matmul(q, sn_matmul(narrowed(factors[R], 2, k, n - k), transposed(of_rest))) : NULL;
  }
  if (of_q) {
    sn_tensor *turn = sn_matmul(transposed(of_q), q);
    inner = inner ? sn_sub(inner, turn) : sn_neg(turn);
  }
  sn_tensor *sum = sn_matmul(q, mirrored(inner));
  if (of_q) sum = sn_add(sum, of_q);
  sn_tensor *of_a = transposed(solve_triangle(r, transposed(sum), (triangular_attributes){.upper = true}));
  if (m < n)
    of_a = sn_cat(TENSORS(of_a, of_rest ? sn_matmul(q, of_rest) : zeros_shaped(q, shape_with(shape, 2, n - k))), 2);
  rule_give(step, 0, of_a);
}

sn_tensor *sn_qr(sn_tensor *a, bool complete, sn_tensor **q) {
  static const composite qr = FACTORIZATION("qr", qr_gradient);
  op_call call = OP_CALL("qr", a);
  matrices m;
  if (!begin_matrices(&call, ANY_SHAPE, &m) || !check_solver(&m)) return fail_with_factors(&call, q, NULL);
  const int64_t inner = complete ? m.rows : m.shorter;
  const tensor_type types[] = {matrix_type(&m, m.rows, m.columns), matrix_type(&m, m.rows, inner)};
  sn_tensor *factors[MAX_FACTORS] = {0};
  record_factors(&m, KERNEL_QR, m.a, types, q || takes_gradient(&m) ? 2 : 1, factors);
  factors[R] = sn_triu(narrowed(factors[R], 1, 0, inner), 0);
  track_factors(&qr, m.a, factors);
  return end_with_factors(&call, &m, factors[R], factors[Q], q, NULL, NULL);
}
