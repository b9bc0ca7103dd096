/* Random programs read the same values fused as op by op. SINTER_TEST_PROGRAMS says how many to run, and
 * SINTER_TEST_SEED gives the first one's seed. */
#include "inspector.h"
#include "random_program.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FAILURES = 5 };

static uint64_t seed;
static bool running;

static uint64_t from_environment(const char *name, uint64_t otherwise) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : otherwise;
}

/* Leaves out rounds and steps for as long as it still fails. */
static random_program shrunk(random_program code) {
  for (bool smaller = true; smaller;) {
    smaller = false;
    for (int at = code.step_count; at >= 0; at--) {
      random_program less = code;
      if (at == code.step_count)
        less.rounds--;
      else
        memmove(&less.steps[at], &less.steps[at + 1], (size_t)(--less.step_count - at) * sizeof *less.steps);
      if (!less.rounds || !less.step_count || random_program_agrees(&less, NULL)) continue;
      code = less;
      smaller = true;
    }
  }
  return code;
}

/* The CPU joins nothing, so this wish stands in for a GPU's, and has kernels moved together. */
static size_t join_some(const kernel *kernels, size_t count, unsigned options) {
  (void)options;
  size_t wanted = (size_t)(kernels[0].operand_count + kernels[count > 1].operand_count) % 4;
  return wanted <= count ? wanted : 0;
}

TEST(fused_and_eager_runs_agree) {
  /* A back end that compiles kernels spends seconds on a program. */
  uint64_t count = from_environment("SINTER_TEST_PROGRAMS", strcmp(sn_device_name(test_device()), "cpu") ? 6 : 2000);
  uint64_t first = from_environment("SINTER_TEST_SEED", 1), failures = 0;
  running = true;
  inspector_begin(strcmp(sn_device_name(test_device()), "cpu") ? NULL : join_some);
  for (seed = first; seed < first + count && failures < MAX_FAILURES; seed++) {
    random_program code = random_program_from_seed(seed);
    if (random_program_agrees(&code, NULL)) continue;
    failures++;
    print_message("FAILED: SINTER_TEST_SEED=%" PRIu64 " SINTER_TEST_PROGRAMS=1, which shrinks to:\n", seed);
    code = shrunk(code);
    random_program_agrees(&code, stdout);
  }
  running = false;
  inspector_end();
  sn_counters counters = {0};
  assert_ok(sn_device_counters(test_device(), &counters));
  print_message("%" PRIu64 " programs ran %" PRIu64 " plans, of which %" PRIu64 " were new and %" PRIu64
                " needed a new structure\n",
                seed - first, counters.plans_run, counters.plans_built, counters.structures_built);
  assert_int_equal(failures, 0);
  assert_int_equal(sn_device_trim(test_device()), SN_OK);
  assert_ok(sn_device_counters(test_device(), &counters));
  assert_int_equal(counters.bytes_in_use, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {scoped_test(fused_and_eager_runs_agree)};
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  if (running) print_message("It stopped in SINTER_TEST_SEED=%" PRIu64 "\n", seed);
  return failed;
}
