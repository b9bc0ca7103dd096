/* Opening a device: choosing the adapter, and the limits that kernels keep within. */
#include "webgpu/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum {
  SUPPORTED_RELEASE = 27,
  PLAIN_POINTS = 1 << 15,
  LEAST_BINDINGS = 8,
  LEAST_THREADS = 128,
  LEAST_BYTES = 16 << 10
};

/* SINTER_WEBGPU_LIMITS: NAME=VALUE,... None can be raised, but for `plain_points` and `processors`. */
static sn_status lower_limits(device_limits *limits) {
  const struct {
    const char *name;
    int64_t *value, least;
    bool may_rise;
  } rows[] = {{"bindings", &limits->bindings, LEAST_BINDINGS, false},
              {"binding_bytes", &limits->binding_bytes, LEAST_BYTES, false},
              {"buffer_bytes", &limits->chunk_bytes, LEAST_BYTES, false},
              {"workgroups", &limits->workgroups, 1, false},
              {"threads", &limits->threads, LEAST_THREADS, false},
              {"shared_bytes", &limits->shared_bytes, LEAST_BYTES, false},
              {"f64", &limits->f64, 0, false},
              {"processors", &limits->processors, 1, true},
              {"plain_points", &limits->plain_points, 0, true}};
  for (const char *at = getenv("SINTER_WEBGPU_LIMITS"); at && *at;) {
    size_t length = strcspn(at, "=,"), row = 0;
    while (row < COUNT_OF(rows) && (strlen(rows[row].name) != length || strncmp(rows[row].name, at, length) != 0))
      row++;
    if (row == COUNT_OF(rows))
      return fail(SN_ERROR_ARGUMENT, "SINTER_WEBGPU_LIMITS: there is no limit \"%.*s\"", (int)length, at);
    char *end = NULL;
    int64_t value = at[length] == '=' ? strtoll(at + length + 1, &end, 10) : -1;
    if (value < rows[row].least || value > INT32_MAX || !end || end == at + length + 1 || (*end && *end != ','))
      return fail(SN_ERROR_ARGUMENT, "SINTER_WEBGPU_LIMITS: %s needs a whole number from %" PRId64 " to %d",
                  rows[row].name, rows[row].least, INT32_MAX);
    *rows[row].value = rows[row].may_rise ? value : min_i64(value, *rows[row].value);
    at = end + (*end == ',');
  }
  return SN_OK;
}

static int64_t power_of_two_within(int64_t most) { return (int64_t)1 << (63 - __builtin_clzll((uint64_t)most | 1)); }

/* WebGPU does not tell the number of processors, so that is a guess by the kind of adapter. */
static sn_status choose_limits(backend_device *device, bool has_f64, int64_t processors) {
  const WGPULimits *given = &device->granted;
  device_limits *limits = &device->limits;
  *limits =
      (device_limits){.bindings = min_i64(given->maxStorageBuffersPerShaderStage, MOST_BINDINGS),
                      .binding_bytes = (int64_t)(given->maxStorageBufferBindingSize),
                      .chunk_bytes = given->maxBufferSize >> 40 ? (int64_t)1 << 40 : (int64_t)given->maxBufferSize,
                      .workgroups = given->maxComputeWorkgroupsPerDimension,
                      .threads = min_i64(given->maxComputeInvocationsPerWorkgroup, given->maxComputeWorkgroupSizeX),
                      .shared_bytes = given->maxComputeWorkgroupStorageSize,
                      .f64 = has_f64,
                      .processors = processors,
                      .plain_points = PLAIN_POINTS};
  TRY(lower_limits(limits));
  if (limits->bindings < LEAST_BINDINGS || limits->threads < LEAST_THREADS || limits->shared_bytes < LEAST_BYTES ||
      min_i64(limits->binding_bytes, limits->chunk_bytes) < LEAST_BYTES || !limits->workgroups)
    return fail(SN_ERROR_DEVICE,
                "webgpu: kernels need %d storage buffers, %d threads and %d bytes of workgroup memory, but the device "
                "allows %" PRId64 ", %" PRId64 " and %" PRId64,
                LEAST_BINDINGS, LEAST_THREADS, LEAST_BYTES, limits->bindings, limits->threads, limits->shared_bytes);
  limits->chunk_bytes = power_of_two_within(limits->chunk_bytes);
  limits->binding_bytes = min_i64(limits->binding_bytes, limits->chunk_bytes) / 16 * 16;
  limits->page_bytes = power_of_two_within(limits->binding_bytes);
  return SN_OK;
}

