/* The order of work across streams. The emulator runs a stream's work only when the host waits for it, and a real GPU's
 * streams are kept busy, so on either a missing dependency gives a wrong value. */
#include "cuda/emulation.h"

#include "cuda/device/driver.h"
#include "support/counters.h"

#include <stdlib.h>

enum { STREAMS = 3, COUNT = 64, ROUNDS = 6 };

static bool emulated;
static sn_stream *streams[STREAMS]; /* the first is the default one */
static sn_tensor *ballast;

static int open_streams(void **state) {
  for (int i = 0; i < STREAMS; i++) streams[i] = i ? sn_stream_new(test_device()) : sn_stream_default(test_device());
  return test_begin_scope(state);
}

static int close_streams(void **state) {
  for (int i = 0; i < STREAMS; i++) sn_stream_release(streams[i]);
  return test_end_scope(state);
}

static sn_scope *on(sn_stream *stream) {
  sn_scope *scope = sn_scope_begin();
  assert_ok(sn_scope_set_stream(scope, stream));
  return scope;
}

/* Gives a real GPU some milliseconds of work ahead of what follows on the stream. */
static void hold_up(sn_stream *stream) {
  if (emulated) return;
  if (!ballast) ballast = sn_keep(random_tensor(SN_DIMS(4096, 4096)));
  sn_tensor *product = sn_matmul(ballast, ballast);
  assert_ok(sn_stream_submit(stream, &product, 1));
  sn_release(product);
}

static sn_tensor *filled(int32_t value) {
  int32_t values[COUNT];
  for (int i = 0; i < COUNT; i++) values[i] = value;
  return sn_from_data(test_device(), values, SN_DIMS(COUNT), SN_I32);
}

static sn_tensor *upload_on(sn_stream *stream, int32_t value) {
  sn_scope *scope = on(stream);
  return sn_scope_return(scope, filled(value));
}

static sn_tensor *add_on(sn_stream *stream, sn_tensor *x, double amount) {
  sn_scope *scope = on(stream);
  return sn_scope_return(scope, sn_add_scalar(x, amount));
}

static void assert_filled(sn_stream *stream, sn_tensor *x, int32_t value) {
  int32_t values[COUNT];
  sn_scope *scope = on(stream);
  assert_ok(sn_read(x, values, COUNT, SN_I32));
  sn_scope_end(scope);
  for (int i = 0; i < COUNT; i++) assert_int_equal(values[i], value);
}

TEST(a_use_follows_the_write) {
  for (int round = 0; round < ROUNDS * STREAMS; round++) {
    sn_stream *first = streams[round % STREAMS], *second = streams[(round + 1) % STREAMS];
    hold_up(first);
    sn_tensor *x = upload_on(first, round);
    assert_filled(streams[(round + 2) % STREAMS], add_on(second, x, 7), round + 7);
  }
}

TEST(a_new_stream_follows_what_came_before_it) {
  for (int round = 0; round < ROUNDS; round++) {
    sn_stream *usual = sn_stream_default(test_device());
    hold_up(usual);
    sn_tensor *x = filled(100 + round);
    sn_stream *late = sn_stream_new(test_device());
    assert_filled(late, x, 100 + round);
    sn_stream_release(late);
    sn_stream_release(usual);
  }
}

TEST(an_assign_in_place_follows_the_reads) {
  sn_scope *first = sn_scope_begin();
  sn_tensor *x = sn_scope_return(first, sn_state(filled(0)));
  for (int round = 0; round < ROUNDS * STREAMS; round++) {
    sn_stream *reader = streams[round % STREAMS], *writer = streams[(round + 1) % STREAMS];
    const void *before = NULL, *after = NULL;
    sn_release(sn_export(x, &before));
    hold_up(reader);
    sn_tensor *old = add_on(reader, x, 1000);
    sn_scope *scope = on(writer);
    assert_ok(sn_assign(x, sn_add_scalar(x, 1)));
    sn_scope_end(scope);
    assert_filled(writer, x, round + 1);
    assert_filled(reader, old, round + 1000);
    sn_release(sn_export(x, &after));
    assert_ptr_equal(before, after);
  }
}

TEST(memory_is_used_again_only_after_its_readers) {
  sn_tensor *sums[ROUNDS];
  for (int trial = 0; trial < 2; trial++) {
    hold_up(streams[2]);
    for (int round = 0; round < ROUNDS; round++) {
      sn_tensor *x = upload_on(streams[1], round);
      sums[round] = add_on(streams[2], x, 1);
      sn_release(x);
    }
    assert_ok(sn_stream_wait(streams[1]));
    for (int round = 0; round < ROUNDS; round++) assert_filled(streams[2], sums[round], round + 1);
  }
}

