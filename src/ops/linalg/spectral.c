/* Singular values, and the eigenvalues of symmetric matrices. */
#include "ops/linalg/factors.h"

/* What to divide each matrix by, so that no square of its larger elements overflows or vanishes. LAPACK sees to that
 * itself, but cuSOLVER does not promise to. */
static sn_tensor *safe_scale(sn_tensor *a, sn_dtype dtype) {
  sn_tensor *largest = record_reduce(REDUCE_MAX, sn_abs(a), 1U << 1 | 1U << 2, dtype);
  sn_tensor *ordinary = sn_logical_and(sn_greater_scalar(largest, 0x1p-30), sn_less_scalar(largest, 0x1p30));
  return one_where(sn_logical_or(ordinary, sn_less_equal_scalar(largest, 0)), largest);
}

/* Both kernels iterate, and must not see a NaN or an infinity. Their results are the values, a flag and the vectors. */
static void record_iteration(const matrices *m, kernel_kind kind, sn_tensor *a, const tensor_type *types, size_t count,
                             sn_tensor *factors[MAX_FACTORS]) {
  /* A check is evaluated even if its op is refused later, which would be slow for so large a matrix. */
  if (!check_matrix_size(m, kind, &tensor_value(m->a)->shape)) a = tensor_of_last_error();
  sn_tensor *finite = sn_isfinite(a), *results[NAMED_MAX_OUTPUTS] = {0};
  a = only_where(finite, a);
  require_of_factors(m, finite, "the matrix has a NaN or an infinity", &a, 1);
  sn_tensor *scale = safe_scale(a, m->dtype);
  record_factors(m, kind, sn_div(a, scale), types, count, results);
  factors[0] = sn_mul(results[0], as_shape(scale, SN_DIMS(m->count, 1)));
  factors[1] = results[2];
  factors[2] = results[3];
  require_of_factors(m, is_zero(results[1]), "the iteration did not converge", factors, MAX_FACTORS);
}

/* How a change of the matrix turns the vectors among themselves: (x - x^T)[i, j] / (values[j] - values[i]). */
static sn_tensor *over_gaps(sn_tensor *x, sn_tensor *gaps) {
  return sn_div(sn_sub(x, transposed(x)), one_where(on_diagonal_of(x), gaps));
}

static sn_tensor *gaps_between(sn_tensor *values) { return sn_sub(as_row(values), as_column(values)); }

/* Like that of Cholesky, this gradient is symmetric. */
static void eigh_gradient(rule_step *step) {
  sn_tensor *factors[MAX_FACTORS], *g = step->gradient;
  saved_factors(step, factors);
  sn_tensor *values = factors[0], *v = factors[1];
  sn_tensor *left = which_factor(step) == 0
                        ? sn_mul(v, as_row(g))
                        : sn_matmul(v, over_gaps(sn_matmul(transposed(v), g), times(gaps_between(values), 2)));
  rule_give(step, 0, sn_matmul(left, transposed(v)));
}

sn_tensor *sn_eigh(sn_tensor *a, bool upper, sn_tensor **vectors) {
  static const composite eigh = FACTORIZATION("eigh", eigh_gradient);
  op_call call = OP_CALL("eigh", a);
  matrices m;
  if (!begin_matrices(&call, SQUARE, &m) || !check_solver(&m)) return fail_with_factors(&call, vectors, NULL);
  const tensor_type types[] = {{SN_DIMS(m.count, m.rows), m.dtype}, flag_type(&m), matrix_type(&m, m.rows, m.rows)};
  sn_tensor *factors[MAX_FACTORS], *plain = sn_detach(m.a);
  record_iteration(&m, KERNEL_EIGH, sn_tril(upper ? transposed(plain) : plain, 0), types,
                   vectors || takes_gradient(&m) ? 3 : 2, factors);
  track_factors(&eigh, m.a, factors);
  return end_with_factors(&call, &m, factors[0], factors[1], vectors, NULL, NULL);
}

/* The share of the left vectors `u`, whose gradient is `g`. That of the right ones is the same for the transpose. Only
 * the first k of either count. */
static sn_tensor *through_vectors(sn_tensor *g, sn_tensor *u, sn_tensor *s, sn_tensor *vh) {
  if (tensor_failed(s)) return s;
  const int64_t k = sn_size(s, 1);
  g = narrowed(g, 2, 0, k);
  sn_tensor *inside = sn_matmul(transposed(u), g);
  /* s[j] / (s[j]^2 - s[i]^2), with no squares to overflow or to cancel */
  sn_tensor *share = sn_div(as_row(s), one_where(on_diagonal_of(inside), sn_add(as_row(s), as_column(s))));
  sn_tensor *left = sn_matmul(u, sn_mul(over_gaps(inside, gaps_between(s)), share));
  if (sn_size(u, 1) > k) left = sn_add(left, sn_div(sn_sub(g, sn_matmul(u, inside)), as_row(s)));
  return sn_matmul(left, vh);
}

static void svd_gradient(rule_step *step) {
  sn_tensor *factors[MAX_FACTORS], *g = step->gradient;
  saved_factors(step, factors);
  const int64_t k = rule_shape(step, 1 + SVD_S).at[1];
  sn_tensor *s = factors[SVD_S], *u = narrowed(factors[SVD_U], 2, 0, k), *vh = narrowed(factors[SVD_VH], 1, 0, k);
  if (!k)
    rule_give_zeros(step);
  else if (which_factor(step) == SVD_S)
    rule_give(step, 0, sn_matmul(sn_mul(u, as_row(g)), vh));
  else if (which_factor(step) == SVD_U)
    rule_give(step, 0, through_vectors(g, u, s, vh));
  else
    rule_give(step, 0, transposed(through_vectors(transposed(g), transposed(vh), s, transposed(u))));
}

void record_svd(const matrices *m, bool vectors, bool full, sn_tensor *factors[MAX_FACTORS]) {
  const tensor_type types[] = {{SN_DIMS(m->count, m->shorter), m->dtype},
                               flag_type(m),
                               matrix_type(m, m->rows, full ? m->rows : m->shorter),
                               matrix_type(m, full ? m->columns : m->shorter, m->columns)};
  record_iteration(m, KERNEL_SVD, sn_detach(m->a), types, vectors ? 4 : 2, factors);
}

sn_tensor *sn_svd(sn_tensor *a, bool full, sn_tensor **u, sn_tensor **vh) {
  static const composite svd = FACTORIZATION("svd", svd_gradient);
  op_call call = OP_CALL("svd", a);
  matrices m;
  if (!begin_matrices(&call, ANY_SHAPE, &m) || !check_solver(&m)) return fail_with_factors(&call, u, vh);
  sn_tensor *factors[MAX_FACTORS];
  record_svd(&m, u || vh || takes_gradient(&m), full && (u || vh), factors);
  track_factors(&svd, m.a, factors);
  return end_with_factors(&call, &m, factors[SVD_S], factors[SVD_U], u, factors[SVD_VH], vh);
}
