/* Running a trace: its forward pass at a call, and a backward pass as the gradient rule of an output. */
#include "autodiff/compiled/compiled.h"
#include "autodiff/rules.h"
#include "ops/access/variable.h"
#include "ops/creation/random.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"

/* The nodes of one pass. After a forward pass the outputs' histories hold it, with just what the backward passes read.
 * They are held firmly, so that every result is stored and no part of a call is ever run twice. */
typedef struct {
  shared owner;
  function_trace *from;
  node *doubt; /* a constant that collects the faults of all that went in, and of the pass's own checks */
  node *table[];
} run_state;

/* The attributes of a RULE_COMPILED. Without a state it stands for a gradient, which cannot be differentiated. */
typedef struct {
  run_state *state;
  size_t output;
} compiled_history;

static void destroy_state(shared *self) {
  run_state *gone = (run_state *)self;
  for (size_t i = 0; i < gone->from->places.count; i++) node_drop(gone->table[i], HOLD_FIRM);
  node_drop(gone->doubt, HOLD_WEAK);
  shared_release(&gone->from->owner);
  free(gone);
}

static run_state *state_new(function_trace *from) {
  run_state *state = allocate_zeroed(1, sizeof *state + from->places.count * sizeof(node *));
  if (!state) return NULL;
  shared_retain(&from->owner);
  state->owner = (shared){1, destroy_state};
  state->from = from;
  if ((state->doubt = node_new(from->device, PRIM_CONSTANT, &SN_SCALAR, SN_BOOL, NULL, 0, 1))) return state;
  destroy_state(&state->owner);
  return NULL;
}

static variable *cell_of(const function_trace *from, sn_tensor *const *inputs, size_t source) {
  return source < from->input_count ? tensor_body(inputs[source])->variable : from->sources.at[source].cell;
}

static node *value_of(const function_trace *from, sn_tensor *const *inputs, size_t source) {
  const variable *cell = cell_of(from, inputs, source);
  return cell ? cell->value : tensor_body(inputs[source])->value;
}

static bool captured_was_assigned(const function_trace *from) {
  for (size_t i = 0; i < from->places.count; i++) {
    const trace_place *place = &from->places.at[i];
    if (place->captured && place->captured->times_left != place->times_left) return true;
  }
  return false;
}

bool function_trace_is_dead(const function_trace *from) {
  return dependencies_are_dead(&from->dependencies) || captured_was_assigned(from);
}

bool function_trace_fits(const function_trace *from, sn_tensor *const *inputs, size_t count) {
  if (count != from->input_count || from->grad != settings()->grad || from->autocast != settings()->autocast ||
      !dependencies_hold(&from->dependencies))
    return false;
  for (size_t i = 0; i < from->sources.count; i++) {
    const trace_source *was = &from->sources.at[i];
    const node *value = value_of(from, inputs, i);
    bool takes_gradient = was->cell ? was->cell->trainable : tensor_history(inputs[i]) != NULL;
    if (was->is_variable != (cell_of(from, inputs, i) != NULL) ||
        (from->grad && was->takes_gradient != takes_gradient) || was->device != value->device ||
        (i < count && was->encoding != tensor_encoding(inputs[i])) || was->dtype != value->dtype ||
        !shape_equal(&was->shape, &value->shape))
      return false;
  }
  return !captured_was_assigned(from);
}

/* The trace took its inputs for different things, so an assign to one would not show through the other. */
static sn_status check_aliases(const function_trace *from, sn_tensor *const *inputs) {
  const trace_source *all = from->sources.at;
  for (size_t i = 0; i < from->input_count; i++)
    for (size_t k = i + 1; tensor_body(inputs[i])->variable && k < from->sources.count; k++)
      if (cell_of(from, inputs, k) == tensor_body(inputs[i])->variable &&
          (all[i].assigned != NO_PLACE || all[k].assigned != NO_PLACE))
        return fail(
            SN_ERROR_ARGUMENT,
            "compiled_call: input %zu is a variable that the function assigns, and that it also has in another way", i);
  return SN_OK;
}

static sn_status fill_key(run_state *state, size_t place, uint64_t key) {
  node *made = node_new(state->from->device, PRIM_SCALAR, &SN_SCALAR, SN_U64, NULL, 0, 0);
  if (!made) return SN_ERROR_MEMORY;
  made->value.u64 = key;
  state->table[place] = node_hold(made, HOLD_FIRM);
  node_drop(made, HOLD_WEAK);
  return SN_OK;
}

