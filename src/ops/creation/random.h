/* What a compiled function needs of a generator. It begins with a `shared`, which sn_generator_release lets go of. */
#ifndef SINTER_OPS_RANDOM_H
#define SINTER_OPS_RANDOM_H

#include <sinter/random.h>

/* The key of one random op. */
uint64_t generator_next_key(sn_generator *generator);

#endif
