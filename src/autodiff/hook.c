/* A gradient hook is the rule of a custom op that changes nothing. */
#include "base/memory.h"
#include "ops/record/check.h"

typedef struct {
  sn_gradient_hook *hook;
  void *context;
  void (*release)(void *context);
} hook_call;

static sn_tensor *unchanged(sn_tensor *const *inputs, size_t count, void *context) {
  (void)count, (void)context;
  return inputs[0];
}

static sn_status call_hook(sn_tensor *gradient, sn_tensor *const *inputs, size_t count, sn_tensor *output,
                           sn_tensor **gradients, void *context) {
  (void)inputs, (void)count, (void)output;
  const hook_call *call = context;
  gradients[0] = call->hook(gradient, call->context);
  return gradients[0] ? SN_OK : fail(SN_ERROR_ARGUMENT, "the hook returned NULL");
}

static void release_call(void *context) {
  hook_call *call = context;
  if (call->release) call->release(call->context);
  free(call);
}

sn_tensor *sn_hook_gradient(sn_tensor *x, sn_gradient_hook *hook, void *context, void (*release)(void *context)) {
  static const sn_custom_op op = {"hook_gradient", unchanged, call_hook, release_call, {0}};
  hook_call *call = hook ? duplicate(&(hook_call){hook, context, release}, 1, sizeof *call) : NULL;
  if (call) return sn_apply_custom(&op, &x, 1, call);
  sn_tensor *error = hook ? tensor_of_last_error() : tensor_fail(SN_ERROR_ARGUMENT, "hook_gradient: hook is NULL");
  if (release) release(context);
  return error;
}
