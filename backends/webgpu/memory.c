#include "webgpu/memory.h"

#include <inttypes.h>

/* wgpu keeps a copy of what is uploaded until the queue has taken it. */
enum { MOST_UPLOADED = 256 << 20 };

buffer_place memory_place(const device_memory *memory, int64_t offset) {
  int64_t within = offset % memory->chunk_bytes;
  return (buffer_place){memory->chunks[offset / memory->chunk_bytes], (uint64_t)(memory->base + within),
                        min_i64(memory->chunk_bytes - within, memory->bytes - offset)};
}

sn_status memory_new(backend_device *device, int64_t bytes, WGPUBufferUsage usage, device_memory **memory) {
  int64_t chunk_bytes = device->limits.chunk_bytes;
  if (bytes > MOST_CHUNKS * chunk_bytes)
    return fail(SN_ERROR_MEMORY, "webgpu: %" PRId64 " bytes are more than %d buffers of %" PRId64 " hold", bytes,
                MOST_CHUNKS, chunk_bytes);
  bytes = round_up(max_i64(bytes, 1), VECTOR_ALIGNMENT);
  device_memory *made = allocate(1, sizeof *made + (size_t)divide_up(bytes, chunk_bytes) * sizeof(WGPUBuffer));
  if (!made) return SN_ERROR_MEMORY;
  *made = (device_memory){.serial = ++device->last_serial, .bytes = bytes, .chunk_bytes = chunk_bytes};
  sn_status status = SN_OK;
  for (int64_t left = bytes; left > 0 && status == SN_OK; left -= chunk_bytes) {
    WGPUBufferDescriptor wanted = {.usage = usage, .size = (uint64_t)min_i64(left, chunk_bytes)};
    made->chunks[made->chunk_count++] = wgpuDeviceCreateBuffer(device->native, &wanted);
    status = device_check(device);
  }
  if (status == SN_OK)
    *memory = made;
  else
    memory_free(device, made);
  return status;
}

/* A bind group that a program has kept would hold on to a buffer that was only released. Destroying never fails, and
 * waits for the work that has been submitted. */
void memory_free(backend_device *device, void *memory) {
  (void)device;
  device_memory *freed = memory;
  for (int i = 0; freed && i < freed->chunk_count; i++) {
    if (!freed->imported) wgpuBufferDestroy(freed->chunks[i]);
    wgpuBufferRelease(freed->chunks[i]);
  }
  free(freed);
}

void memory_write(backend_device *device, const device_memory *memory, const void *data, int64_t bytes) {
  for (int64_t done = 0, part = 0; done < bytes; done += part) {
    buffer_place place = memory_place(memory, done);
    const char *from = (const char *)data + done;
    char last_word[COPY_ALIGNMENT] = {0};
    part = min_i64(place.room, bytes - done) / COPY_ALIGNMENT * COPY_ALIGNMENT;
    if (!part) {
      from = memcpy(last_word, from, (size_t)(bytes - done));
      part = COPY_ALIGNMENT;
    }
    wgpuQueueWriteBuffer(device->queue, place.buffer, place.offset, from, (size_t)part);
  }
}

void memory_copy(WGPUCommandEncoder encoder, const device_memory *to, int64_t to_offset, const device_memory *from,
                 int64_t from_offset, int64_t bytes) {
  for (int64_t done = 0, part = 0; done < bytes; done += part) {
    buffer_place source = memory_place(from, from_offset + done), target = memory_place(to, to_offset + done);
    part = min_i64(bytes - done, min_i64(source.room, target.room));
    wgpuCommandEncoderCopyBufferToBuffer(encoder, source.buffer, source.offset, target.buffer, target.offset,
                                         (uint64_t)part);
  }
}

sn_status memory_allocate(backend_device *device, int64_t bytes, void **memory) {
  device_memory *made = NULL;
  TRY(device_enter(device));
  sn_status status = device_leave(device, memory_new(device, bytes, STORAGE_USAGE, &made));
  if (status == SN_OK)
    *memory = made;
  else
    memory_free(device, made);
  return status;
}

sn_status memory_upload(backend_device *device, void *memory, const void *data, int64_t bytes) {
  TRY(device_enter(device));
  memory_write(device, memory, data, bytes);
  bool much = (device->uploaded += round_up(bytes, MEMORY_ALIGNMENT)) > MOST_UPLOADED;
  TRY(device_leave(device, SN_OK));
  return much ? device_wait(device) : SN_OK;
}

static sn_status check_import(WGPUBuffer buffer, int64_t offset, int64_t bytes) {
  WGPUBufferUsage needed = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc;
  int64_t size = (int64_t)wgpuBufferGetSize(buffer);
  if ((wgpuBufferGetUsage(buffer) & needed) != needed)
    return fail(SN_ERROR_ARGUMENT, "webgpu_wrap: the buffer needs the usages Storage and CopySrc");
  if (offset < 0 || offset % MEMORY_ALIGNMENT)
    return fail(SN_ERROR_ARGUMENT, "webgpu_wrap: the offset %" PRId64 " is not 0 or a higher multiple of %d", offset,
                MEMORY_ALIGNMENT);
  if (bytes > size - offset)
    return fail(SN_ERROR_ARGUMENT,
                "webgpu_wrap: %" PRId64 " bytes at offset %" PRId64 " pass the buffer's size, %" PRId64, bytes, offset,
                size);
  return SN_OK;
}

/* A submission would end the process on a buffer that is destroyed or another device's. A bind group only fails. */
sn_status memory_check(backend_device *device, const device_memory *memory) {
  if (!memory || !memory->imported) return SN_OK;
  WGPUBindGroupEntry entry = {.buffer = memory->chunks[0], .size = COPY_ALIGNMENT};
  WGPUBindGroupDescriptor wanted = {.layout = device_group_layout(device, 0), .entryCount = 1, .entries = &entry};
  if (!wanted.layout) return error_status();
  wgpuBindGroupRelease(wgpuDeviceCreateBindGroup(device->native, &wanted));
  return device_check(device);
}

sn_status memory_import(backend_device *device, void *native, int64_t offset, int64_t bytes, void **memory) {
  bytes = round_up(bytes, COPY_ALIGNMENT);
  TRY(check_import(native, offset, bytes));
  device_memory *made = allocate(1, sizeof *made + sizeof(WGPUBuffer));
  if (!made) return SN_ERROR_MEMORY;
  *made = (device_memory){.bytes = bytes, .chunk_bytes = INT64_MAX, .base = offset, .imported = true, .chunk_count = 1};
  wgpuBufferAddRef(made->chunks[0] = native);
  sn_status status = device_enter(device);
  if (status == SN_OK) {
    made->serial = ++device->last_serial;
    status = memory_check(device, made);
    if (status == SN_OK) device_try_unmap(device, native);
    status = device_leave(device, status);
  }
  if (status == SN_OK)
    *memory = made;
  else
    memory_free(device, made);
  return status;
}

sn_status memory_export(backend_device *device, void *memory, void **native, int64_t *offset) {
  const device_memory *exported = memory;
  if (exported->chunk_count > 1)
    return fail(SN_ERROR_UNSUPPORTED,
                "webgpu_export: the tensor's storage is larger than one buffer, of %" PRId64 " bytes",
                device->limits.chunk_bytes);
  *native = exported->chunks[0];
  *offset += exported->base;
  return SN_OK;
}
