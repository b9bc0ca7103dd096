#include "runtime/pending.h"

#include "base/thread_exit.h"
#include "base/thread_local.h"
#include "graph/backlog.h"
#include "graph/tracing.h"
#include "runtime/checks.h"
#include "runtime/evaluate.h"

/* A loop that never reads is evaluated at the end of a scope once it has piled up this much. */
enum { BACKLOG_MAX_NODES = 1 << 15, BACKLOG_MAX_BYTES = 64 << 20 };
/* Every read looks through the entries, so past this many the kept values go along with it. */
enum { MAX_WAITING_ENTRIES = 2048 };

typedef struct {
  node *value;
  pending_kind kind;
} entry;

typedef struct {
  ARRAY(entry) entries;
  ARRAY(trace_root) roots;
  size_t prune_at;
  node *last_ordered;
  training_phase phase; /* the furthest that the unsubmitted work has got */
  failure *step_error, *wait_error;
  step_outcome outcome;
  thread_exit exit;
} thread_work;

static _Thread_local thread_work thread;

static thread_work *own_work(void) { return found_once(&thread); }

static void clean_up(void) {
  checks_forget();
  node_drop(thread.outcome.lost, HOLD_FIRM);
  for (size_t i = 0; i < thread.entries.count; i++) node_drop(thread.entries.at[i].value, HOLD_WEAK);
  node_drop(thread.last_ordered, HOLD_WEAK);
  free(thread.entries.at);
  free(thread.roots.at);
  failure_release(thread.step_error);
  failure_release(thread.wait_error);
  memset(&thread, 0, sizeof thread);
}

static void clean_up_at_thread_exit(void) { at_thread_exit(&thread.exit, clean_up); }

static void collect_checks(bool wait) {
  if (checks_collect(wait) != SN_OK) pending_defer_error(true);
}

static bool is_wanted(const entry *work) {
  if (node_is_evaluated(work->value)) return false;
  bool needs_no_firm_hold = work->kind == PENDING_LOSS || work->kind == PENDING_ROWS;
  return needs_no_firm_hold ? atomic_load(&work->value->references) > 1 : atomic_load(&work->value->firm) > 0;
}

typedef enum { WITH_NOTHING, WITH_STATE, WITH_KEPT } company;

static bool goes_along(const entry *work, company others) {
  return others >= (work->kind == PENDING_KEPT ? WITH_KEPT : WITH_STATE);
}

/* A view or a constant is still pending after its turn. If it stayed listed, it would be part of every later plan. */
static void prune_after(company submitted) {
  size_t kept = 0;
  for (size_t i = 0; i < thread.entries.count; i++) {
    entry work = thread.entries.at[i];
    if (is_wanted(&work) && !goes_along(&work, submitted))
      thread.entries.at[kept++] = work;
    else
      node_drop(work.value, HOLD_WEAK);
  }
  thread.entries.count = kept;
  thread.prune_at = 2 * kept + 64;
  if (thread.last_ordered && node_is_evaluated(thread.last_ordered)) pending_set_last_ordered(NULL);
}

void pending_prune(void) { prune_after(WITH_NOTHING); }

void pending_prune_latest(void) {
  while (thread.entries.count && !is_wanted(&thread.entries.at[thread.entries.count - 1]))
    node_drop(thread.entries.at[--thread.entries.count].value, HOLD_WEAK);
}

sn_status pending_reserve(size_t count) {
  clean_up_at_thread_exit();
  if (thread.entries.count >= thread.prune_at) pending_prune();
  return array_reserve(&thread.entries, thread.entries.count + count) ? SN_OK : SN_ERROR_MEMORY;
}

void pending_add(node *value, pending_kind kind) {
  if (!node_is_evaluated(value) && shape_elements(&value->shape) && !value->traced)
    thread.entries.at[thread.entries.count++] = (entry){node_hold(value, HOLD_WEAK), kind};
}

