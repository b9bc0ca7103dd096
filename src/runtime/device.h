/* An open device: a back end, its memory and its plans. */
#ifndef SINTER_RUNTIME_DEVICE_H
#define SINTER_RUNTIME_DEVICE_H

#include "plan/cache.h"
#include "runtime/queue.h"

struct sn_device {
  shared owner;
  const backend *table;
  backend_device *handle;
  char name[32];
  atomic_uint options;
  memory_pool pool;
  queue_set queues;
  struct sn_device *next;

  /* Held to trace pending nodes and to make them evaluated, never to build or run a plan. It guards all below. */
  pthread_mutex_t lock;
  pthread_cond_t landed; /* some buffers are no longer in flight */
  trace walked;
  plan_cache plans;
  uint64_t last_contents;
  uint64_t plans_built, plans_run, kernels_run, bytes_copied;
};

/* The table of the back end `name`, loading its plug-in if need be. NULL with the error set. */
const backend *backend_load(const char *name);
/* A new device on objects that the host has made, for a back end that has `adopt`. NULL with the error set. */
sn_device *device_adopt(const char *kind, void *const *natives);

#endif
