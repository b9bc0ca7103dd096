/* The interpreter. It walks the nodes and has each record ordinary ops, so sizes are simply those of this call, and
 * autodiff, devices, autocast and compiled functions need nothing from it. */
#include "graph/run.h"

#include <stdlib.h>

enum { FEW_OUTPUTS = 4 };

static import_value *slot_of(import_run *run, value_id id) { return &run->slots[run->model->values[id].index]; }

static void name_failure(import_run *run, const import_node *node) {
  if (run->named) return;
  run->named = true;
  for (size_t i = 0; i < node->input_count && !node->layer; i++) {
    const model_weight *weight = model_weight_of(run->model, node->inputs[i]);
    if (weight && !sn_handle_is_live(run_value(run, node->inputs[i])->tensor))
      snprintf(run->failure, sizeof run->failure,
               "the module of \"%s\" was replaced, which works only for linear and embedding layers", weight->name);
  }
  if (node->name && *node->name)
    sn_fail(run->status, "%s \"%s\": %s", node->op->name, node->name, run->failure);
  else
    sn_fail(run->status, "%s: %s", node->op->name, run->failure);
  snprintf(run->failure, sizeof run->failure, "%s", sn_last_error());
}

void call_op(import_call *call, const import_op *op) {
  if (op->run)
    op->run(call);
  else if (op->record)
    call->outputs[0] = value_of_tensor(op->record(call));
  else if (op->unary)
    call->outputs[0] = value_of_tensor(op->unary(input_tensor(call, 0)));
  else
    call->outputs[0] = value_of_tensor(op->binary(input_tensor(call, 0), input_tensor(call, 1)));
}

/* The outputs go to `results` if there is one, and otherwise to their slots. */
static void run_node(import_run *run, const import_node *node, import_value *results) {
  import_value few[FEW_OUTPUTS] = {0};
  import_call call = {run->model, node, run->device, few, run};
  size_t held = run->held_count;
  sn_scope *scope = sn_scope_begin();
  if (node->sets_autocast) call_check(&call, sn_scope_set_autocast(scope, node->autocast));
  if (node->output_count > FEW_OUTPUTS) call.outputs = call_allocate(&call, node->output_count, sizeof *few);
  if (call.outputs) call_op(&call, node->op);
  for (size_t i = 0; call.outputs && run->status == SN_OK && (i == 0 || i < node->output_count); i++) {
    bool wanted = wants_output(&call, i);
    if (call.outputs[i].tensor && (wanted || i == 0) && !call_check(&call, sn_check(call.outputs[i].tensor))) break;
    if (wanted) *(results ? &results[i] : slot_of(run, node->outputs[i])) = value_retain(call.outputs[i]);
  }
  while (run->held_count > held) value_release(&run->held[--run->held_count]);
  sn_scope_return(scope, NULL); /* unlike sn_scope_end, this leaves running statistics tied to the batch's loss */
  if (run->status != SN_OK) name_failure(run, node);
}

/* After a failure, values stay in their slots until the run ends. */
static void run_graph(import_run *run, const import_graph *graph, const import_value *inputs, import_value *outputs) {
  for (size_t i = 0; i < graph->input_count; i++) *slot_of(run, graph->inputs[i]) = value_retain(inputs[i]);
  for (size_t i = 0; i < graph->node_count && run->status == SN_OK; i++) {
    const import_node *node = graph->nodes[i];
    run_node(run, node, NULL);
    for (size_t k = 0; k < node->last_use_count; k++) value_release(slot_of(run, node->last_uses[k]));
  }
  if (run->status != SN_OK) return;
  for (size_t i = 0; i < graph->output_count; i++) outputs[i] = value_retain(*run_value(run, graph->outputs[i]));
  for (size_t i = 0; i < graph->left_count; i++) value_release(slot_of(run, graph->left[i]));
}

