/* Plug-ins that are missing or faulty. Each gives an error, and the CPU goes on working. */
#include "support/scratch.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const files[] = {"libsinter-webgpu.so", "libsinter-mlx.so", "libsinter-cuda.so"};

static void search_here(void) {
  char folder[PATH_MAX];
  assert_non_null(getcwd(folder, sizeof folder));
  assert_int_equal(setenv("SINTER_PLUGIN_PATH", folder, 1), 0);
}

/* Makes `target` stand for every plug-in. */
static void install(const char *target) {
  search_here();
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) assert_int_equal(symlink(target, files[i]), 0);
}

static void assert_only_the_cpu_opens(const char *reason) {
  for (size_t i = 1; sn_backend_name(i); i++) {
    assert_null(sn_device_open(sn_backend_name(i)));
    assert_error(sn_last_status(), SN_ERROR_DEVICE, sn_backend_name(i));
    assert_error(sn_last_status(), SN_ERROR_DEVICE, reason);
  }
  sn_device *best = sn_device_open("auto");
  assert_string_equal(sn_device_name(best), "cpu");
  assert_values(sn_sum(sn_ones(best, SN_DIMS(3), SN_F32), SN_ALL_AXES, false), 0, 3);
  sn_device_close(best);
}

static bool is_loaded(const char *file) { return dlopen(test_built_file(file), RTLD_NOW | RTLD_NOLOAD) != NULL; }

TEST(auto_without_a_gpu_loads_neither_webgpu_nor_mlx) {
  static const char *const signs_of_a_gpu[] = {"/dev/dri",   "/dev/nvidiactl", "/dev/nvmap",   "/dev/dxg",
                                               "/dev/mali0", "/dev/kgsl-3d0",  "/dev/galcore", "/System/Library"};
  for (size_t i = 0; i < sizeof signs_of_a_gpu / sizeof *signs_of_a_gpu; i++) {
    if (access(signs_of_a_gpu[i], F_OK) != 0) continue;
    print_message("skipped: this machine has %s, and so may have a GPU\n", signs_of_a_gpu[i]);
    skip();
  }
  assert_int_equal(setenv("SINTER_PLUGIN_PATH", test_built_file(""), 1), 0);
  sn_device *best = sn_device_open("auto");
  assert_string_equal(sn_device_name(best), "cpu");
  sn_device_close(best);
  assert_false(is_loaded("libsinter-webgpu.so"));
  assert_false(is_loaded("libsinter-mlx.so"));
}

TEST(a_missing_plug_in) {
  search_here();
  assert_only_the_cpu_opens("is not installed");
}

TEST(a_plug_in_in_the_working_directory_is_not_loaded) {
  install(OTHER_VERSION);
  assert_int_equal(setenv("SINTER_PLUGIN_PATH", ":.:./", 1), 0);
  assert_only_the_cpu_opens("is not installed");
}

TEST(a_file_that_is_no_library) {
  write_text("text", "These words are not a shared library, though there are enough of them to fill its header.");
  install("text");
  assert_only_the_cpu_opens("cannot load the plug-in");
}

TEST(a_plug_in_whose_library_is_missing) {
  install(OTHER_VERSION);
  assert_only_the_cpu_opens("libneeded_by_plugin");
}

TEST(a_library_that_is_no_plug_in) {
  install(NEEDED_LIBRARY);
  assert_only_the_cpu_opens("sn_backend_entry");
}

TEST(a_plug_in_of_another_version) {
  assert_non_null(dlopen(NEEDED_LIBRARY, RTLD_NOW));
  install(OTHER_VERSION);
  assert_only_the_cpu_opens("has interface version");
}

int main(void) {
  /* A library stays loaded, so the test that lacks it comes first. */
  const struct CMUnitTest tests[] = {scratch_test(a_missing_plug_in),
                                     scratch_test(a_plug_in_in_the_working_directory_is_not_loaded),
                                     scratch_test(a_file_that_is_no_library),
                                     scratch_test(a_plug_in_whose_library_is_missing),
                                     scratch_test(a_library_that_is_no_plug_in),
                                     scratch_test(a_plug_in_of_another_version),
                                     cmocka_unit_test(auto_without_a_gpu_loads_neither_webgpu_nor_mlx)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
