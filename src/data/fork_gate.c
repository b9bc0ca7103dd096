#include "data/fork_gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* A dataset's `read` may be waiting for the very thread that forks, as for Python's lock, so a fork cannot wait for
 * good. */
enum { PATIENCE_SECONDS = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows, and is held across the fork itself */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int threads_inside;
static atomic_int forks_waiting;
static unsigned generation, last_cut_generation; /* these change only in a child, while it has one thread */
static _Thread_local bool is_inside;

static void before_fork(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += PATIENCE_SECONDS;
  pthread_mutex_lock(&lock);
  forks_waiting++;
  while (threads_inside > is_inside && pthread_cond_timedwait(&changed, &lock, &deadline) == 0) continue;
}

static void in_parent(void) {
  forks_waiting--;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static void in_child(void) {
  generation++;
  if (threads_inside > is_inside) last_cut_generation = generation;
  threads_inside = is_inside;
  forks_waiting = 0;
  changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER; /* its waiters are gone */
  pthread_mutex_unlock(&lock);
}

/* Registering waits for a fork that is under way, which may be waiting for `lock`, so it has a lock of its own. */
bool fork_gate_install(void) {
  static pthread_mutex_t installing = PTHREAD_MUTEX_INITIALIZER;
  static atomic_bool installed;
  if (installed) return true;
  pthread_mutex_lock(&installing);
  if (!installed) installed = pthread_atfork(before_fork, in_parent, in_child) == 0;
  pthread_mutex_unlock(&installing);
  return installed;
}

void fork_gate_enter(void) {
  pthread_mutex_lock(&lock);
  while (forks_waiting) pthread_cond_wait(&changed, &lock);
  threads_inside++;
  is_inside = true;
  pthread_mutex_unlock(&lock);
}

void fork_gate_leave(void) {
  pthread_mutex_lock(&lock);
  threads_inside--;
  is_inside = false;
  if (forks_waiting) pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

void fork_gate_yield(void) {
  if (!atomic_load_explicit(&forks_waiting, memory_order_relaxed) || !is_inside) return;
  fork_gate_leave();
  fork_gate_enter();
}

unsigned fork_generation(void) { return generation; }
bool fork_cut_work_off_since(unsigned since) { return last_cut_generation > since; }
