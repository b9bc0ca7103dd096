#include "autodiff/pass.h"

static const struct {
  const char *name;
  void (*run)(rule_step *step);
} rules[RULE_COUNT] = {
#define X(name, text) [RULE_##name] = {#text, gradient_of_##text},
    RULES(X)
#undef X
};

/* Turns a vertex's pieces into part of its gradient. */
static void settle(backward_pass *pass, gradient_sum *state) {
  ARRAY(gradient_piece) own = {0};
  bool listed = true;
  for (size_t next = state->last_piece; next && listed; next = pass->ledger.pieces.at[next - 1].previous) {
    const gradient_piece *piece = &pass->ledger.pieces.at[next - 1];
    scope_take(&pass->ledger.step, piece->gradient);
    if (piece->index) scope_take(&pass->ledger.step, piece->index);
    listed = array_push(&own, *piece);
  }
  if (state->gradient) scope_take(&pass->ledger.step, state->gradient);
  bool may_be_sparse = !pass->request.targets && state->target && !state->gradient;
  sn_tensor *rows = NULL, *gradient = !listed ? tensor_of_last_error()
                                      : may_be_sparse && pieces_are_sparse(own.at, own.count)
                                          ? list_rows(own.at, own.count, &rows)
                                          : add_pieces(state->gradient, own.at, own.count);
  state->gradient = ledger_hold(&pass->ledger, gradient);
  if (rows) state->rows = ledger_hold(&pass->ledger, rows);
  free(own.at);
}

static bool feeds_a_target(const backward_pass *pass, const vertex *place) {
  for (size_t i = 0; place->opened && i < place->past->input_count; i++) {
    size_t parent = pass->graph.edges.at[place->first_edge + i];
    if (parent != NO_VERTEX && pass->ledger.sums[parent].needed) return true;
  }
  return false;
}

static void mark_needed(backward_pass *pass) {
  const pass_request *request = &pass->request;
  for (size_t i = 0; i < request->target_count; i++)
    if (request->targets[i]) pass_target(pass, i)->target = true;
  for (size_t i = pass->graph.vertices.count; i-- > 0;) {
    const vertex *place = &pass->graph.vertices.at[i];
    pass->ledger.sums[i].target |= !request->targets && place->past->rule == RULE_LEAF;
    pass->ledger.sums[i].needed = pass->ledger.sums[i].target || feeds_a_target(pass, place);
  }
}

static void run_vertex(backward_pass *pass, vertex *place, gradient_sum *state) {
  scope_open(&pass->ledger.step);
  if (state == &pass->ledger.sums[pass->graph.edges.at[0]] && state->needed)
    ledger_add(&pass->ledger, state, pass->request.seed);
  if (state->last_piece) settle(pass, state);
  if (state->gradient && !pass->ledger.error && (!state->target || feeds_a_target(pass, place))) {
    rule kind = place->past->rule;
    rule_step step = {state->gradient,         place->past->attributes, place->past,
                      rules[kind].name,        &pass->ledger,           &pass->graph.edges.at[place->first_edge],
                      place->past->input_count};
    if (!state->target) scope_take(&pass->ledger.step, state->gradient);
    rules[kind].run(&step);
  }
  scope_close(&pass->ledger.step, NULL);
  if (state->target) return;
  state->gradient = NULL;
  if (pass->request.spends && place->opened) history_spend(place->past);
  history_release(place->past);
  place->past = NULL;
}

sn_status pass_run(backward_pass *pass, pass_request request) {
  *pass =
      (backward_pass){{.differentiable = request.differentiable, .detect_nan = request.detect_nan}, .request = request};
  scope_open(&pass->ledger.scope);
  pass->ledger.scope.settings.grad = request.differentiable;
  pass->ledger.scope.settings.autocast = SN_F32;
  pass->ledger.scope.settings.detect_nan = false; /* a rule may mask a NaN that it made on the way */
  TRY(sn_check(request.seed));
  TRY(walk_back(&pass->graph, request.op, request.root, request.floor, request.targets, request.target_count));
  pass->ledger.sums = allocate_zeroed(pass->graph.vertices.count, sizeof *pass->ledger.sums);
  if (!pass->ledger.sums) return SN_ERROR_MEMORY;
  mark_needed(pass);
  for (size_t i = 0; i < pass->graph.vertices.count && !pass->ledger.error; i++)
    run_vertex(pass, &pass->graph.vertices.at[i], &pass->ledger.sums[i]);
  return pass->ledger.error ? failure_raise(pass->ledger.error) : SN_OK;
}

void pass_end(backward_pass *pass) {
  scope_close(&pass->ledger.scope, NULL);
  if (pass->ledger.error) failure_release(pass->ledger.error);
  walk_free(&pass->graph);
  free(pass->ledger.sums);
  free(pass->ledger.pieces.at);
}
