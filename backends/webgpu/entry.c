/* The plug-in's table. */
#include "interface/custom.h"
#include "webgpu/program.h"

static const char *describe(backend_device *device) { return device->description; }
static void count(backend_device *device, sn_counters *counters) {
  counters->kernels_compiled = device->pipelines.misses;
}
static int64_t program_bytes(backend_program *prepared) { return prepared->bytes; }
static bool is_accelerator(backend_device *device) { return !device->software; }
static bool has_dtype(backend_device *device, sn_dtype dtype) { return dtype != SN_F64 || device->limits.f64; }
static void *native_device(backend_device *device) { return device->native; }
static void *native_queue(backend_device *device) { return device->queue; }

static sn_status download(backend_device *device, void *data, void *memory, int64_t offset, int64_t bytes) {
  backend_reading *reading = NULL;
  TRY(reading_begin(device, memory, offset, bytes, &reading));
  return reading_end(device, reading, data);
}

static bool supports(backend_device *device, const kernel *named) {
  switch (named->kind) {
  case KERNEL_SCAN:
  case KERNEL_ARGSORT: return true;
  case KERNEL_MATMUL: return matmul_is_worthwhile(device, named);
  case KERNEL_CUSTOM: return custom_definition(named)->wgsl.body;
  default: return false;
  }
}

__attribute__((visibility("default"))) backend_entry sn_backend_entry;

const backend *sn_backend_entry(error_sink *errors) {
  static const backend table = {.version = BACKEND_INTERFACE_VERSION,
                                .open = device_open,
                                .close = device_close,
                                .describe = describe,
                                .count = count,
                                .allocate = memory_allocate,
                                .release = memory_free,
                                .upload = memory_upload,
                                .download = download,
                                .read_begin = reading_begin,
                                .read_ready = reading_ready,
                                .read_end = reading_end,
                                .wait = device_wait,
                                .supports = supports,
                                .joins = matmul_joins,
                                .prepare = program_prepare,
                                .run = program_run,
                                .discard = program_discard,
                                .program_bytes = program_bytes,
                                .kept_bytes = backend_kept_bytes,
                                .trim = device_trim,
                                .native_queue = native_queue,
                                .is_accelerator = is_accelerator,
                                .has_dtype = has_dtype,
                                .adopt = device_adopt_natives,
                                .native_device = native_device,
                                .import_memory = memory_import,
                                .export_memory = memory_export};
  error_forward_to(errors);
  return &table;
}
