#include "cuda/device/background.h"

#include "base/memory.h"
#include "base/process_exit.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

enum { MOST_THREADS = 15 };

typedef struct job {
  struct job *next;
  background_work *work;
  void *entry;
} job;

struct background {
  background *next;
  backend_device *device;
  pthread_cond_t wake;
  job *jobs;
  int waiting, idle, started, most; /* jobs; threads */
  bool closing, joining;
  pthread_t threads[MOST_THREADS];
};

/* One lock serves all devices, since jobs are few and long. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t joined = PTHREAD_COND_INITIALIZER;
static background *pools;
static bool exiting;
static _Atomic pid_t process; /* that has the threads. A child of fork has none, and may find the lock taken. */

static bool is_forked(void) { return process && process != getpid(); }

/* Returns when the pool's threads have done their jobs and ended. It gives up the lock meanwhile. */
static void end_threads(background *pool) {
  while (pool->joining) pthread_cond_wait(&joined, &lock);
  pool->closing = pool->joining = true;
  pthread_cond_broadcast(&pool->wake);
  pthread_mutex_unlock(&lock);
  for (int i = 0; i < pool->started; i++) pthread_join(pool->threads[i], NULL);
  pthread_mutex_lock(&lock);
  pool->started = 0, pool->joining = false;
  pthread_cond_broadcast(&joined);
}

/* Exit destroys the objects of NVIDIA's libraries. A thread must not be inside them then, nor end afterwards, as it
 * would if a handler closed the device: they have destructors that run when a thread ends. */
static void end_threads_at_exit(void) {
  pthread_mutex_lock(&lock);
  exiting = true;
  for (background *pool = pools; pool;) {
    if (pool->joining)
      pthread_cond_wait(&joined, &lock), pool = pools;
    else if (pool->started)
      end_threads(pool), pool = pools;
    else
      pool = pool->next;
  }
  pthread_mutex_unlock(&lock);
}

static void run_job(backend_device *device, job *taken) {
  bool entered = device_enter(device) == SN_OK;
  if (entered) taken->work(device, taken->entry);
  cache_release(taken->entry);
  if (entered) device_leave();
  free(taken);
}

/* In the default mode, a job that allocates or waits would break off a capture that the host has begun meanwhile. */
static void *serve(void *argument) {
  background *pool = argument;
  driver.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
  pthread_mutex_lock(&lock);
  while (!pool->closing) {
    job *taken = pool->jobs;
    if (!taken || exiting) {
      pthread_cond_wait(&pool->wake, &lock);
      continue;
    }
    pool->jobs = taken->next;
    pool->waiting--, pool->idle--;
    pthread_mutex_unlock(&lock);
    run_job(pool->device, taken);
    pthread_mutex_lock(&lock);
    if (!exiting) settle_at_exit(end_threads_at_exit);
    pool->idle++;
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

/* One core is left to the caller. */
static background *new_pool(backend_device *device) {
  background *pool = allocate_zeroed(1, sizeof *pool);
  if (!pool) return NULL;
  cpu_set_t cores;
  int others = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) - 1 : 1;
  *pool = (background){.next = pools,
                       .device = device,
                       .wake = PTHREAD_COND_INITIALIZER,
                       .most = (int)max_i64(1, min_i64(others, MOST_THREADS))};
  pools = pool;
  process = getpid();
  return pool;
}

/* The host's signals are not for these threads. */
static void start_thread(background *pool) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0) pool->started++, pool->idle++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void background_add(backend_device *device, background_work *work, void *entry) {
  if (is_forked()) return;
  pthread_mutex_lock(&lock);
  background *pool = device->workers ? device->workers : (device->workers = new_pool(device));
  job *made = pool && !exiting ? allocate(1, sizeof *made) : NULL;
  if (made) {
    *made = (job){pool->jobs, work, cache_retain(entry)};
    pool->jobs = made;
    settle_at_exit(end_threads_at_exit);
    if (++pool->waiting > pool->idle && pool->started < pool->most) start_thread(pool);
    pthread_cond_signal(&pool->wake);
  }
  pthread_mutex_unlock(&lock);
}

void background_close(backend_device *device) {
  background *pool = device->workers;
  if (!pool || is_forked()) return;
  pthread_mutex_lock(&lock);
  end_threads(pool);
  background **link = &pools;
  while (*link != pool) link = &(*link)->next;
  *link = pool->next;
  pthread_mutex_unlock(&lock);
  for (job *dropped; (dropped = pool->jobs); free(dropped)) {
    pool->jobs = dropped->next;
    cache_release(dropped->entry);
  }
  pthread_cond_destroy(&pool->wake);
  free(pool);
  device->workers = NULL;
}
