#include "graph/tracing.h"

atomic_int tracings_open;

void tracing_begin(tracing *fresh) {
  *fresh = (tracing){.scope = scope_innermost(), .compiled = fresh};
  scope_innermost()->settings.tracing = fresh;
  atomic_fetch_add(&tracings_open, 1);
}

void tracing_begin_vmap(tracing *fresh, node *example) {
  tracing *compiled = tracing_of_compiled();
  op_log *log = tracing_now() ? tracing_now()->log : NULL;
  tracing_begin(fresh);
  fresh->log = log;
  fresh->compiled = compiled;
  fresh->example = example;
}

void tracing_begin_capture(tracing *fresh, op_log *log) {
  tracing_begin_vmap(fresh, NULL);
  fresh->log = log;
  fresh->is_capture = true;
}

static bool is_vmap(const tracing *open) { return open->compiled != open; }

static const char *subject(const tracing *open) {
  if (open->is_capture) return "a function that is captured or exported";
  return is_vmap(open) ? "a function under vmap" : "a compiled function";
}

void tracing_end(tracing *done) {
  for (size_t i = 0; i < done->variables.count; i++) {
    node_drop(done->variables.at[i].value, HOLD_FIRM);
    variable_release(done->variables.at[i].cell);
  }
  for (size_t i = 0; i < done->unreal.count; i++) variable_release(done->unreal.at[i]);
  for (size_t i = 0; i < done->checks.count; i++) node_drop(done->checks.at[i], HOLD_WEAK);
  for (size_t i = 0; i < done->generators.count; i++) shared_release(done->generators.at[i]);
  node_drop(done->spare, HOLD_FIRM);
  for (size_t i = 0; i < done->leaves.count; i++) node_drop(done->leaves.at[i], HOLD_WEAK);
  free((void *)done->leaves.at);
  failure_release(done->error);
  free(done->variables.at);
  free((void *)done->unreal.at);
  free((void *)done->checks.at);
  free((void *)done->generators.at);
  atomic_fetch_sub(&tracings_open, 1);
}

node *tracing_stand_in(tracing *open, const node *model) {
  if (!array_reserve(&open->leaves, open->leaves.count + 1)) return NULL;
  node *made = shape_elements(&model->shape)
                   ? node_stand_in(model)
                   : node_new(model->device, PRIM_CONSTANT, &model->shape, model->dtype, NULL, 0, 1);
  if (made) open->leaves.at[open->leaves.count++] = made;
  return made;
}

void tracing_add_key(tracing *open, node *key) {
  key->traced = true;
  if (array_push(&open->leaves, key))
    node_hold(key, HOLD_WEAK);
  else
    tracing_fail(open);
}

sn_status tracing_note_variable(variable *cell) {
  tracing *open = tracing_now();
  if (!open || !cell->value->traced) return SN_OK;
  if (!array_push(&open->unreal, cell)) return SN_ERROR_MEMORY;
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  return SN_OK;
}

sn_status tracing_check_kept(const tracing *open) {
  for (size_t i = 0; i < open->unreal.count; i++)
    if (open->unreal.at[i]->value->traced && atomic_load(&open->unreal.at[i]->references) > 1)
      return fail(SN_ERROR_ARGUMENT,
                  "%s cannot keep a variable that it makes from its inputs, other "
                  "variables or random numbers: make it beforehand",
                  subject(open));
  return SN_OK;
}

sn_status tracing_fail(tracing *open) {
  if (!open->error) open->error = failure_capture();
  return error_status();
}

sn_status tracing_forbid(const char *what) {
  tracing *open = tracing_now();
  if (!open) return SN_OK;
  error_set(SN_ERROR_ARGUMENT, "%s cannot %s", subject(open), what);
  return tracing_fail(open);
}

sn_status tracing_forbid_in_vmap(const char *what) {
  const tracing *open = tracing_now();
  return open && is_vmap(open) ? tracing_forbid(what) : SN_OK;
}

sn_status tracing_check_target(const sn_tensor *target) {
  const tracing *open = tracing_now();
  if (!open) return SN_OK;
  TRY(tracing_forbid_in_vmap("assign, as batch norm does in training: return the new value instead"));
  if (tensor_body(target)->variable)
    return open->in_backward_pass ? tracing_forbid("assign to a variable in a gradient rule") : SN_OK;
  if (scope_owns_within(open->scope, target)) return SN_OK;
  return tracing_forbid("assign to a tensor from outside it that is not a variable");
}

sn_status tracing_check_real(const node *value) {
  if (!value->traced) return SN_OK;
  return fail(SN_ERROR_ARGUMENT,
              "the tensor of shape %s is from the trace of a compiled function or of vmap, and has no data",
              SHAPE_TEXT(value->shape));
}

node **variable_traced_value(variable *cell) {
  tracing *open = tracing_of_compiled();
  /* One that was made from a stand-in belongs to the trace already. */
  if (!open || cell->value->traced) return &cell->value;
  for (size_t i = open->variables.count; i-- > 0;)
    if (open->variables.at[i].cell == cell) return &open->variables.at[i].value;
  bool has_room = array_reserve(&open->variables, open->variables.count + 1);
  node *stand_in = has_room ? tracing_stand_in(open, cell->value) : NULL;
  if (!stand_in) {
    tracing_fail(open);
    node_hold(cell->value, HOLD_FIRM);
    node_drop(open->spare, HOLD_FIRM);
    open->spare = cell->value;
    return &open->spare;
  }
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  traced_variable *noted = &open->variables.at[open->variables.count++];
  *noted = (traced_variable){cell, open->leaves.count - 1, node_hold(stand_in, HOLD_FIRM)};
  return &noted->value;
}
