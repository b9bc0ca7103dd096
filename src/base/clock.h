/* The one clock of the project. It needs nothing but this header, so any layer may include it. */
#ifndef SINTER_BASE_CLOCK_H
#define SINTER_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Since some fixed moment. It never goes back, whatever is done to the time of day. */
static inline int64_t clock_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline double clock_seconds(void) { return (double)clock_nanoseconds() * 1e-9; }

#endif