TEST(memory_is_given_back_only_after_its_readers) {
  sn_tensor *x = filled(1);
  hold_up(streams[1]);
  sn_tensor *sum = add_on(streams[1], x, 1);
  sn_release(x);
  assert_ok(sn_device_trim(test_device()));
  assert_filled(streams[1], sum, 2);
}

TEST(an_abandoned_read_does_not_land_in_the_next) {
  sn_tensor *x = filled(1), *y = filled(2);
  int32_t values[COUNT];
  hold_up(streams[1]);
  sn_scope *scope = on(streams[1]);
  assert_ok(sn_read_end(sn_read_begin(x), NULL, 0, SN_I32));
  assert_ok(sn_scope_set_stream(scope, streams[2]));
  sn_reading *reading = sn_read_begin(y);
  assert_ok(sn_stream_wait(streams[2]));
  assert_ok(sn_stream_wait(streams[1]));
  assert_ok(sn_read_end(reading, values, COUNT, SN_I32));
  assert_int_equal(values[0], 2);
}

static void spoil(void *memory) {
  assert_ok(DRIVER(cuMemcpyHtoDAsync, device_address(memory), (int32_t[COUNT]){0}, sizeof(int32_t[COUNT]), NULL));
  assert_ok(DRIVER(cuStreamSynchronize, NULL));
}

TEST(a_hosts_stream_is_adopted) {
  CUstream queue = NULL;
  CUdeviceptr memory = 0;
  int32_t *values = NULL;
  assert_ok(DRIVER(cuStreamCreate, &queue, CU_STREAM_NON_BLOCKING));
  assert_ok(DRIVER(cuMemAlloc, &memory, COUNT * sizeof *values));
  assert_ok(DRIVER(cuMemHostAlloc, (void **)&values, COUNT * sizeof *values, 0));
  sn_stream *adopted = sn_stream_adopt(test_device(), queue);
  assert_ptr_equal(sn_stream_native(adopted), queue);
  for (int round = 1; round <= ROUNDS; round++) {
    for (int i = 0; i < COUNT; i++) values[i] = round;
    hold_up(adopted);
    assert_ok(DRIVER(cuMemcpyHtoDAsync, memory, values, COUNT * sizeof *values, queue));
    sn_scope *scope = on(adopted);
    void *address = device_pointer(memory);
    sn_tensor *x = sn_scope_return(scope, sn_wrap(test_device(), address, SN_DIMS(COUNT), SN_I32, spoil, address));
    sn_tensor *sum = add_on(streams[1], x, 10);
    sn_release(x);
    assert_filled(streams[1], sum, round + 10);
  }
  sn_stream_release(adopted);
  assert_ok(DRIVER(cuStreamDestroy, queue));
  assert_ok(DRIVER(cuMemFree, memory));
  assert_ok(DRIVER(cuMemFreeHost, values));

  sn_stream *legacy = sn_stream_adopt(test_device(), NULL);
  assert_filled(streams[1], add_on(legacy, upload_on(legacy, 3), 4), 7);
  sn_stream_release(legacy);
  assert_null(sn_stream_adopt(test_device(), CU_STREAM_PER_THREAD));
  assert_error(sn_last_status(), SN_ERROR_ARGUMENT, "cudaStreamPerThread");
}

/* Copies its input to the memory in `context`, which Sinter knows nothing of. */
static sn_status publish(const sn_kernel_arguments *call) {
  return DRIVER(cuMemcpyDtoHAsync, call->context, device_address(call->inputs[0].data), sizeof(int32_t), call->queue);
}

TEST(kernels_with_side_effects_keep_their_order) {
  int32_t *published = NULL;
  assert_ok(DRIVER(cuMemHostAlloc, (void **)&published, sizeof *published, 0));
  sn_kernel *kernel = sn_kernel_new(&(sn_kernel_definition){.name = "publish",
                                                            .inputs = &(sn_kernel_operand){.name = "x"},
                                                            .outputs = &(sn_kernel_operand){.name = "y", .like = "x"},
                                                            .input_count = 1,
                                                            .output_count = 1,
                                                            .cuda_launch = publish,
                                                            .ordered = true,
                                                            .context = published});
  hold_up(streams[1]);
  for (int i = 1; i <= 2; i++) {
    sn_scope *scope = on(streams[i]);
    sn_tensor *x = filled(i), *y = NULL;
    assert_ok(sn_kernel_call(kernel, &x, 1, NULL, &y));
    sn_scope_end(scope);
  }
  assert_ok(sn_stream_wait(streams[2]));
  assert_ok(sn_stream_wait(streams[1]));
  assert_int_equal(*published, 2);
  sn_kernel_release(kernel);
  assert_ok(DRIVER(cuMemFreeHost, published));
}

