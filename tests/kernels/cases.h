/* Tables of cases for the kernels of matmul, convolution and attention. */
#ifndef SINTER_TESTS_KERNEL_CASES_H
#define SINTER_TESTS_KERNEL_CASES_H

#include "support/counters.h"

#include "base/memory.h"
#include "base/shape.h"

/* Uniform in [-scale, scale), on the test device. Each call gives other values. */
sn_tensor *random_values(sn_dims shape, double scale, sn_dtype dtype);
/* Row-major. Release with free(). */
double *doubles_of(sn_tensor *x);

/* The table's elements are structs that begin with their name. */
typedef struct {
  const void *cases;
  size_t count, size;
  void (*check)(const void *one);
} case_table;
#define CASE_TABLE(cases, check) ((case_table){cases, COUNT_OF(cases), sizeof *(cases), check})

/* Runs each case as a test in a scope of its own, then the `others`. SINTER_TEST_FILTER keeps the names that match a
 * pattern such as "thin*". Returns the program's exit status. */
int run_cases(case_table table, const struct CMUnitTest *others, size_t other_count);

#endif
