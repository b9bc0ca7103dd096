/* Sharing a device and buffers with a host program that uses WebGPU itself, through the same libwgpu_native. The
 * handles are those of webgpu.h, which this header does not need. */
#ifndef SINTER_WEBGPU_H
#define SINTER_WEBGPU_H

#include <sinter/types.h>

struct WGPUDeviceImpl;
struct WGPUQueueImpl;
struct WGPUBufferImpl;

SN_BEGIN_DECLARATIONS

/* A new device that works on the host's WGPUDevice and its WGPUQueue, within its limits and features, and holds a
 * reference to each. Close it with sn_device_close. NULL on failure. wgpu-native has one stack of error scopes for a
 * device, so the host pushes and pops none while another of its threads is in a call of Sinter's. */
sn_device *sn_webgpu_adopt(struct WGPUDeviceImpl *device, struct WGPUQueueImpl *commands);
/* The WGPUDevice and WGPUQueue (each optional) of any WebGPU device. Borrowed: valid while `device` is. */
sn_status sn_webgpu_handles(sn_device *device, struct WGPUDeviceImpl **native, struct WGPUQueueImpl **commands);

/* sn_wrap for a WGPUBuffer of that device with the usages Storage and CopySrc, from `offset`, a multiple of 256. Work
 * that the host has submitted runs before Sinter reads it. One that is still mapped from its creation is unmapped. */
sn_tensor *sn_webgpu_wrap(sn_device *device, struct WGPUBufferImpl *storage, int64_t offset, sn_dims shape,
                          sn_dtype dtype, void (*release)(void *context), void *context);
/* sn_export for WebGPU: the elements lie row-major in the borrowed `*storage` from byte `*offset`, for the host to bind
 * as storage or copy from, until the returned handle is released. An empty tensor gives NULL. */
sn_tensor *sn_webgpu_export(sn_tensor *x, struct WGPUBufferImpl **storage, int64_t *offset);

SN_END_DECLARATIONS

#endif
