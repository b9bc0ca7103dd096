#include "support.h"

#include <inttypes.h>
#include <string.h>

sn_tensor *positions(import_call *call, int64_t count) { return sn_arange(call->device, 0, (double)count, 1, SN_I64); }

sn_tensor *along_axis(sn_tensor *vector, int axis, int rank) {
  sn_dims shape = {rank, {0}};
  for (int i = 0; i < rank; i++) shape.at[i] = i == axis ? sn_element_count(vector) : 1;
  return sn_reshape(vector, shape);
}

sn_dims axes_between(int first, int end) {
  sn_dims axes = SN_SCALAR;
  for (int axis = first; axis < end; axis++) axes.at[axes.count++] = axis;
  return axes;
}

sn_dims dims_from(sn_dims dims, int first) {
  sn_dims rest = SN_SCALAR;
  for (int i = first; i < dims.count; i++) rest.at[rest.count++] = dims.at[i];
  return rest;
}

int attribute_axis(import_call *call, int64_t absent) {
  return checked_axis(call, attribute_integer(call, "axis", absent), value_shape(call_input(call, 0)).count);
}

int64_t attribute_count(import_call *call, const char *name, int64_t absent, int64_t least) {
  int64_t count = attribute_integer(call, name, absent);
  if (count >= least && count <= SETTING_LIMIT) return count;
  if (has_attribute(call, name))
    call_fail(call, SN_ERROR_ARGUMENT, "%s is %" PRId64 ", but must be from %" PRId64 " to %d", name, count, least,
              SETTING_LIMIT);
  else
    call_fail(call, SN_ERROR_ARGUMENT, "the attribute %s is missing", name);
  return least;
}

int attribute_choice(import_call *call, const char *name, const char *choices) {
  const char *text = attribute_text(call, name, NULL);
  if (!text) return 0;
  size_t wanted = strlen(text);
  const char *choice = choices;
  for (int index = 0; *choice; index++) {
    size_t length = strcspn(choice, " ");
    if (length == wanted && memcmp(choice, text, length) == 0) return index;
    choice += length + (choice[length] == ' ');
  }
  call_fail(call, SN_ERROR_ARGUMENT, "%s is \"%s\", but must be one of: %s", name, text, choices);
  return 0;
}

sn_dtype attribute_dtype(import_call *call, const char *name, sn_dtype absent) {
  int64_t data_type = attribute_integer(call, name, 0);
  sn_dtype dtype = absent;
  if (data_type == 0 || onnx_dtype(data_type, &dtype)) return call_dtype(call, dtype);
  call_check(call, sn_last_status());
  return SN_F32;
}

bool require_rank(import_call *call, sn_tensor *x, const char *name, int least, int most) {
  int rank = sn_rank(x);
  if (!call_check(call, sn_check(x))) return false;
  if (rank >= least && rank <= most) return true;
  if (least == most)
    call_fail(call, SN_ERROR_SHAPE, "%s has %d axes, but needs %d", name, rank, least);
  else
    call_fail(call, SN_ERROR_SHAPE, "%s has %d axes, but needs %d to %d", name, rank, least, most);
  return false;
}

int64_t node_integer(const import_model *model, const import_node *node, const char *name, int64_t absent) {
  const import_value *value = node_attribute_value(model, node, name);
  return value && value->kind == VALUE_NUMBER ? value_integer_at(value, 0) : absent;
}

void refuse_extras(import_model *model, const import_node *node, unsigned inputs, unsigned outputs,
                   const char *const *flags) {
  for (size_t i = 0; i < 32; i++) {
    if (inputs >> i & 1 && i < node->input_count && node->inputs[i])
      model_refuse(model, "%s with input %zu", node->op->name, i);
    if (outputs >> i & 1 && i < node->output_count && node->outputs[i])
      model_refuse(model, "%s with output %zu", node->op->name, i);
  }
  for (; flags && *flags; flags++)
    if (node_integer(model, node, *flags, 0) != 0) model_refuse(model, "%s with %s", node->op->name, *flags);
}

bool trains(const import_call *call, bool in_file) {
  return call_is_training(call) && (in_file || !call->model->training);
}
