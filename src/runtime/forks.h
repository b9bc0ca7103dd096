/* A GPU's library has threads and driver state that a child of fork lacks, so a call into it there would wait for good.
 */
#ifndef SINTER_RUNTIME_FORKS_H
#define SINTER_RUNTIME_FORKS_H

#include "interface/backend.h"

/* A lasting copy of a plug-in's table. In a child of fork its calls fail, and those that free something do nothing.
 * NULL with the error set. One thread at a time may call this. */
const backend *backend_guard_against_forks(const backend *table);

#endif
