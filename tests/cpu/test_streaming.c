/* Element-wise kernels that outgrow the caches store their results another way. */
#include "support/test.h"

#include <stdlib.h>

/* Rows that are all aligned, rows that are not, and a last tile that is not whole chunks. */
TEST(results_that_go_round_the_caches_are_right) {
  static const int64_t shapes[][2] = {{2100, 2048}, {2100, 2052}, {1, 4300003}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const int64_t rows = shapes[i][0], width = shapes[i][1];
    sn_scope *scope = sn_scope_begin();
    sn_tensor *x = sn_reshape(sn_arange(test_device(), 0, (double)(rows * width), 1, SN_F32), SN_DIMS(rows, width));
    sn_tensor *column = sn_arange(test_device(), 0, (double)width, 1, SN_F32);
    assert_ok(sn_eval((sn_tensor *[]){x, column}, 2));
    float *found = malloc((size_t)(rows * width) * sizeof *found);
    assert_non_null(found);
    assert_ok(sn_read(sn_add(x, column), found, (size_t)(rows * width), SN_F32));
    for (int64_t at = 0; at < rows * width; at++)
      if (found[at] != (float)(at + at % width)) fail_test("shape %zu has %g at %lld", i, found[at], (long long)at);
    free(found);
    sn_scope_end(scope);
  }
}

int main(void) {
  setenv("OMP_NUM_THREADS", "2", 1);
  const struct CMUnitTest tests[] = {scoped_test(results_that_go_round_the_caches_are_right)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
