/* What a compiled function needs of a generator, and what the distributions are built from. */
#ifndef SINTER_OPS_RANDOM_H
#define SINTER_OPS_RANDOM_H

#include "graph/node.h"

#include <sinter/random.h>

/* The key of one random op. `source` is what a tracing has noted. */
uint64_t generator_next_key(shared *source);

/* The greatest value of a float dtype that is less than `limit`. */
double value_below(double limit, sn_dtype dtype);

/* These turn what random_bits gives into f32 or f64. */

/* Strictly between 0 and 1, and finer towards 0. */
sn_tensor *open_fraction(sn_tensor *bits, sn_dtype dtype);
sn_tensor *standard_normal(sn_tensor *bits, sn_dtype dtype);

#endif
