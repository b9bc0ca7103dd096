#include "ops/record/replay.h"

replay_log *replay_in_progress(void) {
  replay_log *log = settings()->replay;
  while (log && !log->first) log = log->outer;
  return log;
}

/* Notes the variable's present value, unless the log has the variable already. */
static sn_status note(replay_log *log, variable *cell, hold why) {
  for (size_t i = log->variables.count; i-- > 0;)
    if (log->variables.at[i].cell == cell) return SN_OK;
  node *value = *variable_value(cell);
  if (!array_push(&log->variables, (noted_variable){cell, value})) return SN_ERROR_MEMORY;
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  node_hold(value, why);
  return SN_OK;
}

sn_status replay_note_use(const sn_tensor *x) {
  if (!tensor_body(x)->variable) return SN_OK;
  for (replay_log *log = settings()->replay; log && !log->first; log = log->outer)
    TRY(note(log, tensor_body(x)->variable, HOLD_SAVED));
  return SN_OK;
}

sn_status replay_take_key(uint64_t (*draw)(void *source), void *source, uint64_t *key) {
  replay_log *second = replay_in_progress();
  if (second && second->next_key == second->first->keys.count)
    return fail(SN_ERROR_ARGUMENT,
                "gradient_checkpoint: the function drew %zu random tensors at first, and more when run again",
                second->next_key);
  *key = second ? second->first->keys.at[second->next_key++] : draw(source);
  for (replay_log *log = settings()->replay; log != second; log = log->outer)
    if (!array_push(&log->keys, *key)) return SN_ERROR_MEMORY;
  return SN_OK;
}

void replay_free(replay_log *first) {
  for (size_t i = 0; i < first->variables.count; i++) {
    node_drop(first->variables.at[i].value, HOLD_SAVED);
    variable_release(first->variables.at[i].cell);
  }
  free(first->variables.at);
  free(first->keys.at);
}

/* A variable that has not changed is not written to, so other threads may go on sharing it. */
static sn_status substitute(replay_log *second, variable *cell, node *value) {
  if (*variable_value(cell) == value) return SN_OK;
  TRY(note(second, cell, HOLD_FIRM));
  variable_replace(cell, node_hold(value, HOLD_FIRM));
  return SN_OK;
}

sn_status replay_begin(replay_log *second, const replay_log *first) {
  *second = (replay_log){.first = first, .scope = scope_innermost()};
  scope_innermost()->settings.replay = second;
  for (size_t i = 0; i < first->variables.count; i++)
    TRY(substitute(second, first->variables.at[i].cell, first->variables.at[i].value));
  return SN_OK;
}

sn_status replay_assign(replay_log *second, sn_tensor *target, node *value) {
  if (tensor_body(target)->variable) return substitute(second, tensor_body(target)->variable, value);
  if (scope_owns_within(second->scope, target)) tensor_replace(target, value);
  return SN_OK;
}

void replay_end(replay_log *second) {
  for (size_t i = 0; i < second->variables.count; i++) {
    variable *cell = second->variables.at[i].cell;
    variable_replace(cell, second->variables.at[i].value);
    variable_release(cell);
  }
  free(second->variables.at);
}
