/* The moving average of a model's parameters. */
#include "optim/optim.h"

#include <stdlib.h>

struct sn_ema {
  sn_module *holder;     /* the averages, as buffers under their parameters' names */
  sn_tensor **variables; /* the parameters, kept, and then their averages, borrowed */
  sn_tensor **values;
  size_t count;
  double decay;
};

static sn_status start_averages(sn_ema *ema, const sn_dict *parameters) {
  size_t count = sn_dict_count(parameters);
  ema->variables = (sn_tensor **)optim_allocate(2 * count, sizeof(sn_tensor *));
  ema->values = (sn_tensor **)optim_allocate(2 * count, sizeof(sn_tensor *));
  if (!ema->variables || !ema->values) return SN_ERROR_MEMORY;
  ema->count = count;
  sn_module *holder = sn_module_begin("EMA", NULL);
  for (size_t i = 0; i < count; i++) {
    const char *name = sn_dict_name(parameters, i);
    ema->variables[i] = sn_keep(sn_dict_get(parameters, name));
    sn_tensor *start = sn_detach(ema->variables[i]);
    ema->variables[count + i] =
        sn_module_add_buffer(holder, name, sn_dtype_is_float(sn_dtype_of(start)) ? optim_widened(start) : start);
  }
  ema->holder = sn_module_end(holder, NULL, 0);
  return ema->holder ? sn_eval(ema->variables, 2 * count) : sn_last_status();
}

sn_ema *sn_ema_new(const sn_module *model, double decay) {
  if (!model) optim_inherit_failure("ema_new", "module");
  if (!model || !optim_check_range("ema_new", "the decay", decay, 0, 1)) return NULL;
  sn_dict *parameters = sn_module_parameters(model, NULL);
  sn_ema *ema = parameters ? optim_allocate(1, sizeof *ema) : NULL;
  if (ema) ema->decay = decay;
  if (ema && start_averages(ema, parameters) != SN_OK) {
    sn_ema_release(ema);
    ema = NULL;
  }
  sn_dict_release(parameters);
  return ema;
}

void sn_ema_release(sn_ema *ema) {
  if (!ema) return;
  for (size_t i = 0; i < ema->count; i++) sn_release(ema->variables[i]);
  sn_module_release(ema->holder);
  free((void *)ema->variables);
  free((void *)ema->values);
  free(ema);
}

/* Assigns the values from `first` on, unless one of them is an error. */
static sn_status assign_from(sn_ema *ema, size_t first) {
  sn_status status = SN_OK;
  for (size_t i = first; status == SN_OK && i < 2 * ema->count; i++) status = sn_check(ema->values[i]);
  for (size_t i = first; status == SN_OK && i < 2 * ema->count; i++)
    status = sn_assign(ema->variables[i], ema->values[i]);
  return status;
}

sn_status sn_ema_update(sn_ema *ema) {
  if (!optim_check_present("ema_update", "average", ema)) return SN_ERROR_ARGUMENT;
  sn_scope *scope = optim_plain_scope();
  for (size_t i = 0; i < ema->count; i++) {
    sn_tensor *now = ema->variables[i], *average = ema->variables[ema->count + i];
    ema->values[ema->count + i] =
        sn_dtype_is_float(sn_dtype_of(now))
            ? sn_add(average, sn_mul_scalar(sn_sub(optim_widened(now), average), 1 - ema->decay))
            : sn_detach(now);
  }
  sn_status status = assign_from(ema, ema->count);
  sn_scope_end(scope);
  return status;
}

sn_status sn_ema_swap(sn_ema *ema) {
  if (!optim_check_present("ema_swap", "average", ema)) return SN_ERROR_ARGUMENT;
  sn_scope *scope = optim_plain_scope();
  for (size_t i = 0; i < 2 * ema->count; i++) {
    sn_tensor *other = ema->variables[i < ema->count ? i + ema->count : i - ema->count];
    ema->values[i] = sn_cast(sn_detach(other), sn_dtype_of(ema->variables[i]));
  }
  sn_status status = assign_from(ema, 0);
  sn_scope_end(scope);
  return status;
}

sn_dict *sn_ema_state_dict(const sn_ema *ema) {
  return optim_check_present("ema_state_dict", "average", ema) ? sn_module_state_dict(ema->holder) : NULL;
}

sn_status sn_ema_load_state_dict(sn_ema *ema, const sn_dict *state) {
  if (!optim_check_present("ema_load_state_dict", "average", ema)) return SN_ERROR_ARGUMENT;
  return sn_module_load_state_dict(ema->holder, state, NULL);
}
