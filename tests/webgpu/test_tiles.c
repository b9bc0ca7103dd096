/* Work in shared tiles: transposes, and each tile of the matmul, in each layout, with and without its epilogue. */
#include "webgpu/compare.h"

#include "base/memory.h"

typedef enum { NO_EPILOGUE, ACTIVATION, PRODUCT_KEPT_TOO, SHIFTED } epilogue;

typedef struct {
  const char *limits;
  int64_t batch, m, n, k;
  sn_dtype dtype;
  bool a_transposed, b_transposed, biased;
  epilogue after;
  uint64_t shaders;
} product;

static const product products[] = {
    {"processors=1", 1, 132, 200, 40, SN_F32, false, false, false, ACTIVATION, 1},
    {"processors=1,shared_bytes=16384", 1, 101, 131, 27, SN_F32, true, true, true, NO_EPILOGUE, 1},
    {"processors=1", 3, 52, 68, 36, SN_BF16, false, true, false, PRODUCT_KEPT_TOO, 1},
    {"processors=1,plain_points=0", 1, 36, 40, 48, SN_F16, true, false, true, ACTIVATION, 1},
    {"processors=1,threads=128", 2, 70, 33, 19, SN_F32, false, false, false, ACTIVATION, 1},
    {"processors=64", 2, 9, 14, 1500, SN_F32, true, false, false, ACTIVATION, 2},
    {"processors=1", 1, 32, 64, 32, SN_F32, false, false, false, SHIFTED, 2}};

static sn_tensor *factor(sn_device *device, const product *one, int64_t rows, int64_t columns, bool transposed) {
  if (!transposed) return small_numbers(device, SN_DIMS(one->batch, rows, columns), one->dtype);
  return sn_transpose(small_numbers(device, SN_DIMS(one->batch, columns, rows), one->dtype), 1, 2);
}

static uint64_t compiled(sn_device *device) {
  sn_counters counters;
  assert_ok(sn_device_counters(device, &counters));
  return counters.kernels_compiled;
}

static sn_tensor *multiply(sn_device *device, const void *context) {
  const product *one = context;
  sn_tensor *a = factor(device, one, one->m, one->k, one->a_transposed);
  sn_tensor *b = factor(device, one, one->k, one->n, one->b_transposed);
  sn_tensor *bias = small_numbers(device, SN_DIMS(one->n), one->dtype);
  sn_tensor *by_row = small_numbers(device, SN_DIMS(one->m, 1), one->dtype);
  sn_tensor *plain = one->biased ? sn_linear(a, sn_transpose(sn_squeeze(b, SN_DIMS(0)), 0, 1), bias) : sn_matmul(a, b);
  sn_tensor *results[2] = {plain, plain};
  if (one->after != NO_EPILOGUE) results[0] = sn_mul(sn_relu(plain), by_row);
  if (one->after == SHIFTED) results[0] = sn_add(results[0], sn_flip(plain, SN_DIMS(2)));
  uint64_t before = compiled(device);
  assert_ok(sn_eval(results, one->after == PRODUCT_KEPT_TOO ? 2 : 1));
  if (sn_device_queues_work(device)) assert_int_equal(compiled(device) - before, one->shaders);
  return one->after == PRODUCT_KEPT_TOO ? sn_cat(results, 2, 0) : results[0];
}

static sn_tensor *transpose_some(sn_device *device, const void *context) {
  const int64_t *sizes = context;
  sn_tensor *sum = small_numbers(device, SN_DIMS(2, sizes[0], sizes[1]), SN_F32);
  for (int i = 0; i < sizes[2]; i++)
    sum = sn_add(sum, sn_transpose(small_numbers(device, SN_DIMS(2, sizes[1], sizes[0]),
                                                 i % 2 ? SN_I64
                                                 : i   ? SN_I8
                                                       : SN_F32),
                                   1, 2));
  return sum;
}

TEST(transposes_go_through_tiles) {
  static const int64_t sizes[][3] = {{260, 300, 1}, {37, 70, 3}};
  sn_device *device = open_within("plain_points=0");
  for (size_t i = 0; i < COUNT_OF(sizes); i++) assert_as_on_cpu(device, transpose_some, sizes[i], 0);
  sn_device_close(device);
}

TEST(products_are_the_cpus) {
  for (size_t i = 0; i < COUNT_OF(products); i++) {
    sn_device *device = open_within(products[i].limits);
    print_message("case %zu\n", i);
    assert_as_on_cpu(device, multiply, &products[i], 0);
    sn_device_close(device);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(transposes_go_through_tiles),
                                     cmocka_unit_test(products_are_the_cpus)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
