/* An optimizer's state dict: "steps" holds its step count and then each parameter's, "groups" each group's learning
 * rate and weight decay, and "PARAMETER.SLOT" the tensors of the parameters that have had a step. */
#include "optim/optim.h"

#include <stdlib.h>
#include <string.h>

static const double most_steps = 0x1p53; /* up to which f64 counts exactly */

static size_t step_numbers(const optimizer_object *optimizer) { return 1 + optimizer->count; }

static size_t group_numbers(const optimizer_object *optimizer) { return 2 * optimizer->group_count; }

/* The caller frees it. NULL if memory runs out. */
static char *slot_name(const optimizer_object *optimizer, const parameter *each, int slot) {
  const char *last = slot == SLOW_SLOT ? "slow" : optimizer->algorithm->moment_names[slot];
  size_t size = strlen(each->name) + strlen(last) + 2;
  char *name = optim_allocate(size, 1);
  if (name) (void)snprintf(name, size, "%s.%s", each->name, last);
  return name;
}

/* Gathered shards go to the host one by one: the device may have no room for them all. */
static sn_tensor *whole_slot(const optimizer_object *optimizer, const parameter *each, int slot) {
  if (!optimizer->sharded) return sn_detach(each->slots[slot]);
  sn_scope *scope = optim_plain_scope();
  sn_device *host = sn_device_open("cpu");
  sn_tensor *whole = parameter_from_shards(each, sn_all_gather(optimizer->ranks, each->slots[slot], 0));
  whole = sn_to_device(whole, host);
  sn_device_close(host);
  return sn_scope_return(scope, whole);
}

static sn_status put_state(const optimizer_object *optimizer, sn_dict *state, double *steps) {
  double *groups = steps + step_numbers(optimizer);
  steps[0] = (double)optimizer->steps;
  for (size_t i = 0; i < optimizer->count; i++) steps[1 + i] = (double)optimizer->parameters[i].steps;
  for (size_t i = 0; i < optimizer->group_count; i++) {
    groups[2 * i] = optimizer->groups[i].learning_rate;
    groups[2 * i + 1] = optimizer->groups[i].weight_decay;
  }
  sn_status status = sn_dict_set_metadata(state, "algorithm", optimizer->algorithm->name);
  if (status == SN_OK) status = optim_put_numbers(state, "steps", steps, step_numbers(optimizer));
  if (status == SN_OK) status = optim_put_numbers(state, "groups", groups, group_numbers(optimizer));
  for (const parameter *each = optimizer->parameters; each < optimizer->parameters + optimizer->count; each++)
    for (int slot = 0; status == SN_OK && each->steps > 0 && slot < SLOT_COUNT; slot++) {
      if (!each->slots[slot]) continue;
      char *name = slot_name(optimizer, each, slot);
      status = name ? sn_dict_set(state, name, whole_slot(optimizer, each, slot)) : SN_ERROR_MEMORY;
      free(name);
    }
  return status;
}

sn_dict *sn_optimizer_state_dict(const sn_optimizer *optimizer_handle) {
  const optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_state_dict");
  if (!optimizer || optimizer_follow_model(optimizer, "optimizer_state_dict") != SN_OK ||
      optimizer_settle_steps(optimizer, true) != SN_OK)
    return NULL;
  sn_scope *scope = sn_scope_begin();
  sn_dict *state = sn_dict_new();
  double *numbers = optim_allocate(step_numbers(optimizer) + group_numbers(optimizer), sizeof(double));
  if (!state || !numbers || put_state(optimizer, state, numbers) != SN_OK) {
    sn_dict_release(state);
    state = NULL;
  }
  free(numbers);
  sn_scope_end(scope);
  return state;
}

/* Adds to `holder` a buffer for each slot that a parameter with steps behind it has, and notes them in `slots`. */
static void expect_slots(const optimizer_object *optimizer, const parameter *each, const sn_dict *state,
                         sn_module *holder, sn_tensor **slots) {
  for (int slot = 0; slot < SLOT_COUNT; slot++) {
    if (slot == SLOW_SLOT ? !optimizer->lookahead_period : !optimizer->settings.uses[slot]) continue;
    char *name = slot_name(optimizer, each, slot);
    if (!name) sn_module_fail(holder, SN_ERROR_MEMORY, "%s", sn_last_error());
    /* Lookahead may have been turned on after the parameter's last step. */
    if (name && (slot != SLOW_SLOT || sn_dict_has(state, name))) {
      /* What is to be sharded stays where it is until then. */
      sn_device *device = optimizer->sharded && sn_dict_has(state, name) ? sn_device_of(sn_dict_get(state, name))
                                                                         : sn_device_of(each->variable);
      slots[slot] = sn_module_add_buffer(
          holder, name, sn_empty(device, sn_shape(each->variable), optim_working_dtype(each->variable)));
    }
    free(name);
  }
}

