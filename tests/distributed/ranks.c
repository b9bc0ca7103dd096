#include "distributed/ranks.h"

#include <stdlib.h>
#include <string.h>

sn_group *group;
int rank, ranks;

int group_begin(void **state) {
  test_begin_scope(state);
  group = sn_group_open(&(sn_group_options){.bucket_bytes = 64});
  if (!group) fail_test("%s", sn_last_error());
  rank = sn_group_rank(group);
  ranks = sn_group_size(group);
  const char *launched = getenv("SINTER_TEST_RANKS");
  if (launched) assert_int_equal(ranks, strtol(launched, NULL, 10));
  return 0;
}

int group_end(void **state) {
  test_end_scope(state);
  if (!rank && getenv("SINTER_TEST_DEVICE")) print_message("%s\n", sn_group_description(group));
  sn_group_close(group);
  sn_synchronize(test_device()); /* which reports a failed round's lost check */
  return 0;
}

void require_company(void) {
  if (ranks > 1) return;
  print_message("this needs several ranks\n");
  skip();
}

void require_direct_route(void) {
  assert_values(sn_barrier(group, floats(1)), 0, 1);
  bool on_cpu = strcmp(sn_device_name(test_device()), "cpu") == 0;
  if (strstr(sn_group_description(group), on_cpu ? " over " : " over NCCL")) return;
  print_message("this needs MPI, and on a GPU NCCL\n");
  skip();
}

void report_from_one_rank(void) {
  const char *own = getenv("OMPI_COMM_WORLD_RANK");
  if (own && *own != '0' && !freopen("/dev/null", "w", stdout)) exit(EXIT_FAILURE);
}