static const WGPUFeatureName f64_features[] = {(WGPUFeatureName)WGPUNativeFeature_ShaderF64,
                                               (WGPUFeatureName)WGPUNativeFeature_ShaderInt64};

static int adapter_rank(WGPUAdapter adapter) {
  WGPUAdapterInfo info = {0};
  wgpuAdapterGetInfo(adapter, &info);
  int rank = info.adapterType == WGPUAdapterType_CPU ? WGPUAdapterType_Unknown + 1 : (int)info.adapterType;
  wgpuAdapterInfoFreeMembers(info);
  return rank;
}

/* Adapters are numbered with discrete GPUs first and software last. */
static sn_status find_adapter(WGPUInstance instance, int index, WGPUAdapter *found) {
  size_t count = wgpuInstanceEnumerateAdapters(instance, NULL, NULL);
  if (!count) return fail(SN_ERROR_DEVICE, "webgpu: no adapter was found; on Linux that takes a Vulkan driver");
  /* An adapter may be plugged in between the two calls. */
  WGPUAdapter *all = allocate(2 * count + 8, sizeof(WGPUAdapter));
  if (!all) return SN_ERROR_MEMORY;
  count = wgpuInstanceEnumerateAdapters(instance, NULL, all);
  int number = 0;
  for (int rank = 0; rank <= WGPUAdapterType_Unknown + 1; rank++)
    for (size_t i = 0; i < count; i++)
      if (adapter_rank(all[i]) == rank && number++ == index) *found = all[i];
  for (size_t i = 0; i < count; i++)
    if (all[i] != *found) wgpuAdapterRelease(all[i]);
  free((void *)all);
  return *found ? SN_OK : fail(SN_ERROR_DEVICE, "webgpu: there is no adapter %d; there are %zu", index, count);
}

static void take_device(WGPURequestDeviceStatus status, WGPUDevice native, WGPUStringView message, void *device,
                        void *unused) {
  (void)unused;
  if (status == WGPURequestDeviceStatus_Success)
    ((backend_device *)device)->native = native;
  else
    error_set(SN_ERROR_DEVICE, "webgpu: %.*s", VIEW_TEXT(message));
}

/* wgpu-native's own handlers end the process. Sinter's errors are all caught in scopes; these are the host's. */
static void ignore_error(const WGPUDevice *native, WGPUErrorType type, WGPUStringView message, void *a, void *b) {
  (void)native, (void)type, (void)message, (void)a, (void)b;
}

static void ignore_loss(const WGPUDevice *native, WGPUDeviceLostReason reason, WGPUStringView message, void *a,
                        void *b) {
  (void)native, (void)reason, (void)message, (void)a, (void)b;
}

/* The device gets no more than the limits, so that wgpu enforces lowered ones too. */
static sn_status request_device(backend_device *device, WGPUAdapter adapter) {
  const device_limits *limits = &device->limits;
  WGPULimits *asked = &device->granted;
  asked->maxStorageBuffersPerShaderStage = (uint32_t)limits->bindings;
  asked->maxStorageBufferBindingSize = (uint64_t)limits->binding_bytes;
  asked->maxBufferSize = (uint64_t)limits->chunk_bytes;
  asked->maxComputeWorkgroupsPerDimension = (uint32_t)limits->workgroups;
  asked->maxComputeInvocationsPerWorkgroup = (uint32_t)limits->threads;
  asked->maxComputeWorkgroupStorageSize = (uint32_t)limits->shared_bytes;
  WGPUDeviceDescriptor wanted = {
      .requiredFeatureCount = limits->f64 ? COUNT_OF(f64_features) : 0,
      .requiredFeatures = f64_features,
      .requiredLimits = asked,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = ignore_loss},
      .uncapturedErrorCallbackInfo.callback = ignore_error};
  wgpuAdapterRequestDevice(adapter, &wanted,
                           (WGPURequestDeviceCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                           .callback = take_device,
                                                           .userdata1 = device});
  if (!device->native) return SN_ERROR_DEVICE;
  device->queue = wgpuDeviceGetQueue(device->native);
  return SN_OK;
}