sn_status pending_add_check(node *code) {
  tracing *open = tracing_now();
  if (open) {
    if (!array_push(&open->checks, code)) return SN_ERROR_MEMORY;
    node_hold(code, HOLD_WEAK);
    return SN_OK;
  }
  TRY(tracing_check_real(code));
  TRY(pending_reserve(1));
  TRY(checks_watch(code));
  pending_add(code, PENDING_STATE);
  return SN_OK;
}

void pending_set_last_ordered(node *value) {
  clean_up_at_thread_exit();
  node *before = thread.last_ordered;
  thread.last_ordered = value ? node_hold(value, HOLD_WEAK) : NULL;
  node_drop(before, HOLD_WEAK);
}

sn_status pending_last_ordered(const sn_device *device, node **value) {
  if (thread.last_ordered && thread.last_ordered->device != device) TRY(pending_submit(NULL, 0));
  *value = thread.last_ordered && !node_is_evaluated(thread.last_ordered) ? thread.last_ordered : NULL;
  return SN_OK;
}

static bool add_root(thread_work *own, node *value, bool target) {
  if (!node_is_evaluated(value) && shape_elements(&value->shape) &&
      !array_push(&own->roots, (trace_root){value, target}))
    return false;
  return !value->fault || node_is_evaluated(value->fault->code) ||
         array_push(&own->roots, (trace_root){value->fault->code, true});
}

/* Evaluates the roots, one device after another. */
static sn_status evaluate_roots(thread_work *own) {
  trace_root *roots = own->roots.at;
  for (size_t left = own->roots.count; left;) {
    sn_device *device = roots[0].value->device;
    size_t count = 0;
    for (size_t i = 0; i < left; i++) {
      if (roots[i].value->device != device) continue;
      trace_root next = roots[i];
      roots[i] = roots[count];
      roots[count++] = next;
    }
    TRY(evaluate(device, roots, count));
    roots += count;
    left -= count;
  }
  return SN_OK;
}

static sn_status evaluate_with(thread_work *own, node *const *nodes, size_t count, bool are_targets, company others) {
  own->roots.count = 0;
  if (own->last_ordered && others != WITH_NOTHING && !add_root(own, own->last_ordered, false)) return SN_ERROR_MEMORY;
  for (size_t i = 0; i < own->entries.count && others != WITH_NOTHING; i++) {
    const entry *work = &own->entries.at[i];
    if (goes_along(work, others) && !add_root(own, work->value, false)) return SN_ERROR_MEMORY;
  }
  for (size_t i = 0; i < count; i++)
    if (!add_root(own, nodes[i], are_targets)) return SN_ERROR_MEMORY;
  return evaluate_roots(own);
}

/* Makes a pending assign, and those that it overwrote, give the value from before them. */
static void undo_assign(node *assign) {
  node *dropped[3] = {NULL, NULL, NULL};
  pthread_mutex_lock(&assign->device->lock);
  if (assign->primitive == PRIM_ASSIGN) {
    node *before = assign;
    while (before->primitive == PRIM_ASSIGN) before = before->inputs[1];
    for (uint32_t i = 0; i < assign->input_count; i++) dropped[i] = assign->inputs[i];
    assign->device->walked.visit = 0; /* a thread that is planning must trace again */
    assign->input_count = 2;
    for (int i = 0; i < 2; i++) assign->inputs[i] = node_hold(before, HOLD_WEAK);
  }
  pthread_mutex_unlock(&assign->device->lock);
  for (int i = 0; i < 3; i++) node_drop(dropped[i], HOLD_WEAK);
}

/* Work that cannot run must not stay in the way of all later work. */
static void abandon(void) {
  checks_abandon();
  pending_set_last_ordered(NULL);
  for (size_t i = 0; i < thread.entries.count; i++) {
    undo_assign(thread.entries.at[i].value);
    node_drop(thread.entries.at[i].value, HOLD_WEAK);
  }
  thread.entries.count = 0;
}

static void forget_phase(void) {
  thread.phase = PHASE_NONE;
  for (sn_scope *scope = scope_innermost(); scope; scope = scope->outer) scope->submits = false;
}

