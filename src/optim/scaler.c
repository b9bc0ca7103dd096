/* Dynamic loss scaling. The scale lives on the host, so a skipped step is not counted by Adam or by a schedule. */
#include "optim/optim.h"

#include <float.h>
#include <stdlib.h>

struct sn_scaler {
  sn_scaler_options settings;
  double scale;
  double good_steps;     /* in a row, since the scale last changed */
  bool stepped, skipped; /* since the last update */
};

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
  sn_scaler *scaler = optim_allocate(1, sizeof *scaler);
  if (scaler) *scaler = (sn_scaler){.settings = settings, .scale = settings.initial_scale};
  return scaler;
}

void sn_scaler_release(sn_scaler *scaler) { free(scaler); }

double sn_scaler_value(const sn_scaler *scaler) { return scaler ? scaler->scale : NAN; }

sn_tensor *sn_scaler_scale(const sn_scaler *scaler, sn_tensor *loss) {
  if (!scaler) return sn_error(SN_ERROR_ARGUMENT, "scaler_scale: the scaler is NULL");
  if (sn_is_tracing())
    return sn_error(SN_ERROR_ARGUMENT, "scaler_scale: a compiled function would keep this scale; scale its result");
  sn_scope *scope = sn_scope_begin();
  return sn_scope_return(scope, sn_mul_scalar(optim_widened(loss), scaler->scale));
}

sn_status sn_scaler_unscale(sn_scaler *scaler, sn_optimizer *optimizer) {
  const char *call = "scaler_unscale";
  if (!optim_check_present(call, "scaler", scaler) || !optim_check_present(call, "optimizer", optimizer))
    return SN_ERROR_ARGUMENT;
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

sn_status sn_scaler_step(sn_scaler *scaler, sn_optimizer *optimizer) {
  if (!optim_check_present("scaler_step", "scaler", scaler) ||
      !optim_check_present("scaler_step", "optimizer", optimizer))
    return SN_ERROR_ARGUMENT;
  if (!optimizer->all_finite) sn_scaler_unscale(scaler, optimizer);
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
    sn_optimizer_zero_grad(optimizer);
  scaler->stepped |= taken || overflowed;
  scaler->skipped |= overflowed;
  return status;
}

sn_status sn_scaler_update(sn_scaler *scaler) {
  if (!optim_check_present("scaler_update", "scaler", scaler)) return SN_ERROR_ARGUMENT;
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

sn_dict *sn_scaler_state_dict(const sn_scaler *scaler) {
  sn_dict *state = optim_check_present("scaler_state_dict", "scaler", scaler) ? sn_dict_new() : NULL;
  if (state && optim_put_numbers(state, "scale", &scaler->scale, 1) == SN_OK &&
      optim_put_numbers(state, "good_steps", &scaler->good_steps, 1) == SN_OK)
    return state;
  sn_dict_release(state);
  return NULL;
}

sn_status sn_scaler_load_state_dict(sn_scaler *scaler, const sn_dict *state) {
  const char *call = "scaler_load_state_dict";
  if (!optim_check_present(call, "scaler", scaler) || !optim_check_present(call, "dict", state))
    return SN_ERROR_ARGUMENT;
  sn_scaler loaded = {.settings = scaler->settings};
  if (optim_get_numbers(state, "scale", &loaded.scale, 1) != SN_OK ||
      optim_get_numbers(state, "good_steps", &loaded.good_steps, 1) != SN_OK ||
      !optim_check_range(call, "the scale", loaded.scale, FLT_MIN, FLT_MAX))
    return sn_last_status();
  *scaler = loaded;
  return SN_OK;
}
