#include "cuda/device/device.h"

#include "base/memory.h"
#include "cuda/compile/compiler.h"
#include "cuda/device/background.h"

#include <stdio.h>
#include <string.h>

enum { OLDEST_ARCHITECTURE = 75, OLDEST_DRIVER = 13000, FUNCTION_BYTES = 64 << 20, SETUP_BYTES = 64 << 20 };

sn_status device_enter(backend_device *device) { return DRIVER(cuCtxPushCurrent, device->context); }

void device_leave(void) {
  CUcontext ours = NULL;
  driver.cuCtxPopCurrent(&ours);
}

static sn_status read_attribute(const backend_device *device, CUdevice_attribute attribute, int *value) {
  return DRIVER(cuDeviceGetAttribute, value, attribute, device->handle);
}

static sn_status read_properties(backend_device *device) {
  int major = 0, minor = 0, version = 0;
  char name[128];
  TRY(read_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
  TRY(read_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
  TRY(read_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &device->processors));
  TRY(read_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &device->shared_bytes));
  TRY(DRIVER(cuDeviceGetName, name, sizeof name, device->handle));
  TRY(DRIVER(cuDriverGetVersion, &version));
  device->architecture = major * 10 + minor;
  if (device->architecture < OLDEST_ARCHITECTURE)
    return fail(SN_ERROR_DEVICE, "cuda: the %s has compute capability %d.%d, and 7.5 is needed", name, major, minor);
  if (version < OLDEST_DRIVER)
    return fail(SN_ERROR_DEVICE, "cuda: the driver is for CUDA %d.%d, and 13.0 is needed", version / 1000,
                version % 1000 / 10);
  TRY(compiler_load());
  snprintf(device->description, sizeof device->description, "%s, sm_%d, %d multiprocessors; CUDA %d.%d, NVRTC %d.%d",
           name, device->architecture, device->processors, version / 1000, version % 1000 / 10,
           compiler_version() / 100, compiler_version() % 100);
  return SN_OK;
}

/* A name stands for every kind that begins with it: "conv" for its gradients too. */
static sn_status read_declined_kinds(backend_device *device) {
  for (const char *names = secure_getenv("SINTER_CUDA_DECLINE"); names && *names; names += strspn(names, ",")) {
    size_t length = strcspn(names, ",");
    bool known = false;
    for (int kind = 0; length && kind < KERNEL_KIND_COUNT; kind++) {
      if (kind == KERNEL_FUSED || kind == KERNEL_SCAN || kind == KERNEL_ARGSORT) continue;
      if (strncmp(kernel_kinds[kind].name, names, length) == 0) known = device->declines[kind] = true;
    }
    if (!known)
      return fail(SN_ERROR_ARGUMENT, "cuda: SINTER_CUDA_DECLINE: \"%.*s\" names no kernel that has a composition",
                  (int)length, names);
    names += length;
  }
  return SN_OK;
}

static sn_status read_policy(backend_device *device) {
  static const char *const names[] = {
      [KERNELS_AS_READY] = "", [KERNELS_SPECIAL] = "special", [KERNELS_GENERAL] = "general"};
  const char *name = secure_getenv("SINTER_CUDA_KERNELS");
  for (device->policy = 0; device->policy < COUNT_OF(names); device->policy++)
    if (strcmp(name ? name : "", names[device->policy]) == 0) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "cuda: SINTER_CUDA_KERNELS is \"%s\", but must be special, general or empty", name);
}

static sn_status connect_device(backend_device *device, int index) {
  int count = 0;
  TRY(DRIVER(cuDeviceGetCount, &count));
  if (index < 0 || index >= count)
    return fail(SN_ERROR_DEVICE, "cuda: there is no GPU number %d: this machine has %d", index, count);
  TRY(DRIVER(cuDeviceGet, &device->handle, index));
  TRY(read_properties(device));
  TRY(read_declined_kinds(device));
  TRY(read_policy(device));
  disk_cache_open(&device->disk);
  TRY(DRIVER(cuDevicePrimaryCtxRetain, &device->context, device->handle));
  TRY(device_enter(device));
  sn_status status = DRIVER(cuStreamCreate, &device->queue, CU_STREAM_NON_BLOCKING);
  if (status == SN_OK) status = DRIVER(cuStreamCreate, &device->recorder, CU_STREAM_NON_BLOCKING);
  device_leave();
  return status;
}

