/* The Cholesky factorization. */
#include "ops/linalg/factors.h"

/* l^-T s l^-1, where s is symmetric and has half the lower triangle of l^T g. As in PyTorch, this is the gradient among
 * symmetric matrices, although only one triangle was read. */
static void cholesky_gradient(rule_step *step) {
  const triangular_attributes by_transpose = {.transposed = true};
  sn_tensor *factors[MAX_FACTORS];
  saved_factors(step, factors);
  sn_tensor *l = factors[0], *s = times(mirrored(sn_matmul(transposed(l), sn_tril(step->gradient, 0))), 0.5);
  rule_give(step, 0, solve_triangle(l, transposed(solve_triangle(l, s, by_transpose)), by_transpose));
}

sn_tensor *sn_cholesky(sn_tensor *a, bool upper) {
  static const composite cholesky = FACTORIZATION("cholesky", cholesky_gradient);
  op_call call = OP_CALL("cholesky", a);
  matrices m;
  if (!begin_matrices(&call, SQUARE, &m) || !check_solver(&m)) return op_failed(&call);
  const tensor_type types[] = {matrix_type(&m, m.rows, m.rows), flag_type(&m)};
  sn_tensor *results[COUNT_OF(types)];
  record_factors(&m, KERNEL_CHOLESKY, upper ? transposed(m.a) : m.a, types, COUNT_OF(types), results);
  sn_tensor *factors[MAX_FACTORS] = {sn_tril(results[0], 0)};
  require_of_factors(&m, sn_logical_and(as_row(is_zero(results[1])), sn_isfinite(diagonal_of(results[0]))),
                     "the matrix is not positive definite, or not finite", factors, 1);
  track_factors(&cholesky, m.a, factors);
  return op_end(&call, unstacked(&m, upper ? transposed(factors[0]) : factors[0]));
}
