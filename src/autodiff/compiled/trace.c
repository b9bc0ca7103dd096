/* Tracing a function: its forward pass, then a backward pass from each output, all on stand-ins. */
#include "autodiff/compiled/compiled.h"
#include "autodiff/pass.h"
#include "ops/creation/random.h"
#include "runtime/device.h"
#include "runtime/pending.h"

typedef struct {
  function_trace *result;
  tracing open;
  uint64_t floor; /* the histories that the function makes have higher serials */
  sn_tensor **arguments, **outputs;
  uint64_t forward_end; /* the serial of the first node of a backward pass */
  ARRAY(wanted_result) wanted;
  node_list new_values; /* held: for each source, what was assigned to it, or NULL */
} tracer;

static void free_pass(trace_pass *pass) {
  shared_release((shared *)pass->graph);
  free(pass->arguments.at);
  free(pass->results.at);
}

static void destroy(shared *self) {
  function_trace *gone = (function_trace *)self;
  free_pass(&gone->forward);
  for (size_t i = 0; i < gone->sources.count; i++) variable_release(gone->sources.at[i].cell);
  for (size_t i = 0; i < gone->draws.count; i++) shared_release(gone->draws.at[i].generator);
  for (size_t i = 0; i < gone->places.count; i++) node_drop(gone->places.at[i].captured, HOLD_WEAK);
  for (size_t i = 0; i < gone->output_count; i++) {
    free_pass(&gone->outputs[i].backward);
    free(gone->outputs[i].gradients.at);
    failure_release(gone->outputs[i].backward_error);
  }
  dependencies_free(&gone->dependencies);
  shared_release((shared *)gone->device);
  free(gone->sources.at);
  free(gone->draws.at);
  free(gone->places.at);
  free(gone);
}

static sn_status use_device(tracer *t, sn_device *device) {
  if (!t->result->device) shared_retain((shared *)(t->result->device = device));
  if (device == t->result->device) return SN_OK;
  return fail(SN_ERROR_DEVICE, "a compiled function runs on one device, not on both %s and %s", t->result->device->name,
              device->name);
}

static sn_status want(tracer *t, trace_pass *pass, node *value, size_t *place) {
  if (place) *place = NO_PLACE;
  if (t->open.leaves.count) TRY(use_device(t, t->open.leaves.at[0]->device));
  TRY(use_device(t, value->device));
  if (!shape_elements(&value->shape)) return SN_OK;
  if (!array_push(&t->wanted, (wanted_result){value, pass, place})) return SN_ERROR_MEMORY;
  node_hold(value, HOLD_WEAK);
  return SN_OK;
}

static void forget_side_effects(tracer *t) {
  while (t->open.checks.count) node_drop(t->open.checks.at[--t->open.checks.count], HOLD_WEAK);
  pending_set_last_ordered(NULL);
}

/* Ends a pass with what must run though no result needs it: its index checks and its ordered kernels. */
static sn_status add_side_effects(tracer *t, trace_pass *pass) {
  sn_tensor *code = NULL;
  for (size_t i = 0; i < t->open.checks.count; i++) {
    sn_tensor *next = tensor_new(t->open.checks.at[i], NULL);
    TRY(sn_check(code = code ? record_operation(OP_MAXIMUM, code, next, NULL) : next));
  }
  pass->checks = NO_PLACE;
  if (code) TRY(want(t, pass, tensor_value(code), &pass->checks));
  node *ordered = NULL;
  TRY(pending_last_ordered(t->result->device, &ordered));
  t->result->has_ordered |= ordered != NULL;
  if (ordered) TRY(want(t, pass, ordered, NULL));
  forget_side_effects(t);
  return SN_OK;
}

static trace_source source_like(const node *stand_in, size_t place, bool is_variable, bool takes_gradient) {
  return (trace_source){.device = stand_in->device,
                        .shape = stand_in->shape,
                        .dtype = stand_in->dtype,
                        .is_variable = is_variable,
                        .takes_gradient = takes_gradient,
                        .place = place,
                        .assigned = NO_PLACE};
}

