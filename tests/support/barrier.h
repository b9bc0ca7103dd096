/* POSIX's barrier, which macOS lacks. */
#ifndef SINTER_TESTS_BARRIER_H
#define SINTER_TESTS_BARRIER_H

#include <pthread.h>

#ifdef __APPLE__
#include <sched.h>
#include <stdatomic.h>

typedef struct {
  unsigned threads;
  atomic_uint arrivals;
} pthread_barrier_t;

static inline int pthread_barrier_init(pthread_barrier_t *barrier, const void *attributes, unsigned threads) {
  (void)attributes;
  barrier->threads = threads;
  atomic_init(&barrier->arrivals, 0);
  return 0;
}

static inline int pthread_barrier_wait(pthread_barrier_t *barrier) {
  const unsigned round = atomic_fetch_add(&barrier->arrivals, 1) / barrier->threads;
  while (atomic_load(&barrier->arrivals) / barrier->threads == round) sched_yield();
  return 0;
}

#define pthread_barrier_destroy(barrier) ((void)(barrier))
#endif

#endif
