/* What the emulated cuBLASLt has been asked to do. */
#ifndef SINTER_EMULATOR_BLAS_H
#define SINTER_EMULATOR_BLAS_H

#include <stdatomic.h>

/* The library guesses algorithm 0 first. This one is the fastest, and the only one that needs scratch. */
enum { FASTEST_ALGORITHM = 2 };

typedef struct {
  atomic_int searches, launches, last_algorithm; /* of the main thread */
  atomic_int other_launches;
  /* Tests set these. An algorithm is then wrong for any other depth than its own, or refused for other rows. */
  atomic_bool splits_depth, refuses_others;
} blas_record;

#endif
