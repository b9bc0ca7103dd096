#include "cuda/device/staging.h"

extern const char staging_cu[];

enum { THREADS = 256, BYTES_PER_THREAD = 16, BLOCKS_PER_PROCESSOR = 8 };

sn_status staging_request(preparation *context, device_function **function) {
  script source = {0};
  SCRIPT(&source, "#define SCALARS %d\n#define COPIES %d\n%s", STAGING_SCALARS, STAGING_COPIES, staging_cu);
  return function_request(context, &source, "stage", function);
}

sn_status staging_flush(staging *batch) {
  staging_orders *orders = &batch->orders;
  if (!orders->scalar_count && !orders->copy_count) return SN_OK;
  int64_t largest = 1;
  for (size_t i = 0; i < orders->copy_count; i++) largest = max_i64(largest, (int64_t)orders->copies[i].bytes);
  int64_t blocks = min_i64(divide_up(largest, (int64_t)THREADS * BYTES_PER_THREAD),
                           (int64_t)batch->device->processors * BLOCKS_PER_PROCESSOR);
  launch at = {.device = batch->device, .stream = batch->queue};
  launch_shape shape = {
      .grid = {(unsigned)blocks, (unsigned)orders->copy_count}, .block = {THREADS}, .starts_early = true};
  TRY(function_launch(batch->function, &at, &shape, (void *[]){orders}));
  orders->scalar_count = orders->copy_count = 0;
  return SN_OK;
}

sn_status staging_set(staging *batch, CUdeviceptr block, const scalar *values, size_t count) {
  for (size_t done = 0; done < count; done += STAGING_SCALARS) {
    if (batch->orders.scalar_count) TRY(staging_flush(batch));
    batch->orders.scalar_block = block + done * sizeof *values;
    batch->orders.scalar_count = count - done < STAGING_SCALARS ? count - done : STAGING_SCALARS;
    memcpy(batch->orders.scalars, values + done, batch->orders.scalar_count * sizeof *values);
  }
  return SN_OK;
}

sn_status staging_copy(staging *batch, CUdeviceptr to, CUdeviceptr from, int64_t bytes) {
  if (batch->orders.copy_count == STAGING_COPIES) TRY(staging_flush(batch));
  size_t next = batch->orders.copy_count++;
  batch->orders.copies[next].to = to;
  batch->orders.copies[next].from = from;
  batch->orders.copies[next].bytes = (uint64_t)bytes;
  return SN_OK;
}
