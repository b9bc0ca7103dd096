/* Users' functions and kernels with gradient rules of their own. */
#include "autodiff/pass.h"
#include "ops/encoded/encoded.h"
#include "ops/kernel/kernel.h"

typedef struct {
  sn_custom_op op;
  void *context;
} custom_call;

static void release_context(void *attributes) {
  const custom_call *custom = attributes;
  if (custom->op.release) custom->op.release(custom->context);
}

static sn_tensor *call_forward(const custom_call *custom, sn_tensor *const *inputs, size_t count) {
  op_call call = OP_CALL_LIST(custom->op.name, inputs, count);
  if (!op_begin_with_rule(&call) || !check_reserved(call.name, &custom->op)) return op_failed(&call);
  if (!custom->op.forward || !custom->op.backward)
    return op_fail(&call, SN_ERROR_ARGUMENT, "%s: forward or backward is NULL", call.name);
  sn_tensor *result = custom->op.forward(inputs, count, custom->context);
  if (!result) return op_fail(&call, SN_ERROR_ARGUMENT, "%s: forward returned NULL", call.name);
  if (tensor_check_lent(call.name, inputs, count) != SN_OK ||
      !check_not_encoded(call.name, "the result of forward", result))
    return op_failed(&call);
  /* The function's own handle may be a variable, or have a history, if it came from outside. */
  return op_end_with_rule(&call, sn_detach(result), RULE_CUSTOM, SAVE_INPUTS | SAVE_OUTPUT, custom, sizeof *custom);
}

sn_tensor *sn_apply_custom(const sn_custom_op *op, sn_tensor *const *inputs, size_t count, void *context) {
  if (!op) return tensor_fail(SN_ERROR_ARGUMENT, "apply_custom: op is NULL");
  custom_call custom = {*op, context};
  if (!op->name) custom.op.name = "apply_custom";
  sn_tensor *result = call_forward(&custom, inputs, count);
  if (tensor_body(result)->past)
    tensor_body(result)->past->cleanup = release_context;
  else
    release_context(&custom);
  return result;
}

static sn_status check_gradient(const rule_step *step, size_t input, sn_tensor *gradient) {
  TRY(sn_check(gradient));
  if (!check_not_encoded(step->name, "a gradient", gradient)) return error_status();
  const history_input *expected = &step->past->inputs[input];
  sn_dims shape = sn_shape(gradient);
  if (!shape_equal(&shape, &expected->shape))
    return fail(SN_ERROR_SHAPE, "%s: backward gave a gradient of shape %s for input %zu, of shape %s", step->name,
                SHAPE_TEXT(shape), input, SHAPE_TEXT(expected->shape));
  if (sn_device_of(gradient) != expected->device)
    return fail(SN_ERROR_DEVICE, "%s: backward gave a gradient on %s for input %zu, on %s", step->name,
                sn_device_name(sn_device_of(gradient)), input, sn_device_name(expected->device));
  return SN_OK;
}

/* Forward mode differentiates the rule. Where that does not lead back to the rule's own gradient, it would find zero.
 */
static sn_status check_transposable(const rule_step *step, size_t input, sn_tensor *gradient) {
  history *given = tensor_history(step->gradient), *root = tensor_history(gradient);
  if (!pass_of(step)->request.transposes || !given || root == given) return SN_OK;
  walk graph = {0};
  sn_status status = walk_back(&graph, step->name, root, given->serial, &given, 1);
  bool reached = status == SN_OK && graph.vertices.at[graph.edges.at[1]].by;
  walk_free(&graph);
  if (status != SN_OK || reached) return status;
  return fail(SN_ERROR_UNSUPPORTED,
              "%s: forward mode needs backward to compute the gradient of input %zu from that of the output in "
              "differentiable ops, or to leave it NULL",
              step->name, input);
}

static sn_status call_backward(rule_step *step, const custom_call *custom, sn_tensor **inputs, sn_tensor **gradients) {
  size_t count = step->past->input_count;
  for (size_t i = 0; i < count; i++) inputs[i] = rule_input(step, i);
  sn_status status =
      custom->op.backward(sn_share(step->gradient), inputs, count, rule_output(step), gradients, custom->context);
  if (status != SN_OK)
    return fail(status, "%s: backward failed: %s", step->name,
                error_status() == status ? error_text() : "it gave no reason");
  for (size_t i = 0; i < count; i++) {
    if (!gradients[i] || !rule_wants(step, i)) continue;
    TRY(check_gradient(step, i, gradients[i]));
    TRY(check_transposable(step, i, gradients[i]));
    rule_give(step, i, gradients[i]);
  }
  return SN_OK;
}

static void apply_rule(rule_step *step, const custom_call *custom) {
  size_t count = step->past->input_count;
  step->name = custom->op.name;
  sn_tensor **lists = allocate_zeroed(2 * count, sizeof(sn_tensor *));
  if (!lists || call_backward(step, custom, lists, lists + count) != SN_OK) rule_give(step, 0, tensor_of_last_error());
  free((void *)lists);
}

GRADIENT(custom) { apply_rule(step, step->attributes); }

static sn_status kernel_backward(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                                 sn_tensor **gradients, void *context) {
  (void)count;
  const kernel_history *saved = context;
  const sn_kernel_definition *is = &saved->kernel->custom->is;
  if (!is->backward) return fail(SN_ERROR_UNSUPPORTED, "the kernel has no gradient rule");
  return is->backward(
      &(sn_kernel_gradient_arguments){saved->output_index, output, gradient, inputs, saved->constants, is->context},
      gradients);
}

GRADIENT(kernel) {
  kernel_history *saved = step->past->attributes;
  apply_rule(step, &(custom_call){{.name = saved->kernel->custom->is.name, .backward = kernel_backward}, saved});
}