/* Three kernels, with working memory and a scalar. Each element becomes x + amount. */
static sn_tensor *long_way(sn_tensor *x, int amount) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *sums = sn_cumsum(sn_add_scalar(x, amount), 0, false, true);
  return sn_scope_return(scope, sn_cast(sn_expand(sn_min(sums, SN_ALL_AXES, true), SN_DIMS(COUNT)), SN_I32));
}

TEST(streams_replay_one_program_side_by_side) {
  sn_tensor *x = filled(5), *results[STREAMS];
  sn_counters before = counters_now();
  for (int round = 0; round < 4 * ROUNDS; round++) {
    for (int i = 0; i < STREAMS; i++) {
      hold_up(streams[i]);
      sn_scope *scope = on(streams[i]);
      results[i] = sn_scope_return(scope, long_way(x, round));
    }
    for (int i = STREAMS; i-- > 0;) {
      assert_filled(streams[i], results[i], 5 + round);
      sn_release(results[i]);
    }
  }
  assert_true(counted(before, graph_launches) >= (uint64_t)3 * ROUNDS * STREAMS);
}

static sn_tensor *use_the_libraries(sn_stream *stream, sn_tensor *images, sn_tensor *filters) {
  sn_scope *scope = on(stream);
  sn_tensor *maps = sn_reshape(sn_conv(sn_conv(images, filters, NULL, NULL), filters, NULL, NULL), SN_DIMS(512, -1));
  return sn_scope_return(scope, sn_matmul(maps, sn_transpose(maps, 0, 1)));
}

TEST(streams_share_cudnn_and_cublas) {
  if (emulated) {
    print_message("NVIDIA's libraries need a real GPU\n");
    skip();
  }
  sn_tensor *filters = random_tensor(SN_DIMS(64, 64, 3, 3)), *images[STREAMS], *expected[STREAMS], *results[STREAMS];
  for (int i = 0; i < STREAMS; i++) {
    images[i] = random_tensor(SN_DIMS(8, 64, 36, 36));
    expected[i] = use_the_libraries(streams[0], images[i], filters);
  }
  for (int round = 0; round < 4 * ROUNDS; round++) {
    sn_scope *scope = sn_scope_begin();
    hold_up(streams[0]);
    sn_event *start = sn_stream_record(streams[0]);
    for (int i = 0; i < STREAMS; i++) {
      assert_ok(sn_stream_wait_event(streams[i], start));
      results[i] = use_the_libraries(streams[i], images[i], filters);
    }
    for (int i = 0; i < STREAMS; i++) assert_close(results[i], expected[i], 0);
    sn_event_release(start);
    sn_scope_end(scope);
  }
}

enum { CELLS = 5, STEPS = 3000, LONGEST_SILENCE = 200 };

static int draw(uint64_t *seed, int bound) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (int)((*seed >> 33) % (uint64_t)bound);
}

static void take_random_step(uint64_t *seed, sn_tensor **cells, int32_t *expected) {
  int to = draw(seed, CELLS), from = draw(seed, CELLS), amount = draw(seed, 100), line = draw(seed, STREAMS);
  if (draw(seed, 20) == 0) hold_up(streams[line]);
  sn_scope *scope = on(streams[line]);
  int kind = draw(seed, 4);
  if (kind == 3) {
    assert_ok(sn_read_end(sn_read_begin(cells[from]), NULL, 0, SN_I32));
    from = to;
  }
  sn_tensor *source = cells[from];
  assert_ok(sn_assign(cells[to], kind == 0   ? filled(amount)
                                 : kind == 1 ? long_way(source, amount)
                                             : sn_add_scalar(source, amount)));
  expected[to] = amount + (kind ? expected[from] : 0);
  sn_scope_end(scope);
}

TEST(a_random_program_computes_what_one_stream_would) {
  sn_tensor *cells[CELLS];
  int32_t expected[CELLS] = {0};
  uint64_t seed = 1;
  for (int i = 0; i < CELLS; i++) cells[i] = sn_state(filled(0));
  for (int step = 0, next_look = 0; step < STEPS; step++) {
    take_random_step(&seed, cells, expected);
    if (step < next_look) continue;
    next_look += 1 + draw(&seed, draw(&seed, 8) ? 8 : LONGEST_SILENCE);
    for (int i = draw(&seed, CELLS); i < CELLS; i++)
      assert_filled(streams[draw(&seed, STREAMS)], cells[i], expected[i]);
    if (draw(&seed, 16) == 0) assert_ok(sn_device_trim(test_device()));
    if (draw(&seed, 16) != 0) continue;
    sn_stream_release(streams[1]);
    streams[1] = sn_stream_new(test_device());
  }
}

static void needs_the_emulator(void) {
  if (emulated) return;
  print_message("only the emulator can show that work has not run\n");
  skip();
}

