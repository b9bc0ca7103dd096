/* Device memory, and copies to and from it. Memory that is larger than a buffer may be is a row of buffers. */
#ifndef SINTER_WEBGPU_MEMORY_H
#define SINTER_WEBGPU_MEMORY_H

#include "webgpu/device.h"

enum { MOST_CHUNKS = 64, COPY_ALIGNMENT = 4, VECTOR_ALIGNMENT = 16 };

struct device_memory {
  uint64_t serial; /* no other memory of the device has had it */
  int64_t bytes;   /* that can be bound or copied */
  int64_t chunk_bytes;
  int64_t base; /* where it begins in the host's buffer */
  bool imported;
  int chunk_count;
  WGPUBuffer chunks[];
};

/* A place in a buffer, and how many bytes of the memory follow it there. */
typedef struct {
  WGPUBuffer buffer;
  uint64_t offset;
  int64_t room;
} buffer_place;

buffer_place memory_place(const device_memory *memory, int64_t offset);

/* These four are called between device_enter and device_leave. */
sn_status memory_new(backend_device *device, int64_t bytes, WGPUBufferUsage usage, device_memory **memory);
/* Whether work may use it, which for the host's buffers is not a given. NULL is fine. */
sn_status memory_check(backend_device *device, const device_memory *memory);
/* Takes effect ahead of the next submission. */
void memory_write(backend_device *device, const device_memory *memory, const void *data, int64_t bytes);
/* Offsets and size are multiples of COPY_ALIGNMENT. */
void memory_copy(WGPUCommandEncoder encoder, const device_memory *to, int64_t to_offset, const device_memory *from,
                 int64_t from_offset, int64_t bytes);

/* NULL is fine. Queued work keeps what it uses. */
void memory_free(backend_device *device, void *memory);

#define STORAGE_USAGE (WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)

/* Entries of the back end's table. */
sn_status memory_allocate(backend_device *device, int64_t bytes, void **memory);
sn_status memory_upload(backend_device *device, void *memory, const void *data, int64_t bytes);
sn_status memory_import(backend_device *device, void *native, int64_t offset, int64_t bytes, void **memory);
sn_status memory_export(backend_device *device, void *memory, void **native, int64_t *offset);

/* reading.c */
sn_status reading_begin(backend_device *device, void *memory, int64_t offset, int64_t bytes, backend_reading **reading);
bool reading_ready(backend_device *device, backend_reading *reading);
sn_status reading_end(backend_device *device, backend_reading *reading, void *data);

#endif
