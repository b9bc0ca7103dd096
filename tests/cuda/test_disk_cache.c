#include "cuda/emulation.h"

#include "cuda/compile/disk_cache.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[64];
static disk_cache cache;
static char bytes[4000] = "machine code";
static const machine_code code = {bytes, sizeof bytes};

static int set_up(void **state) {
  (void)state;
  snprintf(root, sizeof root, P_tmpdir "/sinter-cache-XXXXXX");
  if (!mkdtemp(root) || setenv("SINTER_CACHE_DIR", root, 1) != 0) return -1;
  disk_cache_open(&cache);
  return cache.folder < 0;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place) {
  (void)about, (void)kind, (void)place;
  return remove(path);
}

static int tear_down(void **state) {
  (void)state;
  disk_cache_close(&cache);
  return nftw(root, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static bool holds(const char *key) {
  machine_code found = {0};
  bool good = disk_cache_read(&cache, key, &found) && found.size == code.size && !memcmp(found.bytes, bytes, code.size);
  free(found.bytes);
  return good;
}

/* Gives how many files there are, and opens the first unless `file` is NULL. */
static size_t list_entries(int *file) {
  char pattern[96];
  snprintf(pattern, sizeof pattern, "%s/cuda/*", root);
  glob_t found = {0};
  assert_int_equal(glob(pattern, 0, NULL, &found), 0);
  if (file) *file = open(found.gl_pathv[0], O_RDWR);
  size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

TEST(an_entry_is_found_by_its_key_and_is_private) {
  assert_false(holds("key"));
  disk_cache_write(&cache, "key", &code);
  assert_true(holds("key"));
  assert_false(holds("kez"));
  int file = -1;
  struct stat about;
  assert_int_equal(list_entries(&file), 1);
  assert_true(fstat(file, &about) == 0 && !(about.st_mode & (S_IRWXG | S_IRWXO)));
  assert_true(fstat(cache.folder, &about) == 0 && !(about.st_mode & (S_IRWXG | S_IRWXO)));
  close(file);
}

TEST(a_damaged_entry_is_a_miss_and_can_be_written_again) {
  static const off_t places[] = {0, 7, 8, 15, 16, 24, 27, 2000, 4026};
  for (size_t i = 0; i < 2 * sizeof places / sizeof *places; i++) {
    disk_cache_write(&cache, "key", &code);
    assert_true(holds("key"));
    int file = -1;
    assert_int_equal(list_entries(&file), 1);
    assert_true(i % 2 ? ftruncate(file, places[i / 2]) == 0 : pwrite(file, "\x7f", 1, places[i / 2]) == 1);
    close(file);
    machine_code found = {0};
    assert_false(disk_cache_read(&cache, "key", &found));
  }
}

TEST(a_folder_that_is_shared_or_cannot_be_made_is_not_used) {
  disk_cache_write(&cache, "key", &code);
  assert_int_equal(fchmod(cache.folder, S_IRWXU | S_IRWXO), 0);
  for (int trial = 0; trial < 2; trial++) {
    disk_cache_close(&cache);
    disk_cache_open(&cache);
    disk_cache_write(&cache, "key", &code);
    assert_false(holds("key"));
    assert_int_equal(setenv("SINTER_CACHE_DIR", "/dev/null/cache", 1), 0);
  }
}

TEST(the_size_is_bounded) {
  cache.limit_bytes = 20 * sizeof bytes;
  char key[16];
  for (int i = 0; i < 500; i++) {
    snprintf(key, sizeof key, "%d", i);
    disk_cache_write(&cache, key, &code);
  }
  assert_true(holds(key));
  assert_in_range(list_entries(NULL), 15, 20 + 64);
}

static void *write_and_read(void *misses) {
  for (int i = 0; i < 100; i++) {
    disk_cache_write(&cache, "key", &code);
    *(int *)misses += !holds("key");
  }
  return NULL;
}

TEST(a_reader_never_sees_half_of_a_write) {
  int misses[2] = {0};
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, write_and_read, &misses[0]), 0);
  write_and_read(&misses[1]);
  pthread_join(other, NULL);
  assert_int_equal(misses[0] + misses[1], 0);
  assert_int_equal(list_entries(NULL), 1);
}

/* Opens the device anew, so that only the disk can know the kernel. */
static sn_counters run_a_kernel(const char *emulated_gpu) {
  assert_int_equal(setenv("SINTER_EMULATED_GPU", emulated_gpu, 1), 0);
  sn_device *device = sn_device_open("cuda");
  sn_scope *scope = sn_scope_begin();
  assert_values(sn_neg(sn_from_data(device, (float[]){1, 2}, SN_DIMS(2), SN_F32)), 0, -1, -2);
  sn_scope_end(scope);
  sn_counters counters;
  assert_ok(sn_device_counters(device, &counters));
  sn_device_close(device);
  return counters;
}

TEST(a_kernel_is_kept_for_its_compiler_and_architecture) {
  bool emulated = emulate_unless_real();
  assert_int_equal(run_a_kernel("0").kernels_compiled, 1);
  assert_int_equal(run_a_kernel("0").kernels_loaded, 1);
  int file = -1;
  char head[128];
  assert_int_equal(list_entries(&file), 1);
  assert_int_equal(read(file, head, sizeof head), sizeof head);
  close(file);
  assert_non_null(memmem(head, sizeof head, "NVRTC ", strlen("NVRTC ")));
  if (emulated) assert_int_equal(run_a_kernel("2").kernels_compiled, 1);
}

TEST(kernels_run_where_the_home_cannot_be_written) {
  emulate_unless_real();
  assert_true(!unsetenv("SINTER_CACHE_DIR") && !unsetenv("XDG_CACHE_HOME") && !setenv("HOME", "/dev/null", 1));
  assert_int_equal(run_a_kernel("0").kernels_compiled, 1);
}

#define cache_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {cache_test(an_entry_is_found_by_its_key_and_is_private),
                                     cache_test(a_damaged_entry_is_a_miss_and_can_be_written_again),
                                     cache_test(a_folder_that_is_shared_or_cannot_be_made_is_not_used),
                                     cache_test(the_size_is_bounded),
                                     cache_test(a_reader_never_sees_half_of_a_write),
                                     cache_test(a_kernel_is_kept_for_its_compiler_and_architecture),
                                     cache_test(kernels_run_where_the_home_cannot_be_written)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
