/* What a checkpointed function takes from outside besides its arguments, so that its second run can be given the same.
 */
#ifndef SINTER_OPS_REPLAY_H
#define SINTER_OPS_REPLAY_H

#include "base/memory.h"
#include "graph/scope.h"

typedef struct {
  variable *cell;
  node *value; /* what it stood for when the function first used it */
} noted_variable;

struct random_log {
  random_log *outer; /* during the first run, that of an enclosing checkpoint */
  bool replaying;
  size_t next_key;
  ARRAY(uint64_t) keys;
  ARRAY(noted_variable) variables;
};

/* False with the error set if memory runs out. */
bool replay_note_variable(random_log *log, variable *cell);
/* The key for a random op: the logged one in a second run, else what `draw` gives, which the open logs note. */
sn_status replay_take_key(random_log *log, uint64_t (*draw)(void *source), void *source, uint64_t *key);
/* Puts the noted values back into the variables that have been assigned since; a second call undoes it. */
void replay_exchange_variables(random_log *log);
void replay_free(random_log *log);

#endif
