/* Running modules. */
#include "nn/module.h"

sn_status module_enter(sn_module *module, bool accepted, const char *call, const char *expected) {
  const module_object *self = sn_handle_object(MODULE_HANDLE, module, call);
  if (!self) return SN_ERROR_ARGUMENT;
  if (self->scope) return sn_fail(SN_ERROR_ARGUMENT, "%s: the module has not been ended", call);
  (void)sn_watched_get(self->body.state); /* as module_read does */
  if (!accepted) return sn_fail(SN_ERROR_ARGUMENT, "%s: expected %s, not %s", call, expected, self->body.kind);
  return atomic_load(&self->evaluated) || sn_is_tracing() ? SN_OK : module_evaluate(module);
}

sn_status module_check_tensors(sn_tensor *const *tensors, size_t count, size_t required, const char *source) {
  for (size_t i = 0; i < count; i++) {
    if (!tensors[i] && i < required)
      return sn_fail(SN_ERROR_ARGUMENT, "forward: %s gave NULL for tensor %zu", source, i);
    if (tensors[i] && sn_check(tensors[i]) != SN_OK) return sn_last_status();
  }
  return SN_OK;
}

/* The function may have released its own module. */
static const char *kind_of(const sn_module *module) {
  return sn_handle_is_live(module) ? sn_module_kind(module) : "a module";
}

static sn_status run_function(sn_module *module, module_call *call, const void *settings) {
  const module_body *body = module_read(module);
  sn_status status = SN_OK;
  if (body->forward)
    call->outputs[0] = body->forward(module, call->inputs[0]);
  else if (body->forward_many)
    status = body->forward_many(module, call->inputs, call->outputs, settings);
  if (status != SN_OK)
    return sn_last_status() == status ? status : sn_fail(status, "forward: the function of %s failed", kind_of(module));
  for (size_t i = 0; i < call->output_count; i++) {
    if (!call->outputs[i])
      return sn_fail(SN_ERROR_ARGUMENT, "forward: the function of %s returned NULL", kind_of(module));
    if (sn_check(call->outputs[i]) != SN_OK) return sn_last_status();
  }
  return SN_OK;
}

/* `call` has the counts that the caller asked for, and gets the module's. */
static sn_status run(sn_module *module, sn_tensor *const *inputs, module_call *call, const void *settings) {
  if (module_check_tensors(inputs, call->input_count, 1, "the caller") != SN_OK) return sn_last_status();
  const module_body *body = module_read(module);
  if (module_enter(module, body->forward || body->forward_many, "forward", "a module with a forward function") != SN_OK)
    return sn_last_status();
  if (call->input_count > body->input_count || call->output_count > body->output_count)
    return sn_fail(SN_ERROR_ARGUMENT, "forward_many: the inputs and outputs of %s number %zu and %zu, not %zu and %zu",
                   body->kind, body->input_count, body->output_count, call->input_count, call->output_count);
  for (size_t i = 0; i < call->input_count; i++) call->inputs[i] = inputs[i];
  call->input_count = body->input_count, call->output_count = body->output_count;
  bool hooked = module_of(module)->hooks != NULL;
  sn_status status = hooked ? hooks_before(module, call) : SN_OK;
  if (status == SN_OK) status = run_function(module, call, settings);
  return status == SN_OK && hooked ? hooks_after(module, call) : status;
}

/* Ends the scope. The function may have returned an input or a parameter, and the caller is owed fresh handles. */
static sn_status hand_over(sn_scope *scope, const module_call *call, sn_tensor **outputs, size_t count) {
  sn_tensor *kept[SN_MAX_MODULE_TENSORS];
  for (size_t i = 1; i < count; i++) kept[i] = sn_keep(sn_share(call->outputs[i]));
  outputs[0] = sn_scope_return(scope, sn_share(call->outputs[0]));
  for (size_t i = 1; i < count; i++) {
    outputs[i] = sn_share(kept[i]);
    sn_release(kept[i]);
  }
  sn_status status = module_check_tensors(outputs, count, count, "the module");
  for (size_t i = 0; status != SN_OK && i < count; i++) sn_release(outputs[i]);
  return status;
}

sn_status sn_forward_many(sn_module *module, sn_tensor *const *inputs, size_t input_count, sn_tensor **outputs,
                          size_t output_count, const void *settings) {
  sn_status status = SN_ERROR_ARGUMENT;
  if (inputs && input_count && outputs && output_count) {
    module_call call = {.input_count = input_count, .output_count = output_count};
    sn_scope *scope = sn_scope_begin();
    if ((status = run(module, inputs, &call, settings)) == SN_OK)
      status = hand_over(scope, &call, outputs, output_count);
    else
      sn_scope_end(scope);
  } else {
    sn_fail(status, "forward_many: the list of inputs or of outputs is NULL or empty");
  }
  for (size_t i = 0; status != SN_OK && outputs && i < output_count; i++) outputs[i] = sn_last_error_tensor();
  return status;
}

sn_tensor *module_first_output(sn_module *module, sn_tensor *const *inputs, size_t count, const void *settings) {
  sn_tensor *y = NULL;
  sn_forward_many(module, inputs, count, &y, 1, settings);
  return y;
}

sn_tensor *sn_forward(sn_module *module, sn_tensor *x) {
  if (!x) return sn_error(SN_ERROR_ARGUMENT, "forward: x is NULL");
  const module_object *self = sn_check(x) == SN_OK ? module_of(module) : NULL;
  if (!self || !self->body.direct || self->hooks || !atomic_load(&self->evaluated))
    return module_first_output(module, &x, 1, NULL);
  (void)sn_watched_get(self->body.state); /* as module_read does */
  return self->body.direct(self->body.data, x);
}
