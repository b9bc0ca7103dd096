/* An open device: a back end, its memory and its plans. */
#ifndef SINTER_RUNTIME_DEVICE_H
#define SINTER_RUNTIME_DEVICE_H

#include "plan/cache.h"
#include "runtime/queue.h"

/* A device's handle is its address, since the graph and the user compare devices. So this is never freed: a closed one
 * has no references, and is used again only when the device of the same name is opened again. */
struct sn_device {
  shared owner;
  atomic_long opens; /* the references that sn_device_close may give back */
  bool idle;         /* closed to the end; guarded as the list of devices is */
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

/* Fails for NULL, for a device that has closed, and for another kind of handle. */
sn_status device_check(const char *op, const sn_device *device);
/* The table of the back end `name`, loading its plug-in if need be. NULL with the error set. */
const backend *backend_load(const char *name);
/* A new device on objects that the host has made, for a back end that has `adopt`. NULL with the error set. */
sn_device *device_adopt(const char *kind, void *const *natives);

#endif
