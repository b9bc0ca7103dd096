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

sn_status parameter_make_moments(const optimizer_object *optimizer, parameter *each) {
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

/* What the schedule sets for one step. */
typedef struct {
  double factor, momentum;
} scheduled;

typedef struct {
  optimizer_object *optimizer;
  sn_tensor *last_lost; /* NULL unless the last step is in doubt */
  scheduled if_kept, if_lost;
  step_scalars sets[KEPT_SCALAR_SETS];
  size_t sets_made;
  size_t weight_count, assign_count; /* the assigns of weights come first */
} step;

static bool share_scalars(const step *now, const parameter *a, const parameter *b) {
  return a->group == b->group && a->steps == b->steps && sn_device_of(a->variable) == sn_device_of(b->variable) &&
         optim_working_dtype(a->variable) == optim_working_dtype(b->variable) &&
         (!now->last_lost || a->took_part[LAST_STEP] == b->took_part[LAST_STEP]);
}

static step_scalars scalars_after(const step *now, const parameter *each, int64_t steps, scheduled point) {
  step_scalars set = {.made_for = each};
  const algorithm *method = now->optimizer->algorithm;
  parameter_group group = now->optimizer->groups[each->group];
  hyperparameters settings = now->optimizer->settings;
  settings.momentum = point.momentum;
  double rate = group.learning_rate * point.factor, values[MAX_SCALARS];
  method->scalars(&settings, rate, (double)steps + 1, values);
  sn_device *device = sn_device_of(each->variable);
  sn_dtype dtype = optim_working_dtype(each->variable);
  for (int i = 0; i < method->scalar_count; i++) set.scalars[i] = sn_full(device, SN_SCALAR, values[i], dtype);
  double decay = settings.decoupled ? 1 - rate * group.weight_decay : group.weight_decay;
  if (group.weight_decay != 0) set.weight_decay = sn_full(device, SN_SCALAR, decay, dtype);
  return set;
}

static const step_scalars *scalars_for(step *now, const parameter *each) {
  for (size_t i = 0; i < now->sets_made && i < KEPT_SCALAR_SETS; i++)
    if (share_scalars(now, now->sets[i].made_for, each)) return &now->sets[i];
  step_scalars *set = &now->sets[now->sets_made++ % KEPT_SCALAR_SETS];
  *set = scalars_after(now, each, each->steps, now->if_kept);
  if (!now->last_lost) return set;
  step_scalars again = scalars_after(now, each, each->steps - each->took_part[LAST_STEP], now->if_lost);
  for (int i = 0; i < now->optimizer->algorithm->scalar_count; i++)
    set->scalars[i] = sn_where(now->last_lost, again.scalars[i], set->scalars[i]);
  if (set->weight_decay) set->weight_decay = sn_where(now->last_lost, again.weight_decay, set->weight_decay);
  return set;
}

static void plan_assign(step *now, size_t *count, sn_tensor *target, sn_tensor *value) {
  now->optimizer->targets[*count] = target;
  now->optimizer->values[(*count)++] = value;
}

static sn_tensor *look_ahead(step *now, parameter *each, sn_tensor *before, sn_tensor *fast) {
  const optimizer_object *optimizer = now->optimizer;
  sn_tensor **slow = &each->slots[SLOW_SLOT];
  if (!*slow && fill_slot(slow, sn_detach(before)) != SN_OK) return sn_last_error_tensor();
  if ((optimizer->steps + 1) % optimizer->lookahead_period != 0) return fast;
  sn_tensor *merged = sn_lerp_scalar(*slow, fast, optimizer->lookahead_alpha);
  plan_assign(now, &now->assign_count, *slow, merged);
  return merged;
}

/* The part of a parameter that a step works on. */
typedef struct {
  sn_tensor *rows; /* the indices of a sparse gradient; NULL for all of it, or this rank's shard */
  sn_tensor *gradient;
  sn_tensor *touched; /* NULL unless the rule is lazy: where the row has a gradient */
} portion;

static sn_tensor *rows_with_gradient(sn_tensor *gradient) {
  sn_dims others = SN_SCALAR;
  for (int axis = 1; axis < sn_rank(gradient); axis++) others.at[others.count++] = axis;
  sn_tensor *nonzero = sn_not_equal_scalar(gradient, 0);
  return others.count ? sn_expand(sn_any(nonzero, others, true), sn_shape(gradient)) : nonzero;
}

static portion portion_of(const optimizer_object *optimizer, const parameter *each, const step_scalars *set) {
  const hyperparameters *settings = &optimizer->settings;
  bool others_stay = (settings->lazy || (settings->rests && !set->weight_decay)) && !optimizer->lookahead_period;
  portion part = {0};
  sn_tensor *gradient = others_stay && !optimizer->ranks && sn_has_sparse_grad(each->variable)
                            ? sn_sparse_grad(each->variable, &part.rows)
                            : sn_grad(each->variable);
  part.gradient = optim_widened(parameter_shard(optimizer, each, gradient));
  if (settings->lazy) part.touched = parameter_shard(optimizer, each, rows_with_gradient(gradient));
  return part;
}

/* `whole` is optional. */
static sn_tensor *taken_from(const portion *part, sn_tensor *whole) {
  return whole && part->rows ? sn_index_select(whole, 0, part->rows) : whole;
}

static sn_tensor *where_touched(const portion *part, sn_tensor *fresh, sn_tensor *before) {
  return part->touched ? sn_where(part->touched, fresh, before) : fresh;
}

/* Where a row comes twice, both write the same values. */
static void plan_write(step *now, size_t *count, const portion *part, sn_tensor *target, sn_tensor *value) {
  if (sn_dtype_of(value) != sn_dtype_of(target)) value = sn_cast(value, sn_dtype_of(target));
  plan_assign(now, count, target, part->rows ? sn_index_assign(target, 0, part->rows, value) : value);
}

static void record_update(step *now, parameter *each) {
  const step_scalars *set = scalars_for(now, each);
  portion part = portion_of(now->optimizer, each, set);
  sn_tensor *before = optim_widened(taken_from(&part, parameter_shard(now->optimizer, each, each->variable)));
  sn_tensor *weight = before, *gradient = part.gradient, *old_moments[MAX_MOMENTS], *moments[MAX_MOMENTS];
  const hyperparameters *settings = &now->optimizer->settings;
  if (set->weight_decay && settings->decoupled) weight = sn_mul(weight, set->weight_decay);
  if (set->weight_decay && !settings->decoupled) gradient = sn_add(gradient, sn_mul(weight, set->weight_decay));
  for (int slot = 0; slot < MAX_MOMENTS; slot++)
    moments[slot] = old_moments[slot] = taken_from(&part, each->slots[slot]);
  weight = sn_sub(weight, now->optimizer->algorithm->update(settings, set->scalars, gradient, moments));
  weight = where_touched(&part, weight, before);
  if (now->optimizer->lookahead_period) weight = look_ahead(now, each, before, weight);
  plan_write(now, &now->weight_count, &part, each->variable, weight);
  for (int slot = 0; slot < MAX_MOMENTS; slot++)
    if (each->slots[slot])
      plan_write(now, &now->assign_count, &part, each->slots[slot],
                 where_touched(&part, moments[slot], old_moments[slot]));
}

static bool follow_schedule(const optimizer_object *optimizer, int64_t steps, scheduled *point) {
  *point = (scheduled){1, optimizer->settings.momentum};
  if (!optimizer->schedule) return true;
  point->factor = sn_schedule_factor(optimizer->schedule, steps);
  double momentum = schedule_momentum(optimizer->schedule, steps);
  if (optimizer->algorithm->has_momentum && !isnan(momentum)) point->momentum = momentum;
  return optim_check_range("optimizer_step", "the schedule's factor", point->factor, 0, INFINITY);
}

static sn_status record_updates(step *now) {
  optimizer_object *optimizer = now->optimizer;
  if (optimizer_follow_model(optimizer, "optimizer_step") != SN_OK || optimizer_settle_for_step(optimizer) != SN_OK)
    return sn_last_status();
  optimizer->state_is_loaded = false;
  now->last_lost = optimizer->doubtful[LAST_STEP].lost;
  if ((now->last_lost && !follow_schedule(optimizer, optimizer->steps - 1, &now->if_lost)) ||
      !follow_schedule(optimizer, optimizer->steps, &now->if_kept))
    return SN_ERROR_ARGUMENT;
  for (size_t i = 0; i < optimizer->count; i++) now->assign_count += sn_has_grad(optimizer->parameters[i].variable);
  for (size_t i = 0; i < optimizer->count; i++) {
    if (!sn_has_grad(optimizer->parameters[i].variable)) continue;
    sn_status status = parameter_make_moments(optimizer, &optimizer->parameters[i]);
    if (status != SN_OK) return status;
    record_update(now, &optimizer->parameters[i]);
  }
  return SN_OK;
}

static sn_status apply_updates(optimizer_object *optimizer, bool *taken) {
  sn_status status = optimizer_ensure_averaged(optimizer);
  if (status != SN_OK) return status;
  step now = {.optimizer = optimizer};
  status = record_updates(&now);
  bool recorded = status == SN_OK;
  if (optimizer->ranks)
    status = optimizer_apply_in_step(optimizer, status, now.weight_count, now.assign_count);
  else if (recorded)
    status = sn_apply_step(optimizer->targets, optimizer->values, now.assign_count);
  sn_tensor *lost = NULL;
  *taken = recorded && sn_step_was_taken(&lost);
  if (lost && sn_check(lost) != SN_OK) status = sn_last_status(), lost = NULL;
  if (*taken) optimizer_count_step(optimizer, lost);
  return status;
}

static void clear_gradients(optimizer_object *optimizer) {
  for (size_t i = 0; i < optimizer->count; i++)
    if (sn_has_grad(optimizer->parameters[i].variable)) sn_zero_grad(optimizer->parameters[i].variable);
  sn_release(optimizer->all_finite);
  sn_release(optimizer->refusal);
  optimizer->all_finite = optimizer->refusal = NULL;
  optimizer->averaged = false;
}

sn_status optimizer_step(optimizer_object *optimizer, bool *taken) {
  *taken = false;
  sn_scope *scope = optim_plain_scope();
  sn_status status = apply_updates(optimizer, taken);
  /* Before the scope ends, which may submit the step: a gradient that is still held would have to be stored. */
  clear_gradients(optimizer);
  sn_scope_end(scope);
  return status;
}

sn_status sn_optimizer_step(sn_optimizer *optimizer_handle) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_step");
  if (!optimizer) return SN_ERROR_ARGUMENT;
  return optimizer_step(optimizer, &(bool){false});
}

sn_status sn_optimizer_zero_grad(sn_optimizer *optimizer_handle) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_zero_grad");
  if (!optimizer) return SN_ERROR_ARGUMENT;
  clear_gradients(optimizer);
  return SN_OK;
}
