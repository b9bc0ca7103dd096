/* Least squares and the pseudo-inverse p, from the SVD: x = p b = v diag(1 / s) u^T b, without the small values of s.
 */
#include "ops/linalg/system.h"

enum { B, A, U, RECIPROCALS, VH, INPUT_COUNT };

static const composite lstsq;

/* p b, or with `transpose` p^T b, which is the same for a's transpose. */
static sn_tensor *apply_pseudo_inverse(sn_tensor *const *in, sn_tensor *b, bool transpose) {
  if (!transpose) return apply_composite(&lstsq, (sn_tensor *[]){b, in[A], in[U], in[RECIPROCALS], in[VH]}, NULL, NULL);
  return apply_composite(&lstsq,
                         (sn_tensor *[]){b, transposed(in[A]), transposed(in[VH]), in[RECIPROCALS], transposed(in[U])},
                         NULL, NULL);
}

static tensor_type lstsq_type(const composite_call *call) {
  tensor_type type = type_of(call->inputs[B]);
  type.shape.at[1] = sn_size(call->inputs[A], 2);
  return type;
}

static sn_tensor *compose_lstsq(composite_call *call) {
  sn_tensor *const *in = call->inputs;
  return sn_matmul(transposed(in[VH]), sn_mul(as_column(in[RECIPROCALS]), sn_matmul(transposed(in[U]), in[B])));
}

/* Golub and Pereyra's derivative, which holds while the rank stays the same, and needs no gaps between singular values.
 * With h = p^T g, it is -h x^T + (b - a x) (p h)^T + (p^T x) (g - a^T h)^T. */
static void lstsq_gradient(rule_step *step) {
  sn_tensor *in[INPUT_COUNT], *g = step->gradient;
  for (size_t i = 0; i < INPUT_COUNT; i++) in[i] = rule_input(step, i);
  sn_tensor *h = apply_pseudo_inverse(in, g, true);
  rule_give(step, B, h);
  if (!rule_wants(step, A)) return;
  sn_tensor *x = rule_output(step);
  sn_tensor *of_residual =
      sn_matmul(sn_sub(in[B], sn_matmul(in[A], x)), transposed(apply_pseudo_inverse(in, h, false)));
  sn_tensor *of_null_space =
      sn_matmul(apply_pseudo_inverse(in, x, true), transposed(sn_sub(g, sn_matmul(transposed(in[A]), h))));
  rule_give(step, A, sn_sub(sn_add(of_residual, of_null_space), sn_matmul(h, transposed(x))));
}

static const composite lstsq = {.name = "lstsq",
                                .input_count = INPUT_COUNT,
                                .type = lstsq_type,
                                .compose = compose_lstsq,
                                .reverse = {lstsq_gradient, SAVE_INPUTS, .save_for = {[A] = SAVE_OUTPUT}}};

static bool check_cutoff(const char *op, double cutoff) {
  return cutoff >= 0 || cutoff == SN_DEFAULT_CUTOFF ||
         refuse(SN_ERROR_ARGUMENT, "%s: cutoff is %g, expected 0 or more, or SN_DEFAULT_CUTOFF", op, cutoff);
}

static void factor_for_least_squares(const matrices *m, double cutoff, sn_tensor **in) {
  if (cutoff < 0) cutoff = epsilon_of(m->dtype) * (double)max_i64(m->rows, m->columns);
  sn_tensor *factors[MAX_FACTORS];
  record_svd(m, true, false, factors);
  sn_tensor *s = factors[SVD_S], *largest = narrowed(s, 1, 0, min_i64(m->shorter, 1));
  sn_tensor *kept = sn_greater(s, sn_mul_scalar(largest, cutoff));
  in[A] = m->a;
  in[U] = factors[SVD_U];
  in[RECIPROCALS] = only_where(kept, sn_reciprocal(s));
  in[VH] = factors[SVD_VH];
}

sn_tensor *sn_lstsq(sn_tensor *a, sn_tensor *b, double cutoff) {
  op_call call = OP_CALL("lstsq", a, b);
  matrices m;
  right_side side;
  if (!begin_matrices(&call, ANY_SHAPE, &m) || !check_right_side(&call, &m, true, &side) ||
      !check_cutoff(call.name, cutoff) || !check_solver(&m))
    return op_failed(&call);
  sn_tensor *in[INPUT_COUNT];
  factor_for_least_squares(&m, cutoff, in);
  return op_end(&call, as_solution(&side, apply_pseudo_inverse(in, side.b, false)));
}

sn_tensor *sn_pinv(sn_tensor *a, double cutoff) {
  op_call call = OP_CALL("pinv", a);
  matrices m;
  if (!begin_matrices(&call, ANY_SHAPE, &m) || !check_cutoff(call.name, cutoff) || !check_solver(&m))
    return op_failed(&call);
  sn_tensor *in[INPUT_COUNT];
  factor_for_least_squares(&m, cutoff, in);
  const bool tall = m.rows > m.columns; /* the identity is the smaller of the two */
  sn_tensor *p = apply_pseudo_inverse(in, identity_like(m.a, m.shorter, m.shorter), tall);
  return op_end(&call, unstacked(&m, tall ? transposed(p) : p));
}
