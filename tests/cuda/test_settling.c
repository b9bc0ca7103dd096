/* What a program runs before its special kernels are ready, and how it comes by them. Each test opens the device anew,
 * with an empty cache. */
#include "cuda/emulation.h"

#include "base/memory.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static bool emulated;
static sn_device *cpu;

static sn_tensor *norm_and_softmax(sn_tensor *x) {
  return sn_softmax(sn_mul(sn_softmax(sn_layer_norm(x, NULL, NULL, 1e-5), 0), x), 1);
}
static sn_tensor *scanned(sn_tensor *x) { return sn_cumsum(x, 1, false, false); }
static sn_tensor *sorted(sn_tensor *x) { return sn_sort(x, 1, false); }

static sn_tensor *pattern(sn_device *device, int64_t rows, int64_t columns) {
  sn_manual_seed((uint64_t)(rows * columns));
  return sn_to_device(sn_normal(cpu, SN_DIMS(rows, columns), 0, 1, SN_F32, NULL), device);
}

static sn_tensor *thin_product(sn_tensor *x) { return sn_linear(x, pattern(sn_device_of(x), 70, sn_size(x, 1)), NULL); }

static sn_tensor *quantized_product(sn_tensor *x) {
  sn_quantized weight = sn_quantize(pattern(cpu, 70, sn_size(x, 1)), 4, 32);
  sn_tensor **parts[] = {&weight.codes, &weight.scales, &weight.biases};
  for (size_t i = 0; i < COUNT_OF(parts); i++) *parts[i] = sn_to_device(*parts[i], sn_device_of(x));
  return sn_quantized_linear(x, weight, NULL, NULL);
}

static sn_tensor *attended(sn_tensor *x) {
  sn_tensor *heads = sn_reshape(x, SN_DIMS(1, 1, sn_size(x, 0), -1));
  return sn_attention(heads, heads, heads, NULL);
}

static void check(sn_device *gpu, sn_tensor *(*compute)(sn_tensor *), const int64_t *shape) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *found = compute(pattern(gpu, shape[0], shape[1]));
  assert_close(sn_to_device(found, cpu), compute(pattern(cpu, shape[0], shape[1])), 1e-4);
  sn_scope_end(scope);
}

/* After the first shape the compiler is broken. So a run that waited for it would fail, and so would one that took up a
 * kernel that the background failed to build. */
TEST(a_new_shape_needs_no_compiler) {
  static const struct {
    sn_tensor *(*compute)(sn_tensor *);
    int64_t shapes[4][2];
  } rows[] = {
      {norm_and_softmax, {{8, 64}, {1, 7}, {33, 301}, {300, 2}}}, {scanned, {{8, 64}, {1, 7}, {3, 1001}, {300, 2}}},
      {sorted, {{8, 64}, {1, 7}, {2, 2500}, {300, 2}}},           {thin_product, {{2, 64}, {1, 64}, {4, 301}, {3, 8}}},
      {quantized_product, {{2, 64}, {1, 64}, {7, 640}, {3, 32}}}, {attended, {{9, 16}, {1, 16}, {3, 16}, {70, 16}}}};
  sn_device *gpu = open_gpu_caching_here();
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    check(gpu, rows[i].compute, rows[i].shapes[0]);
    if (emulated) emulate_broken_compiler(true);
    for (size_t shape = 1; shape < COUNT_OF(rows[i].shapes); shape++)
      for (int run = 0; run < 4; run++) check(gpu, rows[i].compute, rows[i].shapes[shape]);
    if (emulated) emulate_broken_compiler(false);
  }
  sn_device_close(gpu);
}

TEST(a_steady_loop_gets_its_special_kernels_and_a_graph) {
  sn_device *gpu = open_gpu_caching_here();
  check(gpu, norm_and_softmax, (int64_t[]){8, 64});
  sn_counters first = counters_of(gpu), warm = first;
  for (int run = 0; run < 10; run++) {
    if (run == 6) warm = counters_of(gpu);
    check(gpu, norm_and_softmax, (int64_t[]){33, 301});
  }
  sn_counters last = counters_of(gpu);
  assert_true(warm.kernels_compiled > first.kernels_compiled);
  assert_int_equal(last.kernels_compiled, warm.kernels_compiled);
  assert_int_equal(last.graph_captures, warm.graph_captures);
  assert_int_equal(last.graph_launches, warm.graph_launches + 4);
  sn_device_close(gpu);
}

TEST(a_deterministic_program_waits) {
  sn_device *gpu = open_gpu_caching_here();
  check(gpu, norm_and_softmax, (int64_t[]){8, 64});
  assert_ok(sn_device_set_option(gpu, SN_OPTION_DETERMINISTIC, true));
  uint64_t before = counters_of(gpu).kernels_compiled;
  check(gpu, norm_and_softmax, (int64_t[]){33, 301});
  assert_true(counters_of(gpu).kernels_compiled > before);
  sn_device_close(gpu);
}

static int status_of(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  return status;
}

static int exit_status = EXIT_FAILURE;

static sn_device *open_at_exit;

/* The last handler of exit, ahead of a check for leaks, which would find what the missing threads held. */
static void leave(void) {
  if (open_at_exit) sn_device_close(open_at_exit);
  _exit(exit_status);
}

/* The child exits while its kernels are compiled, and closes its device only then. So does its own child, which has
 * none of the threads. It comes first, since CUDA cannot be used in the child of a process that has used it. */
TEST(a_process_may_fork_and_exit_while_it_compiles) {
  assert_int_equal(fflush(NULL), 0);
  pid_t child = fork();
  if (child == 0) {
    alarm(300);
    assert_int_equal(atexit(leave), 0);
    sn_device *gpu = open_at_exit = open_gpu_caching_here();
    check(gpu, norm_and_softmax, (int64_t[]){8, 64});
    check(gpu, norm_and_softmax, (int64_t[]){33, 301});
    pid_t grandchild = fork();
    if (grandchild == 0) alarm(60);
    if (grandchild == 0 || status_of(grandchild) == 0) exit_status = EXIT_SUCCESS;
    exit(exit_status);
  }
  assert_int_equal(status_of(child), 0);
}

int main(void) {
  emulated = emulate_unless_real();
  unsetenv("SINTER_CUDA_KERNELS");
  unsetenv("SINTER_CUDA_DECLINE");
  setenv("SINTER_TEST_DEVICE", "cpu", 1);
  cpu = test_device();
  const struct CMUnitTest tests[] = {
      scratch_test(a_process_may_fork_and_exit_while_it_compiles), scratch_test(a_new_shape_needs_no_compiler),
      scratch_test(a_steady_loop_gets_its_special_kernels_and_a_graph), scratch_test(a_deterministic_program_waits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
