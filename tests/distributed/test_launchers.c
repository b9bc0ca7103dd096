/* What the variables of launchers, alone and inside each other, are taken to mean. */
#include "support/test.h"

#include "distributed/launcher.h"

#include <stdlib.h>
#include <string.h>

#define ONE_TASK "SLURM_STEP_NUM_TASKS=1 "
#define TWO_TASKS "SLURM_STEP_NUM_TASKS=2 "

static const struct {
  const char *variables;
  launch expected;
  const char *error;
} cases[] = {
    {"", {false, 0, 1}, NULL},
    {"OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=0", {true, 4, 4}, NULL},
    {ONE_TASK "OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=0", {true, 4, 4}, NULL},
    /* MPICH's mpiexec, also with -pmi-port. */
    {"PMI_SIZE=2 PMI_RANK=0 MPI_LOCALNRANKS=2", {true, 2, 2}, NULL},
    {ONE_TASK "PMI_SIZE=2 PMI_RANK=0", {true, 2, 2}, NULL},
    {TWO_TASKS "PMI_SIZE=8 PMI_RANK=5 MPI_LOCALNRANKS=4", {true, 8, 8}, NULL},
    {TWO_TASKS "PMI_SIZE=1 PMI_RANK=0 MPI_LOCALNRANKS=1", {true, 0, 1}, NULL},
    {"PMI_PORT=node:1234 PMI_ID=0 MPI_LOCALNRANKS=2", {true, 0, 2}, NULL},
    {ONE_TASK "PMI_PORT=node:1234 PMI_ID=0 MPI_LOCALNRANKS=2", {true, 0, 2}, NULL},
    {TWO_TASKS "PMI_PORT=node:1234 PMI_ID=6 MPI_LOCALNRANKS=4", {true, 0, 7}, NULL},
    /* A PMIx launcher, such as prterun. */
    {"PMIX_RANK=2 PMIX_NAMESPACE=prterun-node-1@1", {true, 0, 3}, NULL},
    {ONE_TASK "PMIX_RANK=0 PMIX_NAMESPACE=prterun-node-1@1", {true, 0, 1}, NULL},
    {TWO_TASKS "PMIX_RANK=7 PMIX_NAMESPACE=prterun-node-1@1", {true, 0, 8}, NULL},
    /* srun itself. */
    {ONE_TASK, {false, 1, 1}, NULL},
    {ONE_TASK "PMI_SIZE=1 PMI_RANK=0", {false, 1, 1}, NULL},
    {ONE_TASK "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0", {false, 1, 1}, NULL},
    {TWO_TASKS "PMI_SIZE=2 PMI_RANK=1", {true, 2, 2}, NULL},
    {TWO_TASKS "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0", {true, 2, 2}, NULL},
    {TWO_TASKS, {0}, "srun started 2 tasks that cannot reach each other"},
    {"TORCHELASTIC_RUN_ID=none WORLD_SIZE=1", {false, 0, 1}, NULL},
    {ONE_TASK "TORCHELASTIC_RUN_ID=none WORLD_SIZE=4", {0}, "torchrun started 4 processes"},
};

static void change_environment(const char *variables, bool set) {
  char copy[256];
  (void)snprintf(copy, sizeof copy, "%s", variables);
  for (char *rest = copy, *name; (name = strtok_r(rest, "= ", &rest));) {
    const char *value = strtok_r(rest, " ", &rest);
    assert_int_equal(set ? setenv(name, value, true) : unsetenv(name), 0);
  }
}

TEST(each_environment) {
  size_t count = sizeof cases / sizeof *cases;
  for (size_t i = 0; i < count; i++) change_environment(cases[i].variables, false);
  for (size_t i = 0; i < count; i++) {
    launch found, expected = cases[i].expected;
    change_environment(cases[i].variables, true);
    sn_status status = examine_launch(&found);
    change_environment(cases[i].variables, false);
    if (cases[i].error)
      assert_error(status, SN_ERROR_ARGUMENT, cases[i].error);
    else if (status != SN_OK || found.needs_mpi != expected.needs_mpi || found.size != expected.size ||
             found.least_size != expected.least_size)
      fail_test("%s gives %d, %ld and %ld", cases[i].variables, found.needs_mpi, found.size, found.least_size);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_environment)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
