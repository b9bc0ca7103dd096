/* The functions of the CUDA driver. */
#ifndef SINTER_CUDA_DRIVER_H
#define SINTER_CUDA_DRIVER_H

#include "cuda/device/library.h"

#include <cuda.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemsetD32Async) X(cuTensorMapEncodeTiled) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamGetCtx) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuEventElapsedTime) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuStreamGetCaptureInfo) X(cuStreamUpdateCaptureDependencies) \
  X(cuGraphInstantiate) X(cuGraphLaunch) X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphNodeGetType) \
  X(cuThreadExchangeStreamCaptureMode)
/* clang-format on */

typedef struct {
  DRIVER_FUNCTIONS(LIBRARY_FIELD)
} driver_functions;

/* Filled by driver_load, and constant from then on. */
extern driver_functions driver;

sn_status driver_load(void);

/* SN_OK, or an error that names the call and the cause; SN_ERROR_MEMORY where memory ran out. */
sn_status driver_check(CUresult result, const char *call);

/* TRY(DRIVER(cuMemAlloc, &address, bytes)) */
#define DRIVER(name, ...) driver_check(driver.name(__VA_ARGS__), #name)

static inline CUdeviceptr device_address(const void *memory) { return (CUdeviceptr)(uintptr_t)memory; }
/* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers, and the libraries' are pointers */
static inline void *device_pointer(CUdeviceptr address) { return (void *)(uintptr_t)address; }

#endif
