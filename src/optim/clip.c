/* Gradient clipping. */
#include "optim/optim.h"

static sn_tensor *variable_at(const sn_dict *parameters, size_t index) {
  return sn_dict_get(parameters, sn_dict_name(parameters, index));
}

static sn_tensor *on_device(sn_tensor *x, sn_device *device) {
  return sn_device_of(x) == device ? x : sn_to_device(x, device);
}

/* Of a sparse gradient, each row once. */
static sn_tensor *nonzero_part(sn_tensor *variable) {
  if (!sn_has_sparse_grad(variable)) return sn_grad(variable);
  sn_tensor *indices = NULL, *rows = sn_sparse_grad(variable, &indices);
  sn_tensor *repeats = sn_equal(indices, sn_pad(indices, SN_DIMS(1), SN_DIMS(-1), SN_PAD_CONSTANT, -1));
  return sn_masked_fill(sn_reshape(rows, SN_DIMS(sn_size(rows, 0), -1)), sn_unsqueeze(repeats, 1), 0);
}

static sn_tensor *joint_norm(const sn_dict *parameters) {
  sn_tensor *first = variable_at(parameters, 0);
  if (sn_check(first) != SN_OK) return first;
  sn_tensor *total = sn_zeros(sn_device_of(first), SN_SCALAR, SN_F32);
  for (size_t i = 0; i < sn_dict_count(parameters); i++) {
    sn_tensor *variable = variable_at(parameters, i);
    if (sn_check(variable) != SN_OK) return variable;
    if (!sn_has_grad(variable)) continue;
    sn_tensor *squares = sn_sum(sn_square(optim_widened(nonzero_part(variable))), SN_ALL_AXES, false);
    total = sn_add(total, on_device(squares, sn_device_of(first)));
  }
  return sn_sqrt(total);
}

/* Multiplies each gradient by `factor`, or if that is NULL clamps it to the limit. */
static sn_status change_gradients(const sn_dict *parameters, sn_tensor *factor, double limit) {
  sn_status status = SN_OK;
  for (size_t i = 0; status == SN_OK && i < sn_dict_count(parameters); i++) {
    sn_tensor *variable = variable_at(parameters, i);
    status = sn_check(variable);
    if (!sn_has_grad(variable)) continue;
    status = factor ? sn_scale_grad(variable, on_device(factor, sn_device_of(variable)))
                    : sn_set_grad(variable, sn_clamp(sn_grad(variable), -limit, limit));
  }
  return status;
}

static sn_dict *parameters_to_clip(const char *call, const sn_module *model, double limit) {
  if (!optim_check_present(call, "module", model) ||
      (limit != INFINITY && !optim_check_range(call, "the limit", limit, 0, INFINITY)))
    return NULL;
  if (sn_module_check_source(model, call, NULL) != SN_OK) return NULL;
  sn_dict *parameters = sn_module_parameters(model, NULL);
  if (!parameters || sn_dict_count(parameters) > 0) return parameters;
  sn_dict_release(parameters);
  sn_fail(SN_ERROR_ARGUMENT, "%s: %s has no parameters", call, sn_module_kind(model));
  return NULL;
}

sn_tensor *sn_clip_grad_norm(const sn_module *model, double limit) {
  sn_scope *scope = optim_plain_scope();
  sn_dict *parameters = parameters_to_clip("clip_grad_norm", model, limit);
  sn_tensor *norm = parameters ? joint_norm(parameters) : NULL;
  if (!norm || sn_check(norm) != SN_OK ||
      change_gradients(parameters, sn_clamp_max(sn_scalar_div(limit, sn_add_scalar(norm, 1e-6)), 1), 0) != SN_OK)
    norm = sn_last_error_tensor();
  sn_dict_release(parameters);
  return sn_scope_return(scope, norm);
}

sn_status sn_clip_grad_value(const sn_module *model, double limit) {
  sn_scope *scope = optim_plain_scope();
  sn_dict *parameters = parameters_to_clip("clip_grad_value", model, limit);
  sn_status status = parameters ? change_gradients(parameters, NULL, limit) : sn_last_status();
  sn_dict_release(parameters);
  sn_scope_end(scope);
  return status;
}
