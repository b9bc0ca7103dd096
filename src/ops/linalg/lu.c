/* The LU factorization, and what follows from it: square systems, inverses and determinants. Row i of l u is row
 * order[i] of the matrix, and both factors are packed into one, as LAPACK has them. */
#include "ops/linalg/system.h"

#include <math.h>

enum { PACKED, ORDER, ODD };

/* cuSOLVER's search for a pivot can lose a NaN, so a matrix that has one gets NaNs as its pivots. */
static void record_lu(const matrices *m, sn_tensor *factors[MAX_FACTORS]) {
  const tensor_type types[] = {matrix_type(m, m->rows, m->columns), {SN_DIMS(m->count, m->rows), SN_I32}, flag_type(m)};
  record_factors(m, KERNEL_LU, m->a, types, COUNT_OF(types), factors);
  sn_tensor *spoiled = sn_logical_and(sn_any(sn_isnan(m->a), SN_DIMS(1, 2), true), on_diagonal_of(m->a));
  factors[PACKED] = sn_masked_fill(factors[PACKED], spoiled, NAN);
}

static sn_tensor *solve_l(sn_tensor *packed, sn_tensor *b, bool transpose) {
  return solve_triangle(packed, b, (triangular_attributes){.unit_diagonal = true, .transposed = transpose});
}

static sn_tensor *solve_u(sn_tensor *packed, sn_tensor *b, bool transpose) {
  return solve_triangle(packed, b, (triangular_attributes){.upper = true, .transposed = transpose});
}

/* From the order of l u's rows to that of the matrix's. */
static sn_tensor *unpivoted(sn_tensor *x, sn_tensor *order) {
  return scatter_in_range(zeros_shaped(x, sn_shape(x)), 1, as_column(order), x, false);
}

static sn_tensor *with_unit_diagonal(sn_tensor *packed) {
  return one_where(on_diagonal_of(packed), sn_tril(packed, -1));
}

/* lu. The square parts of the factors are l and u. A wide matrix has more of u to their right, and a tall one more of l
 * below. */

static void lu_gradient(rule_step *step) {
  sn_tensor *factors[MAX_FACTORS], *g = step->gradient;
  saved_factors(step, factors);
  const int64_t m = sn_size(g, 1), n = sn_size(g, 2), k = min_i64(m, n);
  const int long_axis = m > n ? 1 : 2;
  sn_tensor *square = narrowed(factors[PACKED], long_axis, 0, k), *of_square = narrowed(g, long_axis, 0, k);
  sn_tensor *rest = narrowed(factors[PACKED], long_axis, k, max_i64(m, n) - k);
  sn_tensor *of_rest = narrowed(g, long_axis, k, max_i64(m, n) - k);
  sn_tensor *lower = sn_matmul(transposed(with_unit_diagonal(square)), sn_tril(of_square, -1));
  sn_tensor *upper = sn_matmul(sn_triu(of_square, 0), transposed(sn_triu(square, 0)));
  if (m < n) lower = sn_sub(lower, sn_matmul(of_rest, transposed(rest)));
  if (m > n) upper = sn_sub(upper, sn_matmul(transposed(rest), of_rest));
  /* l^-T (the two triangles) u^-T */
  sn_tensor *of_a = transposed(solve_u(square, transposed(sn_add(sn_tril(lower, -1), sn_triu(upper, 0))), false));
  of_a = solve_l(square, m < n ? sn_cat(TENSORS(of_a, of_rest), 2) : of_a, true);
  if (m > n) of_a = sn_cat(TENSORS(of_a, transposed(solve_u(square, transposed(of_rest), false))), 1);
  rule_give(step, 0, unpivoted(of_a, factors[ORDER]));
}

sn_tensor *sn_lu(sn_tensor *a, sn_tensor **p, sn_tensor **l) {
  static const composite lu = FACTORIZATION("lu", lu_gradient);
  op_call call = OP_CALL("lu", a);
  matrices m;
  if (!begin_matrices(&call, ANY_SHAPE, &m) || !check_solver(&m)) return fail_with_factors(&call, p, l);
  sn_tensor *factors[MAX_FACTORS];
  record_lu(&m, factors);
  track_factors(&lu, m.a, factors);
  sn_tensor *permutation =
      p ? as_dtype(sn_equal(positions_along(call.device, 3, 1, m.rows), as_row(factors[ORDER])), m.dtype) : NULL;
  sn_tensor *lower = l ? with_unit_diagonal(narrowed(factors[PACKED], 2, 0, m.shorter)) : NULL;
  return end_with_factors(&call, &m, sn_triu(narrowed(factors[PACKED], 1, 0, m.shorter), 0), permutation, p, lower, l);
}

/* solve: b, a, and a's packed factors and order. The attribute says that the system is a^T x = b. */

static sn_tensor *solve_factored(sn_tensor *a, sn_tensor *b, sn_tensor *packed, sn_tensor *order, int64_t transpose);

static sn_tensor *compose_solve(composite_call *call) {
  sn_tensor *b = call->inputs[0], *packed = call->inputs[2], *order = call->inputs[3];
  if (*(const int64_t *)call->attributes) return unpivoted(solve_l(packed, solve_u(packed, b, true), true), order);
  return solve_u(packed, solve_l(packed, gather_in_range(b, 1, as_column(order)), false), false);
}

static void solve_gradient(rule_step *step) {
  const int64_t transpose = *(const int64_t *)step->attributes;
  sn_tensor *of_b =
      solve_factored(rule_input(step, 1), step->gradient, rule_input(step, 2), rule_input(step, 3), !transpose);
  rule_give(step, 0, of_b);
  if (!rule_wants(step, 1)) return;
  sn_tensor *x = rule_output(step);
  rule_give(step, 1, sn_neg(transpose ? sn_matmul(x, transposed(of_b)) : sn_matmul(of_b, transposed(x))));
}

