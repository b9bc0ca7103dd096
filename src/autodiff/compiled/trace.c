/* Tracing a function: its forward pass, then a backward pass from each output, all on stand-ins. */
#include "autodiff/compiled/compiled.h"
#include "autodiff/pass.h"
#include "graph/tracing.h"
#include "ops/creation/random.h"
#include "runtime/evaluate.h"
#include "runtime/pending.h"

typedef struct {
  node *value; /* held */
  size_t stage;
  size_t *place; /* where to note its place; may be NULL */
  size_t source; /* whose new value it is, or NO_PLACE */
} wanted_root;

typedef struct {
  function_trace *result;
  tracing open;
  uint64_t floor; /* the histories that the function makes have higher serials */
  sn_tensor **arguments, **outputs;
  node **stand_ins; /* of the arguments, held */
  ARRAY(wanted_root) roots;
  ARRAY(node *) codes; /* of the faults of this stage's roots */
} tracer;

static void destroy(shared *self) {
  function_trace *gone = (function_trace *)self;
  routine_free(gone->code);
  node_drop(gone->no_fault, HOLD_WEAK);
  for (size_t i = 0; i < gone->sources.count; i++) variable_release(gone->sources.at[i].cell);
  for (size_t i = 0; i < gone->draws.count; i++) shared_release(gone->draws.at[i].generator);
  for (size_t i = 0; i < gone->output_count; i++) {
    free(gone->outputs[i].gradients.at);
    failure_release(gone->outputs[i].backward_error);
  }
  dependencies_free(&gone->dependencies);
  free(gone->sources.at);
  free(gone->draws.at);
  free(gone);
}

/* But for an assign, a root is a node of its own, so that no two results are one node. */
static sn_status add_root(tracer *t, size_t stage, node *value, size_t *place, size_t source) {
  if (place) *place = NO_PLACE;
  if (!t->result->device) t->result->device = (t->open.doubt ? t->open.doubt->code : value)->device;
  if (value->device != t->result->device)
    return fail(SN_ERROR_DEVICE, "a compiled function runs on one device, not on both %s and %s",
                t->result->device->name, value->device->name);
  if (!shape_elements(&value->shape)) return SN_OK;
  if (!array_reserve(&t->roots, t->roots.count + 1)) return SN_ERROR_MEMORY;
  node *root = source != NO_PLACE && value->traced && value->primitive == PRIM_ASSIGN
                   ? node_hold(value, HOLD_WEAK)
                   : node_new(value->device, PRIM_VIEW, &value->shape, value->dtype, &value, 1, 0);
  if (!root) return SN_ERROR_MEMORY;
  root->traced = true;
  t->roots.at[t->roots.count++] = (wanted_root){root, stage, place, source};
  bool adds_fault = value->fault && value->fault != t->open.doubt;
  return !adds_fault || array_push(&t->codes, value->fault->code) ? SN_OK : SN_ERROR_MEMORY;
}

/* `code` is optional, and so is the result. */
static sn_tensor *join_codes(sn_tensor *code, node *const *others, size_t count) {
  for (size_t i = 0; i < count; i++)
    code = code ? record_operation(OP_MAXIMUM, code, tensor_new(others[i], NULL), NULL) : tensor_new(others[i], NULL);
  return code;
}

static sn_status add_code(tracer *t, size_t stage, sn_tensor *code, size_t *place) {
  *place = NO_PLACE;
  if (!code) return SN_OK;
  TRY(sn_check(code));
  return add_root(t, stage, tensor_body(code)->value, place, NO_PLACE);
}

static void forget_side_effects(tracer *t) {
  while (t->open.checks.count) node_drop(t->open.checks.at[--t->open.checks.count], HOLD_WEAK);
  pending_set_last_ordered(NULL);
  t->codes.count = 0;
}

/* Ends a stage with what must run though no result needs it: its index checks and its ordered kernels. */
static sn_status add_side_effects(tracer *t, size_t stage, trace_checks *checks) {
  sn_tensor *own = join_codes(NULL, t->open.checks.at, t->open.checks.count),
            *all = join_codes(own, t->codes.at, t->codes.count);
  if (all && t->open.doubt) all = join_codes(all, &t->open.doubt->code, 1);
  TRY(add_code(t, stage, own, &checks->own));
  TRY(add_code(t, stage, all, &checks->all));
  node *ordered = NULL;
  TRY(pending_last_ordered(t->result->device, &ordered));
  t->result->has_ordered |= ordered != NULL;
  if (ordered) TRY(add_root(t, stage, ordered, NULL, NO_PLACE));
  forget_side_effects(t);
  return SN_OK;
}

