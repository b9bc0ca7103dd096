/* Under Slurm, MPI's launchers start one helper on each node with srun, and the ranks inherit that step's variables. So
 * srun's count of tasks is believed only if no other launcher has left its mark. */
#include "distributed/launcher.h"

#include <stdlib.h>
#include <string.h>

long number_in_environment(const char *name) {
  const char *text = getenv(name);
  if (!text || !*text) return 0;
  char *end;
  long number = strtol(text, &end, 10);
  return number > 0 && !*end ? number : -1;
}

static bool is_set(const char *name) { return number_in_environment(name) != 0; }

static long larger(long a, long b) { return a > b ? a : b; }

/* Marks that srun never leaves: those of Hydra, which is MPICH's and Intel MPI's mpiexec, also when it gives a port in
 * place of a rank and a size, and a PMIx namespace that is not Slurm's. */
static bool has_other_launcher(void) {
  const char *pmix = getenv("PMIX_NAMESPACE");
  return (is_set("MPI_LOCALNRANKS") && (is_set("PMI_RANK") || is_set("PMIX_RANK"))) ||
         (is_set("PMI_PORT") && is_set("PMI_ID")) ||
         (pmix && is_set("PMIX_RANK") && strncmp(pmix, "slurm.", strlen("slurm.")) != 0);
}

sn_status examine_launch(launch *found) {
  long size = number_in_environment("OMPI_COMM_WORLD_SIZE"), tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
  long pmi_size = number_in_environment("PMI_SIZE");
  long rank = larger(number_in_environment("PMIX_RANK"), number_in_environment("PMI_ID"));
  long least = larger(larger(rank + 1, number_in_environment("MPI_LOCALNRANKS")), 1);
  bool has_contact = is_set("PMIX_RANK") || is_set("PMI_RANK");
  /* A step of one task may be a shell, in which several programs run in turn, whereas only one could initialize MPI. */
  bool may_be_shell = tasks == 1;
  if (size > 0)
    *found = (launch){true, size, size};
  else if (pmi_size > 1)
    *found = (launch){true, pmi_size, pmi_size};
  else if (has_other_launcher())
    *found = (launch){true, 0, least};
  else if (tasks > 0)
    *found = (launch){!may_be_shell, tasks, tasks};
  else
    *found = (launch){has_contact, 0, has_contact ? least : 1};
  if (tasks > 1 && size <= 0 && !has_contact && !has_other_launcher())
    return sn_fail(SN_ERROR_ARGUMENT, "srun started %ld tasks that cannot reach each other: add --mpi=pmix", tasks);
  long workers = is_set("TORCHELASTIC_RUN_ID") ? number_in_environment("WORLD_SIZE") : 0;
  if (found->needs_mpi || workers <= 1) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT, "torchrun started %ld processes that cannot reach each other: use mpirun or srun",
                 workers);
}
