/* One step: records every new value, then assigns all or none. */
#include "optim/optim.h"

/* Takes over a new variable for a slot. */
static sn_status fill_slot(sn_tensor **slot, sn_tensor *value) {
  sn_tensor *state = sn_state(value);
  if (sn_check(state) != SN_OK) return sn_last_status();
  sn_release(*slot);
  *slot = sn_keep(state);
  return SN_OK;
}

sn_status parameter_make_moments(const sn_optimizer *optimizer, parameter *each) {
  sn_device *device = sn_device_of(each->variable);
  sn_dtype dtype = optim_working_dtype(each->variable);
  sn_status status = SN_OK;
  for (int slot = 0; status == SN_OK && slot < SLOT_COUNT; slot++) {
    sn_tensor *old = each->slots[slot];
    bool wanted = slot < MAX_MOMENTS && optimizer->settings.uses[slot];
    if (old ? sn_device_of(old) == device && sn_dtype_of(old) == dtype : !wanted) continue;
    sn_scope *scope = optim_plain_scope();
    status = fill_slot(&each->slots[slot], old ? sn_cast(sn_to_device(old, device), dtype)
                                               : sn_full(device, parameter_slot_shape(optimizer, each),
                                                         optimizer->settings.initial_moment, dtype));
    sn_scope_end(scope);
  }
  return status;
}

/* The run-time scalars of the parameters that have the same group, step number, device and dtype. */
typedef struct {
  const parameter *made_for;
  sn_tensor *scalars[MAX_SCALARS];
  sn_tensor *weight_decay; /* NULL if there is none; if decoupled, the factor on the weight */
} step_scalars;

enum { KEPT_SCALAR_SETS = 8 };

typedef struct {
  sn_optimizer *optimizer;
  hyperparameters settings;
  double schedule_factor;
  step_scalars sets[KEPT_SCALAR_SETS];
  size_t sets_made;
  size_t weight_count, assign_count; /* the assigns of weights come first */
} step;

static bool share_scalars(const parameter *a, const parameter *b) {
  return a->group == b->group && a->steps == b->steps && sn_device_of(a->variable) == sn_device_of(b->variable) &&
         optim_working_dtype(a->variable) == optim_working_dtype(b->variable);
}

static const step_scalars *scalars_for(step *now, const parameter *each) {
  for (size_t i = 0; i < now->sets_made && i < KEPT_SCALAR_SETS; i++)
    if (share_scalars(now->sets[i].made_for, each)) return &now->sets[i];
  step_scalars *set = &now->sets[now->sets_made++ % KEPT_SCALAR_SETS];
  *set = (step_scalars){.made_for = each};
  const algorithm *method = now->optimizer->algorithm;
  parameter_group group = now->optimizer->groups[each->group];
  double rate = group.learning_rate * now->schedule_factor, values[MAX_SCALARS];
  method->scalars(&now->settings, rate, (double)each->steps + 1, values);
  sn_device *device = sn_device_of(each->variable);
  sn_dtype dtype = optim_working_dtype(each->variable);
  for (int i = 0; i < method->scalar_count; i++) set->scalars[i] = sn_full(device, SN_SCALAR, values[i], dtype);
  double decay = now->settings.decoupled ? 1 - rate * group.weight_decay : group.weight_decay;
  if (group.weight_decay != 0) set->weight_decay = sn_full(device, SN_SCALAR, decay, dtype);
  return set;
}

static void plan_assign(step *now, size_t *count, sn_tensor *target, sn_tensor *value) {
  now->optimizer->targets[*count] = target;
  now->optimizer->values[(*count)++] = value;
}

static sn_tensor *look_ahead(step *now, parameter *each, sn_tensor *before, sn_tensor *fast) {
  const sn_optimizer *optimizer = now->optimizer;
  sn_tensor **slow = &each->slots[SLOW_SLOT];
  if (!*slow && fill_slot(slow, sn_detach(before)) != SN_OK) return sn_last_error_tensor();
  if ((optimizer->steps + 1) % optimizer->lookahead_period != 0) return fast;
  sn_tensor *merged = sn_lerp_scalar(*slow, fast, optimizer->lookahead_alpha);
  plan_assign(now, &now->assign_count, *slow, merged);
  return merged;
}

