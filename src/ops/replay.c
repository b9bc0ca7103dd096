#include "ops/replay.h"

bool replay_note_variable(random_log *log, variable *cell) {
  for (; log && !log->replaying; log = log->outer) {
    for (size_t i = log->variables.count; i-- > 0;)
      if (log->variables.at[i].cell == cell) return true;
    if (!array_push(&log->variables, (noted_variable){cell, cell->value})) return false;
    atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
    node_hold(cell->value, HOLD_SAVED);
  }
  return true;
}

sn_status replay_take_key(random_log *log, uint64_t (*draw)(void *source), void *source, uint64_t *key) {
  random_log *replayed = log;
  while (replayed && !replayed->replaying) replayed = replayed->outer;
  if (replayed && replayed->next_key == replayed->keys.count)
    return fail(SN_ERROR_ARGUMENT, "checkpoint: the function drew %zu random tensors at first, and more when run again",
                replayed->keys.count);
  *key = replayed ? replayed->keys.at[replayed->next_key++] : draw(source);
  for (; log != replayed; log = log->outer)
    if (!array_push(&log->keys, *key)) return SN_ERROR_MEMORY;
  return SN_OK;
}

void replay_exchange_variables(random_log *log) {
  for (size_t i = 0; i < log->variables.count; i++) {
    noted_variable *noted = &log->variables.at[i];
    node *current = noted->cell->value;
    if (current == noted->value) continue; /* and so other threads may go on sharing it */
    noted->cell->value = noted->value;
    noted->value = current;
  }
}

void replay_free(random_log *log) {
  for (size_t i = 0; i < log->variables.count; i++) {
    node_drop(log->variables.at[i].value, HOLD_SAVED);
    variable_release(log->variables.at[i].cell);
  }
  free(log->variables.at);
  free(log->keys.at);
}
