#include "cuda/device/stream.h"

#include "base/memory.h"

static sn_status check_adopted(const backend_device *device, CUstream queue) {
  if (queue == CU_STREAM_PER_THREAD)
    return fail(SN_ERROR_ARGUMENT, "cuda: cudaStreamPerThread names another stream on each thread");
  CUcontext context = NULL;
  TRY(DRIVER(cuStreamGetCtx, queue, &context));
  if (context == device->context) return SN_OK;
  return fail(SN_ERROR_DEVICE, "cuda: the stream is not in the primary context of GPU %d", device->handle);
}

/* The list is in order of number, and a new stream takes the first gap. */
static void enlist(backend_device *device, backend_device *stream) {
  pthread_mutex_lock(&device->launching);
  backend_device *before = device;
  while (before->next_stream && before->next_stream->number == before->number + 1) before = before->next_stream;
  stream->number = before->number + 1;
  stream->next_stream = before->next_stream;
  before->next_stream = stream;
  pthread_mutex_unlock(&device->launching);
}

sn_status stream_open(backend_device *device, void *const *adopted, backend_device **stream) {
  CUstream queue = adopted ? *adopted : NULL;
  TRY(adopted ? check_adopted(device, queue) : DRIVER(cuStreamCreate, &queue, CU_STREAM_NON_BLOCKING));
  backend_device *made = *stream = device_new();
  if (!made) {
    if (!adopted) driver.cuStreamDestroy(queue);
    return SN_ERROR_MEMORY;
  }
  made->root = device;
  made->context = device->context;
  made->queue = queue;
  made->adopted = adopted;
  enlist(device, made);
  return SN_OK;
}

void stream_close(backend_device *stream) {
  backend_device *device = stream->root, *before = device;
  pthread_mutex_lock(&device->launching);
  while (before->next_stream != stream) before = before->next_stream;
  before->next_stream = stream->next_stream;
  device_destroy_parts(stream);
  pthread_mutex_unlock(&device->launching);
  if (!stream->adopted) driver.cuStreamDestroy(stream->queue);
  device_delete(stream);
}

sn_status event_create(bool timed, backend_event **event) {
  CUevent made = NULL;
  TRY(DRIVER(cuEventCreate, &made, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
  *event = (backend_event *)made;
  return SN_OK;
}

sn_status event_interval(backend_event *start, backend_event *end, double *seconds) {
  float milliseconds = 0;
  TRY(DRIVER(cuEventElapsedTime, &milliseconds, (CUevent)start, (CUevent)end));
  *seconds = 1e-3 * milliseconds;
  return SN_OK;
}
