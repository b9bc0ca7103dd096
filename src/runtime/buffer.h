/* Device memory: buffers, and the cache that hands the same memory out again. */
#ifndef SINTER_RUNTIME_BUFFER_H
#define SINTER_RUNTIME_BUFFER_H

#include "graph/tensor.h"

struct queue;

/* The ticks of a buffer's last write and of the reads since; see queue.h. */
typedef struct {
  int writer;
  uint64_t readers; /* a bit for each queue */
  uint64_t written_at, read_at;
} buffer_uses;

typedef struct buffer {
  shared owner;
  sn_device *device; /* not held: every node and run that holds a buffer holds its device */
  void *memory;
  int64_t bytes;     /* asked for */
  int64_t capacity;  /* allocated; 0 for the caller's memory */
  uint64_t contents; /* a serial number; 0 until a run reads them. Under the device's lock */
  void (*release)(void *context);
  void *context;
  atomic_bool in_flight; /* a thread has promised its contents and has not yet queued the work */
  failure *error;        /* that work could not be queued */
  struct buffer *left, *right;
  struct shelf *home;
  buffer_uses uses; /* they outlast its contents */
} buffer;

enum { SIZE_STEPS = 16, SIZE_CLASSES = 64 * SIZE_STEPS };

/* What one queue has allocated and no longer needs. Queues that shared memory would wait for each other. */
typedef struct shelf {
  buffer *heaps[SIZE_CLASSES]; /* by address */
  buffer *workspaces;          /* those that no run has */
  bool closed;
  struct shelf *next; /* the open ones follow the default queue's */
} shelf;

/* Zero-initialized but for the lock and the limit, it is empty. */
typedef struct {
  pthread_mutex_t lock;
  int64_t in_use, cached, peak, most_ever;
  int64_t held, limit; /* of all that the device has given, by capacity */
  uint64_t allocations;
} memory_pool;

/* Both return NULL with the error set. */
buffer *buffer_new(sn_device *device, struct queue *line, int64_t bytes);
buffer *buffer_wrap(sn_device *device, void *memory, int64_t bytes, void (*release)(void *context), void *context);

/* Working memory for one run. All of a queue's plans share it; there are as many as runs have overlapped. */
buffer *workspace_acquire(sn_device *device, struct queue *line, int64_t bytes);
void workspace_release(buffer *workspace);

/* Gives what is cached or idle back to the device. */
void pool_trim(sn_device *device);
void pool_set_limit(sn_device *device, int64_t bytes);

void pool_open_shelf(sn_device *device, shelf *unused);
/* Its buffers go to the default queue's. */
void pool_close_shelf(sn_device *device, shelf *unused);

#endif
