/* The moving average of a model's parameters. */
#include "optim/optim.h"

#include <stdlib.h>

typedef struct {
  sn_tensor *variable;
  sn_tensor *average;   /* borrowed from the holder */
  sn_tensor *set_aside; /* the variable's own value, while it stands for the average */
  sn_tensor *next;      /* within a call, the value about to be assigned */
} averaged;

struct sn_ema {
  sn_module *holder; /* the averages, as buffers under their parameters' names */
  averaged *items;
  size_t count;
  double decay;
  bool swapped;
};

static bool is_float(const sn_tensor *x) { return sn_dtype_is_float(sn_dtype_of(x)); }

static sn_status start_averages(sn_ema *ema, const sn_dict *parameters) {
  ema->items = optim_allocate(sn_dict_count(parameters), sizeof *ema->items);
  if (!ema->items) return SN_ERROR_MEMORY;
  ema->count = sn_dict_count(parameters);
  sn_module *holder = sn_module_begin("EMA", NULL);
  for (size_t i = 0; i < ema->count; i++) {
    const char *name = sn_dict_name(parameters, i);
    averaged *item = &ema->items[i];
    item->variable = sn_keep(sn_dict_get(parameters, name));
    sn_tensor *start = sn_detach(item->variable);
    item->average = sn_module_add_buffer(holder, name, is_float(start) ? optim_widened(start) : start);
  }
  ema->holder = sn_module_end(holder, NULL, 0);
  sn_status status = ema->holder ? SN_OK : sn_last_status();
  for (size_t i = 0; status == SN_OK && i < ema->count; i++) status = sn_eval(&ema->items[i].average, 1);
  return status;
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

static void drop_set_aside(sn_ema *ema) {
  for (size_t i = 0; i < ema->count; i++) {
    sn_release(ema->items[i].set_aside);
    ema->items[i].set_aside = NULL;
  }
}

void sn_ema_release(sn_ema *ema) {
  if (!ema) return;
  drop_set_aside(ema);
  for (size_t i = 0; i < ema->count; i++) sn_release(ema->items[i].variable);
  sn_module_release(ema->holder);
  free(ema->items);
  free(ema);
}

/* Assigns the next values to the averages or to the variables, unless one of them is an error. */
static sn_status assign_next(sn_ema *ema, bool to_averages) {
  sn_status status = SN_OK;
  for (size_t i = 0; status == SN_OK && i < ema->count; i++) status = sn_check(ema->items[i].next);
  for (size_t i = 0; status == SN_OK && i < ema->count; i++)
    status = sn_assign(to_averages ? ema->items[i].average : ema->items[i].variable, ema->items[i].next);
  return status;
}

sn_status sn_ema_update(sn_ema *ema) {
  if (!optim_check_present("ema_update", "average", ema)) return SN_ERROR_ARGUMENT;
  if (ema->swapped) return sn_fail(SN_ERROR_ARGUMENT, "ema_update: the model holds the averages: swap them back first");
  sn_scope *scope = optim_plain_scope();
  sn_tensor *lost = NULL;
  sn_step_was_taken(&lost);
  for (averaged *item = ema->items; item < ema->items + ema->count; item++) {
    sn_tensor *now = item->variable, *average = item->average;
    item->next =
        is_float(now) ? sn_add(average, sn_mul_scalar(sn_sub(optim_widened(now), average), 1 - ema->decay)) : now;
    if (lost && (sn_check(lost) != SN_OK || sn_device_of(lost) == sn_device_of(average)))
      item->next = sn_where(lost, average, item->next);
  }
  sn_status status = assign_next(ema, true);
  sn_scope_end(scope);
  return status;
}

/* The averages themselves stay, since a parameter in half precision would round them. */
sn_status sn_ema_swap(sn_ema *ema) {
  if (!optim_check_present("ema_swap", "average", ema)) return SN_ERROR_ARGUMENT;
  sn_scope *scope = optim_plain_scope();
  for (averaged *item = ema->items; item < ema->items + ema->count; item++) {
    if (!ema->swapped) item->set_aside = sn_keep(sn_detach(item->variable));
    bool restore = ema->swapped || sn_check(item->set_aside) != SN_OK;
    item->next = restore ? item->set_aside : sn_cast(item->average, sn_dtype_of(item->variable));
  }
  sn_status status = assign_next(ema, false);
  if (status == SN_OK) ema->swapped = !ema->swapped;
  if (!ema->swapped) drop_set_aside(ema);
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