static sn_status fill_table(run_state *state, sn_tensor *const *inputs) {
  const function_trace *from = state->from;
  for (size_t i = 0; i < from->sources.count; i++)
    state->table[from->sources.at[i].place] = node_hold(value_of(from, inputs, i), HOLD_FIRM);
  uint64_t *keys = from->draws.count ? allocate(from->draws.count, sizeof *keys) : NULL;
  if (from->draws.count && !keys) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < from->draws.count; i++) {
    const trace_draw *draw = &from->draws.at[i];
    keys[i] = draw->generator ? generator_next_key(draw->generator) : draw->key;
  }
  sn_status status = SN_OK;
  for (size_t i = 0; i < from->places.count && status == SN_OK; i++) {
    const trace_place *place = &from->places.at[i];
    if (place->captured) state->table[i] = node_hold(place->captured, HOLD_FIRM);
    if (keys && place->draw != NO_PLACE) status = fill_key(state, i, keys[place->draw]);
  }
  free(keys);
  return status;
}

/* Records the call of a pass's subgraph, and puts its results in the table. */
static sn_status record_pass(run_state *state, const trace_pass *pass) {
  if (!pass->graph) return SN_OK;
  size_t count = pass->arguments.count;
  node **nodes = allocate(count + pass->results.count, sizeof(node *));
  sn_status status = nodes ? SN_OK : SN_ERROR_MEMORY;
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    nodes[i] = state->table[pass->arguments.at[i]];
    if (nodes[i]->fault) status = node_add_fault(state->doubt, nodes[i]->fault);
  }
  if (status == SN_OK) status = subgraph_call(pass->graph, state->from->device, nodes, count, nodes + count);
  for (size_t i = 0; i < pass->results.count && status == SN_OK; i++) {
    state->table[pass->results.at[i]] = node_hold(nodes[count + i], HOLD_FIRM);
    node_drop(nodes[count + i], HOLD_WEAK);
  }
  free((void *)nodes);
  return status;
}

/* From here on, what the pass gives also carries its own checks. */
static sn_status take_checks(run_state *state, const trace_pass *pass) {
  if (!pass->graph || pass->checks == NO_PLACE) return SN_OK;
  fault *own = fault_new(node_hold(state->table[pass->checks], HOLD_WEAK));
  sn_status status = own ? node_add_fault(state->doubt, own) : SN_ERROR_MEMORY;
  fault_release(own);
  return status == SN_OK ? pending_add_check(state->table[pass->checks]) : status;
}

/* The subgraph guards its assigns against its own checks, and these assigns guard against the faults that went in. */
static sn_status assign_variables(run_state *state, sn_tensor *const *inputs, const fault *doubt) {
  const function_trace *from = state->from;
  size_t count = 0;
  for (size_t i = 0; i < from->sources.count; i++) count += from->sources.at[i].assigned != NO_PLACE;
  if (!count) return SN_OK;
  sn_tensor **targets = allocate(2 * count, sizeof(sn_tensor *)), **next = targets;
  sn_status status = targets ? SN_OK : SN_ERROR_MEMORY;
  sn_scope local;
  scope_open(&local);
  for (size_t i = 0; i < from->sources.count && status == SN_OK; i++) {
    if (from->sources.at[i].assigned == NO_PLACE) continue;
    variable *cell = cell_of(from, inputs, i);
    status = sn_check(*next = tensor_of_variable(cell));
    if (status == SN_OK)
      status = sn_check(next++[count] = tensor_new(state->table[from->sources.at[i].assigned], NULL));
    if (status == SN_OK && cell->is_statistic) status = statistics_note(cell);
  }
  if (status == SN_OK) status = assign_all(targets, targets + count, count, doubt);
  scope_close(&local, NULL);
  free((void *)targets);
  return status;
}

/* Has the next submission store those of the results that something holds firmly by then. */
static sn_status list_results(const run_state *state, const trace_pass *pass) {
  TRY(pending_reserve(pass->results.count));
  for (size_t i = 0; i < pass->results.count; i++) pending_add(state->table[pass->results.at[i]], PENDING_STATE);
  return SN_OK;
}

static sn_tensor *result_at(const run_state *state, size_t place, const sn_dims *shape, sn_dtype dtype) {
  if (place == NO_PLACE) return record_constant(state->from->device, *shape, (scalar){0}, dtype);
  node *value = state->table[place];
  return node_add_fault(value, state->doubt->fault) == SN_OK ? tensor_new(value, NULL) : tensor_of_last_error();
}

static void release_history(void *attributes) { shared_release(&((compiled_history *)attributes)->state->owner); }

static sn_status add_history(run_state *state, sn_tensor *const *inputs, size_t index, sn_tensor *result) {
  const function_trace *from = state->from;
  const trace_output *output = &from->outputs[index];
  if (!output->gradients.count) return SN_OK;
  compiled_history saved = {state, index};
  history *past = tensor_body(result)->past =
      history_new(from->device, RULE_COMPILED, output->gradients.count, &saved, sizeof saved);
  if (!past) return SN_ERROR_MEMORY;
  shared_retain(&state->owner);
  past->cleanup = release_history;
  for (size_t i = 0; i < output->gradients.count; i++) {
    size_t source = output->gradients.at[i].source;
    const trace_source *taker = &from->sources.at[source];
    history *parent = taker->is_local ? NULL : taker->cell ? taker->cell->leaf : tensor_history(inputs[source]);
    past->inputs[i] = (history_input){history_retain(parent), NULL, taker->shape, taker->dtype, taker->device};
  }
  return SN_OK;
}

