/* Whole jobs, seen from outside: the tool under mpirun, and ranks that die or bring their own MPI. */
#include "cli/tool.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const tool_result *run_job(int ranks, const char *program, const char *arguments) {
  return tool_wait(tool_start_job(ranks, program, arguments));
}

static const tool_result *train_on(int ranks, const char *arguments) {
  const tool_result *result = run_job(ranks, "sinter", arguments);
  if (result->status) fail_test("sinter %s on %d ranks gave %d: %s", arguments, ranks, result->status, result->errors);
  return result;
}

static int count_of(const char *text, const char *part) {
  int count = 0;
  for (; (text = strstr(text, part)); text++) count++;
  return count;
}

static void assert_same_figures(const char *json, const char *expected, const char *other_key) {
  for (int i = 0; i < 2; i++) {
    const char *key = i ? other_key : "final_loss";
    if (!(fabs(json_number(json, key) - json_number(expected, key)) < 1e-4)) fail_test("%s is not %s", json, expected);
  }
}

TEST(the_tool_trains_as_one_process_does) {
  write_idx_folder("data", 60);
  /* Batches of 3 leave one of 4 ranks without an example. */
  tool_result alone = *tool_succeed("train mlp --data data --epochs 2 --batch 3 --learning-rate 1e-4 --json");
  const tool_result *result = train_on(4, "train mlp --data data --epochs 2 --batch 3 --learning-rate 1e-4 --json");
  assert_same_figures(result->out, alone.out, "test_loss");
  assert_true(json_number(result->out, "ranks") == 4 && json_number(alone.out, "ranks") == 1);
  assert_int_equal(count_of(result->out, "\n"), 1);
  assert_int_equal(count_of(result->errors, "epoch 2/2"), 1);
  result = run_job(2, "sinter", "train mlp --data missing");
  assert_int_equal(result->status, EXIT_FAILURE);
  assert_int_equal(count_of(result->errors, "sinter: "), 1);
}

/* The ranks are children of mpirun. */
static pid_t last_rank_of(pid_t job) {
  char path[64], list[256] = "";
  (void)snprintf(path, sizeof path, "/proc/%d/task/%d/children", job, job);
  FILE *file = fopen(path, "r");
  assert_true(file && fgets(list, sizeof list, file) && fclose(file) == 0);
  long last = 0;
  for (char *rest = list, *word; (word = strtok_r(rest, " ", &rest));) last = strtol(word, NULL, 10);
  assert_true(last > 1);
  return (pid_t)last;
}

/* Signals one rank once the run has said that much. */
static const tool_result *interrupt(int ranks, const char *arguments, const char *awaited, int number) {
  pid_t job = tool_start_job(ranks, "sinter", arguments);
  bool said = false;
  for (int tries = 0; !said && tries < 60000; tries++) {
    usleep(2000);
    char *errors = read_bytes("stderr.txt", NULL);
    said = strstr(errors, awaited) || strstr(errors, "sinter: ");
    free(errors);
  }
  assert_int_equal(kill(last_rank_of(job), number), 0);
  return tool_wait(job);
}

#define GPT "train gpt --data text --steps 500 --batch 5 --context 16 --layers 1 --width 16 --learning-rate 1e-4 --json"

TEST(a_run_outlives_a_death_and_a_stop_on_other_numbers_of_ranks) {
  require_library("Jansson");
  char text[4000] = "";
  for (int i = 0; i < 400; i++) (void)snprintf(text + strlen(text), sizeof text - strlen(text), "%d ", i * i);
  write_text("text", text);
  tool_result alone = *tool_succeed(GPT);
  const tool_result *result = interrupt(2, GPT " --out run --shard-optimizer", "part 2/5", SIGKILL);
  assert_int_equal(result->status, 128 + SIGKILL);
  assert_holds(result->errors, "signal 9");
  result = interrupt(3, GPT " --out run --resume", "resuming after step", SIGTERM);
  assert_int_equal(result->status, 128 + SIGTERM);
  assert_int_equal(count_of(result->errors, "stopped and saved after step"), 1);
  result = train_on(2, GPT " --out run --resume --shard-optimizer");
  assert_null(strstr(result->errors, "part 1/5"));
  assert_same_figures(result->out, alone.out, "held_out_loss");
  assert_int_equal(access("run/model.safetensors", R_OK), 0);
}

TEST(a_rank_that_is_stuck_or_gone_ends_the_job) {
  setenv("SINTER_GROUP_TIMEOUT", "2", true);
  const tool_result *result = run_job(2, "tests/misfit", "absent");
  unsetenv("SINTER_GROUP_TIMEOUT");
  assert_int_not_equal(result->status, 0);
  assert_holds(result->out, "rank 0 waited 2 s for the others");
  result = run_job(2, "tests/misfit", "leaving");
  assert_int_not_equal(result->status, 0);
  assert_holds(result->errors, "finalize");
}

TEST(a_host_with_its_own_mpi) {
  const tool_result *result = run_job(4, "tests/misfit", "host");
  assert_int_equal(result->status, 0);
  assert_int_equal(count_of(result->out, "but MPI is not initialized"), 4);
  assert_int_equal(count_of(result->out, " is in the sum 15\n"), 4);
  assert_holds(result->out, "400 is in the sum 500\n");
  assert_holds(result->out, "200 is in the sum 1000\n");
  assert_int_equal(count_of(result->out, "the program has finalized MPI"), 8);
}

TEST(srun_without_a_way_to_connect) {
  setenv("SLURM_STEP_NUM_TASKS", "8", true);
  assert_refused(sn_group_open(NULL), SN_ERROR_ARGUMENT,
                 "srun started 8 tasks that cannot reach each other: add --mpi=pmix");
  setenv("SLURM_STEP_NUM_TASKS", "1", true);
  sn_group *group = sn_group_open(NULL);
  unsetenv("SLURM_STEP_NUM_TASKS");
  assert_string_equal(sn_group_description(group), "1 rank, without MPI");
  sn_group_close(group);
}

int main(void) {
#ifndef SINTER_HAS_MPI
  const char *required = getenv("SINTER_TEST_REQUIRE");
  print_message("Sinter was built without MPI, so no test runs on several ranks\n");
  return required && strstr(required, "mpi") ? EXIT_FAILURE : EXIT_SKIPPED;
#endif
  const struct CMUnitTest tests[] = {scratch_test(the_tool_trains_as_one_process_does),
                                     scratch_test(a_run_outlives_a_death_and_a_stop_on_other_numbers_of_ranks),
                                     scratch_test(a_rank_that_is_stuck_or_gone_ends_the_job),
                                     scratch_test(a_host_with_its_own_mpi),
                                     scratch_test(srun_without_a_way_to_connect)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
