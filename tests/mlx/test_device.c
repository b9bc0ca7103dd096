/* What is particular to the MLX back end. Its arithmetic is tested by the programs that run on every back end. */
#include "runtime/device.h"
#include "support/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void require_mlx_cpu(void) {
  if (strstr(sn_device_description(test_device()), "on the CPU")) return;
  print_message("skipped: this is about MLX's CPU device\n");
  skip();
}

/* Each device that is there computes a convolution with groups, for which the CPU opens oneDNN. */
static int open_in_turn(const char *const *names) {
  const char *required = getenv("SINTER_TEST_REQUIRE");
  sn_scope *scope = sn_scope_begin();
  for (int i = 0; i < 3; i++) {
    sn_device *device = sn_device_open(names[i]);
    if (!device && strcmp(names[i], "webgpu") == 0 && !(required && strstr(required, "webgpu"))) continue;
    sn_tensor *y = sn_conv(sn_ones(device, SN_DIMS(1, 16, 4, 4), SN_F32), sn_ones(device, SN_DIMS(16, 8, 3, 3), SN_F32),
                           NULL, &(sn_conv_options){.groups = 2});
    double total = 0;
    if (sn_item(sn_sum(y, SN_ALL_AXES, false), &total) != SN_OK || total != 16 * 4 * 72) {
      print_error("%s gives %g: %s\n", names[i], total, sn_last_error());
      return EXIT_FAILURE;
    }
  }
  sn_scope_end(scope);
  return EXIT_SUCCESS;
}

/* Their libraries share one C++ library, which the first of them brings in. So this runs before any is open. */
TEST(back_ends_open_in_any_order) {
  static const char *const names[] = {"cpu", "mlx", "webgpu"};
  for (int order = 0; order < 6; order++) {
    const int first = order / 2, second = (first + 1 + order % 2) % 3;
    const pid_t child = fork();
    if (child == 0) _exit(open_in_turn((const char *[]){names[first], names[second], names[3 - first - second]}));
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0) fail_test("%s, then %s: status %#x", names[first], names[second], (unsigned)status);
  }
}

TEST(bad_settings_are_named) {
  assert_int_equal(setenv("SINTER_MLX_COMPILE", "yes", 1), 0);
  assert_null(sn_device_open("mlx"));
  assert_int_equal(unsetenv("SINTER_MLX_COMPILE"), 0);
  assert_error(sn_last_status(), SN_ERROR_DEVICE, "SINTER_MLX_COMPILE is \"yes\", expected 0 or 1");
  assert_null(sn_device_open("mlx:2"));
  assert_error(sn_last_status(), SN_ERROR_DEVICE, "there is no device 2");
}

TEST(auto_passes_over_the_cpu_device) {
  require_mlx_cpu();
  assert_false(test_device()->table->is_accelerator(test_device()->handle));
  sn_device *best = sn_device_open("auto");
  assert_non_null(best);
  assert_null(strstr(sn_device_name(best), "mlx"));
  sn_device_close(best);
}

TEST(metal_source_without_metal_is_an_error) {
  require_mlx_cpu();
  const sn_kernel_operand operands[] = {{.name = "x"}, {.name = "y", .like = "x"}};
  sn_kernel *copy = sn_kernel_new(&(sn_kernel_definition){.name = "copy",
                                                          .inputs = operands,
                                                          .input_count = 1,
                                                          .outputs = operands + 1,
                                                          .output_count = 1,
                                                          .metal.body = "y[0] = x[0];"});
  sn_tensor *x = random_tensor(SN_DIMS(1)), *y = NULL;
  assert_error(sn_kernel_call(copy, &x, 1, NULL, &y), SN_ERROR_UNSUPPORTED, "on the CPU, not on Metal");
  sn_kernel_release(copy);
}

static bool plan_has(sn_tensor *x, const char *kind) {
  char *drawing = NULL;
  size_t size = 0;
  FILE *file = open_memstream(&drawing, &size);
  assert_ok(sn_write_plan_dot(file, &x, 1));
  assert_int_equal(fclose(file), 0);
  const bool found = strstr(drawing, kind) != NULL;
  free(drawing);
  return found;
}

