/* Copies between the host and the device, with the meanings of interface/backend.h. The context must be current. */
#ifndef SINTER_CUDA_TRANSFER_H
#define SINTER_CUDA_TRANSFER_H

#include "cuda/device/device.h"

sn_status transfer_upload(backend_device *device, CUdeviceptr to, const void *data, size_t bytes);
sn_status transfer_download(backend_device *device, void *data, CUdeviceptr from, size_t bytes);

sn_status reading_begin(backend_device *device, CUdeviceptr from, size_t bytes, backend_reading **reading);
bool reading_ready(const backend_reading *reading);
sn_status reading_end(backend_device *device, backend_reading *reading, void *data);

#endif
