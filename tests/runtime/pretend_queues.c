#include "runtime/pretend_queues.h"

#include "runtime/device.h"

struct backend_event {
  unsigned askings;
};

static sn_status event_new(backend_device *device, bool timed, backend_event **event) {
  (void)device, (void)timed;
  *event = allocate_zeroed(1, sizeof **event);
  return *event ? SN_OK : SN_ERROR_MEMORY;
}

static void event_free(backend_device *device, backend_event *event) {
  (void)device;
  free(event);
}

static sn_status event_use(backend_device *stream, backend_event *event) {
  return stream && event ? SN_OK : fail(SN_ERROR_BACKEND, "a closed queue or a missing event was used");
}

static bool event_ready(backend_device *device, backend_event *event) { return device && event->askings++ % 2; }

static sn_status open_stream(backend_device *device, void *const *adopted, backend_device **stream) {
  (void)adopted;
  *stream = device;
  return SN_OK;
}

static void close_stream(backend_device *stream) { (void)stream; }

void pretend_queues(void) {
  static backend table;
  if (sn_device_queues_work(test_device())) return;
  table = *test_device()->table;
  table.event_new = event_new;
  table.event_free = event_free;
  table.event_record = table.event_follow = table.event_wait = event_use;
  table.event_ready = event_ready;
  table.open_stream = open_stream;
  table.close_stream = close_stream;
  test_device()->table = &table;
}
