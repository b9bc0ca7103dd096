#include "webgpu/device.h"

#include "base/process_exit.h"
#include "webgpu/memory.h"

static sn_status report_loss(void) { return fail(SN_ERROR_DEVICE, "webgpu: the device is lost"); }

static void begin_scopes(backend_device *device) {
  wgpuDevicePushErrorScope(device->native, WGPUErrorFilter_OutOfMemory);
  wgpuDevicePushErrorScope(device->native, WGPUErrorFilter_Validation);
}

static void keep_first_error(WGPUPopErrorScopeStatus popped, WGPUErrorType type, WGPUStringView message, void *result,
                             void *unused) {
  (void)popped, (void)unused;
  sn_status *status = result;
  if (type == WGPUErrorType_NoError || *status != SN_OK) return;
  *status =
      fail(type == WGPUErrorType_OutOfMemory ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "webgpu: %.*s", VIEW_TEXT(message));
}

static void note_refusal(WGPUPopErrorScopeStatus popped, WGPUErrorType type, WGPUStringView message, void *result,
                         void *unused) {
  (void)popped, (void)unused;
  *(bool *)result = type == WGPUErrorType_Validation && !memmem(message.data, (size_t)view_length(message), "lost", 4);
}

/* wgpu-native calls back before it returns. */
static void pop_scope(backend_device *device, WGPUPopErrorScopeCallback callback, void *result) {
  wgpuDevicePopErrorScope(device->native, (WGPUPopErrorScopeCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                                          .callback = callback,
                                                                          .userdata1 = result});
}

/* Only the device's maker is told of its loss, and not always. But a live device refuses a buffer that has no usage,
 * while a lost one takes it or says that it is lost. */
static bool is_lost(backend_device *device) {
  if (device->lost) return true;
  bool refused = false;
  wgpuDevicePushErrorScope(device->native, WGPUErrorFilter_Validation);
  wgpuBufferRelease(wgpuDeviceCreateBuffer(device->native, &(WGPUBufferDescriptor){.size = 4}));
  pop_scope(device, note_refusal, &refused);
  if (!refused) device->lost = true;
  return !refused;
}

void device_try_unmap(backend_device *device, WGPUBuffer buffer) {
  wgpuDevicePushErrorScope(device->native, WGPUErrorFilter_Validation);
  wgpuBufferUnmap(buffer);
  pop_scope(device, note_refusal, &(bool){false});
}

WGPUBindGroupLayout device_group_layout(backend_device *device, size_t binding_count) {
  if (device->group_layouts[binding_count]) return device->group_layouts[binding_count];
  WGPUBindGroupLayoutEntry entries[MOST_BINDINGS + 1];
  for (size_t i = 0; i <= binding_count; i++)
    entries[i] = (WGPUBindGroupLayoutEntry){.binding = (uint32_t)i,
                                            .visibility = WGPUShaderStage_Compute,
                                            .buffer.type = i || !binding_count ? WGPUBufferBindingType_Storage
                                                                               : WGPUBufferBindingType_Uniform};
  WGPUBindGroupLayout layout = wgpuDeviceCreateBindGroupLayout(
      device->native, &(WGPUBindGroupLayoutDescriptor){.entryCount = binding_count + 1, .entries = entries});
  if (device_check(device) == SN_OK) return device->group_layouts[binding_count] = layout;
  wgpuBindGroupLayoutRelease(layout);
  return NULL;
}

/* A buffer for which there was no memory makes validation errors in its turn, so memory is asked about last and wins.
 */
static sn_status end_scopes(backend_device *device, sn_status status) {
  sn_status invalid = status, exhausted = status;
  pop_scope(device, keep_first_error, &invalid);
  pop_scope(device, keep_first_error, &exhausted);
  return is_lost(device) ? report_loss() : exhausted != SN_OK ? exhausted : invalid;
}

sn_status device_enter(backend_device *device) {
  if (device->lost) return report_loss();
  pthread_mutex_lock(&device->lock);
  begin_scopes(device);
  return SN_OK;
}

sn_status device_leave(backend_device *device, sn_status status) {
  status = end_scopes(device, status);
  pthread_mutex_unlock(&device->lock);
  return status;
}

sn_status device_check(backend_device *device) {
  sn_status status = end_scopes(device, SN_OK);
  begin_scopes(device);
  return status;
}

static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static backend_device *open_devices;

void device_list(backend_device *device) {
  pthread_mutex_lock(&listing);
  device->next_open = open_devices;
  open_devices = device;
  pthread_mutex_unlock(&listing);
}

void device_unlist(backend_device *device) {
  pthread_mutex_lock(&listing);
  backend_device **link = &open_devices;
  while (*link && *link != device) link = &(*link)->next_open;
  if (*link) *link = device->next_open;
  pthread_mutex_unlock(&listing);
}

/* A driver may compile a shader on its own thread as the queue reaches it, and would crash once exit has begun. */
static void finish_queues(void) {
  pthread_mutex_lock(&listing);
  for (backend_device *device = open_devices; device; device = device->next_open) {
    pthread_mutex_lock(&device->lock);
    uint64_t count = device->submission_count;
    WGPUSubmissionIndex last = device->submissions[(count - 1) % SUBMISSIONS_AHEAD];
    pthread_mutex_unlock(&device->lock);
    if (count) (void)device_poll(device, &last);
  }
  pthread_mutex_unlock(&listing);
}

/* The host stays a bounded way ahead, since queued work holds memory. */
sn_status device_submit(backend_device *device, WGPUCommandEncoder encoder, WGPUSubmissionIndex *index) {
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  wgpuCommandEncoderRelease(encoder);
  sn_status status = device_check(device);
  if (status == SN_OK) {
    WGPUSubmissionIndex *slot = &device->submissions[device->submission_count++ % SUBMISSIONS_AHEAD];
    if (device->submission_count > SUBMISSIONS_AHEAD) wgpuDevicePoll(device->native, true, slot);
    *slot = wgpuQueueSubmitForIndex(device->queue, 1, &commands);
    if (index) *index = *slot;
    settle_at_exit(finish_queues);
  }
  wgpuCommandBufferRelease(commands);
  return status;
}

sn_status device_poll(backend_device *device, const WGPUSubmissionIndex *until) {
  TRY(device_enter(device));
  TRY(device_leave(device, SN_OK));
  wgpuDevicePoll(device->native, until != NULL, until);
  return SN_OK;
}

sn_status device_wait(backend_device *device) {
  WGPUSubmissionIndex index = 0;
  TRY(device_enter(device));
  device->uploaded = 0;
  TRY(device_leave(device, device_submit(device, wgpuDeviceCreateCommandEncoder(device->native, NULL), &index)));
  return device_poll(device, &index);
}

int64_t backend_kept_bytes(backend_device *device) { return device->pipelines.bytes + device->buffer_bytes; }

void device_trim(backend_device *device) {
  cache_clear(&device->pipelines);
  pthread_mutex_lock(&device->lock);
  while (device->spare_count) memory_free(device, device->spares[--device->spare_count]);
  if (!device->staging_users) {
    memory_free(device, device->staging);
    device->staging = NULL;
  }
  device->buffer_bytes = device->staging ? device->staging->bytes : 0;
  pthread_mutex_unlock(&device->lock);
}
