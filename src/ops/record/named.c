#include "base/memory.h"
#include "ops/record/new_node.h"
#include "runtime/evaluate.h"
#include "runtime/pending.h"

#include <sinter/scope.h>

/* Field by field, since an initializer of so large a struct compiles to a slow string instruction. */
static void describe_dense(operand *view, const sn_dims *shape, sn_dtype dtype, bool written) {
  static const operand blank;
  memcpy(view, &blank, sizeof blank);
  view->dtype = dtype;
  view->written = written;
  view->shape.count = shape->count;
  int64_t stride = 1;
  for (int axis = shape->count; axis-- > 0; stride *= shape->at[axis]) {
    view->shape.at[axis] = shape->at[axis];
    view->strides[axis] = stride;
  }
}

static bool device_supports(const named_call *call) {
  operand operands[COUNT_OF(call->inputs) + NAMED_MAX_OUTPUTS];
  size_t count = 0;
  for (; count < call->input_count; count++) {
    const node *input = tensor_value(call->inputs[count]);
    describe_dense(&operands[count], &input->shape, input->dtype, false);
  }
  for (size_t i = 0; i < call->output_count; i++)
    describe_dense(&operands[count++], &call->outputs[i].shape, call->outputs[i].dtype, true);
  kernel asked = {
      .kind = call->kind, .operand_count = (int)count, .operands = operands, .attributes = call->attributes};
  sn_device *device = tensor_value(call->inputs[0])->device;
  return device->table->supports(device->handle, &asked);
}

static void record_named_outputs(const named_call *call, sn_tensor **results) {
  int64_t words[2 + NAMED_ATTRIBUTE_WORDS + NAMED_MAX_OUTPUTS * (3 + SN_MAX_RANK)], offsets[NAMED_MAX_OUTPUTS],
      bytes = 0;
  size_t used = NAMED_ATTRIBUTE_WORDS;
  while (used && !call->attributes.words[used - 1]) used--;
  words[0] = call->kind;
  words[1] = (int64_t)used;
  memcpy(words + 2, call->attributes.words, used * sizeof *words);
  used += 2;
  if (call->output_count == 1) {
    *results = record_primitive(PRIM_NAMED, &call->outputs[0].shape, call->outputs[0].dtype, call->inputs,
                                call->input_count, words, used);
    return;
  }
  for (size_t i = 0; i < call->output_count; i++) {
    const sn_dims *shape = &call->outputs[i].shape;
    words[used++] = call->outputs[i].dtype;
    words[used++] = offsets[i] = bytes;
    words[used++] = shape->count;
    for (int axis = 0; axis < shape->count; axis++) words[used++] = shape->at[axis];
    bytes += round_up(shape_elements(shape) * (int64_t)dtype_size(call->outputs[i].dtype), MEMORY_ALIGNMENT);
  }
  sn_tensor *all = record_primitive(PRIM_NAMED, &SN_DIMS(bytes), SN_U8, call->inputs, call->input_count, words, used);
  for (size_t i = 0; i < call->output_count; i++)
    results[i] = tensor_failed(all) ? tensor_of_failure(tensor_body(all)->error)
                                    : record_primitive(PRIM_PART, &call->outputs[i].shape, call->outputs[i].dtype, &all,
                                                       1, &offsets[i], 1);
  sn_release(all);
}

bool record_named(const named_call *call, sn_tensor **results) {
  sn_tensor *error = first_error(call->inputs, call->input_count);
  bool empty = false;
  for (size_t i = 0; !error && i < call->output_count; i++) {
    if (shape_check(kernel_kinds[call->kind].name, &call->outputs[i].shape) != SN_OK) error = tensor_of_last_error();
    empty |= !error && !shape_elements(&call->outputs[i].shape);
  }
  for (size_t i = 0; !error && i < call->input_count; i++)
    empty |= !shape_elements(&tensor_value(call->inputs[i])->shape);
  if (!error && !empty && !device_supports(call)) return false;
  if (!error && !empty) record_named_outputs(call, results);
  for (size_t i = 0; (error || empty) && i < call->output_count; i++)
    results[i] = error ? tensor_of_failure(tensor_body(error)->error)
                       : record_finish(filled_node(&call->outputs[i].shape, (scalar){0}, call->outputs[i].dtype,
                                                   call->inputs, call->input_count));
  sn_release(error);
  return true;
}

static node *named_node_behind(const sn_tensor *result) {
  node *value = tensor_value(result);
  return value->primitive == PRIM_PART ? value->inputs[0] : value;
}

sn_status record_custom(named_call *call, shared *owner, bool ordered, sn_tensor **results) {
  node *previous = NULL;
  if (ordered) TRY(pending_last_ordered(tensor_value(call->inputs[0])->device, &previous));
  if (previous) {
    /* Only to be waited for, so this bare view of it must not pass on its fault. */
    node *link = node_new(previous->device, PRIM_VIEW, &previous->shape, previous->dtype, &previous, 1, 0);
    TRY(tensor_check("kernel_call", "input", call->inputs[call->input_count++] = tensor_adopt(link, NULL)));
  }
  bool eager = settings()->eager;
  scope_innermost()->settings.eager = false;
  record_named_outputs(call, results);
  scope_innermost()->settings.eager = eager;
  for (size_t i = 0; i < call->output_count; i++) TRY(tensor_check("kernel_call", "result", results[i]));
  node *named = named_node_behind(results[0]);
  shared_retain(owner);
  named->keeps = owner;
  if (ordered) pending_set_last_ordered(named);
  return eager ? evaluate_alone(named) : SN_OK;
}
