/* The plug-in's table. Each function makes the device's context current, and leaves the caller's as it found it. */
#include "cuda/device/stream.h"
#include "cuda/device/transfer.h"
#include "cuda/program/program.h"
#include "emitter/schedule.h"

#include <inttypes.h>

#define RETURN_IN_CONTEXT(device, call)                                                                                \
  do {                                                                                                                 \
    TRY(device_enter(device));                                                                                         \
    sn_status result_ = (call);                                                                                        \
    device_leave();                                                                                                    \
    return result_;                                                                                                    \
  } while (0)

static const char *describe(backend_device *device) { return device->description; }

static void count(backend_device *device, sn_counters *counters) {
  counters->kernels_compiled = device->kernels_compiled;
  counters->kernels_loaded = device->kernels_loaded;
  counters->library_setups = device->library_setups;
  counters->graph_captures = device->graph_captures;
  counters->graph_launches = device->graph_launches;
}

static sn_status take_memory(int64_t bytes, void **memory) {
  CUdeviceptr address = 0;
  sn_status status = DRIVER(cuMemAlloc, &address, (size_t)max_i64(bytes, 1));
  size_t unused = 0, total = 0;
  if (status == SN_ERROR_MEMORY && driver.cuMemGetInfo(&unused, &total) == CUDA_SUCCESS)
    return fail(SN_ERROR_MEMORY, "cuda: out of memory: %" PRId64 " bytes are needed, and %zu of %zu are free", bytes,
                unused, total);
  if (status == SN_OK) *memory = device_pointer(address);
  return status;
}

static sn_status allocate_memory(backend_device *device, int64_t bytes, void **memory) {
  RETURN_IN_CONTEXT(device, take_memory(bytes, memory));
}

static void release_memory(backend_device *device, void *memory) {
  if (device_enter(device) != SN_OK) return;
  device_free(device, device_address(memory));
  device_leave();
}

static sn_status upload(backend_device *device, void *memory, const void *data, int64_t bytes) {
  RETURN_IN_CONTEXT(device, transfer_upload(device, device_address(memory), data, (size_t)bytes));
}

static sn_status download(backend_device *device, void *data, void *memory, int64_t offset, int64_t bytes) {
  RETURN_IN_CONTEXT(device, transfer_download(device, data, device_address(memory) + offset, (size_t)bytes));
}

static sn_status read_begin(backend_device *device, void *memory, int64_t offset, int64_t bytes,
                            backend_reading **reading) {
  RETURN_IN_CONTEXT(device, reading_begin(device, device_address(memory) + offset, (size_t)bytes, reading));
}

static bool read_ready(backend_device *device, backend_reading *reading) {
  if (device_enter(device) != SN_OK) return true;
  bool ready = reading_ready(reading);
  device_leave();
  return ready;
}

static sn_status read_end(backend_device *device, backend_reading *reading, void *data) {
  RETURN_IN_CONTEXT(device, reading_end(device, reading, data));
}

static sn_status wait_for_queue(backend_device *device) {
  RETURN_IN_CONTEXT(device, DRIVER(cuStreamSynchronize, device->queue));
}

static bool supports(backend_device *device, const kernel *named) {
  const runner *kind = runner_for(named->kind);
  return kind && !device->declines[named->kind] && (!kind->supports || kind->supports(device, named));
}

static sn_status prepare(backend_device *device, const program *code, backend_program **prepared,
                         int64_t *scratch_bytes) {
  RETURN_IN_CONTEXT(device, program_prepare(device, code, prepared, scratch_bytes));
}

static sn_status run(backend_device *device, backend_program *prepared, const bindings *bound) {
  RETURN_IN_CONTEXT(device, program_run(prepared, device, bound));
}

static void discard(backend_device *device, backend_program *prepared) {
  bool entered = device_enter(device) == SN_OK;
  program_discard(prepared);
  if (entered) device_leave();
}

static void trim(backend_device *device) {
  if (device_enter(device) != SN_OK) return;
  device_trim(device);
  device_leave();
}

static void *native_queue(backend_device *stream) { return stream->queue; }

static sn_status event_new(backend_device *device, bool timed, backend_event **event) {
  RETURN_IN_CONTEXT(device, event_create(timed, event));
}

static void event_free(backend_device *device, backend_event *event) {
  if (device_enter(device) != SN_OK) return;
  driver.cuEventDestroy((CUevent)event);
  device_leave();
}

static sn_status event_record(backend_device *stream, backend_event *event) {
  RETURN_IN_CONTEXT(stream, DRIVER(cuEventRecord, (CUevent)event, stream->queue));
}

static sn_status event_follow(backend_device *stream, backend_event *event) {
  RETURN_IN_CONTEXT(stream, DRIVER(cuStreamWaitEvent, stream->queue, (CUevent)event, CU_EVENT_WAIT_DEFAULT));
}

static bool event_ready(backend_device *device, backend_event *event) {
  if (device_enter(device) != SN_OK) return true;
  bool ready = driver.cuEventQuery((CUevent)event) != CUDA_ERROR_NOT_READY;
  device_leave();
  return ready;
}

static sn_status event_wait(backend_device *device, backend_event *event) {
  RETURN_IN_CONTEXT(device, DRIVER(cuEventSynchronize, (CUevent)event));
}

static sn_status event_seconds(backend_device *device, backend_event *start, backend_event *end, double *seconds) {
  RETURN_IN_CONTEXT(device, event_interval(start, end, seconds));
}

static sn_status open_stream(backend_device *device, void *const *adopted, backend_device **stream) {
  RETURN_IN_CONTEXT(device, stream_open(device, adopted, stream));
}

static void close_stream(backend_device *stream) {
  bool entered = device_enter(stream) == SN_OK;
  stream_close(stream);
  if (entered) device_leave();
}

__attribute__((visibility("default"))) backend_entry sn_backend_entry;

const backend *sn_backend_entry(error_sink *errors) {
  static const backend table = {.version = BACKEND_INTERFACE_VERSION,
                                .longest_summed_row = LONGEST_SUMMED_ROW,
                                .open = device_open,
                                .close = device_close,
                                .describe = describe,
                                .count = count,
                                .allocate = allocate_memory,
                                .release = release_memory,
                                .upload = upload,
                                .download = download,
                                .read_begin = read_begin,
                                .read_ready = read_ready,
                                .read_end = read_end,
                                .wait = wait_for_queue,
                                .supports = supports,
                                .joins = runners_join,
                                .custom_in_place = true,
                                .prepare = prepare,
                                .run = run,
                                .discard = discard,
                                .program_bytes = program_bytes,
                                .kept_bytes = backend_kept_bytes,
                                .trim = trim,
                                .native_queue = native_queue,
                                .event_new = event_new,
                                .event_free = event_free,
                                .event_record = event_record,
                                .event_follow = event_follow,
                                .event_ready = event_ready,
                                .event_wait = event_wait,
                                .event_seconds = event_seconds,
                                .open_stream = open_stream,
                                .close_stream = close_stream};
  error_forward_to(errors);
  return &table;
}
