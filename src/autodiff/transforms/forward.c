/* Forward mode, as the transpose of reverse mode. A backward pass from an output with the gradient u gives J^T u, which
 * is linear in u. So the gradient of (J^T u) . v with respect to u is J v, whatever u is. That needs no rules besides
 * the reverse ones, and agrees with them at kinks and ties. The first pass is only recorded: no result depends on it,
 * so it never runs. */
#include "autodiff/transforms/transforms.h"
#include "ops/encoded/encoded.h"

/* Its history is that of a reshape to the same shape, even if `x` has none. */
static sn_tensor *tracked(sn_tensor *x) {
  if (tensor_failed(x)) return x;
  node *value = tensor_value(x);
  history *past = history_new(value->device, RULE_RESHAPE, 1, NULL, 0);
  if (!past) return tensor_of_last_error();
  past->inputs[0] = (history_input){history_retain(tensor_history(x)), NULL, value->shape, value->dtype, value->device};
  return tensor_encode(tensor_adopt(node_hold(value, HOLD_WEAK), past), tensor_encoding(x));
}

sn_tensor *sn_track(sn_tensor *x) {
  op_call call = OP_CALL("track", x);
  if (!op_begin_encoded(&call) || !check_float_or_complex(call.name, x)) return op_failed(&call);
  if (!settings()->grad) return op_fail(&call, SN_ERROR_ARGUMENT, "track: gradients are off");
  return op_end(&call, tracked(x));
}

/* The sum of all the products a[i] * b[i], with a complex number as two real ones. */
static sn_tensor *inner_product(sn_tensor *const *a, sn_tensor *const *b, size_t count) {
  sn_tensor *total = NULL;
  for (size_t i = 0; i < count; i++) {
    sn_tensor *term = sn_sum(sn_mul(carrier_of(a[i]), carrier_of(b[i])), SN_ALL_AXES, false);
    total = total ? sn_add(total, term) : term;
  }
  return total;
}

/* A point in the space of some variables, and a direction from there. */
typedef struct {
  sn_tensor *const *variables, *const *vectors;
  size_t count;
  const char *vector_name;
} direction;

static sn_status check_direction(const char *op, const direction *along) {
  if (!along->count) return fail(SN_ERROR_ARGUMENT, "%s: there are no variables", op);
  if (!along->variables || !along->vectors) return fail(SN_ERROR_ARGUMENT, "%s: a list of tensors is NULL", op);
  for (size_t i = 0; i < along->count; i++) {
    TRY(tensor_check(op, "a variable", along->variables[i]));
    TRY(tensor_check(op, along->vector_name, along->vectors[i]));
    if (!check_float_or_complex(op, along->vectors[i])) return error_status();
    if (is_complex(along->variables[i]) != is_complex(along->vectors[i]) &&
        !check_same_dtype(op, along->variables[i], along->vectors[i]))
      return error_status();
    sn_dims expected = sn_shape(along->variables[i]), given = sn_shape(along->vectors[i]);
    if (!shape_equal(&expected, &given))
      return fail(SN_ERROR_SHAPE, "%s: %s %zu has shape %s and its variable %s", op, along->vector_name, i,
                  SHAPE_TEXT(given), SHAPE_TEXT(expected));
  }
  return SN_OK;
}

/* (J^T u) . v, with u the seeds. `gradients` has room for those of the variables. */
static sn_tensor *pull_back(const char *op, sn_tensor *const *outputs, sn_tensor *const *seeds, size_t count,
                            const direction *along, sn_tensor **gradients) {
  sn_scope local;
  scope_open(&local);
  local.settings.grad = true;
  local.settings.eager = false;
  local.settings.autocast = SN_F32;
  pass_request request = {.op = op, .target_count = along->count, .transposes = true};
  sn_status status = derive(request, inner_product(outputs, seeds, count), NULL, along->variables, gradients);
  return scope_close(&local,
                     status == SN_OK ? inner_product(gradients, along->vectors, along->count) : tensor_of_last_error());
}

static sn_status push_forward(const char *op, sn_tensor *const *outputs, size_t count, const direction *along,
                              sn_tensor **results) {
  sn_tensor **seeds = allocate(count + along->count, sizeof(sn_tensor *));
  if (!seeds) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) seeds[i] = tracked(sn_zeros_like(outputs[i]));
  sn_tensor *product = pull_back(op, outputs, seeds, count, along, seeds + count);
  sn_status status = derive((pass_request){.op = op, .target_count = count}, product, NULL, seeds, results);
  free((void *)seeds);
  return status;
}

sn_status sn_jvp(sn_tensor *const *outputs, size_t output_count, sn_tensor *const *variables,
                 sn_tensor *const *tangents, size_t count, sn_tensor **results) {
  if (!results) return fail(SN_ERROR_ARGUMENT, "jvp: results is NULL");
  if (!output_count) return fail(SN_ERROR_ARGUMENT, "jvp: there are no outputs");
  op_call call = OP_CALL_LIST("jvp", outputs, output_count);
  direction along = {variables, tangents, count, "tangent"};
  sn_status status = op_begin_encoded(&call) ? check_direction(call.name, &along) : error_status();
  for (size_t i = 0; i < output_count && status == SN_OK; i++)
    status = check_float_or_complex(call.name, outputs[i]) ? check_recorded(call.name, outputs[i]) : error_status();
  if (status == SN_OK) status = push_forward(call.name, outputs, output_count, &along, results);
  return op_end_with_list(&call, status, results, output_count);
}

/* Forward mode on the gradients. The gradient of their product with the vector would be the same only if the vector
 * did not depend on the variables. */
static sn_status multiply_by_hessian(const op_call *call, const direction *along, sn_tensor **results) {
  sn_tensor *output = call->inputs[0];
  TRY(check_direction(call->name, along));
  TRY(check_one_element(call->name, output));
  TRY(check_recorded(call->name, output));
  sn_tensor **gradients = allocate(along->count, sizeof(sn_tensor *));
  if (!gradients) return SN_ERROR_MEMORY;
  bool grad = settings()->grad;
  scope_innermost()->settings.grad = true;
  sn_status status =
      derive((pass_request){.op = call->name, .target_count = along->count}, output, NULL, along->variables, gradients);
  scope_innermost()->settings.grad = grad;
  if (status == SN_OK) status = push_forward(call->name, gradients, along->count, along, results);
  free((void *)gradients);
  return status;
}

sn_status sn_hvp(sn_tensor *output, sn_tensor *const *variables, sn_tensor *const *vectors, size_t count,
                 sn_tensor **results) {
  if (!results) return fail(SN_ERROR_ARGUMENT, "hvp: results is NULL");
  op_call call = OP_CALL("hvp", output);
  direction along = {variables, vectors, count, "vector"};
  sn_status status = op_begin(&call) ? multiply_by_hessian(&call, &along, results) : error_status();
  return op_end_with_list(&call, status, results, count);
}