static trace_source source_like(const node *stand_in, bool is_variable, bool takes_gradient) {
  return (trace_source){.device = stand_in->device,
                        .shape = stand_in->shape,
                        .dtype = stand_in->dtype,
                        .is_variable = is_variable,
                        .takes_gradient = takes_gradient,
                        .place = (size_t)stand_in->value.i64,
                        .assigned = NO_PLACE};
}

static sn_status make_argument(tracer *t, size_t index, sn_tensor *input) {
  bool takes_gradient = tensor_history(input) != NULL;
  node *stand_in = t->stand_ins[index] = tracing_stand_in(
      &t->open, tensor_body(input)->variable ? tensor_body(input)->variable->value : tensor_body(input)->value);
  if (!stand_in ||
      !array_push(&t->result->sources, source_like(stand_in, tensor_body(input)->variable, takes_gradient)))
    return SN_ERROR_MEMORY;
  sn_tensor *argument = tensor_new(stand_in, NULL);
  if (tensor_body(input)->variable) argument = takes_gradient ? sn_variable(argument) : sn_state(argument);
  TRY(sn_check(t->arguments[index] = argument));
  if (tensor_body(input)->variable || !takes_gradient) return SN_OK;
  return (tensor_body(argument)->past = history_new(stand_in->device, RULE_LEAF, 0, NULL, 0)) ? SN_OK : SN_ERROR_MEMORY;
}

sn_status call_traced_function(sn_traced_function *function, void *context, sn_tensor *const *inputs, size_t count,
                               sn_tensor **outputs, size_t output_count) {
  for (size_t i = 0; i < output_count; i++) outputs[i] = NULL;
  sn_status status = function(inputs, count, outputs, context);
  if (status != SN_OK && status != error_status())
    return fail(status, "compiled_call: the function failed and gave no reason");
  if (status == SN_OK) status = tensor_check_lent("compiled_call", inputs, count);
  for (size_t i = 0; i < output_count && status == SN_OK; i++)
    status = outputs[i] ? sn_check(outputs[i])
                        : fail(SN_ERROR_ARGUMENT, "compiled_call: the function did not set output %zu", i);
  return status;
}

/* Leaves the outputs in the enclosing scope, as handles that are not variables. */
static sn_status run_function(tracer *t, sn_traced_function *function, void *context) {
  const function_trace *result = t->result;
  sn_scope own;
  scope_open(&own);
  t->open.scope = &own;
  sn_status status =
      call_traced_function(function, context, t->arguments, result->input_count, t->outputs, result->output_count);
  sn_scope *inner = scope_exchange(own.outer);
  for (size_t i = 0; i < result->output_count && status == SN_OK; i++)
    status = sn_check(t->outputs[i] =
                          tensor_new(tensor_value(t->outputs[i]), result->grad ? tensor_history(t->outputs[i]) : NULL));
  scope_exchange(inner);
  scope_close(&own, NULL);
  t->open.scope = scope_innermost();
  return status;
}

static sn_status add_variables(tracer *t) {
  function_trace *result = t->result;
  for (size_t i = result->sources.count - result->input_count; i < t->open.variables.count; i++) {
    const traced_variable *used = &t->open.variables.at[i];
    trace_source next = source_like(used->stand_in, true, used->cell->trainable);
    next.cell = used->cell;
    if (!array_push(&result->sources, next)) return SN_ERROR_MEMORY;
    atomic_fetch_add(&used->cell->references, 1);
  }
  return SN_OK;
}

