/* Lowering the learning rate when a metric stops improving. The rates themselves are the optimizer's state. */
#include "optim/optim.h"

#include <stdlib.h>

static const char PLATEAU[] = "plateau";

typedef struct {
  sn_plateau_options settings;
  int64_t patience;
  double best, bad_epochs, cooldown_left;
} plateau_object;

sn_plateau *sn_plateau_new(int64_t patience, const sn_plateau_options *options) {
  const char *call = "plateau_new";
  sn_plateau_options settings = GIVEN(sn_plateau_options, options);
  settings.factor = or_default(settings.factor, 0.1);
  settings.threshold = or_default(settings.threshold, 1e-4);
  if (!optim_check_reserved(call, settings.reserved) ||
      !optim_check_range(call, "the patience", (double)patience, 0, INFINITY) ||
      !optim_check_range(call, "the factor", settings.factor, 0, 0.999999) ||
      !optim_check_range(call, "the threshold", settings.threshold, 0,
                         settings.absolute_threshold ? INFINITY : 0.999999) ||
      !optim_check_range(call, "the cooldown", (double)settings.cooldown, 0, INFINITY) ||
      !optim_check_range(call, "the least rate", settings.least_rate, 0, INFINITY))
    return NULL;
  plateau_object *plateau = optim_allocate(1, sizeof *plateau);
  if (plateau)
    *plateau =
        (plateau_object){.settings = settings, .patience = patience, .best = settings.maximize ? -INFINITY : INFINITY};
  sn_plateau *handle = sn_handle_new(PLATEAU, plateau);
  if (!handle) free(plateau);
  return handle;
}

void sn_plateau_release(sn_plateau *plateau) { free(sn_handle_end(PLATEAU, plateau, "plateau_release")); }

static bool improves(const plateau_object *plateau, double metric) {
  const sn_plateau_options *how = &plateau->settings;
  double margin =
      how->absolute_threshold || isinf(plateau->best) ? how->threshold : how->threshold * fabs(plateau->best);
  return how->maximize ? metric > plateau->best + margin : metric < plateau->best - margin;
}

sn_status sn_plateau_step(sn_plateau *plateau_handle, sn_optimizer *optimizer_handle, double metric) {
  if (!plateau_handle || !optimizer_handle)
    return optim_inherit_failure("plateau_step", plateau_handle ? "optimizer" : "plateau");
  plateau_object *plateau = sn_handle_object(PLATEAU, plateau_handle, "plateau_step");
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "plateau_step");
  if (!plateau || !optimizer) return SN_ERROR_ARGUMENT;
  bool better = improves(plateau, metric);
  if (better) plateau->best = metric;
  plateau->bad_epochs = better || plateau->cooldown_left > 0 ? 0 : plateau->bad_epochs + 1;
  if (plateau->cooldown_left > 0) plateau->cooldown_left--;
  if (plateau->bad_epochs <= (double)plateau->patience) return SN_OK;
  for (parameter_group *group = optimizer->groups; group < optimizer->groups + optimizer->group_count; group++) {
    double lower = fmax(group->learning_rate * plateau->settings.factor, plateau->settings.least_rate);
    if (group->learning_rate - lower > 1e-8) group->learning_rate = lower;
  }
  plateau->cooldown_left = (double)plateau->settings.cooldown;
  plateau->bad_epochs = 0;
  return SN_OK;
}

sn_dict *sn_plateau_state_dict(const sn_plateau *plateau_handle) {
  const plateau_object *plateau = sn_handle_object(PLATEAU, plateau_handle, "plateau_state_dict");
  sn_dict *state = plateau ? sn_dict_new() : NULL;
  if (state && optim_put_numbers(state, "best", &plateau->best, 1) == SN_OK &&
      optim_put_numbers(state, "num_bad_epochs", &plateau->bad_epochs, 1) == SN_OK &&
      optim_put_numbers(state, "cooldown_counter", &plateau->cooldown_left, 1) == SN_OK)
    return state;
  sn_dict_release(state);
  return NULL;
}

sn_status sn_plateau_load_state_dict(sn_plateau *plateau_handle, const sn_dict *state) {
  const char *call = "plateau_load_state_dict";
  plateau_object *plateau = sn_handle_object(PLATEAU, plateau_handle, call);
  if (!plateau || sn_handle_check("dict", state, call) != SN_OK) return SN_ERROR_ARGUMENT;
  plateau_object loaded = *plateau;
  sn_tensor *best = sn_dict_get(state, "best");
  sn_status status = sn_item(best, &loaded.best);
  sn_release(best);
  if (status == SN_OK && isnan(loaded.best)) status = sn_fail(SN_ERROR_ARGUMENT, "%s: best is NaN", call);
  if (status == SN_OK) status = optim_get_numbers(state, "num_bad_epochs", &loaded.bad_epochs, 1);
  if (status == SN_OK) status = optim_get_numbers(state, "cooldown_counter", &loaded.cooldown_left, 1);
  if (status == SN_OK) *plateau = loaded;
  return status;
}
