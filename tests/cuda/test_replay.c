/* Programs of many kernels, run again and again: every run must give the twin's results, whatever was captured. */
#include "backends/sketch.h"
#include "base/hash.h"
#include "cuda/device/driver.h"
#include "cuda/emulation.h"

#include <dlfcn.h>
#include <pthread.h>

enum { LENGTH = 32, SLOT_BYTES = 6 * LENGTH * sizeof(int32_t), BUFFERS = 24, RUNS = 40 };
enum { INPUT = 1, STATE, OUTPUT, SLOTS };

static const slot_info slots[SLOTS] = {
    {SLOT_BYTES, 16, true}, {SLOT_BYTES, 16, false}, {SLOT_BYTES, 16, true}, {SLOT_BYTES, 16, true}};

typedef struct {
  operand operands[3];
  instruction instructions[6];
} kernel_parts;

typedef struct {
  program code;
  kernel *kernels;
  kernel_parts *parts;
  backend_program *prepared;
} test_program;

static const backend *gpu;
static backend_device *device;

static operand random_view(uint64_t *seed, int slot, bool written) {
  *seed = hash_word(*seed, 1);
  int64_t bytes = LENGTH * sizeof(int32_t), begin = (int64_t)(*seed >> 20) % 11 * bytes / 2;
  return (operand){.slot = slot,
                   .dtype = SN_I32,
                   .offset = begin,
                   .strides = {1},
                   .begin = begin,
                   .end = begin + bytes,
                   .written = written};
}

/* Each kernel is c = a * scalar + b, on ranges that overlap those of other kernels wholly, partly or not at all. */
static test_program make_program(size_t count) {
  test_program made = {.kernels = calloc(count, sizeof(kernel)), .parts = calloc(count, sizeof(kernel_parts))};
  assert_true(made.kernels && made.parts);
  uint64_t seed = count;
  for (size_t i = 0; i < count; i++) {
    static const int targets[] = {WORKSPACE_SLOT, STATE, OUTPUT};
    operand a = random_view(&seed, INPUT, false), b = random_view(&seed, targets[(i + 1 + seed % 2) % 3], false);
    made.parts[i] = (kernel_parts){{a, b, random_view(&seed, targets[i % 3], true)},
                                   {{INSTRUCTION_LOAD, 0, SN_I32, {-1, -1, -1}, .source = 0, .varies = 1},
                                    {INSTRUCTION_LOAD, 0, SN_I32, {-1, -1, -1}, .source = 1, .varies = 1},
                                    {INSTRUCTION_SCALAR, 0, SN_I32, {-1, -1, -1}, .source = (int)i},
                                    {INSTRUCTION_COMPUTE, OP_MUL, SN_I32, {0, 2, -1}, .varies = 1},
                                    {INSTRUCTION_COMPUTE, OP_ADD, SN_I32, {3, 1, -1}, .varies = 1},
                                    {INSTRUCTION_STORE, 0, SN_I32, {-1, 4, -1}, .source = 2, .varies = 1}}};
    made.kernels[i] =
        (kernel){KERNEL_FUSED, 3, made.parts[i].operands, .fused = {1, {LENGTH}, 0, 1, 6, made.parts[i].instructions}};
  }
  made.code = (program){count, SLOTS, count, made.kernels, slots, 0};
  return made;
}

static void prepare(test_program *made) {
  int64_t scratch_bytes = 0;
  assert_int_equal(gpu->prepare(device, &made->code, &made->prepared, &scratch_bytes), SN_OK);
  assert_int_equal(scratch_bytes, 0);
}

static void discard(test_program *made) {
  gpu->discard(device, made->prepared);
  free(made->kernels);
  free(made->parts);
}

