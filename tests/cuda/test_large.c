/* Tensors past 2^31 elements. They take 30 GB and too long to emulate; test_schedules has 64-bit positions at small
 * sizes. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 32771, COLUMNS = 65540, MARKED_ROW = ROWS - 2, MARKED_COLUMN = COLUMNS - 7 };
static const double elements = (double)ROWS * COLUMNS, marked = (double)MARKED_ROW * COLUMNS + MARKED_COLUMN;

static sn_tensor *stored(sn_tensor *x) {
  assert_ok(sn_eval(&x, 1));
  return x;
}

/* All ones, but for one 5 that lies past element 2^31. */
static sn_tensor *marked_matrix(void) {
  const char *device = getenv("SINTER_TEST_DEVICE");
  if (!device || strncmp(device, "cuda", strlen("cuda")) != 0) {
    print_message("skipped: it needs a real GPU, by SINTER_TEST_DEVICE=cuda\n");
    skip();
  }
  sn_tensor *is_marked = sn_equal_scalar(sn_arange(test_device(), 0, elements, 1, SN_I64), marked);
  sn_tensor *values = sn_cast(sn_add_scalar(sn_mul_scalar(sn_cast(is_marked, SN_I32), 4), 1), SN_U8);
  return stored(sn_reshape(values, SN_DIMS(ROWS, COLUMNS)));
}

TEST(reductions) {
  sn_tensor *x = marked_matrix();
  assert_values(sn_sum(x, SN_ALL_AXES, false), 0, elements + 4);
  assert_values(sn_argmax(sn_reshape(x, SN_DIMS(-1)), 0, false), 0, marked);
  assert_values(sn_argmax(stored(sn_sum(x, SN_DIMS(0), false)), 0, false), 0, MARKED_COLUMN);
  assert_values(sn_argmax(stored(sn_sum(x, SN_DIMS(1), false)), 0, false), 0, MARKED_ROW);
}

TEST(a_transpose_and_a_gather) {
  sn_tensor *flat = stored(sn_reshape(sn_transpose(marked_matrix(), 0, 1), SN_DIMS(-1)));
  const double place = (double)MARKED_COLUMN * ROWS + MARKED_ROW;
  assert_values(sn_argmax(flat, 0, false), 0, place);
  assert_values(sn_index_select(flat, 0, tensor_of(SN_DIMS(2), SN_I64, VALUES(place, elements - 1))), 0, 5, 1);
}

TEST(a_scan) {
  sn_tensor *running = stored(sn_cummax(sn_reshape(marked_matrix(), SN_DIMS(-1)), 0, false, true));
  assert_values(sn_sum(running, SN_ALL_AXES, false), 0, marked + 5 * (elements - marked));
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(reductions), scoped_test(a_transpose_and_a_gather),
                                     scoped_test(a_scan)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