bool call_graph(import_call *call, const import_value *graph, const import_value *inputs, size_t input_count,
                import_value *outputs, size_t output_count) {
  for (size_t i = 0; i < output_count; i++) outputs[i] = value_none();
  if (graph->kind != VALUE_GRAPH)
    call_fail(call, SN_ERROR_ARGUMENT, "expected a graph, but it is %s", value_kind_name(graph->kind));
  else if (graph->graph->input_count != input_count || graph->graph->output_count != output_count)
    call_fail(call, SN_ERROR_ARGUMENT, "the subgraph has %zu inputs and %zu outputs, but should have %zu and %zu",
              graph->graph->input_count, graph->graph->output_count, input_count, output_count);
  else if (call_is_sound(call))
    run_graph(call->run, graph->graph, inputs, outputs);
  return call_is_sound(call);
}

static sn_status end_run(import_run *run, import_value *outputs, size_t count) {
  while (run->held_count) value_release(&run->held[--run->held_count]);
  free(run->held);
  if (run->status == SN_OK) return SN_OK;
  for (size_t i = 0; i < count; i++) value_release(&outputs[i]);
  return sn_fail(run->status, "%s", run->failure);
}

sn_status model_run_node(const import_model *model, const import_node *node, import_value *outputs) {
  import_run run = {.model = model, .device = model->device, .dtype = model->stored_dtype};
  for (size_t i = 0; i < node->output_count; i++) outputs[i] = value_none();
  run_node(&run, node, outputs);
  return end_run(&run, outputs, node->output_count);
}

/* A graph spells out its dtypes, and cannot say which f32 was the weights' and which was chosen for precision. So a
 * model that has been cast to a half keeps them all, and runs under autocast. After any other cast, the stored dtype is
 * read as the new one. */
static bool is_narrowed(const import_model *model, sn_dtype now) {
  return sn_dtype_size(now) == 2 && sn_dtype_size(model->stored_dtype) > 2;
}

/* A tensor as the caller is owed it: no variable, and of the module's dtype where the file has the stored one. */
static import_value as_result(import_call *call, const import_value *v, sn_dtype now) {
  if (v->kind != VALUE_TENSOR && !value_is_host(v)) return *v;
  sn_tensor *x = as_tensor(call, v);
  if (now != call->model->stored_dtype && sn_dtype_of(x) == call->model->stored_dtype) x = sn_cast(x, now);
  if (sn_is_variable(x)) x = sn_mul(x, sn_ones_like(x));
  call_check(call, sn_check(x));
  return value_of_tensor(x);
}

static void give_result(import_call *call, import_value *output, sn_dtype now) {
  import_value result = as_result(call, output, now);
  if (output->kind == VALUE_LIST) {
    size_t count = output->block->count;
    import_value *items = call_allocate(call, count, sizeof *items);
    for (size_t i = 0; items && i < count; i++) items[i] = as_result(call, &output->block->items[i], now);
    result = items ? call_new_list(call, items, count) : value_none();
  }
  result = value_retain(result);
  value_release(output);
  *output = result;
}

sn_status model_run(const import_model *model, const import_value *inputs, import_value *outputs) {
  const import_graph *graph = model->main;
  for (size_t i = 0; i < graph->output_count; i++) outputs[i] = value_none();
  sn_dtype now = sn_dtype_of(model->witness);
  import_run run = {.model = model,
                    .device = sn_device_of(model->witness),
                    .dtype = is_narrowed(model, now) ? SN_F32 : now,
                    .slots = calloc(model->slot_count + 1, sizeof *run.slots)};
  if (!run.slots) return sn_fail(SN_ERROR_MEMORY, "out of host memory for %zu values", model->slot_count);
  import_call call = {.model = model, .device = run.device, .run = &run};
  sn_scope *scope = sn_scope_begin();
  if (is_narrowed(model, now)) call_check(&call, sn_scope_set_autocast(scope, now));
  run_graph(&run, graph, inputs, outputs);
  for (size_t i = 0; run.status == SN_OK && i < graph->output_count; i++) give_result(&call, &outputs[i], now);
  for (size_t i = 0; run.status != SN_OK && i < model->slot_count; i++) value_release(&run.slots[i]);
  free(run.slots);
  sn_scope_return(scope, NULL);
  return end_run(&run, outputs, graph->output_count);
}
