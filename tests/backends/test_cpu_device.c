/* What only the CPU has: the choice of instruction set, and threads. */
#include "backends/sketch.h"
#include "cpu/device.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const layout dense = {0};

static subject open_cpu(int threads) {
  subject cpu = {cpu_backend(), NULL};
  assert_int_equal(cpu.table->open(0, &cpu.device), SN_OK);
  cpu.device->threads = threads;
  return cpu;
}

static sn_status open_forcing(const char *isa, cpu_isa *chosen) {
  backend_device *device = NULL;
  assert_int_equal(setenv("SINTER_CPU_ISA", isa, 1), 0);
  sn_status status = cpu_backend()->open(0, &device);
  assert_int_equal(unsetenv("SINTER_CPU_ISA"), 0);
  if (status != SN_OK) return status;
  *chosen = device->isa;
  cpu_backend()->close(device);
  return SN_OK;
}

TEST(the_instruction_set_can_be_forced) {
  cpu_isa chosen = ISA_COUNT, best = 0;
  for (cpu_isa isa = 0; isa < ISA_COUNT; isa++) {
    assert_int_equal(open_forcing(isa_name(isa), &chosen), isa_is_supported(isa) ? SN_OK : SN_ERROR_DEVICE);
    if (isa_is_supported(isa))
      assert_int_equal(chosen, best = isa);
    else
      assert_non_null(strstr(error_text(), "which this processor does not have"));
  }
  assert_int_equal(open_forcing("", &chosen), SN_OK);
  assert_int_equal(chosen, best);
  assert_int_equal(open_forcing("mmx", &chosen), SN_ERROR_DEVICE);
  assert_non_null(strstr(error_text(), "SINTER_CPU_ISA is \"mmx\", which is not one of: portable"));
}

TEST(control_groups_limit_the_threads) {
  static const char *const tree[][2] = {{"a", NULL},
                                        {"a/cpu.max", "350000 100000\n"},
                                        {"a/b", NULL},
                                        {"a/b/cpu.max", "max 100000\n"},
                                        {"half", NULL},
                                        {"half/cpu.max", "50000 100000\n"},
                                        {"cpu", NULL},
                                        {"cpu/cpu.cfs_quota_us", "-1\n"},
                                        {"cpu/cpu.cfs_period_us", "100000\n"},
                                        {"cpu/old", NULL},
                                        {"cpu/old/cpu.cfs_quota_us", "200000\n"},
                                        {"cpu/old/cpu.cfs_period_us", "100000\n"}};
  static const struct {
    const char *membership;
    int threads;
  } rows[] = {{"0::/a/b\n", 3},
              {"0::/half", 1},
              {"0::/\n", 0},
              {"0::/missing\n", 0},
              {"", 0},
              {"nonsense\n:", 0},
              {"3:cpu:/\n", 0},
              {"5:cpuset:/old\n", 0},
              {"9:memory:/a\n4:cpuacct,cpu:/old\n", 2}};
  char root[] = "/tmp/sinter-groups-XXXXXX", path[128];
  assert_non_null(mkdtemp(root));
  for (size_t i = 0; i < COUNT_OF(tree); i++) {
    (void)snprintf(path, sizeof path, "%s/%s", root, tree[i][0]);
    FILE *file = tree[i][1] ? fopen(path, "w") : NULL;
    assert_true(tree[i][1] ? file && fputs(tree[i][1], file) >= 0 && fclose(file) == 0 : mkdir(path, 0700) == 0);
  }
  for (size_t i = 0; i < COUNT_OF(rows); i++)
    assert_int_equal(threads_in_quota(rows[i].membership, root), rows[i].threads);
  for (size_t i = COUNT_OF(tree); i-- > 0;) {
    (void)snprintf(path, sizeof path, "%s/%s", root, tree[i][0]);
    assert_int_equal(remove(path), 0);
  }
  assert_int_equal(remove(root), 0);
}

