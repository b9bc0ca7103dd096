/* The matmul kernels against plain loops. */
#include "kernels/cases.h"

#include <string.h>

#include <math.h>
#include <pthread.h>

enum { SHARED_A = 1, SHARED_B = 2, BIAS = 4, INSET = 8, INSET_EVENLY = 16 };

typedef struct {
  const char *name;
  int64_t batch, m, n, k;
  unsigned traits;
} matmul_case;

static const matmul_case cases[] = {
    {"thin: one element", 1, 1, 1, 1, 0},
    {"thin: one vector", 1, 1, 200, 136, BIAS},
    {"thin: two vectors, odd sizes", 1, 2, 37, 53, BIAS | INSET},
    {"thin: three vectors in a batch", 5, 3, 48, 40, INSET_EVENLY},
    {"thin: four deep vectors", 1, 4, 72, 2056, BIAS},
    {"thin: deeper than a block", 1, 1, 9, 8200, 0},
    {"thin: longer than a block", 1, 2, 9008, 8, BIAS},
    {"thin: the vectors on the right", 1, 70, 3, 24, BIAS},
    {"thin: a batch of single rows", 3, 1, 40, 16, SHARED_B},
    {"thin: an outer product", 1, 3, 19, 1, INSET},
    {"a long dot product", 1, 1, 1, 70001, 0},
    {"one tile", 1, 6, 16, 8, 0},
    {"an outer product", 1, 21, 19, 1, BIAS},
    {"odd sizes", 1, 13, 21, 7, BIAS | INSET},
    {"ragged tiles", 1, 50, 75, 33, BIAS},
    {"several blocks deep", 1, 20, 40, 601, BIAS | INSET},
    {"several blocks wide", 1, 31, 1100, 40, BIAS | INSET_EVENLY},
    {"several blocks high", 1, 803, 24, 64, INSET},
    {"higher than is packed at once", 1, 1070, 20, 24, BIAS},
    {"so deep that threads share the depth", 1, 14, 24, 3001, BIAS | INSET},
    {"deep, and shared by columns", 1, 26, 200, 530, BIAS},
    {"few rows and a wide b", 1, 11, 403, 70, BIAS | INSET},
    {"dot products in two tiles", 1, 11, 91, 133, BIAS},
    {"two vectors of rows and a wide b", 1, 31, 270, 64, BIAS},
    {"a b that is fetched ahead", 1, 19, 300, 280, INSET},
    {"few rows and a deep b, in a batch", 2, 5, 43, 1100, INSET},
    {"a batch so deep that threads share the depth", 3, 8, 17, 2050, 0},
    {"a batch", 7, 33, 65, 80, INSET_EVENLY},
    {"a batch that shares a", 4, 70, 64, 72, SHARED_A},
    {"a batch that shares b", 4, 70, 64, 72, SHARED_B | INSET},
    {"large enough to tune", 1, 256, 264, 256, BIAS},
};

/* A random view of that shape, which may lie transposed, and inside a larger matrix. */
static sn_tensor *matrix(const matmul_case *one, sn_dims shape, bool transposed, double scale, sn_dtype dtype) {
  int64_t margin = one->traits & INSET ? 1 : one->traits & INSET_EVENLY ? 8 : 0;
  int64_t rows = shape.at[1 + transposed], columns = shape.at[2 - transposed];
  sn_tensor *x = random_values(SN_DIMS(shape.at[0], rows + margin, columns + 2 * margin), scale, dtype);
  x = sn_slice(sn_slice(x, 1, margin, SN_END, 1), 2, margin, margin + columns, 1);
  return transposed ? sn_transpose(x, 1, 2) : x;
}

