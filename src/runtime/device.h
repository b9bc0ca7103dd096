/* An open device: a back end with its memory, queues and plans. The other files of the runtime work on these types. */
#ifndef SINTER_RUNTIME_DEVICE_H
#define SINTER_RUNTIME_DEVICE_H

#include "base/cache.h"
#include "graph/tensor.h"
#include "plan/trace.h"

#include <stdio.h>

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
  uint64_t idle_since; /* the pool's count of allocations when it last served for its own size */
  buffer_uses uses;    /* they outlast its contents */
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
  int64_t held;              /* all that the device has given, by capacity */
  atomic_int_fast64_t limit; /* on that and on what the device keeps, together */
  atomic_bool frugal;        /* the limit has no room for what the back end derives from weights */
  uint64_t allocations;
} memory_pool;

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
  bounded_cache plans, structures;
  bounded_cache compositions; /* each entry begins with a pointer to its subgraph, or NULL */
  struct sn_device *next;

  /* Held to trace pending nodes and to make them evaluated, never to build or run a plan. It guards all below. */
  pthread_mutex_t lock;
  pthread_cond_t landed; /* some buffers are no longer in flight */
  trace walked;
  uint64_t last_contents;
  uint64_t plans_run, kernels_run, bytes_copied;
};

/* Fails for NULL, for a device that has closed, and for another kind of handle. */
sn_status device_check(const char *op, const sn_device *device);

void device_start_caches(sn_device *device);
/* The memory of plans, and of all that the back end keeps to save time later. */
int64_t device_kept_bytes(const sn_device *device);
/* Lets go of all that. Not under the pool's lock. */
void device_forget(sn_device *device);

#endif