/* A kept variable for a slot that was loaded whole. A shard is copied, or it would hold on to the whole. */
static sn_tensor *kept_slot(const optimizer_object *optimizer, const parameter *each, sn_tensor *whole) {
  if (!optimizer->sharded) return sn_keep(sn_share(whole));
  sn_scope *scope = optim_plain_scope();
  sn_tensor *shard =
      sn_to_device(sn_mul_scalar(parameter_shard(optimizer, each, whole), 1), sn_device_of(each->variable));
  sn_tensor *slot = sn_keep(sn_state(shard));
  sn_scope_end(scope);
  return slot;
}

/* Loads the tensors into new variables by way of a module, which checks names and shapes. `slots` gets kept handles. */
static sn_status load_slots(const optimizer_object *optimizer, const sn_dict *state, const double *steps,
                            sn_tensor **slots) {
  sn_module *holder = sn_module_begin("Optimizer", NULL);
  sn_module_add_buffer(holder, "steps", sn_dict_get(state, "steps"));
  sn_module_add_buffer(holder, "groups", sn_dict_get(state, "groups"));
  for (size_t i = 0; i < optimizer->count; i++)
    if (steps[1 + i] > 0) expect_slots(optimizer, &optimizer->parameters[i], state, holder, &slots[i * SLOT_COUNT]);
  holder = sn_module_end(holder, NULL, 0);
  sn_status status = holder ? sn_module_load_state_dict(holder, state, NULL) : sn_last_status();
  for (size_t i = 0; i < optimizer->count * SLOT_COUNT; i++) {
    slots[i] =
        slots[i] && status == SN_OK ? kept_slot(optimizer, &optimizer->parameters[i / SLOT_COUNT], slots[i]) : NULL;
    if (slots[i]) status = sn_check(slots[i]);
  }
  sn_module_release(holder);
  return status;
}

/* Leaves the old slots in `slots`. */
static void take_state(optimizer_object *optimizer, const double *steps, const double *groups, sn_tensor **slots) {
  optimizer_forget_doubts(optimizer);
  optimizer->state_is_loaded = true;
  optimizer->steps = (int64_t)steps[0];
  for (size_t i = 0; i < optimizer->group_count; i++)
    optimizer->groups[i] = (parameter_group){groups[2 * i], groups[2 * i + 1]};
  for (size_t i = 0; i < optimizer->count; i++) {
    parameter *each = &optimizer->parameters[i];
    each->steps = (int64_t)steps[1 + i];
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
      sn_tensor *old = each->slots[slot];
      each->slots[slot] = slots[i * SLOT_COUNT + slot];
      slots[i * SLOT_COUNT + slot] = old;
    }
  }
}

static sn_status get_state(optimizer_object *optimizer, const sn_dict *state, double *steps, sn_tensor **slots) {
  const char *saved_by = sn_dict_metadata(state, "algorithm");
  if (saved_by && strcmp(saved_by, optimizer->algorithm->name) != 0)
    return sn_fail(SN_ERROR_ARGUMENT, "load_state_dict: the state is of %s, not of %s", saved_by,
                   optimizer->algorithm->name);
  double *groups = steps + step_numbers(optimizer);
  sn_status status = optim_get_numbers(state, "steps", steps, step_numbers(optimizer));
  if (status == SN_OK) status = optim_get_numbers(state, "groups", groups, group_numbers(optimizer));
  for (size_t i = 0; status == SN_OK && i < step_numbers(optimizer); i++)
    if (!optim_check_range("load_state_dict", "steps", steps[i], 0, most_steps)) status = SN_ERROR_ARGUMENT;
  if (status == SN_OK) status = load_slots(optimizer, state, steps, slots);
  if (status == SN_OK) take_state(optimizer, steps, groups, slots);
  return status;
}

sn_status sn_optimizer_load_state_dict(sn_optimizer *optimizer_handle, const sn_dict *state) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_load_state_dict");
  const char *call = "optimizer_load_state_dict";
  if (!optimizer || sn_handle_check("dict", state, call) != SN_OK) return SN_ERROR_ARGUMENT;
  if (optimizer_follow_model(optimizer, call) != SN_OK) return sn_last_status();
  double *numbers = optim_allocate(step_numbers(optimizer) + group_numbers(optimizer), sizeof(double));
  sn_tensor **slots = (sn_tensor **)optim_allocate(optimizer->count, SLOT_COUNT * sizeof(sn_tensor *));
  sn_status status = numbers && slots ? get_state(optimizer, state, numbers, slots) : SN_ERROR_MEMORY;
  for (size_t i = 0; slots && i < optimizer->count * SLOT_COUNT; i++) sn_release(slots[i]);
  free((void *)slots);
  free(numbers);
  return status;
}
