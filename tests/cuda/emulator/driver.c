/* Devices, contexts and memory. */
#include "queue.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* SINTER_EMULATED_GPU says which of these is the one GPU. The second reaches the strategies for large problems at small
 * sizes; the third has no clusters. */
static struct CUctx_st devices[] = {{"emulated GPU", 90, 132, 227 << 10},
                                    {"small emulated GPU", 90, 1, 227 << 10},
                                    {"old emulated GPU", 75, 4, 64 << 10}};

static _Thread_local CUcontext contexts[8];
static _Thread_local size_t context_count;

CUcontext current_context(void) { return context_count ? contexts[context_count - 1] : NULL; }

#define ANSWER(place, value) (*(place) = (value), CUDA_SUCCESS)

CUresult cuInit(unsigned flags) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int *version) { return ANSWER(version, CUDA_VERSION); }
CUresult cuGetErrorName(CUresult error, const char **text) { return ANSWER(text, "emulated"); }
CUresult cuGetErrorString(CUresult error, const char **text) { return ANSWER(text, "the call was refused"); }
CUresult cuDeviceGetCount(int *count) { return ANSWER(count, 1); }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return ANSWER(context, &devices[device]); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext *context) { return ANSWER(context, current_context()); }

CUresult cuDeviceGet(CUdevice *device, int index) {
  const char *chosen = getenv("SINTER_EMULATED_GPU");
  return ANSWER(device, chosen ? (int)(strtoul(chosen, NULL, 10) % COUNT_OF(devices)) : 0);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  snprintf(name, (size_t)size, "%s", devices[device].name);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return ANSWER(value, devices[device].architecture / 10);
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return ANSWER(value, devices[device].architecture % 10);
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return ANSWER(value, devices[device].processors);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return ANSWER(value, devices[device].shared_bytes);
  default: return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return context_count < COUNT_OF(contexts) ? ANSWER(&contexts[context_count++], context) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  NEEDS_CONTEXT();
  return ANSWER(context, contexts[--context_count]);
}

enum { ALIGNMENT = 256, GARBAGE = 0xcd };
#define MEMORY_BYTES ((size_t)16 << 30)

typedef struct {
  char *begin;
  size_t bytes;
} mapping;

CUresult cuMemGetInfo(size_t *unused, size_t *total) { return ANSWER(unused, *total = MEMORY_BYTES); }

/* Memory starts as garbage, and ends at a page that cannot be touched. Its mapping is noted just before it. */
CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  NEEDS_CONTEXT();
  if (!bytes) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > MEMORY_BYTES) return CUDA_ERROR_OUT_OF_MEMORY;
  int64_t page = sysconf(_SC_PAGESIZE), used = round_up((int64_t)bytes, ALIGNMENT);
  mapping whole = {.bytes = (size_t)(round_up(used + ALIGNMENT, page) + page)};
  whole.begin = mmap(NULL, whole.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (whole.begin == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  char *end = whole.begin + whole.bytes - page;
  mprotect(end, (size_t)page, PROT_NONE);
  memset(end - used, GARBAGE, (size_t)used);
  memcpy(end - used - ALIGNMENT, &whole, sizeof whole);
  return ANSWER(address, (uintptr_t)(end - used));
}

/* NOLINTNEXTLINE(performance-no-int-to-ptr): the emulated device's addresses are the host's */
static char *on_host(CUdeviceptr address) { return (char *)(uintptr_t)address; }

CUresult cuMemFree(CUdeviceptr address) {
  NEEDS_CONTEXT();
  mapping whole;
  memcpy(&whole, on_host(address) - ALIGNMENT, sizeof whole);
  return munmap(whole.begin, whole.bytes) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  NEEDS_CONTEXT();
  *memory = malloc(bytes);
  return *memory ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *memory) {
  NEEDS_CONTEXT();
  free(memory);
  return CUDA_SUCCESS;
}

typedef struct {
  void *to;
  const void *from;
  size_t bytes;
} copy_order;

static void run_copy(void *argument) {
  copy_order *order = argument;
  memcpy(order->to, order->from, order->bytes);
  free(order);
}

static CUresult copy(CUstream stream, copy_order order) {
  NEEDS_CONTEXT();
  copy_order *kept = duplicate(&order, 1, sizeof order);
  return kept ? enqueue(stream, run_copy, kept) : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return copy(stream, (copy_order){on_host(to), from, bytes});
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(stream, (copy_order){to, on_host(from), bytes});
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

/* No emulated kernel reads one, so this only checks what the hardware asks of a matrix. */
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *first,
                                const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  (void)type, (void)sizes, (void)steps, (void)interleave, (void)swizzle, (void)promotion, (void)fill;
  bool aligned = (uintptr_t)map % 64 == 0 && ((uintptr_t)first | strides[0]) % 16 == 0;
  return rank >= 2 && aligned && box[1] <= 256 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
