/* Triangular systems, which the other solvers and the factorizations' gradients come down to. */
#include "ops/linalg/system.h"

static tensor_type like_right_side(const composite_call *call) { return type_of(call->inputs[1]); }

static sn_tensor *triangular_kernel(composite_call *call) {
  const sn_dims *shape = &call->type.shape;
  const tensor_type by_columns = {SN_DIMS(shape->at[0], shape->at[2], shape->at[1]), call->type.dtype};
  sn_tensor *x = record_named(&(named_call){KERNEL_TRIANGULAR_SOLVE,
                                            {.triangular = *(const triangular_attributes *)call->attributes},
                                            TENSORS(transposed(call->inputs[0]), transposed(call->inputs[1])),
                                            &by_columns,
                                            1},
                              NULL);
  return x ? transposed(x) : NULL;
}

static void triangular_gradient(rule_step *step) {
  const triangular_attributes *how = step->attributes;
  sn_tensor *of_b = solve_triangle(rule_input(step, 0), step->gradient,
                                   (triangular_attributes){how->upper, how->unit_diagonal, !how->transposed});
  rule_give(step, 1, of_b);
  if (!rule_wants(step, 0)) return;
  sn_tensor *x = rule_output(step);
  sn_tensor *of_a = sn_neg(how->transposed ? sn_matmul(x, transposed(of_b)) : sn_matmul(of_b, transposed(x)));
  rule_give(step, 0, how->upper ? sn_triu(of_a, how->unit_diagonal) : sn_tril(of_a, -how->unit_diagonal));
}

static const composite triangular = {.name = "solve_triangular",
                                     .input_count = 2,
                                     .attribute_size = sizeof(triangular_attributes),
                                     .type = like_right_side,
                                     .kernel = triangular_kernel,
                                     .reverse = {triangular_gradient, SAVE_INPUT(0), .save_for = {SAVE_OUTPUT}}};

sn_tensor *solve_triangle(sn_tensor *a, sn_tensor *b, triangular_attributes how) {
  return apply_composite(&triangular, (sn_tensor *[]){a, b}, &how, NULL);
}

sn_tensor *sn_solve_triangular(sn_tensor *a, sn_tensor *b, bool upper, bool unit_diagonal) {
  op_call call = OP_CALL("solve_triangular", a, b);
  matrices m;
  right_side side;
  if (!begin_matrices(&call, SQUARE, &m) || !check_right_side(&call, &m, false, &side) ||
      !check_matrix_size(&m, KERNEL_TRIANGULAR_SOLVE, &tensor_value(m.a)->shape) || !check_solver(&m))
    return op_failed(&call);
  /* A matrix that lies by rows is its transpose by columns, which the kernel reads with no copy. */
  sn_tensor *x = solve_triangle(transposed(m.a), side.b, (triangular_attributes){!upper, unit_diagonal, true});
  if (!unit_diagonal)
    require_of_factors(&m, sn_not_equal_scalar(diagonal_of(m.a), 0), "the matrix is singular: its diagonal has a zero",
                       &x, 1);
  return op_end(&call, as_solution(&side, x));
}
