/* Decides when a program is captured, and runs its graphs. A graph has its addresses built in, so a program keeps a
 * few, one for each set of addresses that comes back. */
#ifndef SINTER_CUDA_REPLAY_H
#define SINTER_CUDA_REPLAY_H

#include "cuda/program/program.h"

void replay_destroy(backend_program *prepared);
/* For a program whose launches have changed. */
void replay_forget_graphs(backend_program *prepared);

/* Unless it sets `replayed`, nothing has run and the caller launches the kernels itself. Without `may_capture` it only
 * notes the addresses. The caller holds the device's
 * `launching`. */
sn_status replay_run(backend_program *prepared, const backend_device *stream, const bindings *bound, bool may_capture,
                     bool *replayed);

#endif
