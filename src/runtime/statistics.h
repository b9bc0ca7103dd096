/* The running statistics that this thread has assigned for its present batch. A forward pass assigns them before the
 * batch's labels are checked, so their old values are held until the loss is known. */
#ifndef SINTER_RUNTIME_STATISTICS_H
#define SINTER_RUNTIME_STATISTICS_H

#include "graph/tensor.h"

/* Call it just before the variable is assigned. */
sn_status statistics_note(variable *cell);
/* For a variable that is set in another way, which must not be taken back. */
void statistics_forget(const variable *cell);
/* Ends the batch. If `cause` (optional) turns out to have failed, its statistics get their old values back. */
sn_status statistics_end_batch(const fault *cause);
/* A scope that returns a result hands its statistics to the enclosing one, and any other lets them stand. */
void statistics_scope_ended(bool has_result);

#endif
