#include "ops/creation/foreign.h"
#include "ops/record/check.h"
#include "runtime/device.h"
#include "runtime/open.h"

static sn_status check_webgpu(const char *op, const sn_device *device) {
  TRY(device_check(op, device));
  if (strncmp(device->name, "webgpu:", strlen("webgpu:")) == 0) return SN_OK;
  return fail(SN_ERROR_DEVICE, "%s: %s is not a WebGPU device", op, device->name);
}

sn_device *sn_webgpu_adopt(struct WGPUDeviceImpl *device, struct WGPUQueueImpl *commands) {
  if (device && commands) return device_adopt("webgpu", (void *[]){device, commands});
  error_set(SN_ERROR_ARGUMENT, "webgpu_adopt: %s is NULL", device ? "commands" : "device");
  return NULL;
}

sn_status sn_webgpu_handles(sn_device *device, struct WGPUDeviceImpl **native, struct WGPUQueueImpl **commands) {
  TRY(check_webgpu("webgpu_handles", device));
  if (native) *native = device->table->native_device(device->handle);
  if (commands) *commands = device->table->native_queue(device->handle);
  return SN_OK;
}

typedef struct {
  sn_device *device;
  void *memory;
  void (*release)(void *context);
  void *context;
} import;

static void end_import(void *argument) {
  import *imported = argument;
  if (imported->memory) imported->device->table->release(imported->device->handle, imported->memory);
  if (imported->release) imported->release(imported->context);
  free(imported);
}

sn_tensor *sn_webgpu_wrap(sn_device *device, struct WGPUBufferImpl *storage, int64_t offset, sn_dims shape,
                          sn_dtype dtype, void (*release)(void *context), void *context) {
  const char *op = "webgpu_wrap";
  bool valid = check_webgpu(op, device) == SN_OK && check_creation(op, device, &shape, dtype);
  int64_t bytes = valid ? shape_elements(&shape) * (int64_t)dtype_size(dtype) : 0;
  if (bytes && !storage) valid = refuse(SN_ERROR_ARGUMENT, "%s: storage is NULL, for shape %s", op, SHAPE_TEXT(shape));
  import *imported = valid ? duplicate(&(import){device, NULL, release, context}, 1, sizeof *imported) : NULL;
  if (!imported) return wrap_memory(NULL, NULL, &shape, dtype, release, context);
  if (bytes && device->table->import_memory(device->handle, storage, offset, bytes, &imported->memory) != SN_OK)
    device = NULL;
  return wrap_memory(device, imported->memory, &shape, dtype, end_import, imported);
}

sn_tensor *sn_webgpu_export(sn_tensor *x, struct WGPUBufferImpl **storage, int64_t *offset) {
  const char *op = "webgpu_export";
  if (storage) *storage = NULL;
  if (!storage || !offset)
    return sn_keep(tensor_fail(SN_ERROR_ARGUMENT, "%s: %s is NULL", op, storage ? "offset" : "storage"));
  sn_device *device = sn_device_of(x);
  if (tensor_check(op, "x", x) != SN_OK || check_webgpu(op, device) != SN_OK) return sn_keep(tensor_of_last_error());
  void *memory = NULL, *native = NULL;
  sn_tensor *lent = lend_memory(x, &memory, offset);
  if (!memory || device->table->export_memory(device->handle, memory, &native, offset) == SN_OK) {
    *storage = native;
    return lent;
  }
  sn_release(lent);
  return sn_keep(tensor_of_last_error());
}