TEST(sums_do_not_depend_on_the_threads) {
  const sn_dims shapes[] = {SN_DIMS(3, 100000), SN_DIMS(5000, 70), SN_DIMS(300, 1100)};
  for (size_t trial = 0; trial < 3 * COUNT_OF(shapes); trial++) {
    sketch *draft = sketch_begin(shapes[trial / 3], 1 + trial % 3, "centred sum");
    int x = sketch_input(draft, SN_F32, dense, FILL_REAL);
    int centred = sketch_binary(draft, OP_SUB, x, sketch_reduce(draft, REDUCE_SUM, x));
    sketch_output(draft, sketch_reduce(draft, REDUCE_SUM, centred), dense);
    sketch_output(draft, centred, dense);
    void *results[3][SKETCH_SLOTS];
    for (int i = 0; i < 3; i++) {
      const subject cpu = open_cpu(1 + i * i);
      sketch_run(draft, &cpu, results[i]);
      cpu.table->close(cpu.device);
      for (size_t slot = 2; slot < draft->slot_count; slot++)
        assert_memory_equal(results[i][slot], results[0][slot], (size_t)draft->slots[slot].bytes);
    }
    for (int i = 0; i < 3; i++) sketch_free_results(draft, results[i]);
    sketch_free(draft);
  }
}

static void mark_tasks(void *marks, int64_t begin, int64_t end, int thread) {
  (void)thread;
  for (int64_t task = begin; task < end; task++) ((char *)marks)[task]++;
}

static bool runs_each_task_once(void) {
  char marks[7] = {0};
  parallel_for(2, sizeof marks, mark_tasks, marks);
  return memcmp(marks, "\1\1\1\1\1\1\1", sizeof marks) == 0;
}

TEST(threads_work_after_a_fork) {
  const subject cpu = open_cpu(2);
  assert_true(runs_each_task_once());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60); /* the fault is a hang */
    _exit(!runs_each_task_once());
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  assert_true(runs_each_task_once());
  cpu.table->close(cpu.device);
}

/* Pages that are only read take no memory, so the input can be this long. */
TEST(positions_pass_two_to_the_31) {
  const int64_t length = (1LL << 31) + 4099, place = length - 7;
  uint8_t *bytes =
      mmap(NULL, (size_t)length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_true(bytes != MAP_FAILED);
#ifdef MADV_HUGEPAGE
  (void)madvise(bytes, (size_t)length, MADV_HUGEPAGE);
#endif
  bytes[place] = 9;
  sketch *draft = sketch_begin(SN_DIMS(2), 1, "long argmax");
  int x = sketch_convert(draft, OP_CAST, sketch_input(draft, SN_U8, dense, FILL_SMALL), SN_I32);
  sketch_output(draft, sketch_reduce(draft, REDUCE_ARGMAX, x), dense);
  draft->job.fused.sizes[0] = draft->operands[0].end = draft->slots[1].bytes = length;

  const subject cpu = open_cpu(2);
  const program code = {1, draft->slot_count, 0, &draft->job, draft->slots, 0};
  backend_program *prepared = NULL;
  int64_t scratch_bytes = 0, found = 0;
  void *slots[] = {NULL, bytes, &found};
  assert_int_equal(cpu.table->prepare(cpu.device, &code, &prepared, &scratch_bytes), SN_OK);
  assert_int_equal(cpu.table->allocate(cpu.device, scratch_bytes, &slots[WORKSPACE_SLOT]), SN_OK);
  assert_int_equal(cpu.table->run(cpu.device, prepared, &(bindings){.slots = slots, .scalars = NULL}), SN_OK);
  assert_int_equal(found, place);
  cpu.table->release(cpu.device, slots[WORKSPACE_SLOT]);
  cpu.table->discard(cpu.device, prepared);
  cpu.table->close(cpu.device);
  sketch_free(draft);
  assert_int_equal(munmap(bytes, (size_t)length), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_instruction_set_can_be_forced), cmocka_unit_test(control_groups_limit_the_threads),
      cmocka_unit_test(sums_do_not_depend_on_the_threads), cmocka_unit_test(threads_work_after_a_fork),
      cmocka_unit_test(positions_pass_two_to_the_31)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
