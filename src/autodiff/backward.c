/* The public ways to start a backward pass. */
#include "autodiff/pass.h"
#include "ops/access/variable.h"
#include "ops/encoded/encoded.h"
#include "runtime/pending.h"

/* The call's inputs are the output and its optional gradient. */
static sn_tensor *seed_of(const op_call *call) {
  sn_tensor *output = call->inputs[0], *gradient = call->inputs[1];
  sn_dims shape = sn_shape(output), given = sn_shape(gradient);
  if (!check_float_or_complex(call->name, output) || (gradient && !check_float_or_complex(call->name, gradient)))
    return tensor_of_last_error();
  if (!gradient && is_complex(output))
    return tensor_fail(SN_ERROR_DTYPE, "%s: the output is %s, not real, so it needs a gradient", call->name,
                       dtype_name(sn_dtype_of(output)));
  if (!gradient && shape_elements(&shape) != 1)
    return tensor_fail(SN_ERROR_SHAPE, "%s: the output has shape %s, not one element, so it needs a gradient",
                       call->name, SHAPE_TEXT(shape));
  if (gradient && !shape_equal(&shape, &given))
    return tensor_fail(SN_ERROR_SHAPE, "%s: the gradient has shape %s and the output %s", call->name, SHAPE_TEXT(given),
                       SHAPE_TEXT(shape));
  return gradient ? carrier_of(cast_encoded(call->name, gradient, sn_dtype_of(output))) : sn_ones_like(output);
}

static sn_status collect(const backward_pass *pass, sn_tensor *loss) {
  ARRAY(leaf_gradient) found = {0};
  bool listed = true;
  for (size_t i = 0; i < pass->graph.vertices.count && listed; i++) {
    const gradient_sum *sum = &pass->ledger.sums[i];
    leaf_gradient next = {pass->graph.vertices.at[i].past, sum->gradient, sum->rows,
                          sum->rows ? pass->ledger.pieces.at[sum->last_piece - 1].axis_size : 0};
    if (sum->gradient) listed = array_push(&found, next);
  }
  sn_status status = listed ? collect_gradients(loss, found.at, found.count) : SN_ERROR_MEMORY;
  free(found.at);
  return status;
}

static sn_status run_to_leaves(const op_call *call, bool detect_nan) {
  sn_tensor *output = call->inputs[0];
  if (!tensor_history(output))
    return fail(SN_ERROR_ARGUMENT,
                "backward: the %s tensor of shape %s depends on no variable, or was computed with gradients off",
                dtype_name(sn_dtype_of(output)), SHAPE_TEXT(sn_shape(output)));
  backward_pass pass;
  sn_status status = pass_run(&pass, (pass_request){.op = call->name,
                                                    .root = tensor_history(output),
                                                    .seed = seed_of(call),
                                                    .spends = true,
                                                    .detect_nan = detect_nan});
  if (status == SN_OK) status = collect(&pass, output);
  pass_end(&pass);
  return status;
}

static sn_status backward(op_call *call) {
  bool detect_nan = settings()->detect_nan;
  call->takes_encoded = true;
  sn_status status = op_begin_with_rule(call) ? run_to_leaves(call, detect_nan) : error_status();
  if (status != SN_OK) pending_defer_error(false);
  return op_end_with_list(call, status, NULL, 0);
}

sn_status sn_backward(sn_tensor *loss) {
  op_call call = OP_CALL_OPTIONAL("backward", 1, loss, NULL);
  return backward(&call);
}

sn_status sn_backward_with(sn_tensor *output, sn_tensor *gradient) {
  op_call call = OP_CALL("backward", output, gradient);
  return backward(&call);
}

/* Nothing made before the earliest target can depend on a target. */
static sn_status list_targets(pass_request *request, history **targets, sn_tensor *const *variables) {
  request->floor = UINT64_MAX;
  for (size_t i = 0; i < request->target_count; i++) {
    if (!variables || !variables[i]) return fail(SN_ERROR_ARGUMENT, "%s: variable %zu is NULL", request->op, i);
    TRY(sn_check(variables[i]));
    targets[i] = tensor_history(variables[i]);
    if (!targets[i])
      return fail(SN_ERROR_ARGUMENT, "%s: variable %zu, %s of shape %s, takes no gradient", request->op, i,
                  dtype_name(sn_dtype_of(variables[i])), SHAPE_TEXT(sn_shape(variables[i])));
    if (targets[i]->serial < request->floor) request->floor = targets[i]->serial;
  }
  request->targets = targets;
  return SN_OK;
}

static sn_status run_to_targets(op_call *call, pass_request request, sn_tensor *const *variables, sn_tensor **results) {
  backward_pass pass;
  sn_status status = pass_run(&pass, request);
  scope_exchange(&call->scope);
  for (size_t i = 0; status == SN_OK && i < request.target_count; i++) {
    sn_tensor *gradient = pass_target(&pass, i)->gradient;
    results[i] = gradient ? tensor_encode(tensor_new(tensor_value(gradient), tensor_history(gradient)),
                                          sn_dtype_of(variables[i]))
                          : sn_zeros_like(variables[i]);
  }
  scope_exchange(&pass.ledger.scope);
  pass_end(&pass);
  return status;
}

sn_status derive(pass_request request, sn_tensor *output, sn_tensor *gradient, sn_tensor *const *variables,
                 sn_tensor **results) {
  size_t count = request.target_count;
  op_call call = OP_CALL_OPTIONAL(request.op, 1, output, gradient);
  request.differentiable = settings()->grad;
  request.detect_nan = settings()->detect_nan;
  history **targets = op_begin_encoded(&call) ? allocate(count, sizeof(history *)) : NULL;
  sn_status status = targets ? list_targets(&request, targets, variables) : error_status();
  if (status == SN_OK) {
    request.root = tensor_history(output);
    request.seed = seed_of(&call);
    status = run_to_targets(&call, request, variables, results);
  }
  free((void *)targets);
  return op_end_with_list(&call, status, results, count);
}

sn_status sn_derivatives(sn_tensor *output, sn_tensor *gradient, sn_tensor *const *variables, size_t count,
                         sn_tensor **results) {
  if (count && !results) return fail(SN_ERROR_ARGUMENT, "derivative: results is NULL");
  return derive((pass_request){.op = "derivative", .target_count = count}, output, gradient, variables, results);
}

sn_tensor *sn_derivative(sn_tensor *scalar_output, sn_tensor *input_variable) {
  sn_tensor *result = NULL;
  sn_derivatives(scalar_output, NULL, &input_variable, 1, &result);
  return result;
}