static sn_status end_forward_pass(tracer *t) {
  function_trace *result = t->result;
  for (size_t i = 0; i < result->output_count; i++) {
    node *value = tensor_body(t->outputs[i])->value;
    result->outputs[i] =
        (trace_output){.shape = value->shape, .dtype = value->dtype, .low = value->low, .high = value->high};
    TRY(add_root(t, 0, value, &result->outputs[i].place, NO_PLACE));
  }
  TRY(add_variables(t));
  for (size_t i = 0; i < result->sources.count; i++) {
    const traced_variable *used = i < result->input_count ? NULL : &t->open.variables.at[i - result->input_count];
    node *now = used ? used->value : tensor_value(t->arguments[i]);
    if (now != (used ? used->stand_in : t->stand_ins[i]) && shape_elements(&now->shape))
      TRY(add_root(t, 0, now, NULL, i));
  }
  if (!result->device && t->open.doubt) result->device = t->open.doubt->code->device;
  if (result->device) TRY(add_side_effects(t, 0, &result->checks));
  if (result->output_count || t->roots.count) return SN_OK;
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
  sn_tensor *seed = tensor_adopt(tracing_stand_in(&t->open, tensor_body(t->outputs[index])->value), NULL);
  output->seed = t->open.stand_in_count - 1;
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
    status = add_root(t, index + 1, tensor_value(gradient), &output->gradients.at[kept++].place, NO_PLACE);
  }
  output->gradients.count = kept;
  pass_end(&pass);
  return status == SN_OK ? add_side_effects(t, index + 1, &output->checks) : status;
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

static void describe_stand_ins(function_trace *result, stand_in_facts *facts) {
  for (trace_source *next = result->sources.at; next < result->sources.at + result->sources.count; next++) {
    /* The tracing and the source each hold it. */
    next->is_local = next->cell && atomic_load(&next->cell->references) == 2;
    /* A statistic's old value is held until the loss is known. */
    facts[next->place].replaced =
        next->assigned != NO_PLACE && !next->is_local && !(next->cell && next->cell->is_statistic);
    if (next->cell && next->assigned == NO_PLACE && node_is_evaluated(next->cell->value))
      facts[next->place].layout = next->cell->value;
  }
}

static sn_status make_routine(tracer *t, stand_in_facts *facts, stage_roots *stages, node **roots) {
  function_trace *result = t->result;
  for (size_t i = 0; i < t->roots.count; i++) {
    stage_roots *stage = &stages[t->roots.at[i].stage];
    if (!stage->count++) stage->roots = roots + i;
    roots[i] = t->roots.at[i].value;
    if (t->roots.at[i].source == NO_PLACE) continue;
    t->roots.at[i].place = &result->sources.at[t->roots.at[i].source].assigned;
    *t->roots.at[i].place = 0;
  }
  describe_stand_ins(result, facts);
  if (!(result->no_fault = node_new(result->device, PRIM_CONSTANT, &SN_SCALAR, SN_I64, NULL, 0, 1)))
    return SN_ERROR_MEMORY;
  TRY(evaluate_alone(result->no_fault));
  result->options = atomic_load(&result->device->options);
  result->code = routine_new(result->device, &t->open, facts, stages, 1 + result->output_count);
  if (!result->code) return error_status();
  for (size_t i = 0; i < t->roots.count; i++) {
    const wanted_root *root = &t->roots.at[i];
    if (root->place)
      *root->place = routine_result(result->code, root->stage, (size_t)(roots + i - stages[root->stage].roots));
  }
  return SN_OK;
}

static sn_status plan_passes(tracer *t) {
  stand_in_facts *facts = allocate_zeroed(t->open.stand_in_count, sizeof *facts);
  stage_roots *stages = allocate_zeroed(1 + t->result->output_count, sizeof *stages);
  node **roots = allocate(t->roots.count, sizeof(node *));
  sn_status status = facts && stages && roots ? make_routine(t, facts, stages, roots) : SN_ERROR_MEMORY;
  free(facts);
  free(stages);
  free((void *)roots);
  return status;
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
  if (status == SN_OK) status = plan_passes(t);
  dependencies_seal(&t->open.dependencies);
  t->result->dependencies = t->open.dependencies;
  tracing_end(&t->open);
  return status;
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
  tracer t = {.result = result,
              .arguments = allocate(count + output_count, sizeof(sn_tensor *)),
              .stand_ins = allocate_zeroed(count, sizeof(node *))};
  if (t.arguments) t.outputs = t.arguments + count;
  sn_status status = t.arguments && t.stand_ins ? trace_function(&t, function, context, inputs) : SN_ERROR_MEMORY;
  for (size_t i = 0; i < t.roots.count; i++) node_drop(t.roots.at[i].value, HOLD_WEAK);
  for (size_t i = 0; t.stand_ins && i < count; i++) node_drop(t.stand_ins[i], HOLD_WEAK);
  free(t.roots.at);
  free((void *)t.codes.at);
  free((void *)t.arguments);
  free((void *)t.stand_ins);
  if (status == SN_OK) return result;
  destroy(&result->owner);
  return NULL;
}
