/* Stands between the runtime and the test device's back end, and checks that each program keeps the promises of
 * interface/kernel.h. A back end may forgive a broken one that another would not, so values alone do not show them. */
#ifndef SINTER_TESTS_PLAN_INSPECTOR_H
#define SINTER_TESTS_PLAN_INSPECTOR_H

#include "interface/backend.h"

typedef struct {
  size_t kernels, twins, joined, longest_join, transients;
} inspection;

/* Counts since inspector_begin. */
extern inspection inspected;

/* With `joins` (optional) in place of the back end's own, joined kernels are checked and then run one by one. A broken
 * promise makes the program fail with SN_ERROR_BACKEND. */
void inspector_begin(size_t (*joins)(const kernel *kernels, size_t count, unsigned options));
void inspector_end(void);

#endif
