#include "ops/linalg/factors.h"

bool begin_matrices(op_call *call, matrix_shape needed, matrices *m) {
  if (!op_begin(call)) return false;
  sn_tensor *a = call->inputs[0];
  *m = (matrices){call->name, .batch = sn_shape(a), .rows = sn_size(a, -2), .columns = sn_size(a, -1)};
  if (m->batch.count < 2 || (needed == SQUARE && m->rows != m->columns))
    return refuse(SN_ERROR_SHAPE, "%s: a is %s, expected [..., %s, n]", m->op, SHAPE_TEXT(m->batch),
                  needed == SQUARE ? "n" : "m");
  m->dtype = dtype_is_float(sn_dtype_of(a)) ? autocast_raised_dtype(a) : sn_dtype_of(a);
  if (m->dtype != SN_F32 && m->dtype != SN_F64)
    return refuse(SN_ERROR_DTYPE, "%s: needs f32 or f64, not %s", m->op, dtype_name(m->dtype));
  m->under_autocast = call->scope.settings.autocast != SN_F32;
  call->scope.settings.autocast = SN_F32;
  m->batch.count -= 2;
  m->count = shape_elements(&m->batch);
  m->shorter = min_i64(m->rows, m->columns);
  m->a = as_shape(as_dtype(a, m->dtype), SN_DIMS(m->count, m->rows, m->columns));
  return sn_check(m->a) == SN_OK;
}

bool check_solver(const matrices *m) {
  const tensor_type one = {SN_DIMS(1, 1, 1), m->dtype};
  sn_device *device = sn_device_of(m->a);
  if (device_takes(device, &(named_call){KERNEL_TRIANGULAR_SOLVE, {{0}}, NULL, 2, &one, 1}, (tensor_type[]){one, one}))
    return true;
  return refuse(SN_ERROR_UNSUPPORTED,
                "%s: %s has no library for linear algebra. The CPU uses LAPACKE and CUDA cuSOLVER, if that was there "
                "when Sinter was built and is installed now",
                m->op, sn_device_name(device));
}

sn_tensor *unstacked(const matrices *m, sn_tensor *x) {
  sn_dims shape = m->batch;
  for (int axis = 1; x && axis < sn_rank(x); axis++) shape.at[shape.count++] = sn_size(x, axis);
  return as_shape(x, shape);
}

sn_tensor *end_with_factors(op_call *call, const matrices *m, sn_tensor *result, sn_tensor *second,
                            sn_tensor **second_out, sn_tensor *third, sn_tensor **third_out) {
  result = unstacked(m, result);
  if (second_out) result = op_also_return(call, result, unstacked(m, second), second_out);
  if (third_out) result = op_also_return(call, result, unstacked(m, third), third_out);
  if (second_out && tensor_failed(result) && !tensor_failed(*second_out)) {
    sn_release(*second_out);
    op_also_return(call, result, NULL, second_out);
  }
  return op_end(call, result);
}

sn_tensor *fail_with_factors(op_call *call, sn_tensor **second_out, sn_tensor **third_out) {
  sn_tensor *error = op_also_return(call, tensor_of_last_error(), NULL, second_out);
  return op_end(call, op_also_return(call, error, NULL, third_out));
}

sn_tensor *identity_like(sn_tensor *x, int64_t rows, int64_t columns) {
  if (tensor_failed(x)) return x;
  return broadcast_to(sn_eye(sn_device_of(x), rows, columns, sn_dtype_of(x)), SN_DIMS(sn_size(x, 0), rows, columns));
}

sn_tensor *on_diagonal_of(sn_tensor *x) {
  return tensor_failed(x) ? x : sn_eye(sn_device_of(x), sn_size(x, 1), sn_size(x, 2), SN_BOOL);
}

