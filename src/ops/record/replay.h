/* What a checkpointed function takes from outside besides its arguments, so that its second run can be given the same,
 * and what that run changes, so that it can be undone. */
#ifndef SINTER_OPS_REPLAY_H
#define SINTER_OPS_REPLAY_H

#include "base/memory.h"
#include "graph/scope.h"

/* Something that an assign can change, and what it stood for: a variable, or else a handle from outside the function.
 * The handle is not held, and is passed over once it has been released. */
typedef struct {
  variable *cell;
  sn_tensor *handle;
  node *value;
  history *past; /* of a handle, which an assign would take from it */
} noted_tensor;

struct replay_log {
  replay_log *outer; /* in a first run, the log of an enclosing checkpoint */
  ARRAY(uint64_t) keys;
  /* In a first run, what it used and the values at first use. In a second run, what stands for something else until it
   * ends, and the true values. */
  ARRAY(noted_tensor) tensors;
  const sn_scope *scope; /* of the run, while it lasts */

  const replay_log *first; /* these two are set in a second run */
  size_t next_key;
};

/* The log of the second run that this thread is in, or NULL. */
replay_log *replay_in_progress(void);
/* Notes `x` if a first run is open, and `x` is a variable or comes from outside that run. */
sn_status replay_note_use(sn_tensor *x);
/* The key for a random op: the logged one in a second run, else what `draw` gives, which the open logs note. */
sn_status replay_take_key(uint64_t (*draw)(void *source), void *source, uint64_t *key);
/* Frees the log of a first run. */
void replay_free(replay_log *first);

/* Makes the innermost scope a second run, and winds back what the first used. Needs a replay_end whatever the outcome.
 */
sn_status replay_begin(replay_log *second, const replay_log *first);
/* An assign that only the rest of the second run sees. */
sn_status replay_assign(replay_log *second, sn_tensor *target, node *value);
void replay_end(replay_log *second);

#endif
