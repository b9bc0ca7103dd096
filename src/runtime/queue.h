/* A device's queues, and the order of work across them. While there is more than one, each submission takes the next
 * tick of the device's clock and records an event, and each buffer notes the ticks of its last uses. */
#ifndef SINTER_RUNTIME_QUEUE_H
#define SINTER_RUNTIME_QUEUE_H

#include "runtime/device.h"

static inline bool queues_are_several(const queue_set *set) { return atomic_load(&set->opened) > 0; }

/* What a scope's `stream` points to. */
typedef struct {
  shared owner;
  sn_device *device; /* held */
  queue *line;
} stream_state;

queue *queue_of_scope(sn_device *device);

/* That of the innermost scope with a stream on the device, or the default one. */
static inline queue *current_queue(sn_device *device) {
  return queues_are_several(&device->queues) ? queue_of_scope(device) : &device->queues.main;
}

/* Around a call that queues work on `line`, while there are several queues. A buffer may be NULL. A run gives its
 * program, and the buffer of each slot; otherwise `written` holds for all. */
typedef struct {
  buffer *const *buffers;
  size_t count;
  const program *code;
  bool written;
} accesses;

sn_status queue_order(sn_device *device, queue *line, const accesses *work);
sn_status queue_note(sn_device *device, queue *line, const accesses *work);

/* Whether work on `line` that writes to the buffer would have to wait for another queue. */
bool queue_would_wait(sn_device *device, queue *line, const buffer *memory);

/* For a back end that has streams. NULL with the error set. */
queue *queue_open(sn_device *device, void *const *adopted);
/* For one that is idle. */
void queue_close(sn_device *device, queue *line);

/* Waits for the work that Sinter has given to any queue. */
sn_status queues_wait(sn_device *device);
void queues_free(sn_device *device);

#endif
