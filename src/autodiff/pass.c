#include "autodiff/pass.h"

static const struct {
  const char *name;
  void (*run)(rule_step *step);
} rules[RULE_COUNT] = {
#define X(name, text) [RULE_##name] = {#text, gradient_of_##text},
    RULES(X)
#undef X
};

static vertex_state *state_of_input(const rule_step *step, size_t input) {
  size_t number = input < step->past->input_count ? step->pass->graph.edges.at[step->first_edge + input] : NO_VERTEX;
  return number != NO_VERTEX && step->pass->states[number].needed ? &step->pass->states[number] : NULL;
}

bool rule_wants(const rule_step *step, size_t input) { return state_of_input(step, input) != NULL; }

bool rule_sees_through(const rule_step *step, size_t input, rule kind, rule_step *earlier) {
  const vertex_state *state = state_of_input(step, input);
  if (!state || state->target) return false;
  const vertex *place = &step->pass->graph.vertices.at[state - step->pass->states];
  if (!place->opened || place->past->rule != kind) return false;
  *earlier = (rule_step){NULL, place->past->attributes, place->past, step->name, step->pass, place->first_edge};
  return true;
}

sn_tensor *rule_input(const rule_step *step, size_t input) {
  const history_input *saved = input < step->past->input_count ? &step->past->inputs[input] : NULL;
  if (!saved || !saved->value) return NULL;
  return tensor_new(saved->value, step->pass->request.differentiable ? saved->parent : NULL);
}

sn_tensor *rule_output(const rule_step *step) {
  if (!step->past->output) return NULL;
  return tensor_new(step->past->output, step->pass->request.differentiable ? step->past : NULL);
}

static bool note_failure(backward_pass *pass, sn_tensor *x) {
  if (tensor_failed(x) && !pass->error) pass->error = failure_retain(tensor_body(x)->error);
  return tensor_failed(x);
}

/* A handle on `x` that outlives the step, or NULL on failure. `x` stays usable until the step ends. */
static sn_tensor *hold_for_pass(backward_pass *pass, sn_tensor *x) {
  if (!tensor_failed(x) && tensor_body(x)->scope != &pass->step)
    x = tensor_new(tensor_value(x), pass->request.differentiable ? tensor_history(x) : NULL);
  if (note_failure(pass, x)) return NULL;
  scope_take(&pass->scope, x);
  return x;
}

static void accumulate(backward_pass *pass, vertex_state *state, sn_tensor *gradient) {
  if (state->gradient) {
    gradient = sn_add(state->gradient, gradient);
    scope_take(&pass->step, state->gradient);
  }
  state->gradient = hold_for_pass(pass, gradient);
}

/* Undoes the broadcasting and the promotion that the op applied to an input. Sums come before the cast to a half. */
static sn_tensor *fitted(sn_tensor *gradient, const history_input *input) {
  const sn_dims *shape = &input->shape;
  if (tensor_failed(gradient) || shape_equal(&tensor_value(gradient)->shape, shape))
    return as_dtype(gradient, input->dtype);
  sn_dims given = sn_shape(gradient), kept = SN_SCALAR;
  axis_set summed = 0;
  for (int i = 0, own = shape->count - given.count; i < given.count; i++, own++) {
    if (given.at[i] != 1 && (own < 0 || shape->at[own] == 1)) summed |= 1U << i;
    if (own >= 0) kept.at[kept.count++] = has_axis(summed, i) ? 1 : given.at[i];
  }
  if (summed) gradient = sn_sum(dtype_is_half(input->dtype) ? gradient : widened(gradient), axes_listed(summed), true);
  return broadcast_to(as_dtype(as_shape(gradient, kept), input->dtype), *shape);
}

static sn_status blame_for_nan(const rule_step *step, size_t input, sn_tensor *gradient) {
  bool made = false, given = false;
  TRY(find_nan(gradient, &made));
  if (made) TRY(find_nan(step->gradient, &given));
  if (!made || given) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "%s: its backward pass made a NaN in the gradient of input %zu, of shape %s",
              step->name, input, SHAPE_TEXT(rule_shape(step, input)));
}

/* NULL if there is nothing more to do. */
static vertex_state *receiver(rule_step *step, size_t input, sn_tensor *gradient) {
  backward_pass *pass = step->pass;
  return note_failure(pass, gradient) || pass->error ? NULL : state_of_input(step, input);
}

void rule_give(rule_step *step, size_t input, sn_tensor *gradient) {
  vertex_state *state = receiver(step, input, gradient);
  if (!state) return;
  gradient = fitted(gradient, &step->past->inputs[input]);
  if (step->pass->request.detect_nan && blame_for_nan(step, input, gradient) != SN_OK)
    gradient = tensor_of_last_error();
  accumulate(step->pass, state, gradient);
}