static sn_status make_argument(tracer *t, size_t index, sn_tensor *input) {
  bool takes_gradient = tensor_history(input) != NULL;
  const variable *cell = tensor_body(input)->variable;
  node *stand_in = tracing_stand_in(&t->open, cell ? cell->value : tensor_body(input)->value);
  if (!stand_in || !array_push(&t->result->sources, source_like(stand_in, index, cell, takes_gradient)))
    return SN_ERROR_MEMORY;
  t->result->sources.at[index].encoding = tensor_encoding(input);
  sn_tensor *argument = tensor_encode(tensor_new(stand_in, NULL), tensor_encoding(input));
  if (cell) argument = takes_gradient ? sn_variable(argument) : sn_state(argument);
  TRY(sn_check(t->arguments[index] = argument));
  if (cell || !takes_gradient) return SN_OK;
  return (tensor_body(argument)->past = history_new(stand_in->device, RULE_LEAF, 0, NULL, 0)) ? SN_OK : SN_ERROR_MEMORY;
}

sn_status call_traced_function(const char *op, sn_traced_function *function, void *context, sn_tensor *const *inputs,
                               size_t count, sn_tensor **outputs, size_t output_count) {
  for (size_t i = 0; i < output_count; i++) outputs[i] = NULL;
  sn_status status = function(inputs, count, outputs, context);
  if (status != SN_OK && status != error_status())
    return fail(status, "%s: the function failed and gave no reason", op);
  if (status == SN_OK) status = tensor_check_lent(op, inputs, count);
  for (size_t i = 0; i < output_count && status == SN_OK; i++)
    status =
        outputs[i] ? sn_check(outputs[i]) : fail(SN_ERROR_ARGUMENT, "%s: the function did not set output %zu", op, i);
  return status;
}

/* Leaves the outputs in the enclosing scope, as handles that are not variables. */
static sn_status run_function(tracer *t, sn_traced_function *function, void *context) {
  const function_trace *result = t->result;
  sn_scope own;
  scope_open(&own);
  t->open.scope = &own;
  sn_status status = call_traced_function("compiled_call", function, context, t->arguments, result->input_count,
                                          t->outputs, result->output_count);
  sn_scope *inner = scope_exchange(own.outer);
  for (size_t i = 0; i < result->output_count && status == SN_OK; i++)
    status = sn_check(t->outputs[i] = tensor_alias(t->outputs[i], result->grad));
  scope_exchange(inner);
  scope_close(&own, NULL);
  t->open.scope = scope_innermost();
  return status;
}

static sn_status add_variables(tracer *t) {
  function_trace *result = t->result;
  for (size_t i = result->sources.count - result->input_count; i < t->open.variables.count; i++) {
    const traced_variable *used = &t->open.variables.at[i];
    trace_source next = source_like(t->open.leaves.at[used->leaf], used->leaf, true, used->cell->trainable);
    next.cell = used->cell;
    if (!array_push(&result->sources, next)) return SN_ERROR_MEMORY;
    atomic_fetch_add(&used->cell->references, 1);
  }
  return SN_OK;
}

static sn_status note_new_value(tracer *t, size_t source) {
  const traced_variable *used =
      source < t->result->input_count ? NULL : &t->open.variables.at[source - t->result->input_count];
  node *now = used ? used->value : tensor_value(t->arguments[source]);
  bool changed = now != t->open.leaves.at[t->result->sources.at[source].place];
  if (!array_push(&t->new_values, NULL)) return SN_ERROR_MEMORY;
  if (changed) t->new_values.at[source] = node_hold(now, HOLD_WEAK);
  return changed ? use_device(t, now->device) : SN_OK;
}

static sn_status end_forward_pass(tracer *t) {
  function_trace *result = t->result;
  for (size_t i = 0; i < result->output_count; i++) {
    node *value = tensor_body(t->outputs[i])->value;
    result->outputs[i] =
        (trace_output){.shape = value->shape, .dtype = value->dtype, .encoding = tensor_encoding(t->outputs[i])};
    TRY(want(t, &result->forward, value, &result->outputs[i].place));
  }
  TRY(add_variables(t));
  bool assigns = false;
  for (size_t i = 0; i < result->sources.count; i++) {
    TRY(note_new_value(t, i));
    assigns |= t->new_values.at[i] != NULL;
  }
  if (!result->device && t->open.leaves.count) TRY(use_device(t, t->open.leaves.at[0]->device));
  if (result->device) TRY(add_side_effects(t, &result->forward));
  if (result->output_count || assigns || t->wanted.count) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "compiled_call: the function has no output and no effect");
}