static sn_status submit(node *const *nodes, size_t count, bool are_targets, bool with_kept) {
  TRY(tracing_forbid("read data, move it to another device or wait, since it is traced without data"));
  for (size_t i = 0; i < count; i++) TRY(tracing_check_real(nodes[i]));
  thread_work *own = own_work();
  at_thread_exit(&own->exit, clean_up);
  if (own->entries.count || own->last_ordered) pending_prune();
  bool has_company = own->entries.count || own->last_ordered;
  bool ends_round = own->phase != PHASE_NONE;
  company others = with_kept || ends_round || own->entries.count > MAX_WAITING_ENTRIES ? WITH_KEPT : WITH_STATE;
  if (ends_round) forget_phase();
  sn_status status = evaluate_with(own, nodes, count, are_targets, others);
  if (status != SN_OK) others = WITH_NOTHING;
  if (status == SN_ERROR_MEMORY || status == SN_ERROR_UNSUPPORTED) {
    /* Nothing has run. The fault may lie with either part, and each alone needs less memory. */
    if (has_company && (status = evaluate_with(own, NULL, 0, false, WITH_STATE)) == SN_OK)
      status = evaluate_with(own, nodes, count, are_targets, WITH_NOTHING);
    else if (has_company)
      abandon();
  } else if (status != SN_OK) {
    abandon();
  }
  if (has_company) prune_after(others);
  collect_checks(false);
  return status;
}

sn_status pending_submit(node *const *targets, size_t count) { return submit(targets, count, true, false); }

sn_status pending_flush(void) { return submit(NULL, 0, false, true); }

sn_status pending_begin_round(void) {
  pending_set_outcome((step_outcome){0});
  return thread.phase != PHASE_NONE ? pending_flush() : SN_OK;
}

sn_status pending_end_phase(training_phase phase) {
  thread.phase = phase;
  sn_scope *chosen = NULL;
  for (sn_scope *scope = scope_innermost(); scope; scope = scope->outer) {
    if (scope->submits && phase == PHASE_STEP) return SN_OK;
    if (!chosen && scope->on_heap) chosen = scope;
  }
  if (chosen) chosen->submits = true;
  return chosen || phase != PHASE_STEP ? SN_OK : pending_flush();
}

static bool backlog_reaches(int share) {
  backlog piled = backlog_now();
  return piled.nodes >= BACKLOG_MAX_NODES / share || piled.bytes >= BACKLOG_MAX_BYTES / share;
}

/* Such a round is better submitted whole. */
static bool round_is_ending(void) {
  const sn_scope *scope = scope_innermost();
  while (scope && !scope->submits) scope = scope->outer;
  return scope;
}

void pending_scope_ended(bool submits, node *result) {
  pending_prune_latest();
  bool piled_up = backlog_reaches(1) && !round_is_ending();
  if ((!submits && !piled_up) || tracing_now()) return;
  if (result && result->traced) result = NULL;
  if (submit(&result, result != NULL, false, true) != SN_OK) pending_defer_error(true);
  if (!piled_up) return;
  for (sn_scope *scope = backlog_reaches(2) ? scope_innermost() : NULL; scope; scope = scope->outer)
    scope->overdue = true;
  backlog_restart();
}

void pending_defer_error(bool also_waits) {
  clean_up_at_thread_exit();
  failure **first = also_waits ? &thread.wait_error : &thread.step_error;
  if (!*first) *first = failure_capture();
}

static sn_status raise_once(failure **error) {
  sn_status status = failure_raise(*error);
  failure_release(*error);
  *error = NULL;
  return status;
}

sn_status pending_take_error(void) {
  collect_checks(true);
  return thread.wait_error ? raise_once(&thread.wait_error) : checks_take();
}

sn_status pending_take_refusal(void) {
  collect_checks(false);
  if (thread.step_error) return raise_once(&thread.step_error);
  return thread.wait_error ? raise_once(&thread.wait_error) : SN_OK;
}

void pending_set_outcome(step_outcome outcome) {
  if (outcome.lost) node_hold(outcome.lost, HOLD_FIRM);
  node_drop(thread.outcome.lost, HOLD_FIRM);
  thread.outcome = outcome;
}

step_outcome pending_outcome(void) { return thread.outcome; }