static sn_tensor *by_loops(const matmul_case *one, sn_tensor *left, sn_tensor *right, sn_tensor *bias) {
  int64_t m = one->m, n = one->n, k = one->k;
  double *a = doubles_of(left), *b = doubles_of(right), *added = bias ? doubles_of(bias) : NULL;
  double *out = allocate((size_t)(one->batch * m * n), sizeof *out);
  assert_non_null(out);
  for (int64_t row = 0; row < one->batch * m; row++) {
    const double *x = a + (one->traits & SHARED_A ? row % m : row) * k;
    const double *y = b + (one->traits & SHARED_B ? 0 : row / m) * k * n;
    for (int64_t j = 0; j < n; j++) out[row * n + j] = added ? added[j] : 0;
    for (int64_t i = 0; i < k; i++)
      for (int64_t j = 0; j < n; j++) out[row * n + j] += x[i] * y[i * n + j];
  }
  sn_tensor *result = sn_from_data(test_device(), out, SN_DIMS(one->batch, m, n), SN_F64);
  free(a), free(b), free(added), free(out);
  return result;
}

static void check_product(const matmul_case *one, sn_dtype dtype, bool a_transposed, bool b_transposed) {
  sn_scope *scope = sn_scope_begin();
  sn_dims a_shape = SN_DIMS(one->traits & SHARED_A ? 1 : one->batch, one->m, one->k);
  sn_dims b_shape = SN_DIMS(one->traits & SHARED_B ? 1 : one->batch, one->k, one->n);
  sn_tensor *a = matrix(one, a_shape, a_transposed, 1, dtype);
  sn_tensor *b = matrix(one, b_shape, b_transposed, 3 / sqrt((double)one->k), dtype);
  sn_tensor *bias = one->traits & BIAS ? random_values(SN_DIMS(one->n), 1, dtype) : NULL;
  sn_tensor *product = bias ? sn_linear(a, sn_transpose(sn_squeeze(b, SN_DIMS(0)), 0, 1), bias) : sn_matmul(a, b);
  /* Evaluated before the views are read, which would make them dense. Halves are rounded once. */
  assert_ok(sn_eval(&product, 1));
  double tolerance = dtype == SN_F64 ? 1e-13 : dtype == SN_F32 ? 1e-5 : dtype == SN_F16 ? 0x1p-11 : 0x1p-8;
  assert_close(product, by_loops(one, a, b, bias), tolerance);
  sn_scope_end(scope);
}

static void check_case(const void *one) {
  for (sn_dtype dtype = SN_F16; dtype <= SN_F64; dtype++)
    for (int transposed = 0; transposed < 4; transposed++) check_product(one, dtype, transposed & 1, transposed & 2);
}

TEST(a_batch_may_pass_the_limit_of_a_grid) {
  enum { BATCH = 65537 };
  for (int64_t side = 1; side <= 5; side += 4) {
    sn_tensor *counts = sn_reshape(sn_arange(test_device(), 0, BATCH, 1, SN_F32), SN_DIMS(BATCH, 1, 1));
    sn_tensor *product =
        sn_matmul(sn_expand(counts, SN_DIMS(BATCH, side, 2)), sn_ones(test_device(), SN_DIMS(BATCH, 2, side), SN_F32));
    assert_close(product, sn_expand(sn_mul_scalar(counts, 2), SN_DIMS(BATCH, side, side)), 0);
  }
}

TEST(halves_are_summed_in_f32) {
  for (int64_t m = 1; m <= 16; m += 15) {
    sn_tensor *ones = sn_ones(test_device(), SN_DIMS(m, 24576), SN_BF16);
    assert_close(sn_matmul(ones, sn_transpose(ones, 0, 1)), sn_full(test_device(), SN_DIMS(m, m), 24576, SN_BF16), 0);
  }
}

TEST(f32_keeps_all_its_bits) {
  sn_tensor *x = random_values(SN_DIMS(256, 256), 1, SN_F32);
  assert_close(sn_matmul(x, sn_eye(test_device(), 256, 256, SN_F32)), x, 0);
}