/* Notes the source that each history at the end of the walk belongs to, and lists those histories. */
static sn_status find_takers(tracer *t, const walk *graph, trace_output *output, history **targets) {
  const function_trace *result = t->result;
  for (const vertex *end = graph->vertices.at; end < graph->vertices.at + graph->vertices.count; end++) {
    size_t i = 0;
    while (!end->opened && i < result->sources.count &&
           end->past != (i < result->input_count ? tensor_history(t->arguments[i]) : result->sources.at[i].cell->leaf))
      i++;
    if (end->opened || (end->past->rule == RULE_LEAF && i == result->sources.count && end->past->serial > t->floor))
      continue;
    if (i == result->sources.count)
      return fail(SN_ERROR_ARGUMENT,
                  "compiled_call: the function uses a tensor that takes a gradient and is neither an "
                  "input nor a variable; pass it as an input, or detach it");
    targets[output->gradients.count] = end->past;
    if (!array_push(&output->gradients, (trace_gradient){i, NO_PLACE})) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

/* A plain call would succeed, and only a backward pass fail, as for a kernel that has no gradient rule. */
static sn_status defer_error(tracer *t, trace_output *output) {
  output->backward_error = failure_capture();
  forget_side_effects(t);
  return output->backward_error->status == SN_ERROR_MEMORY ? failure_raise(output->backward_error) : SN_OK;
}

static sn_status differentiate(tracer *t, size_t index, history **targets) {
  trace_output *output = &t->result->outputs[index];
  node *stand_in = tracing_stand_in(&t->open, tensor_body(t->outputs[index])->value);
  if (!stand_in) return SN_ERROR_MEMORY;
  if (!t->forward_end) t->forward_end = stand_in->serial;
  output->seed = t->open.leaves.count - 1;
  sn_tensor *seed = tensor_new(stand_in, NULL);
  backward_pass pass;
  sn_status status = pass_run(&pass, (pass_request){.op = "compiled_call",
                                                    .root = tensor_body(t->outputs[index])->past,
                                                    .seed = seed,
                                                    .targets = targets,
                                                    .target_count = output->gradients.count,
                                                    .floor = t->floor});
  if (status != SN_OK) {
    status = defer_error(t, output);
    pass_end(&pass);
    return status;
  }
  size_t kept = 0;
  for (size_t i = 0; i < output->gradients.count && status == SN_OK; i++) {
    sn_tensor *gradient = pass_target(&pass, i)->gradient;
    if (!gradient) continue;
    output->gradients.at[kept] = output->gradients.at[i];
    status = want(t, &output->backward, tensor_value(gradient), &output->gradients.at[kept++].place);
  }
  output->gradients.count = kept;
  pass_end(&pass);
  return status == SN_OK ? add_side_effects(t, &output->backward) : status;
}

static sn_status trace_backward_pass(tracer *t, size_t index) {
  history *root = tensor_body(t->outputs[index])->past;
  if (!root) return SN_OK;
  walk graph = {0};
  sn_status status = walk_back(&graph, "compiled_call", root, t->floor, NULL, 0);
  history **targets = status == SN_OK ? allocate(graph.vertices.count, sizeof(history *)) : NULL;
  status = targets ? find_takers(t, &graph, &t->result->outputs[index], targets) : error_status();
  if (status == SN_OK && t->result->outputs[index].gradients.count) status = differentiate(t, index, targets);
  walk_free(&graph);
  free((void *)targets);
  return status;
}

static sn_status record_passes(tracer *t, sn_traced_function *function, void *context, sn_tensor *const *inputs) {
  function_trace *result = t->result;
  for (size_t i = 0; i < result->input_count; i++) TRY(make_argument(t, i, inputs[i]));
  t->floor = history_latest_serial();
  TRY(run_function(t, function, context));
  TRY(end_forward_pass(t));
  t->open.in_backward_pass = true;
  for (size_t i = 0; i < result->output_count; i++) TRY(trace_backward_pass(t, i));
  return add_variables(t);
}

/* A generator that only the trace still holds was made by the function, which would make it anew at each call. */
static sn_status add_draws(tracer *t) {
  shared *const *all = t->open.generators.at;
  size_t count = t->open.generators.count;
  if (!array_reserve(&t->result->draws, count)) return SN_ERROR_MEMORY;
  trace_draw *draws = t->result->draws.at;
  for (size_t i = 0; i < count; i++) {
    long holds = 0;
    for (size_t k = 0; k < count; k++) holds += all[k] == all[i];
    draws[i] = (trace_draw){all[i], 0};
    if (atomic_load(&all[i]->references) == holds)
      draws[i] = (trace_draw){NULL, generator_next_key(draws[i].generator)};
  }
  for (size_t i = 0; i < count; i++)
    if (draws[i].generator) shared_retain(all[i]);
  t->result->draws.count = count;
  return SN_OK;
}

/* The sources no longer move in memory, so their places can be asked for. */
static sn_status make_passes(tracer *t) {
  function_trace *result = t->result;
  for (size_t i = 0; i < result->sources.count; i++) {
    trace_source *next = &result->sources.at[i];
    /* The tracing and the source each hold it. */
    next->is_local = next->cell && atomic_load(&next->cell->references) == 2;
    node *assigned = i < t->new_values.count && !next->is_local ? t->new_values.at[i] : NULL;
    if (assigned) TRY(want(t, &result->forward, assigned, &next->assigned));
  }
  return passes_make(result, &t->open, t->wanted.at, t->wanted.count, t->forward_end);
}

/* So that the first call has the plan of the later ones. */
static sn_status evaluate_captured(const function_trace *result) {
  for (size_t i = 0; i < result->places.count; i++) {
    node *captured = result->places.at[i].captured;
    if (captured && !node_is_evaluated(captured) && captured->primitive != PRIM_CONSTANT &&
        captured->primitive != PRIM_IOTA)
      TRY(pending_submit(&captured, 1));
  }
  return SN_OK;
}

static sn_status trace_function(tracer *t, sn_traced_function *function, void *context, sn_tensor *const *inputs) {
  TRY(pending_flush());
  sn_scope outer;
  scope_open(&outer);
  tracing_begin(&t->open);
  sn_status status = record_passes(t, function, context, inputs);
  if (t->open.error) status = failure_raise(t->open.error);
  scope_close(&outer, NULL);
  pending_set_last_ordered(NULL);
  if (status == SN_OK) status = tracing_check_kept(&t->open);
  if (status == SN_OK) status = add_draws(t);
  if (status == SN_OK) status = make_passes(t);
  dependencies_seal(&t->open.dependencies);
  t->result->dependencies = t->open.dependencies;
  tracing_end(&t->open);
  return status == SN_OK ? evaluate_captured(t->result) : status;
}

function_trace *function_trace_new(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                                   size_t output_count) {
  function_trace *result = allocate_zeroed(1, sizeof *result + output_count * sizeof *result->outputs);
  if (!result) return NULL;
  result->owner = (shared){1, destroy};
  result->grad = settings()->grad;
  result->autocast = settings()->autocast;
  result->input_count = count;
  result->output_count = output_count;
  tracer t = {.result = result, .arguments = allocate(count + output_count, sizeof(sn_tensor *))};
  if (t.arguments) t.outputs = t.arguments + count;
  sn_status status = t.arguments ? trace_function(&t, function, context, inputs) : SN_ERROR_MEMORY;
  for (size_t i = 0; i < t.wanted.count; i++) node_drop(t.wanted.at[i].value, HOLD_WEAK);
  free(t.wanted.at);
  node_list_free(&t.new_values);
  free((void *)t.arguments);
  if (status == SN_OK) return result;
  destroy(&result->owner);
  return NULL;
}
