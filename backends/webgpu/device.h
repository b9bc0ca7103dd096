/* A WebGPU device, and how to call wgpu-native without its ending the process. It does that on an error that no scope
 * catches, and on any error in a submission or a poll. So every call is made between device_enter and device_leave, and
 * work is submitted only after a check that it is valid and that the device is not lost. */
#ifndef SINTER_WEBGPU_DEVICE_H
#define SINTER_WEBGPU_DEVICE_H

#include "base/cache.h"
#include "base/memory.h"
#include "interface/backend.h"

#include <wgpu.h>

enum { MOST_BINDINGS = 48, SUBMISSIONS_AHEAD = 32, PIPELINE_BUDGET = 64 << 20 };

/* What kernels keep within. */
typedef struct {
  int64_t bindings, binding_bytes;
  int64_t chunk_bytes; /* of one buffer; a power of two */
  int64_t page_bytes;  /* the largest power of two that one binding holds */
  int64_t workgroups;  /* along one axis */
  int64_t threads, shared_bytes;
  int64_t f64; /* also says that WGSL has i64 and u64 of its own */
  int64_t processors, plain_points;
} device_limits;

typedef struct device_memory device_memory;

struct backend_device {
  backend_device *next_open; /* under the lock of that list */
  WGPUDevice native;
  WGPUQueue queue;
  WGPULimits granted;
  device_limits limits;
  bool software;
  char description[256];
  atomic_bool lost;
  atomic_int_fast64_t buffer_bytes; /* of `staging` and `spares` */
  bounded_cache pipelines;

  pthread_mutex_t lock; /* guards the device's error scopes, and all below */
  WGPUBindGroupLayout group_layouts[MOST_BINDINGS + 1];
  device_memory *staging;    /* see layout.c */
  size_t staging_users;      /* programs */
  device_memory *spares[16]; /* for small readings, since a driver takes long to allocate */
  size_t spare_count;
  uint64_t last_serial;
  int64_t uploaded; /* bytes since the queue was last waited for */
  uint64_t submission_count;
  WGPUSubmissionIndex submissions[SUBMISSIONS_AHEAD];
};

/* adapter.c */
sn_status device_open(int index, backend_device **device);
sn_status device_adopt_natives(void *const *natives, backend_device **device);
void device_close(backend_device *device);

/* Between these two calls, an exit of the process waits for the device's queue. */
void device_list(backend_device *device);
void device_unlist(backend_device *device);

/* The pipelines, the staging memory and the spares. */
int64_t backend_kept_bytes(backend_device *device);
void device_trim(backend_device *device);

sn_status device_enter(backend_device *device);
/* Gives `status`, or else the first error of the calls since the last check. */
sn_status device_leave(backend_device *device, sn_status status);
/* The same, but stays. */
sn_status device_check(backend_device *device);

/* It is no error if the buffer is not mapped. */
void device_try_unmap(backend_device *device, WGPUBuffer buffer);
/* Borrowed: that of arguments and then so many storage buffers, or for 0 of one storage buffer alone. NULL on failure.
 */
WGPUBindGroupLayout device_group_layout(backend_device *device, size_t binding_count);

/* Consumes the encoder. `index` (optional) is for device_poll. */
sn_status device_submit(backend_device *device, WGPUCommandEncoder encoder, WGPUSubmissionIndex *index);
/* Runs the callbacks of finished work, with `until` (optional) after waiting for that submission. Not between enter
 * and leave. */
sn_status device_poll(backend_device *device, const WGPUSubmissionIndex *until);
sn_status device_wait(backend_device *device);

static inline int view_length(WGPUStringView view) {
  return !view.data ? 0 : (int)(view.length == WGPU_STRLEN ? strlen(view.data) : view.length);
}
#define VIEW_TEXT(view) view_length(view), (view).data ? (view).data : ""

#endif
