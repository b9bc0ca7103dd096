/* An optimizer's life and settings. */
#include "optim/optim.h"

#include <stdlib.h>

static const char OPTIMIZER[] = "optimizer";

optimizer_object *optimizer_of(const sn_optimizer *handle, const char *call) {
  return sn_handle_object(OPTIMIZER, handle, call);
}

static bool check_group(const char *call, double learning_rate, double weight_decay) {
  return optim_check_range(call, "the learning rate", learning_rate, 0, INFINITY) &&
         optim_check_range(call, "the weight decay", weight_decay, 0, INFINITY);
}

static sn_status take_parameters(optimizer_object *optimizer, const sn_module *model) {
  const char *call = optimizer->algorithm->name;
  if (!(optimizer->selection = sn_module_select(model, NULL)) ||
      !(optimizer->named = sn_module_parameters(model, NULL)))
    return sn_last_status();
  size_t count = sn_dict_count(optimizer->named);
  if (count == 0) return sn_fail(SN_ERROR_ARGUMENT, "%s: %s has no parameters", call, sn_module_kind(model));
  optimizer->parameters = optim_allocate(count, sizeof(parameter));
  optimizer->targets = (sn_tensor **)optim_allocate(count, (1 + SLOT_COUNT) * sizeof(sn_tensor *));
  optimizer->values = (sn_tensor **)optim_allocate(count, (1 + SLOT_COUNT) * sizeof(sn_tensor *));
  if (!optimizer->parameters || !optimizer->targets || !optimizer->values) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < count; i++) {
    parameter *next = &optimizer->parameters[optimizer->count++];
    next->name = sn_dict_name(optimizer->named, i);
    next->variable = sn_keep(sn_dict_get(optimizer->named, next->name));
    if (sn_check(next->variable) != SN_OK) return sn_last_status();
    if (optimizer->algorithm->needs_matrices && sn_rank(next->variable) != 2)
      return sn_fail(SN_ERROR_SHAPE, "%s: takes only matrices, but %s has rank %d; choose with sn_module_select", call,
                     next->name, sn_rank(next->variable));
  }
  return SN_OK;
}

sn_status optimizer_prepare(optimizer_object *optimizer) {
  size_t count = 0;
  for (size_t i = 0; i < optimizer->count; i++) {
    parameter *each = &optimizer->parameters[i];
    optimizer->targets[count++] = each->variable;
    if (!sn_requires_grad(each->variable)) continue;
    sn_status status = parameter_make_moments(optimizer, each);
    if (status != SN_OK) return status;
    for (int slot = 0; slot < MAX_MOMENTS; slot++)
      if (each->slots[slot]) optimizer->targets[count++] = each->slots[slot];
  }
  return sn_eval(optimizer->targets, count);
}

/* Lookahead's slow weights would pull loaded weights back towards the old ones, so they start anew. */
sn_status optimizer_follow_model(const optimizer_object *optimizer, const char *call) {
  optimizer_object *own = (optimizer_object *)optimizer;
  bool loaded = false;
  sn_status status = sn_module_check_source(own->selection, call, &loaded);
  for (size_t i = 0; loaded && !own->state_is_loaded && i < own->count; i++) {
    sn_release(own->parameters[i].slots[SLOW_SLOT]);
    own->parameters[i].slots[SLOW_SLOT] = NULL;
  }
  if (loaded) own->state_is_loaded = false;
  return status;
}

static void free_optimizer(optimizer_object *optimizer) {
  if (!optimizer) return;
  for (size_t i = 0; i < optimizer->count; i++) {
    sn_release(optimizer->parameters[i].variable);
    for (int slot = 0; slot < SLOT_COUNT; slot++) sn_release(optimizer->parameters[i].slots[slot]);
  }
  sn_release(optimizer->all_finite);
  sn_release(optimizer->refusal);
  sn_release(optimizer->late_error);
  sn_release(optimizer->agreed_error);
  optimizer_forget_doubts(optimizer);
  sn_release(optimizer->out_of_step);
  schedule_let_go(optimizer->schedule);
  sn_dict_release(optimizer->named);
  sn_module_release(optimizer->selection);
  free(optimizer->parameters);
  free(optimizer->groups);
  free((void *)optimizer->targets);
  free((void *)optimizer->values);
  free(optimizer);
}

