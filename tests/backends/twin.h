/* The plain twin of every back end: it evaluates a kernel's description one point at a time, in host memory. */
#ifndef SINTER_TESTS_TWIN_H
#define SINTER_TESTS_TWIN_H

#include "interface/backend.h"

/* `from` is the dtype of the last argument. Functions of f32 are computed in f64 and then rounded. */
scalar twin_compute(operation op, sn_dtype from, sn_dtype to, const scalar *arguments);
/* Runs a fused kernel, a scan or an argsort. Float sums and products run in long double. */
void twin_run(const kernel *job, const bindings *bound);

#endif
