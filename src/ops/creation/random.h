/* What a compiled function needs of a generator. */
#ifndef SINTER_OPS_RANDOM_H
#define SINTER_OPS_RANDOM_H

#include "graph/node.h"

#include <sinter/random.h>

/* The key of one random op. `generator` is what a tracing has noted. */
uint64_t generator_next_key(shared *generator);

#endif
