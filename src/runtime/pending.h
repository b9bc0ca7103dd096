/* A thread's pending work: the assigns, gradients and kept values that it has recorded and not yet submitted. */
#ifndef SINTER_RUNTIME_PENDING_H
#define SINTER_RUNTIME_PENDING_H

#include "graph/tensor.h"

typedef enum {
  PENDING_STATE, /* an assign or a collected gradient: goes with the next evaluation, if something still stands for it
                  */
  PENDING_KEPT,  /* a kept value: goes with a step, so that it holds no old weights */
  PENDING_LOSS,  /* a loss that backward ran on: goes with the next evaluation, if anything still refers to it */
  PENDING_ROWS   /* a few rows of a large parameter: likewise, so that they do not hold the old table during its step */
} pending_kind;

/* After a reserve, that many adds cannot fail. */
sn_status pending_reserve(size_t count);
void pending_add(node *value, pending_kind kind);
/* Has this thread's next wait or a later optimizer step report a check (see checks.h), unless a read does first. */
sn_status pending_add_check(node *code);

/* The thread's last ordered node goes with its next evaluation. It depends on the one before, if that was pending. */
void pending_set_last_ordered(node *value);
/* NULL if it has run. One on another device is submitted first. */
sn_status pending_last_ordered(const sn_device *device, node **value);

/* Lets go of what is evaluated or no longer wanted. The quick form looks only at the latest. */
void pending_prune(void);
void pending_prune_latest(void);

typedef enum { PHASE_NONE, PHASE_BACKWARD, PHASE_STEP } training_phase;

/* Before a backward pass adds its work: submits the last round's, if nothing else has. */
sn_status pending_begin_round(void);
/* After a backward pass or an optimizer step: has the end of a scope submit the work. A step with no scope open is
 * submitted now. */
sn_status pending_end_phase(training_phase phase);

/* Evaluates the targets (optional) with the pending work. If that work cannot run, its assigns are undone. */
sn_status pending_submit(node *const *targets, size_t count);
/* Evaluates all the pending work, the kept values too. */
sn_status pending_flush(void);
/* What the end of a user's scope does after releasing its handles; `result` is the value it returned, or NULL. */
void pending_scope_ended(bool submits, node *result);

/* Makes the thread's last error fail its next optimizer step; with `also_waits`, or its next wait if that comes first.
 */
void pending_defer_error(bool also_waits);
/* Raises a deferred error, once. The first is for a wait, and raises a failed check too. The second is for a step,
 * which goes on despite an earlier one's failed check. */
sn_status pending_take_error(void);
sn_status pending_take_refusal(void);

/* What became of the thread's last optimizer step, until its next backward pass or trim. */
typedef struct {
  bool taken;
  node *lost; /* optional: a bool scalar that is true if a failed check has made the step void */
} step_outcome;

/* Holds `lost` firmly. */
void pending_set_outcome(step_outcome outcome);
step_outcome pending_outcome(void);

#endif
