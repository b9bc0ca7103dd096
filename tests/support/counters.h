/* Reading the test device's counters. */
#ifndef SINTER_TESTS_COUNTERS_H
#define SINTER_TESTS_COUNTERS_H

#include "support/test.h"

sn_counters counters_of(sn_device *device);
sn_counters counters_now(void);
/* How far a counter has risen since `before`. */
#define counted(before, field) (counters_now().field - (before).field)
/* Nothing was planned, compiled, set up, captured, allocated or copied since `before`. */
void assert_steady(const sn_counters *before);

/* Evaluated normal numbers on the test device. */
sn_tensor *random_tensor(sn_dims shape);
double item_of(sn_tensor *x);
/* Whether the test device takes the named kernels for these, in place of their compositions. */
bool has_own_norm_and_rope(void);
bool has_linear_algebra(sn_device *device);

#endif