static sn_tensor *solve_factored(sn_tensor *a, sn_tensor *b, sn_tensor *packed, sn_tensor *order, int64_t transpose) {
  static const composite solve = {
      .name = "solve",
      .input_count = 4,
      .attribute_size = sizeof transpose,
      .type = like_first_input,
      .compose = compose_solve,
      .reverse = {solve_gradient, SAVE_INPUT(1) | SAVE_INPUT(2) | SAVE_INPUT(3), .save_for = {0, SAVE_OUTPUT}}};
  return apply_composite(&solve, (sn_tensor *[]){b, a, packed, order}, &transpose, NULL);
}

static sn_tensor *solve_checked(const matrices *m, sn_tensor *b) {
  sn_tensor *factors[MAX_FACTORS];
  record_lu(m, factors);
  require_of_factors(m, sn_not_equal_scalar(diagonal_of(factors[PACKED]), 0), "the matrix is singular", &factors[ORDER],
                     1);
  return solve_factored(m->a, b, factors[PACKED], factors[ORDER], false);
}

sn_tensor *sn_solve(sn_tensor *a, sn_tensor *b) {
  op_call call = OP_CALL("solve", a, b);
  matrices m;
  right_side side;
  if (!begin_matrices(&call, SQUARE, &m) || !check_right_side(&call, &m, true, &side) || !check_solver(&m))
    return op_failed(&call);
  return op_end(&call, as_solution(&side, solve_checked(&m, side.b)));
}

sn_tensor *sn_inverse(sn_tensor *a) {
  op_call call = OP_CALL("inverse", a);
  matrices m;
  if (!begin_matrices(&call, SQUARE, &m) || !check_solver(&m)) return op_failed(&call);
  return op_end(&call, unstacked(&m, solve_checked(&m, identity_like(m.a, m.rows, m.rows))));
}

/* det and slogdet: a, and its three factors. */

static tensor_type one_for_each_matrix(const composite_call *call) {
  return (tensor_type){SN_DIMS(sn_size(call->inputs[0], 0)), sn_dtype_of(call->inputs[0])};
}

static sn_tensor *signed_product(sn_tensor *pivots, sn_tensor *odd) {
  sn_tensor *product = sn_prod(pivots, SN_DIMS(1), false);
  return sn_where(is_zero(odd), product, sn_sub(constant_like(product, 0), product));
}

static sn_tensor *compose_det(composite_call *call) {
  return signed_product(diagonal_of(call->inputs[1 + PACKED]), call->inputs[1 + ODD]);
}

static sn_tensor *compose_slogdet(composite_call *call) {
  return sn_sum(sn_log(sn_abs(diagonal_of(call->inputs[1 + PACKED]))), SN_DIMS(1), false);
}

/* Gives `scale` times the inverse of a's transpose. */
static void give_scaled_inverse(rule_step *step, sn_tensor *packed, sn_tensor *scale) {
  sn_tensor *b = only_where(on_diagonal_of(packed), as_row(as_row(scale)));
  rule_give(step, 0, solve_factored(rule_input(step, 0), b, packed, rule_input(step, 1 + ORDER), true));
}

static void slogdet_gradient(rule_step *step) {
  give_scaled_inverse(step, rule_input(step, 1 + PACKED), step->gradient);
}

/* The gradient is the matrix of cofactors, det(a) a^-T, which a singular matrix has too. A pivot of 0 is replaced by
 * one as small as a rounding error, which then cancels. */
static void det_gradient(rule_step *step) {
  sn_tensor *packed = rule_input(step, 1 + PACKED);
  sn_tensor *largest = record_reduce(REDUCE_MAX, sn_abs(sn_triu(packed, 0)), 1U << 1 | 1U << 2, rule_dtype(step, 0));
  sn_tensor *small =
      sn_where(is_zero(largest), constant_like(largest, 0x1p-100), times(largest, epsilon_of(rule_dtype(step, 0))));
  packed = sn_where(sn_logical_and(on_diagonal_of(packed), is_zero(packed)), small, packed);
  sn_tensor *inputs[] = {rule_input(step, 0), packed, rule_input(step, 1 + ORDER), rule_input(step, 1 + ODD)};
  give_scaled_inverse(step, packed, sn_mul(step->gradient, apply_composite(step->past->composite, inputs, NULL, NULL)));
}

#define DETERMINANT(text)                                                                                              \
  {                                                                                                                    \
#text, 1 + MAX_FACTORS, .type = one_for_each_matrix, .compose = compose_##text,                                    \
                            .reverse = {                                                                               \
                              text##_gradient, SAVE_INPUTS }                                                           \
  }

static sn_tensor *determinant(const composite *op, sn_tensor *a, sn_tensor **sign) {
  op_call call = OP_CALL(op->name, a);
  matrices m;
  if (!begin_matrices(&call, SQUARE, &m) || !check_solver(&m)) return fail_with_factors(&call, sign, NULL);
  sn_tensor *inputs[1 + MAX_FACTORS] = {m.a}, **factors = inputs + 1;
  record_lu(&m, factors);
  sn_tensor *signs = sign ? signed_product(sn_sign(diagonal_of(factors[PACKED])), factors[ODD]) : NULL;
  return end_with_factors(&call, &m, apply_composite(op, inputs, NULL, NULL), signs, sign, NULL, NULL);
}

sn_tensor *sn_det(sn_tensor *a) {
  static const composite det = DETERMINANT(det);
  return determinant(&det, a, NULL);
}

sn_tensor *sn_slogdet(sn_tensor *a, sn_tensor **sign) {
  static const composite slogdet = DETERMINANT(slogdet);
  return determinant(&slogdet, a, sign);
}
