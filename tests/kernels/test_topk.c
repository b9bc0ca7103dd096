/* Top-k, whether by the kernel or by blocks, against the start of a full sort. */
#include "support/test.h"

#include "base/memory.h"

#include <math.h>

static void check_topk(sn_tensor *x, int axis, int64_t count) {
  for (int largest = 0; largest < 2; largest++) {
    sn_tensor *found = NULL, *expected = NULL;
    sn_tensor *values = sn_topk(x, axis, count, largest, &found);
    sn_tensor *sorted = sn_sort_with_indices(x, axis, largest, &expected);
    assert_close(found, sn_slice(expected, axis, 0, count, 1), 0);
    assert_close(values, sn_slice(sorted, axis, 0, count, 1), 0);
  }
}

static sn_tensor *normal(sn_dims shape) { return sn_normal(test_device(), shape, 0, 1, SN_F32, NULL); }

TEST(ties_fall_as_in_a_stable_sort) {
  static const sn_dtype dtypes[] = {SN_BOOL, SN_U8, SN_I16, SN_I32, SN_U64, SN_BF16, SN_F32, SN_F64};
  sn_tensor *x = sn_round(sn_mul_scalar(normal(SN_DIMS(2, 1100)), 2));
  for (size_t i = 0; i < COUNT_OF(dtypes); i++)
    if (sn_device_has_dtype(test_device(), dtypes[i])) check_topk(sn_cast(x, dtypes[i]), 1, 6);
}

/* Each row is mostly one of the values, with a few of each other. */
TEST(nan_is_the_largest_and_the_zeros_are_equal) {
  enum { LENGTH = 1100, KINDS = 5 };
  static const float kinds[KINDS] = {NAN, INFINITY, -INFINITY, -0.0F, 0};
  static float rows[KINDS][LENGTH];
  for (int row = 0; row < KINDS; row++)
    for (int i = 0; i < LENGTH; i++) rows[row][i] = kinds[i % 219 == 218 ? i / 219 : row];
  check_topk(sn_from_data(test_device(), rows, SN_DIMS(KINDS, LENGTH), SN_F32), 1, 6);
}

TEST(any_count_along_any_axis) {
  sn_tensor *x = normal(SN_DIMS(2, 2048, 2));
  static const int64_t counts[] = {1, 31, 128, 129};
  for (size_t i = 0; i < COUNT_OF(counts); i++) check_topk(x, 1, counts[i]);
  check_topk(sn_arange(test_device(), 0, 1500, 1, SN_F32), 0, 7);
  check_topk(normal(SN_DIMS(5, 3)), 1, 2);
}

TEST(rows_that_threads_share) { check_topk(normal(SN_DIMS(3, 50000)), 1, 5); }

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(ties_fall_as_in_a_stable_sort),
                                     scoped_test(nan_is_the_largest_and_the_zeros_are_equal),
                                     scoped_test(any_count_along_any_axis), scoped_test(rows_that_threads_share)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
