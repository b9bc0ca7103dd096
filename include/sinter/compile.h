/* Compiled functions: a C function is traced once for each kind of input, and after that its plan is run without
 * recording or looking up anything. That saves host time where the ops are small. docs/evaluation.md has the rules. */
#ifndef SINTER_COMPILE_H
#define SINTER_COMPILE_H

#include <sinter/types.h>

SN_BEGIN_DECLARATIONS

typedef struct sn_compiled sn_compiled;

/* Sets each of `outputs`. It runs in a scope of its own, on stand-ins that have no data: reading one is an error. */
typedef sn_status sn_traced_function(sn_tensor *const *inputs, size_t count, sn_tensor **outputs, void *context);

/* Nothing is traced yet. `release` is optional, and is called once, when `context` is no longer needed, also on
 * failure. NULL on failure. */
sn_compiled *sn_compile(sn_traced_function *function, size_t output_count, void *context,
                        void (*release)(void *context));
/* Backward passes through earlier calls still work. NULL is fine. */
void sn_compiled_release(sn_compiled *compiled);

/* Gives what the function would, and submits its work at once. Variables that it reads or assigns stay live, each call
 * draws new random numbers, and gradients pass through it to first order. It is traced anew when a module, a watched
 * number or another tensor that it used has changed. All else that it takes from outside its inputs is fixed when it is
 * traced. On failure every output is the error. Several threads may call at once. */
sn_status sn_compiled_call(sn_compiled *compiled, sn_tensor *const *inputs, size_t count, sn_tensor **outputs);

/* Forgets the traces, for when something fixed in them has changed, such as a plain number in its context. */
void sn_compiled_clear(sn_compiled *compiled);
/* How often the function has been traced. The 64 traces that were used last are kept. */
uint64_t sn_compiled_trace_count(const sn_compiled *compiled);

/* Whether this thread is tracing a function. Code that keeps a position or a count on the host should then fail, since
 * later calls would not run it. */
bool sn_is_tracing(void);

/* A number on the host that compiled functions watch, for a mode or a setting of your own. A trace that got it serves
 * only while it has that value, and serves again when the value comes back. Any thread may get or set it. */
typedef struct sn_watched sn_watched;

/* NULL on failure. */
sn_watched *sn_watched_new(int64_t value);
/* The traces that got it no longer serve. NULL is fine. */
void sn_watched_release(sn_watched *number);
/* 0 of NULL. */
int64_t sn_watched_get(const sn_watched *number);
void sn_watched_set(sn_watched *number, int64_t value);

SN_END_DECLARATIONS

#endif
