#include "ops/record/whole.h"

#include "ops/record/new_node.h"
#include "plan/subgraph.h"
#include "runtime/device.h"

/* An entry of the device's cache, which reads the first field. */
typedef struct {
  subgraph *graph; /* held; NULL if the composition needs more than its inputs, and is recorded in full each time */
  size_t argument_count;
  size_t arguments[COMPOSITE_MAX_INPUTS]; /* the input for each of the subgraph's parameters */
} cached_composition;

static bool find_arguments(cached_composition *made, const node_list *parameters, node *const *stand_ins,
                           size_t count) {
  for (size_t i = 0; i < parameters->count; i++) {
    size_t input = 0;
    while (input < count && stand_ins[input] != parameters->at[i]) input++;
    if (input == count) return false;
    made->arguments[made->argument_count++] = input;
  }
  return true;
}

/* In a scope of its own. */
static sn_status compose_on_stand_ins(const composite_call *call, cached_composition *made, node_list *parameters) {
  sn_tensor *handles[COMPOSITE_MAX_INPUTS] = {0};
  node *stand_ins[COMPOSITE_MAX_INPUTS] = {0};
  for (size_t i = 0; i < call->op->input_count; i++) {
    if (!call->inputs[i]) continue;
    stand_ins[i] = node_stand_in(tensor_value(call->inputs[i]));
    TRY(tensor_check("composition", "input", handles[i] = tensor_adopt(stand_ins[i], NULL)));
  }
  composite_call abstract = {.op = call->op, .inputs = handles, .attributes = call->attributes, .type = call->type};
  sn_tensor *result = call->op->compose(&abstract);
  TRY(tensor_check("composition", "result", result));
  node *value = tensor_value(result);
  if (!shape_elements(&value->shape)) return SN_OK;
  subgraph *graph = subgraph_new(&value, 1, NULL, NULL, parameters);
  if (!graph) return error_status();
  if (find_arguments(made, parameters, stand_ins, call->op->input_count))
    made->graph = graph;
  else
    shared_release(&graph->owner);
  return SN_OK;
}

static sn_status make_composition(void *context, const void *key, void *entry, int64_t *bytes) {
  (void)key;
  cached_composition *made = entry;
  node_list parameters = {0};
  sn_scope local;
  scope_open(&local);
  sn_status status = compose_on_stand_ins(context, made, &parameters);
  scope_close(&local, NULL);
  node_list_free(&parameters);
  if (made->graph) *bytes += made->graph->bytes;
  return status;
}

static void clear_composition(void *entry) { shared_release((shared *)((cached_composition *)entry)->graph); }

static sn_tensor *call_subgraph(const cached_composition *found, const composite_call *call, sn_device *device) {
  node *arguments[COMPOSITE_MAX_INPUTS], *result = NULL;
  for (size_t i = 0; i < found->argument_count; i++) arguments[i] = tensor_value(call->inputs[found->arguments[i]]);
  sn_status status = subgraph_call(found->graph, device, arguments, found->argument_count, &result);
  for (size_t i = 0; i < found->argument_count && status == SN_OK; i++)
    if (arguments[i]->fault) status = node_add_fault(result, arguments[i]->fault);
  if (status == SN_OK) return tensor_adopt(result, NULL);
  node_drop(result, HOLD_WEAK);
  return tensor_of_last_error();
}

sn_tensor *record_whole(composite_call *call) {
  static const cache_kind kind = {sizeof(cached_composition), clear_composition, make_composition};
  const composite *op = call->op;
  int64_t key[1 + COMPOSITE_MAX_INPUTS * (1 + SN_MAX_RANK) + COMPOSITE_MAX_ATTRIBUTE_BYTES / sizeof(int64_t)],
      *end = key;
  *end++ = (int64_t)(uintptr_t)op;
  for (size_t i = 0; i < op->input_count; i++) {
    const node *input = call->inputs[i] ? tensor_value(call->inputs[i]) : NULL;
    /* What is computed from a stand-in is about to become part of another subgraph. */
    if (input && input->traced) return op->compose(call);
    *end++ = input ? (int64_t)input->dtype << 8 | input->shape.count : -1;
    for (int axis = 0; input && axis < input->shape.count; axis++) *end++ = input->shape.at[axis];
  }
  if (op->attribute_size) memcpy(end, call->attributes, op->attribute_size);
  size_t key_size = (size_t)(end - key) * sizeof *key + op->attribute_size;
  sn_device *device = tensor_value(call->inputs[0])->device;
  void *found = NULL;
  if (cache_acquire(&device->compositions, &kind, key, key_size, call, &found) != SN_OK) return tensor_of_last_error();
  sn_tensor *result = ((cached_composition *)found)->graph ? call_subgraph(found, call, device) : op->compose(call);
  cache_release(found);
  return result;
}