/* It asserts nothing itself, since it also runs on other threads. Each scalar holds for two runs. */
static bool runs_as_the_twin(const test_program *made, void *const *memory, int run) {
  int32_t expected[SLOTS][SLOT_BYTES / sizeof(int32_t)], found[SLOT_BYTES / sizeof(int32_t)];
  scalar *scalars = calloc(made->code.scalar_count, sizeof *scalars);
  bool good = scalars;
  for (size_t i = 0; good && i < made->code.scalar_count; i++) scalars[i].i32 = (int32_t)i + run / 2;
  for (int slot = 0; good && slot < SLOTS; slot++) {
    for (size_t i = 0; i < COUNT_OF(found); i++) expected[slot][i] = (int32_t)hash_word(run * SLOTS + slot, i << 20);
    good = gpu->upload(device, memory[slot], expected[slot], SLOT_BYTES) == SN_OK;
  }
  good = good && gpu->run(device, made->prepared, &(bindings){.slots = memory, .scalars = scalars}) == SN_OK;
  void *host[SLOTS] = {expected[0], expected[1], expected[2], expected[3]};
  for (size_t i = 0; good && i < made->code.kernel_count; i++)
    twin_run(&made->kernels[i], &(bindings){.slots = host, .scalars = scalars});
  for (int slot = INPUT; good && slot < SLOTS; slot++)
    good = gpu->download(device, found, memory[slot], 0, SLOT_BYTES) == SN_OK &&
           !memcmp(found, expected[slot], SLOT_BYTES);
  free(scalars);
  return good;
}

static void *buffers[SLOTS][BUFFERS];

static int set_up(void **state) {
  if (open_subjects(state)) return -1;
  gpu = subject_at(0)->table;
  device = subject_at(0)->device;
  for (int i = 0; i < SLOTS * BUFFERS; i++)
    if (gpu->allocate(device, SLOT_BYTES, &buffers[i % SLOTS][i / SLOTS]) != SN_OK) return -1;
  return 0;
}

static int tear_down(void **state) {
  for (int i = 0; i < SLOTS * BUFFERS; i++) gpu->release(device, buffers[i % SLOTS][i / SLOTS]);
  return close_subjects(state);
}

static sn_counters counters(void) {
  sn_counters now = {0};
  gpu->count(device, &now);
  return now;
}

TEST(addresses_that_come_back_are_captured_once) {
  static const struct {
    const char *name;
    size_t kernels;
    int periods[SLOTS];
    uint64_t captures, launches;
  } rows[] = {{"two kernels need no graph", 2, {1, 1, 1, 1}, 0, 0},
              {"fixed addresses", 30, {1, 1, 1, 1}, 1, RUNS - 1},
              {"state that alternates", 30, {1, 1, 2, 1}, 2, RUNS - 2},
              {"a loader's batches", 30, {1, BUFFERS, 1, 1}, 1, RUNS - 3},
              {"batches, and results that are kept", 30, {1, 5, 2, BUFFERS}, 2, RUNS - 4},
              {"more workspaces than graphs", 30, {12, 1, 1, 1}, 8, 20},
              {"several spans", 2100, {1, 1, 1, 1}, 1, 2}};
  for (size_t i = 0; i < COUNT_OF(rows); i++) {
    test_program made = make_program(rows[i].kernels);
    prepare(&made);
    sn_counters before = counters();
    for (int run = 0; run < (rows[i].kernels > 1000 ? 3 : RUNS); run++) {
      void *memory[SLOTS];
      for (int slot = 0; slot < SLOTS; slot++) memory[slot] = buffers[slot][run % rows[i].periods[slot]];
      if (!runs_as_the_twin(&made, memory, run)) fail_test("%s: run %d differs; %s", rows[i].name, run, error_text());
    }
    uint64_t captures = counters().graph_captures - before.graph_captures;
    uint64_t launches = counters().graph_launches - before.graph_launches;
    if (captures != rows[i].captures || launches != rows[i].launches)
      fail_test("%s: %d captures and %d launches; %s", rows[i].name, (int)captures, (int)launches, error_text());
    discard(&made);
  }
}

typedef struct {
  const test_program *shared;
  int number;
  bool good;
} worker;

