/* Choosing parameters, and what is done to those chosen. */
#include "nn/module.h"

bool selection_chooses(const sn_selection *selection, const tensor_visit *tensor) {
  int rank = sn_rank(tensor->variable);
  return tensor->role == ROLE_PARAMETER && rank >= selection->min_rank &&
         (selection->max_rank == 0 || rank <= selection->max_rank) &&
         (!selection->names || name_matches(selection->names, tensor->path)) &&
         !(selection->except && name_matches(selection->except, tensor->path));
}

sn_status for_each_chosen(const sn_module *module, const char *call, const sn_selection *given,
                          parameter_action *action, void *context) {
  sn_selection selection = OPTIONS_OR_DEFAULT(sn_selection, given);
  if (!RESERVED_IS_ZERO(selection)) return sn_fail(SN_ERROR_ARGUMENT, "%s: " RESERVED_TEXT, call);
  module_walk walk;
  sn_status status = module_walk_begin(module, call, &walk);
  size_t chosen = 0;
  for (size_t i = 0; status == SN_OK && i < walk.tensor_count; i++) {
    tensor_visit *first = &walk.tensors[walk.tensors[i].first];
    if (!first->variable || !selection_chooses(&selection, &walk.tensors[i])) continue;
    status = action(first->path, first->variable, context);
    first->variable = NULL;
    chosen++;
  }
  module_walk_end(&walk);
  if (status != SN_OK || chosen > 0 || !given) return status;
  return sn_fail(
      SN_ERROR_ARGUMENT, "%s: no parameter of %s is chosen by the names \"%s\" except \"%s\", ranks %d to %d", call,
      sn_module_kind(module), selection.names ? selection.names : "*", selection.except ? selection.except : "",
      selection.min_rank, selection.max_rank ? selection.max_rank : SN_MAX_RANK);
}

static sn_status add_to_dict(const char *name, sn_tensor *variable, void *dict) {
  return sn_dict_set(dict, name, variable);
}

sn_dict *sn_module_parameters(const sn_module *module, const sn_selection *selection) {
  sn_dict *dict = sn_dict_new();
  if (dict && for_each_chosen(module, "module_parameters", selection, add_to_dict, dict) == SN_OK) return dict;
  sn_dict_release(dict);
  return NULL;
}

static sn_status freeze(const char *name, sn_tensor *variable, void *frozen) {
  (void)name;
  return sn_dtype_is_float(sn_dtype_of(variable)) ? sn_set_requires_grad(variable, !*(bool *)frozen) : SN_OK;
}

sn_status sn_module_set_frozen(sn_module *module, const sn_selection *selection, bool frozen) {
  return for_each_chosen(module, "module_set_frozen", selection, freeze, &frozen);
}

static sn_status clear_gradient(const char *name, sn_tensor *variable, void *context) {
  (void)name;
  (void)context;
  return sn_zero_grad(variable);
}

sn_status sn_module_zero_grad(sn_module *module) {
  return for_each_chosen(module, "module_zero_grad", NULL, clear_gradient, NULL);
}

typedef struct {
  int64_t total, trainable;
} element_counts;

static sn_status count_elements(const char *name, sn_tensor *variable, void *context) {
  (void)name;
  element_counts *counts = context;
  counts->total += sn_element_count(variable);
  if (sn_requires_grad(variable)) counts->trainable += sn_element_count(variable);
  return SN_OK;
}

sn_status sn_module_count_parameters(const sn_module *module, int64_t *total, int64_t *trainable) {
  element_counts counts = {0, 0};
  sn_status status = for_each_chosen(module, "module_count_parameters", NULL, count_elements, &counts);
  if (total) *total = counts.total;
  if (trainable) *trainable = counts.trainable;
  return status;
}
