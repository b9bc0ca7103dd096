/* An open GPU. */
#ifndef SINTER_CUDA_DEVICE_H
#define SINTER_CUDA_DEVICE_H

#include "base/cache.h"
#include "cuda/compile/disk_cache.h"
#include "cuda/device/driver.h"
#include "interface/backend.h"

#include <stdatomic.h>

/* What a file keeps for each device, such as a library's handle and its cache of descriptors. A static object, whose
 * address is its identity. Both functions run with the device's context current. */
typedef struct {
  sn_status (*create)(backend_device *device, void **state);
  void (*destroy)(void *state);
} device_part;

enum { DEVICE_MAX_PARTS = 12, LONGEST_LOOP = 16 /* programs */ };

/* Which kernels programs run, by $SINTER_CUDA_KERNELS: general ones until the special ones are ready, or one sort. */
typedef enum { KERNELS_AS_READY, KERNELS_SPECIAL, KERNELS_GENERAL } kernel_policy;

typedef struct background background;

/* A stream is one of these too, with only its context, its queue, its place in the list and parts of its own. Runners
 * see the device alone. */
struct backend_device {
  backend_device *root;        /* the device; itself, unless it is a stream */
  backend_device *next_stream; /* the device heads the list, which `launching` guards */
  int number;                  /* 0 for the device; a closed stream's is used again */
  bool adopted;                /* the queue is the host's */

  CUdevice handle;
  CUcontext context;
  int architecture; /* 90 for compute capability 9.0 */
  int processors;
  int shared_bytes; /* the most that one block may have */
  char description[384];
  bool declines[KERNEL_KIND_COUNT]; /* by $SINTER_CUDA_DECLINE */
  kernel_policy policy;

  bounded_cache functions, setups; /* compiled kernels; what the libraries have set up */
  disk_cache disk;
  background *workers;

  CUstream queue;
  CUstream recorder; /* captures graphs, so that other threads can go on using the queue */
  /* Recursive. Held for the whole of a run, and to free what the device may be using: that waits for the device, which
   * must not happen during a capture. */
  pthread_mutex_t launching;
  struct device_function *stage; /* of staging.h, once a graph has run; under `launching` */
  uint64_t latest[LONGEST_LOOP]; /* the numbers of the programs that ran last; under `launching`, as is the next */
  double next_tuning;            /* by the clock, for programs that are in no steady loop */
  _Atomic double next_loading;   /* by the clock, of a library's kernel in the background */
  _Atomic uint64_t prepared;     /* programs */
  pthread_mutex_t parts_lock;    /* recursive */
  struct {
    const device_part *kind;
    void *state;
  } parts[DEVICE_MAX_PARTS];
  atomic_int part_count;

  _Atomic uint64_t kernels_compiled, kernels_loaded, library_setups, graph_captures, graph_launches;
};

sn_status device_open(int index, backend_device **device);
void device_close(backend_device *device);

/* The bytes in its caches. */
int64_t backend_kept_bytes(backend_device *device);
/* Empties them. The context must be current. */
void device_trim(backend_device *device);

/* What a device and a stream share. NULL with the error set. */
backend_device *device_new(void);
void device_destroy_parts(backend_device *device);
void device_delete(backend_device *device);

/* Makes the device's context current on this thread, and puts back the one that was. */
sn_status device_enter(backend_device *device);
void device_leave(void);

/* Waits for its queue and those of its streams. The caller holds `launching`. */
void device_drain(backend_device *device);
/* Frees device memory once every queue is done with it. 0 is fine. */
void device_free(backend_device *device, CUdeviceptr memory);

/* The part's state, created on first use and destroyed when the device closes. A failure is not remembered. */
sn_status device_get_part(backend_device *device, const device_part *kind, void **state);

#endif
