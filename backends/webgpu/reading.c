/* Reads go through buffers that the host can map. */
#include "webgpu/memory.h"

#include <sched.h>

enum { SMALL_READING = 16 << 10 };

struct backend_reading {
  device_memory *copy;
  int64_t skipped, bytes;
  WGPUSubmissionIndex submission;
  atomic_int holders; /* the reader, and each mapping that has not yet called back */
  atomic_bool failed;
};

static void let_go(backend_reading *reading) {
  if (atomic_fetch_sub(&reading->holders, 1) == 1) free(reading);
}

/* On whichever thread polls. */
static void note_mapping(WGPUMapAsyncStatus status, WGPUStringView message, void *argument, void *unused) {
  (void)message, (void)unused;
  backend_reading *reading = argument;
  if (status != WGPUMapAsyncStatus_Success) reading->failed = true;
  let_go(reading);
}

static sn_status start_copy(backend_device *device, backend_reading *reading, const device_memory *from,
                            int64_t offset) {
  int64_t bytes = round_up(reading->skipped + reading->bytes, COPY_ALIGNMENT);
  TRY(memory_check(device, from));
  if (bytes <= SMALL_READING && device->spare_count) {
    reading->copy = device->spares[--device->spare_count];
    device->buffer_bytes -= reading->copy->bytes;
  } else {
    TRY(memory_new(device, max_i64(bytes, SMALL_READING), WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst,
                   &reading->copy));
  }
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device->native, NULL);
  memory_copy(encoder, reading->copy, 0, from, offset - reading->skipped, bytes);
  TRY(device_submit(device, encoder, &reading->submission));
  for (int64_t done = 0; done < reading->copy->bytes; done += reading->copy->chunk_bytes) {
    buffer_place place = memory_place(reading->copy, done);
    reading->holders++;
    wgpuBufferMapAsync(place.buffer, WGPUMapMode_Read, 0, (size_t)place.room,
                       (WGPUBufferMapCallbackInfo){
                           .mode = WGPUCallbackMode_AllowSpontaneous, .callback = note_mapping, .userdata1 = reading});
  }
  return SN_OK;
}

sn_status reading_begin(backend_device *device, void *memory, int64_t offset, int64_t bytes,
                        backend_reading **reading) {
  backend_reading *made = allocate(1, sizeof *made);
  if (!made) return SN_ERROR_MEMORY;
  *made = (backend_reading){.skipped = offset % COPY_ALIGNMENT, .bytes = bytes, .holders = 1};
  sn_status status = device_enter(device);
  if (status == SN_OK) status = device_leave(device, start_copy(device, made, memory, offset));
  if (status == SN_OK)
    *reading = made;
  else
    reading_end(device, made, NULL);
  return status;
}

bool reading_ready(backend_device *device, backend_reading *reading) {
  return reading->holders == 1 || device_poll(device, NULL) != SN_OK || reading->holders == 1;
}

static sn_status copy_out(backend_device *device, backend_reading *reading, char *data) {
  TRY(device_check(device));
  if (reading->failed) return fail(SN_ERROR_BACKEND, "webgpu: a buffer could not be mapped for reading");
  for (int64_t done = 0, part = 0; done < reading->bytes; done += part) {
    buffer_place place = memory_place(reading->copy, reading->skipped + done);
    const char *mapped = wgpuBufferGetConstMappedRange(place.buffer, 0, place.offset + (size_t)place.room);
    part = min_i64(place.room, reading->bytes - done);
    memcpy(data + done, mapped + place.offset, (size_t)part);
  }
  if (reading->copy->bytes > SMALL_READING || device->spare_count == COUNT_OF(device->spares)) return SN_OK;
  wgpuBufferUnmap(reading->copy->chunks[0]);
  device->spares[device->spare_count++] = reading->copy;
  device->buffer_bytes += reading->copy->bytes;
  reading->copy = NULL;
  return SN_OK;
}

static sn_status finish(backend_device *device, backend_reading *reading, void *data) {
  /* Another thread's poll may have taken the callbacks and not yet have run them. */
  while (reading->holders > 1) {
    TRY(device_poll(device, &reading->submission));
    if (reading->holders > 1) sched_yield();
  }
  TRY(device_enter(device));
  return device_leave(device, copy_out(device, reading, data));
}

sn_status reading_end(backend_device *device, backend_reading *reading, void *data) {
  sn_status status = data ? finish(device, reading, data) : SN_OK;
  memory_free(device, reading->copy);
  let_go(reading);
  return status;
}
