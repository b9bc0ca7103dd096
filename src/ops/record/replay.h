/* What a checkpointed function takes from outside besides its arguments, so that its second run can be given the same,
 * and what that run changes, so that it can be undone. */
#ifndef SINTER_OPS_REPLAY_H
#define SINTER_OPS_REPLAY_H

#include "base/memory.h"
#include "graph/scope.h"

typedef struct {
  variable *cell;
  node *value;
} noted_variable;

struct replay_log {
  replay_log *outer; /* in a first run, the log of an enclosing checkpoint */
  ARRAY(uint64_t) keys;
  /* In a first run, the variables it used and their values at first use. In a second run, the variables that stand for
   * something else until it ends, and their true values. */
  ARRAY(noted_variable) variables;

  const replay_log *first; /* these three are set in a second run */
  const sn_scope *scope;
  size_t next_key;
};

/* The log of the second run that this thread is in, or NULL. */
replay_log *replay_in_progress(void);
/* Notes `x` if it is a variable and a first run is open. */
sn_status replay_note_use(const sn_tensor *x);
/* The key for a random op: the logged one in a second run, else what `draw` gives, which the open logs note. */
sn_status replay_take_key(uint64_t (*draw)(void *source), void *source, uint64_t *key);
/* Frees the log of a first run. */
void replay_free(replay_log *first);

/* Makes the innermost scope a second run, and winds the variables back. Needs a replay_end whatever the outcome. */
sn_status replay_begin(replay_log *second, const replay_log *first);
/* An assign that only the rest of the second run sees. It does nothing to an outside handle that is not a variable. */
sn_status replay_assign(replay_log *second, sn_tensor *target, node *value);
void replay_end(replay_log *second);

#endif
