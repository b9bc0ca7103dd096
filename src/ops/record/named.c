#include "base/memory.h"
#include "graph/tracing.h"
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

/* The first `count` operands describe the inputs. */
static bool ask_device(sn_device *device, const named_call *call, operand *operands, size_t count) {
  for (size_t i = 0; i < call->output_count; i++)
    describe_dense(&operands[count++], &call->outputs[i].shape, call->outputs[i].dtype, true);
  kernel asked = {
      .kind = call->kind, .operand_count = (int)count, .operands = operands, .attributes = call->attributes};
  return device->table->supports(device->handle, &asked);
}

bool device_takes(sn_device *device, const named_call *call, const tensor_type *inputs) {
  operand operands[NAMED_MAX_INPUTS + NAMED_MAX_OUTPUTS];
  for (size_t i = 0; i < call->input_count; i++) describe_dense(&operands[i], &inputs[i].shape, inputs[i].dtype, false);
  return ask_device(device, call, operands, call->input_count);
}

static sn_tensor *record_outputs(const named_call *call, sn_tensor *const *inputs, size_t count, sn_tensor **more) {
  int64_t words[2 + NAMED_ATTRIBUTE_WORDS + NAMED_MAX_OUTPUTS * (3 + SN_MAX_RANK)], offsets[NAMED_MAX_OUTPUTS],
      bytes = 0;
  size_t used = NAMED_ATTRIBUTE_WORDS;
  while (used && !call->attributes.words[used - 1]) used--;
  words[0] = call->kind;
  words[1] = (int64_t)used;
  memcpy(words + 2, call->attributes.words, used * sizeof *words);
  used += 2;
  if (call->output_count == 1)
    return record_primitive(PRIM_NAMED, &call->outputs[0].shape, call->outputs[0].dtype, inputs, count, words, used);
  for (size_t i = 0; i < call->output_count; i++) {
    const sn_dims *shape = &call->outputs[i].shape;
    words[used++] = call->outputs[i].dtype;
    words[used++] = offsets[i] = bytes;
    words[used++] = shape->count;
    for (int axis = 0; axis < shape->count; axis++) words[used++] = shape->at[axis];
    bytes += round_up(shape_elements(shape) * (int64_t)dtype_size(call->outputs[i].dtype), MEMORY_ALIGNMENT);
  }
  sn_tensor *all = record_primitive(PRIM_NAMED, &SN_DIMS(bytes), SN_U8, inputs, count, words, used), *first = NULL;
  for (size_t i = 0; i < call->output_count; i++)
    *(i ? &more[i - 1] : &first) =
        tensor_failed(all)
            ? first_error(&all, 1)
            : record_primitive(PRIM_PART, &call->outputs[i].shape, call->outputs[i].dtype, &all, 1, &offsets[i], 1);
  sn_release(all);
  return first;
}

static sn_tensor *failed_outputs(const named_call *call, sn_tensor *error, sn_tensor **more) {
  for (size_t i = 1; i < call->output_count; i++) more[i - 1] = error;
  return error;
}

sn_tensor *record_named(const named_call *call, sn_tensor **more) {
  sn_tensor *inputs[NAMED_MAX_INPUTS];
  operand operands[NAMED_MAX_INPUTS + NAMED_MAX_OUTPUTS];
  sn_device *device = NULL;
  size_t count = list_present(call->inputs, call->input_count, inputs);
  for (size_t i = 0; i < count; i++) {
    const node *input = tensor_value(inputs[i]);
    if (!input) return failed_outputs(call, inputs[i], more);
    describe_dense(&operands[i], &input->shape, input->dtype, false);
    device = input->device;
  }
  for (size_t i = 1; i < call->output_count; i++)
    if (shape_check(kernel_kinds[call->kind].name, &call->outputs[i].shape) != SN_OK)
      return failed_outputs(call, tensor_of_last_error(), more);
  return device && ask_device(device, call, operands, count) ? record_outputs(call, inputs, count, more) : NULL;
}

static node *named_node_behind(const sn_tensor *result) {
  node *value = tensor_value(result);
  return value->primitive == PRIM_PART ? value->inputs[0] : value;
}

/* An ordered kernel runs at each call of a compiled function, so its results are new each time even if its inputs are
 * not. */
static void mark_traced(node *named, sn_tensor *const *results, size_t count) {
  named->traced = true;
  for (size_t i = 0; i < count; i++) tensor_value(results[i])->traced = true;
}

sn_status record_custom(const named_call *call, shared *owner, bool ordered, sn_tensor **results) {
  sn_tensor *inputs[NAMED_MAX_INPUTS];
  size_t count = list_present(call->inputs, call->input_count, inputs);
  node *previous = NULL;
  if (ordered) TRY(tracing_forbid_in_vmap("call an ordered kernel, such as a collective"));
  if (ordered) TRY(pending_last_ordered(tensor_value(call->inputs[0])->device, &previous));
  if (previous) {
    /* Only to be waited for, so this bare view of it must not pass on its fault. */
    node *link = node_new(previous->device, PRIM_VIEW, &previous->shape, previous->dtype, &previous, 1, 0);
    TRY(tensor_check("kernel_call", "input", inputs[count++] = tensor_adopt(link, NULL)));
  }
  bool eager = settings()->eager;
  scope_innermost()->settings.eager = false;
  results[0] = record_outputs(call, inputs, count, results + 1);
  scope_innermost()->settings.eager = eager;
  for (size_t i = 0; i < call->output_count; i++) TRY(tensor_check("kernel_call", "result", results[i]));
  node *named = named_node_behind(results[0]);
  shared_retain(owner);
  named->keeps = owner;
  if (ordered && tracing_now()) mark_traced(named, results, call->output_count);
  if (ordered) pending_set_last_ordered(named);
  return eager ? evaluate_alone(named) : SN_OK;
}
