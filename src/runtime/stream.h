/* Streams: the user's handles on queues, and which of them takes this thread's work. */
#ifndef SINTER_RUNTIME_STREAM_H
#define SINTER_RUNTIME_STREAM_H

#include "runtime/device.h"

#include <sinter/stream.h>

typedef struct {
  shared owner;
  sn_device *device; /* held */
  queue *line;
} stream_state;

/* NULL with the error set. */
stream_state *stream_of(const sn_stream *handle, const char *call);

queue *queue_of_scope(sn_device *device);

/* That of the innermost scope with a stream on the device, or the default one. */
static inline queue *current_queue(sn_device *device) {
  return queues_are_several(&device->queues) ? queue_of_scope(device) : &device->queues.main;
}

#endif