static sn_status open_adapter(backend_device *device, WGPUAdapter adapter) {
  WGPUAdapterInfo info = {0};
  wgpuAdapterGetInfo(adapter, &info);
  wgpuAdapterGetLimits(adapter, &device->granted);
  device->software = info.adapterType == WGPUAdapterType_CPU;
  bool has_f64 = wgpuAdapterHasFeature(adapter, f64_features[0]) && wgpuAdapterHasFeature(adapter, f64_features[1]);
  sn_status status = choose_limits(device, has_f64,
                                   device->software                                  ? 1
                                   : info.adapterType == WGPUAdapterType_DiscreteGPU ? 128
                                                                                     : 16);
  (void)snprintf(device->description, sizeof device->description, "%.*s%s; %s, %.*s %.*s%s", VIEW_TEXT(info.device),
                 device->software ? ", in software" : "",
                 info.backendType == WGPUBackendType_Vulkan  ? "Vulkan"
                 : info.backendType == WGPUBackendType_Metal ? "Metal"
                                                             : "Direct3D",
                 VIEW_TEXT(info.vendor), VIEW_TEXT(info.description), device->limits.f64 ? "" : "; no f64");
  wgpuAdapterInfoFreeMembers(info);
  return status == SN_OK ? request_device(device, adapter) : status;
}

/* Another release lays out its structs otherwise. A build that does not know its version gives 0. */
static sn_status device_new(backend_device **device) {
  uint32_t release = wgpuGetVersion() >> 24;
  if (release && release != SUPPORTED_RELEASE)
    return fail(SN_ERROR_DEVICE, "webgpu: wgpu-native is release %u, but %d is needed", release, SUPPORTED_RELEASE);
  if (!(*device = allocate_zeroed(1, sizeof **device))) return SN_ERROR_MEMORY;
  pthread_mutex_init(&(*device)->lock, NULL);
  (*device)->pipelines = (bounded_cache)BOUNDED_CACHE(PIPELINE_BUDGET, 0);
  device_list(*device);
  return SN_OK;
}

/* It stays for good, as the plug-in does: with the last instance the drivers are unloaded, and leak what they hold. */
static WGPUInstance own_instance;

static void make_instance(void) {
  /* With no flag at all, wgpu would choose its own. */
  WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                               .backends = WGPUInstanceBackend_Primary,
                               .flags = WGPUInstanceFlag_DiscardHalLabels};
  own_instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
}

sn_status device_open(int index, backend_device **device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  TRY(device_new(device));
  pthread_once(&once, make_instance);
  WGPUAdapter adapter = NULL;
  sn_status status = find_adapter(own_instance, index, &adapter);
  if (status == SN_OK) status = open_adapter(*device, adapter);
  if (adapter) wgpuAdapterRelease(adapter);
  if (status != SN_OK) device_close(*device);
  return status;
}

sn_status device_adopt_natives(void *const *natives, backend_device **device) {
  TRY(device_new(device));
  backend_device *made = *device;
  wgpuDeviceAddRef(made->native = natives[0]);
  wgpuQueueAddRef(made->queue = natives[1]);
  wgpuDeviceGetLimits(made->native, &made->granted);
  bool has_f64 =
      wgpuDeviceHasFeature(made->native, f64_features[0]) && wgpuDeviceHasFeature(made->native, f64_features[1]);
  sn_status status = choose_limits(made, has_f64, 64);
  (void)snprintf(made->description, sizeof made->description, "the host's device%s",
                 made->limits.f64 ? "" : "; no f64");
  if (status == SN_OK) status = device_poll(made, NULL);
  if (status != SN_OK) device_close(made);
  return status;
}

void device_close(backend_device *device) {
  device_unlist(device);
  device_trim(device);
  for (size_t i = 0; i < COUNT_OF(device->group_layouts); i++)
    if (device->group_layouts[i]) wgpuBindGroupLayoutRelease(device->group_layouts[i]);
  /* The last release of a device polls it, which a lost one may not survive. */
  if (device->native && !device->lost) {
    wgpuQueueRelease(device->queue);
    wgpuDeviceRelease(device->native);
  }
  pthread_mutex_destroy(&device->pipelines.lock);
  pthread_mutex_destroy(&device->lock);
  free(device);
}
