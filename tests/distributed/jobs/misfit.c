/* Jobs that test_jobs.c watches from outside. Usage: misfit host|absent|leaving */
#include <mpi.h>
#include <sinter/sinter.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Prints the sum of the numbers that the ranks give, or the error. */
static bool add_up(sn_group *group, int number) {
  sn_scope *scope = sn_scope_begin();
  sn_device *cpu = sn_device_open("cpu");
  double sum = 0;
  bool added =
      group && sn_item(sn_all_reduce(group, sn_full(cpu, SN_SCALAR, number, SN_I32), SN_COMBINE_SUM), &sum) == SN_OK;
  if (added)
    printf("%d is in the sum %g\n", number, sum);
  else
    printf("%s\n", sn_last_error());
  fflush(stdout);
  sn_device_close(cpu);
  sn_scope_end(scope);
  return added;
}

/* A program with an MPI of its own, which splits it into the even ranks and the odd. */
static bool host(void) {
  int rank, count = 1;
  MPI_Comm half;
  sn_group_options options = {.mpi_communicator = &half};
  bool ok = !add_up(sn_group_open(&options), 0);
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  sn_group *world = sn_group_open(NULL), *part = sn_group_open(&options);
  ok &= add_up(world, 1 << rank);
  ok &= add_up(part, 100 << rank);
  sn_group_close(part);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  ok &= !add_up(world, 0);
  ok &= count == sn_group_size(world);
  sn_group_close(world);
  return ok && !add_up(sn_group_open(NULL), 0);
}

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  if (strcmp(argv[1], "host") == 0) return host() ? EXIT_SUCCESS : EXIT_FAILURE;
  sn_group *group = sn_group_open(NULL);
  bool stays_away = strcmp(argv[1], "absent") == 0;
  if (sn_group_rank(group) == 1) return stays_away ? pause() : EXIT_SUCCESS;
  bool added = add_up(group, 1);
  sn_group_close(group);
  return added ? EXIT_SUCCESS : EXIT_FAILURE;
}
