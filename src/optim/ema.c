/* The moving average of a model's parameters. */
#include "optim/optim.h"

#include <stdlib.h>

typedef struct {
  sn_tensor *variable;
  sn_tensor *average;   /* borrowed from the holder */
  sn_tensor *set_aside; /* the variable's own value, while it stands for the average */
  sn_tensor *next;      /* within a call, the value about to be assigned */
} averaged;

static const char EMA[] = "average";

typedef struct {
  sn_module *selection; /* of all the parameters, to learn of changes to the model */
  sn_module *holder;    /* the averages, as buffers under their parameters' names */
  averaged *items;
  size_t count;
  double decay;
  bool swapped;
  bool restarts; /* the averages are to start again from the parameters */
  bool started;  /* it has been updated or loaded */
} ema_object;

static bool is_float(const sn_tensor *x) { return sn_dtype_is_float(sn_dtype_of(x)); }

static sn_status start_averages(ema_object *ema, const sn_dict *parameters) {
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

static void drop_set_aside(ema_object *ema) {
  for (size_t i = 0; i < ema->count; i++) {
    sn_release(ema->items[i].set_aside);
    ema->items[i].set_aside = NULL;
  }
}

static void free_ema(ema_object *ema) {
  if (!ema) return;
  drop_set_aside(ema);
  for (size_t i = 0; i < ema->count; i++) sn_release(ema->items[i].variable);
  sn_module_release(ema->holder);
  sn_module_release(ema->selection);
  free(ema->items);
  free(ema);
}

sn_ema *sn_ema_new(const sn_module *model, double decay) {
  if (!model) optim_inherit_failure("ema_new", "module");
  if (!model || !optim_check_range("ema_new", "the decay", decay, 0, 1)) return NULL;
  sn_dict *parameters = sn_module_parameters(model, NULL);
  ema_object *ema = parameters ? optim_allocate(1, sizeof *ema) : NULL;
  if (ema) ema->decay = decay;
  bool ready = ema && (ema->selection = sn_module_select(model, NULL)) && start_averages(ema, parameters) == SN_OK;
  sn_ema *handle = ready ? sn_handle_new(EMA, ema) : NULL;
  if (!handle) free_ema(ema);
  sn_dict_release(parameters);
  return handle;
}

void sn_ema_release(sn_ema *ema) { free_ema(sn_handle_end(EMA, ema, "ema_release")); }

static sn_tensor *converted(sn_tensor *x, const sn_tensor *variable, sn_dtype dtype) {
  return sn_cast(sn_to_device(x, sn_device_of(variable)), dtype);
}

/* The averages go where their parameters have gone. Until they are first updated, they also take loaded weights. */
static sn_status move_averages(ema_object *ema) {
  sn_scope *scope = optim_plain_scope();
  sn_status status = SN_OK;
  for (averaged *item = ema->items; status == SN_OK && item < ema->items + ema->count; item++) {
    sn_tensor *variable = item->variable;
    sn_dtype dtype = is_float(variable) ? optim_working_dtype(variable) : sn_dtype_of(variable);
    if (ema->restarts || sn_device_of(item->average) != sn_device_of(variable) || sn_dtype_of(item->average) != dtype)
      status = sn_variable_reset(item->average, converted(ema->restarts ? variable : item->average, variable, dtype));
  }
  sn_scope_end(scope);
  if (status == SN_OK) ema->restarts = false;
  return status;
}

/* The average behind a handle, once it has caught up with its model. NULL with the error set. */
static ema_object *current(const sn_ema *handle, const char *call) {
  ema_object *ema = sn_handle_object(EMA, handle, call);
  bool loaded = false;
  if (!ema || sn_module_check_source(ema->selection, call, &loaded) != SN_OK) return NULL;
  ema->restarts |= loaded && !ema->started;
  if (!loaded || !ema->swapped) return move_averages(ema) == SN_OK ? ema : NULL;
  ema->swapped = false;
  drop_set_aside(ema);
  sn_fail(SN_ERROR_ARGUMENT, "%s: weights were loaded while the model held the averages; it keeps those as its own",
          call);
  return NULL;
}

/* Assigns the next values to the averages or to the variables, unless one of them is an error. */
static sn_status assign_next(ema_object *ema, bool to_averages) {
  sn_status status = SN_OK;
  for (size_t i = 0; status == SN_OK && i < ema->count; i++) status = sn_check(ema->items[i].next);
  for (size_t i = 0; status == SN_OK && i < ema->count; i++)
    status = sn_assign(to_averages ? ema->items[i].average : ema->items[i].variable, ema->items[i].next);
  return status;
}

sn_status sn_ema_update(sn_ema *ema_handle) {
  ema_object *ema = current(ema_handle, "ema_update");
  if (!ema) return sn_last_status();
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
  ema->started |= status == SN_OK;
  sn_scope_end(scope);
  return status;
}

/* The averages themselves stay, since a parameter in half precision would round them. */
sn_status sn_ema_swap(sn_ema *ema_handle) {
  ema_object *ema = current(ema_handle, "ema_swap");
  if (!ema) return sn_last_status();
  sn_scope *scope = optim_plain_scope();
  for (averaged *item = ema->items; item < ema->items + ema->count; item++) {
    if (!ema->swapped) item->set_aside = sn_keep(sn_detach(item->variable));
    bool restore = ema->swapped || sn_check(item->set_aside) != SN_OK;
    item->next = restore ? converted(item->set_aside, item->variable, sn_dtype_of(item->variable))
                         : sn_cast(item->average, sn_dtype_of(item->variable));
  }
  sn_status status = assign_next(ema, false);
  if (status == SN_OK) ema->swapped = !ema->swapped;
  if (!ema->swapped) drop_set_aside(ema);
  sn_scope_end(scope);
  return status;
}

sn_dict *sn_ema_state_dict(const sn_ema *ema_handle) {
  const ema_object *ema = current(ema_handle, "ema_state_dict");
  return ema ? sn_module_state_dict(ema->holder) : NULL;
}

sn_status sn_ema_load_state_dict(sn_ema *ema_handle, const sn_dict *state) {
  ema_object *ema = current(ema_handle, "ema_load_state_dict");
  if (!ema) return sn_last_status();
  sn_status status = sn_module_load_state_dict(ema->holder, state, NULL);
  ema->started |= status == SN_OK;
  return status;
}