static void record_update(step *now, parameter *each) {
  const step_scalars *set = scalars_for(now, each);
  sn_tensor *before = optim_widened(parameter_shard(now->optimizer, each, each->variable)), *weight = before;
  sn_tensor *gradient = optim_widened(parameter_shard(now->optimizer, each, sn_grad(each->variable)));
  if (set->weight_decay && now->settings.decoupled) weight = sn_mul(weight, set->weight_decay);
  if (set->weight_decay && !now->settings.decoupled) gradient = sn_add(gradient, sn_mul(weight, set->weight_decay));
  sn_tensor *moments[MAX_MOMENTS] = {each->slots[0], each->slots[1], each->slots[2]};
  weight = sn_sub(weight, now->optimizer->algorithm->update(&now->settings, set->scalars, gradient, moments));
  if (now->optimizer->lookahead_period) weight = look_ahead(now, each, before, weight);
  sn_dtype dtype = sn_dtype_of(each->variable);
  plan_assign(now, &now->weight_count, each->variable, sn_dtype_of(weight) == dtype ? weight : sn_cast(weight, dtype));
  for (int slot = 0; slot < MAX_MOMENTS; slot++)
    if (each->slots[slot]) plan_assign(now, &now->assign_count, each->slots[slot], moments[slot]);
}

static sn_status record_updates(step *now) {
  sn_optimizer *optimizer = now->optimizer;
  if (optimizer->schedule) {
    now->schedule_factor = sn_schedule_factor(optimizer->schedule, optimizer->steps);
    if (!optim_check_range("optimizer_step", "the schedule's factor", now->schedule_factor, 0, INFINITY))
      return SN_ERROR_ARGUMENT;
    double momentum = schedule_momentum(optimizer->schedule, optimizer->steps);
    if (optimizer->algorithm->has_momentum && !isnan(momentum)) now->settings.momentum = momentum;
  }
  for (size_t i = 0; i < optimizer->count; i++) now->assign_count += sn_has_grad(optimizer->parameters[i].variable);
  for (size_t i = 0; i < optimizer->count; i++) {
    if (!sn_has_grad(optimizer->parameters[i].variable)) continue;
    sn_status status = parameter_make_moments(optimizer, &optimizer->parameters[i]);
    if (status != SN_OK) return status;
    record_update(now, &optimizer->parameters[i]);
  }
  return SN_OK;
}

static sn_status apply_updates(sn_optimizer *optimizer) {
  sn_status status = optimizer_ensure_averaged(optimizer);
  if (status != SN_OK) return status;
  step now = {.optimizer = optimizer, .settings = optimizer->settings, .schedule_factor = 1};
  status = record_updates(&now);
  if (optimizer->ranks) return optimizer_apply_in_step(optimizer, status, now.weight_count, now.assign_count);
  return status == SN_OK ? sn_apply_step(optimizer->targets, optimizer->values, now.assign_count) : status;
}

static void clear_gradients(sn_optimizer *optimizer, bool stepped) {
  for (size_t i = 0; i < optimizer->count; i++) {
    parameter *each = &optimizer->parameters[i];
    if (!sn_has_grad(each->variable)) continue;
    each->steps += stepped;
    sn_zero_grad(each->variable);
  }
  optimizer->steps += stepped;
  sn_release(optimizer->all_finite);
  sn_release(optimizer->refusal);
  optimizer->all_finite = optimizer->refusal = NULL;
  optimizer->averaged = false;
}

sn_status sn_optimizer_step(sn_optimizer *optimizer) {
  if (!optim_check_present("optimizer_step", "optimizer", optimizer)) return SN_ERROR_ARGUMENT;
  sn_scope *scope = optim_plain_scope();
  sn_status status = apply_updates(optimizer);
  /* Before the scope ends, which may submit the step: a gradient that is still held would have to be stored. */
  clear_gradients(optimizer, status == SN_OK);
  sn_scope_end(scope);
  return status;
}

sn_status sn_optimizer_zero_grad(sn_optimizer *optimizer) {
  if (!optim_check_present("optimizer_zero_grad", "optimizer", optimizer)) return SN_ERROR_ARGUMENT;
  clear_gradients(optimizer, false);
  return SN_OK;
}
