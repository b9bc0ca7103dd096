/* Dynamic loss scaling. The scale lives on the host, so a skipped step is not counted by Adam or by a schedule. */
#include "optim/optim.h"

#include <float.h>
#include <stdlib.h>

static const char SCALER[] = "scaler";

typedef struct {
  sn_scaler_options settings;
  double scale;
  double good_steps;     /* in a row, since the scale last changed */
  bool stepped, skipped; /* since the last update */
} scaler_object;

sn_scaler *sn_scaler_new(const sn_scaler_options *options) {
  const char *call = "scaler_new";
  sn_scaler_options settings = GIVEN(sn_scaler_options, options);
  settings.initial_scale = or_default(settings.initial_scale, 65536);
  settings.growth_factor = or_default(settings.growth_factor, 2);
  settings.backoff_factor = or_default(settings.backoff_factor, 0.5);
  if (settings.growth_interval == 0) settings.growth_interval = 2000;
  if (!optim_check_reserved(call, settings.reserved) ||
      !optim_check_range(call, "the initial scale", settings.initial_scale, FLT_MIN, FLT_MAX) ||
      !optim_check_range(call, "the growth factor", settings.growth_factor, 1, INFINITY) ||
      !optim_check_range(call, "the backoff factor", settings.backoff_factor, FLT_MIN, 1) ||
      !optim_check_range(call, "the growth interval", (double)settings.growth_interval, 1, INFINITY))
    return NULL;
  scaler_object *scaler = optim_allocate(1, sizeof *scaler);
  if (scaler) *scaler = (scaler_object){.settings = settings, .scale = settings.initial_scale};
  sn_scaler *handle = sn_handle_new(SCALER, scaler);
  if (!handle) free(scaler);
  return handle;
}

void sn_scaler_release(sn_scaler *scaler) { free(sn_handle_end(SCALER, scaler, "scaler_release")); }

double sn_scaler_value(const sn_scaler *scaler_handle) {
  const scaler_object *scaler = scaler_handle ? sn_handle_object(SCALER, scaler_handle, "scaler_value") : NULL;
  return scaler ? scaler->scale : NAN;
}

sn_tensor *sn_scaler_scale(const sn_scaler *scaler_handle, sn_tensor *loss) {
  const scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_scale");
  if (!scaler) return sn_last_error_tensor();
  if (sn_is_tracing())
    return sn_error(SN_ERROR_ARGUMENT, "scaler_scale: a compiled function would keep this scale; scale its result");
  sn_scope *scope = sn_scope_begin();
  return sn_scope_return(scope, sn_mul_scalar(optim_widened(loss), scaler->scale));
}

sn_status sn_scaler_unscale(sn_scaler *scaler_handle, sn_optimizer *optimizer_handle) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "scaler_unscale");
  scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_unscale");
  const char *call = "scaler_unscale";
  if (!scaler || !optimizer) return SN_ERROR_ARGUMENT;
  if (optimizer->all_finite) return sn_fail(SN_ERROR_ARGUMENT, "%s: these gradients are unscaled already", call);
  sn_scope *scope = optim_plain_scope();
  sn_device *device = sn_device_of(optimizer->parameters[0].variable);
  sn_tensor *all_finite = sn_ones(device, SN_SCALAR, SN_BOOL);
  sn_status status = optimizer_ensure_averaged(optimizer); /* or only some ranks might skip the step */
  for (size_t i = 0; status == SN_OK && i < optimizer->count; i++) {
    sn_tensor *variable = optimizer->parameters[i].variable;
    if (!sn_has_grad(variable)) continue;
    sn_tensor *gradient = sn_mul_scalar(sn_grad(variable), 1 / scaler->scale);
    sn_tensor *finite = sn_all(sn_isfinite(gradient), SN_ALL_AXES, false);
    all_finite = sn_logical_and(all_finite, sn_device_of(variable) == device ? finite : sn_to_device(finite, device));
    status = sn_set_grad(variable, gradient);
  }
  /* After a failure some gradients are unscaled and some not, so the step must fail too. */
  optimizer->all_finite = sn_keep(status == SN_OK ? all_finite : sn_error(status, "%s", sn_last_error()));
  sn_scope_end(scope);
  return sn_check(optimizer->all_finite);
}

sn_status sn_scaler_step(sn_scaler *scaler_handle, sn_optimizer *optimizer_handle) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "scaler_step");
  scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_step");
  if (!scaler || !optimizer) return SN_ERROR_ARGUMENT;
  if (!optimizer->all_finite) sn_scaler_unscale(scaler_handle, optimizer_handle);
  double finite = 0;
  sn_status status = sn_item(optimizer->all_finite, &finite);
  bool taken = false;
  if (status == SN_ERROR_INDEX && sn_check(optimizer->all_finite) == SN_OK) {
    /* The failed check makes this step void. It is taken so that an average of the weights sees that it was lost. */
    sn_tensor *cause = sn_last_error_tensor();
    (void)optimizer_step(optimizer, &taken);
    status = sn_check(cause);
    sn_release(cause);
    return status;
  }
  bool overflowed = status == SN_OK && finite == 0;
  if (status == SN_OK && !overflowed)
    status = optimizer_step(optimizer, &taken);
  else
    sn_optimizer_zero_grad(optimizer_handle);
  scaler->stepped |= taken || overflowed;
  scaler->skipped |= overflowed;
  return status;
}

sn_status sn_scaler_update(sn_scaler *scaler_handle) {
  scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_update");
  if (!scaler) return SN_ERROR_ARGUMENT;
  if (scaler->skipped) {
    scaler->scale = fmax(scaler->scale * scaler->settings.backoff_factor, FLT_MIN);
    scaler->good_steps = 0;
  } else if (scaler->stepped && ++scaler->good_steps >= (double)scaler->settings.growth_interval) {
    if (scaler->scale * scaler->settings.growth_factor <= FLT_MAX) scaler->scale *= scaler->settings.growth_factor;
    scaler->good_steps = 0;
  }
  scaler->stepped = scaler->skipped = false;
  return SN_OK;
}

sn_dict *sn_scaler_state_dict(const sn_scaler *scaler_handle) {
  const scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_state_dict");
  sn_dict *state = scaler ? sn_dict_new() : NULL;
  if (state && optim_put_numbers(state, "scale", &scaler->scale, 1) == SN_OK &&
      optim_put_numbers(state, "good_steps", &scaler->good_steps, 1) == SN_OK)
    return state;
  sn_dict_release(state);
  return NULL;
}

sn_status sn_scaler_load_state_dict(sn_scaler *scaler_handle, const sn_dict *state) {
  scaler_object *scaler = sn_handle_object(SCALER, scaler_handle, "scaler_load_state_dict");
  const char *call = "scaler_load_state_dict";
  if (!scaler || sn_handle_check("dict", state, call) != SN_OK) return SN_ERROR_ARGUMENT;
  scaler_object loaded = {.settings = scaler->settings};
  if (optim_get_numbers(state, "scale", &loaded.scale, 1) != SN_OK ||
      optim_get_numbers(state, "good_steps", &loaded.good_steps, 1) != SN_OK ||
      !optim_check_range(call, "the scale", loaded.scale, FLT_MIN, FLT_MAX))
    return sn_last_status();
  *scaler = loaded;
  return SN_OK;
}
