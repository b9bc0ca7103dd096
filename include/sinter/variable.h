/* Variables and assignment. Values never change; an assign makes a handle stand for a new one. What was computed from
 * the old value, backward included, still sees the old one. No other thread may use a handle or variable during an
 * assign to it. */
#ifndef SINTER_VARIABLE_H
#define SINTER_VARIABLE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* A leaf that starts as `value`, which must be floating point, and collects a gradient. */
sn_tensor *sn_variable(sn_tensor *value);
/* A variable of any dtype that collects no gradient: running statistics, optimizer moments, a cache. */
sn_tensor *sn_state(sn_tensor *value);
/* A fresh handle. For a variable it is the same variable: an assign through one handle shows through all. For any other
 * tensor it has the same value and history. */
sn_tensor *sn_share(sn_tensor *x);
bool sn_is_variable(const sn_tensor *x);
bool sn_same_variable(const sn_tensor *a, const sn_tensor *b);

/* Whether a gradient would flow from `x` to some variable. */
bool sn_requires_grad(const sn_tensor *x);
/* Freezes or thaws a floating-point variable, for ops recorded from now on. */
sn_status sn_set_requires_grad(sn_tensor *variable, bool on);

/* Makes `target` stand for `value`, without its history. Shape, dtype and device must be the same. If `value` turns out
 * to depend on an index out of range, `target` keeps its old value. */
sn_status sn_assign(sn_tensor *target, sn_tensor *value);
/* As sn_assign, for what a forward pass learns from its batch, such as a running mean. A variable also gets its old
 * value back if the batch's loss turns out to depend on a failed check. That loss is the next one that is given to
 * sn_backward, or whose read fails, before the scope ends; sn_scope_return hands the matter to the enclosing scope. */
sn_status sn_assign_statistic(sn_tensor *target, sn_tensor *value);
/* As sn_assign for a variable, but shape, dtype and device may change. Drops its gradient. */
sn_status sn_variable_reset(sn_tensor *variable, sn_tensor *value);
/* The end of an optimizer's step: assigns all or none. They are submitted as one plan by the next read or the end of
 * the innermost scope, or at once if none is open. If any value turns out to depend on a failed check, such as a bad
 * label's, the step is lost: all the targets keep their old values.
 *
 * Assigns nothing and returns the error if this thread's last backward pass failed, or if earlier work could not run.
 * It also reports a failed check that has come to light, as SN_ERROR_INDEX, but then the assigns are made all the same.
 */
sn_status sn_apply_step(sn_tensor *const *targets, sn_tensor *const *values, size_t count);
/* Whether this thread has made the assigns of an sn_apply_step since its last backward pass, and has had none refused
 * since. Sets `*lost` (optional) to a bool scalar that says whether that step is lost, or to NULL if it cannot be. */
bool sn_step_was_taken(sn_tensor **lost);

/* The gradient collected so far; zeros if there is none. */
sn_tensor *sn_grad(sn_tensor *variable);
bool sn_has_grad(const sn_tensor *variable);
/* Replaces the collected gradient, as clipping does. */
sn_status sn_set_grad(sn_tensor *variable, sn_tensor *gradient);
sn_status sn_zero_grad(sn_tensor *variable);
/* Multiplies the collected gradient, if there is one, by a float scalar on its device. A sparse one stays sparse. */
sn_status sn_scale_grad(sn_tensor *variable, sn_tensor *factor);

/* Whether the collected gradient is held as a list of rows. It is, as long as the variable was used only to look up
 * positions of its first axis, as an embedding does, and there were at most a quarter as many look-ups as it has rows.
 * sn_grad gives the whole gradient either way. */
bool sn_has_sparse_grad(const sn_tensor *variable);
/* Returns sn_index_select(sn_grad(variable), 0, *indices) without making the whole gradient, whose other rows are zero.
 * Sets `*indices` to SN_I64 [look-ups] in ascending order, so a row that was looked up twice comes twice, each time
 * with its whole gradient. Both are in the present scope, and are errors unless sn_has_sparse_grad holds. */
sn_tensor *sn_sparse_grad(sn_tensor *variable, sn_tensor **indices);

/* The same value with no history. */
sn_tensor *sn_detach(sn_tensor *x);

SN_END_DECLARATIONS

#endif
