#include "runtime/statistics.h"

#include "base/memory.h"
#include "base/thread_exit.h"
#include "graph/scope.h"
#include "runtime/pending.h"

enum { LEAST_TO_MERGE = 1024 };

typedef struct {
  variable *cell; /* NULL once it is let go */
  node *before;
  int depth; /* of the user's scope that the batch belongs to; it never falls along the list */
} noted;

static _Thread_local struct {
  ARRAY(noted) list;
  size_t merge_at;
  thread_exit exit;
} thread;

static int scope_depth(void) {
  int depth = 0;
  for (const sn_scope *scope = scope_innermost(); scope; scope = scope->outer) depth += scope->on_heap;
  return depth;
}

static void let_go(noted *entry) {
  node_drop(entry->before, HOLD_WEAK);
  variable_release(entry->cell);
  entry->cell = NULL;
}

static void close_gaps(void) {
  size_t kept = 0;
  for (size_t i = 0; i < thread.list.count; i++)
    if (thread.list.at[i].cell) thread.list.at[kept++] = thread.list.at[i];
  thread.list.count = kept;
}

/* Only a variable's oldest value in a scope matters, which bounds a loop that never comes to a loss. */
static void merge_repeats(void) {
  noted *end = thread.list.at + thread.list.count;
  for (const noted *first = thread.list.at; first < end; first++)
    for (noted *later = end - 1; first->cell && later > first; later--)
      if (later->cell == first->cell && later->depth == first->depth) let_go(later);
  close_gaps();
  thread.merge_at = 2 * thread.list.count;
}

static void clean_up(void) {
  (void)statistics_end_batch(NULL);
  free(thread.list.at);
  memset(&thread, 0, sizeof thread);
}

sn_status statistics_note(variable *cell) {
  at_thread_exit(&thread.exit, clean_up);
  if (thread.list.count >= thread.merge_at + LEAST_TO_MERGE) merge_repeats();
  if (!array_push(&thread.list, (noted){cell, cell->value, scope_depth()})) return SN_ERROR_MEMORY;
  atomic_fetch_add_explicit(&cell->references, 1, memory_order_relaxed);
  node_hold(cell->value, HOLD_WEAK);
  return SN_OK;
}

void statistics_forget(const variable *cell) {
  for (size_t i = 0; i < thread.list.count; i++)
    if (thread.list.at[i].cell == cell) let_go(&thread.list.at[i]);
  close_gaps();
}

static sn_status guard(const noted *entry, const fault *cause) {
  node *now = entry->cell->value, *before = entry->before;
  if (now == before || now->device != cause->code->device || before->device != now->device ||
      before->dtype != now->dtype || !shape_equal(&before->shape, &now->shape))
    return SN_OK;
  TRY(pending_reserve(1));
  node *either =
      node_new(now->device, PRIM_ASSIGN, &now->shape, now->dtype, (node *[]){now, before, cause->code}, 3, 0);
  if (!either) return SN_ERROR_MEMORY;
  sn_status status = node_add_fault(either, now->fault);
  if (status == SN_OK) {
    variable_replace(entry->cell, node_hold(either, HOLD_FIRM));
    pending_add(either, PENDING_STATE);
  }
  node_drop(either, HOLD_WEAK);
  return status;
}

/* Those of enclosing scopes come from earlier forward passes, which no backward pass followed. */
sn_status statistics_end_batch(const fault *cause) {
  if (!thread.list.count) return SN_OK;
  int depth = thread.list.at[thread.list.count - 1].depth;
  for (size_t i = thread.list.count; cause && i-- > 0 && thread.list.at[i].depth == depth;)
    TRY(guard(&thread.list.at[i], cause));
  while (thread.list.count) let_go(&thread.list.at[--thread.list.count]);
  return SN_OK;
}

void statistics_scope_ended(bool has_result) {
  if (!thread.list.count) return;
  int depth = scope_depth();
  for (size_t i = thread.list.count; i-- > 0 && thread.list.at[i].depth > depth;) {
    thread.list.at[i].depth = depth;
    if (!has_result) let_go(&thread.list.at[--thread.list.count]);
  }
}
