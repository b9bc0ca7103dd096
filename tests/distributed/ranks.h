/* For programs that every rank of a job runs, and that hold on any number of ranks. */
#ifndef SINTER_TESTS_DISTRIBUTED_RANKS_H
#define SINTER_TESTS_DISTRIBUTED_RANKS_H

#include "support/scratch.h"

/* Those of the running test. */
extern sn_group *group;
extern int rank, ranks;

/* A test with a scope and a group of its own, whose buckets hold 64 bytes. */
int group_begin(void **state);
int group_end(void **state);
#define group_test(function) cmocka_unit_test_setup_teardown(function, group_begin, group_end)

/* Skips the test on fewer than two ranks. */
void require_company(void);
/* Skips it without MPI, or if the test device's tensors go through the host. */
void require_direct_route(void);
/* Sends the reports of all ranks but the first nowhere, except for their failures. */
void report_from_one_rank(void);

#endif