sn_optimizer *optimizer_new(const sn_module *model, double learning_rate, double weight_decay, const algorithm *method,
                            hyperparameters settings) {
  if (!check_group(method->name, learning_rate, weight_decay)) return NULL;
  optimizer_object *optimizer = optim_allocate(1, sizeof *optimizer);
  if (!optimizer) return NULL;
  optimizer->algorithm = method;
  optimizer->settings = settings;
  optimizer->groups = optim_allocate(1, sizeof(parameter_group));
  bool ready = optimizer->groups && take_parameters(optimizer, model) == SN_OK && optimizer_prepare(optimizer) == SN_OK;
  if (ready) optimizer->groups[optimizer->group_count++] = (parameter_group){learning_rate, weight_decay};
  sn_optimizer *handle = ready ? sn_handle_new(OPTIMIZER, optimizer) : NULL;
  if (!handle) free_optimizer(optimizer);
  return handle;
}

void sn_optimizer_release(sn_optimizer *optimizer) {
  free_optimizer(sn_handle_end(OPTIMIZER, optimizer, "optimizer_release"));
}

int64_t sn_optimizer_step_count(const sn_optimizer *optimizer_handle) {
  const optimizer_object *optimizer = optimizer_handle ? optimizer_of(optimizer_handle, "optimizer_step_count") : NULL;
  if (!optimizer) return 0;
  (void)optimizer_settle_steps(optimizer, true);
  return optimizer->steps;
}

sn_status sn_optimizer_add_group(sn_optimizer *optimizer_handle, const sn_selection *selection, double learning_rate,
                                 double weight_decay) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_add_group");
  const char *call = "optimizer_add_group";
  if (!optimizer || !check_group(call, learning_rate, weight_decay)) return SN_ERROR_ARGUMENT;
  parameter_group *groups = realloc(optimizer->groups, (optimizer->group_count + 1) * sizeof *groups);
  if (!groups) return sn_fail(SN_ERROR_MEMORY, "%s: out of memory", call);
  optimizer->groups = groups;
  sn_dict *chosen = sn_module_parameters(optimizer->selection, selection);
  if (!chosen) return sn_last_status();
  for (size_t i = 0; i < optimizer->count; i++)
    if (sn_dict_has(chosen, optimizer->parameters[i].name)) optimizer->parameters[i].group = optimizer->group_count;
  groups[optimizer->group_count++] = (parameter_group){learning_rate, weight_decay};
  sn_dict_release(chosen);
  return SN_OK;
}

double sn_optimizer_learning_rate(const sn_optimizer *optimizer_handle, size_t group) {
  const optimizer_object *optimizer =
      optimizer_handle ? optimizer_of(optimizer_handle, "optimizer_learning_rate") : NULL;
  if (!optimizer || group >= optimizer->group_count) return NAN;
  if (optimizer->schedule) (void)optimizer_settle_steps(optimizer, false);
  double factor = optimizer->schedule ? sn_schedule_factor(optimizer->schedule, optimizer->steps) : 1;
  return optimizer->groups[group].learning_rate * factor;
}

sn_status sn_optimizer_set_learning_rate(sn_optimizer *optimizer_handle, size_t group, double learning_rate) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_set_learning_rate");
  const char *call = "optimizer_set_learning_rate";
  if (!optimizer || !check_group(call, learning_rate, 0)) return SN_ERROR_ARGUMENT;
  if (group >= optimizer->group_count)
    return sn_fail(SN_ERROR_ARGUMENT, "%s: there is no group %zu among %zu", call, group, optimizer->group_count);
  optimizer->groups[group].learning_rate = learning_rate;
  return SN_OK;
}

sn_status sn_optimizer_set_schedule(sn_optimizer *optimizer_handle, sn_schedule *schedule) {
  const char *call = "optimizer_set_schedule";
  if (!schedule) return optim_inherit_failure(call, "schedule");
  if (!schedule_take(schedule, call)) return SN_ERROR_ARGUMENT;
  optimizer_object *optimizer = optimizer_handle ? optimizer_of(optimizer_handle, call) : NULL;
  if (!optimizer) {
    schedule_let_go(schedule);
    return optim_inherit_failure(call, "optimizer");
  }
  schedule_let_go(optimizer->schedule);
  optimizer->schedule = schedule;
  if (!optimizer->algorithm->has_momentum || !schedule_sets_momentum(schedule)) return SN_OK;
  optimizer->settings.uses[0] = true;
  return optimizer_prepare(optimizer);
}

sn_status sn_optimizer_set_lookahead(sn_optimizer *optimizer_handle, int64_t period, double alpha) {
  optimizer_object *optimizer = optimizer_of(optimizer_handle, "optimizer_set_lookahead");
  const char *call = "optimizer_set_lookahead";
  if (!optimizer || !optim_check_range(call, "the period", (double)period, 1, INFINITY) ||
      !optim_check_range(call, "alpha", alpha, 0, 1))
    return SN_ERROR_ARGUMENT;
  optimizer->lookahead_period = period;
  optimizer->lookahead_alpha = alpha;
  return SN_OK;
}