static void give_piece(rule_step *step, size_t input, sn_tensor *gradient, sn_tensor *index, span part) {
  backward_pass *pass = step->pass;
  vertex_state *state = receiver(step, input, gradient);
  if (!state) return;
  gradient_piece piece = {hold_for_pass(pass, gradient), index ? hold_for_pass(pass, index) : NULL, part,
                          rule_shape(step, input).at[part.axis], state->last_piece};
  if (pass->error) return;
  if (array_push(&pass->pieces, piece))
    state->last_piece = pass->pieces.count;
  else
    note_failure(pass, tensor_of_last_error());
}

void rule_give_slice(rule_step *step, size_t input, sn_tensor *gradient, int axis, int64_t start, int64_t stride) {
  give_piece(step, input, gradient, NULL, (span){axis, start, stride, sn_size(gradient, axis)});
}

void rule_give_gathered(rule_step *step, size_t input, sn_tensor *gradient, int axis, sn_tensor *index) {
  give_piece(step, input, gradient, index, (span){.axis = axis});
}

/* Turns a vertex's pieces into part of its gradient. */
static void settle(backward_pass *pass, vertex_state *state) {
  ARRAY(gradient_piece) own = {0};
  bool listed = true;
  for (size_t next = state->last_piece; next && listed; next = pass->pieces.at[next - 1].previous) {
    const gradient_piece *piece = &pass->pieces.at[next - 1];
    scope_take(&pass->step, piece->gradient);
    if (piece->index) scope_take(&pass->step, piece->index);
    listed = array_push(&own, *piece);
  }
  if (state->gradient) scope_take(&pass->step, state->gradient);
  state->gradient =
      hold_for_pass(pass, listed ? add_pieces(state->gradient, own.at, own.count) : tensor_of_last_error());
  free(own.at);
}

static bool feeds_a_target(const backward_pass *pass, const vertex *place) {
  for (size_t i = 0; place->opened && i < place->past->input_count; i++) {
    size_t parent = pass->graph.edges.at[place->first_edge + i];
    if (parent != NO_VERTEX && pass->states[parent].needed) return true;
  }
  return false;
}

static void mark_needed(backward_pass *pass) {
  const pass_request *request = &pass->request;
  for (size_t i = 0; i < request->target_count; i++)
    if (request->targets[i]) pass_target(pass, i)->target = true;
  for (size_t i = pass->graph.vertices.count; i-- > 0;) {
    const vertex *place = &pass->graph.vertices.at[i];
    pass->states[i].target |= !request->targets && place->past->rule == RULE_LEAF;
    pass->states[i].needed = pass->states[i].target || feeds_a_target(pass, place);
  }
}

static void run_vertex(backward_pass *pass, vertex *place, vertex_state *state) {
  scope_open(&pass->step);
  if (state == &pass->states[pass->graph.edges.at[0]] && state->needed) accumulate(pass, state, pass->request.seed);
  if (state->last_piece) settle(pass, state);
  if (state->gradient && !pass->error && (!state->target || feeds_a_target(pass, place))) {
    rule kind = place->past->rule;
    rule_step step = {state->gradient, place->past->attributes, place->past, rules[kind].name, pass, place->first_edge};
    if (!state->target) scope_take(&pass->step, state->gradient);
    rules[kind].run(&step);
  }
  scope_close(&pass->step, NULL);
  if (state->target) return;
  state->gradient = NULL;
  if (pass->request.spends && place->opened) history_spend(place->past);
  history_release(place->past);
  place->past = NULL;
}

sn_status pass_run(backward_pass *pass, pass_request request) {
  *pass = (backward_pass){.request = request};
  scope_open(&pass->scope);
  pass->scope.settings.grad = request.differentiable;
  pass->scope.settings.autocast = SN_F32;
  pass->scope.settings.detect_nan = false; /* a rule may mask a NaN that it made on the way */
  TRY(sn_check(request.seed));
  TRY(walk_back(&pass->graph, request.op, request.root, request.floor, request.targets, request.target_count));
  pass->states = allocate_zeroed(pass->graph.vertices.count, sizeof *pass->states);
  if (!pass->states) return SN_ERROR_MEMORY;
  mark_needed(pass);
  for (size_t i = 0; i < pass->graph.vertices.count && !pass->error; i++)
    run_vertex(pass, &pass->graph.vertices.at[i], &pass->states[i]);
  return pass->error ? failure_raise(pass->error) : SN_OK;
}

void pass_end(backward_pass *pass) {
  scope_close(&pass->scope, NULL);
  if (pass->error) failure_release(pass->error);
  walk_free(&pass->graph);
  free(pass->states);
  free(pass->pieces.at);
}
