/* Work that takes too long to emulate. Tensors past 2^31 elements take 30 GB; test_schedules has 64-bit positions at
 * small sizes. */
#include "cuda/emulation.h"

#include <math.h>

enum { ROWS = 32771, COLUMNS = 65540, MARKED_ROW = ROWS - 2, MARKED_COLUMN = COLUMNS - 7 };
static const double elements = (double)ROWS * COLUMNS, marked = (double)MARKED_ROW * COLUMNS + MARKED_COLUMN;

static sn_tensor *stored(sn_tensor *x) {
  assert_ok(sn_eval(&x, 1));
  return x;
}

static void need_real_gpu(void) {
  if (wants_real_gpu()) return;
  print_message("skipped: it needs a real GPU, by SINTER_TEST_DEVICE=cuda\n");
  skip();
}

/* All ones, but for one 5 that lies past element 2^31. */
static sn_tensor *marked_matrix(void) {
  need_real_gpu();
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

/* Every float that is not negative or NaN, and its opposite. An ULP is that of the exact value's binade. */
TEST(tanh_is_accurate) {
  need_real_gpu();
  sn_tensor *x = sn_bitcast(sn_arange(test_device(), 0, 0x7f800001, 1, SN_I32), SN_F32), *found = sn_tanh(x);
  sn_tensor *exact = sn_tanh(sn_cast(x, SN_F64));
  sn_tensor *binade =
      sn_bitcast(sn_bitwise_and(sn_bitcast(exact, SN_I64), tensor_of(SN_SCALAR, SN_I64, VALUES(0x7ffp52))), SN_F64);
  sn_tensor *error =
      sn_div(sn_abs(sn_sub(sn_cast(found, SN_F64), exact)), sn_add_scalar(sn_mul_scalar(binade, 0x1p-23), 0x1p-200));
  sn_tensor *is_odd = sn_equal(sn_bitcast(sn_tanh(sn_neg(x)), SN_I32), sn_bitcast(sn_neg(found), SN_I32));
  sn_tensor *results[] = {sn_max(error, SN_ALL_AXES, false), sn_all(is_odd, SN_ALL_AXES, false)};
  double worst = 0;
  assert_ok(sn_item(results[0], &worst));
  print_message("tanh: %.3f ULP\n", worst);
  assert_true(worst > 0 && worst <= 3);
  assert_values(results[1], 0, 1);
  assert_values(sn_isnan(sn_tanh(tensor_of(SN_SCALAR, SN_F32, VALUES(NAN)))), 0, 1);
}

/* In a graph of large kernels, those that share no memory overlap. The first update of a round is far longer than those
 * beside it, and the sums after them read all. */
TEST(kernels_side_by_side) {
  enum { COUNT = 6, ROUNDS = 12 };
  const int64_t sizes[COUNT] = {1 << 28, 100, 1 << 22, 3000, 1 << 26, 7};
  need_real_gpu();
  sn_tensor *counters[COUNT];
  for (int i = 0; i < COUNT; i++) counters[i] = stored(sn_state(sn_zeros(test_device(), SN_DIMS(sizes[i]), SN_I32)));
  for (int round = 1; round <= ROUNDS; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *ends[COUNT];
    for (int i = 0; i < COUNT; i++) assert_ok(sn_assign(counters[i], sn_add_scalar(counters[i], i + 1)));
    for (int i = 0; i < COUNT; i++)
      ends[i] = sn_min(sn_add(counters[i], sn_flip(counters[i], SN_DIMS(0))), SN_ALL_AXES, false);
    assert_ok(sn_eval(ends, COUNT));
    for (int i = 0; i < COUNT; i++) assert_values(ends[i], 0, 2 * round * (i + 1));
    sn_scope_end(scope);
  }
  sn_counters counted;
  assert_ok(sn_device_counters(test_device(), &counted));
  assert_true(counted.graph_launches > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(reductions), scoped_test(a_transpose_and_a_gather),
                                     scoped_test(a_scan), scoped_test(tanh_is_accurate),
                                     scoped_test(kernels_side_by_side)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
