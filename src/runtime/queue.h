/* A device's queues, and the order of work across them. While there is more than one, each submission takes the next
 * tick of the device's clock and records an event, and each buffer notes the ticks of its last uses. */
#ifndef SINTER_RUNTIME_QUEUE_H
#define SINTER_RUNTIME_QUEUE_H

#include "interface/backend.h"
#include "runtime/buffer.h"

enum { MAX_QUEUES = 64, QUEUE_MARKS = 32 };

/* It stays until the device closes, for a later stream to take, so that a buffer can always name it. */
typedef struct queue {
  backend_device *handle; /* NULL while it is closed */
  int number;             /* 0 for the default one */
  shelf unused;

  uint64_t finished;             /* all its work up to this tick is known to be done */
  uint64_t followed[MAX_QUEUES]; /* and this much of each other queue's comes before any new work */
  uint64_t mark_count;
  struct {
    uint64_t tick;
    backend_event *event;
  } marks[QUEUE_MARKS]; /* a ring of its latest submissions */
} queue;

typedef struct {
  atomic_int opened; /* besides the default one */
  queue main;

  /* Guards what follows, the queues' ticks and marks, and every buffer's `uses`. It is never held to wait. */
  pthread_mutex_t lock;
  uint64_t clock;
  buffer_uses effects; /* every user's kernel with side effects counts as writing this */
  queue *all[MAX_QUEUES];
} queue_set;

static inline bool queues_are_several(const queue_set *set) { return atomic_load(&set->opened) > 0; }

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
/* Waits for its work. */
void queue_close(sn_device *device, queue *line);

/* Waits for the work that Sinter has given to any queue. */
sn_status queues_wait(sn_device *device);
void queues_free(sn_device *device);

#endif
