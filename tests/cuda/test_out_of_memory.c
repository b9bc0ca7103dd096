/* Fails each host allocation in turn, from opening the device through compiling and capturing to closing it. */
#include "backends/sketch.h"
#include "cuda/device/transfer.h"
#include "cuda/emulation.h"
#include "cuda/program/program.h"
#include "support/allocation.h"

enum { LENGTH = 8, SLOTS = 3, KERNELS = 3, RUNS = 3 };

static sn_status run_and_read(backend_device *device, const sketch *draft, void *const *slots, int32_t *sum) {
  const kernel kernels[KERNELS] = {draft->job, draft->job, draft->job};
  const program code = {KERNELS, draft->slot_count, draft->scalar_count, kernels, draft->slots, 0};
  assert_int_equal(draft->slot_count, SLOTS);
  for (size_t slot = 1; slot < SLOTS; slot++)
    TRY(transfer_upload(device, device_address(slots[slot]), draft->memory[slot], (size_t)draft->slots[slot].bytes));
  backend_program *prepared = NULL;
  int64_t scratch_bytes = 0;
  TRY(program_prepare(device, &code, &prepared, &scratch_bytes));
  sn_status status = SN_OK;
  for (int run = 1; run <= RUNS && status == SN_OK; run++)
    status = program_run(prepared, device, &(bindings){slots, &(scalar){.i32 = run}, 0, NULL});
  program_discard(prepared);
  return status == SN_OK ? transfer_download(device, sum, device_address(slots[2]), sizeof *sum) : status;
}

static sn_status open_and_run(const sketch *draft, int32_t *sum) {
  backend_device *device = NULL;
  TRY(device_open(0, &device));
  CUdeviceptr memory = 0;
  assert_int_equal(device_enter(device), SN_OK);
  assert_int_equal(DRIVER(cuMemAlloc, &memory, (size_t)2 * MEMORY_ALIGNMENT), SN_OK);
  void *slots[SLOTS] = {NULL, device_pointer(memory), device_pointer(memory + MEMORY_ALIGNMENT)};
  sn_status status = run_and_read(device, draft, slots, sum);
  device_free(device, memory);
  device_leave();
  device_close(device);
  return status;
}

/* Some failures only cost a graph or a cache entry, and then the result must still be right. */
TEST(each_failure_is_an_error_or_harmless) {
  sketch *draft = sketch_begin(SN_DIMS(LENGTH), 1, "a scaled sum");
  int x = sketch_input(draft, SN_I32, (layout){0}, FILL_SMALL);
  int scaled = sketch_binary(draft, OP_MUL, x, sketch_scalar(draft, SN_I32, (scalar){0}));
  sketch_output(draft, sketch_reduce(draft, REDUCE_SUM, scaled), (layout){0});
  for (int i = 0; i < LENGTH; i++) sketch_set(draft, 0, i, (scalar){.i32 = i});
  int errors = 0;
  bool failed = true;
  for (long allowed = 0; failed; allowed++) {
    int32_t sum = 0;
    allocation_fail_after(allowed);
    sn_status status = open_and_run(draft, &sum);
    failed = allocation_has_failed();
    if (status == SN_OK)
      assert_int_equal(sum, RUNS * LENGTH * (LENGTH - 1) / 2);
    else
      assert_true(failed && status == SN_ERROR_MEMORY && ++errors);
  }
  assert_true(errors > 20);
  sketch_free(draft);
}

int main(void) {
  emulate_unless_real();
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_failure_is_an_error_or_harmless)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