/* CPU threads take rows from each other as they get free. CUDA would tune a product that comes back. */
TEST(a_product_repeats_its_bits) {
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC,
                                 strstr(sn_device_description(test_device()), "CUDA") != NULL));
  sn_tensor *a = sn_transpose(random_values(SN_DIMS(300, 500), 1, SN_F32), 0, 1);
  sn_tensor *b = random_values(SN_DIMS(300, 280), 1, SN_F32), *first = sn_matmul(a, b);
  assert_ok(sn_eval(&first, 1));
  for (int round = 0; round < 8; round++) assert_close(sn_matmul(a, b), first, 0);
  assert_ok(sn_device_set_option(test_device(), SN_OPTION_DETERMINISTIC, false));
}

TEST(programs_share_a_set_up) {
  sn_tensor *a = random_values(SN_DIMS(130, 120), 1, SN_F32), *b = random_values(SN_DIMS(120, 110), 1, SN_F32);
  free(doubles_of(sn_matmul(a, b)));
  sn_counters before = counters_now();
  free(doubles_of(sn_exp(sn_matmul(a, b))));
  assert_int_equal(counters_now().plans_built, before.plans_built + 1);
  assert_int_equal(counters_now().library_setups, before.library_setups);
}

typedef struct {
  sn_tensor *x;
  double factor, worst;
  pthread_t thread;
} worker;

static void *multiply_often(void *context) {
  worker *own = context;
  for (int round = 0; round < 20 && own->worst == 0; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_tensor *scaling = sn_mul_scalar(sn_eye(test_device(), 128, 128, SN_F32), own->factor);
    sn_tensor *error = sn_sub(sn_matmul(own->x, scaling), sn_mul_scalar(own->x, own->factor));
    if (sn_item(sn_max(sn_abs(error), SN_ALL_AXES, false), &own->worst) != SN_OK) own->worst = NAN;
    sn_scope_end(scope);
  }
  return NULL;
}

TEST(threads_run_one_product_at_once) {
  sn_tensor *x = sn_keep(random_values(SN_DIMS(128, 128), 1, SN_F32));
  worker workers[] = {{.x = x, .factor = 2}, {.x = x, .factor = 4}, {.x = x, .factor = 8}};
  for (size_t i = 0; i < COUNT_OF(workers); i++)
    assert_int_equal(pthread_create(&workers[i].thread, NULL, multiply_often, &workers[i]), 0);
  for (size_t i = 0; i < COUNT_OF(workers); i++) assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
  sn_release(x);
  for (size_t i = 0; i < COUNT_OF(workers); i++) assert_true(workers[i].worst == 0);
}

/* A device may keep a packed copy of a weight that keeps coming. Doubling is exact, so the results are known. */
TEST(a_weight_that_keeps_coming_is_never_stale) {
  sn_tensor *x = random_values(SN_DIMS(19, 530), 1, SN_F32), *bias = random_values(SN_DIMS(530), 1, SN_F32);
  sn_tensor *weight = sn_state(random_values(SN_DIMS(530, 530), 0.05, SN_F32));
  sn_tensor *first[] = {sn_linear(x, weight, NULL), sn_matmul(x, weight)};
  assert_ok(sn_eval(first, 2));
  for (int use = 0; use < 12; use++) {
    sn_scope *scope = sn_scope_begin();
    if (use == 6) assert_ok(sn_assign(weight, sn_mul_scalar(weight, 2)));
    assert_close(sn_linear(x, weight, bias), sn_add(sn_mul_scalar(first[0], 1 + (use >= 6)), bias), 1e-5);
    assert_close(sn_matmul(x, weight), sn_mul_scalar(first[1], 1 + (use >= 6)), 1e-5);
    sn_scope_end(scope);
  }
}

int main(void) {
  const struct CMUnitTest others[] = {scoped_test(a_weight_that_keeps_coming_is_never_stale),
                                      scoped_test(a_batch_may_pass_the_limit_of_a_grid),
                                      scoped_test(halves_are_summed_in_f32),
                                      scoped_test(f32_keeps_all_its_bits),
                                      scoped_test(a_product_repeats_its_bits),
                                      scoped_test(programs_share_a_set_up),
                                      scoped_test(threads_run_one_product_at_once)};
  return run_cases(CASE_TABLE(cases, check_case), others, COUNT_OF(others));
}
