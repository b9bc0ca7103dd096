/* Running a trace: its forward pass at a call, and a backward pass as the gradient rule of an output. */
#include "autodiff/compiled/compiled.h"
#include "autodiff/rules.h"
#include "ops/creation/random.h"
#include "runtime/checks.h"
#include "runtime/pending.h"
#include "runtime/statistics.h"

/* The values of one run. After a forward pass the outputs' histories hold it, with just what the backward passes read.
 */
typedef struct {
  shared owner;
  function_trace *from;
  node *doubt; /* a constant that collects the faults of all that went in, and of the run's own checks */
  node *table[];
} run_state;

/* The attributes of a RULE_COMPILED. Without a state it stands for a gradient, which cannot be differentiated. */
typedef struct {
  run_state *state;
  size_t output;
} compiled_history;

static void destroy_state(shared *self) {
  run_state *gone = (run_state *)self;
  for (size_t i = 0; i < routine_table_size(gone->from->code); i++) node_drop(gone->table[i], HOLD_WEAK);
  node_drop(gone->doubt, HOLD_WEAK);
  shared_release(&gone->from->owner);
  free(gone);
}

static run_state *state_new(function_trace *from) {
  run_state *state = allocate_zeroed(1, sizeof *state + routine_table_size(from->code) * sizeof(node *));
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

bool function_trace_fits(const function_trace *from, sn_tensor *const *inputs, size_t count) {
  if (count != from->input_count || from->grad != settings()->grad || from->autocast != settings()->autocast ||
      from->options != atomic_load(&from->device->options) || !dependencies_hold(&from->dependencies))
    return false;
  for (size_t i = 0; i < from->sources.count; i++) {
    const trace_source *was = &from->sources.at[i];
    const node *value = value_of(from, inputs, i);
    bool takes_gradient = was->cell ? was->cell->trainable : tensor_history(inputs[i]) != NULL;
    if (was->is_variable != (cell_of(from, inputs, i) != NULL) ||
        (from->grad && was->takes_gradient != takes_gradient) || was->device != value->device ||
        was->dtype != value->dtype || !shape_equal(&was->shape, &value->shape) ||
        !routine_accepts(from->code, was->place, value))
      return false;
  }
  return true;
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

static sn_status take_sources(run_state *state, sn_tensor *const *inputs) {
  const function_trace *from = state->from;
  ARRAY(node *) pending = {0};
  sn_status status = SN_OK;
  for (size_t i = 0; i < from->sources.count && status == SN_OK; i++) {
    node *value = state->table[from->sources.at[i].place] = node_hold(value_of(from, inputs, i), HOLD_WEAK);
    if (value->device == from->device) status = node_add_fault(state->doubt, value->fault);
    if (!node_is_evaluated(value) && !array_push(&pending, value)) status = SN_ERROR_MEMORY;
  }
  node *code = state->table[DOUBT_PLACE] =
      node_hold(state->doubt->fault ? state->doubt->fault->code : from->no_fault, HOLD_WEAK);
  if (!node_is_evaluated(code) && !array_push(&pending, code)) status = SN_ERROR_MEMORY;
  if (status == SN_OK && (pending.count || from->has_ordered)) status = pending_submit(pending.at, pending.count);
  free((void *)pending.at);
  return status;
}

static sn_status run_forward(run_state *state) {
  const function_trace *from = state->from;
  uint64_t *keys = from->draws.count ? allocate(from->draws.count, sizeof *keys) : NULL;
  if (from->draws.count && !keys) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < from->draws.count; i++) {
    const trace_draw *draw = &from->draws.at[i];
    keys[i] = draw->generator ? generator_next_key(draw->generator) : draw->key;
  }
  sn_status status = routine_run(from->code, 0, state->table, keys);
  free(keys);
  return status;
}

static sn_status note_statistics(const function_trace *from) {
  for (const trace_source *next = from->sources.at; next < from->sources.at + from->sources.count; next++)
    if (next->cell && next->cell->is_statistic && next->assigned != NO_PLACE && !next->is_local)
      TRY(statistics_note(next->cell));
  return SN_OK;
}

/* It cannot fail, since the old values may be gone. The plan has guarded the assigns against every fault. */
static void assign_variables(run_state *state, sn_tensor *const *inputs) {
  const function_trace *from = state->from;
  for (size_t i = 0; i < from->sources.count; i++) {
    const trace_source *next = &from->sources.at[i];
    if (next->assigned == NO_PLACE || next->is_local) continue;
    variable *cell = cell_of(from, inputs, i);
    (void)node_add_fault(state->table[next->assigned], cell->value->fault);
    variable_replace(cell, node_hold(state->table[next->assigned], HOLD_FIRM));
  }
}

static sn_status take_checks(run_state *state, const trace_checks *checks) {
  if (checks->all == NO_PLACE) return SN_OK;
  fault_release(state->doubt->fault);
  if (!(state->doubt->fault = fault_new(node_hold(state->table[checks->all], HOLD_WEAK)))) return SN_ERROR_MEMORY;
  return checks->own == NO_PLACE ? SN_OK : checks_watch(state->table[checks->own]);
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

static sn_status run_call(run_state *state, sn_tensor *const *inputs, sn_tensor **outputs) {
  const function_trace *from = state->from;
  TRY(check_aliases(from, inputs));
  TRY(take_sources(state, inputs));
  TRY(note_statistics(from));
  TRY(run_forward(state));
  assign_variables(state, inputs);
  TRY(take_checks(state, &from->checks));
  for (size_t i = 0; i < from->output_count; i++) {
    const trace_output *output = &from->outputs[i];
    TRY(sn_check(outputs[i] = result_at(state, output->place, &output->shape, output->dtype)));
    tensor_body(outputs[i])->value->low = output->low;
    tensor_body(outputs[i])->value->high = output->high;
    TRY(add_history(state, inputs, i, outputs[i]));
  }
  for (size_t i = 0; i < routine_table_size(from->code); i++) {
    if (routine_saves(from->code, i)) continue;
    node_drop(state->table[i], HOLD_WEAK);
    state->table[i] = NULL;
  }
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
  for (size_t i = 0; i < routine_table_size(from->code); i++)
    if (saved->state->table[i]) state->table[i] = node_hold(saved->state->table[i], HOLD_WEAK);
  node *seed = state->table[output->seed] = node_hold(tensor_value(step->gradient), HOLD_WEAK);
  TRY(pending_submit(&seed, 1));
  TRY(routine_run(from->code, 1 + saved->output, state->table, NULL));
  TRY(take_checks(state, &output->checks));
  TRY(node_add_fault(state->doubt, saved->state->doubt->fault));
  TRY(node_add_fault(state->doubt, seed->fault));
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