static void *run_and_allocate(void *argument) {
  worker *self = argument;
  void *memory[SLOTS];
  for (int slot = 0; slot < SLOTS; slot++) memory[slot] = buffers[slot][self->number];
  for (int run = 0; run < RUNS && self->good; run++) {
    void *extra = NULL;
    self->good = runs_as_the_twin(self->shared, memory, run * 8 + self->number) &&
                 gpu->allocate(device, 1 << 20, &extra) == SN_OK;
    if (extra) gpu->release(device, extra);
  }
  return NULL;
}

TEST(threads_run_one_program_while_others_upload_and_allocate) {
  test_program made = make_program(12);
  prepare(&made);
  uint64_t launches = counters().graph_launches;
  worker workers[4];
  pthread_t threads[COUNT_OF(workers)];
  for (size_t i = 0; i < COUNT_OF(workers); i++) {
    workers[i] = (worker){&made, (int)i, true};
    assert_int_equal(pthread_create(&threads[i], NULL, run_and_allocate, &workers[i]), 0);
  }
  for (size_t i = 0; i < COUNT_OF(workers); i++) pthread_join(threads[i], NULL);
  for (size_t i = 0; i < COUNT_OF(workers); i++) assert_true(workers[i].good);
  assert_true(counters().graph_launches - launches > RUNS * COUNT_OF(workers) / 2);
  discard(&made);
}

TEST(transfers_larger_than_the_ring_arrive_whole) {
  const int64_t words = (9 << 20) + 3, bytes = words * 4, tail = 40;
  uint32_t *sent = malloc(bytes), *received = calloc(bytes, 1);
  void *memory = NULL;
  assert_true(sent && received);
  for (int64_t i = 0; i < words; i++) sent[i] = (uint32_t)i * 2654435761U;
  assert_int_equal(gpu->allocate(device, bytes, &memory), SN_OK);
  assert_int_equal(gpu->upload(device, memory, sent, bytes), SN_OK);
  backend_reading *kept = NULL, *dropped = NULL;
  assert_int_equal(gpu->read_begin(device, memory, 0, bytes, &dropped), SN_OK);
  assert_int_equal(gpu->read_begin(device, memory, bytes - tail, tail, &kept), SN_OK);
  assert_int_equal(gpu->read_end(device, dropped, NULL), SN_OK);
  assert_int_equal(gpu->wait(device), SN_OK);
  assert_true(gpu->read_ready(device, kept));
  assert_int_equal(gpu->read_end(device, kept, received), SN_OK);
  assert_memory_equal(received, (char *)sent + bytes - tail, tail);
  assert_int_equal(gpu->download(device, received, memory, 0, bytes), SN_OK);
  assert_int_equal(memcmp(received, sent, bytes), 0);
  gpu->release(device, memory);
  free(sent);
  free(received);
}

TEST(running_out_of_memory_is_an_error_that_passes) {
  void *memory = NULL;
  assert_error(gpu->allocate(device, (int64_t)1 << 44, &memory), SN_ERROR_MEMORY, "17592186044416 bytes are needed");
  assert_int_equal(gpu->allocate(device, 1, &memory), SN_OK);
  gpu->release(device, memory);
  backend_device *other = NULL;
  assert_error(gpu->open(99, &other), SN_ERROR_DEVICE, "no GPU number 99");
}

/* It comes after the others, which have called every function of the table on this thread. */
TEST(the_thread_is_left_without_a_context) {
  __typeof__(cuCtxGetCurrent) *get_current = NULL;
  void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent");
  assert_non_null(symbol);
  memcpy((void *)&get_current, (const void *)&symbol, sizeof symbol);
  CUcontext context = NULL;
  assert_int_equal(get_current(&context), CUDA_SUCCESS);
  assert_null(context);
}

int main(void) {
  emulate_unless_real();
  const struct CMUnitTest tests[] = {cmocka_unit_test(addresses_that_come_back_are_captured_once),
                                     cmocka_unit_test(threads_run_one_program_while_others_upload_and_allocate),
                                     cmocka_unit_test(transfers_larger_than_the_ring_arrive_whole),
                                     cmocka_unit_test(running_out_of_memory_is_an_error_that_passes),
                                     cmocka_unit_test(the_thread_is_left_without_a_context)};
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
