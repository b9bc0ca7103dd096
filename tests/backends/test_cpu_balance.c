/* Threads that help each other. One is held up until another has helped it, so nothing depends on timing. */
#include "cpu/balance.h"
#include "support/test.h"

#include <sched.h>
#include <stdatomic.h>

enum { TASKS = 40, STAGES = 5, ROWS = 401 };

typedef struct {
  atomic_int done[TASKS][ROWS]; /* stages */
  atomic_int faults;
  atomic_bool waiting, helped;
  bool holds_up;
} record;

static void wait_for(const atomic_bool *flag) {
  while (!*flag) sched_yield();
}

static void wait_for_help(record *seen) {
  seen->waiting = true;
  wait_for(&seen->helped);
}

static void note_thread(void *context, int64_t begin, int64_t end, int thread) {
  (void)begin, (void)end;
  if (thread) *(bool *)context = true;
}

static void need_two_threads(void) {
  bool found = false;
  parallel_for(2, 2, note_thread, &found);
  if (found) return;
  print_message("skipped: there is only one thread\n");
  skip();
}

static void run_range(void *context, int64_t begin, int64_t end, int thread) {
  record *seen = context;
  if (seen->holds_up && begin == 0) wait_for_help(seen);
  if (seen->holds_up && thread) wait_for(&seen->waiting);
  if (thread && begin < TASKS / 2) seen->helped = true;
  for (int64_t task = begin; task < end; task++) seen->done[task][0]++;
}

static void run_stages(void *context, assignment rows, work_share *own, int thread) {
  record *seen = context;
  if (seen->holds_up && thread) wait_for(&seen->waiting);
  if (rows.first_row) seen->helped = true;
  seen->faults += rows.first_row % ROW_UNIT != 0;
  if (rows.end_row > ROWS) rows.end_row = ROWS;
  for (int64_t first = 0, count = 0; rows.stage < STAGES; rows.stage++) {
    begin_stage(own, &rows, STAGES);
    while ((count = claim_rows(own, ROW_UNIT, &first)) > 0) {
      if (seen->holds_up && !thread && rows.stage == 2) wait_for_help(seen);
      for (int64_t row = first; row < first + count; row++) seen->faults += seen->done[rows.task][row]++ != rows.stage;
    }
  }
}

static void check_ranges(int threads, int64_t tasks, bool holds_up) {
  static record seen;
  seen = (record){.holds_up = holds_up};
  parallel_for_balanced(threads, tasks, run_range, &seen);
  for (int task = 0; task < TASKS; task++) assert_int_equal(seen.done[task][0], task < tasks);
}

static void check_stages(int threads, int64_t tasks, bool holds_up) {
  static record seen;
  seen = (record){.holds_up = holds_up};
  parallel_for_staged(threads, tasks, run_stages, &seen);
  assert_int_equal(seen.faults, 0);
  for (int task = 0; task < TASKS; task++)
    for (int row = 0; row < ROWS; row++) assert_int_equal(seen.done[task][row], task < tasks ? STAGES : 0);
}

TEST(all_is_done_once_and_in_order) {
  static const int teams[] = {1, 2, 3, 7, 70}, counts[] = {1, 2, 5, TASKS};
  for (size_t i = 0; i < sizeof teams / sizeof *teams; i++)
    for (size_t j = 0; j < sizeof counts / sizeof *counts; j++) {
      check_ranges(teams[i], counts[j], false);
      check_stages(teams[i], counts[j], false);
    }
}

TEST(a_free_thread_takes_tasks_of_a_slow_one) {
  need_two_threads();
  check_ranges(2, TASKS, true);
}

TEST(a_free_thread_takes_rows_of_a_running_task) {
  need_two_threads();
  check_stages(2, 2, true);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(all_is_done_once_and_in_order),
                                     cmocka_unit_test(a_free_thread_takes_tasks_of_a_slow_one),
                                     cmocka_unit_test(a_free_thread_takes_rows_of_a_running_task)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
