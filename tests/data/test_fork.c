#include "support/scratch.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Example i is the number i. Reading it takes a lock of the dataset's own, and some of Sinter's. */
static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
static atomic_int reads_begun, reads_ended;

static sn_status read_number(int64_t index, void *const *fields, void *cpu) {
  reads_begun++;
  pthread_mutex_lock(&reading);
  sn_status status = sn_read(sn_add_scalar(sn_from_data(cpu, &index, SN_SCALAR, SN_I64), 0), fields[0], 1, SN_I64);
  pthread_mutex_unlock(&reading);
  reads_ended++;
  return status;
}

static void close_device(void *cpu) { sn_device_close(cpu); }

enum { BATCH = 50 };

static sn_loader *load_numbers(int prefetch) {
  sn_dataset *dataset = sn_dataset_new(&(sn_dataset_source){.count = 1 << 20,
                                                            .field_count = 1,
                                                            .fields = {{SN_SCALAR, SN_I64}},
                                                            .read = read_number,
                                                            .release = close_device,
                                                            .context = sn_device_open("cpu")});
  sn_loader *loader = sn_loader_new(test_device(), dataset, BATCH, &(sn_loader_options){.prefetch = prefetch});
  sn_dataset_release(dataset);
  return loader;
}

/* SN_ERROR_INDEX if the batch is not the one at the loader's position. */
static sn_status take_batch(sn_loader *loader) {
  int64_t first = sn_loader_position(loader) * BATCH, numbers[BATCH];
  sn_tensor *x;
  sn_status status = sn_loader_next(loader, &x, 1);
  if (status == SN_OK) status = sn_read(x, numbers, BATCH, SN_I64);
  for (int i = 0; i < BATCH && status == SN_OK; i++)
    if (numbers[i] != first + i) status = SN_ERROR_INDEX;
  return status;
}

static bool is_on_cpu(void) { return strcmp(sn_device_name(test_device()), "cpu") == 0; }

/* A child that hangs is ended by its alarm. */
static sn_status status_of_child(pid_t child) {
  int outcome = 0;
  assert_true(waitpid(child, &outcome, 0) == child && WIFEXITED(outcome));
  return (sn_status)WEXITSTATUS(outcome);
}

static sn_status in_child(sn_loader *loader, int batches) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    sn_status status = SN_OK;
    for (int i = 0; i < batches && status == SN_OK; i++) status = take_batch(loader);
    sn_loader_release(loader);
    _exit(status);
  }
  return status_of_child(child);
}

TEST(a_loader_goes_on_in_parent_and_child) {
  sn_status expected = is_on_cpu() ? SN_OK : SN_ERROR_UNSUPPORTED;
  sn_loader *loader = load_numbers(4);
  for (int round = 0; round < 8; round++) {
    assert_int_equal(in_child(loader, 6), expected);
    assert_ok(take_batch(loader) | take_batch(loader));
    assert_int_equal(in_child(loader, 0), SN_OK);
    assert_ok(take_batch(loader) | take_batch(loader));
  }
  sn_loader_release(loader);
}

TEST(a_read_that_waits_for_the_forking_thread_hangs_neither_side) {
  reads_begun = reads_ended = 0;
  sn_loader *loader = load_numbers(2);
  assert_ok(take_batch(loader));
  while (reads_ended < 3 * BATCH) sched_yield(); /* which fills the ring */
  pthread_mutex_lock(&reading);
  assert_ok(take_batch(loader));
  while (reads_begun == 3 * BATCH) sched_yield();
  assert_int_equal(in_child(loader, 1), SN_ERROR_UNSUPPORTED);
  pthread_mutex_unlock(&reading);
  assert_ok(take_batch(loader) | take_batch(loader));
  sn_loader_release(loader);
}

TEST(a_device_works_in_the_child_or_says_that_it_cannot) {
  float sum = 0;
  sn_tensor *x = sn_arange(test_device(), 0, 4, 1, SN_F32);
  assert_values(sn_sum(x, SN_ALL_AXES, false), 0, 6);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    sn_status status = sn_read(sn_sum(x, SN_ALL_AXES, false), &sum, 1, SN_F32);
    sn_device_trim(test_device());
    _exit(status == SN_OK && sum != 6 ? SN_ERROR_INDEX : status);
  }
  assert_int_equal(status_of_child(child), is_on_cpu() ? SN_OK : SN_ERROR_UNSUPPORTED);
  assert_values(sn_sum(x, SN_ALL_AXES, false), 0, 6);
}

TEST(a_child_cannot_set_the_wired_limit) {
  sn_device *device = test_device();
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(sn_device_set_wired_limit(device, 0));
  }
  assert_int_equal(status_of_child(child), SN_ERROR_UNSUPPORTED);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(a_loader_goes_on_in_parent_and_child),
      scratch_test(a_read_that_waits_for_the_forking_thread_hangs_neither_side),
      scratch_test(a_device_works_in_the_child_or_says_that_it_cannot),
      scratch_test(a_child_cannot_set_the_wired_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