static sn_tensor *factor_of_nothing(const matrices *m, const tensor_type *type) {
  const sn_dims *shape = &type->shape;
  sn_device *device = sn_device_of(m->a);
  if (shape->count == 3) return identity_like(m->a, shape->at[1], shape->at[2]);
  if (shape->count == 2) return broadcast_to(sn_arange(device, 0, (double)shape->at[1], 1, type->dtype), *shape);
  return sn_zeros(device, *shape, type->dtype);
}

/* The libraries count in 32 bits, and the working memory of an SVD is up to five times the matrix. */
bool check_matrix_size(const matrices *m, kernel_kind kind, const sn_dims *shape) {
  const int64_t limit = kind == KERNEL_SVD || kind == KERNEL_EIGH ? 1 << 28 : INT32_MAX;
  if (!check_shape(m->op, shape)) return false;
  return shape->count < 3 || shape->at[1] * shape->at[2] <= limit ||
         refuse(SN_ERROR_SHAPE,
                "%s: a matrix of %" PRId64 " x %" PRId64 " has more than the limit of %" PRId64 " elements", m->op,
                shape->at[1], shape->at[2], limit);
}

void record_factors(const matrices *m, kernel_kind kind, sn_tensor *a, const tensor_type *types, size_t count,
                    sn_tensor **results) {
  tensor_type by_columns[NAMED_MAX_OUTPUTS];
  bool fits = check_matrix_size(m, kind, &tensor_value(m->a)->shape);
  for (size_t i = 0; i < count; i++) {
    const sn_dims *shape = &types[i].shape;
    fits = fits && check_matrix_size(m, kind, shape);
    by_columns[i] = types[i];
    if (shape->count == 3) by_columns[i].shape = SN_DIMS(shape->at[0], shape->at[2], shape->at[1]);
  }
  if (fits && !sn_element_count(m->a)) {
    for (size_t i = 0; i < count; i++) results[i] = factor_of_nothing(m, &types[i]);
    return;
  }
  a = fits ? transposed(sn_detach(a)) : tensor_of_last_error();
  results[0] = record_named(&(named_call){kind, {{0}}, &a, 1, by_columns, count}, results + 1);
  if (!results[0]) results[0] = tensor_fail(SN_ERROR_UNSUPPORTED, "%s: the device declines these sizes", m->op);
  for (size_t i = 0; i < count; i++)
    if (tensor_failed(results[0]))
      results[i] = results[0];
    else if (types[i].shape.count == 3)
      results[i] = transposed(results[i]);
}

void require_of_factors(const matrices *m, sn_tensor *condition, const char *problem, sn_tensor **factors,
                        size_t count) {
  char message[128];
  (void)snprintf(message, sizeof message, "%s: %s", m->op, problem);
  sn_tensor *holds = record_requirement(sn_all(condition, SN_ALL_AXES, false), message);
  for (size_t i = 0; i < count; i++)
    if (factors[i]) factors[i] = sn_where(holds, factors[i], factors[i]);
}

static sn_tensor *chosen_factor(const composite_call *call) {
  return call->inputs[1 + *(const int64_t *)call->attributes];
}

tensor_type type_of_factor(const composite_call *call) { return type_of(chosen_factor(call)); }
sn_tensor *pass_factor_on(composite_call *call) { return chosen_factor(call); }

void track_factors(const composite *op, sn_tensor *a, sn_tensor *factors[MAX_FACTORS]) {
  if (!sn_grad_enabled() || (!sn_requires_grad(a) && !tensor_failed(a))) return;
  sn_tensor *const inputs[] = {a, factors[0], factors[1], factors[2]};
  for (int64_t i = 0; i < MAX_FACTORS; i++)
    if (factors[i] && dtype_is_float(sn_dtype_of(factors[i]))) factors[i] = apply_composite(op, inputs, &i, NULL);
}

void saved_factors(const rule_step *step, sn_tensor *factors[MAX_FACTORS]) {
  for (size_t i = 0; i < MAX_FACTORS; i++) factors[i] = rule_input(step, 1 + i);
  track_factors(step->past->composite, rule_input(step, 0), factors);
}