TEST(an_upload_does_not_wait_for_the_work_on_the_last_batch) {
  needs_the_emulator();
  sn_counters warm = {0};
  for (int round = 0; round < ROUNDS; round++) {
    sn_scope *scope = sn_scope_begin();
    sn_event *computing = sn_stream_record(streams[0]);
    sn_tensor *x = upload_on(streams[1], round);
    assert_ok(sn_stream_wait(streams[1]));
    assert_int_equal(sn_event_ready(computing), round == 0);
    sn_event_release(computing);
    add_on(streams[0], x, 1);
    sn_scope_end(scope);
    if (round == 2) warm = counters_now();
  }
  assert_steady(&warm);
}

TEST(an_event_orders_streams_that_share_nothing) {
  needs_the_emulator();
  upload_on(streams[1], 1);
  sn_event *event = sn_stream_record(streams[1]);
  assert_filled(streams[2], upload_on(streams[2], 2), 2);
  assert_false(sn_event_ready(event));
  assert_ok(sn_stream_wait_event(streams[2], event));
  assert_false(sn_event_ready(event));
  assert_ok(sn_stream_wait(streams[2]));
  assert_true(sn_event_ready(event));
  sn_event_release(event);

  upload_on(streams[1], 3);
  event = sn_stream_record(streams[1]);
  assert_ok(sn_synchronize(test_device()));
  assert_true(sn_event_ready(event));
  sn_event_release(event);
}

TEST(the_number_of_streams_is_bounded) {
  sn_stream *many[64];
  int count = 0;
  while (count < 64 && (many[count] = sn_stream_new(test_device()))) count++;
  assert_int_equal(count, 63);
  assert_error(sn_last_status(), SN_ERROR_UNSUPPORTED, "has 63 streams");
  sn_tensor *x = filled(0);
  for (int i = 0; i < count; i++) x = add_on(many[i], x, 1);
  assert_filled(many[0], x, count);
  while (count) sn_stream_release(many[--count]);
}

TEST(a_lost_device_gives_errors_and_the_cpu_goes_on) {
  needs_the_emulator();
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *x = filled(1);
  int32_t values[COUNT];
  emulate_loss();
  assert_error(sn_read(sn_add_scalar(x, 1), values, COUNT, SN_I32), SN_ERROR_DEVICE, "the device is lost");
  assert_error(sn_check(filled(2)), SN_ERROR_DEVICE, "the device is lost");
  assert_error(sn_check(sn_to_device(x, cpu)), SN_ERROR_DEVICE, "the device is lost");
  assert_error(sn_stream_wait(streams[1]), SN_ERROR_DEVICE, "the device is lost");
  assert_error(sn_synchronize(test_device()), SN_ERROR_DEVICE, "the device is lost");
  assert_null(sn_stream_record(streams[1]));
  assert_null(sn_stream_new(test_device()));
  assert_error(sn_last_status(), SN_ERROR_DEVICE, "the device is lost");
  assert_values(sn_sum(sn_ones(cpu, SN_DIMS(3), SN_F32), SN_ALL_AXES, false), 0, 3);
  assert_ok(sn_synchronize(cpu));
  sn_device_close(cpu);
}

/* The tests play a host that has its own work on the GPU. */
static int enter_context(void **state) {
  (void)state;
  CUdevice gpu = 0;
  CUcontext context = NULL;
  return !test_device() || driver_load() != SN_OK || driver.cuDeviceGet(&gpu, 0) ||
         driver.cuDevicePrimaryCtxRetain(&context, gpu) || driver.cuCtxPushCurrent(context);
}

#define stream_test(function) cmocka_unit_test_setup_teardown(function, open_streams, close_streams)

int main(void) {
  emulated = emulate_unless_real();
  setenv("SINTER_EMULATED_QUEUES", "lazy", 1);
  const struct CMUnitTest tests[] = {stream_test(a_use_follows_the_write),
                                     scoped_test(a_new_stream_follows_what_came_before_it),
                                     stream_test(an_assign_in_place_follows_the_reads),
                                     stream_test(memory_is_used_again_only_after_its_readers),
                                     stream_test(memory_is_given_back_only_after_its_readers),
                                     stream_test(an_abandoned_read_does_not_land_in_the_next),
                                     stream_test(a_hosts_stream_is_adopted),
                                     stream_test(kernels_with_side_effects_keep_their_order),
                                     stream_test(streams_replay_one_program_side_by_side),
                                     stream_test(streams_share_cudnn_and_cublas),
                                     stream_test(a_random_program_computes_what_one_stream_would),
                                     stream_test(an_upload_does_not_wait_for_the_work_on_the_last_batch),
                                     stream_test(an_event_orders_streams_that_share_nothing),
                                     scoped_test(the_number_of_streams_is_bounded),
                                     stream_test(a_lost_device_gives_errors_and_the_cpu_goes_on)};
  int failed = cmocka_run_group_tests(tests, enter_context, NULL);
  sn_release(ballast);
  return failed;
}
