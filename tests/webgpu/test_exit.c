/* A process may exit while the driver is still compiling and running its work. */
#include "support/test.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* It stands for the driver's own handlers, which crash only now and then. */
static sn_reading *last;
static void require_an_idle_queue(void) { _exit(sn_read_ready(last) ? EXIT_SUCCESS : EXIT_FAILURE); }

static void queue_work_and_exit(void) {
  alarm(300);
  sn_device *device = sn_device_open("webgpu");
  if (!device) _exit(EXIT_SKIPPED);
  sn_tensor *x = sn_arange(device, 0, 1 << 20, 1, SN_F32);
  last = sn_read_begin(sn_sum(sn_erf(sn_tanh(sn_sin(x))), SN_ALL_AXES, false));
  if (!last || atexit(require_an_idle_queue) != 0) _exit(EXIT_FAILURE);
  exit(EXIT_FAILURE);
}

static void exit_waits_for_the_queue(void **state) {
  (void)state;
  assert_int_equal(fflush(NULL), 0);
  pid_t child = fork();
  if (child == 0) queue_work_and_exit();
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED) {
    print_message("skipped: there is no WebGPU device\n");
    skip();
  }
  assert_int_equal(status, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(exit_waits_for_the_queue)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