static sn_status record_forward(run_state *state, sn_tensor *const *inputs, sn_tensor **outputs) {
  const function_trace *from = state->from;
  TRY(fill_table(state, inputs));
  TRY(record_pass(state, &from->forward));
  node *went_in = node_new(from->device, PRIM_CONSTANT, &SN_SCALAR, SN_BOOL, NULL, 0, 1);
  sn_status status = went_in ? node_add_fault(went_in, state->doubt->fault) : SN_ERROR_MEMORY;
  if (status == SN_OK) status = take_checks(state, &from->forward);
  if (status == SN_OK) status = list_results(state, &from->forward);
  for (size_t i = 0; i < from->output_count && status == SN_OK; i++) {
    const trace_output *output = &from->outputs[i];
    status = sn_check(
        outputs[i] = tensor_encode(result_at(state, output->place, &output->shape, output->dtype), output->encoding));
    if (status == SN_OK) status = add_history(state, inputs, i, outputs[i]);
  }
  if (status == SN_OK) status = assign_variables(state, inputs, went_in->fault);
  node_drop(went_in, HOLD_WEAK);
  return status;
}

static void let_go(run_state *state, size_t place) {
  if (place == NO_PLACE || state->from->places.at[place].saved) return;
  node_drop(state->table[place], HOLD_FIRM);
  state->table[place] = NULL;
}

static bool is_output(const function_trace *from, size_t place) {
  for (size_t i = 0; i < from->output_count; i++)
    if (from->outputs[i].place == place) return true;
  return false;
}

static sn_status run_call(run_state *state, sn_tensor *const *inputs, sn_tensor **outputs) {
  const function_trace *from = state->from;
  TRY(check_aliases(from, inputs));
  if (from->has_ordered) TRY(pending_submit(NULL, 0));
  TRY(record_forward(state, inputs, outputs));
  /* An assign can work in place only if nothing else holds the old value, or wants the new one without its guard. */
  for (const trace_source *next = from->sources.at; next < from->sources.at + from->sources.count; next++) {
    let_go(state, next->place);
    if (!is_output(from, next->assigned)) let_go(state, next->assigned);
  }
  TRY(pending_submit(NULL, 0));
  for (size_t i = 0; i < from->places.count; i++) let_go(state, i);
  return SN_OK;
}

sn_status function_trace_run(function_trace *from, sn_tensor *const *inputs, sn_tensor **outputs) {
  run_state *state = state_new(from);
  sn_status status = state ? run_call(state, inputs, outputs) : SN_ERROR_MEMORY;
  shared_release((shared *)state);
  return status;
}

/* So that differentiating a gradient is an error, and does not give zero. */
static sn_status forbid_second_order(const rule_step *step, sn_tensor *gradient) {
  if (!settings()->grad) return SN_OK;
  history *past = tensor_body(gradient)->past =
      history_new(step->past->device, RULE_COMPILED, 2, NULL, sizeof(compiled_history));
  if (!past) return SN_ERROR_MEMORY;
  past->inputs[0].parent = history_retain(step->past);
  past->inputs[1].parent = history_retain(tensor_history(step->gradient));
  return SN_OK;
}

static sn_status run_backward(rule_step *step, const compiled_history *saved, run_state *state) {
  const function_trace *from = state->from;
  const trace_output *output = &from->outputs[saved->output];
  if (output->backward_error) return failure_raise(output->backward_error);
  if (from->has_ordered) TRY(pending_submit(NULL, 0));
  for (size_t i = 0; i < from->places.count; i++)
    if (saved->state->table[i]) state->table[i] = node_hold(saved->state->table[i], HOLD_FIRM);
  state->table[output->seed] = node_hold(tensor_value(step->gradient), HOLD_FIRM);
  TRY(node_add_fault(state->doubt, saved->state->doubt->fault));
  TRY(record_pass(state, &output->backward));
  TRY(take_checks(state, &output->backward));
  TRY(list_results(state, &output->backward));
  TRY(pending_submit(NULL, 0));
  for (size_t i = 0; i < output->gradients.count; i++) {
    const history_input *taker = &step->past->inputs[i];
    sn_tensor *gradient = result_at(state, output->gradients.at[i].place, &taker->shape, taker->dtype);
    TRY(sn_check(gradient));
    TRY(forbid_second_order(step, gradient));
    rule_give(step, i, gradient);
  }
  return SN_OK;
}

GRADIENT(compiled) {
  const compiled_history *saved = step->attributes;
  if (!saved->state)
    error_set(SN_ERROR_UNSUPPORTED, "compiled_call: a gradient through it cannot be differentiated again");
  run_state *state = saved->state ? state_new(saved->state->from) : NULL;
  if (!state || run_backward(step, saved, state) != SN_OK) rule_give(step, 0, tensor_of_last_error());
  shared_release((shared *)state);
}
