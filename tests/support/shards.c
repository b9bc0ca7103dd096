#include "support/test.h"

#include <stdlib.h>

bool test_in_shard(long number) {
  enum { NEIGHBOURS = 8 }; /* stay together, since they often share kernels */
  char *shard = getenv("SINTER_TEST_SHARD");
  if (!shard) return true;
  long index = strtol(shard, &shard, 10), count = *shard == '/' ? strtol(shard + 1, NULL, 10) : 0;
  if (index < 0 || index >= count) fail_test("SINTER_TEST_SHARD must be INDEX/COUNT, with INDEX from 0");
  return count > 0 && number / NEIGHBOURS % count == index;
}
