/* Ownership. Every tensor that a call returns is a fresh handle. It belongs to the thread's innermost scope, or with no
 * scope open to the caller, who releases it. Ops never consume their arguments. A handle that has been released acts as
 * an error tensor; see handle.h. */
#ifndef SINTER_SCOPE_H
#define SINTER_SCOPE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

/* Opens a scope with the settings of the enclosing one. Never NULL: if memory runs out, every op inside fails. */
sn_scope *sn_scope_begin(void);
/* Ends it and the scopes inside it, and releases their handles. If a backward pass or an optimizer step ran in it, this
 * submits the pending work; a failure there is returned by the thread's next wait or optimizer step. For a scope that
 * has ended, or is not open on this thread, it only sets the last error. */
void sn_scope_end(sn_scope *scope);
/* Ends it; `result`, if one of the ended scopes owned it, goes to the enclosing scope. Returns `result`. */
sn_tensor *sn_scope_return(sn_scope *scope, sn_tensor *result);
/* Makes `scope` (NULL for none) the thread's innermost and returns the one that was, for coroutine runtimes. */
sn_scope *sn_scope_swap(sn_scope *scope);

/* `x` outlives its scope, and other threads may use it, until there is one sn_release for each sn_keep. Any thread may
 * call it. Returns `x`. */
sn_tensor *sn_keep(sn_tensor *x);
/* Releases a kept or caller-owned handle from any thread, or a scope's handle early from its thread. NULL is fine. */
void sn_release(sn_tensor *x);

/* Settings. Each holds from the call to the end of the scope, and scopes opened inside inherit it. */

/* With `on` false, ops record nothing for backward. */
void sn_scope_set_grad(sn_scope *scope, bool on);
/* SN_BF16 or SN_F16: matmul, convolution and attention run in it, while norms, softmax and losses run in f32, as under
 * PyTorch's autocast. SN_F32 turns it off. */
sn_status sn_scope_set_autocast(sn_scope *scope, sn_dtype dtype);
/* Runs each op alone at its call, for debugging. SINTER_EAGER=1 in the environment makes it the default. */
void sn_scope_set_eager(sn_scope *scope, bool on);
/* The first op that makes a NaN, forward or backward, fails with an error that names it. Slow: it reads every result.
 */
void sn_scope_set_detect_nan(sn_scope *scope, bool on);

/* The settings in force on this thread. */
bool sn_grad_enabled(void);
sn_dtype sn_autocast_dtype(void);

SN_END_DECLARATIONS

#endif
