/* Device memory: buffers, and the cache that hands the same memory out again. */
#ifndef SINTER_RUNTIME_BUFFER_H
#define SINTER_RUNTIME_BUFFER_H

#include "runtime/queue.h"

/* Both return NULL with the error set. */
buffer *buffer_new(sn_device *device, queue *line, int64_t bytes);
buffer *buffer_wrap(sn_device *device, void *memory, int64_t bytes, void (*release)(void *context), void *context);

/* Working memory for one run. All of a queue's plans share it; there are as many as runs have overlapped. */
buffer *workspace_acquire(sn_device *device, queue *line, int64_t bytes);
void workspace_release(buffer *workspace);

/* Gives what is cached, idle or kept back to the device. */
void pool_trim(sn_device *device);
void pool_set_limit(sn_device *device, int64_t bytes);
/* After work that may have added to what the device keeps. */
void pool_enforce_limit(sn_device *device);

void pool_open_shelf(sn_device *device, shelf *unused);
/* Its buffers go to the default queue's. */
void pool_close_shelf(sn_device *device, shelf *unused);

#endif
