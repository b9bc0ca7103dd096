#include "ops/record/replay.h"

replay_log *replay_in_progress(void) {
  replay_log *log = settings()->replay;
  while (log && !log->first) log = log->outer;
  return log;
}

/* What `x` stands for now. It holds nothing. */
static noted_tensor present(variable *cell, sn_tensor *x) {
  if (cell) return (noted_tensor){.cell = cell, .value = *variable_value(cell)};
  return (noted_tensor){.handle = x, .value = tensor_value(x), .past = tensor_history(x)};
}

/* Holds `now`, unless the log has that variable or handle already. */
static sn_status note(replay_log *log, noted_tensor now, hold why) {
  for (size_t i = log->tensors.count; i-- > 0;)
    if (log->tensors.at[i].cell == now.cell && log->tensors.at[i].handle == now.handle) return SN_OK;
  if (!array_push(&log->tensors, now)) return SN_ERROR_MEMORY;
  if (now.cell) atomic_fetch_add_explicit(&now.cell->references, 1, memory_order_relaxed);
  node_hold(now.value, why);
  history_retain(now.past);
  return SN_OK;
}

static void forget_all(replay_log *log, hold why) {
  for (size_t i = 0; i < log->tensors.count; i++) {
    node_drop(log->tensors.at[i].value, why);
    history_release(log->tensors.at[i].past);
    variable_release(log->tensors.at[i].cell);
  }
  free(log->tensors.at);
}

sn_status replay_note_use(sn_tensor *x) {
  variable *cell = tensor_body(x)->variable;
  for (replay_log *log = settings()->replay; log && !log->first; log = log->outer)
    if (cell || !scope_owns_within(log->scope, x)) TRY(note(log, present(cell, x), HOLD_SAVED));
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
  forget_all(first, HOLD_SAVED);
  free(first->keys.at);
}

static void put_in_place(const noted_tensor *wanted) {
  if (wanted->cell) {
    variable_replace(wanted->cell, node_hold(wanted->value, HOLD_FIRM));
  } else if (!tensor_failed(wanted->handle)) {
    tensor_replace(wanted->handle, wanted->value);
    tensor_body(wanted->handle)->past = history_retain(wanted->past);
  }
}

/* What has not changed is not written to, so other threads may go on sharing it. */
static sn_status substitute(replay_log *second, const noted_tensor *wanted) {
  noted_tensor now = present(wanted->cell, wanted->handle);
  if (!now.value || (now.value == wanted->value && now.past == wanted->past)) return SN_OK;
  TRY(note(second, now, HOLD_FIRM));
  put_in_place(wanted);
  return SN_OK;
}

sn_status replay_begin(replay_log *second, const replay_log *first) {
  *second = (replay_log){.first = first, .scope = scope_innermost()};
  scope_innermost()->settings.replay = second;
  for (size_t i = 0; i < first->tensors.count; i++) TRY(substitute(second, &first->tensors.at[i]));
  return SN_OK;
}

sn_status replay_assign(replay_log *second, sn_tensor *target, node *value) {
  variable *cell = tensor_body(target)->variable;
  if (cell || !scope_owns_within(second->scope, target))
    return substitute(second, &(noted_tensor){cell, cell ? NULL : target, value, NULL});
  tensor_replace(target, value);
  return SN_OK;
}

void replay_end(replay_log *second) {
  for (size_t i = 0; i < second->tensors.count; i++) put_in_place(&second->tensors.at[i]);
  forget_all(second, HOLD_FIRM);
}
