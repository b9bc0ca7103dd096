#include "cuda/program/profile.h"

#include "interface/timeline.h"

#include <unistd.h>

/* Kernels are timed in batches, so that the device is seldom idle between two events. */
enum { BATCH = 256 };

struct profile {
  int file;
  CUevent marks[BATCH + 1];
  int64_t clock; /* the kernels' nanoseconds so far */
  uint64_t runs;
};

static void destroy_profile(void *state) {
  profile *trace = state;
  if (!trace) return;
  for (size_t i = 0; i < COUNT_OF(trace->marks); i++)
    if (trace->marks[i]) driver.cuEventDestroy(trace->marks[i]);
  close(trace->file);
  free(trace);
}

static sn_status create_profile(backend_device *device, void **state) {
  (void)device;
  *state = NULL;
  int file;
  TRY(timeline_open(&file));
  if (file < 0) return SN_OK;
  profile *trace = *state = allocate_zeroed(1, sizeof *trace);
  if (!trace) {
    close(file);
    return SN_ERROR_MEMORY;
  }
  trace->file = file;
  sn_status status = SN_OK;
  for (size_t i = 0; i < COUNT_OF(trace->marks) && status == SN_OK; i++)
    status = DRIVER(cuEventCreate, &trace->marks[i], CU_EVENT_DEFAULT);
  if (status != SN_OK) destroy_profile(trace);
  return status;
}

sn_status profile_of(backend_device *device, profile **trace) {
  static const device_part part = {create_profile, destroy_profile};
  void *state = NULL;
  TRY(device_get_part(device, &part, &state));
  *trace = state;
  return SN_OK;
}

static sn_status write_event(profile *trace, const backend_program *prepared, size_t index, int64_t nanoseconds) {
  const program_step *step = program_step_at(prepared, index);
  if (!step->span) return SN_OK;
  timeline_event event = {.first = &prepared->context.code->kernels[index],
                          .span = step->span,
                          .index = index,
                          .run = trace->runs,
                          .track = prepared->context.device->handle,
                          .start = trace->clock,
                          .nanoseconds = nanoseconds,
                          .how = step->kind->describe ? step->kind->describe(step->state) : ""};
  trace->clock += nanoseconds;
  return timeline_write(trace->file, &event);
}

sn_status profile_run(profile *trace, const backend_program *prepared, CUstream queue, const bindings *bound) {
  launch at = {.stream = queue};
  size_t total = prepared->context.code->kernel_count;
  for (size_t first = 0; first < total; first += BATCH) {
    size_t count = total - first < BATCH ? total - first : BATCH;
    TRY(DRIVER(cuEventRecord, trace->marks[0], at.stream));
    for (size_t i = 0; i < count; i++) {
      TRY(program_launch_step(prepared, first + i, bound, &at));
      TRY(DRIVER(cuEventRecord, trace->marks[i + 1], at.stream));
    }
    TRY(DRIVER(cuEventSynchronize, trace->marks[count]));
    for (size_t i = 0; i < count; i++) {
      float milliseconds = 0;
      TRY(DRIVER(cuEventElapsedTime, &milliseconds, trace->marks[i], trace->marks[i + 1]));
      TRY(write_event(trace, prepared, first + i, (int64_t)(milliseconds * 1e6)));
    }
  }
  trace->runs++;
  return SN_OK;
}
