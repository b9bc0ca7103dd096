/* When a matmul's algorithm is searched for, borrowed and timed, on the emulated cuBLASLt. */
#include "cuda/emulation.h"

#include "base/memory.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <unistd.h>

enum { WIDTH = 256, MOST_ROWS = 512 }; /* from WIDTH rows on, a product is worth tuning */

static blas_record *library;

typedef struct {
  int searches, launches, algorithm;
} cost;

/* The weight doubles its input, and moves it by one column. */
static cost multiply(sn_device *gpu, int64_t rows) {
  static float x[MOST_ROWS][WIDTH], weight[WIDTH][WIDTH], y[MOST_ROWS][WIDTH];
  for (int i = 0; i < MOST_ROWS * WIDTH; i++) x[i / WIDTH][i % WIDTH] = (float)(i + rows);
  for (int i = 0; i < WIDTH; i++) weight[i][(i + 1) % WIDTH] = 2;
  int searches = library->searches, launches = library->launches;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *product = sn_linear(sn_from_data(gpu, x, SN_DIMS(rows, WIDTH), SN_F32),
                                 sn_from_data(gpu, weight, SN_DIMS(WIDTH, WIDTH), SN_F32), NULL);
  assert_ok(sn_read(product, y, (size_t)rows * WIDTH, SN_F32));
  sn_scope_end(scope);
  for (int i = 0; i < rows * WIDTH; i++) assert_true(y[i / WIDTH][i % WIDTH] == 2 * x[i / WIDTH][(i + 1) % WIDTH]);
  return (cost){library->searches - searches, library->launches - launches, library->last_algorithm};
}

typedef enum { GUESSES, REUSES_GUESS, TIMES, REUSES_BEST } outcome;

typedef struct {
  int64_t rows;
  outcome expected;
} call;

static void check_calls(sn_device *gpu, const call *calls, size_t count) {
  for (size_t i = 0; i < count; i++) {
    cost found = multiply(gpu, calls[i].rows);
    outcome is = found.launches > 1                     ? TIMES
                 : found.searches                       ? GUESSES
                 : found.algorithm == FASTEST_ALGORITHM ? REUSES_BEST
                                                        : REUSES_GUESS;
    if (is != calls[i].expected) fail_test("call %zu has outcome %d, not %d", i, is, calls[i].expected);
  }
}

#define CHECK_CALLS(gpu, ...) check_calls(gpu, (const call[]){__VA_ARGS__}, COUNT_OF(((const call[]){__VA_ARGS__})))

TEST(only_a_steady_loop_is_timed_and_its_choice_is_kept) {
  sn_device *gpu = open_gpu_caching_here();
  CHECK_CALLS(gpu, {300, GUESSES}, {301, REUSES_GUESS}, {300, REUSES_GUESS}, {302, REUSES_GUESS}, {300, REUSES_GUESS},
              {300, TIMES}, {300, REUSES_BEST}, {303, REUSES_BEST}, {301, REUSES_GUESS}, {301, REUSES_BEST});
  sn_device_close(gpu);
  gpu = open_gpu_caching_here();
  CHECK_CALLS(gpu, {310, REUSES_BEST}, {310, REUSES_BEST}, {310, REUSES_BEST});
  assert_ok(sn_device_set_option(gpu, SN_OPTION_DETERMINISTIC, true));
  CHECK_CALLS(gpu, {310, GUESSES}, {310, REUSES_GUESS}, {310, REUSES_GUESS}, {310, REUSES_GUESS});
  sn_device_close(gpu);
}

TEST(a_new_bucket_borrows_while_the_background_loads_its_own) {
  sn_device *gpu = open_gpu_caching_here();
  int rehearsals = library->other_launches;
  CHECK_CALLS(gpu, {64, GUESSES}, {200, REUSES_GUESS}, {17, REUSES_GUESS}, {500, REUSES_GUESS});
  /* It pauses between loads, and a bucket that was passed over asks again with its next new shape. */
  for (int64_t rows = 257; library->other_launches < rehearsals + 2 && rows < 500; rows++) {
    CHECK_CALLS(gpu, {rows, REUSES_GUESS});
    usleep(50000);
  }
  assert_true(library->other_launches >= rehearsals + 2);
  sn_device_close(gpu);
}

TEST(a_loop_is_timed_among_new_programs_and_around_a_long_evaluation) {
  sn_device *gpu = open_gpu_caching_here();
  CHECK_CALLS(gpu, {300, GUESSES});
  for (int run = 2; run <= 9; run++) {
    multiply(gpu, 16 + run);
    CHECK_CALLS(gpu, {300, run < 8 ? REUSES_GUESS : run == 8 ? TIMES : REUSES_BEST});
  }
  for (int run = 1; run <= 3; run++) {
    for (int batch = 0; batch < 20; batch++) multiply(gpu, 20);
    assert_int_equal(multiply(gpu, 400).launches > 1, run == 3);
  }
  sn_device_close(gpu);
}

TEST(a_product_is_right_where_another_ones_algorithm_would_not_be) {
  static const int64_t sizes[][2] = {{40, 256}, {40, 248}, {40, 64}, {39, 256}, {80, 256}}; /* rows, depth */
  static float ones[80 * WIDTH], y[80 * 32];
  for (size_t i = 0; i < COUNT_OF(ones); i++) ones[i] = 1;
  atomic_bool *const faults[] = {&library->splits_depth, &library->refuses_others};
  for (size_t fault = 0; fault < COUNT_OF(faults); fault++) {
    *faults[fault] = true;
    sn_device *gpu = open_gpu_caching_here();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
      int64_t rows = sizes[i][0], depth = sizes[i][1];
      sn_scope *scope = sn_scope_begin();
      sn_tensor *product = sn_linear(sn_from_data(gpu, ones, SN_DIMS(rows, depth), SN_F32),
                                     sn_from_data(gpu, ones, SN_DIMS(32, depth), SN_F32), NULL);
      assert_ok(sn_read(product, y, (size_t)rows * 32, SN_F32));
      sn_scope_end(scope);
      for (int k = 0; k < rows * 32; k++) assert_int_equal((int64_t)y[k], depth);
    }
    sn_device_close(gpu);
    *faults[fault] = false;
  }
}

int main(void) {
  if (!emulate_unless_real()) {
    print_message("skipped: it needs the emulated cuBLASLt\n");
    return EXIT_SKIPPED;
  }
  library = emulate_blas();
  unsetenv("SINTER_CUDA_KERNELS");
  setenv("SINTER_TEST_DEVICE", "cpu", 1);
  const struct CMUnitTest tests[] = {scratch_test(only_a_steady_loop_is_timed_and_its_choice_is_kept),
                                     scratch_test(a_new_bucket_borrows_while_the_background_loads_its_own),
                                     scratch_test(a_loop_is_timed_among_new_programs_and_around_a_long_evaluation),
                                     scratch_test(a_product_is_right_where_another_ones_algorithm_would_not_be)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
