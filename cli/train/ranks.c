#include "train/ranks.h"

#include "text.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

/* mpirun binds more than two ranks to whole sockets, where each would start a thread for every processor. */
static void share_processors(void) {
#ifdef CPU_COUNT
  const char *text = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  long neighbours = text ? strtol(text, NULL, 10) : 1;
  long share = neighbours > 1 ? sysconf(_SC_NPROCESSORS_ONLN) / neighbours : 0;
  cpu_set_t allowed;
  if (neighbours < 2 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) <= share) return;
  char threads[24];
  (void)snprintf(threads, sizeof threads, "%ld", share > 1 ? share : 1);
  setenv("OMP_NUM_THREADS", threads, false);
#endif
}

sn_group *open_ranks(void) {
  share_processors();
  return sn_group_open(NULL);
}

sn_status largest_on_any_rank(sn_group *group, int *number) {
  int size = sn_group_size(group);
  if (size == 1) return SN_OK;
  int *all = calloc((size_t)size, sizeof *all);
  if (!all) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  sn_status status = sn_group_exchange(group, number, sizeof *number, all);
  for (int rank = 0; rank < size; rank++)
    if (all[rank] > *number) *number = all[rank];
  free(all);
  return status;
}

sn_status total_on_all_ranks(sn_group *group, sn_tensor *x, double *total) {
  return sn_item(sn_group_size(group) > 1 ? sn_all_reduce(group, x, SN_COMBINE_SUM) : x, total);
}

int report_once(sn_group *group, sn_status status, int exit_status) {
  if (sn_group_agree(group, status) == SN_OK) return EXIT_SUCCESS;
  return leads(group) ? report_failure(exit_status) : exit_status;
}
