/* Device memory: buffers, and the cache that hands the same memory out again. */
#ifndef SINTER_RUNTIME_BUFFER_H
#define SINTER_RUNTIME_BUFFER_H

#include "graph/tensor.h"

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
} buffer;

enum { SIZE_STEPS = 16, SIZE_CLASSES = 64 * SIZE_STEPS };

/* Zero-initialized but for the lock, it is empty. */
typedef struct {
  pthread_mutex_t lock;
  buffer *unused[SIZE_CLASSES]; /* heaps by address */
  buffer *workspaces;           /* those that no run has */
  int64_t in_use, cached, peak, most_ever;
  uint64_t allocations;
} memory_pool;

/* Both return NULL with the error set. */
buffer *buffer_new(sn_device *device, int64_t bytes);
buffer *buffer_wrap(sn_device *device, void *memory, int64_t bytes, void (*release)(void *context), void *context);

/* Working memory for one run. All of a device's plans share it; there are as many as runs have overlapped. */
buffer *workspace_acquire(sn_device *device, int64_t bytes);
void workspace_release(buffer *workspace);

/* Gives what is cached or idle back to the device. */
void pool_trim(sn_device *device);

#endif
