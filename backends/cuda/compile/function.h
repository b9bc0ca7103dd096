/* The cache of compiled functions, as programs see it. runner.h has what kernels see. */
#ifndef SINTER_CUDA_FUNCTION_H
#define SINTER_CUDA_FUNCTION_H

#include "cuda/program/runner.h"

/* Whether those of the requested functions from `first` to before `end` can be launched. */
bool functions_are_ready(const preparation *context, size_t first, size_t end);
/* Makes those awaited. */
void functions_await(preparation *context, size_t first, size_t end);
/* Whether one that is awaited is not ready. */
bool functions_are_awaited(const preparation *context);

/* Both are for all the requested functions, or else for the awaited ones. The first has them loaded or compiled in the
 * background, and the second also helps until they are ready. */
void functions_order(const preparation *context, bool all);
sn_status functions_build(const preparation *context, bool all);

/* Gives up the requested functions from `first` on. */
void functions_release(preparation *context, size_t first);

#endif