static sn_tensor *named_op(int which, sn_tensor *x) {
  sn_device *device = sn_device_of(x);
  sn_tensor *vector = sn_arange(device, 1, 17, 1, SN_F32), *positions = sn_arange(device, 900, 0, -300, SN_I64);
  switch (which) {
  case 0: return sn_layer_norm(x, NULL, vector, 1e-5);
  case 1: return sn_rms_norm(x, vector, 1e-5);
  case 2: return sn_rope(x, &(sn_rope_options){.offset = -5, .width = 8, .scale = 0.25, .interleaved = true});
  default: return sn_rope(x, &(sn_rope_options){.offset = 2, .positions = positions, .base = 500});
  }
}

TEST(norms_and_rope_are_named_kernels_with_the_compositions_values) {
  sn_device *cpu = sn_device_open("cpu");
  for (int i = 0; i < 8; i++) {
    sn_tensor *x = sn_transpose(sn_cast(random_tensor(SN_DIMS(2, 3, 4, 16)), i < 4 ? SN_F32 : SN_BF16), 1, 2);
    sn_tensor *y = named_op(i % 4, x), *expected = named_op(i % 4, sn_to_device(x, cpu));
    assert_true(plan_has(y, i % 4 < 2 ? "norm" : "rope"));
    assert_close(y, sn_to_device(expected, test_device()), i < 4 ? 1e-4 : 1e-2);
  }
  sn_device_close(cpu);
}

/* 2^27 comparisons, taken in two pieces. */
TEST(windows_that_overlap_are_summed_rightly) {
  sn_tensor *x = sn_reshape(sn_arange(test_device(), 0, 49, 1, SN_F32), SN_DIMS(7, 7));
  assert_ok(sn_eval(&x, 1));
  for (int axis = 0; axis < 2; axis++)
    x = sn_sum(sn_slice(sn_unfold(x, axis, 5, 1), 2, 0, SN_END, 2), SN_DIMS(2), false);
  assert_values(x, 0, 144, 153, 162, 207, 216, 225, 270, 279, 288);
}

TEST(a_large_box_is_cut) {
  sn_tensor *column = sn_reshape(sn_arange(test_device(), 0, 1 << 14, 1, SN_I32), SN_DIMS(-1, 1));
  sn_tensor *row = sn_arange(test_device(), 0, 1 << 13, 1, SN_I32);
  sn_tensor *counts = sn_sum(sn_cast(sn_less(row, column), SN_I32), SN_DIMS(1), true);
  assert_close(counts, sn_clamp(column, 0, 1 << 13), 0);
}

TEST(what_is_too_large_is_an_error) {
  sn_tensor *huge = sn_add(sn_zeros(test_device(), SN_DIMS(1 << 23, 1 << 23), SN_F32), random_tensor(SN_DIMS(1)));
  assert_error(sn_eval(&huge, 1), SN_ERROR_UNSUPPORTED, "MLX's sizes end at 2147483647");
  assert_error(sn_check(sn_from_data(test_device(), "", SN_DIMS(1 << 25, 1 << 25), SN_U8)), SN_ERROR_MEMORY,
               "out of memory on mlx:0");
  assert_values(sn_ones(test_device(), SN_DIMS(1), SN_F32), 0, 1);
}

TEST(trimming_empties_the_cache_of_mlx) {
  sn_tensor *x = random_tensor(SN_DIMS(1 << 18));
  assert_ok(sn_device_trim(test_device()));
  item_of(sn_sum(sn_exp(x), SN_ALL_AXES, false));
  assert_true(counters_now().bytes_cached >= 1 << 20);
  assert_ok(sn_device_trim(test_device()));
  assert_int_equal(counters_now().bytes_cached, 0);
}

int main(void) {
  if (setenv("SINTER_TEST_DEVICE", "mlx", 1) != 0) return EXIT_FAILURE;
  const struct CMUnitTest tests[] = {cmocka_unit_test(back_ends_open_in_any_order),
                                     cmocka_unit_test(bad_settings_are_named),
                                     scoped_test(auto_passes_over_the_cpu_device),
                                     scoped_test(metal_source_without_metal_is_an_error),
                                     scoped_test(norms_and_rope_are_named_kernels_with_the_compositions_values),
                                     scoped_test(windows_that_overlap_are_summed_rightly),
                                     scoped_test(a_large_box_is_cut),
                                     scoped_test(what_is_too_large_is_an_error),
                                     scoped_test(trimming_empties_the_cache_of_mlx)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
