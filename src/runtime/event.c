/* The user's events. Where the back end has none, a short download that does not wait stands for one; where work is
 * done when its call returns, the host's clock does. */
#include "base/clock.h"
#include "runtime/buffer.h"
#include "runtime/pending.h"
#include "runtime/stream.h"

#include <sinter/handle.h>

static const char EVENT[] = "event";

typedef struct {
  sn_device *device; /* held */
  backend_event *mark;
  pthread_mutex_t lock; /* guards the next two */
  backend_reading *reading;
  buffer *read;
  double seconds;
} event_state;

static sn_status begin_reading(event_state *event) {
  const sn_device *device = event->device;
  const int64_t word = 0;
  event->read = buffer_new(event->device, &event->device->queues.main, sizeof word);
  if (!event->read) return error_status();
  TRY(device->table->upload(device->handle, event->read->memory, &word, sizeof word));
  return device->table->read_begin(device->handle, event->read->memory, 0, sizeof word, &event->reading);
}

static sn_status end_reading(event_state *event, void *word) {
  const sn_device *device = event->device;
  pthread_mutex_lock(&event->lock);
  sn_status status = event->reading ? device->table->read_end(device->handle, event->reading, word) : SN_OK;
  shared_release((shared *)event->read);
  event->reading = NULL;
  event->read = NULL;
  pthread_mutex_unlock(&event->lock);
  return status;
}

static sn_status record(event_state *event, const stream_state *stream) {
  const backend *table = stream->device->table;
  event->seconds = clock_seconds();
  if (!table->event_new) return table->host_memory ? SN_OK : begin_reading(event);
  TRY(table->event_new(stream->device->handle, true, &event->mark));
  return table->event_record(stream->line->handle, event->mark);
}

static void free_event(event_state *event) {
  if (!event) return;
  sn_device *device = event->device;
  if (event->mark) device->table->event_free(device->handle, event->mark);
  end_reading(event, NULL);
  pthread_mutex_destroy(&event->lock);
  free(event);
  shared_release(&device->owner);
}

sn_event *sn_stream_record(sn_stream *stream_handle) {
  const stream_state *stream = stream_of(stream_handle, "stream_record");
  event_state *event = stream && pending_flush() == SN_OK ? allocate(1, sizeof *event) : NULL;
  if (!event) return NULL;
  *event = (event_state){.device = stream->device, .lock = PTHREAD_MUTEX_INITIALIZER};
  shared_retain(&event->device->owner);
  sn_event *handle = record(event, stream) == SN_OK ? sn_handle_new(EVENT, event) : NULL;
  if (!handle) free_event(event);
  return handle;
}

sn_status sn_stream_wait_event(sn_stream *stream_handle, sn_event *event_handle) {
  const stream_state *stream = stream_of(stream_handle, "stream_wait_event");
  const event_state *event = stream ? sn_handle_object(EVENT, event_handle, "stream_wait_event") : NULL;
  if (!event) return SN_ERROR_ARGUMENT;
  if (event->device != stream->device) return sn_event_wait(event_handle);
  return event->mark ? stream->device->table->event_follow(stream->line->handle, event->mark) : SN_OK;
}

bool sn_event_ready(sn_event *event_handle) {
  event_state *event = event_handle ? sn_handle_object(EVENT, event_handle, "event_ready") : NULL;
  if (!event) return true;
  const sn_device *device = event->device;
  if (event->mark) return device->table->event_ready(device->handle, event->mark);
  if (device->table->host_memory) return true;
  pthread_mutex_lock(&event->lock);
  bool ready = !event->reading || device->table->read_ready(device->handle, event->reading);
  pthread_mutex_unlock(&event->lock);
  return ready;
}

sn_status sn_event_wait(sn_event *event_handle) {
  event_state *event = sn_handle_object(EVENT, event_handle, "event_wait");
  if (!event) return SN_ERROR_ARGUMENT;
  int64_t word;
  return event->mark ? event->device->table->event_wait(event->device->handle, event->mark) : end_reading(event, &word);
}

sn_status sn_event_seconds(sn_event *start_handle, sn_event *end_handle, double *seconds) {
  if (!start_handle || !end_handle || !seconds)
    return fail(SN_ERROR_ARGUMENT, "event_seconds: %s is NULL",
                !start_handle ? "start"
                : !end_handle ? "end"
                              : "seconds");
  const event_state *start = sn_handle_object(EVENT, start_handle, "event_seconds");
  const event_state *end = sn_handle_object(EVENT, end_handle, "event_seconds");
  if (!start || !end) return SN_ERROR_ARGUMENT;
  const sn_device *device = start->device;
  if (end->device != device)
    return fail(SN_ERROR_DEVICE, "event_seconds: the events are on %s and %s", device->name, end->device->name);
  if (!device->table->host_memory && !device->table->event_seconds)
    return fail(SN_ERROR_UNSUPPORTED, "event_seconds: %s has no clock", device->name);
  TRY(sn_event_wait(start_handle));
  TRY(sn_event_wait(end_handle));
  if (device->table->event_seconds)
    return device->table->event_seconds(device->handle, start->mark, end->mark, seconds);
  *seconds = end->seconds - start->seconds;
  return SN_OK;
}

void sn_event_release(sn_event *event) { free_event(sn_handle_end(EVENT, event, "event_release")); }
