/* The emulated driver's streams. Work runs at its call; with SINTER_EMULATED_QUEUES=lazy it runs only once the host
 * waits for it, so that a missing dependency gives a wrong result. */
#ifndef SINTER_EMULATOR_QUEUE_H
#define SINTER_EMULATOR_QUEUE_H

#include "base/memory.h"
#include "driver.h"

typedef ARRAY(CUgraphNode) node_list;

typedef struct {
  void (*run)(void *argument); /* frees the argument; NULL to wait for the first `count` tasks of that stream */
  void *argument;
  size_t count;
} task;

struct CUstream_st {
  CUgraph capture;
  node_list last;
  ARRAY(task) tasks; /* the last of them is task number `queued` */
  size_t queued, done;
  CUstream next;
};

/* NULL stands for the legacy stream. */
CUstream stream_named(CUstream stream);

/* Tasks never run two at a time. If the device is lost, the task still runs and the call fails. */
CUresult enqueue(CUstream stream, void (*run)(void *argument), void *argument);

/* For tests. From then on, every call that queues or waits fails. */
__attribute__((visibility("default"))) void emulator_lose_device(void);

#endif
