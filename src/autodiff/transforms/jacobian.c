/* Many derivatives at once: each of these is one derivative under vmap. */
#include "autodiff/transforms/transforms.h"

/* The function whose Jacobian is wanted. Its output is flat. */
typedef struct {
  const char *op;
  sn_tensor *output, *input;
} linearization;

static sn_status row_of(sn_tensor *const *unit, size_t count, sn_tensor **row, void *context) {
  const linearization *of = context;
  TRY(derive((pass_request){.op = of->op, .target_count = count}, of->output, *unit, &of->input, row));
  *row = as_shape(*row, SN_DIMS(sn_element_count(of->input)));
  return SN_OK;
}

static sn_status column_of(sn_tensor *const *unit, size_t count, sn_tensor **column, void *context) {
  const linearization *of = context;
  sn_tensor *tangent = as_shape(*unit, sn_shape(of->input));
  return sn_jvp(&of->output, 1, &of->input, &tangent, count, column);
}

/* `shape` starts as the output's. */
static sn_tensor *jacobian(linearization of, sn_dims shape, bool forward) {
  sn_dims inner = sn_shape(of.input);
  if (shape.count + inner.count > SN_MAX_RANK)
    return tensor_fail(SN_ERROR_SHAPE, "%s: the shapes %s and %s together have more than %d axes; flatten one", of.op,
                       SHAPE_TEXT(shape), SHAPE_TEXT(inner), SN_MAX_RANK);
  for (int i = 0; i < inner.count; i++) shape.at[shape.count++] = inner.at[i];
  if (!check_shape(of.op, &shape)) return tensor_of_last_error();
  sn_tensor *spanned = forward ? of.input : of.output, *matrix = NULL;
  int64_t count = sn_element_count(spanned);
  sn_tensor *units = sn_eye(sn_device_of(spanned), count, count, sn_dtype_of(spanned));
  (void)sn_vmap(forward ? column_of : row_of, &of, &units, NULL, 1, &matrix, 1);
  return as_dtype(as_shape(forward ? sn_transpose(matrix, 0, 1) : matrix, shape), sn_dtype_of(of.input));
}

typedef enum { REVERSE, FORWARD, OF_GRADIENT } jacobian_kind;

static sn_tensor *jacobian_call(const char *op, sn_tensor *output, sn_tensor *input, jacobian_kind kind) {
  op_call call = OP_CALL(op, output, input);
  if (!op_begin(&call) || !check_float(op, output) || !check_float(op, input) || check_recorded(op, output) != SN_OK ||
      (kind == OF_GRADIENT && check_one_element(op, output) != SN_OK))
    return op_failed(&call);
  bool grad = call.scope.settings.grad;
  call.scope.settings.grad = true;
  if (kind == OF_GRADIENT) (void)derive((pass_request){.op = op, .target_count = 1}, output, NULL, &input, &output);
  sn_tensor *flat = as_shape(output, SN_DIMS(sn_element_count(output)));
  call.scope.settings.grad = grad;
  if (tensor_failed(flat)) return op_end(&call, flat);
  return op_end(&call, jacobian((linearization){op, flat, input}, sn_shape(output), kind == FORWARD));
}

sn_tensor *sn_jacobian(sn_tensor *output, sn_tensor *input) {
  return jacobian_call("jacobian", output, input, REVERSE);
}

sn_tensor *sn_jacobian_forward(sn_tensor *output, sn_tensor *input) {
  return jacobian_call("jacobian_forward", output, input, FORWARD);
}

sn_tensor *sn_hessian(sn_tensor *output, sn_tensor *input) {
  return jacobian_call("hessian", output, input, OF_GRADIENT);
}

typedef struct {
  sn_function *loss;
  void *context;
  sn_tensor *const *variables;
  size_t variable_count;
} loss_function;

static sn_status gradients_of_example(sn_tensor *const *inputs, size_t count, sn_tensor **gradients, void *context) {
  static const char op[] = "per_example_gradients";
  const loss_function *of = context;
  if (!of->loss) return fail(SN_ERROR_ARGUMENT, "%s: loss is NULL", op);
  sn_scope local;
  scope_open(&local);
  local.settings.grad = true;
  sn_tensor *loss = scope_close(&local, of->loss(inputs, count, of->context));
  TRY(tensor_check(op, "the result of loss", loss));
  TRY(check_one_element(op, loss));
  return derive((pass_request){.op = op, .target_count = of->variable_count}, loss, NULL, of->variables, gradients);
}

sn_status sn_per_example_gradients(sn_function *loss, void *context, sn_tensor *const *inputs, size_t count,
                                   sn_tensor *const *variables, size_t variable_count, sn_tensor **gradients) {
  loss_function of = {loss, context, variables, variable_count};
  return sn_vmap(gradients_of_example, &of, inputs, NULL, count, gradients, variable_count);
}
