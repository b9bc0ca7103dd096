#include "cuda/profile.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Kernels are timed in batches, so that the device is seldom idle between two events. */
enum { BATCH = 256 };

struct profile {
  FILE *file;
  CUevent marks[BATCH + 1];
  int64_t clock; /* the kernels' nanoseconds so far */
  uint64_t runs;
};

static void destroy_profile(void *state) {
  profile *trace = state;
  if (!trace) return;
  for (size_t i = 0; i < COUNT_OF(trace->marks); i++)
    if (trace->marks[i]) driver.cuEventDestroy(trace->marks[i]);
  if (trace->file) fclose(trace->file);
  free(trace);
}

/* The format lets the closing bracket be missing, so several devices and processes can append to one file. */
static sn_status start_profile(profile *trace, const char *path) {
  trace->file = fopen(path, "ae");
  if (!trace->file) return fail(SN_ERROR_FILE, "cuda: SINTER_PROFILE: cannot write %s: %s", path, strerror(errno));
  if (fseek(trace->file, 0, SEEK_END) != 0 || ftell(trace->file) == 0) fputs("[\n", trace->file);
  for (size_t i = 0; i < COUNT_OF(trace->marks); i++) TRY(DRIVER(cuEventCreate, &trace->marks[i], CU_EVENT_DEFAULT));
  return SN_OK;
}

static sn_status create_profile(backend_device *device, void **state) {
  (void)device;
  const char *path = secure_getenv("SINTER_PROFILE");
  *state = NULL;
  if (!path || !*path) return SN_OK;
  profile *trace = *state = allocate_zeroed(1, sizeof *trace);
  sn_status status = trace ? start_profile(trace, path) : SN_ERROR_MEMORY;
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

static void write_sizes(FILE *file, const int64_t *sizes, int count) {
  for (int i = 0; i < count; i++) fprintf(file, "%s%" PRId64, i ? "x" : " ", sizes[i]);
}

static void write_event(profile *trace, const backend_program *prepared, size_t index, int64_t nanoseconds) {
  const kernel *work = &prepared->context.code->kernels[index];
  const program_step *step = &prepared->steps[index];
  if (!step->span) return;
  fputs("{\"name\":\"", trace->file);
  for (const kernel *next = work; next < work + step->span; next++) {
    fprintf(trace->file, "%s%s", next == work ? "" : " + ", kernel_kinds[next->kind].name);
    if (next->kind == KERNEL_FUSED) write_sizes(trace->file, next->fused.sizes, next->fused.rank);
    for (int i = 0; next->kind != KERNEL_FUSED && i < next->operand_count; i++)
      write_sizes(trace->file, next->operands[i].shape.at, next->operands[i].shape.count);
  }
  fprintf(trace->file,
          "\",\"ph\":\"X\",\"pid\":%ld,\"tid\":%d,\"ts\":%" PRId64 ".%03d,\"dur\":%" PRId64
          ".%03d,\"args\":{\"run\":%" PRIu64 ",\"kernel\":%zu,\"bytes\":%" PRId64 ",\"how\":\"%s\"}},\n",
          (long)getpid(), prepared->context.device->handle, trace->clock / 1000, (int)(trace->clock % 1000),
          nanoseconds / 1000, (int)(nanoseconds % 1000), trace->runs, index, step->bytes,
          step->kind->describe ? step->kind->describe(step->state) : "");
  trace->clock += nanoseconds;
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
      write_event(trace, prepared, first + i, (int64_t)(milliseconds * 1e6));
    }
  }
  trace->runs++;
  fflush(trace->file);
  return SN_OK;
}