backend_device *device_new(void) {
  backend_device *made = allocate_zeroed(1, sizeof *made);
  if (!made) return NULL;
  made->root = made;
  made->functions = (bounded_cache)BOUNDED_CACHE(FUNCTION_BYTES, 0);
  made->setups = (bounded_cache)BOUNDED_CACHE(SETUP_BYTES, 0);
  made->disk.folder = -1;
  pthread_mutexattr_t recursive;
  pthread_mutexattr_init(&recursive);
  pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&made->launching, &recursive);
  pthread_mutex_init(&made->parts_lock, &recursive);
  pthread_mutexattr_destroy(&recursive);
  return made;
}

void device_destroy_parts(backend_device *device) {
  for (int i = atomic_load(&device->part_count); i-- > 0;) device->parts[i].kind->destroy(device->parts[i].state);
}

void device_delete(backend_device *device) {
  disk_cache_close(&device->disk);
  pthread_mutex_destroy(&device->launching);
  pthread_mutex_destroy(&device->parts_lock);
  free(device);
}

sn_status device_open(int index, backend_device **device) {
  TRY(driver_load());
  backend_device *made = device_new();
  if (!made) return SN_ERROR_MEMORY;
  sn_status status = connect_device(made, index);
  if (status == SN_OK)
    *device = made;
  else
    device_close(made);
  return status;
}

void device_close(backend_device *device) {
  if (device->context && driver.cuCtxPushCurrent(device->context) == CUDA_SUCCESS) {
    background_close(device);
    if (device->queue) driver.cuStreamSynchronize(device->queue);
    device_trim(device);
    device_destroy_parts(device);
    if (device->queue) driver.cuStreamDestroy(device->queue);
    if (device->recorder) driver.cuStreamDestroy(device->recorder);
    device_leave();
  }
  if (device->context) driver.cuDevicePrimaryCtxRelease(device->handle);
  device_delete(device);
}

int64_t backend_kept_bytes(backend_device *device) { return device->functions.bytes + device->setups.bytes; }

void device_trim(backend_device *device) {
  pthread_mutex_lock(&device->launching);
  cache_release(device->stage);
  device->stage = NULL;
  pthread_mutex_unlock(&device->launching);
  cache_clear(&device->setups);
  cache_clear(&device->functions);
}

void device_drain(backend_device *device) {
  for (backend_device *stream = device; stream; stream = stream->next_stream) driver.cuStreamSynchronize(stream->queue);
}

void device_free(backend_device *device, CUdeviceptr memory) {
  if (!memory) return;
  pthread_mutex_lock(&device->launching);
  device_drain(device);
  driver.cuMemFree(memory);
  pthread_mutex_unlock(&device->launching);
}

static bool find_part(backend_device *device, const device_part *kind, void **state) {
  for (int i = atomic_load(&device->part_count); i-- > 0;) {
    if (device->parts[i].kind != kind) continue;
    *state = device->parts[i].state;
    return true;
  }
  return false;
}

static sn_status add_part(backend_device *device, const device_part *kind, void **state) {
  TRY(device_enter(device));
  sn_status status = kind->create(device, state);
  int count = atomic_load(&device->part_count); /* read after, since a part may create others */
  if (status == SN_OK && count == DEVICE_MAX_PARTS) {
    kind->destroy(*state);
    status = fail(SN_ERROR_BACKEND, "cuda: a device has more than %d parts", DEVICE_MAX_PARTS);
  }
  device_leave();
  if (status != SN_OK) return status;
  device->parts[count].kind = kind;
  device->parts[count].state = *state;
  atomic_store(&device->part_count, count + 1);
  return SN_OK;
}

sn_status device_get_part(backend_device *device, const device_part *kind, void **state) {
  if (find_part(device, kind, state)) return SN_OK;
  pthread_mutex_lock(&device->parts_lock);
  sn_status status = find_part(device, kind, state) ? SN_OK : add_part(device, kind, state);
  pthread_mutex_unlock(&device->parts_lock);
  return status;
}
